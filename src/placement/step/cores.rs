//! Which of its job's GPUs and cores a step takes on a node.

use itertools::Itertools;

use super::request::StepRequest;
use super::{Hold, NodeLayout, NotPlaced, Shortage};
use crate::base::{Bits, Errno};
use crate::config::NodeKind;
use crate::release::rules;
use crate::request::Order;

/// `cores` in the order in which a step takes them. By default the sockets take turns, each giving `run`.
fn in_order(kind: &NodeKind, cores: &Bits, order: Option<Order>, run: u32) -> Vec<u32> {
    let per_socket = kind.cores_per_socket;
    match order {
        Some(Order::FullCyclic) => {
            return cores
                .iter()
                .sorted_by_key(|core| core % per_socket)
                .collect();
        }
        Some(Order::Block) => return cores.iter().collect(),
        _ if run == 0 => return cores.iter().collect(),
        _ => {}
    }
    let mut sockets: Vec<_> = (0..kind.sockets)
        .map(|socket| cores.iter().filter(move |core| core / per_socket == socket))
        .collect();
    let mut ordered = Vec::new();
    while ordered.len() < cores.len() as usize {
        for socket in &mut sockets {
            let unfinished = run as usize - ordered.len() % run as usize;
            ordered.extend(socket.take(unfinished));
        }
    }
    ordered
}

