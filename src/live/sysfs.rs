//! The files under `/sys/devices/system` from which GCC's OpenMP makes its places.

use std::collections::BTreeMap;

use crate::base::Bits;
use crate::topology::{Pu, Topology};

/// The level of each of a CPU's caches, in the kernel's order: data, instructions, and then the larger ones.
const CACHE_LEVELS: [u8; 4] = [1, 1, 2, 3];

/// The CPUs that share each value of `key`.
fn group(topology: &Topology, key: fn(&Pu) -> u32) -> BTreeMap<u32, Bits> {
    let mut groups = BTreeMap::<u32, Bits>::new();
    for pu in &topology.pus {
        groups.entry(key(pu)).or_default().insert(pu.os_index);
    }
    groups
}

fn last_cache(pu: &Pu) -> u32 {
    pu.l3.unwrap_or(pu.package)
}

/// A line of `PATH CONTENT` for each file, which the preloaded library serves.
pub fn table(topology: &Topology) -> String {
    let cores = group(topology, |pu| pu.core);
    let packages = group(topology, |pu| pu.package);
    let caches = group(topology, last_cache);
    let numas = group(topology, |pu| pu.numa);
    let online: Bits = numas.keys().copied().collect();
    let mut lines = vec![format!("node/online {online}\n")];
    for (numa, cpus) in &numas {
        lines.push(format!("node/node{numa}/cpulist {cpus}\n"));
    }
    for pu in &topology.pus {
        let cpu = format!("cpu/cpu{}", pu.os_index);
        let core = &cores[&pu.core];
        let package = &packages[&pu.package];
        lines.push(format!("{cpu}/topology/thread_siblings_list {core}\n"));
        lines.push(format!("{cpu}/topology/core_siblings_list {package}\n"));
        for (index, level) in CACHE_LEVELS.into_iter().enumerate() {
            let cache = format!("{cpu}/cache/index{index}");
            let sharers = if level == 3 {
                &caches[&last_cache(pu)]
            } else {
                core
            };
            lines.push(format!("{cache}/level {level}\n"));
            lines.push(format!("{cache}/shared_cpu_list {sharers}\n"));
        }
    }
    lines.concat()
}

/// Each CPU's NUMA node in a byte, from which the library answers `getcpu`.
pub fn numa_nodes(topology: &Topology) -> Vec<u8> {
    let width = topology.pus.iter().map(|pu| pu.os_index + 1).max();
    let mut nodes = vec![0; width.unwrap_or(0) as usize];
    for pu in &topology.pus {
        nodes[pu.os_index as usize] = pu.numa.try_into().unwrap_or(u8::MAX);
    }
    nodes
}
