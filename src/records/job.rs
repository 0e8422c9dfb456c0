//! The record of a job.

use std::sync::Arc;
use std::time::Duration;

use smallvec::SmallVec;

use super::array::ArrayPlace;
use super::dependency::Dependencies;
use super::reason::Reason;
use super::run::Run;
use super::spec::{ClientId, JobSpec, Work};
use super::state::JobState;
use super::step::{StepRecord, WaitingStep};
use super::terms::Terms;
use crate::base::units::Limit;
use crate::base::{Exit, JobId, NodeId, PartitionId, RunId, Time};
use crate::config::Partition;
use crate::placement::job::{Demand, Share};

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
    /// As in Slurm, it is zero while the job is held.
    pub priority: u32,
    /// The reason of its hold, which outlasts its end and a requeue.
    pub hold: Option<Reason>,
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
    /// When a limit on the jobs that gather age last let it in. See [`super::Records::accrue_time`].
    pub accrual_granted: Option<Time>,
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
            hold: None,
            priority_is_fixed: false,
            time_limit: Limit::Unlimited,
            dependencies: Dependencies::default(),
            submit: now,
            begin: None,
            deadline: None,
            eligible: None,
            accrual_granted: None,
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
    pub fn partition(&self) -> PartitionId {
        match &self.run {
            Some(run) => run.partition,
            None => self.terms.first_class().partition,
        }
    }

    /// Its allocation, if it is running or suspended.
    pub fn active_run(&self) -> Option<&Arc<Run>> {
        if self.state.is_active() {
            self.run.as_ref()
        } else {
            None
        }
    }

    /// Whether it keeps other users off the nodes that it is running on.
    pub fn owns_nodes(&self) -> bool {
        self.active_run().is_some_and(|run| run.owns_nodes)
    }

    pub fn would_own_nodes(&self, partition: &Partition) -> bool {
        self.spec.options.exclusive_user || partition.exclusive_user
    }

    pub fn is_held(&self) -> bool {
        self.hold.is_some()
    }

    /// Whether it has ended, and has left its nodes.
    pub fn is_over(&self) -> bool {
        self.state.has_ended() && !self.is_completing()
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
            .map_or(&self.terms.first_class().demand, |run| &run.demand)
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
