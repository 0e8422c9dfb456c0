//! The queues of messages, timers and events, from their two sides.
//!
//! Actors and commands hold an [`Outbox`], which adds to the queues. The engine alone holds the
//! [`EventQueue`], which takes from them and moves the clock.

use std::cell::{Cell, RefCell, RefMut};
use std::collections::VecDeque;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use super::event::Event;
use super::fault::Faults;
use super::timers::{Recurrence, TimerId, Timers};
use super::{
    Address, ClientMessage, ControllerMessage, Effect, Envelope, JobMessage, Message, NodeMessage,
    StepKey, StepMessage,
};
use crate::base::{Calendar, NodeId, RunId, Time};
use crate::config::Config;
use crate::records::ClientId;
use crate::release::{Rule, rules};

struct Shared {
    config: Arc<Config>,
    calendar: Calendar,
    seed: u64,
    now: Cell<Time>,
    sender: Cell<Address>,
    messages: RefCell<VecDeque<Envelope>>,
    timers: RefCell<Timers>,
    events: RefCell<Vec<Event>>,
    faults: RefCell<Faults>,
}

/// How actors and commands act on the world. It can read the clock, and cannot move it.
///
/// Messages take no time, and arrive in the order in which they were sent.
#[derive(Clone)]
pub struct Outbox(Rc<Shared>);

impl Outbox {
    pub fn now(&self) -> Time {
        self.0.now.get()
    }

    pub fn config(&self) -> &Arc<Config> {
        &self.0.config
    }

    /// Whether the emulated release has a rule.
    pub fn has(&self, rule: &Rule) -> bool {
        self.0.config.release.has(rule)
    }

    pub fn calendar(&self) -> &Calendar {
        &self.0.calendar
    }

    pub fn seed(&self) -> u64 {
        self.0.seed
    }

    /// What a step's daemon puts before `error: ` on the step's standard error.
    pub fn notice_prefix(&self, node: NodeId) -> String {
        if self.has(rules::NOTICES_ARE_DATED) {
            format!("[{}] ", self.calendar().log_date(self.now()))
        } else {
            format!("slurmstepd-{}: ", self.config().node(node).name)
        }
    }

    pub fn faults(&self) -> RefMut<'_, Faults> {
        self.0.faults.borrow_mut()
    }

    #[inline]
    pub fn emit(&self, event: impl Into<Event>) {
        self.0.events.borrow_mut().push(event.into());
    }

    #[inline]
    pub fn send(&self, message: Message) {
        self.forward(self.seal(message));
    }

    /// Sends a message that was held back, keeping its sender.
    #[inline]
    pub fn forward(&self, envelope: Envelope) {
        self.0.messages.borrow_mut().push_back(envelope);
    }

    #[inline]
    pub fn to_controller(&self, message: ControllerMessage) {
        self.send(Message::Controller(message));
    }

    #[inline]
    pub fn to_node(&self, node: NodeId, message: NodeMessage) {
        self.send(Message::Node(node, message));
    }

    #[inline]
    pub fn to_job(&self, run: RunId, message: JobMessage) {
        self.send(Message::Job(run, message));
    }

    #[inline]
    pub fn to_step(&self, key: StepKey, message: StepMessage) {
        self.send(Message::Step(key, message));
    }

    #[inline]
    pub fn to_client(&self, client: ClientId, message: ClientMessage) {
        self.send(Message::Client(client, message));
    }

    #[inline]
    pub fn to_driver(&self, effect: Effect) {
        self.send(Message::Driver(effect));
    }

    /// Sets a timer. Even one that is due now fires only after every message of this instant.
    pub fn send_at(&self, due: Time, message: Message) -> TimerId {
        self.postpone(due, self.seal(message), Recurrence::Once)
    }

    pub fn send_after(&self, delay: Duration, message: Message) -> TimerId {
        self.send_at(self.now() + delay, message)
    }

    /// Sets a timer that may repeat for ever, such as a poll or a resend. A run that has only these
    /// left is stuck.
    pub fn retry_at(&self, due: Time, message: Message) -> TimerId {
        self.postpone(due, self.seal(message), Recurrence::MayRepeat)
    }

    /// Holds a message back, keeping its sender.
    pub fn postpone(&self, due: Time, envelope: Envelope, recurrence: Recurrence) -> TimerId {
        let mut timers = self.0.timers.borrow_mut();
        timers.set(due.max(self.now()), envelope, recurrence)
    }

    /// Whether a timer has neither fired nor been cancelled.
    pub fn is_set(&self, timer: TimerId) -> bool {
        self.0.timers.borrow().is_set(timer)
    }

    pub fn cancel(&self, timer: TimerId) {
        self.0.timers.borrow_mut().cancel(timer);
    }

    fn seal(&self, message: Message) -> Envelope {
        Envelope {
            from: self.0.sender.get(),
            message,
        }
    }
}

/// The engine's side. It cannot be cloned, and no [`Outbox`] leads to it.
pub struct EventQueue(Rc<Shared>);

impl EventQueue {
    pub fn new(config: Arc<Config>, calendar: Calendar, seed: u64) -> Self {
        Self(Rc::new(Shared {
            config,
            calendar,
            seed,
            now: Cell::default(),
            sender: Cell::default(),
            messages: RefCell::default(),
            timers: RefCell::default(),
            events: RefCell::default(),
            faults: RefCell::default(),
        }))
    }

    pub fn outbox(&self) -> Outbox {
        Outbox(self.0.clone())
    }

    fn move_clock_to(&self, time: Time) {
        self.0.now.set(time.max(self.0.now.get()));
    }

    #[inline]
    pub fn next_message(&self) -> Option<Envelope> {
        self.0.messages.borrow_mut().pop_front()
    }

    pub fn next_due(&self) -> Option<Time> {
        self.0.timers.borrow().next_due()
    }

    pub fn next_recipient(&self) -> Option<Address> {
        self.0.timers.borrow().next_recipient()
    }

    /// Takes the first timer, and moves the clock to it.
    pub fn next_timer(&self) -> Option<Envelope> {
        let (due, envelope) = self.0.timers.borrow_mut().take_first()?;
        self.move_clock_to(due);
        Some(envelope)
    }

    /// If only retries are left, the time since which nothing else has happened.
    pub fn only_retries_since(&self) -> Option<Time> {
        self.0.timers.borrow().only_retries_since()
    }

    pub fn advance_to(&self, time: Time) {
        self.move_clock_to(time);
        self.0.timers.borrow_mut().note_progress(self.0.now.get());
    }

    /// Whatever is sent from now on is from `sender`.
    pub fn set_sender(&self, sender: Address) {
        self.0.sender.set(sender);
    }

    /// Swaps the events so far for an empty list.
    pub fn take_events(&self, empty: &mut Vec<Event>) {
        std::mem::swap(&mut *self.0.events.borrow_mut(), empty);
    }

    /// Drops what is queued, whose wakers may otherwise keep the queues alive.
    pub fn clear(&self) {
        drop((self.0.messages.take(), self.0.timers.take()));
    }
}
