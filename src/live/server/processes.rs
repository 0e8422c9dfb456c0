//! The driver of live mode: payloads are real processes.

use std::cell::RefCell;
use std::io::{self, Write};
use std::os::unix::net::UnixStream;
use std::rc::Rc;
use std::time::Duration;

use rustc_hash::FxHashMap;

use super::input::StepdId;
use super::pace::{Awaited, Pace};
use super::plan::{self, TaskPlanner};
use super::pool::{StepdHandle, StepdPool};
use super::session::{Session, Sessions};
use crate::base::{Exit, Signal, strerror};
use crate::commands::submit::{self, Program, Sink, TaskLaunch};
use crate::commands::{Host, Stream};
use crate::engine::{Driver, Link};
use crate::live::Folder;
use crate::live::message::{Attachment, FromStepd, Leftovers, Recipients, ToClient, ToStepd};
use crate::protocol::event::Event;
use crate::protocol::{Effect, Payload, Reach, StepKey, StepMessage};

/// How long a hurried clock waits for processes to get going, or to end on a signal that they may catch.
const START_OR_END: Duration = Duration::from_millis(250);
/// The same for SIGKILL, after which Slurm's next timer would drain the node.
const DEATH: Duration = Duration::from_secs(5);

/// A step's part on one node.
struct RunningStep {
    stepd: StepdHandle,
    /// The tasks that have not ended.
    running: usize,
}

pub(super) struct Processes {
    pub planner: TaskPlanner,
    pool: StepdPool,
    sessions: Sessions,
    max_tasks: usize,
    running: usize,
    steps: FxHashMap<StepKey, RunningStep>,
    awaited: Awaited,
    /// Ends of tasks, which the steps hear of once the clock no longer stands still.
    ends: Vec<(StepKey, StepMessage)>,
}

impl Driver for Rc<RefCell<Processes>> {
    fn apply(&mut self, effect: Effect, link: &Link) {
        let mut processes = self.borrow_mut();
        match effect {
            Effect::Start(payload) => processes.start(&payload, link),
            Effect::Signal { key, signal, reach } => processes.signal(key, signal, reach),
            Effect::Notice { key, line } => {
                if let Some(step) = processes.steps.get(&key) {
                    step.stepd.peer.send(&ToStepd::Notice(line), &[]);
                }
            }
            Effect::Discard { key, spares_srun } => {
                let leftovers = if spares_srun {
                    Leftovers::SpareSruns
                } else {
                    Leftovers::Kill
                };
                processes.discard(key, leftovers);
            }
        }
    }
}

impl Processes {
    pub fn new(folder: Folder, pool: StepdPool, sessions: Sessions, max_tasks: usize) -> Self {
        Self {
            planner: TaskPlanner::new(folder),
            pool,
            sessions,
            max_tasks,
            running: 0,
            steps: FxHashMap::default(),
            awaited: Awaited::default(),
            ends: Vec::new(),
        }
    }

    pub fn pace(&mut self) -> Pace {
        self.awaited.pace()
    }

    pub fn pass_on_ends(&mut self, link: &Link) {
        if !self.ends.is_empty() && !matches!(self.pace(), Pace::Still(_)) {
            for (key, end) in self.ends.drain(..) {
                link.to_step(key, end);
            }
        }
    }

    /// Returns when no process of any job is left.
    pub fn end_all(&mut self) {
        self.pool.stop();
    }

    pub fn hear(&mut self, id: StepdId, report: FromStepd, link: &Link) {
        match (report, self.pool.step_of(id)) {
            (FromStepd::Cleared, _) => self.pool.note_cleared(id),
            (FromStepd::TasksEnded { ranks, status }, Some(key)) => {
                self.note_ends(key, ranks, status.into())
            }
            (FromStepd::Reacted { signals }, Some(key)) => self.awaited.note_reaction(key, signals),
            (FromStepd::NotStarted(why), Some(key)) => {
                link.emit(Event::Warning(format!("job {} failed: {why}", key.run.job)));
            }
            // The report is of a step that is over.
            (_, None) => {}
        }
    }

    fn note_ends(&mut self, key: StepKey, ranks: Vec<u32>, exit: Exit) {
        let Some(step) = self.steps.get_mut(&key) else {
            return;
        };
        step.running -= ranks.len();
        self.running -= ranks.len();
        if step.running == 0 {
            self.awaited.forget(key);
        }
        let ranks = Some(ranks);
        self.ends
            .push((key, StepMessage::TasksEnded { ranks, exit }));
    }

