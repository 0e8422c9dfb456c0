//! What a step gets within its job, in four decisions:
//!
//! 1. Its counts, with the defaults that `srun` works in (`request`, `limits`).
//! 2. Its nodes, by what the job's running steps leave (`ledger`, `supply`, `nodes`, `ranks`).
//! 3. Its GPUs, cores and memory on each (`reserve`, `cores`).
//! 4. The CPUs and GPUs of each task (`masks`, `threads`, `explicit`, `gpu_bind`).

mod cores;
mod explicit;
mod export;
mod gpu_bind;
mod ledger;
mod limits;
mod masks;
mod nodes;
mod os_cpus;
mod ranks;
mod request;
mod reserve;
mod supply;
mod threads;

use serde::Serialize;

use self::ledger::Ledger;
use self::request::StepRequest;
use super::gres::GresCounts;
use super::job::{Demand, Share};
use crate::base::{Bits, Errno, NodeId, SlurmError};
use crate::config::{Config, Memory, NodeKind};
use crate::release::{Rule, rules};
use crate::request::{BindLevel, LevelCause, Shape};

/// A job's allocation, which steps are placed in.
#[derive(Clone, Copy)]
pub struct Allocation<'a> {
    pub config: &'a Config,
    pub demand: &'a Demand,
    pub nodes: &'a [NodeId],
    /// One for each node.
    pub shares: &'a [Share],
}

/// A placed step. It names nodes by their index in the job, so that jobs with equal shares can share one.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Layout {
    pub nodes: Vec<NodeLayout>,
    pub tasks: u32,
    /// `AllocCPUS` in `sacct`.
    pub cpus: u32,
    /// The step is created, but this is why its launch fails.
    #[serde(skip)]
    pub launch_error: Option<SlurmError>,
    /// It takes only the CPUs that it asks for, and not all that the job has on its nodes.
    pub exact: bool,
    /// It is the batch or the interactive step, which other steps take no notice of.
    #[serde(skip)]
    pub passive: bool,
    /// The index in the job at which the next step starts to look for nodes.
    #[serde(skip)]
    pub next_node: u32,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct NodeLayout {
    /// The node's index in the job.
    pub job_node: u32,
    pub tasks: Vec<TaskLayout>,
    pub cores: Bits,
    /// `SLURM_CPUS_ON_NODE`.
    pub cpus_on_node: u32,
    /// Its memory limit, and its GPUs, whether or not it holds them.
    pub memory_mb: u64,
    pub gpus: Bits,
    pub holds: Hold,
    pub binding: Binding,
}

/// How the tasks of a node came by their masks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Binding {
    /// No mask is set.
    #[default]
    Unbound,
    /// Every task has all of the step's threads.
    Shared,
    /// By a form of `--cpu-bind` that names CPUs or NUMA nodes.
    Explicit,
    /// Each task was handed threads, which were then widened to this level.
    Level(BindLevel, LevelCause),
}

/// What a step takes from the ledger on one node.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Hold {
    pub cpus: u32,
    pub cores: Bits,
    pub memory_mb: u64,
    pub gpus: Bits,
    /// A count for each entry of `NodeKind::gres`, as in a [`Share`].
    pub gres: GresCounts,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct TaskLayout {
    pub rank: u32,
    /// Its affinity, in OS numbers.
    pub cpus: Bits,
    /// Indices into `NodeKind::gpus`, or `None` where `CUDA_VISIBLE_DEVICES` is unset.
    pub gpus: Option<Bits>,
}

/// Why a step does not start.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum NotPlaced {
    /// It would fit once other steps have ended.
    Busy(Shortage),
    /// `Unable to create step for job J: REASON`.
    Refused(SlurmError),
    /// `srun` gives up by itself, with this as its whole message.
    Invalid(SlurmError),
}

impl From<Errno> for NotPlaced {
    fn from(errno: Errno) -> Self {
        Self::Refused(errno.into())
    }
}

