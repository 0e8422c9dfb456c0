//! When nodes could not start jobs, and the faults that were in force.

use std::sync::Arc;
use std::time::Duration;

use indexmap::IndexMap;

use super::{Data, millis, stretches};
use crate::base::{JobId, NodeId, Time};
use crate::config::{Config, InitialState};
use crate::protocol::event::{Event, JobEvent, NodeChange, NodeEvent};
use crate::protocol::fault::{Fault, FaultId, Kind};
use crate::records::JobState;

const MAX_MARKS: usize = 50_000;
const MAX_FAULTS: usize = 10_000;
const MARK_BYTES: usize = 700_000;
const FAULT_BYTES: usize = 300_000;

/// Ways of losing node time. The script knows the first three by their indices.
pub const LOSSES: [&str; 4] = [
    "COMPLETING",
    "not responding",
    "down or drained",
    "work of jobs whose node failed",
];

const FAILED_WORK: usize = 3;

#[derive(Clone, Copy, Default)]
struct NodeHealth {
    completing: u32,
    /// The last job that began completing there.
    job: JobId,
    silent: bool,
    down: bool,
    faults: u32,
    /// When it came into its present state, and whether a fault has been on it since.
    since: Time,
    faulty: bool,
}

impl NodeHealth {
    /// Its index in [`LOSSES`].
    fn loss(&self) -> Option<usize> {
        [self.completing > 0, self.silent, self.down]
            .into_iter()
            .rposition(|is| is)
    }
}

struct InForce {
    fault: Arc<Fault>,
    nodes: Vec<NodeId>,
    since: Time,
}

/// Node time that was lost in one way.
#[derive(Clone, Copy, Default)]
pub struct Lost {
    pub all: Duration,
    /// On nodes that a fault was on at the time.
    pub to_faults: Duration,
}

#[derive(Default)]
pub struct Health {
    nodes: Vec<NodeHealth>,
    in_force: IndexMap<FaultId, InForce>,
    /// Node, start, length, index in [`LOSSES`], and job.
    marks: Vec<(u32, i64, i64, usize, JobId)>,
    mark_count: usize,
    /// Text, start, length and nodes.
    faults: Vec<(String, i64, i64, Vec<u32>)>,
    fault_count: usize,
    pub lost: [Lost; LOSSES.len()],
}

impl Health {
    pub fn new(config: &Config) -> Self {
        let node = |node: &crate::config::Node| NodeHealth {
            down: node.state != InitialState::Idle,
            ..NodeHealth::default()
        };
        Self {
            nodes: config.nodes.iter().map(node).collect(),
            ..Self::default()
        }
    }

    pub fn observe(&mut self, time: Time, event: &Event) {
        match event {
            Event::Job(JobEvent::Ended(ending)) => {
                let Some(run) = &ending.run else { return };
                if ending.state == JobState::NodeFail {
                    let work = (time - run.start).saturating_mul(run.nodes.len() as u32);
                    self.lose(
                        FAILED_WORK,
                        work,
                        run.nodes.iter().any(|node| self.nodes[node.index()].faulty),
                    );
                }
                for &node in &run.nodes {
                    self.change(time, node, |node| {
                        node.completing += 1;
                        node.job = run.id.job;
                    });
                }
            }
            Event::Job(JobEvent::NodeFreed { node, .. }) => {
                self.change(time, *node, |node| {
                    node.completing = node.completing.saturating_sub(1)
                });
            }
            Event::Job(JobEvent::NodeChanged { node, change, .. }) => {
                self.change(time, *node, |node| match change {
                    NodeChange::Drained | NodeChange::Down => node.down = true,
                    NodeChange::Resumed => node.down = false,
                    NodeChange::NotResponding => node.silent = true,
                    NodeChange::Responding => node.silent = false,
                    _ => {}
                })
            }
            Event::Node(NodeEvent::FaultBegan { id, fault, nodes }) => {
                for id in self.reach(fault.kind, nodes) {
                    let node = &mut self.nodes[id.index()];
                    node.faults += 1;
                    node.faulty = true;
                }
                self.in_force.insert(
                    *id,
                    InForce {
                        fault: fault.clone(),
                        nodes: nodes.clone(),
                        since: time,
                    },
                );
            }
            Event::Node(NodeEvent::FaultHealed {
                id, nodes, wholly, ..
            }) => self.heal(time, *id, nodes, *wholly),
            _ => {}
        }
    }

