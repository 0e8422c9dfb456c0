//! The cluster as one command sees it, and the way in which that command writes values.

use std::fmt::Write;
use std::ops::Deref;

use super::{Context, Outcome, write};
use crate::base::size::Units;
use crate::base::units::Limit;
use crate::base::{Calendar, NodeId, Time};
use crate::base::{Tres, TresOrder};
use crate::config::Config;
use crate::records::Records;
use crate::release::Rule;
use crate::views::{JobInfo, Snapshot};

const SECONDS_IN_A_DAY: f64 = 86_400.0;

/// A [`Snapshot`], with the caller's wishes for dates, sizes and file names.
pub struct View<'a> {
    pub cx: &'a Context,
    pub units: Units,
    /// `--expand-patterns`.
    pub expands_patterns: bool,
    snapshot: Snapshot<'a>,
}

impl<'a> Deref for View<'a> {
    type Target = Snapshot<'a>;

    fn deref(&self) -> &Snapshot<'a> {
        &self.snapshot
    }
}

/// Looks at the cluster after a round trip to the controller. If that fails, `failure` precedes the
/// reason.
pub async fn look<T>(
    cx: &Context,
    failure: &str,
    see: impl FnOnce(View) -> Outcome<T>,
) -> Outcome<T> {
    cx.inspect(|records| {
        let mut view = View::new(cx, records);
        view.snapshot = view.snapshot.seen_by(&cx.user);
        see(view)
    })
    .await
    .map_err(|error| format!("{failure}: {error}"))?
}

/// The same for a `report` that is then printed.
pub async fn print_report(
    cx: &Context,
    failure: &str,
    report: impl FnOnce(View) -> Outcome<String>,
) -> Outcome {
    let text = look(cx, failure, report).await?;
    write(cx, &text);
    Ok(())
}

impl<'a> View<'a> {
    pub fn new(cx: &'a Context, records: &'a Records) -> Self {
        Self {
            cx,
            units: Units::Exact,
            expands_patterns: false,
            snapshot: Snapshot::new(records, cx.link.now()),
        }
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
        match write!(text, "{}", calendar.zoned(time).strftime(pattern)) {
            Ok(()) => text,
            Err(_) => calendar.date(time),
        }
    }

    fn relative_pattern(&self, time: Time) -> &'static str {
        let midnight = |time| self.records.calendar.midnight(time).secs() as f64;
        // Rounding makes up for a change to or from summer time.
        let days_ahead = ((midnight(time) - midnight(self.now)) / SECONDS_IN_A_DAY).round() as i64;
        match days_ahead {
            -1 => "Ystday %H:%M",
            0 => "%H:%M:%S",
            1 => "Tomorr %H:%M",
            2..=6 => "%a %H:%M",
            -365..=365 => "%-d %b %H:%M",
            _ => "%-d %b %Y",
        }
    }

    pub fn date_or(&self, time: Option<Time>, otherwise: &str) -> String {
        time.map_or_else(|| otherwise.into(), |time| self.date(time))
    }

    pub fn size(&self, megabytes: u64) -> String {
        self.units.show(megabytes)
    }

    /// In the controller's order.
    pub fn tres(&self, tres: &Tres) -> String {
        let order = TresOrder::ById(&self.config.settings.accounted_tres);
        tres.show(order, |size| self.size(size))
    }

    /// In the database's order.
    pub fn tres_by_name(&self, tres: &Tres) -> String {
        tres.show(TresOrder::ByName, |size| self.size(size))
    }

    pub fn hosts(&self, nodes: &[NodeId]) -> String {
        if nodes.is_sorted() {
            return self.config.hostlist(nodes);
        }
        let mut nodes = nodes.to_vec();
        nodes.sort_unstable();
        self.config.hostlist(&nodes)
    }

    /// One of a job's files: its pattern, or its name under `--expand-patterns`.
    pub fn file(&self, job: JobInfo, pattern: String) -> String {
        if self.expands_patterns {
            job.expand(&pattern)
        } else {
            pattern
        }
    }

    /// The emulated cluster's users are those whom accounting knows. Any number may be a user's.
    pub fn knows_user(&self, name: &str) -> bool {
        name == self.cx.user.name
            || self.config.users.has_user(name)
            || name.parse::<u32>().is_ok()
            || self.records.accounts.association(name, None).is_some()
    }
}

/// The last value that the site gave to a key.
pub fn written<'a>(config: &'a Config, key: &str) -> Option<&'a str> {
    let (_, value) = config
        .settings
        .written
        .iter()
        .rfind(|(own, _)| own == key)?;
    Some(value)
}

/// A date as C's `ctime` writes it.
pub fn ctime(calendar: &Calendar, time: Time) -> String {
    calendar
        .zoned(time)
        .strftime("%a %b %d %H:%M:%S %Y")
        .to_string()
}

/// Writes a limit's seconds with `clock`, or else `unlimited`.
pub fn clock_or(limit: Limit, clock: fn(u64) -> String, unlimited: &str) -> String {
    match limit {
        Limit::Finite(span) => clock(span.as_secs()),
        Limit::Unlimited => unlimited.into(),
    }
}

/// A clock for [`clock_or`] that writes whole minutes.
pub fn minutes(seconds: u64) -> String {
    (seconds / 60).to_string()
}

pub fn or_null(text: impl Into<String>) -> String {
    or(text, "(null)")
}

/// `text`, unless it is empty.
pub fn or(text: impl Into<String>, otherwise: &str) -> String {
    let text = text.into();
    if text.is_empty() {
        otherwise.into()
    } else {
        text
    }
}

pub fn shown<T: ToString>(value: Option<T>, otherwise: &str) -> String {
    value.map_or_else(|| otherwise.into(), |value| value.to_string())
}
