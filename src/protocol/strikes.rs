//! How actors and the network ask whether a fault strikes.

use std::time::Duration;

use super::Envelope;
use super::event::NodeEvent;
use super::fault::{FaultId, Hit, Kind, Subject};
use super::outbox::Outbox;

/// How far a message has come on its way across the network.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Leg {
    First,
    /// It has been held up already. It may still be lost, but is not delayed or repeated again.
    Last,
}

impl Outbox {
    /// Whether the network loses a message to or from a node.
    pub fn loses(&self, message: Subject) -> bool {
        [Kind::Reboot, Kind::CutOff, Kind::DropMessages]
            .into_iter()
            .any(|kind| self.hit_by(kind, message).is_some())
    }

    /// For how long the network holds up a message to or from a node.
    pub fn delay_of(&self, message: Subject, leg: Leg) -> Option<Duration> {
        match leg {
            Leg::First => Some(self.hit_by(Kind::DelayMessages, message)?.delay()),
            Leg::Last => None,
        }
    }

    /// The fault of that kind that strikes, if any. Asking counts as a strike and may draw a
    /// chance, so ask only where the answer changes what happens next.
    #[inline]
    pub fn hit_by(&self, kind: Kind, subject: impl Into<Subject>) -> Option<Hit> {
        if self.faults().active.is_empty() {
            return None;
        }
        let hit = self.faults().hit(kind, &subject.into());
        self.report_strikes();
        hit
    }

    pub fn report_strikes(&self) {
        for (id, kind) in self.faults().take_first_strikes() {
            self.emit(NodeEvent::FaultStruck { id, kind });
        }
    }

    /// Holds a message back until that fault is healed, on any of its nodes.
    pub fn park(&self, id: FaultId, envelope: Envelope) {
        if let Some(active) = self.faults().get(id) {
            active.parked.push(envelope);
        }
    }
}
