//! A run boiled down to the facts that `diff` compares.

use std::collections::{BTreeMap, BTreeSet};

use indexmap::IndexMap;
use itertools::Itertools;
use serde::Serialize;

use super::story::{JobStory, StepStory, Story};
use crate::base::{JobId, Time};
use crate::placement::step::TaskLayout;
use crate::scenario::Outcome;
use crate::why::{between, shortened};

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

/// What a fact is about.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Topic {
    pub name: String,
    /// Counts the calls of one `srun` in a loop, from 1.
    pub turn: u32,
    pub aspect: Aspect,
}

impl Topic {
    pub fn title(&self) -> String {
        match self.turn {
            1 => self.name.clone(),
            turn => format!("{} (call {turn})", self.name),
        }
    }
}

/// In the order of the run.
#[derive(Default)]
pub struct Facts(pub IndexMap<Topic, String>);

impl Facts {
    pub fn add(&mut self, name: &str, aspect: Aspect, value: impl Into<String>) {
        self.add_turn(name, 1, aspect, value.into());
    }

    fn add_turn(&mut self, name: &str, turn: u32, aspect: Aspect, value: String) {
        let name = name.to_owned();
        self.0.insert(Topic { name, turn, aspect }, value);
    }

    pub fn of_script(story: &Story) -> Self {
        let mut facts = Self::default();
        let outcome = match &story.refusal {
            Some(refusal) => format!("is refused: {}", refusal.lines().unique().join(" / ")),
            None => "is accepted".into(),
        };
        facts.add("the script", Aspect::Outcome, outcome);
        facts.add_jobs(story);
        facts.add_other_calls(story);
        for output in &story.output {
            facts.add(&output.file, Aspect::Output, output.text.as_str());
        }
        facts
    }

    pub fn of_scenario(story: &Story, outcome: &Outcome) -> Self {
        let mut facts = Self::default();
        facts.add_jobs(story);
        for expectation in &outcome.expectations {
            let name = shortened(&format!("expect, {}", expectation.title()));
            let result = if expectation.passed { "holds" } else { "fails" };
            facts.add(&name, Aspect::Outcome, result);
        }
        for typed in &outcome.transcript {
            let name = shortened(&format!(
                "at {}, line {}: {}",
                between(Time::ZERO, typed.at),
                typed.line.unwrap_or(0),
                typed.run
            ));
            let result = match typed.status {
                Some(status) => format!("exits {status}"),
                None => "never ends".into(),
            };
            facts.add(&name, Aspect::Outcome, result);
            facts.add(&name, Aspect::Output, typed.output.as_str());
        }
        facts
    }

    fn add_jobs(&mut self, story: &Story) {
        for job in &story.jobs {
            self.add_job(job);
        }
        let mut turns = BTreeMap::<String, u32>::new();
        for step in &story.steps {
            let name = name_of_call(step.job, step.line, &step.command);
            let turn = turns.entry(name.clone()).or_default();
            *turn += 1;
            self.add_step(&name, *turn, step);
        }
    }

    fn add_job(&mut self, job: &JobStory) {
        let name = job.title();
        self.add(&name, Aspect::Outcome, job.outcome());
        let Some(start) = job.start else {
            return;
        };
        let mut timing = format!("runs from {}", between(Time::ZERO, start));
        if let Some(end) = job.end {
            timing += &format!(" to {}", between(Time::ZERO, end));
        }
        self.add(&name, Aspect::Timing, timing);
        self.add(&name, Aspect::Resources, format!("gets {}", job.given));
    }

    /// The calls that asked for no step: each `sbatch`, and an `srun` with an option that a release lacks.
    fn add_other_calls(&mut self, story: &Story) {
        let of_steps: BTreeSet<u32> = story.steps.iter().filter_map(StepStory::pid).collect();
        let submitted: BTreeSet<u32> = story.jobs.iter().map(|job| job.spec.submit_pid).collect();
        let failed = story.evidence.failed_calls.iter();
        let failed: BTreeSet<u32> = failed.map(|mishap| mishap.pid).collect();
        for (pid, call) in story.calls() {
            let outcome = match (submitted.contains(&pid), failed.contains(&pid)) {
                (true, _) => "is accepted",
                (false, true) if !of_steps.contains(&pid) => "is refused",
                _ => continue,
            };
            if let Some(run) = call.run {
                let name = name_of_call(run.job, Some(call.place.line), &call.command);
                self.add(&name, Aspect::Outcome, outcome);
            }
        }
    }

    fn add_step(&mut self, name: &str, turn: u32, story: &StepStory) {
        // The batch step ends as its job does, and has what the job has.
        let is_batch = story.spec.is_none();
        if !is_batch {
            self.add_turn(name, turn, Aspect::Outcome, outcome_of(story));
        }
        let Some(layout) = story.step.as_ref().and_then(|step| step.layout.as_ref()) else {
            return;
        };
        if !is_batch {
            let given = format!("gets {}, with -n{}", story.given, story.tasks);
            self.add_turn(name, turn, Aspect::Resources, given);
        }
        let tasks = layout.nodes.iter().flat_map(|node| &node.tasks);
        let binding = tasks
            .sorted_by_key(|task| task.rank)
            .map(binding_of)
            .join("\n");
        self.add_turn(name, turn, Aspect::Binding, binding);
    }
}

fn name_of_call(job: JobId, line: Option<usize>, command: &str) -> String {
    match line {
        Some(line) => format!("job {job}, line {line}: {}", shortened(command)),
        None => format!("job {job}: {}", shortened(command)),
    }
}

fn outcome_of(story: &StepStory) -> String {
    if let Some(refusal) = &story.refusal {
        return format!("is refused: {refusal}");
    }
    match story.start.map(|start| between(story.asked, start)) {
        None => "hangs: it waits, and never starts".into(),
        Some(waited) if waited.0.is_zero() => format!("runs, and is {}", story.ending()),
        Some(waited) => format!("waits {waited}, then runs, and is {}", story.ending()),
    }
}

fn binding_of(task: &TaskLayout) -> String {
    let cpus = format!("task {} has CPUs {}", task.rank, task.cpus);
    match &task.gpus {
        Some(gpus) => format!("{cpus} and GPUs {gpus}"),
        None => cpus,
    }
}
