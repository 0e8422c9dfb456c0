//! What came of one step on one release.

use std::fmt;
use std::sync::Arc;

use itertools::Itertools;
use serde::Serialize;
use serde_json::{Value, json};

use super::advice::Advice;
use super::explain;
use crate::base::{Bits, Errno, SlurmError};
use crate::config::{Config, NodeKind};
use crate::draw::{Picture, Rank};
use crate::placement::job::Share;
use crate::placement::step::{Allocation, Layout, NodeLayout, Shortage, TaskLayout};
use crate::records::Run;
use crate::release::Release;
use crate::request::{MemForm, Shape};

/// How many different nodes of a step are drawn, unless all are asked for.
const MAX_PICTURES: usize = 4;

pub struct Trial {
    pub release: Release,
    /// The options of `sbatch` and of `srun`.
    pub job: Option<String>,
    pub step: String,
    /// Where a script has the `srun`.
    pub line: Option<usize>,
    pub warnings: Vec<String>,
    pub outcome: Result<Placed, Failure>,
    pub advice: Vec<Advice>,
}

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
    pub fn like_nodes(&self, apart: bool) -> Vec<Vec<&NodeLayout>> {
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
                .entry((
                    apart.then_some(node.job_node),
                    kind,
                    &self.share(node).held.cores,
                    tasks,
                ))
                .or_default()
                .push(node);
        }
        groups.into_values().collect()
    }

    pub fn rows_of(&self, node: &NodeLayout) -> Vec<Row> {
        let (kind, job_cpus) = (self.kind(node), self.job_cpus(node));
        let row = |(place, task): (usize, &TaskLayout)| {
            let pus = || {
                kind.topology
                    .pus
                    .iter()
                    .filter(|pu| task.cpus.contains(pu.os_index))
            };
            let list = |gpus: &Bits| gpus.iter().join(",");
            Row {
                rank: task.rank,
                node: self.names(&[node]),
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
                memory_nodes: self.memory_nodes(kind, place, task),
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

    fn memory_nodes(&self, kind: &NodeKind, place: usize, task: &TaskLayout) -> Option<Bits> {
        match &self.shape.mem_bind.as_ref()?.form {
            MemForm::None => None,
            MemForm::Rank => Some(Bits::from_iter([
                place as u32 % kind.topology.count(|pu| Some(pu.numa)).max(1)
            ])),
            MemForm::Local => Some(numa_nodes(kind, &task.cpus)),
            MemForm::Listed(entries) => Some(entries[place % entries.len()].clone()),
        }
    }
}

impl Trial {
    pub fn title(&self) -> String {
        let job = self
            .job
            .as_ref()
            .map(|job| format!("sbatch {job}").trim_end().to_owned() + " / ")
            .unwrap_or_default();
        let line = self
            .line
            .map(|line| format!("line {line}: "))
            .unwrap_or_default();
        format!(
            "Slurm {}: {job}{line}{}",
            self.release,
            format!("srun {}", self.step).trim_end()
        )
    }

    pub fn pictures(&self, all: bool, titled: bool) -> Vec<Picture<'_>> {
        let Ok(placed) = &self.outcome else {
            return Vec::new();
        };
        let picture = |nodes: &Vec<&NodeLayout>| {
            let rank = |task: &TaskLayout| Rank {
                rank: task.rank,
                cpus: task.cpus.clone(),
                gpus: task.gpus.clone().unwrap_or_default(),
            };
            let (node, others) = (nodes[0], &nodes[1..]);
            let like = if others.is_empty() {
                String::new()
            } else {
                format!(", and {} like it", placed.names(others))
            };
            let trial = if titled {
                format!(" \u{2014} {}", self.title())
            } else {
                String::new()
            };
            Picture {
                title: format!("{}{like}{trial}", placed.names(&[node])),
                kind: placed.kind(node),
                ranks: node.tasks.iter().map(rank).collect(),
                allocated: placed.job_cpus(node),
            }
        };
        placed
            .like_nodes(all)
            .iter()
            .take(if all { usize::MAX } else { MAX_PICTURES })
            .map(picture)
            .collect()
    }

    /// `tasks` or `error`, and the warnings if there are any.
    pub fn answer(&self) -> Value {
        let mut answer = match &self.outcome {
            Ok(placed) => json!({ "tasks": placed.rows() }),
            Err(failure) => {
                json!({ "error": failure.to_string(), "waits": matches!(failure, Failure::Waits(_)) })
            }
        };
        if !self.warnings.is_empty() {
            answer["warnings"] = json!(self.warnings);
        }
        answer
    }

    pub fn to_json(&self) -> Value {
        let decisions = self
            .outcome
            .as_ref()
            .map(explain::decisions)
            .unwrap_or_default();
        let mut result =
            json!({ "slurm": self.release, "job": self.job, "step": self.step, "line": self.line });
        for part in [
            self.answer(),
            json!({ "advice": self.advice, "explanation": decisions }),
        ] {
            part.as_object()
                .into_iter()
                .flatten()
                .for_each(|(key, value)| result[key] = value.clone());
        }
        result
    }
}
