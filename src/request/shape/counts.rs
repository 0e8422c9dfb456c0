//! What the GPU options imply for a job's numbers of nodes, tasks and CPUs.

use super::{GresRequest, Shape};
use crate::base::{Errno, SlurmError};
use crate::config::Config;
use crate::release::{Release, rules};

/// All the GPU options together. Zero is no request.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct GpuCounts {
    /// The types that are asked for, each with its count.
    pub models: Vec<(String, u32)>,
    pub total: u32,
    pub per_node: u32,
    pub per_socket: u32,
    pub per_task: u32,
}

impl GpuCounts {
    pub fn is_empty(&self) -> bool {
        self.total == 0 && self.per_node == 0 && self.per_socket == 0 && self.per_task == 0
    }
}

/// A job's counts, with those filled in that follow from the others.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct JobCounts {
    pub min_nodes: Option<u32>,
    pub max_nodes: Option<u32>,
    pub tasks: Option<u32>,
    pub tasks_per_node: Option<u32>,
    pub tasks_per_socket: Option<u32>,
    pub cpus_per_task: Option<u32>,
    pub gpus: GpuCounts,
}

fn invalid(detail: impl Into<String>) -> SlurmError {
    Errno::InvalidGres.with_detail(detail)
}

/// Fills in a count that follows from two others, or checks it against them.
fn imply(
    slot: &mut Option<u32>,
    whole: u32,
    part: u32,
    names: [&str; 3],
) -> Result<(), SlurmError> {
    let [whole_name, part_name, implied] = names;
    if whole == 0 || part == 0 {
        Ok(())
    } else if !whole.is_multiple_of(part) {
        Err(invalid(format!(
            "Failed to validate job spec, {whole_name} not multiple of {part_name}"
        )))
    } else if *slot.get_or_insert(whole / part) != whole / part {
        Err(invalid(format!(
            "Failed to validate job spec. Based on {whole_name} and {part_name} {implied}."
        )))
    } else {
        Ok(())
    }
}

impl Shape {
    fn gpu_requests(&self) -> impl Iterator<Item = &GresRequest> {
        let options = [
            &self.gpus,
            &self.gpus_per_node,
            &self.gpus_per_socket,
            &self.gpus_per_task,
        ];
        options
            .into_iter()
            .flatten()
            .chain(self.gres.iter().filter(|gres| gres.is_gpu()))
    }

    /// Whether any option names a GRES, even with a count of zero.
    pub fn mentions_gres(&self) -> bool {
        self.no_gres || !self.gres.is_empty() || self.gpu_requests().next().is_some()
    }

    pub fn gpu_counts(&self) -> Result<GpuCounts, SlurmError> {
        let count = |request: &GresRequest| request.count.min(1 << 24) as u32;
        let of = |request: &Option<GresRequest>| request.as_ref().map_or(0, count);
        let mut models: Vec<(String, u32)> = Vec::new();
        let mut untyped = false;
        for request in self.gpu_requests().filter(|request| request.count > 0) {
            match &request.model {
                Some(model) if models.iter().all(|(known, _)| known != model) => {
                    models.push((model.clone(), count(request)));
                }
                Some(_) => {}
                None => untyped = true,
            }
        }
        if untyped && !models.is_empty() {
            return Err(Errno::InvalidGresType.into());
        }
        let by_gres = self
            .gres
            .iter()
            .filter(|gres| gres.is_gpu())
            .map(count)
            .reduce(u32::saturating_add);
        Ok(GpuCounts {
            models,
            total: of(&self.gpus),
            per_node: by_gres.unwrap_or(of(&self.gpus_per_node)),
            per_socket: of(&self.gpus_per_socket),
            per_task: of(&self.gpus_per_task),
        })
    }

    /// Fails if it names a GRES that the cluster does not know.
    pub fn check_gres_names(&self, config: &Config) -> Result<(), SlurmError> {
        let known = |gres: &GresRequest| config.settings.gres_types.contains(&gres.name);
        if self.gres.iter().chain(self.gpu_requests()).all(known) {
            Ok(())
        } else {
            Err(Errno::InvalidGres.into())
        }
    }

    pub fn job_counts(&self, config: &Config) -> Result<JobCounts, SlurmError> {
        self.check_gres_names(config)?;
        if self.no_gres && !config.release.has(rules::JOB_GRES_NONE_ACCEPTED) {
            return Err(Errno::InvalidGres.into());
        }
        let mut counts = JobCounts {
            min_nodes: self.nodes.map(|(least, _)| least),
            max_nodes: self.nodes.map(|(_, most)| most),
            tasks: self.tasks,
            tasks_per_node: self.tasks_per_node,
            tasks_per_socket: self.tasks_per_socket,
            cpus_per_task: self.cpus_per_task,
            gpus: self.gpu_counts()?,
        };
        let gpus = &counts.gpus;
        let needs_tres = gpus.total > 0
            || gpus.per_socket > 0
            || gpus.per_task > 0
            || self.cpus_per_gpu.is_some();
        if needs_tres
            && ["linear", "cons_res"]
                .iter()
                .any(|name| config.settings.select.plugin.ends_with(name))
        {
            return Err(Errno::UnsupportedGres.into());
        }
        counts.count_tasks(self)?;
        if !counts.gpus.is_empty() {
            counts.check_order(self)?;
            counts.derive(self, config.release)?;
        }
        Ok(counts)
    }
}

