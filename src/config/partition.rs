//! Partitions.

use std::time::Duration;

use super::entry::Entry;
use super::keys::{self, Known};
use super::{JobDefaults, Memory, PreemptMode};
use crate::base::units::Limit;
use crate::base::{InputError, NodeId};

#[derive(Clone, Debug, Default)]
pub struct Partition {
    pub name: String,
    /// In ascending order.
    pub nodes: Vec<NodeId>,
    /// The items of `Nodes=` that are `ALL` or a `NodeSet`.
    pub node_sets: Vec<String>,
    pub default: bool,
    pub hidden: bool,
    pub state: PartitionState,
    pub default_time: Option<Limit>,
    pub max_time: Limit,
    pub over_time_limit: Option<Limit>,
    pub min_nodes: u32,
    pub max_nodes: Option<u32>,
    pub max_cpus_per_node: Option<u32>,
    pub default_memory: Option<Memory>,
    pub max_memory: Option<Memory>,
    pub job_defaults: JobDefaults,
    pub over_subscribe: OverSubscribe,
    pub priority_tier: u32,
    pub priority_job_factor: u32,
    pub preempt_mode: Option<PreemptMode>,
    pub grace_time: Duration,
    pub least_loaded: bool,
    pub qos: Option<String>,
    /// Empty lists allow all and deny none.
    pub allow_accounts: Vec<String>,
    pub deny_accounts: Vec<String>,
    pub allow_qos: Vec<String>,
    pub deny_qos: Vec<String>,
    pub allow_groups: Vec<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum PartitionState {
    #[default]
    Up,
    Down,
    Drain,
    Inactive,
}

/// How many jobs may share a core.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum OverSubscribe {
    #[default]
    No,
    Exclusive,
    Yes(u32),
    Force(u32),
}

impl Partition {
    /// A partition with Slurm's defaults and no nodes.
    pub fn named(name: &str) -> Self {
        Self {
            name: name.into(),
            priority_tier: 1,
            priority_job_factor: 1,
            ..Self::default()
        }
    }

    /// Applies one `Key=value` of a `PartitionName` line or of `scontrol update`, other than `Nodes`.
    pub fn set(&mut self, key: &str, value: &str) -> Result<(), InputError> {
        match keys::PARTITION.find(key) {
            Some((key, Known::Gap(gap))) if gap.matters(value) => Err(InputError::new(format!(
                "a partition's {key} is not emulated: {}",
                gap.effect
            ))),
            Some((key, _)) => self.apply(&Entry {
                key,
                value: value.into(),
                place: None,
            }),
            None => Err(InputError::unknown(
                "partition key",
                key,
                keys::PARTITION.names().map(|(name, _)| name),
            )),
        }
    }

