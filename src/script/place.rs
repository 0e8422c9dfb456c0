//! Where in a script something happened.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

/// A line of a script or scenario.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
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
    /// The command line of the MPI launcher that made the call.
    pub launcher: Option<String>,
}

/// Options that `srun` is given on one line, as if the script had been edited.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Amendment {
    pub place: Place,
    pub options: &'static [&'static str],
}
