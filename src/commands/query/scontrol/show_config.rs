//! `scontrol show config`: the settings that are emulated, and all others that the site wrote.

use std::time::Duration;

use itertools::Itertools;

use super::super::Outcome;
use super::super::node::preempt_mode;
use super::super::view::{View, clock_or, minutes, or, or_null, shown, written};
use super::page::Page;
use super::show_partition::{job_defaults, memory_settings};
use crate::base::Time;
use crate::base::units::full_clock;
use crate::config::{Config, PartLimits, Policy, PreemptType};
use crate::release::rules;

type Pairs = Vec<(&'static str, String)>;

/// Shown as `(null)` unless the site wrote them.
const UNSET: [&str; 7] = [
    "AccountingStoreFlags",
    "JobSubmitPlugins",
    "LaunchParameters",
    "Licenses",
    "MpiDefault",
    "SchedulerParameters",
    "TaskPlugin",
];

/// Every cluster accounts for these.
const BUILT_IN_TRES: &str = "cpu,mem,energy,node,billing,fs/disk,vmem,pages";

pub fn config(view: &View, name: Option<&str>, page: &mut Page) -> Outcome {
    let settings = &view.config.settings;
    let unset = UNSET.map(|key| (key, shown(written(view.config, key), "(null)")));
    let known = [
        timers(view),
        scheduling(view),
        priority(view),
        accounting(view),
        general(view),
        unset.into(),
    ];
    let mut all = known
        .concat()
        .into_iter()
        .map(|(key, value)| (key.to_owned(), value))
        .collect_vec();
    all.extend(memory_settings(
        settings.default_memory,
        settings.max_memory,
    ));
    // The first of each key is kept, so what is emulated hides what was written.
    all.extend(settings.written.iter().rev().cloned());
    // Slurm lists a key with `_`, such as `BOOT_TIME`, after the others that begin alike.
    all.sort_by_cached_key(|(key, _)| key.to_lowercase().replace('_', "~"));
    all.dedup_by(|later, first| later.0.eq_ignore_ascii_case(&first.0));
    page.text = format!("Configuration data as of {}\n", view.date(view.now));
    for (key, value) in all {
        if name.is_none_or(|name| key.eq_ignore_ascii_case(name)) {
            page.text += &format!("{key:23} = {value}\n");
        }
    }
    page.text += &format!("\n{} is UP\n", controller(view.config));
    Ok(())
}

/// `Slurmctld(primary) at HOST`.
pub fn controller(config: &Config) -> String {
    let host = written(config, "SlurmctldHost")
        .or(written(config, "ControlMachine"))
        .unwrap_or("localhost");
    format!(
        "Slurmctld(primary) at {}",
        host.split('(').next().unwrap_or(host)
    )
}

fn timers(view: &View) -> Pairs {
    let settings = &view.config.settings;
    let timers = &settings.timers;
    let seconds = |span: Duration| format!("{} sec", span.as_secs());
    let over_time = clock_or(
        timers.over_time_limit,
        |seconds| minutes(seconds) + " min",
        "UNLIMITED",
    );
    let exempt_time = settings.preempt.exempt_time.unwrap_or_default();
    vec![
        ("BOOT_TIME", view.date(Time::ZERO)),
        ("CompleteWait", seconds(timers.complete_wait)),
        ("KillWait", seconds(timers.kill_wait)),
        ("MessageTimeout", seconds(timers.message_timeout)),
        ("MinJobAge", seconds(timers.min_job_age)),
        ("OverTimeLimit", over_time),
        ("PreemptExemptTime", full_clock(exempt_time.as_secs())),
        ("SchedulerTimeSlice", seconds(settings.scheduler.time_slice)),
        ("SlurmctldTimeout", seconds(timers.slurmctld_timeout)),
        ("SlurmdTimeout", seconds(timers.slurmd_timeout)),
        (
            "UnkillableStepTimeout",
            seconds(timers.unkillable_step_timeout),
        ),
    ]
}

fn scheduling(view: &View) -> Pairs {
    let settings = &view.config.settings;
    let preempt_type = match settings.preempt.by {
        PreemptType::None if view.has(rules::NO_PREEMPT_TYPE_IS_NULL) => "(null)",
        PreemptType::None => "preempt/none",
        PreemptType::Partition => "preempt/partition_prio",
        PreemptType::Qos => "preempt/qos",
    };
    let scheduler_type = match settings.scheduler.policy {
        Policy::Fifo => "sched/builtin",
        _ => "sched/backfill",
    };
    let select_parameters = written(view.config, "SelectTypeParameters").unwrap_or("NONE");
    vec![
        ("PreemptMode", preempt_mode(view.preemption())),
        ("PreemptType", preempt_type.into()),
        ("SchedulerType", scheduler_type.into()),
        ("SelectType", settings.select.plugin.clone()),
        ("SelectTypeParameters", select_parameters.to_uppercase()),
    ]
}

fn priority(view: &View) -> Pairs {
    let priority = &view.config.settings.priority;
    if !priority.multifactor {
        return vec![("PriorityType", "priority/basic".into())];
    }
    vec![
        ("PriorityType", "priority/multifactor".into()),
        (
            "PriorityCalcPeriod",
            full_clock(priority.calc_period.as_secs()),
        ),
        ("PriorityMaxAge", full_clock(priority.max_age.as_secs())),
        (
            "PriorityDecayHalfLife",
            full_clock(priority.decay_half_life.as_secs()),
        ),
        ("PriorityWeightAssoc", priority.weight_assoc.to_string()),
        ("PriorityWeightAge", priority.weight_age.to_string()),
        (
            "PriorityWeightFairShare",
            priority.weight_fairshare.to_string(),
        ),
        (
            "PriorityWeightJobSize",
            priority.weight_job_size.to_string(),
        ),
        (
            "PriorityWeightPartition",
            priority.weight_partition.to_string(),
        ),
        ("PriorityWeightQOS", priority.weight_qos.to_string()),
    ]
}

fn accounting(view: &View) -> Pairs {
    let settings = &view.config.settings;
    let enforce = &settings.enforce;
    let enforced = [
        ("associations", enforce.associations),
        ("limits", enforce.limits),
        ("qos", enforce.qos),
        ("safe", enforce.safe),
    ];
    let enforced = enforced
        .iter()
        .filter(|(_, is_on)| *is_on)
        .map(|(name, _)| name)
        .join(",");
    let added_tres = settings.accounted_tres.iter().map(String::as_str);
    let tres = [BUILT_IN_TRES].into_iter().chain(added_tres).join(",");
    let partition_limits = match enforce.partition_limits {
        PartLimits::No => "NO",
        PartLimits::Any => "ANY",
        PartLimits::All => "ALL",
    };
    vec![
        ("AccountingStorageEnforce", or(enforced, "none")),
        ("AccountingStorageTRES", tres),
        (
            "AccountingStorageType",
            "accounting_storage/slurmdbd".into(),
        ),
        ("EnforcePartLimits", partition_limits.into()),
    ]
}

fn general(view: &View) -> Pairs {
    let settings = &view.config.settings;
    let bit = |is_on: bool| u8::from(is_on).to_string();
    let prolog_flags = if settings.contain {
        "Alloc,Contain"
    } else if settings.prolog_at_alloc {
        "Alloc"
    } else {
        "(null)"
    };
    vec![
        ("ClusterName", settings.cluster_name.clone()),
        ("DebugFlags", or_null(view.records.log.flags.join(","))),
        ("FirstJobId", settings.first_job_id.to_string()),
        ("GresTypes", or_null(settings.gres_types.join(","))),
        (
            "InteractiveStepOptions",
            settings.interactive_step_options.clone(),
        ),
        ("JobDefaults", job_defaults(settings.job_defaults)),
        ("JobFileAppend", bit(settings.job_file_append)),
        ("JobRequeue", bit(settings.job_requeue)),
        ("KillOnBadExit", bit(settings.kill_on_bad_exit)),
        ("MaxArraySize", settings.max_array_size.to_string()),
        ("MaxJobCount", settings.max_job_count.to_string()),
        ("PrologFlags", prolog_flags.into()),
        ("ReturnToService", settings.return_to_service.to_string()),
        ("SlurmctldDebug", view.records.log.level.clone()),
        ("SLURM_VERSION", view.config.release.to_string()),
    ]
}
