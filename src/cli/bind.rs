//! `dryrack bind`.

mod advice;
mod batch;
mod candidates;
mod cluster;
mod experiment;
mod explain;
mod host;
mod placed;
mod problems;
mod script;
mod table;
mod trial;

use std::path::PathBuf;
use std::sync::Arc;

use itertools::{Itertools, chain, iproduct};
use serde_json::json;

use self::experiment::{Experiment, words};
use self::placed::Detail;
use self::trial::Trial;
use super::common::{self, ClusterArgs, Outcome, PluginArgs, Stop};
use crate::base::InputError;
use crate::config::Config;
use crate::draw;
use crate::release::Release;
use crate::report::file::{Guard, OutputFile};

const EXAMPLES: &str = "\
Examples:
  dryrack bind --job '-n2 -c4' --slurm 22.05 --slurm 26.05
  dryrack bind --job '-N1 --exclusive' --step '-n4 -c2' --step '-n4 -c2 -m block:block' --svg ranks.svg
  dryrack bind --cluster /etc/slurm job.sh --explain";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A job script: its #SBATCH lines make the job, and each srun a step. Nothing in it is executed
    #[arg(conflicts_with_all = ["step", "batch", "busy", "running", "finished"])]
    script: Option<PathBuf>,
    /// A site's Slurm folder, or its slurm.conf [default: a small built-in cluster]
    #[arg(long, value_name = "DIR")]
    cluster: Option<PathBuf>,
    /// The hardware of all nodes: a preset (see `dryrack topology`), an hwloc XML file or a synthetic description
    #[arg(long, value_name = "T", conflicts_with = "cluster")]
    topology: Option<String>,
    /// How many nodes of --topology there are
    #[arg(long, value_name = "N", requires = "topology", default_value_t = 1024, value_parser = clap::value_parser!(u32).range(1..=1_000_000))]
    nodes: u32,
    /// The Slurm release, such as 22.05 or 22.05.8; repeat it to compare [default: the folder's, or the newest that starts on it]
    #[arg(long, value_name = "RELEASE")]
    slurm: Vec<Release>,
    /// The options of sbatch. Without it, srun makes a job of its own
    #[arg(long, value_name = "OPTS", allow_hyphen_values = true)]
    job: Option<String>,
    /// The options of srun; repeat it to compare
    #[arg(long, value_name = "OPTS", allow_hyphen_values = true)]
    step: Vec<String>,
    /// The sbatch options of a job that came first and is still running; may be repeated
    #[arg(long, value_name = "OPTS", allow_hyphen_values = true)]
    busy: Vec<String>,
    /// The srun options of an earlier step of the job that has ended; may be repeated
    #[arg(
        long,
        value_name = "OPTS",
        allow_hyphen_values = true,
        requires = "job"
    )]
    finished: Vec<String>,
    /// The srun options of an earlier step of the job that is still running; may be repeated
    #[arg(
        long,
        value_name = "OPTS",
        allow_hyphen_values = true,
        requires = "job"
    )]
    running: Vec<String>,
    /// Give the chain of decisions behind the masks
    #[arg(long)]
    explain: bool,
    /// Show every node, even those that are like another
    #[arg(long)]
    all: bool,
    /// Draw the nodes, with the ranks on them, into this SVG file
    #[arg(long, value_name = "FILE")]
    svg: Option<PathBuf>,
    /// Read {"job", "step"} lines of JSON on standard input, and answer each with a line that has "tasks" or "error"
    #[arg(long, conflicts_with_all = ["job", "step", "busy", "explain", "svg", "all"])]
    batch: bool,
    #[command(flatten)]
    plugins: PluginArgs,
}

pub fn run(args: Args, json: bool) -> Outcome {
    let configs = args.configs()?;
    if args.batch {
        let [config] = configs.as_slice() else {
            return Err(InputError::new("--batch takes only one --slurm").into());
        };
        return batch::run(config);
    }
    let mut guard = Guard::of_inputs(args.inputs(&configs)?);
    let svg = args
        .svg
        .as_ref()
        .map(|path| guard.create(path))
        .transpose()?;
    let groups = match &args.script {
        Some(path) => {
            let found = script::run(path, args.job.as_deref().unwrap_or_default(), &configs)?;
            guard.add_inputs(&found.files_read)?;
            found.groups
        }
        None => vec![args.trials(&configs)?],
    };
    let trials = || groups.iter().flatten();
    for warning in trials().flat_map(|trial| &trial.warnings).unique() {
        common::warn(warning);
    }
    if json {
        common::print_json(
            &json!({ "results": trials().map(Trial::to_json).collect::<Vec<_>>() }),
        )?;
    } else {
        for group in &groups {
            args.print(group)?;
        }
    }
    if let Some(file) = svg {
        args.draw(trials(), file)?;
    }
    Ok(trials().any(|trial| trial.outcome.is_err()).into())
}

