//! Every key of Slurm's files from 17.11 to 26.05, and what dryrack does about it.
//!
//! Names are in Slurm's spelling, with blanks between them.

mod cluster;
mod lines;
mod lists;

pub use cluster::CLUSTER;
pub use lines::{CGROUP, DOWN_NODES, GRES, NODE, NODE_SET, PARTITION};
pub use lists::LISTS;

use super::gap::{Fact, Trigger};

const POWER_SAVING: &str = "there is no power saving, so nodes are always on";
const NO_TOPOLOGY: &str = "nodes are chosen without regard to the network";
const READS_FAIR_SHARE: &[Trigger] = &[
    Trigger::Seen(Fact::CompetitionOfOwners),
    Trigger::Mentions(&["sprio", "sshare"]),
];
const NO_SUCH_LIMIT: &str = "this limit is not enforced";
const WITHIN_MEMORY: &str = "programs stay within their memory, unless a fault says otherwise";

const ANY_JOB: &[Trigger] = &[Trigger::Seen(Fact::Job)];
const ANY_START: &[Trigger] = &[Trigger::Seen(Fact::Start)];
const READS_ACCOUNTING: &[Trigger] = &[Trigger::Mentions(&["sacct", "seff", "sreport"])];
/// For a setting that only tunes another that is not emulated. A run meets that one.
const NOT_BY_ITSELF: &[Trigger] = &[];

/// The values that ask for nothing, whatever the key.
const OFF: &str = "0 no false none";

/// The keys of one kind of line, or the words of one key's list.
pub struct Vocabulary {
    /// What `info` calls it.
    pub scope: &'static str,
    pub items: Items,
    pub emulated: &'static str,
    /// They would change nothing that dryrack shows.
    pub irrelevant: &'static str,
    /// A name that is only here is irrelevant with a value that does not matter.
    pub unemulated: &'static [Unemulated],
    pub others: Others,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Items {
    Keys,
    /// Words need no value.
    Words,
}

/// Settings that can change results, but are not emulated.
#[derive(Debug)]
pub struct Unemulated {
    pub names: &'static str,
    /// What happens instead.
    pub effect: &'static str,
    pub stance: Stance,
    pub values: Values,
    pub needs: Needs,
}

#[derive(Clone, Copy, Debug)]
pub enum Stance {
    /// A run that meets it gets no verdict.
    Gap(&'static [Trigger]),
    /// It falls under what every run assumes: that programs succeed, and take no more than they asked for.
    Assumed,
    /// It names a program. That is assumed to succeed, unless it is in the folder and so could be followed.
    Hook,
}

/// The values with which a setting matters.
#[derive(Clone, Copy, Debug)]
pub enum Values {
    /// All but these and [`OFF`].
    OnExcept(&'static str),
    AllExcept(&'static str),
    /// Those that contain one of these.
    Containing(&'static str),
    Above(u64),
}

/// What else a cluster must have for a setting to matter.
#[derive(Clone, Copy, Debug)]
pub enum Needs {
    Nothing,
    Multifactor,
    FairShare,
    /// Fair share, and no tree of accounts to work it out on. With one, the setting is emulated.
    FairShareWithoutAccounts,
    Backfill,
    Preemption,
    /// One of these keys, with a value that is not [`OFF`].
    Key(&'static str),
}

/// What becomes of a name that is not listed.
#[derive(Clone, Copy)]
pub enum Others {
    /// slurmctld does not start. A likely misspelling of a name that matters is an error.
    Refused,
    /// The same, but only slurmd reads the file.
    RefusedBySlurmd,
    /// A warning. Where Slurm refuses such a word, it has been mended before the list is read.
    Ignored,
    Irrelevant,
    Unemulated(&'static Unemulated),
}

const fn row(names: &'static str, effect: &'static str, stance: Stance) -> Unemulated {
    Unemulated {
        names,
        effect,
        stance,
        values: Values::OnExcept(""),
        needs: Needs::Nothing,
    }
}

pub const fn gap(
    names: &'static str,
    effect: &'static str,
    met_by: &'static [Trigger],
) -> Unemulated {
    row(names, effect, Stance::Gap(met_by))
}

const fn assumed(names: &'static str, effect: &'static str) -> Unemulated {
    row(names, effect, Stance::Assumed)
}

impl Unemulated {
    const fn unless(self, harmless: &'static str) -> Self {
        self.with(Values::OnExcept(harmless))
    }

    const fn with(self, values: Values) -> Self {
        Self { values, ..self }
    }

    const fn needing(self, needs: Needs) -> Self {
        Self { needs, ..self }
    }

    fn matters(&self, value: &str) -> bool {
        match self.values {
            Values::OnExcept(harmless) => !is_off(value) && !is_among(value, harmless),
            Values::AllExcept(harmless) => !is_among(value, harmless),
            Values::Containing(parts) => {
                let value = value.to_ascii_lowercase();
                parts
                    .split_ascii_whitespace()
                    .any(|part| value.contains(part))
            }
            Values::Above(most) => value.parse().is_ok_and(|number: u64| number > most),
        }
    }
}

pub fn is_off(value: &str) -> bool {
    is_among(value, OFF) || value.ends_with("/none")
}

/// Whether `word` is one of `names`, in any letter case.
pub fn is_among(word: &str, names: &str) -> bool {
    names
        .split_ascii_whitespace()
        .any(|name| name.eq_ignore_ascii_case(word))
}

impl Vocabulary {
    const fn new(scope: &'static str, items: Items, others: Others) -> Self {
        Self {
            scope,
            items,
            emulated: "",
            irrelevant: "",
            unemulated: &[],
            others,
        }
    }

    pub fn names(&self) -> impl Iterator<Item = &'static str> + Clone {
        [self.emulated, self.irrelevant]
            .into_iter()
            .chain(self.unemulated.iter().map(|row| row.names))
            .flat_map(str::split_ascii_whitespace)
    }

    /// Slurm's spelling of a name that is written in any letter case.
    pub fn find(&self, name: &str) -> Option<&'static str> {
        self.names().find(|known| known.eq_ignore_ascii_case(name))
    }

    pub fn emulates(&self, name: &str) -> bool {
        is_among(name, self.emulated)
    }

    /// Why dryrack does not do what this setting asks, if it asks for anything.
    pub fn unemulated(&self, name: &str, value: &str) -> Option<&'static Unemulated> {
        if value.is_empty() && self.items == Items::Keys {
            return None;
        }
        self.unemulated
            .iter()
            .find(|row| is_among(name, row.names) && row.matters(value))
    }
}
