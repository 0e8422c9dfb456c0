//! Recorded jobs: Standard Workload Format traces and `sacct -P` dumps.

mod lines;
mod options;
mod plan;
mod replay;
mod sacct;
mod swf;

use std::fs::File;
use std::io::Read;
use std::path::Path;

use indexmap::{IndexMap, IndexSet};
use jiff::Timestamp;
use rustc_hash::{FxBuildHasher, FxHashSet};

use crate::base::span::Span;
use crate::base::units::Limit;
use crate::base::{Exit, InputError, Tres};
use crate::config::Memory;
use crate::records::JobState;

pub use replay::{Original, Replay};

const MAX_JOBS: usize = 10_000_000;
const MAX_REQUESTS: usize = 200_000;
/// How far into a file its first job or header must come, not counting comments and blank lines.
const MAX_PREAMBLE: usize = 100;

type Names = IndexSet<String, FxBuildHasher>;

#[derive(Default)]
pub struct Trace {
    /// In order of submission.
    jobs: Vec<TraceJob>,
    requests: IndexSet<TraceRequest, FxBuildHasher>,
    /// The names of users, partitions, accounts and QOS.
    names: Names,
    job_names: Names,
    /// The records that cannot be replayed, by cause.
    pub unusable: IndexMap<&'static str, Unusable>,
    /// `None` for a dump, which does not describe its machine.
    machine: Option<swf::Machine>,
    /// The date at which `TraceJob::submit` is zero, in seconds since 1970.
    epoch: i64,
}

#[derive(Clone, Copy, Debug, serde::Serialize)]
pub struct Unusable {
    pub count: u64,
    pub first_line: usize,
}

/// One record. A job that was requeued has one for each run.
struct TraceJob {
    /// As it was recorded, such as `12_3`. It is empty if the dump has no ids.
    id: Box<str>,
    /// An index into `Trace::job_names`.
    name: Option<u32>,
    submit: i64,
    /// An index into `Trace::requests`.
    request: u32,
    limit: Option<Limit>,
    course: Course,
    state: Option<JobState>,
    exit: Exit,
    predecessor: Option<Predecessor>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Course {
    /// It ran for so many seconds.
    Ran(u32),
    /// It left the queue after so many seconds, and never started.
    Waited(u32),
}

/// The job whose end a job's user waited for, before thinking for a while and submitting it.
#[derive(Clone, Copy)]
struct Predecessor {
    id: u32,
    think_seconds: u32,
}

/// What a job asks for, but for time. Names are indices into `Trace::names`.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
struct TraceRequest {
    cpus: u32,
    nodes: Option<u32>,
    /// `nodes` is only the least that it asked for.
    may_need_more_nodes: bool,
    /// Where the record says what its memory is counted by. Otherwise it is among the totals.
    memory: Option<Memory>,
    /// Memory, GRES and licences.
    totals: Tres,
    /// The totals are those of a request of this size, and not of what the job came to hold.
    totals_for: Option<Size>,
    /// It was never eligible to start.
    is_held: bool,
    user: Option<u32>,
    partition: Option<u32>,
    account: Option<u32>,
    qos: Option<u32>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Size {
    cpus: u32,
    nodes: u32,
}

/// What a record turned out to be.
enum Row {
    Job(TraceJob),
    /// A comment, a header or a step.
    Other,
    Unusable(&'static str),
}

enum Format {
    Swf(swf::Reader),
    Sacct(Box<sacct::Dump>),
}

impl Trace {
    /// Reads either format, plain or gzip.
    pub fn load(path: &Path) -> Result<Self, InputError> {
        let file =
            File::open(path).map_err(|error| InputError::new(format!("cannot read: {error}")));
        file.and_then(Self::read)
            .map_err(|error| error.in_file(path))
    }

