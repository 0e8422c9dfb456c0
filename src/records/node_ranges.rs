//! Sets of nodes as ranges, so that work on them follows their number and not their size.

use std::ops::Range;

use crate::base::NodeId;

/// Ascending ranges that neither touch nor overlap.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct NodeRanges(Vec<Range<u32>>);

impl NodeRanges {
    pub const EMPTY: &Self = &Self(Vec::new());

    pub fn merged(mut ranges: Vec<Range<u32>>) -> Self {
        ranges.sort_unstable_by_key(|range| range.start);
        ranges.dedup_by(|next, kept| {
            let touches = next.start <= kept.end;
            if touches {
                kept.end = kept.end.max(next.end);
            }
            touches
        });
        Self(ranges)
    }

    pub fn ranges(&self) -> &[Range<u32>] {
        &self.0
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn len(&self) -> u32 {
        self.0.iter().map(|range| range.end - range.start).sum()
    }

    pub fn contains(&self, node: NodeId) -> bool {
        self.0
            .get(self.0.partition_point(|range| range.end <= node.0))
            .is_some_and(|range| range.start <= node.0)
    }

    pub fn iter(&self) -> impl Iterator<Item = NodeId> + '_ {
        self.0.iter().cloned().flatten().map(NodeId)
    }

    pub fn add(&mut self, other: &Self) {
        *self = self.union(other);
    }

    #[inline]
    pub fn union(&self, other: &Self) -> Self {
        if other.is_empty() {
            return self.clone();
        }
        Self::merged([self.0.as_slice(), &other.0].concat())
    }

    pub fn without(&self, other: &Self) -> Self {
        let mut rest = Vec::new();
        for range in &self.0 {
            let mut at = range.start;
            let overlapping =
                other.0[other.0.partition_point(|hole| hole.end <= range.start)..].iter();
            for hole in overlapping.take_while(|hole| hole.start < range.end) {
                rest.push(at..hole.start);
                at = hole.end;
            }
            rest.push(at..range.end);
        }
        rest.retain(|range| !range.is_empty());
        Self(rest)
    }
}

impl FromIterator<NodeId> for NodeRanges {
    fn from_iter<I: IntoIterator<Item = NodeId>>(nodes: I) -> Self {
        Self::merged(nodes.into_iter().map(|node| node.0..node.0 + 1).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_difference_keeps_what_lies_between_the_holes() {
        let (all, holes) = (
            NodeRanges::merged(vec![2..8, 10..12]),
            NodeRanges::merged(vec![0..3, 5..6, 7..11]),
        );
        assert_eq!(
            all.without(&holes),
            NodeRanges::merged(vec![3..5, 6..7, 11..12])
        );
    }
}
