//! The prolog, and the launch of steps.

use super::{JobOnNode, NodeActor, Prolog};
use crate::base::{Errno, Exit, RunId, Signal, SlurmError, StepId};
use crate::protocol::event::NodeEvent;
use crate::protocol::fault::Kind;
use crate::protocol::{
    ClientMessage, ControllerMessage, JobMessage, NodeTimer, Payload, StepMessage,
};
use crate::records::StepState;

/// Slurm takes the number of a launch's error for a wait status, so accounting shows its low seven
/// bits as a signal.
const CREDENTIAL_REVOKED: Signal = Signal(39);
const CPU_BIND_ERROR: Signal = Signal(64);
const CPU_LAYOUT_ERROR: Signal = Signal(65);

/// How a job stands that is to start something here. The number is its index in `jobs`.
enum Arrival {
    First(usize),
    Known(usize),
    /// It is ending, or has left.
    TooLate,
}

impl NodeActor {
    pub(super) fn on_prolog(&mut self, run: RunId, extern_step: Option<Payload>) {
        match self.arrive(run) {
            Arrival::First(index) => {
                self.jobs[index].awaited = true;
                self.run_prolog(index, extern_step);
            }
            Arrival::Known(index) if !self.jobs[index].awaited => {
                let job = &mut self.jobs[index];
                job.awaited = true;
                if job.prolog == Prolog::Done {
                    self.open(index, extern_step);
                } else {
                    job.queued.extend(extern_step);
                }
            }
            // A repeated order changes nothing.
            Arrival::Known(_) | Arrival::TooLate => {}
        }
    }

    pub(super) fn on_launch(&mut self, payload: Payload) {
        match self.arrive(payload.step.run.id) {
            Arrival::First(index) => self.run_prolog(index, Some(payload)),
            Arrival::Known(index) if self.jobs[index].prolog == Prolog::Done => {
                self.launch(index, payload);
            }
            Arrival::Known(index) => self.jobs[index].queued.push(payload),
            Arrival::TooLate => self.refuse(&payload, Errno::CredentialRevoked.into()),
        }
    }

    fn arrive(&mut self, run: RunId) -> Arrival {
        match self.find(run) {
            Some(index) if self.jobs[index].ending.is_some() => Arrival::TooLate,
            Some(index) => Arrival::Known(index),
            None if self.is_revoked(run) => Arrival::TooLate,
            None => {
                let prolog = Prolog::RunningSince(self.outbox.now());
                self.jobs.push(JobOnNode::new(run, prolog));
                Arrival::First(self.jobs.len() - 1)
            }
        }
    }

    fn run_prolog(&mut self, index: usize, first: Option<Payload>) {
        let run = self.jobs[index].run;
        if let Some(slow) = self.outbox.hit_by(Kind::SlowProlog, self.subject(run)) {
            self.set_timer(
                self.outbox.now() + slow.delay(),
                run,
                NodeTimer::PrologEnded,
            );
        } else if self.finish_prolog(index) == Some(Prolog::Done) {
            return self.open(index, first);
        }
        self.jobs[index].queued.extend(first);
    }

    pub(super) fn end_prolog(&mut self, index: usize) {
        let outcome = self.finish_prolog(index);
        if self.jobs[index].ending.is_some() {
            self.begin_ending(index);
        } else if outcome == Some(Prolog::Done) {
            let queued = std::mem::take(&mut self.jobs[index].queued);
            self.open(index, queued);
        }
    }

    /// Gives the prolog's outcome, or `None` if it was not running.
    fn finish_prolog(&mut self, index: usize) -> Option<Prolog> {
        let JobOnNode {
            run,
            prolog: Prolog::RunningSince(start),
            ..
        } = self.jobs[index]
        else {
            return None;
        };
        let node = self.id;
        let failure = self.outbox.hit_by(Kind::FailingProlog, self.subject(run));
        let status = failure.map_or(0, |hit| hit.exit_status());
        self.outbox.emit(NodeEvent::PrologEnded {
            run,
            node,
            seconds: self.outbox.now().secs_since(start),
            status,
        });
        if status == 0 {
            self.jobs[index].prolog = Prolog::Done;
        } else {
            self.jobs[index].prolog = Prolog::Failed;
            self.outbox
                .to_controller(ControllerMessage::PrologFailed { run, node });
        }
        Some(self.jobs[index].prolog)
    }

    /// Starts what waited for the prolog, and tells the job if it did too.
    fn open(&mut self, index: usize, payloads: impl IntoIterator<Item = Payload>) {
        for payload in payloads {
            self.launch(index, payload);
        }
        let job = &self.jobs[index];
        if job.awaited {
            self.outbox.to_job(job.run, JobMessage::PrologDone(self.id));
        }
    }

    fn launch(&mut self, index: usize, payload: Payload) {
        let step = &payload.step;
        if let Some(layout) = &step.layout
            && let Some(error) = &layout.launch_error
        {
            return self.refuse(&payload, error.clone());
        }
        let start = StepMessage::Start {
            step: step.clone(),
            place: payload.place,
        };
        self.tell(step, start);
        if self.jobs[index].suspended && step.id != StepId::Extern {
            self.tell(step, StepMessage::Suspend);
        }
        self.jobs[index].steps.push(payload);
    }

    /// Turns away the steps that waited for a job that is now ending.
    pub(super) fn refuse_queued(&mut self, index: usize) {
        for payload in std::mem::take(&mut self.jobs[index].queued) {
            self.refuse(&payload, Errno::CredentialRevoked.into());
        }
    }

    fn refuse(&self, payload: &Payload, error: SlurmError) {
        let key = payload.key();
        // The controller closes the row of a batch or extern step that never started.
        if matches!(key.step, StepId::Batch | StepId::Extern) {
            return;
        }
        let signal = if error.is(Errno::CredentialRevoked) {
            CREDENTIAL_REVOKED
        } else if error.is(Errno::CpuLayoutError) {
            CPU_LAYOUT_ERROR
        } else {
            CPU_BIND_ERROR
        };
        self.outbox.emit(NodeEvent::LaunchRefused {
            key,
            error: Box::new(error.clone()),
        });
        if let Some(client) = payload.step.client {
            let failure = ClientMessage::LaunchFailed {
                node: self.id,
                error,
            };
            self.outbox.to_client(client, failure);
        }
        let done = JobMessage::StepDone {
            step: key.step,
            node: self.id,
            state: StepState::Cancelled,
            exit: Exit::Signal(signal),
        };
        self.outbox.to_job(key.run, done);
    }
}
