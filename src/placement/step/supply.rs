//! What the running steps leave for another on each of the job's nodes.

use std::borrow::Cow;

use super::ledger::Ledger;
use super::request::StepRequest;
use super::{Hold, NotPlaced, Shortage};
use crate::base::{Bits, Errno};
use crate::config::Memory;
use crate::placement::gres::{GresCounts, gpus_of_models, take_counted};
use crate::release::rules;

/// The CPUs that one node can give to a step.
#[derive(Clone, Copy)]
pub(super) struct Supply {
    pub cpus: u32,
    /// What cut them down last.
    pub shortage: Option<Shortage>,
}

impl StepRequest<'_> {
    /// What the other steps hold on a node, as far as this step heeds it.
    pub fn held_by_others<'l>(&self, ledger: &'l Ledger, node: u32) -> Cow<'l, Hold> {
        if self.in_ledger {
            ledger.held(node)
        } else {
            Cow::default()
        }
    }

    pub fn free_gpus(&self, node: u32, used: &Hold) -> Bits {
        let free = self.job.shares[node as usize]
            .held
            .gpus
            .difference(&used.gpus);
        gpus_of_models(self.job.kind(node), &free, &self.gpus.models)
    }

    pub fn counted_gres(&self, node: u32, used: &Hold) -> Option<GresCounts> {
        let held = self.job.shares[node as usize].held.gres.iter();
        let free: GresCounts = held
            .enumerate()
            .map(|(index, held)| held.saturating_sub(used.gres.get(index).copied().unwrap_or(0)))
            .collect();
        take_counted(self.job.kind(node), &free, self.gres)
    }

    /// Whether the controller looks at memory or GRES for this step.
    pub fn asks_for_more_than_cpus(&self) -> bool {
        self.memory.is_some()
            || !self.gpus.is_empty()
            || self.gres.iter().any(|gres| gres.count > 0)
    }

    pub fn free_cpus(&self, node: u32, used: &Hold) -> u32 {
        let held = self.job.shares[node as usize].cpus;
        let kind = self.job.kind(node);
        if !self.waits_for_cpus {
            return held;
        }
        let free = if self.exact || used.cpus == 0 {
            held.saturating_sub(used.cpus)
        } else {
            0
        };
        match self.thread_limit {
            Some(threads)
                if threads != kind.threads && self.has(rules::THREAD_LIMIT_CAPS_SUPPLY) =>
            {
                free / kind.threads * threads
            }
            _ => free,
        }
    }

    /// The CPUs that the node's free memory pays for.
    pub fn cpus_by_memory(&self, node: u32, used: &Hold) -> u32 {
        let free = self.job.shares[node as usize]
            .held
            .memory_mb
            .saturating_sub(used.memory_mb);
        let least_gpus = self.gpus.per_node.max(self.gpus.per_task).max(1);
        match self.memory {
            Some(Memory::PerCpu(each)) => u32::try_from(free / each).unwrap_or(u32::MAX),
            Some(Memory::PerNode(asked)) if asked > free => 0,
            Some(Memory::PerGpu(each))
                if !self.gpus.is_empty() && each.saturating_mul(least_gpus.into()) > free =>
            {
                0
            }
            _ => u32::MAX,
        }
    }

    /// When Slurm deals out tasks it heeds the memory that other steps hold, even for a step that overlaps them.
    pub fn cpus_by_held_memory(&self, node: u32, ledger: &Ledger) -> u32 {
        match self.memory {
            Some(Memory::PerCpu(_)) if !self.in_ledger => {
                self.cpus_by_memory(node, &ledger.held(node))
            }
            _ => u32::MAX,
        }
    }

    /// The CPUs that the node's free GRES serve, if it must have at least `least_gpus`.
    pub fn cpus_by_gres(&self, node: u32, used: &Hold, least_gpus: u32) -> u32 {
        if self.counted_gres(node, used).is_none() {
            return 0;
        } else if self.gpus.is_empty() {
            return u32::MAX;
        }
        let gpus = &self.gpus;
        let free = self.free_gpus(node, used).len();
        let per_node = gpus.per_node.max(gpus.per_socket).max(gpus.per_task);
        if free < per_node.max(least_gpus).max(1) {
            return 0;
        }
        match (self.cpus_per_gpu, gpus.per_task) {
            (Some(each), _) => free * each,
            (None, 0) => u32::MAX,
            (None, each) => free
                .div_ceil(each)
                .saturating_mul(self.cpus_per_task.max(1)),
        }
    }

    /// What each node of the job can give.
    pub fn supplies(&self, ledger: &Ledger) -> Vec<Supply> {
        let mut nodes_left = self.max_nodes;
        let mut gpus_missing = self.gpus.total;
        let mut supplies = Vec::with_capacity(self.job.nodes.len());
        for node in 0..self.job.nodes.len() as u32 {
            let used = self.held_by_others(ledger, node);
            // The last node that the step may have must bring all the GPUs that are still missing.
            let least_gpus = if nodes_left == 1 { gpus_missing } else { 0 };
            let supply = self.supply(node, &used, least_gpus);
            if supply.cpus > 0 && gpus_missing > 0 {
                nodes_left = nodes_left.saturating_sub(1);
                gpus_missing = gpus_missing.saturating_sub(self.free_gpus(node, &used).len());
            }
            supplies.push(supply);
        }
        supplies
    }

    /// A node whose memory or GRES do not serve a whole task gives nothing.
    fn supply(&self, node: u32, used: &Hold, least_gpus: u32) -> Supply {
        let mut supply = Supply {
            cpus: 0,
            shortage: (used.cpus > 0 && self.waits_for_cpus).then_some(Shortage::Cpus),
        };
        if !self.excluded.contains(&node) {
            supply.cpus = self.free_cpus(node, used);
        }
        if supply.cpus == 0 || !self.asks_for_more_than_cpus() {
            return supply;
        }
        for (cpus, shortage) in [
            (self.cpus_by_memory(node, used), Shortage::Memory),
            (self.cpus_by_gres(node, used, least_gpus), Shortage::Gres),
        ] {
            if cpus < supply.cpus {
                supply.cpus = cpus;
                supply.shortage = Some(shortage);
            }
        }
        if supply.cpus < self.cpus_per_task.max(1) {
            supply.cpus = 0;
        }
        supply
    }

    /// The answer to a step that would fit if no other ran.
    pub fn why_busy(&self, ledger: &Ledger) -> NotPlaced {
        let blocked = |node: u32| self.free_cpus(node, &self.held_by_others(ledger, node)) == 0;
        let size = self.job.nodes.len() as u32;
        if self.asks_for_more_than_cpus() {
            if self.has(rules::BUSY_NAMED_NODE_REFUSED)
                && self.named.iter().any(|&node| blocked(node))
            {
                return Errno::InvalidTaskMemory.into();
            }
            let open = (0..size).filter(|&node| !blocked(node)).count() as u32;
            if self.has(rules::BUSY_NODES_REFUSED) && self.min_nodes > 1 && open < self.min_nodes {
                return Errno::RequestedNodeConfigUnavailable.into();
            }
        }
        let supplies = self.supplies(ledger);
        let wanted = (0..size).filter(|node| self.named.is_empty() || self.named.contains(node));
        let worst = wanted
            .map(|node| supplies[node as usize])
            .filter(|supply| supply.shortage.is_some())
            .min_by_key(|supply| supply.cpus);
        NotPlaced::Busy(
            worst
                .and_then(|supply| supply.shortage)
                .unwrap_or(Shortage::Cpus),
        )
    }
}
