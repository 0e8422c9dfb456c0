//! What the other threads tell the one that owns the engine.

use std::time::Instant;

use crossbeam_channel::{Receiver, Sender};

use super::peer::Peer;
use crate::live::message::{FromClient, FromStepd, Hello};
use crate::records::StreamsId;

/// Threads that have more for the engine than this wait, and with them their peers.
const MAX_INPUTS: usize = 256;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct StepdId(pub u64);

pub enum Input {
    Arrived {
        id: StreamsId,
        hello: Box<Hello>,
        pid: u32,
        peer: Peer,
    },
    Said(StreamsId, FromClient, Vec<u8>),
    Left(StreamsId),
    Reported(StepdId, FromStepd),
    StepdGone(StepdId),
    Stop(u8),
}

/// Each input goes with the instant at which it came, so that an engine which is kept waiting for a CPU still takes it
/// before the timers that fell due later.
#[derive(Clone)]
pub struct Inputs(Sender<(Instant, Input)>);

impl Inputs {
    pub fn channel() -> (Self, Receiver<(Instant, Input)>) {
        let (sender, receiver) = crossbeam_channel::bounded(MAX_INPUTS);
        (Self(sender), receiver)
    }

    pub fn send(&self, input: Input) {
        // It fails only when the server is stopping.
        let _ = self.0.send((Instant::now(), input));
    }
}
