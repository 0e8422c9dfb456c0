//! The records of reservations, and which nodes they leave to a job.

use super::Cx;
use super::consistency::{self, Checked};
use crate::base::units::{Limit, YEAR};
use crate::base::{Errno, Time};
use crate::protocol::ControllerTimer;
use crate::records::{Job, NodeRanges, Reason, Records, Reservation, ReservationFlags, Terms};
use crate::select::{Base, Pool, Scope};

pub struct Key(());

pub struct Reservations {
    /// The nodes of each of `Records::reservations`, in the form that a search takes.
    nodes: Vec<NodeRanges>,
}

/// What reservations leave to one job.
#[derive(Default)]
pub struct Reserved {
    pub barred: NodeRanges,
    /// The nodes of its own reservation, if it must keep to them.
    pub only: Option<NodeRanges>,
    /// Some of the barred nodes are reserved for maintenance.
    pub for_maintenance: bool,
}

impl Reservations {
    pub(super) fn rebuild(records: &Records) -> Self {
        let ranges = |reservation: &Reservation| reservation.nodes.iter().copied().collect();
        Self {
            nodes: records.reservations.iter().map(ranges).collect(),
        }
    }

    pub(super) fn check(&self, rebuilt: &Self) -> Checked {
        consistency::same("list of reserved nodes", &self.nodes, &rebuilt.nodes)
    }

    fn find<'a>(
        &'a self,
        name: &str,
        records: &'a Records,
    ) -> Option<(&'a Reservation, &'a NodeRanges)> {
        let mut all = records.reservations.iter().zip(&self.nodes);
        all.find(|(reservation, _)| reservation.name == name)
    }

    /// Refuses a job that names a reservation which is not there, or not for it.
    pub fn check_access(&self, terms: &Terms, user: &str, records: &Records) -> Result<(), Errno> {
        let Some(name) = &terms.reservation else {
            return Ok(());
        };
        let reservation = records.reservation(name).ok_or(Errno::ReservationInvalid)?;
        if reservation.admits(user, &terms.account) {
            Ok(())
        } else {
            Err(Errno::ReservationAccess)
        }
    }

    /// Refuses a job that its reservation could never hold.
    pub fn check_room(
        &self,
        terms: &Terms,
        pool: &mut Pool,
        records: &Records,
    ) -> Result<(), Errno> {
        if let Some(name) = &terms.reservation
            && let Some((own, nodes)) = self.find(name, records)
            && own.confines()
        {
            let scope = Scope {
                only: Some(nodes),
                ..Scope::of(Base::Configured)
            };
            if terms
                .classes
                .iter()
                .all(|class| pool.place(class, &scope).is_none())
            {
                return Err(Errno::RequestedNodeConfigUnavailable);
            }
        }
        Ok(())
    }

    /// For a job that would start now and run for `limit`.
    pub fn reserved_for(&self, cx: &Cx, job: &Job, limit: Limit) -> Result<Reserved, Reason> {
        let mut reserved = Reserved::default();
        if let Some(name) = &job.terms.reservation {
            let (own, nodes) = self
                .find(name, &cx.records)
                .ok_or(Reason::ReservationDeleted)?;
            if !own.is_active(cx.now) && !own.flags.contains(ReservationFlags::FLEX) {
                return Err(Reason::Reservation);
            }
            reserved.only = own.confines().then(|| nodes.clone());
            return Ok(reserved);
        }
        let end = cx.now + limit.finite().unwrap_or(YEAR);
        for (reservation, nodes) in cx.records.reservations.iter().zip(&self.nodes) {
            if reservation.start < end {
                reserved.barred.add(nodes);
                reserved.for_maintenance |= reservation.is_for_maintenance();
            }
        }
        Ok(reserved)
    }

    pub fn create(&mut self, cx: &mut Cx, new: Reservation) -> Result<(), Errno> {
        if cx.records.reservation(&new.name).is_some() {
            return Err(Errno::ReservationNameDup);
        }
        check_overlap(&new, &cx.records)?;
        if !new
            .flags
            .intersects(ReservationFlags::IGNORE_JOBS | ReservationFlags::MAINT)
            && has_jobs_in_the_way(&new, &cx.records)
        {
            return Err(Errno::NodesBusy);
        }
        cx.records.reservations_mut(Key(())).push(new);
        *self = Self::rebuild(&cx.records);
        Ok(())
    }

    /// Replaces the reservation of that name.
    pub fn update(&mut self, cx: &mut Cx, new: Reservation) -> Result<(), Errno> {
        let mut all = cx.records.reservations.iter();
        let at = all
            .position(|old| old.name == new.name)
            .ok_or(Errno::ReservationInvalid)?;
        check_overlap(&new, &cx.records)?;
        cx.records.reservations_mut(Key(()))[at] = new;
        *self = Self::rebuild(&cx.records);
        Ok(())
    }

    pub fn remove(&mut self, cx: &mut Cx, name: &str) {
        cx.records
            .reservations_mut(Key(()))
            .retain(|it| it.name != name);
        *self = Self::rebuild(&cx.records);
    }

    pub fn first_expired(&self, records: &Records, now: Time) -> Option<String> {
        let expired = records.reservations.iter().find(|it| it.end <= now)?;
        Some(expired.name.clone())
    }

    /// Asks for a pass when the next reservation begins or ends.
    pub fn arm_timer(&self, cx: &mut Cx) {
        let edges = cx
            .records
            .reservations
            .iter()
            .flat_map(|it| [it.start, it.end]);
        if let Some(next) = edges.filter(|edge| *edge > cx.now).min() {
            cx.timers.arm(ControllerTimer::Retry, next);
        }
    }
}

fn check_overlap(new: &Reservation, records: &Records) -> Result<(), Errno> {
    let collides = |other: &Reservation| {
        new.coincides_with(other)
            && !other.may_overlap()
            && other.nodes.iter().any(|&node| new.covers(node))
    };
    if !new.may_overlap() && records.reservations.iter().any(collides) {
        return Err(Errno::ReservationOverlap);
    }
    Ok(())
}

fn has_jobs_in_the_way(new: &Reservation, records: &Records) -> bool {
    let ids = new.nodes.iter().flat_map(|&node| &records.node(node).jobs);
    ids.map(|&id| &records.jobs[id])
        .any(|job| job.end > Some(new.start) && job.terms.reservation.as_ref() != Some(&new.name))
}
