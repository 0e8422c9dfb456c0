//! The controller's timers. Slurm's tick for ever; these are set only for a tick that has something to do.

use super::Slurmctld;
use crate::base::Time;
use crate::protocol::{ControllerMessage, ControllerTimer, Message, Outbox, TimerId};

const KINDS: usize = ControllerTimer::Retry as usize + 1;

#[derive(Default)]
pub(super) struct Timers {
    /// At most one of each kind is set.
    set: [Option<TimerId>; KINDS],
    last_fired: [Option<Time>; KINDS],
}

impl Slurmctld<'_> {
    /// Notes that a timer has fired. Work that ends at the very instant of a limit or a slice has made it, so those
    /// two go to the back of their instant once.
    pub(super) fn is_its_turn(&mut self, timer: ControllerTimer) -> bool {
        self.state.timers.set[timer as usize] = None;
        let is_first =
            self.state.timers.last_fired[timer as usize].replace(self.now) != Some(self.now);
        match timer {
            ControllerTimer::Limits if is_first => self.arm(timer, self.now),
            ControllerTimer::Slice if is_first => self.arm_retry(timer, self.now),
            _ => return true,
        }
        false
    }

    /// Has a timer fire by `due`. If it is set for an earlier time, that stands.
    pub(super) fn arm(&mut self, timer: ControllerTimer, due: Time) {
        self.set(timer, due, Outbox::send_at);
    }

    /// The same for a tick that may recur for ever without changing anything.
    pub(super) fn arm_retry(&mut self, timer: ControllerTimer, due: Time) {
        self.set(timer, due, Outbox::retry_at);
    }

    fn set(
        &mut self,
        timer: ControllerTimer,
        due: Time,
        set: fn(&Outbox, Time, Message) -> TimerId,
    ) {
        if self.state.timers.set[timer as usize].is_none_or(|set| due < set.due) {
            self.disarm(timer);
            let message = Message::Controller(ControllerMessage::Timer(timer));
            self.state.timers.set[timer as usize] = Some(set(self.outbox, due, message));
        }
    }

    pub(super) fn disarm(&mut self, timer: ControllerTimer) {
        if let Some(set) = self.state.timers.set[timer as usize].take() {
            self.outbox.cancel(set);
        }
    }

    /// A timer with nothing left to do would only stretch the run.
    pub(super) fn drop_idle_timers(&mut self) {
        use ControllerTimer::{
            Backfill, Begin, FullSchedule, Limits, Priorities, Retry, Slice, Sweep,
        };
        if self.state.queue.is_empty() {
            [FullSchedule, Backfill, Priorities, Retry]
                .into_iter()
                .for_each(|timer| self.disarm(timer));
            self.forget_plan();
        }
        if self.state.begins.is_empty() {
            self.disarm(Begin);
        }
        if self.state.active == 0 && self.state.completing.is_empty() {
            [Limits, Slice, Sweep]
                .into_iter()
                .for_each(|timer| self.disarm(timer));
        }
    }
}
