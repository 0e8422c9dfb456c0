//! What a step asks of its job, once the defaults are worked in.

use std::cmp::Reverse;

use itertools::Itertools;

use super::{Allocation, NotPlaced};
use crate::base::{Errno, SlurmError, hostlist};
use crate::config::Memory;
use crate::release::{Rule, rules};
use crate::request::{Distribution, GpuCounts, GresRequest, NodeOrder, Shape, Tracked};

/// `srun` gives up with this message.
fn invalid(message: impl Into<String>) -> NotPlaced {
    NotPlaced::Invalid(SlurmError::new(message))
}

/// The same after a line of detail.
fn invalid_after(detail: String, message: &str) -> NotPlaced {
    NotPlaced::Invalid(SlurmError::new(message).with_detail(detail))
}

pub(super) struct StepRequest<'a> {
    pub job: Allocation<'a>,
    pub shape: &'a Shape,
    /// The indices in the job of the nodes of `-w`, in the order written, and of `-x`.
    pub named: Vec<u32>,
    pub excluded: Vec<u32>,
    pub min_nodes: u32,
    pub max_nodes: u32,
    pub tasks: u32,
    pub distribution: Distribution,
    /// The CPUs that it needs in all, or 0 if it overcommits.
    pub cpu_count: u32,
    /// What the controller counts for each task, or 0 if the tasks do not fit whole into the job's nodes.
    pub cpus_per_task: u32,
    pub exact: bool,
    /// Whether it waits for the CPUs of other steps, and whether it is in the ledger at all.
    pub waits_for_cpus: bool,
    pub in_ledger: bool,
    pub thread_limit: Option<u32>,
    /// `None` if it asks for none or for zero, or if memory is not tracked.
    pub memory: Option<Memory>,
    pub gpus: GpuCounts,
    /// `--ntasks-per-gpu`, where that set the total.
    pub tasks_per_gpu: Option<u32>,
    pub cpus_per_gpu: Option<u32>,
    pub gres: &'a [GresRequest],
}

impl<'a> StepRequest<'a> {
    pub fn new(job: Allocation<'a>, shape: &'a Shape) -> Result<Self, NotPlaced> {
        let stands_apart =
            (shape.overlap && job.has(rules::OVERLAP_SHARES_MEMORY)) || shape.external_launcher;
        let mut request = Self {
            job,
            shape,
            named: Vec::new(),
            excluded: Vec::new(),
            min_nodes: 0,
            max_nodes: 0,
            tasks: 0,
            distribution: shape.distribution,
            cpu_count: 0,
            cpus_per_task: 0,
            exact: false,
            waits_for_cpus: false,
            in_ledger: !stands_apart,
            thread_limit: None,
            memory: None,
            gpus: GpuCounts::default(),
            tasks_per_gpu: None,
            cpus_per_gpu: None,
            gres: &[],
        };
        if job.has(rules::STEP_THREAD_LIMIT) {
            request.thread_limit = shape.threads_per_core;
        }
        if job.has(rules::STEP_CPUS_PER_GPU) {
            request.cpus_per_gpu = shape.cpus_per_gpu;
        }
        if job.config.settings.select.tracks_memory && !shape.external_launcher {
            request.memory = shape.memory.filter(|memory| {
                !matches!(
                    memory,
                    Memory::PerNode(0) | Memory::PerCpu(0) | Memory::PerGpu(0)
                )
            });
        }
        request.exact = request.is_exact();
        request.waits_for_cpus = if stands_apart {
            false
        } else if job.has(rules::STEPS_WAIT_FOR_CPUS) {
            !shape.overlap
        } else {
            request.exact
        };
        request.count_nodes()?;
        request.count_tasks()?;
        // `srun` makes a step cyclic if it has no more tasks than nodes, as far as it knows them.
        let mut known = request.tasks;
        request.count_gres()?;
        if shape.mentions_gres() && job.has(rules::SRUN_CHECKS_GRES) {
            known = request.tasks;
        }
        if known <= request.min_nodes {
            request.distribution.nodes.get_or_insert(NodeOrder::Cyclic);
        }
        request
            .distribution
            .pack
            .get_or_insert(job.config.settings.select.pack_nodes);
        request.count_cpus();
        Ok(request)
    }

    pub fn has(&self, rule: &Rule) -> bool {
        self.job.has(rule)
    }

    /// Whether it is the step of an `srun` that made the job too.
    pub fn is_of_own_job(&self) -> bool {
        self.shape.of_srun && self.job.demand.shape.of_srun && *self.shape == self.job.demand.shape
    }

    /// The step's thread limit, or else the job's.
    pub fn any_thread_limit(&self) -> Option<u32> {
        if !self.has(rules::STEP_THREAD_LIMIT) {
            return None;
        }
        self.thread_limit.or(self.job.demand.shape.threads_per_core)
    }

