//! What one node offers to a job.

use std::cmp::Reverse;

use itertools::Itertools;

use super::{Attempt, Demand, Offer, Resources};
use crate::base::Bits;
use crate::config::{Memory, NodeKind, Unit};
use crate::placement::gres::{GresCounts, gpus_of_models, socket_of_gpu, take_counted};
use crate::placement::sockets::{PerSocket, count_by_socket, lowest_by_socket};
use crate::release::rules;

/// An [`Offer`], with the cores and GPUs behind it.
#[derive(Clone, Debug, Default)]
pub(super) struct Fit {
    pub offer: Offer,
    pub cores: Bits,
    /// What the cores counted for before they were narrowed towards GPUs.
    pub wide_cpus: u32,
    pub gpus: Bits,
    /// The most tasks that the GPUs leave room for.
    pub max_tasks: Option<u32>,
    /// The counts of the other GRES that the job takes.
    pub gres: GresCounts,
}

impl Demand {
    /// `None` if the node is unfit. A job for whole nodes needs all usable cores free.
    pub fn offer(&self, kind: &NodeKind, free: &Resources, attempt: Attempt) -> Option<Offer> {
        self.fit(kind, free, attempt).map(|fit| fit.offer)
    }

    pub(super) fn fit(&self, kind: &NodeKind, free: &Resources, attempt: Attempt) -> Option<Fit> {
        let free_cpus = free.cores.len() * kind.cpus_per_core();
        let too_few_threads = self
            .shape
            .threads_per_core
            .is_some_and(|threads| threads > kind.cpus_per_core());
        if too_few_threads
            || self.shape.tmp_disk_mb > kind.tmp_disk_mb
            || (self.whole_nodes && free_cpus < kind.usable_cpus())
        {
            return None;
        }
        let mut fit = Fit {
            gres: take_counted(kind, &free.gres, &self.shape.gres)?,
            cores: self.usable_cores(kind, free)?,
            ..Fit::default()
        };
        if !self.gpus.is_empty() {
            fit.gpus = self.usable_gpus(kind, free, &fit.cores)?;
        }
        let cpus = self
            .cut_to_tasks(kind, &mut fit)
            .min(self.partition_room(kind, free_cpus)?);
        if self.shape.enforce_binding && !self.gpus.is_empty() {
            fit.gpus = self.usable_gpus(kind, free, &fit.cores)?;
        }
        let one_node = self.tasks.filter(|_| {
            self.max_nodes == 1 && !self.shape.overcommit && self.tasks_per_node.is_none()
        });
        if cpus
            < self
                .min_cpus_per_node
                .max(one_node.unwrap_or(1).saturating_mul(self.cpus_per_task))
        {
            return None;
        }
        fit.wide_cpus = self
            .cut_to_memory(kind, free, cpus)
            .filter(|&cpus| cpus >= self.least_tasks_cpus())?;
        let reserve = self.cpus_per_core(kind)
            * if self.unit == Unit::Socket {
                kind.cores_per_socket
            } else {
                1
            };
        fit.offer = Offer {
            cpus: fit.wide_cpus,
            free_cpus,
            total_cpus: kind.cpus,
            reserve,
            ..Offer::default()
        };
        if !self.gpus.is_empty() {
            self.narrow(kind, &mut fit, attempt)?;
        }

        Some(fit).filter(|fit| fit.offer.cpus > 0)
    }

    pub(super) fn least_tasks_cpus(&self) -> u32 {
        self.tasks_per_node
            .filter(|_| !self.shape.overcommit)
            .unwrap_or(1)
            .saturating_mul(self.cpus_per_task)
    }

    /// What `MaxCPUsPerNode` leaves.
    fn partition_room(&self, kind: &NodeKind, free_cpus: u32) -> Option<u32> {
        match self
            .max_cpus_per_node
            .filter(|&most| most < kind.usable_cpus())
        {
            Some(_) if self.whole_nodes => None,
            Some(most) => most.checked_sub(kind.usable_cpus().saturating_sub(free_cpus)),
            None => Some(u32::MAX),
        }
    }

