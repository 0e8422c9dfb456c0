//! The fate of messages: on their way to and from nodes, and at a daemon that is frozen.

use std::time::Duration;

use super::{commands, nodes};
use crate::base::{NodeId, RunId};
use crate::engine::link::Link;
use crate::protocol::fault::{Kind, Rpc, Subject};
use crate::protocol::{
    Address, ControllerMessage, Envelope, Health, JobMessage, Leg, Message, NodeMessage,
    Recurrence, StepKey,
};

/// With `MessageTimeout=0`, a lost message would be sent again at the same instant for ever.
const LEAST_TIMEOUT: Duration = Duration::from_secs(1);

/// A message that crosses the network, to or from a node.
#[derive(Clone, Copy)]
struct Crossing {
    node: NodeId,
    run: Option<RunId>,
    rpc: Rpc,
}

impl Crossing {
    fn of(message: &Message) -> Option<Self> {
        let (&node, run, rpc) = match message {
            Message::Node(node, message) => match message {
                NodeMessage::Prolog { run, .. } => (node, Some(run.id), Rpc::Prolog),
                NodeMessage::Launch { step, .. } => (node, Some(step.run.id), Rpc::Launch),
                NodeMessage::Signal { run, .. } | NodeMessage::EndStep { run, .. } => {
                    (node, Some(*run), Rpc::Signal)
                }
                NodeMessage::Suspend(run) | NodeMessage::Resume(run) => {
                    (node, Some(*run), Rpc::Suspend)
                }
                NodeMessage::Terminate { run, .. } => (node, Some(*run), Rpc::Terminate),
                NodeMessage::Ping => (node, None, Rpc::Ping),
                NodeMessage::StepGone { .. }
                | NodeMessage::Timer(..)
                | NodeMessage::Hardware(_) => {
                    return None;
                }
            },
            Message::Job(run, JobMessage::PrologDone(node)) => {
                (node, Some(*run), Rpc::PrologComplete)
            }
            Message::Job(run, JobMessage::StepDone { step, node, .. }) => {
                (node, Some(*run), Rpc::completing(*step))
            }
            Message::Controller(message) => match message {
                ControllerMessage::PrologFailed { run, node } => {
                    (node, Some(*run), Rpc::PrologComplete)
                }
                ControllerMessage::EpilogComplete { run, node, .. } => {
                    (node, Some(*run), Rpc::EpilogComplete)
                }
                ControllerMessage::Health(Health::KillTaskFailed(StepKey {
                    run, node, ..
                })) => (node, Some(*run), Rpc::Registration),
                ControllerMessage::Health(Health::Registration(registration)) => {
                    (&registration.node, None, Rpc::Registration)
                }
                _ => return None,
            },
            _ => return None,
        };
        Some(Self { node, run, rpc })
    }

    fn subject(self) -> Subject {
        Subject {
            job: self.run.map(|run| run.job),
            message: Some(self.rpc),
            ..self.node.into()
        }
    }
}

/// Loses, delays or repeats a message.
pub(super) fn carry(envelope: Envelope, leg: Leg, link: &Link) -> Option<Envelope> {
    if let (Address::Step(key), Message::Client(..)) = (envelope.from, &envelope.message) {
        return hold(envelope, Kind::CutOff, key.into(), link);
    }
    let Some(crossing) = Crossing::of(&envelope.message) else {
        return Some(envelope);
    };
    let subject = crossing.subject();
    // A step's daemon lives until its report arrives, so it has already asked the network.
    if !matches!(crossing.rpc, Rpc::StepComplete | Rpc::BatchComplete) {
        if link.loses(subject) {
            make_up_for(envelope, crossing, link);
            return None;
        }
        if let Some(delay) = link.delay_of(subject, leg) {
            // Pings and their answers go on for as long as the fault does.
            let recurrence = match crossing.run {
                Some(_) => Recurrence::Once,
                None => Recurrence::MayRepeat,
            };
            link.postpone(link.now() + delay, envelope, recurrence);
            return None;
        }
    }
    let may_repeat = leg == Leg::First && crossing.rpc != Rpc::Launch;
    if may_repeat && link.hit_by(Kind::DuplicateMessages, subject).is_some() {
        link.postpone(link.now(), envelope.clone(), Recurrence::MayRepeat);
    }
    Some(envelope)
}

/// The controller's resends and pings make up for some losses. Other messages are sent again once
/// their sender has given up waiting for the answer.
fn make_up_for(lost: Envelope, crossing: Crossing, link: &Link) {
    match (crossing.rpc, crossing.run) {
        (Rpc::Ping | Rpc::EpilogComplete, _) => {}
        (Rpc::Terminate, _) | (Rpc::Registration, None) => nodes::watch(crossing.node, link),
        _ => {
            let timeout = link.config().settings.timers.message_timeout;
            let due = link.now() + timeout.max(LEAST_TIMEOUT);
            link.postpone(due, lost, Recurrence::MayRepeat);
        }
    }
}

/// Holds a message that reaches a frozen daemon, and that daemon's own timers.
pub(super) fn receive(envelope: Envelope, link: &Link) -> Option<Envelope> {
    match envelope.message {
        Message::Node(_, NodeMessage::Hardware(_)) => Some(envelope),
        Message::Node(node, _) => hold(envelope, Kind::SilentNode, node.into(), link),
        Message::Controller(_) | Message::Job(..) => commands::await_controller(envelope, link),
        _ => Some(envelope),
    }
}

fn hold(envelope: Envelope, kind: Kind, subject: Subject, link: &Link) -> Option<Envelope> {
    let Some(hit) = link.hit_by(kind, subject) else {
        return Some(envelope);
    };
    link.park(hit.id, envelope);
    None
}
