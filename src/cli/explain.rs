//! `dryrack diff`, `releases` and `examples`.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use itertools::Itertools;
use serde_json::json;

use super::common::{self, Outcome, PluginArgs};
use super::run::{self, ProgramArgs};
use crate::base::InputError;
use crate::config::Config;
use crate::explain::{self, Comparison, DryRun, Subject, Table};
use crate::release::Release;
use crate::scenario::Scenario;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Show what starts, hangs, fails or binds differently between two releases; exit 1 if anything does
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

fn diff(args: &DiffArgs, json: bool) -> Outcome {
    let two = || {
        InputError::new("diff compares two releases")
            .with_fix("give --slurm twice, as in --slurm 22.05 --slurm 26.05")
    };
    let releases: [Release; 2] = args.slurm[..].try_into().map_err(|_| two())?;
    let inputs: Vec<PathBuf> = args
        .inputs
        .iter()
        .map(|path| explain::inputs_at(path))
        .flatten_ok()
        .try_collect()?;
    // One bad script in a folder does not hide what is found in the others.
    let (comparisons, mut errors): (Vec<_>, Vec<_>) = inputs
        .iter()
        .map(|input| args.compare(input, releases))
        .partition_result();
    comparisons
        .iter()
        .flat_map(|comparison| &comparison.warnings)
        .unique()
        .for_each(common::warn);
    let differ = comparisons
        .iter()
        .any(|comparison| !comparison.changes.is_empty());
    match (json, comparisons.is_empty()) {
        (_, true) => {}
        (true, _) => common::print_json(&json!({ "differ": differ, "comparisons": comparisons }))?,
        (false, _) => common::print(comparisons.iter().join("\n"))?,
    }
    let last = errors.pop();
    errors.iter().for_each(common::warn);
    last.map_or(Ok(differ.into()), |error| Err(error.into()))
}

impl DiffArgs {
    fn compare(&self, input: &Path, releases: [Release; 2]) -> Result<Comparison, InputError> {
        let example = input
            .to_str()
            .filter(|_| !input.exists())
            .and_then(explain::example);
        let scenario = match example {
            Some(example) => (!example.is_script())
                .then(|| Scenario::parse(example.text, Path::new(example.file))),
            None => Scenario::is_at(input).then(|| Scenario::load(input)),
        };
        let scenario = scenario
            .transpose()?
            .map(|scenario| self.override_in(scenario));
        let load = |release: Release| -> Result<Config, InputError> {
            let mut config = match &scenario {
                Some(scenario) => Scenario {
                    slurm: Some(release),
                    ..scenario.clone()
                }
                .config()?,
                None => common::load_cluster(self.cluster.as_deref(), release)?,
            };
            self.plugins.declare_in(&mut config);
            Ok(config)
        };
        let subject = match &scenario {
            Some(scenario) => Subject::Scenario(Box::new(scenario.clone()), &load),
            None => {
                let options = shlex::split(self.sbatch.as_deref().unwrap_or_default());
                let script = DryRun {
                    text: example.map(|example| example.text),
                    programs: self.programs.programs(),
                    seed: self.seed.unwrap_or(0),
                    options: options
                        .ok_or_else(|| InputError::new("a quote in --sbatch is never closed"))?,
                    ..DryRun::new(input.to_owned(), Arc::new(load(releases[0])?))
                };
                Subject::Script(script, &load)
            }
        };
        subject.compare(input, releases, self.output)
    }

    fn override_in(&self, mut scenario: Scenario) -> Scenario {
        scenario.seed = self.seed.unwrap_or(scenario.seed);
        scenario.programs.extend(self.programs.described());
        self.cluster
            .iter()
            .for_each(|folder| scenario.set_cluster(folder));
        scenario
    }
}

fn releases(args: &ReleasesArgs, json: bool) -> Outcome {
    let table = Table::new(&args.slurm, &args.words);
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
        let width = explain::examples()
            .map(|example| example.name.len())
            .max()
            .unwrap_or(0);
        let rows = explain::examples()
            .map(|example| format!("{:width$}  {}\n", example.name, example.summary))
            .join("");
        common::print(format_args!(
            "{rows}\n`dryrack examples NAME` prints one, and `dryrack run NAME` runs it.\n"
        ))?;
    }
    Ok(0)
}
