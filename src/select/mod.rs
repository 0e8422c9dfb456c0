//! Node selection: which nodes, and which part of each, a job would get.
//!
//! Nodes that are alike and equally free have the same *state*, and jobs that ask for the same have
//! the same *class*. What a node offers is worked out once for each class and state, and a search
//! visits runs of neighbours in one state, so its cost does not follow the size of the cluster.

mod index;
mod offers;
mod pool;
mod scope;
mod search;
mod segments;
mod selector;
mod stretches;

pub use pool::{Placement, Pool};
pub use scope::{Base, Scope};
pub use segments::StateId;
