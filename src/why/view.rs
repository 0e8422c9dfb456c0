//! The cluster at one moment, and the phrases that explanations of jobs and nodes share.

use itertools::Itertools;

use super::{HOLDERS, Holder, amounts, between};
use crate::base::{NodeId, Time};
use crate::records::{Job, JobState, NodeRecord, Records};

pub(super) struct View<'a> {
    pub records: &'a Records,
    pub now: Time,
}

/// Such as `job 7_3 (solver)`.
pub(super) fn name(job: &Job) -> String {
    let id = match job.array {
        Some(array) => match array.index {
            Some(index) => format!("{}_{index}", array.id),
            None => format!("{}_*", array.id),
        },
        None => job.id.to_string(),
    };
    format!("job {id} ({})", job.terms.name)
}

/// What keeps a node out of service, with its reason.
pub(super) fn out_of_service(node: &NodeRecord) -> Option<String> {
    let states = [
        (node.down, "down"),
        (node.drain, "drained"),
        (node.future, "not yet there"),
        (node.not_responding, "not responding"),
    ];
    let states = states
        .into_iter()
        .filter_map(|(holds, state)| holds.then_some(state))
        .join(" and ");
    if states.is_empty() {
        return None;
    }
    Some(match &node.reason {
        Some(reason) => format!("{states} ({})", reason.text),
        None => states,
    })
}

impl<'a> View<'a> {
    pub fn nodes(&self, nodes: impl IntoIterator<Item = NodeId>) -> String {
        let nodes = nodes.into_iter().collect_vec();
        self.records.config.hostlist(&nodes)
    }

    pub fn in_future(&self, time: Time) -> String {
        let date = self.records.calendar.date(time);
        format!("{date} (in {})", between(self.now, time))
    }

    /// The running and suspended jobs on some nodes.
    pub fn jobs_on(&self, nodes: &[NodeId]) -> Vec<&'a Job> {
        let ids = nodes.iter().flat_map(|&node| &self.records.node(node).jobs);
        ids.unique().map(|&id| &self.records.jobs[id]).collect()
    }

    /// A job, with what it has on the nodes that matter.
    pub fn holder(&self, job: &Job, matters: impl Fn(NodeId) -> bool) -> Holder {
        let shares = job
            .holdings()
            .filter(|(node, _)| matters(*node))
            .collect_vec();
        let memory_mb = shares.iter().map(|(_, share)| share.held.memory_mb).sum();
        let gpus = shares.iter().map(|(_, share)| share.held.gpus.len()).sum();
        let mut cpus = 0;
        let mut until = "which it keeps while it is suspended".to_owned();
        if job.state == JobState::Running {
            cpus = shares.iter().map(|(_, share)| share.cpus).sum();
            let is_bounded = job.time_limit.finite().is_some() || job.preempt_time.is_some();
            until = match job.end {
                Some(end) if is_bounded => format!("until {} at the latest", self.in_future(end)),
                _ => "with no time limit".into(),
            };
        }
        let mut who = format!(
            "{} in partition {}",
            name(job),
            self.records.partition_names(job)
        );
        if let Some(eligible) = job.preempt_eligible
            && job.is_exempt(self.now)
        {
            who += &format!(
                ", exempt from preemption until {}",
                self.in_future(eligible)
            );
        }
        let nodes = self.nodes(shares.iter().map(|(node, _)| *node));
        Holder {
            who,
            holds: format!("{} on {nodes}, {until}", amounts(cpus, memory_mb, gpus)),
        }
    }

    /// Those of some nodes that are out of service, by cause.
    pub fn troubles(&self, nodes: &[NodeId]) -> Vec<String> {
        let troubled = nodes
            .iter()
            .filter_map(|&node| Some((out_of_service(self.records.node(node))?, node)))
            .sorted();
        let groups = troubled.chunk_by(|(trouble, _)| trouble.clone());
        groups
            .into_iter()
            .take(HOLDERS)
            .map(|(trouble, nodes)| {
                format!("{}: {trouble}", self.nodes(nodes.map(|(_, node)| node)))
            })
            .collect()
    }
}
