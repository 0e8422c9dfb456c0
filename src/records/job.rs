//! Jobs, their runs, and arrays.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use serde::Serialize;
use smallvec::SmallVec;

use super::{ClientId, Dependencies, JobSpec, Reason, StepRecord, WaitingStep, Work};
use crate::base::units::Limit;
use crate::base::{Bits, Exit, JobId, NodeId, RunId, Time};
use crate::config::Config;
use crate::placement::job::{Demand, Share};
use crate::placement::step::Allocation;
use crate::request::Shape;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum JobState {
    #[default]
    Pending,
    Running,
    Suspended,
    Completed,
    Cancelled,
    Failed,
    Timeout,
    NodeFail,
    Preempted,
    Deadline,
    OutOfMemory,
    /// Only accounting has this, for a run that a requeue ended.
    Requeued,
}

impl JobState {
    pub fn name(self) -> &'static str {
        self.names().0
    }

    pub fn code(self) -> &'static str {
        self.names().1
    }

    fn names(self) -> (&'static str, &'static str) {
        match self {
            Self::Pending => ("PENDING", "PD"),
            Self::Running => ("RUNNING", "R"),
            Self::Suspended => ("SUSPENDED", "S"),
            Self::Completed => ("COMPLETED", "CD"),
            Self::Cancelled => ("CANCELLED", "CA"),
            Self::Failed => ("FAILED", "F"),
            Self::Timeout => ("TIMEOUT", "TO"),
            Self::NodeFail => ("NODE_FAIL", "NF"),
            Self::Preempted => ("PREEMPTED", "PR"),
            Self::Deadline => ("DEADLINE", "DL"),
            Self::OutOfMemory => ("OUT_OF_MEMORY", "OOM"),
            Self::Requeued => ("REQUEUED", "RQ"),
        }
    }

    /// Running or suspended: it has its nodes.
    pub fn is_active(self) -> bool {
        matches!(self, Self::Running | Self::Suspended)
    }

    pub fn has_ended(self) -> bool {
        self != Self::Pending && !self.is_active()
    }
}

#[derive(Clone, Debug)]
pub struct Job {
    pub id: JobId,
    pub restarts: u32,
    pub spec: Arc<JobSpec>,
    pub terms: Arc<Terms>,
    /// The `srun` or `salloc` that waits for it.
    pub client: Option<ClientId>,
    pub work: Option<Work>,
    pub array: Option<ArrayPlace>,
    pub state: JobState,
    pub reason: Reason,
    /// The nodes that have yet to report the end of its last run. While there are any, it shows as COMPLETING.
    pub completing: SmallVec<[NodeId; 4]>,
    /// `PrologSlurmctld` is running, and it shows as CONFIGURING.
    pub configuring: bool,
    /// `scancel` has sent it SIGSTOP, and it shows as STOPPED while it runs.
    pub stopped: bool,
    /// Zero means held.
    pub priority: u32,
    /// `--priority` or `scontrol update` set it, so it is not worked out again.
    pub priority_is_fixed: bool,
    pub time_limit: Limit,
    pub dependencies: Dependencies,
    pub submit: Time,
    /// The earliest start: `--begin`, or the end of the delay after a requeue.
    pub begin: Option<Time>,
    /// `--deadline`: it is dropped once it can no longer end by then.
    pub deadline: Option<Time>,
    pub eligible: Option<Time>,
    /// For a pending job, the start that backfill expects, on `planned_nodes`.
    pub start: Option<Time>,
    pub planned_nodes: Vec<NodeId>,
    /// For an active job, when its limit or grace time is up.
    pub end: Option<Time>,
    /// When it was last suspended or resumed, and for how long it had been suspended before that.
    pub suspend_time: Option<Time>,
    pub suspended: Duration,
    /// `scontrol suspend` did it, which frees its cores for others.
    pub suspended_by_hand: bool,
    /// Its `--signal` has been sent.
    pub warned: bool,
    pub preempt_time: Option<Time>,
    pub preempt_eligible: Option<Time>,
    pub last_considered: Time,
    /// What `scontrol` shows, and what `sacct` does.
    pub exit: Exit,
    pub accounted_exit: Exit,
    pub derived_exit: Exit,
    pub cancelled_by: Option<u32>,
    /// Its allocation. A requeued job keeps it until it has stopped completing.
    pub run: Option<Arc<Run>>,
    /// In order of their start.
    pub steps: Vec<StepRecord>,
    pub waiting_steps: Vec<WaitingStep>,
}

