//! How a job's tasks and CPUs are shared among its nodes.

use super::cores::take_cores;
use super::demand::Demand;
use super::draft::ChosenNode;
use super::gpus::take_gpus;
use super::remaining::Remaining;
use super::{Attempt, Resources, Share};
use crate::config::{Memory, NodeKind, Unit};
use crate::release::rules;

/// The job's tasks while they are dealt to its nodes.
struct TaskDealer<'n, 'a> {
    nodes: &'n mut [ChosenNode<'a>],
    left: u32,
}

impl TaskDealer<'_, '_> {
    /// Gives each node in turn up to `turn` more tasks, while it has room. False if none was dealt.
    fn deal_round(
        &mut self,
        turn: impl Fn(&ChosenNode) -> u32,
        has_room: impl Fn(&ChosenNode) -> bool,
    ) -> bool {
        let before = self.left;
        for node in self.nodes.iter_mut() {
            for _ in 0..turn(node) {
                if self.left == 0 || !has_room(node) {
                    break;
                }
                self.left -= 1;
                node.tasks += 1;
            }
        }
        self.left < before
    }
}

impl Demand {
    /// The job's share of each chosen node, given what is free there and the `order` of the
    /// [`Choice`](super::Choice).
    pub fn allocate_in_order(
        &self,
        nodes: &[(&NodeKind, &Resources)],
        order: &[u32],
        attempt: Attempt,
    ) -> Option<Vec<Share>> {
        let mut chosen: Vec<ChosenNode> = Vec::with_capacity(nodes.len());
        for &(kind, free) in nodes {
            let available = match chosen.last() {
                Some(last) if std::ptr::eq(last.kind, kind) && last.free == free => {
                    last.available.clone()
                }
                _ => self.available(kind, free, attempt)?,
            };
            chosen.push(ChosenNode {
                kind,
                free,
                available,
                max_cpus: 0,
                gpu_count: 0,
                tasks: 0,
                share: Share::default(),
            });
        }
        self.limit_nodes(&mut chosen, order)?;
        if self.whole_nodes {
            for node in &mut chosen {
                self.take_whole(node);
            }
        } else {
            self.deal_tasks(&mut chosen)?;
            for node in &mut chosen {
                take_cores(self, node)?;
            }
            take_gpus(self, &mut chosen)?;
        }
        chosen.into_iter().map(|node| self.finish(node)).collect()
    }

    /// Sets what each node may give. It goes through them in the order in which they were picked,
    /// since a node's limit depends on what the earlier ones gave.
    fn limit_nodes(&self, nodes: &mut [ChosenNode], order: &[u32]) -> Option<()> {
        let count = nodes.len() as u32;
        let mut remaining = Remaining::of(self, count);
        let mut tasks_left = self.task_count(count);
        for turn in 0..count {
            let index = order.get(turn as usize).copied().unwrap_or(turn);
            let node = &mut nodes[index as usize];
            let offer = node.available.offer;
            let limit = remaining.limit(&offer);
            let mut cpus = limit.unwrap_or(offer.cpus);
            node.max_cpus = match limit {
                Some(limit) if self.release.has(rules::TASKS_DEALT_WITHIN_GRANT) => limit,
                _ => node.available.cpus_before_narrowing,
            };
            let cpus_of_cores = node.available.cores.len() * node.kind.cpus_per_core();
            node.max_cpus = node.max_cpus.min(cpus_of_cores);
            let served = self.cpus_per_gpu.map_or(u32::MAX, |each| cpus / each);
            node.gpu_count = offer.gpus.min(served);

            if self.gpus.total > 0 && self.release.has(rules::GPUS_FOLLOW_CPUS) {
                let later_nodes = count - turn - 1;
                let tasks = self.tasks_on(node, cpus, tasks_left.saturating_sub(later_nodes));
                tasks_left = tasks_left.saturating_sub(tasks);
                node.available.max_tasks = Some(tasks);
                let needed = self.gpus_for(tasks).unwrap_or(remaining.gpus.max(0) as u32);
                node.gpu_count = node.gpu_count.min(needed).max(self.gpus.per_node).max(1);
                let gpu_cpus = self.cpus_per_gpu.unwrap_or(0) * node.gpu_count;
                if gpu_cpus > tasks.saturating_mul(self.cpus_per_task) {
                    cpus = cpus.min(gpu_cpus);
                }
                node.max_cpus = node.max_cpus.min(cpus);
            } else if self.gpus.total > 0
                && let Some(each) = self.cpus_per_gpu
            {
                cpus = node.gpu_count * each;
            }
            remaining.take_node(cpus, node.gpu_count);
        }
        remaining.is_met_with(count).then_some(())
    }

    /// How many of the `wanted` tasks a node with that many CPUs takes.
    fn tasks_on(&self, node: &ChosenNode, cpus: u32, wanted: u32) -> u32 {
        let fitting = if self.shape.overcommit {
            wanted
        } else {
            wanted.min(cpus / self.cpus_per_task)
        };
        fitting
            .max(1)
            .min(node.available.max_tasks.unwrap_or(u32::MAX))
    }

