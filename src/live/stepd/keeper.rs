//! The keeper: a small process that forks each stepd, and clears up after the server.
#![allow(unsafe_code, reason = "the standard library cannot fork")]

use std::io;
use std::net::Shutdown;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};

use nix::sys::prctl;
use nix::sys::signal::{SigSet, Signal};
use nix::unistd::{ForkResult, dup2_stdin, fork, setsid};

use crate::live::message::ToKeeper;
use crate::live::process::{self, Action};
use crate::live::wire::{self, Wire};
use crate::live::{Folder, family, os};

/// It does not have `dryrack` in it, so that killing dryrack by name leaves someone to clear up.
pub const NAME: &str = "drystepd";
pub const PROGRAM: &str = "/proc/self/exe";

/// The server's handle.
pub struct Keeper {
    process: Child,
    socket: UnixStream,
}

impl Keeper {
    pub fn start(folder: &Folder) -> io::Result<Self> {
        let (socket, theirs) = UnixStream::pair()?;
        let mut command = Command::new(PROGRAM);
        command
            .arg0(NAME)
            .current_dir("/")
            .stdin(OwnedFd::from(theirs))
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        let keeper = Self {
            process: command.spawn()?,
            socket,
        };
        if folder.is_temporary() {
            let request = ToKeeper::Remove(os::text(folder.path()));
            wire::send(&keeper.socket, &wire::frame(&request, &[]), None)?;
        }
        Ok(keeper)
    }

    /// Returns the socket of a new stepd, which is closed at once if none could be started.
    pub fn fork(&self) -> io::Result<UnixStream> {
        let (ours, theirs) = UnixStream::pair()?;
        wire::send(
            &self.socket,
            &wire::frame(&ToKeeper::Fork, &[]),
            Some(theirs.into()),
        )?;
        Ok(ours)
    }

    /// Returns when no process of any job is left.
    pub fn stop(&mut self) {
        let _ = self.socket.shutdown(Shutdown::Both);
        let _ = self.process.wait();
    }
}

impl Drop for Keeper {
    fn drop(&mut self) {
        self.stop();
    }
}

/// The keeper's whole life. Its socket is its standard input.
pub fn keep() -> io::Result<()> {
    process::Inherited::files().close();
    let mut server = Wire::with_files(io::stdin().as_fd().try_clone_to_owned()?);
    dup2_stdin(std::fs::File::open("/dev/null")?)?;
    setsid()?;
    prctl::set_name(&std::ffi::CString::new(NAME)?)?;
    prctl::set_child_subreaper(true)?;
    SigSet::all().thread_block()?;
    // Tasks inherit these. With SIGCHLD ignored, the kernel collects the stepds.
    for signal in Signal::iterator() {
        process::set_action(signal as i32, Action::Default);
    }
    process::set_action(libc::SIGCHLD, Action::Ignore);
    let mut folder = None;
    while let Some((message, _)) = server.receive() {
        match message {
            ToKeeper::Remove(path) => folder = Some(path),
            ToKeeper::Fork => {
                if let Some(socket) = server.take_file()
                    // SAFETY: the keeper has one thread.
                    && let Ok(ForkResult::Child) = unsafe { fork() }
                {
                    drop(server);
                    return super::serve(socket);
                }
            }
        }
    }
    family::kill_descendants();
    if let Some(folder) = folder {
        std::fs::remove_dir_all(os::string(&folder))?;
    }
    Ok(())
}
