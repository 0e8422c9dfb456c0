//! Every key of Slurm's files from 17.11 to 26.05, and what dryrack does about it.
//!
//! Names are in Slurm's spelling, with blanks between them.

/// The keys of one kind of line, or the words of one key's list.
pub struct Vocabulary {
    /// What `info` calls it.
    pub scope: &'static str,
    pub emulated: &'static str,
    /// They would change nothing that dryrack shows.
    pub irrelevant: &'static str,
    pub gaps: &'static [Gap],
    pub others: Others,
}

/// Settings that change results, but are not emulated.
pub struct Gap {
    pub names: &'static str,
    /// The values that ask for nothing, beside those that always do: 0, NO and `none`.
    pub harmless: &'static str,
    /// What happens instead.
    pub effect: &'static str,
}

/// What becomes of a name that is not listed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Others {
    /// Slurm refuses it. A likely misspelling of an emulated name is an error, and anything else a warning.
    Refused,
    /// Slurm ignores it, so a misspelling gets only a warning.
    Ignored,
    Irrelevant,
    NotEmulated(&'static str),
}

const fn gap(names: &'static str, harmless: &'static str, effect: &'static str) -> Gap {
    Gap {
        names,
        harmless,
        effect,
    }
}

pub const POWER_SAVING: &str = "there is no power saving, so nodes are always on";
const NO_TOPOLOGY: &str = "nodes are chosen without regard to the network";
const NO_FAIR_SHARE: &str = "this factor adds nothing to priorities";
const NO_SUCH_LIMIT: &str = "this limit is not enforced";
const NO_EFFECT: &str = "jobs are placed as without it";

