//! Why an `srun` waits inside its job, and what would let it start.

use std::sync::Arc;

use itertools::Itertools;

use super::{Cure, Explanation, HOLDERS, Holder, RuleNote, amounts, between, shortened};
use crate::base::{StepId, Time};
use crate::config::{Config, Memory};
use crate::placement::step::{Hold, Layout, Shortage};
use crate::records::{Job, Records, Run, Step, StepSpec, StepState};
use crate::release::{Release, Rule, rules};
use crate::request::{GresRequest, Shape};

/// Options to add to the steps that hold, and to the one that waits.
#[derive(Clone, Copy, Debug)]
pub struct Remedy {
    pub holders: &'static [&'static str],
    pub waiter: &'static [&'static str],
}

const OVERLAP: &str = "--overlap";
const EXACT: &str = "--exact";
const NO_MEMORY: &str = "--mem=0";
const NO_GPUS: &str = "--gres=gpu:0";

/// The smallest changes come first.
const REMEDIES: [Remedy; 14] = [
    Remedy {
        holders: &[OVERLAP],
        waiter: &[],
    },
    Remedy {
        holders: &[],
        waiter: &[OVERLAP],
    },
    Remedy {
        holders: &[EXACT],
        waiter: &[EXACT],
    },
    Remedy {
        holders: &[NO_GPUS],
        waiter: &[],
    },
    Remedy {
        holders: &[NO_MEMORY],
        waiter: &[],
    },
    Remedy {
        holders: &[],
        waiter: &[NO_MEMORY],
    },
    Remedy {
        holders: &[OVERLAP],
        waiter: &[OVERLAP],
    },
    Remedy {
        holders: &[NO_MEMORY, NO_GPUS],
        waiter: &[],
    },
    Remedy {
        holders: &[],
        waiter: &[OVERLAP, NO_MEMORY],
    },
    Remedy {
        holders: &[OVERLAP, NO_GPUS],
        waiter: &[OVERLAP],
    },
    Remedy {
        holders: &[OVERLAP, NO_MEMORY],
        waiter: &[OVERLAP],
    },
    Remedy {
        holders: &[OVERLAP],
        waiter: &[OVERLAP, NO_MEMORY],
    },
    Remedy {
        holders: &[OVERLAP, NO_MEMORY, NO_GPUS],
        waiter: &[OVERLAP],
    },
    Remedy {
        holders: &[OVERLAP, NO_GPUS],
        waiter: &[OVERLAP, NO_MEMORY],
    },
];

impl Remedy {
    const OFFERED: usize = 3;

    pub fn has(&self, option: &str) -> bool {
        self.holders.contains(&option) || self.waiter.contains(&option)
    }

    pub fn overlaps_on_one_side(&self) -> bool {
        self.holders.contains(&OVERLAP) != self.waiter.contains(&OVERLAP)
    }

    fn includes(&self, other: &Self) -> bool {
        other
            .holders
            .iter()
            .all(|option| self.holders.contains(option))
            && other
                .waiter
                .iter()
                .all(|option| self.waiter.contains(option))
    }

    /// The first few that the release has and that work, leaving out those that only add to another.
    pub fn search(release: Release, mut attempt: impl FnMut(&Self) -> Option<Cure>) -> Vec<Cure> {
        let mut found: Vec<(Self, Cure)> = Vec::new();
        for remedy in REMEDIES {
            let lacks = |option, rule| remedy.has(option) && !release.has(rule);
            let is_unknown =
                lacks(OVERLAP, rules::STEPS_WAIT_FOR_CPUS) || lacks(EXACT, rules::EXACT_OPTION);
            if !is_unknown
                && found.len() < Self::OFFERED
                && !found.iter().any(|(smaller, _)| remedy.includes(smaller))
            {
                found.extend(attempt(&remedy).map(|cure| (remedy, cure)));
            }
        }
        found
            .into_iter()
            .map(|(_, cure)| cure)
            .unique_by(|cure| cure.change.clone())
            .collect()
    }

    /// In words, given what to call each side.
    pub fn describe(&self, holders: &str, waiter: &str) -> String {
        if self.holders == self.waiter && holders != waiter {
            return format!(
                "add {} to both {holders} and {waiter}",
                self.waiter.join(" ")
            );
        }
        if holders == waiter {
            return format!(
                "add {} to {waiter}",
                self.holders.iter().chain(self.waiter).unique().join(" ")
            );
        }
        let side = |(options, whom): (&[&str], &str)| {
            (!options.is_empty()).then(|| format!("{} to {whom}", options.join(" ")))
        };
        format!(
            "add {}",
            [(self.holders, holders), (self.waiter, waiter)]
                .into_iter()
                .filter_map(side)
                .join(", and ")
        )
    }
}

