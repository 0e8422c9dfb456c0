//! What `sacctmgr` manages: QOS, and the tree of accounts with their users' associations.
//!
//! The types here are the source of truth. A command's words become an [`AccountChange`], and
//! `sacctmgr show` is a view that [`Key`] makes of them.

mod apply;
mod association;
mod change;
mod error;
mod file;
mod keys;
mod limits;
mod qos;
mod setting;
#[cfg(test)]
mod tests;
mod unenforced;
mod words;

use itertools::Itertools;

pub use apply::Applied;
pub use association::{Account, AdminLevel, Association, Policy, Shares};
pub use change::AccountChange;
pub use error::{AccountError, Wording};
pub use keys::{Field, Key, Record, show_size};
pub use limits::{LimitScope, Limits};
pub use qos::{Qos, QosFlag};
pub use words::{Clauses, Entity, Holder, Term, Verb, abbreviates};

pub const ROOT: &str = "root";
pub const NORMAL: &str = "normal";

#[derive(Clone, Debug)]
pub struct Accounts {
    /// `normal` is always the first.
    pub qos: Vec<Qos>,
    /// `root` is always the first.
    pub accounts: Vec<Account>,
    /// That of the user `root` is always the first.
    pub associations: Vec<Association>,
    /// A notice for each setting of `sacctmgr.txt` that is accepted but not enforced.
    pub warnings: Vec<String>,
    /// Whether any setting is stored and not enforced.
    has_unenforced: bool,
}

/// A node of the tree of associations: an account, or one of its users.
#[derive(Clone, Copy)]
pub struct Branch<'a> {
    pub account: &'a Account,
    pub user: Option<&'a Association>,
    pub depth: usize,
}

impl<'a> Branch<'a> {
    /// What is set on it, without what it inherits.
    pub fn own(&self) -> &'a Policy {
        self.user.map_or(&self.account.own, |user| &user.own)
    }

    /// The account that it shares with its siblings.
    pub fn parent(&self) -> Option<&'a str> {
        match self.user {
            Some(_) => Some(&self.account.name),
            None => self.account.parent.as_deref(),
        }
    }
}

impl Default for Accounts {
    fn default() -> Self {
        let mut root = Account::new(ROOT);
        root.parent = None;
        root.description = Some("default root account".into());
        root.own.qos = vec![NORMAL.into()];
        let mut all = Self {
            qos: vec![Qos::new(NORMAL)],
            accounts: vec![root],
            associations: Vec::new(),
            warnings: Vec::new(),
            has_unenforced: false,
        };
        all.enrol(ROOT);
        all
    }
}

impl Accounts {
    /// Gives `user` a default account of the same name, unless they have a default account.
    pub fn enrol(&mut self, user: &str) {
        if self.association(user, None).is_some() {
            return;
        }
        if self.account(user).is_none() {
            self.accounts.push(Account::new(user));
        }
        let mut association = Association::new(user, user);
        association.is_default = true;
        association.set_effective(self.inherited(&association.own, user));
        self.associations.push(association);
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
                && account.map_or(association.is_default, |account| {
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
            self.account(account.parent.as_ref()?)
        })
    }

    /// Whether `account` is `ancestor`, or lies below it.
    pub fn is_under(&self, account: &str, ancestor: &str) -> bool {
        self.lineage(account).any(|own| own.name == ancestor)
    }

    /// The associations of an account's own users, by name.
    pub fn users_of<'a>(
        &'a self,
        account: &str,
    ) -> impl Iterator<Item = &'a Association> + use<'a> {
        let all = self.associations.iter();
        all.filter(|own| own.account == account)
            .sorted_by_key(|own| &own.user)
    }

    /// Depth first: each account, then its users, then the accounts under it, all by name.
    pub fn tree(&self) -> Vec<Branch<'_>> {
        let mut branches = Vec::new();
        let mut stack = vec![(&self.accounts[0], 0)];
        while let Some((account, depth)) = stack.pop() {
            branches.push(Branch {
                account,
                user: None,
                depth,
            });
            for user in self.users_of(&account.name) {
                branches.push(Branch {
                    account,
                    user: Some(user),
                    depth: depth + 1,
                });
            }
            let all = self.accounts.iter();
            let children = all.filter(|own| own.parent.as_ref() == Some(&account.name));
            for child in children.sorted_by_key(|own| &own.name).rev() {
                stack.push((child, depth + 1));
            }
        }
        branches
    }

    /// `own`, with what is handed down from `account` and its ancestors.
    pub fn inherited(&self, own: &Policy, account: &str) -> Policy {
        let mut policy = own.clone();
        for ancestor in self.lineage(account) {
            policy.inherit(&ancestor.own);
        }
        policy
    }
}
