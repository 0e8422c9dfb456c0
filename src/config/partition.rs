//! Partitions.

use std::time::Duration;

use super::tres_weights::TresWeights;
use super::{JobDefaults, Memory, PreemptMode};
use crate::base::NodeId;
use crate::base::units::Limit;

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
    /// The hostlist from which jobs may be submitted. `None` allows every host.
    pub alloc_nodes: Option<String>,
    pub root_only: bool,
    /// `None` leaves it to the cluster's setting.
    pub disable_root_jobs: Option<bool>,
    /// A node has the jobs of only one user at a time.
    pub exclusive_user: bool,
    pub billing_weights: TresWeights,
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

impl PartitionState {
    /// A partition that is down still takes jobs, and leaves them pending.
    pub fn accepts_jobs(self) -> bool {
        matches!(self, Self::Up | Self::Down)
    }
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
}
