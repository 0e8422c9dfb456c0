//! When generated jobs arrive.

use std::f64::consts::TAU;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::base::random::{self, Stream};
use crate::base::span::{Distribution, Span};

/// In seconds.
pub const DAY: f64 = 86_400.0;

/// Now and then, one user submits many jobs of one kind at once.
#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Bursts {
    pub every: Distribution,
    pub size: u32,
}

/// The rate of arrivals follows a sine wave over the day, and keeps its mean.
#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Daily {
    /// The busiest time of day, such as `14h`.
    pub peak: Span,
    /// The rate at the peak, divided by the rate twelve hours later.
    pub ratio: f64,
}

/// Draws the times of submissions, in seconds from the start.
pub struct Arrivals {
    arrival: Distribution,
    bursts: Option<Bursts>,
    /// The wave's amplitude, and its phase at the start.
    wave: Option<(f64, f64)>,
    /// On a clock that runs fast by day and slowly by night.
    next_single: f64,
    next_burst: f64,
    single_stream: Stream,
    burst_stream: Stream,
}

impl Arrivals {
    pub fn new(
        arrival: Distribution,
        bursts: Option<Bursts>,
        daily: Option<Daily>,
        time_of_day: f64,
        seed: u64,
    ) -> Self {
        let mut single_stream = random::stream(seed, "workload arrivals", 0);
        let mut burst_stream = random::stream(seed, "workload bursts", 0);
        let wave = |Daily { peak, ratio }| {
            (
                (ratio - 1.0) / (ratio + 1.0),
                (time_of_day - peak.secs_f64()) / DAY * TAU,
            )
        };
        Self {
            arrival,
            bursts,
            wave: daily.map(wave),
            next_single: arrival.sample(&mut single_stream).as_secs_f64(),
            next_burst: bursts.map_or(0.0, |bursts| {
                bursts.every.sample(&mut burst_stream).as_secs_f64()
            }),
            single_stream,
            burst_stream,
        }
    }

    /// The next arrival, and how many jobs come with it.
    pub fn next(&mut self) -> (f64, u32) {
        let (next, gap, size) = match self.bursts {
            Some(Bursts { every, size }) if self.next_burst < self.next_single => (
                &mut self.next_burst,
                every.sample(&mut self.burst_stream),
                size,
            ),
            _ => (
                &mut self.next_single,
                self.arrival.sample(&mut self.single_stream),
                1,
            ),
        };
        let due = std::mem::replace(next, *next + gap.as_secs_f64());
        (self.wave.map_or(due, |wave| unwarp(due, wave)), size)
    }
}

/// The time by which a rate of `1 + amplitude * cos(phase + t)` has added up to `total`.
fn unwarp(total: f64, (amplitude, phase): (f64, f64)) -> f64 {
    let sum_by =
        |time: f64| time + amplitude * DAY / TAU * ((phase + time / DAY * TAU).sin() - phase.sin());
    // Bisection narrows a day down to under a millisecond.
    const HALVINGS: u32 = 27;
    let mut early = total - DAY / 2.0;
    let mut late = total + DAY / 2.0;
    for _ in 0..HALVINGS {
        let middle = early.midpoint(late);
        if sum_by(middle) < total {
            early = middle;
        } else {
            late = middle;
        }
    }
    late
}
