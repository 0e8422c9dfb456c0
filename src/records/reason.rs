//! Why a job waits, or why it ended.

use std::fmt;
use std::sync::Arc;

use crate::base::{Resource, Signal};
use crate::config::accounts::LimitScope;

/// `Display` gives what `squeue` and `scontrol` print.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Reason {
    #[default]
    None,
    Resources,
    Priority,
    Licenses,
    BeginTime,
    Dependency,
    DependencyNeverSatisfied,
    JobArrayTaskLimit,
    JobHeldUser,
    JobHeldAdmin,
    JobHoldMaxRequeue,
    RequeuedHeld,
    LaunchFailedHeld,
    PartitionDown,
    PartitionInactive,
    PartitionTimeLimit,
    PartitionNodeLimit,
    PartitionConfig,
    /// It asks for more than the partition's `MaxMemPerCPU` or `MaxMemPerNode`.
    MaxMemPerLimit,
    /// The partition does not take its account or QOS.
    NotPermitted(Arc<NotPermitted>),
    BadConstraints,
    Reservation,
    ReservationDeleted,
    /// Too few nodes of its partition are in service and not kept for jobs ahead of it.
    NodesOutOfReach,
    /// `ReqNodeNotAvail`.
    NodeNotAvailable(Unavailable),
    /// A limit of a QOS or association, such as `QOSGrpCpuLimit`.
    Limit(Arc<LimitHit>),
    NonZeroExitCode,
    /// 23.02 and later name the signal.
    RaisedSignal(Signal),
    JobLaunchFailure,
    TimeLimit,
    DeadLine,
    NodeDown,
    OutOfMemory,
}

impl Reason {
    /// Whether free resources and the passing of time may not be enough to start a job that waits
    /// for this.
    pub fn is_hold(&self) -> bool {
        !matches!(
            self,
            Self::None | Self::Resources | Self::Priority | Self::Licenses | Self::BeginTime
        )
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::None => "None",
            Self::Resources => "Resources",
            Self::Priority => "Priority",
            Self::Licenses => "Licenses",
            Self::BeginTime => "BeginTime",
            Self::Dependency => "Dependency",
            Self::DependencyNeverSatisfied => "DependencyNeverSatisfied",
            Self::JobArrayTaskLimit => "JobArrayTaskLimit",
            Self::JobHeldUser => "JobHeldUser",
            Self::JobHeldAdmin => "JobHeldAdmin",
            Self::JobHoldMaxRequeue => "JobHoldMaxRequeue",
            Self::RequeuedHeld => "job requeued in held state",
            Self::LaunchFailedHeld => "launch failed requeued held",
            Self::PartitionDown => "PartitionDown",
            Self::PartitionInactive => "PartitionInactive",
            Self::PartitionTimeLimit => "PartitionTimeLimit",
            Self::PartitionNodeLimit => "PartitionNodeLimit",
            Self::PartitionConfig => "PartitionConfig",
            Self::MaxMemPerLimit => "MaxMemPerLimit",
            Self::NotPermitted(why) => return why.fmt(f),
            Self::BadConstraints => "BadConstraints",
            Self::Reservation => "Reservation",
            Self::ReservationDeleted => "ReservationDeleted",
            Self::NodesOutOfReach => {
                "Nodes required for job are DOWN, DRAINED or reserved for jobs in higher priority \
                 partitions"
            }
            Self::NodeNotAvailable(why) => return write!(f, "ReqNodeNotAvail, {why}"),
            Self::Limit(hit) => return hit.fmt(f),
            Self::NonZeroExitCode => "NonZeroExitCode",
            Self::RaisedSignal(signal) => {
                return write!(f, "RaisedSignal:{}({})", signal.0, signal.description());
            }
            Self::JobLaunchFailure => "JobLaunchFailure",
            Self::TimeLimit => "TimeLimit",
            Self::DeadLine => "DeadLine",
            Self::NodeDown => "NodeDown",
            Self::OutOfMemory => "OutOfMemory",
        })
    }
}

impl serde::Serialize for Reason {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// Why nodes that a job needs are not available.
#[derive(Clone, Debug, PartialEq, Eq, strum::Display)]
pub enum Unavailable {
    #[strum(to_string = "Reserved for maintenance")]
    Maintenance,
    #[strum(to_string = "May be reserved for other job")]
    MayBeReserved,
    /// These nodes, as a hostlist, are out of service.
    #[strum(to_string = "UnavailableNodes:{0}")]
    Nodes(Arc<String>),
}

/// A job's account or QOS, and the list of a partition that keeps it out.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NotPermitted {
    pub partition: String,
    pub kind: Credential,
    pub name: String,
    pub list: AccessList,
}

