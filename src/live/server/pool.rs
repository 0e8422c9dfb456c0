//! The stepds that the server has: lent to a step, clearing up after one, or idle.

use std::io;

use rustc_hash::FxHashMap;

use super::input::{Input, Inputs, StepdId};
use super::peer::{self, Peer};
use crate::live::message::ToStepd;
use crate::live::stepd::keeper::Keeper;
use crate::live::wire::Wire;
use crate::protocol::StepKey;

const MAX_IDLE: usize = 16;

/// Dropping it ends the process, and all that descends from it.
pub(super) struct Stepd {
    id: StepdId,
    pub peer: Peer,
}

pub(super) struct Pool {
    keeper: Keeper,
    inputs: Inputs,
    forked: u64,
    lent: FxHashMap<StepdId, StepKey>,
    /// What these still report is of a step that is over.
    clearing: FxHashMap<StepdId, Stepd>,
    idle: Vec<Stepd>,
}

impl Pool {
    pub fn new(keeper: Keeper, inputs: Inputs) -> Self {
        let (lent, clearing, idle) = Default::default();
        Self {
            keeper,
            inputs,
            forked: 0,
            lent,
            clearing,
            idle,
        }
    }

    pub fn lend(&mut self, key: StepKey) -> io::Result<Stepd> {
        let stepd = self.idle.pop().map_or_else(|| self.fork(), Ok)?;
        self.lent.insert(stepd.id, key);
        Ok(stepd)
    }

    pub fn step_of(&self, id: StepdId) -> Option<StepKey> {
        self.lent.get(&id).copied()
    }

    /// Has all that is left of its step killed.
    pub fn take_back(&mut self, stepd: Stepd, spares_srun: bool) {
        self.lent.remove(&stepd.id);
        stepd.peer.send(&ToStepd::Clear { spares_srun }, &[]);
        self.clearing.insert(stepd.id, stepd);
    }

    pub fn note_cleared(&mut self, id: StepdId) {
        let stepd = self
            .clearing
            .remove(&id)
            .filter(|_| self.idle.len() < MAX_IDLE);
        self.idle.extend(stepd);
    }

    pub fn note_gone(&mut self, id: StepdId) {
        self.clearing.remove(&id);
        self.idle.retain(|stepd| stepd.id != id);
    }

    /// Returns when no process of any job is left.
    pub fn stop(&mut self) {
        self.keeper.stop();
    }

    fn fork(&mut self) -> io::Result<Stepd> {
        self.forked += 1;
        let (id, socket, inputs) = (
            StepdId(self.forked),
            self.keeper.fork()?,
            self.inputs.clone(),
        );
        let peer = Peer::new(&socket)?;
        peer::spawn(move || {
            let mut stepd = Wire::new(socket);
            while let Some((report, _)) = stepd.receive() {
                inputs.send(Input::Reported(id, report));
            }
            inputs.send(Input::StepdGone(id));
        })?;
        Ok(Stepd { id, peer })
    }
}
