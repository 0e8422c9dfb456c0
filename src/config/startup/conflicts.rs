//! Cluster-wide settings that slurmctld takes one by one, but not together.

use std::time::Duration;

use super::{ALWAYS, FatalLine, REMOVE_IT, between, since, until, values};
use crate::base::units::Limit;
use crate::config::entry::{Entries, Entry};
use crate::config::keys::is_among;
use crate::release::{Release, Span};

use Mend::{Add, Drop, KeepFirst, Remove, Say, Set};
use Test::{Absent, Below, Has, HasSeveral, InCgroupConf, Lacks, NoTime, Present, Whole};

const UNITS: &str = "CR_Core CR_Core_Memory CR_CPU CR_CPU_Memory CR_Socket CR_Socket_Memory";
const UNITS_AND_MEMORY: &str =
    "CR_Core CR_Core_Memory CR_CPU CR_CPU_Memory CR_Socket CR_Socket_Memory CR_Memory";
const MODES: &str = "CANCEL CHECKPOINT ON REQUEUE SUSPEND";
const PREEMPTORS: &str = "preempt/partition_prio preempt/qos";
const CONTAINING: &str = "Contain RunInJob X11";
const LEVELS: &str = "None Sockets Cores Threads";

struct Conflict {
    span: Span,
    /// The first test names the line to blame.
    when: &'static [Test],
    why: &'static str,
    mend: Mend,
}

