//! Requests for steps, and the `srun`s that wait for room.

use super::{JobActor, Phase, StepRequest};
use crate::base::{Errno, Time};
use crate::placement::step::{NotPlaced, Shortage};
use crate::protocol::event::StepEvent;
use crate::protocol::{ClientMessage, ControllerMessage};
use crate::records::{ClientId, WaitingStep};

pub(super) struct Waiter {
    record: WaitingStep,
    /// When it last asked, or `None` if it has been woken since.
    asked: Option<Time>,
}

impl JobActor {
    pub(super) fn on_create_step(&mut self, request: StepRequest) {
        let client = request.client;
        if let Some(index) = self.running_step_of(client) {
            let step = self.steps[index].step.clone();
            return self
                .outbox
                .to_client(client, ClientMessage::StepCreated(step));
        }
        let outcome = match self.phase {
            Phase::Ending => Err(NotPlaced::Refused(Errno::AlreadyDone.into())),
            Phase::Running if !self.suspended => self.create(&request),
            _ => {
                self.deferred.retain(|earlier| earlier.client != client);
                return self.deferred.push(request);
            }
        };
        match &outcome {
            Ok(()) => self.remove_waiter(client),
            Err(NotPlaced::Busy(shortage)) => self.add_waiter(request, *shortage),
            Err(NotPlaced::Refused(error) | NotPlaced::Invalid(error)) => {
                self.remove_waiter(client);
                self.outbox.emit(StepEvent::Refused {
                    run: self.run.id,
                    spec: request.spec,
                    error: error.clone(),
                });
            }
        }
        if let Err(reason) = outcome {
            self.outbox
                .to_client(client, ClientMessage::StepNotCreated(reason));
        }
    }

    pub(super) fn on_stop_waiting(&mut self, client: ClientId) {
        self.deferred.retain(|request| request.client != client);
        self.remove_waiter(client);
        if let Some(index) = self.running_step_of(client) {
            self.close_unlaunched(index);
        }
    }

    pub(super) fn answer_deferred(&mut self) {
        for request in std::mem::take(&mut self.deferred) {
            self.on_create_step(request);
        }
    }

    /// Wakes the first few waiters, and those that have waited long.
    pub(super) fn wake_waiters(&mut self) {
        let scheduler = &self.outbox.config().settings.scheduler;
        let now = self.outbox.now();
        let mut woken = 0;
        for waiter in &mut self.waiters {
            let due = |asked| {
                woken < scheduler.step_retry_count || now - asked >= scheduler.step_retry_time
            };
            if waiter.asked.is_some_and(due) {
                waiter.asked = None;
                woken += 1;
                self.outbox
                    .to_client(waiter.record.client, ClientMessage::TryAgain);
            }
        }
    }

    /// Has every waiter ask again, to be told that the job is over.
    pub(super) fn dismiss_waiters(&mut self) {
        self.answer_deferred();
        if !self.waiters.is_empty() {
            for waiter in self.waiters.drain(..) {
                self.outbox
                    .to_client(waiter.record.client, ClientMessage::TryAgain);
            }
            self.publish_waiters();
        }
    }

    /// One that has waited before goes to the back.
    fn add_waiter(&mut self, StepRequest { client, spec, .. }: StepRequest, shortage: Shortage) {
        let now = self.outbox.now();
        let earlier = self.take_waiter(client);
        self.outbox.emit(StepEvent::Waiting {
            run: self.run.id,
            client,
            spec: spec.clone(),
            shortage,
        });
        let since = earlier.as_ref().map_or(now, |earlier| earlier.since);
        self.waiters.push(Waiter {
            record: WaitingStep {
                client,
                spec,
                shortage,
                since,
            },
            asked: Some(now),
        });
        if earlier.is_none_or(|earlier| earlier.shortage != shortage) {
            self.publish_waiters();
        }
    }

    fn remove_waiter(&mut self, client: ClientId) {
        if self.take_waiter(client).is_some() {
            self.publish_waiters();
        }
    }

    fn take_waiter(&mut self, client: ClientId) -> Option<WaitingStep> {
        let index = self
            .waiters
            .iter()
            .position(|waiter| waiter.record.client == client)?;
        Some(self.waiters.remove(index).record)
    }

    fn publish_waiters(&self) {
        let waiting = self
            .waiters
            .iter()
            .map(|waiter| waiter.record.clone())
            .collect();
        self.outbox.to_controller(ControllerMessage::StepsWaiting {
            run: self.run.id,
            waiting,
        });
    }

    fn running_step_of(&self, client: ClientId) -> Option<usize> {
        self.steps
            .iter()
            .position(|open| open.step.client == Some(client) && open.is_running())
    }
}
