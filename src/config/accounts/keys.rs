//! The keys of `sacctmgr`: the field that each names, whether it is enforced, and how it is shown.

use itertools::Itertools;

use super::association::{Account, Association, Policy};
use super::limits::LimitScope::{Group, Minimum, PerAccount, PerJob, PerNode, PerUser};
use super::limits::{LimitScope, Limits, Measure};
use super::qos::Qos;
use super::words::{Holder, abbreviates};
use crate::base::size::Units;
use crate::base::units::full_clock;
use crate::base::{Resource, TresOrder};
use crate::config::PreemptMode;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Field {
    AdminLevel,
    Comment,
    DefaultAccount,
    DefaultQos,
    Description,
    Flags,
    GraceTime,
    Limit(LimitScope, Measure),
    LimitFactor,
    MinPriority,
    Organization,
    Parent,
    Partition,
    Preempt,
    PreemptExemptTime,
    PreemptMode,
    Priority,
    Qos,
    Shares,
    UsageFactor,
    UsageThreshold,
}

/// What dryrack does with a setting.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Enforcement {
    /// It acts as Slurm does.
    Enforced,
    /// It keeps and shows the setting, but jobs run as if it were not set.
    Stored(Matters),
}

/// The clusters on which a setting can change what happens to a job.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Matters {
    Always,
    /// Under `AccountingStorageEnforce=limits`.
    WithLimits,
    /// Under `priority/multifactor`.
    WithMultifactor,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Key {
    pub name: &'static str,
    aliases: &'static [&'static str],
    pub field: Field,
    /// For a QOS, an account and a user. `None` where it cannot be set.
    on: [Option<Enforcement>; 3],
}

const NO: Option<Enforcement> = None;
const ENFORCED: Option<Enforcement> = Some(Enforcement::Enforced);
const STORED: Option<Enforcement> = Some(Enforcement::Stored(Matters::Always));
const STORED_LIMIT: Option<Enforcement> = Some(Enforcement::Stored(Matters::WithLimits));
const STORED_FACTOR: Option<Enforcement> = Some(Enforcement::Stored(Matters::WithMultifactor));

const fn key(
    name: &'static str,
    aliases: &'static [&'static str],
    field: Field,
    on: [Option<Enforcement>; 3],
) -> Key {
    Key {
        name,
        aliases,
        field,
        on,
    }
}

