//! The CPU masks that `task/affinity` gives to a step's tasks on one node.
//!
//! It finds a binding level, hands each task its `-c` threads, and widens those to the level. With no
//! level, every task has all of the step's CPUs.

use super::explicit::Masks;
use super::request::StepRequest;
use super::threads::{Needs, NextSocket, ThreadDealer};
use super::{Binding, NodeLayout, os_cpus};
use crate::base::{Bits, Errno, SlurmError};
use crate::config::{Level, NodeKind};
use crate::placement::sockets::count_by_socket;
use crate::release::rules;
use crate::request::{BindLevel, CpuForm, LevelCause, Order};

fn bind_level(level: Level) -> Option<BindLevel> {
    match level {
        Level::None => None,
        Level::Threads => Some(BindLevel::Threads),
        Level::Cores => Some(BindLevel::Cores),
        Level::Sockets => Some(BindLevel::Sockets),
    }
}

impl StepRequest<'_> {
    /// Sets the masks of a node's tasks. If the launch fails, they have all of the step's threads.
    pub fn bind_cpus(&self, node: &mut NodeLayout) -> Result<(), SlurmError> {
        let available = os_cpus::of_cores(self.job.kind(node.job_node), &node.cores);
        let masks = self.masks(node, &available);
        self.apply(masks.as_ref().unwrap_or(&Masks::SHARED), node, &available);
        masks.map(drop)
    }

    /// The kernel drops CPUs that do not exist or that a cgroup withholds, and refuses a mask that is
    /// left empty.
    fn apply(&self, masks: &Masks, node: &mut NodeLayout, available: &Bits) {
        let mut allowed = os_cpus::of_node(self.job.kind(node.job_node));
        if self.job.constrains_cores() {
            allowed = allowed.intersection(available);
        }
        let of_all = match masks.binding {
            Binding::Unbound => &allowed,
            _ => available,
        };
        for (index, task) in node.tasks.iter_mut().enumerate() {
            let mask = masks.of_tasks.get(index).unwrap_or(of_all);
            task.cpus = mask.intersection(&allowed);
            if task.cpus.is_empty() {
                task.cpus = allowed.clone();
            }
        }
        node.binding = masks.binding;
    }

    fn masks(&self, node: &NodeLayout, available: &Bits) -> Result<Masks, SlurmError> {
        if !self.job.config.settings.task.affinity {
            return Ok(Masks::UNBOUND);
        }
        if let Some(form) = &self.shape.cpu_bind.form {
            return self.explicit_masks(form, node, available);
        }
        if self.default_level() == Some(Level::None) || self.shape.external_launcher {
            return self.explicit_masks(&CpuForm::None, node, available);
        }
        let Some((level, cause)) = self.level(node) else {
            return Ok(Masks::SHARED);
        };
        match self.masks_at(level, node) {
            Some(of_tasks) => Ok(Masks {
                binding: Binding::Level(level, cause),
                of_tasks,
            }),
            // More tasks than threads, with `-O`: `recordings/22.05.8/quad:8`.
            None if self.shape.overcommit || !self.has(rules::BAD_BINDING_REFUSED) => {
                Ok(Masks::SHARED)
            }
            None => Err(Errno::CpuLayoutError.into()),
        }
    }

    /// `TaskPluginParam`, unless the step's options take its place.
    fn default_level(&self) -> Option<Level> {
        let bind = &self.shape.cpu_bind;
        let is_hidden = bind.verbose && self.has(rules::VERBOSE_HIDES_DEFAULT_BINDING);
        if bind.level.is_some() || is_hidden {
            return None;
        }
        self.job.config.settings.task.level
    }

    fn level(&self, node: &NodeLayout) -> Option<(BindLevel, LevelCause)> {
        if let Some(asked) = self.shape.cpu_bind.level {
            return Some(asked);
        }
        if let Some(level) = self.default_level().and_then(bind_level) {
            return Some((level, LevelCause::TaskPluginParam));
        }
        if let Some(level) = self.matching_level(node) {
            return Some((level, LevelCause::CountsMatch));
        }
        let level = bind_level(self.job.config.settings.task.autobind?)?;
        Some((level, LevelCause::Autobind))
    }

    fn threads_per_task(&self, node: &NodeLayout) -> u32 {
        self.cpus_per_task_on(node)
            .or(self.shape.cpus_per_task)
            .unwrap_or(1)
    }

    /// Slurm's automatic binding: the level of which the step has just as many as its tasks have CPUs.
    ///
    /// Eight tasks of three CPUs on 24 threads are bound (`recordings/26.05.3/xeon:21`). Where `srun`
    /// does not inherit `-c`, no count matches, and all share the node (`recordings/22.05.8/xeon:21`).
    fn matching_level(&self, node: &NodeLayout) -> Option<BindLevel> {
        let kind = self.job.kind(node.job_node);
        let cpus = (node.tasks.len() as u32).saturating_mul(self.threads_per_task(node));
        let cores = node.cores.len();
        let has_whole_sockets = count_by_socket(kind, &node.cores)
            .iter()
            .all(|&count| count % kind.cores_per_socket == 0);
        if has_whole_sockets && cpus == cores / kind.cores_per_socket {
            Some(BindLevel::Sockets)
        } else if cpus == cores {
            Some(BindLevel::Cores)
        } else if cpus == cores * kind.threads {
            Some(BindLevel::Threads)
        } else {
            None
        }
    }

    /// The masks in OS numbers. `None` if the step's threads are too few for its tasks.
    fn masks_at(&self, level: BindLevel, node: &NodeLayout) -> Option<Vec<Bits>> {
        let kind = self.job.kind(node.job_node);
        let available = os_cpus::threads_of(kind, node.cores.iter());
        let needs = self.needs(level, node, available.len())?;
        let dealer = ThreadDealer::new(kind, &available, needs);
        let distribution = self.shape.distribution;
        let threads = if distribution.in_order(self.job.config.settings.select.block_by_default) {
            let per_socket = self
                .shape
                .tasks_per_socket
                .or(self.job.demand.tasks_per_socket);
            dealer.block(per_socket.unwrap_or(u32::MAX))?
        } else if distribution.sockets == Some(Order::FullCyclic) {
            dealer.cyclic(NextSocket::AfterThread)?
        } else {
            dealer.cyclic(NextSocket::AfterTask)?
        };
        let widened = |threads| widen(kind, threads, level, &available);
        Some(threads.iter().map(widened).collect())
    }

    /// If `-c` threads for each task are more than the step has, Slurm lowers `-c`.
    fn needs(&self, level: BindLevel, node: &NodeLayout, available: u32) -> Option<Needs> {
        let kind = self.job.kind(node.job_node);
        let tasks = node.tasks.len() as u32;
        let asked = self.threads_per_task(node);
        let mut thread_limit = self.thread_limit;
        if self.shape.cpu_bind.one_thread || kind.cpus_per_core() == 1 {
            thread_limit.get_or_insert(1);
        }
        let spanned = thread_limit.map_or(0, |limit| asked.saturating_mul(kind.threads / limit));
        if available < tasks.max(spanned) {
            return None;
        }
        let threads_per_task = asked.min(available / tasks);
        let tasks_per_core = self.shape.tasks_per_core.or(self.job.demand.core_limit);
        let skipped = if level != BindLevel::Cores && tasks_per_core != Some(1) {
            0
        } else if threads_per_task <= kind.threads {
            kind.threads - threads_per_task
        } else {
            threads_per_task % kind.threads
        };
        Some(Needs {
            tasks: node.tasks.len(),
            threads_per_task,
            threads_per_core: thread_limit.unwrap_or(u32::MAX),
            tasks_per_core: tasks_per_core.unwrap_or(u32::MAX),
            skipped,
        })
    }
}

/// A task's finished mask, in OS numbers. A socket means the step's CPUs on it
/// (`recordings/26.05.3/xeon:32`), but a NUMA node is given whole, as the manual says.
fn widen(kind: &NodeKind, threads: &Bits, level: BindLevel, available: &Bits) -> Bits {
    let core_of = |thread: u32| thread / kind.threads;
    let socket_of = |thread: u32| core_of(thread) / kind.cores_per_socket;
    match level {
        BindLevel::Threads => os_cpus::of_threads(kind, threads),
        BindLevel::Cores => os_cpus::of_cores(kind, &threads.iter().map(core_of).collect()),
        BindLevel::Sockets => {
            let sockets: Bits = threads.iter().map(socket_of).collect();
            let on_sockets = |&thread: &u32| sockets.contains(socket_of(thread));
            os_cpus::of_threads(kind, &available.iter().filter(on_sockets).collect())
        }
        BindLevel::Ldoms => {
            let cpus = os_cpus::of_threads(kind, threads);
            let pus = kind.topology.pus.iter();
            let touched = pus.filter(|pu| cpus.contains(pu.os_index));
            os_cpus::of_ldoms(kind, &touched.map(|pu| pu.numa).collect())
        }
    }
}
