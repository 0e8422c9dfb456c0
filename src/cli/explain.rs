//! `dryrack diff`, `releases` and `examples`.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use itertools::Itertools;
use serde::Serialize;
use serde_json::json;

use super::common::{self, Outcome, PluginArgs};
use super::run::{self, ProgramArgs};
use crate::base::{InputError, Verdict};
use crate::config::Config;
use crate::explain::{self, Aspect, Comparison, DryRun, Example, RuleTable, Subject};
use crate::release::Release;
use crate::scenario::Scenario;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Show what starts, hangs, fails or binds differently between two releases; exit 1 if anything does, or if one would not start
    Diff(DiffArgs),
    /// Print the table of rules in which releases differ
    Releases(ReleasesArgs),
    /// List the built-in gallery of real incidents, or print or run one
    Examples(ExamplesArgs),
}

#[derive(clap::Args)]
pub struct DiffArgs {
    /// Job scripts, scenarios, folders of them, or names of built-in examples
    #[arg(value_name = "SCENARIO|SCRIPT|FOLDER", required = true)]
    inputs: Vec<PathBuf>,
    /// The two releases: give it twice
    #[arg(long, value_name = "RELEASE", required = true)]
    slurm: Vec<Release>,
    /// A site's Slurm folder, or its slurm.conf [default: the scenario's, or a small built-in cluster]
    #[arg(long, value_name = "DIR")]
    cluster: Option<PathBuf>,
    /// Where random draws start from [default: the scenario's, or 0]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// Also compare what is printed, Slurm's own wording included
    #[arg(long)]
    output: bool,
    #[command(flatten)]
    programs: ProgramArgs,
    /// Options for the sbatch that submits a script, such as "-N2 -t 10"
    #[arg(long, value_name = "OPTIONS", allow_hyphen_values = true)]
    sbatch: Option<String>,
    #[command(flatten)]
    plugins: PluginArgs,
}

#[derive(clap::Args)]
pub struct ReleasesArgs {
    /// Only the rules that have all these words in their name, area or description
    words: Vec<String>,
    /// Only the rules of this release; given twice, those in which the two differ
    #[arg(long, value_name = "RELEASE")]
    slurm: Vec<Release>,
    /// Print Markdown tables
    #[arg(long)]
    markdown: bool,
}

#[derive(clap::Args)]
pub struct ExamplesArgs {
    /// The example to print
    name: Option<String>,
    /// Run it instead
    #[arg(long, requires = "name")]
    run: bool,
}

pub fn run(command: Command, json: bool) -> Outcome {
    match command {
        Command::Diff(args) => diff(&args, json),
        Command::Releases(args) => releases(&args, json),
        Command::Examples(args) => examples(&args, json),
    }
}

#[derive(Serialize)]
struct Differences {
    verdict: Verdict,
    passed: bool,
    differ: bool,
    comparisons: Vec<Comparison>,
}

fn diff(args: &DiffArgs, json: bool) -> Outcome {
    let Ok(releases) = <[Release; 2]>::try_from(&args.slurm[..]) else {
        return Err(InputError::new("diff compares two releases")
            .with_fix("give --slurm twice, as in --slurm 22.05 --slurm 26.05")
            .into());
    };
    let mut inputs = Vec::new();
    for path in &args.inputs {
        inputs.extend(explain::inputs_at(path)?);
    }
    // One bad script in a folder does not hide what is found in the others.
    let (comparisons, mut errors): (Vec<_>, Vec<_>) = inputs
        .iter()
        .map(|input| args.compare(input, releases))
        .partition_result();
    for warning in comparisons.iter().flat_map(|it| &it.warnings).unique() {
        common::warn(warning);
    }
    let has = |verdict| comparisons.iter().any(|it| it.verdict == verdict);
    let verdict = if has(Verdict::Failed) {
        Verdict::Failed
    } else if has(Verdict::Inconclusive) || !errors.is_empty() {
        Verdict::Inconclusive
    } else {
        Verdict::Passed
    };
    if json && !comparisons.is_empty() {
        common::print_json(&Differences {
            verdict,
            passed: verdict == Verdict::Passed,
            differ: comparisons.iter().any(Comparison::differs),
            comparisons,
        })?;
    } else if !json {
        common::print(comparisons.iter().join("\n"))?;
    }
    if let Some(last) = errors.pop() {
        for error in errors {
            common::warn(error);
        }
        return Err(last.into());
    }
    if !json {
        common::print(format_args!("\n{verdict}\n"))?;
    }
    Ok(verdict.exit_status())
}

