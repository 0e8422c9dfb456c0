//! What `sbatch`, `srun` and `salloc` ask for: their options, in every form that they take.
//!
//! Three tables of [`row::Row`]s list the options: [`geometry`] has those that make up a [`Shape`],
//! [`table`] the other emulated ones, and [`unemulated`] the rest. [`parse`] applies them.

mod command;
mod directives;
mod error;
mod geometry;
mod getopt;
mod options;
mod parse;
mod row;
mod shape;
mod table;
mod unemulated;

pub use command::Command;
pub use error::{ErrorKind, ParseError};
pub use getopt::{Argument, Flag, Getopt, Word};
pub use options::*;
pub use parse::{dated_rows, help, parse, parse_batch, preview_batch};
pub use shape::*;
