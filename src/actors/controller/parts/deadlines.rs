//! When running jobs must end, and when they get their `--signal`. Slurm looks only on a tick.

use std::collections::BTreeSet;

use super::consistency::{self, Checked};
use super::timers::{Latency, Timing};
use super::{Change, ChangeKind, Cx};
use crate::base::{JobId, Time};
use crate::protocol::{ControllerTimer, LIMIT_TICK};
use crate::records::{Job, JobState, Records};
use crate::schedule::Ends;

/// It owns no record.
pub struct Deadlines {
    latency: Latency,
    ends: Ends,
    /// Running jobs by the time from which their `--signal` is due.
    warnings: BTreeSet<(Time, JobId)>,
}

/// A job that nothing ends has an end in its record all the same, a year after its start.
fn end_of(job: &Job) -> Time {
    let has_end = job.time_limit.finite().is_some()
        || job.preempt_time.is_some()
        || job.terms.reservation.is_some();
    match job.end {
        Some(end) if has_end => end,
        _ => Time::MAX,
    }
}

/// The signal goes on the first tick that leaves no more than another tick to spare.
fn warning_time(job: &Job, end: Time) -> Option<Time> {
    let warning = job.spec.options.signal?;
    Some(end.earlier_by(warning.before + LIMIT_TICK))
}

/// When a running job is over its limit, with `OverTimeLimit`. `None` if that is unlimited.
pub fn time_up(job: &Job, records: &Records) -> Option<Time> {
    let of_cluster = records.config.settings.timers.over_time_limit;
    let over = records
        .partition_of(job)
        .over_time_limit
        .unwrap_or(of_cluster);
    Some(end_of(job) + over.finite()?)
}

impl Deadlines {
    pub(super) fn rebuild(records: &Records, timing: Timing) -> Self {
        let mut deadlines = Self {
            latency: timing.latency,
            ends: Ends::new(),
            warnings: BTreeSet::new(),
        };
        for job in records.jobs.select(|job| job.state == JobState::Running) {
            deadlines.add(job);
        }
        deadlines
    }

    pub(super) fn check(&self, rebuilt: &Self, now: Time) -> Checked {
        consistency::none("list of ends", self.ends.difference(&rebuilt.ends))?;
        // A job that may run on for ever past its limit is no longer watched.
        let missing = rebuilt.ends.difference(&self.ends);
        consistency::none("list of ends", missing.filter(|(end, _)| *end > now))?;
        consistency::none(
            "list of signals",
            self.warnings.symmetric_difference(&rebuilt.warnings),
        )
    }

    pub(super) fn on_change(&mut self, cx: &mut Cx, change: &Change) {
        if let ChangeKind::Shrunk { .. } = change.kind {
            return;
        }
        let job = &cx.records.jobs[change.job];
        if let (JobState::Running, Some(old_end)) = (change.old_state, change.old_end) {
            self.remove(job, old_end);
            if self.ends.first().is_none_or(|(end, _)| *end == Time::MAX) {
                cx.timers.disarm(ControllerTimer::Limits);
            }
        }
        if job.state == JobState::Running {
            self.add(job);
            self.arm_timer(cx);
        }
    }

    fn add(&mut self, job: &Job) {
        self.ends.insert((end_of(job), job.id));
        if !job.warned
            && job.time_limit.finite().is_some()
            && let Some(time) = warning_time(job, end_of(job))
        {
            self.warnings.insert((time, job.id));
        }
    }

    fn remove(&mut self, job: &Job, end: Time) {
        if !self.ends.remove(&(end, job.id)) {
            self.ends.remove(&(Time::MAX, job.id));
        }
        if let Some(time) = warning_time(job, end) {
            self.warnings.remove(&(time, job.id));
        }
    }

    pub fn arm_timer(&self, cx: &mut Cx) {
        let first_of = |set: &Ends| set.first().map_or(Time::MAX, |(time, _)| *time);
        let first = first_of(&self.ends).min(first_of(&self.warnings));
        if first == Time::MAX {
            return;
        }
        let due = if self.latency == Latency::None && first > cx.now {
            first
        } else {
            first
                .tick_from(LIMIT_TICK)
                .max(cx.now.tick_after(LIMIT_TICK))
        };
        cx.timers.arm(ControllerTimer::Limits, due);
    }

    pub fn ends(&self) -> &Ends {
        &self.ends
    }

    /// Takes out the next job whose `--signal` is due.
    pub fn take_due_warning(&mut self, now: Time) -> Option<JobId> {
        let &(due, id) = self.warnings.first()?;
        if due > now {
            return None;
        }
        self.warnings.pop_first();
        Some(id)
    }

    /// The running jobs that have reached their end.
    pub fn reached(&self, now: Time) -> Vec<JobId> {
        let due = self.ends.iter().take_while(|(end, _)| *end <= now);
        due.map(|(_, id)| *id).collect()
    }

    pub fn stop_watching(&mut self, job: &Job) {
        self.ends.remove(&(end_of(job), job.id));
    }
}
