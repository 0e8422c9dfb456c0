//! Whether a release's slurmctld starts on a configuration, and how to mend one on which it does not.
//!
//! A test holds these tables to `tests/hardware/startup/outcomes.txt`, a recording of real slurmctld.

pub mod conflicts;
pub mod names;
pub mod values;
mod words;

use std::fmt;

use serde::Serialize;

use super::entry::Entry;
use crate::release::{Release, Span};

const REMOVE_IT: &str = "remove it";

/// A line on which slurmctld would not start.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct FatalLine {
    /// File and line.
    pub place: String,
    /// As it was written.
    pub setting: String,
    pub why: String,
    /// What to do about it, such as "write SelectType=select/cons_tres".
    pub replacement: String,
}

impl FatalLine {
    pub(super) fn new(
        entry: &Entry,
        why: impl Into<String>,
        replacement: impl Into<String>,
    ) -> Self {
        Self {
            place: entry
                .place
                .as_ref()
                .map(ToString::to_string)
                .unwrap_or_default(),
            setting: entry.quoted(),
            why: why.into(),
            replacement: replacement.into(),
        }
    }
}

impl fmt::Display for FatalLine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{}: {}: {}; {}",
            self.place, self.setting, self.why, self.replacement
        )
    }
}

const ALWAYS: Span = Span {
    from: None,
    until: None,
};

const fn since(first: &str) -> Span {
    Span {
        from: Some(Release::exactly(first)),
        until: None,
    }
}

/// `gone` is the first release outside the span.
const fn until(gone: &str) -> Span {
    Span {
        from: None,
        until: Some(Release::exactly(gone)),
    }
}

const fn between(first: &str, gone: &str) -> Span {
    Span {
        from: since(first).from,
        until: until(gone).until,
    }
}
