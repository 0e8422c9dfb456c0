//! What the scheduler asks of the accounts for every job, worked out once after each change.

use rustc_hash::FxHashMap;

use super::association::{Account, AssocId, Association, Shares};
use super::limits::{LimitScope, Limits};
use super::{Accounts, Branch};

#[derive(Clone, Debug, Default)]
pub(super) struct Index {
    /// Positions in `associations`, by user.
    by_user: FxHashMap<String, Vec<usize>>,
    /// Positions in `accounts` of an account and its ancestors, by its name.
    lineages: FxHashMap<String, Vec<usize>>,
    share_tree: Vec<ShareNode>,
    highest_priority: u32,
    limits_minutes: bool,
    limits_accrual: bool,
}

/// An account or a user's association, as fair share sees it.
#[derive(Clone, Debug)]
pub struct ShareNode {
    pub id: AssocId,
    pub is_user: bool,
    /// It has `Fairshare=parent`.
    pub follows_parent: bool,
    /// The position of the nearest account above it that has shares of its own. Root has its own.
    pub parent: usize,
    /// Those that name it as their `parent`, but for accounts that only pass their children on.
    pub children: Vec<usize>,
    /// Its shares as a part of those of all its parent's children.
    pub level_share: f64,
}

impl Accounts {
    fn index(&self) -> &Index {
        self.index.get_or_init(|| Index::of(self))
    }

    /// The association that a job runs under: the one for its partition, or else the one for any.
    pub fn association_in(
        &self,
        user: &str,
        account: &str,
        partition: &str,
    ) -> Option<&Association> {
        let mut for_any = None;
        for &position in self.index().by_user.get(user)? {
            let own = &self.associations[position];
            match &own.partition {
                _ if own.account != account => {}
                Some(name) if name.eq_ignore_ascii_case(partition) => return Some(own),
                Some(_) => {}
                None => for_any = Some(own),
            }
        }
        for_any
    }

    /// An association's account, and then that one's ancestors.
    pub fn above<'a>(&'a self, own: &Association) -> impl Iterator<Item = &'a Account> + use<'a> {
        let lineage = self.index().lineages.get(&own.account);
        lineage
            .into_iter()
            .flatten()
            .map(|&position| &self.accounts[position])
    }

    /// In the order of [`Accounts::tree`], so a parent comes before its children.
    pub fn share_tree(&self) -> &[ShareNode] {
        &self.index().share_tree
    }

    /// The highest `Priority` of any account or association.
    pub fn highest_priority(&self) -> u32 {
        self.index().highest_priority
    }

    /// Whether anything has a `GrpTRESMins` or a `GrpTRESRunMins`.
    pub fn limits_minutes(&self) -> bool {
        self.index().limits_minutes
    }

    /// Whether anything limits the number of jobs that gather age.
    pub fn limits_accrual(&self) -> bool {
        self.index().limits_accrual
    }
}

impl Index {
    fn of(all: &Accounts) -> Self {
        let tree = all.tree();
        let mut index = Self {
            share_tree: share_tree(&tree),
            ..Self::default()
        };
        for (position, own) in all.associations.iter().enumerate() {
            index
                .by_user
                .entry(own.user.clone())
                .or_default()
                .push(position);
        }
        let positions: FxHashMap<&str, usize> = all
            .accounts
            .iter()
            .map(|it| it.name.as_str())
            .zip(0..)
            .collect();
        for (position, account) in all.accounts.iter().enumerate() {
            let parent_of =
                |&at: &usize| positions.get(all.accounts[at].parent.as_deref()?).copied();
            let lineage = std::iter::successors(Some(position), parent_of);
            index
                .lineages
                .insert(account.name.clone(), lineage.collect());
        }
        for branch in &tree {
            let priority = branch.own().priority.unwrap_or(0);
            index.highest_priority = index.highest_priority.max(priority);
            index.note(&branch.own().limits);
        }
        for qos in &all.qos {
            index.note(&qos.limits);
        }
        index
    }

    fn note(&mut self, limits: &Limits) {
        let group = limits.of(LimitScope::Group);
        self.limits_minutes |= !group.tres_minutes.is_empty() || !group.tres_run_minutes.is_empty();
        for scope in [
            LimitScope::Group,
            LimitScope::PerAccount,
            LimitScope::PerUser,
        ] {
            self.limits_accrual |= limits.of(scope).accruing.is_some();
        }
    }
}

fn share_tree(tree: &[Branch]) -> Vec<ShareNode> {
    let mut nodes: Vec<ShareNode> = Vec::new();
    let mut totals = vec![0.0; tree.len()];
    // For each depth down to the present one, the account that its children compete under.
    let mut path: Vec<usize> = Vec::new();
    for (position, branch) in tree.iter().enumerate() {
        path.truncate(branch.depth);
        let parent = path.last().copied().unwrap_or(0);
        let is_user = branch.user.is_some();
        let (shares, follows_parent) = match branch.own().shares {
            Some(Shares::Parent) => (0.0, position > 0),
            Some(Shares::Count(count)) => (f64::from(count), false),
            None => (1.0, false),
        };
        path.push(if follows_parent { parent } else { position });
        if position > 0 && (is_user || !follows_parent) {
            nodes[parent].children.push(position);
            totals[parent] += shares;
        }
        nodes.push(ShareNode {
            id: branch.id(),
            is_user,
            follows_parent,
            parent,
            children: Vec::new(),
            level_share: shares,
        });
    }
    for node in &mut nodes {
        node.level_share /= totals[node.parent].max(1.0);
    }
    nodes
}
