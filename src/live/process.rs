//! Signals, children and inherited files.
#![allow(
    unsafe_code,
    reason = "nix has no safe form of these calls that takes every signal"
)]

use std::ffi::{CStr, OsStr};
use std::fs;
use std::os::fd::RawFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use nix::sys::signal::{SigSet, Signal};

use super::message::WaitStatus;

/// A negative `pid` names a process group. One that has gone needs no signal.
pub fn kill(pid: i32, signal: i32) {
    // SAFETY: the call touches no memory.
    unsafe { libc::kill(pid, signal) };
}

/// Collects a child that has ended. `Err` if there are no children at all.
pub(super) fn reap() -> Result<Option<(i32, WaitStatus)>, ()> {
    let mut status = 0;
    // SAFETY: `status` outlives the call. nix's wrapper fails on real-time signals.
    match unsafe { libc::waitpid(-1, &mut status, libc::WNOHANG) } {
        -1 => Err(()),
        0 => Ok(None),
        pid => Ok(Some((pid, WaitStatus(status)))),
    }
}

/// The entries of a folder in `/proc` whose names are numbers.
pub(super) fn numbered_entries(folder: &str) -> impl Iterator<Item = i32> {
    let entries = fs::read_dir(folder).into_iter().flatten();
    entries.filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok())
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Action {
    Default,
    Ignore,
}

/// Returns the action that the signal had before.
pub(super) fn set_action(signal: i32, action: Action) -> Action {
    let handler = match action {
        Action::Default => libc::SIG_DFL,
        Action::Ignore => libc::SIG_IGN,
    };
    // SAFETY: neither action runs any code.
    match unsafe { libc::signal(signal, handler) } {
        libc::SIG_IGN => Action::Ignore,
        _ => Action::Default,
    }
}

/// A command that starts with no signal blocked, and is hung up on if the calling thread ends first.
pub(super) fn child(program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new(program);
    let prepare = || {
        nix::sys::prctl::set_pdeathsig(Signal::SIGHUP)?;
        Ok(SigSet::empty().thread_set_mask()?)
    };
    // SAFETY: both are plain system calls.
    unsafe { command.pre_exec(prepare) };
    command
}

/// The path by which this program was executed, before links were followed.
pub fn executed_path() -> Option<&'static Path> {
    // SAFETY: the kernel leaves this string on the stack for the life of the process.
    let path = unsafe {
        (libc::getauxval(libc::AT_EXECFN) as *const libc::c_char)
            .as_ref()
            .map(|path| CStr::from_ptr(path))
    };
    path.map(|path| Path::new(OsStr::from_bytes(path.to_bytes())))
}

/// The files beyond the standard three that a process was started with.
pub(super) struct Inherited(Vec<RawFd>);

impl Inherited {
    /// Call it before this process has opened any file of its own.
    pub fn files() -> Self {
        let mut files: Vec<_> = numbered_entries("/proc/self/fd")
            .filter(|&file| file > libc::STDERR_FILENO)
            .collect();
        // The listing had a descriptor of its own, which is closed by now.
        files.retain(|file| fs::symlink_metadata(format!("/proc/self/fd/{file}")).is_ok());
        Self(files)
    }

    pub fn close(self) {
        for file in self.0 {
            // SAFETY: nothing in this process owns them.
            unsafe { libc::close(file) };
        }
    }
}