impl DiffArgs {
    fn compare(&self, input: &Path, releases: [Release; 2]) -> Result<Comparison, InputError> {
        let example = match input.to_str() {
            Some(name) if !input.exists() => explain::example(name),
            _ => None,
        };
        let ignored: &[Aspect] = if self.output { &[] } else { &[Aspect::Output] };
        let scenario = match example {
            Some(example) if !example.is_script() => {
                Some(Scenario::parse(example.text, Path::new(example.file))?)
            }
            None if Scenario::is_at(input) => Some(Scenario::load(input)?),
            _ => None,
        };
        if let Some(scenario) = scenario {
            let scenario = self.override_in(scenario)?;
            let load = |release| self.cluster_of_scenario(&scenario, release);
            let subject = Subject::Scenario(Box::new(scenario.clone()), &load);
            return subject.compare(input, releases, ignored);
        }
        let load = |release| self.cluster_of_script(release);
        let script = DryRun {
            text: example.map(|example| example.text),
            seed: self.seed.unwrap_or(0),
            ..DryRun::new(input.to_owned(), Arc::new(load(releases[0])?))
        };
        let script = self.programs.apply(self.sbatch.as_deref(), script)?;
        Subject::Script(Box::new(script), &load).compare(input, releases, ignored)
    }

    fn cluster_of_script(&self, release: Release) -> Result<Config, InputError> {
        let mut config = match &self.cluster {
            Some(folder) => Config::open(folder, Some(release))?,
            None => Config::built_in(release)?,
        };
        self.plugins.declare_in(&mut config);
        if self.cluster.is_none() {
            explain::declare_common_plugins(&mut config);
        }
        Ok(config)
    }

    fn cluster_of_scenario(
        &self,
        scenario: &Scenario,
        release: Release,
    ) -> Result<Config, InputError> {
        let scenario = Scenario {
            slurm: Some(release),
            ..scenario.clone()
        };
        let mut config = scenario.config()?;
        self.plugins.declare_in(&mut config);
        Ok(config)
    }

    fn override_in(&self, mut scenario: Scenario) -> Result<Scenario, InputError> {
        self.programs.check_for_scenario()?;
        scenario.seed = self.seed.unwrap_or(scenario.seed);
        scenario.programs.extend(self.programs.described());
        if let Some(folder) = &self.cluster {
            scenario.set_cluster(folder);
        }
        Ok(scenario)
    }
}

fn releases(args: &ReleasesArgs, json: bool) -> Outcome {
    let table = RuleTable::new(&args.slurm, &args.words);
    match (json, args.markdown) {
        (true, _) => common::print_json(&table)?,
        (_, true) => common::print(table.markdown())?,
        _ => common::print(table)?,
    }
    Ok(0)
}

fn examples(args: &ExamplesArgs, json: bool) -> Outcome {
    let Some(name) = &args.name else {
        return list_examples(json);
    };
    let unknown = || {
        InputError::unknown(
            "example",
            name,
            explain::examples().map(|example| example.name),
        )
    };
    let example = explain::example(name).ok_or_else(unknown)?;
    match (args.run, json) {
        (true, _) => return run::run_text(example.file, example.text, json),
        (_, true) => common::print_json(
            &json!({ "name": example.name, "file": example.file, "text": example.text }),
        )?,
        _ => common::print(example.text)?,
    }
    Ok(0)
}

fn list_examples(json: bool) -> Outcome {
    if json {
        common::print_json(&json!({ "examples": explain::examples().collect_vec() }))?;
    } else {
        let row = |example: Example| vec![example.name.into(), example.summary.into()];
        let rows = explain::columns(explain::examples().map(row)).join("\n");
        common::print(format_args!(
            "{rows}\n\n`dryrack examples NAME` prints one, and `dryrack run NAME` runs it.\n"
        ))?;
    }
    Ok(0)
}
