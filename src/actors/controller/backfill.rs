//! Slurm's backfill: a later job starts now only if it ends before any booking on its nodes.

use std::time::Duration;

use rustc_hash::FxHashMap;

use super::Slurmctld;
use super::attempt::{Closed, Found, Purpose};
use crate::base::Bits;
use crate::base::units::Limit;
use crate::config::PreemptType;
use crate::protocol::ControllerTimer;
use crate::protocol::event::JobEvent;
use crate::records::{Job, Reason, Scheduler};
use crate::release::rules;
use crate::schedule::{Candidate, Entry, Planner};

/// What a job without a limit is taken to last.
pub(super) const YEAR: Duration = Duration::from_secs(365 * 86_400);

/// How many pending tasks of one array get a booking.
const ARRAY_BOOKINGS: u32 = 20;

struct Pass {
    planner: Planner,
    /// Blocked jobs that have no booking yet. Booking them can wait until some later job could start.
    unplanned: Vec<Entry>,
    /// By class: the shortest limit with which it has found no room. Room only shrinks during a pass.
    no_room: FxHashMap<usize, Limit>,
    last_started: Option<usize>,
    by_user: FxHashMap<u32, u32>,
    by_partition: FxHashMap<usize, u32>,
}

impl Slurmctld<'_> {
    pub(super) fn planner(&self) -> Planner {
        Planner::new(
            self.now,
            self.settings.scheduler.bf_window,
            self.settings.scheduler.bf_resolution,
        )
    }

    pub(super) fn candidate(&self, job: &Job, slot: usize) -> Candidate {
        let limit = self.time_limit_in(&job.terms, &job.spec.user.name, slot);
        let own = |name: &String| {
            self.records
                .reservations
                .iter()
                .position(|reservation| reservation.name == *name)
        };
        let reservation = job.terms.reservation.as_ref().and_then(own);
        Candidate {
            class: job.terms.classes[slot],
            duration: limit.finite().unwrap_or(YEAR),
            reservation,
        }
    }

    pub(super) fn backfill(&mut self) {
        self.state.passes.last_backfill = Some(self.now);
        self.records.counters.backfill_passes += 1;
        self.forget_plan();
        if self.is_waiting_for_completion() {
            return;
        }
        let scheduler = &self.settings.scheduler;
        let (unplanned, no_room, last_started, by_user, by_partition) = Default::default();
        let mut pass = Pass {
            planner: self.planner(),
            unplanned,
            no_room,
            last_started,
            by_user,
            by_partition,
        };
        let (mut cursor, mut started, mut tested) = (None, 0, 0);
        while let Some(entry) = self.state.queue.next(cursor.as_ref(), &Bits::new()) {
            if tested == scheduler.bf_max_job_test
                || (started > 0 && started == scheduler.bf_max_job_start)
            {
                break;
            }
            let is_tested = self.is_within_quota(&entry, &mut pass);
            tested += u32::from(is_tested);
            if is_tested && self.try_backfill(&entry, &mut pass) {
                started += 1;
            } else {
                cursor = Some(entry);
            }
        }
        // What is left to plan can change nothing now, and matters only if a command can ask for it.
        if self.records.history.is_some() {
            self.complain_of_completing_jobs(&pass);
            self.plan_blocked(&mut pass);
        }
        if started > 0 {
            self.schedule_now();
        }
    }

    fn is_within_quota(&self, entry: &Entry, pass: &mut Pass) -> bool {
        let take = |used: &mut u32, most: u32| {
            *used += 1;
            *used <= most
        };
        let (per_user, per_partition) = (
            self.settings.scheduler.bf_max_job_user,
            self.settings.scheduler.bf_max_job_part,
        );
        (per_user == 0
            || take(
                pass.by_user
                    .entry(self.records.jobs[entry.job].spec.user.uid)
                    .or_default(),
                per_user,
            ))
            && (per_partition == 0
                || take(
                    pass.by_partition.entry(entry.partition()).or_default(),
                    per_partition,
                ))
    }

    fn try_backfill(&mut self, entry: &Entry, pass: &mut Pass) -> bool {
        let job = &self.records.jobs[entry.job];
        if let Err(reason) = self.gate(job, entry.slot()) {
            self.set_reason(entry.job, reason);
            return false;
        }
        let (limit, least) = (self.limit_of(entry), job.terms.time_min.map(Limit::Finite));
        let (class, shortest) = (job.terms.classes[entry.slot()], least.unwrap_or(limit));
        // A class that has just started a job will likely start this one too, so a first look would be wasted.
        let may_fit = pass.unplanned.is_empty()
            || pass.last_started == Some(class)
            || self.fit_around_bookings(entry, shortest, pass).is_some();
        if may_fit {
            self.plan_blocked(pass);
        }
        let found = may_fit
            .then(|| self.fit_around_bookings(entry, shortest, pass))
            .flatten();
        if found.is_some() || pass.last_started == Some(class) {
            pass.last_started = found.is_some().then_some(class);
        }
        let Some(found) = found else {
            pass.unplanned.push(*entry);
            return false;
        };
        // With `--time-min`, the limit is cut to the whole minutes that are left.
        let room = pass
            .planner
            .first_booking(&found.placement.nodes)
            .filter(|_| least.is_some());
        let limit = room.map_or(limit, |until| {
            limit.min(Limit::Finite(Duration::from_secs(
                until.secs_since(self.now) / 60 * 60,
            )))
        });
        let run = self.start(
            entry,
            found,
            limit.max(least.unwrap_or(limit)),
            Scheduler::Backfill,
        );
        pass.planner
            .note_start(&run, self.now + run.time_limit.finite().unwrap_or(YEAR));
        true
    }

    fn fit_around_bookings(
        &mut self,
        entry: &Entry,
        limit: Limit,
        pass: &mut Pass,
    ) -> Option<Found> {
        let terms = &self.records.jobs[entry.job].terms;
        let class = terms.classes[entry.slot()];
        let class_decides =
            terms.reservation.is_none() && self.settings.preempt.by != PreemptType::Qos;
        if class_decides
            && pass
                .no_room
                .get(&class)
                .is_some_and(|shortest| limit >= *shortest)
        {
            return None;
        }
        let nodes = pass
            .planner
            .booked_before(self.now + limit.finite().unwrap_or(YEAR));
        let purpose = if pass.unplanned.is_empty() {
            Purpose::Backfill
        } else {
            Purpose::Probe
        };
        let found = self.search(
            entry,
            limit,
            &Closed {
                nodes,
                ..Closed::default()
            },
            purpose,
        );
        if class_decides && !matches!(found, Ok(_) | Err(Reason::Limit(_))) {
            pass.no_room.insert(class, limit);
        }
        if let Err(reason @ Reason::Limit(_)) = &found {
            self.set_reason(entry.job, reason.clone());
        }
        found.ok()
    }

    /// Books nodes for each blocked job, in order, at its earliest start.
    fn plan_blocked(&mut self, pass: &mut Pass) {
        for entry in std::mem::take(&mut pass.unplanned) {
            let Some(job) = self
                .records
                .jobs
                .get(entry.job)
                .filter(|job| job.run.is_none())
            else {
                continue;
            };
            let candidate = self.candidate(job, entry.slot());
            for task in 0..self.tasks_of(job).min(ARRAY_BOOKINGS) {
                let plan = pass.planner.earliest(
                    candidate,
                    &mut self.state.pool,
                    &self.state.ends,
                    self.records,
                );
                let Some((start, nodes)) = plan else { break };
                pass.planner
                    .book(&nodes, start, candidate.duration, &self.state.pool);
                for &node in nodes.iter().filter(|&&node| self.state.pool.has_room(node)) {
                    self.records.nodes[node.index()].planned = true;
                    self.state.planned.push(node);
                }
                if task == 0 {
                    let job = &mut self.records.jobs[entry.job];
                    (job.start, job.planned_nodes) = (Some(start), nodes);
                }
            }
        }
    }

    pub(super) fn forget_plan(&mut self) {
        while let Some(node) = self.state.planned.pop() {
            self.records.nodes[node.index()].planned = false;
        }
    }

    fn complain_of_completing_jobs(&mut self, pass: &Pass) {
        let complains =
            self.has(rules::MEMORY_UNDER_ALLOCATED_LOGGED) && self.settings.select.tracks_memory;
        if !complains || pass.unplanned.is_empty() || self.state.completing.is_empty() {
            return;
        }
        for job in self
            .state
            .completing
            .keys()
            .map(|&id| &self.records.jobs[id])
        {
            for (node, share) in job
                .holdings()
                .filter(|(node, _)| job.completing.contains(node))
            {
                self.emit(JobEvent::MemoryUnderAllocated {
                    run: job.run_id(),
                    node,
                    memory_mb: share.held.memory_mb,
                });
            }
        }
        // The complaint recurs with every pass, although nothing has changed.
        self.arm_retry(
            ControllerTimer::Backfill,
            self.now.tick_after(self.settings.scheduler.bf_interval),
        );
    }
}
