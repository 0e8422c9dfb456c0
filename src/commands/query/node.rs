//! What `sinfo` and `scontrol` say of a node or a partition, in the same words.

use itertools::Itertools;

use super::tres::gres_held;
use super::view::{View, or_null};
use crate::base::{Bits, NodeId};
use crate::config::{Gres, NodeKind, OverSubscribe, Partition, PartitionState, PreemptMode};
use crate::placement::job::Share;
use crate::records::{Job, NodeRecord, Reservation};
use crate::release::rules;

/// The numbers are Slurm's, by which `sinfo` sorts.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Base {
    Down = 1,
    Idle = 2,
    Allocated = 3,
    Mixed = 5,
    Future = 6,
}

#[derive(Clone, Copy)]
pub struct NodeView<'a> {
    pub view: &'a View<'a>,
    pub id: NodeId,
    pub record: &'a NodeRecord,
    pub kind: &'a NodeKind,
    pub base: Base,
    pub allocated_cpus: u32,
    /// The active one that it is in, a maintenance before any other.
    pub reservation: Option<&'a Reservation>,
}

impl<'a> NodeView<'a> {
    pub fn new(view: &'a View<'a>, id: NodeId) -> Self {
        let (record, kind) = (view.records.node(id), view.config.kind(id));
        let active = view
            .records
            .reservations
            .iter()
            .filter(|own| own.is_active(view.now) && own.covers(id));
        let reservation = active.max_by_key(|own| own.has_flag("MAINT"));
        let mut node = Self {
            view,
            id,
            record,
            kind,
            base: Base::Idle,
            allocated_cpus: 0,
            reservation,
        };
        node.allocated_cpus = node.count_allocated_cpus();
        node.base = match node.allocated_cpus {
            _ if record.future => Base::Future,
            _ if record.down => Base::Down,
            0 if view.has(rules::HELD_MEMORY_MIXES_NODE) && node.allocated_memory() > 0 => {
                Base::Mixed
            }
            0 => Base::Idle,
            cpus if cpus < kind.usable_cpus() => Base::Mixed,
            _ => Base::Allocated,
        };
        node
    }

    pub fn shares(self) -> impl Iterator<Item = (&'a Job, &'a Share)> {
        let jobs = self
            .record
            .jobs
            .iter()
            .filter_map(move |&id| self.view.records.jobs.get(id));
        jobs.filter_map(move |job| Some((job, job.share_on(self.id)?)))
    }

    /// A core that jobs share counts once. A job that waits for its time slice keeps its cores, but one that was
    /// suspended by hand does not.
    fn count_allocated_cpus(self) -> u32 {
        let active = self.shares().filter(|(job, _)| !job.suspended_by_hand);
        let cores: Bits = active
            .flat_map(|(_, share)| share.held.cores.iter())
            .collect();
        cores.len() * self.kind.cpus_per_core()
    }

    pub fn allocated_memory(self) -> u64 {
        self.shares().map(|(_, share)| share.held.memory_mb).sum()
    }

    /// Nothing is measured: this is what is not allocated.
    pub fn free_memory(self) -> u64 {
        self.kind.memory_mb.saturating_sub(self.allocated_memory())
    }

    pub fn is_completing(self) -> bool {
        self.record.completing > 0
    }

    pub fn is_busy(self) -> bool {
        matches!(self.base, Base::Allocated | Base::Mixed) || self.is_completing()
    }

    pub fn is_out_of_service(self) -> bool {
        self.record.drain || self.base == Base::Down
    }

    pub fn in_maintenance(self) -> bool {
        self.reservation
            .is_some_and(|reservation| reservation.has_flag("MAINT"))
    }

    pub fn is_planned(self) -> bool {
        let rule = if self.allocated_cpus == 0 {
            rules::PLANNED_NODE_STATE
        } else {
            rules::MIXED_NODE_PLANNED
        };
        self.record.planned && self.view.has(rule)
    }

    /// Each flag that is set, with Slurm's bit for it.
    pub fn flags(self) -> impl Iterator<Item = (&'static str, i64)> {
        let flags = [
            ("COMPLETING", 0x400, self.is_completing()),
            ("DRAIN", 0x200, self.record.drain),
            ("MAINTENANCE", 0x8000, self.in_maintenance()),
            ("RESERVED", 0x20, self.reservation.is_some()),
            ("NOT_RESPONDING", 0x800, self.record.not_responding),
            ("PLANNED", 0x20_0000, self.is_planned()),
        ];
        flags
            .into_iter()
            .filter(|(.., is_set)| *is_set)
            .map(|(name, bit, _)| (name, bit))
    }

    pub fn state_number(self) -> i64 {
        self.base as i64 + self.flags().map(|(_, bit)| bit).sum::<i64>()
    }

    /// `MIXED+DRAIN`.
    pub fn complete_state(self) -> String {
        let base = match self.base {
            Base::Down => "DOWN",
            Base::Idle => "IDLE",
            Base::Allocated => "ALLOCATED",
            Base::Mixed => "MIXED",
            Base::Future => "FUTURE",
        };
        [base]
            .into_iter()
            .chain(self.flags().map(|(name, _)| name))
            .join("+")
    }

