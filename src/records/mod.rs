//! What the controller knows. It alone writes these records; the scheduler and the commands read them.

mod account_rights;
mod array;
mod constraint;
mod dependency;
mod fair_share;
mod job;
mod job_table;
mod ledger;
mod license;
mod node;
mod node_ranges;
mod partitions;
mod reason;
mod reservation;
mod role;
mod run;
mod spec;
mod state;
mod step;
mod terms;
mod tres;

use std::collections::BTreeMap;
use std::sync::Arc;

pub use array::{Array, ArrayPlace, JobRef, RunArray};
pub use constraint::{Constraint, FeatureTest};
pub use dependency::{Condition, Dependencies, Dependency, Progress};
pub use fair_share::{Standing, norm_shares};
pub use job::Job;
pub use job_table::JobTable;
pub use ledger::{Ledger, Spender};
pub use license::{LicenseId, LicenseRequest, Licenses};
pub use node::{NodeReason, NodeRecord};
pub use node_ranges::NodeRanges;
pub use partitions::Partitions;
pub use reason::{
    AccessList, Credential, LimitHit, LimitOwner, Limited, NotPermitted, Reason, Unavailable,
};
pub use reservation::{Reservation, ReservationFlags};
pub use role::Role;
pub use run::{Overlap, Run, Scheduler};
pub use spec::{ClientId, JobSpec, TemplateId, Work};
pub use state::JobState;
pub use step::{Step, StepRecord, StepSpec, StepState, StreamsId, WaitingStep};
pub use terms::{Class, ClassId, Terms};
pub use tres::{add_gres, tres_of_share};

use crate::base::{Bits, Calendar, JobId, NodeId, RunId, Time};
use crate::config::accounts::Accounts;
use crate::config::{Config, Partition};

/// Accounting's rows for the runs that are gone from the table of jobs: those that were forgotten,
/// and those before a requeue.
pub type History = BTreeMap<RunId, Box<Job>>;

pub struct Records {
    pub config: Arc<Config>,
    pub calendar: Calendar,
    pub jobs: JobTable,
    /// By the id that the array was given at submission.
    pub arrays: BTreeMap<JobId, Array>,
    pub sequence: Sequence,
    /// `None` in a run without commands, where nothing can ask for it.
    pub history: Option<History>,
    /// Indexed by [`NodeId`].
    pub nodes: Vec<NodeRecord>,
    /// These two start as the configuration's, and `scontrol` and `sacctmgr` change them.
    pub partitions: Partitions,
    pub accounts: Accounts,
    pub ledger: Ledger,
    pub reservations: Vec<Reservation>,
    pub licenses: Licenses,
    pub log: LogSettings,
    pub counters: Counters,
    pub total_cpus: u64,
}

/// The numbers that the controller hands out.
pub struct Sequence {
    pub next_job_id: u32,
    /// How many jobs have been given a priority under `priority/basic`.
    pub priorities_given: u64,
}

