//! A stepd: the process that looks after the tasks of a step on one node, as `slurmstepd` does.

pub mod keeper;
mod program;
mod stopwatch;
mod streams;
mod task;

use std::collections::BTreeMap;
use std::io;
use std::os::fd::{OwnedFd, RawFd};
use std::time::Duration;

use itertools::Itertools;
use nix::sys::signal::{SigSet, Signal};
use nix::sys::signalfd::{SfdFlags, SignalFd};

use super::message::{Descriptor, FromStepd, TaskPlan, ToStepd, Typed, WaitStatus};
use super::wire::{CHUNK, Watch, Wire};
use super::{family, process};
use crate::base::strerror;
use stopwatch::{Stopwatch, TICK};
use task::{Launcher, Task};

/// Tasks that end within this time of each other are reported together, as `tasks 0-3`.
const LINGER: Duration = Duration::from_millis(25);
/// How long processes get to act on a signal, before the clock goes on.
const REACTION: Duration = Duration::from_millis(25);
/// How long the `srun`s of a script that has ended get to write their last lines.
const LAST_WORDS: Duration = Duration::from_secs(1);
/// How much standard input one task may leave unread before the others have to wait for it.
const MAX_UNREAD: usize = 1 << 20;
/// Slurm's error number for a launch that failed, which `sacct` shows as signal 53.
const SCRIPT_NOT_STARTED: WaitStatus = WaitStatus(53);
const TASK_NOT_STARTED: WaitStatus = WaitStatus(1 << 8);

/// Ends of tasks that the server has not been told of. Both stopwatches started at the first.
struct Ends {
    ranks: BTreeMap<WaitStatus, Vec<u32>>,
    for_tasks: Stopwatch,
    for_sruns: Stopwatch,
}

/// The signals whose effect the server waits to hear of.
struct Reaction {
    signals: u32,
    since_last: Stopwatch,
}

struct Stepd<'a> {
    server: &'a mut Wire,
    srun: Option<Wire>,
    children: &'a SignalFd,
    launcher: Launcher,
    tasks: Vec<Task>,
    expected: usize,
    unreported: Option<Ends>,
    reaction: Option<Reaction>,
    /// After SIGKILL, an `srun` that does not take its output no longer holds up the report.
    killed: bool,
    terminated: bool,
    is_over: bool,
}

/// Runs until the server closes the socket.
fn serve(socket: OwnedFd) -> io::Result<()> {
    nix::unistd::setsid()?;
    nix::sys::prctl::set_child_subreaper(true)?;
    process::set_ignored(libc::SIGCHLD, false);
    process::allow_many_files();
    let mut server = Wire::with_files(socket);
    let children = SignalFd::with_flags(
        &SigSet::from(Signal::SIGCHLD),
        SfdFlags::SFD_NONBLOCK | SfdFlags::SFD_CLOEXEC,
    )?;
    // One step after another, since a fork costs more than a short step does.
    while Stepd::new(&mut server, &children).run() && !server.is_closed() {
        server.send(&FromStepd::Cleared, &[]);
    }
    Ok(())
}

impl<'a> Stepd<'a> {
    fn new(server: &'a mut Wire, children: &'a SignalFd) -> Self {
        Self {
            server,
            srun: None,
            children,
            launcher: Launcher::default(),
            tasks: Vec::new(),
            expected: 0,
            unreported: None,
            reaction: None,
            killed: false,
            terminated: false,
            is_over: false,
        }
    }

    /// Looks after one step. False if some process of it would not die.
    fn run(mut self) -> bool {
        while !self.is_over && !self.server.is_closed() {
            let ready = self.wait();
            self.obey();
            self.relay(&ready);
            self.reap();
            self.report();
        }
        let is_clear = family::kill_descendants();
        self.tasks
            .iter_mut()
            .for_each(|task| task.drain(&mut self.srun));
        self.srun.iter_mut().for_each(Wire::flush);
        is_clear
    }

