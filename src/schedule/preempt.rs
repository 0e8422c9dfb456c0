//! Who may preempt whom, and which jobs must go to make room.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::time::Duration;

use rustc_hash::FxHashSet;

use super::overlap::Newcomer;
use super::{Placement, Pool, Scope};
use crate::base::{JobId, Time};
use crate::config::accounts::Qos;
use crate::config::{Partition, PreemptMode, PreemptType};
use crate::records::{Job, Records};

/// Active jobs that can be preempted, the first to go first.
pub type Victims = BTreeSet<Rank>;

/// By tier or QOS priority, and then by size or, if the cluster says so, by youth.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Rank(u32, i64, pub JobId);

fn partition_of<'a>(job: &Job, records: &'a Records) -> &'a Partition {
    &records.partitions[job.partition()]
}

/// The job's QOS, if preemption goes by QOS.
fn qos_of<'a>(job: &Job, records: &'a Records) -> Option<&'a Qos> {
    (records.config.settings.preempt.by == PreemptType::Qos)
        .then(|| records.accounts.qos(&job.terms.qos))
        .flatten()
}

/// What happens to a job that is preempted.
pub fn mode(job: &Job, records: &Records) -> PreemptMode {
    let cluster = &records.config.settings.preempt;
    match cluster.by {
        PreemptType::None => PreemptMode::Off,
        PreemptType::Partition => partition_of(job, records)
            .preempt_mode
            .unwrap_or(cluster.mode),
        PreemptType::Qos => qos_of(job, records)
            .and_then(|qos| qos.preempt_mode)
            .unwrap_or(cluster.mode),
    }
}

pub fn grace_time(job: &Job, records: &Records) -> Duration {
    qos_of(job, records).map_or(partition_of(job, records).grace_time, |qos| qos.grace_time)
}

/// A partition's QOS comes before the job's, and either before the cluster's setting.
pub fn exempt_time(job: &Job, records: &Records) -> Option<Duration> {
    let names = partition_of(job, records)
        .qos
        .iter()
        .chain([&job.terms.qos]);
    let of_qos = names
        .filter_map(|name| records.accounts.qos(name)?.preempt_exempt_time)
        .next();
    of_qos.or(records.config.settings.preempt.exempt_time)
}

pub fn rank(job: &Job, records: &Records) -> Rank {
    let standing =
        qos_of(job, records).map_or(partition_of(job, records).priority_tier, |qos| qos.priority);
    let youth = -job.start.unwrap_or_default().micros();
    Rank(
        standing,
        if records.config.settings.preempt.youngest_first {
            youth
        } else {
            job.nodes().len() as i64
        },
        job.id,
    )
}

impl Newcomer<'_> {
    pub fn may_preempt(&self, victim: &Job, records: &Records) -> bool {
        match records.config.settings.preempt.by {
            PreemptType::None => false,
            PreemptType::Partition => {
                partition_of(victim, records).priority_tier
                    < records.partitions[self.partition].priority_tier
            }
            PreemptType::Qos => qos_of(self.job, records).is_some_and(|qos| {
                qos.preempt
                    .iter()
                    .any(|name| name.eq_ignore_ascii_case(&victim.terms.qos))
            }),
        }
    }

    /// The jobs that it could cancel or requeue now, in order, and the next time at which an exempt time ends.
    pub fn candidates(&self, victims: &Victims, records: &Records) -> (Vec<JobId>, Option<Time>) {
        let partition = &records.partitions[self.partition];
        let below = match qos_of(self.job, records) {
            Some(qos) if qos.preempt.is_empty() => return (Vec::new(), None),
            Some(_) => u32::MAX,
            None => partition.priority_tier,
        };
        let in_reach = |victim: &&Job| {
            self.may_preempt(victim, records)
                && victim
                    .nodes()
                    .iter()
                    .any(|node| partition.nodes.binary_search(node).is_ok())
        };
        let (exempt, ready): (Vec<&Job>, Vec<&Job>) = victims
            .iter()
            .take_while(|rank| rank.0 < below)
            .map(|rank| &records.jobs[rank.2])
            .filter(in_reach)
            .partition(|victim| victim.is_exempt(self.now));
        let removable = |victim: &&Job| {
            matches!(
                mode(victim, records),
                PreemptMode::Cancel | PreemptMode::Requeue
            )
        };
        let next = exempt
            .iter()
            .filter_map(|victim| victim.preempt_eligible)
            .min();
        (
            ready
                .into_iter()
                .filter(removable)
                .map(|victim| victim.id)
                .collect(),
            next,
        )
    }

    /// The jobs among `candidates` whose end makes room.
    pub fn pick_victims(
        &self,
        candidates: &[JobId],
        pool: &mut Pool,
        scope: &Scope<'_>,
        records: &Records,
    ) -> Option<Vec<JobId>> {
        let (count, placement) = self.shortest_prefix(candidates, pool, scope, records)?;
        let shared_nodes = |id: &JobId, placement: &Placement| {
            records.jobs[*id]
                .nodes()
                .iter()
                .filter(|node| placement.nodes.binary_search(node).is_ok())
                .count()
        };
        // The job that tipped the balance may be enough with fewer of the others, so Slurm tries it first.
        let mut reordered = candidates[..count].to_vec();
        reordered.rotate_right(1);
        if !records.config.settings.preempt.strict_order {
            reordered[1..].sort_by_cached_key(|id| Reverse(shared_nodes(id, &placement)));
        }
        let (count, placement) = self.shortest_prefix(&reordered, pool, scope, records)?;
        Some(
            reordered[..count]
                .iter()
                .filter(|id| shared_nodes(id, &placement) > 0)
                .copied()
                .collect(),
        )
    }

    /// Doubles and then bisects, since a test costs as much as the jobs that it supposes gone.
    fn shortest_prefix(
        &self,
        jobs: &[JobId],
        pool: &mut Pool,
        scope: &Scope<'_>,
        records: &Records,
    ) -> Option<(usize, Placement)> {
        let mut test = |count: usize| {
            let gone: FxHashSet<JobId> = jobs[..count].iter().copied().collect();
            self.place_without(&gone, pool, scope, records)
                .map(|(placement, _)| (count, placement))
        };
        let (mut too_few, mut count) = (0, 1);
        let mut best = loop {
            if too_few >= jobs.len() {
                return None;
            }
            match test(count.min(jobs.len())) {
                Some(found) => break found,
                None => (too_few, count) = (count, count * 2),
            }
        };
        while too_few + 1 < best.0 {
            let middle = usize::midpoint(too_few, best.0);
            match test(middle) {
                Some(found) => best = found,
                None => too_few = middle,
            }
        }
        Some(best)
    }
}
