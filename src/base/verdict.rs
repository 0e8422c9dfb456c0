//! How a run is judged, and what can keep dryrack from judging it.

use std::fmt;

use serde::Serialize;

/// The last line of `run`, `diff` and `replay`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "UPPERCASE")]
#[strum(serialize_all = "UPPERCASE")]
pub enum Verdict {
    /// dryrack followed everything that mattered, and it went well.
    Passed,
    Failed,
    /// The outcome rests on something that dryrack could not follow or know.
    #[default]
    Inconclusive,
}

impl Verdict {
    pub fn exit_status(self) -> u8 {
        match self {
            Self::Passed => 0,
            Self::Failed => 1,
            Self::Inconclusive => 3,
        }
    }
}

/// Something that a run met and dryrack could not follow or know. A run with one does not pass.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Doubt {
    /// What it was, with its file and line where it has them.
    pub what: String,
    /// What the user can do to get a verdict.
    pub remedy: String,
}

impl Doubt {
    pub fn new(what: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self {
            what: what.into(),
            remedy: remedy.into(),
        }
    }
}

impl fmt::Display for Doubt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.what, self.remedy)
    }
}
