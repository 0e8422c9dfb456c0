//! What `sinfo` can say of a group of nodes.

use itertools::{Itertools, MinMaxResult};

use super::super::format::{Catalogue, Field};
use super::super::job::clock_or;
use super::super::node::{NodeView, over_subscribe, partition_state, preempt_mode};
use super::super::view::{View, or, or_null, shown};
use super::Group;
use crate::base::units::short_clock;
use crate::config::Partition;
use crate::release::rules::*;
use Value::{Each, OfPartition, Range, Size, Whole};

#[derive(Clone, Copy)]
pub enum Value {
    /// Partitions that differ in it get lines of their own.
    OfPartition(fn(&View, &Partition) -> String),
    /// So do nodes. The text is for a partition that has none to show.
    Each(fn(NodeView) -> String, &'static str),
    /// Shown as `least+` where nodes differ, unless `--exact` parts them.
    Size(fn(NodeView) -> u64),
    /// The same, as `least-most`.
    Range(fn(NodeView) -> u64),
    /// Something of the whole group.
    Whole(fn(&Group) -> String),
    /// Sockets, cores and threads.
    Geometry,
}

const GEOMETRY: [fn(NodeView) -> u64; 3] = [
    |n| n.kind.sockets.into(),
    |n| n.kind.cores_per_socket.into(),
    |n| n.kind.threads.into(),
];

impl Value {
    pub fn of_partition(self, view: &View, partition: &Partition) -> Option<String> {
        if let OfPartition(value) = self {
            Some(value(view, partition))
        } else {
            None
        }
    }

    /// What a node must have in common with others to share their line.
    pub fn of_node(self, node: NodeView, exact: bool) -> Option<String> {
        match self {
            Each(value, _) => Some(value(node)),
            Size(value) | Range(value) if exact => Some(value(node).to_string()),
            Self::Geometry if exact => Some(GEOMETRY.iter().map(|count| count(node)).join(":")),
            _ => None,
        }
    }

