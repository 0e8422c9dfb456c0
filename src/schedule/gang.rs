//! The gang scheduler, which settles overlaps on cores after the fact.
//!
//! It knows partitions and tiers, and nothing of QOS rank, exempt time or grace time. Like Slurm's, it
//! does not see overlaps between different partitions of one tier.

use std::cmp::Reverse;

use rustc_hash::FxHashMap;

use crate::base::{Bits, JobId, NodeId};
use crate::records::{Job, JobState, Records};

#[derive(Clone, Copy)]
struct Member {
    job: JobId,
    /// It was given the last slice, and did not merely run because there was room.
    had_slice: bool,
}

/// The jobs that have overlapped another, in the order in which they get their turns.
#[derive(Default)]
pub struct Gang(Vec<Member>);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Turn {
    Run,
    /// Another job of its partition has the cores for now.
    Wait,
    /// That job, of a higher tier, has them.
    Shadowed(JobId),
}

/// The cores in use, with the job that has them.
#[derive(Default)]
struct Taken(FxHashMap<NodeId, Vec<(JobId, Bits)>>);

impl Taken {
    fn holder(&self, job: &Job) -> Option<JobId> {
        for (node, share) in job.holdings() {
            for (holder, cores) in self.0.get(&node).into_iter().flatten() {
                if cores.intersects(&share.held.cores) {
                    return Some(*holder);
                }
            }
        }
        None
    }

    fn add(&mut self, job: &Job) {
        for (node, share) in job.holdings() {
            let holders = self.0.entry(node).or_default();
            holders.push((job.id, share.held.cores.clone()));
        }
    }
}

impl Gang {
    pub fn members(&self) -> impl Iterator<Item = JobId> {
        self.0.iter().map(|member| member.job)
    }

    pub fn has(&self, job: JobId) -> bool {
        self.members().any(|member| member == job)
    }

    pub fn join(&mut self, job: JobId) {
        if !self.has(job) {
            self.0.push(Member {
                job,
                had_slice: false,
            });
        }
    }

    pub fn leave(&mut self, job: JobId) {
        self.0.retain(|member| member.job != job);
    }

    /// Between ticks, jobs that run or are completing keep their cores, and others take what is left.
    pub fn settle(&mut self, records: &Records) -> Vec<(JobId, Turn)> {
        let mut order: Vec<&Job> = self.members().map(|id| &records.jobs[id]).collect();
        order.sort_by_key(|job| (job.state != JobState::Running, !job.is_completing()));
        let turns = give_turns(order, records);
        for member in &mut self.0 {
            member.had_slice &= turns.contains(&(member.job, Turn::Run));
        }
        turns
    }

    /// At a tick, those that had the last slice go to the back.
    pub fn next_slice(&mut self, records: &Records) -> Vec<(JobId, Turn)> {
        self.0.sort_by_key(|member| member.had_slice);
        let order = self.members().map(|id| &records.jobs[id]).collect();
        let turns = give_turns(order, records);
        for member in &mut self.0 {
            member.had_slice = turns.contains(&(member.job, Turn::Run));
        }
        turns
    }
}

/// Higher tiers go first, and what runs there casts a shadow on all below. Within a partition, the
/// jobs take cores in the order given.
fn give_turns(mut jobs: Vec<&Job>, records: &Records) -> Vec<(JobId, Turn)> {
    let tier = |job: &Job| records.partition_of(job).priority_tier;
    jobs.retain(|job| !job.suspended_by_hand);
    jobs.sort_by_key(|job| (Reverse(tier(job)), job.partition()));
    let mut shadow = Taken::default();
    let mut turns = Vec::new();
    for of_tier in jobs.chunk_by(|a, b| tier(a) == tier(b)) {
        let mut running = Vec::new();
        for of_partition in of_tier.chunk_by(|a, b| a.partition() == b.partition()) {
            let mut taken = Taken::default();
            for job in of_partition {
                if let Some(higher) = shadow.holder(job) {
                    turns.push((job.id, Turn::Shadowed(higher)));
                } else if taken.holder(job).is_some() {
                    turns.push((job.id, Turn::Wait));
                } else {
                    turns.push((job.id, Turn::Run));
                    taken.add(job);
                    running.push(job);
                }
            }
        }
        for job in running {
            shadow.add(job);
        }
    }
    turns
}
