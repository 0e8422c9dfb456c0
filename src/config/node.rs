//! Nodes as Slurm sees them.

use std::sync::Arc;

use crate::base::Bits;
use crate::topology::Topology;

#[derive(Clone, Debug, Default)]
pub struct Node {
    pub name: String,
    /// Its place in `Config::kinds`.
    pub kind: usize,
    /// Shared by the nodes of one `NodeName` line.
    pub features: Arc<[String]>,
    pub weight: u32,
    pub state: InitialState,
    pub reason: Option<Arc<str>>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum InitialState {
    #[default]
    Idle,
    Down,
    Drain,
    Future,
}

/// The hardware model that all like nodes share.
///
/// Cores are numbered from 0 in hwloc's logical order, and thread `j` of core `k` is abstract CPU `k * threads + j`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct NodeKind {
    pub boards: u32,
    /// On all boards together.
    pub sockets: u32,
    pub cores_per_socket: u32,
    pub threads: u32,
    /// `CPUs=`: the number of threads, or of cores.
    pub cpus: u32,
    pub memory_mb: u64,
    /// `MemSpecLimit`: memory that is kept from jobs.
    pub spec_memory_mb: u64,
    pub tmp_disk_mb: u64,
    /// The cores that `CoreSpecCount` or `CpuSpecList` keeps from jobs.
    pub spec_cores: Bits,
    /// `Gres=`, in its order, GPUs included.
    pub gres: Vec<Gres>,
    /// In the order of `gres.conf`.
    pub gpus: Vec<GresDevice>,
    /// The OS number that slurmd turns each abstract CPU into, its quirks included.
    pub os_index: Vec<u32>,
    pub topology: Arc<Topology>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Gres {
    pub name: String,
    pub model: Option<String>,
    pub count: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct GresDevice {
    pub model: Option<String>,
    /// `Cores=`, or `None` where the device has no affinity.
    pub cores: Option<Bits>,
    /// The variables that name it to a task, such as `CUDA_VISIBLE_DEVICES`.
    pub variables: Vec<&'static str>,
}

impl NodeKind {
    pub fn cores(&self) -> u32 {
        self.sockets * self.cores_per_socket
    }

    /// How many CPUs a core counts as.
    pub fn cpus_per_core(&self) -> u32 {
        (self.cpus / self.cores()).max(1)
    }

    pub fn usable_cores(&self) -> Bits {
        Bits::below(self.cores()).difference(&self.spec_cores)
    }

    pub fn usable_cpus(&self) -> u32 {
        self.cpus
            .saturating_sub(self.spec_cores.len() * self.cpus_per_core())
    }

    pub fn usable_memory_mb(&self) -> u64 {
        self.memory_mb.saturating_sub(self.spec_memory_mb)
    }
}
