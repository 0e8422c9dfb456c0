//! Each job's ledger of steps, and accounting's rows for them.

use std::sync::Arc;

use super::{Checker, require};
use crate::base::{Exit, RunId, StepId, Time};
use crate::placement::step::Layout;
use crate::protocol::event::StepEvent;
use crate::records::{Step, StepState};

pub(super) struct Row {
    pub id: StepId,
    /// Its layout, while it holds GPUs.
    holds_gpus: Option<Arc<Layout>>,
    /// How it left the ledger.
    ended: Option<(StepState, Exit)>,
    pub recorded: bool,
    pub start: Time,
}

impl Checker {
    pub(super) fn on_step_event(&mut self, event: &StepEvent) {
        match *event {
            StepEvent::Started(ref step) => {
                self.check_masks(step);
                self.start_step(step);
            }
            StepEvent::Ended {
                run,
                step,
                state,
                exit,
            } => self.end_step(run, step, state, exit),
            _ => {}
        }
    }

    /// A job's actor may act once more before it hears that its job is gone.
    fn start_step(&mut self, step: &Step) {
        let Some(running) = self.runs.get_mut(&step.run.id) else {
            return;
        };
        let job = step.run.id.job;
        let id = step.id;
        let holds_gpus = step
            .layout
            .as_ref()
            .filter(|it| it.nodes.iter().any(|node| !node.holds.gpus.is_empty()));
        for other in &running.steps {
            require!(
                self,
                LegalStates,
                other.id != id,
                "step {job}.{id} started twice"
            );
            let collides = holds_gpus
                .zip(other.holds_gpus.as_ref())
                .is_some_and(|(a, b)| hold_same_gpu(a, b));
            require!(
                self,
                NoDoubleBooking,
                !collides,
                "steps {job}.{} and {job}.{id} hold the same GPU",
                other.id
            );
        }
        running.steps.push(Row {
            id,
            holds_gpus: holds_gpus.cloned(),
            ended: None,
            recorded: false,
            start: self.findings.now,
        });
    }

    fn end_step(&mut self, run: RunId, step: StepId, state: StepState, exit: Exit) {
        let Some(running) = self.runs.get_mut(&run) else {
            return;
        };
        match running
            .steps
            .iter()
            .position(|row| row.id == step && row.ended.is_none())
        {
            Some(index) if running.steps[index].recorded => {
                running.steps.remove(index);
            }
            Some(index) => {
                let row = &mut running.steps[index];
                row.holds_gpus = None;
                row.ended = Some((state, exit));
            }
            None => require!(
                self,
                LegalStates,
                false,
                "step {}.{step} ended while it was not running",
                run.job
            ),
        }
    }

    /// Without an exit, the controller has closed the row by itself.
    pub(super) fn record_step(
        &mut self,
        run: RunId,
        step: StepId,
        state: StepState,
        exit: Option<Exit>,
    ) {
        let job = run.job;
        let Some(rows) = self.runs.get_mut(&run).map(|running| &mut running.steps) else {
            return require!(
                self,
                AccountingAgrees,
                exit.is_none(),
                "step {job}.{step} was recorded after its job left"
            );
        };
        let Some(index) = rows.iter().position(|row| row.id == step && !row.recorded) else {
            return require!(
                self,
                AccountingAgrees,
                false,
                "step {job}.{step} was recorded twice, or never started"
            );
        };
        let agrees = match (exit, rows[index].ended) {
            (None, _) => state == StepState::Cancelled,
            (Some(exit), Some((ended, actual))) => {
                exit == actual && (state == ended || state == StepState::Cancelled)
            }
            (Some(_), None) => false,
        };
        require!(
            self,
            AccountingAgrees,
            agrees,
            "step {job}.{step} is recorded as {state:?}, which is not how it ended"
        );
        rows[index].recorded = true;
        if rows[index].ended.is_some() {
            rows.remove(index);
        }
    }
}

fn hold_same_gpu(one: &Layout, other: &Layout) -> bool {
    one.nodes.iter().any(|ours| {
        other.nodes.iter().any(|theirs| {
            ours.job_node == theirs.job_node && ours.holds.gpus.intersects(&theirs.holds.gpus)
        })
    })
}
