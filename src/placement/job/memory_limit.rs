//! `MaxMemPerCPU`, which gives a job more CPUs, and `MaxMemPerNode`, which keeps it waiting.

use super::demand::Demand;
use crate::config::Memory;
use crate::release::rules;

fn ratio(asked: u64, most: u64) -> u32 {
    u32::try_from(asked.div_ceil(most)).unwrap_or(u32::MAX)
}

impl Demand {
    /// `--mem=0` counts as the smallest node's memory.
    pub(super) fn limit_memory(&mut self, limit: Memory, smallest_node: impl FnOnce() -> u64) {
        let asked = match self.shape.memory {
            Some(Memory::PerNode(0)) => Some(Memory::PerNode(smallest_node())),
            _ => self.memory,
        };
        match (asked, limit) {
            (_, Memory::PerCpu(0) | Memory::PerNode(0)) => {}
            (Some(Memory::PerCpu(asked)), Memory::PerCpu(most)) if asked > most => {
                let times = ratio(asked, most);
                let each_node = self.min_cpus_per_node;
                self.memory = Some(Memory::PerCpu(asked.div_ceil(times.into())));
                self.cpus_per_task = self.cpus_per_task.saturating_mul(times);
                self.count_cpus();
                self.min_cpus_per_node = if self.tasks.is_some() {
                    each_node
                } else {
                    self.cpus_per_task
                };
                if let Some(typed) = self.shape.cpus_per_task
                    && self.release.has(rules::MEMORY_LEAVES_TYPED_CPUS_PER_TASK)
                {
                    self.cpus_per_task = typed;
                }
            }
            (Some(Memory::PerNode(asked)), Memory::PerCpu(most))
                if ratio(asked, most) > self.min_cpus_per_node =>
            {
                self.widen_tasks(ratio(asked, most));
            }
            (Some(Memory::PerNode(asked)), Memory::PerNode(most)) => {
                self.over_memory_limit = asked > most
            }
            (Some(Memory::PerCpu(asked)), Memory::PerNode(most)) => {
                self.over_memory_limit = asked.saturating_mul(self.min_cpus_per_node.into()) > most;
            }
            _ => {}
        }
    }

    /// Shares out among its tasks the CPUs that each node must have.
    fn widen_tasks(&mut self, each_node: u32) {
        let (tasks, nodes) = match self.tasks_per_node {
            Some(tasks) => (tasks, 1),
            None => (self.tasks.unwrap_or(self.min_nodes), self.min_nodes),
        };
        let widens_all = self.release.has(rules::MEMORY_WIDENS_ALL_TASKS);
        self.min_cpus_per_node = each_node;
        if widens_all || self.tasks_per_node.is_some() {
            self.cpus_per_task = each_node.saturating_mul(nodes).div_ceil(tasks.max(1));
        }
        if widens_all {
            self.min_cpus_per_node = self.cpus_per_task.saturating_mul(tasks) / nodes;
            self.min_cpus = self
                .min_cpus
                .max(self.min_cpus_per_node.saturating_mul(self.min_nodes));
        }
    }
}
