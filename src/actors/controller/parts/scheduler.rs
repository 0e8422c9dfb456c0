//! The queue, and when the passes over it run.

use std::collections::BTreeSet;
use std::time::Duration;

use super::consistency::{self, Checked};
use super::timers::{Latency, Timing};
use super::{Change, ChangeKind, Cx};
use crate::base::{JobId, PartitionId, Time};
use crate::protocol::ControllerTimer;
use crate::records::{Class, Job, JobState, Records};
use crate::schedule::{Queue, QueueEntry};

/// Slurm looks for new batch jobs once a second.
const LOOK_INTERVAL: Duration = Duration::from_secs(1);
/// Waiting a quarter of that at most still leaves a new job pending for the commands that follow its
/// `sbatch`, and spares a live cluster's users the rest.
pub const LONGEST_LOOK: Duration = Duration::from_millis(250);
/// Beyond this many submissions in a row, each within a look of the last, nobody is watching a single
/// job, and the wait is shorter still.
const BURST: u32 = 50;
const LOOK_IN_BURST: Duration = Duration::from_millis(20);
/// A list of unseen jobs is pruned when it is this much longer than twice its queue.
const SPARE_UNSEEN: usize = 64;

/// How far into the queue a main pass goes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Depth {
    /// `default_queue_depth` jobs.
    Default,
    WholeQueue,
}

/// It owns no record.
pub struct Scheduler {
    timing: Timing,
    queue: Queue,
    /// By partition.
    lines: Vec<Line>,
    /// Arrays with `aftercorr`, whose tasks the next pass gives records of their own.
    arrays_to_split: Vec<JobId>,
    last_pass: Option<Time>,
    last_whole_pass: Option<Time>,
    last_backfill: Option<Time>,
    last_submission: Time,
    /// How many submissions came in a row, up to the last.
    submissions_in_a_row: u32,
}

/// What spares a pass the walk through a partition that a blocked job has closed.
#[derive(Default)]
struct Line {
    /// Queued jobs whose reason may not be `Priority` yet.
    unseen: Vec<JobId>,
    /// The job that last closed it.
    blocked: Option<JobId>,
}

/// The next tick of a periodic pass, which is now if that is a tick and the pass has not run yet.
fn next_tick(now: Time, last: Option<Time>, period: Duration) -> Time {
    if last == Some(now) || now == Time::ZERO {
        now.tick_after(period)
    } else {
        now.tick_from(period)
    }
}

impl Scheduler {
    /// `admits` says whether the partition of a class takes a job.
    pub(super) fn rebuild(
        records: &Records,
        timing: Timing,
        now: Time,
        mut admits: impl FnMut(&Job, &Class) -> bool,
    ) -> Self {
        let mut scheduler = Self {
            timing,
            queue: Queue::default(),
            lines: Vec::new(),
            arrays_to_split: Vec::new(),
            last_pass: None,
            last_whole_pass: None,
            last_backfill: None,
            last_submission: Time::ZERO,
            submissions_in_a_row: 0,
        };
        for job in records.jobs.select(|job| job.state == JobState::Pending) {
            scheduler.note_dependencies(job);
            let is_waiting = job.is_held()
                || job.is_completing()
                || !job.dependencies.is_empty()
                || job.begin.is_some_and(|begin| begin > now);
            for (nth, class) in job.terms.classes.iter().enumerate() {
                if !is_waiting && admits(job, class) {
                    scheduler.enqueue(QueueEntry::new(job, nth, records, now));
                }
            }
        }
        scheduler
    }

    /// The `overdue` jobs are about to be looked at, and may be in the queue or not.
    pub(super) fn check(
        &self,
        rebuilt: &Self,
        overdue: &BTreeSet<JobId>,
        records: &Records,
    ) -> Checked {
        let is_in = |queue: &Queue, entry: &QueueEntry| match queue.entries_of(entry.job) {
            // In several partitions a job's priorities age between refreshes, and so cannot be compared.
            entries
                if records
                    .jobs
                    .get(entry.job)
                    .is_some_and(|job| job.terms.classes.len() > 1) =>
            {
                entries.iter().any(|own| own.partition == entry.partition)
            }
            entries => entries == [*entry],
        };
        let extra = self.queue.iter().filter(|it| !is_in(&rebuilt.queue, it));
        let missing = rebuilt.queue.iter().filter(|it| !is_in(&self.queue, it));
        consistency::none(
            "queue",
            extra.chain(missing).filter(|it| !overdue.contains(&it.job)),
        )
    }

    pub(super) fn on_change(&mut self, cx: &mut Cx, change: &Change) {
        match change.kind {
            ChangeKind::Started => {
                self.queue.remove(change.job);
                self.prune_unseen(cx.records.jobs[change.job].partition());
            }
            ChangeKind::Ended { .. } if change.old_state == JobState::Pending => {
                self.queue.remove(change.job);
                self.run_now(cx);
            }
            _ => {}
        }
    }

