//! One run of a job: it starts the batch and extern steps, and keeps the ledger of the others.

mod layouts;
mod ledger;
#[cfg(test)]
mod tests;
mod waiters;

use std::sync::Arc;

pub use layouts::Layouts;
use ledger::OpenStep;
use smallvec::SmallVec;
use waiters::Waiter;

use crate::base::{Bits, Exit, NodeId, Signal, StepId};
use crate::protocol::{
    Cause, ClientMessage, ControllerMessage, JobMessage, Message, NodeMessage, Outbox,
};
use crate::records::{ClientId, Run, Step, StepSpec, StepState, Work};

/// What an `srun` asks for.
struct StepRequest {
    client: ClientId,
    spec: Arc<StepSpec>,
    work: Option<Work>,
}

#[derive(PartialEq, Eq)]
enum Phase {
    New,
    /// `PrologSlurmctld` runs.
    Configuring,
    /// The prolog runs on the nodes at these indexes in the job.
    Prologs(Bits),
    Running,
    Ending,
    /// All its nodes have reported.
    Gone,
}

pub struct JobActor {
    outbox: Outbox,
    run: Arc<Run>,
    layouts: Layouts,
    phase: Phase,
    suspended: bool,
    steps: SmallVec<[OpenStep; 2]>,
    next_step: u32,
    /// The index in the job at which the search for a step's nodes begins.
    next_node: u32,
    waiters: Vec<Waiter>,
    /// Requests that came while the job could start no step.
    deferred: Vec<StepRequest>,
    lost_nodes: Vec<NodeId>,
}

impl JobActor {
    pub fn new(run: Arc<Run>, layouts: Layouts, outbox: Outbox) -> Self {
        Self {
            outbox,
            run,
            layouts,
            phase: Phase::New,
            suspended: false,
            steps: SmallVec::new(),
            next_step: 0,
            next_node: 0,
            waiters: Vec::new(),
            deferred: Vec::new(),
            lost_nodes: Vec::new(),
        }
    }

    pub fn is_gone(&self) -> bool {
        self.phase == Phase::Gone
    }

    fn on_start(&mut self) {
        let delay = self.outbox.faults().controller_prolog_delay(&self.run);
        if delay.is_zero() && self.outbox.config().settings.prolog_slurmctld.is_none() {
            return self.run_prologs();
        }
        self.phase = Phase::Configuring;
        self.outbox
            .send_after(delay, Message::Job(self.run.id, JobMessage::Configured));
    }

    fn on_configured(&mut self) {
        self.outbox
            .to_controller(ControllerMessage::Configured(self.run.id));
        self.run_prologs();
    }

    fn run_prologs(&mut self) {
        let settings = &self.outbox.config().settings;
        if !settings.contain && !settings.prolog_at_alloc {
            return self.begin();
        }
        let extern_step = if settings.contain {
            Some(self.open(self.bare_step(StepId::Extern)))
        } else {
            None
        };
        for (place, &node) in (0..).zip(&self.run.nodes) {
            let order = NodeMessage::Prolog {
                run: self.run.clone(),
                extern_step: extern_step.clone(),
                place,
            };
            self.outbox.to_node(node, order);
        }
        self.phase = Phase::Prologs(Bits::below(self.run.nodes.len() as u32));
    }

    fn on_prolog_done(&mut self, node: NodeId) {
        if let Some(index) = self.index_in_job(node)
            && let Phase::Prologs(running) = &mut self.phase
        {
            running.remove(index);
            if running.is_empty() {
                self.begin();
            }
        }
    }

    /// Starts the script, or hands the allocation to its `srun` or `salloc`.
    fn begin(&mut self) {
        self.phase = Phase::Running;
        if self.run.spec.script.is_some() || self.run.work.is_some() {
            let layout = self.layouts.of_batch_step(&self.run, self.outbox.config());
            let step = self.open(Step {
                layout: Some(layout),
                work: self.run.work,
                ..self.bare_step(StepId::Batch)
            });
            self.outbox.launch(&step);
        } else if let Some(client) = self.run.client {
            self.outbox
                .to_client(client, ClientMessage::Granted(self.run.clone()));
        }
        self.answer_deferred();
    }

    fn on_node_lost(&mut self, node: NodeId) {
        self.lost_nodes.push(node);
        let cause = Cause::NodeFailure(node);
        let struck = self
            .steps
            .iter()
            .map(|open| &open.step)
            .filter(|step| step.nodes().any(|own| own == node));
        for step in struck.cloned().collect::<Vec<_>>() {
            if let Some(client) = step.client {
                self.outbox
                    .to_client(client, ClientMessage::StepAborted(cause));
                if !step.spec.as_ref().is_some_and(|spec| spec.options.no_kill) {
                    self.outbox.signal_step(&step, Signal::KILL);
                }
            }
            let state = if step.id == StepId::Extern {
                StepState::Completed
            } else {
                StepState::Cancelled
            };
            self.on_step_done(step.id, node, state, Exit::SUCCESS);
        }
        self.on_prolog_done(node);
    }

    fn on_ending(&mut self, cause: Cause) {
        self.phase = Phase::Ending;
        self.close_finished_steps();
        for client in self.steps.iter().filter_map(|open| open.step.client) {
            self.outbox
                .to_client(client, ClientMessage::StepAborted(cause));
        }
        self.dismiss_waiters();
    }

    fn on_finished(&mut self) {
        self.phase = Phase::Ending;
        self.close_finished_steps();
        self.forget_open_steps();
        self.dismiss_waiters();
        self.phase = Phase::Gone;
    }

    fn bare_step(&self, id: StepId) -> Step {
        Step {
            run: self.run.clone(),
            id,
            spec: None,
            layout: None,
            client: None,
            work: None,
        }
    }

    fn index_in_job(&self, node: NodeId) -> Option<u32> {
        let index = self.run.nodes.binary_search(&node).ok()?;
        Some(index as u32)
    }

    pub fn handle(&mut self, message: JobMessage) {
        match message {
            JobMessage::Start(_) if self.phase == Phase::New => self.on_start(),
            JobMessage::Configured if self.phase == Phase::Configuring => self.on_configured(),
            JobMessage::Ending(cause) if self.phase != Phase::Ending => self.on_ending(cause),
            JobMessage::Start(_) | JobMessage::Configured | JobMessage::Ending(_) => {}
            JobMessage::PrologDone(node) => self.on_prolog_done(node),
            JobMessage::CreateStep { client, spec, work } => {
                self.on_create_step(StepRequest { client, spec, work })
            }
            JobMessage::StopWaiting(client) => self.on_stop_waiting(client),
            JobMessage::StepDone {
                step,
                node,
                state,
                exit,
            } => self.on_step_done(step, node, state, exit),
            JobMessage::StepCancelled(step) => self.on_step_cancelled(step),
            JobMessage::StepLeaves(step) => self.close(step),
            JobMessage::StepOverdue(step) => self.on_step_overdue(step),
            JobMessage::Suspended => self.suspended = true,
            JobMessage::Resumed => {
                self.suspended = false;
                self.answer_deferred();
            }
            JobMessage::NodeLost(node) => self.on_node_lost(node),
            JobMessage::Finished => self.on_finished(),
        }
    }
}
