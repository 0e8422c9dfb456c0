//! Slurm's backfill pass.
//!
//! It takes the queue in order. A job that cannot start now has whole nodes booked for it at its
//! earliest start, and a later job starts now only if its limit ends it before any booking on its
//! nodes. The transcript `sched-backfill` shows a short job that passes and a long one that does not.
//!
//! Slurm books each blocked job as it meets it. This pass puts that off until some later job could
//! start, which gives the same starts and spares most of the planning on a full cluster.

use std::time::Duration;

use rustc_hash::FxHashMap;

use super::super::life::start;
use super::super::parts::{Cx, Parts, time_limit_in};
use super::attempt::{self, OnFailure};
use super::reach::Closed;
use crate::base::units::{Limit, YEAR};
use crate::base::{Bits, PartitionId};
use crate::config::PreemptType;
use crate::protocol::ControllerTimer;
use crate::protocol::event::JobEvent;
use crate::records::{Class, ClassId, Job, Reason, Records, Scheduler};
use crate::release::rules;
use crate::schedule::overlap::Room;
use crate::schedule::{Candidate, Planner, QueueEntry};

/// How many pending tasks of one array get a booking: Slurm's default for `bf_max_job_array_resv`.
const ARRAY_BOOKINGS: u32 = 20;

struct Pass {
    planner: Planner,
    /// Blocked jobs that have no booking yet.
    unplanned: Vec<QueueEntry>,
    /// The shortest limit with which each class has found no room. Room only shrinks during a pass.
    no_room: FxHashMap<ClassId, Limit>,
    /// The class of the last job that started, until one of that class fails to.
    last_started: Option<ClassId>,
    tested_by_user: FxHashMap<u32, u32>,
    tested_by_partition: FxHashMap<PartitionId, u32>,
}

pub fn new_planner(cx: &Cx) -> Planner {
    let settings = &cx.settings.scheduler;
    Planner::new(cx.now, settings.bf_window, settings.bf_resolution)
}

pub fn candidate<'a>(job: &Job, class: &'a Class, records: &'a Records) -> Candidate<'a> {
    let limit = time_limit_in(&job.terms, &job.spec.user.name, class, records);
    Candidate {
        class,
        duration: limit.finite().unwrap_or(YEAR),
        reservation: records.reservation_of(job),
    }
}

pub fn run(parts: &mut Parts, cx: &mut Cx) {
    let settings = &cx.settings.scheduler;
    let mut pass = Pass {
        planner: new_planner(cx),
        unplanned: Vec::new(),
        no_room: FxHashMap::default(),
        last_started: None,
        tested_by_user: FxHashMap::default(),
        tested_by_partition: FxHashMap::default(),
    };
    let mut cursor = None;
    let mut tested = 0;
    let mut started = 0;
    while let Some(entry) = parts.scheduler.queue().next(cursor.as_ref(), &Bits::new()) {
        let has_started_enough = started > 0 && started == settings.bf_max_job_start;
        if tested == settings.bf_max_job_test || has_started_enough {
            break;
        }
        let is_tested = pass.take_quota(cx, &entry);
        tested += u32::from(is_tested);
        // The record of an array stays where it is for as long as its tasks start.
        if is_tested && pass.try_job(parts, cx, &entry) {
            started += 1;
        } else {
            cursor = Some(entry);
        }
    }
    // What is left to plan can change nothing now, and matters only if a command can ask for it.
    if cx.records.can_be_queried() {
        if !pass.unplanned.is_empty() {
            complain_of_completing_jobs(parts, cx);
        }
        pass.plan_blocked(parts, cx);
    }
    if started > 0 {
        parts.scheduler.run_now(cx);
    }
}

impl Pass {
    /// `bf_max_job_user` and `bf_max_job_part`, of which 0 means no bound. False if the job is past one.
    fn take_quota(&mut self, cx: &Cx, entry: &QueueEntry) -> bool {
        let settings = &cx.settings.scheduler;
        if settings.bf_max_job_user > 0 {
            let uid = cx.records.jobs[entry.job].spec.user.uid;
            let tested = self.tested_by_user.entry(uid).or_default();
            *tested += 1;
            if *tested > settings.bf_max_job_user {
                return false;
            }
        }
        if settings.bf_max_job_part > 0 {
            let tested = self.tested_by_partition.entry(entry.partition).or_default();
            *tested += 1;
            return *tested <= settings.bf_max_job_part;
        }
        true
    }

