//! How faults begin and end, and where they meet messages.

mod commands;
mod network;
mod tasks;
mod triggers;

use std::sync::Arc;
use std::task::Poll;
use std::time::Duration;

use futures_lite::FutureExt;
use rand::RngExt;
use rand::seq::SliceRandom;

use super::Link;
use crate::base::random::{self, Stream};
use crate::base::{InputError, NodeId, User};
use crate::protocol::event::{Event, NodeEvent};
use crate::protocol::fault::{Active, Fault, FaultId, Heal, Kind, Scope};
use crate::protocol::{
    Address, Admin, ControllerMessage, Envelope, Health, Machine, Message, NodeAction, NodeMessage,
    NodeUpdate, Request,
};
use crate::records::Run;

/// How long a node takes to reboot, unless the fault says.
const BOOT_TIME: Duration = Duration::from_secs(120);

/// Returns a message that is to be delivered now.
#[inline]
pub(super) fn filter(envelope: Envelope, link: &Link) -> Option<Envelope> {
    if link.faults().is_idle() {
        return Some(envelope);
    }
    link.report_strikes();
    triggers::watch(&envelope.message, link);
    let envelope = commands::intercept(envelope, link)?;
    let envelope = network::carry(envelope, true, link)?;
    network::receive(envelope, link)
}

/// The same for a timer that has fired, or a message that was held back.
#[inline]
pub(super) fn filter_timer(envelope: Envelope, link: &Link) -> Option<Envelope> {
    let envelope = network::unless_stale(envelope, link)?;
    if link.faults().is_idle() {
        return Some(envelope);
    }
    network::receive(network::carry(envelope, false, link)?, link)
}

impl Link {
    /// Begins a fault, or sets it to wait for its `when` and `after`.
    pub fn inject(&self, fault: &Fault) -> Result<(), InputError> {
        fault.check(self.config())?;
        let fault = Arc::new(fault.clone());
        match fault.settings.when {
            Some(_) => self.faults().armed.push(fault),
            None => self.set_off(fault, None),
        }
        Ok(())
    }

    /// Ends faults, and those that have yet to begin. Returns how many there were.
    pub fn heal(&self, heal: &Heal) -> Result<usize, InputError> {
        let only = heal.only(self.config())?;
        let is_meant = |fault: &Fault| heal.kind.is_none_or(|kind| kind == fault.kind);
        let mut faults = self.faults();
        let waiting = faults.armed.len() + faults.due.len();
        if only.is_none() {
            faults.armed.retain(|fault| !is_meant(fault));
            faults.due.retain(|fault| !is_meant(fault));
        }
        let forestalled = waiting - faults.armed.len() - faults.due.len();
        let is_there = |active: &Active| {
            only.as_ref()
                .is_none_or(|only| only.iter().any(|&it| active.covers(it)))
        };
        let meant: Vec<_> = faults
            .active
            .iter()
            .filter(|it| is_meant(&it.fault) && is_there(it))
            .map(|it| it.id)
            .collect();
        drop(faults);
        meant.iter().for_each(|&id| self.end(id, only.as_deref()));
        if heal.resume {
            self.later(Duration::ZERO, |link| link.resume(only));
        }
        Ok(forestalled + meant.len())
    }

    /// Acts after a delay. Even with none, the messages of this instant come first.
    fn later(&self, delay: Duration, act: impl FnOnce(&Self) + 'static) {
        let (link, due) = (self.clone(), self.now() + delay);
        self.spawn(async move {
            link.sleep_until(due).await;
            act(&link);
        });
    }

    /// `cause` is the run whose event set it off.
    fn set_off(&self, fault: Arc<Fault>, cause: Option<Arc<Run>>) {
        // A step's tasks exist only a few messages after the event of its start.
        let needs_tasks = cause.is_some() && fault.kind.scope() == Scope::Tasks;
        if fault.settings.after.is_none() && !needs_tasks {
            return self.begin(fault, cause.as_deref());
        }
        self.faults().due.push(fault.clone());
        self.later(fault.settings.after.unwrap_or_default().0, move |link| {
            let place = link
                .faults()
                .due
                .iter()
                .position(|due| Arc::ptr_eq(due, &fault));
            if let Some(place) = place {
                link.faults().due.remove(place);
                link.begin(fault, cause.as_deref());
            }
        });
    }

