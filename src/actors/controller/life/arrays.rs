//! Giving the pending tasks of an array records of their own, or dropping them.

use super::super::parts::{Cx, Parts};
use super::job;
use crate::base::{Bits, JobId};
use crate::records::JobState;

/// The record for the next task to start. For a job that is no array, that is its own.
pub fn split_first(parts: &mut Parts, cx: &mut Cx, id: JobId) -> JobId {
    match cx
        .records
        .pending_tasks(&cx.records.jobs[id])
        .and_then(Bits::first)
    {
        Some(index) => split(parts, cx, id, index),
        None => id,
    }
}

fn split(parts: &mut Parts, cx: &mut Cx, id: JobId, index: u32) -> JobId {
    let task = parts.jobs.split_task(cx, id, index);
    job::watch_dependencies(parts, cx, task);
    task
}

/// Gives each of these tasks that is pending a record, and a place in the queue.
pub fn split_tasks(parts: &mut Parts, cx: &mut Cx, id: JobId, tasks: &Bits) {
    let record = cx
        .records
        .jobs
        .get(id)
        .filter(|job| job.state == JobState::Pending);
    let Some(pending) = record.and_then(|job| cx.records.pending_tasks(job)) else {
        return;
    };
    for index in pending.intersection(tasks).iter() {
        let task = split(parts, cx, id, index);
        job::consider(parts, cx, task);
    }
}

/// Cancels some of the tasks that a record stands for. False if those are all of them, or if it
/// stands for none: the record itself must then be ended.
pub fn drop_tasks(parts: &mut Parts, cx: &mut Cx, id: JobId, tasks: &Bits) -> bool {
    let record = &cx.records.jobs[id];
    let Some(pending) = cx.records.pending_tasks(record) else {
        return false;
    };
    if pending.is_subset(tasks) {
        return false;
    }
    let dropped = pending.intersection(tasks);
    parts.accounting.remove_submitted(cx, record, dropped.len());
    parts.jobs.drop_tasks(cx, id, &dropped);
    job::wake_dependents(parts, cx, id);
    true
}
