//! `sacctmgr add`, `modify` and `delete`, and what they print.

use itertools::Itertools;

use super::keys::{self, unknown_option};
use super::{Account, Accounts, Association, Clauses, Entity, Key, Qos, Settings, Term, Verb};
use crate::base::SlurmError;
use crate::release::{Release, rules};

/// What the wording depends on.
#[derive(Clone, Copy)]
pub struct Voice<'a> {
    pub cluster: &'a str,
    pub release: Release,
}

#[derive(Default)]
pub struct Outcome {
    pub lines: Vec<String>,
    /// A line for each limit that is accepted but not enforced.
    pub notes: String,
}

const NOTHING_NEW: SlurmError = SlurmError::of(" Nothing new added.");
const ADD_THE_ACCOUNTS: SlurmError = SlurmError::of(
    "Nothing added.\nMake sure the accounts requested here have been added to the system/cluster. \
     (sacctmgr add account...)",
);
const NO_EFFECT: &str = "Request didn't affect anything";

/// Whether a command failed only because its work had been done before.
pub(super) fn is_harmless(error: &SlurmError) -> bool {
    let repeats = error.to_string().to_lowercase().contains("already exist");
    error.reason == NOTHING_NEW.reason
        || repeats
        || error.details.iter().any(|detail| detail == NO_EFFECT)
}

struct Change<'a> {
    all: Accounts,
    entity: Entity,
    clauses: Clauses<'a>,
    voice: Voice<'a>,
    outcome: Outcome,
}

type Done = Result<(), SlurmError>;

impl Accounts {
    /// What a command would make of these accounts. A refusal's details are the lines before its reason.
    pub fn preview(&self, words: &[String], voice: Voice) -> Result<(Self, Outcome), SlurmError> {
        let first = words.first().map_or("", String::as_str);
        let verb = Verb::parse(first).filter(|verb| *verb != Verb::Show);
        let verb = verb.ok_or_else(|| SlurmError::new(format!("invalid keyword: {first}")))?;
        let entity = words
            .get(1)
            .and_then(|word| Entity::parse(word))
            .ok_or_else(|| no_entity(verb))?;
        let clauses = Clauses::parse(&words[2..]);
        let mut change = Change {
            all: self.clone(),
            entity,
            clauses,
            voice,
            outcome: Outcome::default(),
        };
        match (verb, entity) {
            (Verb::Add, Entity::Qos) => change.add_qos(),
            (Verb::Add, Entity::Account) => change.add_accounts(),
            (Verb::Add, Entity::User) => change.add_users(),
            (Verb::Add, Entity::Cluster) => Err(SlurmError::new(format!(
                " This cluster {} already exists.  Not adding.",
                voice.cluster
            ))),
            (Verb::Modify, Entity::Qos | Entity::Account | Entity::User) => change.modify(),
            (Verb::Delete, Entity::Qos | Entity::Account | Entity::User) => change.delete(),
            _ => Err(SlurmError::new(format!(
                "sacctmgr: error: `{first} {}` is not emulated by dryrack",
                words[1]
            ))),
        }?;
        change.all.derive();
        Ok((change.all, change.outcome))
    }
}

fn no_entity(verb: Verb) -> SlurmError {
    let (verb, entities) = match verb {
        Verb::Add => ("add", "\"Coordinator\", \"Federation\""),
        Verb::Modify => ("modify", "\"Job\""),
        _ => ("delete", "\"Coordinator\", \"Federation\""),
    };
    SlurmError::new(format!(
        "Input line must include \"Account\", \"Cluster\", {entities}, \"QOS\", \"Resource\", or \"User\""
    ))
    .with_detail(format!("No valid entity in {verb} command"))
}

impl<'a> Change<'a> {
    fn say(&mut self, line: impl Into<String>) {
        self.outcome.lines.push(line.into());
    }

    fn list(&mut self, heading: &str, items: impl IntoIterator<Item = String>) {
        self.say(heading);
        self.outcome
            .lines
            .extend(items.into_iter().map(|item| format!("  {item}")));
    }

    fn list_settings(&mut self, heading: &str, settings: &Settings, width: usize) {
        self.list(
            heading,
            settings
                .iter()
                .map(|(key, value)| format!("{key:width$} = {value}")),
        );
    }

