//! What steps ask of the driver, which stands for processes: real ones, interpreted ones or timers.

use std::sync::Arc;

use super::StepKey;
use crate::base::Signal;
use crate::placement::step::NodeLayout;
use crate::records::Step;

/// The tasks of one step on one node. The driver reports their ends with `StepMessage::TasksEnded`.
#[derive(Clone, Debug)]
pub struct Payload {
    pub step: Arc<Step>,
    /// The node's index in the step: `SLURM_NODEID`.
    pub place: u32,
}

impl Payload {
    pub fn key(&self) -> StepKey {
        StepKey::of(&self.step, self.step.node(self.place as usize))
    }

    /// `None` for the extern step, which has no tasks.
    pub fn layout(&self) -> Option<&NodeLayout> {
        self.step
            .layout
            .as_ref()
            .map(|layout| &layout.nodes[self.place as usize])
    }
}

/// Which processes of a payload a signal reaches.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    /// The tasks and all that they started.
    All,
    /// The tasks alone.
    Tasks,
    /// The task of that rank, and all that it started.
    Rank(u32),
}

/// An effect on a payload that the driver does not know is ignored.
#[derive(Clone, Debug)]
pub enum Effect {
    Start(Payload),
    Signal {
        key: StepKey,
        signal: Signal,
        reach: Reach,
    },
    /// A line for the step's standard error, without its newline.
    Notice {
        key: StepKey,
        line: String,
    },
    /// The step is over on this node: whatever is left of it is killed, with no report.
    Discard {
        key: StepKey,
        /// An `srun` that a script has left behind lives to say that its step is aborted.
        spares_srun: bool,
    },
}
