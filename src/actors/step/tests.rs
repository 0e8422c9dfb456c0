use super::*;
use crate::actors::bench::{Bench, assert_sent};
use crate::base::Time;
use crate::protocol::Message::{Client, Driver, Job, Node};
use crate::protocol::{Cause, JobMessage, NodeMessage};

fn started(bench: &Bench) -> StepActor {
    let Payload { step, place } = bench.payload(0);
    let mut actor = StepActor::new(bench.payload(0), bench.outbox());
    actor.handle(StepMessage::Start { step, place });
    assert_sent!(bench, Driver(Effect::Start(_)));
    actor
}

fn fire_timer(bench: &Bench, actor: &mut StepActor) -> Time {
    let Some((time, Message::Step(_, message))) = bench.next_timer() else {
        panic!("the step has set no timer");
    };
    actor.handle(message);
    time
}

fn terminate() -> StepMessage {
    StepMessage::Terminate {
        cause: Some(Cause::TimeLimit),
        kill_at: Time::from_secs(30),
    }
}

fn ended(rank: u32, exit: Exit) -> StepMessage {
    StepMessage::TasksEnded {
        ranks: Some(vec![rank]),
        exit,
    }
}

#[test]
fn the_last_task_ends_the_step_and_a_signal_outranks_an_exit_code() {
    let bench = Bench::new();
    let mut actor = started(&bench);
    actor.handle(ended(0, Exit::Signal(Signal::HUP)));
    assert_sent!(bench, Client(_, ClientMessage::TasksEnded { .. }));
    assert!(!actor.is_gone());
    actor.handle(ended(1, Exit::Code(3)));
    assert_sent!(
        bench,
        Client(..),
        Job(
            _,
            JobMessage::StepDone {
                exit: Exit::Signal(Signal::HUP),
                ..
            }
        ),
        Driver(Effect::Discard { .. }),
        Node(_, NodeMessage::StepGone { .. }),
    );
    assert!(actor.is_gone());
}

#[test]
fn termination_is_announced_once_and_ends_in_sigkill() {
    let bench = Bench::new();
    let mut actor = started(&bench);
    actor.handle(terminate());
    actor.handle(terminate());
    assert_sent!(
        bench,
        Driver(Effect::Signal {
            signal: Signal::CONT,
            ..
        }),
        Driver(Effect::Notice { .. }),
        Driver(Effect::Signal {
            signal: Signal::TERM,
            ..
        }),
    );
    assert_eq!(fire_timer(&bench, &mut actor), Time::from_secs(30));
    assert_sent!(
        bench,
        Driver(Effect::Signal {
            signal: Signal::KILL,
            ..
        })
    );
}

#[test]
fn a_suspended_step_is_stopped_and_then_killed_without_sigterm() {
    let bench = Bench::new();
    let mut actor = started(&bench);
    actor.handle(StepMessage::Suspend);
    assert_eq!(fire_timer(&bench, &mut actor), Time::from_secs(2));
    actor.handle(terminate());
    assert_sent!(
        bench,
        Driver(Effect::Signal {
            signal: Signal::TSTP,
            ..
        }),
        Driver(Effect::Signal {
            signal: Signal::STOP,
            ..
        }),
        Driver(Effect::Notice { .. }),
        Driver(Effect::Signal {
            signal: Signal::KILL,
            ..
        }),
    );
}

#[test]
fn a_crash_tells_nobody_and_leaves_no_timer() {
    let bench = Bench::new();
    let mut actor = started(&bench);
    actor.handle(terminate());
    bench.sent();
    actor.handle(StepMessage::NodeCrashed);
    assert_sent!(bench, Driver(Effect::Discard { .. }));
    assert!(actor.is_gone() && bench.next_timer().is_none());
}
