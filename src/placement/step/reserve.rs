//! What a step takes on each of its nodes, and what of that it enters in the ledger.

use super::ledger::Ledger;
use super::request::StepRequest;
use super::{Hold, Layout, NodeLayout, NotPlaced, TaskLayout};
use crate::base::Errno;
use crate::config::{Memory, Unit};
use crate::release::rules;

/// The CPUs that a step is counted as having on a node. They differ under a thread limit, which
/// leaves some threads of each core unused.
struct Charge {
    /// `AllocCPUS`.
    allocated: u32,
    /// Those that `--mem-per-cpu` is multiplied by.
    with_memory: u32,
}

impl StepRequest<'_> {
    /// All of a layout but the masks.
    pub fn reserve(&self, ledger: &Ledger, next_node: u32) -> Result<Layout, NotPlaced> {
        let (nodes, next_node) = self.choose_nodes(ledger, next_node)?;
        self.check_task_count(nodes.len() as u32)?;
        let lacks_memory = |&node: &u32| self.cpus_by_held_memory(node, ledger) == 0;
        if nodes.iter().any(lacks_memory) {
            return Err(Errno::InvalidTaskMemory.into());
        }

        let mut layout = Layout {
            tasks: self.tasks,
            exact: self.exact,
            next_node,
            ..Layout::default()
        };
        let mut gpus_missing = self.gpus.total;
        let mut later_nodes = nodes.len() as u32;
        for (&job_node, ranks) in nodes.iter().zip(self.ranks(&nodes, ledger)) {
            later_nodes -= 1;
            if ranks.is_empty() {
                continue;
            }
            let task = |rank| TaskLayout {
                rank,
                ..TaskLayout::default()
            };
            let mut node = NodeLayout {
                job_node,
                tasks: ranks.into_iter().map(task).collect(),
                ..NodeLayout::default()
            };
            let used = self.held_by_others(ledger, job_node);
            self.take_gpus(&mut node, &used, gpus_missing, later_nodes)?;
            gpus_missing = gpus_missing.saturating_sub(node.gpus.len());
            self.take_cores(&mut node, &used)?;
            let charge = self.charge(&node);
            self.enter(&mut node, &charge, &used);
            layout.cpus += charge.allocated;
            layout.nodes.push(node);
        }
        Ok(layout)
    }

    fn charge(&self, node: &NodeLayout) -> Charge {
        let cpus_per_core = self.job.kind(node.job_node).cpus_per_core();
        let threads = match self.any_thread_limit() {
            Some(threads) if self.has(rules::THREAD_LIMIT_SHAPES_LAYOUT) => threads,
            _ => cpus_per_core,
        };
        let is_limited = threads < cpus_per_core;
        if !self.exact && self.has(rules::STEPS_WAIT_FOR_CPUS) {
            let all = self.job.shares[node.job_node as usize].cpus;
            let usable = all.div_ceil(cpus_per_core) * threads;
            return Charge {
                allocated: all,
                with_memory: if is_limited { usable } else { all },
            };
        }
        let asked = self.cpus_on(node);
        let takes_whole_cores = self.job.config.settings.select.unit != Unit::Cpu
            || !self.has(rules::STEP_CORES_FROM_CPUS);
        Charge {
            allocated: if is_limited && takes_whole_cores {
                asked.div_ceil(threads) * cpus_per_core
            } else {
                asked
            },
            with_memory: asked,
        }
    }

    /// Sets the node's limits, and what the step holds there.
    fn enter(&self, node: &mut NodeLayout, charge: &Charge, used: &Hold) {
        let share = &self.job.shares[node.job_node as usize];
        let cpus_per_core = self.job.kind(node.job_node).cpus_per_core();
        let asked_memory = self.memory.map(|memory| match memory {
            Memory::PerNode(megabytes) => megabytes,
            Memory::PerCpu(each) => each.saturating_mul(charge.with_memory.into()),
            Memory::PerGpu(each) => each.saturating_mul(node.gpus.len().into()),
        });
        node.memory_mb = match asked_memory {
            Some(megabytes @ 1..) => megabytes,
            _ => share.held.memory_mb,
        };
        node.cpus_on_node = node.cores.len() * cpus_per_core;
        if !self.in_ledger {
            return;
        }
        node.holds.cpus = if self.has(rules::STEP_HOLDS_WHOLE_CORES) {
            charge
                .allocated
                .next_multiple_of(cpus_per_core)
                .min(share.cpus)
        } else {
            charge.allocated
        };
        node.holds.memory_mb = match asked_memory {
            Some(megabytes) => megabytes,
            None if self.has(rules::ZERO_MEMORY_HOLDS_ALL) => share.held.memory_mb,
            None => 0,
        };
        node.holds.gpus = node.gpus.clone();
        node.holds.gres = self.counted_gres(node.job_node, used).unwrap_or_default();
    }
}