    fn backlog(&self) -> usize {
        self.srun.as_ref().map_or(0, Wire::backlog)
    }

    fn takes_input(&self) -> bool {
        self.tasks.len() >= self.expected
            && self
                .tasks
                .iter()
                .all(|task| task.input.unread() < MAX_UNREAD)
    }

    fn wait(&self) -> Vec<RawFd> {
        let mut watch = Watch::default();
        watch.readable(self.server.socket());
        watch.readable(self.children);
        self.srun
            .iter()
            .for_each(|srun| watch.wire(srun, self.takes_input()));
        for task in &self.tasks {
            task.input.watch(&mut watch);
            if self.backlog() < CHUNK {
                task.outputs
                    .iter()
                    .for_each(|output| output.watch(&mut watch));
            }
        }
        let is_timing = self.unreported.is_some() || self.reaction.is_some();
        watch.wait(is_timing.then_some(TICK.as_millis() as u16))
    }

    fn obey(&mut self) {
        for (message, bytes) in self.server.arrived(usize::MAX) {
            match message {
                ToStepd::Attach { tasks } => {
                    (self.srun, self.expected) = (self.server.take_file().map(Wire::new), tasks)
                }
                ToStepd::Start(plan) => self.start(&plan, &bytes),
                ToStepd::Signal {
                    signal,
                    rank,
                    descendants,
                } => self.signal(signal.into(), rank, descendants),
                ToStepd::AwaitReaction => {
                    let signals = self.reaction.take().map_or(0, |reaction| reaction.signals) + 1;
                    let since_last = Stopwatch::start(this_stepd());
                    self.reaction = Some(Reaction {
                        signals,
                        since_last,
                    });
                }
                ToStepd::Notice(line) => self
                    .tasks
                    .iter_mut()
                    .take(1)
                    .for_each(|task| task.say(&line, &mut self.srun)),
                ToStepd::Clear { spares_srun } => {
                    self.is_over = true;
                    if spares_srun {
                        see_off_sruns();
                    }
                }
            }
        }
    }

    fn start(&mut self, plan: &TaskPlan, script: &[u8]) {
        let mut task = Task::new(plan);
        if let Err(error) = self.launcher.spawn(&mut task, plan, script, &mut self.srun) {
            let why = strerror(&error);
            match &mut self.srun {
                Some(srun) => {
                    srun.queue(&Descriptor::Err, format!("srun: error: {why}\n").as_bytes())
                }
                None => self.server.send(&FromStepd::NotStarted(why), &[]),
            }
            self.note_end(
                plan.rank,
                if plan.is_script {
                    SCRIPT_NOT_STARTED
                } else {
                    TASK_NOT_STARTED
                },
            );
        }
        self.tasks.push(task);
    }

    fn signal(&mut self, signal: i32, rank: Option<u32>, descendants: bool) {
        self.terminated |= signal == libc::SIGTERM && descendants;
        self.killed |= signal == libc::SIGKILL;
        let tasks = self
            .tasks
            .iter()
            .filter(|task| rank.is_none_or(|rank| rank == task.rank))
            .filter_map(|task| task.pid);
        if !descendants {
            return tasks.for_each(|pid| process::kill(pid, signal));
        }
        let this = this_stepd();
        let family = family::descendants(rank.and(tasks.clone().next()).unwrap_or(this));
        let family = family
            .iter()
            .filter(|_| rank.is_none() || tasks.clone().next().is_some());
        // Whole groups, so that a process which is forked meanwhile is reached too.
        let groups = tasks.clone().chain(family.map(|process| process.group));
        groups
            .filter(|&group| group != this && group > 1)
            .unique()
            .for_each(|group| process::kill(-group, signal));
    }

