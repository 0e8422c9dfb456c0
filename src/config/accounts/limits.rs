//! The limits that a QOS or an association can have.

use std::sync::LazyLock;
use std::time::Duration;

use strum::EnumCount;

use crate::base::Tres;

/// What counts against a limit together.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, EnumCount)]
pub enum LimitScope {
    /// All jobs of the QOS or association: a `Grp` limit.
    Group,
    PerAccount,
    /// On an association, `MaxJobs` and `MaxSubmitJobs`.
    PerUser,
    PerJob,
    /// What one job has on one node.
    PerNode,
    /// The least that one job must ask for.
    Minimum,
}

/// Names one of the fields of [`Bounds`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Measure {
    Running,
    Submitted,
    Accruing,
    Wall,
    Tres,
    TresMinutes,
    TresRunMinutes,
}

/// The limits of one scope. Slurm has only some pairs of scope and measure, which `keys` lists.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Bounds {
    pub running: Option<u32>,
    pub submitted: Option<u32>,
    /// Pending jobs that gain priority with age.
    pub accruing: Option<u32>,
    pub wall: Option<Duration>,
    pub tres: Tres,
    pub tres_minutes: Tres,
    /// Amounts times the time that running jobs have left.
    pub tres_run_minutes: Tres,
}

impl Bounds {
    /// `None` for a measure that is not of resources.
    pub fn resources(&self, measure: Measure) -> Option<&Tres> {
        match measure {
            Measure::Tres => Some(&self.tres),
            Measure::TresMinutes => Some(&self.tres_minutes),
            Measure::TresRunMinutes => Some(&self.tres_run_minutes),
            Measure::Running | Measure::Submitted | Measure::Accruing | Measure::Wall => None,
        }
    }

    /// Whether it allows more than `parent` of something that both limit.
    pub fn exceeds(&self, parent: &Self) -> bool {
        fn is_more<T: Ord>(own: Option<T>, parent: Option<T>) -> bool {
            own.zip(parent).is_some_and(|(own, parent)| own > parent)
        }
        let has_more = |own: &Tres, parent: &Tres| {
            own.iter()
                .any(|(resource, amount)| is_more(Some(amount), parent.get(resource)))
        };
        is_more(self.running, parent.running)
            || is_more(self.submitted, parent.submitted)
            || is_more(self.accruing, parent.accruing)
            || is_more(self.wall, parent.wall)
            || has_more(&self.tres, &parent.tres)
            || has_more(&self.tres_minutes, &parent.tres_minutes)
            || has_more(&self.tres_run_minutes, &parent.tres_run_minutes)
    }

    fn inherit(&mut self, parent: &Self) {
        self.running = self.running.or(parent.running);
        self.submitted = self.submitted.or(parent.submitted);
        self.accruing = self.accruing.or(parent.accruing);
        self.wall = self.wall.or(parent.wall);
        inherit_tres(&mut self.tres, &parent.tres);
        inherit_tres(&mut self.tres_minutes, &parent.tres_minutes);
        inherit_tres(&mut self.tres_run_minutes, &parent.tres_run_minutes);
    }
}

/// Each resource is handed down by itself, so a user's limit on CPUs leaves the account's on nodes.
fn inherit_tres(own: &mut Tres, parent: &Tres) {
    for (resource, amount) in parent.iter() {
        if own.get(resource).is_none() {
            own.set(resource.clone(), amount);
        }
    }
}

/// The limits of every scope. Most associations have none, so each scope is made when it is set.
#[derive(Clone, Debug, Default)]
pub struct Limits([Option<Box<Bounds>>; LimitScope::COUNT]);

impl Limits {
    pub fn of(&self, scope: LimitScope) -> &Bounds {
        static NONE: LazyLock<Bounds> = LazyLock::new(Bounds::default);
        match &self.0[scope as usize] {
            Some(bounds) => bounds,
            None => &NONE,
        }
    }

    pub(super) fn of_mut(&mut self, scope: LimitScope) -> &mut Bounds {
        self.0[scope as usize].get_or_insert_default()
    }

    /// An account's `Max` limits hold for each user below it. Its `Grp` limits are its own.
    pub(super) fn inherit(&mut self, parent: &Self) {
        for scope in [LimitScope::PerUser, LimitScope::PerJob, LimitScope::PerNode] {
            if let Some(bounds) = &parent.0[scope as usize] {
                self.of_mut(scope).inherit(bounds);
            }
        }
    }
}
