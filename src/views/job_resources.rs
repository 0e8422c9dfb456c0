//! What a job asks for, and what it has: partition, nodes, CPUs, memory, GRES and licences.

use super::job::JobInfo;
use super::partition::PartitionInfo;
use super::tres::{self, GresUse};
use crate::base::Tres;
use crate::base::{Bits, NodeId};
use crate::config::{Memory, OverSubscribe};
use crate::release::rules;
use crate::request::Shape;

/// A job's `OverSubscribe`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "UPPERCASE")]
pub enum JobSharing {
    Yes,
    No,
    /// With its own user's jobs only.
    User,
    /// It has no wish of its own.
    Ok,
}

/// What a job has on one of its nodes.
pub struct NodeAllocation<'a> {
    pub node: NodeId,
    /// Slurm's abstract numbers, not the operating system's.
    pub cpu_ids: Bits,
    pub memory_mb: u64,
    /// One for each GRES of the node, also where the job has none of it.
    pub gres: Vec<GresUse<'a>>,
}

impl<'a> JobInfo<'a> {
    /// Its request as it was typed or updated.
    pub fn requested_shape(self) -> &'a Shape {
        &self.record.terms.shape
    }

    /// Its request as its partition takes it.
    pub fn shape(self) -> &'a Shape {
        &self.record.demand().shape
    }

    /// The one that it got, or else the first that it names.
    pub fn partition(self) -> PartitionInfo<'a> {
        let partition = self.snapshot.records.partition_of(self.record);
        PartitionInfo::new(self.snapshot, partition)
    }

    /// All that it names, in its own order.
    pub fn requested_partitions(self) -> impl Iterator<Item = PartitionInfo<'a>> {
        let all = &self.snapshot.records.partitions;
        let ids = self.record.terms.partitions();
        ids.map(move |id| PartitionInfo::new(self.snapshot, &all[id]))
    }

    /// The partition that it got, or while it waits all that it names, with commas between them.
    pub fn partition_list(self) -> String {
        self.snapshot.records.partition_names(self.record)
    }

    /// While it completes, only those that have yet to report.
    pub fn nodes(self) -> &'a [NodeId] {
        if self.is_completing() {
            &self.record.completing
        } else {
            self.run().map_or(&[], |run| &run.nodes)
        }
    }

    /// Those that backfill has reserved for it.
    pub fn scheduled_nodes(self) -> &'a [NodeId] {
        &self.record.planned_nodes
    }

    pub fn batch_host(self) -> Option<&'a str> {
        let first = self.run()?.nodes.first()?;
        Some(&self.snapshot.config.node(*first).name)
    }

    pub fn node_count(self) -> u32 {
        match (self.nodes().len(), self.scheduled_nodes().len()) {
            (0, 0) => self.estimated_node_count(),
            (0, nodes) | (nodes, _) => nodes as u32,
        }
    }

    /// Slurm's estimate, which rounds oddly for a job that no scheduler has seen.
    fn estimated_node_count(self) -> u32 {
        let least = self.record.demand().min_nodes;
        let shape = self.shape();
        let tasks = shape.tasks.unwrap_or(0);
        let cpus_per_task = shape.cpus_per_task.unwrap_or(1).max(1);
        let tasks_per_node = shape
            .tasks_per_node
            .unwrap_or_else(|| self.partition().most_cpus() / cpus_per_task)
            .max(1);
        if self.is_unexamined() && cpus_per_task > 1 && shape.tasks_per_node.is_none() {
            let adds_one = !tasks.is_multiple_of(tasks_per_node)
                && self.snapshot.has(rules::NODE_ESTIMATE_ADDS_ONE);
            least.max(tasks / tasks_per_node) + u32::from(adds_one)
        } else if shape.nodes.is_some() {
            least
        } else {
            least.max(tasks.div_ceil(tasks_per_node))
        }
    }

    /// It has been held from the start, so no scheduler has worked out how many nodes it needs.
    fn is_unexamined(self) -> bool {
        self.priority() == 0 && self.record.spec.options.hold
    }

    /// The most nodes that a pending job may take, where Slurm has settled that.
    pub fn max_nodes(self) -> Option<u32> {
        if !self.is_pending() {
            return None;
        }
        let shape = self.shape();
        if let Some((_, most)) = shape.nodes {
            return Some(most);
        }
        if let Some(tasks) = self.record.demand().tasks
            && self.snapshot.has(rules::TASKS_SET_MOST_NODES)
        {
            return Some(tasks);
        }
        let is_plain = shape.tasks_per_node.is_none() && shape.cpus_per_task.unwrap_or(1) == 1;
        let is_estimated =
            is_plain && self.is_unexamined() && self.snapshot.has(rules::HELD_JOB_SHOWS_MOST_NODES);
        is_estimated.then(|| self.node_count())
    }

    /// Those that it has, or else those that it asks for.
    pub fn cpus(self) -> u32 {
        self.run().map_or(self.requested_cpus(), |run| run.cpus())
    }

    pub fn requested_cpus(self) -> u32 {
        self.record.demand().min_cpus
    }

    pub fn cpus_per_task(self) -> u32 {
        self.record.demand().cpus_per_task
    }

    pub fn min_cpus_per_node(self) -> u32 {
        self.record.demand().min_cpus_per_node
    }

    /// `None` for a job that named no number, and ended before it had nodes.
    pub fn tasks(self) -> Option<u32> {
        let demand = self.record.demand();
        if let Some(tasks) = demand.tasks.or(demand.shape.tasks) {
            return Some(tasks);
        }
        let nodes = self
            .run()
            .map_or(demand.min_nodes, |run| run.nodes.len() as u32);
        match demand.shape.tasks_per_node {
            Some(each) => Some(each.saturating_mul(nodes)),
            None => (self.run().is_some() || self.is_pending()).then_some(nodes),
        }
    }

    /// The memory that it shows as its least. A size of 0 is all of a node's.
    pub fn min_memory(self) -> Memory {
        let mut memory = self.record.demand().memory;
        if matches!(memory, Some(Memory::PerGpu(_)))
            && self.snapshot.has(rules::MEMORY_PER_GPU_SHOWS_DEFAULT)
        {
            let cluster_default = self.snapshot.config.settings.default_memory;
            memory = self.partition().default_memory.or(cluster_default);
        }
        memory.unwrap_or(Memory::PerNode(0))
    }

    /// The size of [`JobInfo::min_memory`], whatever it is counted for.
    pub fn min_memory_mb(self) -> u64 {
        let (Memory::PerNode(size) | Memory::PerCpu(size) | Memory::PerGpu(size)) =
            self.min_memory();
        size
    }

    pub fn tres_requested(self) -> Tres {
        let job = self.record;
        let asked = self
            .snapshot
            .records
            .tres_asked(&job.terms, job.partition(), job.demand());
        tres::shown(self.snapshot.config, &asked)
    }

    pub fn tres_allocated(self) -> Option<Tres> {
        Some(tres::of_run(self.snapshot.records, self.run()?))
    }

    /// What it has, or else what it asks for.
    pub fn tres(self) -> Tres {
        self.tres_allocated()
            .unwrap_or_else(|| self.tres_requested())
    }

    /// What it has on each node. `None` if it has no allocation.
    pub fn job_resources(self) -> Option<Vec<NodeAllocation<'a>>> {
        let run = self.run()?;
        let shares = run.nodes.iter().zip(run.shares.iter());
        let allocations = shares.map(|(&node, share)| {
            let kind = self.snapshot.config.kind(node);
            NodeAllocation {
                node,
                cpu_ids: tres::cpus_of_cores(kind, &share.held.cores),
                memory_mb: share.held.memory_mb,
                gres: tres::gres_in_use(kind, &[share]),
            }
        });
        Some(allocations.collect())
    }

    /// `--licenses`, as it was typed.
    pub fn licenses(self) -> Option<&'a str> {
        self.record.spec.options.licenses.as_deref()
    }

    /// The name and count of each licence that it asks for.
    pub fn licenses_requested(self) -> impl Iterator<Item = (&'a str, u32)> {
        let all = self.snapshot.licenses();
        let own = self.record.terms.licenses.iter();
        own.map(move |request| (all[request.id].name.as_str(), request.count))
    }

    pub fn licenses_allocated(self) -> Vec<(&'a str, u32)> {
        match self.run() {
            Some(_) => self.licenses_requested().collect(),
            None => Vec::new(),
        }
    }

    pub fn over_subscribe(self) -> JobSharing {
        let shape = self.shape();
        let is_alone = shape.exclusive || self.snapshot.config.settings.select.whole_nodes;
        match self.partition().over_subscribe {
            OverSubscribe::Force(jobs) if jobs > 1 => JobSharing::Yes,
            OverSubscribe::Yes(_) if shape.oversubscribe => JobSharing::Yes,
            OverSubscribe::Exclusive => JobSharing::No,
            _ if self.is_exclusive_to_user()
                && !self.snapshot.has(rules::EXCLUSIVE_SHOWN_APART) =>
            {
                JobSharing::User
            }
            _ if is_alone => JobSharing::No,
            _ if shape.oversubscribe => JobSharing::Yes,
            OverSubscribe::No if self.snapshot.has(rules::EXCLUSIVE_SHOWN_APART) => JobSharing::No,
            _ => JobSharing::Ok,
        }
    }

    pub fn is_exclusive_to_user(self) -> bool {
        self.record.would_own_nodes(&self.partition())
    }

    /// It takes whole nodes.
    pub fn is_exclusive(self) -> bool {
        self.record.demand().whole_nodes
    }
}
