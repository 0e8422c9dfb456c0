//! Orders that go to every node of a step.

use std::sync::Arc;

use super::node::{Cause, NodeMessage, Target};
use super::outbox::Outbox;
use crate::base::Signal;
use crate::records::Step;

impl Outbox {
    /// Has every node of a step start its tasks.
    pub fn launch(&self, step: &Arc<Step>) {
        for (place, node) in (0..).zip(step.nodes()) {
            let step = step.clone();
            self.to_node(node, NodeMessage::Launch { step, place });
        }
    }

    /// Has every node of a step signal its tasks.
    pub fn signal_step(&self, step: &Step, signal: Signal) {
        for node in step.nodes() {
            let order = NodeMessage::Signal {
                run: step.run.id,
                target: Target::Step(step.id),
                signal,
                cause: None,
            };
            self.to_node(node, order);
        }
    }

    /// Has every node of a step end it: by SIGTERM, and after `KillWait` by SIGKILL.
    pub fn end_step(&self, step: &Step, cause: Option<Cause>) {
        for node in step.nodes() {
            let order = NodeMessage::EndStep {
                run: step.run.id,
                step: step.id,
                cause,
            };
            self.to_node(node, order);
        }
    }
}
