//! Taking nodes out of service and back, and what that does to their jobs.

use super::super::parts::{Cx, NodeEdit, Outcome, Parts, Transition};
use super::job;
use crate::base::{JobId, NodeId, User};
use crate::protocol::event::{ChangedBy, JobEvent, NodeChange};
use crate::protocol::{Cause, JobMessage, NodeMessage};
use crate::records::{JobState, NodeReason, Reason};

/// Who changes a node's state.
#[derive(Clone, Copy)]
pub enum By<'a> {
    Controller,
    /// The controller, because the node has been silent for `SlurmdTimeout`.
    Timeout,
    /// `scontrol update`.
    Hand(&'a User),
}

impl By<'_> {
    fn is_hand(self) -> bool {
        matches!(self, Self::Hand(_))
    }
}

/// The controller does not replace the reason of a node that is drained already.
pub fn drain(parts: &mut Parts, cx: &mut Cx, node: NodeId, reason: &str, by: By<'_>) {
    let record = cx.records.node(node);
    if record.drain && !by.is_hand() {
        return;
    }
    let is_idle = record.jobs.is_empty() && record.completing == 0;
    let change = if is_idle {
        NodeChange::Drained
    } else {
        NodeChange::Draining
    };
    parts.nodes.edit(cx, node, NodeEdit::Drain);
    announce(parts, cx, node, change, Some(reason), by);
}

/// Ends or requeues the node's jobs, and counts as its report for those that are completing.
pub fn set_down(parts: &mut Parts, cx: &mut Cx, node: NodeId, reason: &str, by: By<'_>) {
    parts.nodes.edit(cx, node, NodeEdit::Down);
    announce(parts, cx, node, NodeChange::Down, Some(reason), by);
    fail_jobs_on(parts, cx, node);
    for id in parts.completion.jobs() {
        if let Some(run) = cx.records.jobs[id].last_run() {
            job::presume_reported(parts, cx, run, node);
        }
    }
}

pub fn resume(parts: &mut Parts, cx: &mut Cx, node: NodeId, by: By<'_>) {
    parts.nodes.edit(cx, node, NodeEdit::Resume);
    announce(parts, cx, node, NodeChange::Resumed, None, by);
}

pub fn set_responding(parts: &mut Parts, cx: &mut Cx, node: NodeId) {
    if cx.records.node(node).not_responding {
        parts.nodes.edit(cx, node, NodeEdit::Responding);
        announce(
            parts,
            cx,
            node,
            NodeChange::Responding,
            None,
            By::Controller,
        );
    }
}

pub fn set_not_responding(parts: &mut Parts, cx: &mut Cx, node: NodeId) {
    if !cx.records.node(node).not_responding {
        parts.nodes.edit(cx, node, NodeEdit::NotResponding);
        announce(
            parts,
            cx,
            node,
            NodeChange::NotResponding,
            None,
            By::Controller,
        );
    }
}

pub fn set_reason(parts: &mut Parts, cx: &mut Cx, node: NodeId, text: &str, by: By<'_>) {
    let user = match by {
        By::Hand(user) => user.name.as_str(),
        By::Controller | By::Timeout => "root",
    };
    let reason = NodeReason {
        text: text.into(),
        user: user.into(),
        time: cx.now,
        is_timeout: matches!(by, By::Timeout),
    };
    parts.nodes.edit(cx, node, NodeEdit::Reason(reason));
}

fn announce(
    parts: &mut Parts,
    cx: &mut Cx,
    node: NodeId,
    change: NodeChange,
    reason: Option<&str>,
    by: By<'_>,
) {
    if let Some(reason) = reason {
        set_reason(parts, cx, node, reason, by);
    }
    cx.emit(JobEvent::NodeChanged {
        node,
        change,
        reason: reason.map(String::from),
        by: match by {
            By::Controller => ChangedBy::Controller,
            By::Timeout => ChangedBy::Timeout,
            By::Hand(_) => ChangedBy::Hand,
        },
    });
    parts.scheduler.run_now(cx);
}

/// The node has lost its jobs. Each is requeued, ended or, with `--no-kill`, shrunk.
pub fn fail_jobs_on(parts: &mut Parts, cx: &mut Cx, node: NodeId) {
    for id in cx.records.node(node).jobs.clone() {
        let record = &cx.records.jobs[id];
        // No job outlives its first node, which runs its script.
        if record.spec.options.no_kill && record.nodes().first() != Some(&node) {
            shrink(parts, cx, id, node);
            continue;
        }
        let outcome = Outcome {
            reason: Reason::NodeDown,
            requeue: record.terms.requeue,
            ..Outcome::new(JobState::NodeFail, Cause::NodeFailure(node))
        };
        job::end(parts, cx, id, outcome);
    }
}

fn shrink(parts: &mut Parts, cx: &mut Cx, id: JobId, node: NodeId) {
    parts.transition(cx, id, Transition::Shrink(node));
    let run = cx.records.jobs[id].run_id();
    cx.emit(JobEvent::Shrunk { run, node });
    cx.outbox.to_job(run, JobMessage::NodeLost(node));
    cx.outbox.to_node(
        node,
        NodeMessage::Terminate {
            run,
            cause: Cause::NodeFailure(node),
        },
    );
}