impl Args {
    fn configs(&self) -> Result<Vec<Arc<Config>>, InputError> {
        let mut releases: Vec<Option<Release>> = self.slurm.iter().copied().map(Some).collect();
        if releases.is_empty() {
            releases.push(None);
        }
        let load = |slurm: Option<Release>| {
            let cluster = self.cluster.clone();
            let mut config = match &self.topology {
                Some(topology) => {
                    Config::of_topology(topology, self.nodes, slurm.unwrap_or_default())?
                }
                None => ClusterArgs { cluster, slurm }.open()?,
            };
            self.plugins.declare_in(&mut config);
            common::warn_of(&config);
            Ok(Arc::new(config))
        };
        releases.into_iter().map(load).collect()
    }

    /// Whatever may be a file that the run reads.
    fn inputs(&self, configs: &[Arc<Config>]) -> Result<Vec<PathBuf>, InputError> {
        let mut inputs = Vec::from_iter(self.script.clone());
        inputs.extend(self.topology.iter().map(PathBuf::from));
        for config in configs {
            inputs.extend(config.sources.iter().cloned());
        }
        // Options such as `--nodefile` name files, as a word of their own or attached.
        for options in chain!(
            &self.job,
            &self.step,
            &self.busy,
            &self.finished,
            &self.running
        ) {
            for word in words(options)? {
                let of_long = word.split_once('=').map(|(_, value)| value);
                let of_short = word.strip_prefix('-').and_then(|rest| rest.get(1..));
                inputs.extend(chain!([word.as_str()], of_long, of_short).map(PathBuf::from));
            }
        }
        Ok(inputs)
    }

    /// Each `--step` on each release.
    fn trials(&self, configs: &[Arc<Config>]) -> Result<Vec<Trial>, InputError> {
        let steps = if self.step.is_empty() {
            &[String::new()][..]
        } else {
            &self.step
        };
        let trial = |(step, config): (&String, &Arc<Config>)| {
            let experiment = Experiment {
                busy: self.busy.clone(),
                job: self.job.clone(),
                finished: self.finished.clone(),
                running: self.running.clone(),
                step: step.clone(),
            };
            experiment.run_and_advise(config)
        };
        iproduct!(steps, configs).map(trial).collect()
    }

    fn detail(&self) -> Detail {
        if self.all {
            Detail::EveryNode
        } else {
            Detail::LikeNodesOnce
        }
    }

    fn draw<'a>(
        &self,
        trials: impl Iterator<Item = &'a Trial>,
        file: OutputFile,
    ) -> Result<(), InputError> {
        let mut pictures = Vec::new();
        for trial in trials {
            for mut picture in trial.pictures(self.detail()) {
                picture.title = format!("{} \u{2014} {}", picture.title, trial.title());
                pictures.push(picture);
            }
        }
        if pictures.is_empty() {
            common::warn("no step was placed, so no picture was written");
            return Ok(());
        }
        file.write_whole(draw::svg(&pictures))
    }

    fn print(&self, group: &[Trial]) -> Result<(), Stop> {
        if group.len() > 1 {
            common::print(table::comparison(group, self.detail()))?;
        }
        for trial in group {
            common::print(table::heading(&trial.title()))?;
            let placed = match &trial.outcome {
                Ok(placed) => placed,
                Err(failure) => {
                    common::print(format_args!("{failure}\n\n"))?;
                    continue;
                }
            };
            if group.len() == 1 {
                common::print(format_args!("{}\n", table::ranks(placed, self.detail())))?;
            }
            for picture in trial.pictures(self.detail()) {
                common::print(format_args!("{}\n", draw::terminal(&picture)))?;
            }
            if self.explain {
                common::print(table::list("Why", explain::decisions(placed)))?;
            }
            common::print(table::list("Advice", &trial.advice))?;
        }
        Ok(())
    }
}
