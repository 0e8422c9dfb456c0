//! What one node offers to a job.
//!
//! As in `select/cons_tres`, the node's free cores are cut down in stages: to the sockets that suit
//! the job, to what its tasks could use, to what the memory pays for, and towards its GPUs. The job's
//! cores are later taken from the offer alone, so these cuts decide which sockets it can land on.

use std::cmp::Reverse;

use itertools::Itertools;

use super::demand::Demand;
use super::draft::Available;
use super::narrow::narrow;
use super::{Attempt, Offer, Resources};
use crate::base::Bits;
use crate::config::{Memory, NodeKind, Unit};
use crate::placement::gres::{gpus_of_models, socket_of_gpu, take_counted};
use crate::placement::sockets::{PerSocket, count_by_socket, lowest_by_socket};
use crate::release::rules;

impl Demand {
    /// `None` if the node is unfit. A job for whole nodes needs all usable cores free.
    pub fn offer(&self, kind: &NodeKind, free: &Resources, attempt: Attempt) -> Option<Offer> {
        Some(self.available(kind, free, attempt)?.offer)
    }

    pub(super) fn available(
        &self,
        kind: &NodeKind,
        free: &Resources,
        attempt: Attempt,
    ) -> Option<Available> {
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
        let mut available = Available {
            gres: take_counted(kind, &free.gres, &self.shape.gres)?,
            cores: self.usable_cores(kind, free)?,
            ..Available::default()
        };
        let has_gpus = !self.gpus.is_empty();
        if has_gpus {
            available.gpus = self.usable_gpus(kind, free, &available.cores)?;
        }
        let cpus = self.cut_to_tasks(kind, &mut available);
        let cpus = cpus.min(self.partition_room(kind, free_cpus)?);
        if has_gpus && self.shape.enforce_binding {
            // The cut may have left some GPUs with no core beside them.
            available.gpus = self.usable_gpus(kind, free, &available.cores)?;
        }
        if cpus < self.min_cpus_of_offer() {
            return None;
        }
        let cpus = self.cut_to_memory(kind, free, cpus)?;
        if cpus < self.min_task_cpus_per_node() {
            return None;
        }
        let cores_kept_for_later_nodes = match self.unit {
            Unit::Socket => kind.cores_per_socket,
            Unit::Core | Unit::Cpu => 1,
        };
        available.cpus_before_narrowing = cpus;
        available.offer = Offer {
            cpus,
            free_cpus,
            total_cpus: kind.cpus,
            reserve: self.cpus_per_core(kind) * cores_kept_for_later_nodes,
            ..Offer::default()
        };
        if has_gpus {
            narrow(self, kind, &mut available, attempt)?;
        }
        (available.offer.cpus > 0).then_some(available)
    }

    /// A job that can have only one node needs room there for all its tasks.
    fn min_cpus_of_offer(&self) -> u32 {
        let has_all_tasks =
            self.max_nodes == 1 && !self.shape.overcommit && self.tasks_per_node.is_none();
        let tasks = match self.tasks {
            Some(tasks) if has_all_tasks => tasks,
            _ => 1,
        };
        self.min_cpus_per_node
            .max(tasks.saturating_mul(self.cpus_per_task))
    }

    /// What `MaxCPUsPerNode` leaves.
    fn partition_room(&self, kind: &NodeKind, free_cpus: u32) -> Option<u32> {
        let most = self.max_cpus_per_node.unwrap_or(u32::MAX);
        if most >= kind.usable_cpus() {
            Some(u32::MAX)
        } else if self.whole_nodes {
            None
        } else {
            most.checked_sub(kind.usable_cpus().saturating_sub(free_cpus))
        }
    }

    /// The free cores on the sockets that suit the job: those with `--cores-per-socket` free, and
    /// under `CR_Socket` only idle ones.
    fn usable_cores(&self, kind: &NodeKind, free: &Resources) -> Option<Bits> {
        let cores = self.without_core_spec(kind, &free.cores);
        let mut counts = count_by_socket(kind, &cores);
        if self.unit == Unit::Socket && !self.whole_nodes {
            let when_idle = count_by_socket(kind, &kind.usable_cores());
            for (count, when_idle) in counts.iter_mut().zip(when_idle) {
                if *count < when_idle {
                    *count = 0;
                }
            }
        }
        for count in &mut counts {
            if *count < self.shape.cores_per_socket.unwrap_or(1) {
                *count = 0;
            }
        }
        let sockets = counts.iter().filter(|&&count| count > 0).count() as u32;
        let cpus_per_socket = kind.cores_per_socket * kind.cpus_per_core();
        if sockets < self.shape.sockets_per_node.unwrap_or(1)
            || self.tasks_per_socket.unwrap_or(0) > cpus_per_socket
        {
            return None;
        }
        Some(lowest_by_socket(kind, &cores, &counts))
    }