    pub(super) fn timing(&self) -> Timing {
        self.timing
    }

    pub fn queue(&self) -> &Queue {
        &self.queue
    }

    pub fn enqueue(&mut self, entry: QueueEntry) {
        let line = entry.partition.index();
        if line >= self.lines.len() {
            self.lines.resize_with(line + 1, Line::default);
        }
        self.lines[line].unseen.push(entry.job);
        self.queue.insert(entry);
    }

    pub fn dequeue(&mut self, id: JobId) {
        self.queue.remove(id);
    }

    /// Moves a queued job to where its priority now puts it.
    pub fn reorder(&mut self, cx: &Cx, id: JobId) {
        self.queue
            .reorder(&cx.records.jobs[id], &cx.records, cx.now);
    }

    /// With `aftercorr`, each task of an array waits for a job of its own.
    pub fn note_dependencies(&mut self, job: &Job) {
        if job.is_pending_array() && job.dependencies.differ_by_task() {
            self.arrays_to_split.push(job.id);
        }
    }

    pub fn take_array_to_split(&mut self) -> Option<JobId> {
        self.arrays_to_split.pop()
    }

    /// The jobs behind a blocked one whose reason may need to change. `None` if there are some, and
    /// the partition has more jobs than a pass of that depth would look at.
    pub fn take_unseen(&mut self, blocked: &QueueEntry, depth: usize) -> Option<Vec<JobId>> {
        let line = &mut self.lines[blocked.partition.index()];
        if let Some(last) = line.blocked.replace(blocked.job)
            && last != blocked.job
        {
            line.unseen.push(last);
        }
        if self.queue.len_of(blocked.partition) > depth && !line.unseen.is_empty() {
            return None;
        }
        Some(std::mem::take(&mut line.unseen))
    }

    /// A partition whose jobs all start never takes its list of unseen ones.
    fn prune_unseen(&mut self, partition: PartitionId) {
        let unseen = &mut self.lines[partition.index()].unseen;
        if unseen.len() > 2 * self.queue.len_of(partition) + SPARE_UNSEEN {
            unseen.retain(|&id| !self.queue.entries_of(id).is_empty());
        }
    }

    /// Asks for a pass at this instant. All who ask before it runs share it.
    pub fn run_now(&self, cx: &mut Cx) {
        self.run_by(cx, cx.now);
    }

    pub fn run_soon(&self, cx: &mut Cx) {
        self.run_by(cx, cx.now + LONGEST_LOOK);
    }

    pub fn run_after_submission(&mut self, cx: &mut Cx) {
        if self.timing.latency == Latency::None {
            return self.run_now(cx);
        }
        if cx.now - self.last_submission >= LONGEST_LOOK {
            self.submissions_in_a_row = 0;
        }
        self.submissions_in_a_row = self.submissions_in_a_row.saturating_add(1);
        self.last_submission = cx.now;
        let delay = cx.settings.scheduler.batch_sched_delay;
        let earliest = self
            .last_pass
            .map_or(cx.now, |last| cx.now.max(last + delay));
        let is_burst = self.submissions_in_a_row > BURST && delay.is_zero();
        let wait = if is_burst {
            LOOK_IN_BURST
        } else {
            LONGEST_LOOK
        };
        self.run_by(cx, earliest.tick_from(LOOK_INTERVAL).min(earliest + wait));
    }

    /// Whatever gives the main scheduler work also gives backfill some, at its next tick.
    fn run_by(&self, cx: &mut Cx, due: Time) {
        if self.queue.is_empty() && self.arrays_to_split.is_empty() {
            return;
        }
        cx.timers.arm(ControllerTimer::Schedule, due);
        if let Some(interval) = self.timing.backfill_interval {
            let tick = next_tick(cx.now, self.last_backfill, interval);
            cx.timers.arm(ControllerTimer::Backfill, tick);
        }
    }

    /// Asks for a pass over the whole queue at the next tick of `sched_interval`.
    pub fn run_whole_queue_later(&self, cx: &mut Cx) {
        let interval = cx.settings.scheduler.sched_interval;
        let tick = next_tick(cx.now, self.last_whole_pass, interval);
        cx.timers.arm(ControllerTimer::FullSchedule, tick);
    }

    pub fn note_pass(&mut self, now: Time) {
        self.last_pass = Some(now);
    }

    pub fn note_whole_pass(&mut self, now: Time) {
        self.last_whole_pass = Some(now);
    }

    pub fn note_backfill(&mut self, now: Time) {
        self.last_backfill = Some(now);
    }
}
