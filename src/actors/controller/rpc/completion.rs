//! Reports that end a job, and the resends to nodes that have not reported.

use super::super::life::job;
use super::super::life::node::{self, By};
use super::super::life::time_limits::{self, Finish};
use super::super::parts::{Cx, Outcome, Parts};
use crate::base::{Errno, Exit, JobId, NodeId, RunId, Signal};
use crate::protocol::Cause;
use crate::protocol::event::JobEvent;
use crate::records::{JobState, Reason};
use crate::release::rules;

/// Slurm stores the number of its error as the wait status of a job whose prolog failed, and the low
/// bits of that read as this signal.
const PROLOG_FAILURE: Signal = Signal(54);

/// `srun` or `salloc` is done with its job, or has given up waiting for it.
pub fn on_complete(parts: &mut Parts, cx: &mut Cx, id: JobId, exit: Exit) -> Result<(), Errno> {
    let record = cx.records.jobs.get(id).ok_or(Errno::InvalidJobId)?;
    if record.state.has_ended() {
        return Err(Errno::AlreadyDone);
    }
    if record.state.is_active() {
        time_limits::finish(parts, cx, id, Finish::Exited(exit));
        return Ok(());
    }
    let outcome = match exit {
        // `--immediate` could not be met.
        Exit::Code(1..) => Outcome {
            exit,
            reason: Reason::BadConstraints,
            ..Outcome::new(JobState::Failed, Cause::Cancelled)
        },
        _ => Outcome::cancelled(Some(record.spec.user.uid)),
    };
    job::end(parts, cx, id, outcome);
    Ok(())
}

pub fn on_prolog_failed(parts: &mut Parts, cx: &mut Cx, run: RunId, node: NodeId) {
    let Some(record) = cx.records.active_job(run) else {
        return;
    };
    let cause = Cause::PrologFailure(node);
    let mut outcome = Outcome::new(JobState::Cancelled, cause);
    if record.terms.requeue {
        outcome.state = JobState::Requeued;
        outcome.requeue = true;
        outcome.reason = if cx.settings.scheduler.nohold_on_prolog_fail {
            Reason::JobLaunchFailure
        } else {
            Reason::LaunchFailedHeld
        };
        if cx.has(rules::PROLOG_FAILURE_HAS_EXIT_CODE) {
            outcome.exit = Exit::Signal(PROLOG_FAILURE);
        }
    }
    cx.emit(JobEvent::PrologFailed { run, node });
    node::drain(parts, cx, node, "Prolog error", By::Controller);
    job::end(parts, cx, run.job, outcome);
}

pub fn on_epilog_failed(parts: &mut Parts, cx: &mut Cx, run: RunId, node: NodeId) {
    if cx.records.awaits_report(run, node) {
        cx.emit(JobEvent::EpilogFailed { run, node });
        node::drain(parts, cx, node, "Epilog error", By::Controller);
    }
}

pub fn resend_terminations(parts: &mut Parts, cx: &mut Cx) {
    for id in parts.completion.jobs() {
        // With `select/cray_aries`, a resend also gives up on the job's steps.
        if let Some(run) = parts.completion.resend_if_overdue(cx, id)
            && cx.settings.select.cray
        {
            job::close_steps(parts, cx, run);
        }
    }
    parts.completion.arm_timer(cx);
}
