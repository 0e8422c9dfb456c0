//! A job's way off a node: signals, the wait for its steps, the epilog and the report.

use std::time::Duration;

use super::{JobOnNode, NodeActor, Prolog};
use crate::base::{RunId, StepId, Time};
use crate::protocol::event::NodeEvent;
use crate::protocol::fault::Kind;
use crate::protocol::{Cause, ControllerMessage, NodeTimer, StepMessage};
use crate::release::rules;

const LEAST_KILL_WAIT: Duration = Duration::from_secs(5);

/// How long, and for how many jobs, a node remembers a revoked credential.
const REVOKED_FOR: Duration = Duration::from_secs(120);
const MOST_REVOKED: usize = 256;

/// A node looks for a job's steps often at first, then ten times a second apart, and then seldom. A
/// look takes a moment, which adds up over a long wait.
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
            None if self.is_revoked(run) => return self.report(run, 0),
            None => {
                self.jobs.push(JobOnNode::new(run, Prolog::Done));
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
        let kill_wait = self.outbox.config().settings.timers.kill_wait;
        since + kill_wait.max(LEAST_KILL_WAIT)
    }

    pub(super) fn on_step_gone(&mut self, run: RunId, step: StepId, thawed: bool) {
        let Some(index) = self.find(run) else { return };
        let job = &mut self.jobs[index];
        let Some(gone) = job.steps.iter().position(|payload| payload.step.id == step) else {
            return;
        };
        job.steps.remove(gone);
        let Some(Ending { cause, since }) = job.ending else {
            return;
        };
        match job.steps.len() {
            // The node had been waiting for the frozen daemon's answer, and looks again after it.
            0 if thawed => self.await_poll(index, self.outbox.now() + SECOND),
            0 => self.await_poll(index, self.next_look(since)),
            1 if self.outbox.has(rules::EXTERN_WAITS_FOR_STEPS) => {
                self.end_steps(run, Some(cause), since, |step| step == StepId::Extern);
            }
            _ => {}
        }
    }

    /// When the node next looks for the steps of a job that it has been ending since `since`. It
    /// starts afresh after SIGKILL.
    fn next_look(&self, since: Time) -> Time {
        let now = self.outbox.now();
        let kill_time = self.kill_time(since);
        if now < kill_time {
            (since + next_poll(now - since)).min(kill_time)
        } else {
            kill_time + next_poll(now - kill_time)
        }
    }

    /// The looks that found a step still there changed nothing, so only the last one gets a timer.
    fn await_poll(&mut self, index: usize, due: Time) {
        if due <= self.outbox.now() {
            self.run_epilog(index);
        } else {
            self.set_timer(due, self.jobs[index].run, NodeTimer::Poll);
        }
    }

    pub(super) fn run_epilog(&mut self, index: usize) {
        let run = self.jobs[index].run;
        match self.outbox.hit_by(Kind::SlowEpilog, self.subject(run)) {
            Some(slow) => self.set_timer(
                self.outbox.now() + slow.delay(),
                run,
                NodeTimer::EpilogEnded,
            ),
            None => self.end_epilog(index),
        }
    }

    pub(super) fn end_epilog(&mut self, index: usize) {
        let run = self.jobs.remove(index).run;
        self.revoke(run);
        let failure = self.outbox.hit_by(Kind::FailingEpilog, self.subject(run));
        self.report(run, failure.map_or(0, |hit| hit.exit_status()));
    }

    fn revoke(&mut self, run: RunId) {
        let now = self.outbox.now();
        while let Some(&(_, oldest)) = self.revoked.front()
            && (self.revoked.len() >= MOST_REVOKED || oldest + REVOKED_FOR < now)
        {
            self.revoked.pop_front();
        }
        self.revoked.push_back((run, now));
    }

    /// Tells the controller that the job has left, after an epilog that exited with `status`.
    fn report(&self, run: RunId, status: u8) {
        let node = self.id;
        let failed = status != 0;
        if failed {
            self.outbox
                .emit(NodeEvent::EpilogFailed { run, node, status });
        }
        self.outbox
            .to_controller(ControllerMessage::EpilogComplete { run, node, failed });
    }
}

/// The first look that is not before `waited`.
fn next_poll(waited: Duration) -> Duration {
    let round_up = |from: Duration, period: Duration| {
        from + ((Time::ZERO + (waited - from)).tick_from(period) - Time::ZERO)
    };
    let slow_from = EAGER_POLLS + 10 * SECOND;
    if waited <= EAGER_POLLS {
        waited
    } else if waited <= slow_from {
        round_up(EAGER_POLLS, SECOND)
    } else {
        round_up(slow_from, SLOW_POLL)
    }
}
