//! The event loop: it delivers messages to actors, polls tasks, and moves the clock.
//!
//! Virtual time jumps from timer to timer with [`Engine::step`]. Live mode calls
//! [`Engine::run_through`] as the wall clock moves.

mod actors;
mod faults;
mod link;
mod polled;
mod stale;
mod tasks;

use std::cell::{Ref, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use actors::Actors;
pub use link::{Link, Port};
pub use tasks::TaskId;

use crate::base::{Calendar, Time};
use crate::config::Config;
use crate::protocol::event::Event;
use crate::protocol::{Address, Effect, EventQueue, Message};
use crate::records::Records;

/// A run that has done nothing but retry for this long is stuck.
const PATIENCE: Duration = Duration::from_secs(3600);

/// A message for a job, step or command that has ended.
struct DeadLetter;

/// Stands for the processes of steps.
pub trait Driver {
    fn apply(&mut self, effect: Effect, link: &Link);
}

/// Reads the events of a run as they happen.
pub trait Observer {
    fn observe(&mut self, time: Time, event: &Event);
}

impl<F: FnMut(Time, &Event)> Observer for F {
    fn observe(&mut self, time: Time, event: &Event) {
        self(time, event);
    }
}

pub struct Setup {
    pub config: Arc<Config>,
    pub calendar: Calendar,
    pub seed: u64,
    /// Keeps the rows of forgotten jobs, for `sacct`.
    pub accounting: bool,
}

/// How many messages were delivered.
#[derive(Clone, Debug, Default)]
pub struct Traffic {
    pub total: u64,
    /// Those for an actor or a command that had ended.
    pub dead_letters: u64,
    /// A handful of kinds, so a scan beats a map.
    to_controller: Vec<(&'static str, u64)>,
}

impl Traffic {
    pub fn to_controller(&self) -> BTreeMap<&'static str, u64> {
        self.to_controller.iter().copied().collect()
    }

    fn count(&mut self, kind: &'static str) {
        match self
            .to_controller
            .iter_mut()
            .find(|(known, _)| *known == kind)
        {
            Some((_, count)) => *count += 1,
            None => self.to_controller.push((kind, 1)),
        }
    }
}

pub struct Engine {
    queue: EventQueue,
    link: Link,
    actors: Actors,
    driver: Box<dyn Driver>,
    observers: Vec<Rc<RefCell<dyn Observer>>>,
    events: Vec<Event>,
    traffic: Traffic,
}

impl Engine {
    pub fn new(setup: Setup, driver: Box<dyn Driver>) -> Self {
        let records = Records::new(
            setup.config.clone(),
            setup.calendar.clone(),
            setup.accounting,
        );
        let records = Rc::new(RefCell::new(records));
        let queue = EventQueue::new(setup.config, setup.calendar, setup.seed);
        Self {
            actors: Actors::new(records.clone(), queue.outbox()),
            link: Link::new(records, queue.outbox()),
            queue,
            driver,
            observers: Vec::new(),
            events: Vec::new(),
            traffic: Traffic::default(),
        }
    }

    /// Has the controller compare its parts with its records as it runs, which about doubles its
    /// work. A debug build always does.
    ///
    /// # Panics
    /// If a message has been delivered already.
    pub fn audit_controller(&mut self) {
        assert_eq!(self.traffic.total, 0, "the run has begun");
        self.actors.audit_controller(self.link.shared_records());
    }

    pub fn link(&self) -> &Link {
        &self.link
    }

    pub fn now(&self) -> Time {
        self.link.now()
    }

    pub fn records(&self) -> Ref<'_, Records> {
        self.link.records()
    }

    pub fn traffic(&self) -> &Traffic {
        &self.traffic
    }

    /// Adds an observer, and returns a handle through which to read it later.
    pub fn observe<O: Observer + 'static>(&mut self, observer: O) -> Rc<RefCell<O>> {
        let observer = Rc::new(RefCell::new(observer));
        self.observers.push(observer.clone());
        observer
    }

    /// Delivers messages and polls tasks until none is left. No timer fires, and no time passes.
    pub fn settle(&mut self) {
        loop {
            while let Some(envelope) = self.queue.next_message() {
                if let Some(envelope) = faults::filter(envelope, &self.link) {
                    self.deliver(envelope.message);
                }
            }
            let polled = self.link.poll_next_task();
            self.publish();
            if !polled {
                return;
            }
        }
    }

    pub fn next_due(&self) -> Option<Time> {
        self.queue.next_due()
    }

    /// Fires the next timer, and settles. False if there is none.
    pub fn step(&mut self) -> bool {
        let Some(envelope) = self.queue.next_timer() else {
            return false;
        };
        let recipient = envelope.message.recipient();
        self.actors
            .prefetch(recipient, &self.queue, &self.link.records());
        if let Some(envelope) = stale::filter(envelope, &self.link)
            && let Some(envelope) = faults::filter_timer(envelope, &self.link)
        {
            self.deliver(envelope.message);
        }
        self.settle();
        true
    }

    /// Whether nothing is left to do, or nothing but retries that have long changed nothing.
    pub fn is_finished(&self) -> bool {
        match self.next_due() {
            Some(due) => self
                .queue
                .only_retries_since()
                .is_some_and(|since| due > since + PATIENCE),
            None => true,
        }
    }

    pub fn run(&mut self) {
        self.settle();
        while !self.is_finished() && self.step() {}
    }

    /// Moves the clock to `time`, leaving the timers that are due at that very instant.
    pub fn run_before(&mut self, time: Time) {
        self.run_while(|due| due < time);
        self.queue.advance_to(time);
    }

    /// Moves the clock to `time`, and fires every timer that is due by then.
    pub fn run_through(&mut self, time: Time) {
        self.run_while(|due| due <= time);
        self.queue.advance_to(time);
    }

    fn run_while(&mut self, is_due: impl Fn(Time) -> bool) {
        self.settle();
        while self.next_due().is_some_and(&is_due) && self.step() {}
    }

    fn deliver(&mut self, message: Message) {
        self.traffic.total += 1;
        let recipient = message.recipient();
        self.queue.set_sender(recipient);
        if let Err(DeadLetter) = self.hand_over(message) {
            tracing::debug!(?recipient, "dead letter");
            self.traffic.dead_letters += 1;
        }
        self.queue.set_sender(Address::Outside);
    }

    #[inline]
    fn hand_over(&mut self, message: Message) -> Result<(), DeadLetter> {
        match message {
            Message::Controller(message) => {
                if let Some(kind) = message.kind() {
                    self.traffic.count(kind);
                }
                self.actors.tell_controller(message);
            }
            Message::Node(node, message) => self.actors.tell_node(node, message),
            Message::Job(run, message) => self.actors.tell_job(run, message)?,
            Message::Step(key, message) => self.actors.tell_step(key, message)?,
            Message::Client(client, message) => self.link.tell_client(client, message)?,
            Message::Driver(effect) => self.driver.apply(effect, &self.link),
            Message::Wake(waker) => waker.wake(),
        }
        Ok(())
    }

    /// An observer may emit events of its own, which all observers then see in their turn.
    fn publish(&mut self) {
        loop {
            self.queue.take_events(&mut self.events);
            if self.events.is_empty() {
                return;
            }
            let now = self.now();
            for observer in &self.observers {
                let mut observer = observer.borrow_mut();
                for event in &self.events {
                    observer.observe(now, event);
                }
            }
            self.events.clear();
        }
    }
}

impl Drop for Engine {
    /// Tasks hold the link that holds them, so they must be dropped by hand.
    fn drop(&mut self) {
        self.link.drop_tasks();
        self.queue.clear();
    }
}
