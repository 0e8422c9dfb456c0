//! `srun`: its options, and the job that it joins or makes.

use std::sync::Arc;

use super::allocation::{Allocation, NotGranted};
use super::client::{Client, OrStatus};
use super::environment::Variables;
use super::files::{absolute, base_name};
use super::tasks::Ended;
use super::{multi_prog, step};
use crate::base::{Env, Errno, Exit};
use crate::commands::Context;
use crate::protocol::Cause;
use crate::protocol::event::Event;
use crate::records::{JobRef, JobState, Records, Run};
use crate::release::rules;
use crate::request::{self, Command, Options, Shape};

const NOT_ALLOCATED: &str = "Unable to allocate resources";

pub(super) async fn run(cx: &Context, args: &[String]) -> OrStatus<u8> {
    let mut client = Client::new(cx, Command::Srun, args);
    let mut options = client.accept(request::parse(Command::Srun, args, &cx.env, cx.config()))?;
    check_mpi(client, &options)?;
    let Some(program) = options.operands.first().cloned() else {
        cx.error("srun: fatal: No command given to execute.");
        return Err(1);
    };
    if options.srun.multi_prog {
        multi_prog::read(client, &program, &mut options).await?;
    }
    if options.srun.pty && !cx.host.has_terminal() {
        client.error("ioctl(TIOCGWINSZ): Inappropriate ioctl for device");
        client.error("Not using a pseudo-terminal, disregarding --pty option");
        options.srun.pty = false;
    }
    check_files(client, &options)?;
    if options.test_only {
        return Ok(client
            .test(client.job_spec(options, base_name(&program), Env::new()))
            .await);
    }
    let ended = match options.srun.job.clone() {
        Some(job) => {
            let run = find_job(client, &job).await?;
            check_exclusive_step(client, &options.shape)?;
            if options.begin.is_some() {
                client.error("--begin is ignored because nodes are already allocated.");
            }
            cx.host.catch_signals();
            let mut env = cx.env.clone();
            env.describe_joined_job(&run, &cx.link);
            env.describe_joined_memory(&run, &cx.link);
            step::run(client, &run, options, env).await?
        }
        None => run_own_job(client, options, &program).await?,
    };
    Ok(ended.status)
}

/// Tasks get no PMI server, whatever the type.
fn check_mpi(client: Client<'_>, options: &Options) -> OrStatus<()> {
    match options.srun.mpi.as_deref() {
        None | Some("none") => Ok(()),
        Some("list") => {
            client
                .cx
                .print("MPI plugin types are...\n\tnone\n\tcray_shasta\n\tpmi2");
            Err(0)
        }
        Some(kind) if kind.starts_with("pmi") || ["cray_shasta", "openmpi"].contains(&kind) => {
            client.cx.link.emit(Event::Warning(format!(
                "--mpi={kind} is not emulated: tasks get no PMI server"
            )));
            Ok(())
        }
        Some(kind) => {
            client.error(format_args!("MPI: Cannot create context for mpi/{kind}"));
            client.error("MPI: Unable to load any plugin");
            Err(client.fail(format_args!(
                "Invalid MPI type '{kind}', --mpi=list for acceptable types"
            )))
        }
    }
}

fn check_exclusive_step(client: Client<'_>, shape: &Shape) -> OrStatus<()> {
    if !shape.exclusive || client.cx.link.has(rules::STEPS_WAIT_FOR_CPUS) {
        Ok(())
    } else if shape.tasks.is_none() {
        Err(client.fail("--ntasks must be set with --exclusive"))
    } else if shape.relative.is_some() {
        Err(client.fail("--relative disabled, incompatible with --exclusive"))
    } else if shape.exclude.is_some() {
        Err(client.fail("--exclude is incompatible with --exclusive"))
    } else {
        Ok(())
    }
}

