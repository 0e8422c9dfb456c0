//! The cycle of a job: into the queue, to its end, off its nodes, and perhaps back.
//!
//! These stand together because they call each other. A job's end wakes the jobs that depend on it,
//! and a look at one of those may end it in turn.

use std::time::Duration;

use super::super::parts::{Cx, LONGEST_LOOK, NodeEdit, Outcome, Parts, Transition, last_chance};
use crate::base::{Exit, JobId, NodeId, RunId, Signal};
use crate::protocol::event::{Ending, JobEvent};
use crate::protocol::{Cause, ClientMessage, JobMessage, Message, NodeMessage};
use crate::records::{JobState, Progress, Reason, Run};
use crate::schedule::QueueEntry;

/// Slurm holds a job that has been requeued this often after failures.
const MAX_BATCH_REQUEUE: u32 = 5;
/// How long after `KillWait` the steps of a node that is down may still report.
const LAST_REPORTS: Duration = Duration::from_secs(2);

/// Puts a pending job in the queue of each partition where only room is lacking, or else gives it a
/// reason. It does no harm to do this again, or to a job in any other state.
pub fn consider(parts: &mut Parts, cx: &mut Cx, id: JobId) {
    parts.scheduler.dequeue(id);
    let job = &cx.records.jobs[id];
    if job.state != JobState::Pending {
        return;
    }
    if let Some(last_chance) = last_chance(job) {
        if last_chance <= cx.now {
            let outcome = Outcome {
                reason: Reason::DeadLine,
                exit: Exit::Signal(Signal(1)),
                ..Outcome::new(JobState::Deadline, Cause::TimeLimit)
            };
            return end(parts, cx, id, outcome);
        }
        parts.waiting.look_again_at(cx, last_chance, id);
    }
    if !review_dependencies(parts, cx, id) {
        return;
    }
    let job = &cx.records.jobs[id];
    if job.is_held() {
        return;
    }
    if let Some(begin) = job.begin
        && begin > cx.now
    {
        parts.jobs.set_reason(cx, id, Reason::BeginTime);
        parts.waiting.look_again_at(cx, begin, id);
    } else if !job.is_completing() {
        enqueue(parts, cx, id);
    }
}

/// Says whether the job's dependencies are fulfilled, and acts on it if not.
fn review_dependencies(parts: &mut Parts, cx: &mut Cx, id: JobId) -> bool {
    let job = &cx.records.jobs[id];
    if job.dependencies.is_empty() {
        return true;
    }
    let is_held = job.is_held();
    let is_killed_if_hopeless = job
        .spec
        .options
        .kill_on_invalid_dependency
        .unwrap_or(cx.settings.scheduler.kill_invalid_depend);
    let review = parts.waiting.review(job, &cx.records, cx.now);
    parts.jobs.set_dependencies(cx, id, review.left);
    match review.progress {
        Progress::Fulfilled => return true,
        // A hold is shown before any other reason.
        Progress::Unfulfilled | Progress::Failed if is_held => {}
        Progress::Unfulfilled => {
            parts.jobs.set_reason(cx, id, Reason::Dependency);
            if let Some(due) = review.due {
                parts.waiting.look_again_at(cx, due, id);
            }
        }
        Progress::Failed => {
            let reason = Reason::DependencyNeverSatisfied;
            parts.jobs.set_reason(cx, id, reason.clone());
            if is_killed_if_hopeless {
                end(
                    parts,
                    cx,
                    id,
                    Outcome {
                        reason,
                        ..Outcome::cancelled(None)
                    },
                );
            }
        }
    }
    false
}

