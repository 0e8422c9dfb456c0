//! What `sacct -P` prints, with its columns in any order.

use jiff::civil::DateTime;
use jiff::tz::TimeZone;

use super::{Job, Request, Row, Trace};
use crate::base::units::{Limit, parse_megabytes};
use crate::base::{Exit, InputError, Signal};
use crate::config::Memory;

pub const HOW_TO_DUMP: &str = "make a dump with: sacct -aXP -S 2026-01-01 \
    -o JobID,User,Account,Partition,QOS,Submit,Elapsed,Timelimit,NNodes,NCPUS,ReqTRES,State,ExitCode";

/// `--delimiter` and spreadsheets bring the last three.
const DELIMITERS: [char; 4] = ['|', '\t', ';', ','];
/// A job that timed out would have gone on for at least this long, which is past the next check of limits.
const OVERRUN_SECONDS: u32 = 60;

/// Each value that is read, and the columns that hold it, best first.
const ID: &[&str] = &["jobid", "jobidraw"];
const SUBMIT: &[&str] = &["submit"];
const RUN_TIME: &[&str] = &["elapsedraw", "elapsed", "end"];
const CPUS: &[&str] = &["ncpus", "alloccpus", "reqcpus"];
const NODES: &[&str] = &["nnodes", "allocnodes", "reqnodes"];
const TRES: &[&str] = &["alloctres", "reqtres"];

pub struct Columns {
    delimiter: char,
    /// In lower case.
    names: Vec<String>,
}

/// Why a row gives no job.
enum Unread {
    Unusable(&'static str),
    Bad(InputError),
}

impl From<&'static str> for Unread {
    fn from(cause: &'static str) -> Self {
        Self::Unusable(cause)
    }
}

impl Columns {
    /// `None` if the line is not a header.
    pub fn of_header(line: &str) -> Result<Option<Self>, InputError> {
        let split_at = |delimiter| Self {
            delimiter,
            names: split(line, delimiter)
                .iter()
                .map(|name| name.replace([' ', '_'], "").to_ascii_lowercase())
                .collect(),
        };
        let is_header =
            |columns: &Self| columns.names.len() > 1 && (columns.has(ID) || columns.has(SUBMIT));
        let Some(columns) = DELIMITERS.into_iter().map(split_at).find(is_header) else {
            return Ok(None);
        };
        let has_time =
            columns.has(&RUN_TIME[..2]) || (columns.has(&["start"]) && columns.has(&["end"]));
        let has_size = [CPUS, NODES, TRES].iter().any(|names| columns.has(names));
        let needs = [
            (columns.has(SUBMIT), "Submit"),
            (has_time, "Elapsed (or Start and End)"),
            (has_size, "NCPUS"),
        ];
        match needs.iter().find(|(is_there, _)| !is_there) {
            Some((_, name)) => {
                Err(InputError::new(format!("the dump has no column {name}")).with_fix(HOW_TO_DUMP))
            }
            None => Ok(Some(columns)),
        }
    }

    fn has(&self, names: &[&str]) -> bool {
        names.iter().any(|name| self.place(name).is_some())
    }

    fn place(&self, name: &str) -> Option<usize> {
        self.names.iter().position(|known| known == name)
    }

    pub fn row(&self, line: &str, trace: &mut Trace) -> Result<Row, InputError> {
        let mut cells = split(line, self.delimiter);
        // sacct does not escape a bar in a job's name.
        if let (Some(name), Some(surplus)) = (
            self.place("jobname"),
            cells.len().checked_sub(self.names.len()),
        ) {
            cells.drain(name..name + surplus);
        }
        let record = Record {
            columns: self,
            cells,
        };
        let is_header = record
            .get(SUBMIT)
            .is_some_and(|cell| cell.eq_ignore_ascii_case("submit"));
        let is_step = record.get(ID).is_some_and(|id| id.contains('.'));
        if is_header || is_step || record.cells.iter().all(|cell| cell.trim().is_empty()) {
            return Ok(Row::Other);
        }
        match record.job(trace) {
            Ok(job) => Ok(Row::Job(job)),
            Err(Unread::Unusable(cause)) => Ok(Row::Unusable(cause)),
            Err(Unread::Bad(error)) => Err(error),
        }
    }
}

