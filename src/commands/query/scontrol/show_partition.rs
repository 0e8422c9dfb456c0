//! `scontrol show partition`.

use itertools::Itertools;

use super::super::Outcome;
use super::super::node::{over_subscribe, partition_state, preempt_mode};
use super::super::view::{View, clock_or, minutes, or, or_null, shown};
use super::page::{Page, Record};
use crate::base::units::full_clock;
use crate::config::{JobDefaults, Memory};
use crate::release::rules;
use crate::views::PartitionInfo;

pub fn partitions(view: &View, name: Option<&str>, page: &mut Page) -> Outcome {
    for partition in view.partitions() {
        if name.is_none_or(|name| partition.name == name)
            && (page.shows_hidden || partition.is_listed())
        {
            page.add([limits(view, partition), resources(view, partition)].concat());
        }
    }
    page.finish("Partition", name)
}

fn limits(view: &View, partition: PartitionInfo) -> Record {
    let limit = |limit| clock_or(limit, full_clock, "UNLIMITED");
    vec![
        format!("PartitionName={}", partition.name),
        format!(
            "{} {} {}",
            access("Groups", &partition.allow_groups, &[]),
            access(
                "Accounts",
                &partition.allow_accounts,
                &partition.deny_accounts
            ),
            access("Qos", &partition.allow_qos, &partition.deny_qos)
        ),
        format!(
            "AllocNodes={} Default={} QoS={}",
            shown(partition.alloc_nodes.as_ref(), "ALL"),
            yes_or_no(partition.default),
            shown(partition.qos.as_ref(), "N/A")
        ),
        format!(
            "DefaultTime={} DisableRootJobs={} {} GraceTime={} Hidden={}",
            shown(partition.default_time.map(limit), "NONE"),
            yes_or_no(partition.disables_root_jobs()),
            exclusive(view, partition),
            partition.grace_time.as_secs(),
            yes_or_no(partition.hidden)
        ),
        format!(
            "MaxNodes={} MaxTime={} MinNodes={} LLN={} MaxCPUsPerNode={}{}",
            shown(partition.max_nodes, "UNLIMITED"),
            limit(partition.max_time),
            partition.min_nodes,
            yes_or_no(partition.least_loaded),
            shown(partition.max_cpus_per_node, "UNLIMITED"),
            view.under(
                rules::PARTITION_SHOWS_CPUS_PER_SOCKET,
                " MaxCPUsPerSocket=UNLIMITED"
            )
        ),
    ]
}

fn resources(view: &View, partition: PartitionInfo) -> Record {
    let mut lines = Vec::new();
    let sets = partition.shown_node_sets().join(",");
    if !sets.is_empty() {
        lines.push(format!("NodeSets={sets}"));
    }
    let over_time = partition
        .over_time_limit
        .map(|limit| clock_or(limit, minutes, "UNLIMITED"));
    let memory = memory_settings(partition.default_memory, partition.max_memory);
    lines.extend([
        format!("Nodes={}", or_null(view.hosts(&partition.nodes))),
        format!(
            "PriorityJobFactor={} PriorityTier={} RootOnly={} ReqResv=NO OverSubscribe={}",
            partition.priority_job_factor,
            partition.priority_tier,
            yes_or_no(partition.root_only),
            over_subscribe(partition)
        ),
        format!(
            "OverTimeLimit={} PreemptMode={}",
            shown(over_time, "NONE"),
            preempt_mode(partition.preemption())
        ),
        format!(
            "State={} TotalCPUs={} TotalNodes={} SelectTypeParameters=NONE",
            partition_state(partition),
            partition.total_cpus(),
            partition.nodes.len()
        ),
        format!("JobDefaults={}", job_defaults(partition.job_defaults)),
        memory
            .iter()
            .map(|(key, value)| format!("{key}={value}"))
            .join(" "),
    ]);
    if view.has(rules::PARTITION_SHOWS_TRES) {
        lines.push(format!("TRES={}", or_null(view.tres(&partition.tres()))));
    }
    if !partition.billing_weights.is_empty() {
        lines.push(format!(
            "TRESBillingWeights={}",
            partition.billing_weights.text
        ));
    }
    lines
}

fn yes_or_no(is_so: bool) -> &'static str {
    if is_so { "YES" } else { "NO" }
}

/// A list of those who are allowed hides any list of those who are denied.
fn access(what: &str, allowed: &[String], denied: &[String]) -> String {
    if allowed.is_empty() && !denied.is_empty() {
        format!("Deny{what}={}", denied.join(","))
    } else {
        format!("Allow{what}={}", or(allowed.join(","), "ALL"))
    }
}

fn exclusive(view: &View, partition: PartitionInfo) -> String {
    if !view.has(rules::EXCLUSIVE_SHOWN_APART) {
        let topology = view.under(rules::PARTITION_SHOWS_EXCLUSIVE_TOPO, " ExclusiveTopo=NO");
        format!(
            "ExclusiveUser={}{topology}",
            yes_or_no(partition.exclusive_user)
        )
    } else if partition.is_exclusive() {
        "Exclusive=NODE".into()
    } else if partition.exclusive_user {
        "Exclusive=USER".into()
    } else {
        "Exclusive=NO".into()
    }
}

/// The keys and values of `DefMemPer...` and `MaxMemPer...`, which the cluster has too.
pub fn memory_settings(default: Option<Memory>, most: Option<Memory>) -> [(String, String); 2] {
    [("Def", default), ("Max", most)].map(|(prefix, memory)| match memory {
        Some(Memory::PerCpu(size)) => (format!("{prefix}MemPerCPU"), size.to_string()),
        Some(Memory::PerNode(size)) if size > 0 => {
            (format!("{prefix}MemPerNode"), size.to_string())
        }
        _ => (format!("{prefix}MemPerNode"), "UNLIMITED".into()),
    })
}

pub fn job_defaults(defaults: JobDefaults) -> String {
    let cpus = defaults
        .cpus_per_gpu
        .map(|cpus| format!("DefCpuPerGPU={cpus}"));
    let memory = defaults
        .memory_per_gpu
        .map(|size| format!("DefMemPerGPU={size}"));
    or_null([cpus, memory].iter().flatten().join(","))
}
