//! Durations as people write them, and random ones.

use std::borrow::Cow;
use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use rand::RngExt;
use rand_distr::{Exp1, Gamma, StandardNormal};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::value::MapAccessDeserializer;
use serde::de::{self, MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::InputError;
use super::random::Stream;
use super::units::Limit;

const SECOND: u64 = 1_000_000;
const FORMS: &str = "a duration such as 90, 90s, 26ms, 1h30m, 365d or 01:30:00";

/// Microseconds in each unit, and its names.
const UNITS: [(u64, &[&str]); 7] = [
    (604_800 * SECOND, &["w", "week", "weeks"]),
    (86_400 * SECOND, &["d", "day", "days"]),
    (3600 * SECOND, &["h", "hr", "hrs", "hour", "hours"]),
    (60 * SECOND, &["m", "min", "mins", "minute", "minutes"]),
    (SECOND, &["s", "sec", "secs", "second", "seconds"]),
    (1000, &["ms"]),
    (1, &["us", "µs"]),
];

/// A duration, to the microsecond. A bare number is seconds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Span(pub Duration);

impl Span {
    pub const ZERO: Self = Self(Duration::ZERO);
    /// A century, which keeps every sum of spans far from the end of the clock.
    pub const MAX: Self = Self::from_secs(36_525 * 86_400);

    pub const fn from_secs(seconds: u64) -> Self {
        Self(Duration::from_secs(seconds))
    }

    /// The nearest span that there is.
    pub fn clamped(seconds: f64) -> Self {
        Self(Duration::from_micros(
            (seconds * SECOND as f64).round() as u64
        ))
        .min(Self::MAX)
    }

    pub fn secs_f64(self) -> f64 {
        self.0.as_secs_f64()
    }
}

impl From<Span> for Duration {
    fn from(span: Span) -> Self {
        span.0
    }
}

impl From<Duration> for Span {
    fn from(duration: Duration) -> Self {
        Self(duration)
    }
}

impl FromStr for Span {
    type Err = InputError;

    fn from_str(text: &str) -> Result<Self, InputError> {
        let text = text.trim();
        let refuse = |why: &str| InputError::new(format!("`{}` {why}", text.escape_debug()));
        if text.starts_with('-') {
            return Err(refuse("is negative, and a duration cannot be"));
        }
        let seconds = match (text.matches(':').count(), text.contains('-')) {
            (1, false) => {
                return Err(refuse(
                    "could be minutes or hours: write it as 1h30m, 1m30s or 01:30:00",
                ));
            }
            (0, false) => sum_of_units(text),
            _ => Limit::parse(text)
                .and_then(Limit::finite)
                .map(|span| span.as_secs_f64()),
        };
        match seconds {
            Some(seconds) if seconds <= Self::MAX.secs_f64() => Ok(Self::clamped(seconds)),
            Some(_) => Err(refuse("is longer than the limit of 100 years")),
            None => Err(refuse(&format!("is not {FORMS}"))),
        }
    }
}

/// The seconds in `90`, `1.5h` or `1h 30min`. Units go from large to small.
fn sum_of_units(text: &str) -> Option<f64> {
    let in_number = |c: char| c.is_ascii_digit() || c == '.';
    if text.chars().all(in_number) {
        return text.parse().ok();
    }
    let mut rest = text;
    let mut units = UNITS.iter();
    let mut seconds = 0.0;
    while !rest.is_empty() {
        let (number, tail) = rest.split_at(rest.find(|c| !in_number(c))?);
        let (unit, tail) = tail.split_at(tail.find(in_number).unwrap_or(tail.len()));
        let unit = unit.trim().to_ascii_lowercase();
        let (micros, _) = units.find(|(_, names)| names.contains(&unit.as_str()))?;
        seconds += number.parse::<f64>().ok()? * *micros as f64 / SECOND as f64;
        rest = tail;
    }
    Some(seconds)
}

/// `1h30m`, which reads back as the same span.
impl fmt::Display for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut text = String::new();
        let mut left = self.0.as_micros();
        for (micros, names) in &UNITS[1..] {
            let count = left / u128::from(*micros);
            left %= u128::from(*micros);
            if count > 0 {
                text += &format!("{count}{}", names[0]);
            }
        }
        f.pad(if text.is_empty() { "0s" } else { &text })
    }
}

