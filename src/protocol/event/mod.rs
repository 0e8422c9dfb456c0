//! What happened, as typed values. Logs, statistics, invariants and reports are all read from these.

mod job;
mod node;
mod step;

use crate::base::Doubt;

pub use job::*;
pub use node::*;
pub use step::*;

#[derive(Clone, Debug)]
pub enum Event {
    /// From the controller.
    Job(JobEvent),
    /// From the actors of jobs.
    Step(StepEvent),
    /// From the actors of nodes and steps, and from faults.
    Node(NodeEvent),
    /// Something that the user must be told, such as a Slurm bug that has bitten.
    Warning(String),
    /// Something that dryrack could not follow or know, and that keeps the run from passing.
    Doubt(Doubt),
}

impl From<JobEvent> for Event {
    fn from(event: JobEvent) -> Self {
        Self::Job(event)
    }
}

impl From<StepEvent> for Event {
    fn from(event: StepEvent) -> Self {
        Self::Step(event)
    }
}

impl From<NodeEvent> for Event {
    fn from(event: NodeEvent) -> Self {
        Self::Node(event)
    }
}
