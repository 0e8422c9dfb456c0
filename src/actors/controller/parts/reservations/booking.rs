//! Making and changing reservations, and what stands in their way.

use std::time::Duration;

use super::{Cx, Reservations};
use crate::base::{Bits, Errno, NodeId};
use crate::records::{Records, Reservation, ReservationFlags};
use crate::release::rules;

/// All recurring reservations repeat their pattern within this.
const WEEK: Duration = Duration::from_hours(7 * 24);

impl Reservations {
    /// `cores` asks for only so many cores of its one node.
    pub fn create(
        &mut self,
        cx: &mut Cx,
        mut new: Reservation,
        cores: Option<u32>,
    ) -> Result<(), Errno> {
        if cx.records.reservation(&new.name).is_some() {
            return Err(Errno::ReservationNameDup);
        }
        if let (Some(count), &[node]) = (cores, &new.nodes[..]) {
            new.cores = Some(pick_cores(cx, &new, node, count).ok_or(Errno::NodesBusy)?);
        }
        check_overlap(cx, &new)?;
        if !ignores_jobs(&new) && !taken_by_jobs(&new, &cx.records).is_empty() {
            return Err(Errno::NodesBusy);
        }
        self.edit(cx, |all| all.push(new));
        Ok(())
    }

    /// Replaces the reservation of that name.
    pub fn update(&mut self, cx: &mut Cx, new: Reservation) -> Result<(), Errno> {
        let mut all = cx.records.reservations.iter();
        let at = all
            .position(|old| old.name == new.name)
            .ok_or(Errno::ReservationInvalid)?;
        if new.cores.is_some() && new.nodes != cx.records.reservations[at].nodes {
            return Err(Errno::CoreReservationUpdate);
        }
        check_overlap(cx, &new)?;
        self.edit(cx, |all| all[at] = new);
        Ok(())
    }

    pub fn remove(&mut self, cx: &mut Cx, name: &str) {
        self.edit(cx, |all| all.retain(|it| it.name != name));
    }
}

fn ignores_jobs(new: &Reservation) -> bool {
    new.flags
        .intersects(ReservationFlags::IGNORE_JOBS | ReservationFlags::MAINT)
}

/// Whether any turn of one meets a turn of the other.
fn coincide(cx: &Cx, new: &Reservation, other: &Reservation) -> bool {
    let mut until = cx.now + WEEK;
    if cx.has(rules::ALL_RESERVATION_TURNS_COMPARED) {
        until = new.start.max(other.start) + WEEK;
    }
    let calendar = &cx.records.calendar;
    new.name != other.name
        && new.turns(until, calendar).any(|own| {
            other
                .turns(until, calendar)
                .any(|its| own.start < its.end && its.start < own.end)
        })
}

fn check_overlap(cx: &Cx, new: &Reservation) -> Result<(), Errno> {
    let mut others: Vec<&Reservation> = cx.records.reservations.iter().collect();
    others.retain(|other| coincide(cx, new, other));
    for request in &new.licenses {
        let kept: u32 = others.iter().map(|other| other.count_of(request.id)).sum();
        if kept.saturating_add(request.count) > cx.records.licenses[request.id].total {
            return Err(Errno::InvalidLicenses);
        }
    }
    // Slurm compares only reservations of whole nodes here.
    let is_whole = |it: &Reservation| it.cores.is_none() && !it.may_overlap();
    let collides =
        |other: &&Reservation| is_whole(other) && other.nodes.iter().any(|&node| new.covers(node));
    if is_whole(new) && others.iter().any(collides) {
        return Err(Errno::ReservationOverlap);
    }
    Ok(())
}

/// Those of its cores, on any of its nodes, that other jobs will still have when it starts.
fn taken_by_jobs(new: &Reservation, records: &Records) -> Bits {
    let mut taken = Bits::new();
    for &node in &new.nodes {
        for job in records.node(node).jobs.iter().map(|&id| &records.jobs[id]) {
            if job.end > Some(new.start)
                && job.terms.reservation.as_ref() != Some(&new.name)
                && let Some(share) = job.share_on(node)
            {
                taken.insert_all(&share.held.cores);
            }
        }
    }
    match &new.cores {
        Some(cores) => taken.intersection(cores),
        None => taken,
    }
}

fn pick_cores(cx: &Cx, new: &Reservation, node: NodeId, count: u32) -> Option<Bits> {
    let kind = cx.records.config.kind(node);
    let mut free = kind.usable_cores();
    if !ignores_jobs(new) {
        free.remove_all(&taken_by_jobs(new, &cx.records));
    }
    for other in &cx.records.reservations {
        if other.covers(node) && !new.may_overlap() && coincide(cx, new, other) {
            free.remove_all(other.cores.as_ref()?);
        }
    }
    let mut order: Vec<u32> = free.iter().collect();
    if cx.has(rules::RESERVED_CORES_SPREAD) {
        // The first free core of each socket comes before the second of any.
        let socket = |core: u32| core / kind.cores_per_socket;
        order.sort_by_key(|&core| {
            free.iter()
                .filter(|&other| other < core && socket(other) == socket(core))
                .count()
        });
    }
    Some(order.get(..count as usize)?.iter().copied().collect())
}
