//! `slurmd`: runs prologs, starts steps, and sees a job off its node.

mod ending;
mod starting;
#[cfg(test)]
mod tests;

use std::collections::VecDeque;
use std::sync::Arc;

use smallvec::SmallVec;

use crate::base::{Bits, NodeId, RunId, Signal, StepId, Time};
use crate::protocol::fault::Subject;
use crate::protocol::{
    Cause, ControllerMessage, Hardware, Health, Message, NodeMessage, NodeTimer, Outbox, Payload,
    Reach, Registration, StepKey, StepMessage, Target,
};
use crate::records::Step;

/// SIGABRT, which a program gets when its GPU fails under it.
const ABORT: Signal = Signal(6);

pub struct NodeActor {
    id: NodeId,
    outbox: Outbox,
    jobs: SmallVec<[JobOnNode; 1]>,
    /// Jobs that it has lately seen off, and when. Their credentials stay revoked.
    revoked: VecDeque<(RunId, Time)>,
    boot: Time,
    lost_gpus: Bits,
}

/// A job's presence on this node.
struct JobOnNode {
    run: RunId,
    prolog: Prolog,
    /// The job's actor has asked for the prolog, and awaits its end.
    awaited: bool,
    /// The steps that wait for the prolog.
    queued: Vec<Payload>,
    /// In order of their start.
    steps: SmallVec<[Payload; 3]>,
    suspended: bool,
    ending: Option<ending::Ending>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Prolog {
    RunningSince(Time),
    Done,
    Failed,
}

impl JobOnNode {
    fn new(run: RunId, prolog: Prolog) -> Self {
        Self {
            run,
            prolog,
            awaited: false,
            queued: Vec::new(),
            steps: SmallVec::new(),
            suspended: false,
            ending: None,
        }
    }
}

impl NodeActor {
    pub fn new(id: NodeId, outbox: Outbox) -> Self {
        Self {
            id,
            outbox,
            jobs: SmallVec::new(),
            revoked: VecDeque::new(),
            boot: Time::ZERO,
            lost_gpus: Bits::new(),
        }
    }

    fn find(&self, run: RunId) -> Option<usize> {
        self.jobs.iter().position(|job| job.run == run)
    }

    fn set_timer(&self, due: Time, run: RunId, timer: NodeTimer) {
        let message = Message::Node(self.id, NodeMessage::Timer(run, timer));
        self.outbox.send_at(due, message);
    }

    fn subject(&self, run: RunId) -> Subject {
        Subject {
            job: Some(run.job),
            ..self.id.into()
        }
    }

    fn tell(&self, step: &Step, message: StepMessage) {
        self.outbox.to_step(StepKey::of(step, self.id), message);
    }

    fn steps_of(&self, run: RunId) -> impl Iterator<Item = &Arc<Step>> {
        self.jobs
            .iter()
            .filter(move |job| job.run == run)
            .flat_map(|job| &job.steps)
            .map(|payload| &payload.step)
    }

    fn signal(&self, run: RunId, target: Target, signal: Signal, cause: Option<Cause>) {
        let is_meant = |step: StepId| match target {
            Target::Step(wanted) | Target::TasksOf(wanted) => step == wanted,
            Target::Steps => !matches!(step, StepId::Batch | StepId::Extern),
            Target::BatchShell => step == StepId::Batch,
            Target::Full => step != StepId::Extern,
        };
        let reach = match target {
            Target::BatchShell => Reach::Tasks,
            _ => Reach::All,
        };
        let message = match target {
            Target::TasksOf(_) => StepMessage::KillTasks { rank: None, signal },
            _ => StepMessage::Signal {
                signal,
                reach,
                cause,
            },
        };
        for step in self.steps_of(run).filter(|step| is_meant(step.id)) {
            self.tell(step, message.clone());
        }
    }

    fn suspend(&mut self, run: RunId) {
        if let Some(index) = self.find(run) {
            self.jobs[index].suspended = true;
        }
        self.tell_steps_with_tasks(run, &StepMessage::Suspend);
    }