impl Job {
    /// A job that has just been submitted.
    pub fn new(id: JobId, spec: Arc<JobSpec>, terms: Arc<Terms>, now: Time) -> Self {
        Self {
            id,
            restarts: 0,
            spec,
            terms,
            client: None,
            work: None,
            array: None,
            state: JobState::Pending,
            reason: Reason::None,
            completing: SmallVec::new(),
            configuring: false,
            stopped: false,
            priority: 0,
            priority_is_fixed: false,
            time_limit: Limit::Unlimited,
            dependencies: Dependencies::default(),
            submit: now,
            begin: None,
            deadline: None,
            eligible: None,
            start: None,
            planned_nodes: Vec::new(),
            end: None,
            suspend_time: None,
            suspended: Duration::ZERO,
            suspended_by_hand: false,
            warned: false,
            preempt_time: None,
            preempt_eligible: None,
            last_considered: now,
            exit: Exit::SUCCESS,
            accounted_exit: Exit::SUCCESS,
            derived_exit: Exit::SUCCESS,
            cancelled_by: None,
            run: None,
            steps: Vec::new(),
            waiting_steps: Vec::new(),
        }
    }

    /// The partition that it got, or else the first that it names.
    pub fn partition(&self) -> usize {
        self.run
            .as_ref()
            .map_or(self.terms.partitions[0], |run| run.partition)
    }

    pub fn nodes(&self) -> &[NodeId] {
        self.run.as_ref().map_or(&[], |run| &run.nodes)
    }

    pub fn share_on(&self, node: NodeId) -> Option<&Share> {
        self.run.as_ref()?.share_on(node)
    }

    pub fn holdings(&self) -> impl Iterator<Item = (NodeId, &Share)> {
        self.run
            .iter()
            .flat_map(|run| run.nodes.iter().copied().zip(run.shares.iter()))
    }

    /// Whether `PreemptExemptTime` still protects it.
    pub fn is_exempt(&self, now: Time) -> bool {
        self.preempt_eligible.is_some_and(|eligible| now < eligible)
    }

    pub fn run_id(&self) -> RunId {
        RunId {
            job: self.id,
            restarts: self.restarts,
        }
    }

    /// The run that it has, which for a requeued job that is still completing is the one before.
    pub fn last_run(&self) -> Option<RunId> {
        self.run.as_ref().map(|run| run.id)
    }

    pub fn is_completing(&self) -> bool {
        !self.completing.is_empty()
    }

    /// Whether this one record stands for all pending tasks of an array.
    pub fn is_pending_array(&self) -> bool {
        self.array.is_some_and(|place| place.index.is_none())
    }

    pub fn is_batch(&self) -> bool {
        self.spec.script.is_some()
    }

    /// Its request in the partition that it got, or else in the first that it names.
    pub fn demand(&self) -> &Demand {
        self.run
            .as_ref()
            .map_or(&self.terms.demands[0], |run| &run.demand)
    }

    /// The seconds for which it has run, not counting suspensions.
    pub fn elapsed(&self, now: Time) -> u64 {
        let until = match self.state {
            JobState::Pending => return 0,
            JobState::Running => Some(now),
            JobState::Suspended => self.suspend_time,
            _ => self.end,
        };
        let whole = self
            .start
            .zip(until)
            .map_or(0, |(start, until)| until.secs_since(start));
        whole.saturating_sub(self.suspended.as_secs())
    }
}

/// A submission as the controller understood it. `scontrol update` changes these, and never the [`JobSpec`].
#[derive(Clone, Debug)]
pub struct Terms {
    pub shape: Shape,
    pub name: String,
    pub account: String,
    pub qos: String,
    /// Places in `Records::partitions`, with the job's demand in each.
    pub partitions: Vec<usize>,
    pub demands: Vec<Arc<Demand>>,
    /// The scheduler's number for each demand. Jobs with one number fit in the same places.
    pub classes: Vec<usize>,
    pub constraint: Option<String>,
    pub reservation: Option<String>,
    /// Places in `Records::licenses`, and how many of each.
    pub licenses: Vec<(usize, u32)>,
    /// As asked for, before any default.
    pub time_limit: Option<Limit>,
    pub time_min: Option<Duration>,
    pub nice: i64,
    pub requeue: bool,
    pub comment: Option<String>,
}