    pub fn read(source: impl Read) -> Result<Self, InputError> {
        let mut trace = Self::default();
        let mut format = None;
        let mut preamble = 0;
        lines::visit(source, |number, line| {
            if format.is_none() {
                format = trace.recognise(line)?;
                preamble += usize::from(!line.starts_with(';'));
            }
            match &mut format {
                Some(Format::Swf(reader)) => reader.read(number, line, &mut trace),
                Some(Format::Sacct(dump)) => dump.read(number, line, &mut trace),
                None if preamble > MAX_PREAMBLE => Err(unknown_format()),
                None => Ok(()),
            }
        })?;
        match format.ok_or_else(unknown_format)? {
            Format::Swf(reader) => reader.close(&mut trace)?,
            Format::Sacct(mut dump) => dump.close(&mut trace)?,
        }
        trace.finish()
    }

    fn recognise(&mut self, line: &str) -> Result<Option<Format>, InputError> {
        if swf::is_record(line) {
            self.machine.get_or_insert_default();
            return Ok(Some(Format::Swf(swf::Reader::default())));
        }
        if line.starts_with(';') {
            swf::header(line, self)?;
            return Ok(None);
        }
        let dump = sacct::Dump::of_header(line)?;
        Ok(dump.map(|dump| Format::Sacct(Box::new(dump))))
    }

    fn add(&mut self, row: Row, line: usize) -> Result<(), InputError> {
        match row {
            Row::Job(job) => self.jobs.push(job),
            Row::Unusable(cause) => {
                let first = Unusable {
                    count: 0,
                    first_line: line,
                };
                self.unusable.entry(cause).or_insert(first).count += 1;
            }
            Row::Other => {}
        }
        if self.jobs.len() > MAX_JOBS || self.requests.len() > MAX_REQUESTS {
            let limits =
                format!("the limit is {MAX_JOBS} jobs, with {MAX_REQUESTS} different requests");
            return Err(InputError::new(format!("too long a trace: {limits}"))
                .with_fix("replay a shorter period"));
        }
        Ok(())
    }

    /// Puts the jobs in order, and moves time zero to the first of them.
    fn finish(mut self) -> Result<Self, InputError> {
        self.jobs.sort_by_key(|job| job.submit);
        let (Some(&TraceJob { submit: first, .. }), Some(last)) =
            (self.jobs.first(), self.jobs.last())
        else {
            if self.unusable.is_empty() {
                return Err(InputError::new("there are no jobs in it")
                    .with_fix("rows whose JobID has a dot are steps, and are passed over"));
            }
            return Ok(self);
        };
        if last.submit - first > Span::MAX.0.as_secs() as i64 {
            return Err(InputError::new("its submit times span more than 100 years"));
        }
        for job in &mut self.jobs {
            job.submit -= first;
        }
        self.epoch += first;
        if self.machine.is_none() {
            self.drop_repeats();
        }
        Ok(self)
    }

    /// A job that spans two periods is in the dumps of both, which people then put end to end.
    fn drop_repeats(&mut self) {
        let mut seen = FxHashSet::default();
        let mut submit = 0;
        self.jobs.retain(|job| {
            if job.submit != submit {
                submit = job.submit;
                seen = FxHashSet::default();
            }
            job.id.is_empty() || seen.insert((job.id.clone(), job.request, job.course))
        });
    }

    pub fn unusable_count(&self) -> u64 {
        self.unusable.values().map(|cause| cause.count).sum()
    }

    pub fn job_count(&self) -> u64 {
        self.jobs.len() as u64
    }

    /// The date of the first submission, which is time zero.
    pub fn first_date(&self) -> Option<Timestamp> {
        Timestamp::from_second(self.epoch.max(0)).ok()
    }

    fn name(&mut self, name: &str) -> u32 {
        intern(&mut self.names, name)
    }

    fn job_name(&mut self, name: &str) -> u32 {
        intern(&mut self.job_names, name)
    }

    fn request(&mut self, request: TraceRequest) -> u32 {
        self.requests.insert_full(request).0 as u32
    }
}

fn intern(names: &mut Names, name: &str) -> u32 {
    let known = names.get_index_of(name);
    known.unwrap_or_else(|| names.insert_full(name.into()).0) as u32
}

fn unknown_format() -> InputError {
    InputError::new(
        "this is neither an SWF trace (18 numbers a line) nor a `sacct -P` dump with its header",
    )
    .with_fix(sacct::HOW_TO_DUMP)
}
