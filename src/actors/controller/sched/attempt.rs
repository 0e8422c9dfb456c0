//! One try at starting one job, as every scheduler makes it.

use std::sync::Arc;

use super::super::life::{preempt, start};
use super::super::parts::{Cx, Parts, Reserved, time_limit_in};
use super::reach::{Closed, Reach};
use crate::base::units::Limit;
use crate::base::{Bits, NodeId, Resource, Tres};
use crate::config::PreemptType;
use crate::records::{Class, Job, NodeRanges, Reason, Scheduler, Unavailable};
use crate::release::rules;
use crate::schedule::QueueEntry;
use crate::schedule::limits::{Request, Subject};
use crate::schedule::overlap::Room;
use crate::select::{Base, Placement, Pool, Scope};

/// What a search does when it finds no room.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum OnFailure {
    /// It works out the exact reason, and picks victims if that is `Resources`.
    ExplainOrPreempt,
    Preempt,
    Nothing,
}

/// Starts the job, or one task of it, or says why not.
pub fn attempt(
    parts: &mut Parts,
    cx: &mut Cx,
    entry: &QueueEntry,
    closed: &Closed,
    by: Scheduler,
) -> Result<(), Reason> {
    let limit = time_limit(cx, entry);
    let room = search(parts, cx, entry, limit, closed, OnFailure::ExplainOrPreempt)?;
    start::start(parts, cx, entry, room, limit, by);
    Ok(())
}

pub fn time_limit(cx: &Cx, entry: &QueueEntry) -> Limit {
    let job = &cx.records.jobs[entry.job];
    time_limit_in(
        &job.terms,
        &job.spec.user.name,
        entry.class(job),
        &cx.records,
    )
}

/// Fails with what holds a queued job back, whatever nodes are free.
pub fn check_policy(parts: &Parts, cx: &Cx, job: &Job, class: &Class) -> Result<(), Reason> {
    if cx
        .records
        .array_of(job)
        .is_some_and(|array| array.is_throttled())
    {
        return Err(Reason::JobArrayTaskLimit);
    }
    if cx.settings.enforce.limits {
        // Jobs may share nodes, so how many a job adds is known only once it is placed.
        let mut asked = Subject::of(job, class.partition).asked(&cx.records, &class.demand);
        asked.remove(&Resource::Node);
        check_usage(parts, cx, job, class, &asked, &[])?;
    }
    let limit = || time_limit_in(&job.terms, &job.spec.user.name, class, &cx.records);
    if !parts.reservations.has_licenses(cx, job, limit) {
        return Err(Reason::Licenses);
    }
    Ok(())
}

/// Whole nodes or cores may make a job larger than it asked to be, and too large for a limit.
fn check_size(cx: &Cx, job: &Job, class: &Class, held: &Tres) -> Result<(), Reason> {
    let subject = Subject::of(job, class.partition);
    let time = time_limit_in(&job.terms, subject.user, class, &cx.records);
    match subject.too_large(&cx.records, held, time) {
        Some(large) => Err(large.hit.into()),
        None => Ok(()),
    }
}

/// Fails with the limit that the job would break if it held `amounts`, on `nodes` if they are known.
fn check_usage(
    parts: &Parts,
    cx: &Cx,
    job: &Job,
    class: &Class,
    amounts: &Tres,
    nodes: &[NodeId],
) -> Result<(), Reason> {
    let subject = Subject::of(job, class.partition);
    let time = match job.terms.time_min {
        Some(least) => Limit::Finite(least),
        None => time_limit_in(&job.terms, subject.user, class, &cx.records),
    };
    let request = Request {
        amounts,
        nodes,
        time,
    };
    match parts
        .accounting
        .usage()
        .over_running(&subject, &cx.records, &request)
    {
        Some(hit) => Err(hit.into()),
        None => Ok(()),
    }
}

