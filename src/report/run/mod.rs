//! What a run in virtual time reports: its outcome, statistics, event log, jobs and test results.

mod events;
mod histogram;
mod jobs;
mod junit;
mod outcome;
mod statistics;
mod summary;
mod writer;

pub use outcome::{Expectation, Failure, Mismatch, Outcome, Typed};
pub use statistics::Statistics;
pub use summary::Summary;
pub use writer::Writer;
