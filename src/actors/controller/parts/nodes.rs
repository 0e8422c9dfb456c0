//! The records of nodes and partitions, and the pool that indexes them.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::consistency::{self, Checked};
use super::{Change, ChangeKind, Cx};
use crate::base::{Bits, JobId, NodeId, PartitionId, Time};
use crate::config::{Partition, PartitionChange};
use crate::records::{Class, Job, NodeRanges, NodeReason, NodeRecord, Records};
use crate::select::Pool;

pub struct Key(());

pub struct Nodes {
    pool: Pool,
    /// The nodes that backfill's last pass marked as planned.
    planned: Vec<NodeId>,
    /// The running jobs that keep other users off their nodes.
    owners: BTreeSet<JobId>,
    is_as_configured: bool,
}

/// A change to one node's record.
pub enum NodeEdit {
    Drain,
    Undrain,
    Down,
    /// It is no longer down, but stays drained if it was.
    Up,
    /// It is back in service, whatever kept it out.
    Resume,
    Responding,
    NotResponding,
    Reason(NodeReason),
    Booted(Time),
    LostGpus(Bits),
    /// It has finished with a job that is completing.
    Reported,
}

fn node_mut<'a>(cx: &'a mut Cx, node: NodeId) -> &'a mut NodeRecord {
    &mut cx.records.nodes_mut(Key(()))[node.index()]
}

impl Nodes {
    pub(super) fn rebuild(records: &Records) -> Self {
        let planned = records
            .config
            .node_ids()
            .filter(|&node| records.node(node).planned);
        Self {
            pool: Pool::new(records),
            planned: planned.collect(),
            owners: records
                .jobs
                .select_ids(Job::owns_nodes)
                .into_iter()
                .collect(),
            is_as_configured: true,
        }
    }

    pub(super) fn check(&self, rebuilt: &Self, records: &Records) -> Checked {
        let mut jobs = vec![Vec::new(); records.nodes.len()];
        let mut completing = vec![0; records.nodes.len()];
        for job in records.jobs.select(|_| true) {
            for node in job.active_run().iter().flat_map(|run| &run.nodes) {
                jobs[node.index()].push(job.id);
            }
            for node in &job.completing {
                completing[node.index()] += 1;
            }
        }
        for (node, jobs) in records.config.node_ids().zip(jobs) {
            let record = records.node(node);
            let listed: Vec<JobId> = itertools::sorted(record.jobs.iter().copied()).collect();
            let counted = (node, jobs, completing[node.index()]);
            consistency::same(
                "list of a node's jobs",
                (node, listed, record.completing),
                counted,
            )?;
        }
        let stale = records
            .config
            .node_ids()
            .filter(|&node| !self.pool.agrees_on(&rebuilt.pool, node));
        consistency::none("pool", stale)?;
        consistency::same(
            "count of free CPUs",
            self.pool.free_cpus(),
            rebuilt.pool.free_cpus(),
        )?;
        consistency::same("list of nodes' owners", &self.owners, &rebuilt.owners)?;
        let marked: Bits = self.planned.iter().map(|node| node.0).collect();
        let unlisted = rebuilt
            .planned
            .iter()
            .filter(|node| !marked.contains(node.0));
        consistency::none("list of planned nodes", unlisted)
    }

    pub(super) fn on_change(&mut self, cx: &mut Cx, change: &Change) {
        let id = change.job;
        match change.kind {
            ChangeKind::Started => {
                if cx.records.jobs[id].owns_nodes() {
                    self.owners.insert(id);
                }
                self.pool.note_job(&cx.records.jobs[id]);
                self.update_nodes_of(cx, id, |record| {
                    record.jobs.push(id);
                    record.planned = false;
                });
            }
            ChangeKind::Suspended
            | ChangeKind::Resumed
            | ChangeKind::GraceBegan
            | ChangeKind::Updated { .. }
                if change.old_state.is_active() =>
            {
                self.pool.note_job(&cx.records.jobs[id]);
                self.update_nodes_of(cx, id, |_| {});
            }
            ChangeKind::Shrunk { lost, .. } => {
                self.update(cx, lost, |record| record.jobs.retain(|job| *job != id));
            }
            ChangeKind::Ended { .. } if change.old_state.is_active() => {
                self.owners.remove(&id);
                self.update_nodes_of(cx, id, |record| {
                    record.jobs.retain(|job| *job != id);
                    record.completing += 1;
                });
            }
            _ => {}
        }
    }

    /// Whether `scontrol` has left the partitions, weights and features as slurm.conf gives them.
    pub fn is_as_configured(&self) -> bool {
        self.is_as_configured
    }

