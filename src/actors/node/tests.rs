use super::*;
use crate::actors::bench::{Bench, assert_sent};
use crate::protocol::Message::{Client, Controller, Job, Step};
use crate::protocol::{ClientMessage, JobMessage};

fn node(bench: &Bench) -> NodeActor {
    NodeActor::new(NodeId(0), bench.outbox())
}

fn launch(bench: &Bench, number: u32) -> NodeMessage {
    let Payload { step, place } = bench.payload(number);
    NodeMessage::Launch { step, place }
}

fn terminate(bench: &Bench) -> NodeMessage {
    NodeMessage::Terminate {
        run: bench.run.id,
        cause: Cause::Cancelled,
    }
}

#[test]
fn a_repeated_prolog_is_answered_once() {
    let bench = Bench::new();
    let mut actor = node(&bench);
    let prolog = NodeMessage::Prolog {
        run: bench.run.clone(),
        extern_step: None,
        place: 0,
    };
    actor.handle(prolog.clone());
    actor.handle(prolog);
    assert_sent!(bench, Job(_, JobMessage::PrologDone(NodeId(0))));
}

#[test]
fn the_epilog_waits_for_the_last_step() {
    let bench = Bench::new();
    let mut actor = node(&bench);
    actor.handle(launch(&bench, 0));
    actor.handle(terminate(&bench));
    assert_sent!(
        bench,
        Step(_, StepMessage::Start { .. }),
        Step(_, StepMessage::Terminate { .. })
    );
    actor.handle(NodeMessage::StepGone {
        run: bench.run.id,
        step: StepId::Numbered(0),
        thawed: false,
    });
    assert_sent!(
        bench,
        Controller(ControllerMessage::EpilogComplete { failed: false, .. })
    );
}

#[test]
fn a_job_that_has_left_is_reported_again_and_starts_nothing() {
    let bench = Bench::new();
    let mut actor = node(&bench);
    actor.handle(terminate(&bench));
    actor.handle(terminate(&bench));
    actor.handle(launch(&bench, 0));
    assert_sent!(
        bench,
        Controller(ControllerMessage::EpilogComplete { .. }),
        Controller(ControllerMessage::EpilogComplete { .. }),
        Client(_, ClientMessage::LaunchFailed { .. }),
        Job(_, JobMessage::StepDone { .. }),
    );
}

#[test]
fn a_step_that_starts_in_a_suspended_job_is_suspended() {
    let bench = Bench::new();
    let mut actor = node(&bench);
    actor.handle(launch(&bench, 0));
    actor.handle(NodeMessage::Suspend(bench.run.id));
    bench.sent();
    actor.handle(launch(&bench, 1));
    assert_sent!(
        bench,
        Step(_, StepMessage::Start { .. }),
        Step(_, StepMessage::Suspend)
    );
}

#[test]
fn a_reboot_loses_every_job_and_shows_in_the_registration() {
    let bench = Bench::new();
    let mut actor = node(&bench);
    actor.handle(launch(&bench, 0));
    bench.sent();
    actor.handle(NodeMessage::Hardware(Hardware::Crash));
    assert_sent!(bench, Step(_, StepMessage::NodeCrashed));
    actor.handle(NodeMessage::Hardware(Hardware::Boot));
    let sent = bench.sent();
    let [Controller(ControllerMessage::Health(Health::Registration(node)))] = &sent[..] else {
        panic!("{sent:#?}");
    };
    assert!(node.runs.is_empty() && node.boot > Time::ZERO);
}
