//! The plugins and other words that slurmctld checks as it starts, and the releases that take each.

use super::{ALWAYS, between, since, until};
use crate::release::Span;

/// Keys whose value is one or more words out of a fixed set.
pub struct Choice {
    pub scope: &'static str,
    pub keys: &'static str,
    /// The releases whose slurmctld looks at the value. A plugin that only slurmd or a command loads is not here.
    pub checked: Span,
    /// The start of a plugin's name, where it may be left out.
    pub optional_prefix: &'static str,
    pub takes_numbers: bool,
    pub words: &'static [(Span, &'static str)],
}

const fn of(keys: &'static str, words: &'static [(Span, &'static str)]) -> Choice {
    Choice {
        scope: "cluster",
        keys,
        checked: ALWAYS,
        optional_prefix: "",
        takes_numbers: false,
        words,
    }
}

impl Choice {
    const fn within(self, scope: &'static str) -> Self {
        Self { scope, ..self }
    }

    const fn checked(self, checked: Span) -> Self {
        Self { checked, ..self }
    }

    const fn or_any_number(self) -> Self {
        Self {
            takes_numbers: true,
            ..self
        }
    }

    const fn or_without(self, optional_prefix: &'static str) -> Self {
        Self {
            optional_prefix,
            ..self
        }
    }
}

/// From here on, most of the plugins that do nothing are gone, and any name with `none` in it stands for them.
const NONE_IS_NO_PLUGIN: Span = since("23.11.0");

#[rustfmt::skip]
pub const PLUGINS: &[Choice] = &[
    of("AccountingStorageType", &[
        (ALWAYS, "accounting_storage/none accounting_storage/slurmdbd"),
        (NONE_IS_NO_PLUGIN, "none"),
        (until("20.11.0"), "accounting_storage/filetxt"),
        (since("24.05.0"), "accounting_storage/ctld_relay"),
    ]),
    of("AcctGatherEnergyType", &[
        (ALWAYS, "none ibmaem ipmi rapl"),
        (since("18.08.0"), "xcc"),
        (since("20.11.0"), "pm_counters"),
        (since("22.05.0"), "gpu"),
        (until("19.05.0"), "cray"),
        (between("19.05.0", "20.11.0"), "cray_aries"),
        (since("20.02.0"), "rsmi"),
    ]).or_without("acct_gather_energy/"),
    of("AcctGatherFilesystemType", &[
        (ALWAYS, "acct_gather_filesystem/none acct_gather_filesystem/lustre"),
        (NONE_IS_NO_PLUGIN, "none"),
    ]),
    of("AcctGatherInterconnectType AcctGatherInfinibandType", &[
        (ALWAYS, "none ofed acct_gather_infiniband/none acct_gather_infiniband/ofed"),
        (since("22.05.0"), "sysfs"),
    ]).or_without("acct_gather_interconnect/"),
    of("AcctGatherProfileType", &[
        (ALWAYS, "acct_gather_profile/none acct_gather_profile/hdf5"),
        (since("18.08.0"), "acct_gather_profile/influxdb"),
        (NONE_IS_NO_PLUGIN, "none"),
    ]),
    of("AuthType AuthAltTypes", &[
        (ALWAYS, "auth/munge auth/none"),
        (since("20.02.0"), "auth/jwt"),
        (since("23.11.0"), "auth/slurm none munge jwt slurm"),
    ]),
    of("BurstBufferType", &[
        (until("19.05.0"), "cray"),
        (until("21.08.0"), "generic"),
        (since("19.05.0"), "datawarp"),
        (since("21.08.0"), "lua"),
    ]).or_without("burst_buffer/"),
    of("CertmgrType", &[(ALWAYS, "certmgr/script")]),
    of("CheckpointType", &[
        (ALWAYS, "checkpoint/none checkpoint/ompi"),
        (until("19.05.0"), "checkpoint/blcr"),
    ]).checked(until("20.02.0")),
    of("CredType CryptoType", &[
        (ALWAYS, "crypto/munge"),
        (until("19.05.0"), "crypto/openssl"),
        (since("19.05.0"), "cred/munge cred/none crypto/none"),
        (since("23.11.0"), "cred/slurm auth/munge auth/slurm none munge slurm"),
    ]),
    of("ExtSensorsType", &[(ALWAYS, "ext_sensors/none ext_sensors/rrd")]).checked(until("23.11.0")),
    of("HashPlugin", &[(ALWAYS, "k12 sha3")]).or_without("hash/"),
    of("JobAcctGatherType", &[
        (ALWAYS, "jobacct_gather/none jobacct_gather/cgroup jobacct_gather/linux"),
        (NONE_IS_NO_PLUGIN, "none"),
    ]),
    of("JobCompType", &[
        (ALWAYS, "jobcomp/none jobcomp/elasticsearch jobcomp/filetxt jobcomp/lua jobcomp/mysql jobcomp/script \
            jobcomp/kafka"),
        (NONE_IS_NO_PLUGIN, "none"),
    ]).checked(since("23.02.0")),
    of("MCSPlugin", &[
        (ALWAYS, "mcs/none mcs/account mcs/group mcs/user"),
        (since("24.11.0"), "mcs/label"),
        (NONE_IS_NO_PLUGIN, "none"),
    ]),
    of("MetricsType", &[(ALWAYS, "metrics/openmetrics")]),
    of("PowerPlugin", &[
        (ALWAYS, "none"),
        (until("19.05.0"), "cray"),
        (since("19.05.0"), "cray_aries"),
    ]).or_without("power/").checked(until("24.05.0")),
    of("PreemptType", &[
        (ALWAYS, "preempt/none preempt/partition_prio preempt/qos"),
        (until("18.08.0"), "preempt/job_prio"),
    ]),
    of("PriorityType", &[
        (ALWAYS, "priority/basic priority/multifactor"),
        (until("17.11.0"), "priority/multifactor2"),
    ]),
    of("SchedulerType", &[
        (ALWAYS, "sched/backfill sched/builtin"),
        (until("21.08.0"), "sched/hold"),
        (until("17.11.0"), "sched/wiki sched/wiki2"),
    ]),
    of("SelectType", &[
        (ALWAYS, "select/linear"),
        (since("19.05.0"), "select/cons_tres"),
        (until("23.11.0"), "select/cons_res"),
        (until("18.08.0"), "select/bluegene"),
        (until("19.05.0"), "select/alps select/cray select/serial"),
        (between("19.05.0", "24.05.0"), "select/cray_aries"),
    ]),
    of("SlurmctldPlugstack", &[(ALWAYS, "nonstop")]).or_without("slurmctld/"),
    of("SwitchType", &[
        (ALWAYS, "switch/none"),
        (NONE_IS_NO_PLUGIN, "none"),
        (until("19.05.0"), "switch/cray switch/nrt"),
        (until("20.11.0"), "switch/generic"),
        (between("19.05.0", "24.05.0"), "switch/cray_aries"),
        (since("22.05.0"), "switch/hpe_slingshot"),
        (since("24.05.0"), "switch/nvidia_imex"),
    ]),
    of("TLSType", &[(ALWAYS, "tls/none tls/s2n"), (until("25.05.0"), "none s2n")]),
    of("TopologyPlugin", &[
        (ALWAYS, "topology/none topology/tree"),
        (NONE_IS_NO_PLUGIN, "none"),
        (until("20.11.0"), "topology/node_rank"),
        (until("23.11.0"), "topology/hypercube"),
        (until("25.05.0"), "topology/3d_torus"),
        (since("23.11.0"), "topology/block topology/default"),
        (since("25.05.0"), "topology/flat"),
        (since("26.05.0"), "topology/ring topology/torus3d"),
    ]),
];

/// Sites build plugins of these kinds themselves, so only a name that Slurm has or had can be judged.
#[rustfmt::skip]
pub const OPEN_PLUGINS: &[Choice] = &[
    of("JobSubmitPlugins", &[
        (until("17.11.0"), "none"),
        (until("19.05.0"), "cray"),
        (between("19.05.0", "24.05.0"), "cray_aries"),
    ]).or_without("job_submit/"),
    of("NodeFeaturesPlugins", &[
        (until("17.11.0"), "none"),
        (until("24.05.0"), "knl_cray"),
        (until("25.11.0"), "knl_generic"),
        (since("21.08.0"), "helpers"),
    ]).or_without("node_features/"),
    of("PrEpPlugins", &[(until("17.11.0"), "none")]).or_without("prep/"),
];

#[rustfmt::skip]
pub const WORDS: &[Choice] = &[
    of("AccountingStorageEnforce", &[
        (ALWAYS, "1 2 all associations limits nojobs nosteps qos safe wckeys"),
        (until("21.08.0"), "0 no none"),
    ]).checked(since("21.08.0")),
    of("DebugFlags", &[
        (ALWAYS, "Backfill BackfillMap BurstBuffer CPU_Bind CpuFrequency DB_Archive DB_Assoc DB_Event DB_Job DB_QOS \
            DB_Query DB_Reservation DB_Resource DB_Step DB_TRES DB_Usage DB_WCKey Elasticsearch Energy Federation Gang \
            Gres Interconnect JobContainer License NO_CONF_HASH NodeFeatures Power Priority Profile Protocol \
            Reservation Route SelectType Steps Switch Task TraceJobs Trigger Triggers"),
        (until("19.05.0"), "BGBlockAlgo BGBlockAlgoDeep BGBlockPick BGBlockWires"),
        (until("20.02.0"), "HeteroJobs"),
        (until("21.08.0"), "Filesystem NoRealTime"),
        (until("24.05.0"), "ExtSensors TimeCray"),
        (until("25.05.0"), "FrontEnd"),
        (between("19.05.0", "21.08.0"), "TRESNode"),
        (since("19.05.0"), "Accrue Agent PowerSave"),
        (since("20.02.0"), "Data Dependency Hetjob Net Network WorkQ WorkQueue"),
        (since("20.11.0"), "NetRaw NetworkRaw"),
        (since("21.08.0"), "Cgroup JAG JobAccountGather Script"),
        (since("22.05.0"), "MPI"),
        (since("23.02.0"), "JobComp"),
        (since("23.11.0"), "GLOB_SILENCE Sack"),
        (since("24.05.0"), "AuditRPCs DBD_Agent TLS"),
        (since("24.11.0"), "ConMgr"),
        (since("25.05.0"), "AuditTLS"),
        (since("25.11.0"), "Metrics Namespace"),
        (since("26.05.0"), "Thread Threads"),
    ]),
    of("FastSchedule", &[(ALWAYS, "1"), (until("20.02.0"), "0 2")]),
    of("PreemptMode", &[
        (ALWAYS, "CANCEL CLUSTER GANG OFF ON REQUEUE SUSPEND"),
        (until("20.02.0"), "CHECKPOINT"),
        (since("22.05.0"), "WITHIN"),
        (since("25.05.0"), "PRIORITY"),
    ]),
    of("PriorityUsageResetPeriod", &[(ALWAYS, "NONE NOW DAILY WEEKLY MONTHLY QUARTERLY YEARLY")]),
    of("PrologFlags", &[
        (ALWAYS, "Alloc Contain NoHold Serial X11"),
        (since("22.05.0"), "DeferBatch"),
        (since("23.02.0"), "ForceRequeueOnFail"),
        (since("24.05.0"), "RunInJob"),
    ]),
    of("PropagatePrioProcess", &[(ALWAYS, "0 1 2")]),
    of("PropagateResourceLimits PropagateResourceLimitsExcept", &[
        (ALWAYS, "ALL NONE AS CORE CPU DATA FSIZE MEMLOCK NOFILE NPROC RSS STACK"),
    ]).or_without("RLIMIT_"),
    of("SelectTypeParameters", &[
        (ALWAYS, "CR_Core CR_Core_Memory CR_CPU CR_CPU_Memory CR_Memory CR_Socket CR_Socket_Memory \
            CR_CORE_DEFAULT_DIST_BLOCK CR_LLN CR_ONE_TASK_PER_CORE CR_Pack_Nodes"),
        (until("19.05.0"), "NHC_ABSOLUTELY_NO NHC_NO NHC_NO_STEPS"),
        (until("23.02.0"), "CR_ALLOCATE_FULL_SOCKET"),
        (until("23.11.0"), "other_cons_res"),
        (until("24.05.0"), "other_cons_tres"),
        (since("23.11.0"), "ENFORCE_BINDING_GRES LL_SHARED_GRES MULTIPLE_SHARING_GRES_PJ ONE_TASK_PER_SHARING_GRES"),
        (since("26.05.0"), "CR_NO_DIST_TOPO_BLOCK"),
    ]),
    of("SlurmctldDebug SlurmctldSyslogDebug SlurmdDebug SlurmdSyslogDebug", &[
        (ALWAYS, "quiet fatal error info verbose debug debug2 debug3 debug4 debug5"),
    ]).or_any_number(),
    of("TaskPluginParam", &[
        (ALWAYS, "None Sockets Cores Threads Verbose SlurmdOffSpec Autobind=none Autobind=sockets Autobind=cores \
            Autobind=threads"),
        (until("20.11.0"), "Cpusets"),
        (until("21.08.0"), "Sched"),
        (until("22.05.0"), "Boards"),
        (since("24.11.0"), "OOMKillStep"),
        (since("25.05.0"), "SlurmdSpecOverride"),
    ]),
    of("State", &[
        (ALWAYS, "CLOUD DOWN DRAIN DRAINED FAIL FAILING FUTURE IDLE UNKNOWN"),
        (since("25.05.0"), "EXTERNAL"),
    ]).within("node"),
    of("SuspendTime", &[(ALWAYS, "INFINITE UNLIMITED -1")]).or_any_number().within("partition").checked(until("22.05.0")),
    of("Exclusive", &[(ALWAYS, "NO NODE USER TOPO")]).within("partition"),
    of("SelectTypeParameters", &[
        (ALWAYS, "CR_Core CR_Core_Memory CR_CPU CR_CPU_Memory CR_Socket CR_Socket_Memory"),
    ]).within("partition"),
    of("TaskAffinity", &[(ALWAYS, "no 0 false"), (until("21.08.0"), "yes 1 true")]).within("cgroup.conf"),
];

/// What to write in place of a word that a release lacks: the first of these that it has.
#[rustfmt::skip]
pub const REPLACEMENTS: &[(&str, &str)] = &[
    ("select/cons_res select/cons_tres select/serial", "select/cons_tres select/cons_res"),
    ("select/cray select/cray_aries select/alps", "select/cray_aries select/cray select/cons_tres"),
    ("select/bluegene", "select/linear"),
    ("accounting_storage/filetxt accounting_storage/mysql", "accounting_storage/slurmdbd"),
    ("crypto/openssl", "crypto/munge"),
    ("priority/multifactor2", "priority/multifactor"),
    ("preempt/job_prio", "preempt/qos"),
    ("sched/hold sched/wiki sched/wiki2", "sched/backfill"),
    ("topology/default topology/flat", "topology/none"),
    ("switch/cray", "switch/cray_aries"),
    ("cray", "cray_aries datawarp"),
    ("cray_aries", "pm_counters"),
    ("CHECKPOINT", "CANCEL"),
    ("other_cons_res", "other_cons_tres"),
    ("HeteroJobs", "Hetjob"),
];
