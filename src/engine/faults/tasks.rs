//! Faults that kill a running task.

use itertools::Itertools;
use rand::RngExt;
use rand::seq::{IndexedRandom, SliceRandom};

use super::jobs;
use crate::base::random::Stream;
use crate::base::{JobId, NodeId, StepId};
use crate::engine::link::Link;
use crate::protocol::fault::{Fault, Harm};
use crate::protocol::{StepKey, StepMessage};
use crate::records::{Job, Run, StepState};

/// A task of a step.
#[derive(Clone, Copy)]
pub(super) struct Victim {
    key: StepKey,
    rank: u32,
}

/// One task in each of `times` jobs, on the given nodes.
pub(super) fn choose(
    fault: &Fault,
    nodes: &[NodeId],
    cause: Option<&Run>,
    stream: &mut Stream,
    link: &Link,
) -> Vec<Victim> {
    let selector = fault.selector();
    let records = link.records();
    let named = selector
        .job
        .as_ref()
        .map(|name| jobs::called(name, &records));
    let is_meant = |job: &JobId| {
        cause.is_none_or(|run| run.id.job == *job)
            && named.as_ref().is_none_or(|named| named.contains(job))
    };
    let on_nodes = nodes
        .iter()
        .flat_map(|&node| records.node(node).jobs.iter().copied());
    let mut jobs = on_nodes.filter(is_meant).sorted().dedup().collect_vec();
    jobs.shuffle(stream);
    let most = match (selector.times, selector.probability) {
        (Some(times), _) => times as usize,
        // Every job takes its chance.
        (None, Some(_)) => usize::MAX,
        (None, None) => 1,
    };
    let mut victims = Vec::new();
    for job in jobs {
        if let Some(&victim) = tasks_of(&records.jobs[job], fault, nodes).choose(stream)
            && selector
                .probability
                .is_none_or(|chance| stream.random_bool(chance))
        {
            victims.push(victim);
        }
        if victims.len() == most {
            break;
        }
    }
    victims
}

/// The batch script is spared while its job has a step that the fault could mean.
fn tasks_of(job: &Job, fault: &Fault, nodes: &[NodeId]) -> Vec<Victim> {
    let selector = fault.selector();
    let mut tasks = Vec::new();
    for record in &job.steps {
        let step = &record.step;
        let Some(layout) = &step.layout else { continue };
        if record.state != StepState::Running || selector.step.is_some_and(|id| id != step.id) {
            continue;
        }
        for (part, node) in layout.nodes.iter().zip(step.nodes()) {
            let key = StepKey::of(step, node);
            tasks.extend(part.tasks.iter().map(|task| Victim {
                key,
                rank: task.rank,
            }));
        }
    }
    tasks.retain(|task| {
        nodes.binary_search(&task.key.node).is_ok()
            && selector.rank.is_none_or(|rank| rank == task.rank)
    });
    if tasks.iter().any(|task| task.key.step != StepId::Batch) {
        tasks.retain(|task| task.key.step != StepId::Batch);
    }
    tasks
}

pub(super) fn nodes_of(victims: &[Victim]) -> Vec<NodeId> {
    let nodes = victims.iter().map(|victim| victim.key.node);
    nodes.sorted().dedup().collect()
}

pub(super) fn kill(fault: &Fault, victims: &[Victim], link: &Link) {
    for &Victim { key, rank } in victims {
        let message = match *fault.harm() {
            Harm::KillTask(signal) => StepMessage::KillTasks {
                rank: Some(rank),
                signal,
            },
            _ => StepMessage::OutOfMemory { rank },
        };
        link.to_step(key, message);
    }
}
