//! Which jobs start, and when: queue order, priority, limits, backfill's plan and preemption.
//!
//! Nothing here sends a message or changes a record. The controller's passes put the pieces together.

pub mod gang;
pub mod limits;
pub mod overlap;
mod plan;
pub mod preempt;
pub mod priority;
mod queue;
pub mod victims;

pub use plan::{Candidate, Ends, Plan, Planner};
pub use queue::{Queue, QueueEntry};