/// `SlurmctldDebug` and `DebugFlags`, as `scontrol` has left them.
pub struct LogSettings {
    pub level: String,
    pub flags: Vec<String>,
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
        Self {
            calendar,
            jobs: JobTable::default(),
            arrays: BTreeMap::new(),
            sequence: Sequence {
                next_job_id: settings.first_job_id.max(1),
                priorities_given: 0,
            },
            history: accounting.then(History::new),
            nodes: config.nodes.iter().map(NodeRecord::new).collect(),
            partitions: Partitions::new(&config.partitions),
            accounts: config.accounts.clone(),
            ledger: Ledger::new(&config.accounts, &settings.priority),
            reservations: Vec::new(),
            licenses: Licenses::new(&settings.licenses),
            log: LogSettings {
                level: settings.slurmctld_debug.clone(),
                flags: settings.debug_flags.clone(),
            },
            counters: Counters::default(),
            total_cpus: config
                .node_ids()
                .map(|node| u64::from(config.kind(node).cpus))
                .sum(),
            config,
        }
    }

    /// Whether the run has commands. Without any, what only they could see need not be kept.
    pub fn can_be_queried(&self) -> bool {
        self.history.is_some()
    }

    /// Since when a pending job has gathered age. A limit may make it wait for its turn to.
    pub fn accrue_time(&self, job: &Job) -> Option<Time> {
        let eligible = job.eligible?;
        if self.config.settings.enforce.limits && self.accounts.limits_accrual() {
            return job.accrual_granted.filter(|granted| *granted >= eligible);
        }
        Some(eligible)
    }

    pub fn node(&self, id: NodeId) -> &NodeRecord {
        &self.nodes[id.index()]
    }

    pub fn reservation(&self, name: &str) -> Option<&Reservation> {
        self.reservations.iter().find(|it| it.name == name)
    }

    pub fn reservation_of(&self, job: &Job) -> Option<&Reservation> {
        self.reservation(job.terms.reservation.as_deref()?)
    }

    /// The partition that a job got, or else the first that it names.
    pub fn partition_of(&self, job: &Job) -> &Partition {
        &self.partitions[job.partition()]
    }

    /// The partition that a job got, or all that it names while it waits.
    pub fn partition_names(&self, job: &Job) -> String {
        if job.run.is_some() {
            return self.partition_of(job).name.clone();
        }
        let names = job.terms.partitions().map(|id| &self.partitions[id].name);
        itertools::join(names, ",")
    }

    /// The job that has this run, which for a requeued job that is completing is its last one.
    pub fn job_with(&self, run: RunId) -> Option<&Job> {
        self.jobs
            .get(run.job)
            .filter(|job| job.last_run() == Some(run))
    }

    /// The job of a run that is still going.
    pub fn active_job(&self, run: RunId) -> Option<&Job> {
        self.job_with(run).filter(|job| job.state.is_active())
    }

    /// Whether a node has yet to report the end of a run.
    pub fn awaits_report(&self, run: RunId, node: NodeId) -> bool {
        self.job_with(run)
            .is_some_and(|job| job.completing.binary_search(&node).is_ok())
    }

    pub fn array_of(&self, job: &Job) -> Option<&Array> {
        self.arrays.get(&job.array?.id)
    }

    /// The tasks that a record stands for, if it is that of an array's pending tasks.
    pub fn pending_tasks(&self, job: &Job) -> Option<&Bits> {
        if !job.is_pending_array() {
            return None;
        }
        Some(&self.array_of(job)?.pending)
    }

    /// How many jobs a record stands for.
    pub fn task_count(&self, job: &Job) -> u32 {
        self.pending_tasks(job).map_or(1, Bits::len)
    }

    pub fn run_array(&self, job: &Job) -> Option<RunArray> {
        let ArrayPlace { id, index } = job.array?;
        let array = self.arrays.get(&id)?;
        Some(RunArray {
            id,
            index: index?,
            count: array.indices.len(),
            min: array.indices.first()?,
            max: array.indices.last()?,
            step: array.step,
        })
    }

    /// The records that a job id stands for: all of an array, or the given tasks of it. The record of
    /// an array's pending tasks is among them if it holds one that is meant.
    pub fn find(&self, wanted: &JobRef) -> Vec<&Job> {
        let record = self.jobs.get(wanted.id);
        let Some(array) = self.arrays.get(&wanted.id) else {
            return match (record, &wanted.tasks) {
                (Some(job), None) => vec![job],
                _ => Vec::new(),
            };
        };
        let tasks = wanted.tasks.as_ref();
        let mut found = Vec::new();
        if let Some(job) = record
            && job.is_pending_array()
            && tasks.is_none_or(|tasks| tasks.intersects(&array.pending))
        {
            found.push(job);
        }
        for (&index, &id) in &array.tasks {
            if tasks.is_none_or(|tasks| tasks.contains(index)) {
                found.extend(self.jobs.get(id));
            }
        }
        found
    }

    /// The same as ids, for a caller that goes on to change the jobs.
    pub fn find_ids(&self, wanted: &JobRef) -> Vec<JobId> {
        self.find(wanted).iter().map(|job| job.id).collect()
    }
}
