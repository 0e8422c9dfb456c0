//! The gang scheduler, which settles overlaps on cores after the fact.
//!
//! It knows partitions and tiers, and nothing of QOS rank, exempt time or grace time. It does not see overlaps
//! between different partitions of one tier.

use std::cmp::Reverse;

use itertools::Itertools;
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
pub enum Verdict {
    Run,
    /// Another job of its partition has the cores for now.
    WaitForTurn,
    /// That job, of a higher tier, has them.
    Overshadowed(JobId),
}

/// The cores in use, with the job that has them.
#[derive(Default)]
struct Taken(FxHashMap<NodeId, Vec<(JobId, Bits)>>);

impl Taken {
    fn holder(&self, job: &Job) -> Option<JobId> {
        job.holdings().find_map(|(node, share)| {
            self.0
                .get(&node)?
                .iter()
                .find(|(_, cores)| cores.intersects(&share.held.cores))
                .map(|(holder, _)| *holder)
        })
    }

    fn add(&mut self, job: &Job) {
        for (node, share) in job.holdings() {
            self.0
                .entry(node)
                .or_default()
                .push((job.id, share.held.cores.clone()));
        }
    }
}

impl Gang {
    pub fn join(&mut self, job: JobId) {
        if self.0.iter().all(|member| member.job != job) {
            self.0.push(Member {
                job,
                had_slice: false,
            });
        }
    }

    /// Says whether it was a member.
    pub fn leave(&mut self, job: JobId) -> bool {
        self.0
            .iter()
            .position(|member| member.job == job)
            .map(|place| self.0.remove(place))
            .is_some()
    }

    /// Between ticks, jobs that run or are completing keep their cores, and others take what is left.
    pub fn settle(&mut self, records: &Records) -> Vec<(JobId, Verdict)> {
        let mut order: Vec<&Job> = self
            .0
            .iter()
            .map(|member| &records.jobs[member.job])
            .collect();
        order.sort_by_key(|job| (job.state != JobState::Running, !job.is_completing()));
        let verdicts = judge(order, records);
        self.0
            .iter_mut()
            .for_each(|member| member.had_slice &= verdicts.contains(&(member.job, Verdict::Run)));
        verdicts
    }

    /// At a tick, those that had the last slice go to the back.
    pub fn next_slice(&mut self, records: &Records) -> Vec<(JobId, Verdict)> {
        self.0.sort_by_key(|member| member.had_slice);
        let verdicts = judge(
            self.0
                .iter()
                .map(|member| &records.jobs[member.job])
                .collect(),
            records,
        );
        self.0
            .iter_mut()
            .for_each(|member| member.had_slice = verdicts.contains(&(member.job, Verdict::Run)));
        verdicts
    }
}

fn judge(mut jobs: Vec<&Job>, records: &Records) -> Vec<(JobId, Verdict)> {
    let tier = |job: &Job| records.partitions[job.partition()].priority_tier;
    jobs.retain(|job| !job.suspended_by_hand);
    jobs.sort_by_key(|job| (Reverse(tier(job)), job.partition()));
    let mut shadow = Taken::default();
    let mut verdicts = Vec::new();
    for of_tier in jobs.chunk_by(|a, b| tier(a) == tier(b)) {
        let mut running = Vec::new();
        for (_, of_partition) in &of_tier.iter().chunk_by(|job| job.partition()) {
            let mut taken = Taken::default();
            for job in of_partition {
                let verdict = match (shadow.holder(job), taken.holder(job)) {
                    (Some(higher), _) => Verdict::Overshadowed(higher),
                    (None, Some(_)) => Verdict::WaitForTurn,
                    (None, None) => Verdict::Run,
                };
                if verdict == Verdict::Run {
                    taken.add(job);
                    running.push(job);
                }
                verdicts.push((job.id, verdict));
            }
        }
        running.into_iter().for_each(|job| shadow.add(job));
    }
    verdicts
}