impl Serialize for Span {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Span {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(deserializer.deserialize_any(Reader::Span)?.typical())
    }
}

impl JsonSchema for Span {
    fn schema_name() -> Cow<'static, str> {
        "Duration".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({ "description": FORMS, "type": ["string", "number"], "minimum": 0 })
    }
}

/// A duration that is drawn anew each time: `90s`, `{uniform: [1m, 5m]}`, `{exponential: 3s}` and so on.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(remote = "Self", rename_all = "lowercase", deny_unknown_fields)]
#[schemars(transform = allow_plain_duration)]
pub enum Distribution {
    /// The least and the most.
    Uniform([Span; 2]),
    /// The same, with each order of magnitude as likely as the next.
    LogUniform([Span; 2]),
    /// The mean.
    Exponential(Span),
    /// Draws below zero count as zero.
    Normal {
        mean: Span,
        stddev: Span,
    },
    /// `sigma` is the standard deviation of the logarithm.
    LogNormal {
        median: Span,
        sigma: f64,
    },
    Weibull {
        scale: Span,
        shape: f64,
    },
    Gamma {
        scale: Span,
        shape: f64,
    },
    /// `scale` is the least.
    Pareto {
        scale: Span,
        shape: f64,
    },
    /// Always the same. It may also be written as a plain duration.
    Fixed(Span),
}

fn allow_plain_duration(schema: &mut Schema) {
    if let Some(forms) = schema
        .get_mut("oneOf")
        .and_then(serde_json::Value::as_array_mut)
    {
        forms.push(serde_json::json!({ "$ref": "#/$defs/Duration" }));
    }
}

impl Distribution {
    pub fn sample(&self, stream: &mut Stream) -> Duration {
        let between = |least: f64, most: f64, stream: &mut Stream| {
            least + (most - least) * stream.random::<f64>()
        };
        let seconds = match *self {
            Self::Fixed(span) => return span.0,
            Self::Uniform([least, most]) => between(least.secs_f64(), most.secs_f64(), stream),
            Self::LogUniform([least, most]) => {
                between(least.secs_f64().ln(), most.secs_f64().ln(), stream).exp()
            }
            Self::Exponential(mean) => mean.secs_f64() * stream.sample::<f64, _>(Exp1),
            Self::Normal { mean, stddev } => {
                mean.secs_f64() + stddev.secs_f64() * stream.sample::<f64, _>(StandardNormal)
            }
            Self::LogNormal { median, sigma } => {
                median.secs_f64() * (sigma * stream.sample::<f64, _>(StandardNormal)).exp()
            }
            Self::Weibull { scale, shape } => {
                scale.secs_f64() * stream.sample::<f64, _>(Exp1).powf(shape.recip())
            }
            Self::Gamma { scale, shape } => {
                Gamma::new(shape, scale.secs_f64()).map_or(0.0, |law| stream.sample(law))
            }
            Self::Pareto { scale, shape } => {
                scale.secs_f64() * (stream.sample::<f64, _>(Exp1) / shape).exp()
            }
        };
        Span::clamped(seconds).0
    }

    /// A typical draw: the mean or, for the laws with a long tail, the median.
    pub fn typical(&self) -> Span {
        Span::clamped(match *self {
            Self::Fixed(span) | Self::Exponential(span) => return span,
            Self::Normal { mean: span, .. } | Self::LogNormal { median: span, .. } => return span,
            Self::Uniform([least, most]) => least.secs_f64().midpoint(most.secs_f64()),
            Self::LogUniform([least, most]) => (least.secs_f64() * most.secs_f64()).sqrt(),
            Self::Weibull { scale, shape } => {
                scale.secs_f64() * std::f64::consts::LN_2.powf(shape.recip())
            }
            Self::Gamma { scale, shape } => scale.secs_f64() * shape,
            Self::Pareto { scale, shape } => scale.secs_f64() * shape.recip().exp2(),
        })
    }

    fn flaw(&self) -> Option<&'static str> {
        match *self {
            Self::Uniform([least, most]) | Self::LogUniform([least, most]) if least > most => {
                Some("the shorter duration must come first")
            }
            Self::LogUniform([Span::ZERO, _]) => Some("`loguniform` cannot start at zero"),
            Self::LogNormal { sigma, .. } if !(0.0..=100.0).contains(&sigma) => {
                Some("`sigma` must be from 0 to 100")
            }
            Self::Weibull { shape, .. }
            | Self::Gamma { shape, .. }
            | Self::Pareto { shape, .. }
                if !(0.01..=1000.0).contains(&shape) =>
            {
                Some("`shape` must be from 0.01 to 1000")
            }
            _ => None,
        }
    }
}

