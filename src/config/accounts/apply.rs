//! What an [`AccountChange`] does to the QOS and the tree.

use itertools::{Itertools, iproduct};

use super::association::{Account, AssocId, Association, Policy};
use super::change::{AccountChange, Names};
use super::error::AccountError;
use super::qos::Qos;
use super::setting::Assignment;
use super::words::Holder;
use super::{Accounts, NORMAL, ROOT};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AssociationName {
    pub user: String,
    pub account: String,
    pub partition: Option<String>,
}

impl AssociationName {
    pub fn of(own: &Association) -> Self {
        Self {
            user: own.user.clone(),
            account: own.account.clone(),
            partition: own.partition.clone(),
        }
    }
}

/// What a change has touched, by name.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Applied {
    AddedQos(Vec<String>),
    AddedAccounts(Vec<String>),
    AddedUsers {
        /// Those who had no association before.
        new_users: Vec<String>,
        associations: Vec<AssociationName>,
    },
    ModifiedQos(Vec<String>),
    ModifiedAccounts(Vec<String>),
    ModifiedAssociations(Vec<AssociationName>),
    DeletedQos(Vec<String>),
    DeletedAccounts(Vec<String>),
    DeletedAssociations(Vec<AssociationName>),
    AddedCoordinators,
    DeletedCoordinators(Vec<AssociationName>),

    /// The accounts and associations whose usage is to be forgotten, and the QOS.
    ResetUsage(Vec<AssocId>, Vec<String>),
}

type Done = Result<Applied, AccountError>;

impl Accounts {
    /// Makes a change wholly, or not at all.
    pub fn apply(&mut self, change: &AccountChange) -> Done {
        let mut changed = self.clone();
        let applied = changed.apply_in_place(change)?;
        changed.settle();
        *self = changed;
        Ok(applied)
    }

    /// An error may leave a part of the change made. [`Self::settle`] must follow the last change.
    pub(super) fn apply_in_place(&mut self, change: &AccountChange) -> Done {
        let names = change.names();
        let settings = change.settings();
        self.check_qos_names(settings)?;
        match (change, change.holder()) {
            (AccountChange::AddCoordinators { .. }, _) => self.add_coordinators(names),
            (AccountChange::DeleteCoordinators { .. }, _) => self.delete_coordinators(names),
            (AccountChange::ResetUsage { .. }, holder) => self.find_usage(holder, names),
            (AccountChange::Add { .. }, Holder::Qos) => self.add_qos(names, settings),
            (AccountChange::Add { .. }, Holder::Account) => self.add_accounts(names, settings),
            (AccountChange::Add { .. }, Holder::User) => self.add_users(change),
            (AccountChange::Modify { .. }, Holder::Qos) => self.modify_qos(names, settings),
            (AccountChange::Modify { .. }, Holder::Account) => {
                self.modify_accounts(names, settings)
            }
            (AccountChange::Modify { .. }, Holder::User) => self.modify_users(change),
            (AccountChange::Delete { .. }, Holder::Qos) => self.delete_qos(names),
            (AccountChange::Delete { .. }, Holder::Account) => self.delete_accounts(names),
            (AccountChange::Delete { .. }, Holder::User) => self.delete_users(names),
        }
    }

    /// Works out again what follows from the settings.
    pub(super) fn settle(&mut self) {
        for index in 0..self.associations.len() {
            let Association { own, account, .. } = &self.associations[index];
            let effective = self.inherited(own, account);
            self.associations[index].set_effective(effective);
        }
        self.has_unenforced = self.any_is_unenforced();
        self.note_new_shape();
    }

    fn check_qos_names(&self, settings: &[Assignment]) -> Result<(), AccountError> {
        for setting in settings {
            let mut names = setting.qos_names().into_iter();
            if let Some(name) = names.find(|name| self.qos(name).is_none()) {
                return Err(AccountError::BadQos {
                    name: name.clone(),
                    valid: self.qos.iter().map(|qos| qos.name.clone()).collect(),
                    word: setting.word.clone(),
                });
            }
        }
        Ok(())
    }