    fn resume(&mut self, run: RunId) {
        if let Some(index) = self.find(run) {
            self.jobs[index].suspended = false;
        }
        self.tell_steps_with_tasks(run, &StepMessage::Resume);
    }

    fn tell_steps_with_tasks(&self, run: RunId, message: &StepMessage) {
        for step in self.steps_of(run).filter(|step| step.id != StepId::Extern) {
            self.tell(step, message.clone());
        }
    }

    fn register(&self) {
        let runs = self
            .jobs
            .iter()
            .filter(|job| job.ending.is_none())
            .map(|job| job.run)
            .collect();
        let registration = Registration {
            node: self.id,
            boot: self.boot,
            runs,
            lost_gpus: self.lost_gpus.clone(),
        };
        let health = Health::Registration(Box::new(registration));
        self.outbox.to_controller(ControllerMessage::Health(health));
    }

    fn on_hardware(&mut self, event: Hardware) {
        match event {
            Hardware::Crash => return self.crash(),
            Hardware::Boot => {
                // The controller tells a reboot by a later time of boot.
                let later = Time::from_micros(self.boot.micros() + 1);
                self.boot = self.outbox.now().max(later);
            }
            Hardware::LoseGpu(gpu) => {
                self.lost_gpus.insert(gpu);
                for job in &self.jobs {
                    self.abort_users_of(gpu, job);
                }
            }
            Hardware::RegainGpu(gpu) => self.lost_gpus.remove(gpu),
        }
        self.register();
    }

    fn crash(&mut self) {
        for job in std::mem::take(&mut self.jobs) {
            for payload in &job.steps {
                self.tell(&payload.step, StepMessage::NodeCrashed);
            }
        }
    }

    /// A script counts as using a GPU only while it runs no step on it.
    fn abort_users_of(&self, gpu: u32, job: &JobOnNode) {
        let mut users: Vec<&Step> = job
            .steps
            .iter()
            .filter(|payload| payload.layout().is_some_and(|it| it.gpus.contains(gpu)))
            .map(|payload| &*payload.step)
            .collect();
        if users.iter().any(|step| step.id != StepId::Batch) {
            users.retain(|step| step.id != StepId::Batch);
        }
        for step in users {
            self.tell(
                step,
                StepMessage::KillTasks {
                    rank: None,
                    signal: ABORT,
                },
            );
        }
    }

    fn on_timer(&mut self, run: RunId, timer: NodeTimer) {
        let Some(index) = self.find(run) else { return };
        // The job may have come back since a crash, with a timer of its former stay still set.
        let is_ending = self.jobs[index].ending.is_some();
        match timer {
            NodeTimer::PrologEnded => self.end_prolog(index),
            NodeTimer::Poll if is_ending => self.run_epilog(index),
            NodeTimer::EpilogEnded if is_ending => self.end_epilog(index),
            NodeTimer::Poll | NodeTimer::EpilogEnded => {}
        }
    }

    pub fn handle(&mut self, message: NodeMessage) {
        match message {
            NodeMessage::Prolog {
                run,
                extern_step,
                place,
            } => {
                self.on_prolog(run.id, extern_step.map(|step| Payload { step, place }));
            }
            NodeMessage::Launch { step, place } => self.on_launch(Payload { step, place }),
            NodeMessage::Signal {
                run,
                target,
                signal,
                cause,
            } => self.signal(run, target, signal, cause),
            NodeMessage::EndStep { run, step, cause } => {
                self.end_steps(run, cause, self.outbox.now(), |id| id == step)
            }
            NodeMessage::Suspend(run) => self.suspend(run),
            NodeMessage::Resume(run) => self.resume(run),
            NodeMessage::Terminate { run, cause } => self.on_terminate(run, cause),
            NodeMessage::StepGone { run, step, thawed } => self.on_step_gone(run, step, thawed),
            NodeMessage::Ping => self.register(),
            NodeMessage::Timer(run, timer) => self.on_timer(run, timer),
            NodeMessage::Hardware(event) => self.on_hardware(event),
        }
    }
}
