//! What is known of the programs that the shell cannot run.

use std::collections::BTreeMap;
use std::time::Duration;

/// A program that nobody described takes this long as the task of a step, and no time elsewhere.
const UNDER_SRUN: Duration = Duration::from_secs(60);

/// What a program does in place of running.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Behaviour {
    pub duration: Duration,
    pub exit: u8,
    /// Its standard output, written as it ends.
    pub prints: Option<String>,
    /// Only SIGKILL ends it early.
    pub ignores_term: bool,
}

/// A scenario's `programs`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Programs {
    /// By the name as typed, or by its last part.
    pub named: BTreeMap<String, Behaviour>,
    pub default: Option<Behaviour>,
}

impl Programs {
    pub(super) fn described(&self, name: &str) -> Option<&Behaviour> {
        self.named
            .get(name)
            .or_else(|| self.named.get(name.rsplit('/').next()?))
    }

    pub(super) fn assumed(&self, under_srun: bool) -> Behaviour {
        let duration = if under_srun {
            UNDER_SRUN
        } else {
            Duration::ZERO
        };
        self.default.clone().unwrap_or(Behaviour {
            duration,
            ..Behaviour::default()
        })
    }
}