/// An abbreviation stands for the first key that it fits.
#[rustfmt::skip]
const KEYS: &[Key] = {
    use Field::Limit;
    use Measure::{Accruing, Running, Submitted, Tres, TresMinutes, TresRunMinutes, Wall};
    &[
    key("AdminLevel", &[], Field::AdminLevel, [NO, NO, ENFORCED]),
    key("Comment", &[], Field::Comment, [NO, ENFORCED, ENFORCED]),
    key("DefaultAccount", &[], Field::DefaultAccount, [NO, NO, ENFORCED]),
    key("DefaultQOS", &["DefQOS"], Field::DefaultQos, [NO, ENFORCED, ENFORCED]),
    key("Description", &[], Field::Description, [ENFORCED, ENFORCED, NO]),
    key("Fairshare", &["Shares"], Field::Shares, [NO, ENFORCED, ENFORCED]),
    key("Flags", &[], Field::Flags, [ENFORCED, NO, NO]),
    key("GraceTime", &[], Field::GraceTime, [ENFORCED, NO, NO]),
    key("GrpJobs", &[], Limit(Group, Running), [ENFORCED; 3]),
    key("GrpJobsAccrue", &[], Limit(Group, Accruing), [ENFORCED; 3]),
    key("GrpSubmitJobs", &[], Limit(Group, Submitted), [ENFORCED; 3]),
    key("GrpTRES", &[], Limit(Group, Tres), [ENFORCED; 3]),
    key("GrpTRESMins", &[], Limit(Group, TresMinutes), [ENFORCED; 3]),
    key("GrpTRESRunMins", &[], Limit(Group, TresRunMinutes), [ENFORCED; 3]),
    key("GrpWall", &[], Limit(Group, Wall), [STORED_LIMIT; 3]),
    key("MaxJobs", &[], Limit(PerUser, Running), [NO, ENFORCED, ENFORCED]),
    key("MaxJobsPerUser", &["MaxJobsPU"], Limit(PerUser, Running), [ENFORCED, NO, NO]),
    key("MaxJobsPerAccount", &["MaxJobsPA"], Limit(PerAccount, Running), [ENFORCED, NO, NO]),
    key("MaxJobsAccrue", &[], Limit(PerUser, Accruing), [NO, ENFORCED, ENFORCED]),
    key("MaxJobsAccruePerUser", &["MaxJobsAccruePU"],
        Limit(PerUser, Accruing), [ENFORCED, NO, NO]),
    key("MaxJobsAccruePerAccount", &["MaxJobsAccruePA"],
        Limit(PerAccount, Accruing), [ENFORCED, NO, NO]),
    key("MaxSubmitJobs", &[], Limit(PerUser, Submitted), [NO, ENFORCED, ENFORCED]),
    key("MaxSubmitJobsPerUser", &["MaxSubmitJobsPU", "MaxSubmitPU"],
        Limit(PerUser, Submitted), [ENFORCED, NO, NO]),
    key("MaxSubmitJobsPerAccount", &["MaxSubmitJobsPA", "MaxSubmitPA"],
        Limit(PerAccount, Submitted), [ENFORCED, NO, NO]),
    key("MaxTRESPerJob", &[], Limit(PerJob, Tres), [ENFORCED; 3]),
    key("MaxTRESPerUser", &["MaxTRESPU"], Limit(PerUser, Tres), [ENFORCED, NO, NO]),
    key("MaxTRESPerAccount", &["MaxTRESPA"], Limit(PerAccount, Tres), [ENFORCED, NO, NO]),
    key("MaxTRESPerNode", &["MaxTRESPN"], Limit(PerNode, Tres), [ENFORCED; 3]),
    key("MaxTRESMinsPerJob", &[], Limit(PerJob, TresMinutes), [ENFORCED; 3]),
    key("MaxTRESRunMinsPerUser", &["MaxTRESRunMinsPU"],
        Limit(PerUser, TresRunMinutes), [STORED_LIMIT, NO, NO]),
    key("MaxTRESRunMinsPerAccount", &["MaxTRESRunMinsPA"],
        Limit(PerAccount, TresRunMinutes), [STORED_LIMIT, NO, NO]),
    key("MaxWall", &["MaxWallDurationPerJob"], Limit(PerJob, Wall), [ENFORCED; 3]),
    key("MinPrioThreshold", &[], Field::MinPriority, [STORED; 3]),
    key("MinTRESPerJob", &[], Limit(Minimum, Tres), [ENFORCED, NO, NO]),
    key("Organization", &[], Field::Organization, [NO, ENFORCED, NO]),
    key("Parent", &["ParentName"], Field::Parent, [NO, ENFORCED, NO]),
    key("Partition", &["Partitions"], Field::Partition, [NO, NO, ENFORCED]),
    key("Priority", &[], Field::Priority, [ENFORCED; 3]),
    key("Preempt", &[], Field::Preempt, [ENFORCED, NO, NO]),
    key("PreemptMode", &[], Field::PreemptMode, [ENFORCED, NO, NO]),
    key("PreemptExemptTime", &[], Field::PreemptExemptTime, [ENFORCED, NO, NO]),
    key("QOS", &["QosLevel"], Field::Qos, [NO, ENFORCED, ENFORCED]),
    key("UsageFactor", &[], Field::UsageFactor, [ENFORCED, NO, NO]),
    key("UsageThreshold", &[], Field::UsageThreshold, [STORED_FACTOR, NO, NO]),
    key("LimitFactor", &[], Field::LimitFactor, [STORED_LIMIT, NO, NO]),
    ]
};

/// Older names for one resource of a limit: `GrpCPUs=4` is `GrpTRES=cpu=4`.
const SINGLE_RESOURCES: [(&str, &str, Resource); 11] = [
    ("GrpCPUs", "GrpTRES", Resource::Cpu),
    ("GrpNodes", "GrpTRES", Resource::Node),
    ("GrpMemory", "GrpTRES", Resource::Memory),
    ("GrpCPUMins", "GrpTRESMins", Resource::Cpu),
    ("GrpCPURunMins", "GrpTRESRunMins", Resource::Cpu),
    ("MaxCPUsPerJob", "MaxTRESPerJob", Resource::Cpu),
    ("MaxNodesPerJob", "MaxTRESPerJob", Resource::Node),
    ("MaxCPUsPerUser", "MaxTRESPerUser", Resource::Cpu),
    ("MaxNodesPerUser", "MaxTRESPerUser", Resource::Node),
    ("MaxCPUMinsPerJob", "MaxTRESMinsPerJob", Resource::Cpu),
    ("MinCPUsPerJob", "MinTRESPerJob", Resource::Cpu),
];

impl Key {
    /// Those that can be set on `holder`.
    pub fn all_on(holder: Holder) -> impl Iterator<Item = &'static Self> {
        KEYS.iter()
            .filter(move |key| key.enforcement(holder).is_some())
    }

    pub(super) fn enforcement(&self, holder: Holder) -> Option<Enforcement> {
        let [qos, account, user] = self.on;
        match holder {
            Holder::Qos => qos,
            Holder::Account => account,
            Holder::User => user,
        }
    }

    /// The key that `word` abbreviates, and the one resource of it that is meant, if any.
    pub fn find(word: &str, holder: Option<Holder>) -> Option<(&'static Self, Option<Resource>)> {
        let named = |word: &str| {
            KEYS.iter().find(|key| {
                let mut names = key.aliases.iter().chain([&key.name]);
                holder.is_none_or(|holder| key.enforcement(holder).is_some())
                    && names.any(|name| abbreviates(word, name, 1))
            })
        };
        if let Some(key) = named(word) {
            return Some((key, None));
        }
        let (_, name, resource) = SINGLE_RESOURCES
            .into_iter()
            .find(|(old, ..)| abbreviates(word, old, 4))?;
        Some((named(name)?, Some(resource)))
    }
}

