//! What `sacctmgr` manages: QOS, and the tree of accounts with their users' associations.
//!
//! The types here are the source of truth. A command's words become an [`AccountChange`], and
//! `sacctmgr show` is a view that [`Key`] makes of them.

mod apply;
mod association;
mod change;
mod dump;
mod error;
mod file;
mod index;
mod keys;
mod limits;
mod load;
mod qos;
mod setting;
#[cfg(test)]
mod tests;
mod unenforced;
mod words;

use std::cmp::Reverse;
use std::sync::OnceLock;

use itertools::Itertools;

pub use apply::{Applied, AssociationName};
pub use association::{Account, AdminLevel, AssocId, Association, Policy, Shares};
pub use change::AccountChange;
pub use error::{AccountError, Wording};
pub use index::ShareNode;
pub use keys::{Field, Key, Record, show_size};
pub use limits::{Bounds, LimitScope, Limits};
pub use qos::{Qos, QosFlag};
pub use words::{Clauses, Entity, Holder, Term, Verb, abbreviates};

use crate::release::{Release, rules};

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
    ids_given: u32,
    index: OnceLock<index::Index>,
}

/// A node of the tree of associations: an account, or one of its users.
#[derive(Clone, Copy)]
pub struct Branch<'a> {
    pub account: &'a Account,
    pub user: Option<&'a Association>,
    pub depth: usize,
}

impl<'a> Branch<'a> {
    pub fn id(&self) -> AssocId {
        self.user.map_or(self.account.id, |user| user.id)
    }

    /// What is set on it, without what it inherits.
    pub fn own(&self) -> &'a Policy {
        self.user.map_or(&self.account.own, |user| &user.own)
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
            ids_given: 0,
            index: OnceLock::new(),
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
        // An account that is there already may differ from the name in letter case.
        let account = self.account(user).map_or(user, |account| &account.name);
        let mut association = Association::new(user, account);
        association.is_default = true;
        association.set_effective(self.inherited(&association.own, user));
        self.associations.push(association);
        self.note_new_shape();
    }

    /// Gives an id to whatever is new, and forgets what was worked out from the old tree.
    fn note_new_shape(&mut self) {
        let of_accounts = self.accounts.iter_mut().map(|it| &mut it.id);
        for id in of_accounts.chain(self.associations.iter_mut().map(|it| &mut it.id)) {
            if *id == AssocId::default() {
                self.ids_given += 1;
                *id = AssocId(self.ids_given);
            }
        }
        self.index = OnceLock::new();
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
            .sorted_by_key(|own| (&own.user, &own.partition))
    }

    /// Depth first: each account, then its users, then the accounts under it, all by name.
    pub fn tree(&self) -> Vec<Branch<'_>> {
        let users = self
            .associations
            .iter()
            .sorted_by_key(|own| (&own.user, &own.partition))
            .into_group_map_by(|own| &own.account);
        let children = self
            .accounts
            .iter()
            .sorted_by_key(|own| &own.name)
            .into_group_map_by(|own| own.parent.as_ref());
        let mut branches = Vec::new();
        let mut stack = vec![(&self.accounts[0], 0)];
        while let Some((account, depth)) = stack.pop() {
            branches.push(Branch {
                account,
                user: None,
                depth,
            });
            for &user in users.get(&account.name).into_iter().flatten() {
                branches.push(Branch {
                    account,
                    user: Some(user),
                    depth: depth + 1,
                });
            }
            for &child in children
                .get(&Some(&account.name))
                .into_iter()
                .flatten()
                .rev()
            {
                stack.push((child, depth + 1));
            }
        }
        branches
    }

    /// The tree as `sacctmgr` lists it.
    pub fn listed(&self, release: Release) -> Vec<Branch<'_>> {
        let mut tree = self.tree();
        if !release.has(rules::PARTITION_ASSOCIATIONS_BY_NAME) {
            let is_same_user =
                |a: &Branch, b: &Branch| a.user.zip(b.user).is_some_and(|(a, b)| a.user == b.user);
            for of_one_user in tree.chunk_by_mut(is_same_user) {
                of_one_user.sort_by_key(|branch| Reverse(branch.id()));
            }
        }
        tree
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
