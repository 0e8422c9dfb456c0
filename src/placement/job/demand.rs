//! What a job asks for, once the cluster's and the partition's defaults are worked in.

use super::Attempt;
use crate::base::{Env, Errno, SlurmError};
use crate::config::{Config, Memory, NodeKind, OverSubscribe, Partition, Unit};
use crate::release::{Release, rules};
use crate::request::{GpuCounts, JobCounts, Shape, tres_separator};

/// A job's [`Shape`] with the defaults of the cluster and partition worked in.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Demand {
    pub shape: Shape,
    pub min_nodes: u32,
    /// `u32::MAX` where nothing limits it.
    pub max_nodes: u32,
    /// The CPUs that it needs in all, and on each node.
    pub min_cpus: u32,
    pub min_cpus_per_node: u32,
    /// The memory that it asks for, by default or not. `None` or `PerNode(0)` is all of a node's.
    pub memory: Option<Memory>,
    /// Its memory exceeds `MaxMemPerNode`, so that it must stay pending.
    pub over_memory_limit: bool,
    /// The least number of GPUs that it needs in all.
    pub min_gpus: u32,
    /// It takes nodes that no other job uses: `--exclusive`, `OverSubscribe=EXCLUSIVE` or `select/linear`.
    pub whole_nodes: bool,
    /// The counts that were asked for, or that other options imply.
    pub tasks: Option<u32>,
    pub tasks_per_node: Option<u32>,
    pub tasks_per_socket: Option<u32>,
    pub cpus_per_task: u32,
    /// `--ntasks-per-core`, or 1 under `CR_ONE_TASK_PER_CORE`.
    pub core_limit: Option<u32>,
    pub gpus: GpuCounts,
    /// `--cpus-per-gpu` or `DefCpuPerGPU`.
    pub cpus_per_gpu: Option<u32>,
    /// How many nodes it takes if that many are free.
    pub(super) wanted_nodes: u32,
    /// `-S`.
    pub(super) core_spec: Option<u32>,
    pub(super) max_cpus_per_node: Option<u32>,
    pub(super) least_loaded: bool,
    /// Its cores fill one socket after another, rather than being spread over all.
    pub packed: bool,
    pub(super) tracks_memory: bool,
    pub(super) one_task_per_core: bool,
    pub(super) unit: Unit,
    pub(super) release: Release,
}

impl Demand {
    /// Fails with what the controller refuses before it looks at any node, such as an unknown GRES.
    pub fn new(shape: &Shape, partition: &Partition, config: &Config) -> Result<Self, SlurmError> {
        let (settings, select) = (&config.settings, &config.settings.select);
        let counts = shape.job_counts(config)?;
        let core_spec = shape.core_spec;
        let has_gpus = !counts.gpus.is_empty();
        let defaults = [partition.job_defaults, settings.job_defaults];
        let memory_per_gpu = defaults
            .iter()
            .find_map(|defaults| defaults.memory_per_gpu)
            .filter(|_| has_gpus);
        let default_memory = memory_per_gpu
            .map(Memory::PerGpu)
            .or(partition.default_memory)
            .or(settings.default_memory);
        let default_cpus = defaults.iter().find_map(|defaults| defaults.cpus_per_gpu);
        let mut demand = Self {
            shape: shape.clone(),
            memory: shape.memory.or(default_memory),
            whole_nodes: shape.exclusive
                || select.whole_nodes
                || partition.over_subscribe == OverSubscribe::Exclusive
                || core_spec.is_some(),
            tasks: counts.tasks,
            tasks_per_node: counts.tasks_per_node,
            tasks_per_socket: counts.tasks_per_socket,
            cpus_per_task: counts.cpus_per_task.unwrap_or(1),
            core_limit: shape
                .core_limit()
                .or((select.one_task_per_core && shape.tasks_per_core.is_none()).then_some(1)),
            gpus: counts.gpus.clone(),
            cpus_per_gpu: shape
                .cpus_per_gpu
                .or(default_cpus.filter(|_| shape.cpus_per_task.is_none()))
                .filter(|_| has_gpus),
            core_spec,
            max_cpus_per_node: partition.max_cpus_per_node,
            least_loaded: select.least_loaded || partition.least_loaded,
            packed: select.unit == Unit::Cpu
                || shape.distribution.in_order(select.block_by_default),
            tracks_memory: select.tracks_memory,
            one_task_per_core: select.one_task_per_core,
            unit: select.unit,
            release: config.release,
            ..Self::default()
        };
        demand.count_nodes(&counts, partition)?;
        demand.count_cpus();
        if let Some(limit) = partition.max_memory.or(settings.max_memory) {
            let sizes = partition
                .nodes
                .iter()
                .map(|&node| config.kind(node).usable_memory_mb());
            demand.limit_memory(limit, || sizes.min().unwrap_or(0));
        }
        let gpus = &demand.gpus;
        let per_node = gpus.per_node.max(
            gpus.per_socket
                .saturating_mul(shape.sockets_per_node.unwrap_or(1)),
        );
        demand.min_gpus = gpus.total.max(per_node.saturating_mul(demand.min_nodes));
        Ok(demand)
    }

