//! The Standard Workload Format of the Parallel Workloads Archive.

use std::collections::BTreeMap;
use std::time::Duration;

use super::{Course, Predecessor, Row, Trace, TraceJob, TraceRequest};
use crate::base::units::Limit;
use crate::base::{Exit, InputError};
use crate::config::{Config, Inline};
use crate::records::JobState;
use crate::release::Release;

const FIELDS: usize = 18;
const NUMBER: usize = 0;
const SUBMIT: usize = 1;
const WAIT: usize = 2;
const RUN_TIME: usize = 3;
const ALLOCATED_CPUS: usize = 4;
const REQUESTED_CPUS: usize = 7;
const REQUESTED_TIME: usize = 8;
const STATUS: usize = 10;
const USER: usize = 11;
const PRECEDING_JOB: usize = 16;
const THINK_TIME: usize = 17;

/// The statuses of the parts of a job that was swapped out, which has a line for the whole too.
const PARTIAL: std::ops::RangeInclusive<i64> = 2..=4;
const CANCELLED: i64 = 5;

/// `MaxNodes` and `MaxProcs`.
#[derive(Clone, Copy, Default)]
pub struct Machine {
    nodes: Option<u32>,
    cpus: Option<u32>,
}

/// Exactly the format's fields.
fn fields(line: &str) -> Option<[&str; FIELDS]> {
    let mut words = line.split_ascii_whitespace();
    let fields = std::array::from_fn(|_| words.next().unwrap_or_default());
    (!fields[FIELDS - 1].is_empty() && words.next().is_none_or(|rest| rest.starts_with(';')))
        .then_some(fields)
}

/// Some traces have fractions of seconds.
fn number(field: &str) -> Option<i64> {
    let rounded = || {
        field
            .parse::<f64>()
            .ok()
            .filter(|value| value.is_finite())
            .map(|value| value.round() as i64)
    };
    field
        .parse()
        .ok()
        .or_else(rounded)
        .filter(|value: &i64| value.unsigned_abs() <= u32::MAX.into())
}

pub fn is_record(line: &str) -> bool {
    fields(line).is_some_and(|fields| fields.iter().all(|field| field.parse::<f64>().is_ok()))
}

pub fn header(line: &str, trace: &mut Trace) -> Result<(), InputError> {
    let Some((key, value)) = line.trim_start_matches(';').split_once(':') else {
        return Ok(());
    };
    let key = key.trim();
    let value = || {
        let first = value.split_whitespace().next().and_then(number);
        first.ok_or_else(|| InputError::new(format!("`{key}` must be a whole number")))
    };
    match key.to_ascii_lowercase().as_str() {
        "maxnodes" => trace.machine.get_or_insert_default().nodes = positive(value()?),
        "maxprocs" => trace.machine.get_or_insert_default().cpus = positive(value()?),
        "unixstarttime" => trace.epoch = value().unwrap_or(0),
        _ => {}
    }
    Ok(())
}

/// The format has -1 for what is unknown.
fn positive(value: i64) -> Option<u32> {
    u32::try_from(value).ok().filter(|value| *value > 0)
}

#[derive(Default)]
pub struct Reader {
    /// The first line of each job that ran in parts, by its number.
    parts: BTreeMap<i64, usize>,
    /// The numbers on all other lines.
    wholes: Vec<i64>,
}

impl Reader {
    pub fn read(&mut self, at: usize, line: &str, trace: &mut Trace) -> Result<(), InputError> {
        if line.trim_start().starts_with(';') {
            return Ok(());
        }
        let Some(fields) = fields(line) else {
            return trace.add(Row::Unusable("not 18 fields"), at);
        };
        let id = number(fields[NUMBER]).unwrap_or(-1);
        if number(fields[STATUS]).is_some_and(|status| PARTIAL.contains(&status)) {
            self.parts.entry(id).or_insert(at);
            return Ok(());
        }
        self.wholes.push(id);
        let row = job(&fields, trace).map_or_else(Row::Unusable, Row::Job);
        trace.add(row, at)
    }

