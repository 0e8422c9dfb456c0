//! The events that set faults off.

use std::sync::Arc;

use super::{jobs, lifetime};
use crate::base::StepId;
use crate::engine::link::Link;
use crate::protocol::fault::{Fault, Trigger};
use crate::protocol::{ControllerMessage, JobMessage, Message, NodeMessage};
use crate::records::Run;

/// Looks at a message before it is delivered.
pub(super) fn watch(message: &Message, link: &Link) {
    match message {
        Message::Job(_, JobMessage::Start(run)) => {
            follow(run, link);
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
            if let Some(run) = run
                && run.id == *id
            {
                fire(Trigger::JobEnd, &run, None, link);
            }
        }
        _ => {}
    }
}

/// Adds a job that has started to the faults that name it.
fn follow(run: &Run, link: &Link) {
    for active in &mut link.faults().active {
        if let Some(followed) = &mut active.jobs
            && let Some(name) = &active.fault.selector().job
            && jobs::is_called(run, name)
        {
            followed.insert(run.id.job);
        }
    }
}

fn fire(trigger: Trigger, run: &Arc<Run>, step: Option<StepId>, link: &Link) {
    let is_due = |fault: &mut Arc<Fault>| {
        let selector = fault.selector();
        let is_its_step = |step| match selector.step {
            Some(wanted) => step == wanted,
            None => matches!(step, StepId::Numbered(_)),
        };
        fault.timing().when == Some(trigger)
            && selector
                .job
                .as_ref()
                .is_none_or(|name| jobs::is_called(run, name))
            && step.is_none_or(is_its_step)
    };
    let due: Vec<_> = link.faults().armed.extract_if(.., is_due).collect();
    for fault in due {
        lifetime::set_off(fault, Some(run.clone()), link);
    }
}
