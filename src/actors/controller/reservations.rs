//! Reservations: making them, and keeping jobs in and out of them.

use super::Slurmctld;
use super::backfill::YEAR;
use crate::base::units::Limit;
use crate::base::{Errno, JobId, SlurmError};
use crate::protocol::ControllerTimer;
use crate::records::{Job, JobState, Reason, Reservation, Terms};
use crate::schedule::{Base, NodeRanges, Scope};

/// What reservations leave to one job.
#[derive(Default)]
pub(super) struct Reserved {
    pub(super) barred: NodeRanges,
    pub(super) only: Option<NodeRanges>,
    pub(super) for_maintenance: bool,
}

impl Slurmctld<'_> {
    pub(super) fn check_reservation(&self, terms: &Terms, user: &str) -> Result<(), SlurmError> {
        let Some(name) = &terms.reservation else {
            return Ok(());
        };
        let reservation = self
            .records
            .reservation(name)
            .ok_or(Errno::ReservationInvalid)?;
        // A list either names who may, or, with minus signs, who may not.
        let admits = |list: &[String], name: &str| match list.first() {
            Some(first) if first.starts_with('-') => list
                .iter()
                .all(|listed| listed.strip_prefix('-') != Some(name)),
            Some(_) => list.iter().any(|listed| listed == name),
            None => true,
        };
        let admitted =
            admits(&reservation.users, user) && admits(&reservation.accounts, &terms.account);
        if admitted {
            Ok(())
        } else {
            Err(Errno::ReservationAccess.into())
        }
    }

    /// Refuses a job that its reservation could never hold.
    pub(super) fn check_reserved_room(&mut self, terms: &Terms) -> Result<(), SlurmError> {
        let mut all = self.records.reservations.iter().zip(&self.state.reserved);
        let own =
            all.find(|(reservation, _)| Some(&reservation.name) == terms.reservation.as_ref());
        let Some((_, nodes)) = own.filter(|(own, _)| own.confines()) else {
            return Ok(());
        };
        let scope = Scope {
            only: Some(nodes),
            ..Scope::of(Base::Configured)
        };
        let fits = terms
            .classes
            .iter()
            .any(|&class| self.state.pool.place(class, &scope).is_some());
        if fits {
            Ok(())
        } else {
            Err(Errno::RequestedNodeConfigUnavailable.into())
        }
    }

    pub(super) fn reserved_for(&self, job: &Job, limit: Limit) -> Result<Reserved, Reason> {
        let mut all = self.records.reservations.iter().zip(&self.state.reserved);
        if let Some(name) = &job.terms.reservation {
            let (own, nodes) = all
                .find(|(reservation, _)| reservation.name == *name)
                .ok_or(Reason::ReservationDeleted)?;
            let only = own.confines().then(|| nodes.clone());
            let is_open = own.is_active(self.now) || own.has_flag("FLEX");
            return if is_open {
                Ok(Reserved {
                    only,
                    ..Reserved::default()
                })
            } else {
                Err(Reason::Reservation)
            };
        }
        let end = self.now + limit.finite().unwrap_or(YEAR);
        Ok(all.filter(|(reservation, _)| reservation.start < end).fold(
            Reserved::default(),
            |mut reserved, (reservation, nodes)| {
                reserved.barred.add(nodes);
                reserved.for_maintenance |= reservation.has_flag("MAINT");
                reserved
            },
        ))
    }

    /// Adds a reservation, or replaces the one of that name.
    pub(super) fn put_reservation(
        &mut self,
        new: Reservation,
        replace: bool,
    ) -> Result<(), SlurmError> {
        let old = self
            .records
            .reservations
            .iter()
            .position(|known| known.name == new.name);
        match (old, replace) {
            (Some(_), false) => return Err(Errno::ReservationNameDup.into()),
            (None, true) => return Err(Errno::ReservationInvalid.into()),
            _ => {}
        }
        let may_overlap = |reservation: &Reservation| {
            reservation.has_flag("MAINT") || reservation.has_flag("OVERLAP")
        };
        let collides = |other: &Reservation| {
            let shares_nodes = other.nodes.iter().any(|&node| new.covers(node));
            other.name != new.name
                && other.start < new.end
                && new.start < other.end
                && shares_nodes
                && !may_overlap(other)
        };
        if !may_overlap(&new) && self.records.reservations.iter().any(collides) {
            return Err(Errno::ReservationOverlap.into());
        }
        let mut jobs = new
            .nodes
            .iter()
            .flat_map(|&node| &self.records.node(node).jobs)
            .map(|&id| &self.records.jobs[id]);
        let in_the_way = |job: &Job| {
            job.end > Some(new.start) && job.terms.reservation.as_ref() != Some(&new.name)
        };
        if !replace
            && !new.has_flag("IGNORE_JOBS")
            && !new.has_flag("MAINT")
            && jobs.any(in_the_way)
        {
            return Err(Errno::NodesBusy.into());
        }
        match old {
            Some(place) => self.records.reservations[place] = new,
            None => self.records.reservations.push(new),
        }
        self.reservations_changed();
        Ok(())
    }

    pub(super) fn delete_reservation(&mut self, name: &str) -> Result<(), SlurmError> {
        self.records
            .reservation(name)
            .ok_or(Errno::ReservationInvalid)?;
        if !self
            .jobs_in_reservation(name, |state| !state.has_ended())
            .is_empty()
        {
            return Err(Errno::ReservationBusy.into());
        }
        self.remove_reservation(name);
        Ok(())
    }

    pub(super) fn expire_reservations(&mut self) {
        while let Some(ended) = self
            .records
            .reservations
            .iter()
            .find(|reservation| reservation.end <= self.now)
        {
            self.remove_reservation(&ended.name.clone());
        }
    }

    /// The jobs that still waited for it are held.
    fn remove_reservation(&mut self, name: &str) {
        self.records
            .reservations
            .retain(|reservation| reservation.name != name);
        for id in self.jobs_in_reservation(name, |state| state == JobState::Pending) {
            std::sync::Arc::make_mut(&mut self.records.jobs[id].terms).reservation = None;
            self.hold(id, Reason::ReservationDeleted);
        }
        self.reservations_changed();
    }

    fn jobs_in_reservation(&self, name: &str, in_state: fn(JobState) -> bool) -> Vec<JobId> {
        let jobs = self
            .records
            .jobs
            .select(|job| in_state(job.state) && job.terms.reservation.as_deref() == Some(name));
        jobs.iter().map(|job| job.id).collect()
    }

    fn reservations_changed(&mut self) {
        self.state.reserved = self
            .records
            .reservations
            .iter()
            .map(|reservation| reservation.nodes.iter().copied().collect())
            .collect();
        self.state.admitted.forget();
        self.schedule_now();
    }

    pub(super) fn retry_at_next_reservation(&mut self) {
        let edges = self
            .records
            .reservations
            .iter()
            .flat_map(|reservation| [reservation.start, reservation.end]);
        if let Some(next) = edges.filter(|edge| *edge > self.now).min() {
            self.arm(ControllerTimer::Retry, next);
        }
    }
}