/// What a partition's access list names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
pub enum Credential {
    #[strum(to_string = "account")]
    Account,
    #[strum(to_string = "QOS")]
    Qos,
    /// The name is then the id of a user who is in none of the groups.
    Group,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum AccessList {
    Allow(Vec<String>),
    Deny(Vec<String>),
}

impl fmt::Display for NotPermitted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let (Credential::Group, AccessList::Allow(groups)) = (self.kind, &self.list) {
            return write!(
                f,
                "uid {} not in group permitted to use this partition ({}). groups allowed: {}",
                self.name,
                self.partition,
                groups.join(",")
            );
        }
        let how = match &self.list {
            AccessList::Allow(names) => format!("allows {} not", names.join(",")),
            AccessList::Deny(names) => format!("denies {} including", names.join(",")),
        };
        write!(
            f,
            "Job's {} not permitted to use this partition ({} {how} {})",
            self.kind, self.partition, self.name
        )
    }
}

/// A limit that a job would break. `Display` gives Slurm's name for that.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LimitHit {
    pub owner: LimitOwner,
    pub scope: LimitScope,
    pub resource: Limited,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum LimitOwner {
    /// The job's own QOS, or that of its partition.
    Qos(String),
    /// The association of the job's user with this account.
    Association(String),
    /// This account as a whole, with all that is below it.
    Account(String),
}

/// What a limit measures.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Limited {
    RunningJobs,
    SubmittedJobs,
    WallTime,
    Tres(Resource),
    /// An amount times a time limit.
    TresMinutes(Resource),
    /// The same, of what running jobs have left.
    TresRunMinutes(Resource),
}

impl From<LimitHit> for Reason {
    fn from(hit: LimitHit) -> Self {
        Self::Limit(Arc::new(hit))
    }
}

impl LimitHit {
    /// Slurm's word for a resource within the name of this limit.
    fn word_for(&self, resource: &Resource) -> &'static str {
        let is_group = self.scope == LimitScope::Group;
        let is_minutes = matches!(
            self.resource,
            Limited::TresMinutes(_) | Limited::TresRunMinutes(_)
        );
        match (resource, &self.owner) {
            (Resource::Cpu, _) if is_group && is_minutes => "CPU",
            (Resource::Cpu, _) => "Cpu",
            (Resource::Memory, LimitOwner::Association(_) | LimitOwner::Account(_)) => "Mem",
            (Resource::Memory, LimitOwner::Qos(_)) if is_group && !is_minutes => "Mem",
            (Resource::Memory, LimitOwner::Qos(_)) => "Memory",
            (Resource::Energy, _) => "Energy",
            (Resource::Node, _) => "Node",
            (Resource::Billing, _) => "Billing",
            (Resource::Gpu | Resource::Gres(_), _) => "GRES",
            (Resource::License(_), _) => "License",
            (Resource::Other(_), _) => "Unknown",
        }
    }

    /// The names of the limits that are older than TRES have an ending, and the others have none.
    fn ending(&self) -> &'static str {
        use LimitScope::{Group, Minimum, PerAccount, PerNode};
        match (self.scope, &self.resource) {
            (PerAccount | PerNode, _) => "",
            (Minimum, Limited::Tres(Resource::Cpu)) => "NotSatisfied",
            (Minimum, _) => "",
            (Group, Limited::Tres(Resource::Memory))
            | (_, Limited::Tres(Resource::Cpu | Resource::Node))
            | (_, Limited::TresMinutes(Resource::Cpu) | Limited::TresRunMinutes(Resource::Cpu))
            | (_, Limited::RunningJobs | Limited::SubmittedJobs | Limited::WallTime) => "Limit",
            (_, Limited::Tres(_) | Limited::TresMinutes(_) | Limited::TresRunMinutes(_)) => "",
        }
    }
}

