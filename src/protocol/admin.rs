//! What `scontrol` and `sacctmgr` ask the controller to change.

use std::num::NonZeroU32;
use std::sync::Arc;
use std::time::Duration;

use crate::base::units::Limit;
use crate::base::{JobId, NodeId, Time};
use crate::config::accounts::AccountChange;
use crate::config::{Memory, PartitionChange};
use crate::records::{JobRef, Reservation};

#[derive(Clone, Debug)]
pub enum Admin {
    Job(JobRef, JobAction),
    Top(Vec<JobId>),
    Nodes(NodeUpdate),
    CreatePartition(String, Vec<PartitionChange>),
    UpdatePartition(String, Vec<PartitionChange>),
    DeletePartition(String),
    /// With the number of cores, if it is to have only some of its one node.
    CreateReservation(Reservation, Option<u32>),
    UpdateReservation(Reservation),
    DeleteReservation(String),
    Accounts(AccountChange),
    Reconfigure,
    SetDebug(String),
    SetDebugFlags(Vec<DebugFlagChange>),
}

#[derive(Clone, Debug)]
pub enum JobAction {
    Hold,
    /// A hold that the job's user may release.
    UserHold,
    Release,
    Suspend,
    Resume,
    Requeue,
    RequeueHold,
    /// In the order typed, since a QOS is checked against the account before it.
    Update(Vec<JobUpdate>),
}

/// One field of `scontrol update JobId=`. The controller resolves names, as it does for a submission,
/// and `None` stands for an empty value.
#[derive(Clone, Debug)]
pub enum JobUpdate {
    Name(String),
    Comment(Option<String>),
    Partition(String),
    Account(Option<String>),
    Qos(Option<String>),
    Reservation(Option<String>),
    Features(Option<String>),
    Prefer(Option<String>),
    Licenses(String),
    Dependency(String),
    RequiredNodes(Option<String>),
    ExcludedNodes(Option<String>),
    TimeLimit(LimitChange),
    TimeMin(Option<Duration>),
    Begin(Time),
    EndTime(Time),
    Nice(i32),
    SiteFactor(i32),
    /// Zero holds the job.
    Priority(u32),
    Requeue(bool),
    Tasks(u32),
    CpusPerTask(NonZeroU32),
    MinCpusPerNode(NonZeroU32),
    Memory(Memory),
    Nodes {
        least: u32,
        most: u32,
    },
    ArrayThrottle(Option<u32>),
    /// A field that Slurm changes, and dryrack does not.
    NotEmulated(&'static str),
    /// The same for a field that Slurm changes only while the job is pending.
    NotEmulatedBeforeStart(&'static str),
}

#[derive(Clone, Copy, Debug)]
pub enum LimitChange {
    Set(Limit),
    Add(Duration),
    Subtract(Duration),
}

#[derive(Clone, Debug, Default)]
pub struct NodeUpdate {
    pub nodes: Vec<NodeId>,
    pub state: Option<NodeAction>,
    pub reason: Option<String>,
    pub weight: Option<u32>,
    pub features: Option<Arc<[String]>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NodeAction {
    Drain,
    Undrain,
    Down,
    Resume,
    Idle,
}

#[derive(Clone, Copy, Debug)]
pub enum DebugFlagChange {
    Add(&'static str),
    Remove(&'static str),
}
