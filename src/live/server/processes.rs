//! The driver of live mode: payloads are real processes.

use std::cell::RefCell;
use std::fs::OpenOptions;
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::os::unix::net::UnixStream;
use std::rc::Rc;
use std::time::Duration;

use rustc_hash::{FxHashMap, FxHashSet};

use super::input::StepdId;
use super::pace::{Awaited, Pace};
use super::pool::{Pool, Stepd};
use super::session::{Session, Sessions};
use crate::base::{Exit, RunId, Signal, StepId, strerror};
use crate::commands::submit::{self, Program, Sink, TaskLaunch};
use crate::commands::{Host, Stream};
use crate::engine::{Driver, Link};
use crate::live::message::{Descriptor, FromStepd, Source, Target, TaskPlan, ToClient, ToStepd};
use crate::live::process::Limits;
use crate::live::{Folder, os};
use crate::protocol::event::Event;
use crate::protocol::{Effect, Payload, Reach, StepKey, StepMessage};

/// How long a hurried clock waits for processes to get going, or to end on a signal that they may catch.
const REACTION: Duration = Duration::from_millis(250);
/// The same for SIGKILL, after which Slurm's next timer would drain the node.
const DEATH: Duration = Duration::from_secs(5);
const NULL: &str = "/dev/null";

/// A step's part on one node.
struct Step {
    stepd: Stepd,
    /// The tasks that have not ended.
    running: usize,
}

/// The files that a step on several nodes has emptied, and how many of its nodes have started.
type Emptied = (FxHashSet<String>, usize);

pub(super) struct Processes {
    folder: Folder,
    pool: Pool,
    sessions: Sessions,
    max_tasks: usize,
    running: usize,
    steps: FxHashMap<StepKey, Step>,
    awaited: Awaited,
    /// Ends of tasks, which the steps hear of once the clock no longer stands still.
    ends: Vec<(StepKey, StepMessage)>,
    emptied: FxHashMap<(RunId, StepId), Emptied>,
    usual_limits: Limits,
    /// The others, by the pid of the `sbatch` that had them.
    limits: FxHashMap<u32, Limits>,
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
            Effect::Discard { key, spares_srun } => _ = processes.discard(key, spares_srun),
        }
    }
}

