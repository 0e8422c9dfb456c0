//! A quality of service.

use std::time::Duration;

use super::limits::Limits;
use crate::config::PreemptMode;

#[derive(Clone, Debug, Default)]
pub struct Qos {
    pub name: String,
    pub description: Option<String>,
    pub priority: u32,
    /// In order.
    pub flags: Vec<QosFlag>,
    /// The QOS that it may preempt, by name.
    pub preempt: Vec<String>,
    /// `None` leaves it to the cluster.
    pub preempt_mode: Option<PreemptMode>,
    /// `PreemptMode=GANG`, which Slurm stores but heeds only for the cluster.
    pub gang: bool,
    /// `PreemptMode=WITHIN`: its jobs may preempt each other.
    pub preempts_within: bool,
    pub preempt_exempt_time: Option<Duration>,
    pub grace_time: Duration,
    pub limits: Limits,
    /// The least priority at which backfill reserves nodes for one of its jobs.
    pub min_priority: Option<u32>,
    pub usage_factor: Option<f64>,
    pub usage_threshold: Option<f64>,
    pub limit_factor: Option<f64>,
}

/// In the order in which `sacctmgr` lists them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::Display, strum::EnumString)]
#[strum(ascii_case_insensitive)]
pub enum QosFlag {
    /// A job that is too large is refused, instead of left to wait.
    DenyOnLimit,
    EnforceUsageThreshold,
    NoDecay,
    NoReserve,
    /// Its limits come before those of a partition's QOS.
    #[strum(to_string = "OverPartQOS")]
    OverPartitionQos,
    PartitionMaxNodes,
    PartitionMinNodes,
    /// Its jobs may exceed a partition's `MaxTime`.
    PartitionTimeLimit,
    Relative,
    RequiresReservation,
    UsageFactorSafe,
}

impl Qos {
    pub(super) fn new(name: &str) -> Self {
        Self {
            name: name.into(),
            ..Self::default()
        }
    }

    pub fn has(&self, flag: QosFlag) -> bool {
        self.flags.contains(&flag)
    }
}
