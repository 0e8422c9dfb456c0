//! The standard streams between an `srun` and its tasks, which bypass the server.

use std::io::stdin;
use std::os::fd::{OwnedFd, RawFd};

use nix::errno::Errno;

use crate::live::message::{Attachment, FromSrun};
use crate::live::wire::{CHUNK, PollSet, Wire};
use crate::live::{limits, terminal};

/// More than a socket holds.
const ALL_SENT: usize = 1 << 20;

struct StepdStreams {
    wire: Wire,
    reads_input: bool,
}

#[derive(Default)]
pub struct Tasks {
    stepds: Vec<StepdStreams>,
    /// Input waits for the stepds that have yet to attach, since each gets a copy.
    missing: usize,
    input_ended: bool,
    raw: Option<terminal::Raw>,
}

impl Tasks {
    pub fn attach(&mut self, socket: OwnedFd, attachment: Attachment) {
        let Attachment {
            nodes,
            reads_input,
            pty,
        } = attachment;
        if self.missing == 0 {
            self.missing = nodes;
            limits::allow_many_files();
        }
        self.missing = self.missing.saturating_sub(1);
        self.stepds.push(StepdStreams {
            wire: Wire::new(socket),
            reads_input,
        });
        if pty && self.raw.is_none() {
            self.raw = terminal::Raw::enter();
        }
    }

    pub fn is_raw(&self) -> bool {
        self.raw.is_some()
    }

    pub fn wants_input(&self) -> bool {
        let mut readers = self
            .stepds
            .iter()
            .filter(|stepd| stepd.reads_input)
            .peekable();
        self.missing == 0
            && !self.input_ended
            && readers.peek().is_some()
            && readers.all(|stepd| stepd.wire.backlog() == 0)
    }

    pub fn watch<'a>(&'a self, files: &mut PollSet<'a>) {
        for stepd in &self.stepds {
            files.incoming(&stepd.wire);
            files.outgoing(&stepd.wire);
        }
    }

    pub fn resize(&mut self) {
        if let Some(window) = terminal::window() {
            self.send(&FromSrun::Resize(window), &[]);
        }
    }

    pub fn relay_input(&mut self, ready: &[RawFd]) {
        if self.wants_input() && ready.contains(&libc::STDIN_FILENO) {
            let mut buffer = vec![0; CHUNK];
            let read = nix::unistd::read(stdin(), &mut buffer);
            if !matches!(read, Err(Errno::EAGAIN | Errno::EINTR)) {
                let count = read.unwrap_or(0);
                self.input_ended = count == 0;
                self.send(&FromSrun::Input, &buffer[..count]);
            }
        }
        for stepd in &mut self.stepds {
            stepd.wire.flush();
        }
    }

    /// Prints all that the tasks have sent so far.
    pub fn relay_output(&mut self) {
        for stepd in &mut self.stepds {
            for (descriptor, bytes) in stepd.wire.arrived(ALL_SENT) {
                super::write(descriptor, &bytes);
            }
        }
        self.stepds.retain(|stepd| !stepd.wire.is_closed());
    }

    fn send(&mut self, message: &FromSrun, bytes: &[u8]) {
        for stepd in self.stepds.iter_mut().filter(|stepd| stepd.reads_input) {
            stepd.wire.queue(message, bytes);
        }
    }
}
