//! Configurations in which Slurm's preemption does not do what they seem to ask for.

use std::time::Duration;

use itertools::Itertools;
use serde::Serialize;

use super::{Config, Partition, PreemptMode, PreemptType};
use crate::release::rules;

/// Pairs are looked for among this many partitions.
const MAX_PARTITIONS: usize = 200;

#[derive(Clone, Debug, Serialize)]
pub struct Pitfall {
    /// A name that stays the same, such as `equal_tiers_share_cores`.
    pub name: &'static str,
    pub problem: String,
    pub cure: &'static str,
}

/// A partition or a QOS, whichever says how its jobs are preempted.
struct Victim<'a> {
    name: String,
    mode: PreemptMode,
    grace: Duration,
    exempt: Option<Duration>,
    /// A partition of a higher tier that the gang scheduler lets take its cores.
    under: Option<&'a Partition>,
}

impl Config {
    /// The first case of each pitfall.
    pub fn pitfalls(&self) -> Vec<Pitfall> {
        let preempt = &self.settings.preempt;
        if preempt.by == PreemptType::None {
            return Vec::new();
        }
        // Each pair has its lower tier first.
        let by_tier = self
            .partitions
            .iter()
            .take(MAX_PARTITIONS)
            .sorted_by_key(|partition| partition.priority_tier)
            .collect_vec();
        let pairs = by_tier
            .iter()
            .enumerate()
            .flat_map(|(place, &low)| by_tier[place + 1..].iter().map(move |&high| (low, high)));
        let (equal, stacked): (Vec<_>, Vec<_>) = pairs
            .filter(|(low, high)| preempt.gang && share_nodes(low, high))
            .partition(|(low, high)| low.priority_tier == high.priority_tier);
        let victims = self.victims(&stacked);
        let of_victims = victims
            .iter()
            .flat_map(|victim| [self.lost_exempt_time(victim), lost_grace_time(victim)]);
        [
            self.shared_cores(&equal),
            self.started_to_be_preempted(&stacked),
            self.misplaced_grace_time(),
        ]
        .into_iter()
        .chain(of_victims)
        .flatten()
        .unique_by(|pitfall| pitfall.name)
        .collect()
    }

