//! The cluster-wide settings that dryrack emulates, with the release's defaults filled in.

use std::time::Duration;

use super::tres_weights::{Billing, TresWeights};
use crate::base::units::Limit;

#[derive(Clone, Debug, Default)]
pub struct Settings {
    pub cluster_name: String,
    pub select: Select,
    pub task: Task,
    pub timers: Timers,
    pub scheduler: Scheduler,
    pub priority: Priority,
    pub preempt: Preempt,
    pub enforce: Enforce,
    pub cgroup: Option<Cgroup>,
    pub default_memory: Option<Memory>,
    pub max_memory: Option<Memory>,
    pub job_defaults: JobDefaults,
    pub gres_types: Vec<String>,
    /// The GRES in `AccountingStorageTRES`, such as `gres/gpu`.
    pub accounted_tres: Vec<String>,
    pub licenses: Vec<(String, u32)>,
    pub first_job_id: u32,
    pub max_job_count: u32,
    pub max_array_size: u32,
    pub max_tasks_per_node: u32,
    /// Jobs may choose their own specialised cores, with `--core-spec`.
    pub allow_spec_resources_usage: bool,
    /// `AccountingStoreFlags=job_comment`.
    pub stores_job_comment: bool,
    pub job_requeue: bool,
    pub disable_root_jobs: bool,
    pub private: PrivateData,
    pub job_file_append: bool,
    pub kill_on_bad_exit: bool,
    /// `ProctrackType=proctrack/cgroup`.
    pub tracks_by_cgroup: bool,
    pub return_to_service: u8,
    /// `JobSubmitPlugins=all_partitions`.
    pub all_partitions: bool,
    /// `PrologFlags=Contain`: every job has an extern step.
    pub contain: bool,
    /// `PrologFlags=Alloc`: the prolog runs on every node as the job starts.
    pub prolog_at_alloc: bool,
    /// The programs that are named here are never run.
    pub prolog: Option<String>,
    pub epilog: Option<String>,
    pub prolog_slurmctld: Option<String>,
    pub use_interactive_step: bool,
    pub interactive_step_options: String,
    pub salloc_default_command: Option<String>,
    pub debug_flags: Vec<String>,
    pub slurmctld_debug: String,
    /// Every cluster-wide `Key=value` as it was written, the key in Slurm's spelling.
    pub written: Vec<(String, String)>,
}

/// An amount of memory in megabytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Memory {
    PerNode(u64),
    PerCpu(u64),
    PerGpu(u64),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct JobDefaults {
    pub cpus_per_gpu: Option<u32>,
    pub memory_per_gpu: Option<u64>,
}

#[derive(Clone, Debug, Default)]
pub struct Select {
    /// As written, such as `select/cons_tres`.
    pub plugin: String,
    /// `select/linear`, by itself or under `select/cray`.
    pub whole_nodes: bool,
    /// `select/cray` or `select/cray_aries`.
    pub cray: bool,
    pub unit: Unit,
    pub tracks_memory: bool,
    pub one_task_per_core: bool,
    pub block_by_default: bool,
    pub pack_nodes: bool,
    pub least_loaded: bool,
}

/// What a job is given whole: `CR_CPU`, `CR_Core` or `CR_Socket`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Unit {
    Cpu,
    #[default]
    Core,
    Socket,
}

