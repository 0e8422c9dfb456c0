//! The releases that take each key, and those in which it does anything.

use super::{REMOVE_IT, between, since, until};
use crate::config::entry::Entry;
use crate::config::keys::is_among;
use crate::release::{Release, Span};

/// By scope: the releases that start with a key. All start with one that is not here.
#[rustfmt::skip]
const TAKEN: &[(&str, Span, &str)] = &[
    ("cluster", until("17.11.0"), "DefMemPerTask DynAllocPort HashBase HeartbeatInterval JobAcctFrequency \
        JobAcctLogFile JobAcctType KillTree MaxMemPerTask MpichGmDirectSupport"),
    ("cluster", until("20.02.0"), "MemLimitEnforce"),
    ("cluster", until("20.11.0"), "AccountingStorageLoc ChosLoc Layouts MsgAggregationParams SallocDefaultCommand"),
    ("cluster", until("21.08.0"), "AccountingStoreJobComment CacheGroups CheckpointType DefaultStorageHost \
        DefaultStorageLoc DefaultStoragePass DefaultStoragePort DefaultStorageType DefaultStorageUser JobCheckpointDir \
        SchedulerPort SchedulerRootFilter"),
    ("cluster", until("23.02.0"), "SlurmctldPlugstack"),
    ("cluster", until("24.05.0"), "SchedulerAuth"),
    ("cluster", until("25.05.0"), "FrontendName"),
    ("cluster", since("18.08.0"), "CommunicationParameters DefCpuPerGPU DefMemPerGPU ResumeFailProgram SlurmctldAddr \
        SlurmctldHost SlurmctldParameters SlurmctldPrimaryOffProg SlurmctldPrimaryOnProg SlurmdParameters X11Parameters"),
    ("cluster", since("19.05.0"), "AuthAltTypes CliFilterPlugins CredType GpuFreqDef PreemptExemptTime \
        PrioritySiteFactorParameters PrioritySiteFactorPlugin PriorityWeightAssoc"),
    ("cluster", since("20.02.0"), "AccountingStorageExternalHost DependencyParameters JobCompParams MaxDBDMsgs NodeSet \
        PrEpParameters PrEpPlugins"),
    ("cluster", since("20.11.0"), "AccountingStorageParameters AuthAltParameters InteractiveStepOptions ScronParameters"),
    ("cluster", since("21.08.0"), "AccountingStoreFlags BcastExclude BcastParameters SwitchParameters"),
    ("cluster", since("22.05.0"), "MaxNodeCount"),
    ("cluster", since("23.02.0"), "MaxBatchRequeue PreemptParameters SuspendExcStates"),
    ("cluster", since("24.05.0"), "HashPlugin TLSParameters TLSType"),
    ("cluster", since("24.11.0"), "CertmgrParameters CertmgrType DataParserParameters"),
    ("cluster", since("25.05.0"), "CertgenParameters CertgenType EpilogTimeout PrologTimeout"),
    ("cluster", since("25.11.0"), "CliFilterParameters HttpParserType JobCompPassScript MetricsType NamespaceType \
        UrlParserType"),
    ("cluster", since("26.05.0"), "HealthCheckTimeout LicenseParameters MetricsAuthUsers MetricsParameters PowerAction \
        SlurmctldHttpAuthParameters SlurmdHttpAuthParameters"),
    ("node", since("18.08.0"), "CpuBind"),
    ("node", since("20.02.0"), "BcastAddr"),
    ("node", since("24.05.0"), "RestrictedCoresPerGPU"),
    ("node", since("25.05.0"), "Topology"),
    ("node", since("25.11.0"), "GresConf Parameters"),
    ("node", since("26.05.0"), "SuspendTime"),
    ("partition", since("18.08.0"), "CpuBind DefCpuPerGPU DefMemPerGPU"),
    ("partition", since("21.08.0"), "ResumeTimeout SuspendTime SuspendTimeout"),
    ("partition", since("23.02.0"), "MaxCPUsPerSocket PowerDownOnIdle"),
    ("partition", since("24.05.0"), "ExclusiveTopo"),
    ("partition", since("25.05.0"), "Topology"),
    ("partition", since("26.05.0"), "Exclusive"),
    ("cgroup.conf", until("22.05.0"), "CgroupReleaseAgentDir TaskAffinity"),
    ("cgroup.conf", until("23.11.0"), "AllowedKmemSpace ConstrainKmemSpace MaxKmemPercent MinKmemSpace"),
    ("cgroup.conf", since("21.08.0"), "CgroupPlugin"),
    ("cgroup.conf", since("22.05.0"), "IgnoreSystemd IgnoreSystemdOnFailure"),
    ("cgroup.conf", since("23.02.0"), "EnableControllers"),
    ("cgroup.conf", between("23.02.0", "23.11.0"), "RootOwnedCgroups"),
    ("cgroup.conf", since("23.11.0"), "SignalChildrenProcesses"),
    ("cgroup.conf", since("24.05.0"), "SystemdTimeout"),
    ("cgroup.conf", since("25.05.0"), "EnableExtraControllers"),
    ("cgroup.conf", since("25.11.0"), "CgroupSlice"),
    ("cgroup.conf", since("26.05.0"), "CgroupJobIdPaths"),
];