    /// A paused controller holds up every node.
    fn reach(&self, kind: Kind, nodes: &[NodeId]) -> Vec<NodeId> {
        if kind == Kind::PauseController {
            (0..self.nodes.len() as u32).map(NodeId).collect()
        } else {
            nodes.to_vec()
        }
    }

    fn heal(&mut self, time: Time, id: FaultId, nodes: &[NodeId], wholly: bool) {
        let Some(mut in_force) = self.in_force.swap_remove(&id) else {
            return;
        };
        let mut healed = if wholly {
            std::mem::take(&mut in_force.nodes)
        } else {
            nodes.to_vec()
        };
        healed.sort_unstable();
        for id in self.reach(in_force.fault.kind, &healed) {
            let node = &mut self.nodes[id.index()];
            node.faults = node.faults.saturating_sub(1);
            // A healthy node starts afresh; one that is held up stays so because of the fault.
            node.faulty = node.faults > 0 || node.loss().is_some();
        }
        self.fault_count += 1;
        if self.faults.len() < MAX_FAULTS {
            let text = in_force.fault.to_string().chars().take(200).collect();
            let start = millis(in_force.since);
            self.faults.push((
                text,
                start,
                millis(time) - start,
                stretches(healed.iter().copied()),
            ));
        }
        if !wholly {
            in_force
                .nodes
                .retain(|node| healed.binary_search(node).is_err());
            self.in_force.insert(id, in_force);
        }
    }

    fn change(&mut self, time: Time, id: NodeId, change: impl FnOnce(&mut NodeHealth)) {
        let node = &mut self.nodes[id.index()];
        let before = *node;
        change(node);
        if node.loss() == before.loss() {
            return;
        }
        let is_still_held_up = before.loss().is_some() && node.loss().is_some();
        node.since = time;
        node.faulty = node.faults > 0 || (before.faulty && is_still_held_up);
        let Some(loss) = before.loss() else {
            return;
        };
        if time <= before.since {
            return;
        }
        self.lose(loss, time - before.since, before.faulty);
        self.mark_count += 1;
        if self.marks.len() < MAX_MARKS {
            self.marks.push((
                id.0,
                millis(before.since),
                millis(time) - millis(before.since),
                loss,
                before.job,
            ));
        }
    }

    fn lose(&mut self, loss: usize, span: Duration, to_fault: bool) {
        let lost = &mut self.lost[loss];
        lost.all = lost.all.saturating_add(span);
        if to_fault {
            lost.to_faults = lost.to_faults.saturating_add(span);
        }
    }

    /// Closes what is still open.
    pub fn finish(&mut self, end: Time) {
        for id in (0..self.nodes.len() as u32).map(NodeId) {
            self.change(end, id, |node| {
                node.completing = 0;
                node.silent = false;
                node.down = false;
            });
        }
        while let Some((&id, _)) = self.in_force.last() {
            self.heal(end, id, &[], true);
        }
        self.faults.sort_by_key(|(_, start, ..)| *start);
        // If some must go, then the shortest.
        self.marks.sort_by_key(|(_, _, length, ..)| -length);
    }

    /// Returns what had to be left out, in words.
    pub fn write(&self, data: &mut Data) -> impl Iterator<Item = String> + use<> {
        let counts = [
            (
                data.put_rows("marks", MARK_BYTES, &self.marks),
                self.mark_count,
                "spells in which a node was held up",
            ),
            (
                data.put_rows("faults", FAULT_BYTES, &self.faults),
                self.fault_count,
                "faults",
            ),
        ];
        counts
            .into_iter()
            .filter(|(shown, all, _)| shown < all)
            .map(|(shown, all, what)| format!("{shown} of {all} {what}"))
    }
}
