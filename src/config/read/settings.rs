//! The cluster-wide keys of slurm.conf and cgroup.conf, with each release's defaults.

use std::time::Duration;

use crate::base::InputError;
use crate::base::units::Limit;
use crate::config::entry::{Entries, Entry};
use crate::config::settings::PrivateData;
use crate::config::survey::Survey;
use crate::config::*;
use crate::config::{Billing, FairShare};
use crate::release::{Release, rules};
use crate::topology::SocketBy;

const SECOND: Duration = Duration::from_secs(1);
const LOG_LEVELS: [&str; 10] = [
    "quiet", "fatal", "error", "info", "verbose", "debug", "debug2", "debug3", "debug4", "debug5",
];

/// The cluster-wide settings that shape nodes.
#[derive(Clone, Copy)]
pub struct NodeOptions {
    pub socket_by: SocketBy,
    pub uses_efficiency_cores: bool,
    pub spec_cores_first: bool,
    /// Slurm needs a `ClusterName`, so a file without one is part of a larger whole.
    pub fragment: bool,
}

/// The cluster's entries, and the words of those that are lists.
struct Keys<'a> {
    conf: &'a Entries,
    lists: Vec<(&'static str, Entries)>,
    none: Entries,
}

impl Keys<'_> {
    fn words(&self, key: &str) -> &Entries {
        self.lists
            .iter()
            .find(|(name, _)| *name == key)
            .map_or(&self.none, |(_, words)| words)
    }

    fn any(&self, key: &str, words: &[&str]) -> bool {
        words.iter().any(|word| self.words(key).has(word))
    }

    fn choice<T: Copy>(&self, key: &str, choices: &[(&str, T)]) -> Result<Option<T>, InputError> {
        self.conf
            .read(key, |entry| entry.choose(&entry.value, choices))
    }
}

pub fn read(
    conf: &Entries,
    cgroup: Option<&Entries>,
    survey: &mut Survey,
) -> Result<(Settings, NodeOptions), InputError> {
    let mut keys = Keys {
        conf,
        lists: Vec::new(),
        none: Entries::default(),
    };
    for vocabulary in keys::LISTS {
        if let Some(list) = conf.get(vocabulary.scope) {
            keys.lists
                .push((vocabulary.scope, survey.admit_words(vocabulary, list)?));
        }
    }
    let task = task(&keys)?;
    let contain = keys.any("PrologFlags", &["Contain", "X11", "RunInJob"]);
    let settings = Settings {
        cluster_name: conf
            .text("ClusterName")
            .map_or("dryrack".into(), |name| name.to_lowercase()),
        select: select(&keys, survey.release)?,
        timers: timers(&keys, survey)?,
        scheduler: scheduler(&keys, survey)?,
        priority: priority(&keys, survey)?,
        preempt: preempt(&keys)?,
        enforce: enforce(&keys)?,
        cgroup: cgroup
            .map(|entries| constraints(entries, &task))
            .transpose()?,
        task,
        default_memory: memory(conf, "DefMemPerNode", "DefMemPerCPU")?,
        max_memory: memory(conf, "MaxMemPerNode", "MaxMemPerCPU")?,
        job_defaults: JobDefaults {
            cpus_per_gpu: conf
                .read("DefCpuPerGPU", Entry::short)?
                .filter(|&cpus| cpus > 0),
            memory_per_gpu: conf.read("DefMemPerGPU", Entry::memory)?.flatten(),
        },
        gres_types: conf.list("GresTypes"),
        accounted_tres: conf
            .list("AccountingStorageTRES")
            .into_iter()
            .filter(|tres| tres.starts_with("gres/") || tres.starts_with("license/"))
            .collect(),
        licenses: conf.read("Licenses", licenses)?.unwrap_or_default(),
        first_job_id: conf
            .read("FirstJobId", |entry| entry.number(0x03ff_ffff))?
            .unwrap_or(1)
            .max(1) as u32,
        max_job_count: conf.count_or("MaxJobCount", 10_000)?,
        max_array_size: conf.count_or("MaxArraySize", 1001)?.min(4_000_001),
        max_tasks_per_node: conf.count_or("MaxTasksPerNode", 512)?,
        allow_spec_resources_usage: conf.yes_or("AllowSpecResourcesUsage", false)?,
        stores_job_comment: keys.any("AccountingStoreFlags", &["job_comment"]),
        job_requeue: conf.count_or("JobRequeue", 1)? > 0,
        disable_root_jobs: conf.yes_or("DisableRootJobs", false)?,
        private: private_data(conf),
        job_file_append: conf.count_or("JobFileAppend", 0)? > 0,
        kill_on_bad_exit: conf.count_or("KillOnBadExit", 0)? > 0,
        tracks_by_cgroup: conf
            .text("ProctrackType")
            .is_some_and(|name| name == "proctrack/cgroup"),
        return_to_service: conf.count_or("ReturnToService", 0)?.min(2) as u8,
        all_partitions: keys.any("JobSubmitPlugins", &["all_partitions"]),
        contain,
        prolog_at_alloc: contain
            || keys.any(
                "PrologFlags",
                &["Alloc", "DeferBatch", "ForceRequeueOnFail", "NoHold"],
            ),
        prolog: conf.text("Prolog"),
        epilog: conf.text("Epilog"),
        prolog_slurmctld: conf.text("PrologSlurmctld"),
        use_interactive_step: keys.any("LaunchParameters", &["use_interactive_step"]),
        interactive_step_options: conf
            .text("InteractiveStepOptions")
            .unwrap_or_else(|| "--interactive --preserve-env --pty $SHELL".into()),
        salloc_default_command: conf.text("SallocDefaultCommand"),
        debug_flags: conf.list("DebugFlags"),
        slurmctld_debug: conf.get("SlurmctldDebug").map_or("info".into(), log_level),
        written: conf
            .iter()
            .map(|entry| (entry.key.into(), entry.value.clone()))
            .collect(),
    };
    Ok((settings, node_options(&keys, survey.release)))
}

