//! Emulated time that follows the wall clock: faster, or with jumps, if asked.

use std::time::{Duration, Instant};

use super::pace::Pace;
use crate::base::Time;
use crate::engine::Engine;

/// Requests wait no longer than this for an engine that is catching up.
const SLICE: Duration = Duration::from_millis(2);
const LONGEST_WAIT: Duration = Duration::from_secs(3600);

pub struct Clock {
    pub speed: f64,
    /// What the engine is to jump over, as soon as no process is awaited.
    behind: Duration,
    /// What was lost while the clock stood still. It is made up by running half as fast again, since a jump would cut
    /// short the very timers that the signal started.
    lag: Duration,
    /// The instant up to which time has been accounted for, and the pace since then.
    last: Instant,
    pace: Pace,
}

impl Clock {
    /// `behind` is how long ago time zero was.
    pub fn new(speed: f64, behind: Duration) -> Self {
        Self {
            speed,
            behind,
            lag: Duration::ZERO,
            last: Instant::now(),
            pace: Pace::Free,
        }
    }

    /// Jumps ahead, and returns the time that the engine will then have reached.
    pub fn advance(&mut self, now: Time, span: Duration) -> Time {
        self.behind = self.behind.saturating_add(span);
        now + self.behind
    }

    /// Real processes cannot be hurried.
    fn rate(&self) -> f64 {
        match self.pace {
            Pace::Free => self.speed,
            Pace::Wall(_) | Pace::Still(_) => self.speed.min(1.0),
        }
    }

    /// Moves the engine towards `present`. Each timer may change what `pace` says.
    pub fn catch_up(&mut self, engine: &mut Engine, present: Instant, pace: impl Fn() -> Pace) {
        // Whole microseconds, which is all that emulated time can take.
        let passed = Duration::from_micros(present.duration_since(self.last).as_micros() as u64);
        self.last += passed;
        let span = passed.mul_f64(self.rate());
        if matches!(self.pace, Pace::Still(_)) {
            self.lag += span;
            return;
        }
        let made_up = self.lag.min(span / 2);
        self.lag -= made_up;
        let mut goal = engine.now() + span + made_up;
        if self.pace == Pace::Free {
            goal += std::mem::take(&mut self.behind);
        }
        let began = Instant::now();
        while engine.next_due().is_some_and(|due| due <= goal) {
            engine.step();
            let must_slow_down = match pace() {
                Pace::Free => false,
                Pace::Wall(_) => self.pace == Pace::Free,
                Pace::Still(_) => true,
            };
            if must_slow_down || began.elapsed() > SLICE {
                self.behind = self.behind.saturating_add(goal - engine.now());
                return;
            }
        }
        engine.run_through(goal);
    }

    /// Goes on at `pace`, and says when there is next something to do if no request comes first.
    pub fn deadline(&mut self, engine: &Engine, pace: Pace) -> Instant {
        self.pace = pace;
        let ahead = engine
            .next_due()
            .map_or(Duration::MAX, |due| due - engine.now());
        match pace {
            Pace::Free => self.after(ahead.saturating_sub(self.behind)),
            Pace::Wall(until) => self.after(ahead).min(until),
            Pace::Still(until) => until,
        }
    }

    /// When so much emulated time will have passed.
    fn after(&self, span: Duration) -> Instant {
        let wait = Duration::try_from_secs_f64(span.as_secs_f64() / self.rate());
        self.last + wait.unwrap_or(Duration::MAX).min(LONGEST_WAIT)
    }
}
