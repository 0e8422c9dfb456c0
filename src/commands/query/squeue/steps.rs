//! `squeue --steps`.

use super::super::format::{Catalogue, Field, Format};
use super::super::job::step_id;
use super::super::options::Args;
use super::super::sort::{SortKey, sort_passes};
use super::super::view::{View, clock_or, shown};
use super::super::{Outcome, listing};
use super::choose_format;
use super::filter::Filter;
use super::options::Opt;
use crate::base::StepId;
use crate::base::units::short_clock;
use crate::views::StepInfo;

type Value = fn(&View, StepInfo) -> String;

const fn field(
    letter: char,
    names: &'static str,
    heading: &'static str,
    value: Value,
) -> Field<Value> {
    Field::new(letter, names, heading, value)
}

const NULL: Value = |_, _| "(null)".into();

const CATALOGUE: Catalogue<Value> = Catalogue {
    command: "squeue",
    bad_letter: "squeue: error: Invalid job step format specification: ",
    bad_name: "squeue: error: Invalid job step format specification: ",
    fields: FIELDS,
};

#[rustfmt::skip]
const FIELDS: &[Field<Value>] = &[
    field(' ', "ArrayJobId", "ARRAY_JOB_ID", |_, s| shown(s.job.array_job_id(), "0")),
    field(' ', "ArrayTaskId", "ARRAY_TASK_ID", |_, s| shown(s.job.array_task_id(), "N/A")),
    field(' ', "Cluster", "CLUSTER", |v, _| v.config.settings.cluster_name.clone()),
    field(' ', "JobId", "JOB_ID", |_, s| s.job.id().to_string()),
    field(' ', "Network", "NETWORK", NULL),
    field('N', "Nodes", "NODELIST", |v, s| v.hosts(&s.nodes())).node_list(),
    field(' ', "NumCPUs", "NUM_CPUS", |_, s| s.cpus().to_string()),
    field('A', "NumTasks", "TASKS", |_, s| s.tasks().to_string()),
    field('P', "Partition", "PARTITION", |_, s| s.partition().into()),
    field(' ', "ResvPorts", "RESERVED_PORTS", NULL),
    field('S', "StartTime", "START_TIME", |v, s| v.date(s.start_time())),
    field('i', "StepId", "STEPID", step_id),
    field('j', "StepName", "NAME", |_, s| s.name()),
    field(' ', "StepState", "STATE", |_, _| "RUNNING".into()),
    field('l', "TimeLimit", "TIME_LIMIT", |_, s| clock_or(s.time_limit(), short_clock, "UNLIMITED")),
    field('M', "TimeUsed", "TIME", |_, s| short_clock(s.run_seconds())),
    field('U', "UserId", "UID", |_, s| s.job.user().uid.to_string()),
    field('u', "UserName", "USER", |_, s| s.job.user().name.clone()),
];

pub async fn run(args: &Args<'_, Opt>, filter: &Filter<'_>) -> Outcome {
    let format = choose_format(args, &CATALOGUE, "%.15i %.8j %.9P %.8u %.9M %N")?;
    listing::print(args, "slurm_get_job_steps error", |view| {
        report(&view, args, filter, &format)
    })
    .await
}

fn report(
    view: &View,
    args: &Args<Opt>,
    filter: &Filter,
    format: &Format<Value>,
) -> Outcome<String> {
    let mut steps: Vec<StepInfo> = filter
        .candidates(view)
        .into_iter()
        .flat_map(|job| job.running_steps())
        .filter(|&step| filter.admits_step(step))
        .collect();
    for pass in sort_passes(args.value(Opt::Sort).unwrap_or("P,i")) {
        let field = CATALOGUE.by_letter(view.config.release, pass.letter);
        let field = field.ok_or_else(|| args.error(pass.refusal()))?;
        pass.sort(&mut steps, |&step| match pass.letter {
            'i' => SortKey::Pair(step.job.id().0.into(), number(step.id())),
            'M' => SortKey::Number(-step.start_time().secs()),
            _ => SortKey::Text((field.value)(view, step)),
        });
    }
    let mut out = String::new();
    if !args.has(Opt::NoHeader) {
        format.heading(&mut out);
    }
    for step in steps {
        format.line(&mut out, |field| (field.value)(view, step));
    }
    Ok(out)
}

/// Slurm numbers the special steps from the top.
fn number(step: StepId) -> i64 {
    match step {
        StepId::Numbered(number) => number.into(),
        StepId::Interactive => 0xFFFF_FFFA,
        StepId::Batch => 0xFFFF_FFFB,
        StepId::Extern => 0xFFFF_FFFC,
    }
}
