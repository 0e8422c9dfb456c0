//! Textbook EASY backfill (Lifka, 1995), for comparing with other simulators. It counts CPUs, and books no node.

use super::Slurmctld;
use super::attempt::Closed;
use crate::base::{Bits, Time};
use crate::records::{Reason, Scheduler};
use crate::schedule::Entry;

impl Slurmctld<'_> {
    pub(super) fn schedule_easy(&mut self) {
        let (open, mut cursor) = (Closed::default(), None);
        let head = loop {
            let Some(entry) = self.state.queue.next(cursor.as_ref(), &Bits::new()) else {
                return;
            };
            match self.attempt(&entry, &open, Scheduler::Main) {
                Ok(()) => {}
                Err(Reason::Resources) => break entry,
                Err(reason) => {
                    self.set_reason(entry.job, reason);
                    cursor = Some(entry);
                }
            }
        };
        self.set_reason(head.job, Reason::Resources);
        let (mut shadow, mut cursor) = (None, head);
        while let Some(entry) = self
            .state
            .queue
            .next(Some(&cursor), &Bits::new())
            .filter(|_| self.state.pool.free_cpus() > 0)
        {
            cursor = entry;
            let (cpus, free) = (self.cpus_asked(&entry), self.state.pool.free_cpus());
            if cpus > free {
                continue;
            }
            let (head_starts, spare) = shadow.get_or_insert_with(|| self.shadow_of(&head));
            let ends_in_time = self
                .limit_of(&entry)
                .finite()
                .is_some_and(|limit| self.now + limit <= *head_starts);
            let started = (ends_in_time || cpus <= *spare)
                && self.attempt(&entry, &open, Scheduler::Backfill).is_ok();
            if started && !ends_in_time {
                *spare = spare.saturating_sub(free - self.state.pool.free_cpus());
            }
        }
    }

    fn cpus_asked(&self, entry: &Entry) -> u64 {
        let demand = &self.records.jobs[entry.job].terms.demands[entry.slot()];
        let first_node = self.records.partitions[entry.partition()]
            .nodes
            .first()
            .filter(|_| demand.whole_nodes);
        let per_node = first_node.map_or(1, |&node| {
            self.records.config.kind(node).usable_cpus().max(1)
        });
        u64::from(demand.min_cpus.div_ceil(per_node).max(demand.min_nodes)) * u64::from(per_node)
    }

    /// When enough CPUs will be free for the first job in line, and how many more than it needs.
    fn shadow_of(&self, head: &Entry) -> (Time, u64) {
        let (needed, mut free, mut shadow) =
            (self.cpus_asked(head), self.state.pool.free_cpus(), self.now);
        for &(end, job) in &self.state.ends {
            if free >= needed && end > shadow {
                break;
            }
            free += self.records.jobs[job]
                .run
                .as_ref()
                .map_or(0, |run| u64::from(run.cpus()));
            shadow = shadow.max(end);
        }
        (shadow, free.saturating_sub(needed))
    }
}
