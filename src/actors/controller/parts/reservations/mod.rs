//! The records of reservations, and what they leave to a job. The transcripts `mix-reservation-life`
//! and `policy-reservations` show them.

mod booking;
mod upkeep;

use super::Cx;
use super::consistency::{self, Checked};
use crate::base::units::{Limit, YEAR};
use crate::base::{Errno, NodeId, Time, User};
use crate::records::{
    Job, LicenseRequest, NodeRanges, Reason, Records, Reservation, ReservationFlags, Terms,
};
use crate::select::{Base, Pool, Scope, StateId};

pub struct Key(());

pub struct Reservations {
    /// The nodes of each of `Records::reservations`, in the form that a search takes.
    nodes: Vec<NodeRanges>,
    /// When a job last changed its state.
    last_change: Time,
}

/// What reservations leave to one job.
#[derive(Default)]
pub struct Reserved {
    pub barred: NodeRanges,
    /// The nodes of its own reservation, if it must keep to them.
    pub only: Option<NodeRanges>,
    /// The nodes of which it may have only some cores, in ascending order, each with what is left.
    pub in_part: Vec<(NodeId, StateId)>,
    /// Some of the barred nodes are reserved for maintenance.
    pub for_maintenance: bool,
}

fn index_nodes(records: &Records) -> Vec<NodeRanges> {
    let ranges = |reservation: &Reservation| reservation.nodes.iter().copied().collect();
    records.reservations.iter().map(ranges).collect()
}

impl Reservations {
    pub(super) fn rebuild(records: &Records, now: Time) -> Self {
        Self {
            nodes: index_nodes(records),
            last_change: now,
        }
    }

    pub(super) fn check(&self, rebuilt: &Self) -> Checked {
        consistency::same("list of reserved nodes", &self.nodes, &rebuilt.nodes)
    }

    pub(super) fn on_change(&mut self, cx: &Cx) {
        self.last_change = cx.now;
    }

    /// Every change to the records goes through here, so that the index never lags.
    fn edit(&mut self, cx: &mut Cx, change: impl FnOnce(&mut Vec<Reservation>)) {
        change(cx.records.reservations_mut(Key(())));
        self.nodes = index_nodes(&cx.records);
    }

    /// Refuses a job that names a reservation which is not there, or not for it.
    pub fn check_access(&self, terms: &Terms, user: &User, records: &Records) -> Result<(), Errno> {
        let Some(name) = &terms.reservation else {
            return Ok(());
        };
        let reservation = records.reservation(name).ok_or(Errno::ReservationInvalid)?;
        if reservation.admits(user, &terms.account, &records.config) {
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
        for (own, nodes) in records.reservations.iter().zip(&self.nodes) {
            if terms.reservation.as_ref() == Some(&own.name) && own.confines() {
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
        }
        Ok(())
    }

    /// The reservations that would draw in a job which names none, if it were to run for `limit`.
    pub fn magnets<'a>(&self, cx: &'a Cx, job: &Job, limit: Limit) -> Vec<&'a Reservation> {
        let draws = |it: &&Reservation| {
            it.flags.contains(ReservationFlags::MAGNETIC)
                && job.terms.reservation.is_none()
                && it.is_active(cx.now)
                && it.admits(&job.spec.user, &job.terms.account, &cx.records.config)
                && (end_after(cx, limit) <= it.end
                    || !cx.has(crate::release::rules::MAGNETS_NEED_THE_WHOLE_LIMIT))
        };
        cx.records.reservations.iter().filter(draws).collect()
    }

    /// Whether the licences of a job are free, with those that other reservations keep during its run.
    /// Slurm counts a reserved licence that is in use twice.
    pub fn has_licenses(&self, cx: &Cx, job: &Job, limit: impl Fn() -> Limit) -> bool {
        job.terms.licenses.iter().all(|request: &LicenseRequest| {
            let is_in_the_way = |it: &&Reservation| {
                job.terms.reservation.as_ref() != Some(&it.name)
                    && it.start < end_after(cx, limit())
            };
            let others = cx.records.reservations.iter().filter(is_in_the_way);
            cx.records
                .licenses
                .has_free(request, others.map(|it| it.count_of(request.id)).sum())
        })
    }

    /// For a job that would start now in the reservation `own`, or in none, and run for `limit`.
    pub fn reserved_for(
        &self,
        cx: &Cx,
        own: Option<&Reservation>,
        limit: Limit,
        pool: &mut Pool,
    ) -> Result<Reserved, Reason> {
        let mut reserved = Reserved::default();
        if own.is_some_and(|own| {
            !own.is_active(cx.now) && !own.flags.contains(ReservationFlags::FLEX)
        }) {
            return Err(Reason::Reservation);
        }
        let is_confined = own.is_some_and(Reservation::confines);
        let mut kept_cores = std::collections::BTreeMap::new();
        for (other, nodes) in cx.records.reservations.iter().zip(&self.nodes) {
            let is_own = own.is_some_and(|own| own.name == other.name);
            if is_own && is_confined {
                reserved.only = Some(nodes.clone());
            }
            let matters = if is_confined {
                is_own
            } else {
                !is_own && other.start < end_after(cx, limit)
            };
            match (&other.cores, other.nodes.first()) {
                (Some(cores), Some(&node)) if matters => {
                    let free = kept_cores
                        .entry(node)
                        .or_insert_with(|| pool.free_with(node, &cx.records, |_| true));
                    if is_own {
                        free.cores = free.cores.intersection(cores);
                    } else {
                        free.cores.remove_all(cores);
                    }
                }
                _ if matters && !is_own => {
                    reserved.barred.add(nodes);
                    reserved.for_maintenance |= other.is_for_maintenance();
                }
                _ => {}
            }
        }
        for (node, free) in kept_cores {
            if cx.records.node(node).takes_jobs() {
                reserved.in_part.push((node, pool.state(node, free)));
            }
        }
        Ok(reserved)
    }
}

fn end_after(cx: &Cx, limit: Limit) -> Time {
    cx.now + limit.finite().unwrap_or(YEAR)
}
