//! The three commands, and the two ways in which they are given an option.

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Command {
    Sbatch,
    Srun,
    Salloc,
}

impl Command {
    pub fn name(self) -> &'static str {
        match self {
            Self::Sbatch => "sbatch",
            Self::Srun => "srun",
            Self::Salloc => "salloc",
        }
    }
}

/// Where an option's value came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Source {
    /// The command line, or a `#SBATCH` line.
    Typed,
    Environment,
}
