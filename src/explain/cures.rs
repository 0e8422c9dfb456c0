//! Explains the waits of a dry run, and looks for cures by running the script again with them.

use itertools::Itertools;

use super::dry_run::{Change, DryRun};
use super::story::{StepStory, Story};
use crate::records::StepSpec;
use crate::release::rules;
use crate::script::{Amendment, Call, Place};
use crate::why::{Cure, Explanation, Remedy, Wait, between, shortened};

/// A step that did start is explained if it first waited this many seconds.
const LONG_WAIT: u64 = 60;
/// Each costs a dozen runs.
const EXPLAINED: usize = 3;

fn place(step: &StepStory) -> Option<&Place> {
    step.call.as_ref().map(|call| &call.place)
}

fn has_waited_long(step: &StepStory) -> bool {
    step.waited_for.is_some()
        && step
            .start
            .is_some_and(|start| start.secs_since(step.asked) >= LONG_WAIT)
}

impl DryRun {
    /// One explanation for each line whose step hung, or else waited long.
    pub(super) fn explain_waits(&self, story: &Story) -> Vec<Explanation> {
        let is_notable = if story.steps.iter().any(StepStory::has_hung) {
            StepStory::has_hung
        } else {
            has_waited_long
        };
        let notable = story
            .steps
            .iter()
            .filter(|step| is_notable(step))
            .unique_by(|step| place(step));
        notable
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
            story.steps.iter().find(|step| {
                step.spec
                    .as_ref()
                    .is_some_and(|own| own.submit_pid == spec.submit_pid)
            })
        };
        let locate = |spec: &StepSpec| {
            asker(spec).and_then(|step| {
                Some(format!(
                    "`{}` on {}",
                    shortened(&step.command),
                    self.line(place(step)?)
                ))
            })
        };
        let finding = match (
            story.end_of_wait(step).map(|end| between(step.asked, end)),
            step.has_hung(),
        ) {
            (None, _) => format!("waits for {} for ever", wait.wanted()),
            (Some(waited), true) => {
                format!(
                    "never starts: it still waits for {} when the job ends, {waited} later",
                    wait.wanted()
                )
            }
            (Some(waited), false) => format!("waits {waited} for {}", wait.wanted()),
        };
        let holders = wait
            .holders()
            .filter_map(|holder| asker(holder.spec.as_ref()?)?.call.as_ref());
        let cures = self.cures(
            story,
            step,
            &holders.unique_by(|call| &call.place).collect_vec(),
        );
        let mut explanation = wait.explain(finding, locate);
        explanation.notes.extend(
            cures.is_empty().then(|| {
                "none of the usual options of srun cured it when they were tried".to_owned()
            }),
        );
        Some(Explanation {
            cures,
            ..explanation
        })
    }

    fn line(&self, place: &Place) -> String {
        if place.file.file_name() == self.script.file_name() {
            format!("line {}", place.line)
        } else {
            place.to_string()
        }
    }

    fn cures(&self, story: &Story, step: &StepStory, holders: &[&Call]) -> Vec<Cure> {
        let (Some(waiter), release) = (&step.call, self.config.release) else {
            return Vec::new();
        };
        let overlap_holds = !release.has(rules::OVERLAP_SHARES_MEMORY);
        let srun_on = |calls: &[&Call]| {
            format!(
                "the srun on {}",
                calls
                    .iter()
                    .map(|call| self.line(&call.place))
                    .join(" and ")
            )
        };
        let mut cures = Remedy::search(release, |remedy| {
            let sides = holders
                .iter()
                .map(|call| (*call, remedy.holders))
                .chain([(waiter, remedy.waiter)]);
            let sides = sides
                .filter(|(_, options)| !options.is_empty())
                .collect_vec();
            // Where an overlapping step holds its CPUs, one side alone works only for as long as it comes second.
            let is_fragile = overlap_holds && remedy.overlaps_on_one_side();
            if is_fragile
                || sides.is_empty()
                || sides.iter().any(|(call, _)| call.launcher.is_some())
            {
                return None;
            }
            let amendment = |(call, options): (&Call, &'static [&'static str])| Amendment {
                place: call.place.clone(),
                options,
            };
            let change = Change {
                amendments: sides.into_iter().map(amendment).collect(),
                export: None,
            };
            Some(Cure {
                change: remedy.describe(&srun_on(holders), &srun_on(&[waiter])),
                result: self.attempt(story, step, change)?,
            })
        });
        if release.has(rules::STEPS_WAIT_FOR_CPUS) && (overlap_holds || cures.is_empty()) {
            let result = self.attempt(
                story,
                step,
                Change {
                    export: Some("SLURM_OVERLAP=1"),
                    ..Change::default()
                },
            );
            let change =
                "export SLURM_OVERLAP=1 before the first srun, so that every step overlaps"
                    .to_owned();
            cures.splice(0..0, result.map(|result| Cure { change, result }));
        }
        cures
    }

    /// What came of a change, if it let the step start at once and cost no other step its start.
    fn attempt(&self, before: &Story, step: &StepStory, change: Change) -> Option<String> {
        let (after, _) = self.run_with(change, |_| ()).ok()?;
        let started = |story: &Story| {
            story
                .steps
                .iter()
                .filter(|step| step.start.is_some())
                .counts_by(|step| place(step).cloned())
        };
        let (old, new) = (started(before), started(&after));
        let mut same_line = after
            .steps
            .iter()
            .filter(|other| place(other) == place(step))
            .peekable();
        let is_cured = same_line.peek().is_some()
            && same_line.all(|other| other.start.is_some() && other.waited_for.is_none());
        let is_harmless = old.keys().all(|line| new.contains_key(line))
            && (after.passed || !before.passed)
            && !after.steps.iter().any(StepStory::has_hung);
        let job = after.jobs.first().filter(|_| is_cured && is_harmless)?;
        let ran = job
            .start
            .zip(job.end)
            .map(|(start, end)| format!(" after {}", between(start, end)))
            .unwrap_or_default();
        Some(format!(
            "run again with this, the step starts at once and the job {}{ran}",
            job.outcome()
        ))
    }
}
