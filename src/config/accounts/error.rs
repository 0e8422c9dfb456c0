//! Why `sacctmgr` refuses a change, and its words for that.

use super::words::{Holder, Verb};
use crate::base::SlurmError;
use crate::config::Config;
use crate::release::{Release, rules};

/// A `word` is one of the command's, as it was typed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum AccountError {
    InvalidKeyword(String),
    NoEntity(Verb),
    /// Slurm would have done this, and dryrack cannot.
    NotEmulated(String),
    UnknownOption(String),
    UnknownCondition(String),
    InvalidValue {
        key: &'static str,
        value: String,
    },
    BadTime {
        key: &'static str,
        word: String,
    },
    BadPreemptMode(String),
    BadQos {
        name: String,
        valid: Vec<String>,
        word: String,
    },
    NeedName(Holder),
    /// `add user` names no account.
    NeedAccount,
    NothingToSet,
    NoConditions,
    ClusterExists,
    QosExist,
    AccountsExist(Vec<String>),
    AssociationsExist,
    NoSuchAccount(String),
    NoSuchParent(String),
    BadParent {
        parent: String,
        account: String,
    },
    NotInDefaultAccount {
        user: String,
        account: String,
    },
    DefaultAccountInUse {
        user: String,
        account: String,
    },
    NothingModified,
    NothingDeleted(Holder),
    CoordinatorNeeds(Holder),
    UnknownToCoordinate(Holder, String),
    UsageNotZero,
    UsageNeedsAccount,
    /// The user is no operator, and coordinates nothing.
    NotPrivileged(Verb, Holder),
    /// A coordinator has reached outside their accounts.
    NotCoordinated,
    AdminLevelNeedsAdministrator,
    AboveParentsLimit,
}

/// What the words of `sacctmgr` depend on.
#[derive(Clone, Copy)]
pub struct Wording<'a> {
    pub cluster: &'a str,
    pub release: Release,
}

impl<'a> Wording<'a> {
    pub fn of(config: &'a Config) -> Self {
        Self {
            cluster: &config.settings.cluster_name,
            release: config.release,
        }
    }

    /// Whether `slurmdbd` makes the associations, and so words the answer.
    pub fn is_the_databases(self) -> bool {
        self.release.has(rules::DATABASE_ADDS_ASSOCIATIONS)
    }
}

const DENIED: &str = "Access/permission denied";
const ONLY_ADMINS: &str = "Only admins/operators/coordinators can add accounts";
const NO_EFFECT: &str = "Request didn't affect anything";
const ABOVE_PARENT: &str = "Coordinators can not increase job limits beyond the parent ones";
const NOTHING_NEW: &str = " Nothing new added.";
const USE_WHERE: &str = " Use keyword 'where' to modify condition";
const ADD_THE_ACCOUNTS: &str = "Nothing added.\nMake sure the accounts requested here have been \
                                added to the system/cluster. (sacctmgr add account...)";

impl AccountError {
    /// Whether the command failed only because its work had been done before.
    pub fn is_repetition(&self) -> bool {
        matches!(
            self,
            Self::ClusterExists | Self::QosExist | Self::AccountsExist(_) | Self::AssociationsExist
        )
    }

