//! The prolog, and the launch of steps.

use super::{Job, NodeActor, Prolog};
use crate::base::{Errno, Exit, Refusal, RunId, Signal, SlurmError, StepId};
use crate::protocol::event::NodeEvent;
use crate::protocol::fault::Kind;
use crate::protocol::{
    ClientMessage, ControllerMessage, JobMessage, Message, NodeMessage, NodeTimer, Payload,
    StepMessage,
};
use crate::records::StepState;

impl NodeActor {
    pub(super) fn on_prolog(&mut self, run: RunId, extern_step: Option<Payload>) {
        let Some((index, is_new)) = self.admit(run) else {
            return;
        };
        let job = &mut self.jobs[index];
        if std::mem::replace(&mut job.awaited, true) {
            return;
        }
        match job.prolog {
            Prolog::RunningSince(_) if is_new => self.run_prolog(index, extern_step),
            Prolog::Done => self.open(index, extern_step),
            _ => job.queued.extend(extern_step),
        }
    }

    pub(super) fn on_launch(&mut self, payload: Payload) {
        match self.admit(payload.step.run.id) {
            None => self.refuse(&payload, Errno::CredentialRevoked.into()),
            Some((index, true)) => self.run_prolog(index, Some(payload)),
            Some((index, _)) if self.jobs[index].prolog == Prolog::Done => {
                self.launch(index, payload)
            }
            Some((index, _)) => self.jobs[index].queued.push(payload),
        }
    }

    /// The place of a job that may start something here, and whether it is new.
    fn admit(&mut self, run: RunId) -> Option<(usize, bool)> {
        match self.find(run) {
            Some(index) => self.jobs[index].ending.is_none().then_some((index, false)),
            None if self.is_revoked(run) => None,
            None => {
                self.jobs
                    .push(Job::new(run, Prolog::RunningSince(self.outbox.now())));
                Some((self.jobs.len() - 1, true))
            }
        }
    }

    fn run_prolog(&mut self, index: usize, first: Option<Payload>) {
        let run = self.jobs[index].run;
        if let Some(slow) = self.outbox.meet(Kind::SlowProlog, self.subject(run)) {
            let ended = NodeMessage::Timer(run, NodeTimer::PrologEnded);
            self.outbox
                .send_after(slow.delay(), Message::Node(self.id, ended));
            self.jobs[index].queued.extend(first);
        } else if self.prolog_succeeds(index) {
            self.open(index, first);
        } else {
            self.jobs[index].queued.extend(first);
        }
    }

    pub(super) fn end_prolog(&mut self, index: usize) {
        let succeeded = self.prolog_succeeds(index);
        if self.jobs[index].ending.is_some() {
            self.begin_ending(index);
        } else if succeeded {
            let queued = std::mem::take(&mut self.jobs[index].queued);
            self.open(index, queued);
        }
    }

    fn prolog_succeeds(&mut self, index: usize) -> bool {
        let (run, node) = (self.jobs[index].run, self.id);
        let Prolog::RunningSince(start) = self.jobs[index].prolog else {
            return false;
        };
        let failure = self.outbox.meet(Kind::FailingProlog, self.subject(run));
        let status = failure.map_or(0, |hit| hit.fault.settings.exit.unwrap_or(1));
        self.outbox.emit(NodeEvent::PrologEnded {
            run,
            node,
            seconds: self.outbox.now().secs_since(start),
            status,
        });
        self.jobs[index].prolog = if status == 0 {
            Prolog::Done
        } else {
            Prolog::Failed
        };
        if status != 0 {
            self.outbox
                .to_controller(ControllerMessage::PrologFailed { run, node });
        }
        status == 0
    }

    /// Starts what waited for the prolog, and tells the job if it did too.
    fn open(&mut self, index: usize, payloads: impl IntoIterator<Item = Payload>) {
        payloads
            .into_iter()
            .for_each(|payload| self.launch(index, payload));
        if self.jobs[index].awaited {
            self.outbox
                .to_job(self.jobs[index].run, JobMessage::PrologDone(self.id));
        }
    }

    fn launch(&mut self, index: usize, payload: Payload) {
        let step = &payload.step;
        if let Some(error) = step
            .layout
            .as_ref()
            .and_then(|layout| layout.launch_error.clone())
        {
            return self.refuse(&payload, error);
        }
        self.tell(
            step,
            StepMessage::Start {
                step: step.clone(),
                place: payload.place,
            },
        );
        if self.jobs[index].suspended && step.id != StepId::Extern {
            self.tell(step, StepMessage::Suspend);
        }
        self.jobs[index].steps.push(payload);
    }

    /// Turns away the steps that waited for a job that is now ending.
    pub(super) fn refuse_queued(&mut self, index: usize) {
        std::mem::take(&mut self.jobs[index].queued)
            .iter()
            .for_each(|payload| self.refuse(payload, Errno::CredentialRevoked.into()));
    }

    /// The controller closes the row of a batch or extern step that never started.
    fn refuse(&self, payload: &Payload, error: SlurmError) {
        let (key, node) = (payload.key(), self.id);
        if matches!(key.step, StepId::Batch | StepId::Extern) {
            return;
        }
        // Slurm takes the error's number for a wait status, so that its low bits read as a signal.
        let exit = Exit::Signal(Signal(match error.reason {
            Refusal::Errno(Errno::CpuLayoutError) => 65,
            Refusal::Errno(Errno::CredentialRevoked) => 39,
            _ => 64,
        }));
        self.outbox.emit(NodeEvent::LaunchRefused {
            key,
            error: Box::new(error.clone()),
        });
        if let Some(client) = payload.step.client {
            self.outbox
                .to_client(client, ClientMessage::LaunchFailed { node, error });
        }
        self.outbox.to_job(
            key.run,
            JobMessage::StepDone {
                step: key.step,
                node,
                state: StepState::Cancelled,
                exit,
            },
        );
    }
}
