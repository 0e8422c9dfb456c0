//! Slurm's releases, and the table of named rules in which they differ.
//!
//! Code asks [`Release::has`] for a rule and never compares version numbers.

mod rule;
mod version;

pub use rule::{Rule, Span};
pub(crate) use rule::{since, until};
pub use version::Release;

/// The table, in one file for each area.
pub mod rules {
    pub use crate::release::{
        binding::*, config::*, output::*, scheduling::*, steps::*, teardown::*,
    };
}

mod binding;
mod config;
mod output;
mod scheduling;
mod steps;
mod teardown;

/// Every rule, with the name of its area.
pub fn table() -> impl Iterator<Item = (&'static str, &'static Rule)> {
    [
        ("binding", binding::BINDING),
        ("steps", steps::STEPS),
        ("teardown", teardown::TEARDOWN),
        ("scheduling", scheduling::SCHEDULING),
        ("output", output::OUTPUT),
        ("configuration", config::CONFIG),
    ]
    .into_iter()
    .flat_map(|(area, rules)| rules.iter().map(move |rule| (area, *rule)))
}
