//! Which rule of which release changes a fact.
//!
//! The releases at which any rule changes are bisected to find where the fact does. There, each rule
//! that changes is flipped by itself, to see whether the fact follows it.

use std::collections::BTreeMap;

use itertools::Itertools;
use serde::Serialize;

use super::facts::{Facts, Topic};
use super::releases::all_rules;
use super::subject::Subject;
use crate::release::{Release, Rule};

#[derive(Clone, Serialize)]
pub struct Cause {
    pub rule: String,
    pub description: &'static str,
    pub release: Release,
    /// Whether that release gains the rule or loses it.
    pub arrives: bool,
}

pub struct Bisection<'a> {
    subject: &'a Subject<'a>,
    /// The older release, and each later one at which a rule changes.
    stops: Vec<Release>,
    known: BTreeMap<Release, Facts>,
}

impl<'a> Bisection<'a> {
    pub fn new(subject: &'a Subject<'a>, [first, second]: [Release; 2]) -> Self {
        let older = first.min(second);
        let newer = first.max(second);
        let bounds = all_rules()
            .flat_map(|(_, rule)| rule.spans)
            .flat_map(|span| span.from.into_iter().chain(span.until))
            .filter(|bound| older < *bound && *bound <= newer);
        Self {
            subject,
            stops: bounds.chain([older]).sorted().dedup().collect(),
            known: BTreeMap::new(),
        }
    }

    fn value(&mut self, topic: &Topic, release: Release) -> Option<String> {
        let run = || self.subject.facts(release).unwrap_or_default();
        let facts = self.known.entry(release).or_insert_with(run);
        facts.0.get(topic).cloned()
    }

    /// A rule that comes and goes between the two releases is named only if no other is.
    pub fn causes(&mut self, topic: &Topic) -> Vec<Cause> {
        let last = self.stops.len() - 1;
        let mut rules = self.between(topic, 0, last);
        let lasts = |rule: &Rule| self.stops[0].has(rule) != self.stops[last].has(rule);
        if rules.iter().any(|(rule, _)| lasts(rule)) {
            rules.retain(|(rule, _)| lasts(rule));
        }
        let cause = |(rule, release): (&Rule, Release)| Cause {
            rule: rule.name(),
            description: rule.description(),
            release,
            arrives: release.has(rule),
        };
        rules.into_iter().map(cause).collect()
    }

    /// The rules that change the fact between two stops, each with the release in which it does.
    fn between(&mut self, topic: &Topic, low: usize, high: usize) -> Vec<(&'static Rule, Release)> {
        let before = self.stops[low];
        let after = self.stops[high];
        let old = self.value(topic, before);
        let new = self.value(topic, after);
        if old == new {
            return Vec::new();
        }
        if high > low + 1 {
            let middle = low.midpoint(high);
            let mut rules = self.between(topic, low, middle);
            rules.extend(self.between(topic, middle, high));
            return rules;
        }
        let changed = all_rules().map(|(_, rule)| rule);
        let changed = changed
            .filter(|rule| before.has(rule) != after.has(rule))
            .collect_vec();
        // Best is a rule that undoes the change, or makes it, all by itself. Failing that, any rule
        // that has a part in it.
        let mut rules = changed.clone();
        rules.retain(|rule| self.value(topic, after.flipping(rule)) == old);
        if rules.is_empty() {
            rules = changed.clone();
            rules.retain(|rule| self.value(topic, before.flipping(rule)) == new);
        }
        if rules.is_empty() {
            rules = changed;
            rules.retain(|rule| self.value(topic, after.flipping(rule)) != new);
        }
        rules.into_iter().map(|rule| (rule, after)).collect()
    }
}
