//! From Slurm's abstract numbers of cores and threads to the operating system's numbers of CPUs.

use crate::base::Bits;
use crate::config::NodeKind;

/// The abstract numbers of all threads of these cores.
pub fn threads_of(kind: &NodeKind, cores: impl Iterator<Item = u32>) -> Bits {
    cores
        .flat_map(|core| core * kind.threads..(core + 1) * kind.threads)
        .collect()
}

pub fn of_threads(kind: &NodeKind, threads: &Bits) -> Bits {
    let os_index = |thread: u32| kind.os_index.get(thread as usize).copied();
    threads
        .iter()
        .map(|thread| os_index(thread).unwrap_or(thread))
        .collect()
}

pub fn of_cores(kind: &NodeKind, cores: &Bits) -> Bits {
    of_threads(kind, &threads_of(kind, cores.iter()))
}

/// Slurm calls a NUMA node a locality domain, or ldom.
pub fn of_ldoms(kind: &NodeKind, ldoms: &Bits) -> Bits {
    let pus = kind.topology.pus.iter();
    pus.filter(|pu| ldoms.contains(pu.numa))
        .map(|pu| pu.os_index)
        .collect()
}

pub fn of_node(kind: &NodeKind) -> Bits {
    kind.topology.pus.iter().map(|pu| pu.os_index).collect()
}
