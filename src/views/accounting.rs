//! Runs of jobs, and their steps, as the database has them. It may trail the controller.

use std::ops::RangeInclusive;

use itertools::Itertools;

use super::Snapshot;
use super::job::JobInfo;
use super::step::StepInfo;
use super::tres;
use crate::base::Tres;
use crate::base::units::Limit;
use crate::base::{Exit, JobId, NodeId, RunId, Time};
use crate::records::{JobState, Reason, Run, Scheduler, StepState};
use crate::release::rules;

/// One run of a job. A job that was requeued has several.
#[derive(Clone, Copy)]
pub struct AccountedJob<'a> {
    /// For what the database and the controller agree on, such as its name.
    pub job: JobInfo<'a>,
    pub state: JobState,
    pub start: Option<Time>,
    pub end: Option<Time>,
    run: Option<&'a Run>,
    /// The database knows nothing that happened after this.
    known_until: Time,
}

#[derive(Clone, Copy)]
pub struct AccountedStep<'a> {
    pub step: StepInfo<'a>,
    pub state: JobState,
    pub cancelled_by: Option<u32>,
    /// `None` if the controller closed it with no word from the node.
    pub exit: Option<Exit>,
    pub end: Option<Time>,
    pub suspended_seconds: u64,
}

impl Snapshot<'_> {
    /// The runs that the controller has forgotten, and those before a requeue, in order.
    fn past_runs(&self, ids: RangeInclusive<JobId>) -> impl Iterator<Item = JobInfo<'_>> {
        let first = RunId {
            job: *ids.start(),
            restarts: 0,
        };
        let last = RunId {
            job: *ids.end(),
            restarts: u32::MAX,
        };
        let runs = self
            .records
            .history
            .iter()
            .flat_map(move |history| history.range(first..=last));
        runs.map(|(_, job)| JobInfo::new(self, job))
    }

    /// The job of a raw id, also after the controller has forgotten it.
    pub fn job_or_last_run(&self, id: JobId) -> Option<JobInfo<'_>> {
        self.job(id).or_else(|| self.past_runs(id..=id).last())
    }

    /// The runs that the database had heard of by `known_until`, the newest first. `ids` narrows
    /// them to these jobs and arrays.
    pub fn accounted_jobs(
        &self,
        ids: Option<&[JobId]>,
        known_until: Time,
    ) -> Vec<AccountedJob<'_>> {
        let mut jobs = Vec::new();
        if let Some(ids) = ids {
            let arrays = ids.iter().filter_map(|id| self.records.arrays.get(id));
            for &id in ids
                .iter()
                .chain(arrays.flat_map(|array| array.tasks.values()))
                .unique()
            {
                jobs.extend(self.job(id));
                jobs.extend(self.past_runs(id..=id));
            }
        } else {
            jobs = self.jobs(|_| true);
            jobs.extend(self.past_runs(JobId(0)..=JobId(u32::MAX)));
        }
        jobs.sort_by_key(|job| std::cmp::Reverse(job.record.run_id()));
        jobs.dedup_by_key(|job| job.record.run_id());
        jobs.into_iter()
            .filter(|job| job.submit_time() <= known_until)
            .map(|job| AccountedJob::new(job, known_until))
            .collect()
    }
}

impl<'a> AccountedJob<'a> {
    fn new(job: JobInfo<'a>, known_until: Time) -> Self {
        let record = job.record;
        let run = record
            .run
            .as_deref()
            .filter(|run| !job.is_pending() && run.start <= known_until);
        let end = record
            .end
            .filter(|end| record.state.has_ended() && *end <= known_until);
        let is_suspended = record.state == JobState::Suspended
            && record.suspend_time.is_none_or(|time| time <= known_until);
        let state = match (run, end) {
            (_, Some(_)) => record.state,
            (Some(_), None) if is_suspended => JobState::Suspended,
            (Some(_), None) => JobState::Running,
            (None, None) => JobState::Pending,
        };
        let start = match run {
            Some(run) => Some(run.start),
            None if job.snapshot.has(rules::UNSTARTED_JOB_HAS_NO_CPUS) => None,
            None => end,
        };
        Self {
            job,
            state,
            start,
            end,
            run,
            known_until,
        }
    }

    /// Whether it has had an allocation.
    pub fn has_run(self) -> bool {
        self.run.is_some()
    }

