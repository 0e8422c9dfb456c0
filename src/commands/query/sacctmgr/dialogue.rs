//! What `sacctmgr` says of a change before it commits it.

use std::collections::BTreeMap;

use itertools::Itertools;

use crate::config::accounts::{
    AccountChange, Accounts, Applied, AssociationName, Field, Record, Wording,
};

/// The widths of the keys in the three kinds of list.
const OF_QOS: usize = 24;
const OF_ACCOUNT: usize = 15;
const OF_ASSOCIATION: usize = 13;

/// Values by the names of their keys.
type Listed = BTreeMap<&'static str, String>;

struct Dialogue<'a> {
    change: &'a AccountChange,
    /// The accounts with the change made.
    after: &'a Accounts,
    wording: Wording<'a>,
    lines: Vec<String>,
}

pub(super) fn lines(
    change: &AccountChange,
    applied: &Applied,
    after: &Accounts,
    wording: Wording<'_>,
) -> Vec<String> {
    let mut dialogue = Dialogue {
        change,
        after,
        wording,
        lines: Vec::new(),
    };
    match applied {
        Applied::AddedQos(names) => dialogue.added_qos(names),
        Applied::AddedAccounts(names) => dialogue.added_accounts(names),
        Applied::AddedUsers {
            new_users,
            associations,
        } => dialogue.added_users(new_users, associations),
        Applied::ModifiedQos(names) => dialogue.list(" Modified qos...", names),
        Applied::ModifiedAccounts(names) => dialogue.modified_accounts(names),
        Applied::ModifiedAssociations(associations) => dialogue.modified_users(associations),
        Applied::DeletedQos(names) => dialogue.list(" Deleting QOS(s)...", names),
        Applied::DeletedAccounts(names) => dialogue.list(" Deleting accounts...", names),
        Applied::DeletedAssociations(associations) => dialogue.deleted_users(associations),
        Applied::AddedCoordinators => {
            dialogue.list(" Adding Coordinator User(s)", &change.names().users);
            dialogue.list(
                " To Account(s) and all sub-accounts",
                &change.names().accounts,
            );
        }
        Applied::DeletedCoordinators(gone) => dialogue.deleted_coordinators(gone),
        Applied::ResetUsage(..) => {}
    }
    dialogue.lines
}

