//! What `scontrol` and `sacctmgr` change in the cluster.

use super::super::life::node::{self, By};
use super::super::life::pending;
use super::super::parts::{Cx, NodeEdit, Parts};
use super::{job_actions, permission, top};
use crate::base::{Errno, NodeId, SlurmError, User};
use crate::protocol::event::JobEvent;
use crate::protocol::{
    Admin, Answer, ControllerTimer, DebugFlagChange, NodeAction, NodeUpdate, Reply,
};
use crate::records::Job;
use crate::release::rules;

pub fn on_admin(parts: &mut Parts, cx: &mut Cx, user: &User, admin: Admin) -> Answer {
    permission::check_admin(cx, user, &admin)?;
    match admin {
        Admin::Job(jobs, action) => job_actions::act(parts, cx, user, &jobs, &action)?,
        Admin::Top(jobs) => top::move_to_top(parts, cx, user, &jobs)?,
        Admin::Reconfigure => reconfigure(parts, cx)?,
        Admin::Nodes(update) => update_nodes(parts, cx, &update, user)?,
        Admin::CreatePartition(name, changes) => {
            if cx.records.partitions.id_of(&name).is_some() {
                return Err(Errno::InvalidPartitionName.into());
            }
            parts.nodes.create_partition(cx, &name, changes);
            pending::reconsider_all(parts, cx);
        }
        Admin::UpdatePartition(name, changes) => {
            let id = cx
                .records
                .partitions
                .id_of(&name)
                .ok_or(Errno::InvalidPartitionName)?;
            parts.nodes.update_partition(cx, id, changes);
            pending::reconsider_all(parts, cx);
        }
        Admin::DeletePartition(name) => delete_partition(parts, cx, &name)?,
        Admin::CreateReservation(reservation, cores) => {
            parts.reservations.create(cx, reservation, cores)?;
            pending::reservations_changed(parts, cx);
        }
        Admin::UpdateReservation(reservation) => {
            parts.reservations.update(cx, reservation)?;
            pending::reservations_changed(parts, cx);
        }
        Admin::DeleteReservation(name) => delete_reservation(parts, cx, &name)?,
        Admin::Accounts(change) => {
            parts.accounting.change_accounts(cx, user, &change)?;
            pending::reconsider_all(parts, cx);
        }
        Admin::SetDebug(level) => {
            cx.records.log_mut().level = level;
            announce_log_settings(cx);
        }
        Admin::SetDebugFlags(changes) => set_debug_flags(cx, &changes),
    }
    Ok(Reply::Done)
}

/// The command has found the cluster's files unchanged.
fn reconfigure(parts: &mut Parts, cx: &mut Cx) -> Result<(), SlurmError> {
    if !parts.nodes.is_as_configured() {
        return Err(SlurmError::not_emulated(
            "Reconfiguring after scontrol has changed partitions, weights or features",
        ));
    }
    let settings = cx.settings;
    let log = cx.records.log_mut();
    log.level.clone_from(&settings.slurmctld_debug);
    log.flags.clone_from(&settings.debug_flags);
    announce_log_settings(cx);
    if cx.has(rules::RECONFIGURE_RECALCULATES) {
        parts.accounting.recalculate(cx);
        cx.timers.disarm(ControllerTimer::Priorities);
        parts.accounting.arm_period(cx);
    }
    pending::reconsider_all(parts, cx);
    Ok(())
}

fn any_unfinished(cx: &Cx, test: impl Fn(&Job) -> bool) -> bool {
    !cx.records
        .jobs
        .select(|job| !job.state.has_ended() && test(job))
        .is_empty()
}

fn delete_partition(parts: &mut Parts, cx: &mut Cx, name: &str) -> Result<(), Errno> {
    let id = cx
        .records
        .partitions
        .id_of(name)
        .ok_or(Errno::InvalidPartitionName)?;
    if any_unfinished(cx, |job| job.terms.names(id)) {
        return Err(Errno::PartitionInUse);
    }
    parts.nodes.delete_partition(cx, id);
    pending::reconsider_all(parts, cx);
    Ok(())
}

fn delete_reservation(parts: &mut Parts, cx: &mut Cx, name: &str) -> Result<(), Errno> {
    cx.records
        .reservation(name)
        .ok_or(Errno::ReservationInvalid)?;
    if any_unfinished(cx, |job| job.terms.reservation.as_deref() == Some(name)) {
        return Err(Errno::ReservationBusy);
    }
    pending::remove_reservation(parts, cx, name);
    Ok(())
}

/// A node whose state cannot be changed does not keep the others from being updated.
fn update_nodes(
    parts: &mut Parts,
    cx: &mut Cx,
    update: &NodeUpdate,
    user: &User,
) -> Result<(), Errno> {
    let mut result = Ok(());
    for &node in &update.nodes {
        match (update.state, &update.reason) {
            (Some(action), reason) => {
                let reason = reason.as_deref().unwrap_or_default();
                result = set_node_state(parts, cx, node, action, reason, user).and(result);
            }
            (None, Some(reason)) => node::set_reason(parts, cx, node, reason, By::Hand(user)),
            (None, None) => {}
        }
    }
    if update.weight.is_some() || update.features.is_some() {
        parts
            .nodes
            .reconfigure(cx, &update.nodes, update.weight, update.features.as_ref());
        pending::reconsider_all(parts, cx);
    }
    result
}

fn set_node_state(
    parts: &mut Parts,
    cx: &mut Cx,
    node: NodeId,
    action: NodeAction,
    reason: &str,
    user: &User,
) -> Result<(), Errno> {
    let record = cx.records.node(node);
    let by = By::Hand(user);
    match action {
        NodeAction::Drain => node::drain(parts, cx, node, reason, by),
        NodeAction::Down => node::set_down(parts, cx, node, reason, by),
        NodeAction::Undrain if record.down => parts.nodes.edit(cx, node, NodeEdit::Undrain),
        NodeAction::Resume | NodeAction::Undrain | NodeAction::Idle
            if record.down || record.drain || record.future =>
        {
            node::resume(parts, cx, node, by);
        }
        NodeAction::Undrain | NodeAction::Idle => {}
        NodeAction::Resume if cx.has(rules::NODE_TRANSITION_ERROR) => {
            return Err(Errno::InvalidNodeStateTransition);
        }
        NodeAction::Resume => return Err(Errno::InvalidNodeState),
    }
    Ok(())
}

fn set_debug_flags(cx: &mut Cx, changes: &[DebugFlagChange]) {
    let flags = &mut cx.records.log_mut().flags;
    for change in changes {
        let (DebugFlagChange::Add(name) | DebugFlagChange::Remove(name)) = change;
        flags.retain(|flag| !flag.eq_ignore_ascii_case(name));
        if let DebugFlagChange::Add(name) = change {
            flags.push((*name).into());
        }
    }
    announce_log_settings(cx);
}

fn announce_log_settings(cx: &Cx) {
    let log = &cx.records.log;
    cx.emit(JobEvent::DebugChanged {
        level: log.level.clone(),
        flags: log.flags.clone(),
    });
}
