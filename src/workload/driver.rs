//! The processes of generated jobs: a timer for the tasks of each step on each node, and a task for each script.

use std::sync::Arc;
use std::time::Duration;

use rustc_hash::FxHashMap;

use super::spec;
use crate::base::{Errno, Exit, InputError, PartitionId, Signal, StepId};
use crate::commands::submit::TaskLaunch;
use crate::engine::{Driver, Link, Port, TaskId};
use crate::placement::step::NotPlaced;
use crate::protocol::event::Event;
use crate::protocol::{
    ClientMessage, ControllerMessage, Effect, JobMessage, Kill, KillScope, Message, Payload, Reach,
    Request, StepKey, StepMessage, TimerId,
};
use crate::records::{JobSpec, Step, StepSpec, Work};
use crate::request::Shape;

const SRUN_FAILED: Exit = Exit::Code(1);

/// Runs the payloads of generated jobs, and leaves all others to the driver that it wraps.
///
/// Work that is to end by a signal is cancelled by its user when its time is up.
pub struct WorkDriver<D> {
    inner: D,
    /// Each stays until it is killed or discarded.
    processes: FxHashMap<StepKey, Process>,
    /// By the address of the job's spec, which the entry keeps from being reused.
    steps_of_jobs: FxHashMap<(*const JobSpec, Place), (Arc<JobSpec>, Srun)>,
    /// Like jobs of different users share their steps' spec, and so their placement.
    steps_of_shapes: FxHashMap<(Shape, Vec<String>, Place), Srun>,
}

/// A job's partition and number of nodes, which its steps inherit.
type Place = (PartitionId, usize);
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
            Effect::Discard { key, .. } if self.kill(key, link).is_some() => {}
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
        let (processes, steps_of_jobs, steps_of_shapes) = Default::default();
        Self {
            inner,
            processes,
            steps_of_jobs,
            steps_of_shapes,
        }
    }

    fn start(&mut self, payload: &Payload, work: Work, link: &Link) {
        let (key, job) = (payload.key(), &payload.step.run.spec);
        let end = match work.exit {
            Exit::Signal(_) if payload.place == 0 => End::CancelledBy(job.user.uid),
            Exit::Signal(_) => End::Killed,
            exit => End::Exit(exit),
        };
        let process = if key.step == StepId::Batch && work.steps > 0 {
            match self.step_spec(payload, link) {
                Ok(spec) => Process::Script(
                    link.spawn(
                        Script {
                            link: link.clone(),
                            port: link.port(),
                            key,
                            spec,
                        }
                        .run(work),
                    ),
                ),
                Err(error) => run_for(
                    Duration::ZERO,
                    key,
                    End::Exit(give_up(&error.cause, link)),
                    link,
                ),
            }
        } else {
            run_for(work.duration, key, end, link)
        };
        self.processes.insert(key, process);
    }

    /// The `srun` reads the real environment of a script, but only of the first among like jobs.
    fn step_spec(&mut self, payload: &Payload, link: &Link) -> Srun {
        let run = &payload.step.run;
        let (job, place) = (&run.spec, (run.partition, run.nodes.len()));
        let make = || {
            let env = TaskLaunch::of(payload, link)
                .pop()
                .map(|script| script.env)
                .unwrap_or_default();
            spec::step(job, &env, link.config()).map(Arc::new)
        };
        let of_shape = || {
            let shape = (job.options.shape.clone(), job.arguments.clone(), place);
            (
                job.clone(),
                self.steps_of_shapes
                    .entry(shape)
                    .or_insert_with(make)
                    .clone(),
            )
        };
        self.steps_of_jobs
            .entry((Arc::as_ptr(job), place))
            .or_insert_with(of_shape)
            .1
            .clone()
    }

    fn signal(&mut self, key: StepKey, signal: Signal, reach: Reach, link: &Link) {
        if signal.is_fatal() {
            match reach {
                Reach::Rank(rank) if key.step != StepId::Batch => {
                    link.send(ended(key, Some(vec![rank]), Exit::Signal(signal)));
                }
                _ if self.kill(key, link) == Some(true) => {
                    link.send(ended(key, None, Exit::Signal(signal)))
                }
                _ => {}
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

    /// Whether the process was still alive, if it is one of this driver's.
    fn kill(&mut self, key: StepKey, link: &Link) -> Option<bool> {
        Some(match self.processes.remove(&key)? {
            Process::Script(task) => {
                link.abort(task);
                true
            }
            Process::Running(timer, end) => {
                let alive = link.is_set(timer) || matches!(end, End::CancelledBy(_));
                link.cancel(timer);
                alive
            }
            Process::Stopped(..) | Process::Endless => true,
        })
    }
}

fn ended(key: StepKey, ranks: Option<Vec<u32>>, exit: Exit) -> Message {
    Message::Step(key, StepMessage::TasksEnded { ranks, exit })
}

fn run_for(duration: Duration, key: StepKey, end: End, link: &Link) -> Process {
    let message = match end {
        End::Exit(exit) => ended(key, None, exit),
        End::Killed => return Process::Endless,
        End::CancelledBy(uid) => {
            let job = key.run.job.into();
            let kill = Kill {
                job,
                raw_id: true,
                step: None,
                signal: None,
                scope: KillScope::Steps,
                uid,
            };
            Message::Controller(ControllerMessage::Request(
                None,
                Request::Kill(Box::new(kill)),
            ))
        }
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
        let mut exit = Exit::SUCCESS;
        for number in 1..=work.steps {
            exit = self
                .srun(if number < work.steps {
                    Work {
                        duration: share,
                        ..Work::default()
                    }
                } else {
                    last
                })
                .await;
            if exit != Exit::SUCCESS {
                break;
            }
        }
        self.link
            .send(ended(self.key, None, Exit::Code(exit.shell_status())));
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
                    return give_up(&error.to_string(), &self.link);
                }
                ClientMessage::TryAgain if std::mem::take(&mut is_busy) => create(),
                ClientMessage::LaunchFailed { error, .. } => {
                    return give_up(&error.to_string(), &self.link);
                }
                ClientMessage::StepLeft(exit) => return exit,
                _ => {}
            }
        }
    }
}

/// A generated job has no output file, so what its `srun` would say is a warning.
fn give_up(reason: &str, link: &Link) -> Exit {
    link.emit(Event::Warning(format!(
        "the srun of a generated job failed: {reason}"
    )));
    SRUN_FAILED
}