/// The releases in which a key, or a word of a list, does anything. The others take it and pass it over.
#[rustfmt::skip]
const HEEDED: &[(Span, &str)] = &[
    (until("17.11.0"), "SchedulerAuth"),
    (until("20.02.0"), "FastSchedule"),
    (until("21.08.0"), "TaskAffinity"),
    (until("23.11.0"), "CgroupAutomount ExtSensorsFreq ExtSensorsType JobCredentialPrivateKey \
        JobCredentialPublicCertificate"),
    (until("24.05.0"), "CoreSpecPlugin PowerParameters PowerPlugin"),
    (until("25.05.0"), "GetEnvTimeout"),
    (until("25.11.0"), "AccountingStorageUser"),
    (since("19.05.0"), "DefCpuPerGPU DefMemPerGPU"),
    (since("20.11.0"), "use_interactive_step"),
    (since("21.08.0"), "l3cache_as_socket"),
    (since("22.05.0"), "numa_node_as_socket"),
    (since("23.02.0"), "allow_ecores"),
    (since("25.11.0"), "requeue_delay"),
];

/// A word of another key's list that does the job of a setting that has gone.
pub struct Successor {
    of: &'static str,
    /// The values that asked for something. Empty for any.
    values: &'static str,
    pub key: &'static str,
    pub word: &'static str,
}

#[rustfmt::skip]
const SUCCESSORS: &[Successor] = &[
    Successor { of: "AccountingStoreJobComment", values: "yes 1 true", key: "AccountingStoreFlags", word: "job_comment" },
    Successor { of: "FastSchedule", values: "2", key: "SlurmdParameters", word: "config_overrides" },
    Successor { of: "MemLimitEnforce", values: "yes 1 true", key: "JobAcctGatherParams", word: "OverMemoryKill" },
    Successor { of: "SallocDefaultCommand", values: "", key: "LaunchParameters", word: "use_interactive_step" },
    Successor { of: "TaskAffinity", values: "yes 1 true", key: "TaskPlugin", word: "task/affinity" },
];

/// Why slurmctld does not start with this key, if it does not.
pub fn why_refused(scope: &str, key: &str, release: Release) -> Option<String> {
    let (_, span, _) = TAKEN
        .iter()
        .find(|(owner, _, names)| *owner == scope && is_among(key, names))?;
    release.why_outside(*span)
}

/// Why a release that takes this key or word does nothing about it, if so.
pub fn why_ignored(name: &str, release: Release) -> Option<String> {
    let (span, _) = HEEDED.iter().find(|(_, names)| is_among(name, names))?;
    release.why_outside(*span)
}

pub fn successor(gone: &Entry) -> Option<&'static Successor> {
    SUCCESSORS.iter().find(|successor| {
        successor.of == gone.key
            && (successor.values.is_empty() || is_among(&gone.value, successor.values))
    })
}

/// What to do about a setting that has to go.
pub fn advice(gone: &Entry) -> String {
    match successor(gone) {
        Some(Successor { key, word, .. }) => format!("{REMOVE_IT}, and add {word} to {key}"),
        None => REMOVE_IT.into(),
    }
}