    /// The free cores on the sockets that suit the job.
    fn usable_cores(&self, kind: &NodeKind, free: &Resources) -> Option<Bits> {
        let cores = self.without_core_spec(kind, &free.cores);
        let mut counts = count_by_socket(kind, &cores);
        if self.unit == Unit::Socket && !self.whole_nodes {
            let whole = count_by_socket(kind, &kind.usable_cores());
            counts
                .iter_mut()
                .zip(whole)
                .filter(|(count, whole)| **count < *whole)
                .for_each(|(count, _)| *count = 0);
        }
        let least = self.shape.cores_per_socket.unwrap_or(1);
        counts
            .iter_mut()
            .filter(|count| **count < least)
            .for_each(|count| *count = 0);
        let sockets = counts.iter().filter(|&&count| count > 0).count() as u32;
        let crowded = self
            .tasks_per_socket
            .is_some_and(|tasks| tasks > kind.cores_per_socket * kind.cpus_per_core());
        (sockets >= self.shape.sockets_per_node.unwrap_or(1) && !crowded)
            .then(|| lowest_by_socket(kind, &cores, &counts))
    }

    /// `-S` keeps back the top core of each socket, last socket first, and then the next core down.
    pub(super) fn without_core_spec(&self, kind: &NodeKind, cores: &Bits) -> Bits {
        let from_top = |turn: u32| {
            (kind.sockets - turn % kind.sockets) * kind.cores_per_socket - 1 - turn / kind.sockets
        };
        cores.difference(
            &(0..self.core_spec.unwrap_or(0).min(kind.cores()))
                .map(from_top)
                .collect(),
        )
    }

    fn usable_gpus(&self, kind: &NodeKind, free: &Resources, cores: &Bits) -> Option<Bits> {
        let mut gpus = gpus_of_models(kind, &free.gpus, &self.gpus.models);
        if self.shape.enforce_binding {
            let counts = count_by_socket(kind, cores);
            gpus = gpus
                .iter()
                .filter(|&gpu| socket_of_gpu(kind, gpu).is_none_or(|socket| counts[socket] > 0))
                .collect();
        }
        if self.gpus.per_socket > 0 {
            let by_socket = gpus
                .iter()
                .into_group_map_by(|&gpu| socket_of_gpu(kind, gpu));
            let suits = |gpu: &u32| {
                let socket = socket_of_gpu(kind, *gpu);
                socket.is_none()
                    || by_socket[&socket]
                        .get(self.gpus.per_socket as usize - 1)
                        .is_some_and(|last| gpu <= last)
            };
            gpus = gpus.iter().filter(suits).collect();
        }
        let affordable = match self.memory {
            Some(Memory::PerGpu(each @ 1..)) if self.tracks_memory => free.memory_mb / each,
            _ => u64::MAX,
        };
        let per_socket = self
            .gpus
            .per_socket
            .saturating_mul(self.shape.sockets_per_node.unwrap_or(1));
        let per_task = self
            .gpus
            .per_task
            .saturating_mul(self.tasks_per_node.unwrap_or(1));
        let least = self.gpus.per_node.max(per_socket).max(per_task).max(1);
        if affordable < self.gpus.total.min(gpus.len()).into() {
            gpus = gpus.iter().take(affordable as usize).collect();
        }
        (u64::from(gpus.len()).min(affordable) >= least.into()).then_some(gpus)
    }

    /// The CPUs of the most tasks that the cores could hold, in the releases that stop there.
    fn task_budget(&self, kind: &NodeKind, counts: &[u32]) -> u32 {
        let (each, per_core) = (self.cpus_per_task, self.cpus_per_core(kind));
        let cores: u32 = counts.iter().sum();
        let has_gres = !self.gpus.is_empty() || self.shape.gres.iter().any(|gres| gres.count > 0);
        if !self.release.has(if has_gres {
            rules::GPU_OFFER_ENDS_AT_TASKS
        } else {
            rules::OFFER_ENDS_AT_TASKS
        }) {
            return cores * per_core;
        }
        let per_socket = self.tasks_per_socket.unwrap_or(u32::MAX);
        let tasks: u32 = counts
            .iter()
            .map(|cores| per_socket.min(cores * per_core))
            .sum();
        let per_node = self
            .tasks_per_node
            .filter(|_| !self.whole_nodes && self.cpus_per_gpu.is_none());
        let tasks = match self.core_limit == Some(1) && each > per_core {
            true => cores / each.div_ceil(per_core),
            false => tasks
                .min(per_node.unwrap_or(u32::MAX))
                .min(cores * per_core / each),
        };
        (tasks * each).max(self.min_cpus_per_node.min(cores * per_core) * u32::from(tasks > 0))
    }

