//! The standard streams between an `srun` and its tasks, which bypass the server.

use std::io::stdin;
use std::os::fd::{OwnedFd, RawFd};

use nix::errno::Errno;

use crate::live::message::Typed;
use crate::live::wire::{CHUNK, Watch, Wire};
use crate::live::{process, terminal};

/// More than a socket holds.
const ALL_SENT: usize = 1 << 20;

struct Stepd {
    wire: Wire,
    reads_input: bool,
}

#[derive(Default)]
pub struct Tasks {
    stepds: Vec<Stepd>,
    /// Input waits for the stepds that have yet to attach, since each gets a copy.
    missing: usize,
    input_ended: bool,
    raw: Option<terminal::Raw>,
}

impl Tasks {
    pub fn attach(&mut self, socket: OwnedFd, nodes: usize, reads_input: bool, pty: bool) {
        if self.missing == 0 {
            self.missing = nodes;
            process::allow_many_files();
        }
        self.missing = self.missing.saturating_sub(1);
        self.stepds.push(Stepd {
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

    pub fn watch<'a>(&'a self, watch: &mut Watch<'a>) {
        self.stepds
            .iter()
            .for_each(|stepd| watch.wire(&stepd.wire, true));
    }

    pub fn resize(&mut self) {
        terminal::window()
            .into_iter()
            .for_each(|window| self.send(&Typed::Resize(window), &[]));
    }

    pub fn relay_input(&mut self, ready: &[RawFd]) {
        if self.wants_input() && ready.contains(&libc::STDIN_FILENO) {
            let mut buffer = vec![0; CHUNK];
            let read = nix::unistd::read(stdin(), &mut buffer);
            if !matches!(read, Err(Errno::EAGAIN | Errno::EINTR)) {
                let count = read.unwrap_or(0);
                self.input_ended = count == 0;
                self.send(&Typed::Input, &buffer[..count]);
            }
        }
        self.stepds.iter_mut().for_each(|stepd| stepd.wire.flush());
    }

    /// Prints all that the tasks have sent so far.
    pub fn relay_output(&mut self) {
        for stepd in &mut self.stepds {
            stepd
                .wire
                .arrived(ALL_SENT)
                .into_iter()
                .for_each(|(descriptor, bytes)| super::write(descriptor, &bytes));
        }
        self.stepds.retain(|stepd| !stepd.wire.is_closed());
    }

    fn send(&mut self, typed: &Typed, bytes: &[u8]) {
        self.stepds
            .iter_mut()
            .filter(|stepd| stepd.reads_input)
            .for_each(|stepd| stepd.wire.queue(typed, bytes));
    }
}
