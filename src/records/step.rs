//! Steps: as `srun` asks for them, as they run, and as the controller records them.

use std::sync::Arc;

use serde::Serialize;

use super::run::Run;
use super::spec::{ClientId, Work};
use crate::base::{Env, Exit, NodeId, StepId, Time};
use crate::placement::step::{Layout, Shortage};
use crate::request::Options;

/// The standard streams of a command, in the numbering of the driver that started it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct StreamsId(pub u64);

/// What `srun` asks for. Generated steps of one kind share one of these, and are then placed only once.
#[derive(Clone, Debug, Default)]
pub struct StepSpec {
    pub options: Options,
    pub name: String,
    /// What its tasks start with, before the variables of the step are added.
    pub env: Env,
    pub cwd: String,
    pub submit_host: String,
    pub submit_pid: u32,
    pub submit_line: String,
    pub streams: StreamsId,
}

/// A step that has been created. Its job's actor, its nodes and the controller share it.
#[derive(Clone, Debug)]
pub struct Step {
    pub run: Arc<Run>,
    pub id: StepId,
    /// The batch and extern steps have none.
    pub spec: Option<Arc<StepSpec>>,
    /// The extern step has none: it is on every node of the job, with no tasks.
    pub layout: Option<Arc<Layout>>,
    /// The `srun` that waits for it.
    pub client: Option<ClientId>,
    pub work: Option<Work>,
}

impl Step {
    pub fn name(&self) -> String {
        match (&self.spec, self.id) {
            (Some(spec), StepId::Numbered(_)) => spec.name.clone(),
            _ => self.id.to_string(),
        }
    }

    pub fn node_count(&self) -> usize {
        self.layout
            .as_ref()
            .map_or(self.run.nodes.len(), |layout| layout.nodes.len())
    }

    /// The node at a place in the step.
    pub fn node(&self, place: usize) -> NodeId {
        self.run.nodes[self
            .layout
            .as_ref()
            .map_or(place, |layout| layout.nodes[place].job_node as usize)]
    }

    pub fn nodes(&self) -> impl ExactSizeIterator<Item = NodeId> + '_ {
        (0..self.node_count()).map(|place| self.node(place))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum StepState {
    Running,
    Completed,
    Failed,
    Cancelled,
    /// It ran past a limit of its own.
    Timeout,
    OutOfMemory,
}

impl StepState {
    /// The state of a step whose tasks ended so.
    pub fn after(exit: Exit) -> Self {
        match exit {
            Exit::SUCCESS => Self::Completed,
            Exit::Code(_) => Self::Failed,
            Exit::Signal(_) => Self::Cancelled,
        }
    }
}

#[derive(Clone, Debug)]
pub struct StepRecord {
    pub step: Arc<Step>,
    pub state: StepState,
    pub start: Time,
    pub end: Option<Time>,
    /// `None` while it runs, and after the controller has closed it with no word from the node.
    pub exit: Option<Exit>,
    pub cancelled_by: Option<u32>,
}

/// An `srun` that waits for room in its job.
#[derive(Clone, Debug)]
pub struct WaitingStep {
    pub client: ClientId,
    pub spec: Arc<StepSpec>,
    pub shortage: Shortage,
    pub since: Time,
}
