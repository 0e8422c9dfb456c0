//! The files under `/sys/devices/system` from which GCC's OpenMP makes its places.

use std::collections::BTreeMap;

use crate::base::Bits;
use crate::topology::{Pu, Topology};

/// A line of `PATH CONTENT` for each, which the preloaded library serves.
pub fn table(topology: &Topology) -> String {
    let group = |key: fn(&Pu) -> u32| {
        topology
            .pus
            .iter()
            .fold(BTreeMap::<u32, Bits>::new(), |mut groups, pu| {
                groups.entry(key(pu)).or_default().insert(pu.os_index);
                groups
            })
    };
    let last_cache: fn(&Pu) -> u32 = |pu| pu.l3.unwrap_or(pu.package);
    let (cores, packages) = (group(|pu| pu.core), group(|pu| pu.package));
    let (caches, numas) = (group(last_cache), group(|pu| pu.numa));
    let mut lines = vec![format!(
        "node/online {}\n",
        numas.keys().copied().collect::<Bits>()
    )];
    lines.extend(
        numas
            .iter()
            .map(|(numa, cpus)| format!("node/node{numa}/cpulist {cpus}\n")),
    );
    for pu in &topology.pus {
        let cpu = format!("cpu/cpu{}", pu.os_index);
        lines.push(format!(
            "{cpu}/topology/thread_siblings_list {}\n",
            cores[&pu.core]
        ));
        lines.push(format!(
            "{cpu}/topology/core_siblings_list {}\n",
            packages[&pu.package]
        ));
        for (index, level) in [1, 1, 2, 3].into_iter().enumerate() {
            let sharers = if level == 3 {
                &caches[&last_cache(pu)]
            } else {
                &cores[&pu.core]
            };
            lines.push(format!("{cpu}/cache/index{index}/level {level}\n"));
            lines.push(format!(
                "{cpu}/cache/index{index}/shared_cpu_list {sharers}\n"
            ));
        }
    }
    lines.concat()
}