    /// A stepd that was killed takes its tasks with it.
    pub fn note_gone(&mut self, id: StepdId) {
        if let Some(key) = self.pool.step_of(id)
            && self.discard(key, Leftovers::Kill) > 0
        {
            let exit = Exit::Signal(Signal::KILL);
            self.ends
                .push((key, StepMessage::TasksEnded { ranks: None, exit }));
        }
        self.pool.note_gone(id);
    }

    /// Returns how many tasks were still running.
    fn discard(&mut self, key: StepKey, leftovers: Leftovers) -> usize {
        self.awaited.forget(key);
        let Some(RunningStep { stepd, running }) = self.steps.remove(&key) else {
            return 0;
        };
        self.pool.take_back(stepd, leftovers);
        self.running -= running;
        running
    }

    fn signal(&mut self, key: StepKey, signal: Signal, reach: Reach) {
        let Some(RunningStep { stepd, running }) = self.steps.get(&key) else {
            return;
        };
        let recipients = match reach {
            Reach::All => Recipients::All,
            Reach::Tasks => Recipients::Tasks,
            Reach::Rank(rank) => Recipients::Rank(rank),
        };
        stepd.peer.send(&ToStepd::Signal(signal.0, recipients), &[]);
        if *running > 0 && signal.is_fatal() {
            stepd.peer.send(&ToStepd::AwaitReaction, &[]);
            self.awaited.note_signal(key);
            let kills_all = signal == Signal::KILL && !matches!(reach, Reach::Rank(_));
            self.awaited
                .expect_within(key, if kills_all { DEATH } else { START_OR_END });
        }
    }

    fn start(&mut self, payload: &Payload, link: &Link) {
        if payload.layout().is_none() {
            return;
        }
        let launches = TaskLaunch::of(payload, link);
        let spec = payload.step.spec.as_ref();
        let srun = spec.and_then(|spec| self.sessions.borrow().get(&spec.streams).cloned());
        let stderr = launches.first().map(|launch| launch.stderr.clone());
        let Err(error) = self.launch(payload, launches, srun.as_deref(), link) else {
            return;
        };
        let message = format!("dryrack cannot start more tasks: {}", strerror(&error));
        let line = format!("error: {message}\n");
        if let Some(srun) = srun {
            srun.write(Stream::Err, &line);
        } else if let Some(Sink::File { path, .. }) = stderr
            && let Ok(mut file) = plan::open_at_once(&path, libc::O_CREAT)
        {
            // The warning below says the same.
            let _ = file.write_all(line.as_bytes());
        }
        link.emit(Event::Warning(message));
        let exit = Exit::Code(libc::EAGAIN as u8);
        link.to_step(payload.key(), StepMessage::TasksEnded { ranks: None, exit });
    }

    fn launch(
        &mut self,
        payload: &Payload,
        launches: Vec<TaskLaunch>,
        srun: Option<&Session>,
        link: &Link,
    ) -> io::Result<()> {
        let key = payload.key();
        let tasks = launches.len();
        self.planner.empty_shared_files(payload, &launches);
        if self.running + tasks > self.max_tasks {
            return Err(io::Error::other(format!(
                "the limit is {} at a time; raise it with --max-tasks",
                self.max_tasks
            )));
        }
        let streams = srun.map(|_| UnixStream::pair()).transpose()?;
        let stepd = self.pool.lend(key)?;
        if let Some((srun, (sruns_end, stepds_end))) = srun.zip(streams) {
            let attachment = Attachment {
                nodes: payload.step.node_count(),
                reads_input: launches
                    .iter()
                    .any(|launch| matches!(launch.stdin, submit::Input::Client(_))),
                pty: srun.window.is_some() && launches.iter().any(|launch| launch.pty),
            };
            srun.peer
                .send_file(&ToClient::Attach(attachment), sruns_end);
            stepd.peer.send_file(&ToStepd::Attach { tasks }, stepds_end);
        }
        for launch in launches {
            let script = match &launch.program {
                Program::Script { text, .. } => text.clone(),
                Program::Command(_) => [].into(),
            };
            let plan = self.planner.plan(payload, launch, srun, link.config());
            stepd.peer.send(&ToStepd::Start(Box::new(plan)), &script);
        }
        self.running += tasks;
        self.steps.insert(
            key,
            RunningStep {
                stepd,
                running: tasks,
            },
        );
        self.awaited.expect_within(key, START_OR_END);
        Ok(())
    }
}