impl fmt::Display for LimitHit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        use LimitScope::{Group, Minimum, PerAccount, PerJob, PerNode, PerUser};
        let (start, end) = match (&self.owner, self.scope) {
            (_, PerAccount) => ("Max", "PerAccount"),
            (LimitOwner::Qos(_), Group) => ("QOSGrp", ""),
            (LimitOwner::Qos(_), PerUser) => ("QOSMax", "PerUser"),
            (LimitOwner::Qos(_), PerJob) => ("QOSMax", "PerJob"),
            (LimitOwner::Qos(_), PerNode) => ("QOSMax", "PerNode"),
            (LimitOwner::Qos(_), Minimum) => ("QOSMin", ""),
            (LimitOwner::Association(_), Group) | (LimitOwner::Account(_), _) => ("AssocGrp", ""),
            (LimitOwner::Association(_), PerUser) => ("AssocMax", ""),
            (LimitOwner::Association(_), PerJob) => ("AssocMax", "PerJob"),
            (LimitOwner::Association(_), PerNode) => ("AssocMax", "PerNode"),
            (LimitOwner::Association(_), Minimum) => ("AssocMin", ""),
        };
        f.write_str(start)?;
        match (&self.resource, self.scope) {
            (Limited::RunningJobs, _) => f.write_str("Jobs"),
            (Limited::SubmittedJobs, PerUser) => f.write_str("SubmitJob"),
            (Limited::SubmittedJobs, _) => f.write_str("SubmitJobs"),
            (Limited::WallTime, Group) => f.write_str("Wall"),
            (Limited::WallTime, _) => f.write_str("WallDuration"),
            (Limited::Tres(resource), _) => f.write_str(self.word_for(resource)),
            (Limited::TresMinutes(resource), _) => write!(f, "{}Minutes", self.word_for(resource)),
            (Limited::TresRunMinutes(resource), _) => {
                write!(f, "{}RunMinutes", self.word_for(resource))
            }
        }?;
        write!(f, "{end}{}", self.ending())
    }
}

#[cfg(test)]
mod tests {
    use super::LimitScope::{Group, Minimum, PerAccount, PerJob, PerUser};
    use super::Limited::{RunningJobs, SubmittedJobs, Tres, TresMinutes, WallTime};
    use super::Resource::{Billing, Cpu, Gpu, Memory, Node};
    use super::*;

    fn name(owner: &LimitOwner, scope: LimitScope, resource: Limited) -> String {
        let hit = LimitHit {
            owner: owner.clone(),
            scope,
            resource,
        };
        Reason::from(hit).to_string()
    }

    #[test]
    fn limits_of_a_qos_have_slurms_names() {
        let qos = LimitOwner::Qos("normal".into());
        for (scope, resource, wanted) in [
            (Group, RunningJobs, "QOSGrpJobsLimit"),
            (Group, SubmittedJobs, "QOSGrpSubmitJobsLimit"),
            (Group, Tres(Memory), "QOSGrpMemLimit"),
            (Group, Tres(Gpu), "QOSGrpGRES"),
            (Group, TresMinutes(Cpu), "QOSGrpCPUMinutesLimit"),
            (PerAccount, SubmittedJobs, "MaxSubmitJobsPerAccount"),
            (PerAccount, Tres(Cpu), "MaxCpuPerAccount"),
            (PerUser, RunningJobs, "QOSMaxJobsPerUserLimit"),
            (PerUser, SubmittedJobs, "QOSMaxSubmitJobPerUserLimit"),
            (PerUser, Tres(Node), "QOSMaxNodePerUserLimit"),
            (PerUser, Tres(Billing), "QOSMaxBillingPerUser"),
            (PerJob, WallTime, "QOSMaxWallDurationPerJobLimit"),
            (PerJob, Tres(Memory), "QOSMaxMemoryPerJob"),
            (PerJob, TresMinutes(Cpu), "QOSMaxCpuMinutesPerJobLimit"),
            (PerJob, TresMinutes(Node), "QOSMaxNodeMinutesPerJob"),
            (Minimum, Tres(Cpu), "QOSMinCpuNotSatisfied"),
            (Minimum, Tres(Node), "QOSMinNode"),
        ] {
            assert_eq!(name(&qos, scope, resource), wanted);
        }
    }

    #[test]
    fn limits_of_an_association_have_slurms_names() {
        let association = LimitOwner::Association("lab".into());
        for (scope, resource, wanted) in [
            (Group, Tres(Cpu), "AssocGrpCpuLimit"),
            (PerUser, RunningJobs, "AssocMaxJobsLimit"),
            (PerUser, SubmittedJobs, "AssocMaxSubmitJobLimit"),
            (PerJob, Tres(Memory), "AssocMaxMemPerJob"),
            (PerJob, TresMinutes(Memory), "AssocMaxMemMinutesPerJob"),
        ] {
            assert_eq!(name(&association, scope, resource), wanted);
        }
    }
}