    fn server_adds(&self) -> bool {
        self.voice.release.has(rules::DATABASE_ADDS_ASSOCIATIONS)
    }

    fn association_line(&self, account: &str, user: Option<&str>) -> String {
        let user = user
            .map(|user| format!(" U = {user:9}"))
            .unwrap_or_default();
        format!("C = {:10} A = {account:20}{user}", self.voice.cluster)
    }

    fn new_association_line(&self, account: &str, user: Option<&str>) -> String {
        if self.server_adds() {
            return self.association_line(account, user);
        }
        let user = user
            .map(|user| format!("U = {user:9} "))
            .unwrap_or_default();
        format!("{user}A = {account:10} C = {:10}", self.voice.cluster)
    }

    /// `own` after `terms`. A list that is added to starts from `inherited`.
    fn updated(
        &mut self,
        own: &Settings,
        inherited: &Settings,
        terms: &[Term],
    ) -> Result<Settings, SlurmError> {
        let mut settings = own.clone();
        let qos: Vec<&str> = self.all.qos.iter().map(|qos| qos.name.as_str()).collect();
        for term in terms {
            let (key, resource) =
                Key::find(term.key, Some(self.entity)).ok_or_else(|| unknown_option(term))?;
            let value = resource.map_or(term.value.into(), |resource| {
                format!("{resource}={}", term.value)
            });
            let old = settings
                .get(key.name)
                .or(inherited.get(key.name).filter(|_| !key.holds_resources()));
            let value = key.read(
                &Term {
                    value: &value,
                    ..*term
                },
                old.map_or("", String::as_str),
                &qos,
            )?;
            if value.is_empty() {
                settings.remove(key.name);
                continue;
            }
            if let Some(what) = key.unenforced(self.entity, &value) {
                let note = format!("{what} is accepted but not enforced by dryrack\n");
                if !self.outcome.notes.contains(&note) {
                    self.outcome.notes.push_str(&note);
                }
            }
            settings.insert(key.name, value);
        }
        Ok(settings)
    }

    /// In `add`, whatever names nothing is a setting.
    fn new_settings(&mut self, account: &str) -> Result<Settings, SlurmError> {
        let all = self.clauses.conditions.iter().chain(&self.clauses.settings);
        let terms: Vec<Term> = all
            .filter(|term| term.entity(self.entity).is_none())
            .copied()
            .collect();
        self.updated(
            &Settings::new(),
            &self.all.inherited(&Settings::new(), account),
            &terms,
        )
    }

    fn new_names(
        &self,
        what: &str,
        exists: impl Fn(&str) -> bool,
    ) -> Result<Vec<String>, SlurmError> {
        let names = self.clauses.names(self.entity, self.entity);
        if names.is_empty() {
            return Err(SlurmError::new(format!(" Need name of {what} to add.")));
        }
        Ok(names
            .into_iter()
            .unique()
            .filter(|name| !exists(name))
            .collect())
    }

    fn add_qos(&mut self) -> Done {
        let mut settings = self.new_settings("")?;
        let names = self.new_names("qos", |name| self.all.qos(name).is_some())?;
        let last = names.last().cloned().ok_or(NOTHING_NEW)?;
        let new = |name: &String| Qos {
            name: name.clone(),
            settings: settings.clone(),
            ..Qos::default()
        };
        self.all.qos.extend(names.iter().map(new));
        self.list(" Adding QOS(s)", names);
        settings
            .entry("PreemptMode")
            .and_modify(|mode| *mode = mode.to_uppercase());
        self.list(
            " Settings",
            [format!(
                "Description    = {}",
                settings.remove("Description").unwrap_or(last)
            )],
        );
        self.outcome.lines.extend(
            settings
                .iter()
                .map(|(key, value)| format!("  {key:24} = {value}")),
        );
        Ok(())
    }

