//! `sdiag`. Its counts are the controller's. An emulated pass takes no time, and depths are not kept.

use super::args::Args;
use super::view::{View, ctime, look};
use super::{Context, Outcome, write};
use crate::base::Time;
use crate::records::{Counters, JobState};

const OPTIONS: &str = "
-a --all                     accepted
-M --clusters|cluster=NAME   this cluster's name
-h --help                    print this text
   --json[=PARSER]           not emulated
-r --reset                   not emulated
-i --sort-by-id              accepted: no calls are listed
-t --sort-by-time            the same
-T --sort-by-time2           the same
   --yaml[=PARSER]           not emulated";

pub async fn run(cx: &Context, words: &[String]) -> Outcome {
    Args::parse(cx, "sdiag", OPTIONS, words)?.cluster_line()?;
    look(cx, "slurm_get_statistics", |view| Ok(report(&view)))
        .await
        .map(|text| write(cx, &text))
}

fn report(view: &View) -> String {
    let (records, rule) = (view.records, "*".repeat(55));
    let stamp = |time| {
        format!(
            "{} ({})",
            ctime(&records.calendar, time),
            records.calendar.unix(time)
        )
    };
    let count = |state| records.jobs.select(|job| job.state == state).len();
    let (now, start, pending, running) = (
        stamp(view.now),
        stamp(Time::ZERO),
        count(JobState::Pending),
        count(JobState::Running),
    );
    let Counters {
        submitted,
        started,
        completed,
        cancelled,
        failed,
        backfilled,
        main_passes,
        backfill_passes,
        ..
    } = records.counters;
    format!(
        "{rule}
sdiag output at {now}
Data since      {start}
{rule}
Server thread count:  1
Agent queue size:     0
Agent count:          0
Agent thread count:   0
DBD Agent queue size: 0

Jobs submitted: {submitted}
Jobs started:   {started}
Jobs completed: {completed}
Jobs canceled:  {cancelled}
Jobs failed:    {failed}

Job states ts:  {now}
Jobs pending:   {pending}
Jobs running:   {running}

Main schedule statistics (microseconds):
\tLast cycle:   0
\tMax cycle:    0
\tTotal cycles: {main_passes}
\tMean cycle:   0

Backfilling stats
\tTotal backfilled jobs (since last slurm start): {backfilled}
\tTotal backfilled jobs (since last stats cycle start): {backfilled}
\tTotal backfilled heterogeneous job components: 0
\tTotal cycles: {backfill_passes}
\tLast cycle: 0
\tMax cycle:  0
\tMean cycle: 0
"
    )
}
