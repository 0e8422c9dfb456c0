//! The kernel's files that show the emulated node: `/proc/PID/status`, whose `Cpus_allowed` lines many scripts read in
//! place of the affinity, and the lists in `/sys` that OpenMP makes its places from.

use crate::c::{self, Any, Str, c_int};
use crate::mask::{self, Mask};
use crate::memory::{Contents, Pages};
use crate::place;
use crate::text::{self, Text};
use crate::threads::Thread;

const O_ACCMODE: c_int = 3;
const O_RDONLY: c_int = 0;
const O_WRONLY: c_int = 1;
const O_PATH: c_int = 0o10000000;
const MFD_CLOEXEC: u32 = 1;
const SEEK_SET: c_int = 0;
/// Room for both forms of a mask. A list takes at most five characters for each CPU.
const ROOM_FOR_MASKS: usize = 2 * mask::DIGITS + 5 * 8 * mask::BYTES;

/// The thread whose status a path names.
unsafe fn thread_of(path: &[u8]) -> Option<Thread> {
    let folder = path.strip_prefix(b"/proc/")?.strip_suffix(b"/status")?;
    match folder.rsplit(|&byte| byte == b'/').next()? {
        b"self" => Some(Thread::main()),
        b"thread-self" => Some(Thread::calling()),
        digits => Some(Thread(text::parse_number(digits)?.try_into().ok()?)),
    }
}

/// The file, with the emulated mask in place of the real one.
#[inline(never)]
unsafe fn status(path: Str, thread: Thread) -> Option<Text<Pages>> {
    let mut mask = Mask::EMPTY;
    let mut node = Mask::EMPTY;
    thread.read_masks(&mut mask, &mut node)?;
    let original = Contents::of(path)?;
    let mut text = Text::within(Pages::new(original.bytes().len() + ROOM_FOR_MASKS)?);
    for line in original.lines() {
        if line.starts_with(b"Cpus_allowed:") {
            mask.write_hex(node.width(), b",", text.push(b"Cpus_allowed:\t"));
        } else if line.starts_with(b"Cpus_allowed_list:") {
            mask.write_list(text.push(b"Cpus_allowed_list:\t"));
        } else {
            text.push(line);
        }
        text.push(b"\n");
    }
    Some(text)
}

/// The server keeps these files as lines of `PATH CONTENT`, for each kind of node.
#[inline(never)]
unsafe fn topology(name: &[u8]) -> Option<Text<Pages>> {
    let mut path = place::path(b"/topology/");
    path.push(place::task()?.kind.bytes());
    let table = Contents::of(path.as_ptr())?;
    let content = table
        .lines()
        .find_map(|line| line.strip_prefix(name)?.strip_prefix(b" "))?;
    let mut text = Text::within(Pages::new(content.len() + b"\n\0".len())?);
    text.push(content).push(b"\n");
    Some(text)
}

/// Opens a copy of the file at `path`, if it is one that is emulated and `flags` ask to read it.
unsafe fn emulated(path: Str, flags: c_int) -> Option<c_int> {
    if flags & (O_ACCMODE | O_PATH) != O_RDONLY {
        return None;
    }
    let text = match c::bytes(path).strip_prefix(b"/sys/devices/system/") {
        Some(name) => topology(name)?,
        None => status(path, thread_of(c::bytes(path))?)?,
    };
    let memfd_flags = if flags & c::O_CLOEXEC == 0 {
        0
    } else {
        MFD_CLOEXEC
    };
    let copy = c::memfd_create(c"dryrack".as_ptr(), memfd_flags);
    if copy < 0 {
        return None;
    }
    c::write(copy, text.bytes().as_ptr(), text.bytes().len());
    c::lseek(copy, 0, SEEK_SET);
    Some(copy)
}

/// The flags that matter here, of those that a mode of `fopen` stands for.
fn flags_of(mode: &[u8]) -> c_int {
    let letters = mode.split(|&byte| byte == b',').next().unwrap_or_default();
    if !letters.starts_with(b"r") || letters.contains(&b'+') {
        O_WRONLY
    } else if letters.contains(&b'e') {
        O_RDONLY | c::O_CLOEXEC
    } else {
        O_RDONLY
    }
}

/// The originals of these are variadic, and on POWER must be called as such.
macro_rules! replace_variadic {
    ($($name:ident($($folder:ident)?);)+) => {$(
        #[unsafe(no_mangle)]
        pub unsafe extern "C" fn $name($($folder: c_int,)? path: Str, flags: c_int, mode: c_int) -> c_int {
            let real = real!($name: unsafe extern "C" fn($($folder: c_int,)? path: Str, flags: c_int, ...) -> c_int);
            emulated(path, flags).unwrap_or_else(|| real($($folder,)? path, flags, mode))
        }
    )+};
}

replace_variadic! {
    open();
    open64();
    openat(folder);
    openat64(folder);
}

replace! {
    __open_2 | __open64_2: fn(path: Str, flags: c_int) -> c_int =
        |real| emulated(path, flags).unwrap_or_else(|| real(path, flags));

    __openat_2 | __openat64_2: fn(folder: c_int, path: Str, flags: c_int) -> c_int =
        |real| emulated(path, flags).unwrap_or_else(|| real(folder, path, flags));

    fopen | fopen64: fn(path: Str, mode: Str) -> Any = |real| {
        let Some(file) = emulated(path, flags_of(c::bytes(mode))) else {
            return real(path, mode);
        };
        let stream = c::fdopen(file, mode);
        if stream.is_null() {
            c::close(file);
        }
        stream
    };
}
