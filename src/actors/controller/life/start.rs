//! A job's start.

use std::sync::Arc;

use super::super::parts::{Cx, Parts, Transition};
use super::{arrays, job};
use crate::base::units::Limit;
use crate::protocol::JobMessage;
use crate::protocol::event::JobEvent;
use crate::records::{Run, Scheduler};
use crate::schedule::QueueEntry;
use crate::schedule::overlap::Room;

/// Starts a queued job or, for an array, its lowest pending task.
pub fn start(
    parts: &mut Parts,
    cx: &mut Cx,
    entry: &QueueEntry,
    room: Room,
    time_limit: Limit,
    scheduler: Scheduler,
) -> Arc<Run> {
    parts.preemption.stop_waiting(entry.job);
    let id = arrays::split_first(parts, cx, entry.job);
    let is_drawn_in = room.magnet.is_some();
    if is_drawn_in {
        parts.jobs.set_reservation(cx, id, room.magnet);
    }
    let record = &cx.records.jobs[id];
    let class = match &entry.class(record).preferred {
        Some(preferred) if room.is_preferred => preferred,
        _ => entry.class(record),
    };
    let submit = record.submit;
    let run = Arc::new(Run {
        id: record.run_id(),
        spec: record.spec.clone(),
        terms: record.terms.clone(),
        client: record.client,
        work: record.work,
        array: cx.records.run_array(record),
        partition: class.partition,
        partition_name: cx.records.partitions[class.partition].name.as_str().into(),
        class: class.id,
        demand: class.demand.clone(),
        nodes: room.placement.nodes.into(),
        shares: room.placement.shares,
        start: cx.now,
        time_limit,
        scheduler,
        owns_nodes: record.would_own_nodes(&cx.records.partitions[class.partition]),
        is_preferred: room.is_preferred,
        is_drawn_in,
    });
    parts.transition(cx, id, Transition::Start(run.clone()));
    cx.emit(JobEvent::Started {
        run: run.clone(),
        submit,
        overlap: room.overlap,
    });
    cx.outbox.to_job(run.id, JobMessage::Start(run.clone()));
    if room.overlap.is_some() && cx.settings.preempt.gang {
        parts.preemption.join_gang(cx, id);
    }
    job::wake_dependents(parts, cx, id);
    run
}
