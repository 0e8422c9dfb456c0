//! What the shell has seen that bears on a verdict, and that no event tells of.

use std::cell::{Cell, RefCell};

use indexmap::IndexSet;

use super::assumptions::Assumption;
use crate::base::{Doubt, Time};

/// An `srun`, `sbatch` or `salloc` that failed, or a task that could not be started.
#[derive(Clone, Debug)]
pub struct Mishap {
    /// The process of the Slurm command.
    pub pid: u32,
    /// The error, in Slurm's words.
    pub said: String,
}

/// The moment from which the script may have gone another way than it really does.
#[derive(Clone, Copy, Debug)]
pub struct Astray {
    pub time: Time,
    /// Ids only grow, so this process and those with higher ids are affected.
    pub pid: u32,
}

#[derive(Default)]
pub struct Findings {
    /// Commands that submit or launch, and that ended with a status other than 0.
    pub failed_calls: RefCell<Vec<Mishap>>,
    /// Steps whose program or output file could not be opened.
    pub failed_launches: RefCell<Vec<Mishap>>,
    pub astray: Cell<Option<Astray>>,
    /// The Slurm command that failed while the latest process was polled.
    pub just_failed: Cell<Option<u32>>,
    /// What may be starting steps out of sight. It counts only in a run that shows none.
    pub suspicions: RefCell<IndexSet<Doubt>>,
    /// The first missing file that was sourced, other than those that only set up an environment.
    pub sourced: RefCell<Option<Assumption>>,
    /// Whether any program has run that may be the job's work.
    pub has_worked: Cell<bool>,
    pub has_run_other_value: Cell<bool>,
}

impl Findings {
    /// A loop may fail the same way without end.
    const MOST: usize = 10_000;

    pub fn note(list: &RefCell<Vec<Mishap>>, mishap: Mishap) {
        let mut list = list.borrow_mut();
        if list.len() < Self::MOST {
            list.push(mishap);
        }
    }

    pub fn go_astray(&self, astray: Astray) {
        if self.astray.get().is_none() {
            self.astray.set(Some(astray));
        }
    }

    pub fn suspect(&self, doubt: Doubt) {
        let mut suspicions = self.suspicions.borrow_mut();
        if suspicions.len() < Self::MOST {
            suspicions.insert(doubt);
        }
    }

    pub fn note_sourced(&self, assumption: Assumption) {
        if !sets_up_environment(&assumption.subject) {
            self.sourced.borrow_mut().get_or_insert(assumption);
        }
    }

    pub fn lacks_sourced_file(&self) -> bool {
        self.sourced.borrow().is_some()
    }
}

/// Whether a path is one of those that Linux, module systems and package managers ship to be sourced.
fn sets_up_environment(path: &str) -> bool {
    const NAMES: [&str; 9] = [
        "activate",
        "deactivate",
        "conda.sh",
        "mamba.sh",
        "setup-env.sh",
        "setvars.sh",
        "GMXRC",
        ".bashrc",
        ".bash_profile",
    ];
    let name = path.rsplit('/').next().unwrap_or(path);
    NAMES.contains(&name)
        || name.ends_with(".profile")
        || path.starts_with("/etc/")
        || path.contains("/profile.d/")
        || path.contains("/init/")
}