impl Terms {
    /// The last moment at which the job can start and still end by `deadline`.
    pub fn latest_start(&self, deadline: Time) -> Time {
        deadline.earlier_by(
            self.time_min
                .or(self.time_limit.and_then(Limit::finite))
                .unwrap_or_default(),
        )
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Scheduler {
    /// `srun` and `salloc` are tried on arrival.
    Submit,
    Main,
    Backfill,
}

/// One allocation of a job. The controller, the job's actor and its nodes share it.
#[derive(Clone, Debug)]
pub struct Run {
    pub id: RunId,
    pub spec: Arc<JobSpec>,
    pub terms: Arc<Terms>,
    pub client: Option<ClientId>,
    pub work: Option<Work>,
    pub array: Option<RunArray>,
    pub partition: usize,
    /// `SLURM_JOB_PARTITION`.
    pub partition_name: Arc<str>,
    pub demand: Arc<Demand>,
    /// In ascending order.
    pub nodes: SmallVec<[NodeId; 4]>,
    /// One for each node. Runs that were placed alike share them.
    pub shares: Arc<[Share]>,
    pub start: Time,
    pub time_limit: Limit,
    pub scheduler: Scheduler,
}

impl Run {
    pub fn allocation<'a>(&'a self, config: &'a Config) -> Allocation<'a> {
        Allocation {
            config,
            demand: &self.demand,
            nodes: &self.nodes,
            shares: &self.shares,
        }
    }

    pub fn cpus(&self) -> u32 {
        self.shares.iter().map(|share| share.cpus).sum()
    }

    pub fn share_on(&self, node: NodeId) -> Option<&Share> {
        self.nodes
            .binary_search(&node)
            .ok()
            .map(|place| &self.shares[place])
    }
}

/// The rules under which two jobs may hold the same core.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Overlap {
    /// The partition has `OverSubscribe=YES` or `FORCE`.
    OverSubscribe,
    /// The other job is to be suspended, or to take turns with this one.
    SuspendPreemption,
    /// Under gang scheduling, cores that other partitions use count as free.
    GangAcrossPartitions,
}

/// What the `SLURM_ARRAY_*` variables say.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct RunArray {
    pub id: JobId,
    pub index: u32,
    pub count: u32,
    pub min: u32,
    pub max: u32,
    pub step: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct ArrayPlace {
    pub id: JobId,
    /// `None` in the record that stands for `Array::pending`.
    pub index: Option<u32>,
}

#[derive(Clone, Debug, Default)]
pub struct Array {
    pub indices: Bits,
    pub step: u32,
    /// `%N`.
    pub throttle: Option<u32>,
    /// The tasks that have no record of their own yet.
    pub pending: Bits,
    /// The raw id of each task that has one.
    pub tasks: BTreeMap<u32, JobId>,
    pub active: u32,
    /// The tasks that have not ended, and the records that are not yet forgotten.
    pub unfinished: u32,
    pub records: u32,
    pub any_failed: bool,
    pub highest_exit: Exit,
}

/// A job as commands name it: `7`, `7_3` or `7_[1-3]`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct JobRef {
    pub id: JobId,
    pub tasks: Option<Bits>,
}

impl JobRef {
    /// Slurm's own bound on `MaxArraySize`.
    pub const MAX_INDEX: u32 = 4_000_001;

    pub fn parse(text: &str) -> Option<Self> {
        let (id, tasks) = text.split_once('_').unwrap_or((text, "*"));
        let tasks = match tasks
            .strip_prefix('[')
            .and_then(|tasks| tasks.strip_suffix(']'))
            .unwrap_or(tasks)
        {
            "*" => None,
            list => Some(Bits::parse_list(list.split('%').next()?, Self::MAX_INDEX)?),
        };
        Some(Self {
            id: JobId(id.parse().ok()?),
            tasks,
        })
    }
}

impl From<JobId> for JobRef {
    fn from(id: JobId) -> Self {
        Self { id, tasks: None }
    }
}
