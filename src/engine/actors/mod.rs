//! The tables of actors.

mod prefetch;

use std::cell::RefCell;
use std::rc::Rc;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::DeadLetter;
use super::polled::{Actor, Dispatcher, Life, Polled};
use crate::actors::controller::{Audit, Controller};
use crate::actors::job::{JobActor, Layouts};
use crate::actors::node::NodeActor;
use crate::actors::step::StepActor;
use crate::base::{Errno, NodeId, RunId, StepId};
use crate::placement::step::NotPlaced;
use crate::protocol::{
    ClientMessage, ControllerMessage, JobMessage, NodeMessage, Outbox, Payload, StepKey,
    StepMessage,
};
use crate::records::Records;

impl Actor for Controller {
    type Message = ControllerMessage;

    fn receive(&mut self, message: ControllerMessage) -> Life {
        self.handle(message);
        Life::GoesOn
    }
}

impl Actor for NodeActor {
    type Message = NodeMessage;

    fn receive(&mut self, message: NodeMessage) -> Life {
        self.handle(message);
        Life::GoesOn
    }
}

impl Actor for JobActor {
    type Message = JobMessage;

    fn receive(&mut self, message: JobMessage) -> Life {
        self.handle(message);
        if self.is_gone() {
            Life::Ends
        } else {
            Life::GoesOn
        }
    }
}

impl Actor for StepActor {
    type Message = StepMessage;

    fn receive(&mut self, message: StepMessage) -> Life {
        self.handle(message);
        if self.is_gone() {
            Life::Ends
        } else {
            Life::GoesOn
        }
    }
}

/// The actors on one node.
#[derive(Default)]
struct OnNode {
    /// It starts with its first message, so a cluster of any size starts at once.
    node: Option<Polled<NodeActor>>,
    steps: SmallVec<[(RunId, StepId, Polled<StepActor>); 4]>,
}

pub struct Actors {
    outbox: Outbox,
    controller: Polled<Controller>,
    nodes: Vec<OnNode>,
    jobs: FxHashMap<RunId, Polled<JobActor>>,
    layouts: Layouts,
    for_controller: Dispatcher<Controller>,
    for_nodes: Dispatcher<NodeActor>,
    for_jobs: Dispatcher<JobActor>,
    for_steps: Dispatcher<StepActor>,
}

impl Actors {
    pub fn new(records: Rc<RefCell<Records>>, outbox: Outbox) -> Self {
        let mut for_controller = Dispatcher::new();
        let nodes = outbox
            .config()
            .node_ids()
            .map(|_| OnNode::default())
            .collect();
        Self {
            controller: for_controller.start(Controller::new(records, outbox.clone(), Audit::Off)),
            nodes,
            jobs: FxHashMap::default(),
            layouts: Layouts::default(),
            outbox,
            for_controller,
            for_nodes: Dispatcher::new(),
            for_jobs: Dispatcher::new(),
            for_steps: Dispatcher::new(),
        }
    }

    /// Replaces the controller, which must have had no message yet, with one that audits itself.
    pub fn audit_controller(&mut self, records: Rc<RefCell<Records>>) {
        let controller = Controller::new(records, self.outbox.clone(), Audit::On);
        self.controller = self.for_controller.start(controller);
    }

    pub fn tell_controller(&mut self, message: ControllerMessage) {
        self.for_controller.tell(&mut self.controller, message);
    }

    pub fn tell_node(&mut self, node: NodeId, message: NodeMessage) {
        let actor = self.nodes[node.index()].node.get_or_insert_with(|| {
            let actor = NodeActor::new(node, self.outbox.clone());
            self.for_nodes.start(actor)
        });
        self.for_nodes.tell(actor, message);
    }

    pub(super) fn tell_job(&mut self, id: RunId, message: JobMessage) -> Result<(), DeadLetter> {
        if let JobMessage::Start(run) = &message {
            let actor = JobActor::new(run.clone(), self.layouts.clone(), self.outbox.clone());
            self.jobs.insert(id, self.for_jobs.start(actor));
        }
        let Some(actor) = self.jobs.get_mut(&id) else {
            if let JobMessage::CreateStep { client, .. } = message {
                let refusal = NotPlaced::Refused(Errno::AlreadyDone.into());
                self.outbox
                    .to_client(client, ClientMessage::StepNotCreated(refusal));
            }
            return Err(DeadLetter);
        };
        if self.for_jobs.tell(actor, message) == Life::Ends
            && let Some(actor) = self.jobs.remove(&id)
        {
            self.for_jobs.recycle(actor);
        }
        Ok(())
    }

    pub(super) fn tell_step(
        &mut self,
        key: StepKey,
        message: StepMessage,
    ) -> Result<(), DeadLetter> {
        let steps = &mut self.nodes[key.node.index()].steps;
        if let StepMessage::Start { step, place } = &message {
            let payload = Payload {
                step: step.clone(),
                place: *place,
            };
            let actor = StepActor::new(payload, self.outbox.clone());
            steps.push((key.run, key.step, self.for_steps.start(actor)));
        }
        let index = steps
            .iter()
            .rposition(|(run, step, _)| *run == key.run && *step == key.step)
            .ok_or(DeadLetter)?;
        let (.., actor) = &mut steps[index];
        if self.for_steps.tell(actor, message) == Life::Ends {
            let (.., actor) = steps.swap_remove(index);
            self.for_steps.recycle(actor);
        }
        Ok(())
    }
}