/// Something that has fields.
#[derive(Clone, Copy)]
pub enum Record<'a> {
    Qos(&'a Qos),
    /// With the policy to show for it: its own, or the one with what it inherits.
    Account(&'a Account, &'a Policy),
    User(&'a Association, &'a Policy),
}

impl<'a> Record<'a> {
    pub fn holder(self) -> Holder {
        match self {
            Self::Qos(_) => Holder::Qos,
            Self::Account(..) => Holder::Account,
            Self::User(..) => Holder::User,
        }
    }

    pub fn limits(self) -> &'a Limits {
        match self {
            Self::Qos(qos) => &qos.limits,
            Self::Account(_, policy) | Self::User(_, policy) => &policy.limits,
        }
    }

    /// A field as `sacctmgr` prints it, or `None` if it is not set.
    pub fn show(self, field: Field) -> Option<String> {
        let text = match (self, field) {
            (_, Field::Limit(scope, measure)) => show_limit(self.limits(), scope, measure),
            (Self::Qos(qos), _) => show_of_qos(qos, field),
            (Self::Account(account, _), Field::Parent) => account.parent.clone(),
            (Self::Account(account, _), Field::Description) => account.description.clone(),
            (Self::Account(account, _), Field::Organization) => account.organization.clone(),
            (Self::User(user, _), Field::AdminLevel) => text_of(user.admin_level),
            (Self::User(user, _), Field::Partition) => user.partition.clone(),
            (Self::Account(_, policy) | Self::User(_, policy), _) => show_of_policy(policy, field),
        };
        text.filter(|text| !text.is_empty())
    }
}

pub fn show_size(megabytes: u64) -> String {
    Units::Exact.show(megabytes)
}

fn text_of(value: Option<impl ToString>) -> Option<String> {
    Some(value?.to_string())
}

fn show_limit(limits: &Limits, scope: LimitScope, measure: Measure) -> Option<String> {
    let bounds = limits.of(scope);
    match measure {
        Measure::Running => text_of(bounds.running),
        Measure::Submitted => text_of(bounds.submitted),
        Measure::Accruing => text_of(bounds.accruing),
        Measure::Wall => Some(full_clock(bounds.wall?.as_secs())),
        Measure::Tres | Measure::TresMinutes | Measure::TresRunMinutes => Some(
            bounds
                .resources(measure)?
                .show(TresOrder::ByName, show_size),
        ),
    }
}

fn show_of_qos(qos: &Qos, field: Field) -> Option<String> {
    let factor = |factor: Option<f64>| Some(format!("{:.6}", factor?));
    match field {
        Field::Description => qos.description.clone(),
        Field::Flags => Some(qos.flags.iter().join(",")),
        Field::GraceTime => Some(full_clock(qos.grace_time.as_secs())),
        Field::LimitFactor => factor(qos.limit_factor),
        Field::MinPriority => text_of(qos.min_priority),
        Field::Preempt => Some(qos.preempt.join(",")),
        Field::PreemptExemptTime => Some(full_clock(qos.preempt_exempt_time?.as_secs())),
        Field::PreemptMode => Some(show_preempt_mode(qos)),
        Field::Priority => Some(qos.priority.to_string()),
        Field::UsageFactor => factor(qos.usage_factor),
        Field::UsageThreshold => factor(qos.usage_threshold),
        _ => None,
    }
}

fn show_preempt_mode(qos: &Qos) -> String {
    let mut words = Vec::new();
    if qos.gang {
        words.push("gang");
    }
    if qos.preempts_within {
        words.push("within");
    }
    match qos.preempt_mode {
        Some(PreemptMode::Cancel) => words.push("cancel"),
        Some(PreemptMode::Requeue) => words.push("requeue"),
        Some(PreemptMode::Suspend) => words.push("suspend"),
        Some(PreemptMode::Off) | None => {}
    }
    words.join(",")
}

fn show_of_policy(policy: &Policy, field: Field) -> Option<String> {
    match field {
        Field::Comment => policy.comment.clone(),
        Field::DefaultQos => policy.default_qos.clone(),
        Field::MinPriority => text_of(policy.min_priority),
        Field::Priority => text_of(policy.priority),
        Field::Qos => Some(policy.qos.join(",")),
        Field::Shares => text_of(policy.shares),
        _ => None,
    }
}
