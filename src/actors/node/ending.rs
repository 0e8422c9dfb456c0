//! A job's way off a node: signals, the wait for its steps, the epilog and the report.

use std::time::Duration;

use super::{Job, NodeActor, Prolog};
use crate::base::{RunId, StepId, Time};
use crate::protocol::event::NodeEvent;
use crate::protocol::fault::Kind;
use crate::protocol::{Cause, ControllerMessage, Message, NodeMessage, NodeTimer, StepMessage};
use crate::release::rules;

const LEAST_KILL_WAIT: Duration = Duration::from_secs(5);

/// How long, and for how many jobs, a node remembers a revoked credential.
const REVOKED_FOR: Duration = Duration::from_secs(120);
const MOST_REVOKED: usize = 256;

/// A node looks for a job's steps often at first, then ten times a second apart, and then seldom. A look takes a
/// moment, which adds up over a long wait.
const EAGER_POLLS: Duration = Duration::from_millis(670);
const SECOND: Duration = Duration::from_secs(1);
const SLOW_POLL: Duration = Duration::from_millis(10_005);

#[derive(Clone, Copy)]
pub(super) struct Ending {
    cause: Cause,
    since: Time,
}

impl NodeActor {
    pub(super) fn is_revoked(&self, run: RunId) -> bool {
        self.revoked.iter().any(|(revoked, _)| *revoked == run)
    }

    pub(super) fn on_terminate(&mut self, run: RunId, cause: Cause) {
        let index = match self.find(run) {
            Some(index) if self.jobs[index].ending.is_some() => return,
            Some(index) => index,
            None if self.is_revoked(run) => return self.report(run, false),
            None => {
                self.jobs.push(Job::new(run, Prolog::Done));
                self.jobs.len() - 1
            }
        };
        self.jobs[index].ending = Some(Ending {
            cause,
            since: self.outbox.now(),
        });
        self.refuse_queued(index);
        if !matches!(self.jobs[index].prolog, Prolog::RunningSince(_)) {
            self.begin_ending(index);
        }
    }

    pub(super) fn begin_ending(&mut self, index: usize) {
        let job = &self.jobs[index];
        let Some(Ending { cause, since }) = job.ending else {
            return;
        };
        if job.steps.is_empty() {
            return self.run_epilog(index);
        }
        let extern_waits = job.steps.len() > 1 && self.outbox.has(rules::EXTERN_WAITS_FOR_STEPS);
        self.end_steps(job.run, Some(cause), since, |step| {
            !(extern_waits && step == StepId::Extern)
        });
    }

    pub(super) fn end_steps(
        &self,
        run: RunId,
        cause: Option<Cause>,
        since: Time,
        is_meant: impl Fn(StepId) -> bool,
    ) {
        let kill_at = self.kill_time(since);
        for step in self.steps_of(run).filter(|step| is_meant(step.id)) {
            self.tell(step, StepMessage::Terminate { cause, kill_at });
        }
    }

    fn kill_time(&self, since: Time) -> Time {
        since
            + self
                .outbox
                .config()
                .settings
                .timers
                .kill_wait
                .max(LEAST_KILL_WAIT)
    }

    pub(super) fn on_step_gone(&mut self, run: RunId, step: StepId, thawed: bool) {
        let Some(index) = self.find(run) else { return };
        let job = &mut self.jobs[index];
        let Some(place) = job.steps.iter().position(|payload| payload.step.id == step) else {
            return;
        };
        job.steps.remove(place);
        let Some(Ending { cause, since }) = job.ending else {
            return;
        };
        match job.steps.len() {
            0 => self.await_poll(index, since, thawed),
            1 if self.outbox.has(rules::EXTERN_WAITS_FOR_STEPS) => {
                self.end_steps(run, Some(cause), since, |step| step == StepId::Extern);
            }
            _ => {}
        }
    }

    /// The looks that found a step still there changed nothing, so only the last one gets a timer.
    fn await_poll(&mut self, index: usize, since: Time, thawed: bool) {
        let (now, kill_time) = (self.outbox.now(), self.kill_time(since));
        let due = match now {
            _ if thawed => now + SECOND,
            _ if now < kill_time => (since + next_poll(now - since)).min(kill_time),
            _ => kill_time + next_poll(now - kill_time),
        };
        if due <= now {
            self.run_epilog(index);
        } else {
            self.outbox.send_at(
                due,
                Message::Node(
                    self.id,
                    NodeMessage::Timer(self.jobs[index].run, NodeTimer::Poll),
                ),
            );
        }
    }

    pub(super) fn run_epilog(&mut self, index: usize) {
        let run = self.jobs[index].run;
        let Some(slow) = self.outbox.meet(Kind::SlowEpilog, self.subject(run)) else {
            return self.end_epilog(index);
        };
        self.outbox.send_after(
            slow.delay(),
            Message::Node(self.id, NodeMessage::Timer(run, NodeTimer::EpilogEnded)),
        );
    }

    pub(super) fn end_epilog(&mut self, index: usize) {
        let (run, now) = (self.jobs.remove(index).run, self.outbox.now());
        while self.revoked.len() >= MOST_REVOKED
            || self
                .revoked
                .front()
                .is_some_and(|it| it.1 + REVOKED_FOR < now)
        {
            self.revoked.pop_front();
        }
        self.revoked.push_back((run, now));
        let failure = self.outbox.meet(Kind::FailingEpilog, self.subject(run));
        if let Some(hit) = &failure {
            let status = hit.fault.settings.exit.unwrap_or(1);
            self.outbox.emit(NodeEvent::EpilogFailed {
                run,
                node: self.id,
                status,
            });
        }
        self.report(run, failure.is_some());
    }

    fn report(&self, run: RunId, failed: bool) {
        self.outbox
            .to_controller(ControllerMessage::EpilogComplete {
                run,
                node: self.id,
                failed,
            });
    }
}

/// The first look that is not before `waited`.
fn next_poll(waited: Duration) -> Duration {
    let round_up = |from: Duration, period: Duration| {
        from + ((Time::ZERO + (waited - from)).tick_from(period) - Time::ZERO)
    };
    let slow_from = EAGER_POLLS + 10 * SECOND;
    match waited {
        _ if waited <= EAGER_POLLS => waited,
        _ if waited <= slow_from => round_up(EAGER_POLLS, SECOND),
        _ => round_up(slow_from, SLOW_POLL),
    }
}
