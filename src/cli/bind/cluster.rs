//! A cluster in virtual time, on which `bind` runs the same `sbatch` and `srun` as a script would.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use indexmap::IndexSet;

use super::host::Process;
use super::placed::{Failure, Placed};
use crate::base::{Calendar, Env, Exit, JobId, StepId, Time};
use crate::commands::submit::TaskLaunch;
use crate::commands::{self, Context};
use crate::config::Config;
use crate::engine::{Driver, Engine, Link, Observer, Setup};
use crate::placement::step::Shortage;
use crate::protocol::event::{Event, JobEvent, StepEvent};
use crate::protocol::{Effect, Payload, StepMessage};
use crate::records::{Run, Step};
use crate::request::{self, Command, Options};
use crate::script::HOME;
use crate::why;

/// What `srun` is given to run if its options name nothing.
const PROGRAM: &str = "program";
/// How long a job may wait behind earlier ones. It leaves time for backfill and for preemption.
const LONGEST_WAIT: Duration = Duration::from_secs(3600);

/// What the tasks of a step do once they have started.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Tasks {
    #[default]
    KeepRunning,
    Finish,
}

/// What the command in hand has brought about so far.
#[derive(Default)]
struct Progress {
    job: Option<JobId>,
    script: Option<Payload>,
    step: Option<Arc<Step>>,
    shortage: Option<Shortage>,
    step_has_ended: bool,
}

/// What the engine has reported.
#[derive(Default)]
struct Log {
    progress: Progress,
    warnings: IndexSet<String>,
}

impl Log {
    fn note_options(&mut self, command: Command, options: &Options) {
        for notice in &options.notices {
            self.warnings
                .insert(format!("{}: {notice}", command.name()));
        }
    }
}

impl Observer for Log {
    fn observe(&mut self, _: Time, event: &Event) {
        match event {
            Event::Job(JobEvent::Submitted { job, spec, .. }) => {
                self.progress.job = Some(*job);
                let command = match spec.script {
                    Some(_) => Command::Sbatch,
                    None => Command::Srun,
                };
                self.note_options(command, &spec.options);
            }
            Event::Step(StepEvent::Started(step)) => {
                if let Some(spec) = &step.spec {
                    self.progress.step = Some(step.clone());
                    self.note_options(Command::Srun, &spec.options);
                }
            }
            Event::Step(StepEvent::Waiting { spec, shortage, .. }) => {
                // With `--immediate`, srun is about to give up and say so itself.
                if spec.options.immediate.is_none() {
                    self.progress.shortage = Some(*shortage);
                }
                self.note_options(Command::Srun, &spec.options);
            }
            Event::Step(StepEvent::Ended { run, step, .. }) => {
                let own = self.progress.step.as_ref();
                self.progress.step_has_ended |=
                    own.is_some_and(|own| own.run.id == *run && own.id == *step);
            }
            Event::Warning(warning) => {
                self.warnings.insert(warning.clone());
            }
            Event::Doubt(doubt) => {
                self.warnings.insert(doubt.to_string());
            }
            _ => {}
        }
    }
}

/// Stands for tasks that do nothing, and that any fatal signal ends.
struct IdleDriver {
    log: Rc<RefCell<Log>>,
    tasks: Rc<Cell<Tasks>>,
}

impl Driver for IdleDriver {
    fn apply(&mut self, effect: Effect, link: &Link) {
        let end = |key, exit| link.to_step(key, StepMessage::TasksEnded { ranks: None, exit });
        match effect {
            Effect::Start(payload) if payload.step.id == StepId::Batch => {
                // Of an array, the task that starts first stands for all.
                let progress = &mut self.log.borrow_mut().progress;
                if progress.job == Some(submitted_id(&payload.step.run)) {
                    progress.script.get_or_insert(payload);
                }
            }
            Effect::Start(payload)
                if payload.step.spec.is_some() && self.tasks.get() == Tasks::Finish =>
            {
                end(payload.key(), Exit::SUCCESS);
            }
            Effect::Signal { key, signal, .. }
                if signal.is_fatal() && key.step != StepId::Extern =>
            {
                end(key, Exit::Signal(signal));
            }
            _ => {}
        }
    }
}

/// The id that `sbatch` printed for a run's job.
fn submitted_id(run: &Run) -> JobId {
    run.array.map_or(run.id.job, |array| array.id)
}

pub struct Cluster {
    engine: Engine,
    config: Arc<Config>,
    log: Rc<RefCell<Log>>,
    tasks: Rc<Cell<Tasks>>,
    last_pid: u32,
    running_steps: u32,
    /// The clock stops here, so that the jobs that have started are still running.
    horizon: Option<Time>,
}

impl Cluster {
    pub fn new(config: &Arc<Config>) -> Self {
        let log = Rc::new(RefCell::new(Log::default()));
        let tasks = Rc::new(Cell::new(Tasks::default()));
        let setup = Setup {
            config: config.clone(),
            calendar: Calendar::default(),
            seed: 0,
            accounting: true,
        };
        let driver = IdleDriver {
            log: log.clone(),
            tasks: tasks.clone(),
        };
        let mut engine = Engine::new(setup, Box::new(driver));
        let observer = log.clone();
        engine.observe(move |time: Time, event: &Event| observer.borrow_mut().observe(time, event));
        Self {
            engine,
            config: config.clone(),
            log,
            tasks,
            last_pid: 0,
            running_steps: 0,
            horizon: None,
        }
    }

