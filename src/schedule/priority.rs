//! A job's priority.

use super::limits::Subject;
use crate::base::{Resource, Time};
use crate::config::Priority;
use crate::records::{Class, Job, Records};

/// `priority/basic` counts down from here.
const TOP: i64 = 0xFFFF_0000;

/// The priority of the `nth` job to be given one, counted from 1.
pub fn basic(nth: u64, nice: i64) -> u32 {
    clamp((TOP - nice).saturating_sub_unsigned(nth) as f64)
}

/// A priority after the job's nice value has changed.
pub fn reniced(priority: u32, old_nice: i64, new_nice: i64) -> u32 {
    clamp((i64::from(priority) + old_nice - new_nice) as f64)
}

/// `None` under `priority/basic`, and for a job whose priority was set by hand.
pub fn multifactor(job: &Job, class: &Class, records: &Records, now: Time) -> Option<u32> {
    if !records.config.settings.priority.multifactor || job.priority_is_fixed {
        return None;
    }
    let weights = Factors::weights(&records.config.settings.priority);
    let sum = Factors::of(job, class, records, now).times(&weights).sum();
    Some(clamp(sum + (job.terms.site_factor - job.terms.nice) as f64))
}

/// The factors of `priority/multifactor`, or their weights, or the products of the two.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Factors {
    pub age: f64,
    pub association: f64,
    pub fair_share: f64,
    pub job_size: f64,
    pub partition: f64,
    pub qos: f64,
    /// One for each resource of `PriorityWeightTRES`.
    pub tres: Vec<(Resource, f64)>,
}

impl Factors {
    /// Each is from 0 to 1. One without weight is left at 0.
    pub fn of(job: &Job, class: &Class, records: &Records, now: Time) -> Self {
        let weights = &records.config.settings.priority;
        let own = || Subject::of(job, class.partition).association(records);
        Self {
            age: if_weighed(weights.weight_age, || age(job, records, now)),
            association: if_weighed(weights.weight_assoc, || {
                let priority = own().and_then(|own| own.effective().priority).unwrap_or(0);
                fraction(priority.into(), records.accounts.highest_priority().into())
            }),
            fair_share: if_weighed(weights.weight_fairshare, || {
                own().map_or(0.0, |own| records.ledger.standing(own.id).factor)
            }),
            job_size: if_weighed(weights.weight_job_size, || job_size(class, records)),
            partition: if_weighed(weights.weight_partition, || partition(class, records)),
            qos: if_weighed(weights.weight_qos, || qos(job, records)),
            tres: tres(job, class, records),
        }
    }

    pub fn weights(settings: &Priority) -> Self {
        Self {
            age: settings.weight_age.into(),
            association: settings.weight_assoc.into(),
            fair_share: settings.weight_fairshare.into(),
            job_size: settings.weight_job_size.into(),
            partition: settings.weight_partition.into(),
            qos: settings.weight_qos.into(),
            tres: settings
                .weight_tres
                .iter()
                .map(|(resource, weight)| (resource.clone(), weight))
                .collect(),
        }
    }

    pub fn times(mut self, weights: &Self) -> Self {
        self.age *= weights.age;
        self.association *= weights.association;
        self.fair_share *= weights.fair_share;
        self.job_size *= weights.job_size;
        self.partition *= weights.partition;
        self.qos *= weights.qos;
        for ((_, factor), (_, weight)) in self.tres.iter_mut().zip(&weights.tres) {
            *factor *= weight;
        }
        self
    }

    fn sum(&self) -> f64 {
        let tres: f64 = self.tres.iter().map(|(_, part)| part).sum();
        self.age
            + self.association
            + self.fair_share
            + self.job_size
            + self.partition
            + self.qos
            + tres
    }
}

fn if_weighed(weight: u32, factor: impl FnOnce() -> f64) -> f64 {
    if weight == 0 { 0.0 } else { factor() }
}

/// What the job asks for, over what its partition has.
fn tres(job: &Job, class: &Class, records: &Records) -> Vec<(Resource, f64)> {
    let weights = &records.config.settings.priority.weight_tres;
    if weights.is_empty() {
        return Vec::new();
    }
    let asked = records.tres_asked(&job.terms, class.partition, &class.demand);
    let factor = |resource| {
        fraction(
            asked.amount(resource),
            class.partition_tres.amount(resource),
        )
    };
    weights
        .iter()
        .map(|(resource, _)| (resource.clone(), factor(resource)))
        .collect()
}

fn age(job: &Job, records: &Records, now: Time) -> f64 {
    let waited = records
        .accrue_time(job)
        .map_or(0, |since| now.secs_since(since));
    fraction(waited, records.config.settings.priority.max_age.as_secs())
}

fn job_size(class: &Class, records: &Records) -> f64 {
    let nodes = fraction(class.demand.min_nodes.into(), records.nodes.len() as u64);
    let cpus = fraction(class.demand.min_cpus.into(), records.total_cpus);
    let size = (nodes + cpus) / 2.0;
    if records.config.settings.priority.favor_small {
        1.0 - size
    } else {
        size
    }
}

fn partition(class: &Class, records: &Records) -> f64 {
    let all = records.partitions.iter().map(|it| it.priority_job_factor);
    let own = records.partitions[class.partition].priority_job_factor;
    fraction(own.into(), all.max().unwrap_or(0).into())
}

fn qos(job: &Job, records: &Records) -> f64 {
    let all = records.accounts.qos.iter().map(|qos| qos.priority);
    let own = records
        .accounts
        .qos(&job.terms.qos)
        .map_or(0, |qos| qos.priority);
    fraction(own.into(), all.max().unwrap_or(0).into())
}

fn fraction(part: u64, whole: u64) -> f64 {
    if whole == 0 {
        0.0
    } else {
        (part as f64 / whole as f64).min(1.0)
    }
}

/// Zero would mean held, and the two highest values mean "none" and "infinite" in Slurm.
fn clamp(priority: f64) -> u32 {
    (priority as u32).clamp(1, u32::MAX - 2)
}
