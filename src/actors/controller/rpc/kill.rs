//! `scancel`.

use super::super::life::{arrays, job, signal};
use super::super::parts::{Cx, Outcome, Parts};
use super::permission;
use crate::base::{Errno, JobId, Signal, StepId};
use crate::protocol::event::JobEvent;
use crate::protocol::{Cause, JobMessage, Kill, KillScope, NodeMessage, Target};
use crate::records::{JobState, Role};

/// One success among an array's tasks is a success.
pub fn on_kill(parts: &mut Parts, cx: &mut Cx, kill: &Kill) -> Result<(), Errno> {
    let ids = if kill.raw_id {
        Vec::from_iter(cx.records.jobs.get(kill.job.id).map(|job| job.id))
    } else {
        cx.records.find_ids(&kill.job)
    };
    let mut result = Err(Errno::InvalidJobId);
    for id in ids {
        let own = kill_job(parts, cx, id, kill);
        result = result.or(own);
    }
    result
}

fn kill_job(parts: &mut Parts, cx: &mut Cx, id: JobId, kill: &Kill) -> Result<(), Errno> {
    let record = &cx.records.jobs[id];
    if let Some(user) = &kill.asker
        && permission::role_over(cx, user, record) == Role::Stranger
    {
        return Err(Errno::AccessDenied);
    }
    let state = record.state;
    if state.has_ended() {
        return Err(Errno::AlreadyDone);
    }
    if let Some(step) = kill.step {
        return kill_step(parts, cx, id, step, kill);
    }
    cx.emit(JobEvent::KillRequested {
        job: id,
        signal: kill.signal,
        uid: kill.uid,
    });
    let signal = kill.signal.unwrap_or(Signal::KILL);
    let is_pending = state == JobState::Pending;
    if signal == Signal::KILL && (kill.scope != KillScope::Batch || is_pending) {
        if let Some(tasks) = &kill.job.tasks
            && arrays::drop_tasks(parts, cx, id, tasks)
        {
            return Ok(());
        }
        job::end(parts, cx, id, Outcome::cancelled(Some(kill.uid)));
        return Ok(());
    }
    if is_pending {
        return Err(Errno::JobPending);
    }
    match signal {
        Signal::STOP => parts.jobs.note_stopped(cx, id),
        Signal::CONT => parts.jobs.note_continued(cx, id),
        _ => {}
    }
    let target = match kill.scope {
        KillScope::Steps => Target::Steps,
        KillScope::Batch => Target::BatchShell,
        KillScope::Full => Target::Full,
    };
    signal::send(cx, id, target, signal);
    Ok(())
}

fn kill_step(
    parts: &mut Parts,
    cx: &mut Cx,
    id: JobId,
    step: StepId,
    kill: &Kill,
) -> Result<(), Errno> {
    let record = &cx.records.jobs[id];
    if record.state == JobState::Pending {
        return Err(Errno::JobPending);
    }
    let run = record.run_id();
    let running = record
        .steps
        .iter()
        .find(|it| it.step.id == step && it.end.is_none());
    let running = running.ok_or(Errno::InvalidJobId)?.step.clone();
    let (target, signal, cause) = match kill.signal {
        None => (Target::Step(step), Signal::KILL, Some(Cause::Cancelled)),
        // A SIGKILL that is asked for by name is no cancellation, and reaches only the tasks.
        Some(Signal::KILL) => (Target::TasksOf(step), Signal::KILL, None),
        Some(signal) => (Target::Step(step), signal, None),
    };
    if cause.is_some() {
        parts.jobs.note_step_cancelled(cx, id, step, kill.uid);
        cx.outbox.to_job(run, JobMessage::StepCancelled(step));
    }
    for node in running.nodes() {
        cx.outbox.to_node(
            node,
            NodeMessage::Signal {
                run,
                target,
                signal,
                cause,
            },
        );
    }
    Ok(())
}
