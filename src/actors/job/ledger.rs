//! The steps that a job has open, from their placement to their end.

use std::sync::Arc;
use std::time::Duration;

use smallvec::SmallVec;

use super::waiters::Asking;
use super::{JobActor, Phase};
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
    /// The places in the job of the nodes that have yet to report its end.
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
}

impl JobActor {
    /// Places a step beside those in the ledger, and tells its client.
    pub(super) fn create(&mut self, asking: &Asking) -> Result<(), NotPlaced> {
        let interactive = asking.spec.options.shape.interactive;
        if interactive && self.index_of(StepId::Interactive).is_some() {
            return Err(NotPlaced::Refused(Errno::DuplicateStepId.into()));
        }
        let layout = self.place(asking).inspect_err(|refusal| {
            // Slurm finds this out only when the step has its number.
            self.next_step += u32::from(
                refusal.is_for_overlapped_memory(&asking.spec.options.shape, self.outbox.config()),
            );
        })?;
        self.next_node = layout.next_node;
        let id = if interactive {
            StepId::Interactive
        } else {
            StepId::Numbered(self.next_step)
        };
        self.next_step += u32::from(!interactive);
        let (spec, client) = (Some(asking.spec.clone()), Some(asking.client));
        let step = self.open(Step {
            run: self.run.clone(),
            id,
            spec,
            layout: Some(layout),
            client,
            work: asking.work,
        });
        self.outbox
            .to_client(asking.client, ClientMessage::StepCreated(step));
        Ok(())
    }

    fn place(&self, asking: &Asking) -> Result<Arc<Layout>, NotPlaced> {
        let config = self.outbox.config();
        let (allocation, shape) = (self.run.allocation(config), &asking.spec.options.shape);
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
        // Only generated steps share a spec, and a layout that depends on the names of nodes fits no other job.
        let is_fresh = running.is_empty() && self.next_node == 0;
        if asking.work.is_some() && is_fresh && shape.nodelist.is_none() && shape.exclude.is_none()
        {
            return self
                .layouts
                .get_or_place(&self.run, Some(&asking.spec), || {
                    allocation.place(shape, &[])
                });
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
        let (state, exit) = (StepState::Completed, Exit::SUCCESS);
        self.steps.push(OpenStep {
            step: step.clone(),
            running_on,
            state,
            exit,
            limit_timer,
        });
        self.outbox.emit(StepEvent::Started(step.clone()));
        self.outbox
            .to_controller(ControllerMessage::StepStarted(step.clone()));
        step
    }

    pub(super) fn on_step_done(&mut self, id: StepId, node: NodeId, state: StepState, exit: Exit) {
        let (Some(index), Some(place)) = (self.index_of(id), self.place_of(node)) else {
            return;
        };
        let open = &mut self.steps[index];
        if !open.running_on.contains(place) {
            return;
        }
        open.running_on.remove(place);
        let worse = open.exit.worst(exit) != open.exit || open.state == StepState::Completed;
        if state == StepState::OutOfMemory
            || (worse && !matches!(open.state, StepState::OutOfMemory | StepState::Timeout))
        {
            open.state = state;
        }
        open.exit = open.exit.worst(exit);
        if open.is_running() {
            return;
        }
        let may_linger = matches!(id, StepId::Numbered(_)) && self.phase == Phase::Running;
        match if may_linger {
            self.outbox.faults().ledger_delay(&open.step)
        } else {
            Duration::ZERO
        } {
            Duration::ZERO => self.close(id),
            delay => drop(
                self.outbox
                    .send_after(delay, Message::Job(self.run.id, JobMessage::StepLeaves(id))),
            ),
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
        if let Some(index) = self.index_of(id).filter(|_| self.phase == Phase::Running) {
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
        let (run, state, exit) = (self.run.id, open.state, open.exit);
        self.outbox.to_controller(ControllerMessage::StepEnded {
            run,
            step: id,
            state,
            exit,
        });
        self.announce_end(&open, state);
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
        open.limit_timer
            .into_iter()
            .for_each(|timer| self.outbox.cancel(timer));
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
