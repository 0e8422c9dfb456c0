//! The pool of nodes, which places jobs and follows the records.

use std::ops::ControlFlow;
use std::sync::Arc;

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;

use super::index::{Holding, NodeIndex};
use super::offers::Offers;
use super::scope::{Base, Scope};
use super::search::{Extent, Query, Search};
use super::segments::StateId;
use super::selector::{Flat, NodeSelector};
use super::stretches;
use crate::base::{Bits, NodeId, PartitionId};
use crate::placement::job::{Attempt, Choice, Offer, Resources, Share};
use crate::records::{Class, ClassId, FeatureTest, Job, NodeRanges, Records};

/// A table starts afresh when it has this many entries. States may also have two for each node.
const MOST_STATES: usize = 200_000;
const MOST_ALLOCATIONS: usize = 50_000;

#[derive(Clone, Debug)]
pub struct Placement {
    pub nodes: Vec<NodeId>,
    pub shares: Arc<[Share]>,
}

/// All that decides which part of each chosen node a job gets.
#[derive(PartialEq, Eq, Hash)]
struct AllocationKey {
    class: ClassId,
    attempt: Attempt,
    states: SmallVec<[StateId; 4]>,
    /// The order in which the nodes were picked.
    order: Vec<u32>,
}

pub struct Pool {
    index: NodeIndex,
    selector: Box<dyn NodeSelector>,
    offers: Offers,
    search: Search,
    allocations: FxHashMap<AllocationKey, Option<Arc<[Share]>>>,
    /// Jobs that are placed alike share one list of shares, which saves memory on a large cluster.
    distinct: IndexSet<Arc<[Share]>, FxBuildHasher>,
}

impl Pool {
    /// A new pool is needed whenever the features, weights or partitions of nodes have changed.
    pub fn new(records: &Records) -> Self {
        Self {
            index: NodeIndex::new(records),
            selector: Box::new(Flat),
            offers: Offers::default(),
            search: Search::default(),
            allocations: FxHashMap::default(),
            distinct: IndexSet::default(),
        }
    }

    /// Bounds the table of states. No [`StateId`] may be kept across this.
    pub fn tidy(&mut self, records: &Records) {
        if self.index.state_count() > MOST_STATES + 2 * records.nodes.len() {
            *self = Self::new(records);
        }
    }

    /// Takes in a change to a node's record, or to the jobs on it.
    pub fn update(&mut self, node: NodeId, records: &Records) {
        self.index.update(node, records);
    }

    /// Takes in a job's start, or a change to its end or to whether it is suspended. Its nodes must
    /// be updated afterwards.
    pub fn note_job(&mut self, job: &Job) {
        self.index.note_job(job);
    }

    /// Whether two pools say the same of a node.
    pub fn agrees_on(&self, other: &Self, node: NodeId) -> bool {
        self.index.agrees_on(&other.index, node)
    }

    /// The CPUs that jobs could start on now.
    pub fn free_cpus(&self) -> u64 {
        self.index.free_cpus()
    }

    pub fn cpus_of(&self, partition: PartitionId) -> u64 {
        self.index.partition_cpus(partition)
    }

    pub fn has_room(&self, node: NodeId) -> bool {
        self.index.has_room(node)
    }

    pub fn all_in_service(&self) -> bool {
        self.index.all_in_service()
    }

    pub fn has_feature(&self, name: &str) -> bool {
        let mut features = self.index.groups().flat_map(|group| group.features.iter());
        features.any(|feature| feature == name)
    }

    /// The kinds of node in a class's partition that have its features.
    pub fn kinds(&self, class: &Class) -> impl Iterator<Item = usize> {
        let suited = self.index.groups().filter(|group| group.suits(class));
        suited.map(|group| group.kind)
    }

    /// The nodes of a base that are in a partition, and in none of the `closed` ones.
    pub fn nodes_in(&self, partition: PartitionId, base: Base, closed: &Bits) -> NodeRanges {
        let mut ranges = Vec::new();
        if let Some(base) = self.index.base(base) {
            base.visit(|segment| {
                let partitions = &self.index.group_of(segment.state).partitions;
                if partitions.contains(partition.0) && !partitions.intersects(closed) {
                    ranges.push(segment.first.0..segment.first.0 + segment.len);
                }
                ControlFlow::Continue(())
            });
        }
        NodeRanges::merged(ranges)
    }

    /// The state of a node if `free` were free on it.
    pub fn state(&mut self, node: NodeId, free: Resources) -> StateId {
        self.index.intern(node, free)
    }

    /// What is free on a node if only the jobs that `stays` picks remain.
    pub fn free_with(
        &self,
        node: NodeId,
        records: &Records,
        stays: impl Fn(&Holding) -> bool,
    ) -> Resources {
        self.index.free_with(node, records, stays)
    }