/// Slurm looks for the start of each word, anywhere in the value.
fn private_data(conf: &Entries) -> PrivateData {
    let value = conf.text("PrivateData").unwrap_or_default().to_lowercase();
    let has = |word| value.contains(word) || value.contains("all");
    PrivateData {
        jobs: has("job"),
        reservations: has("reservation"),
        usage: has("usage"),
    }
}

fn node_options(keys: &Keys, release: Release) -> NodeOptions {
    let socket_by = [
        ("l3cache_as_socket", SocketBy::L3),
        ("numa_node_as_socket", SocketBy::Numa),
    ]
    .into_iter()
    .find_map(|(word, socket_by)| keys.any("SlurmdParameters", &[word]).then_some(socket_by));
    NodeOptions {
        socket_by: socket_by.unwrap_or_default(),
        uses_efficiency_cores: !release.has(rules::EFFICIENCY_CORES_LEFT_OUT)
            || keys.any("SlurmdParameters", &["allow_ecores"]),
        spec_cores_first: keys.any("SchedulerParameters", &["spec_cores_first"]),
        fragment: !keys.conf.has("ClusterName"),
    }
}

fn log_level(entry: &Entry) -> String {
    entry
        .value
        .parse()
        .map_or(entry.value.to_lowercase(), |level: usize| {
            LOG_LEVELS[level.min(9)].into()
        })
}

/// Of the two keys, the one for a node wins.
fn memory(conf: &Entries, per_node: &str, per_cpu: &str) -> Result<Option<Memory>, InputError> {
    let per_node = conf
        .read(per_node, Entry::memory)?
        .flatten()
        .map(Memory::PerNode);
    Ok(per_node.or(conf
        .read(per_cpu, Entry::memory)?
        .flatten()
        .map(Memory::PerCpu)))
}

fn licenses(entry: &Entry) -> Result<Vec<(String, u32)>, InputError> {
    let license = |word: &str| {
        let (name, count) = word.split_once([':', '*']).unwrap_or((word, "1"));
        Ok((
            name.to_owned(),
            count
                .parse()
                .map_err(|_| entry.invalid(format_args!("`{count}` is not a count")))?,
        ))
    };
    entry
        .words()
        .flat_map(|word| word.split(';'))
        .map(license)
        .collect()
}

