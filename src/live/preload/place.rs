//! Where this process stands: under which cluster, and on which of its nodes.

use core::sync::atomic::{AtomicPtr, Ordering};

use crate::c::{self, c_int};
use crate::mask::Mask;
use crate::text::Text;

pub const LIBRARY: &[u8] = b"/dryrack-preload.so";
pub const TASK: &[u8] = b"DRYRACK_TASK=";

/// The value of `DRYRACK_TASK` is `CPUS:NODE_CPUS:KIND:HOST`, with both masks in hexadecimal.
pub struct Task {
    pub cpus: Mask,
    pub node_cpus: Mask,
    pub kind: Text,
    pub host: Text,
}

impl Task {
    pub fn parse(value: &[u8]) -> Option<Self> {
        let mut fields = value.splitn(4, |&byte| byte == b':');
        let (cpus, node_cpus) = (
            Mask::from_hex(fields.next()?),
            Mask::from_hex(fields.next()?),
        );
        Some(Self {
            cpus,
            node_cpus,
            kind: Text::of(&[fields.next()?]),
            host: Text::of(&[fields.next()?]),
        })
    }

    /// The whole variable, for a child with these CPUs.
    pub fn variable(&self, cpus: &Mask) -> Text {
        let mut text = Text::of(&[TASK]);
        for mask in [cpus, &self.node_cpus] {
            mask.write_hex(mask.width(), b"", &mut text);
            text.push(b":");
        }
        text.push(self.kind.bytes())
            .push(b":")
            .push(self.host.bytes());
        text
    }
}

pub struct Place {
    pub folder: Text,
    /// `None` on the login node.
    pub task: Option<Task>,
    /// The process that loaded this library, which a forked one has inherited from.
    pub first_pid: c_int,
}

static mut STORAGE: Place = Place {
    folder: Text::new(),
    task: None,
    first_pid: 0,
};
static PLACE: AtomicPtr<Place> = AtomicPtr::new(core::ptr::null_mut());

/// Reads the environment before the program can change it.
#[used]
#[unsafe(link_section = ".init_array")]
static ON_LOAD: unsafe extern "C" fn() = {
    unsafe extern "C" fn load() {
        here();
    }
    load
};

/// Another library's constructor may get here before `ON_LOAD` does.
pub unsafe fn here() -> &'static Place {
    if let Some(place) = PLACE.load(Ordering::Acquire).as_ref() {
        return place;
    }
    let mut info = c::DlInfo {
        file: core::ptr::null(),
        rest: [0; 3],
    };
    c::dladdr((&raw const PLACE).cast(), &mut info);
    let place = &raw mut STORAGE;
    (*place).folder = Text::of(&[c::bytes(info.file)
        .strip_suffix(LIBRARY)
        .unwrap_or_default()]);
    (*place).task = Task::parse(c::bytes(c::getenv(c"DRYRACK_TASK".as_ptr())));
    (*place).first_pid = c::getpid();
    PLACE.store(place, Ordering::Release);
    &*place
}

pub unsafe fn task() -> Option<&'static Task> {
    here().task.as_ref()
}

/// A path in the cluster's folder.
pub unsafe fn path(name: &[u8]) -> Text {
    Text::of(&[here().folder.bytes(), name])
}
