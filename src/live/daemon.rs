//! Leaving the caller's session, for `dryrack up`.
#![allow(unsafe_code, reason = "the standard library cannot fork")]

use std::fs::File;
use std::io::{self, PipeWriter, Read, Write};
use std::path::Path;

use nix::unistd::{ForkResult, dup2_stderr, dup2_stdin, dup2_stdout, fork, setsid};

use super::message::WaitStatus;
use super::process::Inherited;
use crate::base::Exit;

/// A process that has left its caller's session, but still reports to the caller's streams.
pub struct Daemon {
    ready: PipeWriter,
    inherited: Inherited,
}

pub enum Side {
    /// With the status to exit with: 0 if the daemon is ready, or else that with which it has ended.
    Caller(u8),
    Daemon(Daemon),
}

impl Daemon {
    /// Forks, so the process must have one thread. The caller returns once the daemon has detached or ended.
    pub fn start() -> io::Result<Side> {
        let inherited = Inherited::files();
        let (mut readiness, ready) = io::pipe()?;
        // SAFETY: there is no other thread.
        let ForkResult::Parent { child } = (unsafe { fork() })? else {
            setsid()?;
            return Ok(Side::Daemon(Self { ready, inherited }));
        };
        drop(ready);
        if readiness.read_exact(&mut [0]).is_ok() {
            return Ok(Side::Caller(0));
        }
        let mut status = 0;
        // SAFETY: `status` outlives the call.
        unsafe { libc::waitpid(child.as_raw(), &mut status, 0) };
        Ok(Side::Caller(Exit::from(WaitStatus(status)).shell_status()))
    }

    /// Lets go of all the caller's files, since callers wait for every holder of their pipes.
    pub fn detach(mut self, log: &Path) -> io::Result<()> {
        let log = File::create(log)?;
        dup2_stdin(File::open("/dev/null")?)?;
        dup2_stdout(&log)?;
        dup2_stderr(&log)?;
        self.inherited.close();
        self.ready.write_all(&[0])
    }
}
