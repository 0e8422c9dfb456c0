//! `scontrol hold`, `release`, `requeue`, `suspend` and `resume`.

use super::super::life::{arrays, job, suspension};
use super::super::parts::{Cx, Outcome, Parts, SuspendedBy};
use super::{permission, update_job};
use crate::base::{Errno, JobId, SlurmError, User};
use crate::protocol::{Cause, JobAction};
use crate::records::{JobRef, JobState, Reason, Role};

/// One success among an array's tasks is a success.
pub fn act(
    parts: &mut Parts,
    cx: &mut Cx,
    user: &User,
    jobs: &JobRef,
    action: &JobAction,
) -> Result<(), SlurmError> {
    // The tasks of an array have one user and one account, so the first tells for all.
    let first = *cx.records.find(jobs).first().ok_or(Errno::InvalidJobId)?;
    let role = permission::role_over(cx, user, first);
    // The record of an array's pending tasks can stand for them only if all of them are meant.
    if let Some(tasks) = &jobs.tasks
        && cx
            .records
            .arrays
            .get(&jobs.id)
            .is_some_and(|array| !array.pending.is_subset(tasks))
    {
        arrays::split_tasks(parts, cx, jobs.id, tasks);
    }
    let ids = cx.records.find_ids(jobs);
    let mut result = Err(Errno::InvalidJobId.into());
    for id in ids {
        let own = act_on_job(parts, cx, id, role, action);
        result = result.or(own);
    }
    parts.scheduler.run_now(cx);
    result
}

fn act_on_job(
    parts: &mut Parts,
    cx: &mut Cx,
    id: JobId,
    role: Role,
    action: &JobAction,
) -> Result<(), SlurmError> {
    let record = &cx.records.jobs[id];
    permission::check_action(cx, role, record, action)?;
    let is_requeue = matches!(action, JobAction::Requeue | JobAction::RequeueHold);
    if record.state.has_ended() && !is_requeue {
        return Err(Errno::JobFinished.into());
    }
    match action {
        JobAction::Requeue => requeue(parts, cx, id, None)?,
        JobAction::RequeueHold => requeue(parts, cx, id, Some(Reason::RequeuedHeld))?,
        JobAction::Suspend | JobAction::Resume if record.state == JobState::Pending => {
            return Err(Errno::JobPending.into());
        }
        JobAction::Suspend => {
            suspension::suspend(parts, cx, id, SuspendedBy::Hand);
            after_suspension(parts, cx, id);
        }
        JobAction::Resume if record.state == JobState::Running => {
            return Err(Errno::JobNotSuspended.into());
        }
        JobAction::Resume => {
            suspension::resume(parts, cx, id, SuspendedBy::Hand);
            after_suspension(parts, cx, id);
        }
        JobAction::UserHold if role >= Role::Operator => {
            job::hold(parts, cx, id, Reason::JobHeldUser)
        }
        JobAction::Hold | JobAction::UserHold => {
            let reason = permission::hold_by(role, record);
            job::hold(parts, cx, id, reason);
        }
        JobAction::Release => {
            if record.is_held() {
                parts.jobs.release(cx, id);
                job::consider(parts, cx, id);
            }
        }
        JobAction::Update(updates) => update_job::update(parts, cx, id, role, updates)?,
    }
    Ok(())
}

/// The job's cores have come free for others, or are wanted back.
fn after_suspension(parts: &mut Parts, cx: &mut Cx, id: JobId) {
    if cx.settings.preempt.gang {
        parts.preemption.join_gang(cx, id);
    }
    parts.scheduler.run_now(cx);
}

fn requeue(parts: &mut Parts, cx: &mut Cx, id: JobId, hold: Option<Reason>) -> Result<(), Errno> {
    let record = &cx.records.jobs[id];
    if !record.is_batch() {
        return Err(Errno::BatchOnly);
    }
    let has_partitions = record
        .terms
        .partitions()
        .all(|it| cx.records.partitions.exists(it));
    if !record.terms.requeue || !has_partitions {
        return Err(Errno::Disabled);
    }
    if record.state == JobState::Pending {
        job::hold(parts, cx, id, hold.ok_or(Errno::JobPending)?);
    } else if record.state.is_active() {
        let outcome = Outcome {
            reason: hold.unwrap_or_default(),
            requeue: true,
            ..Outcome::new(JobState::Requeued, Cause::Requeued)
        };
        job::end(parts, cx, id, outcome);
    } else {
        job::revive(parts, cx, id, hold);
    }
    Ok(())
}
