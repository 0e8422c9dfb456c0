//! One `key=value` of a command: how it is read, and what it does to a QOS, an account or a user.

use std::str::FromStr;
use std::time::Duration;

use super::association::{Account, AdminLevel, Association, Policy, Shares};
use super::error::AccountError;
use super::keys::{Field, Key};
use super::limits::{LimitScope, Limits, Measure};
use super::qos::{Qos, QosFlag};
use super::words::{Holder, Term};
use crate::base::units::Limit;
use crate::base::{Resource, TresUpdate};
use crate::config::PreemptMode;

#[derive(Clone, Debug)]
pub struct Assignment {
    pub key: &'static Key,
    /// As it was typed, for a refusal to quote.
    pub(super) word: String,
    /// Whether the value was `-1` or nothing, which takes a setting away.
    pub clears: bool,
    pub(super) setting: Setting,
}

/// A new value. `None` clears it.
#[derive(Clone, Debug)]
pub(super) enum Setting {
    AdminLevel(Option<AdminLevel>),
    Comment(Option<String>),
    DefaultAccount(Option<String>),
    DefaultQos(Option<String>),
    Description(Option<String>),
    Flags(ListEdit<QosFlag>),
    GraceTime(Duration),
    Limit(LimitScope, Bound),
    LimitFactor(Option<f64>),
    MinPriority(Option<u32>),
    Organization(Option<String>),
    Parent(Option<String>),

    Preempt(ListEdit<String>),
    PreemptExemptTime(Option<Duration>),
    PreemptMode(Vec<PreemptWord>),
    Priority(Option<u32>),
    Qos(ListEdit<String>),
    Shares(Option<Shares>),
    UsageFactor(Option<f64>),
    UsageThreshold(Option<f64>),
}

#[derive(Clone, Debug)]
pub(super) enum Bound {
    Running(Option<u32>),
    Submitted(Option<u32>),
    Accruing(Option<u32>),
    Wall(Option<Duration>),
    Tres(TresUpdate),
    TresMinutes(TresUpdate),
    TresRunMinutes(TresUpdate),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumString)]
#[strum(ascii_case_insensitive)]
pub(super) enum PreemptWord {
    #[strum(serialize = "cluster", serialize = "off")]
    Cluster,
    Cancel,
    Requeue,
    Suspend,
    Gang,
    Within,
}

/// `=`, `+=` or `-=` on a list, which is kept in order.
#[derive(Clone, Debug)]
pub(super) struct ListEdit<T> {
    /// Whether it starts from the list as it is, and not from an empty one.
    is_relative: bool,
    steps: Vec<(Step, T)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Step {
    Add,
    Remove,
}

impl<T: Clone + Ord> ListEdit<T> {
    fn apply(&self, old: &[T]) -> Vec<T> {
        let mut list = if self.is_relative {
            old.to_vec()
        } else {
            Vec::new()
        };
        for (step, item) in &self.steps {
            list.retain(|kept| kept != item);
            if *step == Step::Add {
                list.push(item.clone());
            }
        }
        list.sort();
        list
    }
}

/// Reads the value of a term for its key.
struct Reader<'a> {
    key: &'static Key,
    term: &'a Term<'a>,
    /// `None` if the term clears its setting.
    value: Option<&'a str>,
}