fn select(keys: &Keys, release: Release) -> Result<Select, InputError> {
    let has = |words: &[&str]| keys.any("SelectTypeParameters", words);
    let unit = [
        (Unit::Socket, ["CR_Socket", "CR_Socket_Memory"]),
        (Unit::Core, ["CR_Core", "CR_Core_Memory"]),
        (Unit::Cpu, ["CR_CPU", "CR_CPU_Memory"]),
    ]
    .into_iter()
    .find_map(|(unit, words)| has(&words).then_some(unit));
    let plugins = [
        "cons_tres",
        "cons_res",
        "linear",
        "cray",
        "cray_aries",
        "serial",
        "alps",
        "bluegene",
    ];
    let plugin = keys.conf.read("SelectType", |entry| {
        entry.choose(
            entry.value.rsplit('/').next().unwrap_or_default(),
            &plugins.map(|name| (name, name)),
        )
    })?;
    // `select/linear` refuses to start with a unit, so such a file means the other default.
    let shares_by_default = release.has(rules::CONS_TRES_BY_DEFAULT) || unit.is_some();
    let name = plugin.unwrap_or(if shares_by_default {
        "cons_tres"
    } else {
        "linear"
    });
    let plugin = format!("select/{name}");
    let cray = name.starts_with("cray");
    let whole_nodes = match name {
        "cons_tres" | "cons_res" | "serial" => false,
        _ => !(cray && has(&["other_cons_res", "other_cons_tres"])),
    };
    let counts_memory = has(&[
        "CR_Memory",
        "CR_CPU_Memory",
        "CR_Core_Memory",
        "CR_Socket_Memory",
    ]);
    Ok(Select {
        plugin,
        whole_nodes,
        cray,
        unit: unit.unwrap_or_default(),
        tracks_memory: counts_memory || unit.is_none() && !whole_nodes,
        one_task_per_core: has(&["CR_ONE_TASK_PER_CORE"]),
        block_by_default: has(&["CR_CORE_DEFAULT_DIST_BLOCK"]),
        pack_nodes: has(&["CR_Pack_Nodes"]),
        least_loaded: has(&["CR_LLN"]),
    })
}

fn task(keys: &Keys) -> Result<Task, InputError> {
    let levels = [
        ("None", Level::None),
        ("Threads", Level::Threads),
        ("Cores", Level::Cores),
        ("Sockets", Level::Sockets),
    ];
    let words = keys.words("TaskPluginParam");
    Ok(Task {
        affinity: keys.any("TaskPlugin", &["affinity"]),
        cgroup: keys.any("TaskPlugin", &["cgroup"]),
        level: levels
            .into_iter()
            .find_map(|(word, level)| words.has(word).then_some(level)),
        autobind: words.read("Autobind", |entry| entry.choose(&entry.value, &levels))?,
        verbose: words.has("Verbose"),
    })
}

/// Only `task/cgroup` constrains anything.
fn constraints(entries: &Entries, task: &Task) -> Result<Cgroup, InputError> {
    let active = task.cgroup;
    let percent = |entry: &Entry| {
        let number = entry
            .value
            .parse()
            .ok()
            .filter(|percent| (0.0..=1e6).contains(percent));
        number.ok_or_else(|| entry.invalid("not a percentage, such as 100 or 101.5"))
    };
    Ok(Cgroup {
        constrain_cores: entries.yes_or("ConstrainCores", false)? && active,
        constrain_devices: entries.yes_or("ConstrainDevices", false)? && active,
        constrain_ram: entries.yes_or("ConstrainRAMSpace", false)? && active,
        allowed_ram_percent: entries.read("AllowedRAMSpace", percent)?.unwrap_or(100.0),
    })
}

