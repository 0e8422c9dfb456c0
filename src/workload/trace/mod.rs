//! Recorded jobs: Standard Workload Format traces and `sacct -P` dumps.

mod lines;
mod sacct;
mod submit;
mod swf;

use std::fs::File;
use std::io::Read;
use std::path::Path;

use indexmap::{IndexMap, IndexSet};
use jiff::Timestamp;
use rustc_hash::FxBuildHasher;

use crate::base::span::Span;
use crate::base::{Exit, InputError};

const MAX_JOBS: usize = 10_000_000;
const MAX_REQUESTS: usize = 200_000;
/// How far into a file its first job or header must come, not counting comments and blank lines.
const MAX_PREAMBLE: usize = 100;

#[derive(Default)]
pub struct Trace {
    /// In order of submission.
    jobs: Vec<Job>,
    requests: IndexSet<Request, FxBuildHasher>,
    /// The names of users, partitions, accounts and QOS.
    names: IndexSet<String, FxBuildHasher>,
    /// The records that cannot be replayed, by cause.
    pub unusable: IndexMap<&'static str, Unusable>,
    /// `None` for a dump, which does not describe its machine.
    machine: Option<swf::Machine>,
    /// The date at which `Job::submit` is zero, in seconds since 1970.
    epoch: i64,
}

#[derive(Clone, Copy, Debug, serde::Serialize)]
pub struct Unusable {
    pub count: u64,
    pub first_line: usize,
}

#[derive(Clone, Copy)]
struct Job {
    submit: i64,
    /// Its place in `Trace::requests`.
    request: u32,
    seconds: u32,
    limit_seconds: Option<u32>,
    exit: Exit,
}

/// What a job asks for, but for time. Names are places in `Trace::names`.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
struct Request {
    cpus: u32,
    nodes: Option<u32>,
    memory: Option<crate::config::Memory>,
    gpus_per_node: u32,
    user: Option<u32>,
    partition: Option<u32>,
    account: Option<u32>,
    qos: Option<u32>,
}

/// What a line turned out to be.
enum Row {
    Job(Job),
    /// A comment, a header or a step.
    Other,
    Unusable(&'static str),
}

enum Format {
    Swf,
    Sacct(sacct::Columns),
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
        let (mut trace, mut format, mut preamble) = (Self::default(), None, 0);
        lines::for_each(source, |number, line| {
            if format.is_none() {
                format = trace.recognise(line)?;
                preamble += usize::from(!line.starts_with(';'));
            }
            match &format {
                Some(Format::Swf) => {
                    swf::row(line, &mut trace).map(|row| trace.add(row, number))?
                }
                Some(Format::Sacct(columns)) => columns
                    .row(line, &mut trace)
                    .map(|row| trace.add(row, number))?,
                None if preamble > MAX_PREAMBLE => Err(unknown_format()),
                None => Ok(()),
            }
        })?;
        if format.is_none() {
            return Err(unknown_format());
        }
        trace.finish()
    }

    fn recognise(&mut self, line: &str) -> Result<Option<Format>, InputError> {
        if swf::is_record(line) {
            self.machine.get_or_insert_default();
            return Ok(Some(Format::Swf));
        }
        if line.starts_with(';') {
            return swf::header(line, self).map(|()| None);
        }
        Ok(sacct::Columns::of_header(line)?.map(Format::Sacct))
    }

    fn add(&mut self, row: Row, line: usize) -> Result<(), InputError> {
        match row {
            Row::Job(job) => self.jobs.push(job),
            Row::Unusable(cause) => {
                self.unusable
                    .entry(cause)
                    .or_insert(Unusable {
                        count: 0,
                        first_line: line,
                    })
                    .count += 1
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
        let (Some(&Job { submit: first, .. }), Some(last)) = (self.jobs.first(), self.jobs.last())
        else {
            return Err(match self.unusable.first() {
                Some((cause, unusable)) => {
                    InputError::new(format!("no record can be replayed: this one has {cause}"))
                        .at_line(unusable.first_line)
                }
                None => InputError::new("there are no jobs in it"),
            });
        };
        if last.submit - first > Span::MAX.0.as_secs() as i64 {
            return Err(InputError::new("its submit times span more than 100 years"));
        }
        self.jobs.iter_mut().for_each(|job| job.submit -= first);
        self.epoch += first;
        Ok(self)
    }

    pub fn job_count(&self) -> u64 {
        self.jobs.len() as u64
    }

    /// The date of the first submission, which is time zero.
    pub fn first_date(&self) -> Option<Timestamp> {
        Timestamp::from_second(self.epoch.max(0)).ok()
    }

    fn name(&mut self, name: &str) -> u32 {
        self.names
            .get_index_of(name)
            .unwrap_or_else(|| self.names.insert_full(name.into()).0) as u32
    }

    fn request(&mut self, request: Request) -> u32 {
        self.requests.insert_full(request).0 as u32
    }
}

fn unknown_format() -> InputError {
    InputError::new(
        "this is neither an SWF trace (18 numbers a line) nor a `sacct -P` dump with its header",
    )
    .with_fix(sacct::HOW_TO_DUMP)
}
