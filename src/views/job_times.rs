//! A job's times and limits. A span is in whole seconds, as Slurm counts.

use std::time::Duration;

use super::job::JobInfo;
use crate::base::Time;
use crate::base::units::Limit;
use crate::config::{PreemptMode, PreemptType};
use crate::records::Reason;

impl JobInfo<'_> {
    pub fn submit_time(self) -> Time {
        self.record.submit
    }

    /// When it became, or will become, eligible.
    pub fn eligible_time(self) -> Option<Time> {
        if self.record.reason == Reason::JobArrayTaskLimit {
            return None;
        }
        self.record.eligible.or(self.record.begin)
    }

    /// Since when its priority has grown with its age.
    pub fn accrue_time(self) -> Option<Time> {
        self.snapshot
            .records
            .accrue_time(self.record)
            .filter(|eligible| *eligible <= self.snapshot.now)
    }

    /// For a pending job, the start that is expected. One that ended without running has its end.
    pub fn start_time(self) -> Option<Time> {
        if !self.is_pending() {
            return self.record.start.or(self.record.end);
        }
        let now = self.snapshot.now;
        let begin = self.record.begin.filter(|begin| *begin > now);
        Some(self.record.start.or(begin)?.max(now))
    }

    /// For a job that has not ended, the end that is expected.
    pub fn end_time(self) -> Option<Time> {
        if self.is_pending() {
            Some(self.start_time()? + self.time_limit().finite()?)
        } else if self.is_endless() {
            None
        } else {
            self.record.end
        }
    }

    /// It has a start, but nothing that would end it.
    pub fn is_endless(self) -> bool {
        !self.base_state().has_ended()
            && self.start_time().is_some()
            && self.time_limit() == Limit::Unlimited
            && self.preempt_time().is_none()
    }

    /// When the run ended whose nodes have yet to report.
    pub fn completing_since(self) -> Time {
        self.record.end.unwrap_or(self.record.submit)
    }

    pub fn deadline(self) -> Option<Time> {
        self.record.deadline
    }

    pub fn time_limit(self) -> Limit {
        self.record.time_limit
    }

    pub fn time_min(self) -> Option<Duration> {
        self.record.terms.time_min
    }

    /// For how long it has run, not counting suspensions.
    pub fn run_seconds(self) -> u64 {
        self.record.elapsed(self.snapshot.now)
    }

    /// For how long it waited, or has waited so far.
    pub fn pending_seconds(self) -> u64 {
        let start = if self.is_pending() {
            None
        } else {
            self.start_time()
        };
        start
            .unwrap_or(self.snapshot.now)
            .secs_since(self.submit_time())
    }

    /// When it was last suspended or resumed.
    pub fn suspend_time(self) -> Option<Time> {
        self.record.suspend_time
    }

    /// For how long it had run by [`JobInfo::suspend_time`].
    pub fn pre_suspend_seconds(self) -> u64 {
        self.suspend_time()
            .map_or(0, |time| self.record.elapsed(time))
    }

    pub fn preempt_time(self) -> Option<Time> {
        self.record.preempt_time
    }

    /// When its exempt time is over, for a job that can be preempted at all.
    pub fn preemptable_time(self) -> Option<Time> {
        self.run()?;
        let preempt = &self.snapshot.config.settings.preempt;
        let own_mode = if preempt.by == PreemptType::Qos {
            let qos = self.snapshot.records.accounts.qos(self.qos());
            qos.and_then(|qos| qos.preempt_mode)
        } else {
            self.partition().preempt_mode
        };
        if own_mode.unwrap_or(preempt.mode) == PreemptMode::Off {
            return None;
        }
        self.record.preempt_eligible
    }

    pub fn last_sched_evaluation(self) -> Time {
        self.record.last_considered
    }
}