fn timers(keys: &Keys, survey: &Survey) -> Result<Timers, InputError> {
    let conf = keys.conf;
    let message_timeout = conf.seconds_or("MessageTimeout", 10)?.max(SECOND);
    let follows = survey
        .release
        .has(rules::UNKILLABLE_TIMEOUT_FOLLOWS_MESSAGE_TIMEOUT);
    let unkillable = if follows {
        (5 * message_timeout.as_secs()).max(60)
    } else {
        60
    };
    let credential_life = keys
        .words("AuthInfo")
        .seconds_or("cred_expire", 120)?
        .as_secs();
    Ok(Timers {
        kill_wait: conf.seconds_or("KillWait", 30)?,
        unkillable_step_timeout: conf.seconds_or("UnkillableStepTimeout", unkillable)?,
        message_timeout,
        slurmd_timeout: conf.seconds_or("SlurmdTimeout", 300)?,
        slurmctld_timeout: conf.seconds_or("SlurmctldTimeout", 120)?,
        complete_wait: conf.seconds_or("CompleteWait", 0)?,
        min_job_age: conf.seconds_or("MinJobAge", 300)?,
        over_time_limit: conf
            .read("OverTimeLimit", Entry::limit)?
            .unwrap_or(Limit::Finite(Duration::ZERO)),
        requeue_delay: keys
            .words("SchedulerParameters")
            .seconds_or("requeue_delay", credential_life)?
            + SECOND,
    })
}

fn scheduler(keys: &Keys, survey: &mut Survey) -> Result<Scheduler, InputError> {
    let words = keys.words("SchedulerParameters");
    let plugins = [
        ("sched/backfill", Policy::Backfill),
        ("sched/builtin", Policy::Fifo),
        ("sched/hold", Policy::Fifo),
    ];
    let policy = keys.choice("SchedulerType", &plugins)?.unwrap_or_default();
    let turned_off = |word| words.get(word).filter(|entry| entry.is_unlimited());
    let default_depth = if survey.release.has(rules::BACKFILL_TESTS_500_JOBS) {
        500
    } else {
        100
    };
    // Slurm reads these loosely, and falls back on the default where it finds nothing that it can use.
    let mut number = |word: &str, least: u32, default: u32| {
        let Some(entry) = words.get(word).filter(|entry| !entry.is_unlimited()) else {
            return default;
        };
        let digits = entry
            .value
            .split(|c: char| !c.is_ascii_digit())
            .next()
            .unwrap_or_default();
        let number = digits
            .parse()
            .ok()
            .filter(|&number| number >= least)
            .unwrap_or(default);
        if number.to_string() != entry.value {
            survey.warn_at(entry, format_args!("counts as {number}"));
        }
        number
    };
    let old_depth = number("max_job_bf", 1, default_depth);
    Ok(Scheduler {
        policy: if turned_off("bf_interval").is_some() {
            Policy::Fifo
        } else {
            policy
        },
        batch_sched_delay: SECOND * number("batch_sched_delay", 0, 3),
        sched_interval: SECOND * number("sched_interval", 0, 60).max(1),
        default_queue_depth: number("default_queue_depth", 0, 100),
        bf_interval: SECOND * number("bf_interval", 1, 30),
        bf_window: SECOND * 60 * number("bf_window", 1, 1440),
        bf_resolution: SECOND * number("bf_resolution", 1, 60),
        bf_max_job_test: number("bf_max_job_test", 1, old_depth),
        bf_max_job_user: number("bf_max_job_user", 0, 0),
        bf_max_job_part: number("bf_max_job_part", 0, 0),
        bf_max_job_start: number("bf_max_job_start", 0, 0),
        enable_user_top: words.has("enable_user_top"),
        kill_invalid_depend: words.has("kill_invalid_depend")
            || keys.any("DependencyParameters", &["kill_invalid_depend"]),
        nohold_on_prolog_fail: words.has("nohold_on_prolog_fail"),
        time_slice: keys
            .conf
            .seconds_or("SchedulerTimeSlice", 30)?
            .max(5 * SECOND),
        step_retry_count: number("step_retry_count", 1, 8),
        step_retry_time: SECOND * number("step_retry_time", 1, 60),
    })
}

