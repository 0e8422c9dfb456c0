//! Placing a job on cores that others hold: oversubscription, suspension, and what gang scheduling lets through.

use rustc_hash::FxHashSet;

use super::{Placement, Pool, Scope, preempt};
use crate::base::{Bits, JobId, NodeId, Time};
use crate::config::{OverSubscribe, PreemptMode, PreemptType};
use crate::records::{Job, Overlap, Records};
use crate::release::rules;

/// A pending job in one of its partitions.
pub struct Newcomer<'a> {
    pub job: &'a Job,
    pub partition: usize,
    pub class: usize,
    pub now: Time,
}

/// How far a try goes. Slurm takes idle cores first, and those of the job's own partition last.
#[derive(Clone, Copy)]
struct Reach {
    equal_tiers: bool,
    /// How many jobs of its own partition may be on a core already.
    sharers: u32,
    /// One more may, if the newcomer can suspend it.
    suspending: bool,
}

impl Newcomer<'_> {
    /// How many jobs of the partition may share a core with each other, if this one is among them.
    fn jobs_per_core(&self, job: &Job, records: &Records) -> u32 {
        match records.partitions[self.partition].over_subscribe {
            OverSubscribe::Force(jobs) => jobs,
            OverSubscribe::Yes(jobs) if job.demand().shape.oversubscribe => jobs,
            _ => 1,
        }
    }

    fn reaches(&self, records: &Records) -> Vec<(Reach, Overlap)> {
        let (config, partition) = (&records.config, &records.partitions[self.partition]);
        let reach = |equal_tiers, sharers, suspending| Reach {
            equal_tiers,
            sharers,
            suspending,
        };
        let mut reaches = Vec::new();
        if config.settings.preempt.gang && records.partitions.len() > 1 {
            reaches.extend(
                [false, true].map(|equal_tiers| {
                    (reach(equal_tiers, 0, false), Overlap::GangAcrossPartitions)
                }),
            );
        }
        let jobs = self.jobs_per_core(self.job, records).max(1);
        reaches
            .extend((1..jobs).map(|sharers| (reach(true, sharers, false), Overlap::OverSubscribe)));
        let may_share = matches!(partition.over_subscribe, OverSubscribe::Force(_))
            || config
                .release
                .has(rules::QOS_SUSPENDS_WITHOUT_OVERSUBSCRIBE);
        if config.settings.preempt.gang
            && config.settings.preempt.by == PreemptType::Qos
            && may_share
        {
            reaches.push((reach(true, jobs - 1, true), Overlap::SuspendPreemption));
        }
        reaches
    }

    /// Finds room on cores that are in use, if the job may have any, supposing that the jobs in `gone` have ended.
    /// The caller has already tried the idle cores of the cluster as it is.
    pub fn place_without(
        &self,
        gone: &FxHashSet<JobId>,
        pool: &mut Pool,
        scope: &Scope<'_>,
        records: &Records,
    ) -> Option<(Placement, Option<Overlap>)> {
        let usable = |node: &NodeId| {
            records.node(*node).is_available() && records.node(*node).completing == 0
        };
        let mut place = |nodes: &[NodeId], reach: Option<Reach>| {
            let mut state = |node: NodeId| {
                let mut free = pool.free_with(node, records, |other| !gone.contains(&other.job));
                if let Some(reach) = reach {
                    free.cores = self.open_cores(node, reach, gone, records);
                }
                (node, pool.state(node, free))
            };
            let supposing: Vec<_> = nodes
                .iter()
                .copied()
                .filter(usable)
                .map(&mut state)
                .collect();
            pool.place(
                self.class,
                &Scope {
                    supposing: &supposing,
                    ..*scope
                },
            )
        };
        let mut vacated: Vec<NodeId> = gone
            .iter()
            .flat_map(|&id| records.jobs[id].nodes())
            .copied()
            .collect();
        vacated.sort_unstable();
        vacated.dedup();
        if let Some(placement) = (!gone.is_empty()).then(|| place(&vacated, None)).flatten() {
            return Some((placement, None));
        }
        let reaches = self.reaches(records);
        let nodes = if reaches.is_empty() {
            &[][..]
        } else {
            &records.partitions[self.partition].nodes
        };
        let busy: Vec<NodeId> = nodes
            .iter()
            .copied()
            .filter(|&node| !records.node(node).jobs.is_empty())
            .collect();
        reaches
            .into_iter()
            .find_map(|(reach, overlap)| Some((place(&busy, Some(reach))?, Some(overlap))))
    }

    fn open_cores(
        &self,
        node: NodeId,
        reach: Reach,
        gone: &FxHashSet<JobId>,
        records: &Records,
    ) -> Bits {
        let others = records
            .node(node)
            .jobs
            .iter()
            .filter(|id| !gone.contains(id))
            .map(|&id| &records.jobs[id]);
        let mut open = records.config.kind(node).usable_cores();
        let mut sharers: Vec<(&Bits, bool)> = Vec::new();
        for other in others.filter(|other| !other.suspended_by_hand) {
            let Some(share) = other.share_on(node) else {
                continue;
            };
            if other.partition() != self.partition {
                if !self.may_cover(other, reach, records) {
                    open.remove_all(&share.held.cores);
                }
                continue;
            }
            let suspendable = reach.suspending
                && self.may_preempt(other, records)
                && preempt::mode(other, records) == PreemptMode::Suspend
                && !other.is_exempt(self.now);
            if suspendable || self.jobs_per_core(other, records) > 1 {
                sharers.push((&share.held.cores, suspendable));
            } else {
                open.remove_all(&share.held.cores);
            }
        }
        let has_place = |core: &u32| {
            let there = sharers.iter().filter(|(cores, _)| cores.contains(*core));
            there.clone().count() as u32
                <= reach.sharers + u32::from(there.clone().any(|(_, suspendable)| *suspendable))
        };
        open.iter().filter(has_place).collect()
    }

    /// Whether the cores of a job in another partition count as free.
    fn may_cover(&self, other: &Job, reach: Reach, records: &Records) -> bool {
        let (config, tier) = (
            &records.config,
            records.partitions[self.partition].priority_tier,
        );
        let (preempt, its_tier) = (
            &config.settings.preempt,
            records.partitions[other.partition()].priority_tier,
        );
        let mode = preempt::mode(other, records);
        let protected = mode == PreemptMode::Suspend
            && other.is_exempt(self.now)
            && preempt.exempt_time.is_some()
            && config.release.has(rules::SUSPENSION_HONOURS_EXEMPT_TIME);
        let allowed =
            preempt.by != PreemptType::Partition || (its_tier <= tier && mode != PreemptMode::Off);
        preempt.gang && allowed && !protected && (reach.equal_tiers || its_tier != tier)
    }
}
