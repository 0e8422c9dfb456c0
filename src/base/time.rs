//! Emulated time, and the calendar that turns it into dates.

use std::ops::{Add, AddAssign, Sub};
use std::time::Duration;

use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use jiff::{Timestamp, ZonedDateTime};
use serde::{Serialize, Serializer};

const MICROS: i64 = 1_000_000;

/// An instant, in microseconds since the controller started. Dates before that are negative.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Time(i64);

impl Time {
    pub const ZERO: Self = Self(0);
    pub const MAX: Self = Self(i64::MAX);

    pub const fn from_micros(micros: i64) -> Self {
        Self(micros)
    }

    pub const fn from_secs(seconds: i64) -> Self {
        Self(seconds.saturating_mul(MICROS))
    }

    pub const fn micros(self) -> i64 {
        self.0
    }

    /// Whole seconds, which is all that Slurm's own clock has.
    pub const fn secs(self) -> i64 {
        self.0.div_euclid(MICROS)
    }

    pub fn secs_f64(self) -> f64 {
        self.0 as f64 / MICROS as f64
    }

    /// The difference as Slurm reports it: between the two instants' whole seconds, and never negative.
    pub fn secs_since(self, earlier: Self) -> u64 {
        self.secs().saturating_sub(earlier.secs()).max(0) as u64
    }

    /// The first tick that is not before this instant, on a clock that has ticked every `period` since time zero.
    pub fn tick_from(self, period: Duration) -> Self {
        let period = micros(period).max(1);
        Self(
            self.0
                .saturating_add(period - 1)
                .div_euclid(period)
                .saturating_mul(period),
        )
    }

    /// The first such tick after this instant.
    pub fn tick_after(self, period: Duration) -> Self {
        Self(self.0.saturating_add(1)).tick_from(period)
    }

    pub fn earlier_by(self, span: Duration) -> Self {
        Self(self.0.saturating_sub(micros(span)))
    }
}

fn micros(span: Duration) -> i64 {
    i64::try_from(span.as_micros()).unwrap_or(i64::MAX)
}

impl Add<Duration> for Time {
    type Output = Self;

    fn add(self, span: Duration) -> Self {
        Self(self.0.saturating_add(micros(span)))
    }
}

impl AddAssign<Duration> for Time {
    fn add_assign(&mut self, span: Duration) {
        *self = *self + span;
    }
}

/// Zero if the right side is later.
impl Sub for Time {
    type Output = Duration;

    fn sub(self, earlier: Self) -> Duration {
        Duration::from_micros(self.0.saturating_sub(earlier.0).max(0) as u64)
    }
}

/// Seconds.
impl Serialize for Time {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_f64(self.secs_f64())
    }
}

/// The date at time zero, and the zone in which dates are read and shown.
#[derive(Clone, Debug)]
pub struct Calendar {
    start_secs: i64,
    zone: TimeZone,
}

impl Calendar {
    /// Time zero is the whole second of `start`, so that emulated seconds turn over with the date's.
    pub fn new(start: Timestamp, zone: TimeZone) -> Self {
        Self {
            start_secs: start.as_second(),
            zone,
        }
    }

    /// Seconds since 1970.
    pub fn unix(&self, time: Time) -> i64 {
        self.start_secs.saturating_add(time.secs())
    }

    pub fn at_unix(&self, seconds: i64) -> Time {
        Time::from_secs(seconds.saturating_sub(self.start_secs))
    }

    pub fn zoned(&self, time: Time) -> ZonedDateTime {
        let micros = (self.start_secs * MICROS).saturating_add(time.0);
        Timestamp::from_microsecond(micros)
            .unwrap_or(Timestamp::MAX)
            .to_zoned_datetime(self.zone.clone())
    }

    /// The instant at which clocks in the zone show `date`.
    pub fn at_date(&self, date: DateTime) -> Option<Time> {
        Some(self.at_unix(self.zone.to_timestamp(date).ok()?.as_second()))
    }

    /// `2030-01-01T09:00:00`, as commands print dates.
    pub fn date(&self, time: Time) -> String {
        self.zoned(time).strftime("%Y-%m-%dT%H:%M:%S").to_string()
    }

    /// `2030-01-01T09:00:00.000`, as logs print them.
    pub fn log_date(&self, time: Time) -> String {
        self.zoned(time)
            .strftime("%Y-%m-%dT%H:%M:%S%.3f")
            .to_string()
    }
}

/// Virtual runs start at 2026-01-01T00:00:00 in UTC, unless they say otherwise.
impl Default for Calendar {
    fn default() -> Self {
        Self {
            start_secs: 1_767_225_600,
            zone: TimeZone::UTC,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ticks_count_from_time_zero() {
        let minute = Duration::from_secs(60);
        assert_eq!(Time::from_secs(228).tick_from(minute), Time::from_secs(240));
        assert_eq!(Time::from_secs(240).tick_from(minute), Time::from_secs(240));
        assert_eq!(
            Time::from_secs(240).tick_after(minute),
            Time::from_secs(300)
        );
    }

    #[test]
    fn dates_follow_the_start() {
        assert_eq!(
            Calendar::default().log_date(Time::from_micros(61_500_000)),
            "2026-01-01T00:01:01.500"
        );
    }
}
