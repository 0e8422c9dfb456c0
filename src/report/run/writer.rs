//! Files that grow with a run. A thread formats and writes them from batches of events.

use std::io::{self, Write};
use std::thread::{self, JoinHandle};

use crossbeam_channel::Sender;

use crate::base::{InputError, Time};
use crate::engine::Observer;
use crate::protocol::event::Event;
use crate::report::file::OutputFile;

const BATCH_EVENTS: usize = 4096;
/// A slow disk holds the run back rather than filling memory.
const BATCHES_IN_FLIGHT: usize = 8;

type Batch = Vec<(Time, Event)>;
type Written = Result<OutputFile, InputError>;

pub struct Writer {
    wants: fn(&Event) -> bool,
    batch: Batch,
    /// `None` once it has finished.
    thread: Option<(Sender<Batch>, JoinHandle<Written>)>,
}

impl Writer {
    /// `write` gets the file and every event that `wants` lets through.
    pub(super) fn spawn(
        mut file: OutputFile,
        wants: fn(&Event) -> bool,
        write: impl FnOnce(&mut OutputFile, &mut dyn Iterator<Item = (Time, Event)>) -> io::Result<()>
        + Send
        + 'static,
    ) -> Self {
        let (sender, batches) = crossbeam_channel::bounded::<Batch>(BATCHES_IN_FLIGHT);
        let thread = thread::spawn(move || {
            write(&mut file, &mut batches.into_iter().flatten())
                .and_then(|()| file.flush())
                .map_err(|error| file.error(&error))?;
            Ok(file)
        });
        Self {
            wants,
            batch: Vec::new(),
            thread: Some((sender, thread)),
        }
    }

    /// Whether the thread has given up, as on a full disk. [`Writer::finish`] says why.
    pub fn has_failed(&self) -> bool {
        self.thread
            .as_ref()
            .is_some_and(|(_, thread)| thread.is_finished())
    }

    /// Puts the file in its place. Without this, nothing is left of it.
    pub fn finish(&mut self) -> Result<(), InputError> {
        self.close()?.map_or(Ok(()), OutputFile::finish)
    }

    /// Writes the rest, and hands the file back unless it has done so before.
    pub fn close(&mut self) -> Result<Option<OutputFile>, InputError> {
        self.flush();
        self.join().transpose()
    }

    fn flush(&mut self) {
        if let Some((sender, _)) = &self.thread {
            // The thread hangs up only on an error, which it returns.
            let _ = sender.send(std::mem::replace(
                &mut self.batch,
                Vec::with_capacity(BATCH_EVENTS),
            ));
        }
    }

    fn join(&mut self) -> Option<Result<OutputFile, InputError>> {
        let (sender, thread) = self.thread.take()?;
        drop(sender);
        Some(
            thread
                .join()
                .unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
        )
    }
}

impl Observer for Writer {
    fn observe(&mut self, time: Time, event: &Event) {
        if (self.wants)(event) {
            self.batch.push((time, event.clone()));
            if self.batch.len() == BATCH_EVENTS {
                self.flush();
            }
        }
    }
}

impl Drop for Writer {
    /// The thread holds the temporary file, which must be gone before the process is.
    fn drop(&mut self) {
        self.join();
    }
}