    fn add_accounts(&mut self) -> Done {
        let mut settings = self.new_settings("root")?;
        let names = self.new_names("account", |name| self.all.account(name).is_some())?;
        if names.is_empty() {
            let (name, cluster) = (
                self.clauses.names(self.entity, self.entity).join(","),
                self.voice.cluster,
            );
            let exists = SlurmError::new(format!(
                " Already existing account {name} on cluster {cluster}"
            ));
            return Err(if self.server_adds() {
                exists
            } else {
                NOTHING_NEW
            });
        }
        let mut shown = settings.clone();
        let parent = settings.entry("Parent").or_insert("root".into()).clone();
        if self.all.account(&parent).is_none() {
            let cluster = self.voice.cluster;
            return Err(SlurmError::new(format!(
                " No parent {parent} on cluster {cluster}, skipping."
            )));
        }
        let lines: Vec<String> = names
            .iter()
            .map(|name| self.new_association_line(name, None))
            .collect();
        self.all.accounts.extend(names.iter().map(|name| Account {
            name: name.clone(),
            settings: settings.clone(),
        }));
        self.list(" Adding Account(s)", names);
        let described = [
            ("Description", "Account Name"),
            ("Organization", "Parent/Account Name"),
        ];
        let described =
            described.map(|(key, default)| (key, shown.remove(key).unwrap_or(default.into())));
        self.list_settings(" Settings", &described.into(), 15);
        self.list(
            if self.server_adds() {
                " Associations ="
            } else {
                " Associations"
            },
            lines,
        );
        if !self.server_adds() {
            shown.insert("Parent", parent);
        }
        self.list_settings(" Settings", &shown, 13);
        Ok(())
    }

    /// The accounts that `add user` names, which must all exist.
    fn accounts_to_join(&self, default: Option<&String>) -> Result<Vec<String>, SlurmError> {
        let mut accounts = self.clauses.names(Entity::Account, self.entity);
        accounts.extend(default.filter(|_| accounts.is_empty()).cloned());
        let missing = accounts
            .iter()
            .find(|name| self.all.account(name).is_none());
        match (missing, accounts.is_empty(), self.server_adds()) {
            (Some(name), _, true) => {
                Err(ADD_THE_ACCOUNTS
                    .with_detail(format!("No account {name} on cluster {}, skipping.", self.voice.cluster)))
            }
            (Some(name), _, false) => Err(SlurmError::of(" No associations or wckeys created.").with_detail(format!(
                " This account '{name}' doesn't exist.\n        Contact your admin to add this account."
            ))),
            (None, true, true) => Err(SlurmError::of(" Need name of account or wckey to add.")),
            (None, true, false) => Err(SlurmError::of(" Need name of account to add user to.")),
            _ => Ok(accounts),
        }
    }

    fn add_users(&mut self) -> Done {
        let users = self.new_names("user", |_| false)?;
        let default = self.new_settings("root")?.remove("DefaultAccount");
        let accounts = self.accounts_to_join(default.as_ref())?;
        let newcomers: Vec<String> = users
            .iter()
            .filter(|user| self.all.association(user, None).is_none())
            .cloned()
            .collect();
        let (mut lines, mut settings) = (Vec::new(), Settings::new());
        for (user, account) in users.iter().cartesian_product(&accounts) {
            if self.all.association(user, Some(account)).is_none() {
                settings = self.new_settings(account)?;
                settings.remove("DefaultAccount");
                lines.push(self.new_association_line(account, Some(user)));
                let default = self.all.association(user, None).is_none();
                let (user, account, settings) = (user.clone(), account.clone(), settings.clone());
                self.all.associations.push(Association {
                    user,
                    account,
                    default,
                    settings,
                    ..Association::default()
                });
            }
        }
        if lines.is_empty() {
            return Err(if self.server_adds() {
                ADD_THE_ACCOUNTS.with_detail(NO_EFFECT)
            } else {
                NOTHING_NEW
            });
        }
        if !newcomers.is_empty() {
            self.list(" Adding User(s)", newcomers);
            let line = default
                .iter()
                .map(|account| format!("Default Account = {account}"));
            self.list(
                if self.server_adds() {
                    " Settings"
                } else {
                    " Settings ="
                },
                line,
            );
        }
        default.iter().try_for_each(|account| {
            users
                .iter()
                .try_for_each(|user| self.set_default(user, account))
        })?;
        self.list(" Associations =", lines);
        if !settings.is_empty() || !self.server_adds() {
            self.list_settings(" Non Default Settings", &settings, 13);
        }
        Ok(())
    }

    fn set_default(&mut self, user: &str, account: &str) -> Done {
        if self.all.association(user, Some(account)).is_none() {
            return Err(SlurmError::new(format!(
                " User {user} is not associated with the default account {account}"
            )));
        }
        let own = self
            .all
            .associations
            .iter_mut()
            .filter(|association| association.user == user);
        own.for_each(|association| association.default = association.account == account);
        Ok(())
    }