    /// All that `sacctmgr` prints. The first line gives the cause.
    pub fn text(&self, wording: Wording<'_>) -> String {
        let cluster = wording.cluster;
        match (self, wording.is_the_databases()) {
            (Self::InvalidKeyword(word), _) => format!("invalid keyword: {word}"),
            (Self::NoEntity(verb), _) => no_entity(*verb),
            (Self::NotEmulated(what), _) => {
                format!("sacctmgr: error: {what} is not emulated by dryrack")
            }
            (Self::UnknownOption(word), _) => format!(" Unknown option: {word}\n{USE_WHERE}"),
            (Self::UnknownCondition(word), _) => {
                format!(" Unknown condition: {word}\n Use keyword 'set' to modify value")
            }
            (Self::InvalidValue { key, value }, _) => {
                format!("sacctmgr: error: Invalid value for {key} ({value})")
            }
            (Self::BadTime { key, word }, _) => format!(" Bad {key} time format: {word}"),
            (Self::BadPreemptMode(word), _) => format!(" Bad Preempt Mode given: {word}"),
            (Self::BadQos { name, valid, word }, _) => format!(
                "sacctmgr: error: You gave a bad qos '{name}'. Valid QOS's are {}\n \
                 Unknown option: {word}\n{USE_WHERE}",
                valid.join(",")
            ),
            (Self::NeedName(holder), _) => format!(" Need name of {holder} to add."),
            (Self::NeedAccount, true) => " Need name of account or wckey to add.".into(),
            (Self::NeedAccount, false) => " Need name of account to add user to.".into(),
            (Self::NothingToSet, _) => " You didn't give me anything to set".into(),
            (Self::NoConditions, _) => "No conditions given to remove, not executing.".into(),
            (Self::ClusterExists, _) => {
                format!(" This cluster {cluster} already exists.  Not adding.")
            }
            (Self::QosExist, _) | (Self::AccountsExist(_) | Self::AssociationsExist, false) => {
                NOTHING_NEW.into()
            }
            (Self::AccountsExist(names), true) => {
                format!(
                    " Already existing account {} on cluster {cluster}",
                    names.join(",")
                )
            }
            (Self::AssociationsExist, true) => {
                format!("{NO_EFFECT}\n{ADD_THE_ACCOUNTS}")
            }
            (Self::NoSuchAccount(name), true) => {
                format!("No account {name} on cluster {cluster}, skipping.\n{ADD_THE_ACCOUNTS}")
            }
            (Self::NoSuchAccount(name), false) => format!(
                " This account '{name}' doesn't exist.\n        \
                 Contact your admin to add this account.\n No associations or wckeys created."
            ),
            (Self::NoSuchParent(name), _) => {
                format!(" No parent {name} on cluster {cluster}, skipping.")
            }
            (Self::BadParent { parent, account }, _) => {
                format!(" Account {parent} cannot be the parent of {account}")
            }
            (Self::NotInDefaultAccount { user, account }, _) => {
                format!(" User {user} is not associated with the default account {account}")
            }
            (Self::DefaultAccountInUse { user, account }, _) => format!(
                " Error with request: You can not remove the default account of a user\n  \
                 C = {cluster:15} A = {account:10} U = {user:9}\n \
                 Please either remove the accounts listed above from list and resubmit,\n \
                 or change these users' default accounts to remove the account(s).\n \
                 Changes Discarded"
            ),
            (Self::CoordinatorNeeds(Holder::User), _) => {
                " You need to specify a user list here.".into()
            }
            (Self::CoordinatorNeeds(_), _) => " You need to specify an account list here.".into(),
            (Self::UnknownToCoordinate(Holder::User, name), _) => {
                format!(" You specified a non-existent user '{name}'.")
            }
            (Self::UnknownToCoordinate(_, name), _) => {
                format!(" You specified a non-existent account '{name}'.")
            }
            (Self::UsageNotZero, _) => {
                "sacctmgr: error: Raw usage can only be set to 0 (zero)".into()
            }
            (Self::UsageNeedsAccount, _) => "sacctmgr: error: An account must be specified".into(),
            (Self::NotPrivileged(Verb::Add, Holder::Account), true) => {
                format!(" error: {ONLY_ADMINS}")
            }
            (Self::NotPrivileged(Verb::Add, Holder::Account), false) => {
                format!(" Problem adding accounts: {DENIED}")
            }
            (Self::NotPrivileged(Verb::Add, Holder::User), true) => {
                format!(" error: Problem adding user associations: {DENIED} ({ONLY_ADMINS})")
            }
            (Self::NotPrivileged(Verb::Add, Holder::User), false) => {
                format!(" Problem adding users: {DENIED}")
            }
            (Self::NotPrivileged(Verb::Modify, Holder::User), true) => {
                if wording.release.has(rules::IDLE_MODIFY_IS_QUIET) {
                    String::new()
                } else if wording.release.has(rules::IDLE_MODIFY_IS_AN_ERROR) {
                    denied(NO_EFFECT, "Data has not changed since time specified")
                } else {
                    format!("sacctmgr: {NO_EFFECT}")
                }
            }
            (Self::NotPrivileged(Verb::Modify, Holder::User), false) => {
                "sacctmgr: accounting_storage/slurmdbd: acct_storage_p_modify_assocs: Request \
                 didn't affect anything or your user doesn't have privilege to perform this action"
                    .into()
            }
            (Self::NotPrivileged(..) | Self::NotCoordinated, _) => denied(
                "Your user doesn't have privilege to perform this action",
                DENIED,
            ),
            (Self::AdminLevelNeedsAdministrator, _) => denied(
                "You must be a super user to modify a users admin level",
                DENIED,
            ),
            (Self::AboveParentsLimit, _) => denied(ABOVE_PARENT, ABOVE_PARENT),
            (Self::NothingModified, true) => "  Nothing modified".into(),
            (Self::NothingModified, false) => " Nothing modified".into(),
            (Self::NothingDeleted(Holder::Qos), true) => "  Nothing deleted".into(),
            (Self::NothingDeleted(_), _) => " Nothing deleted".into(),
        }
    }

    /// For the controller's reply, when another command has come between a preview and its commit.
    pub fn refusal(&self, config: &Config) -> SlurmError {
        SlurmError::new(self.text(Wording::of(config)))
    }
}

fn no_entity(verb: Verb) -> String {
    let (verb, entities) = match verb {
        Verb::Add => ("add", "\"Coordinator\", \"Federation\""),
        Verb::Modify => ("modify", "\"Job\""),
        _ => ("delete", "\"Coordinator\", \"Federation\""),
    };
    format!(
        "No valid entity in {verb} command\nInput line must include \"Account\", \"Cluster\", \
         {entities}, \"QOS\", \"Resource\", or \"User\""
    )
}

fn denied(why: &str, error: &str) -> String {
    format!("sacctmgr: error: {why}\n Error with request: {error}")
}
