//! CPU affinity and CPU counts of the emulated node. The real affinity is never changed.
//!
//! A process starts with the mask in its environment. A later change is a file named after the thread, so that other
//! processes can read and write it as they could the kernel's.

use crate::c::{self, Any, File, c_int, c_long};
use crate::mask::Mask;
use crate::place::{self, Task};
use crate::text::Text;

#[cfg(target_arch = "x86_64")]
const SYS_SCHED_SETAFFINITY: c_long = 203;
#[cfg(target_arch = "powerpc64")]
const SYS_SCHED_SETAFFINITY: c_long = 222;
#[cfg(not(any(target_arch = "x86_64", target_arch = "powerpc64")))]
const SYS_SCHED_SETAFFINITY: c_long = 122;
const SYS_SCHED_GETAFFINITY: c_long = SYS_SCHED_SETAFFINITY + 1;
const SC_NPROCESSORS_CONF: c_int = 83;
const SC_NPROCESSORS_ONLN: c_int = 84;
const O_WRONLY_CREAT: c_int = 0o101;

unsafe fn open_proc(thread: c_int, name: &[u8]) -> Option<File> {
    File::open(
        Text::of(&[b"/proc/"])
            .number(thread as usize)
            .push(name)
            .as_ptr(),
        0,
    )
}

/// Tells a thread from an earlier one with the same id.
unsafe fn start_time(thread: c_int) -> Option<Text> {
    open_proc(thread, b"/stat")?.find(b'\n', |line| {
        Some(Text::of(&[
            line.rsplit(|&byte| byte == b')')
                .next()?
                .split(|&byte| byte == b' ')
                .nth(20)?,
            b" ",
        ]))
    })
}

unsafe fn open_change(thread: c_int, flags: c_int) -> Option<File> {
    File::open(
        place::path(b"/affinity/").number(thread as usize).as_ptr(),
        flags,
    )
}

unsafe fn changed(thread: c_int) -> Option<Mask> {
    open_change(thread, 0)?.find(b'\n', |line| {
        line.strip_prefix(start_time(thread)?.bytes())
            .map(Mask::from_hex)
    })
}

/// The calling thread's mask.
pub unsafe fn current(task: &Task) -> Mask {
    let errno = *c::__errno_location();
    let mask = [
        id_of(c::pthread_self()),
        c::getpid(),
        place::here().first_pid,
    ]
    .into_iter()
    .find_map(|thread| changed(thread));
    *c::__errno_location() = errno;
    mask.unwrap_or(task.cpus)
}

/// A thread's mask, and its node's. `None` unless it belongs to a task.
pub unsafe fn of(thread: c_int) -> Option<(Mask, Mask)> {
    if thread == 0 || thread == id_of(c::pthread_self()) {
        return place::task().map(|task| (current(task), task.node_cpus));
    }
    let task = open_proc(thread, b"/environ")?
        .find(0, |entry| Task::parse(entry.strip_prefix(place::TASK)?))?;
    Some((changed(thread).unwrap_or(task.cpus), task.node_cpus))
}

/// Answers as the system call does: with the size of the node's masks.
unsafe fn get(thread: c_int, size: usize, theirs: *mut u8) -> Option<c_int> {
    let (mask, node) = of(thread)?;
    let needed = node.width().div_ceil(64) * 8;
    if size < needed {
        return Some(c::fail(c::EINVAL));
    }
    mask.copy_to(size, theirs);
    Some(needed as c_int)
}

unsafe fn set(thread: c_int, size: usize, theirs: *const u8) -> Option<c_int> {
    let node = of(thread)?.1;
    let mask = node.among(size, theirs);
    if mask == Mask::EMPTY {
        return Some(c::fail(c::EINVAL));
    }
    let thread = if thread == 0 {
        id_of(c::pthread_self())
    } else {
        thread
    };
    let mut line = start_time(thread)?;
    mask.write_hex(node.width(), b"", &mut line);
    open_change(thread, O_WRONLY_CREAT)?.write(line.push(b"\n").bytes());
    Some(0)
}

