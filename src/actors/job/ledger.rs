//! The steps that a job has open, from their placement to their end.

use std::sync::Arc;
use std::time::Duration;

use smallvec::SmallVec;

use super::{JobActor, Phase, StepRequest};
use crate::base::units::Limit;
use crate::base::{Bits, Errno, Exit, NodeId, StepId};
use crate::placement::step::{Layout, NotPlaced};
use crate::protocol::event::StepEvent;
use crate::protocol::{
    Cause, ClientMessage, ControllerMessage, JobMessage, LIMIT_TICK, Message, TimerId,
};
use crate::records::{Step, StepState};

pub(super) struct OpenStep {
    pub step: Arc<Step>,
    /// The indexes in the job of the nodes that have yet to report its end.
    running_on: Bits,
    /// The worst that the others have reported.
    state: StepState,
    exit: Exit,
    limit_timer: Option<TimerId>,
}

impl OpenStep {
    pub fn is_running(&self) -> bool {
        !self.running_on.is_empty()
    }

    /// Takes in one node's report. Running out of memory outranks a time limit, and both outrank
    /// the state that goes with the worst exit.
    fn merge(&mut self, state: StepState, exit: Exit) {
        let is_worse = self.exit.worst(exit) != self.exit || self.state == StepState::Completed;
        let is_settled = matches!(self.state, StepState::OutOfMemory | StepState::Timeout);
        if state == StepState::OutOfMemory || (is_worse && !is_settled) {
            self.state = state;
        }
        self.exit = self.exit.worst(exit);
    }
}

impl JobActor {
    /// Places a step beside those in the ledger, and tells its client.
    pub(super) fn create(&mut self, request: &StepRequest) -> Result<(), NotPlaced> {
        let shape = &request.spec.options.shape;
        if shape.interactive && self.index_of(StepId::Interactive).is_some() {
            return Err(NotPlaced::Refused(Errno::DuplicateStepId.into()));
        }
        let layout = match self.place(request) {
            Ok(layout) => layout,
            Err(refusal) => {
                // Slurm finds this out only when the step has its number.
                if refusal.is_for_overlapped_memory(shape, self.outbox.config()) {
                    self.next_step += 1;
                }
                return Err(refusal);
            }
        };
        self.next_node = layout.next_node;
        let mut id = StepId::Interactive;
        if !shape.interactive {
            id = StepId::Numbered(self.next_step);
            self.next_step += 1;
        }
        let step = self.open(Step {
            run: self.run.clone(),
            id,
            spec: Some(request.spec.clone()),
            layout: Some(layout),
            client: Some(request.client),
            work: request.work,
        });
        self.outbox
            .to_client(request.client, ClientMessage::StepCreated(step));
        Ok(())
    }

    fn place(&self, request: &StepRequest) -> Result<Arc<Layout>, NotPlaced> {
        let config = self.outbox.config();
        let allocation = self.run.allocation(config);
        let shape = &request.spec.options.shape;
        let from_srun = self.steps.iter().filter(|open| open.step.spec.is_some());
        let running: SmallVec<[&Layout; 8]> = from_srun
            .filter_map(|open| open.step.layout.as_deref())
            .collect();
        if !self.lost_nodes.is_empty() {
            let mut shape = shape.clone();
            let lost = config.hostlist(&self.lost_nodes);
            shape.exclude = Some(itertools::join(shape.exclude.iter().chain([&lost]), ","));
            return allocation
                .place_from(&shape, &running, self.next_node)
                .map(Arc::new);
        }
        // Only generated steps recur often enough to be worth keeping, and a layout that depends on
        // the names of nodes fits no other job.
        let is_fresh = running.is_empty() && self.next_node == 0;
        if request.work.is_some() && is_fresh && shape.nodelist.is_none() && shape.exclude.is_none()
        {
            return self.layouts.of_first_step(&self.run, &request.spec, config);
        }
        allocation
            .place_from(shape, &running, self.next_node)
            .map(Arc::new)
    }

