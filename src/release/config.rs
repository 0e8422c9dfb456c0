//! Rules for settings: their defaults, and which exist.

use super::Release;
use super::rule::rules;

rules! {
    CONFIG;

    /// `PriorityType` defaults to `priority/multifactor`.
    MULTIFACTOR_BY_DEFAULT: ["23.11.0" ..];

    /// `SelectType` defaults to `select/cons_tres`, not to `select/linear`, which gives whole nodes.
    CONS_TRES_BY_DEFAULT: ["23.11.0" ..];

    /// `UnkillableStepTimeout` defaults to at least five times `MessageTimeout`.
    UNKILLABLE_TIMEOUT_FOLLOWS_MESSAGE_TIMEOUT: ["24.05.0" ..];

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

/// Keys, and words of their values, by the first release without them.
const DROPPED: [(Release, &str); 10] = [
    (
        Release::exactly("17.11.0"),
        "DefMemPerTask DynAllocPort HashBase HeartbeatInterval JobAcctFrequency JobAcctLogFile JobAcctType KillTree \
         MaxMemPerTask MpichGmDirectSupport SchedulerAuth",
    ),
    (Release::exactly("18.08.0"), "select/bluegene"),
    (
        Release::exactly("20.02.0"),
        "FastSchedule select/alps select/serial select/cray",
    ),
    (
        Release::exactly("20.11.0"),
        "AccountingStorageLoc ChosLoc Layouts MsgAggregationParams SallocDefaultCommand",
    ),
    (
        Release::exactly("21.08.0"),
        "AccountingStoreJobComment CacheGroups CheckpointType DefaultStorageHost DefaultStorageLoc DefaultStoragePass \
         DefaultStoragePort DefaultStorageType DefaultStorageUser JobCheckpointDir MemLimitEnforce SchedulerPort \
         SchedulerRootFilter",
    ),
    (
        Release::exactly("23.02.0"),
        "SlurmctldPlugstack TaskAffinity",
    ),
    (
        Release::exactly("23.11.0"),
        "ExtSensorsFreq ExtSensorsType JobCredentialPrivateKey JobCredentialPublicCertificate select/cons_res \
         AllowedKmemSpace CgroupAutomount ConstrainKmemSpace MaxKmemPercent MinKmemSpace",
    ),
    (
        Release::exactly("24.05.0"),
        "CoreSpecPlugin PowerParameters PowerPlugin select/cray_aries",
    ),
    (Release::exactly("25.05.0"), "FrontendName GetEnvTimeout"),
    (
        Release::exactly("25.11.0"),
        "AccountingStorageUser CgroupReleaseAgentDir",
    ),
];

/// The emulated ones, by the first release with them.
const ADDED: [(Release, &str); 7] = [
    (
        Release::exactly("19.05.0"),
        "DefCpuPerGPU DefMemPerGPU PreemptExemptTime select/cons_tres",
    ),
    (
        Release::exactly("20.11.0"),
        "InteractiveStepOptions use_interactive_step",
    ),
    (Release::exactly("21.08.0"), "l3cache_as_socket"),
    (Release::exactly("22.05.0"), "numa_node_as_socket"),
    (Release::exactly("23.02.0"), "PreemptParameters"),
    (Release::exactly("25.11.0"), "requeue_delay"),
    (Release::exactly("26.05.0"), "Exclusive"),
];

fn listed(table: &[(Release, &str)], name: &str) -> Option<Release> {
    table
        .iter()
        .find(|(_, names)| names.split_whitespace().any(|known| known == name))
        .map(|(release, _)| *release)
}

impl Release {
    /// Why this release lacks a setting, if it does. The name is in Slurm's spelling.
    pub fn lacks_setting(self, name: &str) -> Option<String> {
        match (listed(&DROPPED, name), listed(&ADDED, name)) {
            (Some(dropped), _) if self >= dropped => {
                Some(format!("obsolete since Slurm {}", dropped.series_name()))
            }
            (_, Some(added)) if self < added => {
                Some(format!("unknown before Slurm {}", added.series_name()))
            }
            _ => None,
        }
    }
}
