//! The processes of generated jobs: a timer for the tasks of each step on each node, and a task for each script.

use std::sync::Arc;
use std::time::Duration;

use rustc_hash::FxHashMap;

use super::spec::{self, CANCELLED};
use crate::base::{Doubt, Errno, Exit, InputError, PartitionId, Signal, StepId};
use crate::commands::submit::TaskLaunch;
use crate::engine::{Driver, Link, Port, TaskId};
use crate::placement::step::NotPlaced;
use crate::protocol::event::Event;
use crate::protocol::{
    ClientMessage, Effect, JobMessage, Message, Payload, Reach, StepKey, StepMessage, TimerId,
};
use crate::records::{Step, StepSpec, TemplateId, Work};
use crate::request::Shape;

const SRUN_FAILED: Exit = Exit::Code(1);

/// Runs the payloads of generated jobs, and leaves all others to the driver that it wraps.
pub struct WorkDriver<D> {
    inner: D,
    /// Each stays until it is killed or discarded.
    processes: FxHashMap<StepKey, Process>,
    steps_of_templates: FxHashMap<(TemplateId, Allocation), Srun>,
    /// Like jobs of different users share their steps' spec, and so their placement.
    steps_of_shapes: FxHashMap<(Shape, Vec<String>, Allocation), Srun>,
}

/// A job's partition and number of nodes, which its steps inherit.
type Allocation = (PartitionId, usize);
type Srun = Result<Arc<StepSpec>, InputError>;

enum Process {
    /// A batch script that runs steps.
    Script(TaskId),
    Running(TimerId, End),
    Stopped(Duration, End),
    Endless,
}

#[derive(Clone, Copy)]
enum End {
    Exit(Exit),
    CancelledBy(u32),
    /// It runs on until the cancellation from its step's first node arrives.
    Killed,
}

impl<D: Driver> Driver for WorkDriver<D> {
    fn apply(&mut self, effect: Effect, link: &Link) {
        match effect {
            Effect::Start(ref payload) => match work_of(&payload.step) {
                Some(work) => self.start(payload, work, link),
                None => self.inner.apply(effect, link),
            },
            Effect::Signal { key, signal, reach } if self.processes.contains_key(&key) => {
                self.signal(key, signal, reach, link);
            }
            Effect::Discard { key, .. } if self.processes.contains_key(&key) => {
                self.kill(key, link);
            }
            _ => self.inner.apply(effect, link),
        }
    }
}

fn work_of(step: &Step) -> Option<Work> {
    match step.id {
        StepId::Batch => step.run.work,
        StepId::Numbered(_) => step.work,
        StepId::Extern | StepId::Interactive => None,
    }
}

impl<D> WorkDriver<D> {
    pub fn new(inner: D) -> Self {
        Self {
            inner,
            processes: FxHashMap::default(),
            steps_of_templates: FxHashMap::default(),
            steps_of_shapes: FxHashMap::default(),
        }
    }

    fn start(&mut self, payload: &Payload, work: Work, link: &Link) {
        let key = payload.key();
        let job = &payload.step.run.spec;
        let end = match work.exit {
            CANCELLED if payload.place == 0 => End::CancelledBy(job.user.uid),
            CANCELLED => End::Killed,
            exit => End::Exit(exit),
        };
        let process = if key.step == StepId::Batch && work.steps > 0 {
            match self.step_spec(payload, link) {
                Ok(spec) => {
                    let script = Script {
                        link: link.clone(),
                        port: link.port(),
                        key,
                        spec,
                    };
                    Process::Script(link.spawn(script.run(work)))
                }
                Err(error) => {
                    let end = End::Exit(refused(&error.cause, link));
                    run_for(Duration::ZERO, key, end, link)
                }
            }
        } else {
            run_for(work.duration, key, end, link)
        };
        self.processes.insert(key, process);
    }

    /// The `srun` reads the real environment of a script, but only of the first among like jobs.
    fn step_spec(&mut self, payload: &Payload, link: &Link) -> Srun {
        let run = &payload.step.run;
        let job = &run.spec;
        let allocation = (run.partition, run.nodes.len());
        let template = job.template.map(|template| (template, allocation));
        if let Some(srun) = template.and_then(|key| self.steps_of_templates.get(&key)) {
            return srun.clone();
        }
        let make = || {
            let script = TaskLaunch::of(payload, link).pop();
            let env = script.map(|script| script.env).unwrap_or_default();
            let step = spec::step(job, &env, link.config())?;
            for doubt in step.options.doubts() {
                link.emit(Event::Doubt(doubt));
            }
            Ok(Arc::new(step))
        };
        let shape = (job.options.shape.clone(), job.arguments.clone(), allocation);
        let srun = self.steps_of_shapes.entry(shape).or_insert_with(make);
        if let Some(key) = template {
            self.steps_of_templates.insert(key, srun.clone());
        }
        srun.clone()
    }

