//! `salloc`.

use std::sync::Arc;

use futures_lite::FutureExt;

use super::allocation::{Allocation, NotGranted};
use super::client::{Client, OrStatus, Wakeup};
use super::environment::Variables;
use super::files::base_name;
use crate::base::{Env, Errno, Exit, Signal, strerror};
use crate::commands::{Child, Context};
use crate::protocol::{Cause, ClientMessage};
use crate::records::Run;
use crate::release::rules;
use crate::request::{self, Command, Options};

const NOT_SUBMITTED: &str = "Job submit/allocate failed";

pub(super) async fn run(cx: &Context, args: &[String]) -> OrStatus<u8> {
    let mut client = Client::new(cx, Command::Salloc, args);
    let options = client.accept(request::parse(Command::Salloc, args, &cx.env, cx.config()))?;
    let argv = command(cx, &options);
    let name = if options.salloc.no_shell {
        "no-shell"
    } else if cx.link.has(rules::SALLOC_JOB_CALLED_INTERACTIVE) {
        "interactive"
    } else {
        base_name(&argv[0])
    };
    let mut spec = client.job_spec(options, name, Env::new());
    if spec.options.chdir.is_some() && !cx.host.exists(&spec.cwd) {
        return Err(client.fail(format_args!(
            "chdir({}): No such file or directory",
            spec.cwd
        )));
    }
    spec.command = spec.options.operands.first().cloned();
    let mut allocation = Allocation::submit(client, spec).await.map_err(|error| {
        let busy = error.is(Errno::NodesBusy);
        client.refused(
            if busy {
                "Unable to allocate resources"
            } else {
                NOT_SUBMITTED
            },
            &error,
        )
    })?;
    let run = await_grant(client, &mut allocation).await?;
    // Slurm keeps an allocation whose `salloc` is killed.
    allocation.on_kill.cancel();
    if run.spec.options.salloc.no_shell {
        return Ok(0);
    }
    Ok(match supervise(client, &mut allocation, &run, argv).await {
        Exit::Code(code) => code,
        Exit::Signal(Signal::HUP | Signal::INT | Signal::QUIT | Signal::KILL) => 0,
        Exit::Signal(_) => 1,
    })
}

fn command(cx: &Context, options: &Options) -> Vec<String> {
    let settings = &cx.config().settings;
    let through_shell = |line: String| vec!["/bin/sh".into(), "-c".into(), line];
    if !options.operands.is_empty() {
        options.operands.clone()
    } else if let Some(line) = &settings.salloc_default_command {
        through_shell(line.clone())
    } else if settings.use_interactive_step {
        through_shell(format!("srun {}", settings.interactive_step_options))
    } else {
        vec![cx.var("SHELL").unwrap_or("/bin/bash").into()]
    }
}

async fn await_grant(client: Client<'_>, allocation: &mut Allocation<'_>) -> OrStatus<Arc<Run>> {
    let job = allocation.job;
    let config = client.cx.config();
    if allocation.pending {
        allocation.announce_obstacle();
        client.info(format_args!("Pending job allocation {job}"));
    }
    let run = allocation.granted().await.map_err(|reason| match reason {
        NotGranted::TimedOut => client.fail("Unable to allocate resources: Connection timed out"),
        NotGranted::Interrupted => {
            client.info(format_args!("Job allocation {job} has been revoked."));
            client.info("Job aborted due to signal");
            1
        }
        NotGranted::Ended(_) => {
            client.info(format_args!("Job allocation {job} has been revoked."));
            client.info("Job has been cancelled");
            client.refused(NOT_SUBMITTED, &Errno::AlreadyDone.into())
        }
    })?;
    client.info(format_args!("Granted job allocation {job}"));
    let settings = &config.settings;
    let has_prolog =
        settings.contain || settings.prolog_at_alloc || settings.prolog_slurmctld.is_some();
    let always = config.release.has(rules::SALLOC_ALWAYS_REPORTS_READY);
    let has_waited = if always {
        client.cx.link.now() > run.start
    } else {
        has_prolog
    };
    if has_waited {
        client.info("Waiting for resource configuration");
    }
    if always || has_prolog {
        client.info(format_args!(
            "Nodes {} are ready for job",
            config.hostlist(&run.nodes)
        ));
    }
    Ok(run)
}

/// Runs the command, and gives the allocation back unless it has been taken away.
async fn supervise(
    client: Client<'_>,
    allocation: &mut Allocation<'_>,
    run: &Run,
    argv: Vec<String>,
) -> Exit {
    let cx = client.cx;
    let job = allocation.job;
    let options = &run.spec.options;
    let mut env = cx.env.clone();
    env.describe_submission(cx);
    env.describe_allocation(run, &cx.link);
    if cx.link.has(rules::NODE_ALIASES_EXPORTED) {
        env.set("SLURM_NODE_ALIASES", "(null)");
    }
    options.shape.export(Command::Salloc, cx.config(), &mut env);
    env.correct_task_count(run, &cx.link);
    if options.oom_kill_step {
        env.set("SLURM_OOM_KILL_STEP", 1);
    }
    let folder = if cx.link.has(rules::SALLOC_SEARCHES_CHDIR) {
        &run.spec.cwd
    } else {
        &cx.cwd
    };
    let Some(program) = cx
        .host
        .find_program(&argv[0], cx.var("PATH").unwrap_or_default(), folder)
    else {
        let code = client.fail(format_args!(
            "_fork_command: Unable to find command \"{}\"",
            argv[0]
        ));
        return relinquish(client, allocation, Exit::Code(code)).await;
    };
    let cwd = options.chdir.is_some().then(|| run.spec.cwd.clone());
    let mut child = cx.host.run_child(Child {
        program: program.clone(),
        argv,
        env,
        cwd,
    });
    let mut revoked = false;
    let ended = loop {
        let heard = async {
            Err(client
                .listen(&allocation.port, None::<std::future::Pending<()>>)
                .await)
        };
        match async { Ok((&mut child).await) }.or(heard).await {
            Ok(ended) => break ended,
            Err(Wakeup::Message(ClientMessage::JobEnded(cause))) if !revoked => {
                revoked = true;
                client.info(match cause {
                    Cause::TimeLimit => {
                        format!("Job {job} has exceeded its time limit and its allocation has been revoked.")
                    }
                    _ => format!("Job allocation {job} has been revoked."),
                });
                if let Some(signal) = options.salloc.kill_command {
                    cx.host.signal_child(signal);
                }
            }
            Err(Wakeup::Signal(Signal::HUP)) => cx.host.signal_child(Signal::HUP),
            Err(Wakeup::Signal(signal)) if signal.is_fatal() && !revoked => {
                revoked = true;
                allocation.complete(Exit::Signal(signal)).await;
                client.info(format_args!("Job allocation {job} has been revoked."));
            }
            Err(_) => {}
        }
    };
    let exit = ended.unwrap_or_else(|error| {
        let reason = strerror(&error);
        Exit::Code(client.fail(format_args!(
            "_fork_command: Unable to exec command \"{program}\": {reason}"
        )))
    });
    if revoked {
        exit
    } else {
        relinquish(client, allocation, exit).await
    }
}

async fn relinquish(client: Client<'_>, allocation: &mut Allocation<'_>, exit: Exit) -> Exit {
    client.info(format_args!(
        "Relinquishing job allocation {}",
        allocation.job
    ));
    allocation.complete(exit).await;
    exit
}
