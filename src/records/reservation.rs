//! Advance reservations of nodes, cores and licences.

use std::fmt;
use std::ops::Range;
use std::time::Duration;

use jiff::civil::Weekday;

use super::license::{LicenseId, LicenseRequest};
use crate::base::{Bits, Calendar, NodeId, Time, User};
use crate::config::Config;

bitflags::bitflags! {
    /// With the names that `scontrol` prints, and in its order.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct ReservationFlags: u32 {
        const MAINT = 1 << 0;
        const FLEX = 1 << 1;
        const OVERLAP = 1 << 2;
        const IGNORE_JOBS = 1 << 3;
        const HOURLY = 1 << 4;
        const DAILY = 1 << 5;
        const WEEKDAY = 1 << 6;
        const WEEKEND = 1 << 7;
        const WEEKLY = 1 << 8;
        const SPEC_NODES = 1 << 9;
        const ALL_NODES = 1 << 10;
        const ANY_NODES = 1 << 11;
        const STATIC = 1 << 12;
        const PART_NODES = 1 << 13;
        const REPLACE = 1 << 14;
        const REPLACE_DOWN = 1 << 15;
        const MAGNETIC = 1 << 16;
    }
}

impl ReservationFlags {
    pub const RECURRING: Self = Self::HOURLY
        .union(Self::DAILY)
        .union(Self::WEEKDAY)
        .union(Self::WEEKEND)
        .union(Self::WEEKLY);
    pub const REPLACING: Self = Self::REPLACE.union(Self::REPLACE_DOWN);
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
    /// If it has only these cores of its one node.
    pub cores: Option<Bits>,
    pub licenses: Vec<LicenseRequest>,
    pub partition: Option<String>,
    /// Each list either names who may use it or, with minus signs, who may not.
    pub users: Vec<String>,
    pub accounts: Vec<String>,
    pub groups: Vec<String>,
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

    pub fn admits(&self, user: &User, account: &str, config: &Config) -> bool {
        self.admits_user(user, config) && list_admits(&self.accounts, account)
    }

    fn admits_user(&self, user: &User, config: &Config) -> bool {
        let is_member = |group: &String| config.users.is_member(user, group);
        list_admits(&self.users, &user.name)
            && (self.groups.is_empty() || self.groups.iter().any(is_member))
    }

    pub fn count_of(&self, license: LicenseId) -> u32 {
        let own = self.licenses.iter().find(|own| own.id == license);
        own.map_or(0, |own| own.count)
    }

    /// The start of the turn that follows one which starts then. `None` if it does not recur.
    pub fn next_start(&self, start: Time, calendar: &Calendar) -> Option<Time> {
        let day = Duration::from_hours(24);
        let is_weekend = |time| {
            matches!(
                calendar.zoned(time).weekday(),
                Weekday::Saturday | Weekday::Sunday
            )
        };
        let mut days = (1..=7).map(|days| start + day * days);
        match (self.flags & ReservationFlags::RECURRING).iter().next()? {
            ReservationFlags::HOURLY => Some(start + Duration::from_hours(1)),
            ReservationFlags::DAILY => days.next(),
            ReservationFlags::WEEKDAY => days.find(|&time| !is_weekend(time)),
            ReservationFlags::WEEKEND => days.find(|&time| is_weekend(time)),
            _ => days.next_back(),
        }
    }

    /// Its present or next turn, and those after it that start by `until`.
    pub fn turns(
        &self,
        until: Time,
        calendar: &Calendar,
    ) -> impl Iterator<Item = Range<Time>> + Clone {
        let next = move |start: &Time| {
            self.next_start(*start, calendar)
                .filter(|next| *next <= until)
        };
        let starts = std::iter::successors(Some(self.start), next);
        starts.map(|start| start..start + (self.end - self.start))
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