/// Linux derives the id of a thread's clock from the thread's own.
unsafe fn id_of(thread: usize) -> c_int {
    let mut clock = 0;
    c::pthread_getcpuclockid(thread, &mut clock);
    !(clock >> 3)
}

fn as_errno(result: c_int) -> c_int {
    if result < 0 { c::EINVAL } else { 0 }
}

unsafe fn cpu_count() -> Option<c_int> {
    place::task().map(|task| task.node_cpus.cpus().count() as c_int)
}

type Routine = unsafe extern "C" fn(Any) -> Any;

struct Bound {
    routine: Routine,
    argument: Any,
    mask: Mask,
}

unsafe extern "C" fn start_bound(bound: Any) -> Any {
    let Bound {
        routine,
        argument,
        mask,
    } = bound.cast::<Bound>().read();
    c::free(bound);
    set(0, mask.0.len(), mask.0.as_ptr());
    routine(argument)
}

/// OpenMP binds its threads through their attributes, which the kernel would refuse for CPUs that it lacks.
unsafe fn mask_in(attributes: Any) -> Option<Mask> {
    let mut mask = Mask::FULL;
    if place::task().is_some() && !attributes.is_null() {
        c::pthread_attr_getaffinity_np(attributes, mask.0.len(), mask.0.as_mut_ptr());
    }
    (mask != Mask::FULL).then_some(mask)
}

replace! {
    sched_getaffinity: fn(thread: c_int, size: usize, mask: *mut u8) -> c_int =
        |real| get(thread, size, mask).map_or_else(|| real(thread, size, mask), |result| result.min(0));

    sched_setaffinity: fn(thread: c_int, size: usize, mask: *const u8) -> c_int =
        |real| set(thread, size, mask).unwrap_or_else(|| real(thread, size, mask));

    pthread_getaffinity_np: fn(thread: usize, size: usize, mask: *mut u8) -> c_int =
        |real| get(id_of(thread), size, mask).map_or_else(|| real(thread, size, mask), as_errno);

    pthread_setaffinity_np: fn(thread: usize, size: usize, mask: *const u8) -> c_int =
        |real| set(id_of(thread), size, mask).map_or_else(|| real(thread, size, mask), as_errno);

    pthread_create: fn(thread: Any, attributes: Any, routine: Any, argument: Any) -> c_int = |real| {
        let Some(mask) = mask_in(attributes) else { return real(thread, attributes, routine, argument) };
        let bound = c::malloc(size_of::<Bound>());
        if bound.is_null() {
            return c::EAGAIN;
        }
        bound.cast::<Bound>().write(Bound { routine: core::mem::transmute::<Any, Routine>(routine), argument, mask });
        c::pthread_attr_setaffinity_np(attributes, 0, mask.0.as_ptr());
        let result = real(thread, attributes, start_bound as Any, bound);
        c::pthread_attr_setaffinity_np(attributes, mask.0.len(), mask.0.as_ptr());
        result
    };

    syscall: fn(number: c_long, a: usize, b: usize, d: usize, e: usize, f: usize, g: usize) -> c_long = |real| {
        let emulated = match number {
            SYS_SCHED_GETAFFINITY if d != 0 => get(a as c_int, b, d as *mut u8),
            SYS_SCHED_SETAFFINITY if d != 0 => set(a as c_int, b, d as *const u8),
            _ => None,
        };
        emulated.map_or_else(|| real(number, a, b, d, e, f, g), c_long::from)
    };

    sched_getcpu: fn() -> c_int =
        |real| place::task().and_then(|task| current(task).cpus().next()).map_or_else(|| real(), |cpu| cpu as c_int);

    get_nprocs | get_nprocs_conf: fn() -> c_int = |real| cpu_count().unwrap_or_else(|| real());

    sysconf: fn(name: c_int) -> c_long = |real| match name {
        SC_NPROCESSORS_CONF | SC_NPROCESSORS_ONLN => cpu_count().map_or_else(|| real(name), c_long::from),
        _ => real(name),
    };
}
