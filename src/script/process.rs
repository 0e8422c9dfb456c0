//! Processes: each is a task of the engine, with a state that signals act on.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeSet, VecDeque};
use std::pin::pin;
use std::rc::Rc;
use std::task::Poll;
use std::time::Duration;

use super::stream::{Guess, Waiters};
use super::world::World;
use crate::base::{Exit, Signal, Time};
use crate::engine::{Link, TaskId};
use crate::protocol::StepKey;

/// A task or a timeline entry, with all that it starts.
#[derive(Default)]
pub struct Family {
    pub step: Option<StepKey>,
    /// `None` also where one process stands for all of a step's tasks on a node.
    pub rank: Option<u32>,
    pub has_time_limit: bool,
    /// It has loaded a module or a missing file, which may have set any variable.
    pub lacks_variables: Cell<bool>,
    pub commands: Cell<u64>,
    pub slurm_calls: Cell<u64>,
    /// How often it has looked at something that time may change.
    pub looks: Cell<u64>,
    pub alive: Cell<u32>,
}

pub struct Process {
    pub pid: u32,
    pub parent: u32,
    /// How many of its ancestors are in its family.
    pub generation: u32,
    pub family: Rc<Family>,
    pub link: Link,
    pub ignored: RefCell<BTreeSet<Signal>>,
    pub caught: RefCell<BTreeSet<Signal>>,
    /// It has a trap on EXIT, and so hears of a fatal signal before it dies of it.
    pub lingers: Cell<bool>,
    pub guess: RefCell<Guess>,
    pending: RefCell<VecDeque<Signal>>,
    doom: Cell<Option<Signal>>,
    stopped_at: Cell<Option<Time>>,
    stopped_for: Cell<Duration>,
    exit: Cell<Option<Exit>>,
    task: Cell<Option<TaskId>>,
    waiters: Waiters,
}

impl Process {
    pub fn exit(&self) -> Option<Exit> {
        self.exit.get()
    }

    pub async fn wait(&self) -> Exit {
        self.waiters.until(|| self.exit()).await
    }

    /// A signal that was caught and has yet to be handled.
    pub fn take_signal(&self) -> Option<Signal> {
        self.pending.borrow_mut().pop_front()
    }

    /// Waits for such a signal, and leaves it to be taken.
    pub async fn signalled(&self) -> Signal {
        self.waiters
            .until(|| self.pending.borrow().front().copied())
            .await
    }

    pub async fn doomed(&self) -> Signal {
        self.waiters.until(|| self.doom.take()).await
    }

    /// Whether a signal has come that its task must yield to.
    pub fn is_interrupted(&self) -> bool {
        self.exit().is_some() || self.stopped_at.get().is_some() || self.doom.get().is_some()
    }

    /// Unlike a sleep, work does not get done while the process is stopped.
    pub async fn work(&self, duration: Duration) {
        let mut left = duration;
        while !left.is_zero() {
            let (start, stopped_before) = (self.link.now(), self.stopped_for.get());
            self.link.sleep(left).await;
            left = left.saturating_sub(
                (self.link.now() - start).saturating_sub(self.stopped_for.get() - stopped_before),
            );
        }
    }
}

/// The place of the first of these processes that has ended.
pub async fn first_to_end(processes: &[Rc<Process>]) -> usize {
    std::future::poll_fn(|context| {
        let first = processes
            .iter()
            .position(|process| process.exit().is_some());
        processes
            .iter()
            .filter(|_| first.is_none())
            .for_each(|process| process.waiters.add(context.waker()));
        first.map_or(Poll::Pending, Poll::Ready)
    })
    .await
}

impl World {
    /// A process and all below it. A child's id is higher than its parent's.
    pub fn descendants(&self, top: &Process) -> Vec<Rc<Process>> {
        let (mut pids, processes) = (BTreeSet::from([top.pid]), self.processes.borrow());
        let is_below = |process: &&Rc<Process>| {
            process.pid == top.pid || (pids.contains(&process.parent) && pids.insert(process.pid))
        };
        processes
            .range(top.pid..)
            .map(|(_, process)| process)
            .filter(is_below)
            .cloned()
            .collect()
    }

    /// A process that does nothing until it is started.
    pub fn create(&self, link: &Link, family: Rc<Family>, parent: Option<&Process>) -> Rc<Process> {
        self.last_pid.set(self.last_pid.get() + 1);
        family.alive.set(family.alive.get() + 1);
        let process = Rc::new(Process {
            pid: self.last_pid.get(),
            parent: parent.map_or(1, |parent| parent.pid),
            generation: parent.map_or(0, |parent| parent.generation + 1),
            family,
            link: link.clone(),
            ignored: parent
                .map(|parent| parent.ignored.clone())
                .unwrap_or_default(),
            caught: RefCell::default(),
            lingers: Cell::default(),
            guess: RefCell::default(),
            pending: RefCell::default(),
            doom: Cell::default(),
            stopped_at: Cell::default(),
            stopped_for: Cell::default(),
            exit: Cell::default(),
            task: Cell::default(),
            waiters: Waiters::default(),
        });
        self.processes
            .borrow_mut()
            .insert(process.pid, process.clone());
        self.join_step(&process);
        process
    }

    pub fn start(
        self: &Rc<Self>,
        process: &Rc<Process>,
        body: impl Future<Output = Exit> + 'static,
    ) {
        let (world, this) = (self.clone(), process.clone());
        process.task.set(Some(process.link.spawn(async move {
            let mut body = pin!(body);
            let exit = std::future::poll_fn(|context| {
                let polled = if this.stopped_at.get().is_some() {
                    Poll::Pending
                } else {
                    body.as_mut().poll(context)
                };
                if this.stopped_at.get().is_some() {
                    this.waiters.add(context.waker());
                }
                polled
            });
            world.end(&this, exit.await);
        })));
    }

    pub fn signal(self: &Rc<Self>, process: &Process, signal: Signal) {
        if let Some(since) = process.stopped_at.get().filter(|_| signal == Signal::CONT) {
            process.stopped_at.set(None);
            process
                .stopped_for
                .set(process.stopped_for.get() + (process.link.now() - since));
        }
        let can_be_caught = ![Signal::KILL, Signal::STOP].contains(&signal);
        if can_be_caught && process.caught.borrow().contains(&signal) {
            let mut pending = process.pending.borrow_mut();
            if !pending.contains(&signal) {
                pending.push_back(signal);
            }
        } else if can_be_caught && process.ignored.borrow().contains(&signal) {
        } else if [Signal::STOP, Signal::TSTP].contains(&signal) {
            process
                .stopped_at
                .set(process.stopped_at.get().or(Some(process.link.now())));
        } else if signal.is_fatal() && can_be_caught && process.lingers.take() {
            process.doom.set(Some(signal));
        } else if signal.is_fatal() {
            self.end(process, Exit::Signal(signal));
        }
        process.waiters.wake();
    }

    pub fn end(self: &Rc<Self>, process: &Process, exit: Exit) {
        if process.exit().is_some() {
            return;
        }
        process.exit.set(Some(exit));
        process.family.alive.set(process.family.alive.get() - 1);
        self.processes.borrow_mut().remove(&process.pid);
        self.clients.borrow_mut().remove(&process.pid);
        process
            .task
            .take()
            .into_iter()
            .for_each(|task| process.link.abort(task));
        process.waiters.wake();
        self.leave_step(process, exit);
    }
}
