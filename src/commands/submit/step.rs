//! How `srun` asks its job for a step, and waits for room.

use std::sync::Arc;
use std::time::Duration;

use super::client::{AT_ONCE, Client, OrStatus, SendOnKill, Wakeup};
use super::environment::Variables;
use super::export;
use super::files::base_name;
use super::tasks::{self, Ended};
use crate::base::{Env, Errno, JobId, NodeId, Signal, SlurmError};
use crate::engine::Port;
use crate::placement::step::NotPlaced;
use crate::protocol::event::Event;
use crate::protocol::{ClientMessage, JobMessage, Message};
use crate::records::{JobState, Records, Run, Step, StepSpec};
use crate::release::rules;
use crate::request::{Command, Options, Shape};

/// `SRUN_DEBUG` without `-v` or `-Q`.
const LOG_LEVEL_INFO: i32 = 3;

pub(super) async fn run(
    client: Client<'_>,
    run: &Run,
    mut options: Options,
    env: Env,
) -> OrStatus<Ended> {
    options.shape.unfit_nodes = match lacking_feature(client, run, &options).await {
        Ok(nodes) => nodes,
        Err(error) => {
            let refusal = NotPlaced::Refused(error);
            return Err(report(client, run.id.job, &options.shape, &refusal));
        }
    };
    let port = client.cx.link.port();
    let shape = &options.shape;
    let is_exact = shape.cpus_per_task.is_some() && !shape.overcommit;
    if shape.whole && is_exact && client.cx.link.has(rules::IGNORED_WHOLE_REMARKED) {
        client.info("Ignoring --whole since -c/--cpus-per-task used");
    }
    let spec = Arc::new(step_spec(client, options, env));
    let mut on_kill = SendOnKill::new(
        &client.cx.link,
        Message::Job(run.id, JobMessage::StopWaiting(port.id())),
    );
    match create_step(client, &port, run, &spec).await {
        Ok(step) => {
            on_kill.cancel();
            Ok(tasks::run(client, &port, &step, &spec.options).await)
        }
        Err(status) => {
            on_kill.send_now();
            Err(status)
        }
    }
}

fn step_spec(client: Client<'_>, options: Options, mut env: Env) -> StepSpec {
    let cx = client.cx;
    let typed_name = if options.name_inherited {
        None
    } else {
        options.name.clone()
    };
    env.set_some("SLURM_JOB_NAME", typed_name.as_ref());
    let name = typed_name.unwrap_or_else(|| base_name(&options.operands[0]).into());
    env.set_default("SLURM_JOB_NAME", &name);
    env.describe_process(cx);
    env.set(
        "SRUN_DEBUG",
        LOG_LEVEL_INFO + i32::from(options.verbose) - i32::from(options.quiet),
    );
    if cx.link.has(rules::SRUN_REPLACES_SUBMIT_HOST) {
        env.describe_submission(cx);
    }
    // The task counts are the step's own business, and `--preserve-env` leaves them alone.
    let counts = ["SLURM_NTASKS", "SLURM_NPROCS"].map(|name| (name, env.get(name).cloned()));
    options.shape.export(Command::Srun, cx.config(), &mut env);
    for (name, inherited) in counts {
        env.remove(name);
        env.set_some(name, inherited);
    }
    StepSpec {
        name,
        env: export::select(&env, options.export.as_deref()),
        cwd: client.directory(&options),
        submit_host: cx.hostname.clone(),
        submit_pid: cx.pid,
        submit_line: client.submit_line(),
        streams: cx.host.streams(),
        options,
    }
}

/// Says why a step is not created.
fn report(client: Client<'_>, job: JobId, shape: &Shape, refusal: &NotPlaced) -> u8 {
    if refusal.is_for_overlapped_memory(shape, client.cx.config()) {
        let advice = "a step with --overlap is refused unless the memory for one of its CPUs is free: add --mem=0";
        client.cx.link.emit(Event::Warning(advice.into()));
    }
    match refusal {
        NotPlaced::Invalid(error) => client.fail_with(error),
        NotPlaced::Refused(error) => {
            client.refused(format_args!("Unable to create step for job {job}"), error)
        }
        NotPlaced::Busy(_) => report(
            client,
            job,
            shape,
            &NotPlaced::Refused(Errno::NodesBusy.into()),
        ),
    }
}