/// Each names a key, and most some words of its value.
#[derive(Clone, Copy)]
enum Test {
    /// Any of the words. One that ends in `/` is a prefix.
    Has(&'static str, &'static str),
    Lacks(&'static str, &'static str),
    HasSeveral(&'static str, &'static str),
    Present(&'static str),
    Absent(&'static str),
    Below(&'static str, u32),
    /// The value is a time of zero.
    NoTime(&'static str),
    /// The key is `yes` there.
    InCgroupConf(&'static str),
    /// The file is not a fragment, so what it leaves out is really missing.
    Whole,
}

#[derive(Clone, Copy)]
enum Mend {
    Remove,
    Drop(&'static str),
    /// Of these words.
    KeepFirst(&'static str),
    Add(&'static str, &'static str),
    Set(&'static str, &'static str),
    /// dryrack already goes on as this advice would have it.
    Say(&'static str),
}

const fn conflict(span: Span, when: &'static [Test], why: &'static str, mend: Mend) -> Conflict {
    Conflict {
        span,
        when,
        why,
        mend,
    }
}

#[rustfmt::skip]
const CONFLICTS: &[Conflict] = &[
    conflict(ALWAYS, &[HasSeveral("PreemptMode", MODES)], "there can be only one mode", KeepFirst(MODES)),
    conflict(ALWAYS, &[Has("PreemptMode", MODES), Lacks("PreemptType", PREEMPTORS)],
        "this mode needs a PreemptType", Drop(MODES)),
    conflict(ALWAYS, &[Has("PreemptMode", "SUSPEND ON"), Lacks("PreemptMode", "GANG")],
        "SUSPEND needs GANG", Add("PreemptMode", "GANG")),
    conflict(ALWAYS, &[Has("PreemptMode", "WITHIN PRIORITY"), Has("PreemptMode", "GANG")],
        "WITHIN and PRIORITY do not go with GANG", Drop("WITHIN PRIORITY")),
    conflict(ALWAYS, &[Has("PreemptType", PREEMPTORS), Lacks("PreemptMode", MODES)],
        "this needs a PreemptMode for the whole cluster",
        Say("add one, such as CANCEL, and PreemptMode=OFF on each partition or QOS that has none")),

    conflict(ALWAYS, &[HasSeveral("SelectTypeParameters", UNITS_AND_MEMORY)],
        "there can be only one of CR_CPU, CR_Core, CR_Socket, CR_Memory and their pairs", KeepFirst(UNITS_AND_MEMORY)),
    conflict(until("23.11.0"), &[Has("SelectTypeParameters", UNITS), Absent("SelectType"), Whole],
        "the default, select/linear, takes no unit", Set("SelectType", "select/cons_tres")),
    conflict(ALWAYS, &[Has("SelectTypeParameters", UNITS), Has("SelectType", "select/linear")],
        "select/linear takes no unit", Drop(UNITS)),
    conflict(ALWAYS, &[Present("SelectTypeParameters"), Lacks("SelectTypeParameters", UNITS),
        Has("SelectType", "select/cons_res select/cons_tres")],
        "this SelectType needs CR_CPU, CR_Core or CR_Socket", Say("write CR_Core_Memory as its only unit")),
    conflict(since("23.11.0"), &[Present("SelectTypeParameters"), Lacks("SelectTypeParameters", UNITS),
        Absent("SelectType"), Whole],
        "the default, select/cons_tres, needs CR_CPU, CR_Core or CR_Socket", Say("write CR_Core_Memory as its only unit")),
    conflict(since("20.11.0"), &[Has("SelectTypeParameters", "CR_ONE_TASK_PER_CORE"),
        Has("SelectTypeParameters", "CR_CPU CR_CPU_Memory")],
        "CR_ONE_TASK_PER_CORE does not go with CR_CPU", Drop("CR_ONE_TASK_PER_CORE")),
    conflict(since("24.05.0"), &[Has("TopologyPlugin", "topology/tree"), Has("SelectType", "select/linear")],
        "select/linear does not go with a tree", Remove),
    conflict(ALWAYS, &[Present("MaxNodeCount"), Has("SelectType", "select/linear select/cons_res")],
        "this needs select/cons_tres", Remove),
    conflict(since("19.05.0"), &[Has("GresTypes", "mps"), Lacks("GresTypes", "gpu")],
        "mps needs gpu", Add("GresTypes", "gpu")),
    conflict(since("22.05.0"), &[Has("GresTypes", "shard"), Lacks("GresTypes", "gpu")],
        "shard needs gpu", Add("GresTypes", "gpu")),
    conflict(since("19.05.0"), &[Has("GresTypes", "mps"), Has("SelectType", "select/linear select/cons_res")],
        "mps needs select/cons_tres", Drop("mps")),
    conflict(since("22.05.0"), &[Has("GresTypes", "shard"), Has("SelectType", "select/linear select/cons_res")],
        "shard needs select/cons_tres", Drop("shard")),
    conflict(until("23.11.0"), &[Has("RoutePlugin", "route/topology"), Lacks("TopologyPlugin", "topology/tree")],
        "this needs topology/tree", Remove),

    conflict(ALWAYS, &[HasSeveral("TaskPluginParam", LEVELS)], "there can be only one level", KeepFirst(LEVELS)),
    conflict(ALWAYS, &[Has("TaskPluginParam", "OOMKillStep SlurmdSpecOverride"), Lacks("TaskPlugin", "task/cgroup cgroup")],
        "this needs task/cgroup", Drop("OOMKillStep SlurmdSpecOverride")),
    conflict(ALWAYS, &[HasSeveral("TaskPluginParam", "SlurmdOffSpec SlurmdSpecOverride")],
        "these two exclude each other", Drop("SlurmdSpecOverride")),
    conflict(since("18.08.0"), &[Has("PrologFlags", "NoHold"), Has("PrologFlags", CONTAINING)],
        "NoHold does not go with Contain or X11", Drop("NoHold")),
    conflict(since("23.02.0"), &[Present("PrologSlurmctld"), Lacks("PrologSlurmctld", "/")],
        "this is no absolute path", Say("write the whole path")),
    conflict(since("23.02.0"), &[Present("EpilogSlurmctld"), Lacks("EpilogSlurmctld", "/")],
        "this is no absolute path", Say("write the whole path")),
    conflict(since("19.05.0"), &[Has("PrologFlags", "X11"), Has("ProctrackType", "proctrack/linuxproc")],
        "X11 does not go with proctrack/linuxproc", Set("ProctrackType", "proctrack/cgroup")),
    conflict(since("21.08.0"), &[Has("JobContainerType", "job_container/tmpfs"), Lacks("PrologFlags", CONTAINING)],
        "this needs an extern step", Add("PrologFlags", "Contain")),
    conflict(ALWAYS, &[Has("NamespaceType", "namespace/tmpfs namespace/linux"), Lacks("PrologFlags", CONTAINING)],
        "this needs an extern step", Add("PrologFlags", "Contain")),
    conflict(since("24.05.0"), &[Has("SlurmctldParameters", "enable_stepmgr"), Lacks("PrologFlags", CONTAINING)],
        "enable_stepmgr needs an extern step", Add("PrologFlags", "Contain")),
    conflict(since("21.08.0"), &[HasSeveral("LaunchParameters", "enable_nss_slurm disable_send_gids")],
        "these two exclude each other", Drop("disable_send_gids")),

    conflict(since("22.05.0"), &[HasSeveral("JobAcctGatherParams", "UsePss NoShared")],
        "these two exclude each other", Drop("NoShared")),
    conflict(since("19.05.0"), &[Has("JobAcctGatherParams", "OverMemoryKill"), Has("TaskPlugin", "task/cgroup cgroup"),
        InCgroupConf("ConstrainRAMSpace")],
        "cgroup.conf limits memory already", Drop("OverMemoryKill")),
    conflict(since("21.08.0"), &[Has("AccountingStorageTRES", "bb/ gres/ ic/ license/"),
        Lacks("AccountingStorageType", "accounting_storage/slurmdbd"), Whole],
        "further TRES need a database", Set("AccountingStorageType", "accounting_storage/slurmdbd")),
    conflict(since("19.05.0"), &[Has("SchedulerParameters", "max_job_bf"), Lacks("SchedulerParameters", "bf_max_job_test"),
        Lacks("SchedulerType", "sched/builtin")],
        "max_job_bf is obsolete since Slurm 19.05", Say("write bf_max_job_test in its place")),
    conflict(between("23.11.0", "25.11.0"), &[Has("PriorityFlags", "DEPTH_OBLIVIOUS NO_FAIR_TREE"),
        Lacks("PriorityType", "priority/basic"), Lacks("AccountingStorageType", "accounting_storage/slurmdbd"), Whole],
        "slurmctld dies on this without a database", Drop("DEPTH_OBLIVIOUS NO_FAIR_TREE")),
    conflict(ALWAYS, &[NoTime("PriorityDecayHalfLife"), Absent("PriorityUsageResetPeriod")],
        "usage must decay or be reset", Set("PriorityUsageResetPeriod", "NONE")),
    conflict(ALWAYS, &[Present("MCSParameters"), Absent("MCSPlugin")], "this needs an MCSPlugin", Remove),
    conflict(ALWAYS, &[Has("MCSPlugin", "mcs/group"), Absent("MCSParameters")],
        "this needs the groups", Say("list them in MCSParameters")),
    conflict(ALWAYS, &[Present("SlurmSchedLogLevel"), Lacks("SlurmSchedLogLevel", "0"), Absent("SlurmSchedLogFile"), Whole],
        "this needs a SlurmSchedLogFile", Remove),
    conflict(since("20.11.0"), &[Has("CommunicationParameters", "DisableIPv4"), Lacks("CommunicationParameters", "EnableIPv6")],
        "no protocol is left", Add("CommunicationParameters", "EnableIPv6")),
    conflict(since("26.05.0"), &[Has("HealthCheckNodeState", "START_ONLY REBOOT_ONLY"),
        Has("HealthCheckNodeState", "ALLOC ANY CYCLE IDLE MIXED NONDRAINED_IDLE")],
        "START_ONLY and REBOOT_ONLY go with no other word", Drop("START_ONLY REBOOT_ONLY")),

    conflict(since("21.08.0"), &[Below("FirstJobId", 1)], "job ids start at 1", Remove),
    conflict(ALWAYS, &[Below("MaxJobCount", 1)], "this allows no job", Remove),
    conflict(ALWAYS, &[Below("MaxStepCount", 1)], "this allows no step", Remove),
    conflict(ALWAYS, &[Below("MaxDBDMsgs", 10_000)], "the least is 10000", Remove),
];

/// Mends the cluster's entries in place, and says what was wrong with them.
pub fn mend(cluster: &mut Entries, cgroup: Option<&Entries>, release: Release) -> Vec<FatalLine> {
    let mut fatal = Vec::new();
    for conflict in CONFLICTS {
        let holds = |test: &Test| test.holds(cluster, cgroup);
        if release.is_within(conflict.span)
            && conflict.when.iter().all(holds)
            && let Some(blamed) = cluster.get(conflict.when[0].key()).cloned()
        {
            let advice = conflict.mend.apply(&blamed, cluster, release);
            fatal.push(FatalLine::new(&blamed, conflict.why, advice));
        }
    }
    let number = |key| cluster.get(key).and_then(|entry| entry.count().ok());
    if let Some(last) = number("MaxJobId")
        && number("FirstJobId").unwrap_or(1) > last
        && let Some(blamed) = cluster.get("MaxJobId").cloned()
    {
        let advice = Remove.apply(&blamed, cluster, release);
        fatal.push(FatalLine::new(&blamed, "this is below FirstJobId", advice));
    }
    fatal
}

/// Whether a word of a value, such as `bf_window=60`, is one of `names`.
fn is_named(word: &str, names: &str) -> bool {
    let name = word.split('=').next().unwrap_or(word);
    let prefix = word.split_inclusive('/').next().unwrap_or(word);
    is_among(name, names) || is_among(prefix, names)
}

impl Test {
    fn key(self) -> &'static str {
        match self {
            Has(key, _) | Lacks(key, _) | HasSeveral(key, _) | Below(key, _) => key,
            Present(key) | Absent(key) | NoTime(key) | InCgroupConf(key) => key,
            Whole => "ClusterName",
        }
    }

    fn holds(self, cluster: &Entries, cgroup: Option<&Entries>) -> bool {
        let entry = cluster.get(self.key());
        let count = |names| {
            let words = entry.into_iter().flat_map(Entry::words);
            words.filter(|word| is_named(word, names)).count()
        };
        match self {
            Has(_, names) => count(names) > 0,
            Lacks(_, names) => count(names) == 0,
            HasSeveral(_, names) => count(names) > 1,
            Present(_) | Whole => entry.is_some(),
            Absent(_) => entry.is_none(),
            Below(_, least) => {
                entry.is_some_and(|entry| entry.count().is_ok_and(|number| number < least))
            }
            NoTime(_) => {
                entry.is_some_and(|entry| entry.limit() == Ok(Limit::Finite(Duration::ZERO)))
            }
            InCgroupConf(key) => {
                cgroup.is_some_and(|entries| entries.yes_or(key, false) == Ok(true))
            }
        }
    }
}

impl Mend {
    /// Returns the advice that it has followed.
    fn apply(self, blamed: &Entry, cluster: &mut Entries, release: Release) -> String {
        let named = |names| blamed.words().filter(move |word| is_named(word, names));
        match self {
            Say(advice) => advice.into(),
            Remove => {
                cluster.push(blamed.with(blamed.key, ""));
                REMOVE_IT.into()
            }
            Drop(names) => take_out(blamed, named(names).collect(), cluster),
            KeepFirst(names) => take_out(blamed, named(names).skip(1).collect(), cluster),
            Add(key, word) => {
                cluster.add_word(blamed.with(key, word));
                format!("add {word} to {key}")
            }
            Set(key, value) => {
                let mut entry = blamed.with(key, value);
                // An old release may have another name for it.
                values::mend_words("cluster", &mut entry, release);
                let advice = format!("write {}", entry.quoted());
                cluster.push(entry);
                advice
            }
        }
    }
}

fn take_out(entry: &Entry, unwanted: Vec<&str>, cluster: &mut Entries) -> String {
    let kept: Vec<&str> = entry
        .words()
        .filter(|word| !unwanted.contains(word))
        .collect();
    let mended = entry.with(entry.key, &kept.join(","));
    let advice = if kept.is_empty() {
        REMOVE_IT.into()
    } else {
        format!("write {}={}", mended.key, mended.value)
    };
    cluster.push(mended);
    advice
}
