//! Who may change what with `sacctmgr`.

use super::Records;
use super::role::Role;
use crate::base::User;
use crate::config::accounts::{
    AccountChange, AccountError, Accounts, Applied, Field, Holder, LimitScope, Policy, ROOT, Verb,
};
use crate::release::rules;

impl Records {
    /// The accounts as they would be if `user` made `change`.
    pub fn accounts_after(
        &self,
        user: &User,
        change: &AccountChange,
    ) -> Result<(Accounts, Applied), AccountError> {
        let role = self.role(user);
        let is_coordinator = self
            .accounts
            .accounts
            .iter()
            .any(|it| it.coordinators.contains(&user.name));
        if role < Role::Operator && (!is_coordinator || change.holder() == Holder::Qos) {
            let verb = match change {
                AccountChange::Add { .. } => Verb::Add,
                AccountChange::Modify { .. } => Verb::Modify,
                _ => Verb::Delete,
            };
            return Err(AccountError::NotPrivileged(verb, change.holder()));
        }
        let sets_level = change
            .settings()
            .iter()
            .any(|it| it.key.field == Field::AdminLevel);
        if sets_level && role < Role::Administrator {
            return Err(AccountError::AdminLevelNeedsAdministrator);
        }
        let mut after = self.accounts.clone();
        let applied = after.apply(change)?;
        if role < Role::Operator {
            self.check_coordinator(user, change, &applied, &after)?;
        }
        Ok((after, applied))
    }

    /// A coordinator changes the users of their accounts, and the accounts below those.
    fn check_coordinator(
        &self,
        user: &User,
        change: &AccountChange,
        applied: &Applied,
        after: &Accounts,
    ) -> Result<(), AccountError> {
        let parent_in = |all: &Accounts, name: &str| {
            let parent = all.account(name).and_then(|it| it.parent.clone());
            parent.unwrap_or_else(|| ROOT.into())
        };
        // Each account that something under it has changed, with that thing's new settings.
        let mut touched: Vec<(String, Option<&Policy>)> = Vec::new();
        match applied {
            Applied::AddedUsers { associations, .. }
            | Applied::ModifiedAssociations(associations)
            | Applied::DeletedAssociations(associations) => {
                for name in associations {
                    touched.push((
                        name.account.clone(),
                        after.association_named(name).map(|it| &it.own),
                    ));
                }
            }
            Applied::AddedAccounts(names)
            | Applied::ModifiedAccounts(names)
            | Applied::DeletedAccounts(names) => {
                for name in names {
                    if self.accounts.account(name).is_some() {
                        touched.push((parent_in(&self.accounts, name), None));
                    }
                    if let Some(account) = after.account(name) {
                        touched.push((parent_in(after, name), Some(&account.own)));
                    }
                }
            }
            Applied::AddedCoordinators | Applied::DeletedCoordinators(_)
                if !change.names().accounts.is_empty() =>
            {
                touched.extend(
                    change
                        .names()
                        .accounts
                        .iter()
                        .map(|name| (name.clone(), None)),
                );
            }
            _ => return Err(AccountError::NotCoordinated),
        }
        let is_bound = self
            .config
            .release
            .has(rules::COORDINATORS_KEEP_WITHIN_PARENT);
        for (account, policy) in touched {
            if !self.coordinates(user, &account) {
                return Err(AccountError::NotCoordinated);
            }
            if is_bound && policy.is_some_and(|own| exceeds(own, after, &account)) {
                return Err(AccountError::AboveParentsLimit);
            }
        }
        Ok(())
    }
}

fn exceeds(own: &Policy, all: &Accounts, account: &str) -> bool {
    use LimitScope::{Group, PerJob, PerNode, PerUser};
    all.lineage(account).any(|above| {
        [Group, PerUser, PerJob, PerNode]
            .into_iter()
            .any(|scope| own.limits.of(scope).exceeds(above.own.limits.of(scope)))
    })
}