pub const CLUSTER: Vocabulary = Vocabulary {
    scope: "cluster",
    emulated: "AccountingStorageEnforce AccountingStorageTRES AuthInfo ClusterName CompleteWait DebugFlags \
        DefCpuPerGPU DefMemPerCPU DefMemPerGPU DefMemPerNode DependencyParameters DownNodes EnforcePartLimits Epilog \
        FirstJobId GresTypes InteractiveStepOptions JobFileAppend JobRequeue JobSubmitPlugins KillOnBadExit KillWait \
        LaunchParameters Licenses MaxArraySize MaxJobCount MaxMemPerCPU MaxMemPerNode MessageTimeout MinJobAge \
        NodeName NodeSet OverTimeLimit PartitionName PreemptExemptTime PreemptMode PreemptParameters PreemptType \
        PriorityCalcPeriod PriorityFavorSmall PriorityFlags PriorityMaxAge PriorityType PriorityWeightAge \
        PriorityWeightJobSize PriorityWeightPartition PriorityWeightQOS Prolog PrologFlags PrologSlurmctld \
        ReturnToService SallocDefaultCommand SchedulerParameters SchedulerTimeSlice SchedulerType SelectType \
        SelectTypeParameters SlurmctldDebug SlurmctldTimeout SlurmdParameters SlurmdTimeout TaskPlugin \
        TaskPluginParam UnkillableStepTimeout AllowSpecResourcesUsage MaxTasksPerNode ProctrackType",
    irrelevant: "AccountingStorageBackupHost AccountingStorageExternalHost AccountingStorageHost AccountingStorageLoc \
        AccountingStorageParameters AccountingStoragePass AccountingStoragePort AccountingStorageType \
        AccountingStorageUser AccountingStoreFlags AccountingStoreJobComment AcctGatherEnergyType \
        AcctGatherFilesystemType AcctGatherInfinibandType AcctGatherInterconnectType AcctGatherNodeFreq \
        AcctGatherProfileType AuthAltParameters AuthAltTypes AuthType BackupAddr BackupController BatchStartTimeout \
        BcastExclude BcastParameters BurstBufferParameters CacheGroups CertgenParameters CertgenType \
        CertmgrParameters CertmgrType CheckpointType ChosLoc CliFilterParameters CommunicationParameters ControlAddr \
        ControlMachine CoreSpecPlugin CpuFreqDef CpuFreqGovernors CredType CryptoType DataParserParameters \
        DefaultStorageHost DefaultStorageLoc DefaultStoragePass DefaultStoragePort DefaultStorageType \
        DefaultStorageUser DefMemPerTask DisableRootJobs DynAllocPort EioTimeout EpilogMsgTime EpilogSlurmctld \
        EpilogTimeout ExtSensorsFreq ExtSensorsType FairShareDampeningFactor FederationParameters FrontendName \
        GetEnvTimeout GpuFreqDef GroupUpdateForce GroupUpdateTime HashBase HashPlugin HealthCheckInterval \
        HealthCheckNodeState HealthCheckProgram HealthCheckTimeout HeartbeatInterval HttpParserType InactiveLimit \
        JobAcctFrequency JobAcctGatherFrequency JobAcctGatherParams JobAcctGatherType JobAcctLogFile JobAcctType \
        JobCheckpointDir JobCompHost JobCompLoc JobCompParams JobCompPass JobCompPassScript JobCompPort JobCompType \
        JobCompUser JobContainerType JobCredentialPrivateKey JobCredentialPublicCertificate KeepAliveTime KillTree \
        LaunchType Layouts LicenseParameters LogTimeFormat MailDomain MailProg MaxDBDMsgs MaxMemPerTask MaxNodeCount \
        MCSParameters MemLimitEnforce MetricsAuthUsers MetricsParameters MetricsType MpichGmDirectSupport MpiDefault \
        MpiParams MsgAggregationParams NamespaceType PluginDir PlugStackConfig PowerAction PowerParameters \
        PowerPlugin PrEpParameters PrEpPlugins PriorityDecayHalfLife PriorityParameters PrioritySiteFactorParameters \
        PriorityUsageResetPeriod PrivateData PrologEpilogTimeout PrologTimeout PropagatePrioProcess \
        PropagateResourceLimits PropagateResourceLimitsExcept RebootProgram ReconfigFlags ResumeFailProgram \
        ResumeProgram ResumeRate ResumeTimeout ResvEpilog ResvProlog RoutePlugin SbcastParameters SchedulerAuth \
        SchedulerPort SchedulerRootFilter ScronParameters SlurmctldAddr SlurmctldHost SlurmctldHttpAuthParameters \
        SlurmctldLogFile SlurmctldParameters SlurmctldPidFile SlurmctldPlugstack SlurmctldPort \
        SlurmctldPrimaryOffProg SlurmctldPrimaryOnProg SlurmctldSyslogDebug SlurmdDebug SlurmdHttpAuthParameters \
        SlurmdLogFile SlurmdPidFile SlurmdPort SlurmdSpoolDir SlurmdSyslogDebug SlurmdUser SlurmSchedLogFile \
        SlurmSchedLogLevel SlurmUser SrunEpilog SrunPortRange SrunProlog StateSaveLocation SuspendExcNodes \
        SuspendExcParts SuspendExcStates SuspendProgram SuspendRate SuspendTimeout SwitchParameters SwitchType \
        TaskEpilog TCPTimeout TLSParameters TLSType TmpFS TopologyParam TrackWCKey TreeWidth UnkillableStepProgram \
        UrlParserType UsePAM X11Parameters",
    gaps: &[
        gap(
            "PriorityWeightFairshare PriorityWeightAssoc PriorityWeightTRES PrioritySiteFactorPlugin",
            "",
            NO_FAIR_SHARE,
        ),
        gap(
            "TopologyPlugin",
            "topology/default topology/flat",
            NO_TOPOLOGY,
        ),
        gap("SuspendTime", "-1 INFINITE", POWER_SAVING),
        gap(
            "CliFilterPlugins",
            "",
            "options reach the controller as they were typed",
        ),
        gap(
            "TaskProlog",
            "",
            "the program is never run, so tasks lack the variables that it would set",
        ),
        gap("BurstBufferType", "", "jobs wait for no staging"),
        gap(
            "NodeFeaturesPlugins",
            "",
            "features never change, and nodes are not rebooted for them",
        ),
        gap("MCSPlugin", "", "jobs share nodes whatever their labels"),
        gap(
            "RequeueExit RequeueExitHold",
            "",
            "no exit code requeues a job",
        ),
        gap(
            "WaitTime",
            "",
            "a step goes on after its first task ends, unless srun has --wait",
        ),
        gap(
            "ResvOverRun",
            "",
            "jobs get no extra time after their reservation",
        ),
        gap("VSizeFactor", "", NO_SUCH_LIMIT),
        gap("MaxBatchRequeue", "5", NO_SUCH_LIMIT),
        gap(
            "MaxJobId",
            "67043328 0x03ff0000",
            "job ids do not wrap around",
        ),
        gap("MaxStepCount", "40000", NO_SUCH_LIMIT),
        gap(
            "FastSchedule",
            "1 2",
            "nodes have what slurm.conf says, not what they report",
        ),
    ],
    others: Others::Refused,
};

