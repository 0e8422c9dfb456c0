//! The resources that a job or step asks for, and how its tasks are to be laid out and bound.

mod binding;
mod counts;

use std::fmt;

pub use binding::*;
pub use counts::{GpuCounts, JobCounts};

use super::command::Source;
use crate::base::NodeId;
use crate::config::Memory;
use crate::release::{Release, rules};

/// The `--ntasks-per-core` that `--hint=multithread` stands for.
pub const NO_CORE_LIMIT: u32 = 0xFFFF;

/// What stands between a name and its count in `SLURM_TRES_PER_TASK`.
pub fn tres_separator(release: Release) -> char {
    if release.has(rules::TRES_PER_TASK_HAS_EQUALS) {
        '='
    } else {
        ':'
    }
}

/// Equal shapes get equal placements, so this is the key of the placement caches.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Shape {
    /// `-N`: the least and the most.
    pub nodes: Option<(u32, u32)>,
    pub tasks: Option<u32>,
    pub cpus_per_task: Option<u32>,
    pub tasks_per_node: Option<u32>,
    pub tasks_per_socket: Option<u32>,
    pub tasks_per_core: Option<u32>,
    pub tasks_per_gpu: Option<u32>,
    pub sockets_per_node: Option<u32>,
    pub cores_per_socket: Option<u32>,
    pub threads_per_core: Option<u32>,
    pub min_cpus_per_node: Option<u32>,
    pub core_spec: Option<u32>,
    pub memory: Option<Memory>,
    pub tmp_disk_mb: u64,
    /// `--gres`, per node.
    pub gres: Vec<GresRequest>,
    /// `--gres=none`.
    pub no_gres: bool,
    pub gpus: Option<GresRequest>,
    pub gpus_per_node: Option<GresRequest>,
    pub gpus_per_socket: Option<GresRequest>,
    pub gpus_per_task: Option<GresRequest>,
    pub cpus_per_gpu: Option<u32>,
    /// `--gres-flags=enforce-binding`.
    pub enforce_binding: bool,
    /// `-w` and `-x`, as host lists.
    pub nodelist: Option<String>,
    pub exclude: Option<String>,
    /// The nodes that lack the feature of a step's `-C`, once `srun` has found its job.
    pub unfit_nodes: Vec<NodeId>,
    /// `-r`: how many of the job's nodes a step skips.
    pub relative: Option<u32>,
    pub contiguous: bool,
    pub use_min_nodes: bool,
    pub exclusive: bool,
    pub oversubscribe: bool,
    pub overcommit: bool,
    pub exact: bool,
    pub overlap: bool,
    pub whole: bool,
    /// `--interactive` and `--external-launcher`: steps that hold nothing.
    pub interactive: bool,
    pub external_launcher: bool,
    pub distribution: Distribution,
    /// As typed, unless another option has made Slurm ignore it.
    pub hint: Option<String>,
    pub cpu_bind: CpuBind,
    pub gpu_bind: Option<GpuBind>,
    pub mem_bind: Option<MemBind>,
    /// It was given to `srun`.
    pub of_srun: bool,
    pub sources: Sources,
}

impl Shape {
    /// `--ntasks-per-core`, if it limits anything.
    pub fn core_limit(&self) -> Option<u32> {
        self.tasks_per_core.filter(|&limit| limit != NO_CORE_LIMIT)
    }

    /// `--gpu-bind`, or the binding that other options imply, in the form of `--tres-bind`.
    pub fn tres_bind(&self, release: Release) -> Option<String> {
        let is_new = release.has(rules::TRES_OPTIONS);
        let binds_tasks = is_new || (self.of_srun && release.has(rules::GPUS_PER_TASK_BINDS));
        let form = match (&self.gpu_bind, &self.gpus_per_task, self.tasks_per_gpu) {
            (Some(bind), ..) => bind.text.clone(),
            (None, Some(gpus), _) if binds_tasks => format!("per_task:{}", gpus.count),
            (None, _, Some(tasks)) if self.of_srun => format!("single:{tasks}"),
            _ => return None,
        };
        Some(format!("{}gpu:{form}", if is_new { "gres/" } else { "" }))
    }

    /// Whether the controller takes a job to ask for more nodes than `limit`, at its most.
    pub fn may_exceed_nodes(&self, limit: u32, release: Release) -> bool {
        match (self.nodes, self.tasks) {
            (Some((_, most)), _) => most > limit,
            (None, Some(tasks)) => tasks > limit && release.has(rules::TASKS_SET_MOST_NODES),
            (None, None) => false,
        }
    }

    /// How many different nodes `-w` names.
    pub fn named_nodes(&self) -> u32 {
        let mut names = self.named_hosts();
        names.sort_unstable();
        names.dedup();
        names.len() as u32
    }

    /// The names in `-w`, in their order, duplicates included.
    pub fn named_hosts(&self) -> Vec<String> {
        self.nodelist
            .as_deref()
            .and_then(|list| crate::base::hostlist::expand(list).ok())
            .unwrap_or_default()
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct GresRequest {
    pub name: String,
    pub model: Option<String>,
    pub count: u64,
    /// It was written without a count, and the commands show it so.
    pub is_uncounted: bool,
}

impl GresRequest {
    pub fn is_gpu(&self) -> bool {
        self.name == "gpu"
    }

    /// `[type:]count`, as the GPU options take it.
    pub fn amount(&self) -> String {
        self.model.as_ref().map_or_else(
            || self.count.to_string(),
            |model| format!("{model}:{}", self.count),
        )
    }
}

impl fmt::Display for GresRequest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.name, self.amount())
    }
}

/// The options whose effect depends on whether they were typed or inherited.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tracked {
    Nodes,
    Tasks,
    CpusPerTask,
    /// The two ways to give it: `-c`, and `--tres-per-task=cpu=`.
    PlainCpusPerTask,
    TresCpusPerTask,
    TasksPerNode,
    TasksPerCore,
    SocketsPerNode,
    CoresPerSocket,
    ThreadsPerCore,
    ExtraNodeInfo,
    Hint,
    CpuBind,
    Gpus,
    GpusPerNode,
    GpusPerSocket,
    GpusPerTask,
    CpusPerGpu,
    TresPerTask,
    Memory,
    MemoryPerCpu,
    MemoryPerGpu,
    Exclusive,
    /// `--exclusive=allocation`, which counts as `Exclusive` too.
    ExclusiveAllocation,
    Overlap,
    Oversubscribe,
}

/// Where each [`Tracked`] option last came from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Sources {
    typed: u32,
    inherited: u32,
}

impl Sources {
    pub fn typed(self, option: Tracked) -> bool {
        self.typed >> option as u32 & 1 == 1
    }

    pub fn inherited(self, option: Tracked) -> bool {
        self.inherited >> option as u32 & 1 == 1
    }

    pub fn given(self, option: Tracked) -> bool {
        self.typed(option) || self.inherited(option)
    }

    pub(super) fn note(&mut self, option: Tracked, source: Source) {
        self.forget(option);
        match source {
            Source::Typed => self.typed |= 1 << option as u32,
            Source::Environment => self.inherited |= 1 << option as u32,
        }
    }

    pub(super) fn forget(&mut self, option: Tracked) {
        self.typed &= !(1 << option as u32);
        self.inherited &= !(1 << option as u32);
    }
}
