//! The search for a job's nodes.
//!
//! Jobs that ask for the same have the same *class*. Offers and shares are worked out once for each class and state
//! of node, and a search visits runs of neighbours, not nodes.

use std::sync::Arc;

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;

use super::constraint::Test;
use super::nodes::{Base, Group, Holding, Nodes};
use super::segments::Segments;
use super::{Constraint, NodeRanges};
use crate::base::{Bits, NodeId};
use crate::placement::job::{Attempt, Choice, Demand, Offer, Resources, Share, Stretch};
use crate::records::{Job, Records};

/// A cache that reaches this many entries starts afresh.
const CACHE_LIMIT: usize = 200_000;

pub struct Class {
    pub partition: usize,
    pub demand: Arc<Demand>,
    pub constraint: Constraint,
    pub required: NodeRanges,
    pub excluded: NodeRanges,
}

#[derive(Clone, Copy)]
pub struct Scope<'a> {
    pub base: Base,
    /// Nodes in ascending order, each with a state to use in place of the base's.
    pub supposing: &'a [(NodeId, u32)],
    pub barred: &'a NodeRanges,
    /// Partitions whose nodes are barred.
    pub closed: Option<&'a Bits>,
    pub only: Option<&'a NodeRanges>,
}

impl Scope<'_> {
    pub const fn of(base: Base) -> Self {
        Self {
            base,
            supposing: &[],
            barred: NodeRanges::EMPTY,
            closed: None,
            only: None,
        }
    }
}

#[derive(Clone, Debug)]
pub struct Placement {
    pub nodes: Vec<NodeId>,
    pub shares: Arc<[Share]>,
}

/// A class, an attempt, the states of the chosen nodes, and the order in which they were picked.
type ShareKey = (usize, Attempt, SmallVec<[u32; 4]>, Vec<u32>);

#[derive(Default)]
pub struct Pool {
    classes: Vec<Class>,
    nodes: Nodes,
    offers: Offers,
    shares: FxHashMap<ShareKey, Option<Arc<[Share]>>>,
    /// Equal shares are one allocation, since the caches of layouts go by address.
    distinct: IndexSet<Arc<[Share]>, FxBuildHasher>,
    stretches: Vec<Stretch>,
}

#[derive(Default)]
struct Offers {
    known: FxHashMap<(usize, u32, Attempt), Option<Offer>>,
    /// By state: the search that last met it, and the weight and offer that it had there.
    met: Vec<(u64, Option<(u32, Offer)>)>,
    search: u64,
}

impl Pool {
    pub fn new(records: &Records) -> Self {
        Self {
            nodes: Nodes::new(records),
            ..Self::default()
        }
    }

    /// Starts afresh, as it must when the features, weights or partitions of nodes have changed.
    pub fn rebuild(&mut self, records: &Records) {
        *self = Self {
            classes: std::mem::take(&mut self.classes),
            ..Self::new(records)
        };
    }

    /// Bounds the table of states. No state's number may be kept across this.
    pub fn tidy(&mut self, records: &Records) {
        if self.nodes.states.len() > CACHE_LIMIT + 2 * records.nodes.len() {
            self.rebuild(records);
        }
    }

    /// Takes in a change to a node's record, or to the jobs on it.
    pub fn update(&mut self, node: NodeId, records: &Records) {
        self.nodes.update(node, records);
    }

    /// Takes in a job's start, or a change to its end or to whether it is suspended, before its nodes are updated.
    pub fn note_job(&mut self, job: &Job) {
        self.nodes.note_job(job);
    }

    pub fn add_class(&mut self, class: Class) -> usize {
        self.classes.push(class);
        self.classes.len() - 1
    }

    pub fn class(&self, class: usize) -> &Class {
        &self.classes[class]
    }

    /// The CPUs that jobs could start on now.
    pub fn free_cpus(&self) -> u64 {
        self.nodes.free_cpus
    }

    pub fn cpus_of(&self, partition: usize) -> u64 {
        self.nodes.partition_cpus[partition]
    }

    pub fn has_room(&self, node: NodeId) -> bool {
        self.nodes.free.get(node) != Segments::NONE
    }

    pub fn all_in_service(&self) -> bool {
        self.nodes.out_of_service == 0
    }

    pub fn has_feature(&self, name: &str) -> bool {
        self.nodes
            .groups
            .iter()
            .any(|group| group.features.iter().any(|feature| feature == name))
    }