/// Finds room for a job that is to run for `limit`: on idle cores, or else on busy ones that it may
/// share.
pub fn search(
    parts: &mut Parts,
    cx: &mut Cx,
    entry: &QueueEntry,
    limit: Limit,
    closed: &Closed,
    on_failure: OnFailure,
) -> Result<Room, Reason> {
    parts.jobs.note_considered(cx, entry.job);
    let job = &cx.records.jobs[entry.job];
    let class = entry.class(job);
    check_policy(parts, cx, job, class)?;
    if job
        .terms
        .reservation
        .as_ref()
        .is_some_and(|name| closed.reservations.contains(name))
    {
        return Err(Reason::Priority);
    }
    let own = cx.records.reservation_of(job);
    let reserved = parts
        .reservations
        .reserved_for(cx, own, limit, parts.nodes.pool_mut())?;
    let reach = Reach::new(parts, cx, job, class, closed, &reserved);
    let subject = Subject::of(job, class.partition);
    let placed = |on: &Placement| subject.placed(&cx.records, &class.demand, &on.nodes, &on.shares);
    let room = drawn_in(parts, cx, job, class, limit)
        .or_else(|| reach.find_room(cx, job, class, parts.nodes.pool_mut()));
    if let Some(room) = room {
        if cx.settings.enforce.limits {
            let held = placed(&room.placement);
            check_size(cx, job, class, &held)?;
            check_usage(parts, cx, job, class, &held, &room.placement.nodes)?;
        }
        return Ok(room);
    }
    if cx.settings.enforce.limits {
        check_usage(
            parts,
            cx,
            job,
            class,
            &subject.asked(&cx.records, &class.demand),
            &[],
        )?;
        // A job that finds no room is still held to the size that it would have on idle nodes, and so
        // blocks nobody (the transcript `sched-qos-busy-node`).
        if let Some(idle) = parts
            .nodes
            .pool_mut()
            .place(class, &Scope::of(Base::InService))
        {
            check_size(cx, job, class, &placed(&idle))?;
        }
    }

    let pool = parts.nodes.pool_mut();
    if on_failure == OnFailure::ExplainOrPreempt && !fits_when_idle(class, &reach.when_idle(), pool)
    {
        return Err(out_of_reach(cx, class, closed, &reserved, pool));
    }
    if on_failure != OnFailure::Nothing && cx.settings.preempt.by != PreemptType::None {
        let class = class.clone();
        preempt::make_room(parts, cx, entry.job, &class, &reach.whole_nodes());
    }
    Err(Reason::Resources)
}

/// Room in a magnetic reservation, which a job tries before any other nodes.
fn drawn_in(parts: &mut Parts, cx: &Cx, job: &Job, class: &Class, limit: Limit) -> Option<Room> {
    for magnet in parts.reservations.magnets(cx, job, limit) {
        let reserved = parts
            .reservations
            .reserved_for(cx, Some(magnet), limit, parts.nodes.pool_mut())
            .ok()?;
        let closed = Closed::default();
        let reach = Reach::new(parts, cx, job, class, &closed, &reserved);
        if let Some(room) = reach.find_room(cx, job, class, parts.nodes.pool_mut()) {
            return Some(Room {
                magnet: Some(magnet.name.clone()),
                ..room
            });
        }
    }
    None
}

/// Whether the job would fit if every node in service and in scope were idle.
fn fits_when_idle(class: &Class, scope: &Scope<'_>, pool: &mut Pool) -> bool {
    // A queued job is known to fit its whole partition.
    if pool.all_in_service() && scope.leaves_nothing_out() {
        return true;
    }
    pool.place(
        class,
        &Scope {
            base: Base::InService,
            ..*scope
        },
    )
    .is_some()
}

/// What Slurm finds on submission, and keeps for as long as no scheduler gets to the job.
pub fn unavailable_nodes(parts: &mut Parts, cx: &Cx, entry: &QueueEntry) -> Option<Reason> {
    let class = entry.class(&cx.records.jobs[entry.job]);
    let pool = parts.nodes.pool_mut();
    if fits_when_idle(class, &Scope::of(Base::InService), pool) {
        return None;
    }
    let open = pool.nodes_in(class.partition, Base::InService, &Bits::new());
    Some(missing_nodes(cx, class, &open, pool))
}

/// The reason of a job that would not fit even if every node within its reach were idle.
fn out_of_reach(
    cx: &Cx,
    class: &Class,
    closed: &Closed,
    reserved: &Reserved,
    pool: &mut Pool,
) -> Reason {
    let open = pool
        .nodes_in(class.partition, Base::InService, &closed.partitions)
        .without(&closed.nodes);
    if open.len() < class.demand.min_nodes {
        return Reason::NodesOutOfReach;
    }
    let unreserved = Scope {
        barred: &reserved.barred,
        ..Scope::of(Base::Configured)
    };
    if reserved.for_maintenance && pool.place(class, &unreserved).is_none() {
        return Reason::NodeNotAvailable(Unavailable::Maintenance);
    }
    missing_nodes(cx, class, &open, pool)
}

/// `ReqNodeNotAvail`, with the nodes that the job could use and that are not `open`.
fn missing_nodes(cx: &Cx, class: &Class, open: &NodeRanges, pool: &Pool) -> Reason {
    let wanted = if class.required.is_empty() {
        pool.nodes_in(class.partition, Base::Configured, &Bits::new())
    } else {
        class.required.clone()
    };
    let mut named: Vec<NodeId> = wanted.without(open).iter().collect();
    named.retain(|&node| {
        let record = cx.records.node(node);
        !record.future && (record.down || cx.has(rules::HEALTHY_NODES_CALLED_UNAVAILABLE))
    });
    if named.is_empty() {
        return Reason::NodeNotAvailable(Unavailable::MayBeReserved);
    }
    Reason::NodeNotAvailable(Unavailable::Nodes(Arc::new(
        cx.records.config.hostlist(&named),
    )))
}
