//! What came of the entries that type or expect something.

use std::collections::BTreeMap;

use super::expect::Difference;
use super::format::Scenario;
use crate::base::Time;
use crate::report::run::{Mismatch, Typed, Verdict};
use crate::script;

/// Past this many, the turns of entries that repeat are no longer kept.
const MAX_TYPED: usize = 10_000;

/// One turn of an entry with shell lines.
struct Turn {
    entry: usize,
    at: Time,
    shell: script::Entry,
}

#[derive(Default)]
pub struct Transcript {
    /// Those of `run` entries stay to the end, since their background jobs may print at any time.
    typed: Vec<Turn>,
    /// The place in `typed` of each entry's last turn.
    last_turns: BTreeMap<usize, usize>,
    unjudged: Vec<Turn>,
    verdicts: BTreeMap<usize, (Time, Option<Difference>)>,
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
    pub fn add_verdict(&mut self, entry: usize, at: Time, difference: Option<Difference>) {
        let verdict = self.verdicts.entry(entry).or_insert((at, None));
        if verdict.1.is_none() && difference.is_some() {
            *verdict = (at, difference);
        }
    }

    /// Judges the expectations whose lines have ended or, with `all`, the others too.
    pub fn judge(&mut self, scenario: &Scenario, all: bool) {
        let ready: Vec<Turn> = self
            .unjudged
            .extract_if(.., |turn| all || turn.shell.status().is_some())
            .collect();
        for Turn { entry, at, shell } in ready {
            let expect = scenario.timeline[entry].expect.as_ref();
            self.add_verdict(
                entry,
                at,
                expect.and_then(|expect| expect.judge_output(&shell.output(), shell.status())),
            );
        }
    }

    pub fn typed(&self, scenario: &Scenario) -> Vec<Typed> {
        let typed = |Turn { entry, at, shell }: &Turn| {
            let entry = &scenario.timeline[*entry];
            let (line, run) = (
                scenario.document.line(&entry.key),
                entry.run.clone().unwrap_or_default(),
            );
            Typed {
                at: *at,
                line,
                run,
                output: shell.output(),
                status: shell.status(),
            }
        };
        self.typed.iter().map(typed).collect()
    }

    pub fn verdicts(&self, scenario: &Scenario) -> Vec<Verdict> {
        let verdict = |(entry, (at, difference)): (&usize, &(Time, Option<Difference>))| {
            let entry = &scenario.timeline[*entry];
            Verdict {
                at: *at,
                line: scenario.document.line(&format!("{}.expect", entry.key)),
                what: entry
                    .expect
                    .as_ref()
                    .map(|expect| expect.title())
                    .unwrap_or_default(),
                passed: difference.is_none(),
                mismatch: difference
                    .clone()
                    .map(|(wanted, got)| Mismatch { wanted, got }),
            }
        };
        self.verdicts.iter().map(verdict).collect()
    }
}
