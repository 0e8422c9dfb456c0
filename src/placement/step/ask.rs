//! What a step asks of its job, once the defaults are worked in.

use std::cmp::Reverse;

use itertools::Itertools;

use super::{Allocation, NotPlaced};
use crate::base::{Errno, SlurmError};
use crate::config::Memory;
use crate::release::{Rule, rules};
use crate::request::{Distribution, GpuCounts, GresRequest, NodeOrder, Shape, Tracked};

pub(super) struct Ask<'a> {
    pub job: Allocation<'a>,
    pub shape: &'a Shape,
    /// The places in the job of the nodes of `-w`, in the order written, and of `-x`.
    pub named: Vec<u32>,
    pub excluded: Vec<u32>,
    pub min_nodes: u32,
    pub max_nodes: u32,
    pub tasks: u32,
    pub distribution: Distribution,
    /// The CPUs that it needs in all, or 0 if it overcommits.
    pub need: u32,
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

impl<'a> Ask<'a> {
    pub fn new(job: Allocation<'a>, shape: &'a Shape) -> Result<Self, NotPlaced> {
        let frees =
            (shape.overlap && job.has(rules::OVERLAP_SHARES_MEMORY)) || shape.external_launcher;
        let asks_for_memory = |memory: &Memory| {
            !matches!(
                memory,
                Memory::PerNode(0) | Memory::PerCpu(0) | Memory::PerGpu(0)
            ) && !shape.external_launcher
        };
        let mut ask = Self {
            job,
            shape,
            named: Vec::new(),
            excluded: Vec::new(),
            min_nodes: 0,
            max_nodes: 0,
            tasks: 0,
            distribution: shape.distribution,
            need: 0,
            cpus_per_task: 0,
            exact: false,
            waits_for_cpus: false,
            in_ledger: !frees,
            thread_limit: shape
                .threads_per_core
                .filter(|_| job.has(rules::STEP_THREAD_LIMIT)),
            memory: shape.memory.filter(|memory| {
                job.config.settings.select.tracks_memory && asks_for_memory(memory)
            }),
            gpus: GpuCounts::default(),
            tasks_per_gpu: None,
            cpus_per_gpu: shape
                .cpus_per_gpu
                .filter(|_| job.has(rules::STEP_CPUS_PER_GPU)),
            gres: &[],
        };
        ask.exact = ask.is_exact();
        ask.waits_for_cpus = !frees
            && if job.has(rules::STEPS_WAIT_FOR_CPUS) {
                !shape.overlap
            } else {
                ask.exact
            };
        ask.count_nodes()?;
        ask.count_tasks()?;
        let before = ask.tasks;
        ask.count_gres()?;
        let known = if shape.mentions_gres() && job.has(rules::SRUN_CHECKS_GRES) {
            ask.tasks
        } else {
            before
        };
        if known <= ask.min_nodes {
            ask.distribution.nodes.get_or_insert(NodeOrder::Cyclic);
        }
        ask.distribution
            .pack
            .get_or_insert(job.config.settings.select.pack_nodes);
        ask.count_cpus();
        ask.check_limits().map_err(NotPlaced::Refused)?;
        Ok(ask)
    }

    pub fn has(&self, rule: &Rule) -> bool {
        self.job.has(rule)
    }

    /// Whether it is the step of an `srun` that made the job too.
    pub fn made_job(&self) -> bool {
        self.shape.of_srun && self.job.demand.shape.of_srun && *self.shape == self.job.demand.shape
    }

    /// The step's thread limit, or else the job's.
    pub fn any_thread_limit(&self) -> Option<u32> {
        self.thread_limit.or(self
            .job
            .demand
            .shape
            .threads_per_core
            .filter(|_| self.has(rules::STEP_THREAD_LIMIT)))
    }

    fn is_exact(&self) -> bool {
        let shape = self.shape;
        let by_cpus = shape.cpus_per_task.is_some()
            && !shape.overcommit
            && self.has(rules::CPUS_PER_TASK_IMPLIES_EXACT);
        let exact = shape.exact
            || (shape.exclusive && !self.made_job())
            || by_cpus
            || self.cpus_per_gpu.is_some()
            || (self.thread_limit.is_some() && self.has(rules::THREADS_PER_CORE_IMPLIES_EXACT))
            || (!shape.whole && self.has(rules::PLAIN_STEP_IS_EXACT));
        exact && !shape.external_launcher
    }

