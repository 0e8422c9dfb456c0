//! The index of what is free on each node.

use std::sync::Arc;

use indexmap::map::Entry;
use indexmap::{IndexMap, IndexSet};
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;

use super::scope::Base;
use super::segments::{Segments, StateId};
use crate::base::{Bits, JobId, NodeId, PartitionId, Time};
use crate::config::NodeKind;
use crate::placement::job::{Resources, Share};
use crate::records::{Class, Job, JobState, Records};

/// What tells nodes apart, other than what is free on them.
#[derive(PartialEq, Eq, Hash)]
pub struct Group {
    pub kind: usize,
    pub weight: u32,
    pub features: Arc<[String]>,
    pub partitions: Bits,
}

impl Group {
    pub fn suits(&self, class: &Class) -> bool {
        self.partitions.contains(class.partition.0) && class.constraint.admits(&self.features)
    }
}

#[derive(PartialEq, Eq, Hash)]
struct State {
    /// The state of an idle node of its group, which has the number of that group.
    idle: StateId,
    free: Resources,
}

/// A job's part of a node. Its record says the same, but is seldom in the CPU's cache when a
/// neighbour ends.
#[derive(Clone)]
pub struct Holding {
    pub job: JobId,
    /// When its limit ends it. `Time::MAX` while it is suspended.
    pub until: Time,
    shares: Arc<[Share]>,
    /// Which of `shares` is this node's.
    index: u32,
    has_cores: bool,
}

pub struct NodeIndex {
    kinds: Vec<NodeKind>,
    partition_cpus: FxHashMap<PartitionId, u64>,
    groups: IndexSet<Group, FxBuildHasher>,
    /// The first states are those of idle nodes, in the order of their groups.
    states: IndexSet<State, FxBuildHasher>,
    configured: Segments,
    in_service: Segments,
    free: Segments,
    holdings: Vec<SmallVec<[Holding; 2]>>,
    free_cpus: u64,
    /// How many nodes of `free` are in each state.
    census: IndexMap<StateId, u32, FxBuildHasher>,
    out_of_service: u32,
    weights_are_equal: bool,
}

impl NodeIndex {
    pub fn new(records: &Records) -> Self {
        let config = &records.config;
        let count = records.nodes.len();
        let mut memberships = vec![Bits::new(); count];
        let mut partition_cpus = FxHashMap::default();
        for (id, partition) in records.partitions.with_ids() {
            let cpus = partition_cpus.entry(id).or_default();
            for &node in &partition.nodes {
                memberships[node.index()].insert(id.0);
                *cpus += u64::from(config.kind(node).cpus);
            }
        }
        let mut groups = IndexSet::default();
        let mut states = IndexSet::default();
        let mut configured = Segments::new(count);
        for (node, partitions) in config.node_ids().zip(memberships) {
            let record = records.node(node);
            let (group, is_new) = groups.insert_full(Group {
                kind: config.node(node).kind,
                weight: record.weight,
                features: record.features.clone(),
                partitions,
            });
            let idle = StateId::new(group);
            if is_new {
                states.insert(State {
                    idle,
                    free: Resources::of(config.kind(node)),
                });
            }
            configured.set(node, idle);
        }
        let mut index = Self {
            kinds: config.kinds.clone(),
            partition_cpus,
            weights_are_equal: groups.iter().all(|group| group.weight == groups[0].weight),
            groups,
            states,
            configured,
            in_service: Segments::new(count),
            free: Segments::new(count),
            holdings: vec![SmallVec::new(); count],
            free_cpus: 0,
            census: IndexMap::default(),
            out_of_service: count as u32,
        };
        for job in records.jobs.select(|job| job.state.is_active()) {
            index.note_job(job);
        }
        for node in config.node_ids() {
            index.update(node, records);
        }
        index
    }

    pub fn base(&self, base: Base) -> Option<&Segments> {
        match base {
            Base::Free => Some(&self.free),
            Base::InService => Some(&self.in_service),
            Base::Configured => Some(&self.configured),
            Base::Nothing => None,
        }
    }

    pub fn groups(&self) -> impl Iterator<Item = &Group> {
        self.groups.iter()
    }

    pub fn group_of(&self, state: StateId) -> &Group {
        &self.groups[self.states[state.index()].idle.index()]
    }

    pub fn group_of_node(&self, node: NodeId) -> &Group {
        self.group_of(self.configured.get(node))
    }

    /// The kind of a node in that state, and what is free on it.
    pub fn describe(&self, state: StateId) -> (&NodeKind, &Resources) {
        (
            &self.kinds[self.group_of(state).kind],
            &self.states[state.index()].free,
        )
    }

