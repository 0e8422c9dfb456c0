//! Emulated time that follows the wall clock: faster, or with jumps, if asked.

use std::time::{Duration, Instant};

use crate::base::Time;
use crate::engine::Engine;

/// Requests wait no longer than this for an engine that is catching up.
const SLICE: Duration = Duration::from_millis(2);
const LONGEST_WAIT: Duration = Duration::from_secs(3600);

pub struct Clock {
    pub speed: f64,
    /// How far the engine is behind where it should be.
    behind: Duration,
    last: Instant,
    /// Real processes cannot be hurried: while one is expected to answer, time passes no faster than on the wall.
    held: bool,
}

impl Clock {
    /// `behind` is how long ago time zero was.
    pub fn new(speed: f64, behind: Duration) -> Self {
        Self {
            speed,
            behind,
            last: Instant::now(),
            held: false,
        }
    }

    /// Jumps ahead, and returns the time that the engine will then have reached.
    pub fn advance(&mut self, now: Time, span: Duration) -> Time {
        self.behind = self.behind.saturating_add(span);
        now + self.behind
    }

    fn rate(&self) -> f64 {
        if self.held {
            self.speed.min(1.0)
        } else {
            self.speed
        }
    }

    /// Moves the engine towards the present. `awaited` says until when a process is expected to answer.
    pub fn catch_up(&mut self, engine: &mut Engine, awaited: impl Fn() -> Option<Instant>) {
        // Whole microseconds, which is all that emulated time can take.
        let passed = Duration::from_micros(self.last.elapsed().as_micros() as u64);
        self.last += passed;
        let mut goal = engine.now() + passed.mul_f64(self.rate());
        if !self.held {
            goal += std::mem::take(&mut self.behind);
        }
        while engine.next_due().is_some_and(|due| due <= goal) {
            engine.step();
            if (!self.held && awaited().is_some()) || self.last.elapsed() > SLICE {
                self.behind = self.behind.saturating_add(goal - engine.now());
                return;
            }
        }
        engine.run_through(goal);
    }

    /// When there is next something to do, if no request comes first.
    pub fn deadline(&mut self, engine: &Engine, awaited: Option<Instant>) -> Instant {
        self.held = awaited.is_some();
        let ahead = engine
            .next_due()
            .map_or(Duration::MAX, |due| due - engine.now());
        let ahead = if self.held {
            ahead
        } else {
            ahead.saturating_sub(self.behind)
        };
        let wait =
            Duration::try_from_secs_f64(ahead.as_secs_f64() / self.rate()).unwrap_or(Duration::MAX);
        let due = self.last + wait.min(LONGEST_WAIT);
        awaited.map_or(due, |awaited| awaited.min(due))
    }
}
