//! What the priority of a pending job is made of.

use super::Snapshot;
use super::job::JobInfo;
use crate::schedule::priority;

/// The parts of a priority, each multiplied by its weight.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Factors {
    pub age: f64,
    pub fair_share: f64,
    pub job_size: f64,
    pub partition: f64,
    pub qos: f64,
}

/// A job's priority in one of its partitions.
#[derive(Clone, Copy)]
pub struct PriorityInfo<'a> {
    pub job: JobInfo<'a>,
    pub partition: &'a str,
    pub priority: u32,
    pub factors: Factors,
}

impl Snapshot<'_> {
    /// The most that each factor can be.
    pub fn priority_weights(&self) -> Factors {
        let settings = &self.config.settings.priority;
        Factors {
            age: settings.weight_age.into(),
            fair_share: settings.weight_fairshare.into(),
            job_size: settings.weight_job_size.into(),
            partition: settings.weight_partition.into(),
            qos: settings.weight_qos.into(),
        }
    }
}

impl<'a> JobInfo<'a> {
    /// One for each partition that it names. A job that is held or not yet eligible has none, and
    /// neither has one whose priority was set by hand.
    pub fn priorities(self) -> Vec<PriorityInfo<'a>> {
        if !self.is_pending() || self.priority() == 0 || self.accrue_time().is_none() {
            return Vec::new();
        }
        let Snapshot { records, now, .. } = *self.snapshot;
        let priorities = self.record.terms.classes.iter().filter_map(|class| {
            let priority::Factors {
                age,
                job_size,
                partition,
                qos,
            } = priority::Factors::of(self.record, class, records, now);
            Some(PriorityInfo {
                job: self,
                partition: &records.partitions[class.partition].name,
                priority: priority::multifactor(self.record, class, records, now)?,
                factors: Factors {
                    age,
                    fair_share: 0.0,
                    job_size,
                    partition,
                    qos,
                },
            })
        });
        priorities.collect()
    }
}
