//! `squeue --steps`.

use itertools::Itertools;

use super::super::args::Args;
use super::super::format::{Catalogue, Field, Format, SortKey, sort_passes};
use super::super::job::{array_index, step_hosts, step_id, step_tasks};
use super::super::view::{View, look, shown};
use super::super::{Context, Outcome, write};
use super::{Filter, choose_format};
use crate::base::StepId;
use crate::base::units::{Limit, short_clock};
use crate::records::{Job, StepRecord};

struct Row<'a> {
    view: &'a View<'a>,
    job: &'a Job,
    record: &'a StepRecord,
}

type Value = fn(&Row) -> String;

const fn field(
    letter: char,
    names: &'static str,
    heading: &'static str,
    value: Value,
) -> Field<Value> {
    Field::new(letter, names, heading, value)
}

const NULL: Value = |_| "(null)".into();

const CATALOGUE: Catalogue<Value> = Catalogue {
    bad_letter: "squeue: error: Invalid job step format specification: ",
    bad_name: "squeue: error: Invalid job step format specification: ",
    fields: &[
        field(' ', "ArrayJobId", "ARRAY_JOB_ID", |row| {
            shown(row.job.array.map(|place| place.id), "0")
        }),
        field(' ', "ArrayTaskId", "ARRAY_TASK_ID", |row| {
            shown(array_index(row.job), "N/A")
        }),
        field(' ', "Cluster", "CLUSTER", |row| {
            row.view.config.settings.cluster_name.clone()
        }),
        field(' ', "JobId", "JOB_ID", |row| row.job.id.to_string()),
        field(' ', "Network", "NETWORK", NULL),
        field('N', "Nodes", "NODELIST", |row| {
            step_hosts(row.view, &row.record.step)
        }),
        field(' ', "NumCPUs", "NUM_CPUS", |row| {
            let step = &row.record.step;
            shown(
                step.layout
                    .as_ref()
                    .filter(|_| step.spec.is_some())
                    .map(|layout| layout.cpus),
                "0",
            )
        }),
        field('A', "NumTasks", "TASKS", |row| {
            step_tasks(&row.record.step).to_string()
        }),
        field('P', "Partition", "PARTITION", |row| {
            row.record.step.run.partition_name.to_string()
        }),
        field(' ', "ResvPorts", "RESERVED_PORTS", NULL),
        field('S', "StartTime", "START_TIME", |row| {
            row.view.date(row.record.start)
        }),
        field('i', "StepId", "STEPID", |row| {
            step_id(row.view, row.job, row.record.step.id)
        }),
        field('j', "StepName", "NAME", |row| row.record.step.name()),
        field(' ', "StepState", "STATE", |_| "RUNNING".into()),
        field('l', "TimeLimit", "TIME_LIMIT", |row| {
            let limit = row
                .record
                .step
                .spec
                .as_ref()
                .and_then(|spec| spec.options.time_limit);
            shown(
                limit
                    .and_then(Limit::finite)
                    .map(|span| short_clock(span.as_secs())),
                "UNLIMITED",
            )
        }),
        field('M', "TimeUsed", "TIME", |row| {
            short_clock(row.view.now.secs_since(row.record.start))
        }),
        field('U', "UserId", "UID", |row| {
            row.job.spec.user.uid.to_string()
        }),
        field('u', "UserName", "USER", |row| {
            row.job.spec.user.name.clone()
        }),
    ],
};

pub async fn run(cx: &Context, args: &Args<'_>, filter: &Filter<'_>) -> Outcome {
    let format = choose_format(cx, args, &CATALOGUE, "%.15i %.8j %.9P %.8u %.9M %N")?;
    let report = |view: View| report(&view, args, filter, &format);
    args.repeat(async || {
        look(cx, "slurm_get_job_steps error", report)
            .await
            .map(|text| write(cx, &text))
    })
    .await
}

fn report(view: &View, args: &Args, filter: &Filter, format: &Format<Value>) -> Outcome<String> {
    let mut rows = Vec::new();
    for job in filter.candidates(view, false)? {
        let is_shown = |record: &&StepRecord| {
            record.end.is_none()
                && filter.admits_partitions(&record.step.run.partition_name)
                && filter.admits_step(job, record.step.id, &record.step.nodes().collect_vec())
        };
        rows.extend(
            job.steps
                .iter()
                .filter(is_shown)
                .map(|record| Row { view, job, record }),
        );
    }
    for pass in sort_passes(args.value("sort").unwrap_or("P,i")) {
        let field = CATALOGUE.by_letter(view.cx, pass.letter);
        let field = field
            .ok_or_else(|| args.error(format!("Invalid sort specification: {}", pass.letter)))?;
        pass.sort(&mut rows, |row| match pass.letter {
            'i' => SortKey::Number(row.job.id.0.into(), number(row.record.step.id)),
            'M' => SortKey::Number(-row.record.start.secs(), 0),
            _ => SortKey::Text((field.value)(row)),
        });
    }
    let mut out = String::new();
    if !args.has("noheader") {
        format.heading(&mut out);
    }
    rows.iter()
        .for_each(|row| format.line(&mut out, |field| (field.value)(row)));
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
