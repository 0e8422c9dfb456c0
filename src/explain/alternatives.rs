//! Runs a script again with some of its assumptions overturned, to learn what its result rests on.

use std::collections::VecDeque;

use itertools::Itertools;

use super::dry_run::{DryRun, Variation};
use super::story::Story;
use crate::script::{Alternative, Assumed, Assumption};

/// A search ends after this many runs, or sooner once they have cost this many processes and commands.
/// It is allowed the least number of runs whatever they cost.
const MOST_RUNS: usize = 300;
const LEAST_RUNS: usize = 8;
const MOST_EFFORT: u64 = 3_000_000;
/// A loop that only a time limit ends is endless once its steps take no time. Such a run may make this
/// many assumptions, beyond twice those of the first.
const PATIENCE: u64 = 3000;

/// A breadth-first search through sets of overturned assumptions. A run that gets further makes new
/// assumptions, and each of those is then overturned as well.
pub struct Alternatives<'a> {
    dry_run: &'a DryRun,
    first: &'a Story,
    is_tried: &'a dyn Fn(Assumed) -> bool,
    queue: VecDeque<Candidate>,
    runs: usize,
    effort: u64,
}

struct Candidate {
    overturned: Vec<Assumption>,
    /// All that the runs which led here have made.
    known: Vec<Assumption>,
}

/// Assumptions that often have to go together: a sum of run times, or the words of one line.
#[derive(PartialEq)]
enum Group {
    Times,
    Values,
}

fn group(kind: Assumed) -> Option<Group> {
    match kind {
        Assumed::StepTime => Some(Group::Times),
        Assumed::Status | Assumed::Ends | Assumed::Test => None,
        _ => Some(Group::Values),
    }
}

impl<'a> Alternatives<'a> {
    pub fn new(
        dry_run: &'a DryRun,
        first: &'a Story,
        is_tried: &'a dyn Fn(Assumed) -> bool,
    ) -> Self {
        let mut search = Self {
            dry_run,
            first,
            is_tried,
            queue: VecDeque::new(),
            runs: 0,
            effort: 0,
        };
        search.branch(&[], &[], first);
        search
    }

    /// Queues what follows from the assumptions that `story` was the first to make.
    fn branch(&mut self, overturned: &[Assumption], known: &[Assumption], story: &Story) {
        let made = story.evidence.assumptions.iter();
        let new = made
            .filter(|assumption| (self.is_tried)(assumption.kind) && !known.contains(assumption))
            .cloned()
            .collect_vec();
        let mut additions = Vec::new();
        for wanted in [Group::Times, Group::Values] {
            let members = new
                .iter()
                .filter(|it| group(it.kind).as_ref() == Some(&wanted));
            let members = members.cloned().collect_vec();
            if members.len() > 1 {
                additions.push(members);
            }
        }
        // The latest is the likeliest cause, and a program's success the least likely.
        let singles = new.iter().rev();
        for single in singles.sorted_by_key(|it| it.kind == Assumed::Status) {
            additions.push(vec![single.clone()]);
        }
        for addition in additions.into_iter().take(MOST_RUNS) {
            self.queue.push_back(Candidate {
                overturned: [overturned, &addition].concat(),
                known: [known, &new].concat(),
            });
        }
    }

    fn is_spent(&self) -> bool {
        self.runs >= MOST_RUNS || (self.runs >= LEAST_RUNS && self.effort >= MOST_EFFORT)
    }

    fn run(&mut self, overturned: &[Assumption]) -> Option<Story> {
        let lacks_time = overturned.iter().any(|it| it.kind == Assumed::StepTime);
        let patience = PATIENCE + 2 * self.first.evidence.times_assumed;
        let alternative = Alternative {
            patience: lacks_time.then_some(patience),
            overturned: overturned.to_vec(),
            first_tests: self.first.evidence.tests.clone(),
        };
        let story = self.dry_run.vary(Variation {
            alternative,
            ..Variation::default()
        });
        let story = story.ok()?;
        self.runs += 1;
        self.effort += story.evidence.effort + self.dry_run.config.nodes.len() as u64;
        Some(story)
    }

    /// The next set of overturned assumptions, and what became of the script with it.
    pub fn try_next(&mut self) -> Option<(Vec<Assumption>, Story)> {
        if self.is_spent() {
            return None;
        }
        let Candidate { overturned, known } = self.queue.pop_front()?;
        let story = self.run(&overturned)?;
        if self.queue.len() < MOST_RUNS {
            self.branch(&overturned, &known, &story);
        }
        Some((overturned, story))
    }

    /// An assumption of the first run, other than a program's success, that was never tried by itself.
    pub fn untried(&self) -> Option<&Assumption> {
        let is_left = |candidate: &'_ &Candidate| match &candidate.overturned[..] {
            [only] => only.kind != Assumed::Status,
            _ => false,
        };
        self.queue.iter().find(is_left)?.overturned.first()
    }

    /// Drops each assumption without which `holds` is still true, and leaves those that a user can supply.
    pub fn minimal(
        &mut self,
        mut overturned: Vec<Assumption>,
        holds: impl Fn(&Story) -> bool,
    ) -> Vec<Assumption> {
        // Run times add up, so that each has its part.
        if overturned.iter().all(|it| it.kind == Assumed::StepTime) {
            return overturned;
        }
        let mut index = 0;
        while overturned.len() > 1 && index < overturned.len() && !self.is_spent() {
            let mut fewer = overturned.clone();
            fewer.remove(index);
            if self.run(&fewer).is_some_and(|story| holds(&story)) {
                overturned = fewer;
            } else {
                index += 1;
            }
        }
        overturned.retain(|assumption| assumption.kind != Assumed::Test);
        overturned
    }
}
