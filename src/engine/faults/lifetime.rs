//! How faults begin and end.

use std::sync::Arc;
use std::task::Poll;
use std::time::Duration;

use futures_lite::FutureExt;

use super::{jobs, nodes, tasks};
use crate::base::random::{self, Stream};
use crate::base::{InputError, NodeId};
use crate::engine::link::Link;
use crate::engine::stale;
use crate::protocol::event::{Event, NodeEvent};
use crate::protocol::fault::{Active, Fault, FaultId, Harm, Heal, Scope, Setting};
use crate::protocol::{Address, Envelope, Message};
use crate::records::Run;

impl Link {
    /// Begins a fault, or sets it to wait for its `when` and `after`.
    pub fn inject(&self, fault: &Fault) -> Result<(), InputError> {
        fault.check(self.config())?;
        let fault = Arc::new(fault.clone());
        if fault.timing().when.is_some() {
            self.faults().armed.push(fault);
        } else {
            set_off(fault, None, self);
        }
        Ok(())
    }

    /// Ends faults, and those that have yet to begin. Returns how many there were.
    pub fn heal(&self, heal: &Heal) -> Result<usize, InputError> {
        let only = heal.only(self.config())?;
        let is_meant = |fault: &Fault| heal.kind.is_none_or(|kind| kind == fault.kind);
        let is_there = |active: &Active| match &only {
            Some(only) => only.iter().any(|&node| active.covers(node)),
            None => true,
        };
        let mut faults = self.faults();
        let waiting = faults.armed.len() + faults.due.len();
        if only.is_none() {
            faults.armed.retain(|fault| !is_meant(fault));
            faults.due.retain(|(_, fault)| !is_meant(fault));
        }
        let forestalled = waiting - faults.armed.len() - faults.due.len();
        let meant: Vec<FaultId> = faults
            .active
            .iter()
            .filter(|active| is_meant(&active.fault) && is_there(active))
            .map(|active| active.id)
            .collect();
        drop(faults);
        for &id in &meant {
            end(id, only.as_deref(), self);
        }
        if heal.resume {
            self.later(Duration::ZERO, |link| nodes::resume(only, link));
        }
        Ok(forestalled + meant.len())
    }
}

/// Begins a fault after its `after`. `cause` is the run whose event set it off.
pub(super) fn set_off(fault: Arc<Fault>, cause: Option<Arc<Run>>, link: &Link) {
    let after = fault.timing().after;
    // A step's tasks exist only a few messages after the event of its start.
    let needs_tasks = cause.is_some() && fault.kind.scope() == Scope::Tasks;
    if after.is_none() && !needs_tasks {
        return begin(fault, cause.as_deref(), link);
    }
    let mut faults = link.faults();
    faults.waits_begun += 1;
    let wait = faults.waits_begun;
    faults.due.push((wait, fault));
    link.later(after.unwrap_or_default(), move |link| {
        let due = link
            .faults()
            .due
            .extract_if(.., |(own, _)| *own == wait)
            .next();
        if let Some((_, fault)) = due {
            begin(fault, cause.as_deref(), link);
        }
    });
}

fn begin(fault: Arc<Fault>, cause: Option<&Run>, link: &Link) {
    let mut stream = stream_for(&fault, link);
    let mut nodes = Vec::new();
    let mut victims = Vec::new();
    if fault.kind.takes(Setting::Nodes) {
        nodes = nodes::choose(&fault, cause, &mut stream, link);
        if fault.kind.scope() == Scope::Tasks {
            victims = tasks::choose(&fault, &nodes, cause, &mut stream, link);
            nodes = tasks::nodes_of(&victims);
        }
        if nodes.is_empty() {
            if fault.selector().probability.is_none() {
                link.emit(Event::Warning(format!(
                    "the fault `{fault}` found nothing to act on"
                )));
            }
            return;
        }
    }
    let id = activate(&fault, &nodes, stream, link);
    for &node in &nodes {
        nodes::harm(node, &fault, link);
    }
    link.emit(NodeEvent::FaultBegan {
        id,
        fault: fault.clone(),
        nodes,
    });
    link.report_strikes();
    if !victims.is_empty() {
        tasks::kill(&fault, &victims, link);
        end(id, None, link);
    } else if let Some(duration) = fault.timing().duration {
        expire(id, duration, link);
    }
}

