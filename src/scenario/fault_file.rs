//! The file of `exec --faults`: a scenario that only breaks and heals, or just its timeline, or just faults.

use std::path::Path;

use super::format::{Entry, Scenario};
use super::timeline::Timeline;
use super::yaml::{self, Document};
use crate::base::{Doubt, InputError, Time, text};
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
        let refusal = |key: &str, name: &str| {
            let error = InputError::new(format!("`{name}` has no place in a file of faults"))
                .with_fix("keep only `fault` and `heal` entries, and `chaos`");
            document.at(key, error)
        };
        if let Some(key) = has("", &OTHER_KEYS) {
            return Err(refusal(key, key));
        }
        let mut list = "";
        let scenario = if has("", &KEYS).is_some() {
            list = "timeline.";
            document.read()?
        } else if has("0.", &ENTRY_KEYS).is_some() {
            of_entries(document.read()?)
        } else if has("", &ENTRY_KEYS).is_some() {
            of_entries(vec![document.read()?])
        } else if document.is_list() {
            let faults: Vec<Fault> = document.read()?;
            of_entries(faults.into_iter().map(of_fault).collect())
        } else {
            of_entries(vec![of_fault(document.read()?)])
        };
        for (index, entry) in scenario.timeline.iter().enumerate() {
            if entry.run.is_some() {
                return Err(refusal(&format!("{list}{index}"), "run"));
            }
            if entry.expect.is_some() {
                return Err(refusal(&format!("{list}{index}"), "expect"));
            }
        }
        scenario.checked(document, list).map(Self)
    }

    /// Checks it against the cluster, applies what is due at time zero, and leaves a task to apply the rest.
    pub fn start(&self, link: &Link) -> Result<(), InputError> {
        let scenario = self.0.fitted_to(link.config(), link.seed())?;
        let mut timeline = Timeline::new(&scenario);
        while let Some((_, index)) = timeline.pop_by(Time::ZERO) {
            scenario.break_or_heal(&scenario.timeline[index], link)?;
        }
        let own_link = link.clone();
        link.spawn(async move {
            while let Some((due, index)) = timeline.pop() {
                own_link.sleep_until(due).await;
                if let Err(error) = scenario.break_or_heal(&scenario.timeline[index], &own_link) {
                    let doubt = Doubt::new(error.to_string(), "mend that entry of the faults");
                    own_link.emit(Event::Doubt(doubt));
                }
            }
        });
        Ok(())
    }
}
