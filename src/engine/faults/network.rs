//! The fate of messages: on their way to and from nodes, and at a daemon that is frozen.

use std::time::Duration;

use crate::base::{Errno, NodeId, RunId};
use crate::engine::Link;
use crate::protocol::fault::{Kind, Rpc, Subject};
use crate::protocol::{
    Address, ClientMessage, ControllerMessage, Envelope, Health, JobMessage, Message, NodeMessage,
    Outbox, StepKey,
};
use crate::records::JobState;

/// The node, run and kind of a message that crosses the network.
fn crossing(message: &Message) -> Option<(NodeId, Option<RunId>, Rpc)> {
    let (node, run, rpc) = match message {
        Message::Node(node, message) => match message {
            NodeMessage::Prolog { run, .. } => (node, &run.id, Rpc::Prolog),
            NodeMessage::Launch { step, .. } => (node, &step.run.id, Rpc::Launch),
            NodeMessage::Signal { run, .. } | NodeMessage::EndStep { run, .. } => {
                (node, run, Rpc::Signal)
            }
            NodeMessage::Suspend(run) | NodeMessage::Resume(run) => (node, run, Rpc::Suspend),
            NodeMessage::Terminate { run, .. } => (node, run, Rpc::Terminate),
            NodeMessage::Ping => return Some((*node, None, Rpc::Ping)),
            NodeMessage::StepGone { .. } | NodeMessage::Timer(..) | NodeMessage::Machine(_) => {
                return None;
            }
        },
        Message::Job(run, JobMessage::PrologDone(node)) => (node, run, Rpc::PrologComplete),
        Message::Job(run, JobMessage::StepDone { step, node, .. }) => {
            (node, run, Rpc::completing(*step))
        }
        Message::Controller(message) => match message {
            ControllerMessage::PrologFailed { run, node } => (node, run, Rpc::PrologComplete),
            ControllerMessage::EpilogComplete { run, node, .. } => (node, run, Rpc::EpilogComplete),
            ControllerMessage::Health(Health::KillTaskFailed(StepKey { run, node, .. })) => {
                (node, run, Rpc::Registration)
            }
            ControllerMessage::Health(Health::Registration(of)) => {
                return Some((of.node, None, Rpc::Registration));
            }
            _ => return None,
        },
        _ => return None,
    };
    Some((*node, Some(*run), rpc))
}

/// Loses, delays or repeats a message. One that is not `fresh` has been delayed or repeated already.
pub(super) fn carry(envelope: Envelope, fresh: bool, link: &Link) -> Option<Envelope> {
    if let (Address::Step(key), Message::Client(..)) = (envelope.from, &envelope.message) {
        return hold(envelope, Kind::CutOff, key.into(), link);
    }
    let Some((node, run, rpc)) = crossing(&envelope.message) else {
        return Some(envelope);
    };
    let subject = Subject {
        node: Some(node),
        job: run.map(|run| run.job),
        message: Some(rpc),
        ..Subject::default()
    };
    let meet = |kind| link.meet(kind, subject);
    // A step's daemon has seen its own report through before it sends it.
    if !matches!(rpc, Rpc::StepComplete | Rpc::BatchComplete) {
        if [Kind::Reboot, Kind::CutOff, Kind::DropMessages]
            .into_iter()
            .find_map(meet)
            .is_some()
        {
            lose(envelope, node, rpc, run.is_some(), link);
            return None;
        }
        if fresh && let Some(hit) = meet(Kind::DelayMessages) {
            let send = if run.is_some() {
                Outbox::send_at
            } else {
                Outbox::retry_at
            };
            on_behalf(envelope, link, |message| {
                send(link, link.now() + hit.delay(), message)
            });
            return None;
        }
    }
    if fresh && rpc != Rpc::Launch && meet(Kind::DuplicateMessages).is_some() {
        on_behalf(envelope.clone(), link, |message| {
            link.retry_at(link.now(), message)
        });
    }
    Some(envelope)
}

/// The controller's resends and pings make up for some losses. Other messages are sent again once their sender has
/// given up waiting for the answer.
fn lose(envelope: Envelope, node: NodeId, rpc: Rpc, is_about_job: bool, link: &Link) {
    match rpc {
        Rpc::Ping | Rpc::EpilogComplete => {}
        Rpc::Terminate => link.watch(node),
        Rpc::Registration if !is_about_job => link.watch(node),
        _ => {
            let timeout = link
                .config()
                .settings
                .timers
                .message_timeout
                .max(Duration::from_secs(1));
            on_behalf(envelope, link, |message| {
                link.retry_at(link.now() + timeout, message)
            });
        }
    }
}

/// Holds a message that reaches a frozen daemon, and that daemon's own timers.
pub(super) fn receive(envelope: Envelope, link: &Link) -> Option<Envelope> {
    match &envelope.message {
        Message::Node(_, NodeMessage::Machine(_)) => Some(envelope),
        &Message::Node(node, _) => hold(
            envelope,
            Kind::SilentNode,
            Subject {
                node: Some(node),
                ..Subject::default()
            },
            link,
        ),
        Message::Controller(_) | Message::Job(..) => {
            super::commands::await_controller(envelope, link)
        }
        _ => Some(envelope),
    }
}

fn hold(envelope: Envelope, kind: Kind, subject: Subject, link: &Link) -> Option<Envelope> {
    let Some(hit) = link.meet(kind, subject) else {
        return Some(envelope);
    };
    link.park(hit.id, envelope);
    None
}

pub(super) fn release(envelope: Envelope, link: &Link) {
    if let Some(envelope) = unless_stale(envelope, link) {
        on_behalf(envelope, link, |message| link.send(message));
    }
}

/// Drops an order that events have overtaken, as its expired credential or the controller's agent would.
#[inline]
pub(super) fn unless_stale(envelope: Envelope, link: &Link) -> Option<Envelope> {
    let &Message::Node(node, ref message) = &envelope.message else {
        return Some(envelope);
    };
    let (run, wanted) = match message {
        NodeMessage::Prolog { run, .. } => (run.id, None),
        NodeMessage::Launch { step, .. } => (step.run.id, None),
        NodeMessage::Suspend(run) => (*run, Some(JobState::Suspended)),
        NodeMessage::Resume(run) => (*run, Some(JobState::Running)),
        _ => return Some(envelope),
    };
    let records = link.records();
    let job = records
        .jobs
        .get(run.job)
        .filter(|job| job.run_id() == run && records.node(node).jobs.contains(&job.id));
    if job.is_some_and(|job| wanted.is_none_or(|state| state == job.state)) {
        return Some(envelope);
    }
    if let NodeMessage::Launch { step, .. } = message
        && let Some(client) = step.client
    {
        link.to_client(
            client,
            ClientMessage::LaunchFailed {
                node,
                error: Errno::CredentialExpired.into(),
            },
        );
    }
    None
}

fn on_behalf<T>(
    Envelope { from, message }: Envelope,
    link: &Link,
    send: impl FnOnce(Message) -> T,
) {
    link.act_as(from);
    send(message);
    link.act_as(Address::Outside);
}
