//! `dryrack run`.

mod outputs;
mod progress;
mod script;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::Serialize;

pub use outputs::OutputArgs;
use outputs::Outputs;
use progress::Progress;
pub use script::ProgramArgs;

use super::common::{self, Outcome, PluginArgs, Stop};
use crate::base::InputError;
use crate::config::Config;
use crate::explain::{self, Example};
use crate::records::Job;
use crate::scenario::{self, Failure, Runner, Scenario};
use crate::why::{self, Explanation};
use crate::workload::trace::Replay;

/// What a shell reports for a process that Ctrl-C has ended.
const INTERRUPTED: u8 = 130;
/// How many of the explanations of a stuck run are printed.
const SHOWN_EXPLANATIONS: usize = 10;
pub const NO_EXPECTATIONS: &str =
    "The scenario has no expectations, so only the invariants were checked.\n";

#[derive(Default, clap::Args)]
pub struct Args {
    /// A scenario (.yaml), a job script, or the name of a built-in example
    #[arg(value_name = "SCENARIO|SCRIPT")]
    input: PathBuf,
    /// A site's Slurm folder, or its slurm.conf [default: the scenario's, or a small built-in cluster]
    #[arg(long, value_name = "DIR")]
    cluster: Option<PathBuf>,
    /// The Slurm release, such as 22.05 or 22.05.8 [default: the scenario's, or 26.05]
    #[arg(long, value_name = "RELEASE")]
    slurm: Option<crate::release::Release>,
    /// Where random draws start from [default: the scenario's, or 0]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    #[command(flatten)]
    programs: ProgramArgs,
    /// Options for the sbatch that submits a script, such as "-N2 -t 10"
    #[arg(long, value_name = "OPTIONS", allow_hyphen_values = true)]
    sbatch: Option<String>,
    #[command(flatten)]
    plugins: PluginArgs,
    #[command(flatten)]
    outputs: OutputArgs,
    /// Arguments for a script
    #[arg(last = true, help_heading = "Arguments")]
    arguments: Vec<String>,
}

pub fn run(args: Args, json: bool) -> Outcome {
    match example(&args.input)? {
        Some(example) if example.is_script() => script::run(args, Some(example.text), json),
        Some(example) => run_scenario(
            Scenario::parse(example.text, Path::new(example.file))?,
            args,
            json,
        ),
        None if Scenario::is_at(&args.input) => {
            run_scenario(Scenario::load(&args.input)?, args, json)
        }
        None => script::run(args, None, json),
    }
}

/// A file comes before a built-in example of the same name.
fn example(input: &Path) -> Result<Option<Example>, InputError> {
    let Some(name) = input
        .to_str()
        .filter(|name| !name.contains('/') && !input.is_file())
    else {
        return Ok(None);
    };
    match explain::example(name) {
        None if !name.contains('.') => Err(InputError::unknown(
            "file or example",
            name,
            explain::examples().map(|it| it.name),
        )),
        found => Ok(found),
    }
}

/// Runs and prints a scenario that is built into the program.
pub fn run_text(name: &str, text: &str, json: bool) -> Outcome {
    run_scenario(
        Scenario::parse(text, Path::new(name))?,
        Args {
            input: name.into(),
            ..Args::default()
        },
        json,
    )
}

fn run_scenario(mut scenario: Scenario, args: Args, json: bool) -> Outcome {
    if args.sbatch.is_some() || !args.arguments.is_empty() {
        return Err(InputError::new(
            "--sbatch and arguments are for a job script, and this is a scenario",
        )
        .into());
    }
    args.programs.check_for_scenario()?;
    scenario.slurm = args.slurm.or(scenario.slurm);
    scenario.seed = args.seed.unwrap_or(scenario.seed);
    scenario.programs.extend(args.programs.described());
    if let Some(folder) = &args.cluster {
        scenario.set_cluster(folder);
    }
    let mut config = scenario.config()?;
    args.plugins.declare_in(&mut config);
    let load = scenario.workload.as_ref().map(|workload| workload.jobs);
    Session {
        scenario: &scenario,
        input: &args.input,
        outputs: &args.outputs,
        load,
        replay: None,
        json,
    }
    .run(config, ())
}

/// A run with its progress bar, its files and its report.
pub struct Session<'a> {
    pub scenario: &'a Scenario,
    pub input: &'a Path,
    pub outputs: &'a OutputArgs,
    /// How many jobs a workload or trace submits.
    pub load: Option<u64>,
    pub replay: Option<Replay>,
    pub json: bool,
}

