//! What came of the entries that type or expect something.

use std::collections::BTreeMap;

use super::format::{Expect, Scenario};
use super::watch::Watch;
use crate::base::Time;
use crate::report::run::{Expectation, Failure, Mismatch, Outcome, Typed};
use crate::script;

/// Past this many, the turns of entries that repeat are no longer kept.
const MAX_TYPED: usize = 10_000;

/// One turn of an entry with shell lines.
struct Turn {
    entry: usize,
    at: Time,
    shell: script::Entry,
}

/// The first turn of an `expect` entry that failed, or else its first turn.
struct Judged {
    at: Time,
    mismatch: Option<Mismatch>,
    /// The run had met a doubt by then.
    follows_doubt: bool,
}

#[derive(Default)]
pub struct Transcript {
    /// Those of `run` entries stay to the end, since their background jobs may print at any time.
    typed: Vec<Turn>,
    /// The index in `typed` of each entry's last turn.
    last_turns: BTreeMap<usize, usize>,
    unjudged: Vec<Turn>,
    judged: BTreeMap<usize, Judged>,
}

impl Transcript {
    pub fn add_run(&mut self, entry: usize, at: Time, shell: script::Entry) {
        let is_old_news = |&last: &usize| {
            let last = &self.typed[last].shell;
            self.typed.len() >= MAX_TYPED
                || (last.status() == shell.status() && last.output() == shell.output())
        };
        if !self.last_turns.get(&entry).is_some_and(is_old_news) {
            self.last_turns.insert(entry, self.typed.len());
            self.typed.push(Turn { entry, at, shell });
        }
    }

    pub fn add_expectation(&mut self, entry: usize, at: Time, shell: script::Entry) {
        self.unjudged.push(Turn { entry, at, shell });
    }

    /// An entry's first failure is kept.
    pub fn add_result(
        &mut self,
        entry: usize,
        at: Time,
        mismatch: Option<Mismatch>,
        watch: &Watch,
    ) {
        let is_news = self
            .judged
            .get(&entry)
            .is_none_or(|known| known.mismatch.is_none() && mismatch.is_some());
        if is_news {
            let judged = Judged {
                at,
                mismatch,
                follows_doubt: watch.first_doubt().is_some(),
            };
            self.judged.insert(entry, judged);
        }
    }

    /// Judges the expectations whose lines have ended.
    pub fn judge_ended(&mut self, scenario: &Scenario, watch: &Watch) {
        let ended = self
            .unjudged
            .extract_if(.., |turn| turn.shell.status().is_some())
            .collect();
        self.judge(ended, scenario, watch);
    }

    /// At the end of a run, lines that are still waiting have failed.
    pub fn judge_all(&mut self, scenario: &Scenario, watch: &Watch) {
        let all = std::mem::take(&mut self.unjudged);
        self.judge(all, scenario, watch);
    }

    fn judge(&mut self, turns: Vec<Turn>, scenario: &Scenario, watch: &Watch) {
        for Turn { entry, at, shell } in turns {
            if let Some(expect) = &scenario.timeline[entry].expect {
                let mismatch = expect.judge_output(&shell.output(), shell.status());
                self.add_result(entry, at, mismatch, watch);
            }
        }
    }

    /// The part of an outcome that comes from the timeline.
    pub fn outcome(&self, scenario: &Scenario) -> Outcome {
        let mut outcome = Outcome::default();
        for Turn { entry, at, shell } in &self.typed {
            let entry = &scenario.timeline[*entry];
            outcome.transcript.push(Typed {
                at: *at,
                line: scenario.document.line(&entry.key),
                run: entry.run.clone().unwrap_or_default(),
                output: shell.output(),
                status: shell.status(),
            });
        }
        for (entry, judged) in &self.judged {
            let entry = &scenario.timeline[*entry];
            let expectation = Expectation {
                at: judged.at,
                line: scenario.document.line(&format!("{}.expect", entry.key)),
                what: entry.expect.as_ref().map(Expect::title).unwrap_or_default(),
                passed: judged.mismatch.is_none(),
                mismatch: judged.mismatch.clone(),
            };
            if !expectation.passed {
                let failure = Failure::Expectation(expectation.clone());
                if judged.follows_doubt {
                    outcome.possible_failures.push(failure);
                } else {
                    outcome.failures.push(failure);
                }
            }
            outcome.expectations.push(expectation);
        }
        outcome
    }
}
