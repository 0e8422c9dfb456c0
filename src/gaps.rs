//! Notices when a run meets a setting that is not emulated.
//!
//! A run meets a gap once it has shown one of the gap's triggers, and a job has come within the gap's reach.

mod accounts;
mod facts;

use crate::base::{Doubt, NodeId, Time};
use crate::config::{Config, Gap, Reach};
use crate::engine::{Engine, Link, Observer};
use crate::protocol::event::{Event, JobEvent};
use crate::records::JobSpec;
use facts::Facts;

/// Makes the engine emit an [`Event::Doubt`] the first time that its run meets each gap of its configuration.
pub fn watch(engine: &mut Engine) {
    accounts::watch(engine);
    let link = engine.link().clone();
    let config = link.config().clone();
    if config.gaps.is_empty() {
        return;
    }
    engine.observe(Watcher {
        facts: Facts::new(&config),
        unmet: config
            .gaps
            .iter()
            .map(|gap| Unmet::new(gap, &config))
            .collect(),
        link,
    });
}

struct Watcher {
    link: Link,
    facts: Facts,
    unmet: Vec<Unmet>,
}

struct Unmet {
    gap: Gap,
    /// Those of [`Reach::Nodes`], in ascending order.
    nodes: Vec<NodeId>,
    is_reached: bool,
}

impl Observer for Watcher {
    fn observe(&mut self, time: Time, event: &Event) {
        if self.unmet.is_empty() {
            return;
        }
        let mut has_news = self.facts.learn(time, event, &self.link.records());
        if let Event::Job(event) = event {
            for unmet in &mut self.unmet {
                if !unmet.is_reached && unmet.is_reached_by(event, &self.link) {
                    unmet.is_reached = true;
                    has_news = true;
                }
            }
        }
        if has_news {
            let is_met = |unmet: &mut Unmet| unmet.is_reached && self.facts.trigger(&unmet.gap);
            for Unmet { gap, .. } in self.unmet.extract_if(.., is_met) {
                let what = format!(
                    "{} is not emulated, and this run met it ({})",
                    gap.setting, gap.effect
                );
                let remedy =
                    "for a verdict without it, take it out of a copy of the cluster's folder";
                self.link.emit(Event::Doubt(Doubt::new(what, remedy)));
            }
        }
    }
}

impl Unmet {
    fn new(gap: &Gap, config: &Config) -> Self {
        let mut nodes = Vec::new();
        if let Reach::Nodes(lists) = &gap.reach {
            nodes.extend(
                lists
                    .iter()
                    .filter_map(|list| config.resolve(list))
                    .flatten(),
            );
            nodes.sort_unstable();
        }
        Self {
            gap: gap.clone(),
            nodes,
            is_reached: matches!(gap.reach, Reach::Cluster),
        }
    }

    fn is_reached_by(&self, event: &JobEvent, link: &Link) -> bool {
        match (&self.gap.reach, event) {
            (Reach::Nodes(_), JobEvent::Started { run, .. }) => run
                .nodes
                .iter()
                .any(|node| self.nodes.binary_search(node).is_ok()),
            (Reach::Partitions(names), JobEvent::Started { run, .. }) => {
                is_any_of(&run.partition_name, names)
            }
            (
                Reach::Partitions(names),
                JobEvent::Submitted { spec, .. } | JobEvent::Refused { spec, .. },
            ) => asks_for_any_of(spec, names, link),
            _ => false,
        }
    }
}

fn is_any_of(partitions: &str, names: &[String]) -> bool {
    partitions
        .split(',')
        .any(|partition| names.iter().any(|name| name == partition))
}

fn asks_for_any_of(spec: &JobSpec, names: &[String], link: &Link) -> bool {
    match &spec.options.partition {
        Some(partitions) => is_any_of(partitions, names),
        None if link.config().settings.all_partitions => true,
        None => {
            let records = link.records();
            let mut partitions = records.partitions.iter();
            partitions.any(|partition| partition.default && names.contains(&partition.name))
        }
    }
}
