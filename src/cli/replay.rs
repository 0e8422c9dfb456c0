//! `dryrack replay`.

use std::path::PathBuf;

use serde_json::json;

use super::common::{self, Outcome};
use super::run::{OutputArgs, Session};
use crate::config::{Config, Policy};
use crate::release::Release;
use crate::scenario::Scenario;
use crate::workload::trace::Trace;

#[derive(clap::Args)]
pub struct Args {
    /// A Standard Workload Format trace or a `sacct -P` dump, plain or gzip
    trace: PathBuf,
    /// A site's Slurm folder, or its slurm.conf [default: the machine in the trace's header]
    #[arg(long, value_name = "DIR")]
    cluster: Option<PathBuf>,
    /// The Slurm release, such as 22.05 or 22.05.8 [default: 26.05]
    #[arg(long, value_name = "RELEASE")]
    slurm: Option<Release>,
    /// [default: the cluster's SchedulerType]
    #[arg(long)]
    scheduler: Option<Scheduler>,
    /// How many steps share each job's run time; with 0, the script does the work
    #[arg(long, value_name = "N", default_value_t = 0, value_parser = clap::value_parser!(u32).range(..=40_000))]
    steps: u32,
    #[command(flatten)]
    outputs: OutputArgs,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Scheduler {
    /// Textbook EASY backfill, with no latencies and limits to the second
    Easy,
    /// Slurm's sched/backfill
    Backfill,
    /// Slurm's sched/builtin: first come, first served
    Fifo,
}

pub fn run(args: Args, json: bool) -> Outcome {
    let (trace, release) = (Trace::load(&args.trace)?, args.slurm.unwrap_or_default());
    let mut config = match &args.cluster {
        Some(folder) => Config::load(folder, release)?,
        None => trace
            .cluster(release)
            .map_err(|error| error.in_file(&args.trace))?,
    };
    let policy = &mut config.settings.scheduler.policy;
    *policy = args.scheduler.map_or(*policy, |scheduler| match scheduler {
        Scheduler::Easy => Policy::Easy,
        Scheduler::Backfill => Policy::Backfill,
        Scheduler::Fifo => Policy::Fifo,
    });
    for (cause, unusable) in &trace.unusable {
        let (file, count, line) = (args.trace.display(), unusable.count, unusable.first_line);
        common::warn(format_args!(
            "{file}: records left out for {cause}: {count}, the first on line {line}"
        ));
    }
    let by_cause = |(cause, unusable): (&&str, &crate::workload::trace::Unusable)| json!({ "cause": cause, "count": unusable.count, "first_line": unusable.first_line });
    let more = json!({
        "unusable_records": trace.unusable.values().map(|unusable| unusable.count).sum::<u64>(),
        "unusable": trace.unusable.iter().map(by_cause).collect::<Vec<_>>(),
    });
    let scenario = Scenario {
        start: trace.first_date(),
        ..Scenario::default()
    };
    let session = Session {
        scenario: &scenario,
        input: &args.trace,
        outputs: &args.outputs,
        load: Some(trace.job_count()),
        json,
    };
    session.run(config, |link| trace.start(link, args.steps), more)
}