    pub(super) fn open(&mut self, step: Step) -> Arc<Step> {
        let step = Arc::new(step);
        let running_on = match &step.layout {
            Some(layout) => layout.nodes.iter().map(|node| node.job_node).collect(),
            None => Bits::below(self.run.nodes.len() as u32),
        };
        let limit = step
            .spec
            .as_ref()
            .and_then(|spec| spec.options.time_limit)
            .and_then(Limit::finite);
        let limit_timer = limit.map(|limit| {
            let overdue = Message::Job(self.run.id, JobMessage::StepOverdue(step.id));
            self.outbox
                .send_at((self.outbox.now() + limit).tick_from(LIMIT_TICK), overdue)
        });
        self.steps.push(OpenStep {
            step: step.clone(),
            running_on,
            state: StepState::Completed,
            exit: Exit::SUCCESS,
            limit_timer,
        });
        self.outbox.emit(StepEvent::Started(step.clone()));
        self.outbox
            .to_controller(ControllerMessage::StepStarted(step.clone()));
        step
    }

    pub(super) fn on_step_done(&mut self, id: StepId, node: NodeId, state: StepState, exit: Exit) {
        let Some(index) = self.index_of(id) else {
            return;
        };
        let Some(job_node) = self.index_in_job(node) else {
            return;
        };
        let open = &mut self.steps[index];
        if !open.running_on.contains(job_node) {
            return;
        }
        open.running_on.remove(job_node);
        open.merge(state, exit);
        if open.is_running() {
            return;
        }
        let mut delay = Duration::ZERO;
        if matches!(id, StepId::Numbered(_)) && self.phase == Phase::Running {
            delay = self.outbox.faults().ledger_delay(&open.step);
        }
        if delay.is_zero() {
            self.close(id);
        } else {
            let leaves = Message::Job(self.run.id, JobMessage::StepLeaves(id));
            self.outbox.send_after(delay, leaves);
        }
    }

    pub(super) fn on_step_cancelled(&mut self, id: StepId) {
        if let Some(client) = self
            .index_of(id)
            .and_then(|index| self.steps[index].step.client)
        {
            self.outbox
                .to_client(client, ClientMessage::StepAborted(Cause::Cancelled));
        }
    }

    pub(super) fn on_step_overdue(&mut self, id: StepId) {
        if self.phase == Phase::Running
            && let Some(index) = self.index_of(id)
        {
            self.steps[index].state = StepState::Timeout;
            self.outbox
                .end_step(&self.steps[index].step, Some(Cause::TimeLimit));
        }
    }

    /// Ends a step that its `srun` will never launch.
    pub(super) fn close_unlaunched(&mut self, index: usize) {
        self.steps[index].state = StepState::Cancelled;
        self.close(self.steps[index].step.id);
    }

    /// Takes a step out of the ledger.
    pub(super) fn close(&mut self, id: StepId) {
        let Some(index) = self.index_of(id) else {
            return;
        };
        let open = self.steps.remove(index);
        self.outbox.to_controller(ControllerMessage::StepEnded {
            run: self.run.id,
            step: id,
            state: open.state,
            exit: open.exit,
        });
        self.announce_end(&open, open.state);
        if open.step.spec.is_some() {
            self.wake_waiters();
        }
    }

    /// Closes the steps that were slow to leave.
    pub(super) fn close_finished_steps(&mut self) {
        while let Some(open) = self.steps.iter().find(|open| !open.is_running()) {
            self.close(open.step.id);
        }
    }

    /// Gives up on steps whose nodes never reported. The controller closes their records itself.
    pub(super) fn forget_open_steps(&mut self) {
        for open in std::mem::take(&mut self.steps) {
            self.announce_end(&open, StepState::Cancelled);
        }
    }

    fn announce_end(&self, open: &OpenStep, state: StepState) {
        if let Some(timer) = open.limit_timer {
            self.outbox.cancel(timer);
        }
        self.outbox.emit(StepEvent::Ended {
            run: self.run.id,
            step: open.step.id,
            state,
            exit: open.exit,
        });
        if let Some(client) = open.step.client {
            self.outbox
                .to_client(client, ClientMessage::StepLeft(open.exit));
        }
    }

    fn index_of(&self, id: StepId) -> Option<usize> {
        self.steps.iter().position(|open| open.step.id == id)
    }
}
