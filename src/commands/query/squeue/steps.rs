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

type StepField = Field<Value>;

const NULL: Value = |_, _| "(null)".into();

const CATALOGUE: Catalogue<Value> = Catalogue {
    command: "squeue",
    bad_letter: "squeue: error: Invalid job step format specification: ",
    bad_name: "squeue: error: Invalid job step format specification: ",
    fields: FIELDS,
};

#[rustfmt::skip]
const FIELDS: &[StepField] = &[
    StepField::new(' ', "ArrayJobId", "ARRAY_JOB_ID", |_, s| shown(s.job.array_job_id(), "0")),
    StepField::new(' ', "ArrayTaskId", "ARRAY_TASK_ID", |_, s| shown(s.job.array_task_id(), "N/A")),
    StepField::new(' ', "Cluster", "CLUSTER", |v, _| v.config.settings.cluster_name.clone()),
    StepField::new(' ', "JobId", "JOB_ID", |_, s| s.job.id().to_string()),
    StepField::new(' ', "Network", "NETWORK", NULL),
    StepField::new('N', "Nodes", "NODELIST", |v, s| v.hosts(&s.nodes())).node_list(),
    StepField::new(' ', "NumCPUs", "NUM_CPUS", |_, s| s.cpus().to_string()),
    StepField::new('A', "NumTasks", "TASKS", |_, s| s.tasks().to_string()),
    StepField::new('P', "Partition", "PARTITION", |_, s| s.partition().into()),
    StepField::new(' ', "ResvPorts", "RESERVED_PORTS", NULL),
    StepField::new('S', "StartTime", "START_TIME", |v, s| v.date(s.start_time())),
    StepField::new('i', "StepId", "STEPID", step_id),
    StepField::new('j', "StepName", "NAME", |_, s| s.name()),
    StepField::new(' ', "StepState", "STATE", |_, _| "RUNNING".into()),
    StepField::new('l', "TimeLimit", "TIME_LIMIT", |_, s| clock_or(s.time_limit(), short_clock, "UNLIMITED")),
    StepField::new('M', "TimeUsed", "TIME", |_, s| short_clock(s.run_seconds())),
    StepField::new('U', "UserId", "UID", |_, s| s.job.user().uid.to_string()),
    StepField::new('u', "UserName", "USER", |_, s| s.job.user().name.clone()),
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
