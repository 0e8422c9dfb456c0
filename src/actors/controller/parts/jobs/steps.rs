//! The controller's records of steps.

use std::sync::Arc;

use super::{Cx, Jobs, job_mut};
use crate::base::{Exit, JobId, RunId, StepId};
use crate::protocol::event::JobEvent;
use crate::records::{JobState, Step, StepRecord, StepState, WaitingStep};
use crate::release::rules;

/// A duplicated message follows its original closely, and a job may have very many steps. So only
/// this many of the last ones are searched for it.
const DUPLICATES_WITHIN: usize = 64;

/// A node's report of the end of a step.
#[derive(Clone, Copy)]
pub struct StepEnd {
    pub run: RunId,
    pub step: StepId,
    pub state: StepState,
    pub exit: Exit,
}

impl Jobs {
    /// False if the step is known already.
    pub fn add_step(&mut self, cx: &mut Cx, step: Arc<Step>) -> bool {
        let start = cx.now;
        let steps = &mut job_mut(cx, step.run.id.job).steps;
        let mut latest = steps.iter().rev().take(DUPLICATES_WITHIN);
        if latest.any(|known| known.step.id == step.id) {
            return false;
        }
        steps.push(StepRecord {
            step,
            state: StepState::Running,
            start,
            end: None,
            exit: None,
            cancelled_by: None,
        });
        true
    }

    pub fn set_waiting_steps(&mut self, cx: &mut Cx, id: JobId, waiting: Vec<WaitingStep>) {
        job_mut(cx, id).waiting_steps = waiting;
    }

    pub fn note_step_cancelled(&mut self, cx: &mut Cx, id: JobId, step: StepId, by: u32) {
        let mut steps = job_mut(cx, id).steps.iter_mut();
        if let Some(record) = steps.find(|it| it.step.id == step && it.end.is_none()) {
            record.cancelled_by = Some(by);
        }
    }

    /// False if the report changes nothing, because it is a duplicate or comes too late.
    pub fn end_step(&mut self, cx: &mut Cx, report: StepEnd) -> bool {
        let StepEnd {
            run,
            step,
            state,
            exit,
        } = report;
        let Cx { now, outbox, .. } = *cx;
        let job = job_mut(cx, run.job);
        let Some(record) = job.steps.iter_mut().rfind(|it| it.step.id == step) else {
            return false;
        };
        if record.exit.is_some() {
            return false;
        }
        let was_closed = record.end.is_some();
        let reopens = step == StepId::Batch
            && job.state == JobState::NodeFail
            && outbox.has(rules::FAILED_NODE_REPORTS_BATCH_STEP);
        if was_closed && !reopens {
            outbox.emit(JobEvent::LateStep { run, step });
            return false;
        }
        record.end = Some(now);
        record.state = state;
        record.exit = Some(exit);
        if state != StepState::Cancelled {
            record.cancelled_by = None;
        }
        // The steps of the run before a requeue say nothing of the job as it is now.
        if job.run_id() == run {
            let counts = job.state.is_active() || outbox.has(rules::LATE_STEPS_IN_DERIVED_EXIT);
            match step {
                StepId::Numbered(_) if counts => job.derived_exit = job.derived_exit.worst(exit),
                StepId::Batch => job.exit = exit,
                _ => {}
            }
        }
        if !was_closed {
            outbox.emit(JobEvent::StepRecorded {
                run,
                step,
                state,
                exit: Some(exit),
            });
        }
        true
    }

    /// Closes the open steps of a run, with no word from its nodes.
    pub fn close_steps(&mut self, cx: &mut Cx, run: RunId) {
        let Cx { now, outbox, .. } = *cx;
        for record in &mut job_mut(cx, run.job).steps {
            if record.end.is_none() {
                record.state = StepState::Cancelled;
                record.end = Some(now);
                outbox.emit(JobEvent::StepRecorded {
                    run,
                    step: record.step.id,
                    state: record.state,
                    exit: None,
                });
            }
        }
    }
}
