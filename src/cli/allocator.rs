//! The program's memory allocator.
#![allow(unsafe_code, reason = "`GlobalAlloc` is an unsafe trait")]

use std::alloc::{GlobalAlloc, Layout, System};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::LazyLock;

use mimalloc::MiMalloc;

use crate::live::process::executed_path;
use crate::live::programs;
use crate::live::stepd::keeper;

/// mimalloc for the emulator, and the C library's for a Slurm command or a stepd.
///
/// A live cluster may have thousands of those, and mimalloc gives each a huge page. `Pss_Anon` in
/// `/proc/PID/smaps_rollup` is 0.2 MB for a stepd and 0.3 MB for a waiting command, against 2.3 MB under mimalloc.
pub struct Allocator;

/// Decided at the first allocation, which comes before `main`, so this must not allocate.
static IS_SMALL: LazyLock<bool> = LazyLock::new(|| {
    executed_path().is_some_and(|path| {
        path == Path::new(keeper::PROGRAM)
            || programs::named_by(path.as_os_str().as_bytes()).is_some()
    })
});

macro_rules! chosen {
    ($method:ident($($argument:expr),+)) => {
        // SAFETY: the caller's promises are passed on, and always to the same allocator.
        unsafe { if *IS_SMALL { System.$method($($argument),+) } else { MiMalloc.$method($($argument),+) } }
    };
}

// SAFETY: each method is that of one allocator, which never changes within a process.
unsafe impl GlobalAlloc for Allocator {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        chosen!(alloc(layout))
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        chosen!(alloc_zeroed(layout))
    }

    #[inline]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        chosen!(realloc(block, layout, size))
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        chosen!(dealloc(block, layout))
    }
}
