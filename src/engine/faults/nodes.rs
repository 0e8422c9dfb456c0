//! The nodes that a fault takes, and what it does to them.

use std::sync::Arc;

use rand::RngExt;
use rand::seq::SliceRandom;

use super::jobs;
use crate::base::random::Stream;
use crate::base::{NodeId, User};
use crate::engine::link::Link;
use crate::protocol::fault::{Active, Fault, Harm, Scope};
use crate::protocol::{
    Admin, ControllerMessage, Hardware, Health, NodeAction, NodeMessage, NodeUpdate, Request,
};
use crate::records::Run;

/// `cause` is the run whose event set the fault off.
pub(super) fn choose(
    fault: &Fault,
    cause: Option<&Run>,
    stream: &mut Stream,
    link: &Link,
) -> Vec<NodeId> {
    let selector = fault.selector();
    let scope = fault.kind.scope();
    let mut nodes = fault.candidates(link.config()).unwrap_or_default();
    if selector.nodes.is_none() {
        if let Some(run) = cause {
            nodes.retain(|node| run.nodes.binary_search(node).is_ok());
        } else if let Some(name) = &selector.job
            && scope != Scope::WorkOnNodes
        {
            let records = link.records();
            let jobs = jobs::called(name, &records);
            nodes.retain(|&node| records.node(node).jobs.iter().any(|job| jobs.contains(job)));
        }
    }
    if let Some(sample) = selector.sample {
        nodes.shuffle(stream);
        nodes.truncate(sample.of(nodes.len()));
        nodes.sort_unstable();
    }
    if let Some(chance) = selector.probability
        && scope == Scope::Nodes
    {
        nodes.retain(|_| stream.random_bool(chance));
    }
    nodes
}

pub(super) fn harm(node: NodeId, fault: &Fault, link: &Link) {
    match fault.harm() {
        Harm::NodeDown { reason } => update(node, NodeAction::Down, Some(reason.clone()), link),
        Harm::Reboot => link.to_node(node, NodeMessage::Hardware(Hardware::Crash)),
        Harm::LoseGpu(gpu) => link.to_node(node, NodeMessage::Hardware(Hardware::LoseGpu(*gpu))),
        _ => {}
    }
    if link.faults().threatens(node) {
        watch(node, link);
    }
}

/// Undoes [`harm`], unless another fault still does the same to the node.
pub(super) fn restore(node: NodeId, fault: &Fault, link: &Link) {
    let does_the_same = |other: &Active| match fault.harm() {
        Harm::LoseGpu(_) => other.fault.harm() == fault.harm(),
        _ => other.fault.kind == fault.kind,
    };
    if link
        .faults()
        .active
        .iter()
        .any(|other| does_the_same(other) && other.covers(node))
    {
        return;
    }
    match fault.harm() {
        Harm::NodeDown { .. } => update(node, NodeAction::Resume, None, link),
        Harm::Reboot => link.to_node(node, NodeMessage::Hardware(Hardware::Boot)),
        Harm::LoseGpu(gpu) => link.to_node(node, NodeMessage::Hardware(Hardware::RegainGpu(*gpu))),
        _ => {}
    }
}

/// Has the controller ping a node whose answers it has been taking for granted.
pub(super) fn watch(node: NodeId, link: &Link) {
    link.to_controller(ControllerMessage::Health(Health::Watch(node)));
}

/// Resumes those of some nodes, or of all, that are drained or down.
pub(super) fn resume(only: Option<Vec<NodeId>>, link: &Link) {
    let records = link.records();
    for node in only.unwrap_or_else(|| link.config().node_ids().collect()) {
        if records.node(node).down || records.node(node).drain {
            update(node, NodeAction::Resume, None, link);
        }
    }
}

/// What an operator's `scontrol update` asks for.
fn update(node: NodeId, state: NodeAction, reason: Option<String>, link: &Link) {
    let update = Admin::Nodes(NodeUpdate {
        nodes: vec![node],
        state: Some(state),
        reason,
        ..NodeUpdate::default()
    });
    let request = Request::Admin(Arc::new(User::new("root", 0)), Box::new(update));
    link.to_controller(ControllerMessage::Request(None, request));
}
