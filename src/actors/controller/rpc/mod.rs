//! A handler for each message that the controller gets.

mod admin;
mod completion;
mod health;
mod job_actions;
mod kill;
mod permission;
mod steps;
mod submit;
mod top;
mod update_job;

use super::life::{pending, periods, suspension, time_limits};
use super::parts::{Cx, Depth, Parts, StepEnd};
use super::sched;
use crate::base::{Doubt, Refusal};
use crate::protocol::event::Event;
use crate::protocol::{Answer, ClientMessage, ControllerMessage, ControllerTimer, Reply, Request};
use crate::records::ClientId;

pub fn on_message(parts: &mut Parts, cx: &mut Cx, message: ControllerMessage) {
    catch_up(parts, cx);
    match message {
        ControllerMessage::Request(client, request) => {
            let answer = on_request(parts, cx, client, request);
            reply(cx, client, answer);
        }
        ControllerMessage::StepStarted(step) => steps::on_started(parts, cx, step),
        ControllerMessage::StepEnded {
            run,
            step,
            state,
            exit,
        } => {
            steps::on_ended(
                parts,
                cx,
                StepEnd {
                    run,
                    step,
                    state,
                    exit,
                },
            );
        }
        ControllerMessage::StepsWaiting { run, waiting } => {
            steps::on_waiting(parts, cx, run, waiting)
        }
        ControllerMessage::Configured(run) => steps::on_configured(parts, cx, run),
        ControllerMessage::PrologFailed { run, node } => {
            completion::on_prolog_failed(parts, cx, run, node)
        }
        ControllerMessage::EpilogComplete { run, node, failed } => {
            if failed {
                completion::on_epilog_failed(parts, cx, run, node);
            }
            super::life::job::node_reported(parts, cx, run, node);
        }
        ControllerMessage::Health(health) => health::on_health(parts, cx, health),
        ControllerMessage::Timer(timer) => on_timer(parts, cx, timer),
    }
    if parts.reservations.replace_nodes(cx) {
        pending::reservations_changed(parts, cx);
    }
    drop_idle_timers(parts, cx);
}

/// Old jobs and reservations go when the next message comes, since nobody could see them before.
fn catch_up(parts: &mut Parts, cx: &mut Cx) {
    while let Some(record) = parts.jobs.purge_next(cx) {
        parts.accounting.keep_row(cx, record);
    }
    while let Some(name) = parts.reservations.first_expired(&cx.records, cx.now) {
        if parts.reservations.recur(cx, &name) {
            pending::reservations_changed(parts, cx);
        } else {
            pending::remove_reservation(parts, cx, &name);
        }
    }
}

fn on_request(
    parts: &mut Parts,
    cx: &mut Cx,
    client: Option<ClientId>,
    request: Request,
) -> Answer {
    match request {
        Request::Submit(submission) => return submit::on_submit(parts, cx, client, &submission),
        Request::Admin(user, admin) => return admin::on_admin(parts, cx, &user, *admin),
        Request::Complete { job, exit } => completion::on_complete(parts, cx, job, exit)?,
        Request::Kill(kill) => kill::on_kill(parts, cx, &kill)?,
        Request::Read => {}
    }
    Ok(Reply::Done)
}

fn reply(cx: &Cx, client: Option<ClientId>, answer: Answer) {
    if let Err(error) = &answer
        && let Refusal::NotEmulated(_) = error.reason
    {
        let doubt = Doubt::new(
            error.to_string(),
            "leave it out, or try it on a real cluster",
        );
        cx.outbox.emit(Event::Doubt(doubt));
    }
    if let Some(client) = client {
        cx.outbox
            .to_client(client, ClientMessage::Reply(answer.into()));
    }
}

fn on_timer(parts: &mut Parts, cx: &mut Cx, timer: ControllerTimer) {
    if !cx.timers.fire(timer) {
        return;
    }
    match timer {
        ControllerTimer::Schedule => sched::on_main_timer(parts, cx, Depth::Default),
        ControllerTimer::FullSchedule => sched::on_main_timer(parts, cx, Depth::WholeQueue),
        ControllerTimer::Backfill => sched::on_backfill_timer(parts, cx),
        ControllerTimer::Limits => time_limits::on_tick(parts, cx),
        ControllerTimer::Sweep => completion::resend_terminations(parts, cx),
        ControllerTimer::Slice => {
            let turns = parts.preemption.next_slice(&cx.records);
            suspension::take_turns(parts, cx, &turns);
        }
        ControllerTimer::Gang => {
            let turns = parts.preemption.settle_gang(&cx.records);
            suspension::take_turns(parts, cx, &turns);
        }
        ControllerTimer::Priorities => periods::on_period(parts, cx),
        ControllerTimer::Begin => pending::on_begin_time(parts, cx),
        ControllerTimer::Retry => parts.scheduler.run_now(cx),
    }
}

/// A timer with nothing left to do would only stretch the run.
fn drop_idle_timers(parts: &mut Parts, cx: &mut Cx) {
    use ControllerTimer::{Backfill, Begin, FullSchedule, Limits, Priorities, Retry, Slice, Sweep};
    if parts.scheduler.queue().is_empty() {
        for timer in [FullSchedule, Backfill, Retry] {
            cx.timers.disarm(timer);
        }
        if !parts.jobs.any_is_active() || !parts.accounting.watches_minutes(cx) {
            cx.timers.disarm(Priorities);
        }
        parts.nodes.clear_planned(cx);
    }
    if !parts.waiting.has_begin_times() {
        cx.timers.disarm(Begin);
    }
    if !parts.jobs.any_is_active() && parts.completion.is_empty() {
        for timer in [Limits, Slice, Sweep] {
            cx.timers.disarm(timer);
        }
    }
}
