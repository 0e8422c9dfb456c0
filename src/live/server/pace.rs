//! How fast emulated time may pass, given what real processes have yet to answer.
//!
//! In virtual time a process dies of a signal at once. A real one needs a CPU to die on, and on a busy machine the
//! scheduler would meanwhile see some of a cancelled job's nodes free and others not. So after a signal the clock stands
//! still until each stepd has said what came of it, and the ends are then heard together.

use std::time::{Duration, Instant};

use rustc_hash::FxHashMap;

use crate::protocol::StepKey;

/// The longest that the clock stands still at a time.
const LONGEST_STOP: Duration = Duration::from_secs(5);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pace {
    Free,
    /// No faster than the wall clock, until then at the latest.
    Wall(Instant),
    /// Not at all, until then at the latest.
    Still(Instant),
}

#[derive(Default)]
pub struct Awaited {
    /// Until when each step's processes are expected to get going, or to end.
    deadlines: FxHashMap<StepKey, Instant>,
    /// How many signals each step has yet to react to.
    signals: FxHashMap<StepKey, u32>,
    /// When the first of those was sent.
    stopped_since: Option<Instant>,
}

impl Awaited {
    pub fn expect_within(&mut self, key: StepKey, span: Duration) {
        self.deadlines.insert(key, Instant::now() + span);
    }

    pub fn note_signal(&mut self, key: StepKey) {
        if self.signals.is_empty() {
            self.stopped_since = Some(Instant::now());
        }
        *self.signals.entry(key).or_default() += 1;
    }

    pub fn note_reaction(&mut self, key: StepKey, signals: u32) {
        if let Some(left) = self.signals.remove(&key)
            && left > signals
        {
            self.signals.insert(key, left - signals);
        }
    }

    pub fn forget(&mut self, key: StepKey) {
        self.deadlines.remove(&key);
        self.signals.remove(&key);
    }

    pub fn pace(&mut self) -> Pace {
        if self.deadlines.is_empty() && self.signals.is_empty() {
            return Pace::Free;
        }
        let now = Instant::now();
        if let Some(since) = self.stopped_since
            && !self.signals.is_empty()
            && now < since + LONGEST_STOP
        {
            return Pace::Still(since + LONGEST_STOP);
        }
        self.deadlines.retain(|_, until| *until > now);
        self.deadlines
            .values()
            .max()
            .map_or(Pace::Free, |&until| Pace::Wall(until))
    }
}
