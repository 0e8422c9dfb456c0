//! The main scheduler, and when it runs.

use std::time::Duration;

use super::Slurmctld;
use super::attempt::Closed;
use crate::base::{Bits, JobId, Time};
use crate::config::Policy;
use crate::protocol::ControllerTimer;
use crate::records::{JobRef, Reason, Scheduler};
use crate::schedule::Entry;

/// Slurm looks for new batch jobs once a second. Waiting a quarter of one at most still leaves a new job pending for
/// the commands that follow its `sbatch`, and spares a live cluster's users the rest.
const LOOK_INTERVAL: Duration = Duration::from_secs(1);
pub(super) const LONGEST_LOOK: Duration = Duration::from_millis(250);
/// Beyond this many submissions in a row, each within a look of the last, nobody is watching a single job.
const BURST: u32 = 50;
const LOOK_IN_BURST: Duration = Duration::from_millis(20);

#[derive(Default)]
pub(super) struct Passes {
    last: Option<Time>,
    last_full: Option<Time>,
    pub(super) last_backfill: Option<Time>,
    /// The last submission, and how many came in a row up to it.
    burst: (Time, u32),
    /// By partition: queued jobs whose reason may not be `Priority`. A closed partition need visit only these.
    unseen: Vec<Vec<JobId>>,
    /// By partition: the job that last closed it.
    blocked: Vec<Option<JobId>>,
}

impl Passes {
    pub(super) fn note_unseen(&mut self, entry: &Entry) {
        if entry.partition() >= self.unseen.len() {
            self.unseen.resize_with(entry.partition() + 1, Vec::new);
            self.blocked.resize(entry.partition() + 1, None);
        }
        self.unseen[entry.partition()].push(entry.job);
    }
}

/// The next tick of a periodic pass, which may be now if it has not run yet.
pub(super) fn next_tick(now: Time, last: Option<Time>, period: Duration) -> Time {
    if last == Some(now) || now == Time::ZERO {
        now.tick_after(period)
    } else {
        now.tick_from(period)
    }
}

