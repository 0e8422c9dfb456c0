//! `dryrack run SCRIPT`.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Serialize;

use super::outputs::Outputs;
use super::{Args, report};
use crate::base::InputError;
use crate::cli::common::{ClusterArgs, Outcome};
use crate::explain::{self, DryRun, Story};
use crate::scenario::{self, Description, Program};
use crate::script::{Hints, Programs};

#[derive(Clone, Debug, Default, clap::Args)]
pub struct ProgramArgs {
    /// How long a program runs, and its exit code, such as solver=2h or check=5s:1; `default` names all others, except set-up commands and small utilities
    #[arg(long = "program", value_name = "NAME=DURATION[:EXIT]", value_parser = program)]
    programs: Vec<(String, Program)>,
    /// A file or folder that a script will find on the cluster
    #[arg(long, value_name = "PATH")]
    exists: Vec<String>,
    /// A file that a script's program has written when it ends
    #[arg(long, value_name = "PROGRAM=PATH", value_parser = written_file)]
    writes: Vec<(String, String)>,
    /// A line that a script's program prints
    #[arg(long, value_name = "PROGRAM=TEXT", value_parser = printed_line)]
    prints: Vec<(String, String)>,
}

impl ProgramArgs {
    pub fn described(&self) -> BTreeMap<String, Program> {
        self.programs.iter().cloned().collect()
    }

    pub fn programs(&self) -> Programs {
        scenario::behaviours(&self.described())
    }

    fn hints(&self) -> Hints {
        Hints {
            exists: self.exists.clone(),
            writes: self.writes.clone(),
            prints: self.prints.clone(),
        }
    }

    /// Refuses the flags that only a job script can use.
    pub fn check_for_scenario(&self) -> Result<(), InputError> {
        if self.hints() == Hints::default() {
            return Ok(());
        }
        let cause = "--exists, --writes and --prints are for a job script, and this is a scenario";
        Err(InputError::new(cause)
            .with_fix("make the files in its timeline, and give `prints` under `programs`"))
    }

    /// Gives a dry run these flags, and the words of `--sbatch`.
    pub fn apply(&self, sbatch: Option<&str>, dry_run: DryRun) -> Result<DryRun, InputError> {
        let options = shlex::split(sbatch.unwrap_or_default())
            .ok_or_else(|| InputError::new("a quote in --sbatch is never closed"))?;
        Ok(DryRun {
            programs: self.programs(),
            hints: self.hints(),
            options,
            ..dry_run
        })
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
    let description = Description {
        runtime: runtime.parse()?,
        exit,
        ..Description::default()
    };
    Ok((name.into(), Program::Described(description)))
}

fn written_file(text: &str) -> Result<(String, String), InputError> {
    match text.split_once('=') {
        Some((name, path)) if !name.is_empty() && !path.is_empty() => {
            Ok((name.into(), path.into()))
        }
        _ => Err(InputError::new("write it as PROGRAM=PATH")),
    }
}

fn printed_line(text: &str) -> Result<(String, String), InputError> {
    match text.split_once('=') {
        Some((name, line)) if !name.is_empty() => Ok((name.into(), line.into())),
        _ => Err(InputError::new("write it as PROGRAM=TEXT")),
    }
}

#[derive(Serialize)]
struct Keys<'a> {
    script: &'a Story,
}

/// `text` stands in for the file of a built-in script.
pub fn run(args: Args, text: Option<&'static str>, json: bool) -> Outcome {
    let cluster = ClusterArgs {
        cluster: args.cluster,
        slurm: args.slurm,
    };
    let mut config = cluster.load()?;
    args.plugins.declare_in(&mut config);
    if cluster.cluster.is_none() {
        explain::declare_common_plugins(&mut config);
    }
    let dry_run = DryRun {
        text,
        seed: args.seed.unwrap_or(0),
        arguments: args.arguments,
        ..DryRun::new(args.input.clone(), Arc::new(config))
    };
    let dry_run = args.programs.apply(args.sbatch.as_deref(), dry_run)?;
    let outputs = Outputs::open(&args.outputs, &args.input)?;
    let (judged, mut outputs) = dry_run.run(|engine| outputs.attach(engine))?;
    outputs.add_inputs(&judged.story.files_read)?;
    outputs.finish(&judged.engine, &judged.outcome)?;
    let told = || {
        let story = judged.story.to_string();
        format!("{}\n\n{}", story.trim_end(), judged.outcome.conclusion())
    };
    let keys = Keys {
        script: &judged.story,
    };
    report(&judged.outcome, json.then_some(keys), told)
}
