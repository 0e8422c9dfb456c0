//! Advance reservations of whole nodes.

use crate::base::{NodeId, Time};

#[derive(Clone, Debug, Default)]
pub struct Reservation {
    pub name: String,
    pub start: Time,
    pub end: Time,
    /// In ascending order.
    pub nodes: Vec<NodeId>,
    pub partition: Option<String>,
    pub users: Vec<String>,
    pub accounts: Vec<String>,
    /// In capitals, as `scontrol` prints them.
    pub flags: Vec<String>,
}

impl Reservation {
    /// Whether its jobs must keep to its nodes.
    pub fn confines(&self) -> bool {
        !self.has_flag("FLEX") && !self.has_flag("ANY_NODES")
    }

    pub fn has_flag(&self, flag: &str) -> bool {
        self.flags.iter().any(|own| own == flag)
    }

    pub fn is_active(&self, now: Time) -> bool {
        (self.start..self.end).contains(&now)
    }

    pub fn covers(&self, node: NodeId) -> bool {
        self.nodes.binary_search(&node).is_ok()
    }
}
