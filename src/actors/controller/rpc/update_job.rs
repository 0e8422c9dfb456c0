//! `scontrol update JobId=`.

use std::sync::Arc;
use std::time::Duration;

use super::super::life::job;
use super::super::parts::{Cx, Parts, Transition, read_dependencies, time_limit_in};
use super::permission;
use crate::base::units::Limit;
use crate::base::{Errno, JobId, PartitionId, SlurmError, Time};
use crate::protocol::{JobUpdate, LimitChange};
use crate::records::{Job, JobState, Role, Terms};

/// The terms that the job will have if nothing is refused.
struct Draft {
    terms: Terms,
    partitions: Vec<PartitionId>,
}

pub fn update(
    parts: &mut Parts,
    cx: &mut Cx,
    id: JobId,
    role: Role,
    updates: &[JobUpdate],
) -> Result<(), SlurmError> {
    let record = &cx.records.jobs[id];
    let is_pending = record.state == JobState::Pending;
    if !is_pending {
        updates.iter().try_for_each(check_allowed_after_start)?;
    }
    let old_nice = record.terms.nice;
    let mut draft = Draft {
        terms: Terms::clone(&record.terms),
        partitions: record.terms.partitions().collect(),
    };
    for update in updates {
        change_terms(parts, cx, record, &mut draft, update)?;
    }
    let Draft {
        mut terms,
        partitions,
    } = draft;
    let user = &record.spec.user.name;
    let time_limit = if is_pending {
        let pool = parts.nodes.pool();
        parts
            .reservations
            .check_access(&terms, &record.spec.user, &cx.records)?;
        parts
            .admission
            .classify(&mut terms, &partitions, pool, &cx.records)?;
        if !terms.partitions().eq(record.terms.partitions()) {
            parts.admission.check_access(cx, &record.spec, &terms)?;
            parts
                .admission
                .check_partitions(&terms, user, pool, &cx.records)?;
        }
        time_limit_in(&terms, user, terms.first_class(), &cx.records)
    } else {
        // A running job may have a shorter limit than it asked for, which other updates leave alone.
        match terms.time_limit {
            Some(limit) if terms.time_limit != record.terms.time_limit => limit,
            _ => record.time_limit,
        }
    };
    let result = updates
        .iter()
        .try_for_each(|update| change_record(parts, cx, id, role, update));
    if result.is_ok() {
        parts.transition(
            cx,
            id,
            Transition::Update {
                terms: Arc::new(terms),
                time_limit,
            },
        );
        parts.jobs.renice(cx, id, old_nice);
    }
    // An update before the one that failed has been made all the same.
    parts.jobs.refresh_priority(cx, id);
    job::watch_dependencies(parts, cx, id);
    job::consider(parts, cx, id);
    result
}

fn check_allowed_after_start(update: &JobUpdate) -> Result<(), SlurmError> {
    use JobUpdate as U;
    match update {
        U::Name(_)
        | U::Comment(_)
        | U::TimeLimit(_)
        | U::EndTime(_)
        | U::TimeMin(_)
        | U::Nice(_)
        | U::SiteFactor(_)
        | U::Requeue(_)
        | U::Priority(_)
        | U::ArrayThrottle(_)
        | U::NotEmulated(_) => Ok(()),
        U::Licenses(_) => Err(SlurmError::not_emulated(
            "Changing Licenses after the start",
        )),
        U::Nodes { .. } => Err(SlurmError::not_emulated(
            "Changing NumNodes after the start",
        )),
        U::Partition(_)
        | U::Account(_)
        | U::Qos(_)
        | U::Reservation(_)
        | U::Features(_)
        | U::Prefer(_)
        | U::RequiredNodes(_)
        | U::ExcludedNodes(_)
        | U::Tasks(_)
        | U::CpusPerTask(_)
        | U::MinCpusPerNode(_)
        | U::Memory(_)
        | U::Begin(_)
        | U::Dependency(_)
        | U::NotEmulatedBeforeStart(_) => Err(Errno::JobNotPending.into()),
    }
}

