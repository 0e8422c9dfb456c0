//! Why an `srun` waits inside its job, and what would let it start.

use std::sync::Arc;

use itertools::Itertools;

use super::job::of_job;
use super::remedy::{Remedy, amended};
use super::{Cure, Explanation, HOLDERS, Holder, RuleNote, amounts, between, shortened};
use crate::base::{StepId, Time};
use crate::config::{Config, Memory};
use crate::placement::step::{Hold, Layout, Shortage};
use crate::records::{Job, JobState, Records, Run, Step, StepSpec, StepState, WaitingStep};
use crate::release::{Rule, rules};
use crate::request::Shape;

/// An `srun` that was told to wait, and the steps that ran at the time.
pub struct Wait<'a> {
    pub config: &'a Config,
    pub run: &'a Run,
    pub spec: &'a StepSpec,
    pub shortage: Shortage,
    pub running: &'a [Arc<Step>],
}

fn holds(step: &Step) -> impl Iterator<Item = &Hold> {
    step.layout
        .iter()
        .filter(|layout| !layout.passive)
        .flat_map(|layout| &layout.nodes)
        .map(|node| &node.holds)
}

fn holdings(config: &Config, step: &Step) -> String {
    let held = amounts(
        holds(step).map(|hold| hold.cpus).sum(),
        holds(step).map(|hold| hold.memory_mb).sum(),
        holds(step).map(|hold| hold.gpus.len()).sum(),
    );
    format!("{held} on {}", config.hostlist(&step.nodes().collect_vec()))
}

impl Wait<'_> {
    pub fn wanted(&self) -> &'static str {
        let has_gpus = self.run.shares.iter().any(|it| !it.held.gpus.is_empty());
        match self.shortage {
            Shortage::Cpus => "CPUs",
            Shortage::Memory => "memory",
            Shortage::Gres if has_gpus => "GPUs",
            Shortage::Gres => "GRES",
        }
    }

    /// The steps that have some of what is short.
    pub fn holders(&self) -> impl Iterator<Item = &Arc<Step>> {
        let has_some = |hold: &Hold| match self.shortage {
            Shortage::Cpus => hold.cpus > 0,
            Shortage::Memory => hold.memory_mb > 0,
            Shortage::Gres => !hold.gpus.is_empty() || hold.gres.iter().any(|count| *count > 0),
        };
        self.running
            .iter()
            .filter(move |step| holds(step).any(has_some))
    }

    /// `locate` may say where an `srun` was called.
    pub fn explain(
        &self,
        finding: String,
        locate: impl Fn(&StepSpec) -> Option<String>,
    ) -> Explanation {
        let call = |spec: &StepSpec| {
            locate(spec).unwrap_or_else(|| format!("`{}`", shortened(&spec.submit_line)))
        };
        let holder = |step: &Arc<Step>| Holder {
            who: format!(
                "step {}.{} ({}), {}",
                self.run.id.job,
                step.id,
                step.name(),
                step.spec.as_deref().map(call).unwrap_or_default()
            ),
            holds: holdings(self.config, step),
        };
        let shares = || self.run.shares.iter().map(|share| &share.held);
        let whole = amounts(
            self.run.cpus(),
            shares().map(|held| held.memory_mb).sum(),
            shares().map(|held| held.gpus.len()).sum(),
        );
        let notes = [format!("job {} has {whole} in all", self.run.id.job)]
            .into_iter()
            .chain(self.default_note().map(str::to_owned));
        let rules = self
            .rules()
            .into_iter()
            .map(|rule| RuleNote::new(rule, self.config.release))
            .collect();
        Explanation {
            rules,
            ..Explanation::new(call(self.spec), finding)
        }
        .with_holders(self.holders().map(holder))
        .with_notes(notes)
    }

    fn holder_shapes(&self) -> impl Iterator<Item = &Shape> {
        self.holders()
            .filter_map(|step| Some(&step.spec.as_ref()?.options.shape))
    }

    fn is_any_holder_whole(&self) -> bool {
        self.holders()
            .any(|step| step.layout.as_ref().is_some_and(|layout| !layout.exact))
    }

    /// What a step takes without having asked for it.
    fn default_note(&self) -> Option<&'static str> {
        let takes_all_memory = |shape: &Shape| {
            matches!(shape.memory, Some(Memory::PerNode(1..)))
                && shape.memory == self.run.demand.memory
        };
        let takes_all_gres =
            |shape: &Shape| shape.gres.is_empty() || shape.gres == self.run.demand.shape.gres;
        let holds_cpus = self.config.release.has(rules::STEPS_WAIT_FOR_CPUS);
        match self.shortage {
            Shortage::Cpus if holds_cpus && self.is_any_holder_whole() => Some(
                "a step takes all of the job's CPUs on its nodes, however few tasks it has, \
                 unless it is exact",
            ),
            Shortage::Memory if self.holder_shapes().any(takes_all_memory) => {
                Some("a step inherits the job's --mem, and so takes all of it")
            }
            Shortage::Gres if self.holder_shapes().any(takes_all_gres) => {
                Some("a step takes all of the job's GRES on its nodes unless it asks for fewer")
            }
            _ => None,
        }
    }

    /// The rules whose presence or absence makes it wait.
    fn rules(&self) -> Vec<&'static Rule> {
        let has = |rule| self.config.release.has(rule);
        let lacks_cpus = self.shortage == Shortage::Cpus;
        let asks_no_memory = |step: &Arc<Step>| {
            let memory = step
                .spec
                .as_ref()
                .and_then(|spec| spec.options.shape.memory);
            matches!(memory, None | Some(Memory::PerNode(0) | Memory::PerCpu(0)))
                && holds(step).any(|hold| hold.memory_mb > 0)
        };
        let has_count = self
            .holder_shapes()
            .any(|shape| shape.cpus_per_task.is_some())
            && self.is_any_holder_whole();
        let mut matter = Vec::new();
        if lacks_cpus && has(rules::STEPS_WAIT_FOR_CPUS) {
            matter.push(rules::STEPS_WAIT_FOR_CPUS);
        }
        if lacks_cpus && has_count && !has(rules::CPUS_PER_TASK_IMPLIES_EXACT) {
            matter.push(rules::CPUS_PER_TASK_IMPLIES_EXACT);
        }
        if has(rules::ZERO_MEMORY_HOLDS_ALL) && self.holders().any(asks_no_memory) {
            matter.push(rules::ZERO_MEMORY_HOLDS_ALL);
        }
        if self.shortage == Shortage::Memory && self.holders().next().is_none() {
            matter.push(rules::EXCESS_MEMORY_WAITS);
        }
        if has(rules::OVERLAP_OPTION) && !has(rules::OVERLAP_SHARES_MEMORY) {
            matter.push(rules::OVERLAP_SHARES_MEMORY);
        }
        matter
    }

    /// Whether the step starts when the job's steps are all placed again with that change.
    fn starts_with(&self, remedy: &Remedy) -> bool {
        let holders = self.holders().map(|step| step.id).collect_vec();
        let mut shapes = Vec::new();
        for step in self.running {
            if let Some(spec) = &step.spec {
                let options = if holders.contains(&step.id) {
                    remedy.holders
                } else {
                    &[]
                };
                shapes.push(amended(&spec.options.shape, options));
            }
        }
        shapes.push(amended(&self.spec.options.shape, remedy.waiter));
        let allocation = self.run.allocation(self.config);
        let mut placed: Vec<Layout> = Vec::new();
        for shape in shapes {
            match allocation.place(&shape, &placed.iter().collect_vec()) {
                Ok(layout) => placed.push(layout),
                Err(_) => return false,
            }
        }
        true
    }

    fn cures(&self) -> Vec<Cure> {
        let holders = self
            .holders()
            .take(HOLDERS)
            .map(|step| format!("{}.{}", self.run.id.job, step.id))
            .join(", ");
        Remedy::search(self.config.release, |remedy| {
            self.starts_with(remedy).then(|| Cure {
                change: remedy.describe(&format!("the srun of {holders}"), "the srun that waits"),
                result: "tried on the job's steps as they are now: it starts at once".into(),
            })
        })
    }
}

