//! The kernel's files that show the emulated node: `/proc/PID/status`, whose `Cpus_allowed` lines many scripts read in
//! place of the affinity, and the lists in `/sys` that OpenMP makes its places from.

use crate::c::{self, Any, File, Str, c_int};
use crate::text::Text;
use crate::{affinity, place};

/// The thread whose status a path names, with 0 for the caller.
fn thread_of(path: &[u8]) -> Option<c_int> {
    match path
        .strip_prefix(b"/proc/")?
        .strip_suffix(b"/status")?
        .rsplit(|&byte| byte == b'/')
        .next()?
    {
        b"self" | b"thread-self" => Some(0),
        digits => core::str::from_utf8(digits).ok()?.parse().ok(),
    }
}

/// A copy of the file that shows the emulated mask.
#[inline(never)]
unsafe fn copy(path: Str, thread: c_int) -> Option<c_int> {
    let (mask, node) = affinity::of(thread)?;
    let (original, copy) = (
        File::open(path, 0)?,
        File(c::memfd_create(c"status".as_ptr(), 0)),
    );
    original.find(b'\n', |line| {
        let mut text = Text::new();
        if line.starts_with(b"Cpus_allowed:") {
            mask.write_hex(node.width(), b",", text.push(b"Cpus_allowed:\t"));
        } else if line.starts_with(b"Cpus_allowed_list:") {
            mask.write_list(text.push(b"Cpus_allowed_list:\t"));
        } else {
            text.push(line);
        }
        copy.write(text.push(b"\n").bytes());
        None::<()>
    });
    rewound(copy)
}

unsafe fn rewound(file: File) -> Option<c_int> {
    (c::lseek(file.0, 0, 0) == 0).then(|| core::mem::ManuallyDrop::new(file).0)
}

/// The server keeps these files as lines of `PATH CONTENT`, for each kind of node.
#[inline(never)]
unsafe fn topology(name: &[u8]) -> Option<c_int> {
    let table = File::open(
        place::path(b"/topology/")
            .push(place::task()?.kind.bytes())
            .as_ptr(),
        0,
    )?;
    let content = table.find(b'\n', |line| {
        Some(Text::of(&[
            line.strip_prefix(name)?.strip_prefix(b" ")?,
            b"\n",
        ]))
    })?;
    let copy = File(c::memfd_create(c"topology".as_ptr(), 0));
    copy.write(content.bytes());
    rewound(copy)
}

unsafe fn emulated(path: Str) -> Option<c_int> {
    match c::bytes(path).strip_prefix(b"/sys/devices/system/") {
        Some(name) => topology(name),
        None => copy(path, thread_of(c::bytes(path))?),
    }
}

replace! {
    open | open64: fn(path: Str, flags: c_int, mode: c_int) -> c_int =
        |real| emulated(path).unwrap_or_else(|| real(path, flags, mode));

    __open_2 | __open64_2: fn(path: Str, flags: c_int) -> c_int =
        |real| emulated(path).unwrap_or_else(|| real(path, flags));

    openat | openat64: fn(folder: c_int, path: Str, flags: c_int, mode: c_int) -> c_int =
        |real| emulated(path).unwrap_or_else(|| real(folder, path, flags, mode));

    __openat_2 | __openat64_2: fn(folder: c_int, path: Str, flags: c_int) -> c_int =
        |real| emulated(path).unwrap_or_else(|| real(folder, path, flags));

    fopen | fopen64: fn(path: Str, mode: Str) -> Any =
        |real| emulated(path).map_or_else(|| real(path, mode), |file| c::fdopen(file, mode));
}
