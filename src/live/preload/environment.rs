//! The variables that every program is started with, whatever environment its maker gives it.

use core::slice;

use crate::c::{self, List, Str};
use crate::mask::{self, Mask};
use crate::memory::{File, Pages};
use crate::place::{self, LIBRARY, TASK, Task};
use crate::text::{Short, Text};
use crate::threads;

const PRELOAD: &[u8] = b"LD_PRELOAD=";
const CONF: &[u8] = b"SLURM_CONF=";
/// Marks an environment whose `DRYRACK_TASK` is meant for the new program, as that of `dryrack ssh` is. In any other
/// it is replaced, because MPI launchers copy their own environment to other nodes.
pub const NEW_TASK: &[u8] = b"DRYRACK_NEW_TASK=";
/// This library sets at most three variables.
pub const MAX_OWN: usize = 3;
/// What they take, besides the libraries that are preloaded already: two masks, two paths and two names.
const ROOM: usize = 2 * mask::DIGITS + 4 * size_of::<Short>();

unsafe fn preloaded<'a>(env: List) -> impl Iterator<Item = &'a [u8]> {
    let list = c::value_in(env, PRELOAD).unwrap_or_default();
    list.split(|byte| b": ".contains(byte))
}

pub unsafe fn has_library(env: List) -> bool {
    preloaded(env).any(|path| path == place::library())
}

/// The folder of another cluster that `env` puts a program under, such as one that was started under this one.
pub unsafe fn other_cluster<'a>(env: List) -> Option<&'a [u8]> {
    if has_library(env) {
        return None;
    }
    let exists = |path: &[u8]| File::open(Short::of(&[path]).as_ptr()).is_some();
    preloaded(env)
        .find(|path| path.ends_with(LIBRARY) && exists(path))?
        .strip_suffix(LIBRARY)
}

/// A whole environment: its list, and after it the text of this library's own variables.
pub struct Environment {
    pub pages: Pages,
    own: usize,
}

impl Environment {
    /// `env`, with this cluster's variables. `None` if memory has run out.
    #[inline(never)]
    pub unsafe fn guarded(env: List) -> Option<Self> {
        let theirs = c::entries(env);
        let libraries = c::value_in(env, PRELOAD).unwrap_or_default();
        let slots = MAX_OWN + theirs.len() + 1;
        let mut pages = Pages::new(slots * size_of::<Str>() + libraries.len() + ROOM)?;
        let (list, room) = pages.as_mut().split_at_mut(slots * size_of::<Str>());
        let list = slice::from_raw_parts_mut(list.as_mut_ptr().cast::<Str>(), slots);

        let mut text = Text::within(room);
        text.push(PRELOAD).push(libraries);
        if !has_library(env) {
            let separator: &[u8] = if libraries.is_empty() { b"" } else { b":" };
            text.push(separator).push(place::library());
        }
        text.push(b"\0")
            .push(CONF)
            .push(place::folder())
            .push(b"/slurm.conf\0");
        let mut replaced: &[&[u8]] = &[NEW_TASK, PRELOAD, CONF];
        if let Some(task) = place::task()
            && c::value_in(env, NEW_TASK).is_none()
        {
            write_task(task, &mut text);
            replaced = &[NEW_TASK, PRELOAD, CONF, TASK];
        }

        let own = text.bytes().split_inclusive(|&byte| byte == 0);
        let own = own.map(|entry| entry.as_ptr().cast());
        let is_kept = |&entry: &Str| {
            !replaced
                .iter()
                .any(|name| c::bytes(entry).starts_with(name))
        };
        let all = theirs.iter().copied().filter(is_kept).chain(own.clone());
        for (slot, entry) in list.iter_mut().zip(all) {
            *slot = entry;
        }
        let own = own.count();
        Some(Self { pages, own })
    }

    pub fn list(&self) -> List {
        self.pages.as_ref().as_ptr().cast()
    }

    /// The entries that this library has set.
    pub unsafe fn own(&self) -> &[Str] {
        let all = c::entries(self.list());
        &all[all.len() - self.own..]
    }
}

/// The whole variable, for a program that is to have the calling thread's mask.
unsafe fn write_task(task: &Task, text: &mut Text<&mut [u8]>) {
    text.push(TASK);
    let mut own = Mask::EMPTY;
    threads::read_own_mask(task, &mut own);
    for mask in [&own, &task.node_cpus] {
        mask.write_hex(mask.width(), b"", text);
        text.push(b":");
    }
    text.push(task.kind.bytes()).push(b":");
    text.push(task.host.bytes()).push(b"\0");
}