    fn relay(&mut self, ready: &[RawFd]) {
        let takes_input = self.takes_input();
        if let Some(srun) = self.srun.as_mut().filter(|_| takes_input) {
            for (typed, bytes) in srun.arrived(CHUNK) {
                self.tasks.iter_mut().for_each(|task| match typed {
                    Typed::Input => task.input.feed(&bytes),
                    Typed::Resize(window) => task.input.resize(window),
                });
            }
            if srun.is_closed() {
                self.srun = None;
                self.tasks.iter_mut().for_each(|task| task.input.feed(&[]));
            }
        }
        for task in &mut self.tasks {
            task.input.flush();
            for output in task
                .outputs
                .iter_mut()
                .filter(|output| output.is_among(ready))
            {
                output.pump(&mut self.srun);
            }
        }
    }

    fn reap(&mut self) {
        while let Ok(Some(_)) = self.children.read_signal() {}
        while let Ok(Some((pid, status))) = process::reap() {
            if let Some(task) = self.tasks.iter_mut().find(|task| task.pid == Some(pid)) {
                task.pid = None;
                task.drain(&mut self.srun);
                let rank = task.rank;
                self.note_end(rank, status);
            }
        }
    }

    fn note_end(&mut self, rank: u32, status: WaitStatus) {
        let ends = self.unreported.get_or_insert_with(|| Ends {
            ranks: BTreeMap::new(),
            for_tasks: Stopwatch::start(this_stepd()),
            for_sruns: Stopwatch::start(keeper()),
        });
        ends.ranks.entry(status).or_default().push(rank);
    }

    fn report(&mut self) {
        if let Some(srun) = &mut self.srun {
            srun.flush();
        }
        let reaction = self
            .reaction
            .take_if(|reaction| reaction.since_last.has_reached(REACTION));
        let has_reacted = reaction.is_some();
        if has_reacted {
            // What has died since the last look is part of the reaction.
            self.reap();
        }
        if (has_reacted || self.has_lingered()) && self.may_report_ends() {
            self.report_ends();
        }
        if let Some(Reaction { signals, .. }) = reaction {
            self.server.send(&FromStepd::Reacted { signals }, &[]);
        }
    }

    fn has_lingered(&mut self) -> bool {
        let Some(ends) = &mut self.unreported else {
            return false;
        };
        let all_ended = |tasks: &[Task]| tasks.iter().all(|task| task.pid.is_none());
        if all_ended(&self.tasks) {
            return true;
        }
        let is_over = ends.for_tasks.has_reached(LINGER);
        self.reap();
        is_over || all_ended(&self.tasks)
    }

    /// An end is reported only when the task's output is with `srun`, which reads that first, and when the `srun`s of a
    /// script that was terminated have had their say.
    fn may_report_ends(&mut self) -> bool {
        if self.killed {
            return true;
        }
        if let Some(srun) = &mut self.srun {
            srun.flush();
        }
        let awaits_srun = |ends: &mut Ends| {
            family::own_descendants()
                .iter()
                .any(|process| process.is_srun)
                && !ends.for_sruns.has_reached(LAST_WORDS)
        };
        self.backlog() == 0
            && !(self.terminated && self.unreported.as_mut().is_some_and(awaits_srun))
    }

    fn report_ends(&mut self) {
        let Some(ends) = self.unreported.take() else {
            return;
        };
        for (status, mut ranks) in ends.ranks {
            ranks.sort_unstable();
            self.server
                .send(&FromStepd::TasksEnded { ranks, status }, &[]);
        }
    }
}

fn this_stepd() -> i32 {
    std::process::id() as i32
}

/// Every step descends from it, so its family has those that an `srun` waits for.
fn keeper() -> i32 {
    nix::unistd::getppid().as_raw()
}

/// Kills all but the `srun`s, and waits a moment for those.
fn see_off_sruns() {
    let mut stopwatch = Stopwatch::start(keeper());
    while process::reap().is_ok() && !stopwatch.has_reached(LAST_WORDS) {
        let left = family::own_descendants();
        for other in left.iter().filter(|other| !other.is_srun) {
            process::kill(other.pid, libc::SIGKILL);
        }
        if !left.iter().any(|other| other.is_srun) {
            return;
        }
        std::thread::sleep(TICK);
    }
}
