//! What takes jobs and nodes from state to state. These functions keep nothing: they decide, ask the
//! parts for the changes, and tell the other actors.

pub mod arrays;
pub mod job;
pub mod node;
pub mod pending;
pub mod periods;
pub mod preempt;
pub mod signal;
pub mod start;
pub mod suspension;
pub mod time_limits;
