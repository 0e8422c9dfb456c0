//! The table of jobs, as CSV: a row for each run that has ended.

use std::borrow::Cow;

use serde::Serialize;

use super::statistics::bounded_slowdown;
use super::writer::Writer;
use crate::base::{Exit, Time};
use crate::protocol::event::{Ending, Event, JobEvent};
use crate::records::{JobState, Scheduler};
use crate::report::file::OutputFile;
use crate::workload::is_withdrawn;
use crate::workload::trace::{Original, Replay};

/// The fields of [`Row`]. It is written even if there are no rows.
const HEADER: &str = "job,restarts,array_job,array_index,name,user,partition,account,state,exit_code,signal,nodes,cpus,\
    submit_seconds,start_seconds,end_seconds,wait_seconds,run_seconds,limit_seconds,bounded_slowdown,backfilled";

#[derive(Serialize)]
struct Row<'a> {
    job: Cow<'a, str>,
    restarts: u32,
    array_job: Option<u32>,
    array_index: Option<u32>,
    name: Cow<'a, str>,
    user: Cow<'a, str>,
    partition: Option<Cow<'a, str>>,
    account: Option<Cow<'a, str>>,
    state: JobState,
    exit_code: u8,
    signal: u8,
    nodes: Option<usize>,
    cpus: Option<u32>,
    submit_seconds: Time,
    start_seconds: Option<Time>,
    end_seconds: Time,
    wait_seconds: Option<f64>,
    run_seconds: Option<f64>,
    limit_seconds: Option<u64>,
    bounded_slowdown: Option<f64>,
    backfilled: Option<bool>,
    /// Only a replay has this column: the id by which its other outputs know the job.
    #[serde(skip_serializing_if = "Option::is_none")]
    emulated_job: Option<u32>,
}

impl Writer {
    /// The jobs of a replay keep the ids, names and end states of its trace.
    pub fn of_jobs(file: OutputFile, replay: Option<Replay>) -> Self {
        let is_replay = replay.is_some();
        let pick = move |time: Time, event: &Event| {
            let Event::Job(JobEvent::Ended(ending)) = event else {
                return None;
            };
            let original = replay.as_ref().and_then(|replay| replay.original(ending));
            Some((time, ending.clone(), original))
        };
        Self::spawn(file, pick, move |file, endings| {
            let mut table = csv::WriterBuilder::new()
                .has_headers(false)
                .from_writer(file);
            let mut header: Vec<&str> = HEADER.split(',').collect();
            if is_replay {
                header.push("emulated_job");
            }
            table.write_record(header)?;
            for (time, ending, original) in endings {
                let mut row = Row::new(time, &ending);
                if is_replay {
                    row.emulated_job = Some(ending.id.job.0);
                }
                if let Some(original) = &original {
                    row.restore(original);
                }
                table.serialize(row)?;
            }
            table.flush()
        })
    }
}

impl<'a> Row<'a> {
    fn new(end: Time, ending: &'a Ending) -> Self {
        let Ending { spec, submit, .. } = ending;
        let run = ending.run.as_deref().filter(|run| !is_withdrawn(run));
        let partition = run.map(|run| &*run.partition_name);
        let account = run.map(|run| run.terms.account.as_str());
        let start = run.map(|run| run.start);
        let limit = run.and_then(|run| run.time_limit.finite());
        let slowdown = start.map(|start| bounded_slowdown(*submit, start, end));
        let (exit_code, signal) = code_and_signal(ending.exit);
        Self {
            job: ending.id.job.to_string().into(),
            restarts: ending.id.restarts,
            array_job: ending.array.map(|array| array.id.0),
            array_index: ending.array.and_then(|array| array.index),
            name: inert(&spec.name),
            user: inert(&spec.user.name),
            partition: partition.or(spec.options.partition.as_deref()).map(inert),
            account: account.or(spec.options.account.as_deref()).map(inert),
            state: ending.state,
            exit_code,
            signal,
            nodes: run.map(|run| run.nodes.len()),
            cpus: run.map(|run| run.cpus()),
            submit_seconds: *submit,
            start_seconds: start,
            end_seconds: end,
            wait_seconds: start.map(|start| (start - *submit).as_secs_f64()),
            run_seconds: start.map(|start| (end - start).as_secs_f64()),
            limit_seconds: limit.map(|limit| limit.as_secs()),
            bounded_slowdown: slowdown.map(|ratio| (ratio * 1e4).round() / 1e4),
            backfilled: run.map(|run| run.scheduler == Scheduler::Backfill),
            emulated_job: None,
        }
    }

    fn restore(&mut self, original: &'a Original) {
        if let Some(id) = &original.id {
            self.job = inert(id);
            if let Some((array, index)) = id.split_once('_') {
                self.array_job = array.parse().ok();
                self.array_index = index.parse().ok();
            }
        }
        if let Some(name) = &original.name {
            self.name = inert(name);
        }
        self.state = original.state;
        (self.exit_code, self.signal) = code_and_signal(original.exit);
    }
}

fn code_and_signal(exit: Exit) -> (u8, u8) {
    match exit {
        Exit::Code(code) => (code, 0),
        Exit::Signal(signal) => (0, signal.0),
    }
}

/// A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first.
fn inert(text: &str) -> Cow<'_, str> {
    let is_live =
        text.trim_start().starts_with(['=', '+', '-', '@']) || text.starts_with(char::is_control);
    if is_live {
        format!("'{text}").into()
    } else {
        text.into()
    }
}
