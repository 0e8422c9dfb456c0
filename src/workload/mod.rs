//! Load that no one types: generated jobs and traces, and the timers that stand for their processes.

mod arrivals;
mod driver;
mod feed;
mod generator;
mod spec;
pub mod trace;

pub use driver::WorkDriver;
pub use generator::Workload;
pub use spec::is_withdrawn;