/// `srun` opens a file itself unless each task or node has its own.
fn check_files(client: Client<'_>, options: &Options) -> OrStatus<()> {
    let cx = client.cx;
    let is_file = |mode: &&str| {
        !mode.contains('%') && !["all", "-"].contains(mode) && mode.parse::<u32>().is_err()
    };
    for (stream, mode) in [
        ("stdin", &options.input),
        ("stdout", &options.output),
        ("stderr", &options.error),
    ] {
        let Some(path) = mode
            .as_deref()
            .filter(is_file)
            .map(|path| absolute(&client.directory(options), path))
        else {
            continue;
        };
        let needed = match path.rsplit_once('/') {
            _ if stream == "stdin" => &path,
            Some((folder, _)) if !folder.is_empty() && !cx.link.has(rules::OUTPUT_FOLDERS_MADE) => {
                folder
            }
            _ => continue,
        };
        if !cx.host.exists(needed) {
            return Err(client.fail(format_args!(
                "Could not open {stream} file: No such file or directory"
            )));
        }
    }
    Ok(())
}

async fn find_job(client: Client<'_>, id: &str) -> OrStatus<Arc<Run>> {
    let unreadable = || client.fail(format_args!("Invalid numeric value \"{id}\" for --jobid."));
    let wanted = JobRef::parse(id).ok_or_else(unreadable)?;
    let look = |records: &Records| {
        let job = if wanted.tasks.is_some() {
            records.find(&wanted).pop()
        } else {
            records.jobs.get(wanted.id)
        };
        match job.map(|job| (job.state, &job.run)) {
            None => Err(Errno::InvalidJobId.into()),
            Some((JobState::Pending, _)) => Err(Errno::JobPending.into()),
            Some((state, Some(run))) if state.is_active() => Ok(run.clone()),
            Some(_) => Err(Errno::AlreadyDone.into()),
        }
    };
    client
        .cx
        .inspect(look)
        .await
        .and_then(|found| found)
        .map_err(|error| {
            if error.is(Errno::AlreadyDone) {
                client.error(format_args!("Slurm job {id} has expired"));
            } else {
                client.refused(
                    format_args!("Unable to confirm allocation for job {id}"),
                    &error,
                );
            }
            client.info(format_args!(
                "Check SLURM_JOB_ID environment variable. Expired or invalid job {id}"
            ));
            1
        })
}

async fn run_own_job(client: Client<'_>, mut options: Options, program: &str) -> OrStatus<Ended> {
    let cx = client.cx;
    options
        .shape
        .check_job_gres(cx.config())
        .map_err(|error| client.fail_with(&error))?;
    if options.shape.nodes == Some((0, 0)) {
        return Err(client.refused(NOT_ALLOCATED, &Errno::InvalidNodeCount.into()));
    }
    let mut spec = client.job_spec(options.clone(), base_name(program), Env::new());
    spec.command = Some(program.into());
    let mut allocation = Allocation::submit(client, spec)
        .await
        .map_err(|error| client.refused(NOT_ALLOCATED, &error))?;
    let job = allocation.job;
    if allocation.pending {
        allocation.announce_obstacle();
    }
    let run = allocation.granted().await.map_err(|reason| {
        match reason {
            NotGranted::TimedOut => return client.refused(NOT_ALLOCATED, &Errno::NodesBusy.into()),
            NotGranted::Interrupted => {
                client.info(format_args!("Job allocation {job} has been revoked"))
            }
            NotGranted::Ended(Cause::PrologFailure(node)) => {
                client.info(format_args!(
                    "Prolog failure on node {}",
                    cx.config().node(node).name
                ));
            }
            NotGranted::Ended(_) => {
                client.info("Job has been cancelled");
                client.refused(NOT_ALLOCATED, &Errno::AlreadyDone.into());
            }
        }
        1
    })?;
    let mut env = cx.env.clone();
    env.describe_submission(cx);
    env.describe_allocation(&run, &cx.link);
    // The limit is the job's.
    options.time_limit = None;
    let ended = step::run(client, &run, options, env).await;
    allocation
        .complete(ended.as_ref().map_or(Exit::Code(1), |ended| ended.exit))
        .await;
    ended
}