    fn signal(&mut self, key: StepKey, signal: Signal, reach: Reach, link: &Link) {
        if signal.is_fatal() {
            if let Reach::Rank(rank) = reach
                && key.step != StepId::Batch
            {
                link.send(ended(key, Some(vec![rank]), Exit::Signal(signal)));
            } else if self.kill(key, link) {
                link.send(ended(key, None, Exit::Signal(signal)));
            }
            return;
        }
        let Some(process) = self.processes.get_mut(&key) else {
            return;
        };
        match (signal, &*process) {
            (Signal::STOP | Signal::TSTP, &Process::Running(timer, end)) if link.is_set(timer) => {
                link.cancel(timer);
                *process = Process::Stopped(timer.due - link.now(), end);
            }
            (Signal::CONT, &Process::Stopped(left, end)) => {
                *process = run_for(left, key, end, link)
            }
            _ => {}
        }
    }

    /// Returns whether the process was still alive.
    fn kill(&mut self, key: StepKey, link: &Link) -> bool {
        match self.processes.remove(&key) {
            Some(Process::Script(task)) => {
                link.abort(task);
                true
            }
            Some(Process::Running(timer, end)) => {
                let alive = link.is_set(timer) || matches!(end, End::CancelledBy(_));
                link.cancel(timer);
                alive
            }
            Some(Process::Stopped(..) | Process::Endless) => true,
            None => false,
        }
    }
}

fn ended(key: StepKey, ranks: Option<Vec<u32>>, exit: Exit) -> Message {
    Message::Step(key, StepMessage::TasksEnded { ranks, exit })
}

fn run_for(duration: Duration, key: StepKey, end: End, link: &Link) -> Process {
    let message = match end {
        End::Exit(exit) => ended(key, None, exit),
        End::Killed => return Process::Endless,
        End::CancelledBy(uid) => spec::cancellation(key.run.job, uid),
    };
    Process::Running(link.send_after(duration, message), end)
}

/// A batch script of `srun` lines under `set -e`.
struct Script {
    link: Link,
    port: Port,
    key: StepKey,
    spec: Arc<StepSpec>,
}

impl Script {
    async fn run(self, work: Work) {
        let share = Duration::from_micros(work.duration.as_micros() as u64 / u64::from(work.steps));
        let last = Work {
            duration: work.duration - share * (work.steps - 1),
            steps: 0,
            exit: work.exit,
        };
        let earlier = Work {
            duration: share,
            ..Work::default()
        };
        let mut exit = Exit::SUCCESS;
        for number in 1..=work.steps {
            let step = if number < work.steps { earlier } else { last };
            exit = self.srun(step).await;
            if exit != Exit::SUCCESS {
                break;
            }
        }
        // Only a job that is meant to die of a signal passes its step's on.
        if exit != work.exit || exit == CANCELLED {
            exit = Exit::Code(exit.shell_status());
        }
        self.link.send(ended(self.key, None, exit));
    }

    async fn srun(&self, work: Work) -> Exit {
        let create = || {
            let message = JobMessage::CreateStep {
                client: self.port.id(),
                spec: self.spec.clone(),
                work: Some(work),
            };
            self.link.to_job(self.key.run, message);
        };
        create();
        let mut is_busy = false;
        loop {
            match self.port.receive().await {
                ClientMessage::StepCreated(step) => self.link.launch(&step),
                ClientMessage::StepNotCreated(NotPlaced::Busy(_)) => is_busy = true,
                ClientMessage::StepNotCreated(NotPlaced::Refused(error))
                    if error.is(Errno::AlreadyDone) =>
                {
                    return SRUN_FAILED;
                }
                ClientMessage::StepNotCreated(
                    NotPlaced::Refused(error) | NotPlaced::Invalid(error),
                ) => {
                    return refused(&error, &self.link);
                }
                ClientMessage::TryAgain if is_busy => {
                    is_busy = false;
                    create();
                }
                // Only a fault brings this about. A generated job has no output file to say it in.
                ClientMessage::LaunchFailed { error, .. } => {
                    let text = format!("the srun of a generated job failed: {error}");
                    self.link.emit(Event::Warning(text));
                    return SRUN_FAILED;
                }
                ClientMessage::StepLeft(exit) => return exit,
                _ => {}
            }
        }
    }
}

/// The job ends at once, so the cluster does not get the load that was asked for.
fn refused(reason: &impl std::fmt::Display, link: &Link) -> Exit {
    link.emit(Event::Doubt(Doubt::new(
        format!("the srun of a generated job was refused ({reason}), so such jobs end early"),
        "give `srun` options that fit the job, or run no steps",
    )));
    SRUN_FAILED
}