    /// The QOS that an account has, of its own or from above.
    fn qos_of_account(&self, account: &str) -> Vec<String> {
        self.inherited(&Policy::default(), account).qos
    }

    fn add_qos(&mut self, names: &Names, settings: &[Assignment]) -> Done {
        let mut new = names.qos.clone();
        new.retain(|name| self.qos(name).is_none());
        if new.is_empty() {
            return Err(AccountError::QosExist);
        }
        for name in &new {
            let mut qos = Qos::new(name);
            for setting in settings {
                setting.apply_to_qos(&mut qos);
            }
            self.qos.push(qos);
        }
        Ok(Applied::AddedQos(new))
    }

    fn add_accounts(&mut self, names: &Names, settings: &[Assignment]) -> Done {
        let mut new = names.accounts.clone();
        new.retain(|name| self.account(name).is_none());
        if new.is_empty() {
            return Err(AccountError::AccountsExist(names.accounts.clone()));
        }
        let mut model = Account::new("");
        let inherited_qos = self.qos_of_account(ROOT);
        for setting in settings {
            setting.apply_to_account(&mut model, &inherited_qos);
        }
        let parent = model.parent.get_or_insert_with(|| ROOT.into());
        if self.account(parent).is_none() {
            return Err(AccountError::NoSuchParent(parent.clone()));
        }
        for name in &new {
            self.accounts.push(Account {
                name: name.clone(),
                ..model.clone()
            });
        }
        Ok(Applied::AddedAccounts(new))
    }

    fn add_users(&mut self, change: &AccountChange) -> Done {
        let Names {
            users, accounts, ..
        } = change.names();
        let accounts = match (accounts.as_slice(), change.default_account()) {
            ([], None) => return Err(AccountError::NeedAccount),
            ([], Some(default)) => std::slice::from_ref(default),
            (named, _) => named,
        };
        if let Some(missing) = accounts.iter().find(|name| self.account(name).is_none()) {
            return Err(AccountError::NoSuchAccount(missing.clone()));
        }
        let mut new_users = users.clone();
        new_users.retain(|user| self.association(user, None).is_none());
        let mut associations = Vec::new();
        let mut partitions = change
            .names()
            .partitions
            .iter()
            .cloned()
            .map(Some)
            .collect_vec();
        if partitions.is_empty() {
            partitions.push(None);
        }
        for (user, account, partition) in iproduct!(users, accounts, &partitions) {
            let mut association = Association::new(user, account);
            association.partition.clone_from(partition);
            let name = AssociationName::of(&association);
            if self.association_named(&name).is_some() {
                continue;
            }
            let default = self.association(user, None);
            association.is_default = default.is_none_or(|default| default.account == *account);
            let inherited_qos = self.qos_of_account(account);
            for setting in change.settings() {
                setting.apply_to_user(&mut association, &inherited_qos);
            }
            self.associations.push(association);
            associations.push(name);
        }
        if associations.is_empty() {
            return Err(AccountError::AssociationsExist);
        }
        if let Some(default) = change.default_account() {
            for user in users {
                self.set_default(user, default)?;
            }
        }
        Ok(Applied::AddedUsers {
            new_users,
            associations,
        })
    }

    fn set_default(&mut self, user: &str, account: &str) -> Result<(), AccountError> {
        if self.association(user, Some(account)).is_none() {
            return Err(AccountError::NotInDefaultAccount {
                user: user.into(),
                account: account.into(),
            });
        }
        for association in &mut self.associations {
            if association.user == user {
                association.is_default = association.account == account;
            }
        }
        Ok(())
    }

    fn modify_qos(&mut self, names: &Names, settings: &[Assignment]) -> Done {
        let mut modified = Vec::new();
        for qos in &mut self.qos {
            if names.admit(Holder::Qos, &qos.name) {
                for setting in settings {
                    setting.apply_to_qos(qos);
                }
                modified.push(qos.name.clone());
            }
        }
        unless_empty(modified, AccountError::NothingModified).map(Applied::ModifiedQos)
    }

