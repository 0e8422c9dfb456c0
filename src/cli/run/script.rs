//! `dryrack run SCRIPT`.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Serialize;

use super::outputs::Outputs;
use super::{Args, report};
use crate::base::InputError;
use crate::cli::common::{ClusterArgs, Outcome};
use crate::explain::{DryRun, Story};
use crate::scenario::{self, Description, Failure, Program, Watch};
use crate::script::Programs;

#[derive(Clone, Debug, Default, clap::Args)]
pub struct ProgramArgs {
    /// How long a program runs, and its exit code, such as solver=2h or check=5s:1; `default` names all others
    #[arg(long = "program", value_name = "NAME=DURATION[:EXIT]", value_parser = program)]
    programs: Vec<(String, Program)>,
}

impl ProgramArgs {
    pub fn described(&self) -> BTreeMap<String, Program> {
        self.programs.iter().cloned().collect()
    }

    pub fn programs(&self) -> Programs {
        scenario::behaviours(&self.described())
    }
}

fn program(text: &str) -> Result<(String, Program), InputError> {
    let (name, value) = text
        .rsplit_once('=')
        .ok_or_else(|| InputError::new("write it as NAME=DURATION[:EXIT]"))?;
    // `01:30:00` has two colons of its own, and `1:30` is left for the duration to refuse.
    let has_exit = |(runtime, _): &(&str, &str)| {
        runtime.ends_with(char::is_alphabetic) || runtime.matches(':').count() == 2
    };
    let (runtime, exit) = value
        .rsplit_once(':')
        .filter(has_exit)
        .unwrap_or((value, "0"));
    let exit = exit
        .parse()
        .map_err(|_| InputError::new(format!("`{exit}` is not an exit code from 0 to 255")))?;
    Ok((
        name.into(),
        Program::Described(Description {
            runtime: runtime.parse()?,
            exit,
            ..Description::default()
        }),
    ))
}

#[derive(Serialize)]
struct Keys<'a> {
    script: &'a Story,
}

/// `text` stands in for the file of a built-in script.
pub fn run(args: Args, text: Option<&'static str>, json: bool) -> Outcome {
    let options = shlex::split(args.sbatch.as_deref().unwrap_or_default());
    let options = options.ok_or_else(|| InputError::new("a quote in --sbatch is never closed"))?;
    let mut config = ClusterArgs {
        cluster: args.cluster,
        slurm: args.slurm,
    }
    .load()?;
    args.plugins.declare_in(&mut config);
    let (programs, seed, arguments) = (
        args.programs.programs(),
        args.seed.unwrap_or(0),
        args.arguments,
    );
    let dry_run = DryRun {
        text,
        programs,
        seed,
        options,
        arguments,
        ..DryRun::new(args.input.clone(), Arc::new(config))
    };
    let (files, mut attached) = (Outputs::open(&args.outputs, &args.input)?, None);
    let (story, engine) =
        dry_run.run(|engine| attached = Some((Watch::new(engine), files.attach(engine))))?;
    let (watch, outputs) = attached.expect("a dry run always lets observers in");
    let detail = story
        .refusal
        .clone()
        .unwrap_or_else(|| "the job did not end COMPLETED".into());
    let failures = Vec::from_iter((!story.passed).then_some(Failure::Request { detail }));
    let outcome = watch.conclude(
        &engine,
        engine.is_finished(),
        scenario::Outcome {
            failures,
            ..Default::default()
        },
    );
    let outcome = scenario::Outcome {
        warnings: story.warnings.clone(),
        ..outcome
    };
    outputs?.finish(&engine, &outcome)?;
    // The story says how the job ended.
    let mut rest = outcome.clone();
    rest.failures
        .retain(|failure| !matches!(failure, Failure::Request { .. }));
    let told = || format!("{}\n\n{}", story.to_string().trim_end(), rest.conclusion());
    report(&outcome, json.then_some(Keys { script: &story }), told)
}
