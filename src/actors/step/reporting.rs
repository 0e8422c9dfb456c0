//! A step's last act: telling its job, for as long as that takes.

use std::time::Duration;

use super::{Phase, StepActor};
use crate::base::{Exit, Signal, StepId};
use crate::protocol::event::NodeEvent;
use crate::protocol::fault::{Kind, Rpc, Subject};
use crate::protocol::{JobMessage, NodeMessage, StepKey, StepTimer};
use crate::records::StepState;

/// What accounting shows for a step that ran out of memory.
const OUT_OF_MEMORY: Exit = Exit::Signal(Signal(125));

/// How long a daemon waits before it repeats a report that got no answer.
const BATCH_RETRY: Duration = Duration::from_secs(15);
const STEP_RETRY: Duration = Duration::from_secs(60);

impl StepActor {
    /// The step's processes are gone.
    pub(super) fn finish(&mut self) {
        self.cancel_timers();
        let state = if self.out_of_memory.is_some() {
            self.exit = OUT_OF_MEMORY;
            StepState::OutOfMemory
        } else {
            StepState::after(self.exit)
        };
        self.phase = Phase::Over {
            state,
            thawed: matches!(self.phase, Phase::Hung(_)),
            delayed: false,
        };
        match self
            .is_extern()
            .then(|| self.outbox.meet(Kind::SlowExtern, self.key))
            .flatten()
        {
            Some(hit) => self.deadline = Some(self.after(hit.delay(), StepTimer::Report)),
            None => self.report(),
        }
    }

    /// The daemon lives until its report is answered, so the controller hears of the step before its node reports.
    pub(super) fn report(&mut self) {
        let Phase::Over { state, thawed, .. } = self.phase else {
            return;
        };
        let is_idle = self.outbox.faults().is_idle();
        if !is_idle && self.report_is_held() {
            return;
        }
        let (StepKey { run, step, node }, exit) = (self.key, self.exit);
        self.outbox.emit(NodeEvent::StepDone {
            key: self.key,
            exit,
        });
        self.outbox.to_job(
            run,
            JobMessage::StepDone {
                step,
                node,
                state,
                exit,
            },
        );
        self.retire();
        self.outbox
            .to_node(node, NodeMessage::StepGone { run, step, thawed });
    }

    /// Whether a fault stands between the step and its job. If so, another try has been arranged.
    fn report_is_held(&mut self) -> bool {
        let Phase::Over {
            state,
            thawed,
            delayed,
        } = self.phase
        else {
            return true;
        };
        let subject = Subject {
            message: Some(Rpc::completing(self.key.step)),
            ..self.key.into()
        };
        let meet = |kind| self.outbox.meet(kind, subject);
        if meet(Kind::CutOff)
            .or_else(|| meet(Kind::DropMessages))
            .is_some()
        {
            let retry = if self.key.step == StepId::Batch {
                BATCH_RETRY
            } else {
                STEP_RETRY
            };
            self.deadline = Some(
                self.outbox
                    .retry_at(self.outbox.now() + retry, self.timer(StepTimer::Report)),
            );
        } else if let Some(pause) = meet(Kind::PauseController) {
            self.when_healed(pause.id, StepTimer::Report);
        } else if !delayed && let Some(hit) = meet(Kind::DelayMessages) {
            self.phase = Phase::Over {
                state,
                thawed,
                delayed: true,
            };
            self.deadline = Some(self.after(hit.delay(), StepTimer::Report));
        } else {
            return false;
        }
        true
    }
}
