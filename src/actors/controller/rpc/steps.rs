//! What a job's actor reports of its steps.

use std::sync::Arc;

use super::super::life::job;
use super::super::life::time_limits::{self, Finish};
use super::super::parts::{Cx, Parts, StepEnd};
use crate::base::{RunId, StepId};
use crate::protocol::event::JobEvent;
use crate::records::{Step, StepState, WaitingStep};

pub fn on_configured(parts: &mut Parts, cx: &mut Cx, run: RunId) {
    if cx.records.active_job(run).is_some() {
        parts.jobs.note_configured(cx, run.job);
        cx.emit(JobEvent::Configured { run });
    }
}

pub fn on_started(parts: &mut Parts, cx: &mut Cx, step: Arc<Step>) {
    let run = step.run.id;
    let Some(record) = cx.records.job_with(run) else {
        return;
    };
    let has_left_its_nodes = !record.state.is_active() && !record.is_completing();
    if !parts.jobs.add_step(cx, step) {
        return;
    }
    if has_left_its_nodes {
        job::close_steps(parts, cx, run);
    } else {
        parts.accounting.update_steps_of_row(cx, run);
    }
}

pub fn on_waiting(parts: &mut Parts, cx: &mut Cx, run: RunId, waiting: Vec<WaitingStep>) {
    if cx.records.active_job(run).is_some() {
        parts.jobs.set_waiting_steps(cx, run.job, waiting);
    }
}

/// The end of the batch step is the end of its job.
pub fn on_ended(parts: &mut Parts, cx: &mut Cx, report: StepEnd) {
    let StepEnd {
        run,
        step,
        state,
        exit,
    } = report;
    let Some(record) = cx.records.job_with(run) else {
        return cx.emit(JobEvent::LateStep { run, step });
    };
    let ends_job = step == StepId::Batch && record.state.is_active();
    if !parts.jobs.end_step(cx, report) {
        return;
    }
    parts.accounting.update_steps_of_row(cx, run);
    if ends_job {
        let finish = match state {
            StepState::OutOfMemory => Finish::OutOfMemory(exit),
            _ => Finish::Exited(exit),
        };
        time_limits::finish(parts, cx, run.job, finish);
    }
}