    /// A number that no other run has, where Slurm's counts the rows of its table.
    pub fn db_index(self) -> u64 {
        u64::from(self.job.restart_count()) << 32 | u64::from(self.job.id().0)
    }

    /// The uid of whoever cancelled it.
    pub fn cancelled_by(self) -> Option<u32> {
        match self.state {
            JobState::Cancelled => self.job.record.cancelled_by,
            _ => None,
        }
    }

    pub fn exit_code(self) -> Exit {
        self.end
            .map_or(Exit::SUCCESS, |_| self.job.record.accounted_exit)
    }

    pub fn derived_exit_code(self) -> Exit {
        self.end
            .map_or(Exit::SUCCESS, |_| self.job.derived_exit_code())
    }

    /// The database hears only of reasons other than waiting for one's turn.
    pub fn reason(self) -> &'a Reason {
        match self.job.reason() {
            Reason::JobHeldUser if self.job.snapshot.has(rules::SACCT_HIDES_USER_HOLD) => {
                &Reason::None
            }
            Reason::Resources | Reason::Priority => &Reason::None,
            reason if self.state == JobState::Pending => reason,
            _ => &Reason::None,
        }
    }

    pub fn comment(self) -> Option<&'a str> {
        let snapshot = self.job.snapshot;
        let is_requested = snapshot.config.settings.stores_job_comment;
        if snapshot.has(rules::COMMENTS_STORED_ON_REQUEST) && !is_requested {
            return None;
        }
        self.job.comment()
    }

    pub fn scheduler(self) -> Option<Scheduler> {
        self.run.map(|run| run.scheduler)
    }

    /// `None` until it starts, if neither it nor its partition named a limit.
    pub fn time_limit(self) -> Option<Limit> {
        let is_settled = self.has_run()
            || self.job.record.terms.time_limit.is_some()
            || self.job.partition().default_time.is_some();
        is_settled.then(|| self.job.time_limit())
    }

    pub fn suspended_seconds(self) -> u64 {
        let ongoing = match self.job.suspend_time() {
            Some(since) if self.state == JobState::Suspended => {
                self.job.snapshot.now.secs_since(since)
            }
            _ => 0,
        };
        self.job.record.suspended.as_secs() + ongoing
    }

    /// For how long it waited once it was eligible.
    pub fn planned_seconds(self) -> u64 {
        let until = self.start.or(self.end).unwrap_or(self.job.snapshot.now);
        self.job
            .eligible_time()
            .map_or(0, |eligible| until.secs_since(eligible))
    }

    pub fn nodes(self) -> &'a [NodeId] {
        self.run.map_or(&[], |run| &run.nodes)
    }

    pub fn allocated_cpus(self) -> u32 {
        self.run.map_or(0, Run::cpus)
    }

    /// Empty until it has run.
    pub fn tres_allocated(self) -> Tres {
        match self.run {
            Some(run) => tres::of_run(self.job.snapshot.records, run),
            None => Tres::default(),
        }
    }

    /// In order of their ids.
    pub fn steps(self) -> impl Iterator<Item = AccountedStep<'a>> {
        self.job
            .steps()
            .filter(|step| self.has_run() && step.start_time() <= self.known_until)
            .sorted_by_key(|step| step.id())
            .map(move |step| self.step(step))
    }

    /// A step whose end is not yet recorded has its job's state, and its job's end if there is one.
    fn step(self, step: StepInfo<'a>) -> AccountedStep<'a> {
        let record = step.record;
        let end = record.end.filter(|end| *end <= self.known_until);
        let was_suspended = self
            .job
            .suspend_time()
            .is_some_and(|time| record.start <= time && end.is_none_or(|end| time <= end));
        let open = AccountedStep {
            step,
            state: self.state,
            cancelled_by: None,
            exit: Some(Exit::SUCCESS),
            end: self.end,
            suspended_seconds: if was_suspended {
                self.suspended_seconds()
            } else {
                0
            },
        };
        if end.is_none() {
            return open;
        }
        let (state, cancelled_by) = match record.state {
            StepState::Running => (JobState::Running, None),
            StepState::Completed => (JobState::Completed, None),
            StepState::Failed => (JobState::Failed, None),
            StepState::Cancelled => (JobState::Cancelled, record.cancelled_by),
            StepState::Timeout => (JobState::Timeout, None),
            StepState::OutOfMemory => (JobState::OutOfMemory, None),
        };
        AccountedStep {
            state,
            cancelled_by,
            exit: record.exit,
            end,
            ..open
        }
    }
}
