//! Placing a job on cores that others hold: oversubscription, suspension, and what gang scheduling
//! lets through.

use rustc_hash::FxHashSet;

use super::preempt;
use crate::base::{Bits, JobId, NodeId, Time};
use crate::config::{OverSubscribe, PreemptMode, PreemptType};
use crate::records::{Class, Job, Overlap, Records};
use crate::release::rules;
use crate::select::{Placement, Pool, Scope};

/// A pending job in one of its partitions.
pub struct Applicant<'a> {
    pub job: &'a Job,
    pub class: &'a Class,
    pub now: Time,
}

/// Where a job can start.
pub struct Room {
    pub placement: Placement,
    /// The rule under which it would share cores with another job.
    pub overlap: Option<Overlap>,
    /// It is room for the job's preferred class.
    pub is_preferred: bool,
    /// The magnetic reservation that it is in.
    pub magnet: Option<String>,
}

impl Room {
    pub fn new(placement: Placement) -> Self {
        Self {
            placement,
            overlap: None,
            is_preferred: false,
            magnet: None,
        }
    }
}

/// Which busy cores one try may take. Slurm takes idle cores first, then those of other partitions,
/// and those of the job's own partition last.
#[derive(Clone, Copy)]
enum Reach {
    /// Those of partitions of another tier.
    OtherTiers,
    /// Those of any other partition.
    OtherPartitions,
    /// Also those that at most so many jobs of its own partition are on.
    Shared(u32),
    /// The same, with one more job on a core if it can be suspended.
    Suspending(u32),
}

impl Reach {
    fn overlap(self) -> Overlap {
        match self {
            Self::OtherTiers | Self::OtherPartitions => Overlap::GangAcrossPartitions,
            Self::Shared(_) => Overlap::OverSubscribe,
            Self::Suspending(_) => Overlap::SuspendPreemption,
        }
    }

    fn sharers(self) -> u32 {
        match self {
            Self::OtherTiers | Self::OtherPartitions => 0,
            Self::Shared(sharers) | Self::Suspending(sharers) => sharers,
        }
    }
}

/// A job of the applicant's partition whose cores it could share.
struct Sharer<'a> {
    cores: &'a Bits,
    can_be_suspended: bool,
}