impl Processes {
    pub fn new(folder: Folder, pool: Pool, sessions: Sessions, max_tasks: usize) -> Self {
        Self {
            folder,
            pool,
            sessions,
            max_tasks,
            running: 0,
            steps: FxHashMap::default(),
            awaited: Awaited::default(),
            ends: Vec::new(),
            emptied: FxHashMap::default(),
            usual_limits: Limits::current(),
            limits: FxHashMap::default(),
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

    /// Keeps the limits of an `sbatch` for its job.
    pub fn note_limits(&mut self, pid: u32, limits: Limits) {
        match limits == self.usual_limits {
            true => self.limits.remove(&pid),
            false => self.limits.insert(pid, limits),
        };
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
            && self.discard(key, false) > 0
        {
            let exit = Exit::Signal(Signal::KILL);
            self.ends
                .push((key, StepMessage::TasksEnded { ranks: None, exit }));
        }
        self.pool.note_gone(id);
    }

    /// Returns how many tasks were still running.
    fn discard(&mut self, key: StepKey, spares_srun: bool) -> usize {
        self.awaited.forget(key);
        let Some(Step { stepd, running }) = self.steps.remove(&key) else {
            return 0;
        };
        self.pool.take_back(stepd, spares_srun);
        self.running -= running;
        running
    }

    fn signal(&mut self, key: StepKey, signal: Signal, reach: Reach) {
        let Some(Step { stepd, running }) = self.steps.get(&key) else {
            return;
        };
        let rank = if let Reach::Rank(rank) = reach {
            Some(rank)
        } else {
            None
        };
        stepd.peer.send(
            &ToStepd::Signal {
                signal: signal.0,
                rank,
                descendants: reach != Reach::Tasks,
            },
            &[],
        );
        if *running > 0 && signal.is_fatal() {
            let span = if signal == Signal::KILL && rank.is_none() {
                DEATH
            } else {
                REACTION
            };
            stepd.peer.send(&ToStepd::AwaitReaction, &[]);
            self.awaited.note_signal(key);
            self.awaited.expect_within(key, span);
        }
    }

    fn start(&mut self, payload: &Payload, link: &Link) {
        if payload.layout().is_none() {
            return;
        }
        let launches = TaskLaunch::of(payload, link);
        let srun = payload
            .step
            .spec
            .as_ref()
            .and_then(|spec| self.sessions.borrow().get(&spec.streams).cloned());
        let stderr = launches.first().map(|launch| launch.stderr.clone());
        let Err(error) = self.launch(payload, launches, srun.as_deref(), link) else {
            return;
        };
        let message = format!("dryrack cannot start more tasks: {}", strerror(&error));
        let line = format!("error: {message}\n");
        match (srun, stderr) {
            (Some(srun), _) => srun.write(Stream::Err, &line),
            (None, Some(Sink::File { path, .. })) => {
                _ = open_at_once(&path, libc::O_CREAT).map(|mut file| file.write(line.as_bytes()))
            }
            _ => {}
        }
        link.emit(Event::Warning(message));
        link.to_step(
            payload.key(),
            StepMessage::TasksEnded {
                ranks: None,
                exit: Exit::Code(libc::EAGAIN as u8),
            },
        );
    }

    fn launch(
        &mut self,
        payload: &Payload,
        launches: Vec<TaskLaunch>,
        srun: Option<&Session>,
        link: &Link,
    ) -> io::Result<()> {
        let (key, count) = (payload.key(), launches.len());
        let shares_files = self.empty_shared_files(payload, &launches);
        if self.running + count > self.max_tasks {
            return Err(io::Error::other(format!(
                "the limit is {} at a time; raise it with --max-tasks",
                self.max_tasks
            )));
        }
        let streams = srun.map(|_| UnixStream::pair()).transpose()?;
        let stepd = self.pool.lend(key)?;
        if let Some((srun, (one, other))) = srun.zip(streams) {
            let reads_input = launches
                .iter()
                .any(|launch| matches!(launch.stdin, submit::Input::Client(_)));
            let pty = srun.window.is_some() && launches.iter().any(|launch| launch.pty);
            srun.peer.send_file(
                &ToClient::Attach {
                    nodes: payload.step.node_count(),
                    reads_input,
                    pty,
                },
                one,
            );
            stepd
                .peer
                .send_file(&ToStepd::Attach { tasks: count }, other);
        }
        for mut launch in launches {
            self.folder
                .put_on_node(&mut launch.env, link.config(), key.node, Some(&launch.cpus));
            let script = if let Program::Script { text, .. } = &launch.program {
                text.clone()
            } else {
                [].into()
            };
            stepd.peer.send(
                &ToStepd::Start(Box::new(self.plan(payload, launch, srun, shares_files))),
                &script,
            );
        }
        self.running += count;
        self.steps.insert(
            key,
            Step {
                stepd,
                running: count,
            },
        );
        self.awaited.expect_within(key, REACTION);
        Ok(())
    }

    /// Empties the files of a step on several nodes, since one stepd would wipe out what another's tasks had written.
    fn empty_shared_files(&mut self, payload: &Payload, launches: &[TaskLaunch]) -> bool {
        let (step, nodes) = (
            (payload.step.run.id, payload.step.id),
            payload.step.node_count(),
        );
        if nodes == 1 {
            return false;
        }
        let (paths, started) = self.emptied.entry(step).or_default();
        for sink in launches
            .iter()
            .flat_map(|launch| [&launch.stdout, &launch.stderr])
        {
            if let Sink::File {
                path,
                append: false,
                ..
            } = sink
                && !path.starts_with("/dev/")
                && paths.insert(path.clone())
            {
                // The stepd creates a file that is missing, and reports one that cannot be written.
                let _ = open_at_once(path, libc::O_TRUNC);
            }
        }
        *started += 1;
        if *started == nodes {
            self.emptied.remove(&step);
        }
        true
    }

    fn plan(
        &self,
        payload: &Payload,
        launch: TaskLaunch,
        srun: Option<&Session>,
        shares_files: bool,
    ) -> TaskPlan {
        let run = &payload.step.run;
        let limits = srun
            .map(|srun| &srun.limits)
            .or(self.limits.get(&run.spec.submit_pid));
        let target = |sink, descriptor| match sink {
            Sink::Client(_) => Target::Client(descriptor),
            Sink::File { path, .. } if srun.is_some() && path == "/dev/stdout" => {
                Target::Client(Descriptor::Out)
            }
            Sink::File { path, .. } if srun.is_some() && path == "/dev/stderr" => {
                Target::Client(Descriptor::Err)
            }
            Sink::File {
                path,
                append,
                make_folders,
            } => Target::File {
                path,
                truncate: !append && !shares_files,
                make_folders,
            },
            Sink::Null => Target::File {
                path: NULL.into(),
                truncate: false,
                make_folders: false,
            },
        };
        let is_script = matches!(launch.program, Program::Script { .. });
        let argv = match launch.program {
            Program::Command(argv) => argv,
            Program::Script { arguments, .. } => {
                let path = self.folder.spool().join(format!(
                    "job{:05}.{}/slurm_script",
                    run.id.job.0, run.id.restarts
                ));
                [os::text(path)].into_iter().chain(arguments).collect()
            }
        };
        TaskPlan {
            rank: launch.rank,
            stand_in: argv.first().and_then(|name| self.folder.stand_in(name)),
            argv,
            is_script,
            umask: launch.umask,
            limits: *limits.unwrap_or(&self.usual_limits),
            env: launch.env,
            cwd: launch.cwd,
            stdin: match launch.stdin {
                submit::Input::Client(_) if srun.is_some() => Source::Client,
                submit::Input::File(path) => Source::File(path),
                _ => Source::File(NULL.into()),
            },
            stdout: target(launch.stdout, Descriptor::Out),
            stderr: target(launch.stderr, Descriptor::Err),
            label: launch.label,
            unbuffered: launch.unbuffered,
            pty: srun.and_then(|srun| srun.window).filter(|_| launch.pty),
            notice_prefix: launch.notice_prefix,
        }
    }
}

/// Opens a file for appending without waiting, as one would for a named pipe.
fn open_at_once(path: &str, flags: i32) -> io::Result<std::fs::File> {
    OpenOptions::new()
        .append(true)
        .custom_flags(flags | libc::O_NONBLOCK)
        .open(os::string(path))
}