    fn victims<'a>(&self, stacked: &[(&Partition, &'a Partition)]) -> Vec<Victim<'a>> {
        let preempt = &self.settings.preempt;
        let qos_exempt = self
            .accounts
            .qos
            .iter()
            .find_map(|qos| qos.preempt_exempt_time);
        let mut victims: Vec<Victim> = if preempt.by == PreemptType::Qos {
            let victim = |qos: &super::accounts::Qos| Victim {
                name: format!("QOS {}", qos.name),
                mode: qos.preempt_mode.unwrap_or(preempt.mode),
                grace: qos.grace_time,
                exempt: qos.preempt_exempt_time.or(preempt.exempt_time),
                under: stacked.first().map(|(_, high)| *high),
            };
            self.accounts.qos.iter().map(victim).collect()
        } else {
            let victim = |partition: &Partition| Victim {
                name: format!("partition {}", partition.name),
                mode: partition.preempt_mode.unwrap_or(preempt.mode),
                grace: partition.grace_time,
                exempt: preempt.exempt_time.or(qos_exempt),
                under: stacked
                    .iter()
                    .find(|(low, _)| low.name == partition.name)
                    .map(|(_, high)| *high),
            };
            self.partitions
                .iter()
                .take(MAX_PARTITIONS)
                .map(victim)
                .collect()
        };
        victims.retain(|victim| victim.mode != PreemptMode::Off);
        victims
    }

    fn shared_cores(&self, equal: &[(&Partition, &Partition)]) -> Option<Pitfall> {
        let preempt = &self.settings.preempt;
        let yields = |partition: &Partition| {
            preempt.by == PreemptType::Qos
                || partition.preempt_mode.unwrap_or(preempt.mode) != PreemptMode::Off
        };
        let (one, other) = equal
            .iter()
            .find(|(one, other)| yields(one) || yields(other))?;
        Some(Pitfall {
            name: "equal_tiers_share_cores",
            problem: format!(
                "partitions {} and {} share nodes and a PriorityTier under GANG, so Slurm will run jobs of both on the \
                 same cores at once",
                one.name, other.name
            ),
            cure: "give them different PriorityTier values, or make them one partition",
        })
    }

    fn started_to_be_preempted(&self, stacked: &[(&Partition, &Partition)]) -> Option<Pitfall> {
        if self.settings.preempt.by != PreemptType::Qos {
            return None;
        }
        let (low, high) = stacked.first()?;
        Some(Pitfall {
            name: "low_job_started_and_preempted",
            problem: format!(
                "with preempt/qos and GANG, Slurm will start a job of partition {} on cores that a job of the higher \
                 tier {} holds, and preempt it at once",
                low.name, high.name
            ),
            cure: "use PreemptType=preempt/partition_prio, or one partition, or a PreemptMode without GANG",
        })
    }

    fn lost_exempt_time(&self, victim: &Victim) -> Option<Pitfall> {
        let high = victim.under?;
        if victim.exempt?.is_zero() {
            return None;
        }
        let (name, deed, cure) = match victim.mode {
            PreemptMode::Suspend if !self.release.has(rules::SUSPENSION_HONOURS_EXEMPT_TIME) => (
                "suspension_ignores_exempt_time",
                "suspends",
                "move to Slurm 26.05, or use PreemptMode=REQUEUE or CANCEL without GANG",
            ),
            PreemptMode::Suspend if self.settings.preempt.exempt_time.is_none() => (
                "suspension_ignores_exempt_time",
                "suspends",
                "set PreemptExemptTime in slurm.conf as well as on the QOS",
            ),
            PreemptMode::Suspend => return None,
            _ => (
                "gang_ignores_exempt_time",
                "ends",
                "take GANG out of PreemptMode",
            ),
        };
        let problem = format!(
            "Slurm {} ignores PreemptExemptTime for {}: a job of the higher tier {} that needs only cores {deed} its \
             jobs at once",
            self.release, victim.name, high.name
        );
        Some(Pitfall {
            name,
            problem,
            cure,
        })
    }

    /// Only the kind of thing that `PreemptType` names gives a grace time.
    fn misplaced_grace_time(&self) -> Option<Pitfall> {
        let (name, cure) = if self.settings.preempt.by == PreemptType::Qos {
            let partition = self
                .partitions
                .iter()
                .find(|partition| !partition.grace_time.is_zero())?;
            (
                format!("partition {}", partition.name),
                "set GraceTime on the QOS, since PreemptType is preempt/qos",
            )
        } else {
            let qos = self
                .accounts
                .qos
                .iter()
                .find(|qos| !qos.grace_time.is_zero())?;
            (
                format!("QOS {}", qos.name),
                "set GraceTime on the partition, since PreemptType is preempt/partition_prio",
            )
        };
        Some(Pitfall {
            name: "grace_time_misplaced",
            problem: format!("Slurm ignores the GraceTime of {name}"),
            cure,
        })
    }
}

fn lost_grace_time(victim: &Victim) -> Option<Pitfall> {
    if victim.grace.is_zero() {
        return None;
    }
    let (name, why, cure) = match (victim.mode, victim.under) {
        (PreemptMode::Suspend, _) => (
            "suspension_ignores_grace_time",
            "a job is suspended with no warning".to_owned(),
            "use PreemptMode=REQUEUE or CANCEL without GANG, or have jobs trap SIGTSTP",
        ),
        (_, high) => (
            "gang_ignores_grace_time",
            format!(
                "a job of the higher tier {} that needs only cores ends its jobs at once",
                high?.name
            ),
            "take GANG out of PreemptMode",
        ),
    };
    Some(Pitfall {
        name,
        problem: format!("Slurm ignores the GraceTime of {}: {why}", victim.name),
        cure,
    })
}

fn share_nodes(one: &Partition, other: &Partition) -> bool {
    let (fewer, more) = if one.nodes.len() < other.nodes.len() {
        (one, other)
    } else {
        (other, one)
    };
    fewer
        .nodes
        .iter()
        .any(|node| more.nodes.binary_search(node).is_ok())
}
