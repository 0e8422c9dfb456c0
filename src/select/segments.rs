//! A state for each node, readable as runs of neighbours in the same state.

use std::ops::ControlFlow;

use crate::base::NodeId;

/// The number of a state of a node: its kind, and what is free on it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct StateId(u32);

impl StateId {
    /// Stands for the state of a node that is in no run.
    pub(super) const NONE: Self = Self(u32::MAX);

    pub(super) fn new(index: usize) -> Self {
        Self(index as u32)
    }

    pub(super) fn index(self) -> usize {
        self.0 as usize
    }
}

/// Neighbouring nodes in one state.
#[derive(Clone, Copy)]
pub struct Segment {
    pub first: NodeId,
    pub len: u32,
    pub state: StateId,
}

/// Setting a state takes constant time, and listing the runs takes time by their number.
pub struct Segments {
    states: Vec<StateId>,
    /// A bit for each node whose state differs from that of the node before.
    edges: Vec<u64>,
    /// A bit for each word of `edges` that is not zero.
    words: Vec<u64>,
}

impl Segments {
    pub fn new(nodes: usize) -> Self {
        // There is one more state than nodes, so that the last run has an edge to end at.
        let edges = vec![0; nodes / 64 + 1];
        Self {
            states: vec![StateId::NONE; nodes + 1],
            words: vec![0; edges.len() / 64 + 1],
            edges,
        }
    }

    pub fn get(&self, node: NodeId) -> StateId {
        self.states[node.index()]
    }

    /// Returns the state before.
    pub fn set(&mut self, node: NodeId, state: StateId) -> StateId {
        let at = node.index();
        let old = std::mem::replace(&mut self.states[at], state);
        if old != state {
            self.mark_edge(at);
            self.mark_edge(at + 1);
        }
        old
    }

    fn mark_edge(&mut self, at: usize) {
        let before = if at == 0 {
            StateId::NONE
        } else {
            self.states[at - 1]
        };
        let edges = &mut self.edges[at / 64];
        *edges = with_bit(*edges, at % 64, self.states[at] != before);
        let words = &mut self.words[at / 4096];
        *words = with_bit(*words, at / 64 % 64, *edges != 0);
    }

    /// Calls `visit` with each run, in ascending order, until it breaks.
    pub fn visit(&self, mut visit: impl FnMut(Segment) -> ControlFlow<()>) {
        let mut first = 0;
        let mut state = StateId::NONE;
        for (block, &words) in self.words.iter().enumerate() {
            for word in set_bits(words).map(|bit| block * 64 + bit) {
                for edge in set_bits(self.edges[word]).map(|bit| word * 64 + bit) {
                    let segment = Segment {
                        first: NodeId(first as u32),
                        len: (edge - first) as u32,
                        state,
                    };
                    if state != StateId::NONE && visit(segment).is_break() {
                        return;
                    }
                    first = edge;
                    state = self.states[edge];
                }
            }
        }
    }
}

fn with_bit(word: u64, bit: usize, value: bool) -> u64 {
    word & !(1 << bit) | u64::from(value) << bit
}

fn set_bits(mut word: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        if word == 0 {
            return None;
        }
        let bit = word.trailing_zeros() as usize;
        word &= word - 1;
        Some(bit)
    })
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use crate::base::random;

    #[test]
    fn runs_agree_with_a_plain_scan() {
        let mut random = random::stream(1, "segments", 0);
        let mut segments = Segments::new(4096);
        let mut states = vec![StateId::NONE; 4096];
        for _ in 0..20_000 {
            let node = random.random_range(0..4096);
            let state =
                [StateId(0), StateId(0), StateId(1), StateId::NONE][random.random_range(0..4)];
            segments.set(NodeId(node), state);
            states[node as usize] = state;
        }
        let mut runs = Vec::new();
        segments.visit(|segment| {
            runs.push((segment.len as usize, segment.state));
            ControlFlow::Continue(())
        });
        let scanned = states
            .chunk_by(|a, b| a == b)
            .map(|run| (run.len(), run[0]));
        assert_eq!(
            runs,
            scanned
                .filter(|(_, state)| *state != StateId::NONE)
                .collect::<Vec<_>>()
        );
    }
}
