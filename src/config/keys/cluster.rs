//! The cluster-wide keys of slurm.conf.

use super::{
    ANY_JOB, ANY_START, Items, NO_SUCH_LIMIT, NO_TOPOLOGY, NOT_BY_ITSELF, Needs, Others,
    POWER_SAVING, READS_ACCOUNTING, READS_FAIR_SHARE, Stance, Unemulated, Values, Vocabulary,
    WITHIN_MEMORY, assumed, gap, row,
};
use crate::config::gap::Trigger::{Above, Mentions, Seen};
use crate::config::gap::{Fact, Measure, Trigger};

const READS_LIMITS: &[Trigger] = &[Mentions(&["ulimit", "prlimit", "limits", "SLURM_RLIMIT_"])];
const NO_ACCOUNTS: &str =
    "without a sacctmgr.txt, each user has an account of their own with one share";
const OWN_LIMITS: &str = "tasks have the resource limits of whoever submitted them";

pub const CLUSTER: Vocabulary = Vocabulary {
    emulated: "AccountingStorageEnforce AccountingStorageTRES AccountingStoreFlags AllowSpecResourcesUsage \
        AuthInfo ClusterName CompleteWait DebugFlags DefCpuPerGPU DefMemPerCPU DefMemPerGPU DefMemPerNode \
        DependencyParameters DisableRootJobs DownNodes EnforcePartLimits FirstJobId GresTypes \
        InteractiveStepOptions JobAcctGatherParams JobFileAppend JobRequeue JobSubmitPlugins KillOnBadExit \
        KillWait LaunchParameters Licenses MaxArraySize MaxJobCount MaxMemPerCPU MaxMemPerNode MaxTasksPerNode \
        MessageTimeout MinJobAge MpiParams NodeName NodeSet OverTimeLimit PartitionName PreemptExemptTime \
        PreemptMode PreemptParameters PreemptType PriorityCalcPeriod PriorityDecayHalfLife PriorityFavorSmall \
        PriorityFlags PriorityMaxAge PriorityType PriorityWeightAge PriorityWeightAssoc PriorityWeightFairshare \
        PriorityWeightJobSize PriorityWeightPartition PriorityWeightQOS PriorityWeightTRES PrivateData \
        ProctrackType PrologFlags ReturnToService SallocDefaultCommand SchedulerParameters SchedulerTimeSlice \
        SchedulerType SelectType SelectTypeParameters SlurmctldDebug SlurmctldParameters SlurmctldTimeout \
        SlurmdParameters SlurmdTimeout TaskPlugin TaskPluginParam UnkillableStepTimeout",
    irrelevant: "AccountingStorageBackupHost AccountingStorageExternalHost AccountingStorageHost AccountingStorageLoc \
        AccountingStorageParameters AccountingStoragePass AccountingStoragePort AccountingStorageUser \
        AcctGatherFilesystemType AcctGatherInfinibandType AcctGatherInterconnectType AcctGatherNodeFreq \
        AcctGatherProfileType AuthAltParameters AuthAltTypes AuthType BackupAddr BackupController BcastExclude \
        BcastParameters BurstBufferParameters CacheGroups CertgenParameters CertgenType CertmgrParameters CertmgrType \
        CheckpointType ChosLoc CliFilterParameters CommunicationParameters ControlAddr ControlMachine CoreSpecPlugin \
        CpuFreqDef CpuFreqGovernors CredType CryptoType DataParserParameters DefaultStorageHost DefaultStorageLoc \
        DefaultStoragePass DefaultStoragePort DefaultStorageType DefaultStorageUser DefMemPerTask DynAllocPort \
        EpilogMsgTime ExtSensorsFreq ExtSensorsType FederationParameters GetEnvTimeout GpuFreqDef GroupUpdateForce \
        GroupUpdateTime HashBase HashPlugin HealthCheckInterval HealthCheckNodeState HealthCheckTimeout \
        HeartbeatInterval HttpParserType JobAcctFrequency JobAcctGatherFrequency JobAcctLogFile JobAcctType \
        JobCheckpointDir JobCompHost JobCompLoc JobCompParams JobCompPass JobCompPassScript JobCompPort JobCompType \
        JobCompUser JobCredentialPrivateKey JobCredentialPublicCertificate KeepAliveTime KillTree Layouts MailDomain \
        MailProg MaxDBDMsgs MaxMemPerTask MaxNodeCount MCSParameters MetricsAuthUsers MetricsParameters MetricsType \
        MpichGmDirectSupport MsgAggregationParams PluginDir PowerAction PowerParameters PrEpParameters \
        PriorityParameters PrioritySiteFactorParameters RebootProgram ReconfigFlags RoutePlugin SbcastParameters \
        SchedulerAuth SchedulerPort SchedulerRootFilter ScronParameters SlurmctldAddr SlurmctldHost \
        SlurmctldHttpAuthParameters SlurmctldLogFile SlurmctldPidFile SlurmctldPlugstack SlurmctldPort \
        SlurmctldPrimaryOffProg SlurmctldPrimaryOnProg SlurmctldSyslogDebug SlurmdDebug SlurmdHttpAuthParameters \
        SlurmdLogFile SlurmdPidFile SlurmdPort SlurmdSpoolDir SlurmdSyslogDebug SlurmdUser SlurmSchedLogFile \
        SlurmSchedLogLevel SlurmUser SrunPortRange StateSaveLocation SwitchParameters TCPTimeout TLSParameters TLSType \
        TmpFS TreeWidth UrlParserType X11Parameters",
    unemulated: UNEMULATED,
    ..Vocabulary::new("cluster", Items::Keys, Others::Refused)
};