    /// The GPUs that go with that many tasks, if the job ties the two together.
    fn gpus_for(&self, tasks: u32) -> Option<u32> {
        if self.gpus.per_task > 0 {
            return Some(tasks.saturating_mul(self.gpus.per_task));
        }
        self.shape.tasks_per_gpu.map(|each| tasks / each)
    }

    /// How many tasks the job's CPUs are dealt out as. Older releases work that out from its CPUs.
    fn task_count(&self, nodes: u32) -> u32 {
        let must_fit = self.release.has(rules::TASKS_MUST_FIT);
        let by_nodes = self.tasks_per_node.map(|each| each.saturating_mul(nodes));
        if let Some(tasks) = self.tasks
            && must_fit
            && self.shape.min_cpus_per_node.is_none()
        {
            return by_nodes.unwrap_or(tasks);
        }
        if let Some(tasks) = by_nodes
            && self.cpus_per_task > 1
        {
            return tasks;
        }
        let mut cpus = self
            .min_cpus
            .max(self.min_cpus_per_node.saturating_mul(nodes));
        if self.shape.tasks_per_gpu.is_some() {
            cpus = cpus.max(self.tasks.unwrap_or(0));
        }
        if let Some(each) = self.cpus_per_gpu
            && !must_fit
        {
            let gpus_by_nodes = (self.min_gpus / self.min_nodes).saturating_mul(nodes);
            cpus = cpus.max(each.saturating_mul(self.gpus.total.max(gpus_by_nodes)));
        }
        (cpus / self.cpus_per_task).max(1)
    }

    /// Whether a node has the CPUs for one more task, and the GPUs of `--gpus-per-task`.
    fn has_room(&self, node: &ChosenNode) -> bool {
        let by_gpus = node.gpu_count.checked_div(self.gpus.per_task);
        let is_plane = self.shape.distribution.plane_size().is_some();
        (node.tasks + 1).saturating_mul(self.cpus_per_task) <= node.max_cpus
            && by_gpus.is_none_or(|most| node.tasks < most)
            && (is_plane || self.tasks_per_node.is_none_or(|most| node.tasks < most))
    }

    /// The same, and within the tasks that the node was sized for.
    fn has_planned_room(&self, node: &ChosenNode) -> bool {
        let planned = node.available.max_tasks.unwrap_or(u32::MAX);
        self.has_room(node) && (self.gpus.per_task > 0 || node.tasks < planned)
    }

    /// Each node gets a task. The rest go round the nodes, a plane or a core's worth at a time.
    fn deal_tasks(&self, nodes: &mut [ChosenNode]) -> Option<()> {
        for node in nodes.iter_mut() {
            node.tasks = 1;
        }
        if self.shape.overcommit && self.gpus.per_task == 0 {
            return Some(());
        }
        let count = nodes.len() as u32;
        let mut dealer = TaskDealer {
            nodes,
            left: self.task_count(count).saturating_sub(count),
        };
        let plane = self.shape.distribution.plane_size();
        let rest_of_first_turn = |node: &ChosenNode| match plane {
            Some(size) => size - 1,
            None => u32::from(self.cpus_per_task < node.kind.cpus_per_core()),
        };
        let turn = |node: &ChosenNode| {
            plane.unwrap_or((node.kind.cpus_per_core() / self.cpus_per_task).max(1))
        };
        dealer.deal_round(rest_of_first_turn, |node| self.has_planned_room(node));
        while dealer.deal_round(turn, |node| self.has_planned_room(node)) {}
        if self.release.has(rules::TASKS_MUST_FIT) && !self.shape.overcommit {
            while dealer.deal_round(turn, |node| self.has_room(node)) {}
            return (dealer.left == 0).then_some(());
        }
        // The rest go round regardless. A node's share ends at its limit, so further rounds would
        // change nothing.
        while dealer.deal_round(turn, |node| node.tasks <= node.max_cpus) {}
        Some(())
    }

    fn take_whole(&self, node: &mut ChosenNode) {
        node.share.held = Resources {
            cores: self.without_core_spec(node.kind, &node.free.cores),
            ..node.free.clone()
        };
        let cpus_per_core = match self.unit {
            Unit::Cpu => self.usable_threads(node.kind),
            Unit::Core | Unit::Socket => node.kind.cpus_per_core(),
        };
        node.share.cpus = node.share.held.cores.len() * cpus_per_core;
    }

    /// Adds the memory and the other GRES. `None` if the memory for the share is not free.
    fn finish(&self, node: ChosenNode) -> Option<Share> {
        let mut share = node.share;
        share.visible_cpus = self.visible_cpus(node.kind, share.cpus);
        if !self.whole_nodes {
            share.held.gres = node.available.gres;
        }
        if !self.tracks_memory {
            share.held.memory_mb = 0;
            return Some(share);
        }
        share.held.memory_mb = match self.memory {
            Some(Memory::PerNode(megabytes @ 1..)) => megabytes,
            Some(Memory::PerCpu(each @ 1..)) => each.saturating_mul(share.visible_cpus.into()),
            Some(Memory::PerGpu(each @ 1..)) => each.saturating_mul(share.held.gpus.len().into()),
            _ => node.free.memory_mb,
        };
        (share.held.memory_mb <= node.free.memory_mb).then_some(share)
    }
}
