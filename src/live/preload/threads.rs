//! Each thread's emulated mask, kept where other processes can read and change it as they could the kernel's.
//!
//! A thread has the mask in its program's `DRYRACK_TASK`, unless it has a record. That is a symbolic link named after
//! the thread, whose target is the thread's start time and its mask. A link is read and replaced in one step.

use crate::c::{self, c_int};
use crate::calls;
use crate::mask::{self, Mask};
use crate::memory::{Contents, File};
use crate::place::{self, Task, TaskFields};
use crate::text::{self, Short, Text};

const RECORD: usize = mask::DIGITS + 32;

/// The kernel's id of a thread. That of a process is its main thread's.
#[derive(Clone, Copy, PartialEq)]
pub struct Thread(pub c_int);

/// Fields of `/proc/PID/stat`, as proc(5) numbers them.
#[derive(Clone, Copy)]
enum StatField {
    StartTime = 22,
    VirtualSize = 23,
    StartOfCode = 26,
}

impl Thread {
    pub unsafe fn calling() -> Self {
        Self(c::system_call(calls::GETTID, []) as c_int)
    }

    pub unsafe fn main() -> Self {
        Self(c::getpid())
    }

    /// As system calls take it, where 0 is the caller.
    pub unsafe fn named(id: c_int) -> Self {
        if id == 0 { Self::calling() } else { Self(id) }
    }

    /// Linux derives the id of a thread's clock from the thread's own.
    pub unsafe fn of_handle(handle: usize) -> Self {
        let mut clock = 0;
        c::pthread_getcpuclockid(handle, &mut clock);
        Self(!(clock >> 3))
    }

    /// Reads its mask, and its node's. `None` unless it belongs to a task.
    pub unsafe fn read_masks(self, mask: &mut Mask, node: &mut Mask) -> Option<()> {
        if self == Self::calling() {
            let task = place::task()?;
            *node = task.node_cpus;
            read_own_mask(task, mask);
            return Some(());
        }
        c::keeping_errno(|| {
            match place::task() {
                Some(task) if self.is_in_this_process() => {
                    *mask = task.cpus;
                    *node = task.node_cpus;
                }
                _ => self.read_environment(mask, node)?,
            }
            self.read_record(mask);
            Some(())
        })
    }

    /// Replaces its mask. False if it has gone, or the cluster has.
    #[inline(never)]
    pub unsafe fn set_mask(self, mask: &Mask) -> bool {
        let mut draft = Self::calling().link();
        draft.push(b".new");
        c::unlink(draft.as_ptr());
        self.write_record(mask, &draft) && c::rename(draft.as_ptr(), self.link().as_ptr()) == 0
    }

    /// Gives a new thread its first mask, unless it has been given one already.
    #[inline(never)]
    pub unsafe fn inherit(self, mask: &Mask) {
        c::keeping_errno(|| {
            let mut recorded = Mask::EMPTY;
            if !self.write_record(mask, &self.link()) && self.read_record(&mut recorded).is_none() {
                // The link is that of an earlier thread with the same id.
                self.set_mask(mask);
            }
        });
    }

    /// `None` if it has no record, which leaves `mask` as it is.
    #[inline(never)]
    pub unsafe fn read_record(self, mask: &mut Mask) -> Option<()> {
        let mut buffer = [0; RECORD];
        let record = c::target_of(self.link().as_ptr(), &mut buffer)?;
        let mut fields = record.split(|&byte| byte == b' ');
        if text::parse_number(fields.next()?)? != self.stat(StatField::StartTime)? {
            return None;
        }
        mask.read_hex(fields.next()?);
        Some(())
    }

    /// False if `link` exists already, or cannot be made.
    #[inline(never)]
    unsafe fn write_record(self, mask: &Mask, link: &Short) -> bool {
        let Some(start_time) = self.stat(StatField::StartTime) else {
            return false;
        };
        let mut record = Text::<[u8; RECORD]>::new();
        mask.write_hex(mask.width(), b"", record.number(start_time).push(b" "));
        c::symlink(record.as_ptr(), link.as_ptr()) == 0
    }

    #[inline(never)]
    unsafe fn link(self) -> Short {
        let mut path = place::path(b"/affinity/");
        path.number(self.0 as usize);
        path
    }

    #[inline(never)]
    unsafe fn in_proc(self, folder: &[u8], name: &[u8]) -> Short {
        let mut path = Short::of(&[folder]);
        path.number(self.0 as usize).push(name);
        path
    }

    #[inline(never)]
    unsafe fn stat(self, field: StatField) -> Option<usize> {
        let mut line = [0; 512];
        let length = File::open(self.in_proc(b"/proc/", b"/stat").as_ptr())?.read(&mut line)?;
        // The second field is the program's name in parentheses, which may hold anything.
        let rest = line[..length].rsplit(|&byte| byte == b')').next()?;
        text::parse_number(rest.split(|&byte| byte == b' ').nth(field as usize - 2)?)
    }

    unsafe fn is_in_this_process(self) -> bool {
        File::open(self.in_proc(b"/proc/self/task/", b"").as_ptr()).is_some()
    }

    /// `posix_spawn` returns before the kernel has given the new program its environment.
    unsafe fn is_within_exec(self) -> bool {
        self.stat(StatField::StartOfCode) == Some(0) && self.stat(StatField::VirtualSize) > Some(0)
    }

    #[inline(never)]
    unsafe fn read_environment(self, mask: &mut Mask, node: &mut Mask) -> Option<()> {
        let path = self.in_proc(b"/proc/", b"/environ");
        let mut env = Contents::of(path.as_ptr())?;
        if env.bytes().is_empty() {
            while self.is_within_exec() {
                c::sched_yield();
            }
            env = Contents::of(path.as_ptr())?;
        }
        let mut entries = env.bytes().split(|&byte| byte == 0);
        let fields = TaskFields::split(entries.find_map(|entry| entry.strip_prefix(place::TASK))?)?;
        mask.read_hex(fields.cpus);
        node.read_hex(fields.node_cpus);
        Some(())
    }
}

/// Reads the calling thread's mask.
pub unsafe fn read_own_mask(task: &Task, mask: &mut Mask) {
    *mask = task.cpus;
    c::keeping_errno(|| {
        let thread = Thread::calling();
        // A child of `vfork` or of a bare `clone` still has the handle of the thread that made it.
        let maker = Thread::of_handle(c::pthread_self());
        if thread.read_record(mask).is_none() && maker != thread {
            maker.read_record(mask);
        }
    });
}