    fn modify_accounts(&mut self, names: &Names, settings: &[Assignment]) -> Done {
        let mut modified = Vec::new();
        for index in 0..self.accounts.len() {
            if !names.admit(Holder::Account, &self.accounts[index].name) {
                continue;
            }
            let mut account = self.accounts[index].clone();
            let inherited_qos = self.qos_of_account(&account.name);
            for setting in settings {
                setting.apply_to_account(&mut account, &inherited_qos);
            }
            self.check_parent(&account)?;
            modified.push(account.name.clone());
            self.accounts[index] = account;
        }
        unless_empty(modified, AccountError::NothingModified).map(Applied::ModifiedAccounts)
    }

    /// Keeps the accounts one tree, with `root` at its top.
    fn check_parent(&self, account: &Account) -> Result<(), AccountError> {
        let is_sound = match &account.parent {
            Some(parent) => self.account(parent).is_some() && !self.is_under(parent, &account.name),
            None => false,
        };
        if is_sound || (account.name == ROOT && account.parent.is_none()) {
            return Ok(());
        }
        Err(AccountError::BadParent {
            parent: account.parent.clone().unwrap_or_default(),
            account: account.name.clone(),
        })
    }

    fn modify_users(&mut self, change: &AccountChange) -> Done {
        let mut modified = Vec::new();
        for index in 0..self.associations.len() {
            if !is_meant(&self.associations[index], change.names()) {
                continue;
            }
            let user = self.associations[index].user.clone();
            let account = self.associations[index].account.clone();
            let inherited_qos = self.qos_of_account(&account);
            for setting in change.settings() {
                setting.apply_to_user(&mut self.associations[index], &inherited_qos);
            }
            if let Some(default) = change.default_account() {
                self.set_default(&user, default)?;
            }
            modified.push(AssociationName::of(&self.associations[index]));
        }
        unless_empty(modified, AccountError::NothingModified).map(Applied::ModifiedAssociations)
    }

    fn delete_qos(&mut self, names: &Names) -> Done {
        let is_meant = |qos: &mut Qos| qos.name != NORMAL && names.admit(Holder::Qos, &qos.name);
        let gone = self
            .qos
            .extract_if(.., is_meant)
            .map(|qos| qos.name)
            .collect();
        let gone = unless_empty(gone, AccountError::NothingDeleted(Holder::Qos))?;
        for qos in &mut self.qos {
            qos.preempt.retain(|name| !gone.contains(name));
        }
        let of_accounts = self.accounts.iter_mut().map(|account| &mut account.own);
        let of_users = self.associations.iter_mut().map(|user| &mut user.own);
        for policy in of_accounts.chain(of_users) {
            policy.qos.retain(|name| !gone.contains(name));
            policy.default_qos.take_if(|name| gone.contains(name));
        }
        Ok(Applied::DeletedQos(gone))
    }

    fn delete_users(&mut self, names: &Names) -> Done {
        // The first is that of the user `root`.
        let gone = self
            .associations
            .extract_if(1.., |own| is_meant(own, names))
            .collect();
        let gone = unless_empty(gone, AccountError::NothingDeleted(Holder::User))?;
        for former in &gone {
            if self.association(&former.user, None).is_some() {
                continue;
            }
            let mut left = self.associations.iter_mut();
            if let Some(next) = left.find(|left| left.user == former.user) {
                next.is_default = true;
            }
        }
        for account in &mut self.accounts {
            account
                .coordinators
                .retain(|user| self.associations.iter().any(|own| own.user == *user));
        }
        Ok(Applied::DeletedAssociations(
            gone.iter().map(AssociationName::of).collect(),
        ))
    }

    pub fn association_named(&self, name: &AssociationName) -> Option<&Association> {
        self.associations.iter().find(|own| {
            own.user == name.user && own.account == name.account && own.partition == name.partition
        })
    }

