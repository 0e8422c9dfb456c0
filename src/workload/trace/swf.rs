//! The Standard Workload Format of the Parallel Workloads Archive.

use super::{Job, Request, Row, Trace};
use crate::base::{Exit, InputError};
use crate::config::{Config, Inline};
use crate::release::Release;

const FIELDS: usize = 18;
const SUBMIT: usize = 1;
const RUN_TIME: usize = 3;
const ALLOCATED_CPUS: usize = 4;
const REQUESTED_CPUS: usize = 7;
const REQUESTED_TIME: usize = 8;
const STATUS: usize = 10;
const USER: usize = 11;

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

pub fn row(line: &str, trace: &mut Trace) -> Result<Row, InputError> {
    if line.trim_start().starts_with(';') {
        return Ok(Row::Other);
    }
    let Some(fields) = fields(line) else {
        return Ok(Row::Unusable("not 18 fields"));
    };
    let wanted = [
        SUBMIT,
        RUN_TIME,
        ALLOCATED_CPUS,
        REQUESTED_CPUS,
        REQUESTED_TIME,
        STATUS,
    ]
    .map(|at| number(fields[at]));
    let [
        Some(submit),
        Some(seconds),
        Some(allocated),
        Some(requested),
        Some(limit),
        Some(status),
    ] = wanted
    else {
        return Ok(Row::Unusable("a field that is not a number, or too large"));
    };
    Ok(
        match (
            positive(seconds),
            positive(requested).or(positive(allocated)),
        ) {
            // The parts of a job that was swapped out, which has a line for the whole too.
            _ if (2..=4).contains(&status) => Row::Other,
            _ if submit < 0 => Row::Unusable("no submit time"),
            (None, _) => Row::Unusable("no run time"),
            (_, None) => Row::Unusable("no processor count"),
            (Some(seconds), Some(cpus)) => {
                let user = (!fields[USER].starts_with('-')).then(|| trace.name(fields[USER]));
                let request = trace.request(Request {
                    cpus,
                    user,
                    ..Request::default()
                });
                let limit_seconds = positive(limit).or(Some(seconds));
                Row::Job(Job {
                    submit,
                    request,
                    seconds,
                    limit_seconds,
                    exit: Exit::SUCCESS,
                })
            }
        },
    )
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
