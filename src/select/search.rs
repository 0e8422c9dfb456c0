//! Lists the nodes that could take a job, as the stretches among which a selector chooses.

use std::ops::ControlFlow;

use super::index::NodeIndex;
use super::offers::Offers;
use super::scope::Scope;
use super::segments::Segment;
use super::stretches;
use crate::placement::job::{Attempt, Offer, Stretch};
use crate::records::{Class, FeatureTest, NodeRanges};

/// One try at finding nodes for a class.
#[derive(Clone, Copy)]
pub struct Query<'a> {
    pub class: &'a Class,
    pub scope: &'a Scope<'a>,
    pub attempt: Attempt,
    /// The alternative of `--constraint=[a|b]` that is being tried.
    pub alternative: Option<&'a FeatureTest>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Extent {
    AllNodes,
    /// Stop at the first node that is not barred.
    FirstFit,
}

/// What a search last made of one state.
#[derive(Clone, Copy, Default)]
struct Visit {
    search: u64,
    weight: u32,
    offer: Option<Offer>,
}

/// Room to work in, which is kept so that a search allocates nothing.
#[derive(Default)]
pub struct Search {
    stretches: Vec<Stretch>,
    /// By state. Many runs are in one state, and this spares each a look-up by hash.
    visits: Vec<Visit>,
    count: u64,
}

impl Search {
    pub fn stretches(&self) -> &[Stretch] {
        &self.stretches
    }

    /// Lists the nodes in scope that make an offer.
    pub fn gather(
        &mut self,
        query: Query<'_>,
        extent: Extent,
        index: &NodeIndex,
        offers: &mut Offers,
    ) {
        let Query { class, scope, .. } = query;
        self.count += 1;
        self.visits.resize(index.state_count(), Visit::default());
        self.stretches.clear();
        if let Some(base) = index.base(scope.base) {
            base.visit(|segment| {
                let is_added = self.add(segment, query, index, offers);
                let is_enough = is_added
                    && extent == Extent::FirstFit
                    && !scope.barred.contains(segment.first)
                    && !class.excluded.contains(segment.first);
                if is_enough {
                    ControlFlow::Break(())
                } else {
                    ControlFlow::Continue(())
                }
            });
        }
        if !scope.supposing.is_empty() {
            let supposed = scope.supposing.iter().map(|(node, _)| *node).collect();
            stretches::remove(&mut self.stretches, &supposed);
            for &(first, state) in scope.supposing {
                self.add(
                    Segment {
                        first,
                        len: 1,
                        state,
                    },
                    query,
                    index,
                    offers,
                );
            }
            self.stretches.sort_by_key(|stretch| stretch.first);
        }
        stretches::remove(&mut self.stretches, scope.barred);
        stretches::remove(&mut self.stretches, &class.excluded);
        if let Some(only) = scope.only {
            stretches::keep_only(&mut self.stretches, only);
        }
    }

    /// False if those nodes offer nothing.
    #[inline]
    fn add(
        &mut self,
        segment: Segment,
        query: Query<'_>,
        index: &NodeIndex,
        offers: &mut Offers,
    ) -> bool {
        let visit = &mut self.visits[segment.state.index()];
        if visit.search != self.count {
            let group = index.group_of(segment.state);
            let is_closed = query
                .scope
                .closed
                .is_some_and(|closed| closed.intersects(&group.partitions));
            let has_features = query
                .alternative
                .is_none_or(|test| test.passes(&group.features));
            *visit = Visit {
                search: self.count,
                weight: group.weight,
                offer: None,
            };
            if has_features && !is_closed {
                visit.offer = offers.get(query.class, segment.state, query.attempt, index);
            }
        }
        let Some(offer) = visit.offer else {
            return false;
        };
        self.stretches.push(Stretch {
            first: segment.first,
            len: segment.len,
            weight: visit.weight,
            offer,
            required: false,
        });
        true
    }

    /// Marks the nodes of `--nodelist`, and those that counted features need. False if some of them
    /// are not listed.
    pub fn mark_required(&mut self, class: &Class, index: &NodeIndex) -> bool {
        let counts = class.constraint.counts();
        if class.required.is_empty() && counts.is_empty() {
            return true;
        }
        let mut wanted = NodeRanges::default();
        for (test, count) in counts {
            let picked = self.pick_counted(test, *count, class, &wanted, index);
            if picked.len() < *count {
                return false;
            }
            wanted.add(&picked);
        }
        wanted.add(&class.required);
        stretches::mark_required(&mut self.stretches, &wanted);
        let marked = self.stretches.iter().filter(|stretch| stretch.required);
        marked.map(|stretch| stretch.len).sum::<u32>() == wanted.len()
    }

    /// Up to `count` nodes for one `feature*count`: those of `--nodelist` first, and then the
    /// lightest. A node counts for one feature only.
    fn pick_counted(
        &self,
        test: &FeatureTest,
        count: u32,
        class: &Class,
        taken: &NodeRanges,
        index: &NodeIndex,
    ) -> NodeRanges {
        let passes = |node| test.passes(&index.group_of_node(node).features);
        let mut by_weight: Vec<&Stretch> = self.stretches.iter().collect();
        by_weight.retain(|stretch| passes(stretch.first));
        by_weight.sort_by_key(|stretch| stretch.weight);
        let named = class.required.iter().filter(|node| passes(*node));
        let others = by_weight
            .into_iter()
            .flat_map(stretches::nodes_of)
            .filter(|node| !class.required.contains(*node));
        named
            .chain(others)
            .filter(|node| !taken.contains(*node))
            .take(count as usize)
            .collect()
    }
}
