//! One line of `sacct`: a job, or one of its steps.

use super::super::job::task_id;
use super::super::view::View;
use super::period::Period;
use crate::base::{Exit, Time};
use crate::records::JobState;
use crate::views::{AccountedJob, AccountedStep, JobInfo, StepInfo};

/// The fields from `id` on are the step's in a step's line, and otherwise the job's.
#[derive(Clone)]
pub struct Row<'a> {
    pub view: &'a View<'a>,
    pub accounted: AccountedJob<'a>,
    pub job: JobInfo<'a>,
    pub step: Option<StepInfo<'a>>,
    pub id: String,
    pub state: JobState,
    pub cancelled_by: Option<u32>,
    pub exit: Option<Exit>,
    pub start: Option<Time>,
    pub end: Option<Time>,
    pub suspended_seconds: u64,
}

impl<'a> Row<'a> {
    pub fn of_job(view: &'a View<'a>, accounted: AccountedJob<'a>) -> Self {
        Self {
            view,
            accounted,
            job: accounted.job,
            step: None,
            id: task_id(accounted.job),
            state: accounted.state,
            cancelled_by: accounted.cancelled_by(),
            exit: Some(accounted.exit_code()),
            start: accounted.start,
            end: accounted.end,
            suspended_seconds: accounted.suspended_seconds(),
        }
    }

    pub fn of_step(
        view: &'a View<'a>,
        accounted: AccountedJob<'a>,
        own: AccountedStep<'a>,
    ) -> Self {
        Self {
            view,
            accounted,
            job: accounted.job,
            step: Some(own.step),
            id: format!("{}.{}", task_id(accounted.job), own.step.id()),
            state: own.state,
            cancelled_by: own.cancelled_by,
            exit: own.exit,
            start: Some(own.step.start_time()),
            end: own.end,
            suspended_seconds: own.suspended_seconds,
        }
    }

    /// Cuts its times to the period of `--truncate`, if there is one.
    pub fn cut(mut self, period: Option<Period>) -> Self {
        if let Some(period) = period {
            self.start = Some(period.clamp(self.start));
            self.end = Some(period.clamp(self.end));
        }
        self
    }

    pub fn elapsed_seconds(&self) -> u64 {
        let end = self.end.unwrap_or(self.view.now);
        let whole = self.start.map_or(0, |start| end.secs_since(start));
        whole.saturating_sub(self.suspended_seconds)
    }
}