    fn admits(&self, kind: Entity, name: &str) -> bool {
        self.clauses.admit(kind, self.entity, name)
    }

    /// The places of what the conditions select, among the QOS, accounts or associations.
    fn selected(&self) -> Result<Vec<usize>, SlurmError> {
        if let Some(term) = self
            .clauses
            .conditions
            .iter()
            .find(|term| term.entity(self.entity).is_none())
        {
            let error = SlurmError::of(" Use keyword 'set' to modify value");
            return Err(error.with_detail(format!(" Unknown condition: {}", term.word)));
        }
        let is_meant = |association: &Association| {
            self.admits(Entity::User, &association.user)
                && self.admits(Entity::Account, &association.account)
        };
        Ok(match self.entity {
            Entity::Qos => self
                .all
                .qos
                .iter()
                .positions(|qos| self.admits(Entity::Qos, &qos.name))
                .collect(),
            Entity::User => self.all.associations.iter().positions(is_meant).collect(),
            _ => self
                .all
                .accounts
                .iter()
                .positions(|account| self.admits(Entity::Account, &account.name))
                .collect(),
        })
    }

    fn nothing(&self, done: &str) -> SlurmError {
        SlurmError::new(format!(
            "{}Nothing {done}",
            if self.server_adds() { "  " } else { " " }
        ))
    }

    fn modify(&mut self) -> Done {
        let (places, terms) = (self.selected()?, self.clauses.settings.clone());
        if terms.is_empty() {
            return Err(SlurmError::of(" You didn't give me anything to set"));
        }
        let given = self.updated(&Settings::new(), &Settings::new(), &terms)?;
        if places.is_empty() {
            return Err(self.nothing("modified"));
        }
        let mut lines = Vec::new();
        for place in places {
            match self.entity {
                Entity::Qos => {
                    let Qos { name, settings, .. } = self.all.qos[place].clone();
                    self.all.qos[place].settings = self.updated(&settings, &settings, &terms)?;
                    lines.push(name);
                }
                Entity::User => lines.push(self.modify_user(place, &terms)?),
                _ => lines.extend(self.modify_account(place, &terms)?),
            }
        }
        let heading = match self.entity {
            Entity::Qos => " Modified qos...",
            Entity::User
                if given.contains_key("DefaultAccount") || given.contains_key("AdminLevel") =>
            {
                lines = self.clauses.names(Entity::User, Entity::User);
                " Modified users..."
            }
            Entity::User => " Modified user associations...",
            _ => " Modified account associations...",
        };
        self.list(heading, lines);
        Ok(())
    }

    fn modify_user(&mut self, place: usize, terms: &[Term]) -> Result<String, SlurmError> {
        let Association {
            user,
            account,
            settings,
            ..
        } = self.all.associations[place].clone();
        let mut settings =
            self.updated(&settings, &self.all.inherited(&settings, &account), terms)?;
        settings
            .remove("DefaultAccount")
            .iter()
            .try_for_each(|account| self.set_default(&user, account))?;
        self.all.associations[place].settings = settings;
        Ok(self.association_line(&account, Some(&user)))
    }

    fn modify_account(&mut self, place: usize, terms: &[Term]) -> Result<Vec<String>, SlurmError> {
        let Account { name, settings } = self.all.accounts[place].clone();
        let settings = self.updated(&settings, &self.all.inherited(&settings, &name), terms)?;
        let parent = settings.get("Parent").cloned().unwrap_or_default();
        let loops = self
            .all
            .lineage(&parent)
            .any(|ancestor| ancestor.name == name);
        if loops || (name != "root" && self.all.account(&parent).is_none()) {
            return Err(SlurmError::new(format!(
                " Account {parent} cannot be the parent of {name}"
            )));
        }
        self.all.accounts[place].settings = settings;
        let mut lines = vec![format!(
            "C = {:10} A = {name} of {parent}",
            self.voice.cluster
        )];
        for account in self
            .all
            .accounts
            .iter()
            .filter(|account| self.is_under(&account.name, &name))
        {
            lines
                .extend((account.name != name).then(|| self.association_line(&account.name, None)));
            let users = self
                .all
                .associations
                .iter()
                .filter(|association| association.account == account.name);
            let users = users.map(|association| association.user.as_str()).sorted();
            lines.extend(users.map(|user| self.association_line(&account.name, Some(user))));
        }
        Ok(lines)
    }

