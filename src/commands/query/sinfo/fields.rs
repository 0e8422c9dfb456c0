//! What `sinfo` can say of a group of nodes.

use itertools::{Itertools, MinMaxResult};

use super::super::format::{Catalogue, Field};
use super::super::node::{
    complete_state, features, gres, gres_used, over_subscribe, partition_state, preempt_mode,
};
use super::super::view::{View, clock_or, or, or_null, shown};
use crate::base::units::short_clock;
use crate::release::since;
use crate::views::{NodeInfo, PartitionInfo};
use Value::{Each, Geometry, OfPartition, Range, Size, Whole};

/// The nodes that share one line.
pub struct Group<'a> {
    pub view: &'a View<'a>,
    /// The first partition that they were found in, and its position among all.
    pub partition: PartitionInfo<'a>,
    pub position: usize,
    pub nodes: Vec<NodeInfo<'a>>,
}

/// Whether nodes of different sizes may share a line.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Sizes {
    Merged,
    /// `--exact`.
    Exact,
}

type Count = fn(NodeInfo) -> u64;

/// How a field gets its text, which also decides what may share a line.
#[derive(Clone, Copy)]
pub enum Value {
    /// Partitions that differ in it get lines of their own.
    OfPartition(fn(PartitionInfo) -> String),
    /// So do nodes. The text is for a partition that has none to show.
    Each(fn(&View, NodeInfo) -> String, &'static str),
    /// Shown as `least+` where nodes differ, unless `--exact` parts them.
    Size(Count),
    /// The same, as `least-most`.
    Range(Count),
    /// Something of the whole group.
    Whole(fn(&Group) -> String),
    /// Sockets, cores and threads.
    Geometry,
}

const SOCKETS: Count = |node| node.kind.sockets.into();
const CORES: Count = |node| node.kind.cores_per_socket.into();
const THREADS: Count = |node| node.kind.threads.into();
const GEOMETRY: [Count; 3] = [SOCKETS, CORES, THREADS];

impl Value {
    /// What a partition must have in common with others to share their line.
    pub fn of_partition(self, partition: PartitionInfo) -> Option<String> {
        match self {
            OfPartition(value) => Some(value(partition)),
            _ => None,
        }
    }

    /// The same for a node.
    pub fn of_node(self, view: &View, node: NodeInfo, sizes: Sizes) -> Option<String> {
        match (self, sizes) {
            (Each(value, _), _) => Some(value(view, node)),
            (Size(count) | Range(count), Sizes::Exact) => Some(count(node).to_string()),
            (Geometry, Sizes::Exact) => Some(GEOMETRY.iter().map(|count| count(node)).join(":")),
            _ => None,
        }
    }

