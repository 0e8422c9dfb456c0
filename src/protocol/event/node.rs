//! What nodes and their steps do, and the faults that meet them.

use std::sync::Arc;

use crate::base::{Exit, NodeId, RunId, SlurmError, Time};
use crate::protocol::fault::{Fault, FaultId, Kind};
use crate::protocol::{Payload, StepKey};

#[derive(Clone, Debug)]
pub enum NodeEvent {
    /// `status` is the prolog's exit status.
    PrologEnded {
        run: RunId,
        node: NodeId,
        seconds: u64,
        status: u8,
    },
    /// Any step, the batch and extern steps included.
    Launched(Payload),
    LaunchRefused {
        key: StepKey,
        error: Box<SlurmError>,
    },
    /// An error that a step's daemon writes to its node's log and to the step's standard error.
    Notice { key: StepKey, text: String },
    /// A task has died of a signal, without Slurm having told it to end.
    TaskKilled { key: StepKey, rank: u32, signal: u8 },
    /// The step is over on that node.
    StepDone { key: StepKey, exit: Exit },
    /// It went down with its node.
    StepLost(StepKey),
    /// A step's daemon has stopped waiting for a process that survives SIGKILL, and the controller has heard so.
    KillTaskFailed(StepKey),
    EpilogFailed {
        run: RunId,
        node: NodeId,
        status: u8,
    },
    /// The controller has learnt of a reboot that it did not order.
    Rebooted {
        node: NodeId,
        boot: Time,
        last_response: Time,
    },
    /// `nodes` is empty for a fault that is not on nodes.
    FaultBegan {
        id: FaultId,
        fault: Arc<Fault>,
        nodes: Vec<NodeId>,
    },
    /// For the first time, it has changed what happened to a job, step, node, message or command.
    FaultStruck { id: FaultId, kind: Kind },
    /// It is over on `nodes`, and with `wholly` on all of them.
    FaultHealed {
        id: FaultId,
        kind: Kind,
        nodes: Vec<NodeId>,
        wholly: bool,
    },
}