    fn start_afresh(&mut self, records: &Records) {
        self.pool = Pool::new(records);
        self.is_as_configured = false;
    }

    pub fn has_owners(&self) -> bool {
        !self.owners.is_empty()
    }

    /// The nodes that `--exclusive=user` keeps from a job: those that another user owns and, if the job
    /// is to own its nodes, those on which another user runs anything.
    pub fn of_other_users(&self, job: &Job, class: &Class, records: &Records) -> NodeRanges {
        let is_of_other = |id: &JobId| records.jobs[*id].spec.user.uid != job.spec.user.uid;
        let mut nodes = Vec::new();
        for owner in self.owners.iter().filter(|id| is_of_other(id)) {
            nodes.extend(records.jobs[*owner].nodes());
        }
        let partition = &records.partitions[class.partition];
        if job.would_own_nodes(partition) {
            let is_used = |node: &&NodeId| records.node(**node).jobs.iter().any(is_of_other);
            nodes.extend(partition.nodes.iter().filter(is_used));
        }
        nodes.into_iter().collect()
    }

    pub fn pool(&self) -> &Pool {
        &self.pool
    }

    /// A search fills the pool's caches, and changes nothing else.
    pub fn pool_mut(&mut self) -> &mut Pool {
        &mut self.pool
    }

    pub fn edit(&mut self, cx: &mut Cx, node: NodeId, edit: NodeEdit) {
        let now = cx.now;
        self.update(cx, node, |record| match edit {
            NodeEdit::Drain => record.drain = true,
            NodeEdit::Undrain => record.drain = false,
            NodeEdit::Down => record.down = true,
            NodeEdit::Up => record.down = false,
            NodeEdit::Resume => {
                record.down = false;
                record.drain = false;
                record.future = false;
                record.reason = None;
            }
            NodeEdit::Responding => record.not_responding = false,
            NodeEdit::NotResponding => record.not_responding = true,
            NodeEdit::Reason(reason) => record.reason = Some(Box::new(reason)),
            NodeEdit::Booted(time) => record.boot_time = time,
            NodeEdit::LostGpus(gpus) => record.lost_gpus = gpus,
            NodeEdit::Reported => {
                record.completing -= 1;
                record.last_busy = now;
            }
        });
    }

    /// Every change to a node goes through here, so that the pool never lags.
    fn update(&mut self, cx: &mut Cx, node: NodeId, change: impl FnOnce(&mut NodeRecord)) {
        change(node_mut(cx, node));
        self.pool.update(node, &cx.records);
    }

    fn update_nodes_of(&mut self, cx: &mut Cx, id: JobId, change: impl Fn(&mut NodeRecord)) {
        let Some(run) = cx.records.jobs[id].run.clone() else {
            return;
        };
        for &node in &run.nodes {
            self.update(cx, node, &change);
        }
    }

    /// Weights and features decide which nodes are alike, so the pool starts afresh.
    pub fn reconfigure(
        &mut self,
        cx: &mut Cx,
        nodes: &[NodeId],
        weight: Option<u32>,
        features: Option<&Arc<[String]>>,
    ) {
        for &node in nodes {
            let record = node_mut(cx, node);
            record.weight = weight.unwrap_or(record.weight);
            if let Some(features) = features {
                record.features = features.clone();
            }
        }
        self.start_afresh(&cx.records);
    }

    pub fn create_partition(&mut self, cx: &mut Cx, name: &str, changes: Vec<PartitionChange>) {
        let id = cx
            .records
            .partitions_mut(Key(()))
            .add(Partition::named(name));
        self.update_partition(cx, id, changes);
    }

    pub fn update_partition(
        &mut self,
        cx: &mut Cx,
        id: PartitionId,
        changes: Vec<PartitionChange>,
    ) {
        let partitions = cx.records.partitions_mut(Key(()));
        for change in changes {
            partitions[id].apply(change);
        }
        if partitions[id].default {
            partitions.make_default(id);
        }
        self.start_afresh(&cx.records);
    }

    pub fn delete_partition(&mut self, cx: &mut Cx, id: PartitionId) {
        cx.records.partitions_mut(Key(())).delete(id);
        self.start_afresh(&cx.records);
    }

    /// Marks those of the nodes that have room, which `sinfo` then shows as planned.
    pub fn mark_planned(&mut self, cx: &mut Cx, nodes: &[NodeId]) {
        for &node in nodes {
            if self.pool.has_room(node) {
                node_mut(cx, node).planned = true;
                self.planned.push(node);
            }
        }
    }

    pub fn clear_planned(&mut self, cx: &mut Cx) {
        while let Some(node) = self.planned.pop() {
            node_mut(cx, node).planned = false;
        }
    }
}
