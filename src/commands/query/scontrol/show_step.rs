//! `scontrol show step`.

use itertools::Itertools;
use strum::IntoEnumIterator;

use super::super::gres::RequestField;
use super::super::job::{step_id, task_id};
use super::super::view::{View, clock_or, or_null};
use super::super::{Outcome, Stop};
use super::page::{Page, Record};
use crate::base::units::full_clock;
use crate::base::{Errno, StepId};
use crate::records::JobRef;
use crate::release::rules;
use crate::views::{PendingStepInfo, StepInfo};

pub fn steps(view: &View, name: Option<&str>, page: &mut Page) -> Outcome {
    let (job, wanted_step) = match name.and_then(|name| name.split_once('.')) {
        Some((job, step)) => (Some(job), Some(step)),
        None => (name, None),
    };
    let jobs = match job {
        Some(id) => {
            let jobs = JobRef::parse(id).map(|wanted| view.find_jobs(&wanted));
            jobs.filter(|jobs| !jobs.is_empty())
                .ok_or_else(|| unknown_job(view, id))?
        }
        None => view.jobs(|job| job.has_steps()),
    };
    for job in jobs {
        for step in job.running_steps() {
            if wanted_step.is_none_or(|wanted| StepId::parse(wanted) == Some(step.id())) {
                page.add([running_step(view, step), requests(view, step)].concat());
            }
        }
        if wanted_step.is_none() {
            for step in job.pending_steps() {
                page.add(pending_step(view, step));
            }
        }
    }
    page.finish("Job step", name)
}

fn unknown_job(view: &View, id: &str) -> Stop {
    let failure = if view.has(rules::STEP_ERROR_NAMES_JOB) {
        format!("scontrol: error: scontrol_print_step: slurm_get_job_steps({id}) failed")
    } else {
        "slurm_get_job_steps error".into()
    };
    format!("{failure}: {}", Errno::InvalidJobId).into()
}

fn running_step(view: &View, step: StepInfo) -> Record {
    let tres = if step.is_from_srun() {
        view.tres_by_name(&step.tres())
    } else {
        String::new()
    };
    let distribution = step.distribution().map(|name| format!(" Dist={name}"));
    let (host, pid) = step.srun().unwrap_or(("(null)", 0));
    vec![
        format!(
            "StepId={} UserId={} StartTime={} TimeLimit={}",
            step_id(view, step),
            step.job.user().uid,
            view.date(step.start_time()),
            clock_or(step.time_limit(), full_clock, "UNLIMITED")
        ),
        format!(
            "State=RUNNING Partition={} NodeList={}",
            step.partition(),
            view.hosts(&step.nodes())
        ),
        format!(
            "Nodes={} CPUs={} Tasks={} Name={} Network=(null)",
            step.node_count(),
            step.cpus(),
            step.tasks(),
            step.name()
        ),
        format!("TRES={}", or_null(tres)),
        "ResvPorts=(null)".into(),
        format!("CPUFreqReq=Default{}", distribution.unwrap_or_default()),
        format!("SrunHost:Pid={host}:{pid}"),
    ]
}

/// What a step with GRES asked for, by itself or through its job.
fn requests(view: &View, step: StepInfo) -> Record {
    let Some(shape) = step.requested_shape() else {
        return Vec::new();
    };
    let mut lines = Vec::new();
    for field in RequestField::iter() {
        let mut name = field.to_string();
        let mut items = vec![field.of(&shape, view.config.release)];
        if field == RequestField::TresPerJob {
            name = "TresPerStep".into();
            if let Some(cpus) = step.cpus_per_step() {
                items.insert(0, format!("cpu:{cpus}"));
            }
        }
        // With GPUs for each task, Slurm names the CPUs a second time.
        if field == RequestField::TresPerTask
            && view.has(rules::TRES_PER_TASK_LISTS_CPUS)
            && let (Some(cpus), Some(_)) = (shape.cpus_per_task, &shape.gpus_per_task)
        {
            items.push(format!("cpu:{cpus}"));
        }
        let request = items.iter().filter(|item| !item.is_empty()).join(",");
        if !request.is_empty() {
            lines.push(format!("{name}={request}"));
        }
    }
    lines
}

fn pending_step(view: &View, step: PendingStepInfo) -> Record {
    vec![
        format!(
            "StepId={}.TBD UserId={} StartTime={} TimeLimit=UNLIMITED",
            task_id(step.job),
            step.job.user().uid,
            view.date(step.since)
        ),
        format!(
            "State=PENDING Partition={} NodeList=(null)",
            step.job.partition_list()
        ),
        "Nodes=0 CPUs=0 Tasks=0 Name=(null) Network=(null)".into(),
        "TRES=(null)".into(),
        "ResvPorts=(null)".into(),
        "CPUFreqReq=Default".into(),
        format!("SrunHost:Pid={}:{}", step.srun_host, step.srun_pid),
    ]
}
