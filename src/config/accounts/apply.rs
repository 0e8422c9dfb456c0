//! What an [`AccountChange`] does to the QOS and the tree.

use itertools::Itertools;

use super::association::{Account, Association, Policy};
use super::change::{AccountChange, Names};
use super::error::AccountError;
use super::qos::Qos;
use super::setting::Assignment;
use super::words::Holder;
use super::{Accounts, NORMAL, ROOT};

/// What a change has touched, by name. An association is a user and an account.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Applied {
    AddedQos(Vec<String>),
    AddedAccounts(Vec<String>),
    AddedUsers {
        /// Those who had no association before.
        new_users: Vec<String>,
        associations: Vec<(String, String)>,
    },
    ModifiedQos(Vec<String>),
    ModifiedAccounts(Vec<String>),
    ModifiedAssociations(Vec<(String, String)>),
    DeletedQos(Vec<String>),
    DeletedAccounts(Vec<String>),
    DeletedAssociations(Vec<(String, String)>),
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
        for (user, account) in users.iter().cartesian_product(accounts) {
            if self.association(user, Some(account)).is_some() {
                continue;
            }
            let mut association = Association::new(user, account);
            association.is_default = self.association(user, None).is_none();
            let inherited_qos = self.qos_of_account(account);
            for setting in change.settings() {
                setting.apply_to_user(&mut association, &inherited_qos);
            }
            self.associations.push(association);
            associations.push((user.clone(), account.clone()));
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
            modified.push((user, account));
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
        for former in gone.iter().filter(|former| former.is_default) {
            let mut left = self.associations.iter_mut();
            if let Some(next) = left.find(|left| left.user == former.user) {
                next.is_default = true;
            }
        }
        let gone = gone.into_iter().map(|former| (former.user, former.account));
        Ok(Applied::DeletedAssociations(gone.collect()))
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
    names.admit(Holder::User, &association.user)
        && names.admit(Holder::Account, &association.account)
}

fn unless_empty<T>(items: Vec<T>, error: AccountError) -> Result<Vec<T>, AccountError> {
    if items.is_empty() {
        Err(error)
    } else {
        Ok(items)
    }
}