    /// The free GPUs that the job could have, if they are enough for one node of it.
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
            gpus = first_of_each_socket(kind, &gpus, self.gpus.per_socket);
        }
        let paid_for = match self.memory {
            Some(Memory::PerGpu(each @ 1..)) if self.tracks_memory => free.memory_mb / each,
            _ => u64::MAX,
        };
        if paid_for < self.gpus.total.min(gpus.len()).into() {
            gpus = gpus.iter().take(paid_for as usize).collect();
        }
        (u64::from(gpus.len()).min(paid_for) >= self.min_gpus_per_node().into()).then_some(gpus)
    }

    /// How many tasks the sockets hold at one CPU each, given their free cores.
    fn most_tasks_on_sockets(&self, kind: &NodeKind, counts: &[u32]) -> u32 {
        let per_socket = self.tasks_per_socket.unwrap_or(u32::MAX);
        let per_core = self.cpus_per_core(kind);
        counts
            .iter()
            .map(|cores| per_socket.min(cores * per_core))
            .sum()
    }

    /// How many CPUs the node offers.
    ///
    /// Most releases stop at the CPUs of the tasks that the node could hold, so that
    /// `--ntasks-per-node=16` fills the first socket and spills onto the second
    /// (`recordings/26.05.3/xeon:29`). 22.05 offers every core, and the same job is spread evenly
    /// (`recordings/22.05.8/xeon:29`).
    fn cpus_to_offer(&self, kind: &NodeKind, counts: &[u32]) -> u32 {
        let per_core = self.cpus_per_core(kind);
        let cores: u32 = counts.iter().sum();
        let all_cpus = cores * per_core;
        let has_gres = !self.gpus.is_empty() || self.shape.gres.iter().any(|gres| gres.count > 0);
        let ends_at_tasks = if has_gres {
            rules::GPU_OFFER_ENDS_AT_TASKS
        } else {
            rules::OFFER_ENDS_AT_TASKS
        };
        if !self.release.has(ends_at_tasks) {
            return all_cpus;
        }
        let tasks = if self.tasks_own_their_cores(kind) {
            cores / self.cpus_per_task.div_ceil(per_core)
        } else {
            let per_node = match self.tasks_per_node {
                Some(tasks) if !self.whole_nodes && self.cpus_per_gpu.is_none() => tasks,
                _ => u32::MAX,
            };
            self.most_tasks_on_sockets(kind, counts)
                .min(per_node)
                .min(all_cpus / self.cpus_per_task)
        };
        if tasks == 0 {
            return 0;
        }
        (tasks * self.cpus_per_task).max(self.min_cpus_per_node.min(all_cpus))
    }

    /// Keeps the cores that the job's tasks could use, from the first socket up, and returns what
    /// they count for.
    fn cut_to_tasks(&self, kind: &NodeKind, available: &mut Available) -> u32 {
        let per_core = self.cpus_per_core(kind);
        let mut counts = count_by_socket(kind, &available.cores);
        let wanted = self.cpus_to_offer(kind, &counts);
        if let Some(per_socket) = self.tasks_per_socket {
            let most_tasks = self.most_tasks_on_sockets(kind, &counts);
            if self.tasks_per_node.unwrap_or(0) > most_tasks && !self.shape.overcommit {
                return 0;
            }
            let most_cores = per_socket
                .saturating_mul(self.cpus_per_task)
                .div_ceil(per_core);
            for count in &mut counts {
                *count = most_cores.min(*count);
            }
        }
        let mut kept = PerSocket::from_elem(0, counts.len());
        let mut cpus_of_cores = self.cpus_of_each_core(kind);
        let mut missing = wanted;
        let mut keep_core = |missing: &mut u32| {
            if *missing < per_core {
                *missing = 0;
            } else {
                *missing -= cpus_of_cores.next().unwrap_or(per_core);
            }
        };
        let gpu_sockets = self.sockets_to_start_on(kind, &available.gpus);
        let even_part = wanted / per_core / (gpu_sockets.len() as u32).max(1) + 1;
        for socket in gpu_sockets {
            if missing == 0 {
                break;
            }
            // Once begun, such a socket gives its whole part, even if that is more than is missing.
            kept[socket] = counts[socket].min(even_part);
            for _ in 0..kept[socket] {
                keep_core(&mut missing);
            }
        }
        for (kept, &count) in kept.iter_mut().zip(&counts) {
            while *kept < count && missing > 0 {
                keep_core(&mut missing);
                *kept += 1;
            }
        }
        available.cores = lowest_by_socket(kind, &available.cores, &kept);
        wanted - missing
    }

    /// In the release whose offers start near GPUs: the fewest sockets that have the GPUs for one
    /// node, in ascending order.
    fn sockets_to_start_on(&self, kind: &NodeKind, gpus: &Bits) -> Vec<usize> {
        let mut missing = self.gpus.per_node.max(self.gpus.per_task);
        if missing == 0 || !self.release.has(rules::OFFER_STARTS_NEAR_GPUS) {
            return Vec::new();
        }
        let mut counts = PerSocket::from_elem(0, kind.sockets as usize);
        for socket in gpus.iter().filter_map(|gpu| socket_of_gpu(kind, gpu)) {
            counts[socket] += 1;
        }
        let mut sockets = Vec::new();
        for socket in (0..counts.len()).sorted_by_key(|&socket| Reverse(counts[socket])) {
            if missing > 0 && counts[socket] > 0 {
                sockets.push(socket);
                missing = missing.saturating_sub(counts[socket]);
            }
        }
        sockets.sort_unstable();
        sockets
    }

    /// Those of `cpus` that the node's free memory pays for.
    fn cut_to_memory(&self, kind: &NodeKind, free: &Resources, cpus: u32) -> Option<u32> {
        if !self.tracks_memory {
            return Some(cpus);
        }
        match self.memory {
            Some(Memory::PerCpu(each @ 1..)) => {
                let paid_for = u32::try_from(free.memory_mb / each).unwrap_or(u32::MAX);
                let cpus = self.cut_to_paid_cpus(kind, cpus, paid_for)?;
                Some(cpus - cpus % self.cpus_per_task)
            }
            Some(Memory::PerNode(asked @ 1..)) => (asked <= free.memory_mb).then_some(cpus),
            Some(Memory::PerGpu(_)) => Some(cpus),
            // Zero, or no request and no default, is all of the node's memory.
            _ => (free.memory_mb >= kind.usable_memory_mb()).then_some(cpus),
        }
    }

    /// A job pays for every CPU that it holds, so CPUs go in the units in which it holds them.
    fn cut_to_paid_cpus(&self, kind: &NodeKind, cpus: u32, paid_for: u32) -> Option<u32> {
        if self.whole_nodes {
            return (paid_for >= self.visible_cpus(kind, kind.usable_cpus())).then_some(cpus);
        }
        if self.unit != Unit::Cpu && self.core_limit == Some(1) && self.cpus_per_task == 1 {
            return Some(cpus.min(paid_for / kind.cpus_per_core()));
        }
        let unit = match self.unit {
            Unit::Cpu => 1,
            Unit::Core => self.cpus_per_core(kind),
            Unit::Socket => kind.cores_per_socket * kind.cpus_per_core(),
        };
        let excess = cpus.saturating_sub(paid_for);
        Some(cpus.saturating_sub(excess.next_multiple_of(unit)))
    }
}

/// `--gpus-per-socket`: the first `count` GPUs of each socket that has so many, and those that are
/// near every socket.
fn first_of_each_socket(kind: &NodeKind, gpus: &Bits, count: u32) -> Bits {
    let on_socket = |socket| {
        gpus.iter()
            .filter(move |&gpu| socket_of_gpu(kind, gpu) == socket)
    };
    let mut kept: Bits = on_socket(None).collect();
    for socket in 0..kind.sockets as usize {
        let first: Bits = on_socket(Some(socket)).take(count as usize).collect();
        if first.len() == count {
            kept.insert_all(&first);
        }
    }
    kept
}
