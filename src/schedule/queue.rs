//! The jobs that could start if there were room, in the order in which they are tried.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::ops::Bound;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::priority;
use crate::base::{Bits, JobId, Time};
use crate::config::PreemptType;
use crate::records::{Job, Records};

/// A job's place in the queue of one partition. The fields are in the order in which they count.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Entry {
    /// How many QOS it may preempt, which puts a preemptor before its victims.
    preempts: Reverse<u16>,
    has_reservation: Reverse<bool>,
    tier: Reverse<u32>,
    priority: Reverse<u32>,
    submit: Time,
    array_or_job: JobId,
    task: u32,
    pub job: JobId,
    /// The place in the job's list of partitions.
    slot: u16,
    partition: u32,
}

impl Entry {
    pub fn new(job: &Job, slot: usize, records: &Records, now: Time) -> Self {
        let partition = job.terms.partitions[slot];
        let by_qos = records.config.settings.preempt.by == PreemptType::Qos;
        let preempts = by_qos
            .then(|| records.accounts.qos(&job.terms.qos))
            .flatten()
            .map_or(0, |qos| qos.preempt.len());
        let several = job.terms.partitions.len() > 1;
        Self {
            preempts: Reverse(preempts as u16),
            has_reservation: Reverse(job.terms.reservation.is_some()),
            tier: Reverse(records.partitions[partition].priority_tier),
            priority: Reverse(
                several
                    .then(|| priority::multifactor(job, slot, records, now))
                    .flatten()
                    .unwrap_or(job.priority),
            ),
            submit: job.submit,
            array_or_job: job.array.map_or(job.id, |place| place.id),
            task: job.array.and_then(|place| place.index).unwrap_or(u32::MAX),
            job: job.id,
            slot: slot as u16,
            partition: partition as u32,
        }
    }

    pub fn slot(&self) -> usize {
        self.slot.into()
    }

    pub fn partition(&self) -> usize {
        self.partition as usize
    }
}

#[derive(Default)]
pub struct Queue {
    /// By partition, so that a pass can drop a closed one without walking it.
    lines: Vec<BTreeSet<Entry>>,
    entries: FxHashMap<JobId, SmallVec<[Entry; 1]>>,
}

impl Queue {
    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    pub fn insert(&mut self, entry: Entry) {
        if entry.partition() >= self.lines.len() {
            self.lines.resize_with(entry.partition() + 1, BTreeSet::new);
        }
        self.lines[entry.partition()].insert(entry);
        self.entries.entry(entry.job).or_default().push(entry);
    }

    pub fn remove(&mut self, job: JobId) {
        for entry in self.entries.remove(&job).unwrap_or_default() {
            self.lines[entry.partition()].remove(&entry);
        }
    }

    /// Moves a queued job to where its priority now puts it.
    pub fn reorder(&mut self, job: &Job, records: &Records, now: Time) {
        for entry in self.entries.get_mut(&job.id).into_iter().flatten() {
            let moved = Entry::new(job, entry.slot(), records, now);
            if moved != *entry {
                self.lines[entry.partition()].remove(entry);
                self.lines[entry.partition()].insert(moved);
                *entry = moved;
            }
        }
    }

    /// The first job of each partition.
    pub fn front(&self) -> Vec<Option<JobId>> {
        self.lines
            .iter()
            .map(|line| line.first().map(|entry| entry.job))
            .collect()
    }

    pub fn entries_of(&self, job: JobId) -> &[Entry] {
        self.entries.get(&job).map_or(&[], SmallVec::as_slice)
    }

    pub fn len_of(&self, partition: usize) -> usize {
        self.lines.get(partition).map_or(0, BTreeSet::len)
    }

    pub fn is_first_in_its_partition(&self, entry: &Entry) -> bool {
        self.lines[entry.partition()].first() == Some(entry)
    }

    /// The entry that follows `after`, or the first, outside the `skipped` partitions.
    pub fn next(&self, after: Option<&Entry>, skipped: &Bits) -> Option<Entry> {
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
