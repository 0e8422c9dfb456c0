//! A job's priority.

use crate::base::Time;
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
    Some(clamp(
        Factors::of(job, class, records, now).sum()
            + (job.terms.site_factor - job.terms.nice) as f64,
    ))
}

/// The factors of `priority/multifactor`, each times its weight. Fair share is not among them.
#[derive(Clone, Copy, Debug, Default)]
pub struct Factors {
    pub age: f64,
    pub job_size: f64,
    pub partition: f64,
    pub qos: f64,
}

impl Factors {
    pub fn of(job: &Job, class: &Class, records: &Records, now: Time) -> Self {
        let weights = &records.config.settings.priority;
        Self {
            age: weighted(weights.weight_age, || age(job, records, now)),
            job_size: weighted(weights.weight_job_size, || job_size(class, records)),
            partition: weighted(weights.weight_partition, || partition(class, records)),
            qos: weighted(weights.weight_qos, || qos(job, records)),
        }
    }

    pub fn sum(&self) -> f64 {
        self.age + self.job_size + self.partition + self.qos
    }
}

/// A factor without weight is not worked out.
fn weighted(weight: u32, factor: impl FnOnce() -> f64) -> f64 {
    if weight == 0 {
        0.0
    } else {
        f64::from(weight) * factor()
    }
}

fn age(job: &Job, records: &Records, now: Time) -> f64 {
    let waited = job.eligible.map_or(0, |since| now.secs_since(since));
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
