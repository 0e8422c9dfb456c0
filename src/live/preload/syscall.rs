//! The C library's `syscall`, by which programs reach the kernel without the functions that are replaced elsewhere.

use crate::c::{self, c_int, c_long};
use crate::threads::Thread;
use crate::{affinity, calls, exec};

#[unsafe(no_mangle)]
pub unsafe extern "C" fn syscall(
    number: c_long,
    first: usize,
    second: usize,
    third: usize,
    fourth: usize,
    fifth: usize,
    sixth: usize,
) -> c_long {
    let emulated = match number {
        calls::SCHED_GETAFFINITY => affinity::get(
            Thread::named(first as c_int),
            second as u32 as usize,
            third as _,
        ),
        calls::SCHED_SETAFFINITY => affinity::set(
            Thread::named(first as c_int),
            second as u32 as usize,
            third as _,
        ),
        calls::GETCPU => affinity::get_cpu(first as _, second as _),
        calls::EXECVE => Some(exec::execve(first as _, second as _, third as _)),
        calls::EXECVEAT => Some(exec::execveat(
            first as _,
            second as _,
            third as _,
            fourth as _,
            fifth as _,
        )),
        _ => None,
    };
    match emulated {
        Some(result) => result.into(),
        None => c::system_call(number, [first, second, third, fourth, fifth, sixth]),
    }
}
