//! What a job's running steps hold.

use std::borrow::Cow;

use super::{Allocation, Hold, Layout};
use crate::base::Bits;

pub(super) struct Ledger {
    /// For each node of the job, or empty if no step runs.
    held: Vec<Hold>,
    /// The nodes on which a step runs, whether or not it holds anything.
    pub occupied: Bits,
}

impl Ledger {
    pub fn of(job: &Allocation<'_>, running: &[&Layout]) -> Self {
        let mut ledger = Self {
            held: Vec::new(),
            occupied: Bits::new(),
        };
        for node in running
            .iter()
            .filter(|layout| !layout.passive)
            .flat_map(|layout| &layout.nodes)
        {
            ledger.occupied.insert(node.job_node);
            ledger.held.resize(job.nodes.len(), Hold::default());
            let sum = &mut ledger.held[node.job_node as usize];
            let hold = &node.holds;
            sum.cpus += hold.cpus;
            sum.memory_mb += hold.memory_mb;
            sum.cores.insert_all(&hold.cores);
            sum.gpus.insert_all(&hold.gpus);
            sum.gres.resize(sum.gres.len().max(hold.gres.len()), 0);
            for (sum, held) in sum.gres.iter_mut().zip(&hold.gres) {
                *sum += held;
            }
        }
        ledger
    }

    pub fn held(&self, node: u32) -> Cow<'_, Hold> {
        self.held
            .get(node as usize)
            .map_or_else(Cow::default, Cow::Borrowed)
    }
}
