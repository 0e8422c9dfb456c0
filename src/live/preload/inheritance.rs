//! A new thread or process starts with a copy of its maker's mask, as sched_setaffinity(2) says.

use core::ptr::null_mut;
use core::sync::atomic::{AtomicI32, Ordering};

use crate::c::{self, Any, c_int};
use crate::calls;
use crate::mask::{self, Mask};
use crate::place::{self, Task};
use crate::threads::{self, Thread};

const FUTEX_WAIT_PRIVATE: usize = 128;
const FUTEX_WAKE_PRIVATE: usize = 129;

/// Runs a function that returns as `fork` does.
unsafe fn fork_with_mask(fork: impl FnOnce() -> c_int) -> c_int {
    let Some(task) = place::task() else {
        return fork();
    };
    let mut mask = Mask::EMPTY;
    threads::read_own_mask(task, &mut mask);
    let child = fork();
    // Both processes record it, since either may be the first to ask.
    if child >= 0 && mask != task.cpus {
        Thread::named(child).inherit(&mask);
    }
    child
}

type Routine = unsafe extern "C" fn(Any) -> Any;

/// What a new thread takes from its maker's stack, while the maker waits.
struct Handover<'a> {
    routine: Routine,
    argument: Any,
    mask: &'a Mask,
    is_taken: AtomicI32,
}

unsafe extern "C" fn begin_thread(handover: Any) -> Any {
    let handover = handover.cast::<Handover>();
    let routine = (*handover).routine;
    let argument = (*handover).argument;
    Thread::calling().inherit((*handover).mask);
    let is_taken = &raw const (*handover).is_taken;
    (*is_taken).store(1, Ordering::Release);
    c::system_call(calls::FUTEX, [is_taken as usize, FUTEX_WAKE_PRIVATE, 1]);
    routine(argument)
}

/// Runs `create`, which returns 0 if it has made a thread. The thread has `mask` by the time that this returns.
unsafe fn create_with_mask(
    task: &Task,
    mask: &Mask,
    routine: Routine,
    argument: Any,
    create: impl FnOnce(Routine, Any) -> c_int,
) -> c_int {
    if *mask == task.cpus {
        return create(routine, argument);
    }
    let handover = Handover {
        routine,
        argument,
        mask,
        is_taken: AtomicI32::new(0),
    };
    let result = create(begin_thread, &raw const handover as Any);
    while result == 0 && handover.is_taken.load(Ordering::Acquire) == 0 {
        let arguments = [handover.is_taken.as_ptr() as usize, FUTEX_WAIT_PRIVATE, 0];
        c::keeping_errno(|| c::system_call(calls::FUTEX, arguments));
    }
    result
}

/// Threads may share their attributes, so one at a time reads the mask in them or takes it out.
struct AttributesLock;

/// The process one of whose threads holds the lock. A child of `fork` finds its parent here, and so takes it over.
static HOLDER: AtomicI32 = AtomicI32::new(0);

impl AttributesLock {
    unsafe fn take() -> Self {
        let process = c::getpid();
        while HOLDER.swap(process, Ordering::Acquire) == process {
            c::sched_yield();
        }
        Self
    }
}

impl Drop for AttributesLock {
    fn drop(&mut self) {
        HOLDER.store(0, Ordering::Release);
    }
}

/// OpenMP binds its threads through their attributes. False if they have no mask, which they show with every bit set.
unsafe fn read_mask_in(attributes: Any, mask: &mut Mask) -> bool {
    if attributes.is_null() {
        return false;
    }
    let _lock = AttributesLock::take();
    c::pthread_attr_getaffinity_np(attributes, mask::BYTES, mask.0.as_mut_ptr());
    mask.0.iter().any(|&byte| byte != u8::MAX)
}

/// Runs `create` so that the new thread has the mask in `attributes`, which may be null, or else the caller's.
unsafe fn create_thread(
    attributes: Any,
    routine: Routine,
    argument: Any,
    create: impl FnOnce(Routine, Any) -> c_int,
) -> c_int {
    let Some(task) = place::task() else {
        return create(routine, argument);
    };
    let mut asked = Mask::EMPTY;
    let mut mask = task.node_cpus;
    if !read_mask_in(attributes, &mut asked) {
        threads::read_own_mask(task, &mut mask);
        return create_with_mask(task, &mask, routine, argument, create);
    }
    mask.keep(&asked.0);
    if mask.is_empty() {
        return c::EINVAL;
    }
    create_with_mask(task, &mask, routine, argument, |routine, argument| {
        // The kernel would refuse CPUs that the machine lacks, so it is shown no mask.
        let _lock = AttributesLock::take();
        c::pthread_attr_setaffinity_np(attributes, 0, asked.0.as_ptr());
        let result = create(routine, argument);
        c::pthread_attr_setaffinity_np(attributes, mask::BYTES, asked.0.as_ptr());
        result
    })
}

replace! {
    fork: fn() -> c_int = |real| fork_with_mask(|| real());

    _Fork: fn() -> c_int = |real| fork_with_mask(|| real()), or c::fail(c::ENOSYS);

    forkpty: fn(master: Any, name: Any, settings: Any, size: Any) -> c_int =
        |real| fork_with_mask(|| real(master, name, settings, size)), or c::fail(c::ENOSYS);

    daemon: fn(keep_folder: c_int, keep_streams: c_int) -> c_int =
        |real| fork_with_mask(|| real(keep_folder, keep_streams));

    pthread_create: fn(handle: Any, attributes: Any, routine: Routine, argument: Any) -> c_int = |real| {
        create_thread(attributes, routine, argument, |routine, argument| real(handle, attributes, routine, argument))
    };

    thrd_create: fn(handle: Any, routine: Routine, argument: Any) -> c_int = |real| {
        create_thread(null_mut(), routine, argument, |routine, argument| real(handle, routine, argument))
    }, or c::ENOSYS;
}
