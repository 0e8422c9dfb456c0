//! What `sbatch`, `srun` and `salloc` ask for: their options, in every form that they take.

mod directives;
mod geometry;
mod getopt;
mod options;
mod parse;
mod shape;
mod table;
mod unemulated;

pub use getopt::{Argument, Flag, Getopt, Word};
pub use options::*;
pub use parse::{
    Command, Given, OptionSpec, ParseError, Source, help, parse, parse_batch, preview_batch,
};
pub use shape::*;
