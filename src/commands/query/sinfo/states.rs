//! `sinfo --states`.

use super::super::args::Args;
use super::super::node::{Base, NodeView};
use super::super::{Context, Outcome};
use crate::config::accounts::abbreviates;
use crate::release::rules;

type Test = fn(NodeView) -> bool;

/// For states that no emulated node is ever in.
const NEVER: Test = |_| false;

/// A word is the first of these that it begins.
const STATES: [(&str, Test); 30] = [
    ("unknown", NEVER),
    ("down", |node| node.base == Base::Down),
    ("idle", |node| node.base == Base::Idle),
    ("allocated", |node| node.allocated_cpus > 0),
    ("mixed", |node| node.base == Base::Mixed),
    ("future", |node| node.base == Base::Future),
    ("drain", |node| node.record.drain),
    ("drained", |node| node.record.drain && !node.is_busy()),
    ("draining", |node| node.record.drain && node.is_busy()),
    ("no_respond", |node| node.record.not_responding),
    ("reserved", |node| node.reservation.is_some()),
    ("planned", |node| node.is_planned()),
    ("blocked", NEVER),
    ("cloud", NEVER),
    ("completing", |node| node.is_completing()),
    ("powering_down", NEVER),
    ("powered_down", NEVER),
    ("power_down", NEVER),
    ("powering_up", NEVER),
    ("power_up", NEVER),
    ("inval", NEVER),
    ("fail", NEVER),
    ("maint", |node| node.in_maintenance()),
    ("reboot", NEVER),
    ("reboot^", NEVER),
    ("external", NEVER),
    ("dynamic_future", NEVER),
    ("dynamic_norm", NEVER),
    ("perfctrs", NEVER),
    ("all", |_| true),
];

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
    pub fn parse(cx: &Context, args: &Args, list: &str) -> Outcome<Self> {
        let read = |word: &str| {
            let negated = word
                .strip_prefix('~')
                .filter(|_| cx.link.has(rules::FIELDS_OF_25_05));
            let name = negated.unwrap_or(word).to_lowercase();
            let name = SHORT_NAMES
                .iter()
                .find(|(short, _)| *short == name)
                .map_or(name.as_str(), |(_, long)| long);
            let exact = STATES.iter().find(|(own, _)| *own == name);
            let found = exact.or_else(|| STATES.iter().find(|(own, _)| abbreviates(name, own, 1)));
            found
                .map(|(_, test)| (*test, negated.is_none()))
                .ok_or_else(|| {
                    let valid = itertools::join(
                        STATES[..STATES.len() - 2].iter().map(|(name, _)| name),
                        ",",
                    );
                    args.error(format!(
                        "Bad state string: \"{word}\"\nsinfo: error: valid states: {valid}"
                    ))
                })
        };
        let words = list.split([',', '&']).filter(|word| !word.is_empty());
        Ok(Self {
            tests: words.map(read).collect::<Outcome<_>>()?,
            needs_all: list.contains('&'),
        })
    }

    pub fn admit(&self, node: NodeView) -> bool {
        let mut answers = self
            .tests
            .iter()
            .map(|(test, wanted)| test(node) == *wanted);
        if self.needs_all {
            answers.all(|fits| fits)
        } else {
            answers.any(|fits| fits)
        }
    }
}