    /// The one word that `sinfo` has for it, in its long and short forms, and the mark that follows either.
    pub fn state(self) -> ([&'static str; 2], &'static str) {
        let silence = if self.record.not_responding { "*" } else { "" };
        let mark = if self.in_maintenance() { "$" } else { silence };
        let mark_or = |applies: bool, own| {
            if applies && mark.is_empty() {
                own
            } else {
                mark
            }
        };
        match self.base {
            _ if self.record.drain && self.is_busy() => (["draining", "drng"], mark),
            _ if self.record.drain => (["drained", "drain"], mark),
            Base::Down => (["down", "down"], mark),
            Base::Allocated => (["allocated", "alloc"], mark_or(self.is_completing(), "+")),
            Base::Idle if self.in_maintenance() => (["maint", "maint"], silence),
            _ if self.is_completing() => (["completing", "comp"], mark),
            Base::Mixed => (["mixed", "mix"], mark_or(self.is_planned(), "-")),
            Base::Future => (["future", "futr"], mark),
            Base::Idle if self.reservation.is_some() && mark.is_empty() => {
                (["reserved", "resv"], "")
            }
            Base::Idle if self.is_planned() && mark.is_empty() => (["planned", "plnd"], ""),
            Base::Idle => (["idle", "idle"], mark),
        }
    }

    pub fn features(self) -> String {
        or_null(self.record.features.join(","))
    }

    /// `gpu:a100:4(S:0-1)`.
    pub fn gres(self) -> String {
        let show = |gres: &Gres| {
            let devices = self
                .kind
                .gpus
                .iter()
                .filter(|gpu| gres.name == "gpu" && is_of(gres, &gpu.model));
            let cores = devices
                .filter_map(|gpu| gpu.cores.as_ref())
                .flat_map(Bits::iter);
            let sockets: Bits = cores
                .map(|core| core / self.kind.cores_per_socket)
                .collect();
            let near = if sockets.is_empty() {
                String::new()
            } else {
                format!("(S:{sockets})")
            };
            format!("{}:{}{near}", gres_name(gres), gres.count)
        };
        or_null(self.kind.gres.iter().map(show).join(","))
    }

    /// `gpu:a100:2(IDX:0-1)`. Empty on a node that has no GRES, where the release leaves them out.
    pub fn used_gres(self) -> String {
        let mut gpus = Bits::new();
        self.shares()
            .for_each(|(_, share)| gpus.insert_all(&share.held.gpus));
        let show = |gres: &Gres| {
            let model = gres.model.as_deref();
            let count: u64 = self
                .shares()
                .map(|(_, own)| gres_held(self.view, self.id, own, &gres.name, model))
                .sum();
            let has_details = self
                .kind
                .gpus
                .iter()
                .any(|gpu| gpu.model.is_some() || gpu.cores.is_some());
            if gres.name != "gpu" || !has_details {
                return format!("{}:{count}", gres_name(gres));
            }
            let own: Bits = gpus
                .iter()
                .filter(|&gpu| is_of(gres, &self.kind.gpus[gpu as usize].model))
                .collect();
            let is_bare = model.is_some() || self.view.has(rules::FIELDS_OF_25_05);
            let name = if is_bare {
                gres_name(gres)
            } else {
                "gpu:(null)".into()
            };
            format!(
                "{name}:{count}(IDX:{})",
                super::view::or(own.to_string(), "N/A")
            )
        };
        let is_absent = |name: &&String| self.kind.gres.iter().all(|gres| gres.name != **name);
        let types = self
            .view
            .config
            .settings
            .gres_types
            .iter()
            .filter(|_| !self.view.has(rules::FIELDS_OF_23_11));
        self.kind
            .gres
            .iter()
            .map(show)
            .chain(types.filter(is_absent).map(|name| format!("{name}:0")))
            .join(",")
    }
}

fn is_of(gres: &Gres, model: &Option<String>) -> bool {
    gres.model.is_none() || gres.model == *model
}

pub fn gres_name(gres: &Gres) -> String {
    gres.model
        .as_ref()
        .map_or(gres.name.clone(), |model| format!("{}:{model}", gres.name))
}

/// How much of a GRES a node has.
pub fn gres_count(kind: &NodeKind, name: &str, model: Option<&str>) -> u64 {
    let fits =
        |gres: &&Gres| gres.name == name && (model.is_none() || gres.model.as_deref() == model);
    kind.gres.iter().filter(fits).map(|gres| gres.count).sum()
}

pub fn partition_state(partition: &Partition) -> &'static str {
    match partition.state {
        PartitionState::Up => "UP",
        PartitionState::Down => "DOWN",
        PartitionState::Drain => "DRAIN",
        PartitionState::Inactive => "INACTIVE",
    }
}

pub fn over_subscribe(view: &View, partition: &Partition) -> String {
    match partition.over_subscribe {
        OverSubscribe::No => "NO".into(),
        OverSubscribe::Exclusive if view.has(rules::FIELDS_OF_26_05) => "NO".into(),
        OverSubscribe::Exclusive => "EXCLUSIVE".into(),
        OverSubscribe::Yes(jobs) => format!("YES:{jobs}"),
        OverSubscribe::Force(jobs) => format!("FORCE:{jobs}"),
    }
}

/// A partition's own mode, or else the cluster's.
pub fn preempt_mode(view: &View, own: Option<PreemptMode>) -> String {
    let cluster = &view.config.settings.preempt;
    match (own.unwrap_or(cluster.mode), own.is_none() && cluster.gang) {
        (PreemptMode::Off, true) => "GANG".into(),
        (mode, gang) => format!("{}{mode:?}", if gang { "GANG," } else { "" }).to_uppercase(),
    }
}