    pub fn close(mut self, trace: &mut Trace) -> Result<(), InputError> {
        for id in self.wholes {
            self.parts.remove(&id);
        }
        for line in itertools::sorted(self.parts.into_values()) {
            trace.add(Row::Unusable("parts but no line for the whole job"), line)?;
        }
        Ok(())
    }
}

fn job(fields: &[&str; FIELDS], trace: &mut Trace) -> Result<TraceJob, &'static str> {
    let field = |at: usize| number(fields[at]).ok_or("a field that is not a number, or too large");
    // Fields that a job can do without count as unknown if they cannot be read.
    let optional = |at: usize| u32::try_from(number(fields[at])?).ok();
    let submit = field(SUBMIT)?;
    if submit < 0 {
        return Err("no submit time");
    }
    let run_time = field(RUN_TIME)?;
    let cpus = positive(field(REQUESTED_CPUS)?).or(positive(field(ALLOCATED_CPUS)?));
    let mut limit = positive(field(REQUESTED_TIME)?);
    let mut request = TraceRequest {
        cpus: cpus.unwrap_or(1),
        ..TraceRequest::default()
    };
    let mut state = None;
    let course = if field(STATUS)? == CANCELLED && run_time <= 0 {
        let waited = optional(WAIT).unwrap_or(0);
        request.is_held = waited == 0 || cpus.is_none();
        state = Some(JobState::Cancelled);
        Course::Waited(waited)
    } else {
        let seconds = u32::try_from(run_time).map_err(|_| "no run time")?;
        if cpus.is_none() {
            return Err("no processor count");
        }
        limit = limit.or(Some(seconds.max(1)));
        Course::Ran(seconds)
    };
    if !fields[USER].starts_with('-') {
        request.user = Some(trace.name(fields[USER]));
    }
    Ok(TraceJob {
        id: fields[NUMBER].into(),
        name: None,
        submit,
        request: trace.request(request),
        limit: limit.map(|seconds| Limit::Finite(Duration::from_secs(seconds.into()))),
        course,
        state,
        exit: Exit::SUCCESS,
        predecessor: optional(PRECEDING_JOB).map(|id| Predecessor {
            id,
            think_seconds: optional(THINK_TIME).unwrap_or(0),
        }),
    })
}

impl Trace {
    /// The machine that the header describes, or else the best stand-in and a warning.
    pub fn cluster(&self, release: Release) -> Result<Config, InputError> {
        let Some(Machine { nodes, cpus }) = self.machine else {
            let mut config = Config::built_in(release)?;
            config.warnings.push(
                "a dump does not describe its cluster, so the built-in one serves: see --cluster"
                    .into(),
            );
            return Ok(config);
        };
        let widest = || {
            self.requests
                .iter()
                .map(|request| request.cpus)
                .max()
                .unwrap_or(1)
        };
        let total = cpus.or(nodes).unwrap_or_else(widest);
        let conf = conf(nodes.unwrap_or(total).min(total), total);
        let mut config = Config::inline(
            &Inline {
                conf,
                ..Inline::default()
            },
            ".".as_ref(),
            release,
        )
        .map_err(|error| {
            InputError::new(format!(
                "cannot build its machine of {total} processors: {}",
                error.cause
            ))
        })?;
        if cpus.or(nodes).is_none() {
            let guess = format!(
                "the header has no MaxProcs, so the cluster is as wide as the widest job: {total} CPUs"
            );
            config.warnings.push(guess);
        }
        Ok(config)
    }
}

/// Processors are all that counts, and the first nodes take those that are left over.
fn conf(nodes: u32, cpus: u32) -> String {
    let (each, larger) = (cpus / nodes, cpus % nodes);
    let mut conf =
        "SelectType=select/cons_tres\nSelectTypeParameters=CR_Core\nTaskPlugin=task/affinity\n\
        SchedulerType=sched/backfill\nMaxJobCount=10000000\n"
            .to_owned();
    for (first, last, cores) in [
        (1, larger, each.saturating_add(1)),
        (larger + 1, nodes, each),
    ] {
        if first <= last {
            conf += &format!(
                "NodeName=n[{first}-{last}] Sockets=1 CoresPerSocket={cores} ThreadsPerCore=1\n"
            );
        }
    }
    conf + "PartitionName=all Nodes=ALL Default=YES\n"
}
