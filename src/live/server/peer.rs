//! The server's end of a socket. Threads do the waiting, so that no peer can hold up the engine.

use std::cell::OnceCell;
use std::io;
use std::net::Shutdown;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, Sender};
use serde::Serialize;

use crate::live::wire::{self, CHUNK};

/// A peer that leaves this much unread is hung up on.
const MAX_BACKLOG: usize = 256 << 20;
const FLUSH_PATIENCE: Duration = Duration::from_secs(2);
/// Enough for a thread that only moves frames, of which there is one for each peer.
const STACK: usize = 512 << 10;

/// A frame, and the file that goes with it.
type Parcel = (Vec<u8>, Option<OwnedFd>);

pub fn spawn(work: impl FnOnce() + Send + 'static) -> io::Result<()> {
    std::thread::Builder::new()
        .stack_size(STACK)
        .spawn(work)
        .map(drop)
}

/// Dropping it closes the socket, after all that was sent.
pub struct Peer {
    socket: Arc<UnixStream>,
    /// The way to a thread that sends, which is started when the socket is first found full.
    parcels: OnceCell<Sender<Parcel>>,
    backlog: Arc<AtomicUsize>,
}

impl Peer {
    pub fn new(socket: &UnixStream) -> io::Result<Self> {
        Ok(Self {
            socket: Arc::new(socket.try_clone()?),
            parcels: OnceCell::new(),
            backlog: Arc::default(),
        })
    }

    pub fn send(&self, message: &impl Serialize, bytes: &[u8]) {
        self.post((wire::frame(message, bytes), None));
    }

    pub fn send_file(&self, message: &impl Serialize, file: impl Into<OwnedFd>) {
        self.post((wire::frame(message, &[]), Some(file.into())));
    }

    /// Waits a moment for what was sent to be written, since the server's exit would cut that short.
    pub fn flush(&self) {
        let deadline = Instant::now() + FLUSH_PATIENCE;
        while self.backlog.load(Relaxed) > 0 && Instant::now() < deadline {
            std::thread::sleep(Duration::from_millis(1));
        }
    }

    /// The reading thread reports a peer that has gone, or has been hung up on.
    fn post(&self, (mut frame, mut file): Parcel) {
        if self.parcels.get().is_none() {
            match wire::send_now(&self.socket, &frame, file.as_ref()) {
                Ok(0) => {}
                Ok(count) if count < frame.len() => {
                    frame = frame.split_off(count);
                    file = None;
                }
                Ok(_) => return,
                Err(_) => return self.close(),
            }
        }
        let is_stalled = self.backlog.fetch_add(frame.len(), Relaxed) > MAX_BACKLOG;
        let _ = self
            .parcels
            .get_or_init(|| self.start_sender())
            .send((frame, file));
        if is_stalled {
            self.hang_up();
        }
    }

    fn start_sender(&self) -> Sender<Parcel> {
        let (parcels, queue) = crossbeam_channel::unbounded();
        let socket = self.socket.clone();
        let backlog = self.backlog.clone();
        let started = spawn(move || {
            let _ = deliver(&queue, &socket, &backlog);
            let _ = socket.shutdown(Shutdown::Write);
        });
        if started.is_err() {
            self.hang_up();
        }
        parcels
    }

    fn close(&self) {
        let _ = self.socket.shutdown(Shutdown::Write);
    }

    fn hang_up(&self) {
        let _ = self.socket.shutdown(Shutdown::Both);
    }
}

impl Drop for Peer {
    fn drop(&mut self) {
        if self.parcels.get().is_none() {
            self.close();
        }
    }
}

fn deliver(queue: &Receiver<Parcel>, socket: &UnixStream, backlog: &AtomicUsize) -> io::Result<()> {
    let mut frames = Vec::new();
    for (frame, file) in queue {
        frames.extend(frame);
        // A file may arrive ahead of its frame, but never after it.
        if file.is_some() || queue.is_empty() || frames.len() >= CHUNK {
            wire::send(socket, &frames, file)?;
            backlog.fetch_sub(frames.len(), Relaxed);
            frames.clear();
        }
    }
    Ok(())
}
