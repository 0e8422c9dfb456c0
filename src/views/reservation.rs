//! A reservation as `sinfo` and `scontrol` see it.

use std::ops::Deref;

use super::Snapshot;
use crate::config::NodeKind;
use crate::records::Reservation;

/// It derefs to the reservation's settings, and adds what follows from them.
#[derive(Clone, Copy)]
pub struct ReservationInfo<'a> {
    snapshot: &'a Snapshot<'a>,
    settings: &'a Reservation,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "UPPERCASE")]
pub enum ReservationState {
    Active,
    Inactive,
}

impl Snapshot<'_> {
    pub fn reservations(&self) -> impl Iterator<Item = ReservationInfo<'_>> {
        self.records
            .reservations
            .iter()
            .map(|settings| ReservationInfo {
                snapshot: self,
                settings,
            })
    }
}

impl Deref for ReservationInfo<'_> {
    type Target = Reservation;

    fn deref(&self) -> &Reservation {
        self.settings
    }
}

impl<'a> ReservationInfo<'a> {
    pub fn state(self) -> ReservationState {
        if self.is_active(self.snapshot.now) {
            ReservationState::Active
        } else {
            ReservationState::Inactive
        }
    }

    pub fn duration_seconds(self) -> u64 {
        self.end.secs_since(self.start)
    }

    pub fn core_count(self) -> u64 {
        self.kinds().map(|kind| u64::from(kind.cores())).sum()
    }

    pub fn cpu_count(self) -> u64 {
        self.kinds().map(|kind| u64::from(kind.cpus)).sum()
    }

    fn kinds(self) -> impl Iterator<Item = &'a NodeKind> {
        self.settings
            .nodes
            .iter()
            .map(move |&node| self.snapshot.config.kind(node))
    }
}
