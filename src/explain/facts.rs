//! A run boiled down to the facts that `diff` compares.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use itertools::Itertools;
use serde::Serialize;

use super::story::{JobStory, StepStory, Story};
use crate::base::Time;
use crate::placement::step::TaskLayout;
use crate::scenario::Outcome;
use crate::why::{between, shortened};

/// What sets the later calls of one `srun` apart from the first.
pub const CALL: &str = " (call ";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Aspect {
    /// Whether it starts, hangs or fails.
    Outcome,
    Timing,
    Resources,
    Binding,
    Output,
}

/// By what they are about, in the order of the run.
#[derive(Default)]
pub struct Facts(pub IndexMap<(String, Aspect), String>);

impl Facts {
    pub fn add(&mut self, subject: &str, aspect: Aspect, value: impl Into<String>) {
        self.0.insert((subject.to_owned(), aspect), value.into());
    }

    pub fn add_story(&mut self, story: &Story) {
        let refusal = story
            .refusal
            .as_ref()
            .map(|refusal| format!("is refused: {}", refusal.lines().unique().join(" / ")));
        self.add(
            "the script",
            Aspect::Outcome,
            refusal.unwrap_or("is accepted".into()),
        );
        self.add_jobs(&story.jobs, &story.steps);
        story
            .output
            .iter()
            .for_each(|output| self.add(&output.file, Aspect::Output, output.text.as_str()));
    }

    pub fn add_jobs(&mut self, jobs: &[JobStory], steps: &[StepStory]) {
        for job in jobs {
            let subject = format!("{} ({})", job.title(), job.name);
            self.add(&subject, Aspect::Outcome, job.outcome());
            if let Some(start) = job.start {
                let end = job
                    .end
                    .map(|end| format!(" to {}", between(Time::ZERO, end)))
                    .unwrap_or_default();
                self.add(
                    &subject,
                    Aspect::Timing,
                    format!("runs from {}{end}", between(Time::ZERO, start)),
                );
                self.add(&subject, Aspect::Resources, format!("gets {}", job.given));
            }
        }
        let mut seen = BTreeMap::<String, u32>::new();
        for step in steps {
            let line = step
                .line
                .map(|line| format!(", line {line}"))
                .unwrap_or_default();
            let subject = format!("job {}{line}: {}", step.job, shortened(&step.command));
            let turn = *seen
                .entry(subject.clone())
                .and_modify(|turn| *turn += 1)
                .or_insert(1);
            self.add_step(
                &if turn > 1 {
                    format!("{subject}{CALL}{turn})")
                } else {
                    subject
                },
                step,
            );
        }
    }

    fn add_step(&mut self, subject: &str, story: &StepStory) {
        let waited = story
            .start
            .map(|start| between(story.asked, start))
            .filter(|waited| !waited.0.is_zero());
        let wait = waited
            .map(|waited| format!("waits {waited}, then "))
            .unwrap_or_default();
        // The batch step ends as its job does.
        if story.spec.is_some() {
            let outcome = match &story.refusal {
                Some(refusal) => format!("is refused: {refusal}"),
                None if story.has_hung() => "hangs: it waits, and never starts".into(),
                None => format!("{wait}runs, and is {}", story.ending()),
            };
            self.add(subject, Aspect::Outcome, outcome);
        }
        if let Some(layout) = story.step.as_ref().and_then(|step| step.layout.as_ref()) {
            let task = |task: &TaskLayout| {
                let gpus = task
                    .gpus
                    .as_ref()
                    .map(|gpus| format!(" and GPUs {gpus}"))
                    .unwrap_or_default();
                format!("task {} has CPUs {}{gpus}", task.rank, task.cpus)
            };
            let tasks = layout
                .nodes
                .iter()
                .flat_map(|node| &node.tasks)
                .sorted_by_key(|task| task.rank);
            if story.spec.is_some() {
                self.add(
                    subject,
                    Aspect::Resources,
                    format!("gets {}, with -n{}", story.given, story.tasks),
                );
            }
            self.add(subject, Aspect::Binding, tasks.map(task).join("\n"));
        }
    }

    pub fn add_outcome(&mut self, outcome: &Outcome) {
        for verdict in &outcome.expectations {
            self.add(
                &shortened(&format!("expect, {}", verdict.title())),
                Aspect::Outcome,
                if verdict.passed { "holds" } else { "fails" },
            );
        }
        for typed in &outcome.transcript {
            let subject = shortened(&format!(
                "at {}, line {}: {}",
                between(Time::ZERO, typed.at),
                typed.line.unwrap_or(0),
                typed.run
            ));
            self.add(
                &subject,
                Aspect::Outcome,
                typed
                    .status
                    .map_or("never ends".into(), |status| format!("exits {status}")),
            );
            self.add(&subject, Aspect::Output, typed.output.as_str());
        }
    }
}
