//! What a job's actor is told.

use std::sync::Arc;

use super::node::Cause;
use crate::base::{Exit, NodeId, StepId};
use crate::records::{ClientId, Run, StepSpec, StepState, Work};

#[derive(Clone, Debug)]
pub enum JobMessage {
    /// Brings the actor into being.
    Start(Arc<Run>),
    /// A timer: `PrologSlurmctld` has ended.
    Configured,
    PrologDone(NodeId),
    /// Answered with `StepCreated` or `StepNotCreated`; a busy step later hears `TryAgain`.
    CreateStep {
        client: ClientId,
        spec: Arc<StepSpec>,
        work: Option<Work>,
    },
    /// The client has given up. If its step has been created meanwhile, it will not launch it.
    StopWaiting(ClientId),
    /// From a step's actor: the step is over on that node.
    StepDone {
        step: StepId,
        node: NodeId,
        state: StepState,
        exit: Exit,
    },
    /// From the controller: `scancel J.S` is killing that step.
    StepCancelled(StepId),
    /// A timer: a step that was slow to leave the ledger does so.
    StepLeaves(StepId),
    /// A timer: a step has outlived its own time limit.
    StepOverdue(StepId),
    Suspended,
    Resumed,
    /// A node of a job with `--no-kill` has failed.
    NodeLost(NodeId),
    /// The job has stopped running, and its nodes are being told to end it.
    Ending(Cause),
    /// All of them have reported. The actor ends.
    Finished,
}