/// The job's nodes that lack the feature of a step's `-C`. Slurm takes all of that for one feature's name.
async fn lacking_feature(
    client: Client<'_>,
    run: &Run,
    options: &Options,
) -> Result<Vec<NodeId>, SlurmError> {
    let Some(feature) = options
        .constraint
        .as_ref()
        .filter(|&own| Some(own) != run.terms.constraint.as_ref())
    else {
        return Ok(Vec::new());
    };
    let look = |records: &Records| {
        let is_known = records
            .nodes
            .iter()
            .any(|node| node.features.contains(feature));
        let lacks = |&node: &NodeId| !records.node(node).features.contains(feature);
        let unfit: Vec<NodeId> = run.nodes.iter().copied().filter(lacks).collect();
        (is_known, unfit)
    };
    let (is_known, unfit) = client.cx.inspect(look).await?;
    if !is_known && client.cx.link.has(rules::UNKNOWN_STEP_FEATURE_REFUSED) {
        return Err(Errno::InvalidFeature.into());
    }
    Ok(unfit)
}

/// How long `srun` waits before it asks again. Slurm adds a few seconds by the process id, so that
/// many do not all ask at once.
fn retry_interval(client: Client<'_>) -> Duration {
    let timeout = client.cx.config().settings.timers.slurmctld_timeout;
    Duration::from_secs(timeout.as_secs().clamp(60, 300) + u64::from(client.cx.pid % 10))
}

/// Asks for the step until the job has room for it.
async fn create_step(
    client: Client<'_>,
    port: &Port,
    run: &Run,
    spec: &Arc<StepSpec>,
) -> OrStatus<Arc<Step>> {
    let link = &client.cx.link;
    let job = run.id.job;
    let refused = |error| report(client, job, &spec.options.shape, &NotPlaced::Refused(error));
    let patience = retry_interval(client);
    let immediate = spec.options.immediate;
    let deadline = immediate.map(|span| link.now() + span);
    let mut waits = 0;
    loop {
        link.to_job(
            run.id,
            JobMessage::CreateStep {
                client: port.id(),
                spec: spec.clone(),
                work: None,
            },
        );
        let mut timer = deadline.map_or_else(
            || link.pause(patience),
            |end| link.sleep_until(end.min(link.now() + patience)),
        );
        let woken = loop {
            match client.listen(port, Some(&mut timer)).await {
                Wakeup::Message(ClientMessage::StepCreated(step)) => {
                    if waits > 0 && link.has(rules::STEP_CREATED_NAMES_STEP) {
                        client.info(format_args!("Step created for StepId={job}.{}", step.id));
                    } else if waits > 0 {
                        client.info(format_args!("Step created for job {job}"));
                    }
                    return Ok(step);
                }
                Wakeup::Message(ClientMessage::StepNotCreated(NotPlaced::Busy(_))) => {}
                Wakeup::Message(ClientMessage::StepNotCreated(refusal)) => {
                    return Err(report(client, job, &spec.options.shape, &refusal));
                }
                Wakeup::Message(ClientMessage::TryAgain) => break true,
                Wakeup::Timeout => break false,
                Wakeup::Message(_) | Wakeup::Signal(Signal::CONT) => {}
                Wakeup::Signal(signal) => {
                    client.info(format_args!(
                        "Cancelled pending job step with signal {}",
                        signal.0
                    ));
                    return Err(refused(Errno::AlreadyDone.into()));
                }
            }
        };
        // A suspended job leaves the request unanswered, so no reply can say that it is.
        let is_suspended = link
            .records()
            .jobs
            .get(job)
            .is_some_and(|job| job.state == JobState::Suspended);
        let obstacle = if is_suspended {
            Errno::Disabled.into()
        } else {
            Errno::NodesBusy.into()
        };
        if immediate == Some(AT_ONCE) || deadline.is_some_and(|end| link.now() >= end) {
            return Err(refused(obstacle));
        }
        let explained = link.has(rules::STEP_RETRIES_EXPLAINED);
        if !(woken && link.has(rules::STEP_WAKES_SILENTLY)) && (waits == 0 || explained) {
            let how = if waits == 0 { "temporarily" } else { "still" };
            let why = if explained {
                format!(" ({})", obstacle.reason)
            } else {
                String::new()
            };
            client.info(format_args!(
                "Job {job} step creation {how} disabled, retrying{why}"
            ));
        }
        waits += 1;
    }
}
