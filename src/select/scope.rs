//! Which nodes a search may take.

use super::segments::StateId;
use crate::base::{Bits, NodeId};
use crate::records::NodeRanges;

/// The nodes that a search starts from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Base {
    /// Those that can start a job now, with what is free on them.
    Free,
    /// Those in service, as if they were idle.
    InService,
    /// All, as if they were idle.
    Configured,
    /// None, for a search among supposed nodes alone.
    Nothing,
}

#[derive(Clone, Copy)]
pub struct Scope<'a> {
    pub base: Base,
    /// Nodes in ascending order, each with a state to use in place of the base's.
    pub supposing: &'a [(NodeId, StateId)],
    pub barred: &'a NodeRanges,
    /// Partitions whose nodes are barred.
    pub closed: Option<&'a Bits>,
    pub only: Option<&'a NodeRanges>,
}

impl Scope<'_> {
    pub const fn of(base: Base) -> Self {
        Self {
            base,
            supposing: &[],
            barred: NodeRanges::EMPTY,
            closed: None,
            only: None,
        }
    }

    pub fn leaves_nothing_out(&self) -> bool {
        self.barred.is_empty() && self.closed.is_none() && self.only.is_none()
    }
}
