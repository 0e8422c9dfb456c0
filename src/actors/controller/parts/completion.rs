//! Jobs that are COMPLETING: since when, and when their nodes were last told to end them.

use std::collections::BTreeMap;

use super::consistency::{self, Checked};
use super::{Change, ChangeKind, Cx};
use crate::base::{JobId, NodeId, RunId, Time};
use crate::protocol::event::JobEvent;
use crate::protocol::{Cause, ControllerTimer, NodeMessage};
use crate::records::{Job, JobState, Records};

/// It owns no record.
#[derive(Default)]
pub struct Completion {
    jobs: BTreeMap<JobId, Completing>,
    last_resent: Option<JobId>,
}

#[derive(Clone, Copy)]
pub struct Completing {
    pub since: Time,
    /// A node was counted as having reported because it is down, and its steps may yet speak.
    pub has_silent_node: bool,
    last_sent: Time,
    cause: Cause,
}

impl Completing {
    fn new(since: Time, cause: Cause) -> Self {
        Self {
            since,
            has_silent_node: false,
            last_sent: since,
            cause,
        }
    }
}

/// What a job's state says of why it ended.
fn cause_of(job: &Job) -> Cause {
    match job.state {
        JobState::Cancelled => Cause::Cancelled,
        JobState::Timeout => Cause::TimeLimit,
        JobState::Preempted => Cause::Preempted,
        JobState::Pending => Cause::Requeued,
        _ => Cause::Finished,
    }
}

impl Completion {
    pub(super) fn rebuild(records: &Records, now: Time) -> Self {
        let mut completion = Self::default();
        for job in records.jobs.select(Job::is_completing) {
            let completing = Completing::new(job.end.unwrap_or(now), cause_of(job));
            completion.jobs.insert(job.id, completing);
        }
        completion
    }

    pub(super) fn check(&self, rebuilt: &Self) -> Checked {
        consistency::same("list of completing jobs", self.jobs(), rebuilt.jobs())
    }

    pub(super) fn on_change(&mut self, cx: &mut Cx, change: &Change) {
        match change.kind {
            ChangeKind::Ended { cause, .. } if change.old_state.is_active() => {
                self.jobs.insert(change.job, Completing::new(cx.now, cause));
                self.arm_timer(cx);
            }
            ChangeKind::Cleaned => {
                self.jobs.remove(&change.job);
            }
            _ => {}
        }
    }

    pub fn arm_timer(&self, cx: &mut Cx) {
        if !self.is_empty() {
            let tick = cx.now.tick_after(cx.settings.timers.purge_interval());
            cx.timers.arm_retry(ControllerTimer::Sweep, tick);
        }
    }

    pub fn is_empty(&self) -> bool {
        self.jobs.is_empty()
    }

    pub fn jobs(&self) -> Vec<JobId> {
        self.jobs.keys().copied().collect()
    }

    pub fn get(&self, id: JobId) -> Option<Completing> {
        self.jobs.get(&id).copied()
    }

    pub fn note_silent_node(&mut self, id: JobId) {
        if let Some(completing) = self.jobs.get_mut(&id) {
            completing.has_silent_node = true;
        }
    }

    /// `CompleteWait`: until when nothing starts, because a job that has just ended is completing.
    pub fn holds_starts_until(&self, cx: &Cx) -> Option<Time> {
        let wait = cx.settings.timers.complete_wait;
        if wait.is_zero() {
            return None;
        }
        let until = self.jobs.values().map(|job| job.since).max()? + wait;
        (until > cx.now).then_some(until)
    }

    /// Tells a job's nodes again to end it, if they have had long enough. Returns the run if it did.
    pub fn resend_if_overdue(&mut self, cx: &Cx, id: JobId) -> Option<RunId> {
        let completing = self.jobs.get_mut(&id)?;
        let patience = cx.settings.timers.kill_wait + 2 * cx.settings.timers.message_timeout;
        if cx.now.secs_since(completing.last_sent) <= patience.as_secs() {
            return None;
        }
        completing.last_sent = cx.now;
        let job = &cx.records.jobs[id];
        let mut nodes: Vec<NodeId> = job.completing.to_vec();
        nodes.retain(|&node| !cx.records.node(node).not_responding);
        if nodes.is_empty() {
            return None;
        }
        let run = job.last_run()?;
        for &node in &nodes {
            cx.outbox.to_node(
                node,
                NodeMessage::Terminate {
                    run,
                    cause: completing.cause,
                },
            );
        }
        let logged = self.last_resent.replace(id) != Some(id);
        cx.emit(JobEvent::Resent { run, nodes, logged });
        Some(run)
    }
}
