//! One record of a dump: its times, and how the job ended.

use std::borrow::Cow;
use std::time::Duration;

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;

use super::columns::{Column, Columns};
use crate::base::units::Limit;
use crate::base::{Exit, InputError, Signal};
use crate::records::JobState;
use crate::workload::trace::{Course, Trace, TraceJob, TraceRequest};

/// Why a record gives no job.
pub enum Unread {
    Unusable(&'static str),
    Bad(InputError),
}

impl From<&'static str> for Unread {
    fn from(cause: &'static str) -> Self {
        Self::Unusable(cause)
    }
}

/// What `State` shows for a job that has ended. dryrack has no state of its own for the last three.
const END_STATES: [(&str, JobState); 12] = [
    ("COMPLETED", JobState::Completed),
    ("FAILED", JobState::Failed),
    ("CANCELLED", JobState::Cancelled),
    ("TIMEOUT", JobState::Timeout),
    ("OUT_OF_MEMORY", JobState::OutOfMemory),
    ("NODE_FAIL", JobState::NodeFail),
    ("PREEMPTED", JobState::Preempted),
    ("REQUEUED", JobState::Requeued),
    ("DEADLINE", JobState::Deadline),
    ("BOOT_FAIL", JobState::NodeFail),
    ("REVOKED", JobState::Cancelled),
    ("RESIZING", JobState::Completed),
];

pub struct Record<'a> {
    columns: &'a Columns,
    cells: Vec<Cow<'a, str>>,
}

impl<'a> Record<'a> {
    pub fn new(columns: &'a Columns, text: &'a str) -> Option<Self> {
        let cells = columns.cells(text)?;
        Some(Self { columns, cells })
    }

    fn cell(&self, column: Column) -> Option<&str> {
        Some(self.cells[self.columns.index(column)?].trim())
    }

    /// The first of these columns that says something.
    pub fn get(&self, columns: &[Column]) -> Option<&str> {
        let mut cells = columns.iter().filter_map(|&column| self.cell(column));
        cells.find(|cell| !["", "None", "Unknown"].contains(cell))
    }

    pub fn is_step(&self) -> bool {
        self.id().contains('.')
    }

    fn id(&self) -> &str {
        let id = self.get(&[Column::JobId, Column::JobIdRaw]);
        id.unwrap_or_default()
    }

    pub fn job(&self, mut request: TraceRequest, trace: &mut Trace) -> Result<TraceJob, Unread> {
        let mut submit = self.date(Column::Submit)?.ok_or("no submit time")?;
        let eligible = self.date(Column::Eligible)?;
        let state = self.state()?;
        let run_seconds = self.run_seconds()?;
        let course = if self.has_started(state, run_seconds) {
            // A job that waited for another, or for its begin time, did not compete until then.
            submit = submit.max(eligible.unwrap_or(submit));
            Course::Ran(run_seconds.ok_or("no run time")?)
        } else {
            let end = self.date(Column::End)?.unwrap_or(submit);
            let queued = match eligible {
                Some(eligible) => eligible.max(submit),
                None if self.columns.has(Column::Eligible) => end,
                None => submit,
            };
            request.may_need_more_nodes = true;
            request.is_held = queued >= end;
            if !request.is_held {
                submit = queued;
            }
            Course::Waited((end - submit).try_into().unwrap_or(0))
        };
        if request.cpus == 0 && matches!(course, Course::Ran(_)) {
            return Err("no CPU count".into());
        }
        request.cpus = request.cpus.max(1);
        Ok(TraceJob {
            id: self.id().into(),
            name: self.cell(Column::JobName).map(|name| trace.job_name(name)),
            submit,
            request: trace.request(request),
            limit: self.limit()?,
            course,
            state,
            exit: self.exit(),
            predecessor: None,
        })
    }

    fn state(&self) -> Result<Option<JobState>, Unread> {
        let Some(text) = self.get(&[Column::State]) else {
            return Ok(None);
        };
        // Such as `CANCELLED by 1001`, or `OUT_OF_ME+` from a column that was too narrow.
        let word = text.split([' ', '+']).next().unwrap_or(text);
        let word = word.to_ascii_uppercase();
        if ["RUNNING", "SUSPENDED", "COMPLETING"].contains(&word.as_str()) {
            return Err("a job that was still running".into());
        }
        if word == "PENDING" {
            return Err("a job that was still waiting".into());
        }
        let is_cut = text.ends_with('+');
        let known = END_STATES
            .iter()
            .find(|(name, _)| *name == word || (is_cut && name.starts_with(&word)));
        Ok(Some(known.ok_or("a state that is not known")?.1))
    }

