//! Cancelling and requeueing jobs to make room.

use std::sync::Arc;

use super::super::parts::{Cx, Outcome, Parts, Transition};
use super::{job, signal};
use crate::base::{JobId, Signal};
use crate::config::PreemptMode;
use crate::protocol::event::JobEvent;
use crate::protocol::{Cause, ControllerTimer, Target};
use crate::records::{Class, JobState};
use crate::schedule::overlap::Applicant;
use crate::schedule::{preempt, victims};
use crate::select::Scope;

/// Picks victims for a job that lacks room. It starts in a later pass, when they have gone.
pub fn make_room(parts: &mut Parts, cx: &mut Cx, id: JobId, class: &Arc<Class>, scope: &Scope<'_>) {
    // The last victims get this long to leave before any more are picked.
    let patience = cx.settings.timers.kill_wait + cx.settings.timers.message_timeout;
    if let Some(last) = parts.preemption.last_picked(id)
        && last + patience > cx.now
    {
        return cx.timers.arm(ControllerTimer::Retry, last + patience);
    }
    let applicant = Applicant {
        job: &cx.records.jobs[id],
        class,
        now: cx.now,
    };
    let candidates = victims::preemptable(&applicant, parts.preemption.ranks(), &cx.records);
    let pool = parts.nodes.pool_mut();
    let Some(victims) = victims::pick(&applicant, &candidates.jobs, pool, scope, &cx.records)
    else {
        if let Some(time) = candidates.exemption_ends {
            cx.timers.arm(ControllerTimer::Retry, time);
        }
        return;
    };
    parts.preemption.note_picked(id, cx.now);
    cx.timers.arm(ControllerTimer::Retry, cx.now + patience);
    for victim in victims {
        preempt_job(parts, cx, victim, id);
    }
}

fn preempt_job(parts: &mut Parts, cx: &mut Cx, id: JobId, by: JobId) {
    let victim = &cx.records.jobs[id];
    if victim.preempt_time.is_some() {
        // It was picked before, and keeps the grace time that it got then.
        if victim.end.is_none_or(|end| end <= cx.now) {
            remove_victim(parts, cx, id);
        }
        return;
    }
    cx.emit(JobEvent::Preempted {
        run: victim.run_id(),
        by,
        mode: preempt::mode(victim, &cx.records),
    });
    let grace = preempt::grace_time(victim, &cx.records);
    if grace.is_zero() || victim.state != JobState::Running {
        return remove_victim(parts, cx, id);
    }
    parts.transition(cx, id, Transition::BeginGrace(grace));
    signal::send(cx, id, Target::Steps, Signal::CONT);
    signal::send(cx, id, Target::Steps, Signal::TERM);
}

/// Cancels or requeues a job now, whatever grace time it has left.
pub fn remove_victim(parts: &mut Parts, cx: &mut Cx, id: JobId) {
    let victim = &cx.records.jobs[id];
    let outcome = Outcome {
        requeue: victim.terms.requeue && preempt::mode(victim, &cx.records) == PreemptMode::Requeue,
        ..Outcome::new(JobState::Preempted, Cause::Preempted)
    };
    job::end(parts, cx, id, outcome);
}
