//! A running job's end, by its own exit or by its limit.

use super::super::parts::{Cx, Outcome, Parts, time_up};
use super::preempt::remove_victim;
use super::{job, signal};
use crate::base::{Exit, JobId};
use crate::protocol::{Cause, Target};
use crate::records::{Job, JobState, Reason};
use crate::release::rules;

/// How a job's script, `srun` or `salloc` came to its own end.
#[derive(Clone, Copy)]
pub enum Finish {
    Exited(Exit),
    OutOfMemory(Exit),
}

pub fn finish(parts: &mut Parts, cx: &mut Cx, id: JobId, finish: Finish) {
    let record = &cx.records.jobs[id];
    if record.preempt_time.is_some() && cx.has(rules::GRACE_EXIT_IS_PREEMPTION) {
        return remove_victim(parts, cx, id);
    }
    let (state, reason) = match finish {
        Finish::OutOfMemory(_) => (JobState::OutOfMemory, Reason::OutOfMemory),
        Finish::Exited(Exit::SUCCESS) if is_late(record, cx) => {
            (JobState::Timeout, Reason::TimeLimit)
        }
        Finish::Exited(Exit::SUCCESS) => (JobState::Completed, Reason::None),
        Finish::Exited(Exit::Code(_)) => (JobState::Failed, Reason::NonZeroExitCode),
        Finish::Exited(Exit::Signal(signal)) if cx.has(rules::SIGNAL_IS_A_REASON) => {
            (JobState::Failed, Reason::RaisedSignal(signal))
        }
        Finish::Exited(Exit::Signal(_)) => (JobState::Failed, Reason::JobLaunchFailure),
    };
    let (Finish::Exited(exit) | Finish::OutOfMemory(exit)) = finish;
    job::end(
        parts,
        cx,
        id,
        Outcome {
            exit,
            reason,
            ..Outcome::new(state, Cause::Finished)
        },
    );
}

/// A job that succeeds after its limit, but before the tick that would have ended it, is still a
/// TIMEOUT. Slurm compares whole seconds.
fn is_late(job: &Job, cx: &Cx) -> bool {
    job.state == JobState::Running
        && job.preempt_time.is_none()
        && time_up(job, &cx.records).is_some_and(|time| time.secs() < cx.now.secs())
}

/// Sends the signals that are due, and ends the jobs whose limit or grace time is up.
pub fn on_tick(parts: &mut Parts, cx: &mut Cx) {
    while let Some(id) = parts.deadlines.take_due_warning(cx.now) {
        parts.jobs.note_warned(cx, id);
        if let Some(warning) = cx.records.jobs[id].spec.options.signal {
            let target = if warning.batch_only {
                Target::BatchShell
            } else {
                Target::Steps
            };
            signal::send(cx, id, target, warning.signal);
        }
    }
    for id in parts.deadlines.reached(cx.now) {
        let record = &cx.records.jobs[id];
        if record.preempt_time.is_some() {
            remove_victim(parts, cx, id);
            continue;
        }
        match time_up(record, &cx.records) {
            Some(time) if time <= cx.now => time_out(parts, cx, id),
            Some(_) => {}
            None => parts.deadlines.stop_watching(record),
        }
    }
    parts.deadlines.arm_timer(cx);
}

pub fn time_out(parts: &mut Parts, cx: &mut Cx, id: JobId) {
    let outcome = Outcome {
        reason: Reason::TimeLimit,
        ..Outcome::new(JobState::Timeout, Cause::TimeLimit)
    };
    job::end(parts, cx, id, outcome);
}