impl Slurmctld<'_> {
    /// Asks for a pass at this instant. All that ask before it runs share it.
    pub(super) fn schedule_now(&mut self) {
        self.schedule_by(self.now);
    }

    pub(super) fn schedule_after_submission(&mut self) {
        let scheduler = &self.settings.scheduler;
        if scheduler.policy == Policy::Easy {
            return self.schedule_now();
        }
        let earliest = self.state.passes.last.map_or(self.now, |last| {
            self.now.max(last + scheduler.batch_sched_delay)
        });
        let (last, count) = self.state.passes.burst;
        let count = if self.now - last < LONGEST_LOOK {
            count.saturating_add(1)
        } else {
            1
        };
        self.state.passes.burst = (self.now, count);
        let look = if count > BURST && scheduler.batch_sched_delay.is_zero() {
            LOOK_IN_BURST
        } else {
            LONGEST_LOOK
        };
        self.schedule_by(earliest.tick_from(LOOK_INTERVAL).min(earliest + look));
    }

    pub(super) fn schedule_soon(&mut self) {
        self.schedule_by(self.now + LONGEST_LOOK);
    }

    fn schedule_by(&mut self, due: Time) {
        if self.state.queue.is_empty() && self.state.dependents.to_split.is_empty() {
            return;
        }
        self.arm(ControllerTimer::Schedule, due);
        let scheduler = &self.settings.scheduler;
        if scheduler.policy == Policy::Backfill {
            self.arm(
                ControllerTimer::Backfill,
                next_tick(
                    self.now,
                    self.state.passes.last_backfill,
                    scheduler.bf_interval,
                ),
            );
        }
    }

    /// Walks the queue, and starts what fits now. The first job that lacks room closes its partition's nodes.
    pub(super) fn schedule(&mut self, whole_queue: bool) {
        self.state.passes.last = Some(self.now);
        self.records.counters.main_passes += 1;
        self.state.pool.tidy(self.records);
        while let Some(array) = self.state.dependents.to_split.pop() {
            self.split_tasks(
                array,
                &Bits::below(JobRef::MAX_INDEX.min(self.settings.max_array_size)),
            );
        }
        if self.is_waiting_for_completion() {
            return;
        }
        if self.settings.scheduler.policy == Policy::Easy {
            return self.schedule_easy();
        }
        if whole_queue {
            self.state.passes.last_full = Some(self.now);
        }
        let depth = if whole_queue {
            usize::MAX
        } else {
            self.settings.scheduler.default_queue_depth as usize
        };
        if !self.walk_queue(depth) {
            let due = next_tick(
                self.now,
                self.state.passes.last_full,
                self.settings.scheduler.sched_interval,
            );
            self.arm(ControllerTimer::FullSchedule, due);
        }
        self.retry_at_next_reservation();
    }

    /// False if it stopped short of a job that a longer pass would have looked at.
    fn walk_queue(&mut self, depth: usize) -> bool {
        let (mut closed, mut cursor, mut complete) = (Closed::default(), None, true);
        for _ in 0..depth {
            let Some(entry) = self.state.queue.next(cursor.as_ref(), &closed.partitions) else {
                return complete;
            };
            // The record of an array stays where it is for as long as its tasks start.
            let Err(reason) = self.attempt(&entry, &closed, Scheduler::Main) else {
                continue;
            };
            cursor = Some(entry);
            let (lacks_room, lacks_nodes) = (
                reason == Reason::Resources,
                reason == Reason::NodesOutOfReach,
            );
            let is_first_entry =
                self.state.queue.entries_of(entry.job).iter().min() == Some(&entry);
            if lacks_room || lacks_nodes || is_first_entry {
                self.set_reason(entry.job, reason);
            }
            if lacks_nodes || (lacks_room && !self.close_own_nodes(&entry, &mut closed)) {
                closed.partitions.insert(entry.partition() as u32);
                complete &= self.mark_behind(&entry, depth);
            }
        }
        false
    }

    /// Keeps later jobs off the nodes that this one waits for. False if those are its whole partition's.
    fn close_own_nodes(&self, entry: &Entry, closed: &mut Closed) -> bool {
        let terms = &self.records.jobs[entry.job].terms;
        let class = self.state.pool.class(terms.classes[entry.slot()]);
        if class.required.len() >= class.demand.min_nodes {
            closed.nodes.add(&class.required);
        } else if let Some(reservation) = &terms.reservation {
            closed.reservations.push(reservation.clone());
        } else {
            return false;
        }
        true
    }

    /// Gives the jobs behind a blocked one the reason `Priority`. False if there are too many for this pass.
    fn mark_behind(&mut self, blocked: &Entry, depth: usize) -> bool {
        let (partition, passes) = (blocked.partition(), &mut self.state.passes);
        passes.unseen[partition].extend(
            passes.blocked[partition]
                .replace(blocked.job)
                .filter(|last| *last != blocked.job),
        );
        if self.state.queue.len_of(partition) > depth && !passes.unseen[partition].is_empty() {
            return false;
        }
        for id in std::mem::take(&mut passes.unseen[partition]) {
            let entries = self.state.queue.entries_of(id);
            let Some(&first) = entries.iter().min().filter(|first| *first > blocked) else {
                continue;
            };
            let reason = match self.records.jobs[id].reason {
                Reason::None => self
                    .obstacle_elsewhere(id)
                    .or_else(|| self.unavailable_nodes(&first))
                    .unwrap_or(Reason::Priority),
                Reason::Resources | Reason::NodesOutOfReach => Reason::Priority,
                _ => continue,
            };
            self.set_reason(id, reason);
        }
        true
    }

    /// A partition whose jobs all start never visits its list of unseen ones.
    pub(super) fn prune_unseen(&mut self, partition: usize) {
        let (queue, unseen) = (&self.state.queue, &mut self.state.passes.unseen[partition]);
        if unseen.len() > 2 * queue.len_of(partition) + 64 {
            unseen.retain(|&id| !queue.entries_of(id).is_empty());
        }
    }

    /// `CompleteWait`: nothing starts while a job that ended a moment ago is still completing.
    pub(super) fn is_waiting_for_completion(&mut self) -> bool {
        let wait = self.settings.timers.complete_wait;
        let latest = (!wait.is_zero())
            .then(|| self.state.completing.values().map(|job| job.since).max())
            .flatten();
        let until = latest
            .map(|end| end + wait)
            .filter(|until| *until > self.now);
        until
            .inspect(|&until| self.arm(ControllerTimer::Retry, until))
            .is_some()
    }
}
