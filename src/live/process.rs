//! Process control: signals, limits and daemons.

use std::ffi::{CStr, OsStr};
use std::fs::{self, File};
use std::io::{self, PipeWriter, Read, Write};
use std::os::fd::RawFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use nix::sys::resource::{Resource, getrlimit, setrlimit};
use nix::sys::signal::{SigSet, Signal};
use nix::unistd::{ForkResult, dup2_stderr, dup2_stdin, dup2_stdout, fork, setsid};

use super::message::WaitStatus;
use crate::base::Exit;

/// A negative `pid` names a process group. One that has gone needs no signal.
pub fn kill(pid: i32, signal: i32) {
    // SAFETY: the call touches no memory.
    unsafe { libc::kill(pid, signal) };
}

/// Collects a child that has ended. `Err` if there are no children at all.
pub(super) fn reap() -> Result<Option<(i32, WaitStatus)>, ()> {
    let mut status = 0;
    // SAFETY: `status` outlives the call. nix's wrapper fails on real-time signals.
    match unsafe { libc::waitpid(-1, &mut status, libc::WNOHANG) } {
        -1 => Err(()),
        0 => Ok(None),
        pid => Ok(Some((pid, WaitStatus(status)))),
    }
}

/// The entries of a folder in `/proc` whose names are numbers.
pub(super) fn numbered_entries(folder: &str) -> impl Iterator<Item = i32> {
    let entries = fs::read_dir(folder).into_iter().flatten();
    entries.filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok())
}

/// Gives a signal its default action, or has it ignored. Returns whether it was ignored before.
pub(super) fn set_ignored(signal: i32, ignored: bool) -> bool {
    // SAFETY: neither action runs any code.
    unsafe {
        libc::signal(
            signal,
            if ignored {
                libc::SIG_IGN
            } else {
                libc::SIG_DFL
            },
        ) == libc::SIG_IGN
    }
}

/// A command that starts with no signal blocked, and is hung up on if the calling thread ends first.
pub(super) fn child(program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new(program);
    let prepare =
        || {
            Ok(nix::sys::prctl::set_pdeathsig(Signal::SIGHUP)
                .and(SigSet::empty().thread_set_mask())?)
        };
    // SAFETY: both are plain system calls.
    unsafe { command.pre_exec(prepare) };
    command
}

/// The path by which this program was executed, before links were followed.
pub fn executed_path() -> Option<&'static Path> {
    // SAFETY: the kernel leaves this string on the stack for the life of the process.
    let path = unsafe {
        (libc::getauxval(libc::AT_EXECFN) as *const libc::c_char)
            .as_ref()
            .map(|path| CStr::from_ptr(path))
    };
    path.map(|path| Path::new(OsStr::from_bytes(path.to_bytes())))
}

/// Lifts the limit on open files as far as it goes.
pub(super) fn allow_many_files() {
    lower_or_lift(Resource::RLIMIT_NOFILE, u64::MAX);
}

fn lower_or_lift(resource: Resource, soft: u64) {
    let _ = getrlimit(resource).and_then(|(_, hard)| setrlimit(resource, soft.min(hard), hard));
}

const PROPAGATED: [Resource; 10] = {
    use Resource::*;
    [
        RLIMIT_CPU,
        RLIMIT_FSIZE,
        RLIMIT_DATA,
        RLIMIT_STACK,
        RLIMIT_CORE,
        RLIMIT_RSS,
        RLIMIT_NPROC,
        RLIMIT_NOFILE,
        RLIMIT_MEMLOCK,
        RLIMIT_AS,
    ]
};

/// The soft limits that Slurm carries from a command to its tasks, as after `ulimit -s unlimited`.
#[derive(Clone, Copy, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Limits([u64; PROPAGATED.len()]);

impl Limits {
    pub fn current() -> Self {
        Self(PROPAGATED.map(|resource| getrlimit(resource).map_or(u64::MAX, |(soft, _)| soft)))
    }

    pub fn apply(self) {
        PROPAGATED
            .into_iter()
            .zip(self.0)
            .for_each(|(resource, soft)| lower_or_lift(resource, soft));
    }
}

/// The files beyond the standard three that a process was started with.
pub(super) struct Inherited(Vec<RawFd>);

impl Inherited {
    /// Call it before this process has opened any file of its own.
    pub fn files() -> Self {
        let listed: Vec<_> = numbered_entries("/proc/self/fd")
            .filter(|&file| file > 2)
            .collect();
        // The listing had a descriptor of its own, which is closed by now.
        Self(
            listed
                .into_iter()
                .filter(|file| fs::symlink_metadata(format!("/proc/self/fd/{file}")).is_ok())
                .collect(),
        )
    }

    pub fn close(self) {
        // SAFETY: nothing in this process owns them.
        self.0
            .into_iter()
            .for_each(|file| _ = unsafe { libc::close(file) });
    }
}

/// A process that has left its caller's session, but still reports to the caller's streams.
pub struct Daemon {
    ready: PipeWriter,
    inherited: Inherited,
}

pub enum Side {
    /// The daemon is ready, or else has ended with this status.
    Caller(Result<(), u8>),
    Daemon(Daemon),
}

impl Daemon {
    /// Forks, so the process must have one thread. The caller returns once the daemon has detached or ended.
    pub fn start() -> io::Result<Side> {
        let inherited = Inherited::files();
        let (mut readiness, ready) = io::pipe()?;
        // SAFETY: there is no other thread.
        let ForkResult::Parent { child } = (unsafe { fork() })? else {
            setsid()?;
            return Ok(Side::Daemon(Self { ready, inherited }));
        };
        drop(ready);
        if readiness.read_exact(&mut [0]).is_ok() {
            return Ok(Side::Caller(Ok(())));
        }
        let mut status = 0;
        // SAFETY: `status` outlives the call.
        unsafe { libc::waitpid(child.as_raw(), &mut status, 0) };
        Ok(Side::Caller(Err(
            Exit::from(WaitStatus(status)).shell_status()
        )))
    }

    /// Lets go of all the caller's files, since callers wait for every holder of their pipes.
    pub fn detach(mut self, log: &Path) -> io::Result<()> {
        let log = File::create(log)?;
        dup2_stdin(File::open("/dev/null")?)
            .and(dup2_stdout(&log))
            .and(dup2_stderr(&log))?;
        self.inherited.close();
        self.ready.write_all(&[0])
    }
}
