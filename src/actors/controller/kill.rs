//! `scancel`.

use super::Slurmctld;
use super::ending::Outcome;
use crate::base::{Errno, JobId, Signal, SlurmError, StepId};
use crate::protocol::event::JobEvent;
use crate::protocol::{Cause, JobMessage, Kill, KillScope, NodeMessage, Target};
use crate::records::JobState;

impl Slurmctld<'_> {
    pub(super) fn on_kill(&mut self, kill: &Kill) -> Result<(), SlurmError> {
        let found = if kill.raw_id {
            self.records.jobs.get(kill.job.id).into_iter().collect()
        } else {
            self.records.find(&kill.job)
        };
        let ids: Vec<JobId> = found.iter().map(|job| job.id).collect();
        // One success among an array's tasks is a success.
        let results: Vec<_> = ids.into_iter().map(|id| self.kill(id, kill)).collect();
        results
            .into_iter()
            .reduce(Result::or)
            .unwrap_or(Err(Errno::InvalidJobId.into()))
    }

    fn kill(&mut self, id: JobId, kill: &Kill) -> Result<(), SlurmError> {
        let job = &self.records.jobs[id];
        if job.state.has_ended() {
            return Err(Errno::AlreadyDone.into());
        }
        let signal = kill.signal.unwrap_or(Signal::KILL);
        if let Some(step) = kill.step {
            return self.kill_step(id, step, kill.signal, kill.uid);
        }
        let (is_pending, is_unsplit) = (job.state == JobState::Pending, job.is_pending_array());
        self.emit(JobEvent::KillRequested {
            job: id,
            signal: kill.signal,
            uid: kill.uid,
        });
        if signal == Signal::KILL && (kill.scope != KillScope::Batch || is_pending) {
            if !kill
                .job
                .tasks
                .as_ref()
                .is_some_and(|tasks| is_unsplit && self.drop_tasks(id, tasks))
            {
                self.end_job(id, Outcome::cancelled(Some(kill.uid)));
            }
            return Ok(());
        }
        if is_pending {
            return Err(Errno::JobPending.into());
        }
        if matches!(signal, Signal::STOP | Signal::CONT) {
            self.records.jobs[id].stopped = signal == Signal::STOP;
        }
        let target = match kill.scope {
            KillScope::Steps => Target::Steps,
            KillScope::Batch => Target::BatchShell,
            KillScope::Full => Target::Full,
        };
        self.signal_job(id, target, signal, None);
        Ok(())
    }

    fn kill_step(
        &mut self,
        id: JobId,
        step: StepId,
        signal: Option<Signal>,
        uid: u32,
    ) -> Result<(), SlurmError> {
        let job = &mut self.records.jobs[id];
        if job.state == JobState::Pending {
            return Err(Errno::JobPending.into());
        }
        let run = job.run_id();
        let record = job
            .steps
            .iter_mut()
            .find(|record| record.step.id == step && record.end.is_none());
        let record = record.ok_or(Errno::InvalidJobId)?;
        // A SIGKILL that is asked for by name is no cancellation.
        let target = if signal == Some(Signal::KILL) {
            Target::TasksOf(step)
        } else {
            Target::Step(step)
        };
        let (signal, cause) = (
            signal.unwrap_or(Signal::KILL),
            signal.is_none().then_some(Cause::Cancelled),
        );
        if cause.is_some() {
            record.cancelled_by = Some(uid);
            self.outbox.to_job(run, JobMessage::StepCancelled(step));
        }
        for node in record.step.nodes() {
            self.outbox.to_node(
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

    pub(super) fn signal_job(
        &self,
        id: JobId,
        target: Target,
        signal: Signal,
        cause: Option<Cause>,
    ) {
        let job = &self.records.jobs[id];
        for &node in job.nodes() {
            self.outbox.to_node(
                node,
                NodeMessage::Signal {
                    run: job.run_id(),
                    target,
                    signal,
                    cause,
                },
            );
        }
    }
}
