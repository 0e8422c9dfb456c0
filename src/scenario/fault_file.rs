//! The file of `exec --faults`: a scenario that only breaks and heals, or just its timeline, or just faults.

use std::path::Path;

use super::format::{Entry, Scenario};
use super::timeline::Timeline;
use super::yaml::{self, Document};
use crate::base::{InputError, text};
use crate::engine::Link;
use crate::protocol::event::Event;
use crate::protocol::fault::Fault;

const KEYS: [&str; 3] = ["version", "timeline", "chaos"];
const OTHER_KEYS: [&str; 7] = [
    "slurm", "seed", "start", "until", "cluster", "programs", "workload",
];
const ENTRY_KEYS: [&str; 5] = ["at", "fault", "heal", "run", "expect"];

#[derive(Clone, Debug)]
pub struct FaultFile(Scenario);

impl FaultFile {
    pub fn load(path: &Path) -> Result<Self, InputError> {
        let document = Document::new(&text::read(path, yaml::MAX_BYTES)?, path)?;
        let has = |prefix: &str, keys: &[&'static str]| {
            keys.iter()
                .copied()
                .find(|key| document.has(&format!("{prefix}{key}")))
        };
        let of_entries = |timeline| Scenario {
            timeline,
            ..Scenario::default()
        };
        let of_fault = |fault| Entry {
            fault: Some(fault),
            ..Entry::default()
        };
        let refuse = |key: &str, name: &str| {
            let error = InputError::new(format!("`{name}` has no place in a file of faults"));
            Err(document.at(
                key,
                error.with_fix("keep only `fault` and `heal` entries, and `chaos`"),
            ))
        };
        let (scenario, list) = match has("", &OTHER_KEYS) {
            Some(key) => return refuse(key, key),
            None if has("", &KEYS).is_some() => (document.read()?, "timeline."),
            None if has("0.", &ENTRY_KEYS).is_some() => (of_entries(document.read()?), ""),
            None if has("", &ENTRY_KEYS).is_some() => (of_entries(vec![document.read()?]), ""),
            None if document.is_list() => (
                of_entries(
                    document
                        .read::<Vec<Fault>>()?
                        .into_iter()
                        .map(of_fault)
                        .collect(),
                ),
                "",
            ),
            None => (of_entries(vec![of_fault(document.read()?)]), ""),
        };
        match scenario
            .timeline
            .iter()
            .position(|entry| entry.run.is_some() || entry.expect.is_some())
        {
            Some(index) => refuse(
                &format!("{list}{index}"),
                if scenario.timeline[index].run.is_some() {
                    "run"
                } else {
                    "expect"
                },
            ),
            None => scenario.checked(document, list).map(Self),
        }
    }

    /// Checks it against the cluster, applies what is due at time zero, and leaves a task to apply the rest.
    pub fn start(&self, link: &Link) -> Result<(), InputError> {
        let scenario = self.0.fitted_to(link.config(), link.seed())?;
        let mut timeline = Timeline::new(&scenario);
        while let Some((_, index)) = timeline.pop_at_start() {
            scenario.break_or_heal(&scenario.timeline[index], link)?;
        }
        let own_link = link.clone();
        link.spawn(async move {
            while let Some((due, index)) = timeline.pop() {
                own_link.sleep_until(due).await;
                if let Err(error) = scenario.break_or_heal(&scenario.timeline[index], &own_link) {
                    own_link.emit(Event::Warning(error.to_string()));
                }
            }
        });
        Ok(())
    }
}