pub const NODE: Vocabulary = Vocabulary {
    scope: "node",
    emulated: "CPUs RealMemory Sockets CoresPerSocket ThreadsPerCore State Feature Features Gres Weight Boards \
        SocketsPerBoard Procs CoreSpecCount CpuSpecList MemSpecLimit Reason TmpDisk",
    irrelevant: "NodeAddr NodeHostname Port BcastAddr TRESWeights",
    gaps: &[
        gap("CpuBind", "", "tasks are bound as TaskPluginParam says"),
        gap(
            "RestrictedCoresPerGPU",
            "",
            "jobs without GPUs may take these cores",
        ),
        gap("GresConf", "", "devices are read from gres.conf alone"),
        gap("Parameters", "", "only SlurmdParameters counts"),
        gap("Topology", "", NO_TOPOLOGY),
        gap("SuspendTime", "-1 INFINITE", POWER_SAVING),
    ],
    others: Others::Refused,
};

pub const PARTITION: Vocabulary = Vocabulary {
    scope: "partition",
    emulated: "AllowAccounts AllowQos Default DefaultTime DefCpuPerGPU DefMemPerCPU DefMemPerGPU \
        DefMemPerNode DenyAccounts DenyQos Exclusive GraceTime Hidden LLN MaxCPUsPerNode MaxMemPerCPU MaxMemPerNode \
        MaxNodes MaxTime MinNodes Nodes OverSubscribe OverTimeLimit PreemptMode Priority PriorityJobFactor \
        PriorityTier QOS Shared State",
    irrelevant: "AllocNodes DisableRootJobs PowerDownOnIdle ResumeTimeout SuspendTimeout",
    gaps: &[
        gap(
            "Alternate",
            "",
            "jobs for a closed partition are refused, not moved",
        ),
        gap("CpuBind", "", "tasks are bound as TaskPluginParam says"),
        gap("ExclusiveUser", "", "different users share nodes"),
        gap("ExclusiveTopo Topology", "", NO_TOPOLOGY),
        gap("MaxCPUsPerSocket", "UNLIMITED INFINITE", NO_SUCH_LIMIT),
        gap(
            "AllowGroups ReqResv RootOnly",
            "ALL",
            "any job may use the partition",
        ),
        gap(
            "SelectTypeParameters",
            "",
            "the cluster's SelectTypeParameters hold",
        ),
        gap("SuspendTime", "-1 INFINITE", POWER_SAVING),
        gap("TRESBillingWeights", "", "a job's billing is its CPUs"),
    ],
    others: Others::Refused,
};

const fn plain(
    scope: &'static str,
    emulated: &'static str,
    irrelevant: &'static str,
    others: Others,
) -> Vocabulary {
    Vocabulary {
        scope,
        emulated,
        irrelevant,
        gaps: &[],
        others,
    }
}

pub const NODE_SET: Vocabulary = plain("NodeSet", "Feature Nodes", "", Others::Refused);
pub const DOWN_NODES: Vocabulary = plain("DownNodes", "Reason State", "", Others::Refused);

pub const GRES: Vocabulary = Vocabulary {
    gaps: &[gap(
        "Link Links",
        "",
        "GPUs are chosen without regard to the links between them",
    )],
    ..plain(
        "gres.conf",
        "NodeName Name Type File Files MultipleFiles Count Cores CPUs Flags AutoDetect",
        "",
        Others::Refused,
    )
};