    fn is_under(&self, account: &str, ancestor: &str) -> bool {
        self.all.lineage(account).any(|own| own.name == ancestor)
    }

    fn delete(&mut self) -> Done {
        if self.clauses.conditions.is_empty() {
            return Err(SlurmError::of(
                "No conditions given to remove, not executing.",
            ));
        }
        let mut places = self.selected()?;
        // The first of each is `normal`, `root`, and root's own association.
        places.retain(|&place| place != 0);
        match (places.is_empty(), self.entity) {
            (true, Entity::Qos) => Err(self.nothing("deleted")),
            (true, _) => Err(SlurmError::of(" Nothing deleted")),
            (_, Entity::Qos) => {
                self.delete_qos(&places);
                Ok(())
            }
            (_, Entity::User) => {
                self.delete_users(&places);
                Ok(())
            }
            _ => self.delete_accounts(&places),
        }
    }

    fn delete_qos(&mut self, places: &[usize]) {
        let names: Vec<String> = places
            .iter()
            .rev()
            .map(|&place| self.all.qos.remove(place).name)
            .collect();
        let Accounts {
            qos,
            accounts,
            associations,
            ..
        } = &mut self.all;
        let all = qos
            .iter_mut()
            .map(|qos| &mut qos.settings)
            .chain(accounts.iter_mut().map(|own| &mut own.settings));
        for settings in all.chain(
            associations
                .iter_mut()
                .map(|association| &mut association.settings),
        ) {
            for key in ["QOS", "DefaultQOS", "Preempt"] {
                match keys::list(settings, key)
                    .iter()
                    .filter(|name| !names.contains(name))
                    .join(",")
                {
                    kept if kept.is_empty() => settings.remove(key),
                    kept => settings.insert(key, kept),
                };
            }
        }
        self.list(" Deleting QOS(s)...", names.into_iter().rev());
    }

    fn delete_users(&mut self, places: &[usize]) {
        let gone: Vec<Association> = places
            .iter()
            .rev()
            .map(|&place| self.all.associations.remove(place))
            .collect();
        for user in gone
            .iter()
            .filter(|association| association.default)
            .map(|association| &association.user)
        {
            self.all
                .associations
                .iter_mut()
                .filter(|left| left.user == *user)
                .take(1)
                .for_each(|it| it.default = true);
        }
        if self.clauses.names(Entity::Account, self.entity).is_empty() {
            return self.list(
                " Deleting users...",
                gone.into_iter()
                    .rev()
                    .map(|association| association.user)
                    .unique(),
            );
        }
        let cluster = self.voice.cluster;
        let line = |gone: &Association| {
            format!(
                "C = {cluster:10} A = {:10} U = {:9}",
                gone.account, gone.user
            )
        };
        self.list(
            " Deleting user associations...",
            gone.iter().rev().map(line),
        );
    }

    fn delete_accounts(&mut self, places: &[usize]) -> Done {
        let named = |name: &String| {
            places
                .iter()
                .any(|&place| self.is_under(name, &self.all.accounts[place].name))
        };
        let names: Vec<String> = self
            .all
            .accounts
            .iter()
            .map(|account| account.name.clone())
            .filter(named)
            .collect();
        let stays = |user: &str| {
            self.all
                .associations
                .iter()
                .any(|own| own.user == user && !names.contains(&own.account))
        };
        let needed =
            |own: &&Association| own.default && names.contains(&own.account) && stays(&own.user);
        if let Some(Association { user, account, .. }) = self.all.associations.iter().find(needed) {
            return Err(SlurmError::of(" Changes Discarded").with_detail(format!(
                " Error with request: You can not remove the default account of a user\n  \
                 C = {:15} A = {account:10} U = {user:9}\n \
                 Please either remove the accounts listed above from list and resubmit,\n \
                 or change these users' default accounts to remove the account(s).",
                self.voice.cluster
            )));
        }
        self.all
            .accounts
            .retain(|account| !names.contains(&account.name));
        self.all
            .associations
            .retain(|association| !names.contains(&association.account));
        self.list(" Deleting accounts...", names);
        Ok(())
    }
}
