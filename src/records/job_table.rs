//! The table of the jobs that the controller remembers.

use std::ops::{Index, IndexMut};

use rustc_hash::FxHashMap;

use super::job::Job;
use crate::base::JobId;

/// By raw id.
#[derive(Default)]
pub struct JobTable(FxHashMap<JobId, Box<Job>>);

impl JobTable {
    pub fn get(&self, id: JobId) -> Option<&Job> {
        self.0.get(&id).map(Box::as_ref)
    }

    pub fn get_mut(&mut self, id: JobId) -> Option<&mut Job> {
        self.0.get_mut(&id).map(Box::as_mut)
    }

    pub fn insert(&mut self, job: Box<Job>) {
        self.0.insert(job.id, job);
    }

    pub fn remove(&mut self, id: JobId) -> Option<Box<Job>> {
        self.0.remove(&id)
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The jobs that pass `keep`, in order of id.
    pub fn select(&self, mut keep: impl FnMut(&Job) -> bool) -> Vec<&Job> {
        let all = self.0.values().map(Box::as_ref);
        let mut jobs: Vec<&Job> = all.filter(|job| keep(job)).collect();
        jobs.sort_unstable_by_key(|job| job.id);
        jobs
    }

    /// The same as ids, for a caller that goes on to change the jobs.
    pub fn select_ids(&self, keep: impl FnMut(&Job) -> bool) -> Vec<JobId> {
        self.select(keep).iter().map(|job| job.id).collect()
    }
}

impl Index<JobId> for JobTable {
    type Output = Job;

    fn index(&self, id: JobId) -> &Job {
        &self.0[&id]
    }
}

impl IndexMut<JobId> for JobTable {
    fn index_mut(&mut self, id: JobId) -> &mut Job {
        self.get_mut(id)
            .expect("the controller remembers every job that it refers to")
    }
}
