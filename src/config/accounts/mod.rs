//! What `sacctmgr` manages: QOS, accounts and users' associations.

mod change;
mod keys;
mod words;

use std::time::Duration;

pub use change::Voice;
pub use keys::{Key, Settings};
pub use words::{Clauses, Entity, Term, Verb, abbreviates};

use super::PreemptMode;
use crate::base::{InputError, SlurmError, Tres};
use crate::release::Release;

#[derive(Clone, Debug)]
pub struct Accounts {
    /// `normal` is always the first.
    pub qos: Vec<Qos>,
    /// `root` is always the first.
    pub accounts: Vec<Account>,
    pub associations: Vec<Association>,
    /// The limits of `sacctmgr.txt` that are accepted but not enforced.
    pub warnings: Vec<String>,
}

#[derive(Clone, Debug, Default)]
pub struct Account {
    pub name: String,
    pub settings: Settings,
}

#[derive(Clone, Debug, Default)]
pub struct Qos {
    pub name: String,
    pub priority: u32,
    /// The QOS that it may preempt.
    pub preempt: Vec<String>,
    pub preempt_mode: Option<PreemptMode>,
    pub preempt_exempt_time: Option<Duration>,
    pub grace_time: Duration,
    pub deny_on_limit: bool,
    /// `Flags=OverPartQOS`: its limits come before those of a partition's QOS.
    pub over_partition_qos: bool,
    /// `Flags=PartitionTimeLimit`: its jobs may exceed a partition's `MaxTime`.
    pub over_partition_time: bool,
    pub limits: Limits,
    /// What `sacctmgr` set. The other fields follow from it.
    pub settings: Settings,
}

/// On an association, the per-user limits are `MaxJobs` and `MaxSubmitJobs`.
#[derive(Clone, Debug, Default)]
pub struct Limits {
    pub max_wall: Option<Duration>,
    pub max_jobs_per_user: Option<u32>,
    pub max_submit_per_user: Option<u32>,
    pub max_jobs_per_account: Option<u32>,
    pub max_submit_per_account: Option<u32>,
    pub group_jobs: Option<u32>,
    pub group_submit: Option<u32>,
    pub group_tres: Tres,
    pub max_tres_per_job: Tres,
    pub min_tres_per_job: Tres,
    pub max_tres_per_user: Tres,
    pub max_tres_per_account: Tres,
    pub max_tres_minutes_per_job: Tres,
}

#[derive(Clone, Debug, Default)]
pub struct Association {
    pub user: String,
    pub account: String,
    /// Whether this is the user's default account.
    pub default: bool,
    /// The QOS that it may use, with what it inherits from the account.
    pub qos: Vec<String>,
    pub default_qos: Option<String>,
    pub limits: Limits,
    /// What `sacctmgr` set on this association itself.
    pub settings: Settings,
}

impl Default for Accounts {
    fn default() -> Self {
        let normal = Qos {
            name: "normal".into(),
            ..Qos::default()
        };
        let settings = Settings::from([
            ("QOS", "normal".into()),
            ("Description", "default root account".into()),
        ]);
        let root = Account {
            name: "root".into(),
            settings,
        };
        let mut all = Self {
            qos: vec![normal],
            accounts: vec![root],
            associations: Vec::new(),
            warnings: Vec::new(),
        };
        all.enrol("root");
        all
    }
}

impl Accounts {
    /// Runs a `sacctmgr.txt`: one `sacctmgr` command a line.
    pub fn from_commands(text: &str) -> Result<Self, InputError> {
        let mut accounts = Self::default();
        for (number, line) in (1..).zip(text.lines()) {
            let mut words = shlex::split(line)
                .ok_or_else(|| InputError::new("unclosed quote").at_line(number))?;
            words.retain(|word| {
                !matches!(
                    word.as_str(),
                    "sacctmgr" | "-i" | "--immediate" | "-Q" | "--quiet"
                )
            });
            if words.is_empty() {
                continue;
            }
            match accounts.apply(&words) {
                Ok(notes) => accounts
                    .warnings
                    .extend(notes.lines().map(|note| format!("sacctmgr: {note}"))),
                Err(error) if change::is_harmless(&error) => {}
                Err(error) => {
                    let reason = error.to_string();
                    let cause = error
                        .details
                        .first()
                        .map_or(&*reason, String::as_str)
                        .trim();
                    let fix = "write one command a line, such as `add qos high Priority=100`";
                    return Err(InputError::new(format!("sacctmgr: {cause}"))
                        .at_line(number)
                        .with_fix(fix));
                }
            }
        }
        Ok(accounts)
    }