    pub fn of(self, group: &Group) -> String {
        match self {
            OfPartition(value) => {
                value(group.view, &group.view.records.partitions[group.partition])
            }
            Each(value, otherwise) => shown(group.nodes.first().copied().map(value), otherwise),
            Size(value) | Range(value) => match group.nodes.iter().copied().map(value).minmax() {
                MinMaxResult::MinMax(least, most) if least < most && matches!(self, Size(_)) => {
                    format!("{least}+")
                }
                MinMaxResult::MinMax(least, most) if least < most => format!("{least}-{most}"),
                extremes => shown(extremes.into_option().map(|(least, _)| least), "0"),
            },
            Whole(value) => value(group),
            Self::Geometry => GEOMETRY
                .iter()
                .map(|count| Size(*count).of(group))
                .join(":"),
        }
    }
}

const fn field(
    letter: char,
    names: &'static str,
    heading: &'static str,
    value: Value,
) -> Field<Value> {
    Field::new(letter, names, heading, value)
}

pub const CATALOGUE: Catalogue<Value> = Catalogue {
    bad_letter: "Invalid node format specification: ",
    bad_name: "sinfo: error: Invalid job format specification: ",
    fields: FIELDS,
};

#[rustfmt::skip]
const FIELDS: &[Field<Value>] = &[
    field(' ', "AllocMem", "ALLOCMEM", Each(|n| n.allocated_memory().to_string(), "0")),
    field('S', "AllocNodes", "ALLOCNODES", Whole(|_| "all".into())),
    field('a', "Available", "AVAIL", OfPartition(|_, p| partition_state(p).to_lowercase())),
    field('V', "Cluster", "CLUSTER", Whole(|_| "N/A".into())),
    field(' ', "Comment", "COMMENT", Whole(|_| "(null)".into())),
    field('Y', "Cores", "CORES", Size(GEOMETRY[1])),
    field('c', "CPUs", "CPUS", Size(|n| n.kind.cpus.into())),
    field('O', "CPUsLoad", "CPU_LOAD", Whole(|_| "0.00".into())),
    field('C', "CPUsState", "CPUS(A/I/O/T)", Whole(cpu_counts)),
    field('L', "DefaultTime", "DEFAULTTIME", OfPartition(default_time)),
    field('d', "Disk", "TMP_DISK", Size(|n| n.kind.tmp_disk_mb)),
    field(' ', "Extra", "EXTRA", Whole(|_| "(null)".into())).under(FIELDS_OF_21_08),
    field('f', "Features", "AVAIL_FEATURES", Each(|n| n.features(), "(null)")),
    field('b', "features_act", "ACTIVE_FEATURES", Each(|n| n.features(), "(null)")),
    field('e', "FreeMem", "FREE_MEM", Range(|n| n.free_memory())),
    field('G', "Gres", "GRES", Each(|n| n.gres(), "(null)")),
    field(' ', "GresUsed", "GRES_USED", Each(|n| or_null(n.used_gres()), "(null)")),
    field('g', "Groups", "GROUPS", OfPartition(|_, p| or(p.allow_groups.join(","), "all"))),
    field('B', "MaxCPUsPerNode", "MAX_CPUS_PER_NODE", OfPartition(|_, p| shown(p.max_cpus_per_node, "UNLIMITED"))),
    field('m', "Memory", "MEMORY", Size(|n| n.kind.memory_mb)),
    field('o', "NodeAddr", "NODE_ADDR", Each(|n| n.view.name(n.id).into(), "")),
    field('A', "NodeAI", "NODES(A/I)", Whole(|g| node_counts(g)[..2].iter().join("/"))),
    field('F', "NodeAIOT", "NODES(A/I/O/T)", Whole(|g| node_counts(g).iter().join("/"))),
    field('n', "NodeHost", "HOSTNAMES", Each(|n| n.view.name(n.id).into(), "")),
    field('N', "NodeList", "NODELIST", Whole(|g| g.view.hosts(&g.nodes.iter().map(|n| n.id).collect_vec()))),
    field('D', "Nodes", "NODES", Whole(|g| g.nodes.len().to_string())),
    field('h', "OverSubscribe Share", "OVERSUBSCRIBE", OfPartition(over_subscribe)),
    field('P', "Partition", "PARTITION", OfPartition(|_, p| p.name.clone() + if p.default { "*" } else { "" })),
    field('R', "PartitionName", "PARTITION", OfPartition(|_, p| p.name.clone())),
    field(' ', "Port", "PORT", Whole(|_| "6818".into())),
    field('M', "PreemptMode", "PREEMPT_MODE", OfPartition(|v, p| preempt_mode(v, p.preempt_mode))),
    field('I', "PriorityJobFactor", "PRIO_JOB_FACTOR", OfPartition(|_, p| p.priority_job_factor.to_string())),
    field('p', "PriorityTier", "PRIO_TIER", OfPartition(|_, p| p.priority_tier.to_string())),
    field('E', "Reason", "REASON", Each(|n| shown(n.record.reason.as_ref().map(|it| &it.text), "none"), "none")),
    field('i', "Reservation", "RESERVATION", Each(|n| shown(n.reservation.map(|it| &it.name), ""), "")).under(FIELDS_OF_23_11),
    field('r', "Root", "ROOT", Whole(|_| "no".into())),
    field('s', "Size", "JOB_SIZE", OfPartition(job_size)),
    field('z', "SocketCoreThread", "S:C:T", Value::Geometry),
    field('X', "Sockets", "SOCKETS", Size(GEOMETRY[0])),
    field('t', "StateCompact", "STATE", Each(|n| state(n, 1), "n/a")),
    field(' ', "StateComplete", "STATECOMPLETE", Each(|n| n.complete_state().to_lowercase(), "n/a")).under(FIELDS_OF_21_08),
    field('T', "StateLong", "STATE", Each(|n| state(n, 0), "n/a")),
    field('Z', "Threads", "THREADS", Size(GEOMETRY[2])),
    field('l', "Time", "TIMELIMIT", OfPartition(|_, p| clock_or(p.max_time, short_clock, "infinite"))),
    field('H', "TimeStamp", "TIMESTAMP", Each(reason_time, "Unknown")),
    field('u', "User", "USER", Each(|n| shown(n.record.reason.as_ref().map(|it| &it.user), "Unknown"), "Unknown")),
    field('U', "UserLong", "USER", Each(reason_user, "Unknown")),
    field('v', "Version", "VERSION", Whole(|g| g.view.config.release.to_string())),
    field('w', "Weight", "WEIGHT", Range(|n| n.record.weight.into())),
];

fn default_time(_: &View, partition: &Partition) -> String {
    shown(
        partition
            .default_time
            .map(|limit| clock_or(limit, short_clock, "infinite")),
        "n/a",
    )
}

fn job_size(_: &View, partition: &Partition) -> String {
    match (partition.min_nodes.max(1), partition.max_nodes) {
        (least, Some(most)) if least == most => least.to_string(),
        (least, most) => format!("{least}-{}", shown(most, "infinite")),
    }
}

fn state(node: NodeView, form: usize) -> String {
    let (words, mark) = node.state();
    [words[form], mark].concat()
}

fn reason_time(node: NodeView) -> String {
    node.view.date_or(
        node.record.reason.as_ref().map(|reason| reason.time),
        "Unknown",
    )
}

fn reason_user(node: NodeView) -> String {
    let caller = &node.view.cx.user;
    let with_uid = |name: &String| {
        format!(
            "{name}({})",
            if *name == caller.name { caller.uid } else { 0 }
        )
    };
    shown(
        node.record
            .reason
            .as_ref()
            .map(|reason| with_uid(&reason.user)),
        "Unknown",
    )
}

/// Allocated, idle, other, and all.
fn node_counts(group: &Group) -> [usize; 4] {
    let busy = group.nodes.iter().filter(|node| node.is_busy()).count();
    let other = group
        .nodes
        .iter()
        .filter(|node| !node.is_busy() && node.is_out_of_service())
        .count();
    [
        busy,
        group.nodes.len() - busy - other,
        other,
        group.nodes.len(),
    ]
}

fn cpu_counts(group: &Group) -> String {
    let mut counts = [0_u64; 4];
    for node in &group.nodes {
        counts[0] += u64::from(node.allocated_cpus);
        counts[1 + usize::from(node.is_out_of_service())] +=
            u64::from(node.kind.cpus - node.allocated_cpus);
        counts[3] += u64::from(node.kind.cpus);
    }
    counts.iter().join("/")
}
