//! How many of a step's tasks each node gets, and their ranks.

use crate::request::{Distribution, NodeOrder};

/// Deals `tasks` to nodes that have room for so many each. Once all are full, they take more alike.
pub fn count_tasks(tasks: u32, rooms: &[u32], distribution: Distribution) -> Vec<u32> {
    let mut counts = vec![0; rooms.len()];
    let mut left = tasks;
    let mut round = |size: u32| {
        let before = left;
        for (count, room) in counts.iter_mut().zip(rooms) {
            let more = size.min(left).min(room.saturating_sub(*count));
            *count += more;
            left -= more;
        }
        left < before
    };
    round(1);
    let size = match distribution.nodes {
        Some(NodeOrder::Plane(size)) => {
            round(size - 1);
            size
        }
        Some(NodeOrder::Block) | None if distribution.pack == Some(true) => {
            round(u32::MAX);
            1
        }
        _ => 1,
    };
    while round(size) {}
    let dealt: u32 = counts.iter().sum();
    if distribution.nodes == Some(NodeOrder::Cyclic) {
        // Every node's room grows alike, and the dealing starts over.
        let extra = (tasks - dealt).div_ceil(rooms.len() as u32);
        return match extra {
            0 => counts,
            _ => count_tasks(
                tasks,
                &rooms.iter().map(|room| room + extra).collect::<Vec<_>>(),
                distribution,
            ),
        };
    }
    // Whole rounds at once, since an overcommitted job may have billions of tasks.
    let rounds = (tasks - dealt) / size / rooms.len() as u32;
    let mut left = tasks - dealt - rounds * size * rooms.len() as u32;
    for count in &mut counts {
        let more = size.min(left);
        *count += rounds * size + more;
        left -= more;
    }
    counts
}

/// The ranks of each node, given how many it has.
pub fn number(counts: &[u32], distribution: Distribution) -> Vec<Vec<u32>> {
    let run = match distribution.nodes {
        Some(NodeOrder::Cyclic) => 1,
        Some(NodeOrder::Plane(size)) => size,
        _ => u32::MAX,
    };
    let mut ranks: Vec<Vec<u32>> = counts
        .iter()
        .map(|&count| Vec::with_capacity(count as usize))
        .collect();
    let total = counts.iter().sum();
    let mut next = 0;
    while next < total {
        for (ranks, count) in ranks.iter_mut().zip(counts) {
            let more = run.min(count - ranks.len() as u32);
            ranks.extend(next..next + more);
            next += more;
        }
    }
    ranks
}
