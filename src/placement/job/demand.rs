//! What a job asks for, once the cluster's and the partition's defaults are worked in.

use super::Attempt;
use crate::base::{Bits, Env, Errno, SlurmError};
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
        let settings = &config.settings;
        let select = &settings.select;
        let counts = shape.job_counts(config)?;
        let core_spec = shape.core_spec;
        let mut memory = shape.memory;
        let mut cpus_per_gpu = None;
        if !counts.gpus.is_empty() {
            let defaults = [partition.job_defaults, settings.job_defaults];
            let per_gpu = defaults.iter().find_map(|defaults| defaults.memory_per_gpu);
            memory = memory.or(per_gpu.map(Memory::PerGpu));
            cpus_per_gpu = shape.cpus_per_gpu;
            if cpus_per_gpu.is_none() && shape.cpus_per_task.is_none() {
                cpus_per_gpu = defaults.iter().find_map(|defaults| defaults.cpus_per_gpu);
            }
        }
        let core_limit = match shape.tasks_per_core {
            None if select.one_task_per_core => Some(1),
            _ => shape.core_limit(),
        };
        let mut demand = Self {
            shape: shape.clone(),
            memory: memory
                .or(partition.default_memory)
                .or(settings.default_memory),
            whole_nodes: shape.exclusive
                || select.whole_nodes
                || partition.over_subscribe == OverSubscribe::Exclusive
                || core_spec.is_some(),
            tasks: counts.tasks,
            tasks_per_node: counts.tasks_per_node,
            tasks_per_socket: counts.tasks_per_socket,
            cpus_per_task: counts.cpus_per_task.unwrap_or(1),
            core_limit,
            gpus: counts.gpus.clone(),
            cpus_per_gpu,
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
        let shape = &self.shape;
        self.min_cpus_per_node = self
            .min_task_cpus_per_node()
            .max(shape.min_cpus_per_node.unwrap_or(1));
        let cpus_of = |tasks: Option<u32>| {
            tasks
                .unwrap_or(self.min_nodes)
                .saturating_mul(self.cpus_per_task)
        };
        let asked = cpus_of(shape.tasks);
        let implied = cpus_of(self.tasks);
        let raised = shape.tasks_per_gpu.is_none()
            || self.release.has(rules::TASKS_PER_GPU_RAISES_GOAL)
            || (self.release.has(rules::TASKS_PER_GPU_RAISES_SHORT_GOAL)
                && Some(asked) < self.tasks);
        self.min_cpus = if shape.overcommit {
            self.min_nodes
        } else if raised {
            asked.max(implied)
        } else {
            asked
        };
    }

    /// The CPUs of the tasks that every node must hold.
    pub(super) fn min_task_cpus_per_node(&self) -> u32 {
        match self.tasks_per_node {
            Some(tasks) if !self.shape.overcommit => tasks.saturating_mul(self.cpus_per_task),
            _ => self.cpus_per_task,
        }
    }

    /// The GPUs that every node of a job with GPUs must give.
    pub(super) fn min_gpus_per_node(&self) -> u32 {
        let gpus = &self.gpus;
        let sockets = self.shape.sockets_per_node.unwrap_or(1);
        let tasks = self.tasks_per_node.unwrap_or(1);
        gpus.per_node
            .max(gpus.per_socket.saturating_mul(sockets))
            .max(gpus.per_task.saturating_mul(tasks))
            .max(1)
    }

    /// The CPUs that `--cpus-per-gpu` asks of every node.
    pub(super) fn min_gpu_cpus_per_node(&self) -> u32 {
        self.cpus_per_gpu
            .map_or(0, |each| each.saturating_mul(self.min_gpus_per_node()))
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
        let (name, megabytes) = match self.memory {
            Some(Memory::PerCpu(megabytes @ 1..)) => ("SLURM_MEM_PER_CPU", megabytes),
            Some(Memory::PerNode(megabytes @ 1..)) => ("SLURM_MEM_PER_NODE", megabytes),
            _ => return,
        };
        env.insert(name.into(), megabytes.to_string());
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

    /// The CPUs of a core that the job can use: all, or as many as `--threads-per-core` allows.
    pub(super) fn usable_threads(&self, kind: &NodeKind) -> u32 {
        kind.cpus_per_core()
            .min(self.shape.threads_per_core.unwrap_or(u32::MAX))
    }

    /// How many CPUs the job draws from each core.
    pub fn cpus_per_core(&self, kind: &NodeKind) -> u32 {
        if self.one_task_per_core && self.cpus_per_gpu.is_some() {
            return self.usable_threads(kind);
        }
        self.usable_threads(kind).min(
            self.core_limit
                .map_or(u32::MAX, |limit| limit.saturating_mul(self.cpus_per_task)),
        )
    }

    /// What a core counts for when it is weighed against GPUs.
    pub(super) fn cpus_per_core_beside_gpus(&self, kind: &NodeKind) -> u32 {
        if self.release.has(rules::GPUS_FOLLOW_CPUS) {
            self.usable_threads(kind)
        } else {
            kind.cpus_per_core()
        }
    }

    /// Whether each task has several cores, and shares none of them.
    pub(super) fn tasks_own_their_cores(&self, kind: &NodeKind) -> bool {
        self.core_limit == Some(1) && self.cpus_per_task > self.cpus_per_core(kind)
    }

    /// What each core in turn counts for. A task that has its cores to itself leaves the rest of its
    /// last one unused, so `-c3` on two threads a core gives 2, 1, 2, 1 and so on.
    pub(super) fn cpus_of_each_core(&self, kind: &NodeKind) -> impl Iterator<Item = u32> + use<> {
        let per_core = self.cpus_per_core(kind);
        let period = if self.tasks_own_their_cores(kind) {
            self.cpus_per_task
        } else {
            per_core
        };
        (0..period)
            .step_by(per_core as usize)
            .map(move |counted| per_core.min(period - counted))
            .cycle()
    }

    /// Those of `held` CPUs that the job's thread limit lets it see.
    pub(super) fn visible_cpus(&self, kind: &NodeKind, held: u32) -> u32 {
        if self.unit == Unit::Cpu || !self.release.has(rules::STEP_THREAD_LIMIT) {
            return held;
        }
        held.div_ceil(kind.cpus_per_core()) * self.usable_threads(kind)
    }

    /// `-S` keeps back the top core of each socket, last socket first, and then the next core down.
    pub(super) fn without_core_spec(&self, kind: &NodeKind, cores: &Bits) -> Bits {
        let mut left = cores.clone();
        for turn in 0..self.core_spec.unwrap_or(0).min(kind.cores()) {
            let end_of_socket = (kind.sockets - turn % kind.sockets) * kind.cores_per_socket;
            left.remove(end_of_socket - 1 - turn / kind.sockets);
        }
        left
    }

    /// The CPUs that go with each GPU by `--cpus-per-gpu`, `DefCpuPerGPU` or `--ntasks-per-gpu`.
    pub(super) fn asked_cpus_per_gpu(&self) -> Option<u32> {
        self.cpus_per_gpu.or(self
            .shape
            .tasks_per_gpu
            .map(|tasks| tasks.saturating_mul(self.cpus_per_task)))
    }
}
