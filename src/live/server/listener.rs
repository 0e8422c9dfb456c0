//! Accepts clients, and turns what they send into the engine thread's input.

use std::io;
use std::os::unix::net::{UnixListener, UnixStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use nix::sys::socket::{getsockopt, sockopt};
use nix::unistd::Uid;

use super::input::{Input, Inputs};
use super::peer::{self, Peer};
use crate::live::message::ToClient;
use crate::live::wire::Wire;
use crate::records::StreamsId;

const MAX_CLIENTS: usize = 8192;
/// How long a client may take to say what it wants.
const GREETING: Duration = Duration::from_secs(60);
/// Threads that have seen a client off wait for another, up to this many. Starting one costs more than most requests.
const MAX_WAITING: usize = 8;
/// Accepting fails while the process is out of files or threads, which takes a while to change.
const PAUSE_AFTER_FAILURE: Duration = Duration::from_millis(50);

struct Listener {
    socket: UnixListener,
    inputs: Inputs,
    last_id: AtomicU64,
    /// The threads that wait for a client, or are about to.
    waiting: AtomicUsize,
}

pub(super) fn open(socket: UnixListener, inputs: Inputs) -> io::Result<()> {
    Arc::new(Listener {
        socket,
        inputs,
        last_id: AtomicU64::new(0),
        waiting: AtomicUsize::new(0),
    })
    .add_thread()
}

impl Listener {
    fn add_thread(self: &Arc<Self>) -> io::Result<()> {
        let listener = self.clone();
        self.waiting.fetch_add(1, Relaxed);
        peer::spawn(move || listener.serve())
            .inspect_err(|_| _ = self.waiting.fetch_sub(1, Relaxed))
    }

    /// The calling thread stops waiting. If it was the last, a new one takes its place.
    fn hand_over(self: &Arc<Self>) -> io::Result<()> {
        if self.waiting.fetch_sub(1, Relaxed) == 1 {
            self.add_thread()?;
        }
        Ok(())
    }

    fn serve(self: Arc<Self>) {
        let wait_again = |waiting| (waiting < MAX_WAITING).then_some(waiting + 1);
        loop {
            let accepted = self.socket.accept();
            match self.hand_over().and(accepted) {
                Ok((socket, _)) => {
                    let id = StreamsId(self.last_id.fetch_add(1, Relaxed) + 1);
                    let clients =
                        Arc::strong_count(&self).saturating_sub(self.waiting.load(Relaxed));
                    let _ = attend(id, socket, clients, &self.inputs);
                }
                Err(error) => {
                    tracing::warn!(%error, "cannot accept a client");
                    std::thread::sleep(PAUSE_AFTER_FAILURE);
                }
            }
            if self
                .waiting
                .fetch_update(Relaxed, Relaxed, wait_again)
                .is_err()
            {
                return;
            }
        }
    }
}

fn attend(id: StreamsId, socket: UnixStream, clients: usize, inputs: &Inputs) -> io::Result<()> {
    let caller = getsockopt(&socket, sockopt::PeerCredentials)?;
    let mut wire = Wire::new(socket);
    let refusal = if caller.uid() != Uid::effective().as_raw() {
        Some("this dryrack cluster belongs to another user".into())
    } else if clients > MAX_CLIENTS {
        Some(format!(
            "this dryrack cluster has {MAX_CLIENTS} clients already"
        ))
    } else {
        None
    };
    if let Some(cause) = refusal {
        wire.send(&ToClient::Refusal { cause, fix: None }, &[]);
        return Ok(());
    }
    wire.socket().set_read_timeout(Some(GREETING))?;
    let Some((hello, _)) = wire.receive() else {
        return Ok(());
    };
    wire.socket().set_read_timeout(None)?;
    inputs.send(Input::Arrived {
        id,
        hello,
        pid: caller.pid() as u32,
        peer: Peer::new(wire.socket())?,
    });
    while let Some((message, bytes)) = wire.receive() {
        inputs.send(Input::Said(id, message, bytes));
    }
    inputs.send(Input::Left(id));
    Ok(())
}
