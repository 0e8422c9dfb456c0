//! What this library needs of the C library.

pub use core::ffi::{c_char, c_int, c_long, c_void};

pub type Str = *const c_char;
/// Strings up to a null pointer.
pub type List = *const Str;
pub type Any = *mut c_void;

pub const RTLD_NEXT: Any = -1isize as Any;
pub const O_CLOEXEC: c_int = 0o2000000;
pub const AT_FDCWD: c_int = -100;
pub const E2BIG: c_int = 7;
pub const EAGAIN: c_int = 11;
pub const EINVAL: c_int = 22;
pub const ENAMETOOLONG: c_int = 36;

#[repr(C)]
pub struct DlInfo {
    pub file: Str,
    pub rest: [usize; 3],
}

#[link(name = "c")]
#[link(name = "dl")]
#[link(name = "pthread")]
unsafe extern "C" {
    pub static environ: List;
    pub fn __errno_location() -> *mut c_int;
    pub fn abort() -> !;
    pub fn close(file: c_int) -> c_int;
    pub fn dladdr(address: *const c_void, info: *mut DlInfo) -> c_int;
    pub fn dlsym(handle: Any, name: Str) -> Any;
    pub fn fdopen(file: c_int, mode: Str) -> Any;
    pub fn free(memory: Any);
    pub fn getenv(name: Str) -> Str;
    pub fn getpid() -> c_int;
    pub fn lseek(file: c_int, offset: c_long, whence: c_int) -> c_long;
    pub fn malloc(size: usize) -> Any;
    pub fn memfd_create(name: Str, flags: c_int) -> c_int;
    pub fn pthread_attr_getaffinity_np(attributes: Any, size: usize, mask: *const u8) -> c_int;
    pub fn pthread_attr_setaffinity_np(attributes: Any, size: usize, mask: *const u8) -> c_int;
    pub fn pthread_getcpuclockid(thread: usize, clock: *mut c_int) -> c_int;
    pub fn pthread_self() -> usize;
    pub fn read(file: c_int, buffer: *mut u8, size: usize) -> isize;
    pub fn strdup(text: Str) -> Str;
    pub fn write(file: c_int, buffer: *const u8, size: usize) -> isize;
}

pub unsafe fn fail(errno: c_int) -> c_int {
    *__errno_location() = errno;
    -1
}

/// Empty for a null pointer.
pub unsafe fn bytes<'a>(text: Str) -> &'a [u8] {
    if text.is_null() {
        &[]
    } else {
        core::ffi::CStr::from_ptr(text).to_bytes()
    }
}

/// An open file, reached without this library's own replacements.
pub struct File(pub c_int);

impl File {
    pub unsafe fn open(path: Str, flags: c_int) -> Option<Self> {
        let file = real!(open: fn(Str, c_int, c_int) -> c_int)(path, flags | O_CLOEXEC, 0o600);
        (file >= 0).then(|| Self(file))
    }

    pub unsafe fn write(&self, bytes: &[u8]) {
        write(self.0, bytes.as_ptr(), bytes.len());
    }

    /// Calls `visit` on each record until it has an answer. Overlong records are cut short.
    pub unsafe fn find<T>(
        &self,
        separator: u8,
        mut visit: impl FnMut(&[u8]) -> Option<T>,
    ) -> Option<T> {
        let (mut buffer, mut record) = ([0; 2048], crate::text::Text::new());
        while let count @ 1.. = read(self.0, buffer.as_mut_ptr(), buffer.len()) {
            for &byte in buffer.iter().take(count as usize) {
                if byte != separator {
                    record.push(&[byte]);
                } else if let Some(answer) = visit(record.bytes()) {
                    return Some(answer);
                } else {
                    record.clear();
                }
            }
        }
        None
    }
}

impl Drop for File {
    fn drop(&mut self) {
        unsafe { close(self.0) };
    }
}
