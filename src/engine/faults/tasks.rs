//! Faults that kill a running task.

use itertools::Itertools;
use rand::RngExt;
use rand::seq::{IndexedRandom, SliceRandom};

use crate::base::random::Stream;
use crate::base::{NodeId, Signal, StepId};
use crate::engine::Link;
use crate::protocol::fault::{Fault, Kind};
use crate::protocol::{StepKey, StepMessage};
use crate::records::{Job, Run, StepState};

/// A task, by its step on its node and its rank.
pub(super) type Victim = (StepKey, u32);

/// One task in each of `times` jobs, on the given nodes.
pub(super) fn choose(
    fault: &Fault,
    nodes: Option<&[NodeId]>,
    cause: Option<&Run>,
    dice: &mut Stream,
    link: &Link,
) -> Vec<Victim> {
    let (settings, nodes, records) = (&fault.settings, nodes.unwrap_or_default(), link.records());
    let named = settings
        .job
        .as_ref()
        .map(|name| super::triggers::jobs_called(name, link));
    let is_meant = |job: &_| {
        cause.is_none_or(|run| run.id.job == *job)
            && named.as_ref().is_none_or(|named| named.contains(job))
    };
    let on_nodes = nodes
        .iter()
        .flat_map(|&node| records.node(node).jobs.iter().copied());
    let mut jobs = on_nodes.filter(is_meant).sorted().dedup().collect_vec();
    jobs.shuffle(dice);
    // With a probability and no limit, every job takes its chance.
    let most = settings.times.unwrap_or(if settings.probability.is_some() {
        u32::MAX
    } else {
        1
    });
    let pick = |job| {
        let victim = tasks_of(&records.jobs[job], fault, nodes)
            .choose(dice)
            .copied();
        victim.filter(|_| {
            settings
                .probability
                .is_none_or(|chance| dice.random_bool(chance))
        })
    };
    jobs.into_iter()
        .filter_map(pick)
        .take(most as usize)
        .collect()
}

/// The batch script is spared while its job has a step that the fault could mean.
fn tasks_of(job: &Job, fault: &Fault, nodes: &[NodeId]) -> Vec<Victim> {
    let (wanted, rank) = (fault.settings.step_id(), fault.settings.rank);
    let running = job
        .steps
        .iter()
        .filter(|record| record.state == StepState::Running)
        .map(|record| &record.step);
    let mut tasks = Vec::new();
    for step in running.filter(|step| wanted.is_none_or(|wanted| wanted == step.id)) {
        for (layout, node) in step
            .layout
            .iter()
            .flat_map(|layout| &layout.nodes)
            .zip(step.nodes())
        {
            let key = StepKey {
                run: step.run.id,
                step: step.id,
                node,
            };
            tasks.extend(layout.tasks.iter().map(|task| (key, task.rank)));
        }
    }
    tasks.retain(|(key, its)| {
        nodes.binary_search(&key.node).is_ok() && rank.is_none_or(|rank| rank == *its)
    });
    if tasks.iter().any(|(key, _)| key.step != StepId::Batch) {
        tasks.retain(|(key, _)| key.step != StepId::Batch);
    }
    tasks
}

pub(super) fn nodes_of(victims: &[Victim]) -> Vec<NodeId> {
    victims
        .iter()
        .map(|(key, _)| key.node)
        .sorted()
        .dedup()
        .collect()
}

pub(super) fn kill(fault: &Fault, victims: &[Victim], link: &Link) {
    let signal = fault.settings.fatal_signal().unwrap_or(Signal::KILL);
    for &(key, rank) in victims {
        link.to_step(
            key,
            StepMessage::Strike {
                rank: Some(rank),
                signal,
                out_of_memory: fault.kind == Kind::OutOfMemory,
            },
        );
    }
}
