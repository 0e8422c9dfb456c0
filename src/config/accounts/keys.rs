//! What can be set on a QOS, an account or a user. Values are kept as `sacctmgr show` prints them.

use std::collections::BTreeMap;
use std::time::Duration;

use itertools::Itertools;

use super::{Entity, Limits, Qos, Term, abbreviates};
use crate::base::units::{Limit, full_clock};
use crate::base::{SlurmError, Tres, TresOrder};
use crate::config::PreemptMode;

pub type Settings = BTreeMap<&'static str, String>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Kind {
    Count,
    Minutes,
    Seconds,
    Factor,
    Tres,
    QosList,
    Flags,
    Mode,
    Text,
}

#[derive(Clone, Copy, Debug)]
pub struct Key {
    pub name: &'static str,
    aliases: &'static str,
    kind: Kind,
    /// On what it can be set: `q` a QOS, `a` an account, `u` a user. In capitals where it changes nothing here.
    on: &'static str,
}

const fn key(name: &'static str, aliases: &'static str, kind: Kind, on: &'static str) -> Key {
    Key {
        name,
        aliases,
        kind,
        on,
    }
}

const KEYS: &[Key] = &[
    key("AdminLevel", "", Kind::Text, "u"),
    key("Comment", "", Kind::Text, "au"),
    key("DefaultAccount", "", Kind::Text, "u"),
    key("DefaultQOS", "DefQOS", Kind::QosList, "au"),
    key("Description", "", Kind::Text, "qa"),
    key("Fairshare", "Shares", Kind::Text, "AU"),
    key("Flags", "", Kind::Flags, "q"),
    key("GraceTime", "", Kind::Count, "q"),
    key("GrpJobs", "", Kind::Count, "qAu"),
    key("GrpJobsAccrue", "", Kind::Count, "QAU"),
    key("GrpSubmitJobs", "", Kind::Count, "qAu"),
    key("GrpTRES", "", Kind::Tres, "qAu"),
    key("GrpTRESMins", "", Kind::Tres, "QAU"),
    key("GrpTRESRunMins", "", Kind::Tres, "QAU"),
    key("GrpWall", "", Kind::Minutes, "QAU"),
    key("MaxJobs", "", Kind::Count, "au"),
    key("MaxJobsPerUser", "MaxJobsPU", Kind::Count, "q"),
    key("MaxJobsPerAccount", "MaxJobsPA", Kind::Count, "q"),
    key("MaxJobsAccrue", "", Kind::Count, "AU"),
    key("MaxJobsAccruePerUser", "MaxJobsAccruePU", Kind::Count, "Q"),
    key(
        "MaxJobsAccruePerAccount",
        "MaxJobsAccruePA",
        Kind::Count,
        "Q",
    ),
    key("MaxSubmitJobs", "", Kind::Count, "au"),
    key(
        "MaxSubmitJobsPerUser",
        "MaxSubmitJobsPU MaxSubmitPU",
        Kind::Count,
        "q",
    ),
    key(
        "MaxSubmitJobsPerAccount",
        "MaxSubmitJobsPA MaxSubmitPA",
        Kind::Count,
        "q",
    ),
    key("MaxTRESPerJob", "", Kind::Tres, "qau"),
    key("MaxTRESPerUser", "MaxTRESPU", Kind::Tres, "q"),
    key("MaxTRESPerAccount", "MaxTRESPA", Kind::Tres, "q"),
    key("MaxTRESPerNode", "MaxTRESPN", Kind::Tres, "QAU"),
    key("MaxTRESMinsPerJob", "", Kind::Tres, "qau"),
    key("MaxTRESRunMinsPerUser", "MaxTRESRunMinsPU", Kind::Tres, "Q"),
    key(
        "MaxTRESRunMinsPerAccount",
        "MaxTRESRunMinsPA",
        Kind::Tres,
        "Q",
    ),
    key("MaxWall", "MaxWallDurationPerJob", Kind::Minutes, "qau"),
    key("MinPrioThreshold", "", Kind::Count, "QAU"),
    key("MinTRESPerJob", "", Kind::Tres, "q"),
    key("Organization", "", Kind::Text, "a"),
    key("Parent", "ParentName", Kind::Text, "a"),
    key("Partition", "Partitions", Kind::Text, "U"),
    key("Priority", "", Kind::Count, "qAU"),
    key("Preempt", "", Kind::QosList, "q"),
    key("PreemptMode", "", Kind::Mode, "q"),
    key("PreemptExemptTime", "", Kind::Seconds, "q"),
    key("QOS", "QosLevel", Kind::QosList, "au"),
    key("UsageFactor", "", Kind::Factor, "Q"),
    key("UsageThreshold", "", Kind::Factor, "Q"),
    key("LimitFactor", "", Kind::Factor, "Q"),
];

