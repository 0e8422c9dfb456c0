//! One `Key=value` of a `PartitionName` line, or of `scontrol create` or `update`, as a typed change.

use std::time::Duration;

use super::entry::Entry;
use super::keys;
use super::tres_weights::TresWeights;
use super::{Config, Memory, OverSubscribe, Partition, PartitionState, PreemptMode};
use crate::base::units::Limit;
use crate::base::{InputError, NodeId, hostlist};

/// Each variant sets the field of [`Partition`] that has its name.
#[derive(Clone, Debug, PartialEq)]
pub enum PartitionChange {
    Nodes {
        nodes: Vec<NodeId>,
        node_sets: Vec<String>,
    },
    /// The caller takes the mark from the partition that had it.
    Default(bool),
    Hidden(bool),
    State(PartitionState),
    DefaultTime(Option<Limit>),
    MaxTime(Limit),
    OverTimeLimit(Option<Limit>),
    MinNodes(u32),
    MaxNodes(Option<u32>),
    MaxCpusPerNode(Option<u32>),
    DefMemPerCpu(Option<u64>),
    DefMemPerNode(Option<u64>),
    MaxMemPerCpu(Option<u64>),
    MaxMemPerNode(Option<u64>),
    DefCpuPerGpu(Option<u32>),
    DefMemPerGpu(Option<u64>),
    OverSubscribe(OverSubscribe),
    /// The old key, which sets both the tier and the job factor.
    Priority(u32),
    PriorityTier(u32),
    PriorityJobFactor(u32),
    PreemptMode(Option<PreemptMode>),
    GraceTime(Duration),
    LeastLoaded(bool),
    Qos(Option<String>),
    AllowAccounts(Vec<String>),
    DenyAccounts(Vec<String>),
    AllowQos(Vec<String>),
    DenyQos(Vec<String>),
    AllowGroups(Vec<String>),
    AllocNodes(Option<String>),
    RootOnly(bool),
    DisableRootJobs(bool),
    ExclusiveUser(bool),
    BillingWeights(TresWeights),
    /// A key that changes nothing that dryrack keeps.
    Nothing,
}

/// Why a `Key=value` is no change. scontrol has words of its own for the first three.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum PartitionChangeError {
    UnknownKey,
    UnknownState,
    UnknownNode,
    NotEmulated(&'static str),
    /// A value that cannot be read.
    Other(InputError),
}

impl PartitionChange {
    /// Reads what was typed after `scontrol create` or `scontrol update`. The key may be in any letter case.
    pub fn parse(key: &str, value: &str, config: &Config) -> Result<Self, PartitionChangeError> {
        let key = keys::PARTITION
            .find(key)
            .ok_or(PartitionChangeError::UnknownKey)?;
        if keys::PARTITION.unemulated(key, value).is_some() {
            return Err(PartitionChangeError::NotEmulated(key));
        }
        if key == "Nodes" {
            let nodes = match value {
                "" => Vec::new(),
                list => config
                    .resolve(list)
                    .ok_or(PartitionChangeError::UnknownNode)?,
            };
            return Ok(Self::of_nodes(nodes, value, config));
        }
        Self::read(&Entry::new(key, value, None)).map_err(|error| match key {
            "State" => PartitionChangeError::UnknownState,
            _ => PartitionChangeError::Other(error),
        })
    }

    /// `nodes` are those that `list` names.
    pub(super) fn of_nodes(mut nodes: Vec<NodeId>, list: &str, config: &Config) -> Self {
        nodes.sort_unstable();
        nodes.dedup();
        let mut node_sets = Vec::new();
        for item in hostlist::items(list) {
            if item.eq_ignore_ascii_case("ALL") {
                node_sets.push("ALL".to_owned());
            } else if config.node_sets.contains_key(item) {
                node_sets.push(item.to_owned());
            }
        }
        Self::Nodes { nodes, node_sets }
    }

    /// Reads any key but `Nodes`.
    pub(super) fn read(entry: &Entry) -> Result<Self, InputError> {
        let is = |word: &str| entry.value.eq_ignore_ascii_case(word);
        let allowed = || if is("ALL") { Vec::new() } else { entry.list() };
        Ok(match entry.key {
            "AllowAccounts" => Self::AllowAccounts(allowed()),
            "AllowGroups" => Self::AllowGroups(allowed()),
            "AllocNodes" if is("ALL") || is("") => Self::AllocNodes(None),
            "AllocNodes" => Self::AllocNodes(Some(entry.value.clone())),
            "RootOnly" => Self::RootOnly(entry.yes()?),
            "DisableRootJobs" => Self::DisableRootJobs(entry.yes()?),
            "ExclusiveUser" => Self::ExclusiveUser(entry.yes()?),
            "Exclusive" if is("USER") => Self::ExclusiveUser(true),
            "AllowQos" => Self::AllowQos(allowed()),
            "DenyAccounts" => Self::DenyAccounts(entry.list()),
            "DenyQos" => Self::DenyQos(entry.list()),
            "Default" => Self::Default(entry.yes()?),
            "Hidden" => Self::Hidden(entry.yes()?),
            "LLN" => Self::LeastLoaded(entry.yes()?),
            "DefaultTime" if is("NONE") => Self::DefaultTime(None),
            "DefaultTime" => Self::DefaultTime(Some(entry.limit()?.whole_minutes())),
            "MaxTime" => Self::MaxTime(entry.limit()?.whole_minutes()),
            "OverTimeLimit" if is("NONE") => Self::OverTimeLimit(None),
            "OverTimeLimit" => Self::OverTimeLimit(Some(entry.limit()?)),
            "GraceTime" => Self::GraceTime(entry.seconds()?),
            "DefCpuPerGPU" => Self::DefCpuPerGpu(Some(entry.short()?).filter(|&cpus| cpus > 0)),
            "DefMemPerGPU" => Self::DefMemPerGpu(entry.memory()?),
            "DefMemPerCPU" => Self::DefMemPerCpu(entry.memory()?),
            "DefMemPerNode" => Self::DefMemPerNode(entry.memory()?),
            "MaxMemPerCPU" => Self::MaxMemPerCpu(entry.memory()?),
            "MaxMemPerNode" => Self::MaxMemPerNode(entry.memory()?),
            "MaxCPUsPerNode" => Self::MaxCpusPerNode(entry.ceiling()?),
            "MaxNodes" => Self::MaxNodes(entry.ceiling()?),
            "MinNodes" => Self::MinNodes(entry.count()?),
            "OverSubscribe" | "Shared" => Self::OverSubscribe(over_subscribe(entry)?),
            "Exclusive" if is("NODE") => Self::OverSubscribe(OverSubscribe::Exclusive),
            "PreemptMode" => Self::PreemptMode(entry.preempt_mode()?),
            "Priority" => Self::Priority(entry.short()?),
            "PriorityJobFactor" => Self::PriorityJobFactor(entry.short()?),
            "PriorityTier" => Self::PriorityTier(entry.short()?),
            "QOS" if entry.value.is_empty() || entry.value == "N/A" => Self::Qos(None),
            "QOS" => Self::Qos(Some(entry.value.clone())),
            "State" => Self::State(state(entry)?),
            "TRESBillingWeights" => Self::BillingWeights(entry.tres_weights()?),
            _ => Self::Nothing,
        })
    }
}

