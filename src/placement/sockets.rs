//! Sets of cores, seen socket by socket.

use smallvec::SmallVec;

use crate::base::Bits;
use crate::config::NodeKind;

/// A number for each socket.
pub type PerSocket = SmallVec<[u32; 8]>;

pub fn count_by_socket(kind: &NodeKind, cores: &Bits) -> PerSocket {
    let mut counts = PerSocket::from_elem(0, kind.sockets as usize);
    for core in cores.iter() {
        counts[(core / kind.cores_per_socket) as usize] += 1;
    }
    counts
}

/// The lowest cores of each socket, as many as `counts` says.
pub fn lowest_by_socket(kind: &NodeKind, cores: &Bits, counts: &[u32]) -> Bits {
    let mut left = PerSocket::from_slice(counts);
    let mut lowest = Bits::new();
    for core in cores.iter() {
        let left = &mut left[(core / kind.cores_per_socket) as usize];
        if *left > 0 {
            *left -= 1;
            lowest.insert(core);
        }
    }
    lowest
}
