//! The program's memory allocator.

use std::alloc::{GlobalAlloc, Layout, System};
use std::path::Path;
use std::sync::LazyLock;

use mimalloc::MiMalloc;

use crate::commands;
use crate::live::process::executed_path;
use crate::live::stepd::keeper;

/// mimalloc for the emulator, and the C library's for a Slurm command or a stepd. Those allocate next to nothing, and
/// clearing mimalloc's first huge page takes a good part of their life.
pub struct Allocator;

/// Decided at the first allocation, which comes before `main`, so this must not allocate.
static IS_BRIEF: LazyLock<bool> = LazyLock::new(|| {
    let is_command = |path: &Path| {
        path.file_name()
            .and_then(|name| name.to_str())
            .is_some_and(commands::is_command)
    };
    executed_path().is_some_and(|path| path == Path::new(keeper::PROGRAM) || is_command(path))
});

macro_rules! chosen {
    ($method:ident($($argument:expr),+)) => {
        // SAFETY: the caller's promises are passed on, and always to the same allocator.
        unsafe { if *IS_BRIEF { System.$method($($argument),+) } else { MiMalloc.$method($($argument),+) } }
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