impl Reader<'_> {
    fn invalid(&self) -> AccountError {
        AccountError::InvalidValue {
            key: self.key.name,
            value: self.term.value.into(),
        }
    }

    fn text(&self) -> Option<String> {
        self.value.map(str::to_lowercase)
    }

    fn number<T: FromStr>(&self) -> Result<Option<T>, AccountError> {
        let number = self.value.map(str::parse).transpose();
        number.map_err(|_| self.invalid())
    }

    fn time(&self) -> Result<Limit, AccountError> {
        let Some(value) = self.value else {
            return Ok(Limit::Unlimited);
        };
        Limit::parse(value).ok_or_else(|| AccountError::BadTime {
            key: self.key.name,
            word: self.term.word.into(),
        })
    }

    fn tres(&self, only: Option<Resource>) -> Result<TresUpdate, AccountError> {
        let list = match (only, self.value) {
            (Some(resource), _) => format!("{resource}={}", self.term.value),
            (None, Some(list)) => list.to_ascii_lowercase(),
            (None, None) => return Ok(TresUpdate::Clear),
        };
        // Slurm complains of a fraction, and then sets `mem=1.5G` to one megabyte.
        let has_fraction = list.split(',').any(|item| {
            item.split_once('=')
                .is_some_and(|(_, amount)| amount.contains('.'))
        });
        match list.parse() {
            Ok(update) if !has_fraction => Ok(update),
            _ => Err(self.invalid()),
        }
    }

    fn list<T: FromStr>(&self) -> Result<ListEdit<T>, AccountError> {
        let mut edit = ListEdit {
            is_relative: false,
            steps: Vec::new(),
        };
        let Some(value) = self.value else {
            return Ok(edit);
        };
        edit.is_relative = self.term.operator.is_some() || value.starts_with(['+', '-']);
        for name in self.term.names() {
            let removes = self.term.operator == Some('-') || name.starts_with('-');
            let Ok(item) = name.trim_start_matches(['+', '-']).parse() else {
                return Err(AccountError::UnknownOption(self.term.word.into()));
            };
            edit.steps
                .push((if removes { Step::Remove } else { Step::Add }, item));
        }
        Ok(edit)
    }

    fn preempt_words(&self) -> Result<Vec<PreemptWord>, AccountError> {
        if self.value.is_none() {
            return Ok(Vec::new());
        }
        let words: Result<_, _> = self.term.names().map(|name| name.parse()).collect();
        words.map_err(|_| AccountError::BadPreemptMode(self.term.word.into()))
    }

    fn admin_level(&self) -> Option<AdminLevel> {
        match self.value?.chars().next()?.to_ascii_lowercase() {
            // Slurm also takes `SuperUser`.
            'a' | 's' => Some(AdminLevel::Administrator),
            'o' => Some(AdminLevel::Operator),
            _ => None,
        }
    }

    fn shares(&self) -> Result<Option<Shares>, AccountError> {
        if self
            .value
            .is_some_and(|value| value.eq_ignore_ascii_case("parent"))
        {
            return Ok(Some(Shares::Parent));
        }
        Ok(self.number()?.map(|count| match count {
            Shares::PARENT_AS_NUMBER => Shares::Parent,
            count => Shares::Count(count),
        }))
    }

    fn bound(&self, measure: Measure, only: Option<Resource>) -> Result<Bound, AccountError> {
        Ok(match measure {
            Measure::Running => Bound::Running(self.number()?),
            Measure::Submitted => Bound::Submitted(self.number()?),
            Measure::Accruing => Bound::Accruing(self.number()?),
            Measure::Wall => Bound::Wall(self.time()?.whole_minutes().finite()),
            Measure::Tres => Bound::Tres(self.tres(only)?),
            Measure::TresMinutes => Bound::TresMinutes(self.tres(only)?),
            Measure::TresRunMinutes => Bound::TresRunMinutes(self.tres(only)?),
        })
    }

    fn setting(&self, only: Option<Resource>) -> Result<Setting, AccountError> {
        Ok(match self.key.field {
            Field::AdminLevel => Setting::AdminLevel(self.admin_level()),
            Field::Comment => Setting::Comment(self.text()),
            Field::DefaultAccount => Setting::DefaultAccount(self.text()),
            Field::DefaultQos => Setting::DefaultQos(self.text()),
            Field::Description => Setting::Description(self.text()),
            Field::Flags => Setting::Flags(self.list()?),
            Field::GraceTime => {
                let seconds: u32 = self.number()?.unwrap_or(0);
                Setting::GraceTime(Duration::from_secs(seconds.into()))
            }
            Field::Limit(scope, measure) => Setting::Limit(scope, self.bound(measure, only)?),
            Field::LimitFactor => Setting::LimitFactor(self.number()?),
            Field::MinPriority => Setting::MinPriority(self.number()?),
            Field::Organization => Setting::Organization(self.text()),
            Field::Parent => Setting::Parent(self.text()),
            // An association is made for its partition, and cannot be moved to another.
            Field::Partition => return Err(AccountError::UnknownOption(self.term.word.into())),
            Field::Preempt => Setting::Preempt(self.list()?),
            Field::PreemptExemptTime => Setting::PreemptExemptTime(self.time()?.finite()),
            Field::PreemptMode => Setting::PreemptMode(self.preempt_words()?),
            Field::Priority => Setting::Priority(self.number()?),
            Field::Qos => Setting::Qos(self.list()?),
            Field::Shares => Setting::Shares(self.shares()?),
            Field::UsageFactor => Setting::UsageFactor(self.number()?),
            Field::UsageThreshold => Setting::UsageThreshold(self.number()?),
        })
    }
}

impl Assignment {
    pub(super) fn parse(term: &Term<'_>, holder: Holder) -> Result<Self, AccountError> {
        let (key, only) = Key::find(term.key, Some(holder))
            .ok_or_else(|| AccountError::UnknownOption(term.word.into()))?;
        let clears = matches!(term.value, "-1" | "");
        let value = if clears { None } else { Some(term.value) };
        Ok(Self {
            key,
            word: term.word.into(),
            clears,
            setting: Reader { key, term, value }.setting(only)?,
        })
    }

