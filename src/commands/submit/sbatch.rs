//! `sbatch`.

use std::io::ErrorKind;
use std::sync::Arc;
use std::time::Duration;

use super::client::{Client, OrStatus, submission};
use super::environment::Variables;
use super::export;
use super::files::{absolute, base_name};
use crate::base::{Env, Exit, JobId};
use crate::commands::Context;
use crate::protocol::Reply;
use crate::records::{JobSpec, Records};
use crate::release::rules;
use crate::request::{self, Command, Options};

/// Slurm's default `max_script_size`.
const MAX_SCRIPT_BYTES: usize = 4 << 20;
const LONGEST_POLL: Duration = Duration::from_secs(32);

pub(super) async fn run(cx: &Context, args: &[String]) -> OrStatus<u8> {
    let mut client = Client::new(cx, Command::Sbatch, args);
    let preview = client.screen(request::preview_batch(args, cx.config()))?;
    let (script, path) = read_script(client, &preview).await?;
    check_script(client, &script)?;
    let options = client.accept(request::parse_batch(
        args,
        &String::from_utf8_lossy(&script),
        &cx.env,
        cx.config(),
    ))?;
    let env = job_environment(client, &options).await?;
    let name = match &path {
        Some(path) => base_name(path),
        None if preview.sbatch.wrap.is_some() => "wrap",
        None => "sbatch",
    };
    let arguments = options.operands.iter().skip(1).cloned().collect();
    let spec = client.job_spec(options, name, env);
    let spec = JobSpec {
        script: Some(script.into()),
        command: path,
        arguments,
        ..spec
    };
    if spec.options.test_only {
        return Ok(client.test(spec).await);
    }
    let spec = Arc::new(spec);
    let reply = cx.ask(submission(spec.clone())).await;
    let reply = reply.map_err(|error| client.refused("Batch job submission failed", &error))?;
    let Reply::Submitted { job, .. } = reply else {
        return Err(client.fail("Unexpected message received"));
    };
    if !preview.quiet {
        let cluster = spec
            .options
            .clusters
            .as_ref()
            .map(|_| &cx.config().settings.cluster_name);
        cx.print(&match (spec.options.parsable, cluster) {
            (true, None) => job.to_string(),
            (true, Some(cluster)) => format!("{job};{cluster}"),
            (false, None) => format!("Submitted batch job {job}"),
            (false, Some(cluster)) => format!("Submitted batch job {job} on cluster {cluster}"),
        });
    }
    Ok(if spec.options.sbatch.wait {
        wait_for(client, job).await
    } else {
        0
    })
}

/// The script, and its absolute path if it is a file.
async fn read_script(client: Client<'_>, options: &Options) -> OrStatus<(Vec<u8>, Option<String>)> {
    let cx = client.cx;
    let name = match (&options.sbatch.wrap, options.operands.first()) {
        (Some(_), Some(_)) => {
            return Err(client.fail("Script arguments not permitted with --wrap option"));
        }
        (Some(command), None) => {
            let script =
                format!("#!/bin/sh\n# This script was created by sbatch --wrap.\n\n{command}\n");
            return Ok((script.into_bytes(), None));
        }
        (None, None) => return Ok((cx.host.read_stdin().await.unwrap_or_default(), None)),
        (None, Some(name)) => name,
    };
    let mut paths = vec![name.clone()];
    if let Some(folders) = cx.var("PATH")
        && !name.contains('/')
    {
        paths.extend(folders.split(':').map(|folder| absolute(folder, name)));
    }
    for path in paths {
        match cx.host.read_file(&path).await {
            Ok(script) => return Ok((script, Some(absolute(&cx.cwd, &path)))),
            Err(error) if error.kind() == ErrorKind::IsADirectory => return Ok((Vec::new(), None)),
            Err(_) => {}
        }
    }
    Err(client.fail(format_args!("Unable to open file {name}")))
}

fn check_script(client: Client<'_>, script: &[u8]) -> OrStatus<()> {
    let lines: &[&str] = if script.is_empty() {
        &["Batch script is empty!"]
    } else if script.trim_ascii().is_empty() {
        &["Batch script contains only whitespace!"]
    } else if !script.starts_with(b"#!") {
        &[
            "This does not look like a batch script.  The first",
            "line must start with #! followed by the path to an interpreter.",
            "For instance: #!/bin/sh",
        ]
    } else if script.contains(&0) {
        &[
            "The Slurm controller does not allow scripts that",
            "contain a NULL character '\\0'.",
        ]
    } else if script.windows(2).any(|pair| pair == b"\r\n") {
        &[
            "Batch script contains DOS line breaks (\\r\\n)",
            "instead of expected UNIX line breaks (\\n).",
        ]
    } else if script.len() > MAX_SCRIPT_BYTES {
        &["Batch job submission failed: Pathname of a file, directory or other parameter too long"]
    } else {
        return Ok(());
    };
    for line in lines {
        client.error(line);
    }
    Err(1)
}

async fn job_environment(client: Client<'_>, options: &Options) -> OrStatus<Env> {
    let cx = client.cx;
    let list = options
        .export
        .as_deref()
        .filter(|list| !list.eq_ignore_ascii_case("all"));
    let mut env = match &options.export_file {
        Some(path) => {
            let unreadable =
                |_| client.fail(format_args!("Could not open user environment file {path}"));
            export::from_file(&cx.host.read_file(path).await.map_err(unreadable)?)
        }
        None => export::select(&cx.env, list),
    };
    if options.sbatch.login_environment
        || list.is_some_and(|list| !list.eq_ignore_ascii_case("nil"))
    {
        env = export::login(cx).into_iter().chain(env).collect();
        env.set("SLURM_GET_USER_ENV", 1);
    }
    if let Some(list) = list {
        env.set_default("SLURM_EXPORT_ENV", list);
    }
    env.describe_process(cx);
    env.describe_submission(cx);
    env.set_some("SLURM_JOB_DEPENDENCY", options.dependency.as_ref());
    env.set_some(
        "SLURM_OPEN_MODE",
        options.append.map(|append| if append { 'a' } else { 't' }),
    );
    options.shape.export(Command::Sbatch, cx.config(), &mut env);
    Ok(env)
}

/// `--wait`: it looks after 2 s, and then at growing intervals.
async fn wait_for(client: Client<'_>, job: JobId) -> u8 {
    let cx = client.cx;
    let mut interval = Duration::from_secs(2);
    let mut status = 0;
    loop {
        cx.link.pause(interval).await;
        if interval < cx.config().settings.timers.min_job_age / 2 && interval < LONGEST_POLL {
            interval *= 4;
        }
        match cx
            .inspect(|records| has_finished(records, job, &mut status))
            .await
        {
            Ok(true) => return status,
            Ok(false) => {}
            Err(error) => {
                client.error(format_args!(
                    "Currently unable to load job state information, retrying: {}",
                    error.reason
                ));
            }
        }
    }
}

/// Also raises `status` to that of each task that has ended.
fn has_finished(records: &Records, id: JobId, status: &mut u8) -> bool {
    let one_task = records.config.release.has(rules::WAIT_FOLLOWS_ONE_TASK);
    let jobs = if one_task {
        Vec::from_iter(records.jobs.get(id))
    } else {
        records.find(&id.into())
    };
    for job in jobs.iter().filter(|job| job.state.has_ended()) {
        let own = match job.exit {
            Exit::Code(code) => code,
            Exit::Signal(_) => 1,
        };
        *status = (*status).max(own);
    }
    jobs.iter().all(|job| job.state.has_ended())
}
