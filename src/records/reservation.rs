//! Advance reservations of whole nodes.

use std::fmt;

use crate::base::{NodeId, Time};

bitflags::bitflags! {
    /// With the names that `scontrol` prints, and in its order.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct ReservationFlags: u16 {
        const MAINT = 1;
        const FLEX = 1 << 1;
        const OVERLAP = 1 << 2;
        const IGNORE_JOBS = 1 << 3;
        const SPEC_NODES = 1 << 4;
        const ALL_NODES = 1 << 5;
        const ANY_NODES = 1 << 6;
        const STATIC = 1 << 7;
        const PART_NODES = 1 << 8;
    }
}

impl fmt::Display for ReservationFlags {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names = self.iter_names().map(|(name, _)| name);
        f.write_str(&itertools::join(names, ","))
    }
}

#[derive(Clone, Debug, Default)]
pub struct Reservation {
    pub name: String,
    pub start: Time,
    pub end: Time,
    /// In ascending order.
    pub nodes: Vec<NodeId>,
    pub partition: Option<String>,
    /// Each list either names who may use it or, with minus signs, who may not.
    pub users: Vec<String>,
    pub accounts: Vec<String>,
    pub flags: ReservationFlags,
}

impl Reservation {
    /// Whether its jobs must keep to its nodes.
    pub fn confines(&self) -> bool {
        !self
            .flags
            .intersects(ReservationFlags::FLEX | ReservationFlags::ANY_NODES)
    }

    pub fn is_for_maintenance(&self) -> bool {
        self.flags.contains(ReservationFlags::MAINT)
    }

    pub fn may_overlap(&self) -> bool {
        self.flags
            .intersects(ReservationFlags::MAINT | ReservationFlags::OVERLAP)
    }

    pub fn is_active(&self, now: Time) -> bool {
        (self.start..self.end).contains(&now)
    }

    /// Whether the two are different reservations, and are in force at some same time.
    pub fn coincides_with(&self, other: &Self) -> bool {
        self.name != other.name && self.start < other.end && other.start < self.end
    }

    pub fn covers(&self, node: NodeId) -> bool {
        self.nodes.binary_search(&node).is_ok()
    }

    pub fn admits(&self, user: &str, account: &str) -> bool {
        list_admits(&self.users, user) && list_admits(&self.accounts, account)
    }
}

fn list_admits(list: &[String], name: &str) -> bool {
    let Some(first) = list.first() else {
        return true;
    };
    if first.starts_with('-') {
        list.iter()
            .all(|listed| listed.strip_prefix('-') != Some(name))
    } else {
        list.iter().any(|listed| listed == name)
    }
}
