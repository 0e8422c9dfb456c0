//! Memory for what is too large for the stack, and files read into it.

use core::ptr::null_mut;
use core::sync::atomic::{AtomicU32, Ordering::Relaxed};

use crate::c::{self, Any, Str, c_int};
use crate::calls;

const PROT_READ_WRITE: c_int = 3;
const MAP_PRIVATE_ANONYMOUS: c_int = 0x22;
const MAP_FAILED: Any = -1isize as Any;
/// A mapping begins with its size, so that its address is enough to free it.
const HEADER: usize = size_of::<usize>();

/// Zeroed memory straight from the kernel, aligned for pointers.
pub struct Pages(*mut usize);

impl Pages {
    pub unsafe fn new(size: usize) -> Option<Self> {
        let start = c::mmap(
            null_mut(),
            HEADER + size,
            PROT_READ_WRITE,
            MAP_PRIVATE_ANONYMOUS,
            -1,
            0,
        );
        if start == MAP_FAILED {
            return None;
        }
        start.cast::<usize>().write(size);
        Some(Self(start.cast()))
    }

    /// Runs `exec`, which returns only if it fails.
    ///
    /// A child of `vfork` that succeeds leaves these pages behind in its parent. It shares the parent thread's specific
    /// data, so they are noted there, and freed by that thread's next child or at its end.
    pub unsafe fn across_exec(&self, exec: impl FnOnce() -> c_int) -> c_int {
        let key = LEFT_BEHIND.load(Relaxed);
        if key == NO_KEY {
            return exec();
        }
        free(c::pthread_getspecific(key));
        c::pthread_setspecific(key, self.0.cast());
        let result = exec();
        c::pthread_setspecific(key, null_mut());
        result
    }
}

impl AsRef<[u8]> for Pages {
    fn as_ref(&self) -> &[u8] {
        unsafe { core::slice::from_raw_parts(self.0.add(1).cast(), *self.0) }
    }
}

impl AsMut<[u8]> for Pages {
    fn as_mut(&mut self) -> &mut [u8] {
        unsafe { core::slice::from_raw_parts_mut(self.0.add(1).cast(), *self.0) }
    }
}

impl Drop for Pages {
    fn drop(&mut self) {
        unsafe { free(self.0.cast()) };
    }
}

unsafe extern "C" fn free(start: Any) {
    if !start.is_null() {
        c::munmap(start, HEADER + *start.cast::<usize>());
    }
}

const NO_KEY: u32 = u32::MAX;
static LEFT_BEHIND: AtomicU32 = AtomicU32::new(NO_KEY);

pub unsafe fn prepare() {
    c::pthread_key_create(LEFT_BEHIND.as_ptr(), free);
}

/// A file that is open for reading, reached without this library's own replacements.
pub struct File(usize);

impl File {
    pub unsafe fn open(path: Str) -> Option<Self> {
        let arguments = [c::AT_FDCWD as usize, path as usize, c::O_CLOEXEC as usize];
        let file = c::system_call(calls::OPENAT, arguments);
        Some(Self(usize::try_from(file).ok()?))
    }

    /// Returns how many bytes were read.
    pub unsafe fn read(&self, buffer: &mut [u8]) -> Option<usize> {
        let arguments = [self.0, buffer.as_mut_ptr() as usize, buffer.len()];
        usize::try_from(c::system_call(calls::READ, arguments)).ok()
    }
}

impl Drop for File {
    fn drop(&mut self) {
        unsafe { c::system_call(calls::CLOSE, [self.0]) };
    }
}

/// All that a file holds.
pub struct Contents {
    pages: Pages,
    length: usize,
}

impl Contents {
    pub unsafe fn of(path: Str) -> Option<Self> {
        // Pages that are never touched cost nothing.
        const FIRST_SIZE: usize = 256 << 10;
        let file = File::open(path)?;
        let mut pages = Pages::new(FIRST_SIZE)?;
        let mut length = 0;
        while let count @ 1.. = file.read(&mut pages.as_mut()[length..])? {
            length += count;
            if length == pages.as_ref().len() {
                let mut larger = Pages::new(4 * length)?;
                larger.as_mut()[..length].copy_from_slice(pages.as_ref());
                pages = larger;
            }
        }
        Some(Self { pages, length })
    }

    pub fn bytes(&self) -> &[u8] {
        &self.pages.as_ref()[..self.length]
    }

    /// Each without its line break.
    pub fn lines(&self) -> impl Iterator<Item = &[u8]> {
        let text = self.bytes();
        let text = text.strip_suffix(b"\n").unwrap_or(text);
        text.split(|&byte| byte == b'\n')
    }
}