impl From<Span> for Distribution {
    fn from(span: Span) -> Self {
        Self::Fixed(span)
    }
}

impl Default for Distribution {
    fn default() -> Self {
        Self::Fixed(Span::ZERO)
    }
}

impl<'de> Deserialize<'de> for Distribution {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Reader::Distribution)
    }
}

/// As a map of one key: serde_yaml would write an enum with a `!tag`.
impl Serialize for Distribution {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Fixed(span) => span.serialize(serializer),
            _ => Self::serialize(self, serde_json::value::Serializer)
                .map_err(serde::ser::Error::custom)?
                .serialize(serializer),
        }
    }
}

/// Checks values as it visits them, while the parser still knows their line.
enum Reader {
    Span,
    Distribution,
}

impl<'de> Visitor<'de> for Reader {
    type Value = Distribution;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Span => FORMS,
            Self::Distribution => "a duration, or a distribution such as {uniform: [1m, 5m]}",
        })
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Distribution, E> {
        text.parse().map(Distribution::Fixed).map_err(E::custom)
    }

    fn visit_u64<E: de::Error>(self, seconds: u64) -> Result<Distribution, E> {
        self.visit_str(&seconds.to_string())
    }

    fn visit_i64<E: de::Error>(self, seconds: i64) -> Result<Distribution, E> {
        self.visit_str(&seconds.to_string())
    }

    fn visit_f64<E: de::Error>(self, seconds: f64) -> Result<Distribution, E> {
        self.visit_str(&seconds.to_string())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Distribution, A::Error> {
        if let Self::Span = self {
            return Err(de::Error::invalid_type(de::Unexpected::Map, &self));
        }
        let distribution = Distribution::deserialize(MapAccessDeserializer::new(&mut map))?;
        if map.next_key::<de::IgnoredAny>()?.is_some() {
            return Err(de::Error::custom("only one distribution may be named"));
        }
        match distribution.flaw() {
            Some(flaw) => Err(de::Error::custom(flaw)),
            None => Ok(distribution),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::random;

    #[test]
    fn every_spelling_is_the_same_span() {
        for text in [
            "5400",
            "5400s",
            "90m",
            "1h30m",
            "1.5h",
            "1h 30 min",
            "01:30:00",
            "0-01:30",
            "5400000ms",
        ] {
            assert_eq!(
                text.parse::<Span>().map(|span| span.to_string()),
                Ok("1h30m".into()),
                "{text}"
            );
        }
        for text in [
            "",
            "1:30",
            "-5",
            "30m1h",
            "1h30",
            "5x",
            "1e3",
            "101y",
            "99999999999999999999d",
            ".",
        ] {
            assert!(text.parse::<Span>().is_err(), "{text}");
        }
    }

    #[test]
    fn draws_have_the_right_mean_and_distributions_read_back() {
        for (text, mean) in [
            ("100", 100.0),
            ("{uniform: [50s, 150s]}", 100.0),
            ("{loguniform: [10s, 100s]}", 39.09),
            ("{exponential: 100s}", 100.0),
            ("{normal: {mean: 100s, stddev: 10s}}", 100.0),
            ("{lognormal: {median: 100s, sigma: 0.5}}", 113.3),
            ("{weibull: {scale: 100s, shape: 2}}", 88.62),
            ("{gamma: {scale: 50s, shape: 2}}", 100.0),
            ("{pareto: {scale: 75s, shape: 4}}", 100.0),
        ] {
            let law: Distribution = serde_yaml::from_str(text).unwrap();
            assert_eq!(
                serde_yaml::from_str::<Distribution>(&serde_yaml::to_string(&law).unwrap())
                    .unwrap(),
                law
            );
            let mut stream = random::stream(1, "test", 0);
            let drawn = (0..20_000)
                .map(|_| law.sample(&mut stream).as_secs_f64())
                .sum::<f64>()
                / 20_000.0;
            assert!((drawn / mean - 1.0).abs() < 0.03, "{text}: {drawn}");
        }
    }
}
