//! `dryrack replay`.

use std::path::PathBuf;

use serde_json::json;

use super::common::Outcome;
use super::run::{OutputArgs, Session};
use crate::config::{Config, Policy};
use crate::release::Release;
use crate::scenario::Scenario;
use crate::workload::trace::{Replay, Trace};

#[derive(clap::Args)]
pub struct Args {
    /// A Standard Workload Format trace or a `sacct -P` dump, plain or gzip
    trace: PathBuf,
    /// A site's Slurm folder, or its slurm.conf [default: the machine in the trace's header]
    #[arg(long, value_name = "DIR")]
    cluster: Option<PathBuf>,
    /// The Slurm release, such as 22.05 or 22.05.8 [default: the newest that would start on the cluster]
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
    let trace = Trace::load(&args.trace)?;
    let mut config = match &args.cluster {
        Some(folder) => Config::open(folder, args.slurm)?,
        None => trace
            .cluster(args.slurm.unwrap_or_default())
            .map_err(|error| error.in_file(&args.trace))?,
    };
    if let Some(scheduler) = args.scheduler {
        config.settings.scheduler.policy = match scheduler {
            Scheduler::Easy => Policy::Easy,
            Scheduler::Backfill => Policy::Backfill,
            Scheduler::Fifo => Policy::Fifo,
        };
    }
    let mut unusable = Vec::new();
    for (cause, records) in &trace.unusable {
        unusable.push(
            json!({ "cause": cause, "count": records.count, "first_line": records.first_line }),
        );
    }
    let keys = json!({ "unusable_records": trace.unusable_count(), "unusable": unusable });
    let scenario = Scenario {
        start: trace.first_date(),
        ..Scenario::default()
    };
    let session = Session {
        scenario: &scenario,
        input: &args.trace,
        outputs: &args.outputs,
        load: Some(trace.job_count()),
        replay: Some(Replay::new(trace, &config, args.steps)?),
        json,
    };
    session.run(config, keys)
}
