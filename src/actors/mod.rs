//! The controller, and the actors of nodes, jobs and steps. They know each other only by their messages.

#[cfg(test)]
mod bench;
pub mod controller;
pub mod job;
pub mod node;
pub mod step;
