//! The variables that Slurm gives to jobs, steps and tasks.

use std::borrow::BorrowMut;
use std::fmt::Display;
use std::time::Duration;

use itertools::Itertools;

use crate::base::{Env, StepId};
use crate::commands::Context;
use crate::config::Memory;
use crate::placement::step::{Layout, NodeLayout};
use crate::protocol::{Outbox, Payload};
use crate::records::{Run, StepSpec};
use crate::release::rules;
use crate::request::Tracked;

/// Slurm's numbers for the steps that have names.
const BATCH_STEP_ID: i32 = -5;
const INTERACTIVE_STEP_ID: i32 = -6;
const LOOPBACK: &str = "127.0.0.1";
/// The end that Slurm gives to a job with no limit.
const YEAR: Duration = Duration::from_secs(365 * 86_400);
/// The variables in which MPI launchers find more options for the `srun` that they call.
const MPI_LAUNCHER_ARGUMENTS: [&str; 4] = [
    "HYDRA_LAUNCHER_EXTRA_ARGS",
    "I_MPI_HYDRA_BOOTSTRAP_EXEC_EXTRA_ARGS",
    "OMPI_MCA_plm_slurm_args",
    "PRTE_MCA_plm_slurm_args",
];

pub(super) trait Variables: BorrowMut<Env> {
    fn set(&mut self, name: &str, value: impl Display) {
        self.borrow_mut().insert(name.into(), value.to_string());
    }

    fn set_default(&mut self, name: &str, value: impl Display) {
        self.borrow_mut()
            .entry(name.into())
            .or_insert_with(|| value.to_string());
    }

    fn set_some(&mut self, name: &str, value: Option<impl Display>) {
        if let Some(value) = value {
            self.set(name, value);
        }
    }

    /// Slurm keeps older names for some values.
    fn set_both(&mut self, names: [&str; 2], value: impl Display) {
        for name in names {
            self.set(name, &value);
        }
    }

    /// What tasks inherit from the process that asked for them.
    fn describe_process(&mut self, cx: &Context) {
        self.set("SLURM_PRIO_PROCESS", 0);
        self.set("SLURM_UMASK", format_args!("{:04o}", cx.umask));
    }

    fn describe_submission(&mut self, cx: &Context) {
        self.set("SLURM_SUBMIT_DIR", &cx.cwd);
        self.set("SLURM_SUBMIT_HOST", &cx.hostname);
    }

    /// What any `srun` learns of its job.
    fn describe_joined_job(&mut self, run: &Run, outbox: &Outbox) {
        self.set_both(["SLURM_JOB_ID", "SLURM_JOBID"], run.id.job);
        self.set("SLURM_NODELIST", outbox.config().hostlist(&run.nodes));
        self.set("SLURM_JOB_PARTITION", &run.partition_name);
        self.set("SLURM_JOB_ACCOUNT", &run.terms.account);
        if outbox.has(rules::JOINED_JOB_DESCRIBED) {
            self.set("SLURM_CLUSTER_NAME", &outbox.config().settings.cluster_name);
            self.set("SLURM_JOB_CPUS_PER_NODE", cpus_per_node(run, outbox));
        }
        if outbox.has(rules::MPI_LAUNCHERS_CONFIGURED) {
            for name in MPI_LAUNCHER_ARGUMENTS {
                self.set_default(name, "--external-launcher");
            }
        }
        if outbox.has(rules::HYDRA_BOOTSTRAP_EXPORTED) {
            self.set_default("HYDRA_BOOTSTRAP", "slurm");
            self.set_default("I_MPI_HYDRA_BOOTSTRAP", "slurm");
        }
    }

    /// An `srun` from outside passes the job's memory on to its tasks, though it does not inherit it.
    fn describe_joined_memory(&mut self, run: &Run, outbox: &Outbox) {
        let is_known = self
            .borrow_mut()
            .keys()
            .any(|name| name.starts_with("SLURM_MEM_PER_"));
        if !is_known
            && run.spec.options.shape.memory.is_some()
            && outbox.has(rules::JOINED_JOB_DESCRIBED)
        {
            run.demand.export_memory(self.borrow_mut());
            run.demand.export_counts(self.borrow_mut());
        }
    }

