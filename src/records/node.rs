//! Nodes as the controller sees them.

use std::sync::Arc;

use smallvec::SmallVec;

use crate::base::{Bits, JobId, Time};
use crate::config::{InitialState, Node};

#[derive(Clone, Debug, Default)]
pub struct NodeRecord {
    pub down: bool,
    pub drain: bool,
    pub future: bool,
    pub not_responding: bool,
    pub reason: Option<Box<NodeReason>>,
    /// The running and suspended jobs. What they hold is in their runs' shares.
    pub jobs: SmallVec<[JobId; 4]>,
    /// How many ended jobs it has yet to report.
    pub completing: u32,
    /// Backfill has booked it for a pending job.
    pub planned: bool,
    /// GPUs that it has lost, by their place in `NodeKind::gpus`.
    pub lost_gpus: Bits,
    pub features: Arc<[String]>,
    pub weight: u32,
    pub boot_time: Time,
    pub last_busy: Time,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NodeReason {
    pub text: String,
    pub user: String,
    pub time: Time,
    /// The controller set the node down for its silence, so `ReturnToService` may bring it back.
    pub is_timeout: bool,
}

impl NodeRecord {
    pub(super) fn new(node: &Node) -> Self {
        let reason = |text: &Arc<str>| NodeReason {
            text: text.to_string(),
            user: "root".into(),
            time: Time::ZERO,
            is_timeout: false,
        };
        Self {
            down: node.state == InitialState::Down,
            drain: node.state == InitialState::Drain,
            future: node.state == InitialState::Future,
            reason: node.reason.as_ref().map(reason).map(Box::new),
            features: node.features.clone(),
            weight: node.weight,
            ..Self::default()
        }
    }

    /// Whether a job may start on it now, if it has room.
    pub fn takes_jobs(&self) -> bool {
        self.is_available() && self.completing == 0
    }

    /// Whether it is in service. It may still be too busy, or completing.
    pub fn is_available(&self) -> bool {
        !(self.down || self.drain || self.future || self.not_responding)
    }
}