impl Applicant<'_> {
    pub fn may_preempt(&self, victim: &Job, records: &Records) -> bool {
        preempt::may_preempt(self.job, self.class.partition, victim, records)
    }

    /// Finds room, supposing that the jobs in `gone` have ended: on what they leave, or else on busy
    /// cores. The caller has already tried the idle cores of the cluster as it is.
    pub fn place_without(
        &self,
        gone: &FxHashSet<JobId>,
        pool: &mut Pool,
        scope: &Scope<'_>,
        records: &Records,
    ) -> Option<Room> {
        let mut place = |nodes: &[NodeId], reach: Option<Reach>| {
            let mut supposing = Vec::new();
            for &node in nodes {
                if !records.node(node).takes_jobs() {
                    continue;
                }
                let mut free = pool.free_with(node, records, |other| !gone.contains(&other.job));
                if let Some(reach) = reach {
                    free.cores = self.open_cores(node, reach, gone, records);
                }
                supposing.push((node, pool.state(node, free)));
            }
            let placement = pool.place(
                self.class,
                &Scope {
                    supposing: &supposing,
                    ..*scope
                },
            )?;
            Some(Room {
                overlap: reach.map(Reach::overlap),
                ..Room::new(placement)
            })
        };
        if !gone.is_empty() {
            let nodes = gone.iter().flat_map(|&id| records.jobs[id].nodes());
            let mut vacated: Vec<NodeId> = nodes.copied().collect();
            vacated.sort_unstable();
            vacated.dedup();
            if let Some(room) = place(&vacated, None) {
                return Some(room);
            }
        }
        let reaches = self.reaches(records);
        if reaches.is_empty() {
            return None;
        }
        let mut busy = records.partitions[self.class.partition].nodes.clone();
        busy.retain(|&node| !records.node(node).jobs.is_empty());
        reaches
            .into_iter()
            .find_map(|reach| place(&busy, Some(reach)))
    }

    /// How many jobs of the partition may be on a core, if `job` is among them.
    fn jobs_per_core(&self, job: &Job, records: &Records) -> u32 {
        match records.partitions[self.class.partition].over_subscribe {
            OverSubscribe::Force(jobs) => jobs,
            OverSubscribe::Yes(jobs) if job.demand().shape.oversubscribe => jobs,
            _ => 1,
        }
    }

    /// The tries that the settings allow, in order.
    fn reaches(&self, records: &Records) -> Vec<Reach> {
        let preempt = &records.config.settings.preempt;
        let mut reaches = Vec::new();
        if preempt.gang && records.partitions.count() > 1 {
            reaches.extend([Reach::OtherTiers, Reach::OtherPartitions]);
        }
        let jobs = self.jobs_per_core(self.job, records).max(1);
        reaches.extend((1..jobs).map(Reach::Shared));
        if preempt.gang && preempt.by == PreemptType::Qos {
            let sharing = records.partitions[self.class.partition].over_subscribe;
            if matches!(sharing, OverSubscribe::Force(_))
                || records
                    .config
                    .release
                    .has(rules::QOS_SUSPENDS_WITHOUT_OVERSUBSCRIBE)
            {
                reaches.push(Reach::Suspending(jobs - 1));
            }
        }
        reaches
    }

    /// The cores of a node that count as free in one try.
    fn open_cores(
        &self,
        node: NodeId,
        reach: Reach,
        gone: &FxHashSet<JobId>,
        records: &Records,
    ) -> Bits {
        let mut open = records.config.kind(node).usable_cores();
        let mut sharers = Vec::new();
        for id in &records.node(node).jobs {
            let other = &records.jobs[*id];
            if gone.contains(id) || other.suspended_by_hand {
                continue;
            }
            let Some(share) = other.share_on(node) else {
                continue;
            };
            let cores = &share.held.cores;
            if other.partition() != self.class.partition {
                if !self.may_cover(other, reach, records) {
                    open.remove_all(cores);
                }
                continue;
            }
            let can_be_suspended = matches!(reach, Reach::Suspending(_))
                && self.may_preempt(other, records)
                && preempt::mode(other, records) == PreemptMode::Suspend
                && !other.is_exempt(self.now);
            if can_be_suspended || self.jobs_per_core(other, records) > 1 {
                sharers.push(Sharer {
                    cores,
                    can_be_suspended,
                });
            } else {
                open.remove_all(cores);
            }
        }
        let takes_one_more = |core: &u32| {
            let mut there = sharers.iter().filter(|sharer| sharer.cores.contains(*core));
            let count = there.clone().count() as u32;
            count <= reach.sharers() + u32::from(there.any(|sharer| sharer.can_be_suspended))
        };
        open.iter().filter(takes_one_more).collect()
    }

    /// Whether the cores of a job in another partition count as free. Under gang scheduling they do,
    /// and the gang scheduler settles the overlap afterwards.
    fn may_cover(&self, other: &Job, reach: Reach, records: &Records) -> bool {
        let settings = &records.config.settings.preempt;
        if !settings.gang {
            return false;
        }
        let tier = records.partitions[self.class.partition].priority_tier;
        let its_tier = records.partition_of(other).priority_tier;
        if its_tier == tier && matches!(reach, Reach::OtherTiers) {
            return false;
        }
        let mode = preempt::mode(other, records);
        if settings.by == PreemptType::Partition && (its_tier > tier || mode == PreemptMode::Off) {
            return false;
        }
        let is_protected = mode == PreemptMode::Suspend
            && other.is_exempt(self.now)
            && settings.exempt_time.is_some()
            && records
                .config
                .release
                .has(rules::SUSPENSION_HONOURS_EXEMPT_TIME);
        !is_protected
    }
}
