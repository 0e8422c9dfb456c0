//! Textbook EASY backfill (Lifka, 1995), for comparing with other simulators. It counts CPUs, and
//! books no node.

use super::super::parts::{Cx, Parts};
use super::attempt;
use super::reach::Closed;
use crate::base::{Bits, Time};
use crate::records::{Reason, Scheduler};
use crate::schedule::QueueEntry;

/// The promise to the first job in line.
struct Shadow {
    /// When enough CPUs will be free for it.
    time: Time,
    /// How many more than it needs will be free then.
    spare_cpus: u64,
}

pub fn run(parts: &mut Parts, cx: &mut Cx) {
    let Some(head) = start_in_order(parts, cx) else {
        return;
    };
    let mut shadow = None;
    let mut cursor = head;
    while let Some(entry) = parts.scheduler.queue().next(Some(&cursor), &Bits::new()) {
        cursor = entry;
        let free = parts.nodes.pool().free_cpus();
        if free == 0 {
            return;
        }
        let cpus = cpus_asked(cx, &entry);
        if cpus > free {
            continue;
        }
        let shadow = shadow.get_or_insert_with(|| shadow_of(parts, cx, &head));
        let limit = attempt::time_limit(cx, &entry).finite();
        let ends_in_time = limit.is_some_and(|limit| cx.now + limit <= shadow.time);
        if !ends_in_time && cpus > shadow.spare_cpus {
            continue;
        }
        let result = attempt::attempt(parts, cx, &entry, &Closed::default(), Scheduler::Backfill);
        if result.is_ok() && !ends_in_time {
            let taken = free - parts.nodes.pool().free_cpus();
            shadow.spare_cpus = shadow.spare_cpus.saturating_sub(taken);
        }
    }
}

/// Starts jobs from the front of the queue, and returns the first that lacks room.
fn start_in_order(parts: &mut Parts, cx: &mut Cx) -> Option<QueueEntry> {
    let mut cursor = None;
    loop {
        let entry = parts
            .scheduler
            .queue()
            .next(cursor.as_ref(), &Bits::new())?;
        let Err(reason) = attempt::attempt(parts, cx, &entry, &Closed::default(), Scheduler::Main)
        else {
            continue;
        };
        let lacks_room = reason == Reason::Resources;
        parts.jobs.set_reason(cx, entry.job, reason);
        if lacks_room {
            return Some(entry);
        }
        cursor = Some(entry);
    }
}

fn cpus_asked(cx: &Cx, entry: &QueueEntry) -> u64 {
    let demand = &entry.class(&cx.records.jobs[entry.job]).demand;
    let unit = match cx.records.partitions[entry.partition].nodes.first() {
        Some(&node) if demand.whole_nodes => cx.records.config.kind(node).usable_cpus().max(1),
        _ => 1,
    };
    u64::from(demand.min_cpus.div_ceil(unit).max(demand.min_nodes)) * u64::from(unit)
}

fn shadow_of(parts: &Parts, cx: &Cx, head: &QueueEntry) -> Shadow {
    let needed = cpus_asked(cx, head);
    let mut free = parts.nodes.pool().free_cpus();
    let mut time = cx.now;
    for &(end, id) in parts.deadlines.ends() {
        if free >= needed && end > time {
            break;
        }
        if let Some(run) = &cx.records.jobs[id].run {
            free += u64::from(run.cpus());
        }
        time = time.max(end);
    }
    Shadow {
        time,
        spare_cpus: free.saturating_sub(needed),
    }
}
