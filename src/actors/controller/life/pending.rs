//! What makes the controller look at pending jobs again.

use super::super::parts::{Cx, Parts};
use super::job;
use crate::base::JobId;

use crate::records::{JobState, Reason};

pub(super) fn pending_jobs(cx: &Cx) -> Vec<JobId> {
    cx.records
        .jobs
        .select_ids(|job| job.state == JobState::Pending)
}

pub fn on_begin_time(parts: &mut Parts, cx: &mut Cx) {
    while let Some(id) = parts.waiting.take_due(cx.now) {
        if cx.records.jobs.get(id).is_some() {
            job::consider(parts, cx, id);
        }
    }
    parts.waiting.arm_timer(cx);
    parts.scheduler.run_now(cx);
}

/// After a change to partitions, nodes or accounts.
pub fn reconsider_all(parts: &mut Parts, cx: &mut Cx) {
    parts.admission.forget();
    parts.preemption.rank_again(&cx.records);
    parts.accounting.note_new_rules(&cx.records);
    for id in pending_jobs(cx) {
        parts.jobs.refresh_priority(cx, id);
        job::consider(parts, cx, id);
    }
    parts.scheduler.run_now(cx);
}

pub fn reservations_changed(parts: &mut Parts, cx: &mut Cx) {
    parts.admission.forget();
    parts.scheduler.run_now(cx);
}

/// The jobs that still waited for the reservation are held.
pub fn remove_reservation(parts: &mut Parts, cx: &mut Cx, name: &str) {
    parts.reservations.remove(cx, name);
    for id in pending_jobs(cx) {
        if cx.records.jobs[id].terms.reservation.as_deref() == Some(name) {
            parts.jobs.set_reservation(cx, id, None);
            job::hold(parts, cx, id, Reason::ReservationDeleted);
        }
    }
    reservations_changed(parts, cx);
}
