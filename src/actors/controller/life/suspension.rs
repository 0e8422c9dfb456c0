//! Suspending and resuming jobs, by hand and by the gang scheduler.

use super::super::parts::{Cx, Parts, SuspendedBy, Transition};
use super::preempt::remove_victim;
use crate::base::JobId;
use crate::config::PreemptMode;
use crate::protocol::event::JobEvent;
use crate::protocol::{ControllerTimer, JobMessage, NodeMessage};
use crate::records::JobState;
use crate::schedule::gang::Turn;
use crate::schedule::preempt;

pub fn suspend(parts: &mut Parts, cx: &mut Cx, id: JobId, by: SuspendedBy) {
    let was_running = cx.records.jobs[id].state == JobState::Running;
    if was_running || by == SuspendedBy::Hand {
        parts.transition(cx, id, Transition::Suspend(by));
    }
    if !was_running {
        return;
    }
    let job = &cx.records.jobs[id];
    let run = job.run_id();
    for &node in job.nodes() {
        cx.outbox.to_node(node, NodeMessage::Suspend(run));
    }
    cx.outbox.to_job(run, JobMessage::Suspended);
    cx.emit(JobEvent::Suspended {
        run,
        by_gang: by == SuspendedBy::Gang,
    });
}

pub fn resume(parts: &mut Parts, cx: &mut Cx, id: JobId, by: SuspendedBy) {
    if cx.records.jobs[id].state != JobState::Suspended {
        return;
    }
    parts.transition(cx, id, Transition::Resume);
    let job = &cx.records.jobs[id];
    let run = job.run_id();
    for &node in job.nodes() {
        cx.outbox.to_node(node, NodeMessage::Resume(run));
    }
    cx.outbox.to_job(run, JobMessage::Resumed);
    cx.emit(JobEvent::Resumed {
        run,
        by_gang: by == SuspendedBy::Gang,
    });
}

/// Carries out what the gang scheduler has decided. It stops jobs before it resumes any, so that no
/// two ever run on one core.
pub fn take_turns(parts: &mut Parts, cx: &mut Cx, turns: &[(JobId, Turn)]) {
    for &(id, turn) in turns {
        match turn {
            Turn::Shadowed(by) => shadow(parts, cx, id, by),
            Turn::Wait => suspend(parts, cx, id, SuspendedBy::Gang),
            Turn::Run => {}
        }
    }
    for &(id, turn) in turns {
        if turn == Turn::Run {
            resume(parts, cx, id, SuspendedBy::Gang);
        }
    }
    if turns.iter().any(|(_, turn)| *turn == Turn::Wait) {
        let tick = cx.now.tick_after(cx.settings.scheduler.time_slice);
        cx.timers.arm_retry(ControllerTimer::Slice, tick);
    } else {
        cx.timers.disarm(ControllerTimer::Slice);
    }
}

/// A job under one of a higher tier is preempted at once, with no exempt time and no grace time.
fn shadow(parts: &mut Parts, cx: &mut Cx, id: JobId, by: JobId) {
    let job = &cx.records.jobs[id];
    if job.state != JobState::Running {
        return;
    }
    let mode = match preempt::mode(job, &cx.records) {
        PreemptMode::Off => PreemptMode::Suspend,
        mode => mode,
    };
    cx.emit(JobEvent::Preempted {
        run: job.run_id(),
        by,
        mode,
    });
    if job.start == Some(cx.now) && cx.records.jobs[by].start < job.start {
        parts.preemption.warn_of_bug(cx, format!(
            "job {id} was started only to be preempted by job {by}, as in real Slurm: under gang scheduling the cores \
             of a higher tier count as free. A job with --mem=0 waits instead"
        ));
    }
    if mode == PreemptMode::Suspend {
        suspend(parts, cx, id, SuspendedBy::Gang);
    } else {
        remove_victim(parts, cx, id);
    }
}
