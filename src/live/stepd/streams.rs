//! A task's standard streams, as its stepd sees them.

use std::fs::File;
use std::io::{ErrorKind, Read, Write};
use std::os::fd::{AsRawFd, OwnedFd, RawFd};
use std::rc::Rc;

use nix::fcntl::{FcntlArg, OFlag, fcntl};

use crate::live::message::{Descriptor, TaskPlan, Window};
use crate::live::terminal;
use crate::live::wire::{CHUNK, PollSet, Wire};

/// Slurm labels each piece of this length of a longer line.
const LABELLED: usize = 1024;
/// Enough to empty the largest pipe. A child that a task has left may never stop writing.
const MAX_READS: usize = 64;

pub fn nonblocking(file: impl Into<OwnedFd>) -> File {
    let file = file.into();
    let _ = fcntl(&file, FcntlArg::F_SETFL(OFlag::O_NONBLOCK));
    file.into()
}

/// A task's copy of what is typed at `srun`.
#[derive(Default)]
pub struct TaskInput {
    pipe: Option<File>,
    unread: Vec<u8>,
    at_end: bool,
}

impl TaskInput {
    pub fn to(pipe: File) -> Self {
        Self {
            pipe: Some(pipe),
            ..Self::default()
        }
    }

    pub fn unread(&self) -> usize {
        self.unread.len()
    }

    /// No bytes mean the end.
    pub fn feed(&mut self, bytes: &[u8]) {
        self.at_end |= bytes.is_empty();
        if self.pipe.is_some() {
            self.unread.extend(bytes);
        }
    }

    pub fn resize(&self, window: Window) {
        if let Some(terminal) = &self.pipe {
            terminal::resize(terminal, window);
        }
    }

    pub fn watch<'a>(&'a self, files: &mut PollSet<'a>) {
        if let Some(pipe) = &self.pipe
            && !self.unread.is_empty()
        {
            files.writable(pipe);
        }
    }

    pub fn flush(&mut self) {
        if let Some(pipe) = &mut self.pipe
            && !self.unread.is_empty()
        {
            match pipe.write(&self.unread) {
                Ok(count) => drop(self.unread.drain(..count)),
                Err(error) if error.kind() == ErrorKind::WouldBlock => {}
                Err(_) => *self = Self::default(),
            }
        }
        if self.at_end && self.unread.is_empty() {
            self.pipe = None;
        }
    }
}

pub enum Destination {
    File(Rc<File>),
    Srun(Descriptor),
}

pub struct TaskOutput {
    /// `None` if the task writes to the file itself, or has closed the stream.
    pipe: Option<File>,
    destination: Destination,
    label: Option<String>,
    unbuffered: bool,
    unfinished_line: Vec<u8>,
}

impl TaskOutput {
    pub fn new(destination: Destination, plan: &TaskPlan) -> Self {
        Self {
            pipe: None,
            destination,
            label: plan.label.clone(),
            unbuffered: plan.unbuffered,
            unfinished_line: Vec::new(),
        }
    }

    pub fn of_terminal(master: File) -> Self {
        Self {
            pipe: Some(master),
            destination: Destination::Srun(Descriptor::Out),
            label: None,
            unbuffered: true,
            unfinished_line: Vec::new(),
        }
    }

    /// The task's end of the stream.
    pub fn connect(&mut self) -> std::io::Result<OwnedFd> {
        if let (Destination::File(file), None) = (&self.destination, &self.label) {
            return Ok(file.try_clone()?.into());
        }
        let (reader, writer) = std::io::pipe()?;
        self.pipe = Some(nonblocking(reader));
        Ok(writer.into())
    }

    pub fn watch<'a>(&'a self, files: &mut PollSet<'a>) {
        if let Some(pipe) = &self.pipe {
            files.readable(pipe);
        }
    }

    pub fn is_among(&self, files: &[RawFd]) -> bool {
        self.pipe
            .as_ref()
            .is_some_and(|pipe| files.contains(&pipe.as_raw_fd()))
    }

    /// Passes on one read's worth, in whole lines. False if there was nothing.
    pub fn pump(&mut self, srun: &mut Option<Wire>) -> bool {
        let mut buffer = [0; CHUNK / 4];
        let count = match self.pipe.as_mut().map(|pipe| pipe.read(&mut buffer)) {
            None => return false,
            Some(Err(error)) if error.kind() == ErrorKind::WouldBlock => return false,
            Some(read) => read.unwrap_or(0),
        };
        if count == 0 {
            self.pipe = None;
        }
        let mut text = std::mem::take(&mut self.unfinished_line);
        text.extend(&buffer[..count]);
        let whole = text
            .iter()
            .rposition(|&byte| byte == b'\n')
            .map_or(0, |end| end + 1);
        if count > 0 && !self.unbuffered && text.len() - whole < CHUNK {
            self.unfinished_line = text.split_off(whole);
        }
        self.deliver(&text, srun);
        count > 0
    }

    /// Passes on all that has been written so far.
    pub fn drain(&mut self, srun: &mut Option<Wire>) {
        for _ in 0..MAX_READS {
            if !self.pump(srun) {
                break;
            }
        }
        let rest = std::mem::take(&mut self.unfinished_line);
        self.deliver(&rest, srun);
    }

    pub fn deliver(&self, text: &[u8], srun: &mut Option<Wire>) {
        let labelled = self.label.as_ref().map(|label| {
            let lines = text
                .split_inclusive(|&byte| byte == b'\n')
                .flat_map(|line| line.chunks(LABELLED))
                .map(|line| line.strip_suffix(b"\n").unwrap_or(line));
            lines
                .flat_map(|line| [label.as_bytes(), line, b"\n"])
                .collect::<Vec<_>>()
                .concat()
        });
        let text = labelled.as_deref().unwrap_or(text);
        match (&self.destination, srun) {
            // A full disk loses a task's output under Slurm too.
            (Destination::File(file), _) => _ = file.as_ref().write_all(text),
            (Destination::Srun(descriptor), Some(srun)) if !text.is_empty() => {
                srun.queue(descriptor, text)
            }
            _ => {}
        }
    }
}