fn priority(keys: &Keys, survey: &Survey) -> Result<Priority, InputError> {
    let conf = keys.conf;
    let plugins = [("priority/basic", false), ("priority/multifactor", true)];
    let minutes = |key, default: u64| -> Result<Duration, InputError> {
        let written = conf
            .read(key, Entry::limit)?
            .and_then(|limit| limit.whole_minutes().finite());
        Ok(written
            .filter(|span| !span.is_zero())
            .unwrap_or(Duration::from_secs(60 * default)))
    };
    Ok(Priority {
        multifactor: keys
            .choice("PriorityType", &plugins)?
            .unwrap_or(survey.release.has(rules::MULTIFACTOR_BY_DEFAULT)),
        weight_age: conf.count_or("PriorityWeightAge", 0)?,
        weight_assoc: conf.count_or("PriorityWeightAssoc", 0)?,
        weight_tres: conf
            .read("PriorityWeightTRES", Entry::tres_weights)?
            .unwrap_or_default(),
        weight_fairshare: conf.count_or("PriorityWeightFairshare", 0)?,
        weight_job_size: conf.count_or("PriorityWeightJobSize", 0)?,
        weight_partition: conf.count_or("PriorityWeightPartition", 0)?,
        weight_qos: conf.count_or("PriorityWeightQOS", 0)?,
        favor_small: conf.yes_or("PriorityFavorSmall", false)?,
        max_age: minutes("PriorityMaxAge", 7 * 24 * 60)?,
        calc_period: minutes("PriorityCalcPeriod", 5)?,
        decay_half_life: match conf.read("PriorityDecayHalfLife", Entry::limit)? {
            Some(written) => written.whole_minutes().finite().unwrap_or_default(),
            None => Duration::from_secs(7 * 24 * 60 * 60),
        },
        fair_share: if keys.any("PriorityFlags", &["NO_FAIR_TREE", "DEPTH_OBLIVIOUS"]) {
            FairShare::Classic
        } else {
            FairShare::FairTree
        },
        billing: if keys.any("PriorityFlags", &["MAX_TRES"]) {
            Billing::Largest
        } else {
            Billing::Sum
        },
    })
}

fn preempt(keys: &Keys) -> Result<Preempt, InputError> {
    let plugins = [
        ("preempt/none", PreemptType::None),
        ("preempt/partition_prio", PreemptType::Partition),
        ("preempt/qos", PreemptType::Qos),
    ];
    let by = keys.choice("PreemptType", &plugins)?.unwrap_or_default();
    let written = keys.conf.get("PreemptMode");
    let gang =
        written.is_some_and(|entry| entry.words().any(|word| word.eq_ignore_ascii_case("GANG")));
    let mode = keys
        .conf
        .read("PreemptMode", Entry::preempt_mode)?
        .flatten()
        .unwrap_or_default();
    let has_option = |old: &str, new: &str| {
        keys.any("SchedulerParameters", &[old]) || keys.any("PreemptParameters", &[new])
    };
    let exempt_time = keys
        .conf
        .read("PreemptExemptTime", Entry::limit)?
        .and_then(Limit::finite);
    Ok(Preempt {
        by,
        mode,
        gang,
        exempt_time: exempt_time.filter(|span| !span.is_zero()),
        strict_order: has_option("preempt_strict_order", "strict_order"),
        youngest_first: has_option("preempt_youngest_first", "youngest_first"),
    })
}

fn enforce(keys: &Keys) -> Result<Enforce, InputError> {
    let has = |words: &[&str]| keys.any("AccountingStorageEnforce", words);
    let limits = has(&["limits", "safe", "all", "2"]);
    let qos = has(&["qos", "all"]);
    let no = PartLimits::No;
    let any = PartLimits::Any;
    let choices = [
        ("NO", no),
        ("ANY", any),
        ("ALL", PartLimits::All),
        ("YES", any),
        ("TRUE", any),
        ("1", any),
        ("UP", any),
        ("DOWN", no),
        ("FALSE", no),
        ("0", no),
    ];
    Ok(Enforce {
        safe: has(&["safe", "all"]),
        associations: limits || qos || has(&["associations", "wckeys", "1"]),
        limits,
        qos,
        partition_limits: keys
            .choice("EnforcePartLimits", &choices)?
            .unwrap_or_default(),
    })
}
