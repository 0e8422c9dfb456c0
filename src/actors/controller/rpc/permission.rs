//! Which requests a user may make. The transcript `policy-roles` shows each role.
//!
//! Slurm's refusal is `Invalid user id` in some places and `Access/permission denied` in others.

use super::super::parts::Cx;
use crate::base::{Errno, User};
use crate::protocol::{Admin, JobAction, JobUpdate, LimitChange};
use crate::records::{Job, Reason, Role};
use crate::release::rules;

pub fn role_over(cx: &Cx, user: &User, job: &Job) -> Role {
    cx.records.role_over(user, cx.records.role(user), job)
}

fn require(role: Role, least: Role, refusal: Errno) -> Result<(), Errno> {
    if role >= least { Ok(()) } else { Err(refusal) }
}

/// For what is about the cluster. Jobs and accounts are checked one by one.
pub fn check_admin(cx: &Cx, user: &User, admin: &Admin) -> Result<(), Errno> {
    let role = cx.records.role(user);
    match admin {
        Admin::Job(..) | Admin::Top(_) | Admin::Accounts(_) => Ok(()),
        Admin::CreateReservation(..)
        | Admin::UpdateReservation(_)
        | Admin::DeleteReservation(_) => require(role, Role::Operator, Errno::UserIdMissing),
        Admin::Nodes(_)
        | Admin::CreatePartition(..)
        | Admin::UpdatePartition(..)
        | Admin::DeletePartition(_)
        | Admin::Reconfigure => require(role, Role::Administrator, Errno::UserIdMissing),
        Admin::SetDebug(_) | Admin::SetDebugFlags(_) => {
            require(role, Role::Administrator, Errno::PermissionDenied)
        }
    }
}

pub fn check_action(cx: &Cx, role: Role, job: &Job, action: &JobAction) -> Result<(), Errno> {
    match action {
        JobAction::Requeue | JobAction::RequeueHold => {
            require(role, Role::Owner, Errno::AccessDenied)
        }
        JobAction::Suspend | JobAction::Resume => {
            let least = if cx.has(rules::OWNERS_SUSPEND) {
                Role::Owner
            } else if cx.has(rules::COORDINATORS_SUSPEND) {
                Role::Coordinator
            } else {
                Role::Operator
            };
            require(role, least, Errno::AccessDenied)
        }
        JobAction::Hold | JobAction::UserHold => require(role, Role::Owner, Errno::UserIdMissing),
        JobAction::Release => {
            require(role, Role::Owner, Errno::UserIdMissing)?;
            if is_held_by_admin(job) {
                require(role, Role::Operator, Errno::AccessDenied)?;
            }
            Ok(())
        }
        JobAction::Update(updates) => {
            require(role, Role::Owner, Errno::UserIdMissing)?;
            if updates.iter().any(|update| favours(job, update)) {
                require(role, Role::Operator, Errno::AccessDenied)?;
            }
            Ok(())
        }
    }
}

fn is_held_by_admin(job: &Job) -> bool {
    job.hold == Some(Reason::JobHeldAdmin)
}

/// Whether an update would give a job an advantage over others.
fn favours(job: &Job, update: &JobUpdate) -> bool {
    match update {
        JobUpdate::TimeLimit(LimitChange::Set(limit)) => {
            job.state.is_active() && *limit > job.time_limit
        }
        JobUpdate::TimeLimit(LimitChange::Add(_)) => job.state.is_active(),
        JobUpdate::EndTime(end) => job.state.is_active() && Some(*end) > job.end,
        JobUpdate::Priority(priority) => *priority > job.priority,
        JobUpdate::Nice(nice) => *nice < 0 && i64::from(*nice) < job.terms.nice,
        JobUpdate::SiteFactor(_) => true,
        _ => false,
    }
}

/// Only an operator's hold is one that the job's user cannot release, and no other replaces it.
pub fn hold_by(role: Role, job: &Job) -> Reason {
    if role >= Role::Operator || is_held_by_admin(job) {
        Reason::JobHeldAdmin
    } else {
        Reason::JobHeldUser
    }
}
