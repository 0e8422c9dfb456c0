//! What this library needs of the C library. The constants are the same on every architecture that `build.rs` accepts.

pub use core::ffi::{c_char, c_int, c_long, c_uint, c_void};
use core::sync::atomic::{AtomicPtr, Ordering::Relaxed};

pub type Str = *const c_char;
/// Strings up to a null pointer.
pub type List = *const Str;
pub type Any = *mut c_void;

pub const AT_FDCWD: c_int = -100;
pub const O_CLOEXEC: c_int = 0o2000000;
pub const E2BIG: c_int = 7;
pub const ENOMEM: c_int = 12;
pub const EINVAL: c_int = 22;
pub const ENAMETOOLONG: c_int = 36;
pub const ENOSYS: c_int = 38;

#[repr(C)]
pub struct DlInfo {
    pub file: Str,
    pub rest: [usize; 3],
}

#[link(name = "c")]
#[link(name = "dl")]
#[link(name = "pthread")]
unsafe extern "C" {
    pub static mut environ: List;
    fn __errno_location() -> *mut c_int;
    pub fn _exit(status: c_int) -> !;
    pub fn abort() -> !;
    pub fn close(file: c_int) -> c_int;
    pub fn dladdr(address: *const c_void, info: *mut DlInfo) -> c_int;
    fn dlerror() -> Str;
    fn dlsym(handle: Any, name: Str) -> Any;
    pub fn fdopen(file: c_int, mode: Str) -> Any;
    pub fn free(memory: Any);
    pub fn getpid() -> c_int;
    pub fn lseek(file: c_int, offset: c_long, whence: c_int) -> c_long;
    pub fn memfd_create(name: Str, flags: c_uint) -> c_int;
    pub fn mmap(
        at: Any,
        size: usize,
        access: c_int,
        flags: c_int,
        file: c_int,
        offset: c_long,
    ) -> Any;
    pub fn munmap(at: Any, size: usize) -> c_int;
    pub fn pthread_attr_getaffinity_np(attributes: Any, size: usize, mask: *mut u8) -> c_int;
    pub fn pthread_attr_setaffinity_np(attributes: Any, size: usize, mask: *const u8) -> c_int;
    pub fn pthread_getcpuclockid(thread: usize, clock: *mut c_int) -> c_int;
    pub fn pthread_getspecific(key: c_uint) -> Any;
    pub fn pthread_key_create(key: *mut c_uint, destructor: unsafe extern "C" fn(Any)) -> c_int;
    pub fn pthread_self() -> usize;
    pub fn pthread_setspecific(key: c_uint, value: Any) -> c_int;
    pub fn readlink(path: Str, buffer: *mut u8, size: usize) -> isize;
    pub fn rename(from: Str, to: Str) -> c_int;
    pub fn sched_yield() -> c_int;
    pub fn strdup(text: Str) -> Str;
    pub fn symlink(target: Str, path: Str) -> c_int;
    pub fn unlink(path: Str) -> c_int;
    pub fn write(file: c_int, buffer: *const u8, size: usize) -> isize;
}

/// The next definition of `name` after this library's, which is kept in `found`. Null if there is none.
pub unsafe fn next_symbol(name: &str, found: &AtomicPtr<c_void>) -> Any {
    const RTLD_NEXT: Any = -1isize as Any;
    if found.load(Relaxed).is_null() {
        let address = dlsym(RTLD_NEXT, name.as_ptr().cast());
        if address.is_null() {
            // The program must not find this failure in place of its own.
            dlerror();
        }
        found.store(address, Relaxed);
    }
    found.load(Relaxed)
}

/// A bare system call. Unlike `open` or `read`, it is no point at which a thread can be cancelled.
pub unsafe fn system_call<const N: usize>(number: c_long, arguments: [usize; N]) -> c_long {
    let at = |index: usize| arguments.get(index).copied().unwrap_or(0);
    let real = real!(syscall: unsafe extern "C" fn(c_long, ...) -> c_long);
    real(number, at(0), at(1), at(2), at(3), at(4), at(5))
}

pub unsafe fn fail(errno: c_int) -> c_int {
    *__errno_location() = errno;
    -1
}

/// Does work of this library's own, whose failures the program must not see.
pub unsafe fn keeping_errno<T>(work: impl FnOnce() -> T) -> T {
    let errno = *__errno_location();
    let result = work();
    *__errno_location() = errno;
    result
}

/// Empty for a null pointer.
pub unsafe fn bytes<'a>(text: Str) -> &'a [u8] {
    if text.is_null() {
        &[]
    } else {
        core::ffi::CStr::from_ptr(text).to_bytes()
    }
}

/// Empty for a null pointer.
pub unsafe fn entries<'a>(list: List) -> &'a [Str] {
    if list.is_null() {
        return &[];
    }
    let mut count = 0;
    while !(*list.add(count)).is_null() {
        count += 1;
    }
    core::slice::from_raw_parts(list, count)
}

/// The value of a variable, whose `name` ends in `=`. Of several, it is the last, as for the dynamic loader.
pub unsafe fn value_in<'a>(env: List, name: &[u8]) -> Option<&'a [u8]> {
    entries(env)
        .iter()
        .rev()
        .find_map(|&entry| bytes(entry).strip_prefix(name))
}

/// The target of a symbolic link.
pub unsafe fn target_of(link: Str, buffer: &mut [u8]) -> Option<&[u8]> {
    let length = readlink(link, buffer.as_mut_ptr(), buffer.len());
    buffer.get(..usize::try_from(length).ok()?)
}
