//! What the priority of a pending job is made of.

use super::Snapshot;
use super::job::JobInfo;
use crate::schedule::priority::{self, Factors};

/// A job's priority in one of its partitions.
#[derive(Clone)]
pub struct PriorityInfo<'a> {
    pub job: JobInfo<'a>,
    pub partition: &'a str,
    pub priority: u32,
    pub site_factor: i64,
    /// From 0 to 1, and all 0 if the priority was set by hand.
    pub factors: Factors,
    pub weighted: Factors,
}

impl Snapshot<'_> {
    pub fn priority_weights(&self) -> Factors {
        Factors::weights(&self.config.settings.priority)
    }
}

impl<'a> JobInfo<'a> {
    /// Empty unless it is pending, eligible and not held.
    pub fn priorities(self) -> Vec<PriorityInfo<'a>> {
        let job = self.record;
        let Snapshot { records, now, .. } = *self.snapshot;
        if !self.is_pending() || job.priority == 0 || job.eligible.is_none_or(|since| since > now) {
            return Vec::new();
        }
        let weights = self.snapshot.priority_weights();
        let mut all = Vec::new();
        for class in &job.terms.classes {
            let (priority, factors) = match priority::multifactor(job, class, records, now) {
                Some(priority) => (priority, Factors::of(job, class, records, now)),
                None => (job.priority, Factors::default()),
            };
            all.push(PriorityInfo {
                job: self,
                partition: &records.partitions[class.partition].name,
                priority,
                site_factor: job.terms.site_factor,
                weighted: factors.clone().times(&weights),
                factors,
            });
        }
        all
    }
}
