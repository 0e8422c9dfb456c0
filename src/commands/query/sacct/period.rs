//! The period that `sacct` reports on, and whether a job falls in it.

use super::super::Outcome;
use super::super::options::Args;
use super::super::view::View;
use super::options::Opt;
use crate::base::Time;
use crate::records::JobState;
use crate::views::{AccountedJob, ShownState};

const BEFORE_ALL_JOBS: Time = Time::from_micros(i64::MIN);

/// It includes both ends. Slurm compares whole seconds.
#[derive(Clone, Copy)]
pub struct Period {
    from: Time,
    until: Time,
}

impl Period {
    /// The defaults depend on whether jobs or states are named.
    pub fn read(view: &View, args: &Args<Opt>) -> Outcome<Self> {
        let calendar = &view.records.calendar;
        let read = |text| {
            calendar
                .parse_last(text, view.now)
                .ok_or(format!("Invalid time specification (pos=0): {text}"))
        };
        let start = args.value(Opt::StartTime).map(read).transpose()?;
        let end = args.value(Opt::EndTime).map(read).transpose()?;
        let from = match start {
            Some(start) => start,
            None if args.has(Opt::Jobs) => BEFORE_ALL_JOBS,
            None if args.has(Opt::State) => view.now,
            None => calendar.midnight(view.now),
        };
        let until = match (end, start) {
            (Some(end), _) => end,
            (None, Some(start)) if args.has(Opt::State) => start,
            (None, _) => view.now,
        };
        if from.secs() > until.secs() {
            return Err(args.error(format!(
                "Start time ({}) requested is after end time ({}).",
                view.date(from),
                view.date(until)
            )));
        }
        Ok(Self {
            from,
            until: until.max(from),
        })
    }

    /// For `--truncate`. A time that has not come is the period's end.
    pub fn clamp(self, time: Option<Time>) -> Time {
        time.map_or(self.until, |time| time.clamp(self.from, self.until))
    }

    /// Whether something that began and ended so, if at all, reaches into the period.
    pub fn meets(self, start: Option<Time>, end: Option<Time>) -> bool {
        self.has_begun(start) && end.is_none_or(|end| end.secs() >= self.from.secs())
    }

    fn has_begun(self, start: Option<Time>) -> bool {
        start.is_some_and(|start| start.secs() <= self.until.secs())
    }

    /// Whether the job was in `state` at some time of the period.
    pub fn has_state(self, accounted: AccountedJob, state: ShownState) -> bool {
        let ShownState::Base(state) = state else {
            return false;
        };
        let AccountedJob {
            job, start, end, ..
        } = accounted;
        let lasts_until = |left: Option<Time>| match left {
            Some(left) => left.secs() > self.from.secs(),
            None => accounted.state == state,
        };
        match state {
            JobState::Pending => self.has_begun(job.eligible_time()) && lasts_until(start.or(end)),
            JobState::Running => accounted.has_run() && self.has_begun(start) && lasts_until(end),
            JobState::Suspended => {
                accounted.state == state
                    || job
                        .suspend_time()
                        .is_some_and(|time| time.secs() >= self.from.secs())
            }
            _ => accounted.state == state && self.meets(end, end),
        }
    }
}
