//! The keys of the lines that define nodes and partitions, and those of gres.conf and cgroup.conf.

use super::{
    ANY_JOB, ANY_START, Items, NO_SUCH_LIMIT, NO_TOPOLOGY, NOT_BY_ITSELF, Others, POWER_SAVING,
    Unemulated, Values, Vocabulary, WITHIN_MEMORY, assumed, gap,
};
use crate::config::gap::Fact;
use crate::config::gap::Trigger::{Mentions, Seen};

const CPU_BIND: Unemulated = gap(
    "CpuBind",
    "tasks are bound as TaskPluginParam says",
    &[Seen(Fact::Srun)],
)
.with(Values::AllExcept("off"));
const SUSPEND_TIME: Unemulated = gap("SuspendTime", POWER_SAVING, ANY_START).unless("-1 INFINITE");

const fn keys(scope: &'static str) -> Vocabulary {
    Vocabulary::new(scope, Items::Keys, Others::Refused)
}

pub const NODE: Vocabulary = Vocabulary {
    emulated: "CPUs RealMemory Sockets CoresPerSocket ThreadsPerCore State Feature Features Gres Weight Boards \
        SocketsPerBoard Procs CoreSpecCount CpuSpecList MemSpecLimit Reason TmpDisk",
    irrelevant: "NodeAddr NodeHostname Port BcastAddr TRESWeights",
    unemulated: &[
        CPU_BIND,
        SUSPEND_TIME,
        gap(
            "State",
            "there is no power saving, so nodes are always on, and start idle",
            ANY_START,
        )
        .with(Values::Containing("cloud")),
        gap("State", "these nodes run jobs like any others", ANY_START)
            .with(Values::Containing("external")),
        gap(
            "Gres",
            "jobs use up a no_consume resource like any other",
            &[Seen(Fact::OtherGres), Seen(Fact::Gpus)],
        )
        .with(Values::Containing(":no_consume")),
        gap(
            "Gres",
            "shares of a GPU are counted apart from the GPUs",
            &[Seen(Fact::OtherGres)],
        )
        .with(Values::Containing("mps: shard:")),
        gap(
            "RestrictedCoresPerGPU",
            "jobs without GPUs may take these cores",
            ANY_START,
        ),
        gap(
            "GresConf",
            "devices are read from gres.conf alone",
            &[Seen(Fact::Gpus)],
        ),
        gap("Parameters", "only SlurmdParameters counts", ANY_START),
        gap("Topology", NO_TOPOLOGY, &[Seen(Fact::SeveralNodes)]),
    ],
    ..keys("node")
};

pub const PARTITION: Vocabulary = Vocabulary {
    emulated: "AllocNodes AllowAccounts AllowGroups AllowQos Default DefaultTime DefCpuPerGPU DefMemPerCPU \
        DefMemPerGPU DefMemPerNode DenyAccounts DenyQos DisableRootJobs Exclusive ExclusiveUser GraceTime Hidden \
        LLN MaxCPUsPerNode MaxMemPerCPU MaxMemPerNode MaxNodes MaxTime MinNodes Nodes OverSubscribe \
        OverTimeLimit PreemptMode Priority PriorityJobFactor PriorityTier QOS RootOnly Shared State \
        TRESBillingWeights",
    unemulated: &[
        CPU_BIND,
        SUSPEND_TIME,
        gap("PowerDownOnIdle", POWER_SAVING, ANY_START),
        gap("ResumeTimeout SuspendTimeout", POWER_SAVING, NOT_BY_ITSELF),
        gap("ReqResv", "any job may use the partition", ANY_JOB),
        gap(
            "Alternate",
            "jobs for a closed partition are refused, not moved",
            &[Seen(Fact::Refusal)],
        ),
        gap(
            "Exclusive",
            "jobs share nodes as OverSubscribe says",
            ANY_START,
        )
        .unless("NODE USER"),
        gap("ExclusiveTopo", NO_TOPOLOGY, ANY_START),
        gap("Topology", NO_TOPOLOGY, &[Seen(Fact::SeveralNodes)]),
        gap("MaxCPUsPerSocket", NO_SUCH_LIMIT, ANY_JOB).unless("UNLIMITED INFINITE"),
        gap(
            "SelectTypeParameters",
            "the cluster's SelectTypeParameters hold",
            ANY_JOB,
        ),
    ],
    ..keys("partition")
};

pub const NODE_SET: Vocabulary = Vocabulary {
    emulated: "Feature Nodes",
    ..keys("NodeSet")
};

pub const DOWN_NODES: Vocabulary = Vocabulary {
    emulated: "Reason State",
    ..keys("DownNodes")
};

pub const GRES: Vocabulary = Vocabulary {
    emulated: "NodeName Name Type File Files MultipleFiles Count Cores CPUs Flags AutoDetect",
    unemulated: &[
        gap(
            "Link Links",
            "GPUs are chosen without regard to the links between them",
            &[Seen(Fact::SeveralGpus)],
        ),
        gap("Flags", "an exclusive job gets these too", ANY_START)
            .with(Values::Containing("explicit")),
        gap(
            "Flags",
            "variables name GPUs by number",
            &[Seen(Fact::Gpus)],
        )
        .with(Values::Containing("env_uuid")),
    ],
    ..Vocabulary::new("gres.conf", Items::Keys, Others::RefusedBySlurmd)
};

pub const CGROUP: Vocabulary = Vocabulary {
    emulated: "AllowedRAMSpace ConstrainCores ConstrainDevices",
    irrelevant: "AllowedDevicesFile AllowedKmemSpace AllowedSwapSpace CgroupAutomount CgroupJobIdPaths \
        CgroupMountpoint CgroupPlugin CgroupReleaseAgentDir CgroupSlice EnableControllers EnableExtraControllers \
        IgnoreSystemd IgnoreSystemdOnFailure MaxKmemPercent MaxRAMPercent MaxSwapPercent MemoryLimitEnforcement \
        MemoryLimitThreshold MemorySwappiness MinKmemSpace MinRAMSpace RootOwnedCgroups SystemdTimeout",
    unemulated: &[
        assumed(
            "ConstrainRAMSpace ConstrainSwapSpace ConstrainKmemSpace",
            WITHIN_MEMORY,
        ),
        gap(
            "TaskAffinity",
            "only task/affinity binds tasks",
            &[Seen(Fact::Srun)],
        ),
        gap(
            "SignalChildrenProcesses",
            "signals reach what they reach without it",
            &[
                Seen(Fact::Failure),
                Seen(Fact::Preemption),
                Mentions(&["signal", "scancel"]),
            ],
        ),
    ],
    ..keys("cgroup.conf")
};