    fn begin(&self, fault: Arc<Fault>, cause: Option<&Run>) {
        let (kind, scope) = (fault.kind, fault.kind.scope());
        let mut dice = self.dice_for(&fault);
        let nodes = kind
            .takes("nodes")
            .then(|| self.choose_nodes(&fault, cause, &mut dice));
        let victims = (scope == Scope::Tasks)
            .then(|| tasks::choose(&fault, nodes.as_deref(), cause, &mut dice, self));
        let nodes = victims
            .as_ref()
            .map(|victims| tasks::nodes_of(victims))
            .or(nodes);
        if nodes.as_ref().is_some_and(Vec::is_empty) {
            if fault.settings.probability.is_none() {
                self.emit(Event::Warning(format!(
                    "the fault `{fault}` found nothing to act on"
                )));
            }
            return;
        }
        let follows_jobs = matches!(scope, Scope::Meetings | Scope::Jobs);
        let mut faults = self.faults();
        faults.begun += 1;
        let id = FaultId(faults.begun);
        faults.active.push(Active {
            id,
            nodes: nodes
                .as_ref()
                .map(|nodes| nodes.iter().map(|node| node.0).collect()),
            jobs: fault
                .settings
                .job
                .as_ref()
                .filter(|_| follows_jobs)
                .map(|name| triggers::jobs_called(name, self)),
            chance: fault
                .settings
                .probability
                .filter(|_| scope != Scope::Nodes)
                .map(|chance| (chance, dice)),
            fault: fault.clone(),
            strikes: 0,
            parked: Vec::new(),
        });
        if matches!(kind, Kind::NodeDown | Kind::Reboot | Kind::LostGpu) || scope == Scope::Tasks {
            faults.strike(id);
        }
        drop(faults);
        let nodes = nodes.unwrap_or_default();
        nodes.iter().for_each(|&node| self.afflict(&fault, node));
        self.emit(NodeEvent::FaultBegan {
            id,
            fault: fault.clone(),
            nodes,
        });
        self.report_strikes();
        if let Some(victims) = victims {
            tasks::kill(&fault, &victims, self);
            self.end(id, None);
        } else if let Some(span) = fault
            .settings
            .duration
            .map(Into::into)
            .or((kind == Kind::Reboot).then_some(BOOT_TIME))
        {
            self.expire(id, span);
        }
    }

    /// A fault's draws follow from what it is and when it begins, so that removing another leaves them alone.
    fn dice_for(&self, fault: &Fault) -> Stream {
        let twins = self
            .faults()
            .active
            .iter()
            .filter(|active| *active.fault == *fault)
            .count() as u64;
        random::stream(
            self.seed(),
            &fault.to_string(),
            self.now().micros() as u64 ^ twins.reverse_bits(),
        )
    }

    fn choose_nodes(&self, fault: &Fault, cause: Option<&Run>, dice: &mut Stream) -> Vec<NodeId> {
        let (settings, scope) = (&fault.settings, fault.kind.scope());
        let mut nodes = fault.candidates(self.config()).unwrap_or_default();
        match (cause, &settings.job) {
            _ if settings.nodes.is_some() => {}
            (Some(run), _) => nodes.retain(|node| run.nodes.binary_search(node).is_ok()),
            (None, Some(name)) if scope != Scope::Meetings => {
                let (jobs, records) = (triggers::jobs_called(name, self), self.records());
                nodes.retain(|&node| records.node(node).jobs.iter().any(|job| jobs.contains(job)));
            }
            _ => {}
        }
        let share = settings
            .percent
            .map(|percent| (percent * nodes.len() as f64 / 100.0).ceil() as usize);
        if let Some(count) = settings.count.map(|count| count as usize).or(share) {
            nodes.shuffle(dice);
            nodes.truncate(count);
            nodes.sort_unstable();
        }
        if let Some(chance) = settings.probability.filter(|_| scope == Scope::Nodes) {
            nodes.retain(|_| dice.random_bool(chance));
        }
        nodes
    }