    /// `--ntasks-per-core`, in the releases in which it bears on a step's cores.
    pub fn core_limit(&self) -> Option<u32> {
        if self.has(rules::STEP_CORE_LIMIT) {
            self.shape.core_limit()
        } else {
            None
        }
    }

    fn is_exact(&self) -> bool {
        let shape = self.shape;
        let by_cpus = shape.cpus_per_task.is_some()
            && !shape.overcommit
            && self.has(rules::CPUS_PER_TASK_IMPLIES_EXACT);
        let exact = shape.exact
            || (shape.exclusive && !self.is_of_own_job())
            || by_cpus
            || self.cpus_per_gpu.is_some()
            || (self.thread_limit.is_some() && self.has(rules::THREADS_PER_CORE_IMPLIES_EXACT))
            || (!shape.whole && self.has(rules::PLAIN_STEP_IS_EXACT));
        exact && !shape.external_launcher
    }

    /// The index in the job of the node of that name.
    fn job_node(&self, name: &str) -> Option<u32> {
        let node = self.job.config.node_id(name)?;
        Some(self.job.nodes.binary_search(&node).ok()? as u32)
    }

    /// What `srun` makes of `-N`, `-w`, `-x` and `-r`.
    fn count_nodes(&mut self) -> Result<(), NotPlaced> {
        let shape = self.shape;
        let is_arbitrary = shape.distribution.nodes == Some(NodeOrder::Arbitrary);
        let size = self.job.nodes.len() as u32;
        if self.is_of_own_job() && !is_arbitrary {
            self.min_nodes = size;
            self.max_nodes = size;
            return Ok(());
        }
        let asked = shape.nodes.filter(|&(least, _)| least > 0);
        self.check_relative(asked.map_or(1, |(least, _)| least))?;
        let hosts = shape.named_hosts();
        self.exclude_nodes(&hosts)?;

        let left = size - self.excluded.len() as u32;
        if left == 0 {
            return Err(invalid("Hostlist is empty!  Can't run job."));
        }
        let by_default = match shape.named_nodes() {
            0 => left,
            named => named.min(left),
        };
        let by_default = by_default.min(shape.tasks.unwrap_or(u32::MAX));
        let (least, most) = asked.unwrap_or((by_default, by_default));
        self.check_nodes_left(left, least)?;
        self.min_nodes = least.min(left);
        self.max_nodes = most.max(least).min(left);

        // It is the controller that leaves out the nodes without a feature, after `srun` has counted.
        for node in &shape.unfit_nodes {
            if let Ok(index) = self.job.nodes.binary_search(node) {
                self.excluded.push(index as u32);
            }
        }
        let named: Option<_> = hosts.iter().map(|name| self.job_node(name)).collect();
        self.named = named.ok_or(Errno::RequestedNodeConfigUnavailable)?;
        match shape.tasks {
            Some(tasks) if is_arbitrary && tasks as usize != hosts.len() => Err(invalid(format!(
                "You asked for {tasks} tasks but hostlist specified {} nodes",
                hosts.len()
            ))),
            _ => Ok(()),
        }
    }

    fn check_relative(&self, nodes: u32) -> Result<(), NotPlaced> {
        let size = self.job.nodes.len() as u32;
        let Some(skipped) = self.shape.relative else {
            return Ok(());
        };
        if skipped.saturating_add(nodes) <= size {
            return Ok(());
        }
        let source = if self.shape.sources.typed(Tracked::Nodes) {
            "--nodes"
        } else {
            "SLURM_JOB_NUM_NODES"
        };
        Err(invalid(format!(
            "--relative and {source} option incompatible with count of allocated nodes ({skipped}+{nodes}>{size})"
        )))
    }

    fn exclude_nodes(&mut self, named: &[String]) -> Result<(), NotPlaced> {
        let Some(list) = &self.shape.exclude else {
            return Ok(());
        };
        let excluded = hostlist::expand(list).unwrap_or_default();
        if let Some(name) = excluded.iter().find(|name| named.contains(name)) {
            let detail = format!("Requested node {name} is also in the excluded list.");
            return Err(invalid_after(detail, "Job not submitted."));
        }
        let in_job = excluded.iter().filter_map(|name| self.job_node(name));
        self.excluded = in_job.unique().collect();
        Ok(())
    }

