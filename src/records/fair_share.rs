//! From shares and usage to fair-share factors, by Fair Tree or by the classic formula.

use rustc_hash::FxHashMap;

use crate::config::FairShare;
use crate::config::accounts::{AssocId, ShareNode};

/// Where an account or an association stood when this was last worked out. The names are `sshare`'s.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Standing {
    /// Its part of all usage.
    pub norm_usage: f64,
    pub effective_usage: f64,
    /// Under Fair Tree, its shares over its usage, both among its siblings.
    pub level_fs: f64,
    pub factor: f64,
}

/// `NormShares` of each node of the tree. Unlike the standings, they follow a change at once.
pub fn norm_shares(tree: &[ShareNode], method: FairShare) -> Vec<f64> {
    let mut all: Vec<f64> = Vec::new();
    for node in tree {
        all.push(match (all.get(node.parent), method) {
            (None, FairShare::FairTree) => 0.0,
            (None, FairShare::Classic) => 1.0,
            (Some(&parent), _) if node.follows_parent => parent,
            (Some(_), FairShare::FairTree) => node.level_share,
            (Some(parent), FairShare::Classic) => parent * node.level_share,
        });
    }
    all
}

/// `usage` has the raw usage of each node of the tree.
pub fn standings(
    tree: &[ShareNode],
    usage: &[f64],
    method: FairShare,
) -> FxHashMap<AssocId, Standing> {
    let of_all = |&own| Standing {
        norm_usage: part(own, usage[0]),
        ..Standing::default()
    };
    let mut all: Vec<Standing> = usage.iter().map(of_all).collect();
    all[0].effective_usage = 1.0;
    match method {
        FairShare::FairTree => fair_tree(tree, usage, &mut all),
        FairShare::Classic => classic(tree, &mut all),
    }
    tree.iter().map(|node| node.id).zip(all).collect()
}

fn part(own: f64, whole: f64) -> f64 {
    if whole > 0.0 {
        (own / whole).min(1.0)
    } else {
        0.0
    }
}

/// The recording `policy-fair-classic` shows each step.
fn classic(tree: &[ShareNode], all: &mut [Standing]) {
    let shares = norm_shares(tree, FairShare::Classic);
    for (position, node) in tree.iter().enumerate() {
        let of_parent = all[node.parent].effective_usage;
        let own = &mut all[position];
        own.effective_usage = if position == 0 || node.follows_parent {
            of_parent
        } else if node.parent == 0 {
            own.norm_usage
        } else {
            own.norm_usage + (of_parent - own.norm_usage) * node.level_share
        };
        if shares[position] > 0.0 {
            own.factor = (-own.effective_usage / shares[position]).exp2();
        }
    }
}

fn fair_tree(tree: &[ShareNode], usage: &[f64], all: &mut [Standing]) {
    for (position, node) in tree.iter().enumerate().skip(1) {
        let own = &mut all[position];
        own.effective_usage = part(usage[position], usage[node.parent]);
        own.level_fs = if node.follows_parent {
            f64::INFINITY
        } else if node.level_share == 0.0 {
            0.0
        } else {
            node.level_share / own.effective_usage
        };
    }
    let users = tree.iter().filter(|node| node.is_user).count();
    let mut ranking = Ranking {
        tree,
        all,
        users,
        unranked: users,
        last_rank: users,
        repeats: false,
    };
    ranking.rank_children(0);
}

/// Users get falling ranks in the order in which a walk down the tree meets them.
struct Ranking<'a> {
    tree: &'a [ShareNode],
    all: &'a mut [Standing],
    users: usize,
    unranked: usize,
    last_rank: usize,
    /// The next user gets the last rank again.
    repeats: bool,
}

impl Ranking<'_> {
    /// Tied accounts are not merged, whatever Slurm's manual says: the first user of the later one
    /// repeats the last rank of the earlier one (the recording `policy-fair-tree-table`).
    fn rank_children(&mut self, account: usize) {
        let mut children = self.tree[account].children.clone();
        children.sort_by(|&a, &b| {
            let by_level = self.all[b].level_fs.total_cmp(&self.all[a].level_fs);
            by_level.then(self.tree[b].is_user.cmp(&self.tree[a].is_user))
        });
        let mut previous = None;
        for child in children {
            let level = self.all[child].level_fs;
            if let Some(previous) = previous.replace(level) {
                self.repeats = previous == level;
            }
            if !self.tree[child].is_user {
                self.rank_children(child);
                continue;
            }
            if !self.repeats {
                self.last_rank = self.unranked;
            }
            self.unranked -= 1;
            self.all[child].factor = self.last_rank as f64 / self.users as f64;
        }
    }
}
