//! What is free on each node. Nodes that are alike and equally free have the same *state*.

use std::sync::Arc;

use indexmap::map::Entry;
use indexmap::{IndexMap, IndexSet};
use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;

use super::segments::Segments;
use crate::base::{Bits, JobId, NodeId, Time};
use crate::config::NodeKind;
use crate::placement::job::{Resources, Share};
use crate::records::{Job, JobState, Records};

/// What tells nodes apart, other than what is free on them.
#[derive(PartialEq, Eq, Hash)]
pub struct Group {
    pub kind: usize,
    pub weight: u32,
    pub features: Arc<[String]>,
    pub partitions: Bits,
}

#[derive(PartialEq, Eq, Hash)]
pub struct State {
    pub group: u32,
    pub free: Resources,
}

/// A job's part of a node. Its record says the same, but is seldom in the CPU's cache when a neighbour ends.
#[derive(Clone)]
pub struct Holding {
    pub job: JobId,
    /// When its limit ends it. `Time::MAX` while it is suspended.
    pub until: Time,
    shares: Arc<[Share]>,
    place: u32,
    has_cores: bool,
}

/// Which nodes a search starts from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Base {
    /// Those that can start a job now, with what is free on them.
    Free,
    /// Those in service, or all, as if they were idle.
    InService,
    Configured,
    Nothing,
}

#[derive(Default)]
pub struct Nodes {
    pub kinds: Vec<NodeKind>,
    /// The CPUs of each partition.
    pub partition_cpus: Vec<u64>,
    pub groups: IndexSet<Group, FxBuildHasher>,
    /// The first states are those of idle nodes, so that each has the number of its group.
    pub states: IndexSet<State, FxBuildHasher>,
    pub configured: Segments,
    pub in_service: Segments,
    pub free: Segments,
    holdings: Vec<SmallVec<[Holding; 2]>>,
    pub free_cpus: u64,
    /// How many nodes of `free` are in each state that any is in.
    pub census: IndexMap<u32, u32, FxBuildHasher>,
    pub out_of_service: u32,
    pub weights_are_equal: bool,
}

impl Nodes {
    pub fn new(records: &Records) -> Self {
        let (config, count) = (&records.config, records.nodes.len());
        let mut memberships = vec![Bits::new(); count];
        for (index, partition) in (0..).zip(&records.partitions) {
            partition
                .nodes
                .iter()
                .for_each(|node| memberships[node.index()].insert(index));
        }
        let (mut groups, mut configured) = (IndexSet::default(), Segments::new(count));
        for (node, partitions) in config.node_ids().zip(memberships) {
            let record = records.node(node);
            let (kind, features) = (config.node(node).kind, record.features.clone());
            configured.set(
                node,
                groups
                    .insert_full(Group {
                        kind,
                        weight: record.weight,
                        features,
                        partitions,
                    })
                    .0 as u32,
            );
        }
        let idle = |(group, Group { kind, .. }): (u32, &Group)| State {
            group,
            free: Resources::of(&config.kinds[*kind]),
        };
        let mut nodes = Self {
            states: (0..).zip(&groups).map(idle).collect(),
            groups,
            configured,
            in_service: Segments::new(count),
            free: Segments::new(count),
            weights_are_equal: records
                .nodes
                .windows(2)
                .all(|pair| pair[0].weight == pair[1].weight),
            holdings: vec![SmallVec::new(); count],
            free_cpus: 0,
            census: IndexMap::default(),
            out_of_service: count as u32,
            kinds: config.kinds.clone(),
            partition_cpus: records
                .partitions
                .iter()
                .map(|partition| {
                    partition
                        .nodes
                        .iter()
                        .map(|&node| u64::from(config.kind(node).cpus))
                        .sum()
                })
                .collect(),
        };
        records
            .jobs
            .select(|job| job.state.is_active())
            .into_iter()
            .for_each(|job| nodes.note_job(job));
        records
            .config
            .node_ids()
            .for_each(|node| nodes.update(node, records));
        nodes
    }

    pub fn base(&self, base: Base) -> Option<&Segments> {
        match base {
            Base::Free => Some(&self.free),
            Base::InService => Some(&self.in_service),
            Base::Configured => Some(&self.configured),
            Base::Nothing => None,
        }
    }

    pub fn group_of(&self, state: u32) -> &Group {
        &self.groups[self.states[state as usize].group as usize]
    }

    pub fn intern(&mut self, node: NodeId, free: Resources) -> u32 {
        self.states
            .insert_full(State {
                group: self.configured.get(node),
                free,
            })
            .0 as u32
    }

    pub fn free_with(
        &self,
        node: NodeId,
        records: &Records,
        stays: impl Fn(&Holding) -> bool,
    ) -> Resources {
        let mut free = self.states[self.configured.get(node) as usize].free.clone();
        free.gpus.remove_all(&records.node(node).lost_gpus);
        for holding in self.holdings[node.index()]
            .iter()
            .filter(|holding| stays(holding))
        {
            let held = &holding.shares[holding.place as usize].held;
            if holding.has_cores {
                free.remove(held)
            } else {
                free.remove_all_but_cores(held)
            }
        }
        free
    }

    /// Takes in a job's start, or a change to its end or to whether it is suspended.
    pub fn note_job(&mut self, job: &Job) {
        let Some(run) = &job.run else { return };
        let until = job
            .end
            .filter(|_| job.state == JobState::Running)
            .unwrap_or(Time::MAX);
        for (place, node) in (0..).zip(&run.nodes) {
            let holdings = &mut self.holdings[node.index()];
            holdings.retain(|holding| holding.job != job.id);
            holdings.push(Holding {
                job: job.id,
                until,
                shares: run.shares.clone(),
                place,
                has_cores: !job.suspended_by_hand,
            });
        }
    }

    pub fn update(&mut self, node: NodeId, records: &Records) {
        let (record, idle) = (records.node(node), self.configured.get(node));
        self.holdings[node.index()].retain(|holding| record.jobs.contains(&holding.job));
        let in_service = record.is_available();
        let was_in_service = self
            .in_service
            .set(node, if in_service { idle } else { Segments::NONE })
            != Segments::NONE;
        self.out_of_service =
            self.out_of_service + u32::from(was_in_service) - u32::from(in_service);

        let state = if !in_service || record.completing > 0 {
            Segments::NONE
        } else if record.jobs.is_empty() && record.lost_gpus.is_empty() {
            idle
        } else {
            let free = self.free_with(node, records, |_| true);
            if free.cores.is_empty() {
                Segments::NONE
            } else {
                self.intern(node, free)
            }
        };
        let old = self.free.set(node, state);
        if old != state {
            self.free_cpus = self.free_cpus + self.cpus_of(state) - self.cpus_of(old);
            if state != Segments::NONE {
                *self.census.entry(state).or_default() += 1;
            }
            if let Entry::Occupied(mut count) = self.census.entry(old) {
                *count.get_mut() -= 1;
                if *count.get() == 0 {
                    count.swap_remove();
                }
            }
        }
    }

    fn cpus_of(&self, state: u32) -> u64 {
        let cpus = |state: &State| {
            state.free.cores.len()
                * self.kinds[self.groups[state.group as usize].kind].cpus_per_core()
        };
        self.states.get_index(state as usize).map_or(0, cpus).into()
    }
}
