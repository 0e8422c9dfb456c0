//! The messages, timers and events that pass between actors, commands and drivers.
//!
//! A job's life, with `C` the controller, `J` the job, `N` a node and `S` a step on one node:
//!
//! ```text
//! sbatch -Submit-> C -Start-> J -Prolog-> N -PrologDone-> J -Launch-> N -Start-> S -Start-> driver
//! srun -CreateStep-> J -StepCreated-> srun -Launch-> N -Start-> S
//! driver -TasksEnded-> S -StepDone-> J -StepEnded-> C -Terminate-> N -Signal-> S -StepGone-> N -EpilogComplete-> C
//! ```

mod admin;
mod client;
mod controller;
pub mod event;
pub mod fault;
mod job;
mod node;
mod orders;
mod outbox;
mod payload;
mod strikes;
mod timers;

pub use admin::*;
pub use client::*;
pub use controller::*;
pub use job::*;
pub use node::*;
pub use outbox::{EventQueue, Outbox};
pub use payload::*;
pub use strikes::Leg;
pub use timers::{Recurrence, TimerId};

use crate::base::{NodeId, RunId, StepId};
use crate::records::{ClientId, Step};

/// One step on one node: what a `slurmstepd` looks after.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, serde::Serialize)]
pub struct StepKey {
    #[serde(flatten)]
    pub run: RunId,
    pub step: StepId,
    pub node: NodeId,
}

impl StepKey {
    pub fn of(step: &Step, node: NodeId) -> Self {
        Self {
            run: step.run.id,
            step: step.id,
            node,
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Address {
    Controller,
    Node(NodeId),
    Job(RunId),
    Step(StepKey),
    /// A command, a script or a driver.
    #[default]
    Outside,
}

#[derive(Clone, Debug)]
pub enum Message {
    Controller(ControllerMessage),
    Node(NodeId, NodeMessage),
    Job(RunId, JobMessage),
    Step(StepKey, StepMessage),
    Client(ClientId, ClientMessage),
    Driver(Effect),
    Wake(std::task::Waker),
}

#[derive(Clone, Debug)]
pub struct Envelope {
    pub from: Address,
    pub message: Message,
}

impl Message {
    pub fn recipient(&self) -> Address {
        match self {
            Self::Controller(_) => Address::Controller,
            Self::Node(node, _) => Address::Node(*node),
            Self::Job(run, _) => Address::Job(*run),
            Self::Step(key, _) => Address::Step(*key),
            Self::Client(..) | Self::Driver(_) | Self::Wake(_) => Address::Outside,
        }
    }
}