    /// The most that a node in that state offers to a class.
    pub fn offer(&mut self, class: &Class, state: StateId) -> Option<Offer> {
        self.offers.loosest(class, state, &self.index)
    }

    /// Every node that has room for a job of the class now.
    pub fn nodes_with_room(&mut self, class: &Class) -> Vec<NodeId> {
        let query = Query {
            class,
            scope: &Scope::of(Base::Free),
            attempt: Attempt::Anywhere,
            alternative: None,
        };
        self.search
            .gather(query, Extent::AllNodes, &self.index, &mut self.offers);
        self.search
            .stretches()
            .iter()
            .flat_map(stretches::nodes_of)
            .collect()
    }

    /// Where a job of the class would go. It reserves nothing.
    pub fn place(&mut self, class: &Class, scope: &Scope<'_>) -> Option<Placement> {
        if scope.base == Base::Free && scope.supposing.is_empty() && self.has_too_little(class) {
            return None;
        }
        match class.constraint.alternatives() {
            [] => self.place_with(class, scope, None),
            // `--constraint=[a|b]` takes the first alternative under which the whole job fits.
            tests => tests
                .iter()
                .find_map(|test| self.place_with(class, scope, Some(test))),
        }
    }

    /// A blocked job is tried again at every job's end, so most failures are found by counting alone.
    fn has_too_little(&mut self, class: &Class) -> bool {
        let mut nodes = 0;
        let mut cpus = 0;
        for (state, count) in self.index.census() {
            if let Some(offer) = self.offers.loosest(class, state, &self.index) {
                nodes += count;
                cpus += u64::from(count) * u64::from(offer.free_cpus.max(offer.cpus));
            }
            if nodes >= class.demand.min_nodes && cpus >= class.demand.min_cpus.into() {
                return false;
            }
        }
        true
    }

    fn place_with(
        &mut self,
        class: &Class,
        scope: &Scope<'_>,
        alternative: Option<&FeatureTest>,
    ) -> Option<Placement> {
        let takes_first_fit = self.selector.takes_first_fit(&class.demand)
            && self.index.weights_are_equal()
            && class.required.is_empty()
            && class.constraint.counts().is_empty()
            && scope.supposing.is_empty()
            && scope.only.is_none();
        for &attempt in class.demand.attempts() {
            let query = Query {
                class,
                scope,
                attempt,
                alternative,
            };
            if takes_first_fit && let Some(placement) = self.try_query(query, Extent::FirstFit) {
                return Some(placement);
            }
            if let Some(placement) = self.try_query(query, Extent::AllNodes) {
                return Some(placement);
            }
        }
        None
    }

    fn try_query(&mut self, query: Query<'_>, extent: Extent) -> Option<Placement> {
        self.search
            .gather(query, extent, &self.index, &mut self.offers);
        if !self.search.mark_required(query.class, &self.index) {
            return None;
        }
        let Choice { nodes, order } = self
            .selector
            .choose(&query.class.demand, self.search.stretches())?;
        let shares = self.allocate(query, &nodes, order)?;
        Some(Placement { nodes, shares })
    }

    /// Gives the job its part of each chosen node.
    fn allocate(
        &mut self,
        query: Query<'_>,
        chosen: &[NodeId],
        order: Vec<u32>,
    ) -> Option<Arc<[Share]>> {
        let Query {
            class,
            scope,
            attempt,
            ..
        } = query;
        let mut states = SmallVec::with_capacity(chosen.len());
        for node in chosen {
            let supposed = scope
                .supposing
                .binary_search_by_key(node, |(node, _)| *node);
            states.push(match supposed {
                Ok(at) => scope.supposing[at].1,
                Err(_) => self.index.base(scope.base)?.get(*node),
            });
        }
        let key = AllocationKey {
            class: class.id,
            attempt,
            states,
            order,
        };
        if let Some(known) = self.allocations.get(&key) {
            return known.clone();
        }
        if self.allocations.len() >= MOST_ALLOCATIONS {
            self.allocations.clear();
            self.distinct.clear();
        }
        let nodes: Vec<_> = key
            .states
            .iter()
            .map(|&state| self.index.describe(state))
            .collect();
        let shares = class.demand.allocate_in_order(&nodes, &key.order, attempt);
        let shares = shares.map(|shares| self.intern_shares(shares.into()));
        self.allocations.insert(key, shares.clone());
        shares
    }

    fn intern_shares(&mut self, shares: Arc<[Share]>) -> Arc<[Share]> {
        let (at, _) = self.distinct.insert_full(shares);
        self.distinct[at].clone()
    }
}