    /// An inherited count may exceed the job's nodes, as it does when the job has shrunk.
    fn check_nodes_left(&self, left: u32, asked: u32) -> Result<(), NotPlaced> {
        let needed = if self.shape.sources.inherited(Tracked::Nodes) {
            asked.min(self.job.nodes.len() as u32)
        } else {
            asked
        };
        if left >= needed {
            return Ok(());
        }
        let too_few = format!("Only allocated {left} nodes asked for {asked}");
        Err(match self.shape.exclude {
            Some(_) => invalid_after(too_few, "Are required nodes explicitly excluded?"),
            None => invalid(too_few),
        })
    }

    /// Without a count of its own, a step has a task for each node, or with `-c` as many as fit.
    fn count_tasks(&mut self) -> Result<(), NotPlaced> {
        let shape = self.shape;
        self.tasks = if let Some(tasks) = shape.tasks {
            tasks
        } else if let Some(each) = shape.tasks_per_node {
            each.saturating_mul(self.max_nodes)
        } else if let Some(each) = shape.cpus_per_task
            && !shape.external_launcher
        {
            self.fitting_tasks(each)
        } else {
            self.max_nodes
        };
        if self.tasks == 0 {
            return Err(Errno::TooManyRequestedCpus.into());
        }
        Ok(())
    }

    fn fitting_tasks(&self, cpus_per_task: u32) -> u32 {
        let shares = self.job.shares.iter();
        let tasks = shares.map(|share| share.visible_cpus / cpus_per_task);
        if self.has(rules::STEP_TASKS_FIT_OWN_NODES) {
            let largest_first = tasks.sorted_by_key(|&tasks| Reverse(tasks));
            largest_first.take(self.max_nodes as usize).sum()
        } else {
            tasks.sum::<u32>().max(self.max_nodes)
        }
    }

    /// A step that names no GRES asks for the job's.
    fn count_gres(&mut self) -> Result<(), NotPlaced> {
        let shape = self.shape;
        let demand = self.job.demand;
        if shape.no_gres {
            let clashes =
                shape.gpus_per_node.is_some() && !self.has(rules::GRES_NONE_REPLACES_INHERITED);
            return if clashes || self.has(rules::GRES_NONE_REJECTED) {
                Err(Errno::InvalidTres.into())
            } else {
                Ok(())
            };
        }
        let srun_checks = self.has(rules::SRUN_CHECKS_GRES);
        let fail = |error| {
            if srun_checks {
                NotPlaced::Invalid(error)
            } else if demand.gpus.models.is_empty() && !demand.whole_nodes {
                // The controller first looks for the type in the job.
                Errno::InvalidGres.into()
            } else {
                NotPlaced::Refused(error)
            }
        };
        let source = if shape.mentions_gres() {
            shape
        } else {
            &demand.shape
        };
        source.check_gres_names(self.job.config).map_err(fail)?;
        self.gpus = source.gpu_counts().map_err(fail)?;
        self.gres = &source.gres;
        let Some(each) = shape.tasks_per_gpu else {
            return Ok(());
        };
        if !self.gpus.is_empty() {
            let nodes = if self.has(rules::STEP_TASKS_COUNT_GPUS_OF_ALL_NODES) {
                self.min_nodes
            } else {
                1
            };
            let gpus = self
                .gpus
                .total
                .max(self.gpus.per_node.saturating_mul(nodes));
            self.tasks = self.tasks.max(gpus.saturating_mul(each));
        } else if self.tasks.is_multiple_of(each) {
            self.gpus.total = self.tasks / each;
            self.tasks_per_gpu = Some(each);
        } else {
            return Err(fail(Errno::InvalidGres.into()));
        }
        Ok(())
    }

    fn count_cpus(&mut self) {
        let shape = self.shape;
        let gpus = &self.gpus;
        let each = match (shape.cpus_per_task, shape.cpus_per_gpu) {
            (Some(cpus), _) => cpus,
            (None, Some(cpus)) if gpus.per_task > 0 => cpus.saturating_mul(gpus.per_task),
            (None, _) => 1,
        };
        let counts_cpus = !shape.overcommit && !shape.external_launcher;
        self.cpu_count = match self.cpus_per_gpu {
            _ if !counts_cpus => 0,
            Some(cpus) if gpus.per_task == 0 => {
                let by_nodes = gpus.per_node.saturating_mul(self.min_nodes);
                cpus.saturating_mul(gpus.total.max(by_nodes)).max(1)
            }
            _ => self.tasks.saturating_mul(each),
        };
        let fitting = self
            .job
            .shares
            .iter()
            .map(|share| share.visible_cpus / each);
        let fits = counts_cpus
            && fitting.clone().all(|tasks| tasks > 0)
            && fitting.sum::<u32>() >= self.tasks;
        let trusted = shape.cpus_per_task.is_some() && self.has(rules::STEP_CORES_FROM_CPUS);
        self.cpus_per_task = if fits || trusted { each } else { 0 };
    }
}