    pub fn warnings(&self) -> Vec<String> {
        self.log.borrow().warnings.iter().cloned().collect()
    }

    /// Submits a job, waits until its script starts, and gives the variables that the script finds.
    pub fn sbatch(&mut self, args: Vec<String>) -> Result<Env, Failure> {
        let process = self.start(Command::Sbatch, args, Env::new());
        self.run_until(|progress| {
            let is_refused = progress.job.is_none() && process.status.get().is_some();
            is_refused || progress.script.is_some()
        });
        let progress = std::mem::take(&mut self.log.borrow_mut().progress);
        let Some(script) = progress.script else {
            return Err(match progress.job {
                Some(job) => self.why_not_started(job),
                None => Failure::Refused(process.printed()),
            });
        };
        self.keep_running(&script.step.run);
        let task = TaskLaunch::of(&script, self.engine.link()).pop();
        Ok(task.map(|task| task.env).unwrap_or_default())
    }

    /// Runs `srun` until its step is placed. With no job in `env`, it makes a job of its own.
    pub fn srun(&mut self, args: Vec<String>, env: &Env, tasks: Tasks) -> Result<Placed, Failure> {
        let args = self.with_program(args, env);
        self.tasks.set(tasks);
        let process = self.start(Command::Srun, args, env.clone());
        self.run_until(|progress| match (&progress.step, tasks) {
            (Some(_), Tasks::KeepRunning) => true,
            (Some(_), Tasks::Finish) => progress.step_has_ended,
            (None, _) => progress.shortage.is_some() || process.status.get().is_some(),
        });
        let progress = std::mem::take(&mut self.log.borrow_mut().progress);
        let is_alone = self.running_steps == 0;
        if let Some(step) = &progress.step
            && let (Some(spec), Some(layout)) = (&step.spec, &step.layout)
        {
            self.running_steps += u32::from(tasks == Tasks::KeepRunning);
            let placed = Placed {
                config: self.config.clone(),
                job: step.run.clone(),
                shape: spec.options.shape.clone(),
                layout: layout.clone(),
                alone: is_alone,
            };
            return placed.launched();
        }
        Err(match (progress.shortage, progress.job) {
            (Some(shortage), _) if is_alone => Failure::step_never_fits(shortage),
            (Some(shortage), _) => Failure::step_waits_for_others(shortage),
            (None, Some(job)) if process.status.get().is_none() => self.why_not_started(job),
            (None, _) => Failure::Refused(process.printed()),
        })
    }

    fn with_program(&mut self, mut args: Vec<String>, env: &Env) -> Vec<String> {
        // Options that cannot be read go to srun as they are, and it says what is wrong.
        let Ok(options) = request::parse(Command::Srun, &args, env, &self.config) else {
            return args;
        };
        if options.operands.is_empty() {
            args.push(PROGRAM.into());
        } else if !options.srun.multi_prog {
            self.log.borrow_mut().warnings.insert(format!(
                "`{}` is taken for the program of srun, not for options",
                options.operands.join(" ")
            ));
        }
        args
    }

    fn start(&mut self, command: Command, args: Vec<String>, env: Env) -> Rc<Process> {
        self.last_pid += 1;
        let process = Rc::new(Process::default());
        let context = Context {
            link: self.engine.link().clone(),
            host: process.clone(),
            env,
            cwd: HOME.into(),
            user: Arc::default(),
            hostname: "login".into(),
            pid: self.last_pid,
            umask: 0o022,
        };
        let running = commands::run(command.name(), args, context);
        let own = process.clone();
        self.engine
            .link()
            .spawn(async move { own.status.set(Some(running.await)) });
        process
    }

    fn run_until(&mut self, is_done: impl Fn(&Progress) -> bool) {
        self.engine.settle();
        while !is_done(&self.log.borrow().progress) && self.may_go_on() {
            self.engine.step();
        }
    }

    fn may_go_on(&self) -> bool {
        let is_in_time = |due| self.horizon.is_none_or(|horizon| due < horizon);
        !self.engine.is_finished() && self.engine.next_due().is_some_and(is_in_time)
    }

    /// From now on, the clock stops short of this run's time limit.
    fn keep_running(&mut self, run: &Run) {
        let limit = run.time_limit.finite().unwrap_or(LONGEST_WAIT);
        let end = run.start + limit.min(LONGEST_WAIT);
        self.horizon = Some(self.horizon.map_or(end, |horizon| horizon.min(end)));
    }

    fn why_not_started(&self, job: JobId) -> Failure {
        let reasons = why::explain(&self.engine.records(), self.engine.now(), &job.to_string());
        Failure::job_does_not_start(&reasons.unwrap_or_default())
    }
}
