//! Slurm's errors, by their numbers.

use std::borrow::Cow;
use std::fmt;

/// The names follow those of Slurm's API, and the text is what its commands print.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::Display, strum::EnumString)]
pub enum Errno {
    #[strum(to_string = "Resource temporarily unavailable")]
    Again = 11,
    #[strum(to_string = "Permission denied")]
    PermissionDenied = 13,
    #[strum(to_string = "Invalid argument")]
    InvalidArgument = 22,
    #[strum(to_string = "Unexpected message received")]
    UnexpectedMessage = 1000,
    #[strum(to_string = "Invalid partition name specified")]
    InvalidPartitionName = 2000,
    #[strum(to_string = "No partition specified or system default partition")]
    DefaultPartitionNotSet = 2001,
    #[strum(to_string = "Access/permission denied")]
    AccessDenied = 2002,
    #[strum(to_string = "User's group not permitted to use this partition")]
    MissingPartitionGroup = 2003,
    #[strum(to_string = "Requested nodes not in this partition")]
    RequestedNodesNotInPartition = 2004,
    #[strum(to_string = "More processors requested than permitted")]
    TooManyRequestedCpus = 2005,
    #[strum(to_string = "Node count specification invalid")]
    InvalidNodeCount = 2006,
    #[strum(to_string = "Invalid user id")]
    UserIdMissing = 2010,
    #[strum(to_string = "Requested node configuration is not available")]
    RequestedNodeConfigUnavailable = 2014,
    #[strum(to_string = "Requested partition configuration not available now")]
    RequestedPartConfigUnavailable = 2015,
    #[strum(to_string = "Requested nodes are busy")]
    NodesBusy = 2016,
    #[strum(to_string = "Invalid job id specified")]
    InvalidJobId = 2017,
    #[strum(to_string = "Invalid node name specified")]
    InvalidNodeName = 2018,
    #[strum(to_string = "Job can not be altered now, try again later")]
    TransitionStateNoUpdate = 2020,
    #[strum(to_string = "Job/step already completing or completed")]
    AlreadyDone = 2021,
    #[strum(to_string = "Job is pending execution")]
    JobPending = 2024,
    #[strum(to_string = "Task count specification invalid")]
    BadTaskCount = 2025,
    #[strum(to_string = "Invalid node state specified")]
    InvalidNodeState = 2028,
    #[strum(to_string = "Invalid feature specification")]
    InvalidFeature = 2029,
    #[strum(to_string = "Requested operation not supported on this system")]
    NotSupported = 2036,
    #[strum(to_string = "Requested operation is presently disabled")]
    Disabled = 2037,
    #[strum(to_string = "Job dependency problem")]
    Dependency = 2038,
    #[strum(to_string = "Only batch jobs are accepted or processed")]
    BatchOnly = 2039,
    #[strum(to_string = "Job is in held state, pending scheduler release")]
    JobHeld = 2042,
    #[strum(to_string = "Memory required by task is not available")]
    InvalidTaskMemory = 2044,
    #[strum(to_string = "Invalid account or account/partition combination specified")]
    InvalidAccount = 2045,
    #[strum(to_string = "Invalid license specification")]
    InvalidLicenses = 2048,
    #[strum(
        to_string = "Job violates accounting/QOS policy (job submit limit, user's size and/or time limits)"
    )]
    AccountingPolicy = 2050,
    #[strum(to_string = "Requested time limit is invalid (missing or exceeds some limit)")]
    InvalidTimeLimit = 2051,
    #[strum(to_string = "Access denied to requested reservation")]
    ReservationAccess = 2052,
    #[strum(to_string = "Requested reservation is invalid")]
    ReservationInvalid = 2053,
    #[strum(to_string = "Invalid time specified")]
    InvalidTimeValue = 2054,
    #[strum(to_string = "Requested reservation is in use")]
    ReservationBusy = 2055,
    #[strum(to_string = "Requested reservation overlaps with another reservation")]
    ReservationOverlap = 2058,
    #[strum(to_string = "Invalid qos specification")]
    InvalidQos = 2066,
    #[strum(to_string = "Required node not available (down, drained or reserved)")]
    NodeNotAvail = 2068,
    #[strum(to_string = "Required partition not available (inactive or drain)")]
    PartitionNotAvail = 2070,
    #[strum(to_string = "Circular job dependency")]
    CircularDependency = 2071,
    #[strum(to_string = "Invalid generic resource (gres) specification")]
    InvalidGres = 2072,
    #[strum(to_string = "Job is no longer pending execution")]
    JobNotPending = 2073,
    #[strum(to_string = "Partition is in use")]
    PartitionInUse = 2075,
    #[strum(to_string = "Invalid job array specification")]
    InvalidArray = 2081,
    #[strum(to_string = "Duplicate reservation name")]
    ReservationNameDup = 2082,
    #[strum(to_string = "Job has already finished")]
    JobFinished = 2084,
    #[strum(to_string = "Job is not running")]
    JobNotRunning = 2085,
    #[strum(to_string = "Job is not suspended")]
    JobNotSuspended = 2087,
    #[strum(to_string = "Partition in DOWN state")]
    PartitionDown = 2101,
    #[strum(to_string = "Core-based reservation can not be updated")]
    CoreReservationUpdate = 2109,
    #[strum(to_string = "Duplicate job step id")]
    DuplicateStepId = 2110,
    #[strum(to_string = "Invalid group id")]
    GroupIdMissing = 2113,
    #[strum(to_string = "Invalid Trackable RESource (TRES) specification")]
    InvalidTres = 2115,
    #[strum(to_string = "Invalid GRES specification (with and without type identification)")]
    InvalidGresType = 2119,
    #[strum(to_string = "Requested GRES option unsupported by configured SelectType plugin")]
    UnsupportedGres = 2122,
    #[strum(to_string = "Invalid --nice value")]
    InvalidNice = 2123,
    #[strum(to_string = "Invalid time-min specification (exceeds job's time or other limits)")]
    InvalidTimeMinLimit = 2124,
    #[strum(to_string = "Cannot request more threads per core than the job allocation")]
    BadThreadPerCore = 2132,
    #[strum(to_string = "Invalid preferred feature specification")]
    InvalidPrefer = 2133,
    #[strum(to_string = "Insufficient GRES available in allocation")]
    InsufficientGres = 2134,
    #[strum(to_string = "Invalid node state transition")]
    InvalidNodeStateTransition = 2180,
    #[strum(to_string = "Job credential expired")]
    CredentialExpired = 4007,
    #[strum(to_string = "Job credential revoked")]
    CredentialRevoked = 4008,
    #[strum(to_string = "Unable to satisfy cpu bind request")]
    CpuBindError = 4032,
    #[strum(to_string = "Unable to layout tasks on given cpus")]
    CpuLayoutError = 4033,
    #[strum(to_string = "Socket timed out on send/recv operation")]
    SocketTimeout = 5004,
}

