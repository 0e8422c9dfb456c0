//! A reservation as `sinfo` and `scontrol` see it.

use std::ops::Deref;

use super::Snapshot;
use crate::base::Bits;
use crate::config::NodeKind;
use crate::records::{LicenseId, Reservation};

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
    /// How many of a licence the active reservations have.
    pub fn reserved_count(&self, license: LicenseId) -> u32 {
        let active = self
            .records
            .reservations
            .iter()
            .filter(|it| it.is_active(self.now));
        active.map(|it| it.count_of(license)).sum()
    }

    pub fn reservations(&self) -> impl Iterator<Item = ReservationInfo<'_>> {
        self.records
            .reservations
            .iter()
            .filter(|it| self.shows_reservation(it))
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
        self.kinds().map(|kind| self.cores_of(kind)).sum()
    }

    pub fn cpu_count(self) -> u64 {
        self.kinds()
            .map(|kind| self.cores_of(kind) * u64::from(kind.cpus_per_core()))
            .sum()
    }

    fn cores_of(self, kind: &NodeKind) -> u64 {
        self.settings
            .cores
            .as_ref()
            .map_or(kind.cores(), Bits::len)
            .into()
    }

    /// The name and count of each of its licences.
    pub fn named_licenses(self) -> impl Iterator<Item = (&'a str, u32)> {
        let all = self.snapshot.licenses();
        self.settings
            .licenses
            .iter()
            .map(move |own| (all[own.id].name.as_str(), own.count))
    }

    fn kinds(self) -> impl Iterator<Item = &'a NodeKind> {
        self.settings
            .nodes
            .iter()
            .map(move |&node| self.snapshot.config.kind(node))
    }
}