impl Partition {
    pub fn apply(&mut self, change: PartitionChange) {
        use PartitionChange as Change;
        match change {
            Change::Nodes { nodes, node_sets } => {
                self.nodes = nodes;
                self.node_sets = node_sets;
            }
            Change::Default(default) => self.default = default,
            Change::Hidden(hidden) => self.hidden = hidden,
            Change::State(state) => self.state = state,
            Change::DefaultTime(limit) => self.default_time = limit,
            Change::MaxTime(limit) => self.max_time = limit,
            Change::OverTimeLimit(limit) => self.over_time_limit = limit,
            Change::MinNodes(count) => self.min_nodes = count,
            Change::MaxNodes(count) => self.max_nodes = count,
            Change::MaxCpusPerNode(count) => self.max_cpus_per_node = count,
            Change::DefMemPerCpu(size) => self.default_memory = size.map(Memory::PerCpu),
            Change::DefMemPerNode(size) => set_per_node(&mut self.default_memory, size),
            Change::MaxMemPerCpu(size) => self.max_memory = size.map(Memory::PerCpu),
            Change::MaxMemPerNode(size) => set_per_node(&mut self.max_memory, size),
            Change::DefCpuPerGpu(count) => self.job_defaults.cpus_per_gpu = count,
            Change::DefMemPerGpu(size) => self.job_defaults.memory_per_gpu = size,
            Change::OverSubscribe(sharing) => self.over_subscribe = sharing,
            Change::Priority(priority) => {
                self.priority_tier = priority;
                self.priority_job_factor = priority;
            }
            Change::PriorityTier(tier) => self.priority_tier = tier,
            Change::PriorityJobFactor(factor) => self.priority_job_factor = factor,
            Change::PreemptMode(mode) => self.preempt_mode = mode,
            Change::GraceTime(span) => self.grace_time = span,
            Change::LeastLoaded(least_loaded) => self.least_loaded = least_loaded,
            Change::Qos(name) => self.qos = name,
            Change::AllowAccounts(names) => self.allow_accounts = names,
            Change::DenyAccounts(names) => self.deny_accounts = names,
            Change::AllowQos(names) => self.allow_qos = names,
            Change::DenyQos(names) => self.deny_qos = names,
            Change::AllowGroups(names) => self.allow_groups = names,
            Change::AllocNodes(hosts) => self.alloc_nodes = hosts,
            Change::RootOnly(root_only) => self.root_only = root_only,
            Change::DisableRootJobs(disable) => self.disable_root_jobs = Some(disable),
            Change::ExclusiveUser(exclusive) => self.exclusive_user = exclusive,
            Change::BillingWeights(weights) => self.billing_weights = weights,
            Change::Nothing => {}
        }
    }
}

/// No amount for a node leaves an amount for a CPU as it is.
fn set_per_node(memory: &mut Option<Memory>, megabytes: Option<u64>) {
    if megabytes.is_some() || !matches!(memory, Some(Memory::PerCpu(_))) {
        *memory = megabytes.map(Memory::PerNode);
    }
}

fn state(entry: &Entry) -> Result<PartitionState, InputError> {
    let states = [
        ("UP", PartitionState::Up),
        ("DOWN", PartitionState::Down),
        ("DRAIN", PartitionState::Drain),
        ("INACTIVE", PartitionState::Inactive),
    ];
    entry.choose(&entry.value, &states)
}

fn over_subscribe(entry: &Entry) -> Result<OverSubscribe, InputError> {
    let (word, jobs) = entry.value.split_once(':').unwrap_or((&entry.value, "4"));
    let jobs = jobs
        .parse::<u16>()
        .map_err(|_| entry.invalid("the count of jobs is not a small number"))?;
    let jobs = u32::from(jobs.max(1));
    let yes = match jobs {
        1 => OverSubscribe::No,
        _ => OverSubscribe::Yes(jobs),
    };
    let choices = [
        ("NO", OverSubscribe::No),
        ("YES", yes),
        ("FORCE", OverSubscribe::Force(jobs)),
        ("EXCLUSIVE", OverSubscribe::Exclusive),
    ];
    entry.choose(word, &choices)
}