pub const CGROUP: Vocabulary = Vocabulary {
    gaps: &[
        gap("TaskAffinity", "", "only task/affinity binds tasks"),
        gap(
            "SignalChildrenProcesses",
            "",
            "signals reach what they reach without it",
        ),
    ],
    ..plain(
        "cgroup.conf",
        "AllowedRAMSpace ConstrainCores ConstrainDevices ConstrainRAMSpace",
        "AllowedDevicesFile AllowedKmemSpace CgroupAutomount CgroupJobIdPaths CgroupMountpoint CgroupPlugin \
         CgroupReleaseAgentDir CgroupSlice ConstrainKmemSpace ConstrainSwapSpace EnableControllers \
         EnableExtraControllers IgnoreSystemd IgnoreSystemdOnFailure MaxKmemPercent MaxRAMPercent MaxSwapPercent \
         MemoryLimitEnforcement MemoryLimitThreshold MemorySwappiness MinKmemSpace MinRAMSpace RootOwnedCgroups \
         SystemdTimeout AllowedSwapSpace",
        Others::Refused,
    )
};

/// The cluster's keys whose values are lists of words, each a setting of its own. The scope is the key.
pub const LISTS: [Vocabulary; 13] = [
    Vocabulary {
        gaps: &[
            gap(
                "assoc_limit_continue assoc_limit_stop bf_busy_nodes bf_hetjob_immediate bf_hetjob_prio \
                 bf_job_part_count_reserve bf_licenses bf_max_job_array_resv bf_max_job_assoc bf_max_job_user_part \
                 bf_min_age_reserve bf_min_prio_reserve bf_one_resv_per_job bf_running_job_reserve bf_topopt_enable \
                 bf_window_linear bf_allow_magnetic_slot defer_batch partition_job_depth sched_max_job_start \
                 time_min_as_soft_limit reduce_completing_frag ignore_constraint_validation ignore_prefer_validation",
                "",
                "the queue is scheduled as without it",
            ),
            gap(
                "pack_serial_at_end default_gbytes extra_constraints preempt_reorder_count",
                "",
                NO_EFFECT,
            ),
            gap(
                "defer",
                "",
                "srun and salloc are still tried as they arrive",
            ),
            gap("max_array_tasks", "", NO_SUCH_LIMIT),
            gap(
                "requeue_setup_env_fail requeue_on_resume_failure",
                "",
                "jobs are requeued as without it",
            ),
        ],
        ..plain(
            "SchedulerParameters",
            "batch_sched_delay bf_interval bf_max_job_part bf_max_job_start bf_max_job_test bf_max_job_user \
             bf_resolution bf_window default_queue_depth kill_invalid_depend max_job_bf nohold_on_prolog_fail \
             preempt_strict_order preempt_youngest_first requeue_delay sched_interval spec_cores_first \
             step_retry_count step_retry_time",
            "allow_zero_lic bb_array_stage_cnt bf_continue bf_max_time bf_node_space_size bf_topopt_iterations \
             bf_yield_interval bf_yield_rpc_cnt bf_yield_sleep build_queue_timeout correspond_after_task_cnt \
             delay_boot disable_hetero_steps disable_hetjob_steps disable_job_shrink disable_user_top \
             enable_hetero_steps enable_job_state_cache enable_user_top Ignore_NUMA inventory_interval \
             max_depend_depth max_rpc_cnt max_sched_time max_script_size max_submit_line_size max_switch_wait \
             no_backup_scheduling no_env_cache permit_job_expansion salloc_wait_nodes sbatch_wait_nodes \
             sched_min_interval whole_hetjob whole_pack",
            Others::Ignored,
        )
    },
    Vocabulary {
        gaps: &[gap(
            "ENFORCE_BINDING_GRES LL_SHARED_GRES MULTIPLE_SHARING_GRES_PJ ONE_TASK_PER_SHARING_GRES",
            "",
            NO_EFFECT,
        )],
        ..plain(
            "SelectTypeParameters",
            "CR_CPU CR_CPU_Memory CR_Core CR_Core_Memory CR_Socket CR_Socket_Memory CR_Memory CR_ONE_TASK_PER_CORE \
             CR_CORE_DEFAULT_DIST_BLOCK CR_LLN CR_Pack_Nodes other_cons_res other_cons_tres",
            "CR_ALLOCATE_FULL_SOCKET CR_NO_DIST_TOPO_BLOCK NHC_ABSOLUTELY_NO NHC_NO NHC_NO_STEPS",
            Others::Refused,
        )
    },
    Vocabulary {
        gaps: &[gap(
            "OOMKillStep",
            "",
            "a task that runs out of memory does not end its step",
        )],
        ..plain(
            "TaskPluginParam",
            "None Threads Cores Sockets Verbose Autobind",
            "Boards Cpusets Sched SlurmdOffSpec SlurmdSpecOverride",
            Others::Refused,
        )
    },
    Vocabulary {
        gaps: &[gap(
            "DeferBatch ForceRequeueOnFail NoHold",
            "",
            "jobs start, and prologs fail, as without it",
        )],
        ..plain(
            "PrologFlags",
            "Alloc Contain RunInJob X11",
            "Serial",
            Others::Refused,
        )
    },
    Vocabulary {
        gaps: &[
            gap(
                "nojobs nosteps",
                "",
                "accounting records every job and step",
            ),
            gap("wckeys", "", "jobs need no wckey"),
        ],
        ..plain(
            "AccountingStorageEnforce",
            "associations limits qos safe all 1 2",
            "0 none no",
            Others::Refused,
        )
    },
    plain(
        "PreemptParameters",
        "strict_order youngest_first",
        "",
        Others::NotEmulated("victims fare as without it"),
    ),
    plain(
        "PriorityFlags",
        "",
        "DEPTH_OBLIVIOUS FAIR_TREE NO_FAIR_TREE MAX_TRES MAX_TRES_GRES NO_NORMAL_ASSOC NO_NORMAL_TRES",
        Others::NotEmulated("priorities are computed as without it"),
    ),
    plain(
        "JobSubmitPlugins",
        "all_partitions",
        "logging",
        Others::NotEmulated("jobs arrive as they were submitted"),
    ),
    plain(
        "DependencyParameters",
        "kill_invalid_depend",
        "",
        Others::Irrelevant,
    ),
    plain(
        "LaunchParameters",
        "use_interactive_step",
        "",
        Others::Irrelevant,
    ),
    plain(
        "SlurmdParameters",
        "l3cache_as_socket numa_node_as_socket",
        "",
        Others::Irrelevant,
    ),
    plain("TaskPlugin", "affinity cgroup none", "", Others::Irrelevant),
    plain("AuthInfo", "cred_expire", "", Others::Irrelevant),
];

/// What a vocabulary says of a name.
pub enum Known {
    Emulated,
    Irrelevant,
    Gap(&'static Gap),
}

impl Vocabulary {
    pub fn names(&self) -> impl Iterator<Item = (&'static str, Known)> + Clone {
        let gaps = self.gaps.iter().flat_map(|gap| {
            gap.names
                .split(' ')
                .map(move |name| (name, Known::Gap(gap)))
        });
        let emulated = self
            .emulated
            .split_ascii_whitespace()
            .map(|name| (name, Known::Emulated));
        emulated
            .chain(
                self.irrelevant
                    .split_ascii_whitespace()
                    .map(|name| (name, Known::Irrelevant)),
            )
            .chain(gaps)
    }

    /// Finds a name in any letter case.
    pub fn find(&self, name: &str) -> Option<(&'static str, Known)> {
        self.names()
            .find(|(known, _)| known.eq_ignore_ascii_case(name))
    }
}

impl Gap {
    pub fn matters(&self, value: &str) -> bool {
        let mut harmless = self
            .harmless
            .split_whitespace()
            .chain(["0", "no", "false", "none"]);
        !value.ends_with("/none") && !harmless.any(|word| word.eq_ignore_ascii_case(value))
    }
}
