//! The chain of decisions behind a step's masks.

use itertools::Itertools;

use super::placed::Placed;
use crate::base::Env;
use crate::config::Unit;
use crate::placement::step::{Binding, NodeLayout};
use crate::release::rules;
use crate::request::{BindLevel, Command, LevelCause, NodeOrder, Order};

/// How many different nodes are explained.
const MAX_NODES: usize = 4;

fn counted(count: u32, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

pub fn decisions(placed: &Placed) -> Vec<String> {
    let mut lines = vec![placed.job_request()];
    lines.extend(placed.inheritance());
    lines.push(placed.step_request());
    for nodes in placed.like_nodes().iter().take(MAX_NODES) {
        let node = nodes[0];
        let steps = [
            placed.hardware(node),
            placed.job_cores(node),
            placed.step_cores(node),
            placed.binding(node),
        ];
        lines.push(format!(
            "On {}:\n{}",
            placed.names(nodes),
            steps.into_iter().chain(placed.gpu_binding(node)).join("\n")
        ));
    }
    lines
}

impl Placed {
    fn job_request(&self) -> String {
        let demand = &self.job.demand;
        let unit = match self.config.settings.select.unit {
            _ if demand.whole_nodes => "whole nodes",
            Unit::Cpu => "single CPUs (CR_CPU)",
            Unit::Core => "whole cores (CR_Core)",
            Unit::Socket => "whole sockets (CR_Socket)",
        };
        let gpus = if demand.min_gpus > 0 {
            format!(" and {}", counted(demand.min_gpus, "GPU"))
        } else {
            String::new()
        };
        format!(
            "The job needs {}{gpus}, at {} a task. It is given {unit}, and gets {}.",
            counted(demand.min_cpus, "CPU"),
            counted(demand.cpus_per_task, "CPU"),
            self.config.hostlist(&self.job.nodes),
        )
    }

    /// Those of the batch script's variables that come from the job's shape.
    fn inherited_variables(&self) -> Env {
        let nodes = self.job.nodes.len().to_string();
        let mut env = Env::from([("SLURM_JOB_NUM_NODES".into(), nodes)]);
        let demand = &self.job.demand;
        demand.shape.export(Command::Sbatch, &self.config, &mut env);
        demand.export_memory(&mut env);
        demand.export_counts(&mut env);
        env
    }

    fn inheritance(&self) -> Option<String> {
        if self.job.demand.shape.of_srun {
            return None;
        }
        let inherits_cpus = self.config.release.has(rules::CPUS_PER_TASK_INHERITED);
        let is_read = |name: &str| match name {
            "SLURM_NPROCS" | "SLURM_NTASKS_PER_SOCKET" => false,
            "SLURM_CPUS_PER_TASK" => inherits_cpus,
            "SLURM_NTASKS_PER_CORE" => self.config.release.has(rules::STEP_CORE_LIMIT),
            _ => true,
        };
        let env = self.inherited_variables();
        let read = env
            .iter()
            .filter(|(name, _)| is_read(name))
            .map(|(name, value)| format!("{name}={value}"))
            .join(" ");
        let lost = if env.contains_key("SLURM_CPUS_PER_TASK") && !inherits_cpus {
            format!(
                "\nIt does not read SLURM_CPUS_PER_TASK: this release lacks the rule {}.",
                rules::CPUS_PER_TASK_INHERITED.name()
            )
        } else {
            String::new()
        };
        Some(format!("srun takes its defaults from {read}.{lost}"))
    }

    fn step_request(&self) -> String {
        let shape = &self.shape;
        let layout = &self.layout;
        let dealt = match shape.distribution.nodes {
            _ if layout.nodes.len() == 1 => String::new(),
            Some(NodeOrder::Cyclic) => ", numbered round the nodes (-m cyclic)".into(),
            Some(NodeOrder::Plane(size)) => {
                format!(", numbered round the nodes in runs of {size} (-m plane)")
            }
            Some(NodeOrder::Arbitrary) => ", in the order of -w (-m arbitrary)".into(),
            _ if shape.distribution.pack == Some(true) => {
                ", filling one node after another (Pack)".into()
            }
            _ => ", dealt evenly as far as each node has room".into(),
        };
        let extent = match (layout.exact, shape.exact || shape.exclusive) {
            (true, true) => {
                "It is exact (--exact or --exclusive), so it takes only the cores for its tasks."
            }
            (true, false) => {
                "It is exact, as its CPU count implies on this release, so it takes only the cores for its tasks."
            }
            (false, _) => "It is not exact, so it takes all that the job has on its nodes.",
        };
        format!(
            "The step has {} of {} on {}{dealt}.\n{extent}",
            counted(layout.tasks, "task"),
            counted(shape.cpus_per_task.unwrap_or(1), "CPU"),
            counted(layout.nodes.len() as u32, "node"),
        )
    }

    fn hardware(&self, node: &NodeLayout) -> String {
        let kind = self.kind(node);
        let kept = if kind.spec_cores.is_empty() {
            String::new()
        } else {
            format!(" Cores {} are kept from jobs.", kind.spec_cores)
        };
        format!(
            "Slurm sees {} of {} of {}, and the job draws {} from each core.{kept}",
            counted(kind.sockets, "socket"),
            counted(kind.cores_per_socket, "core"),
            counted(kind.threads, "thread"),
            counted(self.job.demand.cpus_per_core(kind), "CPU"),
        )
    }

    fn job_cores(&self, node: &NodeLayout) -> String {
        let demand = &self.job.demand;
        let held = &self.share(node).held;
        let how = if demand.whole_nodes {
            "all that there are"
        } else if demand.packed {
            "packed into as few sockets as will do"
        } else if demand.tasks_per_socket.is_some() {
            "spread over the last sockets that will do (--ntasks-per-socket)"
        } else if demand.cpus_per_task > 1 {
            "filling each socket with whole tasks (-c)"
        } else {
            "taken from the sockets in turn"
        };
        let narrowed = if demand.gpus.is_empty() || demand.whole_nodes {
            ""
        } else {
            ", beside its GPUs where they fit"
        };
        let gpus = if held.gpus.is_empty() {
            String::new()
        } else {
            format!(" It holds GPUs {}.", held.gpus)
        };
        let cpus = self.job_cpus(node);
        format!(
            "The job holds cores {} (CPUs {cpus}): {how}{narrowed}.{gpus}",
            held.cores
        )
    }

    fn step_cores(&self, node: &NodeLayout) -> String {
        if node.cores == self.share(node).held.cores {
            return "The step has all of those cores.".into();
        }
        let follows = self.config.release.has(rules::STEP_CORES_FOLLOW_GPUS);
        let order = match self.shape.distribution.sockets {
            _ if !follows => "the lowest that are free",
            Some(Order::Block) => "the lowest that are free (-m *:block)",
            Some(Order::FullCyclic) => "one from each socket in turn (-m *:fcyclic)",
            _ => "a task's worth from each socket in turn",
        };
        let near = if follows && !node.gpus.is_empty() {
            ", those near its GPUs first"
        } else {
            ""
        };
        format!("The step has cores {}: {order}{near}.", node.cores)
    }

    fn binding(&self, node: &NodeLayout) -> String {
        let cpus = node.tasks.len() as u32 * self.shape.cpus_per_task.unwrap_or(1);
        let (level, cause) = match node.binding {
            Binding::Level(level, cause) => (level, cause),
            Binding::Explicit => return "Each task has the CPUs that --cpu-bind names.".into(),
            Binding::Unbound if self.config.settings.task.affinity => {
                return "Binding is off, so no mask is set.".into();
            }
            Binding::Unbound => {
                return "TaskPlugin has no task/affinity, so no task is bound.".into();
            }
            Binding::Shared
                if self.shape.cpu_bind.form.is_some() || self.shape.cpu_bind.level.is_some() =>
            {
                return "No binding applies or can be met, so every task has all of the step's CPUs.".into();
            }
            Binding::Shared => {
                return format!(
                    "No binding level is asked for, and the tasks' {} match the number of neither its sockets, cores \
                     nor threads.\nSo every task has all of the step's CPUs.",
                    counted(cpus, "CPU"),
                );
            }
        };
        let (name, widened) = match level {
            BindLevel::Threads => ("threads", "keeps just those"),
            BindLevel::Cores => ("cores", "gets the whole of each core that it touches"),
            BindLevel::Sockets => (
                "sockets",
                "gets all of the step's CPUs on each socket that it touches",
            ),
            BindLevel::Ldoms => (
                "ldoms",
                "gets each NUMA node that it touches (from the manual: not recorded)",
            ),
        };
        let cause = match cause {
            LevelCause::CpuBind => "--cpu-bind",
            LevelCause::Hint => "--hint",
            LevelCause::ThreadsPerCore => "--threads-per-core, typed or inherited",
            LevelCause::ExtraNodeInfo => "-B",
            LevelCause::TasksPerCore => "--ntasks-per-core",
            LevelCause::TasksPerSocket => "--ntasks-per-socket",
            LevelCause::TaskPluginParam => "TaskPluginParam",
            LevelCause::Autobind => "TaskPluginParam=autobind",
            LevelCause::CountsMatch => &format!(
                "the tasks' {} being as many as the step's {name}",
                counted(cpus, "CPU")
            ),
        };
        let order = match self.shape.distribution {
            order if order.in_order(self.config.settings.select.block_by_default) => {
                "in ascending order"
            }
            order if order.sockets == Some(Order::FullCyclic) => "from a new socket each",
            _ => "from the next socket in turn",
        };
        let threads = counted(self.shape.cpus_per_task.unwrap_or(1), "thread");
        format!(
            "The binding level is {name}, because of {cause}.\nEach task is handed {threads} {order}, and {widened}."
        )
    }

    fn gpu_binding(&self, node: &NodeLayout) -> Option<String> {
        if node.gpus.is_empty() {
            let job_has_gpus = !self.share(node).held.gpus.is_empty();
            return job_has_gpus.then(|| "The step asks for none of the job's GPUs.".into());
        }
        let shape = &self.shape;
        let has = |rule| self.config.release.has(rule);
        let form = if let Some(bind) = &shape.gpu_bind {
            Some(format!("--gpu-bind={}", bind.text))
        } else if shape.tasks_per_gpu.is_some() {
            Some("--ntasks-per-gpu".into())
        } else if shape.gpus_per_task.is_some() && has(rules::GPUS_PER_TASK_BINDS) {
            Some("--gpus-per-task".into())
        } else {
            None
        };
        let how = match form {
            None => "With no GPU binding, every task sees all of them".into(),
            Some(_) if node.tasks.len() == 1 && !has(rules::LONE_TASK_BOUND_TO_GPUS) => {
                "A task that is alone on its node sees all of them on this release".into()
            }
            Some(form) => format!("What each task sees follows from {form}"),
        };
        Some(format!("The step has GPUs {}. {how}.", node.gpus))
    }
}