    /// Runs one `add`, `modify` or `delete`. The text has a line for each limit that is accepted but not enforced.
    pub fn apply(&mut self, words: &[String]) -> Result<String, SlurmError> {
        let (changed, outcome) = self.preview(
            words,
            Voice {
                cluster: "cluster",
                release: Release::default(),
            },
        )?;
        *self = changed;
        Ok(outcome.notes)
    }

    /// Gives `user` a default account of the same name, unless they have one.
    pub fn enrol(&mut self, user: &str) {
        if self.association(user, None).is_none() {
            if self.account(user).is_none() {
                let settings = Settings::from([("Parent", "root".into())]);
                self.accounts.push(Account {
                    name: user.into(),
                    settings,
                });
            }
            let (user, account) = (user.into(), user.into());
            self.associations.push(Association {
                user,
                account,
                default: true,
                ..Association::default()
            });
            self.derive();
        }
    }

    pub fn qos(&self, name: &str) -> Option<&Qos> {
        self.qos
            .iter()
            .find(|qos| qos.name.eq_ignore_ascii_case(name))
    }

    pub fn account(&self, name: &str) -> Option<&Account> {
        self.accounts
            .iter()
            .find(|account| account.name.eq_ignore_ascii_case(name))
    }

    /// The user's association with `account`, or else with their default one.
    pub fn association(&self, user: &str, account: Option<&str>) -> Option<&Association> {
        self.associations.iter().find(|association| {
            association.user == user
                && account.map_or(association.default, |account| {
                    association.account.eq_ignore_ascii_case(account)
                })
        })
    }

    /// The number that accounting shows, or 0 if there is no such association. Slurm gives the
    /// account `root` the number 1.
    pub fn association_id(&self, user: &str, account: &str) -> usize {
        let mut all = self.associations.iter();
        all.position(|own| own.user == user && own.account == account)
            .map_or(0, |index| index + 2)
    }

    /// The number that accounting shows, or 0 if there is no such QOS.
    pub fn qos_id(&self, name: &str) -> usize {
        let mut all = self.qos.iter();
        all.position(|qos| qos.name == name)
            .map_or(0, |index| index + 1)
    }

    /// An account, and then its ancestors.
    pub fn lineage<'a>(&'a self, account: &str) -> impl Iterator<Item = &'a Account> + use<'a> {
        std::iter::successors(self.account(account), |account| {
            self.account(account.settings.get("Parent")?)
        })
    }

    /// `own`, with what is handed down from `account` and its ancestors.
    pub fn inherited(&self, own: &Settings, account: &str) -> Settings {
        let mut settings = own.clone();
        for (key, value) in self.lineage(account).flat_map(|account| &account.settings) {
            if key.starts_with("Max") || key.ends_with("QOS") {
                settings.entry(key).or_insert_with(|| value.clone());
            }
        }
        settings
    }

    /// Brings the typed fields in line with the settings.
    fn derive(&mut self) {
        for qos in &mut self.qos {
            *qos = keys::read_qos(
                std::mem::take(&mut qos.name),
                std::mem::take(&mut qos.settings),
            );
        }
        for index in 0..self.associations.len() {
            let settings = self.inherited(
                &self.associations[index].settings,
                &self.associations[index].account,
            );
            let association = &mut self.associations[index];
            association.qos = keys::list(&settings, "QOS");
            association.default_qos = settings.get("DefaultQOS").cloned();
            association.limits = keys::read_limits(&settings);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn users_inherit_from_their_account() {
        let text = "add qos a,b Priority=5 MaxTRESPU=cpu=4,mem=2G\n# note\nadd account lab qos=a,b MaxJobs=3\n\
                    add user ann account=lab\nmodify user ann set qos-=b\nmodify qos a set UsageFactor=2";
        let accounts = Accounts::from_commands(text).unwrap();
        let ann = accounts.association("ann", None).unwrap();
        assert_eq!(
            (ann.qos.as_slice(), ann.limits.max_jobs_per_user),
            (&["a".to_owned()][..], Some(3))
        );
        assert_eq!(
            accounts.qos("B").unwrap().limits.max_tres_per_user,
            "cpu=4,mem=2048".parse().unwrap()
        );
        assert_eq!(
            accounts.warnings,
            ["sacctmgr: UsageFactor is accepted but not enforced by dryrack"]
        );
    }

    #[test]
    fn a_bad_line_is_named() {
        let error = Accounts::from_commands("add qos a\nadd qos b MaxWall=x")
            .unwrap_err()
            .to_string();
        assert!(
            error.starts_with("line 2: sacctmgr: Bad MaxWall time format: MaxWall=x"),
            "{error}"
        );
    }
}
