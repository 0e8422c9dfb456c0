//! `dryrack sweep`.

use std::fmt::Write;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::Arc;

use indicatif::{ProgressBar, ProgressStyle};
use itertools::Itertools;
use serde::Serialize;

use super::common::{self, Outcome, PluginArgs};
use super::run::NO_EXPECTATIONS;
use crate::base::{Doubt, InputError, Verdict};
use crate::config::Config;
use crate::explain;
use crate::release::Release;
use crate::report::file::Guard;
use crate::scenario::sweep::{Seeds, Shard, Sweep, Tally};
use crate::scenario::{Failure, Scenario};

const MOST_THREADS: NonZeroUsize = NonZeroUsize::new(1024).unwrap();
/// How many failing seeds the readable form shows.
const SHOWN_SEEDS: usize = 5;

#[derive(clap::Args)]
pub struct Args {
    /// A scenario, usually one with `chaos`
    scenario: PathBuf,
    /// The seeds, with both ends included
    #[arg(long, value_name = "A..B")]
    seeds: Seeds,
    /// Run only every Nth seed, from the Ith on (I counts from 1)
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,
    /// Write the first failure here, as the smallest scenario that still fails
    #[arg(long, value_name = "FILE")]
    shrunk: Option<PathBuf>,
    /// A site's Slurm folder, or its slurm.conf [default: the scenario's]
    #[arg(long, value_name = "DIR")]
    cluster: Option<PathBuf>,
    /// The Slurm release, such as 22.05 or 22.05.8 [default: the scenario's, or 26.05]
    #[arg(long, value_name = "RELEASE")]
    slurm: Option<Release>,
    #[command(flatten)]
    plugins: PluginArgs,
    /// How many seeds run at once [default: one for each core]
    #[arg(long, value_name = "N")]
    threads: Option<NonZeroUsize>,
}

#[derive(Serialize)]
struct Report<'a> {
    verdict: Verdict,
    passed: bool,
    #[serde(flatten)]
    sweep: &'a Sweep,
    failures: Vec<Failed<'a>>,
    /// Each once, with the lowest seed that met it.
    doubts: Vec<Met<'a>>,
    shrunk: Option<Shrunk<'a>>,
    #[serde(skip)]
    has_expectations: bool,
}

#[derive(Serialize)]
struct Met<'a> {
    seed: u64,
    #[serde(flatten)]
    doubt: &'a Doubt,
}

#[derive(Serialize)]
struct Failed<'a> {
    seed: u64,
    replay: String,
    failures: &'a [Failure],
}

#[derive(Serialize)]
struct Shrunk<'a> {
    file: std::borrow::Cow<'a, str>,
    seed: u64,
    faults: usize,
    jobs: u64,
}

pub fn run(args: Args, json: bool) -> Outcome {
    let mut scenario = Scenario::load(&args.scenario)?;
    scenario.slurm = args.slurm.or(scenario.slurm);
    if let Some(folder) = &args.cluster {
        scenario.set_cluster(folder);
    }
    let mut config = scenario.config()?;
    args.plugins.declare_in(&mut config);
    let config = Arc::new(config);
    common::warn_of(&config);
    let mut guard = Guard::of_inputs(config.sources.iter().chain([&args.scenario]));
    let output = args.shrunk.as_deref().map(|path| guard.create(path));
    let output = output.transpose()?;
    let sweep = args.sweep(&scenario, &config)?;
    guard.add_inputs(&sweep.files_read)?;
    let has_expectations = scenario.timeline.iter().any(|it| it.expect.is_some());
    if sweep.seeds == 0 {
        common::warn("this shard has no seeds");
    }
    let mut shrunk = None;
    if let (Some(path), Some(output), Some((&seed, failures))) =
        (&args.shrunk, output, sweep.failures.first_key_value())
    {
        let small = Scenario { seed, ..scenario }.shrunk(&failures[0], &config)?;
        output.write_whole(small.to_yaml())?;
        let faults = small
            .timeline
            .iter()
            .filter(|entry| entry.fault.is_some())
            .count();
        shrunk = Some(Shrunk {
            file: path.to_string_lossy(),
            seed,
            faults,
            jobs: small.generated_jobs(),
        });
    }
    let failures = sweep.failures.iter().map(|(&seed, failures)| Failed {
        seed,
        replay: args.replay(seed, &config.plugin_options),
        failures,
    });
    let mut doubts = Vec::new();
    for (&seed, of_seed) in &sweep.doubts {
        doubts.extend(of_seed.iter().map(|doubt| Met { seed, doubt }));
    }
    let report = Report {
        verdict: sweep.verdict(),
        passed: sweep.verdict() == Verdict::Passed,
        doubts: doubts.into_iter().unique_by(|met| met.doubt).collect(),
        has_expectations,
        sweep: &sweep,
        failures: failures.collect(),
        shrunk,
    };
    let printed = if json {
        common::print_json(&report)
    } else {
        common::print(report.story())
    };
    match printed {
        Ok(()) | Err(common::Stop::ClosedPipe) => Ok(report.verdict.exit_status()),
        Err(stop) => Err(stop),
    }
}

