//! Finding jobs, and the order in which the controller lists them.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::Snapshot;
use super::job::JobInfo;
use crate::base::JobId;
use crate::records::JobRef;

impl Snapshot<'_> {
    /// The job of a raw id, while the controller remembers it.
    pub fn job(&self, id: JobId) -> Option<JobInfo<'_>> {
        let job = self
            .records
            .jobs
            .get(id)
            .filter(|job| self.shows_job(job))?;
        Some(JobInfo::new(self, job))
    }

    /// The jobs that pass `keep`, in order of id.
    pub fn jobs(&self, keep: impl Fn(JobInfo) -> bool) -> Vec<JobInfo<'_>> {
        let records = self
            .records
            .jobs
            .select(|job| self.shows_job(job) && keep(JobInfo::new(self, job)));
        records
            .into_iter()
            .map(|job| JobInfo::new(self, job))
            .collect()
    }

    /// The jobs that an id such as `7` or `7_[1-3]` stands for.
    pub fn find_jobs(&self, wanted: &JobRef) -> Vec<JobInfo<'_>> {
        let mut records = self.records.find(wanted);
        records.retain(|job| self.shows_job(job));
        records
            .into_iter()
            .map(|job| JobInfo::new(self, job))
            .collect()
    }

    /// Puts jobs in the order of the controller's list. There a task that starts takes the position
    /// of its array's pending tasks, and those move to the end, as if they had the task's raw id.
    pub fn sort_as_listed(&self, jobs: &mut [JobInfo]) {
        let mut raw_ids = FxHashMap::<JobId, Vec<JobId>>::default();
        jobs.sort_by_cached_key(|job| {
            let array_id = job.array_job_id();
            let Some((&id, array)) = array_id.and_then(|id| self.records.arrays.get_key_value(&id))
            else {
                return job.id();
            };
            let ids = raw_ids
                .entry(id)
                .or_insert_with(|| array.tasks.values().copied().chain([id]).sorted().collect());
            let earlier = if job.id() == id {
                ids.len()
            } else {
                ids.partition_point(|&other| other < job.id())
            };
            ids[earlier.saturating_sub(1)]
        });
    }
}