fn change_terms(
    parts: &Parts,
    cx: &Cx,
    record: &Job,
    draft: &mut Draft,
    update: &JobUpdate,
) -> Result<(), SlurmError> {
    let admission = &parts.admission;
    let user = &record.spec.user.name;
    let terms = &mut draft.terms;
    match update {
        JobUpdate::Name(name) => terms.name.clone_from(name),
        JobUpdate::Comment(comment) => terms.comment.clone_from(comment),
        JobUpdate::Partition(names) => {
            draft.partitions = admission.partitions_named(cx, Some(names), None)?
        }
        JobUpdate::Account(name) => {
            terms.account = admission.account_named(cx, user, name.as_deref())?
        }
        JobUpdate::Qos(name) => {
            let partition = terms.first_class().partition;
            terms.qos =
                admission.qos_named(cx, user, &terms.account, partition, name.as_deref())?;
        }
        JobUpdate::Reservation(name) => terms.reservation.clone_from(name),
        JobUpdate::Features(constraint) => terms.constraint.clone_from(constraint),
        JobUpdate::Prefer(features) => terms.prefer.clone_from(features),
        JobUpdate::SiteFactor(factor) => terms.site_factor = (*factor).into(),
        JobUpdate::Licenses(text) => terms.licenses = admission.licenses_named(cx, text)?,
        JobUpdate::TimeLimit(change) => {
            let limit = changed_limit(record.time_limit, *change);
            terms.time_limit = Some(limit.ok_or(Errno::InvalidArgument)?);
        }
        JobUpdate::EndTime(end) => terms.time_limit = Some(limit_until(record, *end, cx.now)?),
        JobUpdate::TimeMin(least) => terms.time_min = *least,
        JobUpdate::Nice(nice) => terms.nice = (*nice).into(),
        JobUpdate::Requeue(requeue) => terms.requeue = *requeue,
        JobUpdate::RequiredNodes(list) => terms.shape.nodelist.clone_from(list),
        JobUpdate::ExcludedNodes(list) => terms.shape.exclude.clone_from(list),
        JobUpdate::Tasks(0) => return Err(Errno::BadTaskCount.into()),
        JobUpdate::Tasks(tasks) => terms.shape.tasks = Some(*tasks),
        JobUpdate::CpusPerTask(cpus) => terms.shape.cpus_per_task = Some(cpus.get()),
        JobUpdate::MinCpusPerNode(cpus) => terms.shape.min_cpus_per_node = Some(cpus.get()),
        JobUpdate::Memory(memory) => terms.shape.memory = Some(*memory),
        JobUpdate::Nodes { least, most } => {
            if !(1..=*most).contains(least) {
                return Err(Errno::InvalidNodeCount.into());
            }
            terms.shape.nodes = Some((*least, *most));
        }
        JobUpdate::NotEmulated(key) | JobUpdate::NotEmulatedBeforeStart(key) => {
            return Err(SlurmError::not_emulated(format!("Changing {key}")));
        }
        JobUpdate::Begin(_)
        | JobUpdate::Dependency(_)
        | JobUpdate::Priority(_)
        | JobUpdate::ArrayThrottle(_) => {}
    }
    Ok(())
}

/// Makes the updates that are not about the job's terms.
fn change_record(
    parts: &mut Parts,
    cx: &mut Cx,
    id: JobId,
    role: Role,
    update: &JobUpdate,
) -> Result<(), SlurmError> {
    match update {
        JobUpdate::Begin(begin) => {
            parts.waiting.forget_begin(cx, id);
            parts.jobs.set_begin(cx, id, cx.now.max(*begin));
        }
        JobUpdate::Dependency(text) => {
            let dependencies = read_dependencies(text, Some(id), &cx.records)?;
            parts.jobs.set_dependencies(cx, id, dependencies);
        }
        JobUpdate::Priority(0) => {
            let reason = permission::hold_by(role, &cx.records.jobs[id]);
            job::hold(parts, cx, id, reason);
        }
        JobUpdate::Priority(priority) => parts.jobs.fix_priority(cx, id, *priority),
        JobUpdate::ArrayThrottle(throttle) => {
            cx.records.jobs[id].array.ok_or(Errno::InvalidArray)?;
            parts.jobs.set_throttle(cx, id, *throttle);
        }
        _ => {}
    }
    Ok(())
}

fn changed_limit(present: Limit, change: LimitChange) -> Option<Limit> {
    match change {
        LimitChange::Set(limit) => Some(limit),
        LimitChange::Add(more) => Some(Limit::Finite(present.finite()? + more)),
        LimitChange::Subtract(less) => present.finite()?.checked_sub(less).map(Limit::Finite),
    }
}

/// The limit, in whole minutes and of one at least, with which a job ends by `end`.
fn limit_until(job: &Job, end: Time, now: Time) -> Result<Limit, Errno> {
    let start = job.active_run().ok_or(Errno::JobNotRunning)?.start;
    if end < now {
        return Err(Errno::InvalidTimeLimit);
    }
    let minutes = end.secs_since(start + job.suspended) / 60;
    Ok(Limit::Finite(Duration::from_mins(minutes.max(1))))
}