/// One explanation for each different `srun` that waits in a job.
pub(super) fn waiting(records: &Records, now: Time, job: &Job) -> Vec<Explanation> {
    let (JobState::Running, Some(run)) = (job.state, &job.run) else {
        return Vec::new();
    };
    let running = job
        .steps
        .iter()
        .filter(|record| record.state == StepState::Running)
        .map(|record| record.step.clone())
        .collect_vec();
    let explain = |waiter: &WaitingStep| {
        let wait = Wait {
            config: &records.config,
            run,
            spec: &waiter.spec,
            shortage: waiter.shortage,
            running: &running,
        };
        let finding = format!(
            "has waited {} for {} in job {}",
            between(waiter.since, now),
            wait.wanted(),
            job.id
        );
        Explanation {
            cures: wait.cures(),
            ..wait.explain(finding, |_| None)
        }
    };
    job.waiting_steps
        .iter()
        .unique_by(|waiter| &waiter.spec.options.shape)
        .take(HOLDERS)
        .map(explain)
        .collect()
}

/// A step has no number until it starts, so an unknown number stands for those that wait.
pub(super) fn of_step(records: &Records, now: Time, job: &Job, id: StepId) -> Vec<Explanation> {
    let subject = format!("step {}.{id}", job.id);
    let Some(record) = job.steps.iter().rfind(|record| record.step.id == id) else {
        let waits = waiting(records, now, job);
        if !waits.is_empty() {
            return waits;
        }
        let unknown = Explanation::new(subject, "has not been asked for");
        return vec![unknown, of_job(records, now, job)];
    };
    let held = holdings(&records.config, &record.step);
    let finding = match (record.end, record.exit) {
        (None, _) => format!(
            "has run for {}, and holds {held}",
            between(record.start, now)
        ),
        (Some(end), Some(exit)) => {
            format!("ended {} ago, with exit code {exit}", between(end, now))
        }
        (Some(end), None) => {
            format!(
                "was closed by the controller {} ago, with no word from its nodes",
                between(end, now)
            )
        }
    };
    let others = if job.state.has_ended() && job.is_completing() {
        vec![of_job(records, now, job)]
    } else {
        waiting(records, now, job)
    };
    [Explanation::new(subject, finding)]
        .into_iter()
        .chain(others)
        .collect()
}