impl Dialogue<'_> {
    fn list(&mut self, heading: &str, items: impl IntoIterator<Item = impl AsRef<str>>) {
        self.lines.push(heading.into());
        for item in items {
            self.lines.push(format!("  {}", item.as_ref()));
        }
    }

    fn list_settings(&mut self, settings: &Listed, width: usize) {
        for (key, value) in settings {
            self.lines.push(format!("  {key:width$} = {value}"));
        }
    }

    /// What the change has set, as `record` now has it. Its `apart` fields are listed elsewhere.
    fn given(&self, record: Record<'_>, apart: &[Field]) -> Listed {
        let mut listed = Listed::new();
        for setting in self.change.settings() {
            let field = setting.key.field;
            let value = match (field, record) {
                (Field::GraceTime, Record::Qos(qos)) => Some(qos.grace_time.as_secs().to_string()),
                (Field::PreemptMode, _) => record.show(field).map(|mode| mode.to_uppercase()),
                _ => record.show(field),
            };
            if let Some(value) = value
                && !setting.clears
                && !apart.contains(&field)
            {
                listed.insert(setting.key.name, value);
            }
        }
        listed
    }

    fn association(&self, account: &str, user: Option<&str>) -> String {
        let start = format!("C = {:10} A = {account:20}", self.wording.cluster);
        match user {
            Some(user) => format!("{start} U = {user:9}"),
            None => start,
        }
    }

    fn new_association(&self, account: &str, user: Option<&str>) -> String {
        if self.wording.is_the_databases() {
            return self.association(account, user);
        }
        let end = format!("A = {account:10} C = {:10}", self.wording.cluster);
        match user {
            Some(user) => format!("U = {user:9} {end}"),
            None => end,
        }
    }

    fn added_qos(&mut self, names: &[String]) {
        self.list(" Adding QOS(s)", names);
        let Some(last) = names.last().and_then(|name| self.after.qos(name)) else {
            return;
        };
        let description = last.description.as_ref().unwrap_or(&last.name);
        self.list(" Settings", [format!("Description    = {description}")]);
        let given = self.given(Record::Qos(last), &[Field::Description]);
        self.list_settings(&given, OF_QOS);
    }

    fn added_accounts(&mut self, names: &[String]) {
        self.list(" Adding Account(s)", names);
        let Some(last) = names.last().and_then(|name| self.after.account(name)) else {
            return;
        };
        let description = last.description.as_deref().unwrap_or("Account Name");
        let organization = last
            .organization
            .as_deref()
            .unwrap_or("Parent/Account Name");
        let described = Listed::from([
            ("Description", description.into()),
            ("Organization", organization.into()),
        ]);
        self.lines.push(" Settings".into());
        self.list_settings(&described, OF_ACCOUNT);

        let associations = names
            .iter()
            .map(|name| self.new_association(name, None))
            .collect_vec();
        let apart = [Field::Description, Field::Organization];
        let mut given = self.given(Record::Account(last, &last.own), &apart);
        if self.wording.is_the_databases() {
            self.list(" Associations =", associations);
        } else {
            self.list(" Associations", associations);
            given.insert("Parent", last.parent.clone().unwrap_or_default());
        }
        self.lines.push(" Settings".into());
        self.list_settings(&given, OF_ASSOCIATION);
    }

    fn added_users(&mut self, new_users: &[String], associations: &[AssociationName]) {
        let is_the_databases = self.wording.is_the_databases();
        if !new_users.is_empty() {
            self.list(" Adding User(s)", new_users);
            let default = self.change.default_account();
            self.list(
                if is_the_databases {
                    " Settings"
                } else {
                    " Settings ="
                },
                default.map(|account| format!("Default Account = {account}")),
            );
        }
        let lines = associations.iter().map(|name| {
            let line = self.new_association(&name.account, Some(&name.user));
            match &name.partition {
                Some(partition) if !is_the_databases => format!("{line} P = {partition:10}"),
                _ => with_partition(line, name),
            }
        });
        self.list(" Associations =", lines.collect_vec());
        let last = associations.last();
        let Some(last) = last.and_then(|name| self.after.association_named(name)) else {
            return;
        };
        let given = self.given(Record::User(last, &last.own), &[]);
        if !given.is_empty() || !is_the_databases {
            self.lines.push(" Non Default Settings".into());
            self.list_settings(&given, OF_ASSOCIATION);
        }
    }

    /// Each account is listed with every association below it.
    fn modified_accounts(&mut self, names: &[String]) {
        let mut lines = Vec::new();
        for modified in names.iter().filter_map(|name| self.after.account(name)) {
            let name = &modified.name;
            let parent = modified.parent.as_deref().unwrap_or_default();
            lines.push(format!(
                "C = {:10} A = {name} of {parent}",
                self.wording.cluster
            ));
            let all = self.after.accounts.iter();
            for account in all.filter(|account| self.after.is_under(&account.name, name)) {
                if account.name != *name {
                    lines.push(self.association(&account.name, None));
                }
                for own in self.after.users_of(&account.name) {
                    lines.push(self.association(&account.name, Some(&own.user)));
                }
            }
        }
        self.list(" Modified account associations...", lines);
    }

    fn modified_users(&mut self, associations: &[AssociationName]) {
        let is_of_the_user = self.change.settings().iter().any(|setting| {
            matches!(setting.key.field, Field::DefaultAccount | Field::AdminLevel)
                && !setting.clears
        });
        if is_of_the_user {
            return self.list(" Modified users...", &self.change.names().users);
        }
        let lines = associations
            .iter()
            .map(|name| with_partition(self.association(&name.account, Some(&name.user)), name));
        self.list(" Modified user associations...", lines.collect_vec());
    }

    fn deleted_coordinators(&mut self, gone: &[AssociationName]) {
        let names = self.change.names();
        self.list(" Removing Coordinators with user name", &names.users);
        self.list(" From Account(s)", &names.accounts);
        let lines = gone
            .iter()
            .map(|name| format!("U = {:9} A = {:10}", name.user, name.account));
        self.list(" Removed Coordinators (sub accounts not listed)...", lines);
    }

    fn deleted_users(&mut self, associations: &[AssociationName]) {
        if self.change.names().accounts.is_empty() {
            let users = associations.iter().map(|name| &name.user);
            return self.list(" Deleting users...", users.unique());
        }
        let cluster = self.wording.cluster;
        let lines = associations.iter().map(|name| {
            let AssociationName { user, account, .. } = name;
            with_partition(
                format!("C = {cluster:10} A = {account:10} U = {user:9}"),
                name,
            )
        });
        self.list(" Deleting user associations...", lines);
    }
}

fn with_partition(line: String, name: &AssociationName) -> String {
    match &name.partition {
        Some(partition) => format!("{line} P = {partition}"),
        None => line,
    }
}