/// Older names of one resource in a limit: `GrpCPUs=4` is `GrpTRES=cpu=4`.
const SINGLE_RESOURCES: [(&str, &str, &str); 11] = [
    ("GrpCPUs", "GrpTRES", "cpu"),
    ("GrpNodes", "GrpTRES", "node"),
    ("GrpMemory", "GrpTRES", "mem"),
    ("GrpCPUMins", "GrpTRESMins", "cpu"),
    ("GrpCPURunMins", "GrpTRESRunMins", "cpu"),
    ("MaxCPUsPerJob", "MaxTRESPerJob", "cpu"),
    ("MaxNodesPerJob", "MaxTRESPerJob", "node"),
    ("MaxCPUsPerUser", "MaxTRESPerUser", "cpu"),
    ("MaxNodesPerUser", "MaxTRESPerUser", "node"),
    ("MaxCPUMinsPerJob", "MaxTRESMinsPerJob", "cpu"),
    ("MinCPUsPerJob", "MinTRESPerJob", "cpu"),
];

const ENFORCED_FLAGS: [&str; 3] = ["DenyOnLimit", "OverPartQOS", "PartitionTimeLimit"];
const OTHER_FLAGS: &str = "EnforceUsageThreshold NoDecay NoReserve PartitionMaxNodes PartitionMinNodes Relative \
                           RequiresReservation UsageFactorSafe";

fn letter(entity: Entity) -> char {
    match entity {
        Entity::Qos => 'q',
        Entity::User => 'u',
        _ => 'a',
    }
}

pub(super) fn unknown_option(term: &Term) -> SlurmError {
    SlurmError::of(" Use keyword 'where' to modify condition")
        .with_detail(format!(" Unknown option: {}", term.word))
}

impl Key {
    /// The key that `word` abbreviates, and the one resource of it that is meant, if any.
    pub fn find(word: &str, entity: Option<Entity>) -> Option<(Self, Option<&'static str>)> {
        let fits = |key: &&Key| {
            entity.is_none_or(|entity| key.on.to_ascii_lowercase().contains(letter(entity)))
        };
        let named = |word: &str| {
            let is_named = |key: &&Key| {
                key.aliases
                    .split(' ')
                    .chain([key.name])
                    .any(|name| abbreviates(word, name, 1))
            };
            KEYS.iter().filter(fits).find(is_named).copied()
        };
        named(word).map(|key| (key, None)).or_else(|| {
            let (_, name, resource) = SINGLE_RESOURCES
                .iter()
                .find(|(old, ..)| abbreviates(word, old, 4))?;
            Some((named(name)?, Some(*resource)))
        })
    }

    pub fn holds_resources(&self) -> bool {
        self.kind == Kind::Tres
    }

    /// What to call the part of this setting that dryrack does not act on.
    pub(super) fn unenforced(&self, entity: Entity, value: &str) -> Option<String> {
        if self.kind == Kind::Flags {
            let others = value
                .split(',')
                .filter(|flag| !ENFORCED_FLAGS.contains(flag))
                .join(",");
            return (!others.is_empty()).then(|| format!("Flags={others}"));
        }
        (!self.on.contains(letter(entity))).then(|| self.name.into())
    }

    /// The value after `term`, or an empty one if it is cleared. `qos` has the names that a list of them may use.
    pub(super) fn read(&self, term: &Term, old: &str, qos: &[&str]) -> Result<String, SlurmError> {
        let value = term.value;
        if value == "-1" || value.is_empty() {
            return Ok(String::new());
        }
        let invalid = || {
            SlurmError::new(format!(
                "sacctmgr: error: Invalid value for {} ({value})",
                self.name
            ))
        };
        let clock = |span: Option<Limit>| {
            let bad = || SlurmError::new(format!(" Bad {} time format: {}", self.name, term.word));
            Ok(span
                .ok_or_else(bad)?
                .finite()
                .map(|span| full_clock(span.as_secs()))
                .unwrap_or_default())
        };
        match self.kind {
            Kind::Count => value
                .parse::<u32>()
                .map(|count| count.to_string())
                .map_err(|_| invalid()),
            Kind::Factor => value
                .parse::<f64>()
                .map(|factor| format!("{factor:.6}"))
                .map_err(|_| invalid()),
            Kind::Minutes => clock(Limit::parse(value).map(Limit::whole_minutes)),
            Kind::Seconds => clock(Limit::parse(value)),
            Kind::Tres => merge_tres(old, value).ok_or_else(invalid),
            Kind::Text if self.name == "AdminLevel" => Ok(admin_level(value).into()),
            Kind::Text => Ok(value.to_lowercase()),
            Kind::Mode => {
                let modes = [
                    "cluster", "off", "cancel", "requeue", "suspend", "gang", "within",
                ];
                let known = term.names().all(|mode| modes.contains(&mode.as_str()));
                let bad = || SlurmError::new(format!(" Bad Preempt Mode given: {}", term.word));
                known
                    .then(|| {
                        term.names()
                            .filter(|mode| mode != "cluster" && mode != "off")
                            .join(",")
                    })
                    .ok_or_else(bad)
            }
            Kind::Flags => {
                let flags: Vec<&str> = OTHER_FLAGS.split(' ').chain(ENFORCED_FLAGS).collect();
                merge_list(term, old, &flags).map_err(|_| unknown_option(term))
            }
            Kind::QosList => merge_list(term, old, qos).map_err(|name| {
                let mut error = unknown_option(term);
                let valid = qos.join(",");
                error.details.insert(
                    0,
                    format!(
                        "sacctmgr: error: You gave a bad qos '{name}'. Valid QOS's are {valid}"
                    ),
                );
                error
            }),
        }
    }
}