    /// Keeps the cores that the job's tasks could use, and returns what they count for.
    fn cut_to_tasks(&self, kind: &NodeKind, fit: &mut Fit) -> u32 {
        let per_core = self.cpus_per_core(kind);
        let mut counts = count_by_socket(kind, &fit.cores);
        let mut budget = self.task_budget(kind, &counts);
        if let Some(per_socket) = self.tasks_per_socket {
            let holds: u32 = counts
                .iter()
                .map(|cores| per_socket.min(cores * per_core))
                .sum();
            if self.tasks_per_node.is_some_and(|tasks| tasks > holds) && !self.shape.overcommit {
                return 0;
            }
            let most = per_socket
                .saturating_mul(self.cpus_per_task)
                .div_ceil(per_core);
            counts
                .iter_mut()
                .for_each(|count| *count = most.min(*count));
        }
        let mut kept = PerSocket::from_elem(0, counts.len());
        let (mut draws, mut cpus) = (self.draws(kind), 0);
        let first = self.first_sockets(kind, &fit.gpus, budget / per_core);
        for (socket, most) in first
            .into_iter()
            .chain((0..counts.len()).map(|socket| (socket, u32::MAX)))
        {
            // One of the first sockets, once begun, gives its full part even beyond the budget.
            let overdraws = most < u32::MAX && budget > 0;
            while kept[socket] < counts[socket].min(most) && (budget > 0 || overdraws) {
                let drawn = if budget < per_core {
                    budget
                } else {
                    draws.next().unwrap_or(per_core)
                };
                (budget, cpus) = (budget - drawn, cpus + drawn);
                kept[socket] += 1;
            }
        }
        fit.cores = lowest_by_socket(kind, &fit.cores, &kept);
        cpus
    }

    /// The sockets on which the offer starts, each with the most cores that it gives at first.
    fn first_sockets(&self, kind: &NodeKind, gpus: &Bits, cores: u32) -> Vec<(usize, u32)> {
        let mut missing = self.gpus.per_node.max(self.gpus.per_task);
        if missing == 0 || !self.release.has(rules::OFFER_STARTS_NEAR_GPUS) {
            return Vec::new();
        }
        let mut counts = PerSocket::from_elem(0, kind.sockets as usize);
        gpus.iter()
            .filter_map(|gpu| socket_of_gpu(kind, gpu))
            .for_each(|socket| counts[socket] += 1);
        let mut sockets = Vec::new();
        for socket in (0..counts.len())
            .filter(|&socket| counts[socket] > 0)
            .sorted_by_key(|&socket| Reverse(counts[socket]))
        {
            if missing > 0 {
                sockets.push(socket);
                missing = missing.saturating_sub(counts[socket]);
            }
        }
        let most = cores / (sockets.len() as u32).max(1) + 1;
        sockets
            .into_iter()
            .sorted()
            .map(|socket| (socket, most))
            .collect()
    }

    /// The CPUs that the node's free memory pays for.
    fn cut_to_memory(&self, kind: &NodeKind, free: &Resources, cpus: u32) -> Option<u32> {
        match self.memory {
            _ if !self.tracks_memory => Some(cpus),
            Some(Memory::PerCpu(each @ 1..)) => {
                let affordable = u32::try_from(free.memory_mb / each).unwrap_or(u32::MAX);
                let cpus = if self.whole_nodes {
                    (affordable >= self.visible_cpus(kind, kind.usable_cpus())).then_some(cpus)?
                } else if self.unit != Unit::Cpu
                    && self.core_limit == Some(1)
                    && self.cpus_per_task == 1
                {
                    cpus.min(affordable / kind.cpus_per_core())
                } else {
                    let step = match self.unit {
                        Unit::Cpu => 1,
                        Unit::Core => self.cpus_per_core(kind),
                        Unit::Socket => kind.cores_per_socket * kind.cpus_per_core(),
                    };
                    cpus.saturating_sub(cpus.saturating_sub(affordable).next_multiple_of(step))
                };
                Some(cpus - cpus % self.cpus_per_task)
            }
            Some(Memory::PerNode(asked @ 1..)) => (asked <= free.memory_mb).then_some(cpus),
            Some(Memory::PerGpu(_)) => Some(cpus),
            _ => (free.memory_mb >= kind.usable_memory_mb()).then_some(cpus),
        }
    }
}
