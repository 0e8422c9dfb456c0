//! The tables of actors.

use std::cell::RefCell;
use std::rc::Rc;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::polled::{Polled, Stage, prefetch};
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

/// The actors of a cluster with fewer nodes than this stay in the CPU's caches.
const FITS_IN_CACHE: usize = 2000;

/// The actors on one node.
#[derive(Default)]
struct OnNode {
    /// It starts with its first message, so a cluster of any size starts at once.
    node: Option<Polled<NodeActor>>,
    steps: SmallVec<[(RunId, StepId, Polled<StepActor>); 4]>,
}

/// Each `tell_` method says whether there was an actor to tell.
pub struct Cast {
    outbox: Outbox,
    controller: Polled<Controller>,
    nodes: Vec<OnNode>,
    jobs: FxHashMap<RunId, Polled<JobActor>>,
    layouts: Layouts,
    controller_stage: Stage<Controller, ControllerMessage>,
    node_stage: Stage<NodeActor, NodeMessage>,
    job_stage: Stage<JobActor, JobMessage>,
    step_stage: Stage<StepActor, StepMessage>,
}

impl Cast {
    pub fn new(records: Rc<RefCell<Records>>, outbox: Outbox) -> Self {
        let mut controller_stage = Stage::new();
        Self {
            controller: controller_stage.start(Controller::new(
                records,
                outbox.clone(),
                Audit::Off,
            )),
            nodes: outbox
                .config()
                .nodes
                .iter()
                .map(|_| OnNode::default())
                .collect(),
            jobs: FxHashMap::default(),
            layouts: Layouts::default(),
            outbox,
            controller_stage,
            node_stage: Stage::new(),
            job_stage: Stage::new(),
            step_stage: Stage::new(),
        }
    }

    /// Starts to load what the end of a step will touch. A job that has run for a while is in no cache, and on a large
    /// cluster waiting for each piece in turn is most of the cost of a message.
    pub fn prefetch(&self, key: StepKey, records: &Records) {
        if self.nodes.len() < FITS_IN_CACHE {
            return;
        }
        let (on_node, job, record) = (
            &self.nodes[key.node.index()],
            self.jobs.get(&key.run),
            records.jobs.get(key.run.job),
        );
        prefetch(records.node(key.node));
        record.into_iter().for_each(prefetch);
        job.into_iter().for_each(Polled::prefetch);
        on_node.node.iter().for_each(Polled::prefetch);
        on_node
            .steps
            .iter()
            .filter(|(run, ..)| *run == key.run)
            .for_each(|(.., step)| step.prefetch());
    }

    /// The same for what the job's record points to, once that has arrived.
    pub fn prefetch_run(&self, key: StepKey, records: &Records) {
        if let Some(job) = (self.nodes.len() >= FITS_IN_CACHE)
            .then(|| records.jobs.get(key.run.job))
            .flatten()
        {
            job.run.as_deref().into_iter().for_each(prefetch);
            job.steps
                .iter()
                .rev()
                .take(3)
                .for_each(|record| prefetch(&*record.step));
        }
    }

    pub fn tell_controller(&mut self, message: ControllerMessage) -> bool {
        self.controller_stage.tell(&mut self.controller, message);
        true
    }

    pub fn tell_node(&mut self, node: NodeId, message: NodeMessage) -> bool {
        let start = || {
            self.node_stage
                .start(NodeActor::new(node, self.outbox.clone()))
        };
        let actor = self.nodes[node.index()].node.get_or_insert_with(start);
        self.node_stage.tell(actor, message);
        true
    }

    pub fn tell_job(&mut self, id: RunId, message: JobMessage) -> bool {
        if let JobMessage::Start(run) = &message {
            let actor = JobActor::new(run.clone(), self.layouts.clone(), self.outbox.clone());
            self.jobs.insert(id, self.job_stage.start(actor));
        }
        let Some(actor) = self.jobs.get_mut(&id) else {
            if let JobMessage::CreateStep { client, .. } = message {
                let refusal = NotPlaced::Refused(Errno::AlreadyDone.into());
                self.outbox
                    .to_client(client, ClientMessage::StepNotCreated(refusal));
            }
            return false;
        };
        self.job_stage.tell(actor, message);
        if self.outbox.take_retirement() {
            self.jobs
                .remove(&id)
                .into_iter()
                .for_each(|actor| self.job_stage.retire(actor));
        }
        true
    }

    pub fn tell_step(&mut self, key: StepKey, message: StepMessage) -> bool {
        let steps = &mut self.nodes[key.node.index()].steps;
        if let StepMessage::Start { step, place } = &message {
            let actor = StepActor::new(
                Payload {
                    step: step.clone(),
                    place: *place,
                },
                self.outbox.clone(),
            );
            steps.push((key.run, key.step, self.step_stage.start(actor)));
        }
        let Some(place) = steps
            .iter()
            .rposition(|(run, step, _)| (*run, *step) == (key.run, key.step))
        else {
            return false;
        };
        self.step_stage.tell(&mut steps[place].2, message);
        if self.outbox.take_retirement() {
            self.step_stage.retire(steps.swap_remove(place).2);
        }
        true
    }
}