impl Args {
    fn sweep(&self, scenario: &Scenario, config: &Arc<Config>) -> Result<Sweep, InputError> {
        let seeds = self.seeds.of(self.shard);
        let threads = self
            .threads
            .or(std::thread::available_parallelism().ok())
            .unwrap_or(NonZeroUsize::MIN);
        let bar = ProgressBar::new(seeds.size_hint().0 as u64);
        let style = ProgressStyle::with_template(
            "{wide_bar} {human_pos}/{human_len} seeds, {msg} failed, {eta} left",
        );
        bar.set_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()));
        let sweep = Sweep::run(
            scenario,
            config,
            seeds,
            threads.min(MOST_THREADS),
            |so_far| {
                bar.set_message(so_far.failed.to_string());
                bar.set_position(so_far.seeds);
            },
        );
        bar.finish_and_clear();
        sweep
    }

    fn replay(&self, seed: u64, plugin_options: &[String]) -> String {
        let mut words = vec![self.scenario.to_string_lossy().into_owned()];
        if let Some(folder) = &self.cluster {
            words.extend(["--cluster".into(), folder.to_string_lossy().into_owned()]);
        }
        if let Some(release) = self.slurm {
            words.extend(["--slurm".into(), release.to_string()]);
        }
        for name in plugin_options {
            words.extend(["--plugin-option".into(), name.clone()]);
        }
        let words = shlex::try_join(words.iter().map(String::as_str)).unwrap_or_default();
        format!("dryrack run {words} --seed {seed}")
    }
}

impl Report<'_> {
    fn story(&self) -> String {
        let Sweep {
            seeds,
            failed,
            inconclusive,
            jobs,
            faults,
            ..
        } = self.sweep;
        // Writing to a string cannot fail.
        let mut text = String::new();
        if !faults.0.is_empty() {
            let mut rows = vec![["fault", "injected", "struck"].map(String::from).to_vec()];
            for (kind, Tally { injected, struck }) in &faults.0 {
                rows.push(vec![
                    kind.to_string(),
                    injected.to_string(),
                    struck.to_string(),
                ]);
            }
            let _ = writeln!(text, "{}\n", explain::columns(rows).join("\n"));
        }
        for Failed {
            seed,
            replay,
            failures,
        } in self.failures.iter().take(SHOWN_SEEDS)
        {
            let _ = writeln!(
                text,
                "seed {seed} failed {}\n  replay: {replay}\n",
                failures[0]
            );
        }
        for Met { seed, doubt } in self.doubts.iter().take(SHOWN_SEEDS) {
            let Doubt { what, remedy } = doubt;
            let _ = writeln!(text, "seed {seed} is in doubt: {what}\n  help: {remedy}\n");
        }
        match &self.shrunk {
            Some(Shrunk {
                file,
                seed,
                faults,
                jobs,
            }) => {
                let _ = writeln!(
                    text,
                    "Seed {seed} is shrunk in {file} (faults: {faults}, generated jobs: {jobs})."
                );
            }
            None if *failed > 0 => {
                text += "Add --shrunk FILE for the smallest scenario that still fails.\n"
            }
            None => {}
        }
        if !self.has_expectations {
            text += NO_EXPECTATIONS;
        }
        let _ = write!(text, "{}: {failed} of {seeds} seeds failed", self.verdict);
        if *inconclusive > 0 {
            let _ = write!(text, ", and {inconclusive} gave no verdict");
        }
        text + &format!(" ({jobs} jobs in all)\n")
    }
}
