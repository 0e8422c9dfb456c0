//! Cutting runs of nodes at the edges of a set of nodes.

use crate::base::NodeId;
use crate::placement::job::Stretch;
use crate::records::NodeRanges;

pub fn nodes_of(stretch: &Stretch) -> impl Iterator<Item = NodeId> + use<> {
    (stretch.first.0..stretch.first.0 + stretch.len).map(NodeId)
}

pub fn remove(stretches: &mut Vec<Stretch>, nodes: &NodeRanges) {
    if !nodes.is_empty() {
        *stretches = cut(stretches, nodes, |piece, inside| (!inside).then_some(piece));
    }
}

pub fn keep_only(stretches: &mut Vec<Stretch>, nodes: &NodeRanges) {
    *stretches = cut(stretches, nodes, |piece, inside| inside.then_some(piece));
}

pub fn mark_required(stretches: &mut Vec<Stretch>, nodes: &NodeRanges) {
    *stretches = cut(stretches, nodes, |piece, required| {
        Some(Stretch { required, ..piece })
    });
}

/// `keep` is told of each piece whether it is among `nodes`, and says what becomes of it.
fn cut(
    stretches: &[Stretch],
    nodes: &NodeRanges,
    keep: impl Fn(Stretch, bool) -> Option<Stretch>,
) -> Vec<Stretch> {
    let mut ranges = nodes.ranges().iter().peekable();
    let mut pieces = Vec::with_capacity(stretches.len());
    for stretch in stretches {
        let mut at = stretch.first.0;
        let end = at + stretch.len;
        while at < end {
            while ranges.next_if(|range| range.end <= at).is_some() {}
            let (inside, edge) = match ranges.peek() {
                Some(range) if range.start <= at => (true, range.end),
                Some(range) => (false, range.start),
                None => (false, end),
            };
            let piece = Stretch {
                first: NodeId(at),
                len: edge.min(end) - at,
                ..*stretch
            };
            at += piece.len;
            pieces.extend(keep(piece, inside));
        }
    }
    pieces
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::placement::job::Offer;

    #[test]
    fn removing_nodes_splits_a_stretch() {
        let stretch = |first, len| Stretch {
            first: NodeId(first),
            len,
            weight: 1,
            offer: Offer::default(),
            required: false,
        };
        let mut stretches = vec![stretch(0, 10), stretch(12, 2)];
        remove(
            &mut stretches,
            &[3, 4, 9, 12].map(NodeId).into_iter().collect(),
        );
        assert_eq!(stretches, [stretch(0, 3), stretch(5, 4), stretch(13, 1)]);
    }
}