    /// What a batch script, `salloc`'s command and the tasks of an `srun` with a job of its own all get.
    fn describe_allocation(&mut self, run: &Run, outbox: &Outbox) {
        let config = outbox.config();
        self.describe_joined_job(run, outbox);
        self.set("SLURM_CLUSTER_NAME", &config.settings.cluster_name);
        self.set("SLURM_JOB_NAME", &run.terms.name);
        self.set("SLURM_JOB_QOS", &run.terms.qos);
        self.set_some("SLURM_JOB_RESERVATION", run.terms.reservation.as_ref());
        self.set("SLURM_JOB_NODELIST", config.hostlist(&run.nodes));
        self.set_both(["SLURM_JOB_NUM_NODES", "SLURM_NNODES"], run.nodes.len());
        self.set("SLURM_JOB_CPUS_PER_NODE", cpus_per_node(run, outbox));
        self.set(
            "SLURM_TASKS_PER_NODE",
            counts(run.allocation(config).tasks_per_node()),
        );
        let is_batch = run.spec.script.is_some();
        let shape = &run.spec.options.shape;
        // Only a batch job learns of the memory that it got by default.
        if is_batch
            || (shape.memory.is_some()
                && (!shape.of_srun || outbox.has(rules::SRUN_EXPORTS_OPTIONS)))
        {
            run.demand.export_memory(self.borrow_mut());
        }
        let has_all_memory =
            matches!(run.demand.memory, None | Some(Memory::PerNode(0))) && !shape.of_srun;
        if has_all_memory
            && config.settings.select.tracks_memory
            && outbox.has(rules::WHOLE_MEMORY_EXPORTED)
        {
            self.set_some(
                "SLURM_MEM_PER_NODE",
                run.shares.iter().map(|share| share.held.memory_mb).min(),
            );
        }
        if !shape.of_srun || shape.memory.is_some() {
            run.demand.export_counts(self.borrow_mut());
        }
    }

    /// What some releases make of the task count of a script or `salloc` with `--ntasks-per-node`.
    fn correct_task_count(&mut self, run: &Run, outbox: &Outbox) {
        let shape = &run.spec.options.shape;
        let Some(each) = shape.tasks_per_node else {
            return;
        };
        if !shape.sources.given(Tracked::Tasks) && outbox.has(rules::IMPLIED_TASKS_NOT_EXPORTED) {
            self.borrow_mut().remove("SLURM_NTASKS");
            self.borrow_mut().remove("SLURM_NPROCS");
        } else if run.spec.script.is_none() && outbox.has(rules::SALLOC_COUNTS_TASKS_BY_NODE) {
            let tasks = each.saturating_mul(run.nodes.len() as u32);
            self.set_both(["SLURM_NTASKS", "SLURM_NPROCS"], tasks);
            self.set(
                "SLURM_TASKS_PER_NODE",
                counts(run.nodes.iter().map(|_| each)),
            );
        }
    }
}

impl Variables for Env {}

/// `2(x3),1`.
fn counts(counts: impl IntoIterator<Item = u32>) -> String {
    let show = |(times, count)| {
        if times == 1 {
            format!("{count}")
        } else {
            format!("{count}(x{times})")
        }
    };
    counts.into_iter().dedup_with_count().map(show).join(",")
}

fn cpus_per_node(run: &Run, outbox: &Outbox) -> String {
    let allocation = run.allocation(outbox.config());
    counts(
        run.shares
            .iter()
            .map(|share| allocation.reported_cpus(share)),
    )
}

/// What all tasks of a payload share.
pub(super) fn of_node(
    payload: &Payload,
    layout: &Layout,
    node: &NodeLayout,
    outbox: &Outbox,
) -> Env {
    let run = &payload.step.run;
    let config = outbox.config();
    let host = &config.node(payload.key().node).name;
    let mut env = match &payload.step.spec {
        Some(spec) => of_step(payload, spec, layout, outbox),
        None => of_batch(run, host, outbox),
    };
    env.set_both(["SLURMD_NODENAME", "SLURM_TOPOLOGY_ADDR"], host);
    env.set("SLURM_TOPOLOGY_ADDR_PATTERN", "node");
    env.set("SLURM_NODEID", payload.place);
    env.set("SLURM_CPUS_ON_NODE", node.cpus_on_node);
    env.set(
        "SLURM_GTIDS",
        node.tasks.iter().map(|task| task.rank).format(","),
    );
    env.set("SLURM_JOB_USER", &run.spec.user.name);
    env.set("SLURM_JOB_UID", run.spec.user.uid);
    env.set("SLURM_JOB_GID", run.spec.user.gid);
    if outbox.has(rules::JOB_TIMES_EXPORTED) {
        let end = run.start + run.time_limit.finite().unwrap_or(YEAR);
        env.set("SLURM_JOB_START_TIME", outbox.calendar().unix(run.start));
        env.set("SLURM_JOB_END_TIME", outbox.calendar().unix(end));
        env.set_some("SLURM_JOB_LICENSES", run.spec.options.licenses.as_ref());
    }
    if outbox.has(rules::OOM_KILL_STEP_EXPORTED) {
        let options = payload
            .step
            .spec
            .as_ref()
            .map_or(&run.spec.options, |spec| &spec.options);
        env.set("SLURM_OOM_KILL_STEP", u8::from(options.oom_kill_step));
    }
    if outbox.has(rules::JOB_SLUID_EXPORTED) {
        env.set(
            "SLURM_JOB_SLUID",
            format_args!("s{:08X}{:03X}00", run.id.job.0, run.id.restarts % 4096),
        );
    }
    if outbox.has(rules::NODE_ALIASES_EXPORTED) {
        env.set(
            "SLURM_WORKING_CLUSTER",
            format_args!("{}:localhost:6817:9728:109", config.settings.cluster_name),
        );
    }
    env
}

