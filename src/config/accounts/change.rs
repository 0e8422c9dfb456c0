//! `sacctmgr add`, `modify` and `delete`, read from their words.

use itertools::Itertools;

use super::error::AccountError;
use super::setting::Assignment;
use super::words::{Clauses, Entity, Holder, Term, Verb, abbreviates};

#[derive(Clone, Debug)]
pub enum AccountChange {
    /// For users, `names.accounts` are those that they join.
    Add {
        holder: Holder,
        names: Names,
        settings: Vec<Assignment>,
    },
    Modify {
        holder: Holder,
        names: Names,
        settings: Vec<Assignment>,
    },
    Delete {
        holder: Holder,
        names: Names,
    },
    AddCoordinators {
        names: Names,
    },
    DeleteCoordinators {
        names: Names,
    },
    /// `set RawUsage=0`.
    ResetUsage {
        holder: Holder,
        names: Names,
    },
}

/// What a command names, in lower case. As a condition, an empty list admits all.
#[derive(Clone, Debug)]
pub struct Names {
    pub qos: Vec<String>,
    pub accounts: Vec<String>,
    pub users: Vec<String>,
    pub partitions: Vec<String>,
    /// `Partition=` with no name: only associations that are for any partition.
    pub without_partition: bool,
}

impl Names {
    fn of(clauses: &Clauses<'_>, holder: Holder) -> Self {
        let names = |kind| {
            clauses
                .names(kind, holder.into())
                .into_iter()
                .unique()
                .collect()
        };
        Self {
            qos: names(Entity::Qos),
            accounts: names(Entity::Account),
            users: names(Entity::User),
            without_partition: clauses
                .conditions
                .iter()
                .any(|term| names_partitions(term, holder) && term.value.is_empty()),
            partitions: clauses
                .conditions
                .iter()
                .filter(|term| names_partitions(term, holder))
                .flat_map(Term::names)
                .unique()
                .collect(),
        }
    }

    fn of_kind(&self, holder: Holder) -> &[String] {
        match holder {
            Holder::Qos => &self.qos,
            Holder::Account => &self.accounts,
            Holder::User => &self.users,
        }
    }

    pub(super) fn admit(&self, holder: Holder, name: &str) -> bool {
        let names = self.of_kind(holder);
        names.is_empty() || names.iter().any(|wanted| wanted.eq_ignore_ascii_case(name))
    }
}

impl AccountChange {
    /// Reads what follows `sacctmgr` and its options.
    pub fn parse(words: &[String]) -> Result<Self, AccountError> {
        let first = words.first().map_or("", String::as_str);
        let verb = match Verb::parse(first) {
            Some(Verb::Show) | None => return Err(AccountError::InvalidKeyword(first.into())),
            Some(verb) => verb,
        };
        let entity = words.get(1).and_then(|word| Entity::parse(word));
        let clauses = Clauses::parse(words.get(2..).unwrap_or_default());
        let holder = match (verb, entity) {
            (Verb::Add | Verb::Delete, Some(Entity::Other("coordinator"))) => {
                return Self::coordinators(verb, &clauses);
            }
            (_, None) => return Err(AccountError::NoEntity(verb)),
            (_, Some(Entity::Qos)) => Holder::Qos,
            (_, Some(Entity::Account)) => Holder::Account,
            (_, Some(Entity::User)) => Holder::User,
            (Verb::Add, Some(Entity::Cluster)) => return Err(AccountError::ClusterExists),
            _ => return Err(AccountError::NotEmulated(format!("`{first} {}`", words[1]))),
        };

        match verb {
            Verb::Add => Self::add(holder, &clauses),
            Verb::Modify => Self::modify(holder, &clauses),
            _ => Self::delete(holder, &clauses),
        }
    }

    /// In `add`, whatever names nothing is a setting.
    fn add(holder: Holder, clauses: &Clauses<'_>) -> Result<Self, AccountError> {
        let terms = clauses.conditions.iter().chain(&clauses.settings);
        let settings = assignments(terms.filter(|term| !names_something(term, holder)), holder)?;
        let names = Names::of(clauses, holder);
        if names.of_kind(holder).is_empty() {
            return Err(AccountError::NeedName(holder));
        }
        Ok(Self::Add {
            holder,
            names,
            settings,
        })
    }

