//! CPU affinity and CPU counts of the emulated node. The real affinity is never changed.
//!
//! The functions that give an `Option` give `None` for a thread that is no task's, which the kernel then answers for.

use core::slice;

use crate::c::{self, Any, c_int, c_long, c_uint};
use crate::mask::{self, Mask};
use crate::memory::Contents;
use crate::place;
use crate::threads::{self, Thread};

const SC_NPROCESSORS_CONF: c_int = 83;
const SC_NPROCESSORS_ONLN: c_int = 84;

/// Answers as the system call does: with the size of the node's masks.
#[inline(never)]
pub unsafe fn get(thread: Thread, size: usize, theirs: *mut u8) -> Option<c_int> {
    if theirs.is_null() {
        return None;
    }
    let mut mask = Mask::EMPTY;
    let mut node = Mask::EMPTY;
    thread.read_masks(&mut mask, &mut node)?;
    let needed = node
        .width()
        .div_ceil(8)
        .next_multiple_of(size_of::<c_long>());
    if size < needed || !size.is_multiple_of(size_of::<c_long>()) {
        return Some(c::fail(c::EINVAL));
    }
    mask.copy_to(slice::from_raw_parts_mut(theirs, size));
    Some(needed as c_int)
}

#[inline(never)]
pub unsafe fn set(thread: Thread, size: usize, theirs: *const u8) -> Option<c_int> {
    if theirs.is_null() {
        return None;
    }
    let mut mask = Mask::EMPTY;
    let mut node = Mask::EMPTY;
    thread.read_masks(&mut mask, &mut node)?;
    mask = node;
    mask.keep(slice::from_raw_parts(theirs, size.min(mask::BYTES)));
    if mask.is_empty() || !c::keeping_errno(|| thread.set_mask(&mask)) {
        return Some(c::fail(c::EINVAL));
    }
    Some(0)
}

/// A thread always runs on the first CPU of its mask.
#[inline(never)]
unsafe fn current_cpu() -> Option<usize> {
    let task = place::task()?;
    let mut mask = Mask::EMPTY;
    threads::read_own_mask(task, &mut mask);
    mask.cpus().next()
}

/// The server keeps a file for each kind of node, with each CPU's NUMA node in one byte.
unsafe fn numa_node_of(cpu: usize) -> Option<u8> {
    let mut path = place::path(b"/numa/");
    path.push(place::task()?.kind.bytes());
    Contents::of(path.as_ptr())?.bytes().get(cpu).copied()
}

#[inline(never)]
pub unsafe fn get_cpu(cpu: *mut c_uint, numa_node: *mut c_uint) -> Option<c_int> {
    let current = current_cpu()?;
    if let Some(cpu) = cpu.as_mut() {
        *cpu = current as c_uint;
    }
    if let Some(numa_node) = numa_node.as_mut() {
        *numa_node = numa_node_of(current).unwrap_or(0).into();
    }
    Some(0)
}

unsafe fn cpu_count() -> Option<c_int> {
    Some(place::task()?.node_cpus.cpus().count() as c_int)
}

/// The functions of pthreads return their error.
fn as_error(result: c_int) -> c_int {
    if result < 0 { c::EINVAL } else { 0 }
}

#[inline(never)]
unsafe fn show_mask_in(attributes: Any, thread: Thread) {
    let mut mask = Mask::EMPTY;
    let mut node = Mask::EMPTY;
    if thread.read_masks(&mut mask, &mut node).is_some() {
        c::pthread_attr_setaffinity_np(attributes, node.width().div_ceil(8), mask.0.as_ptr());
    }
}

replace! {
    sched_getaffinity: fn(id: c_int, size: usize, mask: *mut u8) -> c_int =
        |real| get(Thread::named(id), size, mask).map_or_else(|| real(id, size, mask), |result| result.min(0));

    sched_setaffinity: fn(id: c_int, size: usize, mask: *const u8) -> c_int =
        |real| set(Thread::named(id), size, mask).unwrap_or_else(|| real(id, size, mask));

    pthread_getaffinity_np: fn(handle: usize, size: usize, mask: *mut u8) -> c_int =
        |real| get(Thread::of_handle(handle), size, mask).map_or_else(|| real(handle, size, mask), as_error);

    pthread_setaffinity_np: fn(handle: usize, size: usize, mask: *const u8) -> c_int =
        |real| set(Thread::of_handle(handle), size, mask).map_or_else(|| real(handle, size, mask), as_error);

    pthread_getattr_np: fn(handle: usize, attributes: Any) -> c_int = |real| {
        let result = real(handle, attributes);
        if result == 0 && place::task().is_some() {
            show_mask_in(attributes, Thread::of_handle(handle));
        }
        result
    };

    sched_getcpu: fn() -> c_int = |real| current_cpu().map_or_else(|| real(), |cpu| cpu as c_int);

    getcpu: fn(cpu: *mut c_uint, numa_node: *mut c_uint) -> c_int =
        |real| get_cpu(cpu, numa_node).unwrap_or_else(|| real(cpu, numa_node)), or c::fail(c::ENOSYS);

    get_nprocs | get_nprocs_conf: fn() -> c_int = |real| cpu_count().unwrap_or_else(|| real());

    sysconf: fn(name: c_int) -> c_long = |real| match name {
        SC_NPROCESSORS_CONF | SC_NPROCESSORS_ONLN => cpu_count().map_or_else(|| real(name), c_long::from),
        _ => real(name),
    };
}
