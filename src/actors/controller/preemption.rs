//! Cancelling and requeueing jobs to make room.

use super::Slurmctld;
use super::ending::Outcome;
use crate::base::{JobId, Signal};
use crate::config::PreemptMode;
use crate::protocol::event::JobEvent;
use crate::protocol::{Cause, ControllerTimer, Target};
use crate::records::JobState;
use crate::schedule::overlap::Newcomer;
use crate::schedule::{Entry, Scope, preempt};

impl Slurmctld<'_> {
    /// Picks victims for a job that lacks room. It starts in a later pass, when they have gone.
    pub(super) fn preempt_for(&mut self, entry: &Entry, scope: &Scope<'_>) {
        let patience = self.settings.timers.kill_wait + self.settings.timers.message_timeout;
        if let Some(next_try) = self
            .state
            .preempting
            .get(&entry.job)
            .map(|last| *last + patience)
            .filter(|next| *next > self.now)
        {
            return self.arm(ControllerTimer::Retry, next_try);
        }
        let job = &self.records.jobs[entry.job];
        let newcomer = Newcomer {
            job,
            partition: entry.partition(),
            class: job.terms.classes[entry.slot()],
            now: self.now,
        };
        let (candidates, exemption_ends) = newcomer.candidates(&self.state.victims, self.records);
        let Some(victims) =
            newcomer.pick_victims(&candidates, &mut self.state.pool, scope, self.records)
        else {
            return exemption_ends
                .into_iter()
                .for_each(|time| self.arm(ControllerTimer::Retry, time));
        };
        self.state.preempting.insert(entry.job, self.now);
        self.arm(ControllerTimer::Retry, self.now + patience);
        victims
            .into_iter()
            .for_each(|victim| self.preempt(victim, entry.job));
    }

    fn preempt(&mut self, id: JobId, by: JobId) {
        let job = &self.records.jobs[id];
        if job.preempt_time.is_none() {
            let grace = preempt::grace_time(job, self.records);
            self.emit(JobEvent::Preempted {
                run: job.run_id(),
                by,
                mode: preempt::mode(job, self.records),
            });
            if !grace.is_zero() && job.state == JobState::Running {
                self.stop_clock(id);
                let job = &mut self.records.jobs[id];
                (job.preempt_time, job.end) = (Some(self.now), Some(self.now + grace));
                self.start_clock(id);
                return [Signal::CONT, Signal::TERM]
                    .into_iter()
                    .for_each(|signal| self.signal_job(id, Target::Steps, signal, None));
            }
        } else if job.end.is_some_and(|end| end > self.now) {
            return;
        }
        self.remove_victim(id);
    }

    /// Cancels or requeues a job now, whatever grace time it has.
    pub(super) fn remove_victim(&mut self, id: JobId) {
        let job = &self.records.jobs[id];
        let requeue = job.terms.requeue && preempt::mode(job, self.records) == PreemptMode::Requeue;
        self.end_job(
            id,
            Outcome {
                requeue,
                ..Outcome::new(JobState::Preempted, Cause::Preempted)
            },
        );
        if let Some(job) = self.records.jobs.get_mut(id).filter(|_| !requeue) {
            job.preempt_time.get_or_insert(self.now);
        }
    }
}
