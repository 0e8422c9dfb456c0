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

use super::message::{
    Descriptor, FromSrun, FromStepd, Leftovers, Recipients, TaskPlan, ToStepd, WaitStatus,
};
use super::process::{self, Action};
use super::wire::{CHUNK, PollSet, Wire};
use super::{family, limits};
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
    process::set_action(libc::SIGCHLD, Action::Default);
    limits::allow_many_files();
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
        for task in &mut self.tasks {
            task.drain(&mut self.srun);
        }
        self.flush();
        is_clear
    }

    fn flush(&mut self) {
        if let Some(srun) = &mut self.srun {
            srun.flush();
        }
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
        let mut files = PollSet::default();
        files.readable(self.server.socket());
        files.readable(self.children);
        if let Some(srun) = &self.srun {
            files.outgoing(srun);
            if self.takes_input() {
                files.incoming(srun);
            }
        }
        for task in &self.tasks {
            task.input.watch(&mut files);
            if self.backlog() < CHUNK {
                for output in &task.outputs {
                    output.watch(&mut files);
                }
            }
        }
        let is_timing = self.unreported.is_some() || self.reaction.is_some();
        files.wait(is_timing.then_some(TICK))
    }

    fn obey(&mut self) {
        for (message, bytes) in self.server.arrived(usize::MAX) {
            match message {
                ToStepd::Attach { tasks } => {
                    self.srun = self.server.take_file().map(Wire::new);
                    self.expected = tasks;
                }
                ToStepd::Start(plan) => self.start(&plan, &bytes),
                ToStepd::Signal(signal, recipients) => self.signal(signal.into(), recipients),
                ToStepd::AwaitReaction => {
                    let earlier = self.reaction.take().map_or(0, |reaction| reaction.signals);
                    self.reaction = Some(Reaction {
                        signals: earlier + 1,
                        since_last: Stopwatch::start(this_stepd()),
                    });
                }
                ToStepd::Notice(line) => {
                    if let Some(task) = self.tasks.first_mut() {
                        task.say(&line, &mut self.srun);
                    }
                }
                ToStepd::Clear(leftovers) => {
                    self.is_over = true;
                    if leftovers == Leftovers::SpareSruns {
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
            let status = if plan.is_script {
                SCRIPT_NOT_STARTED
            } else {
                TASK_NOT_STARTED
            };
            self.note_end(plan.rank, status);
        }
        self.tasks.push(task);
    }

    fn signal(&mut self, signal: i32, recipients: Recipients) {
        self.terminated |= signal == libc::SIGTERM && recipients != Recipients::Tasks;
        self.killed |= signal == libc::SIGKILL;
        let pids = self.tasks.iter().filter_map(|task| task.pid);
        match recipients {
            Recipients::Tasks => {
                for pid in pids {
                    process::kill(pid, signal);
                }
            }
            Recipients::All => signal_groups(pids, this_stepd(), signal),
            Recipients::Rank(rank) => {
                let task = self.tasks.iter().find(|task| task.rank == rank);
                if let Some(pid) = task.and_then(|task| task.pid) {
                    signal_groups([pid], pid, signal);
                }
            }
        }
    }

    fn relay(&mut self, ready: &[RawFd]) {
        if self.takes_input()
            && let Some(srun) = &mut self.srun
        {
            for (message, bytes) in srun.arrived(CHUNK) {
                for task in &mut self.tasks {
                    match message {
                        FromSrun::Input => task.input.feed(&bytes),
                        FromSrun::Resize(window) => task.input.resize(window),
                    }
                }
            }
            if srun.is_closed() {
                self.srun = None;
                for task in &mut self.tasks {
                    task.input.feed(&[]);
                }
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
        self.flush();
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
        self.flush();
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

/// Signals the process groups of some tasks, and those of all that descend from `ancestor`. Whole groups, so that a
/// process which is forked meanwhile is reached too.
fn signal_groups(tasks: impl IntoIterator<Item = i32>, ancestor: i32, signal: i32) {
    let others = family::descendants(ancestor)
        .into_iter()
        .map(|process| process.group);
    for group in tasks.into_iter().chain(others).unique() {
        // To `kill`, groups 0 and 1 would mean this process's own, and every process.
        if group != this_stepd() && group > 1 {
            process::kill(-group, signal);
        }
    }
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
