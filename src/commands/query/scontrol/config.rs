//! `scontrol show config`: the settings that are emulated, and all others that the site wrote.

use std::time::Duration;

use super::super::Outcome;
use super::super::node::preempt_mode;
use super::super::view::{View, or, or_null, shown};
use super::cluster::{job_defaults, memory_setting, minutes};
use super::show::Page;
use crate::base::Time;
use crate::base::units::full_clock;
use crate::config::{Config, PartLimits, Policy, PreemptType};
use crate::release::rules;

fn written<'a>(config: &'a Config, key: &str) -> Option<&'a str> {
    config
        .settings
        .written
        .iter()
        .rev()
        .find(|(own, _)| own == key)
        .map(|(_, value)| value.as_str())
}

pub fn controller_line(config: &Config, is_up: bool) -> String {
    let host = written(config, "SlurmctldHost")
        .or(written(config, "ControlMachine"))
        .unwrap_or("localhost");
    format!(
        "Slurmctld(primary) at {} is {}",
        host.split('(').next().unwrap_or(host),
        if is_up { "UP" } else { "DOWN" }
    )
}

type Settings = Vec<(&'static str, String)>;

fn timers(view: &View) -> Settings {
    let settings = &view.config.settings;
    let (timers, seconds) = (&settings.timers, |span: Duration| {
        format!("{} sec", span.as_secs())
    });
    let over_time = minutes(timers.over_time_limit);
    vec![
        ("BOOT_TIME", view.date(Time::ZERO)),
        ("CompleteWait", seconds(timers.complete_wait)),
        ("KillWait", seconds(timers.kill_wait)),
        ("MessageTimeout", seconds(timers.message_timeout)),
        ("MinJobAge", seconds(timers.min_job_age)),
        (
            "OverTimeLimit",
            if timers.over_time_limit.finite().is_some() {
                over_time + " min"
            } else {
                over_time
            },
        ),
        (
            "PreemptExemptTime",
            full_clock(settings.preempt.exempt_time.unwrap_or_default().as_secs()),
        ),
        ("SchedulerTimeSlice", seconds(settings.scheduler.time_slice)),
        ("SlurmctldTimeout", seconds(timers.slurmctld_timeout)),
        ("SlurmdTimeout", seconds(timers.slurmd_timeout)),
        (
            "UnkillableStepTimeout",
            seconds(timers.unkillable_step_timeout),
        ),
    ]
}

fn scheduling(view: &View) -> Settings {
    let settings = &view.config.settings;
    let priority = &settings.priority;
    let preempt = match settings.preempt.by {
        PreemptType::None if view.has(rules::FIELDS_OF_23_11) => "(null)",
        PreemptType::None => "preempt/none",
        PreemptType::Partition => "preempt/partition_prio",
        PreemptType::Qos => "preempt/qos",
    };
    let mut all = vec![
        ("PreemptMode", preempt_mode(view, None)),
        ("PreemptType", preempt.into()),
        (
            "PriorityType",
            if priority.multifactor {
                "priority/multifactor"
            } else {
                "priority/basic"
            }
            .into(),
        ),
        (
            "SchedulerType",
            if settings.scheduler.policy == Policy::Fifo {
                "sched/builtin"
            } else {
                "sched/backfill"
            }
            .into(),
        ),
        ("SelectType", settings.select.plugin.clone()),
        (
            "SelectTypeParameters",
            written(view.config, "SelectTypeParameters")
                .unwrap_or("NONE")
                .to_uppercase(),
        ),
    ];
    let weights = [
        (
            "PriorityCalcPeriod",
            full_clock(priority.calc_period.as_secs()),
        ),
        ("PriorityMaxAge", full_clock(priority.max_age.as_secs())),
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
    ];
    all.extend(weights.into_iter().filter(|_| priority.multifactor));
    all
}

fn general(view: &View) -> Settings {
    let (settings, records) = (&view.config.settings, view.records);
    let enforce = &settings.enforce;
    let enforced = [
        ("associations", enforce.associations),
        ("limits", enforce.limits),
        ("qos", enforce.qos),
    ];
    let enforced = itertools::join(
        enforced
            .iter()
            .filter(|(_, is_on)| *is_on)
            .map(|(name, _)| name),
        ",",
    );
    let tres = settings.accounted_tres.iter().fold(
        "cpu,mem,energy,node,billing,fs/disk,vmem,pages".to_owned(),
        |all, own| all + "," + own,
    );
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
        ("ClusterName", settings.cluster_name.clone()),
        ("DebugFlags", or_null(records.debug_flags.join(","))),
        ("EnforcePartLimits", partition_limits.into()),
        ("FirstJobId", settings.first_job_id.to_string()),
        ("GresTypes", or_null(settings.gres_types.join(","))),
        (
            "InteractiveStepOptions",
            settings.interactive_step_options.clone(),
        ),
        ("JobDefaults", job_defaults(settings.job_defaults)),
        (
            "JobFileAppend",
            u8::from(settings.job_file_append).to_string(),
        ),
        ("JobRequeue", u8::from(settings.job_requeue).to_string()),
        (
            "KillOnBadExit",
            u8::from(settings.kill_on_bad_exit).to_string(),
        ),
        ("MaxArraySize", settings.max_array_size.to_string()),
        ("MaxJobCount", settings.max_job_count.to_string()),
        (
            "PrologFlags",
            if settings.contain {
                "Alloc,Contain"
            } else if settings.prolog_at_alloc {
                "Alloc"
            } else {
                "(null)"
            }
            .into(),
        ),
        ("ReturnToService", settings.return_to_service.to_string()),
        ("SlurmctldDebug", records.debug_level.clone()),
        ("SLURM_VERSION", view.config.release.to_string()),
    ]
}

/// Shown as `(null)` unless the site wrote them.
const UNSET: &str = "AccountingStoreFlags JobSubmitPlugins LaunchParameters Licenses MpiDefault SchedulerParameters TaskPlugin";

pub fn show(view: &View, name: Option<&str>, page: &mut Page) -> Outcome {
    let settings = &view.config.settings;
    let memory = [
        memory_setting("Def", settings.default_memory),
        memory_setting("Max", settings.max_memory),
    ];
    let unset = UNSET
        .split(' ')
        .map(|key| (key, shown(written(view.config, key), "(null)")));
    let known = [timers(view), scheduling(view), general(view)]
        .into_iter()
        .flatten()
        .chain(unset);
    let mut all: Vec<(String, String)> = known
        .map(|(key, value)| (key.into(), value))
        .chain(memory)
        .collect();
    all.extend(settings.written.iter().rev().cloned());
    all.sort_by_cached_key(|(key, _)| key.to_lowercase().replace('_', "~"));
    all.dedup_by(|later, first| later.0.eq_ignore_ascii_case(&first.0));
    page.text = format!("Configuration data as of {}\n", view.date(view.now));
    for (key, value) in all
        .iter()
        .filter(|(key, _)| name.is_none_or(|name| key.eq_ignore_ascii_case(name)))
    {
        page.text += &format!("{key:23} = {value}\n");
    }
    page.text += &format!("\n{}\n", controller_line(view.config, true));
    Ok(())
}
