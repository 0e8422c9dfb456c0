//! `scontrol show step`.

use itertools::Itertools;

use super::super::Outcome;
use super::super::job::{clock_or, step_distribution, step_hosts, step_id, step_tasks, task_id};
use super::super::tres::{gres_requests, step_tres};
use super::super::view::{View, shown};
use super::show::{Page, text};
use super::show_job::{Lines, not_found};
use crate::base::units::{Limit, full_clock};
use crate::base::{SlurmError, StepId};
use crate::records::{Job, JobRef, Step, StepRecord, WaitingStep};
use crate::release::rules::*;
use crate::request::Shape;

pub fn steps(view: &View, name: Option<&str>, page: &mut Page) -> Outcome {
    let (job, step) = name
        .and_then(|name| name.split_once('.'))
        .map_or((name, None), |(job, step)| (Some(job), Some(step)));
    let jobs = match job {
        Some(job) => JobRef::parse(job)
            .map(|wanted| view.records.find(&wanted))
            .unwrap_or_default(),
        None => view.records.jobs.select(|job| !job.steps.is_empty()),
    };
    match job.filter(|_| jobs.is_empty()) {
        Some(job) if view.has(FIELDS_OF_23_11) => {
            let failure =
                format!("scontrol: error: scontrol_print_step: slurm_get_job_steps({job}) failed");
            return Err(format!("{failure}: {}", SlurmError::BAD_JOB_ID).into());
        }
        Some(_) => {
            return Err(format!("slurm_get_job_steps error: {}", SlurmError::BAD_JOB_ID).into());
        }
        None => {}
    }
    for job in jobs {
        let is_meant = |record: &&StepRecord| {
            step.is_none_or(|step| StepId::parse(step) == Some(record.step.id))
        };
        for record in job
            .steps
            .iter()
            .filter(|record| record.end.is_none())
            .filter(is_meant)
        {
            page.record(
                running_step(view, job, record)
                    .into_iter()
                    .chain(step_requests(view, &record.step)),
            );
        }
        job.waiting_steps
            .iter()
            .filter(|_| step.is_none())
            .for_each(|waiting| page.record(waiting_step(view, job, waiting)));
    }
    match name {
        _ if !page.text.is_empty() => Ok(()),
        Some(name) => not_found(page, &format!("Job step {name}")),
        None => {
            page.text += "No job steps in the system\n";
            Ok(())
        }
    }
}

fn running_step(view: &View, job: &Job, record: &StepRecord) -> Lines {
    let (step, spec) = (&record.step, record.step.spec.as_ref());
    let tres = spec.map(|_| step_tres(view, step));
    let limit = spec
        .and_then(|spec| spec.options.time_limit)
        .unwrap_or(Limit::Unlimited);
    vec![
        text!(
            "StepId={} UserId={} StartTime={} TimeLimit={}",
            step_id(view, job, step.id),
            job.spec.user.uid,
            view.date(record.start),
            clock_or(limit, full_clock, "UNLIMITED")
        ),
        text!(
            "State=RUNNING Partition={} NodeList={}",
            step.run.partition_name,
            step_hosts(view, step)
        ),
        text!(
            "Nodes={} CPUs={} Tasks={} Name={} Network=(null)",
            step.node_count(),
            tres.as_ref().map_or(0, |tres| tres.amount("cpu")),
            step_tasks(step),
            step.name()
        ),
        text!(
            "TRES={}",
            shown(tres.map(|tres| tres.by_name().show(view)), "(null)")
        ),
        text!("ResvPorts=(null)"),
        text!(
            "CPUFreqReq=Default{}",
            shown(
                step_distribution(step).map(|name| format!(" Dist={name}")),
                ""
            )
        ),
        text!(
            "SrunHost:Pid={}",
            shown(
                spec.map(|spec| format!("{}:{}", spec.submit_host, spec.submit_pid)),
                "(null):0"
            )
        ),
    ]
}

/// What a step with GRES asked for, by itself or through its job.
fn step_requests(view: &View, step: &Step) -> Lines {
    let Some(own) = step.spec.as_ref().map(|spec| &spec.options.shape) else {
        return Vec::new();
    };
    let inherited = Shape {
        gres: step.run.demand.shape.gres.clone(),
        ..own.clone()
    };
    let shape = if own.mentions_gres() { own } else { &inherited };
    let by_gpus = shape
        .cpus_per_gpu
        .zip(shape.gpus.as_ref())
        .filter(|_| view.has(STEP_CPUS_PER_GPU));
    let by_tasks = u64::from(step_tasks(step)) * u64::from(shape.cpus_per_task.unwrap_or(1));
    let cpus = by_gpus.map_or(by_tasks, |(each, gpus)| {
        gpus.count.saturating_mul(each.into())
    });
    let counts_cpus = own.mentions_gres() && own.gres.is_empty() && view.has(FIELDS_OF_21_08);
    let line = |(name, request): (&str, String)| match name {
        "TresPerJob" => {
            let parts = [
                counts_cpus.then(|| format!("cpu:{cpus}")),
                Some(request).filter(|text| !text.is_empty()),
            ];
            text!(if parts.iter().any(Option::is_some) => "TresPerStep={}", parts.iter().flatten().join(","))
        }
        "TresPerTask" if request.starts_with("cpu=") && shape.gpus_per_task.is_some() => {
            text!("{name}={request},cpu:{}", shape.cpus_per_task.unwrap_or(1))
        }
        _ => text!(if !request.is_empty() => "{name}={request}"),
    };
    gres_requests(view, shape).into_iter().map(line).collect()
}

fn waiting_step(view: &View, job: &Job, waiting: &WaitingStep) -> Lines {
    let (id, uid) = (task_id(job), job.spec.user.uid);
    vec![
        text!(
            "StepId={id}.TBD UserId={uid} StartTime={} TimeLimit=UNLIMITED",
            view.date(waiting.since)
        ),
        text!(
            "State=PENDING Partition={} NodeList=(null)",
            view.records.partition_names(job)
        ),
        text!("Nodes=0 CPUs=0 Tasks=0 Name=(null) Network=(null)"),
        text!("TRES=(null)"),
        text!("ResvPorts=(null)"),
        text!("CPUFreqReq=Default"),
        text!(
            "SrunHost:Pid={}:{}",
            waiting.spec.submit_host,
            waiting.spec.submit_pid
        ),
    ]
}