    /// Says whether the job started.
    fn try_job(&mut self, parts: &mut Parts, cx: &mut Cx, entry: &QueueEntry) -> bool {
        let job = &cx.records.jobs[entry.job];
        let class = entry.class(job).id;
        if let Err(reason) = attempt::check_policy(parts, cx, job, entry.class(job)) {
            parts.jobs.set_reason(cx, entry.job, reason);
            return false;
        }
        let time_min = job.terms.time_min.map(Limit::Finite);
        let mut limit = attempt::time_limit(cx, entry);
        let Some(room) = self.find_room(parts, cx, entry, class, time_min.unwrap_or(limit)) else {
            if self.last_started == Some(class) {
                self.last_started = None;
            }
            self.unplanned.push(*entry);
            return false;
        };
        self.last_started = Some(class);
        if let Some(time_min) = time_min {
            // With `--time-min`, the limit is cut to the whole minutes that are left.
            if let Some(booked) = self.planner.first_booking(&room.placement.nodes) {
                let minutes = booked.secs_since(cx.now) / 60;
                limit = limit.min(Limit::Finite(Duration::from_mins(minutes)));
            }
            limit = limit.max(time_min);
        }
        let run = start::start(parts, cx, entry, room, limit, Scheduler::Backfill);
        self.planner
            .note_start(&run, cx.now + limit.finite().unwrap_or(YEAR));
        true
    }

    /// The jobs ahead are planned only if this one fits around the bookings made so far.
    fn find_room(
        &mut self,
        parts: &mut Parts,
        cx: &mut Cx,
        entry: &QueueEntry,
        class: ClassId,
        limit: Limit,
    ) -> Option<Room> {
        // A class that has just started a job will likely start this one too, so that first look would
        // be wasted.
        if !self.unplanned.is_empty() && self.last_started != Some(class) {
            self.fit_around_bookings(parts, cx, entry, class, limit)?;
        }
        self.plan_blocked(parts, cx);
        self.fit_around_bookings(parts, cx, entry, class, limit)
    }

    fn fit_around_bookings(
        &mut self,
        parts: &mut Parts,
        cx: &mut Cx,
        entry: &QueueEntry,
        class: ClassId,
        limit: Limit,
    ) -> Option<Room> {
        let class_decides = class_decides(parts, cx, entry, limit);
        if class_decides
            && self
                .no_room
                .get(&class)
                .is_some_and(|shortest| limit >= *shortest)
        {
            return None;
        }
        let end = cx.now + limit.finite().unwrap_or(YEAR);
        let closed = Closed {
            nodes: self.planner.booked_before(end),
            ..Closed::default()
        };
        // While jobs ahead are unplanned, this is only a first look, and must change nothing.
        let on_failure = if self.unplanned.is_empty() {
            OnFailure::Preempt
        } else {
            OnFailure::Nothing
        };
        match attempt::search(parts, cx, entry, limit, &closed, on_failure) {
            Ok(room) => return Some(room),
            Err(reason @ Reason::Limit(_)) => parts.jobs.set_reason(cx, entry.job, reason),
            Err(_) if class_decides => {
                self.no_room.insert(class, limit);
            }
            Err(_) => {}
        }
        None
    }

    /// Books nodes for each blocked job, in order, at its earliest start.
    fn plan_blocked(&mut self, parts: &mut Parts, cx: &mut Cx) {
        for entry in std::mem::take(&mut self.unplanned) {
            // It may have started in another of its partitions since.
            let Some(job) = cx
                .records
                .jobs
                .get(entry.job)
                .filter(|job| job.run.is_none())
            else {
                continue;
            };
            for task in 0..cx.records.task_count(job).min(ARRAY_BOOKINGS) {
                let job = &cx.records.jobs[entry.job];
                let candidate = candidate(job, entry.class(job), &cx.records);
                let pool = parts.nodes.pool_mut();
                let Some(plan) =
                    self.planner
                        .earliest(candidate, pool, parts.deadlines.ends(), &cx.records)
                else {
                    break;
                };
                self.planner.book(&plan, candidate.duration, pool);
                parts.nodes.mark_planned(cx, &plan.nodes);
                if task == 0 {
                    parts.jobs.note_plan(cx, entry.job, plan);
                }
            }
        }
    }
}

/// Whether a job has the same room as the rest of its class. A reservation, a QOS that preempts and
/// nodes that belong to one user each set jobs apart.
fn class_decides(parts: &Parts, cx: &Cx, entry: &QueueEntry, limit: Limit) -> bool {
    let job = &cx.records.jobs[entry.job];
    job.terms.reservation.is_none()
        && cx.settings.preempt.by != PreemptType::Qos
        && !parts.nodes.has_owners()
        && !job.would_own_nodes(&cx.records.partitions[entry.partition])
        && parts.reservations.magnets(cx, job, limit).is_empty()
}

/// Old releases log an error for each completing job that backfill plans around.
fn complain_of_completing_jobs(parts: &Parts, cx: &mut Cx) {
    if !cx.has(rules::MEMORY_UNDER_ALLOCATED_LOGGED)
        || !cx.settings.select.tracks_memory
        || parts.completion.is_empty()
    {
        return;
    }
    for id in parts.completion.jobs() {
        let job = &cx.records.jobs[id];
        for (node, share) in job.holdings() {
            if job.completing.contains(&node) {
                cx.emit(JobEvent::MemoryUnderAllocated {
                    run: job.run_id(),
                    node,
                    memory_mb: share.held.memory_mb,
                });
            }
        }
    }
    // The complaint recurs with every pass, although nothing has changed.
    let tick = cx.now.tick_after(cx.settings.scheduler.bf_interval);
    cx.timers.arm_retry(ControllerTimer::Backfill, tick);
}
