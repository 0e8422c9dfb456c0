//! A step's last act: telling its job, for as long as that takes.

use std::time::Duration;

use super::{Phase, Report, StepActor};
use crate::base::{Exit, Signal, StepId};
use crate::protocol::event::NodeEvent;
use crate::protocol::fault::{Kind, Rpc, Subject};
use crate::protocol::{JobMessage, Leg, NodeMessage, StepKey, StepTimer};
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
        self.prepare_report(state);
        if self.is_extern()
            && let Some(slow) = self.outbox.hit_by(Kind::SlowExtern, self.key)
        {
            self.deadline = Some(self.after(slow.delay(), StepTimer::Report));
        } else {
            self.report();
        }
    }

    pub(super) fn prepare_report(&mut self, state: StepState) {
        self.phase = Phase::Reporting(Report {
            state,
            thawed: matches!(self.phase, Phase::Hung(_)),
            leg: Leg::First,
        });
    }

    /// The daemon lives until its report is answered, so the controller hears of the step before
    /// its node reports. If a fault stands in the way, this arranges another try.
    pub(super) fn report(&mut self) {
        let Phase::Reporting(report) = self.phase else {
            return;
        };
        let message = Subject {
            message: Some(Rpc::completing(self.key.step)),
            ..self.key.into()
        };
        if self.outbox.loses(message) {
            let pause = match self.key.step {
                StepId::Batch => BATCH_RETRY,
                _ => STEP_RETRY,
            };
            let again = self.timer(StepTimer::Report);
            self.deadline = Some(self.outbox.retry_at(self.outbox.now() + pause, again));
        } else if let Some(pause) = self.outbox.hit_by(Kind::PauseController, message) {
            self.when_healed(pause.id, StepTimer::Report);
        } else if let Some(delay) = self.outbox.delay_of(message, report.leg) {
            self.phase = Phase::Reporting(Report {
                leg: Leg::Last,
                ..report
            });
            self.deadline = Some(self.after(delay, StepTimer::Report));
        } else {
            self.hand_in(report);
        }
    }

    fn hand_in(&mut self, Report { state, thawed, .. }: Report) {
        let key @ StepKey { run, step, node } = self.key;
        let exit = self.exit;
        self.outbox.emit(NodeEvent::StepDone { key, exit });
        let done = JobMessage::StepDone {
            step,
            node,
            state,
            exit,
        };
        self.outbox.to_job(run, done);
        self.exit_daemon();
        self.outbox
            .to_node(node, NodeMessage::StepGone { run, step, thawed });
    }
}
