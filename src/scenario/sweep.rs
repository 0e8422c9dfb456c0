//! One scenario under many seeds.

use std::collections::{BTreeMap, BTreeSet};
use std::num::NonZeroUsize;
use std::panic::{self, AssertUnwindSafe};
use std::path::PathBuf;
use std::str::FromStr;
use std::sync::{Arc, Mutex, PoisonError};

use serde::Serialize;

use super::format::Scenario;
use super::runner::Runner;
use crate::base::{Doubt, InputError, Time, Verdict};
use crate::config::Config;
use crate::engine::Observer;
use crate::protocol::event::{Event, NodeEvent};
use crate::protocol::fault::Kind;
use crate::report::run::Failure;

/// How many failing seeds are kept, and how many inconclusive ones. All are counted.
const MOST_KEPT: usize = 100;
/// As much as the main thread has, which is what the shell's limit on nesting assumes.
const STACK_BYTES: usize = 8 << 20;

/// `A..B`, both included, or one seed.
#[derive(Clone, Copy, Debug)]
pub struct Seeds {
    first: u64,
    last: u64,
}

/// `I/N`: every Nth seed, from the Ith on.
#[derive(Clone, Copy, Debug)]
pub struct Shard {
    index: usize,
    of: usize,
}

impl FromStr for Seeds {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (first, last) = text
            .split_once("..=")
            .or(text.split_once(".."))
            .unwrap_or((text, text));
        match (first.trim().parse(), last.trim().parse()) {
            (Ok(first), Ok(last)) if first > last => Err("the lower seed must come first"),
            (Ok(first), Ok(last)) if last - first > u64::from(u32::MAX) => {
                Err("that is more than 4 billion seeds")
            }
            (Ok(first), Ok(last)) => Ok(Self { first, last }),
            _ => Err("write a range of seeds such as 1..100, or one seed"),
        }
    }
}

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let numbers = text
            .split_once('/')
            .and_then(|(index, of)| Some((index.parse().ok()?, of.parse().ok()?)));
        let shard = numbers.filter(|(index, of)| (1..=*of).contains(index));
        shard
            .map(|(index, of)| Self { index, of })
            .ok_or("write I/N with I from 1 to N, such as 2/8")
    }
}

impl Seeds {
    pub fn of(self, shard: Option<Shard>) -> impl Iterator<Item = u64> + Clone + Send {
        let Shard { index, of } = shard.unwrap_or(Shard { index: 1, of: 1 });
        (self.first..=self.last).skip(index - 1).step_by(of)
    }
}

/// How many faults of one kind began, and how many of those changed what happened to something.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Tally {
    pub injected: u64,
    pub struck: u64,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Tallies(pub BTreeMap<Kind, Tally>);

impl Observer for Tallies {
    fn observe(&mut self, _: Time, event: &Event) {
        match event {
            Event::Node(NodeEvent::FaultBegan { fault, .. }) => {
                self.0.entry(fault.kind).or_default().injected += 1
            }
            Event::Node(NodeEvent::FaultStruck { kind, .. }) => {
                self.0.entry(*kind).or_default().struck += 1
            }
            _ => {}
        }
    }
}

/// One run.
#[derive(Default)]
pub(super) struct Trial {
    pub failures: Vec<Failure>,
    doubts: Vec<Doubt>,
    files_read: Vec<PathBuf>,
    jobs: u64,
    faults: Tallies,
}

impl Trial {
    /// A panic is a failure like any other, so that it has a seed and can be shrunk.
    pub fn of(scenario: &Scenario, config: &Arc<Config>) -> Result<Self, InputError> {
        let run = || {
            let mut runner = Runner::new(scenario, config.clone())?;
            runner.engine.audit_controller();
            let faults = runner.engine.observe(Tallies::default());
            let outcome = runner.run()?;
            Ok(Self {
                failures: outcome.failures,
                doubts: outcome.doubts,
                files_read: runner.files_read(),
                jobs: outcome.summary.jobs,
                faults: faults.take(),
            })
        };
        panic::catch_unwind(AssertUnwindSafe(run)).unwrap_or_else(|_| {
            let crash = Failure::Invariant {
                at: Time::ZERO,
                name: "no_panic".into(),
                detail: "dryrack crashed".into(),
            };
            Ok(Self {
                failures: vec![crash],
                ..Self::default()
            })
        })
    }
}

/// The same whatever the number of threads.
#[derive(Debug, Default, Serialize)]
pub struct Sweep {
    pub seeds: u64,
    pub failed: u64,
    /// The seeds that did not fail, and had doubts.
    pub inconclusive: u64,
    pub jobs: u64,
    pub faults: Tallies,
    /// The lowest of the seeds that failed.
    #[serde(skip)]
    pub failures: BTreeMap<u64, Vec<Failure>>,
    /// The lowest of the inconclusive seeds.
    #[serde(skip)]
    pub doubts: BTreeMap<u64, Vec<Doubt>>,
    #[serde(skip)]
    pub files_read: BTreeSet<PathBuf>,
}

impl Sweep {
    pub fn verdict(&self) -> Verdict {
        if self.failed > 0 {
            Verdict::Failed
        } else if self.inconclusive > 0 {
            Verdict::Inconclusive
        } else {
            Verdict::Passed
        }
    }

    /// `on_progress` sees the sweep so far after each seed.
    pub fn run(
        scenario: &Scenario,
        config: &Arc<Config>,
        seeds: impl Iterator<Item = u64> + Send,
        threads: NonZeroUsize,
        mut on_progress: impl FnMut(&Self),
    ) -> Result<Self, InputError> {
        let seeds = Mutex::new(seeds);
        let next_seed = || seeds.lock().unwrap_or_else(PoisonError::into_inner).next();
        std::thread::scope(|scope| {
            let (sender, trials) = crossbeam_channel::bounded(threads.get());
            for sender in std::iter::repeat_n(sender, threads.get()) {
                let work = move || {
                    while let Some(seed) = next_seed() {
                        let scenario = Scenario {
                            seed,
                            ..scenario.clone()
                        };
                        if sender.send((seed, Trial::of(&scenario, config))).is_err() {
                            break;
                        }
                    }
                };
                let started = std::thread::Builder::new()
                    .stack_size(STACK_BYTES)
                    .spawn_scoped(scope, work);
                started
                    .map_err(|error| InputError::new(format!("cannot start a thread: {error}")))?;
            }
            let mut sweep = Self::default();
            for (seed, trial) in trials {
                sweep.add(seed, trial?);
                on_progress(&sweep);
            }
            Ok(sweep)
        })
    }

    fn add(&mut self, seed: u64, trial: Trial) {
        self.seeds += 1;
        self.jobs += trial.jobs;
        for (kind, Tally { injected, struck }) in trial.faults.0 {
            let total = self.faults.0.entry(kind).or_default();
            total.injected += injected;
            total.struck += struck;
        }
        if !trial.failures.is_empty() {
            self.failed += 1;
            self.failures.insert(seed, trial.failures);
        } else if !trial.doubts.is_empty() {
            self.inconclusive += 1;
            self.doubts.insert(seed, trial.doubts);
        }
        self.files_read.extend(trial.files_read);
        if self.doubts.len() > MOST_KEPT {
            self.doubts.pop_last();
        }
        if self.failures.len() > MOST_KEPT {
            self.failures.pop_last();
        }
    }
}
