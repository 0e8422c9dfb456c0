//! The controller's records at one instant, and the way in which a command writes dates and sizes.

use std::cell::OnceCell;
use std::fmt::Write;

use super::{Context, Outcome};
use crate::base::{Calendar, NodeId, Time};
use crate::config::Config;
use crate::records::Records;
use crate::release::Rule;

#[derive(Clone, Copy, Default)]
pub enum Units {
    /// The largest unit in which the size is a whole or half number.
    #[default]
    Exact,
    /// A place in `KMGTP`.
    Fixed(usize),
}

impl Units {
    pub const MEGABYTES: Self = Self::Fixed(1);
    pub const LETTERS: &str = "KMGTP";

    pub fn show(self, megabytes: u64) -> String {
        let (mut size, mut unit) = (megabytes as f64, 1);
        match self {
            _ if megabytes == 0 => return "0".into(),
            Self::Fixed(wanted) => (size, unit) = (size * 1024_f64.powi(1 - wanted as i32), wanted),
            Self::Exact => {
                while size >= 1024.0 && (size as u64).is_multiple_of(512) && unit < 4 {
                    (size, unit) = (size / 1024.0, unit + 1);
                }
            }
        }
        format!(
            "{size:.*}{}",
            if size.fract() == 0.0 { 0 } else { 2 },
            &Self::LETTERS[unit..=unit]
        )
    }
}

pub struct View<'a> {
    pub cx: &'a Context,
    pub records: &'a Records,
    pub config: &'a Config,
    pub now: Time,
    pub units: Units,
    most_cpus: OnceCell<Vec<u32>>,
}

/// Looks at the records after a round trip to the controller. `failure` precedes the reason if that fails.
pub async fn look<T>(
    cx: &Context,
    failure: &str,
    see: impl FnOnce(View) -> Outcome<T>,
) -> Outcome<T> {
    cx.inspect(|records| see(View::new(cx, records)))
        .await
        .map_err(|error| format!("{failure}: {error}"))?
}

pub fn ctime(calendar: &Calendar, time: Time) -> String {
    calendar
        .zoned(time)
        .strftime("%a %b %d %H:%M:%S %Y")
        .to_string()
}

pub fn or_null(text: impl Into<String>) -> String {
    or(text, "(null)")
}

pub fn or(text: impl Into<String>, otherwise: &str) -> String {
    Some(text.into())
        .filter(|text| !text.is_empty())
        .unwrap_or_else(|| otherwise.into())
}

pub fn shown<T: ToString>(value: Option<T>, otherwise: &str) -> String {
    value.map_or_else(|| otherwise.into(), |value| value.to_string())
}

impl<'a> View<'a> {
    pub fn new(cx: &'a Context, records: &'a Records) -> Self {
        let (config, now) = (&records.config, cx.link.now());
        Self {
            cx,
            records,
            config,
            now,
            units: Units::Exact,
            most_cpus: OnceCell::new(),
        }
    }

    pub fn has(&self, rule: &Rule) -> bool {
        self.config.release.has(rule)
    }

    /// `text` in the releases that have `rule`, and nothing in the others.
    pub fn under(&self, rule: &Rule, text: impl Into<String>) -> String {
        if self.has(rule) {
            text.into()
        } else {
            String::new()
        }
    }

    /// Follows `SLURM_TIME_FORMAT`.
    pub fn date(&self, time: Time) -> String {
        let calendar = &self.records.calendar;
        let pattern = match self.cx.var("SLURM_TIME_FORMAT") {
            Some("relative") => self.relative_pattern(time),
            Some(pattern) if pattern.contains('%') => pattern,
            _ => return calendar.date(time),
        };
        let mut text = String::new();
        write!(text, "{}", calendar.zoned(time).strftime(pattern))
            .map_or_else(|_| calendar.date(time), |()| text)
    }

    fn relative_pattern(&self, time: Time) -> &'static str {
        let midnight = |time| self.records.calendar.midnight(time).secs() as f64;
        match ((midnight(time) - midnight(self.now)) / 86_400.0).round() as i64 {
            -1 => "Ystday %H:%M",
            0 => "%H:%M:%S",
            1 => "Tomorr %H:%M",
            2..=6 => "%a %H:%M",
            -365..=365 => "%-d %b %H:%M",
            _ => "%-d %b %Y",
        }
    }

    pub fn date_or(&self, time: Option<Time>, otherwise: &str) -> String {
        shown(time.map(|time| self.date(time)), otherwise)
    }

    pub fn size(&self, megabytes: u64) -> String {
        self.units.show(megabytes)
    }

    pub fn name(&self, node: NodeId) -> &'a str {
        &self.config.node(node).name
    }

    pub fn hosts(&self, nodes: &[NodeId]) -> String {
        let mut nodes = nodes.to_vec();
        nodes.sort_unstable();
        self.config.hostlist(&nodes)
    }

    /// The CPUs of the largest node of a partition.
    pub fn most_cpus(&self, partition: usize) -> u32 {
        let largest = |nodes: &[NodeId]| {
            nodes
                .iter()
                .map(|&node| self.config.kind(node).cpus)
                .max()
                .unwrap_or(1)
        };
        self.most_cpus.get_or_init(|| {
            self.records
                .partitions
                .iter()
                .map(|own| largest(&own.nodes))
                .collect()
        })[partition]
    }

    /// The emulated cluster's users are those whom accounting knows. Any number may be a user's.
    pub fn knows_user(&self, name: &str) -> bool {
        name == self.cx.user.name
            || name.parse::<u32>().is_ok()
            || self.records.accounts.association(name, None).is_some()
    }
}
