//! What the `sbatch` and `srun` of a generated job would send, worked out once for all like jobs.

use std::sync::Arc;
use std::time::Duration;

use crate::base::{Env, Exit, InputError, JobId, Signal, User};
use crate::config::Config;
use crate::protocol::{ControllerMessage, Kill, KillScope, Message, Request};
use crate::records::{JobSpec, Run, StepSpec, Work};
use crate::request::{self, Command, ParseError};

/// The name of generated jobs and steps, unless their options give one.
const PROGRAM: &str = "work";
const SCRIPT: &[u8] = b"#!/bin/sh\n# A generated job: timers stand for its tasks.\n";
const FIRST_UID: u32 = 2001;

/// Work with this exit is cancelled by its user when its time is up.
pub const CANCELLED: Exit = Exit::Signal(Signal::TERM);

/// The work of a replayed job that left the queue without having started. It waits like any other
/// job, and is cancelled at once if its turn comes sooner than it did.
pub const WITHDRAWN: Work = Work {
    duration: Duration::ZERO,
    steps: 0,
    exit: CANCELLED,
};

/// Whether a run is only the turn of a job that never started, and so is no part of any figure.
pub fn is_withdrawn(run: &Run) -> bool {
    run.work == Some(WITHDRAWN)
}

/// What `scancel` would send.
pub fn cancellation(job: JobId, uid: u32) -> Message {
    let kill = Kill {
        job: job.into(),
        raw_id: true,
        step: None,
        signal: None,
        scope: KillScope::Steps,
        uid,
        asker: None,
    };
    let request = Request::Kill(Box::new(kill));
    Message::Controller(ControllerMessage::Request(None, request))
}

/// The `index`th user of a workload or trace.
pub fn user(name: &str, index: usize) -> Arc<User> {
    let typist = User::default();
    Arc::new(if name == typist.name {
        typist
    } else {
        User::new(name, FIRST_UID + index as u32)
    })
}

/// The options of the job's steps travel as its script's arguments.
pub fn job(sbatch: &[String], srun: &[String], config: &Config) -> Result<JobSpec, InputError> {
    let options =
        request::parse(Command::Sbatch, sbatch, &Env::new(), config).map_err(refusal("sbatch"))?;
    if let Some(operand) = options.operands.first() {
        return Err(
            InputError::new(format!("`{operand}` is not an option of sbatch"))
                .with_fix("give options alone: a generated job has no script"),
        );
    }
    let mut env = Env::new();
    options.shape.export(Command::Sbatch, config, &mut env);
    Ok(JobSpec {
        env,
        name: options.name.clone().unwrap_or_else(|| PROGRAM.into()),
        options,
        script: Some(SCRIPT.into()),
        arguments: srun.to_vec(),
        cwd: "/tmp".into(),
        submit_host: "login".into(),
        submit_line: format!("sbatch {}", sbatch.join(" ")),
        ..JobSpec::default()
    })
}

/// An `srun` in the script of `job`, which has the environment `env`.
pub fn step(job: &JobSpec, env: &Env, config: &Config) -> Result<StepSpec, InputError> {
    let words = [job.arguments.as_slice(), &[PROGRAM.into()]].concat();
    let options = request::parse(Command::Srun, &words, env, config).map_err(refusal("srun"))?;
    let name = match &options.name {
        Some(name) if !options.name_inherited => name.clone(),
        _ => PROGRAM.into(),
    };
    Ok(StepSpec {
        name,
        options,
        cwd: job.cwd.clone(),
        submit_line: format!("srun {}", words.join(" ")),
        ..StepSpec::default()
    })
}

fn refusal(command: &str) -> impl Fn(ParseError) -> InputError {
    move |error| InputError::new(format!("{command}: {}", error.lines.join("; ")))
}
