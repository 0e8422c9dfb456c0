//! The nodes of the tree of associations: accounts, and users in them.

use super::ROOT;
use super::limits::Limits;

/// Names an account or a user's association for as long as it exists. It is not Slurm's number.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct AssocId(pub(super) u32);

#[derive(Clone, Debug)]
pub struct Account {
    pub id: AssocId,
    pub name: String,
    /// `None` for `root` alone.
    pub parent: Option<String>,
    pub description: Option<String>,
    pub organization: Option<String>,
    /// They coordinate the accounts below it too.
    pub coordinators: Vec<String>,
    pub own: Policy,
}

/// A user in an account.
#[derive(Clone, Debug)]
pub struct Association {
    pub id: AssocId,
    pub user: String,
    pub account: String,
    /// Whether this is the user's default account.
    pub is_default: bool,
    pub admin_level: Option<AdminLevel>,
    pub partition: Option<String>,
    pub own: Policy,
    /// `own` with what it inherits, kept because the scheduler asks for every job.
    effective: Policy,
}

/// What can be set both on an account and on a user in it.
#[derive(Clone, Debug, Default)]
pub struct Policy {
    /// The QOS that it may use, by name. An empty list is inherited.
    pub qos: Vec<String>,
    pub default_qos: Option<String>,
    pub limits: Limits,
    pub shares: Option<Shares>,
    pub priority: Option<u32>,
    /// The least priority at which backfill reserves nodes for one of its jobs.
    pub min_priority: Option<u32>,
    pub comment: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
pub enum Shares {
    #[strum(to_string = "{0}")]
    Count(u32),
    /// It has the standing of the account above it.
    #[strum(to_string = "parent")]
    Parent,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
pub enum AdminLevel {
    Operator,
    Administrator,
}

impl Shares {
    /// How `parent` is written where only a number can stand.
    pub(super) const PARENT_AS_NUMBER: u32 = i32::MAX as u32;
}

impl Account {
    /// Without one of its own, that is its parent's name, or under root its own.
    pub fn organization(&self) -> &str {
        let parent = self.parent.as_ref().filter(|parent| *parent != ROOT);
        self.organization.as_ref().or(parent).unwrap_or(&self.name)
    }

    /// An account under `root`.
    pub(super) fn new(name: &str) -> Self {
        Self {
            id: AssocId::default(),
            name: name.into(),
            parent: Some(ROOT.into()),
            description: None,
            organization: None,
            coordinators: Vec::new(),
            own: Policy::default(),
        }
    }
}

impl Association {
    pub(super) fn new(user: &str, account: &str) -> Self {
        Self {
            id: AssocId::default(),
            user: user.into(),
            account: account.into(),
            is_default: false,
            admin_level: None,
            partition: None,
            own: Policy::default(),
            effective: Policy::default(),
        }
    }

    /// What holds for its jobs: its own settings, and those that it inherits.
    pub fn effective(&self) -> &Policy {
        &self.effective
    }

    pub(super) fn set_effective(&mut self, policy: Policy) {
        self.effective = policy;
    }
}

impl Policy {
    /// Takes from `parent` what is handed down and is not set here.
    pub(super) fn inherit(&mut self, parent: &Self) {
        if self.qos.is_empty() {
            self.qos.clone_from(&parent.qos);
        }
        if self.default_qos.is_none() {
            self.default_qos.clone_from(&parent.default_qos);
        }
        self.priority = self.priority.or(parent.priority);
        self.limits.inherit(&parent.limits);
    }
}
