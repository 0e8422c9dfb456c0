//! The table of jobs, as CSV: a row for each run that has ended.

use std::borrow::Cow;

use super::Writer;
use super::statistics::bounded_slowdown;
use crate::base::Time;
use crate::protocol::event::{Ending, Event, JobEvent};
use crate::records::Scheduler;
use crate::report::file::OutputFile;

const HEADER: &str = "job,restarts,array_job,array_index,name,user,partition,account,state,exit_code,signal,nodes,cpus,\
    submit_seconds,start_seconds,end_seconds,wait_seconds,run_seconds,limit_seconds,bounded_slowdown,backfilled";

impl Writer {
    pub fn of_jobs(file: OutputFile) -> Self {
        let wants = |event: &Event| matches!(event, Event::Job(JobEvent::Ended(_)));
        Self::spawn(file, wants, |file, events| {
            let mut table = csv::Writer::from_writer(file);
            table.write_record(HEADER.split(','))?;
            for (time, event) in events {
                if let Event::Job(JobEvent::Ended(ending)) = event {
                    table.serialize(row(time, &ending))?;
                }
            }
            table.flush()
        })
    }
}

fn row(end: Time, ending: &Ending) -> impl serde::Serialize {
    let (
        Ending {
            id,
            array,
            spec,
            submit,
            ..
        },
        run,
    ) = (ending, ending.run.as_deref());
    let partition = run
        .map(|run| &*run.partition_name)
        .or(spec.options.partition.as_deref());
    let account = run
        .map(|run| run.terms.account.as_str())
        .or(spec.options.account.as_deref());
    let texts = [
        Some(spec.name.as_str()),
        Some(&spec.user.name),
        partition,
        account,
    ]
    .map(|text| text.map(inert));
    let status = ending.exit.wait_status();
    let start = run.map(|run| run.start);
    (
        (
            id.job,
            id.restarts,
            array.map(|array| array.id),
            array.and_then(|array| array.index),
        ),
        texts,
        (
            ending.state,
            status >> 8,
            status & 0xFF,
            run.map(|run| run.nodes.len()),
            run.map(|run| run.cpus()),
        ),
        (submit, start, end),
        (
            start.map(|start| (start - *submit).as_secs_f64()),
            start.map(|start| (end - start).as_secs_f64()),
        ),
        run.and_then(|run| run.time_limit.finite())
            .map(|limit| limit.as_secs()),
        start.map(|start| (bounded_slowdown(*submit, start, end) * 1e4).round() / 1e4),
        run.map(|run| run.scheduler == Scheduler::Backfill),
    )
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
