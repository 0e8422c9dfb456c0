//! What the `sbatch` and `srun` of a generated job would send, worked out once for all like jobs.

use std::sync::Arc;

use crate::base::{Env, InputError, User};
use crate::config::Config;
use crate::records::{JobSpec, StepSpec};
use crate::request::{self, Command, ParseError};

/// The name of generated jobs and steps, unless their options give one.
const PROGRAM: &str = "work";
const SCRIPT: &[u8] = b"#!/bin/sh\n# A generated job: timers stand for its tasks.\n";
const FIRST_UID: u32 = 2001;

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
    Ok(StepSpec {
        name: options
            .name
            .clone()
            .filter(|_| !options.name_inherited)
            .unwrap_or_else(|| PROGRAM.into()),
        options,
        cwd: job.cwd.clone(),
        submit_line: format!("srun {}", words.join(" ")),
        ..StepSpec::default()
    })
}

fn refusal(command: &str) -> impl Fn(ParseError) -> InputError {
    move |error| InputError::new(format!("{command}: {}", error.lines.join("; ")))
}
