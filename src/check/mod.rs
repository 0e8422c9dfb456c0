//! Invariants: what must hold in every run, whatever its faults. The checker learns of a run from
//! its events, and looks at the controller's records only at the end.

mod booking;
mod ending;
mod jobs;
mod masks;
mod steps;
#[cfg(test)]
mod tests;
mod waiting;

use std::fmt;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use serde::Serialize;

use crate::base::{JobId, NodeId, RunId, Time};
use crate::config::Config;
use crate::engine::Observer;
use crate::protocol::StepKey;
use crate::protocol::event::{Event, NodeEvent};

/// One broken invariant tends to break others, so only the first few are kept.
const MOST_VIOLATIONS: usize = 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Invariant {
    NoDoubleBooking,
    MasksInAllocation,
    LegalStates,
    AccountingAgrees,
    JobsEnd,
    ResourcesReturn,
    ControllerConsistent,
}

impl Invariant {
    pub fn name(self) -> &'static str {
        match self {
            Self::NoDoubleBooking => "no_double_booking",
            Self::MasksInAllocation => "masks_in_allocation",
            Self::LegalStates => "legal_states",
            Self::AccountingAgrees => "accounting_agrees",
            Self::JobsEnd => "jobs_end",
            Self::ResourcesReturn => "resources_return",
            Self::ControllerConsistent => "controller_consistent",
        }
    }
}

impl Serialize for Invariant {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Violation {
    pub invariant: Invariant,
    pub time: Time,
    pub message: String,
}

impl fmt::Display for Violation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "invariant {} is broken at {} s: {}",
            self.invariant.name(),
            self.time.secs_f64(),
            self.message
        )
    }
}

/// What has been found so far, and the time of the event at hand.
#[derive(Default)]
struct Findings {
    now: Time,
    violations: Vec<Violation>,
}

impl Findings {
    #[cold]
    fn report(&mut self, invariant: Invariant, message: fmt::Arguments<'_>) {
        if self.violations.len() < MOST_VIOLATIONS {
            self.violations.push(Violation {
                invariant,
                time: self.now,
                message: message.to_string(),
            });
        }
    }
}

/// Reports a violation unless the condition holds.
macro_rules! require {
    ($checker:expr, $invariant:ident, $condition:expr, $($message:tt)+) => {{
        let holds: bool = $condition;
        if !holds {
            $checker.findings.report($crate::check::Invariant::$invariant, format_args!($($message)+));
        }
    }};
}
use require;

/// It forgets a job once that has left its nodes, so its size follows the load and not the length
/// of the run.
pub struct Checker {
    config: Arc<Config>,
    findings: Findings,
    queued: FxHashMap<JobId, jobs::Queued>,
    runs: FxHashMap<RunId, jobs::Running>,
    /// How many steps' daemons each run has on all its nodes.
    daemons: FxHashMap<RunId, u32>,
    nodes: Vec<booking::Node>,
    sound_layouts: FxHashSet<masks::Placed>,
    faults: usize,
}

impl Checker {
    pub fn new(config: Arc<Config>) -> Self {
        let nodes = config
            .nodes
            .iter()
            .map(|node| booking::Node::new(node.state))
            .collect();
        Self {
            config,
            findings: Findings::default(),
            queued: FxHashMap::default(),
            runs: FxHashMap::default(),
            daemons: FxHashMap::default(),
            nodes,
            sound_layouts: FxHashSet::default(),
            faults: 0,
        }
    }

    pub fn violations(&self) -> &[Violation] {
        &self.findings.violations
    }

    fn on_node_event(&mut self, event: &NodeEvent) {
        match event {
            NodeEvent::Launched(payload) => {
                *self.daemons.entry(payload.step.run.id).or_default() += 1
            }
            NodeEvent::StepDone { key, .. } | NodeEvent::StepLost(key) => {
                match self.daemons.get_mut(&key.run) {
                    Some(1) => {
                        self.daemons.remove(&key.run);
                    }
                    Some(daemons) => *daemons -= 1,
                    None => {
                        let StepKey {
                            run: RunId { job, .. },
                            step,
                            node,
                        } = *key;
                        let node = name(&self.config, node);
                        require!(
                            self,
                            LegalStates,
                            false,
                            "step {job}.{step} ended on {node} without running there"
                        );
                    }
                }
            }
            NodeEvent::FaultBegan { .. } => self.faults += 1,
            NodeEvent::FaultHealed { wholly: true, .. } => {
                self.faults = self.faults.saturating_sub(1)
            }
            _ => {}
        }
    }
}

fn name(config: &Config, node: NodeId) -> &str {
    &config.node(node).name
}

impl Observer for Checker {
    fn observe(&mut self, time: Time, event: &Event) {
        self.findings.now = time;
        match event {
            Event::Job(event) => self.on_job_event(event),
            Event::Step(event) => self.on_step_event(event),
            Event::Node(event) => self.on_node_event(event),
            _ => {}
        }
    }
}
