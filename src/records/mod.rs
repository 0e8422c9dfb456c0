//! What the controller knows. It alone writes these records; the scheduler and the commands read them.

mod dependency;
mod job;
mod node;
mod reason;
mod reservation;
mod spec;
mod step;

use std::collections::BTreeMap;
use std::sync::Arc;

use rustc_hash::FxHashMap;

pub use dependency::{Condition, Dependencies, Dependency, Progress};
pub use job::{Array, ArrayPlace, Job, JobRef, JobState, Overlap, Run, RunArray, Scheduler, Terms};
pub use node::{NodeReason, NodeRecord};
pub use reason::{
    AccessList, Credential, LimitHit, LimitOwner, LimitScope, Limited, NotPermitted, Reason,
    Unavailable,
};
pub use reservation::Reservation;
pub use spec::{ClientId, JobSpec, TemplateId, Work};
pub use step::{Step, StepRecord, StepSpec, StepState, StreamsId, WaitingStep};

use crate::base::{Calendar, JobId, NodeId, RunId};
use crate::config::accounts::Accounts;
use crate::config::{Config, Partition};

pub struct Records {
    pub config: Arc<Config>,
    pub calendar: Calendar,
    pub jobs: Jobs,
    /// By the id that the array was given at submission.
    pub arrays: BTreeMap<JobId, Array>,
    /// Accounting's rows for runs that are gone from `jobs`: forgotten ones, and those before a requeue.
    /// `None` where nothing can ask for them.
    pub history: Option<BTreeMap<RunId, Box<Job>>>,
    /// Indexed by [`NodeId`].
    pub nodes: Vec<NodeRecord>,
    /// These start as the configuration's, and `scontrol` and `sacctmgr` change them.
    pub partitions: Vec<Partition>,
    pub accounts: Accounts,
    pub reservations: Vec<Reservation>,
    pub licenses: Vec<License>,
    pub debug_level: String,
    pub debug_flags: Vec<String>,
    pub counters: Counters,
    pub total_cpus: u64,
}

#[derive(Clone, Debug)]
pub struct License {
    pub name: String,
    pub total: u32,
    pub used: u32,
}

/// What `sdiag` reports.
#[derive(Clone, Copy, Debug, Default)]
pub struct Counters {
    pub submitted: u64,
    pub started: u64,
    pub completed: u64,
    pub cancelled: u64,
    pub failed: u64,
    pub backfilled: u64,
    pub main_passes: u64,
    pub backfill_passes: u64,
}

impl Records {
    pub fn new(config: Arc<Config>, calendar: Calendar, accounting: bool) -> Self {
        let settings = &config.settings;
        let license = |(name, total): &(String, u32)| License {
            name: name.clone(),
            total: *total,
            used: 0,
        };
        Self {
            calendar,
            jobs: Jobs::default(),
            arrays: BTreeMap::new(),
            history: accounting.then(BTreeMap::new),
            nodes: config.nodes.iter().map(NodeRecord::new).collect(),
            partitions: config.partitions.clone(),
            accounts: config.accounts.clone(),
            reservations: Vec::new(),
            licenses: settings.licenses.iter().map(license).collect(),
            debug_level: settings.slurmctld_debug.clone(),
            debug_flags: settings.debug_flags.clone(),
            counters: Counters::default(),
            total_cpus: config
                .node_ids()
                .map(|node| u64::from(config.kind(node).cpus))
                .sum(),
            config,
        }
    }

    pub fn node(&self, id: NodeId) -> &NodeRecord {
        &self.nodes[id.index()]
    }

    pub fn partition_index(&self, name: &str) -> Option<usize> {
        self.partitions
            .iter()
            .position(|partition| partition.name == name)
    }

    pub fn reservation(&self, name: &str) -> Option<&Reservation> {
        self.reservations
            .iter()
            .find(|reservation| reservation.name == name)
    }

    /// The partition that a job got, or all that it names while it waits.
    pub fn partition_names(&self, job: &Job) -> String {
        match &job.run {
            Some(run) => self.partitions[run.partition].name.clone(),
            None => itertools::join(
                job.terms
                    .partitions
                    .iter()
                    .map(|&index| &self.partitions[index].name),
                ",",
            ),
        }
    }

    /// The records that a job id stands for: all of an array, or the given tasks of it. The record of an array's
    /// pending tasks is among them if it holds one that is meant.
    pub fn find(&self, wanted: &JobRef) -> Vec<&Job> {
        let Some(array) = self.arrays.get(&wanted.id) else {
            return self
                .jobs
                .get(wanted.id)
                .filter(|_| wanted.tasks.is_none())
                .into_iter()
                .collect();
        };
        let meant = |job: &&Job| match (&wanted.tasks, job.array) {
            (None, _) => true,
            (
                Some(tasks),
                Some(ArrayPlace {
                    index: Some(index), ..
                }),
            ) => tasks.contains(index),
            (Some(tasks), _) => tasks.intersects(&array.pending),
        };
        let unsplit = self
            .jobs
            .get(wanted.id)
            .filter(|job| job.is_pending_array());
        unsplit
            .into_iter()
            .chain(array.tasks.values().filter_map(|&id| self.jobs.get(id)))
            .filter(meant)
            .collect()
    }
}

/// The jobs that the controller remembers, by raw id.
#[derive(Default)]
pub struct Jobs(FxHashMap<JobId, Box<Job>>);

impl Jobs {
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
        let mut jobs: Vec<&Job> = self
            .0
            .values()
            .map(Box::as_ref)
            .filter(|job| keep(job))
            .collect();
        jobs.sort_unstable_by_key(|job| job.id);
        jobs
    }
}

impl std::ops::Index<JobId> for Jobs {
    type Output = Job;

    fn index(&self, id: JobId) -> &Job {
        &self.0[&id]
    }
}

impl std::ops::IndexMut<JobId> for Jobs {
    fn index_mut(&mut self, id: JobId) -> &mut Job {
        self.get_mut(id)
            .expect("the controller remembers every job that it refers to")
    }
}
