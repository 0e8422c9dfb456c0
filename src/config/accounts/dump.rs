//! Writes the file of `sacctmgr dump`.

use std::fmt::Write;

use itertools::Itertools;

use super::association::{AdminLevel, Policy, Shares};
use super::error::Wording;
use super::keys::{Field, Key, Record};
use super::limits::Measure;
use super::{Accounts, Branch, NORMAL, ROOT};
use crate::release::rules;

/// The keys of each kind of line, in the order and the spelling of a dump.
const OF_QOS: &str = "Flags GraceTime GrpJobsAccrue GrpJobs GrpSubmitJobs GrpTRES GrpTRESMins GrpTRESRunMins \
    GrpWall LimitFactor MaxJobsPA MaxJobsPU MaxJobsAccruePA MaxJobsAccruePU MaxSubmitJobsPA MaxSubmitJobsPU \
    MaxTRESMinsPerJob MaxTRESPerAccount MaxTRESPerJob MaxTRESPerNode MaxTRESPerUser MaxTRESRunMinsPerAccount \
    MaxTRESRunMinsPerUser MaxWallDurationPerJob MinPrioThresh MinTRESPerJob Preempt PreemptMode \
    PreemptExemptTime Priority UsageFactor UsageThreshold";
const OF_ASSOCIATION: &str = "DefaultQOS Fairshare GrpTRESMins GrpTRESRunMins GrpTRES GrpJobs GrpJobsAccrue \
    GrpSubmitJobs GrpWall MaxTRESMinsPerJob MaxTRESPerJob MaxTRESPerNode MaxJobs MaxJobsAccrue MaxSubmitJobs \
    MaxWallDurationPerJob Priority QOS";

impl Accounts {
    /// Each `Parent` line is followed by its users and its accounts, and then by what is below those.
    pub fn dump(&self, wording: Wording<'_>) -> Vec<String> {
        let mut lines = Vec::new();
        if wording.release.has(rules::DUMP_HAS_QOS) {
            for qos in &self.qos {
                let unnamed = if qos.name == NORMAL {
                    "Normal QOS default"
                } else {
                    &qos.name
                };
                let description = qos.description.as_deref().unwrap_or(unnamed);
                let settings = settings(Record::Qos(qos), OF_QOS);
                lines.push(format!(
                    "QOS - '{}':Description='{description}'{settings}",
                    qos.name
                ));
            }
        }
        let tree = self.listed(wording.release);
        lines.push(format!(
            "Cluster - '{}'{}",
            wording.cluster,
            own_settings(&tree[0])
        ));
        let below = tree[1..]
            .iter()
            .into_group_map_by(|branch| match branch.user {
                Some(_) => Some(&branch.account.name),
                None => branch.account.parent.as_ref(),
            });
        for parent in tree.iter().filter(|branch| branch.user.is_none()) {
            if let Some(children) = below.get(&Some(&parent.account.name)) {
                lines.push(format!("Parent - '{}'", parent.account.name));
                lines.extend(children.iter().map(|child| self.line(child)));
            }
        }
        lines
    }

    fn line(&self, branch: &Branch) -> String {
        let account = branch.account;
        let Some(own) = branch.user else {
            let description = account.description.as_ref().unwrap_or(&account.name);
            return format!(
                "Account - '{}':Description='{description}':Organization='{}'{}",
                account.name,
                account.organization(),
                own_settings(branch)
            );
        };
        let mut all = self.associations.iter().filter(|it| it.user == own.user);
        let level = all
            .find_map(|it| it.admin_level)
            .or((own.user == ROOT).then_some(AdminLevel::Administrator));
        let coordinated = self
            .accounts
            .iter()
            .filter(|it| it.coordinators.contains(&own.user));
        let texts = [
            ("Partition", own.partition.clone()),
            (
                "DefaultAccount",
                self.association(&own.user, None)
                    .map(|it| it.account.clone()),
            ),
            ("AdminLevel", level.map(|level| level.to_string())),
            (
                "Coordinator",
                Some(coordinated.map(|it| &it.name).sorted().join(",")),
            ),
        ];
        let mut line = format!("User - '{}'", own.user);
        for (key, text) in texts {
            if let Some(text) = text.filter(|text| !text.is_empty()) {
                let _ = write!(line, ":{key}='{text}'");
            }
        }
        line + &own_settings(branch)
    }
}

/// What is inherited is left out, but the shares are always there.
fn own_settings(branch: &Branch) -> String {
    let shares = match branch.own().shares {
        Some(Shares::Count(count)) => count,
        Some(Shares::Parent) => Shares::PARENT_AS_NUMBER,
        None => 1,
    };
    let policy = Policy {
        shares: Some(Shares::Count(shares)),
        ..branch.own().clone()
    };
    settings(Record::Account(branch.account, &policy), OF_ASSOCIATION)
}

fn settings(record: Record<'_>, names: &str) -> String {
    let mut text = String::new();
    for name in names.split_whitespace() {
        if let Some((key, _)) = Key::find(name, Some(record.holder()))
            && let Some(value) = value(record, key.field)
        {
            let _ = write!(text, ":{name}={value}");
        }
    }
    text
}

/// Names are quoted, wall times are minutes, and a QOS's other times are seconds.
fn value(record: Record<'_>, field: Field) -> Option<String> {
    let shown = record.show(field)?;
    let number = match (field, record) {
        (
            Field::Flags | Field::Preempt | Field::PreemptMode | Field::Qos | Field::DefaultQos,
            _,
        ) => return Some(format!("'{shown}'")),
        (Field::Limit(scope, Measure::Wall), _) => {
            return Some((record.limits().of(scope).wall?.as_secs() / 60).to_string());
        }
        (Field::GraceTime, Record::Qos(qos)) => qos.grace_time.as_secs(),
        (Field::PreemptExemptTime, Record::Qos(qos)) => qos.preempt_exempt_time?.as_secs(),
        (Field::Priority, Record::Qos(qos)) => qos.priority.into(),
        _ => return Some(shown),
    };
    (number > 0).then(|| number.to_string())
}