    fn add_coordinators(&mut self, names: &Names) -> Done {
        if let Some(missing) = names
            .accounts
            .iter()
            .find(|name| self.account(name).is_none())
        {
            return Err(AccountError::UnknownToCoordinate(
                Holder::Account,
                missing.clone(),
            ));
        }
        if let Some(missing) = names
            .users
            .iter()
            .find(|name| self.association(name, None).is_none())
        {
            return Err(AccountError::UnknownToCoordinate(
                Holder::User,
                missing.clone(),
            ));
        }
        for account in &mut self.accounts {
            if names.accounts.contains(&account.name) {
                account.coordinators.extend_from_slice(&names.users);
                account.coordinators.sort();
                account.coordinators.dedup();
            }
        }
        Ok(Applied::AddedCoordinators)
    }

    fn delete_coordinators(&mut self, names: &Names) -> Done {
        let mut gone = Vec::new();
        for account in &mut self.accounts {
            if names.admit(Holder::Account, &account.name) {
                for user in account
                    .coordinators
                    .extract_if(.., |user| names.admit(Holder::User, user))
                {
                    gone.push(AssociationName {
                        user,
                        account: account.name.clone(),
                        partition: None,
                    });
                }
            }
        }
        unless_empty(gone, AccountError::NothingDeleted(Holder::User))
            .map(Applied::DeletedCoordinators)
    }

    /// The controller keeps the usage, so this only finds whose is meant.
    fn find_usage(&self, holder: Holder, names: &Names) -> Done {
        let mut ids = Vec::new();
        let mut qos = Vec::new();
        match holder {
            Holder::Qos => qos.extend(
                self.qos
                    .iter()
                    .map(|it| it.name.clone())
                    .filter(|name| names.admit(holder, name)),
            ),
            Holder::Account => ids.extend(
                self.accounts
                    .iter()
                    .filter(|it| names.admit(holder, &it.name))
                    .map(|it| it.id),
            ),
            Holder::User => ids.extend(
                self.associations
                    .iter()
                    .filter(|it| is_meant(it, names))
                    .map(|it| it.id),
            ),
        }
        if ids.is_empty() && qos.is_empty() {
            return Err(AccountError::NothingModified);
        }
        Ok(Applied::ResetUsage(ids, qos))
    }

    /// The accounts below those that are named go too.
    fn delete_accounts(&mut self, names: &Names) -> Done {
        let is_named =
            |account: &Account| account.name != ROOT && names.admit(Holder::Account, &account.name);
        let all = self.accounts.iter().map(|account| &account.name);
        let gone = all
            .filter(|name| self.lineage(name).any(is_named))
            .cloned()
            .collect();
        let gone = unless_empty(gone, AccountError::NothingDeleted(Holder::Account))?;
        let stays = |user: &str| {
            let mut all = self.associations.iter();
            all.any(|own| own.user == user && !gone.contains(&own.account))
        };
        let is_needed =
            |own: &&Association| own.is_default && gone.contains(&own.account) && stays(&own.user);
        if let Some(needed) = self.associations.iter().find(is_needed) {
            return Err(AccountError::DefaultAccountInUse {
                user: needed.user.clone(),
                account: needed.account.clone(),
            });
        }
        self.accounts
            .retain(|account| !gone.contains(&account.name));
        self.associations.retain(|own| !gone.contains(&own.account));
        Ok(Applied::DeletedAccounts(gone))
    }
}

fn is_meant(association: &Association, names: &Names) -> bool {
    let admits_partition = match &association.partition {
        Some(own) => {
            names.partitions.contains(own)
                || (names.partitions.is_empty() && !names.without_partition)
        }
        None => names.partitions.is_empty(),
    };
    admits_partition
        && names.admit(Holder::User, &association.user)
        && names.admit(Holder::Account, &association.account)
}

fn unless_empty<T>(items: Vec<T>, error: AccountError) -> Result<Vec<T>, AccountError> {
    if items.is_empty() {
        Err(error)
    } else {
        Ok(items)
    }
}
