//! Slurm's main scheduler. It walks the queue and starts what fits now. The first job that lacks room
//! gets the reason `Resources` and closes its partition's nodes to all behind it, whose reason is then
//! `Priority`. The transcripts `sched-closed-partition` and `mix-overlapping-partitions` show that.

use super::super::parts::{Cx, Depth, Parts};
use super::attempt;
use super::reach::Closed;
use crate::base::JobId;
use crate::records::{Reason, Scheduler};
use crate::schedule::QueueEntry;

pub fn run(parts: &mut Parts, cx: &mut Cx, depth: Depth) {
    let most_jobs = match depth {
        Depth::Default => cx.settings.scheduler.default_queue_depth as usize,
        Depth::WholeQueue => {
            parts.scheduler.note_whole_pass(cx.now);
            usize::MAX
        }
    };
    if !walk_queue(parts, cx, most_jobs) {
        parts.scheduler.run_whole_queue_later(cx);
    }
    parts.reservations.arm_timer(cx);
}

/// False if it stopped short of a job that a longer pass would have looked at.
fn walk_queue(parts: &mut Parts, cx: &mut Cx, most_jobs: usize) -> bool {
    let mut closed = Closed::default();
    let mut cursor = None;
    let mut saw_all = true;
    for _ in 0..most_jobs {
        let Some(entry) = parts
            .scheduler
            .queue()
            .next(cursor.as_ref(), &closed.partitions)
        else {
            return saw_all;
        };
        // The record of an array stays where it is for as long as its tasks start.
        let Err(reason) = attempt::attempt(parts, cx, &entry, &closed, Scheduler::Main) else {
            continue;
        };
        cursor = Some(entry);
        let closes_partition = match reason {
            Reason::NodesOutOfReach => true,
            Reason::Resources => !close_own_nodes(cx, &entry, &mut closed),
            _ => false,
        };
        // A job in several partitions shows a lack of nodes in any, and other reasons from its first.
        if matches!(reason, Reason::Resources | Reason::NodesOutOfReach)
            || parts.scheduler.queue().first_entry_of(entry.job) == Some(entry)
        {
            parts.jobs.set_reason(cx, entry.job, reason);
        }
        if closes_partition {
            closed.partitions.insert(entry.partition.0);
            saw_all &= mark_jobs_behind(parts, cx, &entry, most_jobs);
        }
    }
    false
}

/// A job that waits for named nodes, or in a reservation, closes only those. False for any other.
fn close_own_nodes(cx: &Cx, entry: &QueueEntry, closed: &mut Closed) -> bool {
    let job = &cx.records.jobs[entry.job];
    let class = entry.class(job);
    if class.required.len() >= class.demand.min_nodes {
        closed.nodes.add(&class.required);
    } else if let Some(reservation) = &job.terms.reservation {
        closed.reservations.push(reservation.clone());
    } else {
        return false;
    }
    true
}

/// Gives the jobs behind a blocked one their reason. False if there are too many for this pass.
fn mark_jobs_behind(
    parts: &mut Parts,
    cx: &mut Cx,
    blocked: &QueueEntry,
    most_jobs: usize,
) -> bool {
    let Some(unseen) = parts.scheduler.take_unseen(blocked, most_jobs) else {
        return false;
    };
    for id in unseen {
        let first = parts.scheduler.queue().first_entry_of(id);
        let Some(first) = first.filter(|first| first > blocked) else {
            continue;
        };
        let reason = match cx.records.jobs[id].reason {
            // A job that no pass has tried keeps what was found wrong when it was submitted.
            Reason::None => obstacle_elsewhere(parts, cx, id)
                .or_else(|| attempt::unavailable_nodes(parts, cx, &first)),
            Reason::Resources | Reason::NodesOutOfReach => None,
            _ => continue,
        };
        parts
            .jobs
            .set_reason(cx, id, reason.unwrap_or(Reason::Priority));
    }
    true
}

/// What keeps a queued job out of one of its other partitions.
fn obstacle_elsewhere(parts: &mut Parts, cx: &Cx, id: JobId) -> Option<Reason> {
    let job = &cx.records.jobs[id];
    if parts.scheduler.queue().entries_of(id).len() == job.terms.classes.len() {
        return None;
    }
    let pool = parts.nodes.pool_mut();
    let mut classes = job.terms.classes.iter();
    classes.find_map(|class| parts.admission.obstacle(job, class, pool, &cx.records))
}