    /// Older releases give a job that is cancelled while it waits a start, which is its end.
    fn has_started(&self, state: Option<JobState>, run_seconds: Option<u32>) -> bool {
        if run_seconds.is_some_and(|seconds| seconds > 0) {
            return true;
        }
        if self.columns.has(Column::Start) && self.get(&[Column::Start]).is_none() {
            return false;
        }
        let may_end_unstarted = matches!(
            state,
            Some(JobState::Cancelled | JobState::Deadline | JobState::NodeFail)
        );
        !may_end_unstarted || self.get(&[Column::AllocTres]).is_some()
    }

    /// Seconds since 1970.
    fn date(&self, column: Column) -> Result<Option<i64>, Unread> {
        let Some(text) = self.get(&[column]) else {
            return Ok(None);
        };
        if let Some(seconds) = unix_seconds(text) {
            return Ok(Some(seconds));
        }
        let cause = format!(
            "`{}` is not a date that can be read only one way",
            text.escape_debug()
        );
        let fix = "write dates as 2026-01-31T09:00:00: dump with SLURM_TIME_FORMAT unset";
        Err(Unread::Bad(InputError::new(cause).with_fix(fix)))
    }

    fn run_seconds(&self) -> Result<Option<u32>, Unread> {
        let seconds = if let Some(raw) = self.get(&[Column::ElapsedRaw]) {
            whole_number(raw)
        } else if let Some(text) = self.get(&[Column::Elapsed]) {
            clock(text)
        } else if let Some((start, end)) = self.date(Column::Start)?.zip(self.date(Column::End)?) {
            (end - start).try_into().ok()
        } else {
            return Ok(None);
        };
        Ok(Some(seconds.ok_or("a run time that cannot be read")?))
    }

    /// `None` leaves it to the partition.
    fn limit(&self) -> Result<Option<Limit>, Unread> {
        let Some(text) = self.get(&[Column::TimelimitRaw, Column::Timelimit]) else {
            return Ok(None);
        };
        if text.starts_with(char::is_alphabetic) {
            return Ok(Limit::parse(text));
        }
        let seconds = if self.get(&[Column::TimelimitRaw]).is_some() {
            whole_number(text).and_then(|minutes| minutes.checked_mul(60))
        } else {
            clock(text)
        };
        Ok(match seconds.ok_or("a time limit that cannot be read")? {
            0 => None,
            seconds => Some(Limit::Finite(Duration::from_secs(seconds.into()))),
        })
    }

    /// From `CODE:SIGNAL`.
    fn exit(&self) -> Exit {
        let text = self.get(&[Column::ExitCode]).unwrap_or_default();
        let (code, signal) = text.split_once(':').unwrap_or((text, "0"));
        match signal.parse() {
            Ok(signal @ 1..) => Exit::Signal(Signal(signal)),
            _ => Exit::Code(code.parse().unwrap_or(0)),
        }
    }
}

/// A date without an offset is taken as UTC.
fn unix_seconds(text: &str) -> Option<i64> {
    // A shorter number, such as 20260131, is not a count of seconds.
    const FIRST_OF_NINE_DIGITS: u32 = 100_000_000;
    if let Ok(seconds @ FIRST_OF_NINE_DIGITS..) = text.parse::<u32>() {
        return Some(seconds.into());
    }
    if let Ok(instant) = text.parse::<Timestamp>() {
        return Some(instant.as_second());
    }
    let civil: DateTime = text.parse().ok()?;
    Some(TimeZone::UTC.to_timestamp(civil).ok()?.as_second())
}

/// A spreadsheet may have added `.0`.
fn whole_number(text: &str) -> Option<u32> {
    text.strip_suffix(".0").unwrap_or(text).parse().ok()
}

/// `[D-]HH:MM:SS` or `MM:SS` in seconds. A bare number could be either seconds or minutes.
fn clock(text: &str) -> Option<u32> {
    if !text.contains(':') {
        return None;
    }
    Limit::parse(text)?.finite()?.as_secs().try_into().ok()
}
