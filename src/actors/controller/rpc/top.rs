//! `scontrol top`, which reorders one user's jobs by their nice values.

use std::cmp::Reverse;
use std::sync::Arc;

use super::super::life::job;
use super::super::parts::{Cx, Parts, Transition};
use super::permission;
use crate::base::{Errno, JobId, User};
use crate::records::{Job, JobState, Role, Terms};

/// The jobs trade priorities with the others of the same user, partition, account and QOS.
pub fn move_to_top(
    parts: &mut Parts,
    cx: &mut Cx,
    user: &User,
    ids: &[JobId],
) -> Result<(), Errno> {
    let mut first = None;
    for &id in ids {
        let record = cx.records.jobs.get(id).ok_or(Errno::InvalidJobId)?;
        let is_allowed = permission::role_over(cx, user, record) >= Role::Operator
            || (record.spec.user.uid == user.uid && cx.settings.scheduler.enable_user_top);
        if !is_allowed {
            return Err(Errno::AccessDenied);
        }
        if record.state != JobState::Pending {
            return Err(Errno::JobNotPending);
        }
        if record.is_held() {
            return Err(Errno::JobHeld);
        }
        if record.terms.classes.len() > 1 {
            return Err(Errno::RequestedPartConfigUnavailable);
        }
        first.get_or_insert(record);
    }
    let first = first.ok_or(Errno::InvalidJobId)?;
    let mut peers = cx.records.jobs.select(|other| is_peer(first, other));
    peers.sort_by_key(|job| Reverse(job.priority));
    let priorities: Vec<u32> = peers.iter().map(|job| job.priority).collect();
    peers.sort_by_key(|job| {
        ids.iter()
            .position(|id| *id == job.id)
            .unwrap_or(usize::MAX)
    });
    let order: Vec<JobId> = peers.iter().map(|job| job.id).collect();

    // Whatever follows a job that was named gets less than it, even where the two were equal.
    let mut most = u32::MAX;
    for (id, priority) in order.into_iter().zip(priorities) {
        let priority = priority.min(most);
        if ids.contains(&id) {
            most = (priority - 1).max(1);
        }
        set_by_nice(parts, cx, id, priority);
    }
    parts.scheduler.run_now(cx);
    Ok(())
}

fn is_peer(job: &Job, other: &Job) -> bool {
    other.state == JobState::Pending
        && !other.is_held()
        && !other.priority_is_fixed
        && other.spec.user.uid == job.spec.user.uid
        && other.terms.partitions().eq(job.terms.partitions())
        && other.terms.account == job.terms.account
        && other.terms.qos == job.terms.qos
}

fn set_by_nice(parts: &mut Parts, cx: &mut Cx, id: JobId, priority: u32) {
    let record = &cx.records.jobs[id];
    let old_nice = record.terms.nice;
    let nice = old_nice + i64::from(record.priority) - i64::from(priority);
    let update = Transition::Update {
        terms: Arc::new(Terms {
            nice,
            ..Terms::clone(&record.terms)
        }),
        time_limit: record.time_limit,
    };
    parts.transition(cx, id, update);
    parts.jobs.renice(cx, id, old_nice);
    job::consider(parts, cx, id);
}