impl Session<'_> {
    /// `more` is added to the keys of the JSON.
    pub fn run(&self, config: Config, more: impl Serialize) -> Outcome {
        common::warn_of(&config);
        let mut runner = Runner::new(self.scenario, Arc::new(config))?;
        let mut outputs = Outputs::open(self.outputs, self.input)?
            .of_replay(self.replay.clone())
            .attach(&mut runner.engine)?;
        if let Some(replay) = &self.replay {
            runner.add_replay(replay.clone());
        }
        let mut progress = Progress::new(self.load);
        let outcome = runner.run_while(|runner| progress.update(runner) && !outputs.have_failed());
        progress.clear();
        let outcome = outcome?;
        outputs.add_inputs(runner.files_read())?;
        outputs.finish(&runner.engine, &outcome)?;
        let is_left = |job: &Job| !job.state.has_ended() || job.is_completing();
        let is_stuck = !outcome.interrupted
            && runner.engine.is_finished()
            && !runner.engine.records().jobs.select(is_left).is_empty();
        let stuck = if is_stuck {
            why::stuck(&runner.engine.records(), runner.engine.now())
        } else {
            Vec::new()
        };
        // The process is about to end, and freeing a million records one by one would take seconds.
        std::mem::forget(runner);
        let story = || self.story(&outcome, &stuck);
        report(
            &outcome,
            self.json.then_some(Extras {
                stuck: &stuck,
                more,
            }),
            story,
        )
    }

    fn story(&self, outcome: &scenario::Outcome, stuck: &[Explanation]) -> String {
        let summary = if self.load.is_some() {
            format!("{:#}", outcome.summary)
        } else {
            outcome.summary.to_string()
        };
        let mut parts = vec![outcome.timeline(), summary];
        if !stuck.is_empty() {
            parts.push("Nothing is left that could change these:".into());
            parts.extend(
                stuck
                    .iter()
                    .take(SHOWN_EXPLANATIONS)
                    .map(Explanation::to_string),
            );
            if stuck.len() > SHOWN_EXPLANATIONS {
                let more = stuck.len() - SHOWN_EXPLANATIONS;
                parts.push(format!("({more} more: see --json)"));
            }
        }
        let mut conclusion = outcome.conclusion();
        if outcome.expectations.is_empty() && self.replay.is_none() {
            conclusion.insert_str(0, NO_EXPECTATIONS);
        }
        parts.push(conclusion);
        parts
            .iter()
            .filter(|part| !part.is_empty())
            .map(|part| format!("{}\n", part.trim_end()))
            .collect::<Vec<_>>()
            .join("\n")
    }
}

#[derive(Serialize)]
struct Extras<'a, T> {
    stuck: &'a [Explanation],
    #[serde(flatten)]
    more: T,
}

/// Prints an outcome, as JSON if there are `keys` to add to it, and gives the exit status.
fn report(
    outcome: &scenario::Outcome,
    keys: Option<impl Serialize>,
    story: impl FnOnce() -> String,
) -> Outcome {
    #[derive(Serialize)]
    struct Json<'a, T> {
        #[serde(flatten)]
        outcome: &'a scenario::Outcome,
        #[serde(flatten)]
        keys: T,
    }
    for warning in &outcome.warnings {
        common::warn(warning);
    }
    let is_violated = outcome
        .failures
        .iter()
        .any(|failure| matches!(failure, Failure::Invariant { .. }));
    let printed = match keys {
        Some(keys) => common::print_json(&Json { outcome, keys }),
        None => common::print(story()),
    };
    if is_violated {
        common::warn(format_args!(
            "an invariant is broken; this replays it: {}",
            replay_command()
        ));
    }
    match (printed, outcome.interrupted) {
        (Err(Stop::BadInput(error)), _) => Err(error.into()),
        (_, true) => Ok(INTERRUPTED),
        (_, false) => Ok(outcome.verdict.exit_status()),
    }
}

/// Runs are deterministic, so it is the command that was typed.
fn replay_command() -> String {
    let words: Vec<String> = std::env::args_os()
        .skip(1)
        .map(|word| word.to_string_lossy().into_owned())
        .collect();
    format!(
        "dryrack {}",
        shlex::try_join(words.iter().map(String::as_str)).unwrap_or_default()
    )
}