    pub fn of(self, group: &Group) -> String {
        match self {
            OfPartition(value) => value(group.partition),
            Each(value, otherwise) => match group.nodes.first() {
                Some(&node) => value(group.view, node),
                None => otherwise.into(),
            },
            Size(count) => match extremes(group, count) {
                (least, most) if least < most => format!("{least}+"),
                (only, _) => only.to_string(),
            },
            Range(count) => match extremes(group, count) {
                (least, most) if least < most => format!("{least}-{most}"),
                (only, _) => only.to_string(),
            },
            Whole(value) => value(group),
            Geometry => GEOMETRY
                .iter()
                .map(|&count| Size(count).of(group))
                .join(":"),
        }
    }
}

fn extremes(group: &Group, count: Count) -> (u64, u64) {
    let counts: MinMaxResult<u64> = group.nodes.iter().copied().map(count).minmax();
    counts.into_option().unwrap_or((0, 0))
}

type NodeField = Field<Value>;

pub const CATALOGUE: Catalogue<Value> = Catalogue {
    command: "sinfo",
    bad_letter: "Invalid node format specification: ",
    bad_name: "sinfo: error: Invalid job format specification: ",
    fields: FIELDS,
};

#[rustfmt::skip]
const FIELDS: &[NodeField] = &[
    NodeField::new(' ', "AllocMem", "ALLOCMEM", Each(|_, n| n.alloc_memory_mb().to_string(), "0")),
    NodeField::new('S', "AllocNodes", "ALLOCNODES", OfPartition(|p| shown(p.alloc_nodes.as_ref(), "all"))),
    NodeField::new('a', "Available", "AVAIL", OfPartition(|p| partition_state(p).to_lowercase())),
    NodeField::new('V', "Cluster", "CLUSTER", Whole(|_| "N/A".into())),
    NodeField::new(' ', "Comment", "COMMENT", Whole(|_| "(null)".into())),
    NodeField::new('Y', "Cores", "CORES", Size(CORES)),
    NodeField::new('c', "CPUs", "CPUS", Size(|n| n.kind.cpus.into())),
    NodeField::new('O', "CPUsLoad", "CPU_LOAD", Whole(|_| "0.00".into())).not_emulated(),
    NodeField::new('C', "CPUsState", "CPUS(A/I/O/T)", Whole(cpu_counts)),
    NodeField::new('L', "DefaultTime", "DEFAULTTIME", OfPartition(default_time)),
    NodeField::new('d', "Disk", "TMP_DISK", Size(|n| n.kind.tmp_disk_mb)),
    NodeField::new(' ', "Extra", "EXTRA", Whole(|_| "(null)".into()))
        .under(since!("21.08.0", "sinfo -O Extra")),
    NodeField::new('f', "Features", "AVAIL_FEATURES", Each(|_, n| features(n), "(null)")),
    NodeField::new('b', "features_act", "ACTIVE_FEATURES", Each(|_, n| features(n), "(null)")),
    NodeField::new('e', "FreeMem", "FREE_MEM", Range(|n| n.free_memory_mb())).not_emulated(),
    NodeField::new('G', "Gres", "GRES", Each(|_, n| gres(n), "(null)")),
    NodeField::new(' ', "GresUsed", "GRES_USED", Each(|v, n| or_null(gres_used(v, n)), "(null)")),
    NodeField::new('g', "Groups", "GROUPS", OfPartition(|p| or(p.allow_groups.join(","), "all"))),
    NodeField::new('B', "MaxCPUsPerNode", "MAX_CPUS_PER_NODE", OfPartition(|p| shown(p.max_cpus_per_node, "UNLIMITED"))),
    NodeField::new('m', "Memory", "MEMORY", Size(|n| n.kind.memory_mb)),
    NodeField::new('o', "NodeAddr", "NODE_ADDR", Each(|_, n| n.name().into(), "")),
    NodeField::new('A', "NodeAI", "NODES(A/I)", Whole(|g| node_counts(g)[..2].iter().join("/"))),
    NodeField::new('F', "NodeAIOT", "NODES(A/I/O/T)", Whole(|g| node_counts(g).iter().join("/"))),
    NodeField::new('n', "NodeHost", "HOSTNAMES", Each(|_, n| n.name().into(), "")),
    NodeField::new('N', "NodeList", "NODELIST", Whole(node_list)).node_list(),
    NodeField::new('D', "Nodes", "NODES", Whole(|g| g.nodes.len().to_string())),
    NodeField::new('h', "OverSubscribe Share", "OVERSUBSCRIBE", OfPartition(over_subscribe)),
    NodeField::new('P', "Partition", "PARTITION", OfPartition(marked_name)),
    NodeField::new('R', "PartitionName", "PARTITION", OfPartition(|p| p.name.clone())),
    NodeField::new(' ', "Port", "PORT", Whole(|_| "6818".into())),
    NodeField::new('M', "PreemptMode", "PREEMPT_MODE", OfPartition(|p| preempt_mode(p.preemption()))),
    NodeField::new('I', "PriorityJobFactor", "PRIO_JOB_FACTOR", OfPartition(|p| p.priority_job_factor.to_string())),
    NodeField::new('p', "PriorityTier", "PRIO_TIER", OfPartition(|p| p.priority_tier.to_string())),
    NodeField::new('E', "Reason", "REASON", Each(reason_text, "none")),
    NodeField::new('i', "Reservation", "RESERVATION", Each(|_, n| shown(n.reservation(), ""), ""))
        .under(since!("23.11.0", "sinfo -O Reservation")),
    NodeField::new('r', "Root", "ROOT", OfPartition(|p| if p.root_only { "yes" } else { "no" }.into())),
    NodeField::new('s', "Size", "JOB_SIZE", OfPartition(job_size)),
    NodeField::new('z', "SocketCoreThread", "S:C:T", Geometry),
    NodeField::new('X', "Sockets", "SOCKETS", Size(SOCKETS)),
    NodeField::new('t', "StateCompact", "STATE", Each(|_, n| marked(n, n.state.summary().short_name()), "n/a")),
    NodeField::new(' ', "StateComplete", "STATECOMPLETE", Each(|_, n| complete_state(n).to_lowercase(), "n/a"))
        .under(since!("21.08.0", "sinfo -O StateComplete")),
    NodeField::new('T', "StateLong", "STATE", Each(|_, n| marked(n, n.state.summary().name()), "n/a")),
    NodeField::new('Z', "Threads", "THREADS", Size(THREADS)),
    NodeField::new('l', "Time", "TIMELIMIT", OfPartition(|p| clock_or(p.max_time, short_clock, "infinite"))),
    NodeField::new('H', "TimeStamp", "TIMESTAMP", Each(reason_time, "Unknown")),
    NodeField::new('u', "User", "USER", Each(reason_user, "Unknown")),
    NodeField::new('U', "UserLong", "USER", Each(reason_user_and_uid, "Unknown")),
    NodeField::new('v', "Version", "VERSION", Whole(|g| g.view.config.release.to_string())),
    NodeField::new('w', "Weight", "WEIGHT", Range(|n| n.weight().into())),
];

fn marked_name(partition: PartitionInfo) -> String {
    partition.name.clone() + if partition.default { "*" } else { "" }
}

fn default_time(partition: PartitionInfo) -> String {
    match partition.default_time {
        Some(limit) => clock_or(limit, short_clock, "infinite"),
        None => "n/a".into(),
    }
}

fn job_size(partition: PartitionInfo) -> String {
    let least = partition.min_nodes.max(1);
    match partition.max_nodes {
        Some(most) if least == most => least.to_string(),
        most => format!("{least}-{}", shown(most, "infinite")),
    }
}

fn marked(node: NodeInfo, state: &str) -> String {
    let mut text = state.to_owned();
    text.extend(node.state.mark());
    text
}

fn node_list(group: &Group) -> String {
    group
        .view
        .hosts(&group.nodes.iter().map(|node| node.id).collect_vec())
}

fn reason_text(_: &View, node: NodeInfo) -> String {
    shown(node.reason().map(|reason| &reason.text), "none")
}

fn reason_time(view: &View, node: NodeInfo) -> String {
    view.date_or(node.reason().map(|reason| reason.time), "Unknown")
}

fn reason_user(_: &View, node: NodeInfo) -> String {
    shown(node.reason().map(|reason| &reason.user), "Unknown")
}

/// A reason that is not the caller's is the controller's, which runs as root.
fn reason_user_and_uid(view: &View, node: NodeInfo) -> String {
    let caller = &view.cx.user;
    match node.reason() {
        Some(reason) if reason.user == caller.name => format!("{}({})", caller.name, caller.uid),
        Some(reason) => format!("{}(0)", reason.user),
        None => "Unknown".into(),
    }
}

/// Allocated, idle, other, and all.
fn node_counts(group: &Group) -> [usize; 4] {
    let states = || group.nodes.iter().map(|node| node.state);
    let all = group.nodes.len();
    let busy = states().filter(|state| state.is_busy()).count();
    let other = states()
        .filter(|state| !state.is_busy() && state.is_out_of_service())
        .count();
    [busy, all - busy - other, other, all]
}

fn cpu_counts(group: &Group) -> String {
    let [mut allocated, mut idle, mut other] = [0_u64; 3];
    for node in &group.nodes {
        allocated += u64::from(node.alloc_cpus);
        let rest = u64::from(node.kind.cpus - node.alloc_cpus);
        if node.state.is_out_of_service() {
            other += rest;
        } else {
            idle += rest;
        }
    }
    format!("{allocated}/{idle}/{other}/{}", allocated + idle + other)
}
