//! `sdiag`. Its counts are the controller's. An emulated pass takes no time, and depths are not kept.

use super::options::{Args, options};
use super::view::{View, ctime, print_report};
use super::{Context, Outcome};
use crate::base::Time;
use crate::records::{Counters, JobState};

options! {
    "sdiag";
    All => short('a', "all").does("the default"),
    Clusters => short('M', "clusters|cluster").takes("NAME").does("this cluster's name"),
    Help => short('h', "help").prints_help(),
    Json => long("json").may_take("PARSER").not_emulated(),
    Reset => short('r', "reset").not_emulated(),
    SortById => short('i', "sort-by-id").ignored(),
    SortByTime => short('t', "sort-by-time").ignored(),
    SortByTime2 => short('T', "sort-by-time2").ignored(),
    Yaml => long("yaml").may_take("PARSER").not_emulated(),
}

pub async fn run(cx: &Context, words: &[String]) -> Outcome {
    Args::parse(cx, words)?.cluster_line(Opt::Clusters)?;
    print_report(cx, "slurm_get_statistics", |view| Ok(report(&view))).await
}

fn report(view: &View) -> String {
    let rule = "*".repeat(55);
    let calendar = &view.records.calendar;
    let stamp = |time| format!("{} ({})", ctime(calendar, time), calendar.unix(time));
    let now = stamp(view.now);
    let start = stamp(Time::ZERO);
    let count = |state| view.jobs(|job| job.base_state() == state).len();
    let pending = count(JobState::Pending);
    let running = count(JobState::Running);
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
    } = view.records.counters;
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
