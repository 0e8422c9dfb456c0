//! `slurmd`: runs prologs, starts steps, and sees a job off its node.

mod ending;
mod starting;

use std::collections::VecDeque;
use std::sync::Arc;

use smallvec::SmallVec;

use crate::base::{Bits, NodeId, RunId, Signal, StepId, Time};
use crate::protocol::fault::Subject;
use crate::protocol::{
    Cause, ControllerMessage, Health, Machine, NodeMessage, NodeTimer, Outbox, Payload, Reach,
    Registration, StepKey, StepMessage, Target,
};
use crate::records::Step;

/// What a program gets when its GPU fails under it.
const ABORT: Signal = Signal(6);

pub struct NodeActor {
    id: NodeId,
    outbox: Outbox,
    jobs: SmallVec<[Job; 1]>,
    /// Jobs that it has lately seen off, and when. Their credentials stay revoked.
    revoked: VecDeque<(RunId, Time)>,
    boot: Time,
    lost_gpus: Bits,
}

/// A job's presence on this node.
struct Job {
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

impl Job {
    fn new(run: RunId, prolog: Prolog) -> Self {
        let (queued, steps) = Default::default();
        Self {
            run,
            prolog,
            awaited: false,
            queued,
            steps,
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

    fn subject(&self, run: RunId) -> Subject {
        Subject {
            node: Some(self.id),
            job: Some(run.job),
            ..Subject::default()
        }
    }

    fn tell(&self, step: &Step, message: StepMessage) {
        self.outbox.to_step(
            StepKey {
                run: step.run.id,
                step: step.id,
                node: self.id,
            },
            message,
        );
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
        let reach = if target == Target::BatchShell {
            Reach::Tasks
        } else {
            Reach::All
        };
        for step in self.steps_of(run).filter(|step| is_meant(step.id)) {
            self.tell(
                step,
                match target {
                    Target::TasksOf(_) => StepMessage::Strike {
                        rank: None,
                        signal,
                        out_of_memory: false,
                    },
                    _ => StepMessage::Signal {
                        signal,
                        reach,
                        cause,
                    },
                },
            );
        }
    }

    fn set_suspended(&mut self, run: RunId, suspended: bool) {
        self.find(run)
            .into_iter()
            .for_each(|index| self.jobs[index].suspended = suspended);
        for step in self.steps_of(run).filter(|step| step.id != StepId::Extern) {
            self.tell(
                step,
                if suspended {
                    StepMessage::Suspend
                } else {
                    StepMessage::Resume
                },
            );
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
        self.outbox
            .to_controller(ControllerMessage::Health(Health::Registration(Box::new(
                registration,
            ))));
    }

    fn suffer(&mut self, event: Machine) {
        match event {
            Machine::Crash => {
                let jobs = std::mem::take(&mut self.jobs);
                jobs.iter()
                    .flat_map(|job| &job.steps)
                    .for_each(|it| self.tell(&it.step, StepMessage::Vanish));
                return;
            }
            // The controller tells a reboot by a later time of boot.
            Machine::Boot => {
                self.boot = self
                    .outbox
                    .now()
                    .max(Time::from_micros(self.boot.micros() + 1))
            }
            Machine::LoseGpu(gpu) => {
                self.lost_gpus.insert(gpu);
                self.jobs
                    .iter()
                    .for_each(|job| self.abort_users_of(gpu, job));
            }
            Machine::RegainGpu(gpu) => self.lost_gpus.remove(gpu),
        }
        self.register();
    }

    /// A script counts as using a GPU only while it runs no step on it.
    fn abort_users_of(&self, gpu: u32, job: &Job) {
        let users = || {
            job.steps
                .iter()
                .filter(|it| it.layout().is_some_and(|layout| layout.gpus.contains(gpu)))
        };
        let has_step = users().any(|user| user.step.id != StepId::Batch);
        for user in users().filter(|user| user.step.id != StepId::Batch || !has_step) {
            self.tell(
                &user.step,
                StepMessage::Strike {
                    rank: None,
                    signal: ABORT,
                    out_of_memory: false,
                },
            );
        }
    }

    fn on_timer(&mut self, run: RunId, timer: NodeTimer) {
        let Some(index) = self.find(run) else { return };
        match timer {
            NodeTimer::PrologEnded => self.end_prolog(index),
            // The job may have come back since a crash, with a timer of its former stay still set.
            _ if self.jobs[index].ending.is_none() => {}
            NodeTimer::Poll => self.run_epilog(index),
            NodeTimer::EpilogEnded => self.end_epilog(index),
        }
    }
}

impl actix::Actor for NodeActor {
    type Context = actix::Context<Self>;
}

impl actix::Handler<NodeMessage> for NodeActor {
    type Result = ();

    fn handle(&mut self, message: NodeMessage, _: &mut Self::Context) {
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
            NodeMessage::Suspend(run) => self.set_suspended(run, true),
            NodeMessage::Resume(run) => self.set_suspended(run, false),
            NodeMessage::Terminate { run, cause } => self.on_terminate(run, cause),
            NodeMessage::StepGone { run, step, thawed } => self.on_step_gone(run, step, thawed),
            NodeMessage::Ping => self.register(),
            NodeMessage::Timer(run, timer) => self.on_timer(run, timer),
            NodeMessage::Machine(event) => self.suffer(event),
        }
    }
}
