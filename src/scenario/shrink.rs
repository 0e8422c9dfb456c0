//! Cuts a failing scenario down to the fewest faults and jobs that fail in the same way.

use std::sync::Arc;

use super::format::{Entry, Scenario};
use super::sweep::Trial;
use crate::base::InputError;
use crate::base::span::Span;
use crate::config::Config;
use crate::protocol::fault::{Fault, Settings};
use crate::report::run::Failure;

const MOST_TRIED_ALONE: usize = 100;

/// Ways to make a fault plainer. The last two also let it meet the first jobs, so that fewer are needed.
const SIMPLIFICATIONS: [fn(&mut Span, &mut Settings); 5] = [
    |_, settings| settings.probability = None,
    |_, settings| settings.message = None,
    |_, settings| settings.duration = None,
    |at, _| *at = Span::ZERO,
    |_, settings| settings.nodes = None,
];

struct Shrinker<'a> {
    best: Scenario,
    config: &'a Arc<Config>,
    failure: String,
    /// The failure is an expectation that holds without faults. It must stay one, or taking away the jobs that it
    /// asks about would pass for progress.
    needs_faults: bool,
}

impl Scenario {
    /// A plain scenario, with one `fault` entry for each fault, from which no entry can be taken away.
    pub fn shrunk(&self, failure: &Failure, config: &Arc<Config>) -> Result<Self, InputError> {
        let best = self.fitted_to(config, self.seed)?;
        let mut shrinker = Shrinker {
            best,
            config,
            failure: failure.name(),
            needs_faults: false,
        };
        shrinker.needs_faults = matches!(failure, Failure::Expectation(_))
            && !shrinker.fails(&shrinker.best.without_faults());
        shrinker.keep_one_fault();
        loop {
            let has_fewer_jobs = shrinker.drop_jobs();
            let has_fewer_entries = shrinker.drop_entries();
            if !has_fewer_jobs && !has_fewer_entries && !shrinker.simplify_faults() {
                break;
            }
        }
        shrinker.best.timeline.sort_by_key(|entry| entry.at);
        Ok(shrinker.best)
    }

    fn without_faults(&self) -> Self {
        let mut calm = self.clone();
        calm.timeline.retain(|entry| entry.fault.is_none());
        calm
    }

    /// How many its workload submits.
    pub fn generated_jobs(&self) -> u64 {
        self.workload.as_ref().map_or(0, |workload| workload.jobs)
    }
}

impl Shrinker<'_> {
    fn fails(&self, scenario: &Scenario) -> bool {
        let trial = Trial::of(scenario, self.config);
        trial.is_ok_and(|trial| {
            trial
                .failures
                .iter()
                .any(|failure| failure.name() == self.failure)
        })
    }

    /// Keeps a change if the scenario still fails with it.
    fn attempt(&mut self, change: impl FnOnce(&mut Scenario)) -> bool {
        let mut candidate = self.best.clone();
        change(&mut candidate);
        let is_kept = self.fails(&candidate)
            && !(self.needs_faults && self.fails(&candidate.without_faults()));
        if is_kept {
            self.best = candidate;
        }
        is_kept
    }

    /// One fault is often enough. This comes first, because a shorter workload keeps only the
    /// earliest failure, which may need several.
    fn keep_one_fault(&mut self) {
        let timeline = self.best.timeline.clone();
        let faults = (0..timeline.len()).filter(|&index| timeline[index].fault.is_some());
        let with_only = |kept: usize| {
            let entries = timeline
                .iter()
                .enumerate()
                .filter(|(index, entry)| *index == kept || entry.fault.is_none());
            entries.map(|(_, entry)| entry.clone()).collect()
        };
        for kept in faults.take(MOST_TRIED_ALONE) {
            if self.attempt(|scenario| scenario.timeline = with_only(kept)) {
                return;
            }
        }
    }

    /// A shorter workload is a prefix of the longer one, so its length can be bisected.
    fn drop_jobs(&mut self) -> bool {
        let before = self.best.generated_jobs();
        if before == 0 || self.attempt(|scenario| scenario.workload = None) {
            return before > 0;
        }
        let mut too_few = 0;
        while too_few + 1 < self.best.generated_jobs() {
            let jobs = too_few.midpoint(self.best.generated_jobs());
            let shorten = |scenario: &mut Scenario| {
                if let Some(workload) = &mut scenario.workload {
                    workload.jobs = jobs;
                }
            };
            if !self.attempt(shorten) {
                too_few = jobs;
            }
        }
        self.best.generated_jobs() < before
    }

    /// Takes away halves of the timeline, then quarters, and so on down to single entries, from the end.
    fn drop_entries(&mut self) -> bool {
        let before = self.best.timeline.len();
        let mut size = before.next_power_of_two();
        while size > 0 {
            let mut end = self.best.timeline.len();
            while end > 0 {
                let start = end.saturating_sub(size);
                self.attempt(|scenario| drop(scenario.timeline.drain(start..end)));
                end = start;
            }
            size /= 2;
        }
        self.best.timeline.len() < before
    }

    fn simplify_faults(&mut self) -> bool {
        let mut changed = false;
        for index in 0..self.best.timeline.len() {
            for simplify in SIMPLIFICATIONS {
                if let Some(entry) = simplified(&self.best.timeline[index], simplify) {
                    changed |= self.attempt(|scenario| scenario.timeline[index] = entry);
                }
            }
        }
        changed
    }
}

/// `None` unless the entry is a fault, and changes into another valid one.
fn simplified(entry: &Entry, simplify: fn(&mut Span, &mut Settings)) -> Option<Entry> {
    let old = entry.fault.as_ref()?;
    let mut at = entry.at;
    let mut settings = old.settings().clone();
    simplify(&mut at, &mut settings);
    let fault = Fault::new(old.kind, settings)
        .ok()
        .filter(|fault| fault != old || at != entry.at)?;
    Some(Entry {
        at,
        fault: Some(fault),
        ..entry.clone()
    })
}