    pub fn state_count(&self) -> usize {
        self.states.len()
    }

    /// Each state that a node with room is in, with the number of those nodes.
    pub fn census(&self) -> impl Iterator<Item = (StateId, u32)> {
        self.census.iter().map(|(state, count)| (*state, *count))
    }

    pub fn free_cpus(&self) -> u64 {
        self.free_cpus
    }

    pub fn partition_cpus(&self, partition: PartitionId) -> u64 {
        self.partition_cpus.get(&partition).copied().unwrap_or(0)
    }

    pub fn has_room(&self, node: NodeId) -> bool {
        self.free.get(node) != StateId::NONE
    }

    pub fn all_in_service(&self) -> bool {
        self.out_of_service == 0
    }

    pub fn weights_are_equal(&self) -> bool {
        self.weights_are_equal
    }

    pub fn intern(&mut self, node: NodeId, free: Resources) -> StateId {
        let idle = self.configured.get(node);
        StateId::new(self.states.insert_full(State { idle, free }).0)
    }

    pub fn free_with(
        &self,
        node: NodeId,
        records: &Records,
        stays: impl Fn(&Holding) -> bool,
    ) -> Resources {
        let mut free = self.states[self.configured.get(node).index()].free.clone();
        free.gpus.remove_all(&records.node(node).lost_gpus);
        for holding in &self.holdings[node.index()] {
            if !stays(holding) {
                continue;
            }
            let held = &holding.shares[holding.index as usize].held;
            if holding.has_cores {
                free.remove(held);
            } else {
                free.remove_all_but_cores(held);
            }
        }
        free
    }

    pub fn note_job(&mut self, job: &Job) {
        let Some(run) = &job.run else { return };
        let until = match (job.state, job.end) {
            (JobState::Running, Some(end)) => end,
            _ => Time::MAX,
        };
        for (index, node) in (0..).zip(&run.nodes) {
            let holdings = &mut self.holdings[node.index()];
            holdings.retain(|holding| holding.job != job.id);
            holdings.push(Holding {
                job: job.id,
                until,
                shares: run.shares.clone(),
                index,
                has_cores: !job.suspended_by_hand,
            });
        }
    }

    pub fn update(&mut self, node: NodeId, records: &Records) {
        let record = records.node(node);
        self.holdings[node.index()].retain(|holding| record.jobs.contains(&holding.job));

        let idle = self.configured.get(node);
        let is_in_service = record.is_available();
        let as_if_idle = if is_in_service { idle } else { StateId::NONE };
        let was_in_service = self.in_service.set(node, as_if_idle) != StateId::NONE;
        self.out_of_service += u32::from(was_in_service);
        self.out_of_service -= u32::from(is_in_service);

        let state = if !record.takes_jobs() {
            StateId::NONE
        } else if record.jobs.is_empty() && record.lost_gpus.is_empty() {
            idle
        } else {
            let free = self.free_with(node, records, |_| true);
            if free.cores.is_empty() {
                StateId::NONE
            } else {
                self.intern(node, free)
            }
        };
        let old = self.free.set(node, state);
        if old != state {
            self.count_move(old, state);
        }
    }

    /// Keeps the totals as one node goes from state to state.
    fn count_move(&mut self, from: StateId, to: StateId) {
        if to != StateId::NONE {
            self.free_cpus += self.cpus_free_in(to);
            *self.census.entry(to).or_default() += 1;
        }
        if from != StateId::NONE {
            self.free_cpus -= self.cpus_free_in(from);
        }
        if let Entry::Occupied(mut count) = self.census.entry(from) {
            *count.get_mut() -= 1;
            if *count.get() == 0 {
                count.swap_remove();
            }
        }
    }

    fn cpus_free_in(&self, state: StateId) -> u64 {
        let (kind, free) = self.describe(state);
        u64::from(free.cores.len() * kind.cpus_per_core())
    }

    /// Whether two indexes say the same of a node, whatever numbers they gave to their states.
    pub fn agrees_on(&self, other: &Self, node: NodeId) -> bool {
        self.group_of_node(node) == other.group_of_node(node)
            && self.in_service.get(node) == other.in_service.get(node)
            && self.free_on(node) == other.free_on(node)
            && self.holders_of(node) == other.holders_of(node)
    }

    fn free_on(&self, node: NodeId) -> Option<&Resources> {
        Some(&self.states.get_index(self.free.get(node).index())?.free)
    }

    fn holders_of(&self, node: NodeId) -> Vec<(JobId, Time)> {
        let holdings = self.holdings[node.index()].iter();
        itertools::sorted(holdings.map(|holding| (holding.job, holding.until))).collect()
    }
}
