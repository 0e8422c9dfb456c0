//! The verdict on a job script: which problems are certain, and what keeps a clean run from passing.

use std::collections::BTreeSet;

use itertools::Itertools;

use super::alternatives::Alternatives;
use super::cluster::{doubt_of_cluster, may_rest_on_gap};
use super::dry_run::{DryRun, Variation};
use super::problems::{Problem, Trouble};
use super::story::{End, Story};
use crate::base::{Doubt, InputError};
use crate::engine::Engine;
use crate::scenario::{Failure, Outcome, Watch};
use crate::script::{Assumed, Assumption, Place};

/// How many assumptions are named as what one result rests on.
const NAMED: usize = 5;

/// A dry run with its verdict.
pub struct Judged {
    pub story: Story,
    pub outcome: Outcome,
    pub engine: Engine,
}

impl DryRun {
    /// Runs it, judges it, and tries cures for what hung. `attach` may add observers to the engine.
    pub fn run<T>(
        &self,
        attach: impl FnOnce(&mut Engine) -> Result<T, InputError>,
    ) -> Result<(Judged, T), InputError> {
        let mut ready = self.prepare(Variation::default())?;
        let watch = Watch::new(&mut ready.engine);
        let attached = attach(&mut ready.engine)?;
        let (mut story, engine) = self.submit(ready);
        let found = self.judge(&story)?;
        let is_over = engine.is_finished() && matches!(story.end, End::Finished);
        let mut outcome = watch.conclude(&engine, is_over, found);
        outcome.warnings = story.warnings.clone();
        story.passed = outcome.passed;
        if !matches!(story.end, End::GaveUp(_)) {
            let mut explanations = self.explain_waits(&story);
            if explanations.is_empty() && is_over {
                explanations = crate::why::stuck(&engine.records(), engine.now());
            }
            explanations.extend(self.explain_pitfalls(&story));
            story.explanations = explanations;
        }
        let judged = Judged {
            story,
            outcome,
            engine,
        };
        Ok((judged, attached))
    }

    /// The failures of a run, and the doubts other than those that it emitted. A limit of the shell is
    /// bad input, unless meeting it rests on something unknown.
    pub(super) fn judge(&self, story: &Story) -> Result<Outcome, InputError> {
        let mut outcome = Outcome::default();
        let problems = story.problems();
        if problems.is_empty() && story.doubts.is_empty() {
            outcome.doubts = self.hidden_work(story);
            return Ok(outcome);
        }
        let failure = |problem: &Problem| Failure::Request {
            detail: problem.detail.clone(),
        };
        let mut open = Vec::new();
        for problem in problems {
            let doubt = doubt_of_cluster(self, story, &problem);
            if problem.is_astray || doubt.is_some() || may_rest_on_gap(story, &problem) {
                outcome.possible_failures.push(failure(&problem));
                outcome.doubts.extend(doubt);
            } else {
                open.push(problem);
            }
        }
        let (certain, doubts) = self.sift(story, &open);
        outcome.doubts.extend(doubts);
        for (problem, is_certain) in open.iter().zip(certain) {
            match (&story.end, is_certain) {
                (End::GaveUp(error), true) => return Err(error.clone()),
                (_, true) => outcome.failures.push(failure(problem)),
                (_, false) => outcome.possible_failures.push(failure(problem)),
            }
        }
        Ok(outcome)
    }

    /// For each problem, whether it stays however the assumptions fall; and what the others rest on.
    fn sift(&self, story: &Story, problems: &[Problem]) -> (Vec<bool>, Vec<Doubt>) {
        let is_tried = |kind| !matches!(kind, Assumed::File | Assumed::Folder | Assumed::Sourced);
        let mut search = Alternatives::new(self, story, &is_tried);
        let mut certain = vec![true; problems.len()];
        let mut doubts = Vec::new();
        while certain.contains(&true)
            && let Some((overturned, other)) = search.try_next()
        {
            for (problem, is_certain) in problems.iter().zip(&mut certain) {
                let is_rid = |other: &Story| is_rid_of(problem, story, other);
                if *is_certain && is_rid(&other) {
                    *is_certain = false;
                    let causes = search.minimal(overturned.clone(), is_rid);
                    doubts.extend(named(story, &causes, "the failure rests on that"));
                }
            }
        }
        if certain.contains(&true)
            && let Some(untried) = search.untried()
        {
            doubts.push(
                untried.doubt("the run is too large to try whether the failure rests on that"),
            );
            certain.fill(false);
        }
        (certain, doubts)
    }

