//! Which pending jobs are in the queue, and why the others are not.

use super::Slurmctld;
use super::ending::Outcome;
use crate::base::{Exit, JobId, Signal, Time};
use crate::config::PartitionState;
use crate::protocol::event::JobEvent;
use crate::protocol::{Cause, ControllerTimer};
use crate::records::{Job, JobState, Progress, Reason};
use crate::schedule::limits::{self, Subject};
use crate::schedule::{Entry, priority};

/// The first second at which a job with a deadline cannot meet it.
fn too_late(job: &Job) -> Option<Time> {
    job.deadline
        .map(|deadline| Time::from_secs(job.terms.latest_start(deadline).secs() + 1))
}

impl Slurmctld<'_> {
    /// Puts a pending job in the queue of each partition where only room is lacking, or else gives it a reason.
    pub(super) fn consider(&mut self, id: JobId) {
        self.state.queue.remove(id);
        let job = &self.records.jobs[id];
        if job.state != JobState::Pending {
            return;
        }
        if let Some(too_late) = too_late(job) {
            if too_late <= self.now {
                let outcome = Outcome::new(JobState::Deadline, Cause::TimeLimit);
                return self.end_job(
                    id,
                    Outcome {
                        reason: Reason::DeadLine,
                        exit: Exit::Signal(Signal(1)),
                        ..outcome
                    },
                );
            }
            self.look_again_at(too_late, id);
        }
        let job = &self.records.jobs[id];
        let (progress, due) = if job.dependencies.is_empty() {
            (Progress::Fulfilled, None)
        } else {
            self.review_dependencies(id)
        };
        let job = &self.records.jobs[id];
        let obstacle = match (progress, job.begin.filter(|begin| *begin > self.now)) {
            (Progress::Failed, _) => Some((Reason::DependencyNeverSatisfied, None)),
            (Progress::Unfulfilled, _) => Some((Reason::Dependency, due)),
            (Progress::Fulfilled, begin) => begin.map(|begin| (Reason::BeginTime, Some(begin))),
        };
        let kill = job
            .spec
            .options
            .kill_on_invalid_dependency
            .unwrap_or(self.settings.scheduler.kill_invalid_depend);
        match obstacle {
            _ if job.priority == 0 => {}
            Some((reason, due)) => {
                self.set_reason(id, reason);
                due.into_iter().for_each(|due| self.look_again_at(due, id));
                if progress == Progress::Failed && kill {
                    self.end_job(
                        id,
                        Outcome {
                            reason: Reason::DependencyNeverSatisfied,
                            ..Outcome::cancelled(None)
                        },
                    );
                }
            }
            None if job.is_completing() => {}
            None => self.enqueue(id),
        }
    }

    fn enqueue(&mut self, id: JobId) {
        self.records.jobs[id].eligible.get_or_insert(self.now);
        let mut obstacle = None;
        for slot in 0..self.records.jobs[id].terms.partitions.len() {
            match self.obstacle_in(id, slot) {
                Some(reason) => _ = obstacle.get_or_insert(reason),
                None => {
                    let entry = Entry::new(&self.records.jobs[id], slot, self.records, self.now);
                    self.state.queue.insert(entry);
                    self.state.passes.note_unseen(&entry);
                }
            }
        }
        let queued = !self.state.queue.entries_of(id).is_empty();
        if !queued
            || !matches!(
                self.records.jobs[id].reason,
                Reason::None | Reason::Resources | Reason::Priority
            )
        {
            self.set_reason(id, obstacle.filter(|_| !queued).unwrap_or_default());
        }
        if self.settings.priority.multifactor && self.settings.priority.weight_age > 0 {
            self.arm_retry(
                ControllerTimer::Priorities,
                self.now.tick_after(self.settings.priority.calc_period),
            );
        }
    }

    /// What keeps a queued job out of one of its other partitions.
    pub(super) fn obstacle_elsewhere(&mut self, id: JobId) -> Option<Reason> {
        let partitions = self.records.jobs[id].terms.partitions.len();
        let is_everywhere = self.state.queue.entries_of(id).len() == partitions;
        (0..partitions)
            .filter(|_| !is_everywhere)
            .find_map(|slot| self.obstacle_in(id, slot))
    }

    fn obstacle_in(&mut self, id: JobId, slot: usize) -> Option<Reason> {
        let Job { terms, spec, .. } = &self.records.jobs[id];
        let (user, index, class) = (
            spec.user.name.as_str(),
            terms.partitions[slot],
            terms.classes[slot],
        );
        let partition = &self.records.partitions[index];
        let too_large = || {
            let (subject, time) = (
                Subject {
                    terms,
                    user,
                    partition: index,
                },
                self.time_limit_in(terms, user, slot),
            );
            let demand = &terms.demands[slot];
            let large = subject.too_large(self.records, &limits::asked(demand), time)?;
            (!large.may_grow_to_fit(demand)).then(|| large.hit.into())
        };
        let obstacle = match partition.state {
            PartitionState::Down => Some(Reason::PartitionDown),
            PartitionState::Inactive => Some(Reason::PartitionInactive),
            _ => self
                .broken_partition_limit(terms, user, slot)
                .or_else(|| Some(self.barrier(partition, terms)?.1)),
        };
        let obstacle = obstacle.or_else(|| self.settings.enforce.limits.then(too_large).flatten());
        obstacle.or_else(|| (!self.ever_fits(class)).then_some(Reason::BadConstraints))
    }

    /// After a change to partitions, nodes or accounts.
    pub(super) fn reconsider_all(&mut self) {
        self.state.admitted.forget();
        for id in self.pending_jobs() {
            self.refresh_priority(id);
            self.consider(id);
        }
        self.schedule_now();
    }

    fn pending_jobs(&self) -> Vec<JobId> {
        self.records
            .jobs
            .select(|job| job.state == JobState::Pending)
            .iter()
            .map(|job| job.id)
            .collect()
    }

    pub(super) fn set_reason(&mut self, id: JobId, reason: Reason) {
        let job = &mut self.records.jobs[id];
        if job.reason == reason || job.state != JobState::Pending {
            return;
        }
        let was = std::mem::replace(&mut job.reason, reason.clone());
        if reason.is_hold() {
            self.emit(JobEvent::Held { job: id, reason });
        } else if was.is_hold() {
            self.emit(JobEvent::Released { job: id });
        }
    }

    pub(super) fn look_again_at(&mut self, due: Time, id: JobId) {
        self.state.begins.insert((due, id));
        self.arm(ControllerTimer::Begin, due);
    }

    /// Before a job's begin time is changed, or it starts or ends.
    pub(super) fn forget_begin(&mut self, id: JobId) {
        let job = &self.records.jobs[id];
        let times = job.begin.into_iter().chain(too_late(job));
        if times
            .filter(|&time| self.state.begins.remove(&(time, id)))
            .count()
            > 0
        {
            self.disarm(ControllerTimer::Begin);
            self.arm_next_begin();
        }
    }

    fn arm_next_begin(&mut self) {
        if let Some(&(due, _)) = self.state.begins.first() {
            self.arm(ControllerTimer::Begin, due);
        }
    }

    pub(super) fn on_begin_time(&mut self) {
        while let Some((_, id)) = self
            .state
            .begins
            .first()
            .copied()
            .filter(|(due, _)| *due <= self.now)
        {
            self.state.begins.pop_first();
            if self.records.jobs.get(id).is_some() {
                self.consider(id);
            }
        }
        self.arm_next_begin();
        self.schedule_now();
    }

    pub(super) fn fresh_priority(&mut self, job: &Job) -> u32 {
        priority::multifactor(job, 0, self.records, self.now).unwrap_or_else(|| {
            self.state.prioritised += 1;
            priority::basic(self.state.prioritised, job.terms.nice)
        })
    }

    pub(super) fn refresh_priority(&mut self, id: JobId) {
        let job = &self.records.jobs[id];
        if let Some(priority) =
            priority::multifactor(job, 0, self.records, self.now).filter(|_| job.priority != 0)
        {
            self.records.jobs[id].priority = priority;
        }
    }

    /// Jobs have aged.
    pub(super) fn refresh_priorities(&mut self) {
        let before = self.state.queue.front();
        for id in self.pending_jobs() {
            self.refresh_priority(id);
            self.state
                .queue
                .reorder(&self.records.jobs[id], self.records, self.now);
        }
        if self.state.queue.front() != before {
            self.schedule_now();
        }
        self.arm_retry(
            ControllerTimer::Priorities,
            self.now.tick_after(self.settings.priority.calc_period),
        );
    }

    /// Counts a job against the limits on submitted jobs, or stops to.
    pub(super) fn count_submitted(&mut self, id: JobId, jobs: i64) {
        if self.settings.enforce.limits {
            let job = &self.records.jobs[id];
            let tasks = jobs.unsigned_abs() as u32;
            if jobs > 0 {
                self.state.usage.add_submitted(self.records, job, tasks);
            } else {
                self.state.usage.remove_submitted(self.records, job, tasks);
            }
        }
    }
}
