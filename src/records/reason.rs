//! Why a job waits, or why it ended.

use std::fmt;
use std::sync::Arc;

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
    /// The partition does not take its account or QOS, in so many words.
    NotPermitted(Arc<str>),
    BadConstraints,
    Reservation,
    ReservationDeleted,
    /// Too few nodes of its partition are in service and not kept for jobs ahead of it.
    NodesOutOfReach,
    /// `ReqNodeNotAvail`, with its explanation.
    NodeNotAvailable(Arc<str>),
    /// A limit of a QOS or association, such as `QOSGrpCpuLimit`.
    Limit(Arc<str>),
    NonZeroExitCode,
    /// 23.02 and later name the signal.
    RaisedSignal(crate::base::Signal),
    JobLaunchFailure,
    TimeLimit,
    DeadLine,
    NodeDown,
    OutOfMemory,
}

impl Reason {
    /// Whether free resources and the passing of time may not be enough to start a job that waits for this.
    pub fn is_hold(&self) -> bool {
        !matches!(
            self,
            Self::None | Self::Resources | Self::Priority | Self::Licenses | Self::BeginTime
        )
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::RequeuedHeld => f.write_str("job requeued in held state"),
            Self::LaunchFailedHeld => f.write_str("launch failed requeued held"),
            Self::NodesOutOfReach => f.write_str(
                "Nodes required for job are DOWN, DRAINED or reserved for jobs in higher priority partitions",
            ),
            Self::NotPermitted(text) | Self::NodeNotAvailable(text) | Self::Limit(text) => f.write_str(text),
            Self::RaisedSignal(signal) => write!(f, "RaisedSignal:{}({})", signal.0, signal.description()),
            named_as_in_slurm => fmt::Debug::fmt(named_as_in_slurm, f),
        }
    }
}

impl serde::Serialize for Reason {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}
