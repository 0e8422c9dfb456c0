//! A job's steps.

use super::job::JobInfo;
use super::tres;
use crate::base::units::Limit;
use crate::base::{NodeId, StepId, Time};
use crate::base::{Resource, Tres};
use crate::records::{Step, StepRecord, StepSpec, WaitingStep, add_gres};
use crate::release::rules;
use crate::request::Shape;

#[derive(Clone, Copy)]
pub struct StepInfo<'a> {
    pub job: JobInfo<'a>,
    pub(super) record: &'a StepRecord,
}

/// An `srun` that waits for room in its job. It has no step id yet.
#[derive(Clone, Copy)]
pub struct PendingStepInfo<'a> {
    pub job: JobInfo<'a>,
    pub since: Time,
    pub srun_host: &'a str,
    pub srun_pid: u32,
}

/// How a step's tasks lie on its nodes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
pub enum TaskDistribution {
    Block,
    Cyclic,
}

impl<'a> JobInfo<'a> {
    /// All steps of its run, in order of their start.
    pub(super) fn steps(self) -> impl Iterator<Item = StepInfo<'a>> {
        self.record
            .steps
            .iter()
            .map(move |record| StepInfo { job: self, record })
    }

    /// In order of their start.
    pub fn running_steps(self) -> impl Iterator<Item = StepInfo<'a>> {
        self.steps().filter(|step| step.record.end.is_none())
    }

    /// Whether its run has started any step, ended or not.
    pub fn has_steps(self) -> bool {
        !self.record.steps.is_empty()
    }

    pub fn pending_steps(self) -> impl Iterator<Item = PendingStepInfo<'a>> {
        self.record
            .waiting_steps
            .iter()
            .map(move |waiting: &WaitingStep| PendingStepInfo {
                job: self,
                since: waiting.since,
                srun_host: &waiting.spec.submit_host,
                srun_pid: waiting.spec.submit_pid,
            })
    }
}

impl<'a> StepInfo<'a> {
    fn step(self) -> &'a Step {
        &self.record.step
    }

    fn spec(self) -> Option<&'a StepSpec> {
        self.step().spec.as_deref()
    }

    pub fn id(self) -> StepId {
        self.step().id
    }

    pub fn name(self) -> String {
        self.step().name()
    }

    pub fn partition(self) -> &'a str {
        &self.step().run.partition_name
    }

    /// The batch and extern steps were not asked for by an `srun`.
    pub fn is_from_srun(self) -> bool {
        self.spec().is_some()
    }

    /// The host and process of its `srun`.
    pub fn srun(self) -> Option<(&'a str, u32)> {
        self.spec()
            .map(|spec| (spec.submit_host.as_str(), spec.submit_pid))
    }

    pub fn submit_line(self) -> Option<&'a str> {
        self.spec().map(|spec| spec.submit_line.as_str())
    }

    pub fn start_time(self) -> Time {
        self.record.start
    }

    /// The seconds since its start.
    pub fn run_seconds(self) -> u64 {
        self.job.snapshot.now.secs_since(self.start_time())
    }

    /// Its own, not its job's.
    pub fn time_limit(self) -> Limit {
        self.spec()
            .and_then(|spec| spec.options.time_limit)
            .unwrap_or(Limit::Unlimited)
    }

    pub fn nodes(self) -> Vec<NodeId> {
        self.step().nodes().collect()
    }

    pub fn node_count(self) -> u32 {
        self.step().node_count() as u32
    }

    /// The extern step counts one on each node.
    pub fn tasks(self) -> u32 {
        self.step()
            .layout
            .as_ref()
            .map_or(self.node_count(), |layout| layout.tasks)
    }

    /// The controller counts none for the batch and extern steps.
    pub fn cpus(self) -> u32 {
        match &self.step().layout {
            Some(layout) if self.is_from_srun() => layout.cpus,
            _ => 0,
        }
    }

    /// Only a numbered step has one.
    pub fn distribution(self) -> Option<TaskDistribution> {
        let (StepId::Numbered(_), Some(layout)) = (self.id(), &self.step().layout) else {
            return None;
        };
        let ranks = layout
            .nodes
            .iter()
            .flat_map(|node| &node.tasks)
            .map(|task| task.rank);
        if layout.tasks as usize > layout.nodes.len() && ranks.is_sorted() {
            Some(TaskDistribution::Block)
        } else {
            Some(TaskDistribution::Cyclic)
        }
    }

    /// The extern step has all that its job has. Any other names its memory even if it has none.
    pub fn tres(self) -> Tres {
        let config = self.job.snapshot.config;
        let Some(layout) = &self.step().layout else {
            return tres::of_run(self.job.snapshot.records, &self.step().run);
        };
        let memory = layout.nodes.iter().map(|node| node.memory_mb).sum();
        let mut tres = Tres::from_iter([(Resource::Cpu, layout.cpus.into())]);
        for (own, node) in layout.nodes.iter().zip(self.step().nodes()) {
            for gpu in own.gpus.iter() {
                add_gres(
                    &mut tres,
                    "gpu",
                    config.kind(node).gpus[gpu as usize].model.as_deref(),
                    1,
                );
            }
        }
        let mut tres = tres::shown(config, &tres);
        tres.set(Resource::Memory, memory);
        tres.set(Resource::Node, self.node_count().into());
        tres
    }

    /// What its `srun` asked for, with its job's GRES if it named none itself.
    pub fn requested_shape(self) -> Option<Shape> {
        let mut shape = self.spec()?.options.shape.clone();
        if !shape.mentions_gres() {
            shape.gres = self.step().run.demand.shape.gres.clone();
        }
        Some(shape)
    }

    /// The CPUs in its `TresPerStep`. Slurm puts them there if it names GPUs other than by `--gres`.
    pub fn cpus_per_step(self) -> Option<u64> {
        let snapshot = self.job.snapshot;
        let shape = &self.spec()?.options.shape;
        let counts_cpus = shape.mentions_gres() && shape.gres.is_empty();
        if !counts_cpus || !snapshot.has(rules::TRES_PER_STEP_LISTS_CPUS) {
            return None;
        }
        Some(match (shape.cpus_per_gpu, &shape.gpus) {
            (Some(each), Some(gpus)) if snapshot.has(rules::STEP_CPUS_PER_GPU) => {
                gpus.count.saturating_mul(each.into())
            }
            _ => u64::from(self.tasks()) * u64::from(shape.cpus_per_task.unwrap_or(1)),
        })
    }
}
