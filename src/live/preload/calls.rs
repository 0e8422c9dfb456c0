//! The numbers of system calls, on each architecture that `build.rs` accepts.

use core::ffi::c_long;

/// The last is the kernel's generic table, which AArch64, RISC-V and LoongArch use.
const fn number(x86_64: c_long, powerpc64: c_long, generic: c_long) -> c_long {
    if cfg!(target_arch = "x86_64") {
        x86_64
    } else if cfg!(target_arch = "powerpc64") {
        powerpc64
    } else {
        generic
    }
}

pub const CLOSE: c_long = number(3, 6, 57);
pub const EXECVE: c_long = number(59, 11, 221);
pub const EXECVEAT: c_long = number(322, 362, 281);
pub const FUTEX: c_long = number(202, 221, 98);
pub const GETCPU: c_long = number(309, 302, 168);
pub const GETTID: c_long = number(186, 207, 178);
pub const OPENAT: c_long = number(257, 286, 56);
pub const READ: c_long = number(0, 3, 63);
pub const SCHED_GETAFFINITY: c_long = number(204, 223, 123);
pub const SCHED_SETAFFINITY: c_long = number(203, 222, 122);