impl NotPlaced {
    /// Whether a step that overlaps others was refused for the memory that they hold.
    pub fn is_for_overlapped_memory(&self, step: &Shape, config: &Config) -> bool {
        let overlaps = step.overlap && config.release.has(rules::OVERLAP_SHARES_MEMORY);
        overlaps
            && matches!(step.memory, Some(Memory::PerCpu(_)))
            && *self == Self::Refused(Errno::InvalidTaskMemory.into())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Shortage {
    Cpus,
    Memory,
    Gres,
}

impl<'a> Allocation<'a> {
    /// Places a step beside the job's running ones, which are the ledger.
    pub fn place(&self, step: &Shape, running: &[&Layout]) -> Result<Layout, NotPlaced> {
        self.place_from(step, running, 0)
    }

    /// The same, given the [`Layout::next_node`] of the job's last step.
    pub fn place_from(
        &self,
        step: &Shape,
        running: &[&Layout],
        next_node: u32,
    ) -> Result<Layout, NotPlaced> {
        if step.interactive {
            return Ok(Layout {
                next_node,
                ..self.batch_layout()
            });
        }
        let request = StepRequest::new(*self, step)?;
        request.check_limits().map_err(NotPlaced::Refused)?;
        let ledger = Ledger::of(self, running);
        let mut layout = match request.reserve(&ledger, next_node) {
            Err(_) if !running.is_empty() && request.in_ledger => {
                request.reserve(&Ledger::of(self, &[]), next_node)?;
                return Err(request.why_busy(&ledger));
            }
            reserved => reserved?,
        };
        for index in 0..layout.nodes.len() {
            let (done, rest) = layout.nodes.split_at_mut(index);
            let node = &mut rest[0];
            if let Some(last) = done.last()
                && self.is_like(last, node)
            {
                copy_binding(last, node);
                continue;
            }
            if let Err(error) = request.bind_cpus(node) {
                layout.launch_error.get_or_insert(error);
            }
            request.bind_gpus(node);
        }
        Ok(layout)
    }

    /// The layout of the batch step: one task on the first node, holding nothing.
    pub fn batch_layout(&self) -> Layout {
        let share = &self.shares[0];
        let kind = self.kind(0);
        let confined = self.config.settings.task.affinity || self.constrains_cores();
        let task = TaskLayout {
            rank: 0,
            cpus: if confined {
                os_cpus::of_cores(kind, &share.held.cores)
            } else {
                os_cpus::of_node(kind)
            },
            gpus: Some(share.held.gpus.clone()).filter(|gpus| !gpus.is_empty()),
        };
        let node = NodeLayout {
            tasks: vec![task],
            cores: share.held.cores.clone(),
            cpus_on_node: self.reported_cpus(share),
            memory_mb: share.held.memory_mb,
            gpus: share.held.gpus.clone(),
            binding: if confined {
                Binding::Shared
            } else {
                Binding::Unbound
            },
            ..NodeLayout::default()
        };
        Layout {
            nodes: vec![node],
            tasks: 1,
            cpus: share.cpus,
            passive: true,
            ..Layout::default()
        }
    }

    /// How many CPUs the job's variables say that it has on a node.
    pub fn reported_cpus(&self, share: &Share) -> u32 {
        if self.has(rules::THREAD_LIMIT_SHAPES_LAYOUT) {
            share.visible_cpus
        } else {
            share.cpus
        }
    }

    /// `SLURM_TASKS_PER_NODE` of the job.
    pub fn tasks_per_node(&self) -> Vec<u32> {
        let demand = self.demand;
        let fitting = |share: &Share| (share.visible_cpus / demand.cpus_per_task).max(1);
        let rooms: Vec<u32> = self.shares.iter().map(fitting).collect();
        let per_node = demand
            .tasks_per_node
            .map(|each| each.saturating_mul(rooms.len() as u32));
        let tasks = if self.has(rules::TASKS_PER_NODE_BEATS_TASKS) {
            per_node.or(demand.tasks)
        } else {
            demand.tasks.or(per_node)
        };
        let tasks = tasks.unwrap_or_else(|| rooms.iter().sum());
        let mut distribution = demand.shape.distribution;
        distribution
            .pack
            .get_or_insert(self.config.settings.select.pack_nodes);
        ranks::count_tasks(tasks, &rooms, distribution)
    }

    /// The hardware of the node at this index in the job.
    pub fn kind(&self, job_node: u32) -> &'a NodeKind {
        self.config.kind(self.nodes[job_node as usize])
    }

    /// The OS numbers of all threads of these cores.
    pub fn os_cpus(&self, job_node: u32, cores: &Bits) -> Bits {
        os_cpus::of_cores(self.kind(job_node), cores)
    }

    fn has(&self, rule: &Rule) -> bool {
        self.config.release.has(rule)
    }

    fn constrains_cores(&self) -> bool {
        let settings = &self.config.settings;
        settings.task.cgroup
            && settings
                .cgroup
                .as_ref()
                .is_some_and(|cgroup| cgroup.constrain_cores)
    }

    fn constrains_devices(&self) -> bool {
        let settings = &self.config.settings;
        settings.task.cgroup
            && settings
                .cgroup
                .as_ref()
                .is_some_and(|cgroup| cgroup.constrain_devices)
    }

    /// The numbers under which a task finds its GPUs. `ConstrainDevices` hides the others, and so counts from 0.
    pub fn visible_gpus(&self, node: &NodeLayout, task: &TaskLayout) -> Option<Bits> {
        let gpus = task.gpus.as_ref()?;
        if !self.constrains_devices() {
            return Some(gpus.clone());
        }
        let shown = if self.has(rules::DEVICES_CONSTRAINED_PER_TASK) || node.gpus.is_empty() {
            gpus
        } else {
            &node.gpus
        };
        Some(
            (0..)
                .zip(shown.iter())
                .filter(|&(_, gpu)| gpus.contains(gpu))
                .map(|(number, _)| number)
                .collect(),
        )
    }

    /// Whether two nodes of a step bind their tasks alike.
    fn is_like(&self, one: &NodeLayout, other: &NodeLayout) -> bool {
        let kind_of = |node: &NodeLayout| self.config.node(self.nodes[node.job_node as usize]).kind;
        kind_of(one) == kind_of(other)
            && one.tasks.len() == other.tasks.len()
            && one.cores == other.cores
            && one.gpus == other.gpus
    }
}

fn copy_binding(from: &NodeLayout, to: &mut NodeLayout) {
    to.binding = from.binding;
    for (from, to) in from.tasks.iter().zip(&mut to.tasks) {
        *to = TaskLayout {
            rank: to.rank,
            ..from.clone()
        };
    }
}