const UNEMULATED: &[Unemulated] = &[
    // Submission.
    gap("CliFilterPlugins", "options reach the controller as they were typed", ANY_JOB),
    gap("LicenseParameters", "a licence needs its whole name", &[Seen(Fact::Refusal)]),
    gap("MaxJobId", "job ids do not wrap around", &[Above(Measure::JobId)]).unless("67043328 0x03ff0000"),
    gap("PrivateData", "only jobs, reservations and usage are kept private", &[Seen(Fact::CommandsOfSeveralUsers)])
        .with(Values::Containing("account all event node partition user")),
    // Priority and scheduling.
    gap("PriorityWeightFairshare", NO_ACCOUNTS, &[Seen(Fact::CompetitionOfOwners), Mentions(&["sprio", "sshare"])])
        .needing(Needs::FairShareWithoutAccounts),
    gap("FairShareDampeningFactor", "the classic formula is not dampened", READS_FAIR_SHARE)
        .unless("1")
        .needing(Needs::FairShare),
    gap("PriorityUsageResetPeriod", "usage is never reset", READS_FAIR_SHARE).unless("NOW").needing(Needs::Multifactor),
    gap("PrioritySiteFactorPlugin", "the plugin adds nothing to priorities", &[Seen(Fact::TwoPending)])
        .needing(Needs::Multifactor),
    gap("SchedulerType", "jobs start in the order of the queue", ANY_JOB).with(Values::Containing("hold wiki")),
    gap("PreemptMode", "WITHIN, PRIORITY and CHECKPOINT change nothing", &[Seen(Fact::Wait), Seen(Fact::Preemption)])
        .with(Values::Containing("within priority checkpoint")),
    gap("PowerPlugin", "no job waits for power", ANY_START),
    gap("ResvOverRun", "jobs get no extra time after their reservation", &[Seen(Fact::Reservation)]),
    gap("BurstBufferType", "jobs wait for no staging", &[Mentions(&["BB", "BB_", "DW", "bb", "bbf"])]),
    // Nodes.
    gap("SelectType", "nodes are chosen as by select/linear or select/cons_res", ANY_JOB)
        .with(Values::Containing("alps bluegene serial")),
    gap("TopologyPlugin", NO_TOPOLOGY, &[Seen(Fact::SeveralNodes), Mentions(&["SLURM_TOPOLOGY_"])])
        .unless("topology/default topology/flat"),
    gap("TopologyParam", "nodes are ranked by name", ANY_START).with(Values::Containing("asnoderank")),
    gap("TopologyParam", NO_TOPOLOGY, NOT_BY_ITSELF).needing(Needs::Key("TopologyPlugin")),
    gap("SuspendTime", POWER_SAVING, ANY_START).unless("-1 INFINITE"),
    gap(
        "ResumeFailProgram ResumeProgram ResumeRate ResumeTimeout SuspendExcNodes SuspendExcParts SuspendExcStates \
         SuspendProgram SuspendRate SuspendTimeout",
        POWER_SAVING,
        NOT_BY_ITSELF,
    )
    .needing(Needs::Key("SuspendProgram ResumeProgram")),
    gap("NodeFeaturesPlugins", "features never change, and nodes are not rebooted for them", &[Seen(Fact::Constraint)]),
    gap("MCSPlugin", "jobs share nodes whatever their labels", &[Seen(Fact::SeveralUsers), Mentions(&["mcs"])]),
    gap("FastSchedule", "nodes have what slurm.conf says, not what they report", ANY_JOB).with(Values::AllExcept("1 2")),
    gap("FrontendName", "batch scripts run on their first node", ANY_START),
    // Programs of the site.
    row(
        "Prolog Epilog PrologSlurmctld EpilogSlurmctld ResvProlog ResvEpilog HealthCheckProgram TaskEpilog \
         UnkillableStepProgram",
        "the program is never run: it succeeds at once, unless a fault says otherwise",
        Stance::Hook,
    )
    .unless("/bin/true /usr/bin/true"),
    gap("TaskProlog", "the program is never run, so tasks lack the variables that it would set", &[Seen(Fact::Program)]),
    gap("SrunProlog SrunEpilog", "the program is never run, so srun's output lacks what it would print", &[Seen(Fact::Srun)]),
    gap("PrEpPlugins", "no plugin runs before or after a job", ANY_START).unless("prep/script script"),
    assumed("PlugStackConfig", "SPANK plugins succeed, and change nothing"),
    // Tasks.
    gap("MpiDefault", "tasks get no PMI server, and none of its variables", &[Seen(Fact::SrunWithoutMpi)])
        .unless("openmpi"),
    gap("LaunchType", "srun launches its tasks itself", &[Seen(Fact::Srun)]).unless("launch/slurm"),
    gap("PropagateResourceLimits", OWN_LIMITS, READS_LIMITS).with(Values::AllExcept("ALL")),
    gap("PropagateResourceLimitsExcept UsePAM VSizeFactor", OWN_LIMITS, READS_LIMITS),
    gap("PropagatePrioProcess", "tasks do not inherit a nice value", &[Mentions(&["nice", "SLURM_PRIO_PROCESS"])]),
    gap("JobContainerType NamespaceType", "jobs get no /tmp or /dev/shm of their own", &[Mentions(&["tmp", "shm", "TMPDIR", "mktemp"])]),
    gap("SwitchType", "tasks get none of the network's variables", &[Mentions(&["SLINGSHOT_", "network"])]),
    gap("WaitTime", "a step goes on after its first task ends, unless srun has --wait", &[Seen(Fact::SeveralTasks)]),
    gap("MaxStepCount", NO_SUCH_LIMIT, &[Above(Measure::Steps)]).unless("40000"),
    assumed("MemLimitEnforce", WITHIN_MEMORY),
    // Ends.
    gap("RequeueExit RequeueExitHold", "no exit code requeues a job", &[Seen(Fact::Failure)]),
    gap("MaxBatchRequeue", "a job is held after 5 requeues", &[Seen(Fact::Requeue)]).with(Values::AllExcept("5")),
    gap("PrologEpilogTimeout PrologTimeout EpilogTimeout", "a prolog or epilog may take any time", &[Seen(Fact::HookFault)])
        .unless("65534"),
    gap("BatchStartTimeout", "a batch job that is slow to launch is never taken for lost", &[Seen(Fact::Fault)]).unless("10"),
    gap("EioTimeout", "srun's wait for output is not bounded by it", &[Seen(Fact::Fault)]).unless("60"),
    gap("InactiveLimit", "the job of a silent srun or salloc runs on", &[Seen(Fact::Fault)]),
    // Accounting and logs.
    gap("AccountingStorageType", "sacct and sacctmgr answer as if there were a database", READS_ACCOUNTING)
        .with(Values::AllExcept("accounting_storage/slurmdbd")),
    gap("AccountingStoreJobComment", "comments are stored", READS_ACCOUNTING).with(Values::AllExcept("yes 1 true")),
    gap("JobAcctGatherType", "nothing is measured of what tasks use", &[Mentions(&["sstat", "seff", "MaxRSS", "TotalCPU", "AveCPU"])]),
    gap("AcctGatherEnergyType", "no energy is measured", &[Mentions(&["ConsumedEnergy", "ConsumedEnergyRaw"])]),
    gap("TrackWCKey", "jobs get no default wckey", &[Mentions(&["wckey", "WCKey"])]),
    gap("LogTimeFormat", "logs have Slurm's default form of time", NOT_BY_ITSELF).unless("iso8601_ms"),
];
