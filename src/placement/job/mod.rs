//! What a job gets, in four decisions:
//!
//! 1. [`Demand::new`] works the defaults into the request (`demand`, `memory_limit`).
//! 2. [`Demand::offer`] says what one node could give (`offer`, and `narrow` for a job with GPUs).
//! 3. [`Demand::choose_in_order`] picks nodes by their offers (`choose`).
//! 4. [`Demand::allocate_in_order`] deals the tasks to those nodes (`share`), and then takes their
//!    `cores` and `gpus`.

mod choose;
mod cores;
mod demand;
mod draft;
mod gpus;
mod memory_limit;
mod narrow;
mod offer;
mod remaining;
mod share;

use serde::Serialize;
use smallvec::SmallVec;

pub use choose::Choice;
pub use demand::Demand;

use crate::base::{Bits, NodeId};
use crate::config::NodeKind;

/// Cores, memory and GRES of one node: what is free there, or what someone holds.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize)]
pub struct Resources {
    pub cores: Bits,
    pub memory_mb: u64,
    /// Indices into `NodeKind::gpus`.
    pub gpus: Bits,
    /// A count for each entry of `NodeKind::gres`, zero for GPUs. Empty where the node has no other GRES.
    pub gres: SmallVec<[u64; 2]>,
}

impl Resources {
    /// All that an idle node offers.
    pub fn of(kind: &NodeKind) -> Self {
        let count = |gres: &crate::config::Gres| if gres.name == "gpu" { 0 } else { gres.count };
        let mut gres: SmallVec<_> = kind.gres.iter().map(count).collect();
        if gres.iter().all(|&count| count == 0) {
            gres.clear();
        }
        let gpus = Bits::below(kind.gpus.len() as u32);
        Self {
            cores: kind.usable_cores(),
            memory_mb: kind.usable_memory_mb(),
            gpus,
            gres,
        }
    }

    /// Takes away all of `held` but its cores, which is what a suspended job keeps.
    pub fn remove_all_but_cores(&mut self, held: &Self) {
        self.memory_mb = self.memory_mb.saturating_sub(held.memory_mb);
        self.gpus.remove_all(&held.gpus);
        for (free, held) in self.gres.iter_mut().zip(&held.gres) {
            *free = free.saturating_sub(*held);
        }
    }

    pub fn remove(&mut self, held: &Self) {
        self.cores.remove_all(&held.cores);
        self.remove_all_but_cores(held);
    }
}

/// A job's part of one node.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize)]
pub struct Share {
    /// Memory is zero here where the cluster does not track it.
    pub held: Resources,
    /// The CPUs that the job is charged for: `AllocCPUS`, and the node's `CPUAlloc`.
    pub cpus: u32,
    /// Those of `SLURM_JOB_CPUS_PER_NODE`.
    pub visible_cpus: u32,
}

/// A job with GPUs is first tried on the sockets near them alone, and then on all.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Attempt {
    NearGpus,
    Anywhere,
}

/// What one node could give to a job.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Offer {
    pub cpus: u32,
    pub gpus: u32,
    /// All free CPUs of the node, and all that it has, for `LLN`.
    pub free_cpus: u32,
    pub total_cpus: u32,
    /// The CPUs that the node leaves to each node that the job must still find.
    pub reserve: u32,
    /// The CPUs that the node must give for the sake of its GPUs.
    pub gpu_cpus: u32,
    /// The GPUs that it could give beside free cores. Among nodes of one weight, more is better.
    pub near_gpus: u32,
    /// It was made in an attempt that is not the last.
    pub tentative: bool,
}

/// Neighbouring nodes that make the same offer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stretch {
    pub first: NodeId,
    pub len: u32,
    pub weight: u32,
    pub offer: Offer,
    /// The job must have all of them.
    pub required: bool,
}