fn amended(shape: &Shape, options: &[&str]) -> Shape {
    let mut shape = shape.clone();
    shape.overlap |= options.contains(&OVERLAP);
    shape.exact |= options.contains(&EXACT);
    if options.contains(&NO_MEMORY) {
        shape.memory = Some(Memory::PerNode(0));
    }
    if options.contains(&NO_GPUS) {
        shape.gres = vec![GresRequest {
            name: "gpu".into(),
            ..GresRequest::default()
        }];
    }
    shape
}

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
    let (cpus, memory_mb) = (
        holds(step).map(|hold| hold.cpus).sum(),
        holds(step).map(|hold| hold.memory_mb).sum(),
    );
    let held = amounts(
        cpus,
        memory_mb,
        holds(step).map(|hold| hold.gpus.len()).sum(),
    );
    format!("{held} on {}", config.hostlist(&step.nodes().collect_vec()))
}

impl Wait<'_> {
    pub fn wanted(&self) -> &'static str {
        match self.shortage {
            Shortage::Cpus => "CPUs",
            Shortage::Memory => "memory",
            Shortage::Gres
                if self
                    .run
                    .shares
                    .iter()
                    .all(|share| share.held.gpus.is_empty()) =>
            {
                "GRES"
            }
            Shortage::Gres => "GPUs",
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
        match self.shortage {
            Shortage::Cpus => (self.is_any_holder_whole() && self.config.release.has(rules::STEPS_WAIT_FOR_CPUS))
                .then_some(
                    "a step takes all of the job's CPUs on its nodes, however few tasks it has, unless it is exact",
                ),
            Shortage::Memory => self
                .holder_shapes()
                .any(takes_all_memory)
                .then_some("a step inherits the job's --mem, and so takes all of it"),
            Shortage::Gres => self
                .holder_shapes()
                .any(|shape| shape.gres.is_empty() || shape.gres == self.run.demand.shape.gres)
                .then_some("a step takes all of the job's GRES on its nodes unless it asks for fewer"),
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
        let matter = [
            (
                rules::STEPS_WAIT_FOR_CPUS,
                lacks_cpus && has(rules::STEPS_WAIT_FOR_CPUS),
            ),
            (
                rules::CPUS_PER_TASK_IMPLIES_EXACT,
                lacks_cpus && has_count && !has(rules::CPUS_PER_TASK_IMPLIES_EXACT),
            ),
            (
                rules::ZERO_MEMORY_HOLDS_ALL,
                has(rules::ZERO_MEMORY_HOLDS_ALL) && self.holders().any(asks_no_memory),
            ),
            (
                rules::EXCESS_MEMORY_WAITS,
                self.shortage == Shortage::Memory && self.holders().next().is_none(),
            ),
            (
                rules::OVERLAP_SHARES_MEMORY,
                has(rules::STEPS_WAIT_FOR_CPUS) && !has(rules::OVERLAP_SHARES_MEMORY),
            ),
        ];
        matter
            .into_iter()
            .filter_map(|(rule, matters)| matters.then_some(rule))
            .collect()
    }

    /// Whether the step starts when the job's steps are all placed again with that change.
    fn starts_with(&self, remedy: &Remedy) -> bool {
        let (allocation, mut placed) = (self.run.allocation(self.config), Vec::<Layout>::new());
        let holders = self.holders().map(|step| step.id).collect_vec();
        let shape_of = |step: &Arc<Step>| {
            let options = if holders.contains(&step.id) {
                remedy.holders
            } else {
                &[]
            };
            Some(amended(&step.spec.as_ref()?.options.shape, options))
        };
        let mut shapes = self
            .running
            .iter()
            .filter_map(shape_of)
            .chain([amended(&self.spec.options.shape, remedy.waiter)]);
        shapes.all(|shape| {
            allocation
                .place(&shape, &placed.iter().collect_vec())
                .map(|layout| placed.push(layout))
                .is_ok()
        })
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
    let Some(run) = job
        .run
        .as_ref()
        .filter(|_| job.state == crate::records::JobState::Running)
    else {
        return Vec::new();
    };
    let running = job
        .steps
        .iter()
        .filter(|record| record.state == StepState::Running)
        .map(|record| record.step.clone())
        .collect_vec();
    let explain = |waiter: &crate::records::WaitingStep| {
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
        let waits = Some(waiting(records, now, job)).filter(|waits| !waits.is_empty());
        return waits.unwrap_or_else(|| {
            vec![
                Explanation::new(subject, "has not been asked for"),
                super::job::of_job(records, now, job),
            ]
        });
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
        vec![super::job::of_job(records, now, job)]
    } else {
        waiting(records, now, job)
    };
    [Explanation::new(subject, finding)]
        .into_iter()
        .chain(others)
        .collect()
}
