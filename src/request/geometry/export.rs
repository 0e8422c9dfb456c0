//! The variables through which a job's options reach its steps.

use itertools::Itertools;

use crate::base::Env;
use crate::config::{Config, Memory};
use crate::release::{Release, rules};
use crate::request::command::Command;
use crate::request::shape::{GresRequest, NodeOrder, Shape, tres_separator};

impl Shape {
    /// Adds the variables through which `command` hands these options down to the steps of its job.
    pub fn export(&self, command: Command, config: &Config, env: &mut Env) {
        let mut set = |name: &str, value: Option<String>| {
            if let Some(value) = value {
                env.insert(name.into(), value);
            }
        };
        let text = |count: Option<u32>| count.map(|count| count.to_string());
        set("SLURM_NTASKS", text(self.tasks));
        set("SLURM_NPROCS", text(self.tasks));
        set("SLURM_CPUS_PER_TASK", text(self.cpus_per_task));
        set("SLURM_NTASKS_PER_NODE", text(self.tasks_per_node));
        set("SLURM_NTASKS_PER_SOCKET", text(self.tasks_per_socket));
        set("SLURM_NTASKS_PER_CORE", text(self.tasks_per_core));
        let is_srun = command == Command::Srun;
        if is_srun {
            set("SLURM_NTASKS_PER_TRES", text(self.tasks_per_gpu));
            set("SLURMD_TRES_BIND", self.tres_bind(config.release));
        } else {
            set("SLURM_NTASKS_PER_GPU", text(self.tasks_per_gpu));
        }
        if config.release.has(rules::STEP_THREAD_LIMIT) {
            set("SLURM_THREADS_PER_CORE", text(self.threads_per_core));
        }
        set("SLURM_OVERCOMMIT", self.overcommit.then(|| "1".into()));
        if is_srun && !config.release.has(rules::SRUN_EXPORTS_OPTIONS) {
            return;
        }
        set("SLURM_CPUS_PER_GPU", text(self.cpus_per_gpu));
        set("SLURM_GPUS", self.gpus.as_ref().map(GresRequest::amount));
        set(
            "SLURM_GPUS_PER_NODE",
            self.gpus_per_node.as_ref().map(GresRequest::amount),
        );
        set(
            "SLURM_GPUS_PER_SOCKET",
            self.gpus_per_socket.as_ref().map(GresRequest::amount),
        );
        if let Some(Memory::PerGpu(megabytes)) = self.memory {
            set("SLURM_MEM_PER_GPU", Some(megabytes.to_string()));
        }
        if config.release.has(rules::TRES_OPTIONS) {
            set("SLURM_TRES_PER_TASK", self.tres_per_task(config.release));
            set("SLURM_TRES_BIND", self.tres_bind(config.release));
        } else {
            set(
                "SLURM_GPUS_PER_TASK",
                self.gpus_per_task.as_ref().map(GresRequest::amount),
            );
            set(
                "SLURM_GPU_BIND",
                self.gpu_bind.as_ref().map(|bind| bind.text.clone()),
            );
        }
        if is_srun {
            return;
        }
        set("SLURM_HINT", self.hint.clone());
        set(
            "SLURM_MEM_BIND",
            self.mem_bind.as_ref().map(|bind| bind.text.clone()),
        );
        let verbosity = self
            .mem_bind
            .as_ref()
            .map(|bind| if bind.verbose { "verbose" } else { "quiet" });
        set("SLURM_MEM_BIND_VERBOSE", verbosity.map(Into::into));
        set(
            "SLURM_DISTRIBUTION",
            self.distribution
                .nodes
                .map(|_| self.distribution.to_string()),
        );
        match self.distribution.nodes {
            Some(NodeOrder::Plane(size)) => set("SLURM_DIST_PLANESIZE", text(Some(size))),
            Some(NodeOrder::Arbitrary) => set("SLURM_ARBITRARY_NODELIST", self.nodelist.clone()),
            _ => {}
        }
    }

    fn tres_per_task(&self, release: Release) -> Option<String> {
        let is = tres_separator(release);
        let cpus = self.cpus_per_task.map(|cpus| format!("cpu{is}{cpus}"));
        let gpus = self.gpus_per_task.as_ref().map(|gpus| match &gpus.model {
            Some(model) => format!("gres/gpu:{model}{is}{}", gpus.count),
            None => format!("gres/gpu{is}{}", gpus.count),
        });
        Some(cpus.into_iter().chain(gpus).join(",")).filter(|text| !text.is_empty())
    }
}
