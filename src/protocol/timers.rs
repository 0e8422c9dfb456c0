//! The queue of timers. They fire by time, and those of one instant in the order in which they were
//! set.

use std::collections::BTreeMap;

use slab::Slab;

use super::{Address, Envelope};
use crate::base::Time;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct TimerId {
    pub due: Time,
    /// Tells it from a later timer in the same slot.
    serial: u32,
    slot: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Recurrence {
    Once,
    /// A poll or a resend, which may go on for ever. A run that has only these left is stuck.
    MayRepeat,
}

struct Timer {
    /// `None` once it is cancelled. It stays in its chain until the timers before it have gone.
    envelope: Option<Envelope>,
    recurrence: Recurrence,
    serial: u32,
    next: Option<u32>,
}

/// The timers of one instant, such as the ends of a step's tasks on all its nodes. The first is
/// never cancelled.
struct Chain {
    first: u32,
    last: u32,
}

#[derive(Default)]
pub struct Timers {
    slots: Slab<Timer>,
    chains: BTreeMap<Time, Chain>,
    serial: u32,
    /// How many are set that are not retries, and when the last such fired.
    pending: usize,
    last_progress: Time,
}

impl Timers {
    pub fn set(&mut self, due: Time, envelope: Envelope, recurrence: Recurrence) -> TimerId {
        self.serial = self.serial.wrapping_add(1);
        self.pending += usize::from(recurrence == Recurrence::Once);
        let slot = self.slots.insert(Timer {
            envelope: Some(envelope),
            recurrence,
            serial: self.serial,
            next: None,
        }) as u32;
        let chain = self.chains.entry(due).or_insert(Chain {
            first: slot,
            last: slot,
        });
        if chain.last != slot {
            self.slots[chain.last as usize].next = Some(slot);
            chain.last = slot;
        }
        TimerId {
            due,
            serial: self.serial,
            slot,
        }
    }

    pub fn is_set(&self, id: TimerId) -> bool {
        self.slots
            .get(id.slot as usize)
            .is_some_and(|timer| timer.serial == id.serial && timer.envelope.is_some())
    }

    pub fn cancel(&mut self, id: TimerId) {
        if !self.is_set(id) {
            return;
        }
        let timer = &mut self.slots[id.slot as usize];
        timer.envelope = None;
        self.pending -= usize::from(timer.recurrence == Recurrence::Once);
        if let Some(chain) = self.chains.get_mut(&id.due)
            && !chain.skip_cancelled(&mut self.slots)
        {
            self.chains.remove(&id.due);
        }
    }

    pub fn next_due(&self) -> Option<Time> {
        self.chains.first_key_value().map(|(due, _)| *due)
    }

    pub fn next_recipient(&self) -> Option<Address> {
        let (_, chain) = self.chains.first_key_value()?;
        let envelope = self.slots[chain.first as usize].envelope.as_ref()?;
        Some(envelope.message.recipient())
    }

    pub fn take_first(&mut self) -> Option<(Time, Envelope)> {
        let mut entry = self.chains.first_entry()?;
        let due = *entry.key();
        let timer = &mut self.slots[entry.get().first as usize];
        let envelope = timer.envelope.take()?;
        if timer.recurrence == Recurrence::Once {
            self.pending -= 1;
            self.last_progress = due;
        }
        if !entry.get_mut().skip_cancelled(&mut self.slots) {
            entry.remove();
        }
        Some((due, envelope))
    }

    pub fn only_retries_since(&self) -> Option<Time> {
        (self.pending == 0).then_some(self.last_progress)
    }

    pub fn note_progress(&mut self, time: Time) {
        self.last_progress = time;
    }
}

impl Chain {
    /// False if nothing is left.
    fn skip_cancelled(&mut self, slots: &mut Slab<Timer>) -> bool {
        while slots[self.first as usize].envelope.is_none() {
            match slots.remove(self.first as usize).next {
                Some(next) => self.first = next,
                None => return false,
            }
        }
        true
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::NodeId;
    use crate::protocol::Message;

    #[test]
    fn timers_fire_by_time_and_then_in_order_unless_cancelled() {
        let mut timers = Timers::default();
        let mut set = |seconds, mark| {
            let message = Message::Wake(std::task::Waker::noop().clone());
            timers.set(
                Time::from_secs(seconds),
                Envelope {
                    from: Address::Node(NodeId(mark)),
                    message,
                },
                Recurrence::Once,
            )
        };
        let ids = [
            set(5, 0),
            set(5, 1),
            set(1, 2),
            set(5, 3),
            set(9, 4),
            set(3, 5),
            set(5, 6),
        ];
        for index in [0, 3, 4] {
            timers.cancel(ids[index]);
        }
        let fired: Vec<_> = std::iter::from_fn(|| timers.take_first())
            .map(|(_, envelope)| envelope.from)
            .collect();
        assert_eq!(fired, [2, 5, 1, 6].map(|mark| Address::Node(NodeId(mark))));
        assert!(timers.slots.is_empty() && !timers.is_set(ids[1]));
    }
}