fn enqueue(parts: &mut Parts, cx: &mut Cx, id: JobId) {
    parts.jobs.note_eligible(cx, id);
    // Periods in which no job was in the queue have changed no priority.
    if cx.settings.priority.weight_fairshare > 0 {
        parts.jobs.refresh_priority(cx, id);
    }
    let job = &cx.records.jobs[id];
    let mut is_queued = false;
    let mut first_obstacle = None;
    for (nth, class) in job.terms.classes.iter().enumerate() {
        match parts
            .admission
            .obstacle(job, class, parts.nodes.pool_mut(), &cx.records)
        {
            Some(obstacle) => first_obstacle = first_obstacle.or(Some(obstacle)),
            None => {
                parts
                    .scheduler
                    .enqueue(QueueEntry::new(job, nth, &cx.records, cx.now));
                is_queued = true;
            }
        }
    }
    if !is_queued {
        parts
            .jobs
            .set_reason(cx, id, first_obstacle.unwrap_or_default());
    } else if !matches!(job.reason, Reason::Resources | Reason::Priority) {
        parts.jobs.set_reason(cx, id, Reason::None);
    }
    parts.accounting.arm_period(cx);
}

pub fn hold(parts: &mut Parts, cx: &mut Cx, id: JobId, reason: Reason) {
    parts.scheduler.dequeue(id);
    parts.jobs.hold(cx, id, reason);
}

/// For a new record, or one whose name or dependencies have changed.
pub fn watch_dependencies(parts: &mut Parts, cx: &Cx, id: JobId) {
    let job = &cx.records.jobs[id];
    parts.waiting.watch(job, &cx.records);
    parts.scheduler.note_dependencies(job);
}

/// Looks again at the jobs that wait for one that has started or ended.
pub fn wake_dependents(parts: &mut Parts, cx: &mut Cx, id: JobId) {
    for waiter in parts.waiting.take_dependents(&cx.records.jobs[id]) {
        let Some(job) = cx.records.jobs.get(waiter) else {
            continue;
        };
        if job.state == JobState::Pending && !job.dependencies.is_empty() {
            consider(parts, cx, waiter);
            watch_dependencies(parts, cx, waiter);
            parts.scheduler.run_now(cx);
        }
    }
}

/// Fixes the outcome of a pending or active job, and has its nodes end it.
pub fn end(parts: &mut Parts, cx: &mut Cx, id: JobId, outcome: Outcome) {
    let run = cx.records.jobs[id].active_run().cloned();
    parts.transition(cx, id, Transition::End(&outcome));
    let job = &cx.records.jobs[id];
    if let Some(client) = job.client {
        cx.outbox
            .to_client(client, ClientMessage::JobEnded(outcome.cause));
    }
    cx.emit(JobEvent::Ended(Box::new(Ending {
        id: job.run_id(),
        array: job.array,
        spec: job.spec.clone(),
        run: run.clone(),
        submit: job.submit,
        state: outcome.state,
        cause: outcome.cause,
        exit: outcome.exit,
        requeued: outcome.requeue,
        tasks: cx.records.task_count(job),
    })));
    if outcome.requeue {
        let hold = hold_after(&outcome.reason, job.restarts);
        parts.transition(cx, id, Transition::Requeue);
        wait_again(parts, cx, id, hold);
    }
    match run {
        Some(run) => terminate(parts, cx, &run, &outcome),
        // A requeued job that is cancelled at once still waits for the nodes of its last run.
        None if cx.records.jobs[id].is_completing() => {}
        None => retire(parts, cx, id),
    }
}

/// The hold that a job is under when it is requeued for that reason.
fn hold_after(reason: &Reason, restarts: u32) -> Option<Reason> {
    match reason {
        Reason::RequeuedHeld | Reason::LaunchFailedHeld => Some(reason.clone()),
        Reason::JobLaunchFailure if restarts >= MAX_BATCH_REQUEUE => {
            Some(Reason::JobHoldMaxRequeue)
        }
        _ => None,
    }
}

/// A job that was held while it ran is still held after a requeue, and says so.
fn wait_again(parts: &mut Parts, cx: &mut Cx, id: JobId, new_hold: Option<Reason>) {
    if let Some(reason) = new_hold.or_else(|| cx.records.jobs[id].hold.clone()) {
        hold(parts, cx, id, reason);
    }
    consider(parts, cx, id);
}

