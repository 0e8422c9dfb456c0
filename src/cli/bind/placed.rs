//! A step that has been placed, or why it has not.

use std::fmt;
use std::sync::Arc;

use itertools::Itertools;
use serde::Serialize;

use crate::base::{Bits, Errno, SlurmError};
use crate::config::{Config, NodeKind};
use crate::placement::job::Share;
use crate::placement::step::{Allocation, Layout, NodeLayout, Shortage, TaskLayout};
use crate::records::Run;
use crate::request::{MemForm, Shape};
use crate::why::Explanation;

pub struct Placed {
    pub config: Arc<Config>,
    pub job: Arc<Run>,
    pub shape: Shape,
    pub layout: Arc<Layout>,
    /// No other step of the job runs.
    pub alone: bool,
}

pub enum Failure {
    /// What the command prints.
    Refused(Vec<String>),
    Waits(String),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Detail {
    LikeNodesOnce,
    EveryNode,
}

/// One rank, as it is shown.
#[derive(Serialize)]
pub struct Row {
    pub rank: u32,
    pub node: String,
    pub cpus: Bits,
    /// `CUDA_VISIBLE_DEVICES`.
    pub gpus: Option<String>,
    pub mask: String,
    /// All that the job holds on the node.
    pub job_cpus: Bits,
    pub sockets: Bits,
    pub numa_nodes: Bits,
    /// The node's own numbers, which differ from the visible ones under `ConstrainDevices`.
    pub physical_gpus: Option<String>,
    /// The NUMA nodes of `--mem-bind`.
    pub memory_nodes: Option<Bits>,
}

impl Failure {
    fn launch_fails(error: &SlurmError) -> Self {
        let reason = format!("Application launch failed: {error}");
        let lines = error.details.iter().chain([&reason]);
        Self::Refused(lines.map(|line| format!("srun: error: {line}")).collect())
    }

    pub fn job_does_not_start(reasons: &[Explanation]) -> Self {
        Self::Waits(match reasons.iter().join("").trim_end() {
            "" => "The job does not start.".into(),
            reasons => format!("The job does not start: {reasons}"),
        })
    }

    pub fn step_never_fits(shortage: Shortage) -> Self {
        Self::step_waits("for ever, as the job lacks the", shortage)
    }

    pub fn step_waits_for_others(shortage: Shortage) -> Self {
        Self::step_waits("until running steps give up their", shortage)
    }

    fn step_waits(how_long: &str, shortage: Shortage) -> Self {
        let what = match shortage {
            Shortage::Cpus => "CPUs",
            Shortage::Memory => "memory",
            Shortage::Gres => "GPUs or other GRES",
        };
        Self::Waits(format!(
            "The step waits {how_long} {what} ({}).",
            Errno::NodesBusy
        ))
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Refused(lines) => f.write_str(&lines.join("\n")),
            Self::Waits(why) => f.write_str(why),
        }
    }
}

pub fn numa_nodes(kind: &NodeKind, cpus: &Bits) -> Bits {
    kind.topology
        .pus
        .iter()
        .filter(|pu| cpus.contains(pu.os_index))
        .map(|pu| pu.numa)
        .collect()
}

impl Placed {
    pub fn launched(self) -> Result<Self, Failure> {
        match &self.layout.launch_error {
            Some(error) => Err(Failure::launch_fails(error)),
            None => Ok(self),
        }
    }

    pub fn allocation(&self) -> Allocation<'_> {
        self.job.allocation(&self.config)
    }

    pub fn kind(&self, node: &NodeLayout) -> &NodeKind {
        self.allocation().kind(node.job_node)
    }

    pub fn share(&self, node: &NodeLayout) -> &Share {
        &self.job.shares[node.job_node as usize]
    }

    pub fn job_cpus(&self, node: &NodeLayout) -> Bits {
        self.allocation()
            .os_cpus(node.job_node, &self.share(node).held.cores)
    }

    pub fn names(&self, nodes: &[&NodeLayout]) -> String {
        self.config.hostlist(
            &nodes
                .iter()
                .map(|node| self.job.nodes[node.job_node as usize])
                .collect_vec(),
        )
    }

    /// The step's nodes, with those together that differ only in the numbers of their ranks.
    pub fn like_nodes(&self) -> Vec<Vec<&NodeLayout>> {
        let mut groups = indexmap::IndexMap::<_, Vec<_>>::new();
        for node in &self.layout.nodes {
            let kind = self
                .config
                .node(self.job.nodes[node.job_node as usize])
                .kind;
            let tasks = node
                .tasks
                .iter()
                .map(|task| (&task.cpus, &task.gpus))
                .collect_vec();
            groups
                .entry((kind, &self.share(node).held.cores, tasks))
                .or_default()
                .push(node);
        }
        groups.into_values().collect()
    }

    /// The step's nodes, in groups of which only the first is shown.
    pub fn groups(&self, detail: Detail) -> Vec<Vec<&NodeLayout>> {
        match detail {
            Detail::LikeNodesOnce => self.like_nodes(),
            Detail::EveryNode => self.layout.nodes.iter().map(|node| vec![node]).collect(),
        }
    }

    pub fn rows_of(&self, node: &NodeLayout) -> Vec<Row> {
        let kind = self.kind(node);
        let job_cpus = self.job_cpus(node);
        let name = self.names(&[node]);
        let row = |(index, task): (usize, &TaskLayout)| {
            let pus = || {
                kind.topology
                    .pus
                    .iter()
                    .filter(|pu| task.cpus.contains(pu.os_index))
            };
            let list = |gpus: &Bits| gpus.iter().join(",");
            Row {
                rank: task.rank,
                node: name.clone(),
                cpus: task.cpus.clone(),
                gpus: self
                    .allocation()
                    .visible_gpus(node, task)
                    .as_ref()
                    .map(list),
                mask: task.cpus.hex(kind.cores() * kind.threads),
                job_cpus: job_cpus.clone(),
                sockets: pus().map(|pu| pu.package).collect(),
                numa_nodes: numa_nodes(kind, &task.cpus),
                physical_gpus: task.gpus.as_ref().map(list),
                memory_nodes: self.memory_nodes(kind, index, task),
            }
        };
        node.tasks.iter().enumerate().map(row).collect()
    }

    pub fn rows(&self) -> Vec<Row> {
        self.layout
            .nodes
            .iter()
            .flat_map(|node| self.rows_of(node))
            .sorted_by_key(|row| row.rank)
            .collect()
    }

    fn memory_nodes(&self, kind: &NodeKind, index: usize, task: &TaskLayout) -> Option<Bits> {
        match &self.shape.mem_bind.as_ref()?.form {
            MemForm::None => None,
            MemForm::Rank => Some(Bits::from_iter([
                index as u32 % kind.topology.count(|pu| Some(pu.numa)).max(1)
            ])),
            MemForm::Local => Some(numa_nodes(kind, &task.cpus)),
            MemForm::Listed(entries) => Some(entries[index % entries.len()].clone()),
        }
    }
}
