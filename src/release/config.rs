//! Rules for settings: their defaults, and which exist.

use super::rule::rules;
use super::{Release, Span};

rules! {
    CONFIG;

    /// `PriorityType` defaults to `priority/multifactor`.
    MULTIFACTOR_BY_DEFAULT: ["23.11.0" ..];

    /// `SelectType` defaults to `select/cons_tres`, not to `select/linear`, which gives whole nodes.
    CONS_TRES_BY_DEFAULT: ["23.11.0" ..];

    /// `UnkillableStepTimeout` defaults to at least five times `MessageTimeout`.
    UNKILLABLE_TIMEOUT_FOLLOWS_MESSAGE_TIMEOUT: ["24.05.0" ..];

    /// `bf_max_job_test` defaults to 500, not to 100.
    BACKFILL_TESTS_500_JOBS: ["21.08.0" ..];

    /// From a processor with two kinds of core, slurmd leaves out the efficiency cores, unless `SlurmdParameters` has
    /// `allow_ecores`.
    EFFICIENCY_CORES_LEFT_OUT: ["23.02.0" ..];

    /// slurmctld does not start if a partition's `QOS` does not exist, even where QOS are not enforced.
    PARTITION_QOS_MUST_EXIST: ["25.11.0" ..];

    /// slurmctld does not start if a partition's `AllowQos` or `DenyQos` names a QOS that does not exist.
    ALLOWED_QOS_MUST_EXIST: ["25.11.0" ..];

    /// No node may be named `ALL`.
    ALL_IS_NO_NODE_NAME: ["22.05.0" ..];

    /// A host list may have text after its last bracket, as in `n[1-4]-ib`.
    HOSTLIST_SUFFIX: ["23.11.0" ..];

    /// A node that is configured with fewer threads than it has uses the first threads of all cores, not all threads of
    /// the first cores.
    SPARE_THREADS_UNUSED: ["23.11.0" ..];

    /// `Flags` and `AutoDetect` in `gres.conf` choose the variables that name a task's GPUs.
    GPU_VARIABLES_BY_VENDOR: ["21.08.0" ..];

    /// Tasks with GPUs get `ROCR_VISIBLE_DEVICES`.
    ROCR_VARIABLE: ["20.11.0" ..];

    /// Tasks with GPUs get `ZE_AFFINITY_MASK`.
    ZE_VARIABLE: ["22.05.0" ..];
}

impl Release {
    /// For the rows of tables that say which settings a release takes.
    pub fn is_within(self, span: Span) -> bool {
        self.why_outside(span).is_none()
    }

    /// Why this release lacks what the releases of `span` have, if it does.
    pub fn why_outside(self, span: Span) -> Option<String> {
        if let Some(gone) = span.until
            && self.number >= gone.number
        {
            return Some(format!("obsolete since Slurm {}", gone.series_name()));
        }
        let first = span.from.filter(|first| self.number < first.number)?;
        Some(format!("unknown before Slurm {}", first.series_name()))
    }
}
