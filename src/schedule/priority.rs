//! A job's priority.

use crate::base::Time;
use crate::records::{Job, Records};

/// `priority/basic` counts down from here.
const TOP: i64 = 0xFFFF_0000;

/// The priority of the `nth` job to be given one, counted from 1.
pub fn basic(nth: u64, nice: i64) -> u32 {
    clamp((TOP - nice).saturating_sub_unsigned(nth) as f64)
}

/// `None` under `priority/basic`, and for a job whose priority was set by hand. Fair share adds nothing.
pub fn multifactor(job: &Job, slot: usize, records: &Records, now: Time) -> Option<u32> {
    if !records.config.settings.priority.multifactor || job.priority_is_fixed {
        return None;
    }
    Some(clamp(
        factors(job, slot, records, now).iter().sum::<f64>() - job.terms.nice as f64,
    ))
}

/// The weighted factors for age, job size, partition and QOS.
pub fn factors(job: &Job, slot: usize, records: &Records, now: Time) -> [f64; 4] {
    let weights = &records.config.settings.priority;
    let weighted = |weight: u32, factor: &dyn Fn() -> f64| {
        if weight == 0 {
            0.0
        } else {
            f64::from(weight) * factor()
        }
    };
    let age = || {
        fraction(
            job.eligible.map_or(0, |since| now.secs_since(since)),
            weights.max_age.as_secs(),
        )
    };
    let size = || {
        let (demand, config) = (&job.terms.demands[slot], &records.config);
        let nodes = fraction(demand.min_nodes.into(), config.nodes.len() as u64);
        let cpus = fraction(demand.min_cpus.into(), records.total_cpus);
        if weights.favor_small {
            1.0 - (nodes + cpus) / 2.0
        } else {
            (nodes + cpus) / 2.0
        }
    };
    let partition = || {
        let highest = records
            .partitions
            .iter()
            .map(|partition| partition.priority_job_factor)
            .max()
            .unwrap_or(0);
        fraction(
            records.partitions[job.terms.partitions[slot]]
                .priority_job_factor
                .into(),
            highest.into(),
        )
    };
    let qos = || {
        let highest = records
            .accounts
            .qos
            .iter()
            .map(|qos| qos.priority)
            .max()
            .unwrap_or(0);
        fraction(
            records
                .accounts
                .qos(&job.terms.qos)
                .map_or(0, |qos| qos.priority)
                .into(),
            highest.into(),
        )
    };
    [
        weighted(weights.weight_age, &age),
        weighted(weights.weight_job_size, &size),
        weighted(weights.weight_partition, &partition),
        weighted(weights.weight_qos, &qos),
    ]
}

fn fraction(part: u64, whole: u64) -> f64 {
    if whole == 0 {
        0.0
    } else {
        (part as f64 / whole as f64).min(1.0)
    }
}

/// Zero would mean held.
fn clamp(priority: f64) -> u32 {
    (priority as u32).clamp(1, u32::MAX - 2)
}
