//! Files that grow with a run. A thread formats and writes them from batches of events.

use std::io::{self, Write};
use std::thread::{self, JoinHandle};

use crossbeam_channel::Sender;

use crate::base::{InputError, Time};
use crate::engine::Observer;
use crate::protocol::event::Event;
use crate::report::file::OutputFile;

const BATCH_ITEMS: usize = 4096;
/// A slow disk holds the run back rather than filling memory.
const BATCHES_IN_FLIGHT: usize = 8;

pub struct Writer {
    /// Dropping it sends the last batch and ends the thread. Both are `None` once it has.
    sender: Option<Box<dyn Observer>>,
    thread: Option<JoinHandle<Result<OutputFile, InputError>>>,
}

/// Sends what `pick` makes of events to the thread.
struct Batches<T, P> {
    pick: P,
    batch: Vec<T>,
    sender: Sender<Vec<T>>,
}

impl<T, P> Batches<T, P> {
    fn send(&mut self) {
        let batch = std::mem::replace(&mut self.batch, Vec::with_capacity(BATCH_ITEMS));
        // The thread hangs up only on an error, which it returns.
        let _ = self.sender.send(batch);
    }
}

impl<T, P: Fn(Time, &Event) -> Option<T>> Observer for Batches<T, P> {
    fn observe(&mut self, time: Time, event: &Event) {
        if let Some(item) = (self.pick)(time, event) {
            self.batch.push(item);
            if self.batch.len() == BATCH_ITEMS {
                self.send();
            }
        }
    }
}

impl<T, P> Drop for Batches<T, P> {
    fn drop(&mut self) {
        self.send();
    }
}

impl Writer {
    /// `write` gets the file, and all that `pick` makes of the events.
    pub(super) fn spawn<T: Send + 'static>(
        mut file: OutputFile,
        pick: impl Fn(Time, &Event) -> Option<T> + 'static,
        write: impl FnOnce(&mut OutputFile, &mut dyn Iterator<Item = T>) -> io::Result<()>
        + Send
        + 'static,
    ) -> Self {
        let (sender, batches) = crossbeam_channel::bounded::<Vec<T>>(BATCHES_IN_FLIGHT);
        let thread = thread::spawn(move || {
            write(&mut file, &mut batches.into_iter().flatten())
                .and_then(|()| file.flush())
                .map_err(|error| file.error(&error))?;
            Ok(file)
        });
        let batches = Batches {
            pick,
            batch: Vec::new(),
            sender,
        };
        Self {
            sender: Some(Box::new(batches)),
            thread: Some(thread),
        }
    }

    /// Whether the thread has given up, as on a full disk. [`Writer::finish`] says why.
    pub fn has_failed(&self) -> bool {
        self.thread.as_ref().is_some_and(JoinHandle::is_finished)
    }

    /// Puts the file in its place. Without this, nothing is left of it.
    pub fn finish(&mut self) -> Result<(), InputError> {
        self.close()?.map_or(Ok(()), OutputFile::finish)
    }

    /// Writes the rest, and hands the file back unless it has done so before.
    pub fn close(&mut self) -> Result<Option<OutputFile>, InputError> {
        self.sender = None;
        let Some(thread) = self.thread.take() else {
            return Ok(None);
        };
        match thread.join() {
            Ok(written) => written.map(Some),
            Err(panic) => std::panic::resume_unwind(panic),
        }
    }
}

impl Observer for Writer {
    fn observe(&mut self, time: Time, event: &Event) {
        if let Some(sender) = &mut self.sender {
            sender.observe(time, event);
        }
    }
}

impl Drop for Writer {
    /// The thread holds the temporary file, which must be gone before the process is.
    fn drop(&mut self) {
        let _ = self.close();
    }
}