impl Errno {
    pub fn with_detail(self, detail: impl Into<String>) -> SlurmError {
        SlurmError::from(self).with_detail(detail)
    }
}

/// A refusal, as one of Slurm's commands reports it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct SlurmError {
    pub reason: Refusal,
    /// Lines that a command prints as errors of their own, before the reason.
    pub details: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Refusal {
    Errno(Errno),
    /// A command's own complaint, or the text of an injected fault. It has no number.
    Text(Cow<'static, str>),
    /// Slurm would have done this, and dryrack cannot.
    NotEmulated(String),
}

impl SlurmError {
    pub fn new(text: impl Into<String>) -> Self {
        Self::because(Refusal::Text(Cow::Owned(text.into())))
    }

    /// Reads what a user wrote. One of Slurm's messages stands for that error, with its consequences.
    pub fn parse(text: &str) -> Self {
        match text.parse::<Errno>() {
            Ok(errno) => errno.into(),
            Err(_) => Self::new(text),
        }
    }

    pub fn not_emulated(what: impl Into<String>) -> Self {
        Self::because(Refusal::NotEmulated(what.into()))
    }

    const fn because(reason: Refusal) -> Self {
        Self {
            reason,
            details: Vec::new(),
        }
    }

    pub fn with_detail(mut self, detail: impl Into<String>) -> Self {
        self.details.push(detail.into());
        self
    }

    pub fn is(&self, errno: Errno) -> bool {
        self.reason == Refusal::Errno(errno)
    }
}

impl From<Errno> for SlurmError {
    fn from(errno: Errno) -> Self {
        Self::because(Refusal::Errno(errno))
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Errno(errno) => errno.fmt(f),
            Self::Text(text) => f.write_str(text),
            Self::NotEmulated(what) => write!(f, "{what} is not emulated by dryrack"),
        }
    }
}

impl serde::Serialize for Refusal {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl fmt::Display for SlurmError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.reason.fmt(f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_of_slurms_messages_is_read_as_that_error() {
        assert!(SlurmError::parse("Invalid job id specified").is(Errno::InvalidJobId));
        assert!(!SlurmError::parse("InvalidJobId").is(Errno::InvalidJobId));
        assert_eq!(SlurmError::parse("no route").to_string(), "no route");
    }
}
