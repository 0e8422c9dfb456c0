//! Loads what the end of a step will touch into the CPU's cache, ahead of its use.
//!
//! A job that has run for a while is in no cache, and on a large cluster waiting for each piece in
//! turn is much of the cost of a message. This changes nothing but speed.

use super::Actors;
use crate::protocol::{Address, EventQueue, StepKey};
use crate::records::Records;

/// The actors of a smaller cluster stay in the cache anyway. `usize::MAX` turns prefetching off.
const LEAST_NODES: usize = 2000;

const CACHE_LINE: usize = 64;

/// A job's extern step, its batch step and the last that it ran.
const LAST_STEPS: usize = 3;

impl Actors {
    /// Called as a timer for `recipient` fires. Records are loaded one timer ahead, and what they
    /// point to once they have arrived.
    pub fn prefetch(&self, recipient: Address, queue: &EventQueue, records: &Records) {
        if self.nodes.len() < LEAST_NODES {
            return;
        }
        if let Address::Step(key) = recipient {
            prefetch_run(key, records);
        }
        if let Some(Address::Step(key)) = queue.next_recipient() {
            self.prefetch_actors(key, records);
        }
    }

    fn prefetch_actors(&self, key: StepKey, records: &Records) {
        let on_node = &self.nodes[key.node.index()];
        let job = self.jobs.get(&key.run);
        let record = records.jobs.get(key.run.job);
        prefetch(records.node(key.node));
        if let Some(record) = record {
            prefetch(record);
        }
        if let Some(job) = job {
            prefetch(job.memory());
        }
        if let Some(node) = &on_node.node {
            prefetch(node.memory());
        }
        for (run, _, step) in &on_node.steps {
            if *run == key.run {
                prefetch(step.memory());
            }
        }
    }
}

fn prefetch_run(key: StepKey, records: &Records) {
    let Some(job) = records.jobs.get(key.run.job) else {
        return;
    };
    if let Some(run) = job.run.as_deref() {
        prefetch(run);
    }
    for record in job.steps.iter().rev().take(LAST_STEPS) {
        prefetch(&*record.step);
    }
}

/// Asks for all of a value, without waiting for it.
fn prefetch<T>(value: &T) {
    let start = std::ptr::from_ref(value).cast::<u8>();
    let size = size_of::<T>();
    for offset in (0..size).step_by(CACHE_LINE).chain([size - 1]) {
        branches::prefetch_read_data::<u8, 0>(start.wrapping_add(offset));
    }
}
