//! A line on which slurmctld would not start.

use std::fmt;

use serde::Serialize;

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct FatalLine {
    /// File and line.
    pub place: String,
    /// As it was written.
    pub setting: String,
    pub why: String,
    /// What to do about it, such as "write SelectType=select/cons_tres".
    pub replacement: String,
}

impl fmt::Display for FatalLine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            place,
            setting,
            why,
            replacement,
        } = self;
        write!(f, "{place}: {setting}: {why}; {replacement}")
    }
}