#[derive(Clone, Debug, Default)]
pub struct Task {
    pub affinity: bool,
    pub cgroup: bool,
    /// `TaskPluginParam=None`, `Threads`, `Cores` or `Sockets`.
    pub level: Option<Level>,
    pub autobind: Option<Level>,
    pub verbose: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Level {
    None,
    Threads,
    Cores,
    Sockets,
}

#[derive(Clone, Debug, Default)]
pub struct Cgroup {
    pub constrain_cores: bool,
    pub constrain_devices: bool,
    pub constrain_ram: bool,
    pub allowed_ram_percent: f64,
}

#[derive(Clone, Debug, Default)]
pub struct Timers {
    pub kill_wait: Duration,
    pub unkillable_step_timeout: Duration,
    pub message_timeout: Duration,
    pub slurmd_timeout: Duration,
    pub slurmctld_timeout: Duration,
    pub complete_wait: Duration,
    /// Zero keeps ended jobs for ever.
    pub min_job_age: Duration,
    pub over_time_limit: Limit,
    /// How long a requeued job waits, Slurm's extra second included.
    pub requeue_delay: Duration,
}

impl Timers {
    /// How often the controller forgets old jobs, and tells the nodes of completing ones again to end them.
    pub fn purge_interval(&self) -> Duration {
        Duration::from_secs(match self.min_job_age.as_secs() {
            0 => 60,
            age => age.clamp(10, 60),
        })
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Policy {
    /// `sched/builtin`.
    Fifo,
    #[default]
    Backfill,
    /// Textbook EASY backfill with no latencies. No configuration file selects it.
    Easy,
}

#[derive(Clone, Debug, Default)]
pub struct Scheduler {
    pub policy: Policy,
    pub batch_sched_delay: Duration,
    pub sched_interval: Duration,
    pub default_queue_depth: u32,
    pub bf_interval: Duration,
    pub bf_window: Duration,
    pub bf_resolution: Duration,
    pub bf_max_job_test: u32,
    /// Zero is no limit.
    pub bf_max_job_user: u32,
    pub bf_max_job_part: u32,
    pub bf_max_job_start: u32,
    pub kill_invalid_depend: bool,
    pub nohold_on_prolog_fail: bool,
    pub enable_user_top: bool,
    pub time_slice: Duration,
    pub step_retry_count: u32,
    pub step_retry_time: Duration,
}

#[derive(Clone, Debug, Default)]
pub struct Priority {
    pub multifactor: bool,
    pub weight_age: u32,
    pub weight_assoc: u32,
    pub weight_fairshare: u32,
    pub weight_job_size: u32,
    pub weight_partition: u32,
    pub weight_qos: u32,
    pub weight_tres: TresWeights,
    pub favor_small: bool,
    pub max_age: Duration,
    pub calc_period: Duration,
    /// Zero if usage does not decay.
    pub decay_half_life: Duration,
    pub fair_share: FairShare,
    pub billing: Billing,
}

impl Priority {
    /// Whether a waiting job's priority may change from one `PriorityCalcPeriod` to the next.
    pub fn changes_with_time(&self) -> bool {
        self.multifactor && (self.weight_age > 0 || self.weight_fairshare > 0)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum FairShare {
    #[default]
    FairTree,
    /// `PriorityFlags=NO_FAIR_TREE`.
    Classic,
}

#[derive(Clone, Debug, Default)]
pub struct Preempt {
    pub by: PreemptType,
    pub mode: PreemptMode,
    pub gang: bool,
    pub exempt_time: Option<Duration>,
    pub strict_order: bool,
    pub youngest_first: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum PreemptType {
    #[default]
    None,
    Partition,
    Qos,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum PreemptMode {
    #[default]
    Off,
    Cancel,
    Requeue,
    Suspend,
}

/// `AccountingStorageEnforce` with what each word implies, and `EnforcePartLimits`.
#[derive(Clone, Debug, Default)]
pub struct Enforce {
    pub associations: bool,
    pub limits: bool,
    /// A job starts only if it can finish within `GrpTRESMins`, and is then not ended for that limit.
    pub safe: bool,
    pub qos: bool,
    pub partition_limits: PartLimits,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum PartLimits {
    #[default]
    No,
    Any,
    All,
}

/// What `PrivateData` keeps from users whom it does not concern.
#[derive(Clone, Copy, Debug, Default)]
pub struct PrivateData {
    pub jobs: bool,
    pub reservations: bool,
    pub usage: bool,
}