    /// What keeps a run with no problem from passing: steps or jobs that an assumption may hide.
    fn hidden_work(&self, story: &Story) -> Vec<Doubt> {
        let is_idle = story.calls().next().is_none();
        if is_idle && !story.evidence.suspicions.is_empty() {
            return story
                .evidence
                .suspicions
                .iter()
                .take(NAMED)
                .cloned()
                .collect();
        }
        let is_tried = |kind| {
            use Assumed::{EmptyFile, NoFile, NoFolder, NoMatch, Output, Test, Unset};
            matches!(
                kind,
                Output | EmptyFile | NoFile | NoFolder | NoMatch | Unset | Test
            )
        };
        let mut search = Alternatives::new(self, story, &is_tried);
        while let Some((overturned, other)) = search.try_next() {
            if hides_work(story, &other) {
                let causes = search.minimal(overturned, |other| hides_work(story, other));
                return named(
                    story,
                    &causes,
                    "which steps or jobs there are rests on that",
                );
            }
        }
        Vec::new()
    }
}

fn named(story: &Story, causes: &[Assumption], consequence: &str) -> Vec<Doubt> {
    let mut doubts = Vec::new();
    for cause in causes.iter().take(NAMED) {
        let mut doubt = cause.doubt(consequence);
        if let Some(sourced) = &story.evidence.sourced
            && cause.kind == Assumed::Unset
        {
            doubt.remedy += &format!(
                ", or if `{}` sets it, {}",
                sourced.subject,
                sourced.remedy()
            );
        }
        doubts.push(doubt);
    }
    doubts
}

/// The lines from which Slurm was asked for a step or a job.
fn lines(story: &Story) -> BTreeSet<&Place> {
    story.calls().map(|(_, call)| &call.place).collect()
}

/// Whether `other` is free of a problem of `first`, and not merely by skipping the work.
fn is_rid_of(problem: &Problem, first: &Story, other: &Story) -> bool {
    let others = other.problems();
    let stays = |known: &Problem| {
        known.trouble == Trouble::GaveUp || (known.is_like(problem) && !known.is_astray)
    };
    if others.iter().any(stays) {
        return false;
    }
    if matches!(problem.trouble, Trouble::Incomplete | Trouble::GaveUp) {
        return lines(first).is_empty() || !lines(other).is_empty();
    }
    let Some(place) = &problem.place else {
        return true;
    };
    let calls_there = |story: &Story| {
        story
            .calls()
            .filter(|(_, call)| call.place == *place)
            .count()
    };
    match calls_there(other) {
        0 => others.is_empty() && lines(other).len() >= lines(first).len(),
        calls => calls >= calls_there(first),
    }
}

/// Each line's steps, by their program and size.
fn steps(story: &Story) -> BTreeSet<(Option<usize>, &str, u32, u32)> {
    let mut steps = BTreeSet::new();
    for step in &story.steps {
        if let Some(spec) = &step.spec {
            steps.insert((step.line, spec.name.as_str(), step.tasks, step.given.cpus));
        }
    }
    steps
}

/// Whether `other` shows that the clean run `first` has left work of the script unchecked.
fn hides_work(first: &Story, other: &Story) -> bool {
    // A file or a variable that is simply absent picks one of two branches, and both can be tried.
    // Text that is unknown can say anything.
    let is_unknown_text = |assumption: &Assumption| match assumption.kind {
        Assumed::Output | Assumed::EmptyFile => true,
        Assumed::Unset => first.evidence.sourced.is_some(),
        _ => false,
    };
    let has_unknown_text = other.evidence.overturned.iter().any(is_unknown_text);
    if has_unknown_text && other.evidence.has_run_other_value {
        return true;
    }
    let checked = lines(first);
    let unchecked = lines(other)
        .into_iter()
        .filter(|place| !checked.contains(place));
    let unchecked = unchecked.collect_vec();
    if checked.is_empty() {
        return !unchecked.is_empty();
    }
    let is_unchecked = |problem: &Problem| {
        problem.trouble != Trouble::Incomplete
            && problem
                .place
                .as_ref()
                .is_some_and(|place| unchecked.contains(&place))
    };
    if other.problems().iter().any(is_unchecked) {
        return true;
    }
    has_unknown_text && (!unchecked.is_empty() || !steps(other).is_subset(&steps(first)))
}
