//! A run of a job, and its steps, as the database has them at some instant.

use super::super::job::{JobView, task_id};
use super::super::view::View;
use crate::base::{Exit, Time};
use crate::records::{Job, JobState, Run, StepRecord, StepState};
use crate::release::rules;

#[derive(Clone, Copy)]
pub struct Entry<'a> {
    pub it: JobView<'a>,
    pub job: &'a Job,
    /// The database knows nothing that happened after this.
    pub known_until: Time,
    pub state: JobState,
    pub run: Option<&'a Run>,
    pub start: Option<Time>,
    pub end: Option<Time>,
    /// The period to which `--truncate` cuts its times.
    pub cut_to: Option<(Time, Time)>,
}

impl<'a> Entry<'a> {
    /// `None` if the job had not been submitted by `known_until`.
    pub fn new(view: &'a View<'a>, job: &'a Job, known_until: Time) -> Option<Self> {
        let run = job
            .run
            .as_deref()
            .filter(|run| job.state != JobState::Pending && run.start <= known_until);
        let end = job
            .end
            .filter(|end| job.state.has_ended() && *end <= known_until);
        let is_suspended = job.state == JobState::Suspended
            && job.suspend_time.is_none_or(|time| time <= known_until);
        let state = match (run, end) {
            (_, Some(_)) => job.state,
            (Some(_), None) if is_suspended => JobState::Suspended,
            (Some(_), None) => JobState::Running,
            (None, None) => JobState::Pending,
        };
        let start = run
            .map(|run| run.start)
            .or(end.filter(|_| !view.has(rules::UNSTARTED_JOB_HAS_NO_CPUS)));
        let entry = Self {
            it: JobView { view, job },
            job,
            known_until,
            state,
            run,
            start,
            end,
            cut_to: None,
        };
        (job.submit <= known_until).then_some(entry)
    }

    pub fn steps(&self) -> impl Iterator<Item = &'a StepRecord> {
        self.job
            .steps
            .iter()
            .filter(|record| self.run.is_some() && record.start <= self.known_until)
    }

    pub fn eligible(&self) -> Option<Time> {
        self.it.eligible()
    }

    /// The seconds for which it has been suspended.
    fn suspended(&self) -> u64 {
        let since = self
            .job
            .suspend_time
            .filter(|_| self.state == JobState::Suspended);
        self.job.suspended.as_secs() + since.map_or(0, |since| self.it.view.now.secs_since(since))
    }
}

/// One line: a job, or one of its steps.
#[derive(Clone)]
pub struct Row<'a> {
    pub entry: Entry<'a>,
    pub view: &'a View<'a>,
    pub job: &'a Job,
    pub step: Option<&'a StepRecord>,
    pub id: String,
    pub state: String,
    pub exit: Option<Exit>,
    pub start: Option<Time>,
    pub end: Option<Time>,
    pub suspended: u64,
    pub expands_patterns: bool,
}

fn state_text(name: &str, cancelled_by: Option<u32>) -> String {
    cancelled_by
        .filter(|_| name == "CANCELLED")
        .map_or(name.into(), |uid| format!("{name} by {uid}"))
}

impl<'a> Row<'a> {
    pub fn of_job(entry: Entry<'a>, expands_patterns: bool) -> Self {
        let Entry {
            job, start, end, ..
        } = entry;
        let exit = Some(if end.is_some() {
            job.accounted_exit
        } else {
            Exit::SUCCESS
        });
        let (id, state) = (
            task_id(job),
            state_text(entry.state.name(), job.cancelled_by),
        );
        let (view, suspended) = (entry.it.view, entry.suspended());
        Self {
            entry,
            view,
            job,
            step: None,
            id,
            state,
            exit,
            start,
            end,
            suspended,
            expands_patterns,
        }
        .cut()
    }

    /// A step whose end is not yet recorded has its job's state, and its job's end if there is one.
    pub fn of_step(&self, record: &'a StepRecord) -> Self {
        let entry = self.entry;
        let own_end = record.end.filter(|end| *end <= entry.known_until);
        let state = match record.state {
            _ if own_end.is_none() => entry.state.name(),
            StepState::Completed => "COMPLETED",
            StepState::Failed => "FAILED",
            StepState::OutOfMemory => "OUT_OF_MEMORY",
            StepState::Cancelled => "CANCELLED",
            StepState::Timeout => "TIMEOUT",
            StepState::Running => "RUNNING",
        };
        let was_suspended = entry
            .job
            .suspend_time
            .is_some_and(|time| record.start <= time && own_end.is_none_or(|end| time <= end));
        Self {
            step: Some(record),
            id: format!("{}.{}", task_id(entry.job), record.step.id),
            state: state_text(state, own_end.and(record.cancelled_by)),
            exit: if own_end.is_some() {
                record.exit
            } else {
                Some(Exit::SUCCESS)
            },
            start: Some(record.start),
            end: own_end.or(entry.end),
            suspended: if was_suspended { self.suspended } else { 0 },
            ..self.clone()
        }
        .cut()
    }

    fn cut(mut self) -> Self {
        if let Some((from, until)) = self.entry.cut_to {
            self.start = Some(self.start.map_or(until, |start| start.clamp(from, until)));
            self.end = Some(self.end.map_or(until, |end| end.clamp(from, until)));
        }
        self
    }

    pub fn elapsed(&self) -> u64 {
        let whole = self.start.map_or(0, |start| {
            self.end.unwrap_or(self.view.now).secs_since(start)
        });
        whole.saturating_sub(self.suspended)
    }
}
