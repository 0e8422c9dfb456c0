//! Each invariant is shown a real run's events or records with one thing changed.

use std::cell::RefCell;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use super::{Checker, Invariant};
use crate::base::{Bits, Exit, JobId, NodeId, StepId, Time};
use crate::engine::Observer;
use crate::protocol::event::{Event, JobEvent, NodeEvent, StepEvent};
use crate::records::{Reason, Records, Reservation, Run, Step, StepState};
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
    for (time, event) in &events {
        checker.observe(*time, event);
    }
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
        let index = last(events, |event| {
            matches!(event, Event::Step(StepEvent::Started(_)))
        });
        let Event::Step(StepEvent::Started(step)) = &mut events[index].1 else {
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
        let index = last(events, |event| {
            matches!(event, Event::Job(JobEvent::Ended(_)))
        });
        events.insert(index, events[index].clone());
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
        let index = last(events, is_row);
        let Event::Job(JobEvent::StepRecorded { state, exit, .. }) = &mut events[index].1 else {
            unreachable!()
        };
        *state = StepState::Failed;
        *exit = Some(Exit::Code(1));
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

#[test]
fn a_controller_that_disagrees_with_its_records_is_caught() {
    let broken = broken_by(|events| {
        let detail = "the queue is not what the records say".into();
        events.push((Time::ZERO, JobEvent::Inconsistent { detail }.into()));
    });
    assert_eq!(broken, [Invariant::ControllerConsistent]);
}

/// n2 and n3 are drained, and n1 alone can run a job.
const DRAINED: &str = "
cluster:
  topology: pack:1 core:2 pu:1
  conf: |
    SelectType=select/cons_tres
    NodeName=n1
    NodeName=n[2-3] State=DRAIN
    PartitionName=all Nodes=ALL Default=YES
";

const N2: NodeId = NodeId(1);

/// What the checker says of the jobs that `commands` leave, once `corrupt` has changed the records.
fn complaints(conf: &str, commands: &str, corrupt: impl FnOnce(&mut Records, Time)) -> Vec<String> {
    let text = format!("{DRAINED}    {conf}\ntimeline: [{{run: \"{commands}\"}}]");
    let scenario = Scenario::parse(&text, Path::new("test.yaml")).unwrap();
    let config = Arc::new(scenario.config().unwrap());
    let mut runner = Runner::new(&scenario, config.clone()).unwrap();
    let checker = runner.engine.observe(Checker::new(config.clone()));
    runner.run().unwrap();

    let real = runner.engine.records();
    let mut records = Records::new(config, real.calendar.clone(), false);
    records.nodes.clone_from(&real.nodes);
    for job in real.jobs.select(|_| true) {
        records.jobs.insert(Box::new(job.clone()));
    }
    let now = runner.engine.now();
    corrupt(&mut records, now);
    let mut checker = checker.borrow_mut();
    checker.finish(now, &records, true);
    let violations = checker.violations().iter();
    violations
        .map(|violation| violation.message.clone())
        .collect()
}

#[track_caller]
fn assert_one(complaints: &[String], start: &str) {
    assert!(
        matches!(complaints, [only] if only.starts_with(start)),
        "{complaints:?}"
    );
}

fn reserve_n2(records: &mut Records, start: Time, end: Time) {
    records.reservations.push(Reservation {
        name: "other".into(),
        start,
        end,
        nodes: vec![N2],
        ..Reservation::default()
    });
}

#[test]
fn a_drained_node_excuses_only_the_jobs_that_need_it() {
    let jobs = "sbatch -N3 --wrap true; sbatch -N2 --wrap true";
    assert!(complaints("", jobs, |_, _| {}).is_empty());
    let found = complaints("", jobs, |records, _| {
        records.nodes[N2.index()].drain = false
    });
    assert_one(&found, "job 2 waits for ever");
}

#[test]
fn without_backfill_a_job_may_wait_behind_one_that_cannot_start() {
    let jobs = "sbatch -N3 --wrap true; sbatch --wrap true";
    assert!(complaints("SchedulerType=sched/builtin", jobs, |_, _| {}).is_empty());
}

#[test]
fn a_reservation_excuses_a_job_only_while_it_is_in_the_way() {
    let hour = Duration::from_secs(3600);
    let delay_of = |minutes: u32| {
        let mut now = Time::ZERO;
        let job = format!("sbatch -N2 -t {minutes} --wrap true");
        let found = complaints("", &job, |records, end| {
            now = end;
            records.nodes[N2.index()].drain = false;
            reserve_n2(records, now + hour, now + 2 * hour);
        });
        assert_one(&found, "job 1 waits for ever");
        let start: f64 = found[0].split(' ').nth_back(1).unwrap().parse().unwrap();
        (start - now.secs_f64()).round()
    };
    assert_eq!(delay_of(30), 0.0);
    assert_eq!(delay_of(90), 7200.0);
}

#[test]
fn a_job_that_is_held_without_saying_so_is_caught() {
    let job = "sbatch -H -N3 --wrap true";
    assert!(complaints("", job, |_, _| {}).is_empty());
    let found = complaints("", job, |records, _| {
        records.jobs[JobId(1)].reason = Reason::BeginTime
    });
    assert_one(&found, "job 1 is held for ever without saying so");
}

#[test]
fn a_job_that_says_it_is_held_and_is_not_is_caught() {
    let found = complaints("", "sbatch -H --wrap true", |records, _| {
        let job = &mut records.jobs[JobId(1)];
        job.hold = None;
        job.priority = 1;
    });
    assert_one(&found, "job 1 waits for ever (JobHeldUser)");
}

#[test]
fn a_job_that_fits_no_idle_partition_must_say_so() {
    let found = complaints("", "sbatch -N4 --wrap true", |records, _| {
        for node in &mut records.nodes {
            node.drain = false;
        }
        records.jobs[JobId(1)].reason = Reason::Resources;
    });
    assert_one(
        &found,
        "job 1 waits for ever (Resources) in an idle partition",
    );
}
