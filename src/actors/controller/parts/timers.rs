//! The controller's timers. Slurm's tick for ever; these are set only for a tick that has work.

use std::time::Duration;

use strum::EnumCount;

use crate::base::Time;
use crate::protocol::{ControllerMessage, ControllerTimer, Message, Outbox, TimerId};

/// When the scheduler plugin wants things to happen.
#[derive(Clone, Copy, Debug)]
pub struct Timing {
    pub latency: Latency,
    /// `None` if it has no backfill pass.
    pub backfill_interval: Option<Duration>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Latency {
    /// New jobs wait for the next look at them, and time limits for the next tick.
    AsSlurm,
    /// Everything happens at the instant of its cause.
    None,
}

/// At most one of each kind is set.
pub struct Timers {
    outbox: Outbox,
    set: [Option<TimerId>; ControllerTimer::COUNT],
    last_fired: [Option<Time>; ControllerTimer::COUNT],
}

impl Timers {
    pub fn new(outbox: Outbox) -> Self {
        Self {
            outbox,
            set: Default::default(),
            last_fired: Default::default(),
        }
    }

    /// Notes that a timer has fired, and says whether to act on it yet.
    ///
    /// A job that ends at the very instant of its limit or its slice is in time. So those two timers
    /// are set once more, which puts them behind everything else that is due at this instant.
    pub fn fire(&mut self, timer: ControllerTimer) -> bool {
        let now = self.outbox.now();
        self.set[timer as usize] = None;
        let is_first = self.last_fired[timer as usize].replace(now) != Some(now);
        match timer {
            ControllerTimer::Limits if is_first => self.arm(timer, now),
            ControllerTimer::Slice if is_first => self.arm_retry(timer, now),
            _ => return true,
        }
        false
    }

    /// Has a timer fire by `due`. If it is set for an earlier time, that stands.
    pub fn arm(&mut self, timer: ControllerTimer, due: Time) {
        self.set_by(timer, due, Outbox::send_at);
    }

    /// The same for a tick that may recur for ever without changing anything.
    pub fn arm_retry(&mut self, timer: ControllerTimer, due: Time) {
        self.set_by(timer, due, Outbox::retry_at);
    }

    fn set_by(
        &mut self,
        timer: ControllerTimer,
        due: Time,
        set: fn(&Outbox, Time, Message) -> TimerId,
    ) {
        if self.set[timer as usize].is_none_or(|set| due < set.due) {
            self.disarm(timer);
            let message = Message::Controller(ControllerMessage::Timer(timer));
            self.set[timer as usize] = Some(set(&self.outbox, due, message));
        }
    }

    #[inline]
    pub fn disarm(&mut self, timer: ControllerTimer) {
        if let Some(set) = self.set[timer as usize].take() {
            self.outbox.cancel(set);
        }
    }
}
