//! The variables that tell a task where it runs.

use itertools::Itertools;

use super::{Allocation, Binding, NodeLayout, TaskLayout};
use crate::base::{Bits, Env};
use crate::config::Memory;
use crate::release::rules;
use crate::request::{CpuForm, MemBind, NodeOrder, Shape};

fn set(env: &mut Env, name: &str, value: impl Into<String>) {
    env.insert(name.into(), value.into());
}

/// Sets `PREFIX` and its three parts.
fn set_binding(
    env: &mut Env,
    prefix: &str,
    verbose: bool,
    switches: &str,
    (kind, list): (&str, &str),
) {
    let verbosity = if verbose { "verbose" } else { "quiet" };
    set(env, prefix, format!("{verbosity},{switches}{kind}{list}"));
    for (part, value) in [("VERBOSE", verbosity), ("TYPE", kind), ("LIST", list)] {
        set(env, &format!("{prefix}_{part}"), value);
    }
}

fn export_mem_bind(bind: &MemBind, env: &mut Env) {
    let parts = bind.text.split_at(
        bind.text
            .find(':')
            .map_or(bind.text.len(), |colon| colon + 1),
    );
    set_binding(
        env,
        "SLURM_MEM_BIND",
        bind.verbose,
        if bind.prefer { "prefer," } else { "" },
        parts,
    );
    if bind.prefer {
        set(env, "SLURM_MEM_BIND_PREFER", "prefer");
    }
}

impl Allocation<'_> {
    /// Sets or removes a task's variables for binding, distribution and GPUs. `step` is `None` for the batch step.
    pub fn export(
        &self,
        step: Option<&Shape>,
        node: &NodeLayout,
        task: &TaskLayout,
        env: &mut Env,
    ) {
        let step = step.filter(|step| !step.interactive);
        let Some(step) = step else {
            self.export_gpus("SLURM_JOB_GPUS", node, task, env);
            return;
        };
        self.export_gpus("SLURM_STEP_GPUS", node, task, env);
        self.export_distribution(step, node, env);
        if let Some(bind) = &step.mem_bind {
            export_mem_bind(bind, env);
        }
        let task_plugin = &self.config.settings.task;
        if task_plugin.affinity {
            let (kind, list) = self.cpu_binding(step, node);
            set_binding(
                env,
                "SLURM_CPU_BIND",
                step.cpu_bind.verbose || task_plugin.verbose,
                "",
                (kind, &list),
            );
        }
    }

    /// `SLURM_CPU_BIND_TYPE` and `SLURM_CPU_BIND_LIST`.
    pub fn cpu_binding(&self, step: &Shape, node: &NodeLayout) -> (&'static str, String) {
        let kind = self.kind(node.job_node);
        let hex = |mask: &Bits| mask.hex(kind.cores() * kind.threads);
        let short = |masks: &[Bits]| {
            masks
                .iter()
                .map(|mask| mask.hex(0)[2..].to_lowercase())
                .join(",")
        };
        match (node.binding, &step.cpu_bind.form) {
            (Binding::Unbound, _) => ("none", String::new()),
            (Binding::Explicit, Some(form)) => match form {
                CpuForm::Map(ids) | CpuForm::MapLdom(ids) => {
                    (form.type_name(), ids.iter().join(","))
                }
                CpuForm::Mask(masks) | CpuForm::MaskLdom(masks) => (form.type_name(), short(masks)),
                _ => (form.type_name(), String::new()),
            },
            (Binding::Shared, _) => ("mask_cpu:", hex(&self.os_cpus(node.job_node, &node.cores))),
            _ => (
                "mask_cpu:",
                node.tasks.iter().map(|task| hex(&task.cpus)).join(","),
            ),
        }
    }

    fn export_distribution(&self, step: &Shape, node: &NodeLayout, env: &mut Env) {
        let mut distribution = step.distribution;
        if distribution.nodes.is_none() {
            if matches!(step.memory, Some(Memory::PerNode(0) | Memory::PerCpu(0))) {
                return;
            }
            let nodes = step
                .nodes
                .map_or(self.nodes.len() as u32, |(least, _)| least);
            let one_each = node.tasks.len() == 1 && step.tasks.is_none_or(|tasks| tasks <= nodes);
            distribution.nodes = Some(if one_each {
                NodeOrder::Cyclic
            } else {
                NodeOrder::Block
            });
        }
        set(env, "SLURM_DISTRIBUTION", distribution.to_string());
        if let Some(size) = distribution.plane_size() {
            set(env, "SLURM_DIST_PLANESIZE", size.to_string());
        }
    }

    /// `own_name` is the variable that has the node's own numbers of the GPUs.
    fn export_gpus(&self, own_name: &str, node: &NodeLayout, task: &TaskLayout, env: &mut Env) {
        let kind = self.kind(node.job_node);
        let list = |gpus: &Bits| gpus.iter().join(",");
        let names = kind
            .gpus
            .iter()
            .flat_map(|gpu| gpu.variables.iter().copied())
            .unique();
        if node.gpus.is_empty() && !self.has(rules::STEP_WITHOUT_GPUS_SEES_NONE) {
            return;
        }
        let visible = self.visible_gpus(node, task).map(|gpus| list(&gpus));
        let has_gpus = !node.gpus.is_empty();
        let count = (has_gpus && self.has(rules::GPUS_ON_NODE_EXPORTED))
            .then(|| node.gpus.len().to_string());
        let own = [
            (
                own_name,
                has_gpus.then(|| list(task.gpus.as_ref().unwrap_or(&node.gpus))),
            ),
            ("SLURM_GPUS_ON_NODE", count),
        ];
        for (name, value) in names.map(|name| (name, visible.clone())).chain(own) {
            match value {
                Some(value) => set(env, name, value),
                None => drop(env.remove(name)),
            }
        }
    }
}
