//! Scenarios: a timeline of what people type, what breaks, and what must then be true.

mod chaos;
mod expect;
mod fault_file;
mod format;
mod load;
mod runner;
mod shrink;
pub mod sweep;
mod timeline;
mod transcript;
mod watch;
mod yaml;

pub use fault_file::FaultFile;
pub use format::{Description, Program, Scenario, behaviours, schema};
pub use runner::Runner;
pub use watch::Watch;
pub use yaml::Document;

pub use crate::report::run::{Failure, Outcome};
