//! What nodes say of their health, and what their silence says.

use super::super::life::node::{self, By};
use super::super::parts::{Cx, NodeEdit, Parts};
use crate::base::{Bits, NodeId, RunId, Time, User};
use crate::protocol::event::NodeEvent;
use crate::protocol::{Cause, Health, NodeMessage, Registration, StepKey};
use crate::release::rules;

pub fn on_health(parts: &mut Parts, cx: &mut Cx, health: Health) {
    match health {
        Health::KillTaskFailed(key) => on_kill_failure(parts, cx, key),
        Health::Registration(registration) => on_registration(parts, cx, *registration),
        Health::Watch(node) => parts.health.watch(cx, node),
        Health::PingRound => {
            for node in parts.health.ping(cx) {
                node::set_down(parts, cx, node, "Not responding", By::Timeout);
            }
            parts.health.plan_round(cx);
        }
        Health::PingTimeout(sent) => {
            for node in parts.health.silent_since(sent) {
                node::set_not_responding(parts, cx, node);
            }
        }
    }
}

/// A step drains its node with the request that `scontrol update` sends.
fn on_kill_failure(parts: &mut Parts, cx: &mut Cx, key: StepKey) {
    cx.outbox.emit(NodeEvent::KillTaskFailed(key));
    let mut reason = String::from("Kill task failed");
    if cx.has(rules::KILL_FAILURE_NAMES_STEP) {
        reason += &format!(" (JobId={} StepId={})", key.run.job, key.step);
    }
    node::drain(
        parts,
        cx,
        key.node,
        &reason,
        By::Hand(&User::new("root", 0)),
    );
}

fn on_registration(parts: &mut Parts, cx: &mut Cx, registration: Registration) {
    let Registration {
        node,
        boot,
        runs,
        lost_gpus,
    } = registration;
    let silent_since = parts.health.stop_watching(node);
    let record = cx.records.node(node);
    let was_silent = record.not_responding;
    let has_rebooted = boot > record.boot_time;
    let had_timed_out = record
        .reason
        .as_ref()
        .is_some_and(|reason| reason.is_timeout);
    node::set_responding(parts, cx, node);
    if has_rebooted {
        on_reboot(parts, cx, node, boot, silent_since);
    }
    let may_return = match cx.settings.return_to_service {
        0 => false,
        1 => had_timed_out && !has_rebooted,
        _ => had_timed_out || was_silent || has_rebooted,
    };
    if may_return && cx.records.node(node).down {
        return_to_service(parts, cx, node);
    }
    count_gpus(parts, cx, node, lost_gpus);
    end_strays(parts, cx, node, runs);
}

/// Only `ReturnToService=2` leaves a node in service that has rebooted unasked.
fn on_reboot(parts: &mut Parts, cx: &mut Cx, node: NodeId, boot: Time, silent_since: Option<Time>) {
    parts.nodes.edit(cx, node, NodeEdit::Booted(boot));
    if cx.settings.return_to_service == 2 {
        return node::fail_jobs_on(parts, cx, node);
    }
    let period = parts.health.ping_period(cx.settings);
    let last_response = silent_since
        .unwrap_or(boot)
        .earlier_by(period)
        .max(Time::ZERO);
    cx.outbox.emit(NodeEvent::Rebooted {
        node,
        boot,
        last_response,
    });
    let reason = match &cx.records.node(node).reason {
        Some(reason) if !reason.is_timeout => reason.text.clone(),
        _ => "Node unexpectedly rebooted".into(),
    };
    node::set_down(parts, cx, node, &reason, By::Controller);
}

/// A node that was also drained stays so.
fn return_to_service(parts: &mut Parts, cx: &mut Cx, node: NodeId) {
    if cx.records.node(node).drain {
        parts.nodes.edit(cx, node, NodeEdit::Up);
    } else {
        node::resume(parts, cx, node, By::Controller);
    }
}

fn count_gpus(parts: &mut Parts, cx: &mut Cx, node: NodeId, lost: Bits) {
    let configured = cx.records.config.kind(node).gpus.len() as u32;
    let found = configured - lost.len();
    parts.nodes.edit(cx, node, NodeEdit::LostGpus(lost));
    if found < configured {
        let reason =
            format!("gres/gpu count reported lower than configured ({found} < {configured})");
        node::drain(parts, cx, node, &reason, By::Controller);
    }
}

/// Ends what a node runs that the controller no longer has there, and asks again later.
fn end_strays(parts: &mut Parts, cx: &Cx, node: NodeId, mut runs: Vec<RunId>) {
    let on_node = &cx.records.node(node).jobs;
    runs.retain(|&run| !on_node.contains(&run.job) || cx.records.active_job(run).is_none());
    if !runs.is_empty() || cx.outbox.faults().threatens(node) {
        parts.health.watch(cx, node);
    }
    for run in runs {
        // For a job that is still completing there, the resends will do.
        let job = cx.records.jobs.get(run.job);
        if !job.is_some_and(|job| job.completing.contains(&node)) {
            cx.outbox.to_node(
                node,
                NodeMessage::Terminate {
                    run,
                    cause: Cause::NodeFailure(node),
                },
            );
        }
    }
}
