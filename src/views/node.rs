//! A node as `sinfo` and `scontrol` see it.

use super::Snapshot;
use super::node_state::{BaseState, NodeFlags, NodeState};
use super::partition::PartitionInfo;
use super::tres::{self, GresUse};
use crate::base::{Bits, NodeId, Resource, Time};
use crate::base::{Tres, User};
use crate::config::{Gres, NodeKind};
use crate::placement::job::Share;
use crate::records::{Job, NodeReason, NodeRecord, Reservation, tres_of_share};
use crate::release::rules;

#[derive(Clone, Copy)]
pub struct NodeInfo<'a> {
    pub id: NodeId,
    /// Its hardware.
    pub kind: &'a NodeKind,
    pub state: NodeState,
    pub alloc_cpus: u32,
    snapshot: &'a Snapshot<'a>,
    record: &'a NodeRecord,
    reservation: Option<&'a Reservation>,
}

impl Snapshot<'_> {
    pub fn node(&self, id: NodeId) -> NodeInfo<'_> {
        let reservations = self.records.reservations.iter();
        let active = reservations
            .filter(|own| own.is_active(self.now) && own.covers(id) && own.cores.is_none());
        let mut node = NodeInfo {
            id,
            kind: self.config.kind(id),
            state: NodeState {
                base: BaseState::Idle,
                flags: NodeFlags::empty(),
            },
            alloc_cpus: 0,
            snapshot: self,
            record: self.records.node(id),
            reservation: active.max_by_key(|own| own.is_for_maintenance()),
        };
        node.alloc_cpus = node.count_alloc_cpus();
        node.state = NodeState {
            base: node.base_state(),
            flags: node.flags(),
        };
        node
    }

    /// In order of their ids, those in state FUTURE too.
    pub fn nodes(&self) -> impl Iterator<Item = NodeInfo<'_>> {
        self.config.node_ids().map(|id| self.node(id))
    }
}

impl<'a> NodeInfo<'a> {
    /// The user whose job keeps other users off it.
    pub fn owner(self) -> Option<&'a User> {
        let (job, _) = self.shares().find(|(job, _)| job.owns_nodes())?;
        Some(&job.spec.user)
    }

    fn shares(self) -> impl Iterator<Item = (&'a Job, &'a Share)> {
        self.record.jobs.iter().filter_map(move |&id| {
            let job = self.snapshot.records.jobs.get(id)?;
            Some((job, job.share_on(self.id)?))
        })
    }

    /// A core that jobs share counts once. A job that waits for its time slice keeps its cores, but
    /// one that was suspended by hand does not.
    fn count_alloc_cpus(self) -> u32 {
        if self.record.jobs.is_empty() {
            return 0;
        }
        let mut cores = Bits::new();
        for (job, share) in self.shares() {
            if !job.suspended_by_hand {
                cores.insert_all(&share.held.cores);
            }
        }
        cores.len() * self.kind.cpus_per_core()
    }

    fn base_state(self) -> BaseState {
        if self.record.future {
            return BaseState::Future;
        }
        if self.record.down {
            return BaseState::Down;
        }
        match self.alloc_cpus {
            0 if self.snapshot.has(rules::HELD_MEMORY_MIXES_NODE) && self.alloc_memory_mb() > 0 => {
                BaseState::Mixed
            }
            0 => BaseState::Idle,
            cpus if cpus < self.kind.usable_cpus() => BaseState::Mixed,
            _ => BaseState::Allocated,
        }
    }

    fn flags(self) -> NodeFlags {
        let shows_planned = match self.alloc_cpus {
            0 => rules::PLANNED_NODE_STATE,
            _ => rules::MIXED_NODE_PLANNED,
        };
        let mut flags = NodeFlags::empty();
        flags.set(NodeFlags::COMPLETING, self.record.completing > 0);
        flags.set(NodeFlags::DRAIN, self.record.drain);
        flags.set(
            NodeFlags::MAINTENANCE,
            self.reservation
                .is_some_and(Reservation::is_for_maintenance),
        );
        flags.set(NodeFlags::RESERVED, self.reservation.is_some());
        flags.set(NodeFlags::NOT_RESPONDING, self.record.not_responding);
        flags.set(
            NodeFlags::PLANNED,
            self.record.planned && self.snapshot.has(shows_planned),
        );
        flags
    }

    pub fn name(self) -> &'a str {
        &self.snapshot.config.node(self.id).name
    }

    pub fn partitions(self) -> impl Iterator<Item = PartitionInfo<'a>> {
        self.snapshot
            .partitions()
            .filter(move |partition| partition.nodes.binary_search(&self.id).is_ok())
    }

    /// The active reservation that it is in, a maintenance before any other.
    pub fn reservation(self) -> Option<&'a str> {
        self.reservation
            .map(|reservation| reservation.name.as_str())
    }

    /// Why it is down or drained.
    pub fn reason(self) -> Option<&'a NodeReason> {
        self.record.reason.as_deref()
    }

    pub fn features(self) -> &'a [String] {
        &self.record.features
    }

    pub fn weight(self) -> u32 {
        self.record.weight
    }

    pub fn boot_time(self) -> Time {
        self.record.boot_time
    }

    pub fn last_busy(self) -> Time {
        self.record.last_busy
    }

    pub fn alloc_memory_mb(self) -> u64 {
        self.shares().map(|(_, share)| share.held.memory_mb).sum()
    }

    /// Nothing is measured: this is what is not allocated.
    pub fn free_memory_mb(self) -> u64 {
        self.kind.memory_mb.saturating_sub(self.alloc_memory_mb())
    }

    /// The abstract CPUs that are kept from jobs.
    pub fn specialized_cpus(self) -> Bits {
        tres::cpus_of_cores(self.kind, &self.kind.spec_cores)
    }

    /// The sockets that the devices of one of its GRES are near, if `gres.conf` says.
    pub fn gres_sockets(self, gres: &Gres) -> Bits {
        if gres.name != "gpu" {
            return Bits::new();
        }
        self.kind
            .gpus
            .iter()
            .filter(|gpu| tres::is_model(&gpu.model, gres.model.as_deref()))
            .filter_map(|gpu| gpu.cores.as_ref())
            .flat_map(Bits::iter)
            .map(|core| core / self.kind.cores_per_socket)
            .collect()
    }

    /// One for each of its GRES. Slurm tells GPUs apart only if some have a model or an affinity.
    pub fn gres_used(self) -> Vec<GresUse<'a>> {
        let shares: Vec<&Share> = self.shares().map(|(_, share)| share).collect();
        let mut used = tres::gres_in_use(self.kind, &shares);
        if self
            .kind
            .gpus
            .iter()
            .all(|gpu| gpu.model.is_none() && gpu.cores.is_none())
        {
            for gres in &mut used {
                gres.indices = None;
            }
        }
        used
    }

    pub fn tres(self) -> Tres {
        tres::shown(
            self.snapshot.config,
            &self.snapshot.records.tres_of_node(self.id),
        )
    }

    pub fn tres_used(self) -> Tres {
        let mut tres = Tres::default();
        for (_, share) in self.shares() {
            tres.add(&tres_of_share(self.kind, share));
        }
        tres.set(Resource::Cpu, self.alloc_cpus.into());
        tres.set(Resource::Memory, self.alloc_memory_mb());
        tres::shown(self.snapshot.config, &tres)
    }
}
