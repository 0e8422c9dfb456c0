//! Which jobs must go to make room for a preemptor.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use rustc_hash::FxHashSet;

use super::overlap::Applicant;
use super::preempt;
use crate::base::{JobId, Time};
use crate::config::PreemptMode;
use crate::records::{Job, Records};
use crate::select::{Placement, Pool, Scope};

/// An active job's place in the order of preemption. The lowest goes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Rank {
    /// Its partition's tier, or its QOS's priority.
    standing: u32,
    /// Smaller jobs go first or, with `preempt_youngest_first`, younger ones.
    tie_break: i64,
    pub job: JobId,
}

impl Rank {
    pub fn of(job: &Job, records: &Records) -> Self {
        let standing = match preempt::qos_of(job, records) {
            Some(qos) => qos.priority,
            None => records.partition_of(job).priority_tier,
        };
        let tie_break = if records.config.settings.preempt.youngest_first {
            -job.start.unwrap_or_default().micros()
        } else {
            job.nodes().len() as i64
        };
        Self {
            standing,
            tie_break,
            job: job.id,
        }
    }
}

#[derive(Default)]
pub struct Preemptable {
    /// The jobs that could be cancelled or requeued now, the first to go first.
    pub jobs: Vec<JobId>,
    /// When the next of those that `PreemptExemptTime` protects loses that.
    pub exemption_ends: Option<Time>,
}

pub fn preemptable(
    applicant: &Applicant<'_>,
    ranks: &BTreeSet<Rank>,
    records: &Records,
) -> Preemptable {
    let mut found = Preemptable::default();
    let partition = &records.partitions[applicant.class.partition];
    let below = match preempt::qos_of(applicant.job, records) {
        Some(qos) if qos.preempt.is_empty() => return found,
        Some(_) => u32::MAX,
        None => partition.priority_tier,
    };
    for rank in ranks.iter().take_while(|rank| rank.standing < below) {
        let victim = &records.jobs[rank.job];
        let is_in_partition = |node| partition.nodes.binary_search(node).is_ok();
        if !applicant.may_preempt(victim, records) || !victim.nodes().iter().any(is_in_partition) {
            continue;
        }
        if victim.is_exempt(applicant.now) {
            let ends = [found.exemption_ends, victim.preempt_eligible];
            found.exemption_ends = ends.into_iter().flatten().min();
        } else if let PreemptMode::Cancel | PreemptMode::Requeue = preempt::mode(victim, records) {
            found.jobs.push(victim.id);
        }
    }
    found
}

/// The jobs among `candidates` whose end makes room.
///
/// Slurm takes candidates away in order until the job fits. The one that tipped the balance may be
/// enough with fewer of the others, so it tries again with that one first, and then with those that
/// have most nodes in common with the placement. Only jobs on the chosen nodes are preempted.
pub fn pick(
    applicant: &Applicant<'_>,
    candidates: &[JobId],
    pool: &mut Pool,
    scope: &Scope<'_>,
    records: &Records,
) -> Option<Vec<JobId>> {
    let mut fits_without = |gone: &[JobId]| {
        let gone: FxHashSet<JobId> = gone.iter().copied().collect();
        Some(
            applicant
                .place_without(&gone, pool, scope, records)?
                .placement,
        )
    };
    let nodes_in_common = |id: JobId, placement: &Placement| {
        let own = records.jobs[id].nodes().iter();
        own.filter(|node| placement.nodes.binary_search(node).is_ok())
            .count()
    };
    let (count, placement) = shortest_prefix(candidates, &mut fits_without)?;
    let mut victims = candidates[..count].to_vec();
    victims.rotate_right(1);
    if !records.config.settings.preempt.strict_order {
        victims[1..].sort_by_cached_key(|&id| Reverse(nodes_in_common(id, &placement)));
    }
    let (count, placement) = shortest_prefix(&victims, &mut fits_without)?;
    victims.truncate(count);
    victims.retain(|&id| nodes_in_common(id, &placement) > 0);
    Some(victims)
}

/// The length of the shortest start of `jobs` that passes `test`, with what the test gave. It
/// doubles and then bisects, since a test costs as much as the jobs that it supposes gone.
fn shortest_prefix<T>(
    jobs: &[JobId],
    mut test: impl FnMut(&[JobId]) -> Option<T>,
) -> Option<(usize, T)> {
    let mut too_few = 0;
    let (mut enough, mut best) = loop {
        if too_few == jobs.len() {
            return None;
        }
        let count = (2 * too_few).clamp(1, jobs.len());
        match test(&jobs[..count]) {
            Some(result) => break (count, result),
            None => too_few = count,
        }
    };
    while too_few + 1 < enough {
        let middle = usize::midpoint(too_few, enough);
        match test(&jobs[..middle]) {
            Some(result) => {
                enough = middle;
                best = result;
            }
            None => too_few = middle,
        }
    }
    Some((enough, best))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_shortest_prefix_is_found_whatever_its_length() {
        let jobs: Vec<JobId> = (0..11).map(JobId).collect();
        for needed in 1..=12 {
            let found = shortest_prefix(&jobs, |gone| (gone.len() >= needed).then_some(gone.len()));
            assert_eq!(found, (needed <= 11).then_some((needed, needed)));
        }
    }
}
