//! The jobs that could start if there were room, in the order in which they are tried.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::ops::Bound;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{preempt, priority};
use crate::base::{Bits, JobId, PartitionId, Time};
use crate::records::{Class, Job, Records};

/// A job's place in the queue of one partition. The fields are in the order in which they count.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct QueueEntry {
    /// How many QOS it may preempt, which puts a preemptor before its victims.
    preempts: Reverse<u16>,
    has_reservation: Reverse<bool>,
    tier: Reverse<u32>,
    priority: Reverse<u32>,
    submit: Time,
    array_or_job: JobId,
    task: u32,
    pub job: JobId,
    /// Which of the job's classes it is for.
    nth_class: u16,
    pub partition: PartitionId,
}

impl QueueEntry {
    pub fn new(job: &Job, nth_class: usize, records: &Records, now: Time) -> Self {
        let class = &job.terms.classes[nth_class];
        let preempts = preempt::qos_of(job, records).map_or(0, |qos| qos.preempt.len());
        // A job in several partitions has a priority in each.
        let mut priority = job.priority;
        if job.terms.classes.len() > 1 {
            priority = priority::multifactor(job, class, records, now).unwrap_or(priority);
        }
        Self {
            preempts: Reverse(preempts as u16),
            has_reservation: Reverse(job.terms.reservation.is_some()),
            tier: Reverse(records.partitions[class.partition].priority_tier),
            priority: Reverse(priority),
            submit: job.submit,
            array_or_job: job.array.map_or(job.id, |array| array.id),
            task: job.array.and_then(|array| array.index).unwrap_or(u32::MAX),
            job: job.id,
            nth_class: nth_class as u16,
            partition: class.partition,
        }
    }

    pub fn class<'a>(&self, job: &'a Job) -> &'a Arc<Class> {
        &job.terms.classes[usize::from(self.nth_class)]
    }
}

#[derive(Default)]
pub struct Queue {
    /// By partition, so that a pass can skip a closed one without walking it.
    lines: Vec<BTreeSet<QueueEntry>>,
    entries: FxHashMap<JobId, SmallVec<[QueueEntry; 1]>>,
}

impl Queue {
    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    pub fn insert(&mut self, entry: QueueEntry) {
        let line = entry.partition.index();
        if line >= self.lines.len() {
            self.lines.resize_with(line + 1, BTreeSet::new);
        }
        self.lines[line].insert(entry);
        self.entries.entry(entry.job).or_default().push(entry);
    }

    pub fn remove(&mut self, job: JobId) {
        for entry in self.entries.remove(&job).unwrap_or_default() {
            self.lines[entry.partition.index()].remove(&entry);
        }
    }

    /// Moves a queued job to where its priority now puts it.
    pub fn reorder(&mut self, job: &Job, records: &Records, now: Time) {
        let Some(entries) = self.entries.get_mut(&job.id) else {
            return;
        };
        for entry in entries {
            let moved = QueueEntry::new(job, entry.nth_class.into(), records, now);
            if moved != *entry {
                let line = &mut self.lines[entry.partition.index()];
                line.remove(entry);
                line.insert(moved);
                *entry = moved;
            }
        }
    }

    /// The first job of each partition.
    pub fn front(&self) -> Vec<Option<JobId>> {
        let first = |line: &BTreeSet<QueueEntry>| line.first().map(|entry| entry.job);
        self.lines.iter().map(first).collect()
    }

    /// Every entry, partition by partition.
    pub fn iter(&self) -> impl Iterator<Item = &QueueEntry> {
        self.lines.iter().flatten()
    }

    pub fn entries_of(&self, job: JobId) -> &[QueueEntry] {
        self.entries.get(&job).map_or(&[], SmallVec::as_slice)
    }

    /// The entry of a job that a pass comes to first.
    pub fn first_entry_of(&self, job: JobId) -> Option<QueueEntry> {
        self.entries_of(job).iter().min().copied()
    }

    pub fn len_of(&self, partition: PartitionId) -> usize {
        self.lines.get(partition.index()).map_or(0, BTreeSet::len)
    }

    pub fn is_first_in_its_partition(&self, entry: &QueueEntry) -> bool {
        self.lines[entry.partition.index()].first() == Some(entry)
    }

    /// The entry that follows `after`, or the first, outside the `skipped` partitions.
    pub fn next(&self, after: Option<&QueueEntry>, skipped: &Bits) -> Option<QueueEntry> {
        let from = (
            after.map_or(Bound::Unbounded, Bound::Excluded),
            Bound::Unbounded,
        );
        let open = (0..)
            .zip(&self.lines)
            .filter(|(partition, _)| !skipped.contains(*partition));
        open.filter_map(|(_, line)| line.range(from).next())
            .min()
            .copied()
    }
}
