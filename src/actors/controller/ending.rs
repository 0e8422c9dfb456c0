//! A job's end: its outcome, COMPLETING, the resends, and being forgotten or requeued.

use std::sync::Arc;
use std::time::Duration;

use super::Slurmctld;
use crate::base::{Errno, Exit, JobId, NodeId, RunId, Signal, SlurmError, Time};
use crate::config::PreemptType;
use crate::protocol::event::{Ending, JobEvent};
use crate::protocol::{Cause, ClientMessage, ControllerTimer, JobMessage, Message, NodeMessage};
use crate::records::{Job, JobState, Reason, Run};
use crate::release::rules;
use crate::schedule::preempt;

/// Slurm holds a job that has been requeued this often after failures.
const MAX_REQUEUES: u32 = 5;

pub(super) struct Completing {
    pub(super) since: Time,
    last_sent: Time,
    cause: Cause,
    /// A node was counted as having reported because it is down, and its steps may yet speak.
    presumed: bool,
}

pub(super) struct Outcome {
    pub(super) state: JobState,
    pub(super) cause: Cause,
    pub(super) exit: Exit,
    pub(super) reason: Reason,
    pub(super) cancelled_by: Option<u32>,
    /// The job goes back to the queue. With a reason that holds, it is held.
    pub(super) requeue: bool,
}

impl Outcome {
    pub(super) fn new(state: JobState, cause: Cause) -> Self {
        Self {
            state,
            cause,
            exit: Exit::SUCCESS,
            reason: Reason::None,
            cancelled_by: None,
            requeue: false,
        }
    }

    pub(super) fn cancelled(by: Option<u32>) -> Self {
        Self {
            cancelled_by: by,
            ..Self::new(JobState::Cancelled, Cause::Cancelled)
        }
    }
}

