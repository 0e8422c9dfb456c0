//! The settings that are stored and not enforced. A run with a job under one has no verdict.

use itertools::Itertools;

use super::Accounts;
use super::association::{Account, Association};
use super::change::AccountChange;
use super::keys::{Enforcement, Field, Key, Matters, Record};
use super::qos::{Qos, QosFlag};
use super::words::Holder;
use crate::base::{Doubt, Resource};
use crate::config::Settings;

/// Jobs ask for no energy, disk or pages, and so dryrack counts none.
fn is_counted(resource: &Resource) -> bool {
    !matches!(resource, Resource::Energy | Resource::Other(_))
}

struct Unenforced {
    key: &'static Key,
    /// The flags or resources, where the rest of the setting is enforced.
    parts: Vec<String>,
    matters: Matters,
}

impl Unenforced {
    fn name(&self) -> String {
        if self.parts.is_empty() {
            self.key.name.into()
        } else {
            format!("{}={}", self.key.name, self.parts.join(","))
        }
    }
}

fn enforcement_of(flag: QosFlag) -> Enforcement {
    match flag {
        QosFlag::DenyOnLimit
        | QosFlag::NoDecay
        | QosFlag::OverPartitionQos
        | QosFlag::PartitionTimeLimit => Enforcement::Enforced,
        QosFlag::NoReserve
        | QosFlag::PartitionMaxNodes
        | QosFlag::PartitionMinNodes
        | QosFlag::RequiresReservation => Enforcement::Stored(Matters::Always),
        QosFlag::Relative | QosFlag::UsageFactorSafe => Enforcement::Stored(Matters::WithLimits),
        QosFlag::EnforceUsageThreshold => Enforcement::Stored(Matters::WithMultifactor),
    }
}

impl Matters {
    fn on(self, settings: &Settings) -> bool {
        let priority = &settings.priority;
        match self {
            Self::Always => true,
            Self::WithLimits => settings.enforce.limits,
            Self::WithMultifactor => priority.multifactor,
        }
    }
}

/// All that is set on a record and is not enforced.
fn unenforced(record: Record<'_>) -> Vec<Unenforced> {
    let mut all = Vec::new();
    for key in Key::all_on(record.holder()) {
        let mut add = |parts, matters| {
            all.push(Unenforced {
                key,
                parts,
                matters,
            })
        };
        if let Some(Enforcement::Stored(matters)) = key.enforcement(record.holder()) {
            if record.show(key.field).is_some() {
                add(Vec::new(), matters);
            }
            continue;
        }
        match (key.field, record) {
            (Field::Limit(scope, measure), _) => {
                let tres = record.limits().of(scope).resources(measure);
                let limited = tres.iter().flat_map(|tres| tres.iter());
                let others = limited.filter(|(resource, _)| !is_counted(resource));
                let names = others
                    .map(|(resource, _)| resource.to_string())
                    .collect_vec();
                if !names.is_empty() {
                    add(names, Matters::WithLimits);
                }
            }
            (Field::Flags, Record::Qos(qos)) => {
                for &flag in &qos.flags {
                    if let Enforcement::Stored(matters) = enforcement_of(flag) {
                        add(vec![flag.to_string()], matters);
                    }
                }
            }
            (Field::PreemptMode, Record::Qos(qos)) if qos.preempts_within => {
                add(vec!["within".into()], Matters::Always);
            }
            _ => {}
        }
    }
    all
}

impl AccountChange {
    /// A sentence for each of its settings that is not enforced.
    pub fn notices(&self) -> Vec<String> {
        let mut names = Vec::new();
        for setting in self.settings() {
            // What a setting leaves on a blank record is what it sets.
            let found = match self.holder() {
                Holder::Qos => {
                    let mut qos = Qos::new("");
                    setting.apply_to_qos(&mut qos);
                    unenforced(Record::Qos(&qos))
                }
                Holder::Account => {
                    let mut account = Account::new("");
                    setting.apply_to_account(&mut account, &[]);
                    unenforced(Record::Account(&account, &account.own))
                }
                Holder::User => {
                    let mut user = Association::new("", "");
                    setting.apply_to_user(&mut user, &[]);
                    unenforced(Record::User(&user, &user.own))
                }
            };
            names.extend(found.iter().map(Unenforced::name));
        }
        let names = names.into_iter().unique();
        names
            .map(|name| format!("{name} is accepted but not enforced by dryrack"))
            .collect()
    }
}

impl Accounts {
    pub(super) fn any_is_unenforced(&self) -> bool {
        let qos = self.qos.iter().map(Record::Qos);
        let accounts = self.accounts.iter().map(|it| Record::Account(it, &it.own));
        let users = self.associations.iter().map(|it| Record::User(it, &it.own));
        let mut all = qos.chain(accounts).chain(users);
        all.any(|record| !unenforced(record).is_empty())
    }

    /// Most clusters have no such setting, and their jobs need no search for one.
    pub fn has_unenforced(&self) -> bool {
        self.has_unenforced
    }

    /// The settings that Slurm would apply to a job of that user, account and QOS, and that
    /// dryrack does not.
    pub fn doubts<'a>(
        &self,
        user: &str,
        account: &str,
        qos: impl Iterator<Item = &'a str>,
        settings: &Settings,
    ) -> Vec<Doubt> {
        let mut records = Vec::new();
        for qos in qos.unique().filter_map(|name| self.qos(name)) {
            records.push((format!("QOS {}", qos.name), Record::Qos(qos)));
        }
        if let Some(own) = self.association(user, Some(account)) {
            let whose = format!("user {user} in account {account}");
            records.push((whose, Record::User(own, &own.own)));
        }
        for above in self.lineage(account) {
            let whose = format!("account {}", above.name);
            records.push((whose, Record::Account(above, &above.own)));
        }
        let mut doubts = Vec::new();
        for (whose, record) in records {
            for setting in unenforced(record) {
                if setting.matters.on(settings) {
                    doubts.push(Doubt::new(
                        format!("{} of {whose} is not enforced, and a job came under it", setting.name()),
                        "for a verdict without it, leave it out of sacctmgr.txt or the sacctmgr command",
                    ));
                }
            }
        }
        doubts
    }
}