    fn modify(holder: Holder, clauses: &Clauses<'_>) -> Result<Self, AccountError> {
        let names = conditions(clauses, holder)?;
        if clauses.settings.is_empty() {
            return Err(AccountError::NothingToSet);
        }
        if let Some(term) = clauses
            .settings
            .iter()
            .find(|term| abbreviates(term.key, "RawUsage", 7))
        {
            return match (term.value, holder) {
                _ if clauses.settings.len() > 1 => Err(AccountError::NotEmulated(
                    "`RawUsage` together with other settings".into(),
                )),
                ("0", Holder::User) if names.accounts.is_empty() => {
                    Err(AccountError::UsageNeedsAccount)
                }
                ("0", _) => Ok(Self::ResetUsage { holder, names }),
                (_, Holder::Qos) => Err(AccountError::NotEmulated(
                    "a QOS's `RawUsage` above 0".into(),
                )),
                _ => Err(AccountError::UsageNotZero),
            };
        }
        let settings = assignments(clauses.settings.iter(), holder)?;
        Ok(Self::Modify {
            holder,
            names,
            settings,
        })
    }

    fn delete(holder: Holder, clauses: &Clauses<'_>) -> Result<Self, AccountError> {
        if clauses.conditions.is_empty() {
            return Err(AccountError::NoConditions);
        }
        let names = conditions(clauses, holder)?;
        Ok(Self::Delete { holder, names })
    }

    fn coordinators(verb: Verb, clauses: &Clauses<'_>) -> Result<Self, AccountError> {
        let names = conditions(clauses, Holder::User)?;
        match (verb, names.users.is_empty(), names.accounts.is_empty()) {
            (Verb::Add, true, _) => Err(AccountError::CoordinatorNeeds(Holder::User)),
            (Verb::Add, _, true) => Err(AccountError::CoordinatorNeeds(Holder::Account)),
            (Verb::Add, ..) => Ok(Self::AddCoordinators { names }),
            (_, true, true) => Err(AccountError::NoConditions),
            _ => Ok(Self::DeleteCoordinators { names }),
        }
    }

    pub fn holder(&self) -> Holder {
        match self {
            Self::Add { holder, .. }
            | Self::Modify { holder, .. }
            | Self::Delete { holder, .. }
            | Self::ResetUsage { holder, .. } => *holder,
            Self::AddCoordinators { .. } | Self::DeleteCoordinators { .. } => Holder::Account,
        }
    }

    pub fn names(&self) -> &Names {
        match self {
            Self::Add { names, .. }
            | Self::Modify { names, .. }
            | Self::Delete { names, .. }
            | Self::ResetUsage { names, .. }
            | Self::AddCoordinators { names }
            | Self::DeleteCoordinators { names } => names,
        }
    }

    pub fn settings(&self) -> &[Assignment] {
        match self {
            Self::Add { settings, .. } | Self::Modify { settings, .. } => settings,
            _ => &[],
        }
    }

    pub fn default_account(&self) -> Option<&String> {
        self.settings()
            .iter()
            .rev()
            .find_map(Assignment::default_account)
    }
}

fn conditions(clauses: &Clauses<'_>, holder: Holder) -> Result<Names, AccountError> {
    let mut terms = clauses.conditions.iter();
    match terms.find(|term| !names_something(term, holder)) {
        Some(term) => Err(AccountError::UnknownCondition(term.word.into())),
        None => Ok(Names::of(clauses, holder)),
    }
}

fn assignments<'a>(
    terms: impl Iterator<Item = &'a Term<'a>>,
    holder: Holder,
) -> Result<Vec<Assignment>, AccountError> {
    terms.map(|term| Assignment::parse(term, holder)).collect()
}

fn names_partitions(term: &Term<'_>, holder: Holder) -> bool {
    holder == Holder::User && abbreviates(term.key, "Partitions", 4)
}

fn names_something(term: &Term<'_>, holder: Holder) -> bool {
    term.entity(holder.into()).is_some() || names_partitions(term, holder)
}
