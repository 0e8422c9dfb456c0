//! What a job's actor is told.

use std::sync::Arc;

use super::{Cause, NodeMessage, Outbox, Target};
use crate::base::{Exit, NodeId, Signal, StepId};
use crate::records::{ClientId, Run, Step, StepSpec, StepState, Work};

#[derive(Clone, Debug, actix::Message)]
#[rtype(result = "()")]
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
    /// All of them have. The actor retires.
    Finished,
}

impl Outbox {
    /// Has every node of a step signal its tasks.
    pub fn signal_step(&self, step: &Step, signal: Signal) {
        let (run, target) = (step.run.id, Target::Step(step.id));
        step.nodes().for_each(|node| {
            self.to_node(
                node,
                NodeMessage::Signal {
                    run,
                    target,
                    signal,
                    cause: None,
                },
            )
        });
    }

    /// Has every node of a step end it: by SIGTERM, and after `KillWait` by SIGKILL.
    pub fn end_step(&self, step: &Step, cause: Option<Cause>) {
        step.nodes().for_each(|node| {
            self.to_node(
                node,
                NodeMessage::EndStep {
                    run: step.run.id,
                    step: step.id,
                    cause,
                },
            )
        });
    }
}