/// A cell that is wholly in quotes may hold the delimiter.
fn split(line: &str, delimiter: char) -> Vec<&str> {
    let (mut cells, mut rest) = (Vec::new(), Some(line));
    while let Some(text) = rest {
        let quoted = text.strip_prefix('"').and_then(|text| {
            let ends_cell = |&(at, _): &(usize, &str)| {
                text[at + 1..].chars().next().is_none_or(|c| c == delimiter)
            };
            text.match_indices('"')
                .find(ends_cell)
                .map(|(at, _)| (&text[..at], text.get(at + 2..)))
        });
        let plain = || {
            text.split_once(delimiter)
                .map_or((text, None), |(cell, rest)| (cell, Some(rest)))
        };
        let (cell, after) = quoted.unwrap_or_else(plain);
        cells.push(cell);
        rest = after;
    }
    cells
}

struct Record<'a> {
    columns: &'a Columns,
    cells: Vec<&'a str>,
}

impl Record<'_> {
    /// The first of these columns that says something.
    fn get(&self, names: &[&str]) -> Option<&str> {
        let cells = names
            .iter()
            .filter_map(|name| self.cells.get(self.columns.place(name)?));
        cells
            .map(|cell| cell.trim())
            .find(|cell| !["", "None", "Unknown"].contains(cell))
    }

    fn job(&self, trace: &mut Trace) -> Result<Job, Unread> {
        if self.cells.len() != self.columns.names.len() {
            return Err("a different number of cells than the header".into());
        }
        let submit = self.date("submit")?.ok_or("no submit time")?;
        let state = self
            .get(&["state"])
            .unwrap_or_default()
            .to_ascii_uppercase();
        let state = state.split([' ', '+']).next().unwrap_or_default();
        let never_started = self.columns.has(&["start"]) && self.date("start")?.is_none();
        let mut seconds = self.seconds()?;
        match state {
            "RUNNING" | "SUSPENDED" => return Err("a job that was still running".into()),
            _ if never_started
                || state == "PENDING"
                || (state == "CANCELLED" && seconds == Some(0)) =>
            {
                return Err("a job that never started".into());
            }
            "TIMEOUT" => seconds = seconds.map(|seconds| seconds.saturating_add(OVERRUN_SECONDS)),
            _ => {}
        }
        let (seconds, limit_seconds) = (seconds.ok_or("no run time")?, self.limit_seconds()?);
        // A job that waited for another, or for its begin time, was not in the race until then.
        let submit = submit.max(self.date("eligible")?.unwrap_or(submit));
        let request = self.request(trace)?;
        Ok(Job {
            submit,
            request: trace.request(request),
            seconds,
            limit_seconds,
            exit: self.exit(state),
        })
    }

    /// Seconds since 1970, with the dump's zone taken as UTC.
    fn date(&self, name: &str) -> Result<Option<i64>, Unread> {
        let Some(text) = self.get(&[name]) else {
            return Ok(None);
        };
        let civil = || {
            Some(
                TimeZone::UTC
                    .to_timestamp(text.parse::<DateTime>().ok()?)
                    .ok()?
                    .as_second(),
            )
        };
        let seconds = text
            .parse::<u32>()
            .ok()
            .filter(|_| text.len() >= 9)
            .map(i64::from)
            .or_else(civil);
        seconds.map(Some).ok_or_else(|| {
            let error = InputError::new(format!(
                "`{}` is not a date that can be read only one way",
                text.escape_debug()
            ));
            Unread::Bad(
                error.with_fix(
                    "write dates as 2026-01-31T09:00:00: dump with SLURM_TIME_FORMAT unset",
                ),
            )
        })
    }

    fn seconds(&self) -> Result<Option<u32>, Unread> {
        match (self.get(&["elapsedraw"]), self.get(&["elapsed"])) {
            (Some(raw), _) => Ok(Some(
                raw.parse().map_err(|_| "a run time that cannot be read")?,
            )),
            (_, Some(text)) => Ok(Some(clock(text).ok_or("a run time that cannot be read")?)),
            _ => Ok(self
                .date("start")?
                .zip(self.date("end")?)
                .and_then(|(start, end)| (end - start).try_into().ok())),
        }
    }

    /// `None` leaves it to the partition.
    fn limit_seconds(&self) -> Result<Option<u32>, Unread> {
        let seconds = match (self.get(&["timelimitraw"]), self.get(&["timelimit"])) {
            (Some(word), _) | (None, Some(word)) if word.starts_with(char::is_alphabetic) => {
                return Ok(None);
            }
            (Some(minutes), _) => minutes
                .parse::<u32>()
                .ok()
                .and_then(|minutes| minutes.checked_mul(60)),
            (None, Some(text)) => clock(text),
            (None, None) => return Ok(None),
        };
        Ok(Some(seconds.ok_or("a time limit that cannot be read")?).filter(|seconds| *seconds > 0))
    }

    fn exit(&self, state: &str) -> Exit {
        let code = self
            .get(&["exitcode"])
            .and_then(|text| text.split(':').next()?.parse().ok())
            .unwrap_or(0);
        match state {
            "CANCELLED" => Exit::Signal(Signal::TERM),
            "FAILED" | "OUT_OF_MEMORY" | "OUT_OF_ME" => Exit::Code(code.max(1)),
            "" => Exit::Code(code),
            _ => Exit::SUCCESS,
        }
    }

    fn tres(&self, name: &str) -> Option<&str> {
        self.get(TRES)?
            .split(',')
            .find_map(|item| item.trim().strip_prefix(name)?.strip_prefix('='))
    }

    fn count(&self, columns: &[&str], tres: &str) -> Result<Option<u32>, Unread> {
        let text = columns
            .iter()
            .filter_map(|name| self.get(&[name]))
            .find(|text| *text != "0")
            .or(self.tres(tres));
        let count = text.map(|text| scaled(text, "K").and_then(|count| count.try_into().ok()));
        Ok(count
            .map(|count| count.ok_or("a count that cannot be read"))
            .transpose()?
            .filter(|count| *count > 0))
    }

    fn request(&self, trace: &mut Trace) -> Result<Request, Unread> {
        let nodes = self.count(NODES, "node")?;
        let cpus = self.count(CPUS, "cpu")?.max(nodes).ok_or("no CPU count")?;
        let mut name = |columns: &[&str]| self.get(columns).map(|name| trace.name(name));
        Ok(Request {
            cpus,
            nodes,
            memory: self.memory(nodes, cpus)?,
            gpus_per_node: self
                .count(&[], "gres/gpu")?
                .map_or(0, |gpus| gpus.div_ceil(nodes.unwrap_or(1))),
            user: name(&["user", "uid"]),
            partition: name(&["partition"]),
            account: name(&["account"]),
            qos: name(&["qos"]),
        })
    }

    /// Old releases mark `ReqMem` as per node or per CPU. Newer ones give the whole job's, as the TRES do.
    fn memory(&self, nodes: Option<u32>, cpus: u32) -> Result<Option<Memory>, Unread> {
        let Some(text) = self.get(&["reqmem"]).or(self.tres("mem")) else {
            return Ok(None);
        };
        let size = text.trim_end_matches(['n', 'c', '?']);
        let megabytes = parse_megabytes(size).or_else(|| scaled(size.trim_end_matches('M'), "GTP"));
        Ok(
            match (
                megabytes.ok_or("a memory size that cannot be read")?,
                &text[size.len()..],
                nodes,
            ) {
                (0, ..) => None,
                (each, "n", _) => Some(Memory::PerNode(each)),
                (each, "c", _) => Some(Memory::PerCpu(each)),
                (total, _, Some(nodes)) => Some(Memory::PerNode((total / u64::from(nodes)).max(1))),
                (total, _, None) => Some(Memory::PerCpu((total / u64::from(cpus)).max(1))),
            },
        )
    }
}

/// `[D-]HH:MM:SS` or `MM:SS` in seconds. A bare number could be either seconds or minutes.
fn clock(text: &str) -> Option<u32> {
    Limit::parse(text)
        .filter(|_| text.contains(':'))?
        .finite()?
        .as_secs()
        .try_into()
        .ok()
}

/// A number such as `1.50K`, where each of `units` is 1,024 times the one before.
fn scaled(text: &str, units: &str) -> Option<u64> {
    let with_unit = (1..)
        .zip(units.chars())
        .find_map(|(power, unit)| Some((text.strip_suffix(unit)?, power)));
    let (digits, power) = with_unit.unwrap_or((text, 0));
    let value = digits.parse::<f64>().ok()? * 1024_f64.powi(power);
    ((0.0..1e14).contains(&value) && (power > 0 || value.fract() == 0.0))
        .then_some(value.round() as u64)
}
