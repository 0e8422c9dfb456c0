//! Time limits, `--signal` warnings and grace times, which Slurm checks only on a tick.

use super::Slurmctld;
use super::backfill::YEAR;
use super::ending::Outcome;
use crate::base::{JobId, Time};
use crate::config::Policy;
use crate::protocol::{Cause, ControllerTimer, LIMIT_TICK, Target};
use crate::records::{Job, JobState, Reason};

/// A job's key in `State::ends`.
fn end_of(job: &Job) -> (Time, JobId) {
    let unlimited = job.time_limit.finite().is_none()
        && job.preempt_time.is_none()
        && job.terms.reservation.is_none();
    (job.end.filter(|_| !unlimited).unwrap_or(Time::MAX), job.id)
}

/// A job's key in `State::warnings`. The signal goes on the first tick with no more than another tick to spare.
fn warning_of(job: &Job) -> Option<(Time, JobId)> {
    let warning = job
        .spec
        .options
        .signal
        .filter(|_| job.time_limit.finite().is_some())?;
    Some((job.end?.earlier_by(warning.before + LIMIT_TICK), job.id))
}

impl Slurmctld<'_> {
    /// Works out when a job that has started or resumed must end, and watches for it.
    pub(super) fn start_clock(&mut self, id: JobId) {
        let job = &self.records.jobs[id];
        let by_limit =
            job.start.unwrap_or(self.now) + job.suspended + job.time_limit.finite().unwrap_or(YEAR);
        let reservation = job
            .terms
            .reservation
            .as_deref()
            .and_then(|name| self.records.reservation(name));
        let by_grace = job.end.filter(|_| job.preempt_time.is_some());
        let end = reservation
            .map(|reservation| reservation.end)
            .into_iter()
            .chain(by_grace)
            .fold(by_limit, Time::min);
        let job = &mut self.records.jobs[id];
        job.end = Some(end);
        self.state.pool.note_job(job);
        self.state.ends.insert(end_of(job));
        self.state
            .warnings
            .extend(warning_of(job).filter(|_| !job.warned));
        self.arm_limit_tick();
    }

    /// Before a running job's end changes, or it stops running.
    pub(super) fn stop_clock(&mut self, id: JobId) {
        let job = &self.records.jobs[id];
        self.state.ends.remove(&end_of(job));
        warning_of(job)
            .into_iter()
            .for_each(|warning| _ = self.state.warnings.remove(&warning));
        if self
            .state
            .ends
            .first()
            .is_none_or(|(end, _)| *end == Time::MAX)
        {
            self.disarm(ControllerTimer::Limits);
        }
    }

    fn arm_limit_tick(&mut self) {
        let first = [self.state.ends.first(), self.state.warnings.first()]
            .into_iter()
            .flatten()
            .map(|(time, _)| *time)
            .min();
        let Some(first) = first.filter(|first| *first != Time::MAX) else {
            return;
        };
        let exact = self.settings.scheduler.policy == Policy::Easy && first > self.now;
        self.arm(
            ControllerTimer::Limits,
            if exact {
                first
            } else {
                first
                    .tick_from(LIMIT_TICK)
                    .max(self.now.tick_after(LIMIT_TICK))
            },
        );
    }

    pub(super) fn on_limit_tick(&mut self) {
        while let Some((_, id)) = self
            .state
            .warnings
            .first()
            .copied()
            .filter(|(due, _)| *due <= self.now)
        {
            self.state.warnings.pop_first();
            self.records.jobs[id].warned = true;
            if let Some(warning) = self.records.jobs[id].spec.options.signal {
                self.signal_job(
                    id,
                    if warning.batch_only {
                        Target::BatchShell
                    } else {
                        Target::Steps
                    },
                    warning.signal,
                    None,
                );
            }
        }
        let due: Vec<JobId> = self
            .state
            .ends
            .range(..=(self.now, JobId(u32::MAX)))
            .map(|(_, id)| *id)
            .collect();
        for id in due {
            let job = &self.records.jobs[id];
            if job.preempt_time.is_some() {
                self.remove_victim(id);
            } else if self
                .deadline(job)
                .is_some_and(|deadline| deadline <= self.now)
            {
                self.end_job(
                    id,
                    Outcome {
                        reason: Reason::TimeLimit,
                        ..Outcome::new(JobState::Timeout, Cause::TimeLimit)
                    },
                );
            } else if self.deadline(job).is_none() {
                self.state.ends.remove(&end_of(job));
            }
        }
        self.arm_limit_tick();
    }

    /// The job's end, with `OverTimeLimit`.
    pub(super) fn deadline(&self, job: &Job) -> Option<Time> {
        let over = self.records.partitions[job.partition()]
            .over_time_limit
            .unwrap_or(self.settings.timers.over_time_limit);
        Some(end_of(job).0 + over.finite()?)
    }
}
