//! The controller's records of steps.

use std::sync::Arc;

use super::Slurmctld;
use crate::base::{Exit, JobId, RunId, StepId};
use crate::protocol::event::JobEvent;
use crate::records::{Job, JobState, Step, StepRecord, StepState, WaitingStep};
use crate::release::rules;

impl Slurmctld<'_> {
    fn job_of(&mut self, run: RunId) -> Option<&mut Job> {
        self.records
            .jobs
            .get_mut(run.job)
            .filter(|job| job.last_run() == Some(run))
    }

    pub(super) fn on_step_started(&mut self, step: Arc<Step>) {
        let (run, start) = (step.run.id, self.now);
        let Some(job) = self.job_of(run) else { return };
        // A duplicate follows its original closely, and a job may have very many steps.
        if job
            .steps
            .iter()
            .rev()
            .take(64)
            .any(|known| known.step.id == step.id)
        {
            return;
        }
        job.steps.push(StepRecord {
            step,
            state: StepState::Running,
            start,
            end: None,
            exit: None,
            cancelled_by: None,
        });
        if !job.state.is_active() && !job.is_completing() {
            self.close_steps(run.job);
        }
        self.mirror_steps(run);
    }

    pub(super) fn on_steps_waiting(&mut self, run: RunId, waiting: Vec<WaitingStep>) {
        if let Some(id) = self.active_job(run) {
            self.records.jobs[id].waiting_steps = waiting;
        }
    }

    pub(super) fn on_step_ended(&mut self, run: RunId, step: StepId, state: StepState, exit: Exit) {
        let (now, reopens) = (
            self.now,
            step == StepId::Batch && self.has(rules::FAILED_NODE_REPORTS_BATCH_STEP),
        );
        let late_steps_count = self.has(rules::LATE_STEPS_IN_DERIVED_EXIT);
        let Some(job) = self.job_of(run) else {
            return self.emit(JobEvent::LateStep { run, step });
        };
        let Some(record) = job
            .steps
            .iter_mut()
            .rev()
            .find(|record| record.step.id == step)
        else {
            return;
        };
        match record.exit {
            Some(_) => return,
            None if record.end.is_some() && !(reopens && job.state == JobState::NodeFail) => {
                return self.emit(JobEvent::LateStep { run, step });
            }
            None => {}
        }
        let was_open = record.end.replace(now).is_none();
        (record.state, record.exit) = (state, Some(exit));
        record.cancelled_by = record
            .cancelled_by
            .filter(|_| state == StepState::Cancelled);
        let (is_active, is_current) = (job.state.is_active(), job.run_id() == run);
        match step {
            StepId::Numbered(_) if is_current && (is_active || late_steps_count) => {
                job.derived_exit = job.derived_exit.worst(exit)
            }
            StepId::Batch if is_current => job.exit = exit,
            _ => {}
        }
        if was_open {
            self.emit(JobEvent::StepRecorded {
                run,
                step,
                state,
                exit: Some(exit),
            });
        }
        self.mirror_steps(run);
        if step == StepId::Batch && is_active {
            self.finish(run.job, exit, state == StepState::OutOfMemory);
        }
    }

    /// Closes the open steps of a job, with no word from the nodes.
    pub(super) fn close_steps(&mut self, id: JobId) {
        let job = &mut self.records.jobs[id];
        let Some(run) = job.last_run() else { return };
        for record in job.steps.iter_mut().filter(|record| record.end.is_none()) {
            (record.state, record.end) = (StepState::Cancelled, Some(self.now));
            self.outbox.emit(JobEvent::StepRecorded {
                run,
                step: record.step.id,
                state: record.state,
                exit: None,
            });
        }
        self.mirror_steps(run);
    }

    /// A requeued job's steps go on ending after its row has moved to accounting.
    fn mirror_steps(&mut self, run: RunId) {
        if let Some(row) = self
            .records
            .history
            .as_mut()
            .and_then(|history| history.get_mut(&run))
        {
            row.steps.clone_from(&self.records.jobs[run.job].steps);
        }
    }
}
