//! The options that put a placement right. A cure is named only after it has been run.

use std::fmt;

use itertools::Itertools;
use serde::Serialize;

use super::candidates::{AddedOptions, candidates};
use super::placed::Placed;
use super::problems::{self, Problem, lost_cpus_per_task};
use crate::base::Bits;
use crate::placement::step::{NodeLayout, TaskLayout};

#[derive(Serialize)]
pub struct Advice {
    problem: Problem,
    message: String,
    cure: Option<AddedOptions>,
}

impl fmt::Display for Advice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(cure) = &self.cure else {
            return write!(f, "{}\nNone of the usual options cures it.", self.message);
        };
        let parts = [(&cure.sbatch, "sbatch"), (&cure.srun, "srun")]
            .into_iter()
            .filter(|(options, _)| !options.is_empty())
            .map(|(options, command)| format!("`{options}` to {command}"))
            .join(" and ");
        write!(f, "{}\nCure (checked): add {parts}.", self.message)
    }
}

/// `retry` places the step again with more options.
pub fn advise(placed: &Placed, retry: impl Fn(&AddedOptions) -> Option<Placed>) -> Vec<Advice> {
    let found = problems::find(placed);
    if found.is_empty() {
        return Vec::new();
    }
    // Cores left idle are a fair price for a cure. Any other new problem is not.
    let is_tolerable = |problem: &Problem| {
        *problem == Problem::IdleCores || found.iter().any(|(known, _)| known == problem)
    };
    // Each candidate that does no harm, with the problems that it leaves.
    let mut tried: Vec<(AddedOptions, Vec<Problem>)> = Vec::new();
    for added in candidates(placed) {
        let Some(after) = retry(&added).filter(|after| does_the_same_work(after, placed)) else {
            continue;
        };
        let left = problems::find(&after)
            .into_iter()
            .map(|(problem, _)| problem)
            .collect_vec();
        let cannot_be_bettered = left.is_empty() && added.sbatch.is_empty();
        if left.iter().all(is_tolerable) {
            tried.push((added, left));
        }
        if cannot_be_bettered {
            break;
        }
    }
    let advice = |(problem, message)| {
        let cures = tried.iter().filter(|(_, left)| !left.contains(&problem));
        let best = cures.min_by_key(|(added, left)| (!added.sbatch.is_empty(), left.len()));
        Advice {
            problem,
            message,
            cure: best.map(|(added, _)| as_typed(added, placed)),
        }
    };
    found.into_iter().map(advice).collect()
}

/// An `srun` with a job of its own takes the job's options too.
fn as_typed(added: &AddedOptions, placed: &Placed) -> AddedOptions {
    if !placed.job.demand.shape.of_srun {
        return added.clone();
    }
    AddedOptions {
        sbatch: String::new(),
        srun: format!("{} {}", added.sbatch, added.srun).trim().into(),
    }
}

/// A cure must keep the ranks, the CPUs that each asked for, and the GPUs in use.
fn does_the_same_work(after: &Placed, before: &Placed) -> bool {
    let asked = before.shape.cpus_per_task.or(lost_cpus_per_task(before));
    after.layout.tasks == before.layout.tasks
        && after.layout.nodes.len() == before.layout.nodes.len()
        && tasks(after).all(|task| task.cpus.len() >= asked.unwrap_or(1))
        && gpus_in_use(after) >= gpus_in_use(before)
        && most_gpus_of_a_task(after) <= most_gpus_of_a_task(before)
}

fn tasks(placed: &Placed) -> impl Iterator<Item = &TaskLayout> {
    placed.layout.nodes.iter().flat_map(|node| &node.tasks)
}

fn gpus_in_use(placed: &Placed) -> u32 {
    let on_node = |node: &NodeLayout| {
        let seen = node.tasks.iter().filter_map(|task| task.gpus.as_ref());
        seen.flat_map(Bits::iter).collect::<Bits>().len()
    };
    placed.layout.nodes.iter().map(on_node).sum()
}

fn most_gpus_of_a_task(placed: &Placed) -> u32 {
    let seen = tasks(placed).filter_map(|task| task.gpus.as_ref());
    seen.map(Bits::len).max().unwrap_or(0)
}