    fn count_nodes(&mut self, counts: &JobCounts, partition: &Partition) -> Result<(), SlurmError> {
        let by_tasks = self
            .tasks
            .zip(self.tasks_per_node)
            .map_or(1, |(tasks, each)| tasks.div_ceil(each));
        let named = self.shape.named_nodes();
        self.min_nodes = counts.min_nodes.unwrap_or(by_tasks.max(named)).max(1);
        self.max_nodes = counts
            .max_nodes
            .map_or(u32::MAX, |most| most.max(1))
            .min(self.tasks.unwrap_or(u32::MAX).max(self.min_nodes));
        if self.max_nodes < self.min_nodes
            || named > self.max_nodes && !self.release.has(rules::NODELIST_MAY_EXCEED_NODES)
        {
            return Err(Errno::InvalidNodeCount.into());
        }
        if self.max_nodes >= partition.min_nodes {
            self.min_nodes = self.min_nodes.max(partition.min_nodes);
        }
        let greedy =
            counts.max_nodes.is_some() && !self.shape.use_min_nodes && self.gpus.total == 0;
        self.max_nodes = self
            .max_nodes
            .min(partition.max_nodes.unwrap_or(u32::MAX))
            .max(self.min_nodes);
        self.wanted_nodes = if greedy {
            self.max_nodes
        } else {
            self.min_nodes
        };
        Ok(())
    }

    pub(super) fn count_cpus(&mut self) {
        let (shape, each) = (&self.shape, self.cpus_per_task);
        let tasks_per_node = self
            .tasks_per_node
            .filter(|_| !shape.overcommit)
            .unwrap_or(1);
        self.min_cpus_per_node = tasks_per_node
            .saturating_mul(each)
            .max(shape.min_cpus_per_node.unwrap_or(1));
        let cpus_of = |tasks: Option<u32>| tasks.unwrap_or(self.min_nodes).saturating_mul(each);
        let (asked, implied) = (cpus_of(shape.tasks), cpus_of(self.tasks));
        let raised = shape.tasks_per_gpu.is_none()
            || self.release.has(rules::TASKS_PER_GPU_RAISES_GOAL)
            || (self.release.has(rules::TASKS_PER_GPU_RAISES_SHORT_GOAL)
                && Some(asked) < self.tasks);
        self.min_cpus = match (shape.overcommit, raised) {
            (true, _) => self.min_nodes,
            (false, true) => asked.max(implied),
            (false, false) => asked,
        };
    }

    pub fn attempts(&self) -> &'static [Attempt] {
        if self.gpus.is_empty() {
            &[Attempt::Anywhere]
        } else {
            &[Attempt::NearGpus, Attempt::Anywhere]
        }
    }

    /// Adds the variable for its memory, with the defaults.
    pub fn export_memory(&self, env: &mut Env) {
        let memory = match self.memory {
            Some(Memory::PerCpu(megabytes @ 1..)) => Some(("SLURM_MEM_PER_CPU", megabytes)),
            Some(Memory::PerNode(megabytes @ 1..)) => Some(("SLURM_MEM_PER_NODE", megabytes)),
            _ => None,
        };
        env.extend(memory.map(|(name, value)| (name.into(), value.to_string())));
    }

    /// Adds the counts that the controller works out. `env` must hold the job's number of nodes.
    pub fn export_counts(&self, env: &mut Env) {
        let is_stale = matches!(self.memory, Some(Memory::PerNode(_)))
            && self.release.has(rules::WIDENED_TASKS_BREAK_SRUN);
        if let Some(asked) = self.shape.cpus_per_task {
            env.insert("SLURM_CPUS_PER_TASK".into(), self.cpus_per_task.to_string());
            if let Some(tres) = env.get_mut("SLURM_TRES_PER_TASK")
                && !is_stale
            {
                let entry = |cpus| format!("cpu{}{cpus}", tres_separator(self.release));
                *tres = tres.replacen(&entry(asked), &entry(self.cpus_per_task), 1);
            }
        }
        let by_nodes = || {
            let nodes: u32 = env.get("SLURM_JOB_NUM_NODES")?.parse().ok()?;
            Some(self.tasks_per_node?.saturating_mul(nodes))
        };
        if let Some(tasks) = self.tasks.or_else(by_nodes) {
            env.insert("SLURM_NTASKS".into(), tasks.to_string());
            env.insert("SLURM_NPROCS".into(), tasks.to_string());
        }
    }

    /// What a core is worth to the job: its CPUs, or the thread limit if that is less.
    pub(super) fn core_worth(&self, kind: &NodeKind) -> u32 {
        kind.cpus_per_core()
            .min(self.shape.threads_per_core.unwrap_or(u32::MAX))
    }

    /// How many CPUs the job draws from each core.
    pub fn cpus_per_core(&self, kind: &NodeKind) -> u32 {
        if self.one_task_per_core && self.cpus_per_gpu.is_some() {
            return self.core_worth(kind);
        }
        self.core_worth(kind).min(
            self.core_limit
                .map_or(u32::MAX, |limit| limit.saturating_mul(self.cpus_per_task)),
        )
    }

    /// What each core in turn counts for. A task that has its cores to itself draws nothing from the rest of its last.
    pub(super) fn draws(&self, kind: &NodeKind) -> impl Iterator<Item = u32> + Clone + use<> {
        let (each, per_core) = (self.cpus_per_task, self.cpus_per_core(kind));
        let span = if self.core_limit == Some(1) && each > per_core {
            each
        } else {
            per_core
        };
        (0..span)
            .step_by(per_core as usize)
            .map(move |drawn| per_core.min(span - drawn))
            .cycle()
    }

    /// The CPUs that go with each GPU, by the job's own word.
    pub(super) fn gpu_price(&self) -> Option<u32> {
        self.cpus_per_gpu.or(self
            .shape
            .tasks_per_gpu
            .map(|tasks| tasks.saturating_mul(self.cpus_per_task)))
    }
}