/// Requeues a job that had ended for good.
pub fn revive(parts: &mut Parts, cx: &mut Cx, id: JobId, hold: Option<Reason>) {
    let job = &cx.records.jobs[id];
    let old_reason = job.reason.clone();
    cx.emit(JobEvent::Revived {
        run: job.run_id(),
        tasks: cx.records.task_count(job),
        state: job.state,
    });
    parts.transition(cx, id, Transition::Revive);
    wait_again(parts, cx, id, hold);
    if !cx.records.jobs[id].is_held() {
        parts.jobs.show_old_reason(cx, id, old_reason);
        parts.waiting.look_again_at(cx, cx.now + LONGEST_LOOK, id);
    }
}

fn terminate(parts: &mut Parts, cx: &mut Cx, run: &Run, outcome: &Outcome) {
    // The nodes' logs tell a job that failed from one that completed.
    let cause = match (outcome.cause, outcome.state, outcome.exit) {
        (Cause::Finished, JobState::Failed, Exit::Signal(signal)) => Cause::Failed(Some(signal)),
        (Cause::Finished, JobState::Failed, Exit::Code(_)) => Cause::Failed(None),
        (cause, ..) => cause,
    };
    cx.outbox.to_job(run.id, JobMessage::Ending(outcome.cause));
    for &node in &run.nodes {
        cx.outbox
            .to_node(node, NodeMessage::Terminate { run: run.id, cause });
    }
    for &node in &run.nodes {
        if cx.records.node(node).down {
            presume_reported(parts, cx, run.id, node);
        }
    }
}

/// A node that is down is not waited for.
pub fn presume_reported(parts: &mut Parts, cx: &mut Cx, run: RunId, node: NodeId) {
    if cx.records.awaits_report(run, node) {
        parts.completion.note_silent_node(run.job);
        node_reported(parts, cx, run, node);
    }
}

/// A node has finished with a run, and takes work again.
pub fn node_reported(parts: &mut Parts, cx: &mut Cx, run: RunId, node: NodeId) {
    if !cx.records.awaits_report(run, node) {
        return;
    }
    parts.jobs.note_reported(cx, run.job, node);
    parts.nodes.edit(cx, node, NodeEdit::Reported);
    cx.emit(JobEvent::NodeFreed { run, node });
    if cx.records.jobs[run.job].is_completing() {
        parts.scheduler.run_soon(cx);
    } else {
        clean_up(parts, cx, run);
        parts.scheduler.run_now(cx);
    }
}

fn clean_up(parts: &mut Parts, cx: &mut Cx, run: RunId) {
    let id = run.job;
    let Some(completing) = parts.completion.get(id) else {
        return;
    };
    close_steps(parts, cx, run);
    parts.transition(cx, id, Transition::Clean);
    cx.emit(JobEvent::Cleaned {
        run,
        seconds: cx.now.secs_since(completing.since),
    });
    let finished = Message::Job(run, JobMessage::Finished);
    if completing.has_silent_node {
        cx.outbox
            .send_after(cx.settings.timers.kill_wait + LAST_REPORTS, finished);
    } else {
        cx.outbox.send(finished);
    }
    if cx.records.jobs[id].state == JobState::Pending {
        consider(parts, cx, id);
    } else {
        retire(parts, cx, id);
    }
}

/// Closes the open steps of a run, with no word from its nodes.
pub fn close_steps(parts: &mut Parts, cx: &mut Cx, run: RunId) {
    parts.jobs.close_steps(cx, run);
    parts.accounting.update_steps_of_row(cx, run);
}

/// A job is over for good.
fn retire(parts: &mut Parts, cx: &mut Cx, id: JobId) {
    parts.jobs.count_in_array(cx, id);
    wake_dependents(parts, cx, id);
    parts.jobs.purge_later(cx, id);
}