    fn count_nodes(&mut self) -> Result<(), NotPlaced> {
        let (job, shape) = (self.job, self.shape);
        let invalid = |reason: String| Err(NotPlaced::Invalid(SlurmError::new(reason)));
        let place_of =
            |name: &String| Some(job.nodes.binary_search(&job.config.node_id(name)?).ok()? as u32);
        let arbitrary = shape.distribution.nodes == Some(NodeOrder::Arbitrary);
        let size = job.nodes.len() as u32;
        if self.made_job() && !arbitrary {
            (self.min_nodes, self.max_nodes) = (size, size);
            return Ok(());
        }
        let asked = shape.nodes.filter(|&(least, _)| least > 0);
        let is_inherited = shape.sources.inherited(Tracked::Nodes);
        if let Some((skipped, least)) = shape
            .relative
            .map(|skipped| (skipped, asked.map_or(1, |(least, _)| least)))
            && skipped.saturating_add(least) > size
        {
            let source = if shape.sources.typed(Tracked::Nodes) {
                "--nodes"
            } else {
                "SLURM_JOB_NUM_NODES"
            };
            return invalid(format!(
                "--relative and {source} option incompatible with count of allocated nodes ({skipped}+{least}>{size})"
            ));
        }
        let hosts = shape.named_hosts();
        if let Some(list) = &shape.exclude {
            let excluded = crate::base::hostlist::expand(list).unwrap_or_default();
            if let Some(name) = excluded.iter().find(|name| hosts.contains(name)) {
                let detail = format!("Requested node {name} is also in the excluded list.");
                return Err(NotPlaced::Invalid(
                    SlurmError::new("Job not submitted.").with_detail(detail),
                ));
            }
            self.excluded = excluded.iter().filter_map(place_of).unique().collect();
        }
        let left = size - self.excluded.len() as u32;
        let named = Some(shape.named_nodes()).filter(|&named| named > 0);
        let unsaid = named
            .unwrap_or(left)
            .min(shape.tasks.unwrap_or(u32::MAX))
            .min(left);
        let (least, most) = asked.unwrap_or((unsaid, unsaid));
        if left == 0 {
            return invalid("Hostlist is empty!  Can't run job.".into());
        } else if left < if is_inherited { least.min(size) } else { least } {
            let too_few = format!("Only allocated {left} nodes asked for {least}");
            return Err(NotPlaced::Invalid(match shape.exclude {
                Some(_) => {
                    SlurmError::new("Are required nodes explicitly excluded?").with_detail(too_few)
                }
                None => SlurmError::new(too_few),
            }));
        }
        (self.min_nodes, self.max_nodes) = (least.min(left), most.max(least).min(left));
        let unfit = shape
            .unfit_nodes
            .iter()
            .filter_map(|node| job.nodes.binary_search(node).ok());
        self.excluded.extend(unfit.map(|place| place as u32));
        self.named =
            hosts
                .iter()
                .map(place_of)
                .collect::<Option<_>>()
                .ok_or(NotPlaced::Refused(
                    Errno::RequestedNodeConfigUnavailable.into(),
                ))?;
        match shape.tasks {
            Some(tasks) if arbitrary && tasks as usize != hosts.len() => invalid(format!(
                "You asked for {tasks} tasks but hostlist specified {} nodes",
                hosts.len()
            )),
            _ => Ok(()),
        }
    }

    fn count_tasks(&mut self) -> Result<(), NotPlaced> {
        let (shape, nodes) = (self.shape, self.max_nodes);
        let fitting = |each: u32| {
            let tasks = self
                .job
                .shares
                .iter()
                .map(|share| share.visible_cpus / each);
            match self.has(rules::STEP_CORES_FROM_CPUS) {
                true => tasks
                    .sorted_by_key(|&tasks| Reverse(tasks))
                    .take(nodes as usize)
                    .sum(),
                false => tasks.sum::<u32>().max(nodes),
            }
        };
        let by_cpus = || {
            shape
                .cpus_per_task
                .filter(|_| !shape.external_launcher)
                .map(fitting)
        };
        self.tasks = shape
            .tasks
            .or(shape.tasks_per_node.map(|each| each.saturating_mul(nodes)))
            .or_else(by_cpus)
            .unwrap_or(nodes);
        if self.tasks == 0 {
            Err(NotPlaced::Refused(Errno::TooManyRequestedCpus.into()))
        } else {
            Ok(())
        }
    }

