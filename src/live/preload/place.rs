//! Where this process stands: under which cluster, and on which of its nodes.

use core::sync::atomic::{AtomicBool, Ordering};

use crate::c;
use crate::mask::Mask;
use crate::text::Short;

pub const LIBRARY: &[u8] = b"/dryrack-preload.so";
pub const TASK: &[u8] = b"DRYRACK_TASK=";

/// The value of `DRYRACK_TASK`, which is `CPUS:NODE_CPUS:KIND:HOST` with both masks in hexadecimal.
pub struct TaskFields<'a> {
    pub cpus: &'a [u8],
    pub node_cpus: &'a [u8],
    kind: &'a [u8],
    host: &'a [u8],
}

impl<'a> TaskFields<'a> {
    pub fn split(value: &'a [u8]) -> Option<Self> {
        let mut fields = value.splitn(4, |&byte| byte == b':');
        Some(Self {
            cpus: fields.next()?,
            node_cpus: fields.next()?,
            kind: fields.next()?,
            host: fields.next()?,
        })
    }
}

/// A process on an emulated node.
pub struct Task {
    /// The mask that the program was executed with.
    pub cpus: Mask,
    pub node_cpus: Mask,
    /// Which of the cluster's kinds of hardware the node has.
    pub kind: Short,
    pub host: Short,
}

struct Place {
    library: Short,
    /// `None` on the login node.
    task: Option<Task>,
}

static mut PLACE: Place = Place {
    library: Short::new(),
    task: None,
};
static IS_KNOWN: AtomicBool = AtomicBool::new(false);

/// Another library's constructor may get here before this library's own does.
unsafe fn here() -> &'static Place {
    let place = &raw mut PLACE;
    if !IS_KNOWN.load(Ordering::Acquire) {
        find_out(&mut *place);
        // A sanitizer starts before the C library has set up the environment.
        IS_KNOWN.store(!c::environ.is_null(), Ordering::Release);
    }
    &*place
}

#[cold]
#[inline(never)]
unsafe fn find_out(place: &mut Place) {
    let mut info = c::DlInfo {
        file: core::ptr::null(),
        rest: [0; 3],
    };
    c::dladdr((&raw const IS_KNOWN).cast(), &mut info);
    place.library = Short::of(&[c::bytes(info.file)]);
    let fields = c::value_in(c::environ, TASK).and_then(TaskFields::split);
    if let Some(fields) = fields {
        let task = place.task.insert(Task {
            cpus: Mask::EMPTY,
            node_cpus: Mask::EMPTY,
            kind: Short::of(&[fields.kind]),
            host: Short::of(&[fields.host]),
        });
        task.cpus.read_hex(fields.cpus);
        task.node_cpus.read_hex(fields.node_cpus);
    }
}

pub unsafe fn task() -> Option<&'static Task> {
    here().task.as_ref()
}

/// The path of this library.
pub unsafe fn library() -> &'static [u8] {
    here().library.bytes()
}

pub unsafe fn folder() -> &'static [u8] {
    library().strip_suffix(LIBRARY).unwrap_or_default()
}

/// A path in the cluster's folder.
pub unsafe fn path(name: &[u8]) -> Short {
    Short::of(&[folder(), name])
}
