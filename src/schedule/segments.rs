//! A value for each node, readable as runs of neighbours with the same value.

use crate::base::NodeId;

/// Setting a value takes constant time, and listing the runs takes time by their number.
#[derive(Default)]
pub struct Segments {
    values: Vec<u32>,
    /// A bit for each node whose value differs from that of the one before, and a bit for each such word in use.
    edges: Vec<u64>,
    words: Vec<u64>,
}

impl Segments {
    /// The value of nodes that are in no run.
    pub const NONE: u32 = u32::MAX;

    pub fn new(nodes: usize) -> Self {
        // One more value than nodes, so that the last run has an edge to end at.
        let edges = vec![0; nodes / 64 + 1];
        Self {
            values: vec![Self::NONE; nodes + 1],
            words: vec![0; edges.len() / 64 + 1],
            edges,
        }
    }

    pub fn get(&self, node: NodeId) -> u32 {
        self.values[node.index()]
    }

    /// Returns the value before.
    pub fn set(&mut self, node: NodeId, value: u32) -> u32 {
        let at = node.index();
        let old = std::mem::replace(&mut self.values[at], value);
        if old != value {
            self.mark(
                at,
                value
                    != at
                        .checked_sub(1)
                        .map_or(Self::NONE, |before| self.values[before]),
            );
            self.mark(at + 1, value != self.values[at + 1]);
        }
        old
    }

    fn mark(&mut self, at: usize, is_edge: bool) {
        let set = |word: &mut u64, bit: usize, on: bool| {
            *word = *word & !(1 << bit) | u64::from(on) << bit
        };
        set(&mut self.edges[at / 64], at % 64, is_edge);
        set(
            &mut self.words[at / 4096],
            at / 64 % 64,
            self.edges[at / 64] != 0,
        );
    }

    /// Calls `visit` with the first node, the length and the value of each run, in ascending order, for as long
    /// as it returns true.
    pub fn visit(&self, mut visit: impl FnMut(NodeId, u32, u32) -> bool) {
        let (mut first, mut value) = (0, Self::NONE);
        for (block, &words) in self.words.iter().enumerate() {
            for word in set_bits(words).map(|bit| block * 64 + bit) {
                for edge in set_bits(self.edges[word]).map(|bit| word * 64 + bit) {
                    if value != Self::NONE
                        && !visit(NodeId(first as u32), (edge - first) as u32, value)
                    {
                        return;
                    }
                    (first, value) = (edge, self.values[edge]);
                }
            }
        }
    }
}

fn set_bits(mut word: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let bit = (word != 0).then(|| word.trailing_zeros() as usize)?;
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
        let mut values = vec![Segments::NONE; 4096];
        for _ in 0..20_000 {
            let (node, value) = (
                random.random_range(0..4096),
                [0, 0, 1, Segments::NONE][random.random_range(0..4)],
            );
            segments.set(NodeId(node), value);
            values[node as usize] = value;
        }
        let mut runs = Vec::new();
        segments.visit(|_, len, value| {
            runs.push((len as usize, value));
            true
        });
        let scanned = values
            .chunk_by(|a, b| a == b)
            .map(|run| (run.len(), run[0]));
        assert_eq!(
            runs,
            scanned
                .filter(|(_, value)| *value != Segments::NONE)
                .collect::<Vec<_>>()
        );
    }
}