    /// A step that names no GRES asks for the job's.
    fn count_gres(&mut self) -> Result<(), NotPlaced> {
        let (shape, job_shape) = (self.shape, &self.job.demand.shape);
        if shape.no_gres {
            let clashes =
                shape.gpus_per_node.is_some() && !self.has(rules::GRES_NONE_REPLACES_INHERITED);
            return if clashes || self.has(rules::GRES_NONE_REJECTED) {
                Err(NotPlaced::Refused(Errno::InvalidTres.into()))
            } else {
                Ok(())
            };
        }
        let (client_checks, demand) = (self.has(rules::SRUN_CHECKS_GRES), self.job.demand);
        let fail = |error| match client_checks {
            true => NotPlaced::Invalid(error),
            // The controller first looks for the type in the job.
            false if demand.gpus.models.is_empty() && !demand.whole_nodes => {
                NotPlaced::Refused(Errno::InvalidGres.into())
            }
            false => NotPlaced::Refused(error),
        };
        let source = if shape.mentions_gres() {
            shape
        } else {
            job_shape
        };
        source.check_gres_names(self.job.config).map_err(fail)?;
        (self.gpus, self.gres) = (source.gpu_counts().map_err(fail)?, &source.gres);
        let Some(each) = shape.tasks_per_gpu else {
            return Ok(());
        };
        if !self.gpus.is_empty() {
            let nodes = if self.has(rules::GPUS_FOLLOW_CPUS) {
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
            (self.gpus.total, self.tasks_per_gpu) = (self.tasks / each, Some(each));
        } else {
            return Err(fail(Errno::InvalidGres.into()));
        }
        Ok(())
    }

    fn count_cpus(&mut self) {
        let (shape, gpus) = (self.shape, &self.gpus);
        let by_gpus = shape
            .cpus_per_gpu
            .filter(|_| gpus.per_task > 0)
            .map(|each| each.saturating_mul(gpus.per_task));
        let each = shape.cpus_per_task.or(by_gpus).unwrap_or(1);
        let counts_cpus = !shape.overcommit && !shape.external_launcher;
        self.need = if counts_cpus {
            self.tasks.saturating_mul(each)
        } else {
            0
        };
        if let Some(each) = self
            .cpus_per_gpu
            .filter(|_| counts_cpus && gpus.per_task == 0)
        {
            self.need = each
                .saturating_mul(gpus.total.max(gpus.per_node.saturating_mul(self.min_nodes)))
                .max(1);
        }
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

    /// The refusals that do not depend on which nodes the step would get.
    fn check_limits(&self) -> Result<(), SlurmError> {
        let demand = self.job.demand;
        if self.has(rules::STEP_GRES_CHECKED_AGAINST_REQUEST) && !self.gpus.is_empty() {
            let explained = self.has(rules::STEP_GRES_REFUSAL_EXPLAINED);
            if let Some(detail) = self.excess_of_gpus() {
                return Err(if explained {
                    Errno::InvalidGres.with_detail(detail)
                } else {
                    Errno::InvalidGres.into()
                });
            }
        }
        let most_threads = demand
            .shape
            .threads_per_core
            .unwrap_or(self.job.kind(0).cpus_per_core());
        if self.has(rules::THREAD_LIMIT_CHECKED)
            && self
                .thread_limit
                .is_some_and(|threads| threads > most_threads)
        {
            return Err(Errno::BadThreadPerCore.into());
        }
        match (self.memory, demand.memory) {
            (Some(Memory::PerNode(asked)), Some(Memory::PerNode(held @ 1..))) if asked > held => {
                let old_exclusive = self.exact && !self.has(rules::STEPS_WAIT_FOR_CPUS);
                Err(if old_exclusive {
                    Errno::RequestedNodeConfigUnavailable.into()
                } else {
                    Errno::InvalidTaskMemory.into()
                })
            }
            _ => Ok(()),
        }
    }

    pub fn check_task_count(&self, nodes: u32) -> Result<(), NotPlaced> {
        let each = self.job.config.settings.max_tasks_per_node;
        if self.tasks > nodes.saturating_mul(each) {
            Err(NotPlaced::Refused(Errno::BadTaskCount.into()))
        } else {
            Ok(())
        }
    }

    /// How the step's GPUs go beyond what the job asked for.
    fn excess_of_gpus(&self) -> Option<String> {
        let (step, demand) = (&self.gpus, self.job.demand);
        let job = &demand.gpus;
        let whole = demand.whole_nodes
            && self
                .job
                .shares
                .iter()
                .any(|share| !share.held.gpus.is_empty());
        if job.is_empty() && !whole {
            return Some("Step requested GRES but job doesn't have GRES".into());
        }
        let unknown =
            |(model, _): &&(String, u32)| job.models.iter().all(|(known, _)| known != model);
        if let Some((model, _)) = step.models.iter().find(unknown).filter(|_| !whole) {
            return Some(format!(
                "Step requested GRES (gpu:{model}) not found in the job"
            ));
        }
        if (1..self.min_nodes).contains(&step.total) {
            let (total, nodes) = (step.total, self.min_nodes);
            return Some(format!(
                "Step requested gres=gpu:{total} is less than the requested min nodes={nodes}"
            ));
        }
        let counts = [
            ("gres", step.total, job.total),
            ("gres_per_node", step.per_node, job.per_node),
            ("gres_per_socket", step.per_socket, job.per_socket),
            ("gres_per_task", step.per_task, job.per_task),
        ];
        let (name, asked, held) = counts
            .into_iter()
            .find(|&(_, asked, held)| held > 0 && asked > held)?;
        Some(format!(
            "Step requested {name}=gpu:{asked} is more than the job's {name}=gpu:{held}"
        ))
    }
}
