//! The jobs that faults name, and the events that set faults off.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use crate::base::{JobId, StepId};
use crate::engine::Link;
use crate::protocol::fault::{Fault, Name, Trigger};
use crate::protocol::{ControllerMessage, JobMessage, Message, NodeMessage};
use crate::records::{Run, RunArray};

/// By its name, its id, its array's id, or `ARRAY_INDEX`.
fn run_is_called(Name(wanted): &Name, run: &Run) -> bool {
    let is = |text: &str, number: u32| text.parse() == Ok(number);
    let is_task = |array: RunArray| match wanted.split_once('_') {
        Some((id, index)) => is(id, array.id.0) && is(index, array.index),
        None => is(wanted, array.id.0),
    };
    *wanted == run.terms.name || is(wanted, run.id.job.0) || run.array.is_some_and(is_task)
}

/// The jobs of that id or name that have started. [`watch`] adds later ones.
pub(super) fn jobs_called(wanted: &Name, link: &Link) -> FxHashSet<JobId> {
    let records = link.records();
    let jobs = records.jobs.select(|job| {
        job.run
            .as_ref()
            .is_some_and(|run| run_is_called(wanted, run))
    });
    jobs.into_iter().map(|job| job.id).collect()
}

/// Looks at a message before it is delivered.
pub(super) fn watch(message: &Message, link: &Link) {
    match message {
        Message::Job(_, JobMessage::Start(run)) => {
            for active in &mut link.faults().active {
                if let (Some(jobs), Some(wanted)) = (&mut active.jobs, &active.fault.settings.job)
                    && run_is_called(wanted, run)
                {
                    jobs.insert(run.id.job);
                }
            }
            fire(Trigger::JobStart, run, None, link);
        }
        Message::Controller(ControllerMessage::StepStarted(step)) => {
            fire(Trigger::StepStart, &step.run, Some(step.id), link);
        }
        Message::Job(id, JobMessage::Ending(_))
        | Message::Node(_, NodeMessage::Terminate { run: id, .. }) => {
            let run = link
                .records()
                .jobs
                .get(id.job)
                .and_then(|job| job.run.clone());
            let is_now = |run: &Arc<Run>| run.id == *id;
            run.filter(is_now)
                .into_iter()
                .for_each(|run| fire(Trigger::JobEnd, &run, None, link));
        }
        _ => {}
    }
}

fn fire(trigger: Trigger, run: &Arc<Run>, step: Option<StepId>, link: &Link) {
    let is_due = |fault: &mut Arc<Fault>| {
        let settings = &fault.settings;
        let is_its_step = |step| {
            settings
                .step_id()
                .map_or(matches!(step, StepId::Numbered(_)), |wanted| wanted == step)
        };
        settings.when == Some(trigger)
            && settings
                .job
                .as_ref()
                .is_none_or(|wanted| run_is_called(wanted, run))
            && step.is_none_or(is_its_step)
    };
    let due: Vec<_> = link.faults().armed.extract_if(.., is_due).collect();
    due.into_iter()
        .for_each(|fault| link.set_off(fault, Some(run.clone())));
}