fn admin_level(text: &str) -> &'static str {
    match text.chars().next().map(|first| first.to_ascii_lowercase()) {
        Some('a' | 's') => "Administrator",
        Some('o') => "Operator",
        _ => "",
    }
}

/// Applies `=`, `+=` or `-=` to a list. The error is the name that is not `known`.
fn merge_list(term: &Term, old: &str, known: &[&str]) -> Result<String, String> {
    let relative = term.operator.is_some() || term.value.starts_with(['+', '-']);
    let mut list: Vec<&str> = old
        .split(',')
        .filter(|name| relative && !name.is_empty())
        .collect();
    for word in term.names() {
        let bare = word.trim_start_matches(['+', '-']);
        let name = *known
            .iter()
            .find(|known| known.eq_ignore_ascii_case(bare))
            .ok_or(bare)?;
        list.retain(|kept| *kept != name);
        if term.operator != Some('-') && !word.starts_with('-') {
            list.push(name);
        }
    }
    Ok(list.into_iter().sorted().join(","))
}

fn merge_tres(old: &str, new: &str) -> Option<String> {
    let mut tres: Tres = old.parse().ok()?;
    tres.update(&new.to_ascii_lowercase()).ok()?;
    Some(tres.show(TresOrder::ByName, |size| match size {
        0 => "0".into(),
        size if size % (1 << 20) == 0 => format!("{}T", size >> 20),
        size if size % (1 << 10) == 0 => format!("{}G", size >> 10),
        size => format!("{size}M"),
    }))
}

pub(super) fn list(settings: &Settings, key: &str) -> Vec<String> {
    settings
        .get(key)
        .iter()
        .flat_map(|list| list.split(','))
        .filter(|name| !name.is_empty())
        .map(Into::into)
        .collect()
}

fn count(settings: &Settings, key: &str) -> Option<u32> {
    settings.get(key)?.parse().ok()
}

fn span(settings: &Settings, key: &str) -> Option<Duration> {
    Limit::parse(settings.get(key)?)?.finite()
}

pub(super) fn read_limits(settings: &Settings) -> Limits {
    let count = |key| count(settings, key);
    let tres = |key| -> Tres {
        let list = settings.get(key).map_or("", String::as_str);
        list.parse().unwrap_or_default()
    };
    Limits {
        max_wall: span(settings, "MaxWall"),
        max_jobs_per_user: count("MaxJobsPerUser").or(count("MaxJobs")),
        max_submit_per_user: count("MaxSubmitJobsPerUser").or(count("MaxSubmitJobs")),
        max_jobs_per_account: count("MaxJobsPerAccount"),
        max_submit_per_account: count("MaxSubmitJobsPerAccount"),
        group_jobs: count("GrpJobs"),
        group_submit: count("GrpSubmitJobs"),
        group_tres: tres("GrpTRES"),
        max_tres_per_job: tres("MaxTRESPerJob"),
        min_tres_per_job: tres("MinTRESPerJob"),
        max_tres_per_user: tres("MaxTRESPerUser"),
        max_tres_per_account: tres("MaxTRESPerAccount"),
        max_tres_minutes_per_job: tres("MaxTRESMinsPerJob"),
    }
}

pub(super) fn read_qos(name: String, settings: Settings) -> Qos {
    let has = |key, wanted: &str| list(&settings, key).iter().any(|own| own == wanted);
    let modes = [
        ("cancel", PreemptMode::Cancel),
        ("requeue", PreemptMode::Requeue),
        ("suspend", PreemptMode::Suspend),
    ];
    Qos {
        name,
        priority: count(&settings, "Priority").unwrap_or(0),
        preempt: list(&settings, "Preempt"),
        preempt_mode: modes
            .into_iter()
            .find(|(name, _)| has("PreemptMode", name))
            .map(|(_, mode)| mode),
        preempt_exempt_time: span(&settings, "PreemptExemptTime"),
        grace_time: Duration::from_secs(count(&settings, "GraceTime").unwrap_or(0).into()),
        deny_on_limit: has("Flags", "DenyOnLimit"),
        over_partition_qos: has("Flags", "OverPartQOS"),
        over_partition_time: has("Flags", "PartitionTimeLimit"),
        limits: read_limits(&settings),
        settings,
    }
}