/// A fault's draws follow from what it is and when it begins, so that removing another fault
/// leaves them alone.
fn stream_for(fault: &Fault, link: &Link) -> Stream {
    let faults = link.faults();
    let twins = faults.active.iter().filter(|other| *other.fault == *fault);
    let index = link.now().micros() as u64 ^ (twins.count() as u64).reverse_bits();
    random::stream(link.seed(), &fault.to_string(), index)
}

/// Enters a fault among those in force. One that is not on nodes has none.
fn activate(fault: &Arc<Fault>, nodes: &[NodeId], stream: Stream, link: &Link) -> FaultId {
    let selector = fault.selector();
    let scope = fault.kind.scope();
    let jobs = match (&selector.job, scope) {
        (Some(name), Scope::WorkOnNodes | Scope::Jobs) => Some(jobs::called(name, &link.records())),
        _ => None,
    };
    let chance = match scope {
        // Each node has had its chance when they were chosen.
        Scope::Nodes => None,
        _ => selector.probability.map(|chance| (chance, stream)),
    };
    let mut faults = link.faults();
    faults.begun += 1;
    let id = FaultId(faults.begun);
    faults.active.push(Active {
        id,
        fault: fault.clone(),
        nodes: (!nodes.is_empty()).then(|| nodes.iter().map(|node| node.0).collect()),
        jobs,
        chance,
        strikes: 0,
        parked: Vec::new(),
    });
    let strikes_at_once = scope == Scope::Tasks
        || matches!(
            fault.harm(),
            Harm::NodeDown { .. } | Harm::Reboot | Harm::LoseGpu(_)
        );
    if strikes_at_once {
        faults.count_strike(id);
    }
    id
}

/// Ends a fault after a time. If it is healed before, no timer is left behind.
fn expire(id: FaultId, duration: Duration, link: &Link) {
    let due = link.now() + duration;
    let own = link.clone();
    link.spawn(async move {
        let healed = std::future::poll_fn(|context| {
            if own.faults().get(id).is_none() {
                return Poll::Ready(());
            }
            let wake = Envelope {
                from: Address::Outside,
                message: Message::Wake(context.waker().clone()),
            };
            own.park(id, wake);
            Poll::Pending
        });
        own.sleep_until(due).or(healed).await;
        end(id, None, &own);
    });
}

/// Ends a fault on some of its nodes, or on all, and lets go what it held back.
fn end(id: FaultId, only: Option<&[NodeId]>, link: &Link) {
    link.report_strikes();
    let mut faults = link.faults();
    let Some(active) = faults.get(id) else { return };
    let mut nodes = Vec::new();
    if let Some(left) = &mut active.nodes {
        nodes.extend(left.iter().map(NodeId));
        nodes.retain(|node| only.is_none_or(|only| only.binary_search(node).is_ok()));
        for node in &nodes {
            left.remove(node.0);
        }
    }
    let wholly = active.nodes.as_ref().is_none_or(|left| left.is_empty());
    let fault = active.fault.clone();
    let parked = std::mem::take(&mut active.parked);
    if wholly {
        faults.active.retain(|active| active.id != id);
    }
    drop(faults);
    for envelope in parked {
        if let Some(envelope) = stale::filter(envelope, link) {
            link.forward(envelope);
        }
    }
    for &node in &nodes {
        nodes::restore(node, &fault, link);
    }
    link.emit(NodeEvent::FaultHealed {
        id,
        kind: fault.kind,
        nodes,
        wholly,
    });
}
