use super::*;
use crate::actors::bench::{Bench, CLIENT, assert_sent};
use crate::placement::step::NotPlaced;
use crate::protocol::Message::{Client, Controller, Node};

const SECOND_CLIENT: ClientId = ClientId(2);

/// An actor that waits for the prologs of both nodes.
fn started(bench: &Bench) -> JobActor {
    let mut actor = JobActor::new(bench.run.clone(), Layouts::default(), bench.outbox());
    actor.handle(JobMessage::Start(bench.run.clone()));
    assert_sent!(
        bench,
        Controller(ControllerMessage::StepStarted(_)),
        Node(_, NodeMessage::Prolog { .. }),
        Node(_, NodeMessage::Prolog { .. }),
    );
    actor
}

/// An actor with a step of `CLIENT` on all of its cores.
fn full(bench: &Bench) -> JobActor {
    let mut actor = started(bench);
    actor.handle(JobMessage::PrologDone(NodeId(0)));
    actor.handle(JobMessage::PrologDone(NodeId(1)));
    actor.handle(create_step(bench, CLIENT));
    bench.sent();
    actor
}

fn create_step(bench: &Bench, client: ClientId) -> JobMessage {
    JobMessage::CreateStep {
        client,
        spec: bench.srun("-N2 -n4"),
        work: None,
    }
}

fn done(node: u32, exit: Exit) -> JobMessage {
    JobMessage::StepDone {
        step: StepId::Numbered(0),
        node: NodeId(node),
        state: StepState::after(exit),
        exit,
    }
}

#[test]
fn the_script_and_early_requests_wait_for_every_prolog() {
    let bench = Bench::new();
    let mut actor = started(&bench);
    actor.handle(JobMessage::PrologDone(NodeId(0)));
    actor.handle(create_step(&bench, CLIENT));
    assert_sent!(bench);
    actor.handle(JobMessage::PrologDone(NodeId(1)));
    assert_sent!(
        bench,
        Controller(ControllerMessage::StepStarted(_)),
        Node(NodeId(0), NodeMessage::Launch { .. }),
        Controller(ControllerMessage::StepStarted(_)),
        Client(CLIENT, ClientMessage::StepCreated(_)),
    );
}

#[test]
fn a_step_ends_with_its_last_node_and_wakes_one_that_waits() {
    let bench = Bench::new();
    let mut actor = full(&bench);
    actor.handle(create_step(&bench, SECOND_CLIENT));
    assert_sent!(
        bench,
        Controller(ControllerMessage::StepsWaiting { .. }),
        Client(
            SECOND_CLIENT,
            ClientMessage::StepNotCreated(NotPlaced::Busy(_))
        ),
    );
    actor.handle(done(0, Exit::Code(2)));
    actor.handle(done(0, Exit::Code(2)));
    assert_sent!(bench);
    actor.handle(done(1, Exit::SUCCESS));
    assert_sent!(
        bench,
        Controller(ControllerMessage::StepEnded {
            state: StepState::Failed,
            exit: Exit::Code(2),
            ..
        }),
        Client(CLIENT, ClientMessage::StepLeft(Exit::Code(2))),
        Client(SECOND_CLIENT, ClientMessage::TryAgain),
    );
}

#[test]
fn an_ending_job_aborts_its_steps_and_refuses_new_ones() {
    let bench = Bench::new();
    let mut actor = full(&bench);
    actor.handle(JobMessage::Ending(Cause::TimeLimit));
    actor.handle(create_step(&bench, SECOND_CLIENT));
    assert_sent!(
        bench,
        Client(CLIENT, ClientMessage::StepAborted(Cause::TimeLimit)),
        Client(
            SECOND_CLIENT,
            ClientMessage::StepNotCreated(NotPlaced::Refused(_))
        ),
    );
    assert!(!actor.is_gone());
    actor.handle(JobMessage::Finished);
    assert_sent!(bench, Client(CLIENT, ClientMessage::StepLeft(_)));
    assert!(actor.is_gone());
}

#[test]
fn layouts_are_shared_by_equal_requests_alone() {
    let bench = Bench::new();
    let outbox = bench.outbox();
    let layouts = Layouts::default();
    let copy = Run {
        shares: bench.run.shares.to_vec().into(),
        ..Run::clone(&bench.run)
    };
    let layout = |run: &Run, srun| {
        layouts
            .of_first_step(run, &bench.srun(srun), outbox.config())
            .unwrap()
    };
    let first = layout(&bench.run, "-n4");
    assert!(Arc::ptr_eq(&first, &layout(&copy, "-n4")));
    assert_ne!(first, layout(&bench.run, "-n2"));
}
