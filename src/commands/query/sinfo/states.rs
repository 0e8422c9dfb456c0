//! `sinfo --states`.

use itertools::Itertools;

use super::super::options::Args;
use super::super::{Outcome, Stop};
use super::options::Opt;
use crate::config::accounts::abbreviates;
use crate::release::rules;
use crate::views::{BaseState, NodeFlags, NodeInfo};

type Test = fn(NodeInfo) -> bool;

/// For states that no emulated node is ever in.
const NEVER: Test = |_| false;

/// A word that is none of these is the first that it begins.
#[rustfmt::skip]
const STATES: &[(&str, Test)] = &[
    ("unknown", NEVER),
    ("down", |node| node.state.base == BaseState::Down),
    ("idle", |node| node.state.base == BaseState::Idle),
    ("allocated", |node| node.alloc_cpus > 0),
    ("mixed", |node| node.state.base == BaseState::Mixed),
    ("future", |node| node.state.base == BaseState::Future),
    ("drain", |node| node.state.has(NodeFlags::DRAIN)),
    ("drained", |node| node.state.has(NodeFlags::DRAIN) && !node.state.is_busy()),
    ("draining", |node| node.state.has(NodeFlags::DRAIN) && node.state.is_busy()),
    ("no_respond", |node| node.state.has(NodeFlags::NOT_RESPONDING)),
    ("reserved", |node| node.state.has(NodeFlags::RESERVED)),
    ("planned", |node| node.state.has(NodeFlags::PLANNED)),
    ("blocked", NEVER),
    ("cloud", NEVER),
    ("completing", |node| node.state.has(NodeFlags::COMPLETING)),
    ("powering_down", NEVER),
    ("powered_down", NEVER),
    ("power_down", NEVER),
    ("powering_up", NEVER),
    ("power_up", NEVER),
    ("inval", NEVER),
    ("fail", NEVER),
    ("maint", |node| node.state.has(NodeFlags::MAINTENANCE)),
    ("reboot", NEVER),
    ("reboot^", NEVER),
    ("external", NEVER),
    ("dynamic_future", NEVER),
    ("dynamic_norm", NEVER),
];

/// Slurm takes these too, but does not list them as valid.
const UNLISTED_STATES: &[(&str, Test)] = &[("perfctrs", NEVER), ("all", |_| true)];

const SHORT_NAMES: [(&str, &str); 5] = [
    ("drng", "draining"),
    ("resv", "reserved"),
    ("plnd", "planned"),
    ("futr", "future"),
    ("not_responding", "no_respond"),
];

pub struct States {
    /// Each with the answer that is wanted.
    tests: Vec<(Test, bool)>,
    /// Joined by `&`.
    needs_all: bool,
}

impl States {
    /// `None` if the options ask for no states.
    pub fn read(args: &Args<Opt>) -> Outcome<Option<Self>> {
        let list = match args.value(Opt::States) {
            Some(list) => list,
            None if args.has(Opt::ListReasons) => "down,fail,drain",
            None => return Ok(None),
        };
        let can_negate = args.cx.config().release.has(rules::SINFO_NEGATES_STATES);
        let mut tests = Vec::new();
        for word in list.split([',', '&']).filter(|word| !word.is_empty()) {
            let (name, wanted) = match word.strip_prefix('~') {
                Some(name) if can_negate => (name, false),
                _ => (word, true),
            };
            let test = look_up(&name.to_lowercase()).ok_or_else(|| bad_state(args, word))?;
            tests.push((test, wanted));
        }
        Ok(Some(Self {
            tests,
            needs_all: list.contains('&'),
        }))
    }

    pub fn admit(&self, node: NodeInfo) -> bool {
        let fits = |(test, wanted): &(Test, bool)| test(node) == *wanted;
        if self.needs_all {
            self.tests.iter().all(fits)
        } else {
            self.tests.iter().any(fits)
        }
    }
}

fn look_up(word: &str) -> Option<Test> {
    let short = SHORT_NAMES.iter().find(|(short, _)| *short == word);
    let word = short.map_or(word, |(_, long)| long);
    let all = || STATES.iter().chain(UNLISTED_STATES);
    let exact = all().find(|(name, _)| *name == word);
    let (_, test) = exact.or_else(|| all().find(|(name, _)| abbreviates(word, name, 1)))?;
    Some(*test)
}

fn bad_state(args: &Args<Opt>, word: &str) -> Stop {
    let valid = STATES.iter().map(|(name, _)| name).join(",");
    args.error(format!(
        "Bad state string: \"{word}\"\nsinfo: error: valid states: {valid}"
    ))
}
