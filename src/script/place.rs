//! Where in a script something happened.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use crate::base::RunId;

/// A line of a script or scenario.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Place {
    pub file: Arc<Path>,
    pub line: usize,
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file.display(), self.line)
    }
}

/// Where `sbatch`, `srun` or `salloc` was called.
#[derive(Clone, Debug)]
pub struct Call {
    pub place: Place,
    /// The command line, or that of the MPI launcher that made the call.
    pub command: String,
    pub is_by_launcher: bool,
    /// The run of the job whose script made the call.
    pub run: Option<RunId>,
}

/// Options that `srun` is given on one line, as if the script had been edited.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Amendment {
    pub place: Place,
    pub options: &'static [&'static str],
}
