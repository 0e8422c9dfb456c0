//! What time, and the state of nodes, do to reservations.

use std::time::Duration;

use super::{Cx, Reservations};
use crate::base::{NodeId, Time};
use crate::protocol::ControllerTimer;
use crate::records::{Records, Reservation, ReservationFlags};

/// If no job has started or ended for this long, recurring reservations have gone through all their
/// turns, and more of them will not help.
const FULL_CYCLE: Duration = Duration::from_hours(8 * 24);

impl Reservations {
    pub fn first_expired(&self, records: &Records, now: Time) -> Option<String> {
        let expired = records.reservations.iter().find(|it| it.end <= now)?;
        Some(expired.name.clone())
    }

    /// Moves a reservation that has ended on to its next turn. False if it has none.
    pub fn recur(&mut self, cx: &mut Cx, name: &str) -> bool {
        let mut all = cx.records.reservations.iter().enumerate();
        let Some((at, old)) = all.find(|(_, it)| it.name == name) else {
            return false;
        };
        let Some(turn) = old
            .turns(Time::MAX, &cx.records.calendar)
            .find(|turn| turn.end > cx.now)
        else {
            return false;
        };
        self.edit(cx, |all| {
            all[at].start = turn.start;
            all[at].end = turn.end;
        });
        true
    }

    /// `REPLACE` and `REPLACE_DOWN` swap nodes for idle ones. Says whether any was swapped.
    pub fn replace_nodes(&mut self, cx: &mut Cx) -> bool {
        let mut has_swapped = false;
        for at in 0..cx.records.reservations.len() {
            while let Some((old, new)) = next_swap(&cx.records.reservations[at], &cx.records) {
                self.edit(cx, |all| {
                    let nodes = &mut all[at].nodes;
                    nodes.retain(|node| *node != old);
                    nodes.push(new);
                    nodes.sort_unstable();
                });
                has_swapped = true;
            }
        }
        has_swapped
    }

    /// Asks for a pass when the next reservation begins or ends.
    pub fn arm_timer(&self, cx: &mut Cx) {
        let is_fruitless = cx.now > self.last_change + FULL_CYCLE;
        let mut next = Time::MAX;
        for it in &cx.records.reservations {
            let has_begun = it.start < self.last_change + FULL_CYCLE * 2;
            if is_fruitless && has_begun && it.flags.intersects(ReservationFlags::RECURRING) {
                continue;
            }
            next = next.min(if it.start > cx.now { it.start } else { it.end });
        }
        if next != Time::MAX {
            cx.timers.arm(ControllerTimer::Retry, next);
        }
    }
}

/// A node of the reservation that is to go, and the one to take its place.
fn next_swap(reservation: &Reservation, records: &Records) -> Option<(NodeId, NodeId)> {
    if !reservation.flags.intersects(ReservationFlags::REPLACING) {
        return None;
    }
    let is_idle =
        |node: NodeId| records.node(node).takes_jobs() && records.node(node).jobs.is_empty();
    let must_go = |node: NodeId| {
        !records.node(node).is_available()
            || (reservation.flags.contains(ReservationFlags::REPLACE) && !is_idle(node))
    };
    let old = reservation
        .nodes
        .iter()
        .copied()
        .find(|&node| must_go(node))?;
    let partition = records
        .partitions
        .id_of(reservation.partition.as_deref()?)?;
    let is_reserved = |node| {
        let mut all = records.reservations.iter();
        reservation.covers(node)
            || all.any(|other| other.coincides_with(reservation) && other.covers(node))
    };
    let mut spare = records.partitions[partition].nodes.iter().copied();
    Some((
        old,
        spare.find(|&node| is_idle(node) && !is_reserved(node))?,
    ))
}