impl StepRequest<'_> {
    /// `missing` is what is left of the step's total, and `later` how many nodes follow.
    pub fn take_gpus(
        &self,
        node: &mut NodeLayout,
        used: &Hold,
        missing: u32,
        later: u32,
    ) -> Result<(), NotPlaced> {
        let gpus = &self.gpus;
        let tasks = node.tasks.len() as u32;
        if gpus.is_empty() {
            return Ok(());
        }
        let free = self.free_gpus(node.job_node, used);
        let count = if gpus.per_node > 0 {
            gpus.per_node
        } else if gpus.per_task > 0 {
            gpus.per_task.saturating_mul(tasks)
        } else if let Some(each) = self.tasks_per_gpu {
            tasks / each
        } else if gpus.total == 0 {
            free.len()
        } else if later == 0 {
            missing
        } else if !self.in_ledger {
            missing.min(1)
        } else {
            // The first nodes give all that they can, but leave one for each later node.
            missing
                .saturating_sub(later)
                .min(free.len())
                .max(missing.min(1))
        };
        if count > free.len() && gpus.per_task == 0 {
            return Err(Errno::InvalidGres.into());
        } else if count > free.len() && self.has(rules::TASKS_NEED_THEIR_GPUS) {
            return Err(Errno::InsufficientGres.into());
        }
        let kind = self.job.kind(node.job_node);
        let held = &self.job.shares[node.job_node as usize].held;
        let idle = held.cores.difference(&used.cores);
        let far = |gpu: &u32| {
            kind.gpus[*gpu as usize]
                .cores
                .as_ref()
                .is_some_and(|cores| !cores.intersects(&idle))
        };
        let follows = self.has(rules::STEP_CORES_FOLLOW_GPUS);
        node.gpus = free
            .iter()
            .sorted_by_key(|gpu| follows && far(gpu))
            .take(count as usize)
            .collect();
        Ok(())
    }

    /// The CPUs of each task on a node.
    pub fn cpus_per_task_on(&self, node: &NodeLayout) -> Option<u32> {
        let for_gpus = self
            .cpus_per_gpu
            .map(|each| each * node.gpus.len())
            .filter(|&cpus| cpus > 0);
        for_gpus.map(|cpus| (cpus / node.tasks.len() as u32).max(1))
    }

    /// The CPUs that an exact step asks for on a node.
    pub fn cpus_on(&self, node: &NodeLayout) -> u32 {
        let mut each = self.cpus_per_task_on(node).unwrap_or(self.cpus_per_task);
        if let Some(limit) = self.core_limit() {
            let threads = self
                .any_thread_limit()
                .unwrap_or(self.job.kind(node.job_node).cpus_per_core());
            each = each.next_multiple_of((threads / limit).max(1));
        }
        let for_gpus = self.cpus_per_gpu.unwrap_or(0) * node.gpus.len();
        each.saturating_mul(node.tasks.len() as u32).max(for_gpus)
    }

    fn gets_all_cores(&self) -> bool {
        let job = self.job;
        let same_limit = self
            .core_limit()
            .is_none_or(|limit| Some(limit) == job.demand.shape.threads_per_core);
        let needs_all = self.cpu_count == job.shares.iter().map(|share| share.cpus).sum::<u32>();
        (needs_all && same_limit) || (!self.exact && !self.has(rules::STEPS_WAIT_FOR_CPUS))
    }

    /// How many cores an exact step wants, if each counts for `threads` CPUs.
    fn cores_wanted(&self, node: &NodeLayout, threads: u32) -> u32 {
        let tasks = node.tasks.len() as u32;
        let each = self.cpus_per_task;
        if self.cpus_on(node) == 0 {
            tasks
        } else if !self.has(rules::STEPS_WAIT_FOR_CPUS) {
            tasks.saturating_mul(each.saturating_add(threads - 1)) / threads
        } else if each > threads && self.has(rules::STEP_CORES_ROUNDED_PER_TASK) {
            tasks.saturating_mul(each.div_ceil(threads))
        } else {
            self.cpus_on(node).div_ceil(threads)
        }
    }

    pub fn take_cores(&self, node: &mut NodeLayout, used: &Hold) -> Result<(), NotPlaced> {
        let share = &self.job.shares[node.job_node as usize];
        let kind = self.job.kind(node.job_node);
        let held = &share.held.cores;
        let tasks = node.tasks.len() as u32;
        if self.gets_all_cores() {
            node.cores = held.clone();
            return Ok(());
        }
        let threads = if kind.cpus_per_core() == 1 {
            1
        } else {
            self.any_thread_limit().unwrap_or(kind.threads)
        };
        let from_cpus = self.has(rules::STEP_CORES_FROM_CPUS);
        let most = if from_cpus {
            share.cpus.div_ceil(threads)
        } else {
            share.cpus
        };
        let whole = !self.exact || tasks == kind.cores();
        let wanted = if whole {
            most
        } else {
            self.cores_wanted(node, threads)
        };
        let follows_gpus = self.has(rules::STEP_CORES_FOLLOW_GPUS);
        if wanted > most && follows_gpus && !(from_cpus && self.shape.overcommit) {
            return Err(Errno::TooManyRequestedCpus.into());
        }
        let free = if whole {
            held.clone()
        } else {
            held.difference(&used.cores)
        };
        let run = if from_cpus {
            wanted.div_ceil(tasks)
        } else {
            wanted / tasks
        };
        let recounts = (whole || !self.in_ledger) && self.has(rules::STEP_CORES_COUNTED_TWICE);
        let order = if follows_gpus {
            self.shape.distribution.sockets
        } else {
            Some(Order::Block)
        };
        let mut missing = wanted as usize;
        for round in self.rounds(node, held) {
            let open = if recounts {
                round.intersection(&free)
            } else {
                round.intersection(&free).difference(&node.cores)
            };
            if open.len() as usize <= missing {
                missing -= open.len() as usize;
                node.cores.insert_all(&open);
            } else {
                node.cores
                    .extend(in_order(kind, &open, order, run).into_iter().take(missing));
                missing = 0;
            }
        }
        if self.in_ledger {
            node.holds.cores = node.cores.clone();
        }
        let overcommits = self.shape.overcommit;
        let makes_do = overcommits
            && !node.cores.is_empty()
            && self.has(rules::OVERCOMMIT_KEEPS_TO_FREE_CORES);
        if whole || missing == 0 || makes_do {
            return Ok(());
        } else if follows_gpus && !overcommits {
            return Err(NotPlaced::Busy(Shortage::Cpus));
        }
        // The rest are cores that other steps use too.
        let others = held.difference(&node.cores);
        node.cores.extend(others.iter().take(missing));
        Ok(())
    }

    /// The cores near all of the step's GPUs, those near any, and then all.
    fn rounds(&self, node: &NodeLayout, held: &Bits) -> Vec<Bits> {
        let kind = self.job.kind(node.job_node);
        if node.gpus.is_empty() || !self.has(rules::STEP_CORES_FOLLOW_GPUS) {
            return vec![held.clone()];
        }
        let mut near_all = held.clone();
        let mut near_any = Bits::new();
        for gpu in node.gpus.iter() {
            let near = kind.gpus[gpu as usize]
                .cores
                .as_ref()
                .map_or_else(|| held.clone(), |cores| cores.intersection(held));
            near_all = near_all.intersection(&near);
            near_any.insert_all(&near);
        }
        let mut rounds = vec![near_all, near_any];
        if !self.job.demand.shape.enforce_binding {
            rounds.push(held.clone());
        }
        rounds.dedup();
        rounds
    }
}