    fn afflict(&self, fault: &Fault, node: NodeId) {
        match fault.kind {
            Kind::NodeDown => {
                let reason = fault
                    .settings
                    .reason
                    .clone()
                    .unwrap_or_else(|| "injected fault".into());
                self.update_node(node, NodeAction::Down, Some(reason));
            }
            Kind::Reboot => self.to_node(node, NodeMessage::Machine(Machine::Crash)),
            Kind::LostGpu => {
                self.to_node(node, NodeMessage::Machine(Machine::LoseGpu(fault.gpu())))
            }
            _ => {}
        }
        if self.faults().threatens(node) {
            self.watch(node);
        }
    }

    fn relieve(&self, fault: &Fault, node: NodeId) {
        let same =
            |other: &Active| other.fault.kind == fault.kind && other.fault.gpu() == fault.gpu();
        if self
            .faults()
            .active
            .iter()
            .any(|other| same(other) && other.covers(node))
        {
            return;
        }
        match fault.kind {
            Kind::NodeDown => self.update_node(node, NodeAction::Resume, None),
            Kind::Reboot => self.to_node(node, NodeMessage::Machine(Machine::Boot)),
            Kind::LostGpu => {
                self.to_node(node, NodeMessage::Machine(Machine::RegainGpu(fault.gpu())))
            }
            _ => {}
        }
    }

    fn watch(&self, node: NodeId) {
        self.to_controller(ControllerMessage::Health(Health::Watch(node)));
    }

    /// What an operator's `scontrol update` asks for.
    fn update_node(&self, node: NodeId, state: NodeAction, reason: Option<String>) {
        let update = Admin::Nodes(NodeUpdate {
            nodes: vec![node],
            state: Some(state),
            reason,
            ..NodeUpdate::default()
        });
        let request = Request::Admin(Arc::new(User::new("root", 0)), Box::new(update));
        self.to_controller(ControllerMessage::Request(None, request));
    }

    fn resume(&self, only: Option<Vec<NodeId>>) {
        let records = self.records();
        let nodes = only.unwrap_or_else(|| self.config().node_ids().collect());
        for node in nodes
            .into_iter()
            .filter(|&node| records.node(node).down || records.node(node).drain)
        {
            self.update_node(node, NodeAction::Resume, None);
        }
    }

    /// Ends a fault after a time. If it is healed before, no timer is left behind.
    fn expire(&self, id: FaultId, span: Duration) {
        let (link, due) = (self.clone(), self.now() + span);
        self.spawn(async move {
            let healed = std::future::poll_fn(|context| {
                link.park(
                    id,
                    Envelope {
                        from: Address::Outside,
                        message: Message::Wake(context.waker().clone()),
                    },
                );
                if link.faults().get(id).is_some() {
                    Poll::Pending
                } else {
                    Poll::Ready(())
                }
            });
            link.sleep_until(due).or(healed).await;
            link.end(id, None);
        });
    }

    /// Ends a fault on some of its nodes, or on all, and lets go what it held back.
    fn end(&self, id: FaultId, only: Option<&[NodeId]>) {
        self.report_strikes();
        let mut faults = self.faults();
        let Some(active) = faults.get(id) else { return };
        let mut nodes: Vec<_> = active
            .nodes
            .iter()
            .flat_map(|nodes| nodes.iter())
            .map(NodeId)
            .collect();
        nodes.retain(|node| only.is_none_or(|only| only.binary_search(node).is_ok()));
        let wholly = active.nodes.as_mut().is_none_or(|left| {
            nodes.iter().for_each(|node| left.remove(node.0));
            left.is_empty()
        });
        let (fault, parked) = (active.fault.clone(), std::mem::take(&mut active.parked));
        faults.active.retain(|active| active.id != id || !wholly);
        drop(faults);
        parked
            .into_iter()
            .for_each(|envelope| network::release(envelope, self));
        nodes.iter().for_each(|&node| self.relieve(&fault, node));
        self.emit(NodeEvent::FaultHealed {
            id,
            kind: fault.kind,
            nodes,
            wholly,
        });
    }
}