    /// The kinds of node in a class's partition that have its features.
    pub fn kinds(&self, class: usize) -> impl Iterator<Item = usize> + '_ {
        self.nodes
            .groups
            .iter()
            .filter(move |group| self.classes[class].admits(group))
            .map(|group| group.kind)
    }

    /// The nodes of a base that are in a partition, and in none of the `closed` ones.
    pub fn nodes_in(&self, partition: usize, base: Base, closed: &Bits) -> NodeRanges {
        let mut ranges = Vec::new();
        let add = |first: NodeId, len, state| {
            let partitions = &self.nodes.group_of(state).partitions;
            if partitions.contains(partition as u32) && !partitions.intersects(closed) {
                ranges.push(first.0..first.0 + len);
            }
            true
        };
        if let Some(base) = self.nodes.base(base) {
            base.visit(add);
        }
        NodeRanges::merged(ranges)
    }

    /// The state of a node if `free` were free on it.
    pub fn state(&mut self, node: NodeId, free: Resources) -> u32 {
        self.nodes.intern(node, free)
    }

    /// What is free on a node if only the jobs that `stays` picks remain.
    pub fn free_with(
        &self,
        node: NodeId,
        records: &Records,
        stays: impl Fn(&Holding) -> bool,
    ) -> Resources {
        self.nodes.free_with(node, records, stays)
    }

    /// What a node in that state offers to a class, in the last attempt in which it offers anything.
    pub fn offer(&mut self, class: usize, state: u32) -> Option<Offer> {
        let attempts = self.classes[class].demand.attempts().iter().rev();
        attempts.copied().find_map(|attempt| {
            self.offers
                .get(class, &self.classes[class], state, attempt, &self.nodes)
        })
    }

    /// Every node that has room for a job of the class now.
    pub fn nodes_with_room(&mut self, class: usize) -> Vec<NodeId> {
        self.gather(
            class,
            Attempt::Anywhere,
            None,
            &Scope::of(Base::Free),
            false,
        );
        self.stretches
            .iter()
            .flat_map(|stretch| stretch.first.0..stretch.first.0 + stretch.len)
            .map(NodeId)
            .collect()
    }

    pub fn place(&mut self, class: usize, scope: &Scope<'_>) -> Option<Placement> {
        if scope.base == Base::Free && scope.supposing.is_empty() && self.has_too_little(class) {
            return None;
        }
        let (attempts, choices) = (
            self.classes[class].demand.attempts(),
            self.classes[class].constraint.choices.len(),
        );
        let takes_first =
            self.takes_first_fit(class) && scope.supposing.is_empty() && scope.only.is_none();
        let mut search = |choice: Option<usize>, attempt, first_is_enough| {
            self.gather(class, attempt, choice, scope, first_is_enough);
            self.require(class)?;
            let Choice { nodes, order } = self.classes[class]
                .demand
                .choose_in_order(&self.stretches)?;
            let shares = self.allocate(class, attempt, &nodes, order, scope)?;
            Some(Placement { nodes, shares })
        };
        (0..choices.max(1))
            .map(|choice| (choices > 0).then_some(choice))
            .find_map(|choice| {
                attempts.iter().find_map(|&attempt| {
                    takes_first
                        .then(|| search(choice, attempt, true))
                        .flatten()
                        .or_else(|| search(choice, attempt, false))
                })
            })
    }

    /// Whether the job goes to the first node that can hold it, so that those after it need not be listed.
    fn takes_first_fit(&self, class: usize) -> bool {
        let Class {
            demand,
            required,
            constraint,
            ..
        } = &self.classes[class];
        demand.takes_first_fit()
            && self.nodes.weights_are_equal
            && required.is_empty()
            && constraint.counts.is_empty()
    }

    /// A blocked job is tried again at every job's end, so most failures are found by counting alone.
    fn has_too_little(&mut self, class: usize) -> bool {
        let Demand {
            min_nodes,
            min_cpus,
            ..
        } = *self.classes[class].demand;
        let (mut nodes, mut cpus) = (0, 0);
        for place in 0..self.nodes.census.len() {
            let Some((&state, &count)) = self.nodes.census.get_index(place) else {
                break;
            };
            if let Some(offer) = self.offer(class, state) {
                (nodes, cpus) = (
                    nodes + count,
                    cpus + u64::from(count) * u64::from(offer.free_cpus.max(offer.cpus)),
                );
            }
            if nodes >= min_nodes && cpus >= min_cpus.into() {
                return false;
            }
        }
        true
    }

    /// Fills `stretches` with the nodes in scope that make an offer, or with those up to the first that is not barred.
    fn gather(
        &mut self,
        id: usize,
        attempt: Attempt,
        choice: Option<usize>,
        scope: &Scope<'_>,
        first_is_enough: bool,
    ) {
        let Self {
            classes,
            nodes,
            offers,
            stretches,
            ..
        } = self;
        let class = &classes[id];
        offers.search += 1;
        offers.met.resize(nodes.states.len(), (0, None));
        let mut add = |stretches: &mut Vec<Stretch>, first: NodeId, len: u32, state: u32| {
            if offers.met[state as usize].0 != offers.search {
                let group = nodes.group_of(state);
                let open = scope
                    .closed
                    .is_none_or(|closed| !closed.intersects(&group.partitions))
                    && choice.is_none_or(|choice| {
                        class.constraint.choices[choice].passes(&group.features)
                    });
                let offer = open
                    .then(|| offers.get(id, class, state, attempt, nodes))
                    .flatten();
                offers.met[state as usize] =
                    (offers.search, offer.map(|offer| (group.weight, offer)));
            }
            if let Some((weight, offer)) = offers.met[state as usize].1 {
                stretches.push(Stretch {
                    first,
                    len,
                    weight,
                    offer,
                    required: false,
                });
            }
        };
        stretches.clear();
        if let Some(base) = nodes.base(scope.base) {
            let is_open = |stretch: &Stretch| {
                !scope.barred.contains(stretch.first) && !class.excluded.contains(stretch.first)
            };
            base.visit(|first, len, state| {
                add(stretches, first, len, state);
                !(first_is_enough
                    && stretches
                        .last()
                        .is_some_and(|last| last.first == first && is_open(last)))
            });
        }
        if !scope.supposing.is_empty() {
            scope
                .supposing
                .iter()
                .map(|(node, _)| *node)
                .collect::<NodeRanges>()
                .remove_from(stretches);
            scope
                .supposing
                .iter()
                .for_each(|&(node, state)| add(stretches, node, 1, state));
            stretches.sort_by_key(|stretch| stretch.first);
        }
        scope.barred.remove_from(stretches);
        class.excluded.remove_from(stretches);
        if let Some(only) = scope.only {
            only.cut(stretches, |_, inside| inside);
        }
    }

    /// Marks the nodes of `-w` and those that counted features need. `None` if some are missing.
    fn require(&mut self, class: usize) -> Option<()> {
        let Class {
            required,
            constraint,
            ..
        } = &self.classes[class];
        if required.is_empty() && constraint.counts.is_empty() {
            return Some(());
        }
        let mut wanted = required.clone();
        let mut counted = NodeRanges::default();
        for (test, count) in &constraint.counts {
            let picked = self.pick_counted(test, *count, required, &counted)?;
            counted.add(&picked);
        }
        wanted.add(&counted);
        wanted.cut(&mut self.stretches, |piece, inside| {
            piece.required = inside;
            true
        });
        let found: u32 = self
            .stretches
            .iter()
            .filter(|stretch| stretch.required)
            .map(|stretch| stretch.len)
            .sum();
        (found == wanted.len()).then_some(())
    }

    fn pick_counted(
        &self,
        test: &Test,
        count: u32,
        required: &NodeRanges,
        taken: &NodeRanges,
    ) -> Option<NodeRanges> {
        let passes = |node: NodeId| {
            test.passes(
                &self
                    .nodes
                    .group_of(self.nodes.configured.get(node))
                    .features,
            )
        };
        let mut by_weight: Vec<&Stretch> = self
            .stretches
            .iter()
            .filter(|stretch| passes(stretch.first))
            .collect();
        by_weight.sort_by_key(|stretch| stretch.weight);
        let others = by_weight
            .iter()
            .flat_map(|stretch| stretch.first.0..stretch.first.0 + stretch.len)
            .map(NodeId);
        let picked: NodeRanges = required
            .iter()
            .filter(|node| passes(*node))
            .chain(others.filter(|node| !required.contains(*node)))
            .filter(|node| !taken.contains(*node))
            .take(count as usize)
            .collect();
        (picked.len() == count).then_some(picked)
    }

    fn allocate(
        &mut self,
        class: usize,
        attempt: Attempt,
        chosen: &[NodeId],
        order: Vec<u32>,
        scope: &Scope<'_>,
    ) -> Option<Arc<[Share]>> {
        let nodes = &self.nodes;
        let state_of = |node: &NodeId| match scope
            .supposing
            .binary_search_by_key(node, |(node, _)| *node)
        {
            Ok(place) => Some(scope.supposing[place].1),
            Err(_) => nodes.base(scope.base).map(|base| base.get(*node)),
        };
        let states = chosen.iter().map(state_of).collect::<Option<_>>()?;
        if self.shares.len() >= CACHE_LIMIT / 4 {
            self.shares.clear();
            self.distinct.clear();
        }
        let allocate = |(_, _, states, order): &ShareKey| {
            let view = |&state: &u32| {
                (
                    &nodes.kinds[nodes.group_of(state).kind],
                    &nodes.states[state as usize].free,
                )
            };
            let views: Vec<_> = states.iter().map(view).collect();
            let shares = self.classes[class]
                .demand
                .allocate_in_order(&views, order, attempt)?;
            let (place, _) = self.distinct.insert_full(shares.into());
            Some(self.distinct[place].clone())
        };
        self.shares
            .entry((class, attempt, states, order))
            .or_insert_with_key(allocate)
            .clone()
    }
}

impl Class {
    fn admits(&self, group: &Group) -> bool {
        group.partitions.contains(self.partition as u32) && self.constraint.admits(&group.features)
    }
}

impl Offers {
    fn get(
        &mut self,
        id: usize,
        class: &Class,
        state: u32,
        attempt: Attempt,
        nodes: &Nodes,
    ) -> Option<Offer> {
        if self.known.len() >= CACHE_LIMIT {
            self.known.clear();
        }
        *self.known.entry((id, state, attempt)).or_insert_with(|| {
            let group = Some(nodes.group_of(state)).filter(|group| class.admits(group))?;
            class.demand.offer(
                &nodes.kinds[group.kind],
                &nodes.states[state as usize].free,
                attempt,
            )
        })
    }
}