impl Slurmctld<'_> {
    /// `srun` or `salloc` is done.
    pub(super) fn on_complete(&mut self, id: JobId, exit: Exit) -> Result<(), SlurmError> {
        match self.records.jobs.get(id).ok_or(Errno::InvalidJobId)? {
            job if job.state.has_ended() => return Err(Errno::AlreadyDone.into()),
            // `--immediate` could not be met.
            job if job.state == JobState::Pending && matches!(exit, Exit::Code(1..)) => {
                let outcome = Outcome::new(JobState::Failed, Cause::Cancelled);
                self.end_job(
                    id,
                    Outcome {
                        exit,
                        reason: Reason::BadConstraints,
                        ..outcome
                    },
                );
            }
            job if job.state == JobState::Pending => {
                self.end_job(id, Outcome::cancelled(Some(job.spec.user.uid)))
            }
            _ => self.finish(id, exit, false),
        }
        Ok(())
    }

    /// A job has come to its own end.
    pub(super) fn finish(&mut self, id: JobId, exit: Exit, out_of_memory: bool) {
        let job = &self.records.jobs[id];
        if job.preempt_time.is_some() && self.has(rules::GRACE_EXIT_IS_PREEMPTION) {
            return self.remove_victim(id);
        }
        let late = job.state == JobState::Running
            && self
                .deadline(job)
                .is_some_and(|end| end.secs() < self.now.secs());
        let (state, reason) = match exit {
            _ if out_of_memory => (JobState::OutOfMemory, Reason::OutOfMemory),
            Exit::SUCCESS if late && job.preempt_time.is_none() => {
                (JobState::Timeout, Reason::TimeLimit)
            }
            Exit::SUCCESS => (JobState::Completed, Reason::None),
            Exit::Code(_) => (JobState::Failed, Reason::NonZeroExitCode),
            Exit::Signal(signal) if self.has(rules::SIGNAL_IS_A_REASON) => {
                (JobState::Failed, Reason::RaisedSignal(signal))
            }
            Exit::Signal(_) => (JobState::Failed, Reason::JobLaunchFailure),
        };
        self.end_job(
            id,
            Outcome {
                exit,
                reason,
                ..Outcome::new(state, Cause::Finished)
            },
        );
    }

    /// Fixes the outcome of a pending or active job, and has its nodes end it.
    pub(super) fn end_job(&mut self, id: JobId, outcome: Outcome) {
        let job = &self.records.jobs[id];
        let (run, tasks) = (
            job.run.clone().filter(|_| job.state.is_active()),
            self.tasks_of(job),
        );
        match &run {
            Some(run) => self.release(run, outcome.cause),
            None => {
                self.state.queue.remove(id);
                self.state.preempting.remove(&id);
                self.forget_begin(id);
                self.schedule_now();
            }
        }
        let job = &mut self.records.jobs[id];
        if job.state == JobState::Suspended {
            job.suspended += self.now - job.suspend_time.unwrap_or(self.now);
        }
        job.start = job.start.filter(|_| run.is_some()).or(Some(self.now));
        (job.state, job.end, job.configuring, job.cancelled_by) =
            (outcome.state, Some(self.now), false, outcome.cancelled_by);
        (job.exit, job.accounted_exit) = (outcome.exit, outcome.exit);
        if outcome.reason != Reason::None {
            job.reason = outcome.reason.clone();
        }
        job.waiting_steps.clear();
        if outcome.state == JobState::NodeFail && self.outbox.has(rules::NODE_FAILURE_EXITS_ONE) {
            (job.exit, job.accounted_exit) = (Exit::Signal(Signal(1)), Exit::Code(1));
        }
        if let Some(client) = job.client {
            self.outbox
                .to_client(client, ClientMessage::JobEnded(outcome.cause));
        }
        let Outcome {
            state,
            cause,
            exit,
            requeue: requeued,
            ..
        } = outcome;
        let (array, spec, submit) = (job.array, job.spec.clone(), job.submit);
        let ending = Ending {
            id: job.run_id(),
            array,
            spec,
            run: run.clone(),
            submit,
            state,
            cause,
            exit,
            requeued,
            tasks,
        };
        self.emit(JobEvent::Ended(Box::new(ending)));
        if requeued {
            self.requeue(id, outcome.reason);
        } else {
            self.count_outcome(id, state, tasks);
        }
        let for_nodes = match (cause, state, exit) {
            (Cause::Finished, JobState::Failed, Exit::Signal(signal)) => {
                Cause::Failed(Some(signal))
            }
            (Cause::Finished, JobState::Failed, Exit::Code(_)) => Cause::Failed(None),
            _ => cause,
        };
        match run {
            Some(run) => self.terminate(&run, cause, for_nodes),
            None if self.records.jobs[id].is_completing() => {}
            None => self.retire(id),
        }
    }

    fn count_outcome(&mut self, id: JobId, state: JobState, tasks: u32) {
        self.count_submitted(id, -i64::from(tasks));
        let counters = &mut self.records.counters;
        *match state {
            JobState::Cancelled => &mut counters.cancelled,
            JobState::NodeFail => &mut counters.failed,
            _ => &mut counters.completed,
        } += u64::from(tasks);
    }

    /// Frees what a run holds. Its nodes take no work until they have reported.
    fn release(&mut self, run: &Run, cause: Cause) {
        let id = run.id.job;
        self.stop_clock(id);
        self.count_running(run, -1);
        if self.settings.preempt.by != PreemptType::None
            && !self
                .state
                .victims
                .remove(&preempt::rank(&self.records.jobs[id], self.records))
        {
            // Its tier or its QOS's priority has changed since it started.
            self.state.victims.retain(|rank| rank.2 != id);
        }
        for &node in &run.nodes {
            let record = &mut self.records.nodes[node.index()];
            record.jobs.retain(|job| *job != id);
            record.completing += 1;
            self.reindex(node);
        }
        self.records.jobs[id].completing.clone_from(&run.nodes);
        self.state.completing.insert(
            id,
            Completing {
                since: self.now,
                last_sent: self.now,
                cause,
                presumed: false,
            },
        );
        self.arm_retry(
            ControllerTimer::Sweep,
            self.now.tick_after(self.sweep_period()),
        );
    }

    fn terminate(&mut self, run: &Arc<Run>, cause: Cause, for_nodes: Cause) {
        self.outbox.to_job(run.id, JobMessage::Ending(cause));
        for &node in &run.nodes {
            self.outbox.to_node(
                node,
                NodeMessage::Terminate {
                    run: run.id,
                    cause: for_nodes,
                },
            );
        }
        for &node in &run.nodes {
            if self.records.node(node).down {
                self.presume_reported(run.id, node);
            }
        }
    }

    /// Keeps the run's row for accounting, and starts the job's next one.
    pub(super) fn requeue(&mut self, id: JobId, reason: Reason) {
        let job = &mut self.records.jobs[id];
        if let Some(history) = &mut self.records.history {
            history.insert(
                job.run_id(),
                Box::new(Job {
                    completing: Default::default(),
                    ..job.clone()
                }),
            );
        }
        let worn_out = reason == Reason::JobLaunchFailure && job.restarts >= MAX_REQUEUES;
        let hold =
            matches!(reason, Reason::RequeuedHeld | Reason::LaunchFailedHeld).then_some(reason);
        let hold = hold.or(worn_out.then_some(Reason::JobHoldMaxRequeue));
        *job = Job {
            restarts: job.restarts + 1,
            work: job.work,
            deadline: job.deadline,
            array: job.array,
            completing: std::mem::take(&mut job.completing),
            priority: if hold.is_some() { 0 } else { job.priority },
            priority_is_fixed: job.priority_is_fixed,
            time_limit: job.terms.time_limit.unwrap_or(job.time_limit),
            begin: Some(self.now + self.settings.timers.requeue_delay),
            run: job.run.take(),
            steps: std::mem::take(&mut job.steps),
            ..Job::new(id, job.spec.clone(), job.terms.clone(), self.now)
        };
        hold.into_iter()
            .for_each(|reason| self.set_reason(id, reason));
        self.consider(id);
    }

    pub(super) fn on_epilog_complete(&mut self, run: RunId, node: NodeId, failed: bool) {
        if failed && self.awaits_report(run, node) {
            self.emit(JobEvent::EpilogFailed { run, node });
            self.drain_node(node, "Epilog error", None);
        }
        self.node_reported(run, node);
    }

    fn awaits_report(&self, run: RunId, node: NodeId) -> bool {
        self.records.jobs.get(run.job).is_some_and(|job| {
            job.last_run() == Some(run) && job.completing.binary_search(&node).is_ok()
        })
    }

    /// A node that is down is not waited for.
    pub(super) fn presume_reported(&mut self, run: RunId, node: NodeId) {
        if self.awaits_report(run, node) {
            self.state
                .completing
                .entry(run.job)
                .and_modify(|completing| completing.presumed = true);
            self.node_reported(run, node);
        }
    }

    fn node_reported(&mut self, run: RunId, node: NodeId) {
        let Some(job) = self
            .records
            .jobs
            .get_mut(run.job)
            .filter(|job| job.last_run() == Some(run))
        else {
            return;
        };
        let Ok(place) = job.completing.binary_search(&node) else {
            return;
        };
        job.completing.remove(place);
        let is_last = job.completing.is_empty();
        let record = &mut self.records.nodes[node.index()];
        record.completing -= 1;
        record.last_busy = self.now;
        self.reindex(node);
        self.emit(JobEvent::NodeFreed { run, node });
        if is_last {
            self.clean_up(run);
            self.schedule_now();
        } else {
            self.schedule_soon();
        }
    }

    fn clean_up(&mut self, run: RunId) {
        let id = run.job;
        let Some(completing) = self.state.completing.remove(&id) else {
            return;
        };
        self.close_steps(id);
        self.leave_gang(id);
        self.emit(JobEvent::Cleaned {
            run,
            seconds: self.now.secs_since(completing.since),
        });
        let finished = Message::Job(run, JobMessage::Finished);
        if completing.presumed {
            self.outbox.send_after(
                self.settings.timers.kill_wait + Duration::from_secs(2),
                finished,
            );
        } else {
            self.outbox.send(finished);
        }
        self.array_of(id)
            .into_iter()
            .for_each(|array| array.active -= 1);
        let job = &mut self.records.jobs[id];
        if job.run_id() != run {
            (job.run, job.steps) = (None, Vec::new());
        }
        if job.state == JobState::Pending {
            self.consider(id)
        } else {
            self.retire(id)
        }
    }

    /// A job is over for good.
    fn retire(&mut self, id: JobId) {
        let job = &self.records.jobs[id];
        let (tasks, succeeded, exit) = (
            self.tasks_of(job),
            job.state == JobState::Completed,
            job.exit,
        );
        if let Some(array) = self.array_of(id) {
            array.unfinished -= tasks;
            array.any_failed |= !succeeded;
            array.highest_exit = array.highest_exit.worst(exit);
        }
        self.wake_dependents(id);
        let age = self.settings.timers.min_job_age;
        // Nothing can ask about a generated job of a run without commands, so only its place in the count is kept.
        let job = &self.records.jobs[id];
        if self.records.history.is_none()
            && job.work.is_some()
            && job.array.is_none()
            && job.spec.options.dependency.is_none()
        {
            self.records.jobs.remove(id);
            self.state.unlisted += 1;
        }
        if !age.is_zero() {
            self.state
                .ended
                .push_back(((self.now + age).tick_from(self.sweep_period()), id));
        }
    }

    pub(super) fn forget_old_jobs(&mut self) {
        while let Some((due, id)) = self
            .state
            .ended
            .front()
            .copied()
            .filter(|(due, _)| *due <= self.now)
        {
            self.state.ended.pop_front();
            self.state.unlisted -=
                usize::from(self.state.unlisted > 0 && self.records.jobs.get(id).is_none());
            // It may have been requeued by hand since.
            let is_old = |job: &Job| {
                job.state.has_ended()
                    && !job.is_completing()
                    && job
                        .end
                        .is_some_and(|end| end + self.settings.timers.min_job_age <= due)
            };
            let Some(job) = self
                .records
                .jobs
                .get(id)
                .is_some_and(is_old)
                .then(|| self.records.jobs.remove(id))
                .flatten()
            else {
                continue;
            };
            if let Some(place) = job.array
                && let Some(array) = self.records.arrays.get_mut(&place.id)
            {
                array.records -= 1;
                if array.records == 0 && self.records.history.is_none() {
                    self.records.arrays.remove(&place.id);
                }
            }
            if let Some(history) = &mut self.records.history {
                history.insert(job.run_id(), job);
            }
        }
    }

    fn sweep_period(&self) -> Duration {
        let age = self.settings.timers.min_job_age.as_secs();
        Duration::from_secs(if age == 0 { 60 } else { age.clamp(10, 60) })
    }

    /// Repeats the request to the nodes of each job that has been completing for too long.
    pub(super) fn resend_terminations(&mut self) {
        let patience = self.settings.timers.kill_wait + 2 * self.settings.timers.message_timeout;
        let overdue = |(_, job): &(&JobId, &mut Completing)| {
            self.now.secs_since(job.last_sent) > patience.as_secs()
        };
        let resend = |(id, job): (&JobId, &mut Completing)| {
            job.last_sent = self.now;
            (*id, job.cause)
        };
        for (id, cause) in self
            .state
            .completing
            .iter_mut()
            .filter(overdue)
            .map(resend)
            .collect::<Vec<_>>()
        {
            let job = &self.records.jobs[id];
            let nodes: Vec<NodeId> = job
                .completing
                .iter()
                .copied()
                .filter(|&node| !self.records.node(node).not_responding)
                .collect();
            let Some(run) = job.last_run().filter(|_| !nodes.is_empty()) else {
                continue;
            };
            nodes.iter().for_each(|&node| {
                self.outbox
                    .to_node(node, NodeMessage::Terminate { run, cause })
            });
            let logged = self.state.last_resent.replace(id) != Some(id);
            self.emit(JobEvent::Resent { run, nodes, logged });
            if self.settings.select.cray {
                self.close_steps(id);
            }
        }
        if !self.state.completing.is_empty() {
            self.arm_retry(
                ControllerTimer::Sweep,
                self.now.tick_after(self.sweep_period()),
            );
        }
    }
}