    pub(super) fn apply(&mut self, entry: &Entry) -> Result<(), InputError> {
        let names = || {
            if entry.value.eq_ignore_ascii_case("ALL") {
                Vec::new()
            } else {
                entry.list()
            }
        };
        // No amount for a node leaves one for a CPU as it is.
        let per_node = |old: Option<Memory>| {
            let kept = old.filter(|old| matches!(old, Memory::PerCpu(_)));
            entry.memory().map(|new| new.map(Memory::PerNode).or(kept))
        };
        match entry.key {
            "AllowAccounts" => self.allow_accounts = names(),
            "AllowGroups" => self.allow_groups = names(),
            "AllowQos" => self.allow_qos = names(),
            "DenyAccounts" => self.deny_accounts = entry.list(),
            "DenyQos" => self.deny_qos = entry.list(),
            "Default" => self.default = entry.yes()?,
            "Hidden" => self.hidden = entry.yes()?,
            "LLN" => self.least_loaded = entry.yes()?,
            "DefaultTime" if entry.value.eq_ignore_ascii_case("NONE") => self.default_time = None,
            "DefaultTime" => self.default_time = Some(entry.limit()?.whole_minutes()),
            "MaxTime" => self.max_time = entry.limit()?.whole_minutes(),
            "OverTimeLimit" if entry.value.eq_ignore_ascii_case("NONE") => {
                self.over_time_limit = None
            }
            "OverTimeLimit" => self.over_time_limit = Some(entry.limit()?),
            "GraceTime" => self.grace_time = entry.seconds()?,
            "DefCpuPerGPU" => {
                self.job_defaults.cpus_per_gpu = Some(entry.short()?).filter(|&cpus| cpus > 0)
            }
            "DefMemPerGPU" => self.job_defaults.memory_per_gpu = entry.memory()?,
            "DefMemPerCPU" => self.default_memory = entry.memory()?.map(Memory::PerCpu),
            "DefMemPerNode" => self.default_memory = per_node(self.default_memory)?,
            "MaxMemPerCPU" => self.max_memory = entry.memory()?.map(Memory::PerCpu),
            "MaxMemPerNode" => self.max_memory = per_node(self.max_memory)?,
            "MaxCPUsPerNode" => self.max_cpus_per_node = entry.ceiling()?,
            "MaxNodes" => self.max_nodes = entry.ceiling()?,
            "MinNodes" => self.min_nodes = entry.count()?,
            "OverSubscribe" | "Shared" => self.over_subscribe = OverSubscribe::read(entry)?,
            "Exclusive" if entry.value.eq_ignore_ascii_case("NODE") => {
                self.over_subscribe = OverSubscribe::Exclusive
            }
            "PreemptMode" => self.preempt_mode = PreemptMode::read(entry)?,
            "Priority" => {
                (self.priority_tier, self.priority_job_factor) = (entry.short()?, entry.short()?)
            }
            "PriorityJobFactor" => self.priority_job_factor = entry.short()?,
            "PriorityTier" => self.priority_tier = entry.short()?,
            "QOS" => {
                self.qos =
                    Some(entry.value.clone()).filter(|name| !name.is_empty() && name != "N/A")
            }
            "State" => {
                use PartitionState::{Down, Drain, Inactive, Up};
                let states = [
                    ("UP", Up),
                    ("DOWN", Down),
                    ("DRAIN", Drain),
                    ("INACTIVE", Inactive),
                ];
                self.state = entry.choose(&entry.value, &states)?;
            }
            _ => {}
        }
        Ok(())
    }
}

impl OverSubscribe {
    fn read(entry: &Entry) -> Result<Self, InputError> {
        let (word, jobs) = entry.value.split_once(':').unwrap_or((&entry.value, "4"));
        let jobs = jobs
            .parse::<u16>()
            .map_err(|_| entry.invalid("the count of jobs is not a small number"))?;
        let jobs = u32::from(jobs.max(1));
        let yes = if jobs > 1 { Self::Yes(jobs) } else { Self::No };
        entry.choose(
            word,
            &[
                ("NO", Self::No),
                ("YES", yes),
                ("FORCE", Self::Force(jobs)),
                ("EXCLUSIVE", Self::Exclusive),
            ],
        )
    }
}

impl PreemptMode {
    /// `None` if the value holds only flags, such as `GANG`, or defers to the cluster.
    pub(super) fn read(entry: &Entry) -> Result<Option<Self>, InputError> {
        let words = [
            ("OFF", Some(Self::Off)),
            ("CANCEL", Some(Self::Cancel)),
            ("REQUEUE", Some(Self::Requeue)),
            ("SUSPEND", Some(Self::Suspend)),
            ("ON", Some(Self::Suspend)),
            ("CHECKPOINT", Some(Self::Cancel)),
            ("GANG", None),
            ("CLUSTER", None),
            ("WITHIN", None),
            ("PRIORITY", None),
        ];
        entry
            .words()
            .try_fold(None, |mode, word| Ok(entry.choose(word, &words)?.or(mode)))
    }
}