    /// The QOS that it names, all of which must exist.
    pub(super) fn qos_names(&self) -> Vec<&String> {
        match &self.setting {
            Setting::DefaultQos(name) => name.iter().collect(),
            Setting::Qos(edit) | Setting::Preempt(edit) => {
                edit.steps.iter().map(|(_, name)| name).collect()
            }
            _ => Vec::new(),
        }
    }

    /// The account that a `DefaultAccount` names.
    pub fn default_account(&self) -> Option<&String> {
        match &self.setting {
            Setting::DefaultAccount(account) => account.as_ref(),
            _ => None,
        }
    }

    pub(super) fn apply_to_qos(&self, qos: &mut Qos) {
        match &self.setting {
            Setting::Description(text) => qos.description.clone_from(text),
            Setting::Flags(edit) => qos.flags = edit.apply(&qos.flags),
            Setting::GraceTime(span) => qos.grace_time = *span,
            Setting::Limit(scope, bound) => bound.apply(*scope, &mut qos.limits),
            Setting::LimitFactor(factor) => qos.limit_factor = *factor,
            Setting::MinPriority(priority) => qos.min_priority = *priority,
            Setting::Preempt(edit) => qos.preempt = edit.apply(&qos.preempt),
            Setting::PreemptExemptTime(span) => qos.preempt_exempt_time = *span,
            Setting::PreemptMode(words) => set_preempt_mode(qos, words),
            Setting::Priority(priority) => qos.priority = priority.unwrap_or(0),
            Setting::UsageFactor(factor) => qos.usage_factor = *factor,
            Setting::UsageThreshold(factor) => qos.usage_threshold = *factor,
            // `parse` has let through only the keys of a QOS.
            _ => {}
        }
    }

    /// `inherited_qos` is the list that `QOS+=` starts from where there is none of its own.
    pub(super) fn apply_to_account(&self, account: &mut Account, inherited_qos: &[String]) {
        match &self.setting {
            Setting::Description(text) => account.description.clone_from(text),
            Setting::Organization(text) => account.organization.clone_from(text),
            Setting::Parent(name) => account.parent.clone_from(name),
            _ => self.apply_to_policy(&mut account.own, inherited_qos),
        }
    }

    /// `DefaultAccount` concerns all of a user's associations, so it is left to the caller.
    pub(super) fn apply_to_user(&self, user: &mut Association, inherited_qos: &[String]) {
        match &self.setting {
            Setting::AdminLevel(level) => user.admin_level = *level,

            _ => self.apply_to_policy(&mut user.own, inherited_qos),
        }
    }

    fn apply_to_policy(&self, policy: &mut Policy, inherited_qos: &[String]) {
        match &self.setting {
            Setting::Comment(text) => policy.comment.clone_from(text),
            Setting::DefaultQos(name) => policy.default_qos.clone_from(name),
            Setting::Limit(scope, bound) => bound.apply(*scope, &mut policy.limits),
            Setting::MinPriority(priority) => policy.min_priority = *priority,
            Setting::Priority(priority) => policy.priority = *priority,
            Setting::Qos(edit) if policy.qos.is_empty() => policy.qos = edit.apply(inherited_qos),
            Setting::Qos(edit) => policy.qos = edit.apply(&policy.qos),
            Setting::Shares(shares) => policy.shares = *shares,
            _ => {}
        }
    }
}

impl Bound {
    fn apply(&self, scope: LimitScope, limits: &mut Limits) {
        let bounds = limits.of_mut(scope);
        match self {
            Self::Running(jobs) => bounds.running = *jobs,
            Self::Submitted(jobs) => bounds.submitted = *jobs,
            Self::Accruing(jobs) => bounds.accruing = *jobs,
            Self::Wall(span) => bounds.wall = *span,
            Self::Tres(update) => bounds.tres.update(update),
            Self::TresMinutes(update) => bounds.tres_minutes.update(update),
            Self::TresRunMinutes(update) => bounds.tres_run_minutes.update(update),
        }
    }
}

fn set_preempt_mode(qos: &mut Qos, words: &[PreemptWord]) {
    qos.gang = words.contains(&PreemptWord::Gang);
    qos.preempts_within = words.contains(&PreemptWord::Within);
    qos.preempt_mode = words.iter().find_map(|word| match word {
        PreemptWord::Cancel => Some(PreemptMode::Cancel),
        PreemptWord::Requeue => Some(PreemptMode::Requeue),
        PreemptWord::Suspend => Some(PreemptMode::Suspend),
        PreemptWord::Cluster | PreemptWord::Gang | PreemptWord::Within => None,
    });
}
