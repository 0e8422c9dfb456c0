//! The base states of a job. COMPLETING and its like are flags beside one of these.

use serde::Serialize;

#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Hash,
    PartialOrd,
    Ord,
    Serialize,
    strum::IntoStaticStr,
)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE")]
pub enum JobState {
    #[default]
    Pending,
    Running,
    Suspended,
    Completed,
    Cancelled,
    Failed,
    Timeout,
    NodeFail,
    Preempted,
    Deadline,
    OutOfMemory,
    /// Only accounting has this, for a run that a requeue ended.
    Requeued,
}

impl JobState {
    pub fn name(self) -> &'static str {
        self.into()
    }

    /// What `squeue` prints for `%t`.
    pub fn code(self) -> &'static str {
        match self {
            Self::Pending => "PD",
            Self::Running => "R",
            Self::Suspended => "S",
            Self::Completed => "CD",
            Self::Cancelled => "CA",
            Self::Failed => "F",
            Self::Timeout => "TO",
            Self::NodeFail => "NF",
            Self::Preempted => "PR",
            Self::Deadline => "DL",
            Self::OutOfMemory => "OOM",
            Self::Requeued => "RQ",
        }
    }

    /// Running or suspended: it has its nodes.
    pub fn is_active(self) -> bool {
        matches!(self, Self::Running | Self::Suspended)
    }

    pub fn has_ended(self) -> bool {
        self != Self::Pending && !self.is_active()
    }
}