impl JobCounts {
    /// The task count that `--ntasks-per-gpu` or `--gpus-per-task` implies, or the GPU total.
    fn count_tasks(&mut self, shape: &Shape) -> Result<(), SlurmError> {
        if self.tasks.is_none()
            && self.min_nodes == self.max_nodes
            && let Some(nodes) = self.min_nodes
        {
            let bare = (self.gpus.per_task > 0 && self.cpus_per_task.is_none()).then_some(1);
            self.tasks = shape
                .tasks_per_gpu
                .or(bare)
                .map(|each| nodes.saturating_mul(each));
        }
        let Some(each) = shape.tasks_per_gpu else {
            return Ok(());
        };
        if !self.gpus.is_empty() {
            let gpus = self.gpus.total.max(
                self.gpus
                    .per_node
                    .saturating_mul(self.min_nodes.unwrap_or(1)),
            );
            self.tasks = Some(gpus.saturating_mul(each));
            return Ok(());
        }
        match self.tasks {
            Some(tasks) if tasks.is_multiple_of(each) => self.gpus.total = tasks / each,
            Some(_) => {
                return Err(invalid(
                    "Failed to validate job spec, -n/--ntasks has to be a multiple of --ntasks-per-gpu.",
                ));
            }
            None => {
                return Err(invalid(
                    "gres_job_state_validate: --ntasks-per-tres needs either a GRES GPU specification or a node/ntask \
                     specification",
                ));
            }
        }
        Ok(())
    }

    fn check_order(&self, shape: &Shape) -> Result<(), SlurmError> {
        let GpuCounts {
            total,
            per_node,
            per_socket,
            per_task,
            ..
        } = self.gpus;
        if total > 0 && per_node.max(per_socket).max(per_task) > total {
            Err(invalid(
                "Failed to ensure --gpus >= --gres=gpu/--gpus-per-node >= --gpus-per-socket",
            ))
        } else if per_node > 0 && per_socket.max(per_task) > per_node {
            Err(invalid("Failed to ensure --gpus >= --gpus-per-task"))
        } else if per_socket > 0 && shape.sockets_per_node.is_none() {
            Err(invalid(
                "--gpus-per-socket option requires --sockets-per-node specification",
            ))
        } else {
            Ok(())
        }
    }

    fn derive(&mut self, shape: &Shape, release: Release) -> Result<(), SlurmError> {
        const PER_NODE: &str = "--gres=gpu/--gpus-per-node";
        const PER_TASK: &str = "--gpus-per-task";
        let GpuCounts {
            total,
            per_node,
            per_socket,
            per_task,
            ..
        } = self.gpus;
        if total > 0 && per_node > 0 {
            self.derive_nodes(total, per_node)?;
        }
        let sockets = "required number of sockets differ from --sockets-per-node";
        imply(
            &mut { shape.sockets_per_node },
            per_node,
            per_socket,
            [PER_NODE, "--gpus-per-socket", sockets],
        )?;
        let tasks = "number of requested tasks differ from -n/--ntasks";
        imply(
            &mut self.tasks,
            total,
            per_task,
            ["--gpus", PER_TASK, tasks],
        )?;
        if per_task > 0 {
            let also = if release.has(rules::TRES_OPTIONS) {
                " or --tres-per-task"
            } else {
                ""
            };
            let missing = format!(
                "Failed to validate job spec. {PER_TASK}{also} used without either --gpus or -n/--ntasks is not allowed."
            );
            self.gpus.total = self
                .tasks
                .ok_or_else(|| invalid(missing))?
                .saturating_mul(per_task);
        }
        let tasks = "requested number of tasks per node differ from --ntasks-per-node";
        imply(
            &mut self.tasks_per_node,
            per_node,
            per_task,
            [PER_NODE, PER_TASK, tasks],
        )?;
        let tasks = "requested number of tasks per sockets differ from --ntasks-per-socket";
        imply(
            &mut self.tasks_per_socket,
            per_socket,
            per_task,
            ["--gpus-per-socket", PER_TASK, tasks],
        )?;
        if let Some(cpus) = shape.cpus_per_gpu
            && per_task > 0
        {
            self.cpus_per_task = Some(cpus.saturating_mul(per_task));
        }
        if self.gpus.total > 0 {
            if self.min_nodes.is_some_and(|nodes| nodes > self.gpus.total) {
                return Err(invalid("Failed to validate job spec, --gpus < -N"));
            }
            self.max_nodes = self.max_nodes.map(|most| most.min(self.gpus.total));
        }
        Ok(())
    }

    fn derive_nodes(&mut self, total: u32, per_node: u32) -> Result<(), SlurmError> {
        if !total.is_multiple_of(per_node) {
            return Err(invalid(
                "Failed to validate job spec, --gpus is not multiple of --gres=gpu/--gpus-per-node",
            ));
        }
        let nodes = total / per_node;
        if let (Some(least), Some(most)) = (self.min_nodes, self.max_nodes)
            && !(least..=most).contains(&nodes)
        {
            return Err(invalid(format!(
                "Failed to validate job spec. Based on --gpu and --gres=gpu/--gpus-per-node required nodes ({nodes}) \
                 doesn't fall between min_nodes ({least}) and max_nodes ({most}) boundaries."
            )));
        }
        self.min_nodes = Some(nodes);
        self.max_nodes = Some(nodes);
        Ok(())
    }
}
