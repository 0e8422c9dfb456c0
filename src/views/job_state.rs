//! The state that a job shows.

use super::job::JobInfo;
use crate::records::JobState;

/// A state as commands print it and take it. A flag, such as COMPLETING, hides the base state.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ShownState {
    Base(JobState),
    Completing,
    Configuring,
    Stopped,
    /// The name and code of one that filters accept, but that no emulated job enters.
    Other(&'static str, &'static str),
}

impl ShownState {
    /// In the order in which `squeue` lists them.
    pub const ALL: &[Self] = &[
        Self::Base(JobState::Pending),
        Self::Base(JobState::Running),
        Self::Base(JobState::Suspended),
        Self::Base(JobState::Completed),
        Self::Base(JobState::Cancelled),
        Self::Base(JobState::Failed),
        Self::Base(JobState::Timeout),
        Self::Base(JobState::NodeFail),
        Self::Base(JobState::Preempted),
        Self::Other("BOOT_FAIL", "BF"),
        Self::Base(JobState::Deadline),
        Self::Base(JobState::OutOfMemory),
        Self::Completing,
        Self::Configuring,
        Self::Other("RESIZING", "RS"),
        Self::Other("RESV_DEL_HOLD", "RD"),
        Self::Base(JobState::Requeued),
        Self::Other("REQUEUE_FED", "RF"),
        Self::Other("REQUEUE_HOLD", "RH"),
        Self::Other("REVOKED", "RV"),
        Self::Other("SIGNALING", "SI"),
        Self::Other("SPECIAL_EXIT", "SE"),
        Self::Other("STAGE_OUT", "SO"),
        Self::Stopped,
    ];

    /// Reads a name or a code, in any case.
    pub fn parse(word: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|state| {
            state.name().eq_ignore_ascii_case(word) || state.code().eq_ignore_ascii_case(word)
        })
    }

    pub fn name(self) -> &'static str {
        self.name_and_code().0
    }

    pub fn code(self) -> &'static str {
        self.name_and_code().1
    }

    fn name_and_code(self) -> (&'static str, &'static str) {
        match self {
            Self::Base(state) => (state.name(), state.code()),
            Self::Completing => ("COMPLETING", "CG"),
            Self::Configuring => ("CONFIGURING", "CF"),
            Self::Stopped => ("STOPPED", "ST"),
            Self::Other(name, code) => (name, code),
        }
    }
}

impl JobInfo<'_> {
    /// Its state without any flag.
    pub fn base_state(self) -> JobState {
        self.record.state
    }

    pub fn state(self) -> ShownState {
        if self.is_completing() {
            ShownState::Completing
        } else if self.record.configuring {
            ShownState::Configuring
        } else if self.record.stopped && self.base_state() == JobState::Running {
            ShownState::Stopped
        } else {
            ShownState::Base(self.base_state())
        }
    }

    pub fn is_pending(self) -> bool {
        self.base_state() == JobState::Pending
    }

    pub fn is_completing(self) -> bool {
        self.record.is_completing()
    }

    /// It has ended, and all its nodes have reported that.
    pub fn is_finished(self) -> bool {
        self.base_state().has_ended() && !self.is_completing()
    }
}
