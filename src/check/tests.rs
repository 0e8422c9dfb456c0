//! Each invariant is shown a real run's events with one thing changed.

use std::cell::RefCell;
use std::path::Path;
use std::sync::Arc;

use super::{Checker, Invariant};
use crate::base::{Bits, Exit, StepId, Time};
use crate::engine::Observer;
use crate::protocol::event::{Event, JobEvent, NodeEvent, StepEvent};
use crate::records::{Run, Step, StepState};
use crate::scenario::{Runner, Scenario};

const SCENARIO: &str = "
cluster:
  topology: pack:1 core:8 pu:2
  conf: |
    SelectType=select/cons_tres
    SelectTypeParameters=CR_Core_Memory
    TaskPlugin=task/affinity
    PrologFlags=Contain
    NodeName=n1 RealMemory=8000
    PartitionName=all Nodes=ALL Default=YES
workload: {jobs: 2, mix: [{sbatch: -n2 --mem=1000, steps: 1, runtime: 1m}]}
";

type Events = Vec<(Time, Event)>;

fn broken_by(corrupt: impl FnOnce(&mut Events)) -> Vec<Invariant> {
    let scenario = Scenario::parse(SCENARIO, Path::new("test.yaml")).unwrap();
    let config = Arc::new(scenario.config().unwrap());
    let mut runner = Runner::new(&scenario, config.clone()).unwrap();
    let events = std::rc::Rc::new(RefCell::new(Events::new()));
    let seen = events.clone();
    runner
        .engine
        .observe(move |time: Time, event: &Event| seen.borrow_mut().push((time, event.clone())));
    runner.run().unwrap();
    let mut events = events.take();
    corrupt(&mut events);
    let mut checker = Checker::new(config);
    events
        .iter()
        .for_each(|(time, event)| checker.observe(*time, event));
    checker.finish(runner.engine.now(), &runner.engine.records(), true);
    checker
        .violations()
        .iter()
        .map(|violation| violation.invariant)
        .collect()
}

fn last(events: &Events, is_meant: impl Fn(&Event) -> bool) -> usize {
    events
        .iter()
        .rposition(|(_, event)| is_meant(event))
        .unwrap()
}

fn runs(events: &mut Events) -> Vec<&mut Arc<Run>> {
    let started = events.iter_mut().filter_map(|(_, event)| match event {
        Event::Job(JobEvent::Started { run, .. }) => Some(run),
        _ => None,
    });
    started.collect()
}

#[test]
fn a_true_stream_breaks_nothing() {
    assert_eq!(broken_by(|_| {}), []);
}

#[test]
fn two_jobs_on_one_core_are_caught() {
    let broken = broken_by(|events| {
        let mut runs = runs(events);
        Arc::make_mut(runs[1]).shares = runs[0].shares.clone();
    });
    assert_eq!(broken, [Invariant::NoDoubleBooking]);
}

#[test]
fn more_memory_than_a_node_has_is_caught() {
    let broken = broken_by(|events| {
        Arc::make_mut(&mut Arc::make_mut(runs(events).remove(1)).shares)[0]
            .held
            .memory_mb = 7001;
    });
    assert_eq!(broken, [Invariant::NoDoubleBooking]);
}

#[test]
fn a_mask_outside_its_job_is_caught() {
    let broken = broken_by(|events| {
        let place = last(events, |event| {
            matches!(event, Event::Step(StepEvent::Started(_)))
        });
        let Event::Step(StepEvent::Started(step)) = &mut events[place].1 else {
            unreachable!()
        };
        let Step {
            layout: Some(layout),
            ..
        } = Arc::make_mut(step)
        else {
            unreachable!()
        };
        Arc::make_mut(layout).nodes[0].tasks[0].cpus = Bits::from_iter([15]);
    });
    assert_eq!(broken, [Invariant::MasksInAllocation]);
}

#[test]
fn a_job_that_ends_twice_is_caught() {
    let broken = broken_by(|events| {
        let place = last(events, |event| {
            matches!(event, Event::Job(JobEvent::Ended(_)))
        });
        events.insert(place, events[place].clone());
    });
    assert_eq!(broken, [Invariant::LegalStates]);
}

#[test]
fn a_row_that_is_wrong_or_missing_is_caught() {
    let is_row = |event: &Event| {
        matches!(
            event,
            Event::Job(JobEvent::StepRecorded {
                step: StepId::Numbered(0),
                ..
            })
        )
    };
    let wrong = broken_by(|events| {
        let place = last(events, is_row);
        let Event::Job(JobEvent::StepRecorded { state, exit, .. }) = &mut events[place].1 else {
            unreachable!()
        };
        (*state, *exit) = (StepState::Failed, Some(Exit::Code(1)));
    });
    assert_eq!(wrong, [Invariant::AccountingAgrees]);
    assert_eq!(
        broken_by(|events| drop(events.remove(last(events, is_row)))),
        [Invariant::AccountingAgrees]
    );
}

#[test]
fn a_job_that_never_ends_is_caught() {
    let broken = broken_by(|events| {
        let is_ending = |event: &Event| {
            matches!(
                event,
                Event::Job(
                    JobEvent::Ended(_) | JobEvent::NodeFreed { .. } | JobEvent::Cleaned { .. }
                )
            )
        };
        events.retain(|(_, event)| !is_ending(event));
    });
    assert!(broken.contains(&Invariant::JobsEnd), "{broken:?}");
}

#[test]
fn a_node_or_a_daemon_that_is_never_freed_is_caught() {
    let node = broken_by(|events| {
        events.remove(last(events, |event| {
            matches!(event, Event::Job(JobEvent::NodeFreed { .. }))
        }));
        events.remove(last(events, |event| {
            matches!(event, Event::Job(JobEvent::Cleaned { .. }))
        }));
    });
    assert_eq!(node, [Invariant::ResourcesReturn; 2]);
    let is_done = |event: &Event| matches!(event, Event::Node(NodeEvent::StepDone { .. }));
    assert_eq!(
        broken_by(|events| drop(events.remove(last(events, is_done)))),
        [Invariant::ResourcesReturn]
    );
}
