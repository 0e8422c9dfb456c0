//! Explains the waits of a dry run, and looks for cures by running the script again with them.

use std::collections::BTreeSet;

use itertools::Itertools;

use super::dry_run::{DryRun, Variation};
use super::story::{End, StepStory, Story};
use crate::records::{JobState, StepSpec};
use crate::release::rules;
use crate::script::{Amendment, Call};
use crate::why::{Cure, Explanation, Remedy, Wait, between, shortened};

/// A step that did start is explained if it first waited this many seconds.
const LONG_WAIT: u64 = 60;
/// Each costs a dozen runs.
const EXPLAINED: usize = 3;

fn has_waited_long(step: &StepStory) -> bool {
    step.waited_for.is_some()
        && step
            .start
            .is_some_and(|start| start.secs_since(step.asked) >= LONG_WAIT)
}

fn has_completed(story: &Story) -> bool {
    story
        .jobs
        .iter()
        .all(|job| job.state == JobState::Completed)
}

impl DryRun {
    /// One explanation for each line whose step hung, or else waited long.
    pub(super) fn explain_waits(&self, story: &Story) -> Vec<Explanation> {
        let is_notable = if story.steps.iter().any(StepStory::has_hung) {
            StepStory::has_hung
        } else {
            has_waited_long
        };
        let notable = story.steps.iter().filter(|step| is_notable(step));
        notable
            .unique_by(|step| step.place())
            .take(EXPLAINED)
            .filter_map(|step| self.explain_wait(story, step))
            .collect()
    }

    fn explain_wait(&self, story: &Story, step: &StepStory) -> Option<Explanation> {
        let blocked = step.blocked.as_ref()?;
        let wait = Wait {
            config: &self.config,
            run: &blocked.run,
            spec: step.spec.as_ref()?,
            shortage: step.waited_for?,
            running: &blocked.running,
        };
        let asker = |spec: &StepSpec| {
            let mut steps = story.steps.iter();
            steps.find(|step| step.pid() == Some(spec.submit_pid))
        };
        let locate = |spec: &StepSpec| {
            let step = asker(spec)?;
            let line = story.line(step.place()?);
            Some(format!("`{}` on {line}", shortened(&step.command)))
        };
        let wanted = wait.wanted();
        let finding = match story.end_of_wait(step).map(|end| between(step.asked, end)) {
            None => format!("waits for {wanted} for ever"),
            Some(waited) if step.has_hung() => {
                format!(
                    "never starts: it still waits for {wanted} when the job ends, {waited} later"
                )
            }
            Some(waited) => format!("waits {waited} for {wanted}"),
        };
        let holders = wait
            .holders()
            .filter_map(|holder| asker(holder.spec.as_ref()?)?.call.as_ref())
            .unique_by(|call| &call.place)
            .collect_vec();
        let mut explanation = wait.explain(finding, locate);
        explanation.cures = self.cures(story, step, &holders);
        if explanation.cures.is_empty() {
            let note = "none of the usual options of srun cured it when they were tried";
            explanation.notes.push(note.into());
        }
        Some(explanation)
    }

    fn cures(&self, story: &Story, step: &StepStory, holders: &[&Call]) -> Vec<Cure> {
        let Some(waiter) = &step.call else {
            return Vec::new();
        };
        let release = self.config.release;
        let overlap_holds = !release.has(rules::OVERLAP_SHARES_MEMORY);
        let srun_on = |calls: &[&Call]| {
            let mut lines = calls.iter().map(|call| story.line(&call.place));
            format!("the srun on {}", lines.join(" and "))
        };
        let mut cures = Remedy::search(release, |remedy| {
            // Where an overlapping step holds its CPUs, one side alone works only for as long as it
            // comes second.
            if overlap_holds && remedy.overlaps_on_one_side() {
                return None;
            }
            let variation = Variation {
                amendments: amendments(remedy, holders, waiter)?,
                ..Variation::default()
            };
            Some(Cure {
                change: remedy.describe(&srun_on(holders), &srun_on(&[waiter])),
                result: self.attempt(story, step, variation)?,
            })
        });
        if release.has(rules::OVERLAP_OPTION) && (overlap_holds || cures.is_empty()) {
            let variation = Variation {
                export: Some("SLURM_OVERLAP=1"),
                ..Variation::default()
            };
            if let Some(result) = self.attempt(story, step, variation) {
                let change =
                    "export SLURM_OVERLAP=1 before the first srun, so that every step overlaps"
                        .to_owned();
                cures.insert(0, Cure { change, result });
            }
        }
        cures
    }

    /// What came of a change, if it let the step start at once and cost no other step its start.
    fn attempt(&self, before: &Story, step: &StepStory, variation: Variation) -> Option<String> {
        let after = self.vary(variation).ok()?;
        let steps_there = || after.steps.iter().filter(|it| it.place() == step.place());
        let is_cured = steps_there().next().is_some()
            && steps_there().all(|it| it.start.is_some() && it.waited_for.is_none());
        let started = |story: &Story| {
            let started = story.steps.iter().filter(|step| step.start.is_some());
            let places = started.map(|step| step.place().cloned());
            places.collect::<BTreeSet<_>>()
        };
        let is_harmless = started(before).is_subset(&started(&after))
            && (has_completed(&after) || !has_completed(before))
            && !after.steps.iter().any(StepStory::has_hung)
            && !matches!(after.end, End::GaveUp(_));
        if !is_cured || !is_harmless {
            return None;
        }
        Some(format!(
            "run again with this, the step starts at once and the job {}",
            after.jobs.first()?.timed_outcome()
        ))
    }
}

/// The edits that a remedy makes. `None` if it makes none, or if it would edit an MPI launcher's call.
fn amendments(remedy: &Remedy, holders: &[&Call], waiter: &Call) -> Option<Vec<Amendment>> {
    let holders = holders.iter().map(|call| (*call, remedy.holders));
    let mut amendments = Vec::new();
    for (call, options) in holders.chain([(waiter, remedy.waiter)]) {
        if options.is_empty() {
            continue;
        }
        if call.is_by_launcher {
            return None;
        }
        let place = call.place.clone();
        amendments.push(Amendment { place, options });
    }
    (!amendments.is_empty()).then_some(amendments)
}