fn of_batch(run: &Run, host: &str, outbox: &Outbox) -> Env {
    let mut env = run.spec.env.clone();
    env.describe_allocation(run, outbox);
    env.correct_task_count(run, outbox);
    if env.contains_key("SLURM_CPUS_PER_TASK") {
        env.set("SLURM_CPUS_PER_TASK", run.demand.cpus_per_task);
    }
    env.set("ENVIRONMENT", "BATCH");
    env.set("HOSTNAME", host);
    env.set_some(
        "SLURM_RESTART_COUNT",
        Some(run.id.restarts).filter(|&count| count > 0),
    );
    if let Some(array) = run.array {
        env.set("SLURM_ARRAY_JOB_ID", array.id);
        env.set("SLURM_ARRAY_TASK_ID", array.index);
        env.set("SLURM_ARRAY_TASK_COUNT", array.count);
        env.set("SLURM_ARRAY_TASK_MIN", array.min);
        env.set("SLURM_ARRAY_TASK_MAX", array.max);
        env.set("SLURM_ARRAY_TASK_STEP", array.step);
    }
    if outbox.has(rules::NODE_ALIASES_EXPORTED) {
        env.set("SLURM_NODE_ALIASES", "(null)");
    }
    if outbox.has(rules::JOB_SLUID_EXPORTED) {
        env.set(
            "SLURM_JOB_EXCLUSIVE",
            if run.demand.whole_nodes { "NODE" } else { "NO" },
        );
        env.set(
            "SLURM_JOB_OVERSUBSCRIBE",
            if run.demand.shape.oversubscribe {
                "YES"
            } else {
                "NO"
            },
        );
    }
    if outbox.has(rules::STEP_ID_SIGNED) {
        env.set_both(["SLURM_STEP_ID", "SLURM_STEPID"], BATCH_STEP_ID);
    }
    env
}

fn of_step(payload: &Payload, spec: &StepSpec, layout: &Layout, outbox: &Outbox) -> Env {
    let step = &payload.step;
    let srun = &spec.options.srun;
    let mut env = spec.env.clone();
    let nodes = outbox.config().hostlist(&step.nodes().collect::<Vec<_>>());
    let tasks_per_node = counts(layout.nodes.iter().map(|node| node.tasks.len() as u32));
    let number = match step.id {
        StepId::Numbered(number) => i64::from(number),
        _ if outbox.has(rules::STEP_ID_SIGNED) => INTERACTIVE_STEP_ID.into(),
        _ => (INTERACTIVE_STEP_ID as u32).into(),
    };
    env.set_both(["SLURM_STEP_ID", "SLURM_STEPID"], number);
    env.set_default("SLURM_JOB_NODELIST", &nodes);
    env.set("SLURM_STEP_NODELIST", nodes);
    env.set("SLURM_STEP_NUM_NODES", layout.nodes.len());
    env.set("SLURM_STEP_NUM_TASKS", layout.tasks);
    env.set("SLURM_STEP_TASKS_PER_NODE", &tasks_per_node);
    if !srun.preserve_env {
        env.set("SLURM_NNODES", layout.nodes.len());
        env.set_both(["SLURM_NTASKS", "SLURM_NPROCS"], layout.tasks);
        env.set("SLURM_TASKS_PER_NODE", tasks_per_node);
    }
    // Nothing listens on this port.
    env.set_both(
        ["SLURM_SRUN_COMM_PORT", "SLURM_STEP_LAUNCHER_PORT"],
        32_768 + spec.submit_pid % 28_000,
    );
    env.set_both(
        ["SLURM_SRUN_COMM_HOST", "SLURM_LAUNCH_NODE_IPADDR"],
        LOOPBACK,
    );
    env.set_some("SLURM_LABELIO", srun.label.then_some(1));
    if outbox.has(rules::PACK_GROUP_EXPORTED) && srun.job.is_some() {
        env.set(
            "SLURM_JOB_CPUS_PER_NODE_PACK_GROUP_0",
            cpus_per_node(&step.run, outbox),
        );
    }
    if outbox.has(rules::TASKS_GET_PARTITION_LIST) {
        let others = step
            .run
            .terms
            .partitions()
            .filter(|&id| id != step.run.partition);
        let names = others
            .filter_map(|id| outbox.config().partitions.get(id.index()))
            .map(|other| other.name.as_str());
        env.set(
            "SLURM_JOB_PARTITION",
            [&*step.run.partition_name]
                .into_iter()
                .chain(names)
                .format(","),
        );
    }
    if outbox.has(rules::SLURMD_DEBUG_EXPORTED) {
        env.set("SLURMD_DEBUG", 2);
    }
    if outbox.has(rules::JOB_GROUP_EXPORTED)
        || (srun.job.is_none() && outbox.has(rules::SRUN_EXPORTS_OPTIONS))
    {
        env.set("SLURM_JOB_GROUP", &step.run.spec.user.group);
    }
    env
}
