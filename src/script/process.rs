//! Processes: each is a task of the engine, with a state that signals act on.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeSet, VecDeque};
use std::pin::Pin;
use std::rc::Rc;
use std::task::{Context, Poll};
use std::time::Duration;

use super::stream::{Guess, Waiters};
use crate::base::{Exit, Signal, Time};
use crate::engine::{Link, TaskId};
use crate::protocol::StepKey;

/// The parent of a process that has none in its family.
const INIT: u32 = 1;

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
    pub fn new(pid: u32, link: &Link, family: Rc<Family>, parent: Option<&Self>) -> Self {
        family.alive.set(family.alive.get() + 1);
        Self {
            pid,
            parent: parent.map_or(INIT, |parent| parent.pid),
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
        }
    }

    /// Makes `life` the task that ends with this process.
    pub fn begin(&self, life: impl Future<Output = ()> + 'static) {
        self.task.set(Some(self.link.spawn(life)));
    }

    /// Polls the process's work, unless a signal has stopped it.
    pub fn poll(
        &self,
        body: Pin<&mut impl Future<Output = Exit>>,
        context: &mut Context<'_>,
    ) -> Poll<Exit> {
        let polled = match self.stopped_at.get() {
            Some(_) => Poll::Pending,
            None => body.poll(context),
        };
        if self.stopped_at.get().is_some() {
            self.waiters.add(context.waker());
        }
        polled
    }

    /// Acts on a signal, and gives the exit that the process must take if it dies of it.
    pub fn receive(&self, signal: Signal) -> Option<Exit> {
        if signal == Signal::CONT
            && let Some(since) = self.stopped_at.take()
        {
            self.stopped_for
                .set(self.stopped_for.get() + (self.link.now() - since));
        }
        let can_be_caught = ![Signal::KILL, Signal::STOP].contains(&signal);
        if can_be_caught && self.caught.borrow().contains(&signal) {
            let mut pending = self.pending.borrow_mut();
            if !pending.contains(&signal) {
                pending.push_back(signal);
            }
        } else if can_be_caught && self.ignored.borrow().contains(&signal) {
            // Only a stopped process, which SIGCONT has let go, has anything to do.
        } else if [Signal::STOP, Signal::TSTP].contains(&signal) {
            self.stopped_at
                .set(self.stopped_at.get().or(Some(self.link.now())));
        } else if signal.is_fatal() && can_be_caught && self.lingers.take() {
            self.doom.set(Some(signal));
        } else if signal.is_fatal() {
            return Some(Exit::Signal(signal));
        }
        self.waiters.wake();
        None
    }

    pub fn finish(&self, exit: Exit) {
        self.exit.set(Some(exit));
        self.family.alive.set(self.family.alive.get() - 1);
        if let Some(task) = self.task.take() {
            self.link.abort(task);
        }
        self.waiters.wake();
    }

    /// A shell starts what it puts in the background with these two signals ignored.
    pub fn is_in_background(&self) -> bool {
        let ignored = self.ignored.borrow();
        ignored.contains(&Signal::INT) && ignored.contains(&Signal::QUIT)
    }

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
            let start = self.link.now();
            let stopped_before = self.stopped_for.get();
            self.link.sleep(left).await;
            let stopped = self.stopped_for.get() - stopped_before;
            let worked = (self.link.now() - start).saturating_sub(stopped);
            left = left.saturating_sub(worked);
        }
    }
}

/// The index of the first of these processes that has ended.
pub async fn first_to_end(processes: &[Rc<Process>]) -> usize {
    std::future::poll_fn(|context| {
        let first = processes
            .iter()
            .position(|process| process.exit().is_some());
        if let Some(first) = first {
            return Poll::Ready(first);
        }
        for process in processes {
            process.waiters.add(context.waker());
        }
        Poll::Pending
    })
    .await
}
