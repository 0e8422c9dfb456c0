//! Signals, from SIGTERM to giving up on a process that survives SIGKILL.

use std::time::Duration;

use super::{Phase, StepActor};
use crate::base::{Exit, Signal, StepId, Time};
use crate::protocol::fault::{FaultId, Kind};
use crate::protocol::{Cause, ClientMessage, ControllerMessage, Effect, Health, Reach, StepTimer};
use crate::records::StepState;
use crate::release::rules;

/// How long tasks have to handle SIGTSTP.
const STOP_DELAY: Duration = Duration::from_secs(2);

impl StepActor {
    pub(super) fn deliver(&self, signal: Signal, reach: Reach) {
        self.outbox.to_driver(Effect::Signal {
            key: self.key,
            signal,
            reach,
        });
    }

    pub(super) fn signal(&mut self, signal: Signal, reach: Reach, cause: Option<Cause>) {
        let ends = matches!(signal, Signal::TERM | Signal::KILL);
        if ends {
            self.announce_end(signal, cause);
        }
        if self.suspended && signal != Signal::KILL {
            return;
        }
        if ends && self.phase == Phase::Running {
            self.check_unkillable();
        }
        match self.phase {
            Phase::Unkillable(fault, Signal::TERM) if signal == Signal::KILL => {
                self.survive_kill(fault)
            }
            Phase::Running if self.is_extern() && ends => self.end_extern(),
            Phase::Running if !self.is_extern() && !self.ignores(signal) => {
                self.deliver(signal, reach)
            }
            _ => {}
        }
    }

    fn ignores(&self, signal: Signal) -> bool {
        signal == Signal::TERM && self.outbox.hit_by(Kind::IgnoreSigterm, self.key).is_some()
    }

    /// A suspended step cannot handle SIGTERM, so it is killed at once.
    pub(super) fn terminate(&mut self, cause: Option<Cause>, kill_at: Time) {
        if self.terminating {
            return;
        }
        self.terminating = true;
        if cause.is_none() {
            self.announce_task_failure();
        }
        if self.suspended {
            self.noticed |= matches!(cause, Some(Cause::Finished | Cause::Cancelled));
            return self.signal(Signal::KILL, Reach::All, cause);
        }
        self.signal(Signal::CONT, Reach::All, cause);
        self.signal(Signal::TERM, Reach::All, cause);
        if matches!(
            self.phase,
            Phase::Running | Phase::Unkillable(_, Signal::TERM)
        ) {
            self.deadline = Some(self.outbox.send_at(kill_at, self.timer(StepTimer::Kill)));
        }
    }

    pub(super) fn suspend(&mut self) {
        if !self.suspended {
            self.suspended = true;
            self.deliver(Signal::TSTP, Reach::All);
            self.stop = Some(self.after(STOP_DELAY, StepTimer::Stop));
        }
    }

    pub(super) fn resume(&mut self) {
        if self.suspended {
            self.suspended = false;
            if let Some(timer) = self.stop.take() {
                self.outbox.cancel(timer);
            }
            self.deliver(Signal::CONT, Reach::All);
        }
    }

    fn end_extern(&mut self) {
        if let Some(hung) = self.outbox.hit_by(Kind::HungExtern, self.key) {
            self.phase = Phase::Hung(hung.id);
            self.when_healed(hung.id, StepTimer::Healed);
        } else {
            self.finish();
        }
    }

    fn check_unkillable(&mut self) {
        if let Some(hit) = self.outbox.hit_by(Kind::Unkillable, self.key) {
            self.phase = Phase::Unkillable(hit.id, Signal::TERM);
            self.when_healed(hit.id, StepTimer::Healed);
        }
    }

    fn survive_kill(&mut self, fault: FaultId) {
        self.phase = Phase::Unkillable(fault, Signal::KILL);
        self.cancel_timers();
        if self.is_extern() || !self.outbox.has(rules::CANCELLED_STEP_NEVER_GIVES_UP) {
            let timeout = self.outbox.config().settings.timers.unkillable_step_timeout;
            self.deadline = Some(self.after(timeout, StepTimer::GiveUp));
        }
    }

    pub(super) fn give_up(&mut self) {
        self.notice(self.giving_up_notice());
        self.outbox
            .to_controller(ControllerMessage::Health(Health::KillTaskFailed(self.key)));
        self.tell_client(ClientMessage::TasksEnded {
            node: self.key.node,
            ranks: None,
            exit: Exit::Signal(Signal::KILL),
            out_of_memory: false,
        });
        let (state, exit) = match self.key.step {
            StepId::Batch => (StepState::Failed, Exit::SUCCESS),
            StepId::Extern => (StepState::Completed, Exit::SUCCESS),
            _ => (StepState::Cancelled, Exit::Signal(Signal::KILL)),
        };
        self.exit = exit;
        self.prepare_report(state);
        self.report();
    }

    /// The fault that held the step has been healed on some node, perhaps on this one.
    pub(super) fn recover(&mut self) {
        let (Phase::Unkillable(fault, _) | Phase::Hung(fault)) = self.phase else {
            return;
        };
        if self
            .outbox
            .faults()
            .get(fault)
            .is_some_and(|active| active.covers(self.key.node))
        {
            return self.when_healed(fault, StepTimer::Healed);
        }
        match self.phase {
            Phase::Unkillable(_, signal) if !self.is_extern() => {
                self.tasks_ended(None, Exit::Signal(signal))
            }
            _ => self.finish(),
        }
    }
}
