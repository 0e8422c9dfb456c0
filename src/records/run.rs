//! One allocation of a job.

use std::sync::Arc;

use serde::Serialize;
use smallvec::SmallVec;

use super::array::RunArray;
use super::spec::{ClientId, JobSpec, Work};
use super::terms::{ClassId, Terms};
use crate::base::units::Limit;
use crate::base::{NodeId, PartitionId, RunId, Time};
use crate::config::Config;
use crate::placement::job::{Demand, Share};
use crate::placement::step::Allocation;

/// Which of the schedulers started a job.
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
    pub partition: PartitionId,
    /// `SLURM_JOB_PARTITION`.
    pub partition_name: Arc<str>,
    /// Runs of one class have the same demand.
    pub class: ClassId,
    pub demand: Arc<Demand>,
    /// In ascending order.
    pub nodes: SmallVec<[NodeId; 4]>,
    /// One for each node. Runs that were placed alike share them.
    pub shares: Arc<[Share]>,
    pub start: Time,
    pub time_limit: Limit,
    pub scheduler: Scheduler,
    /// `--exclusive=user`, or the same from its partition.
    pub owns_nodes: bool,
    /// Its nodes have the features of `--prefer`, in place of those of `--constraint`.
    pub is_preferred: bool,
    /// The job named no reservation, and a magnetic one drew it in.
    pub is_drawn_in: bool,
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

    /// What is left of it when it has lost a node.
    pub fn without(&self, lost: NodeId) -> Self {
        let all = self.nodes.iter().copied().zip(self.shares.iter().cloned());
        let (nodes, shares): (_, Vec<_>) = all.filter(|(node, _)| *node != lost).unzip();
        Self {
            nodes,
            shares: shares.into(),
            ..self.clone()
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
