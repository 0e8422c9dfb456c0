//! The stepds that the server has: lent to a step, clearing up after one, or idle.

use std::io;

use rustc_hash::FxHashMap;

use super::input::{Input, Inputs, StepdId};
use super::peer::{self, Peer};
use crate::live::message::{Leftovers, ToStepd};
use crate::live::stepd::keeper::Keeper;
use crate::live::wire::Wire;
use crate::protocol::StepKey;

const MAX_IDLE: usize = 16;

/// Dropping it ends the process, and all that descends from it.
pub(super) struct StepdHandle {
    id: StepdId,
    pub peer: Peer,
}

pub(super) struct StepdPool {
    keeper: Keeper,
    inputs: Inputs,
    forked: u64,
    lent: FxHashMap<StepdId, StepKey>,
    /// What these still report is of a step that is over.
    clearing: FxHashMap<StepdId, StepdHandle>,
    idle: Vec<StepdHandle>,
}

impl StepdPool {
    pub fn new(keeper: Keeper, inputs: Inputs) -> Self {
        Self {
            keeper,
            inputs,
            forked: 0,
            lent: FxHashMap::default(),
            clearing: FxHashMap::default(),
            idle: Vec::new(),
        }
    }

    pub fn lend(&mut self, key: StepKey) -> io::Result<StepdHandle> {
        let stepd = match self.idle.pop() {
            Some(stepd) => stepd,
            None => self.fork()?,
        };
        self.lent.insert(stepd.id, key);
        Ok(stepd)
    }

    pub fn step_of(&self, id: StepdId) -> Option<StepKey> {
        self.lent.get(&id).copied()
    }

    /// Has all that is left of its step killed.
    pub fn take_back(&mut self, stepd: StepdHandle, leftovers: Leftovers) {
        self.lent.remove(&stepd.id);
        stepd.peer.send(&ToStepd::Clear(leftovers), &[]);
        self.clearing.insert(stepd.id, stepd);
    }

    pub fn note_cleared(&mut self, id: StepdId) {
        if let Some(stepd) = self.clearing.remove(&id)
            && self.idle.len() < MAX_IDLE
        {
            self.idle.push(stepd);
        }
    }

    pub fn note_gone(&mut self, id: StepdId) {
        self.clearing.remove(&id);
        self.idle.retain(|stepd| stepd.id != id);
    }

    /// Returns when no process of any job is left.
    pub fn stop(&mut self) {
        self.keeper.stop();
    }

    fn fork(&mut self) -> io::Result<StepdHandle> {
        self.forked += 1;
        let id = StepdId(self.forked);
        let socket = self.keeper.fork()?;
        let inputs = self.inputs.clone();
        let peer = Peer::new(&socket)?;
        peer::spawn(move || {
            let mut stepd = Wire::new(socket);
            while let Some((report, _)) = stepd.receive() {
                inputs.send(Input::Reported(id, report));
            }
            inputs.send(Input::StepdGone(id));
        })?;
        Ok(StepdHandle { id, peer })
    }
}
