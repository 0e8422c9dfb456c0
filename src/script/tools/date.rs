//! `date`.

use jiff::civil::{Date, DateTime};
use jiff::tz::TimeZone;

use super::{Flags, Ran};
use crate::base::{Calendar, Time};
use crate::script::shell::Shell;
use crate::script::syntax::cursor::take_while;
use crate::script::syntax::strftime;

const DAY: i64 = 86_400;
const UNITS: [(&str, i64); 7] = [
    ("sec", 1),
    ("second", 1),
    ("min", 60),
    ("minute", 60),
    ("hour", 3600),
    ("day", DAY),
    ("week", 7 * DAY),
];

pub fn date(shell: &mut Shell, args: &[String]) -> Ran {
    let flags = Flags::parse(args, "R/rfc-email u/utc I/iso-8601? d/date=")?;
    let zone = shell.vars.text("TZ");
    if zone.is_some_and(|zone| zone != "UTC") && !flags.has('u') {
        return Err("TZ".into());
    }
    let mut calendar = shell.process.link.calendar().clone();
    let mut now = shell.now();
    if zone.is_some() || flags.has('u') {
        let start = calendar.zoned(Time::ZERO).timestamp();
        calendar = Calendar::new(start, TimeZone::UTC);
    }
    if let Some(text) = flags.value('d') {
        now = parse(&calendar, text, now).ok_or_else(|| format!("the date `{text}`"))?;
    }
    let format = match (&flags.operands[..], flags.value('I')) {
        ([], None) if flags.has('R') => "%a, %d %b %Y %T %z",
        ([], None) => "%a %b %e %T %Z %Y",
        ([], Some("" | "date")) => "%F",
        ([], Some("m" | "minutes")) => "%FT%R%:z",
        ([], Some("s" | "sec" | "seconds")) => "%FT%T%:z",
        ([format], None) if format.starts_with('+') => &format[1..],
        _ => return Err("these operands".into()),
    };
    shell.look();
    shell.print(&strftime(&calendar, format, now).ok_or_else(|| format!("the format `{format}`"))?);
    Ok(0)
}

/// `@SECONDS`, a date with or without a time, or a distance from now.
fn parse(calendar: &Calendar, text: &str, now: Time) -> Option<Time> {
    if let Some(seconds) = text.strip_prefix('@') {
        return Some(calendar.at_unix(seconds.parse::<u32>().ok()?.into()));
    }
    match text.as_bytes() {
        [_, _, _, _, b'-', _, _, b'-', _, _] => {
            return calendar.at_date(text.parse::<Date>().ok()?.at(0, 0, 0, 0));
        }
        [.., b':', _, _] if text.len() == "2026-01-01 00:00:00".len() => {
            return calendar.at_date(text.parse::<DateTime>().ok()?);
        }
        _ => {}
    }
    let seconds = match text.strip_prefix("now").unwrap_or(text).trim() {
        "" if text.starts_with("now") => 0,
        "today" => 0,
        "yesterday" => -DAY,
        "tomorrow" => DAY,
        distance => parse_distance(distance)?,
    };
    let span = std::time::Duration::from_secs(seconds.unsigned_abs());
    let then = if seconds < 0 {
        now.earlier_by(span)
    } else {
        now + span
    };
    // Across a change of the clocks, a day is not 24 hours.
    (calendar.zoned(then).offset() == calendar.zoned(now).offset()).then_some(then)
}

/// `+2 hours` or `3 days ago`, in seconds.
fn parse_distance(text: &str) -> Option<i64> {
    let (mut rest, sign) = match text.strip_suffix(" ago") {
        Some(rest) => (rest, -1),
        None => (text, 1),
    };
    let count = take_while(&mut rest, |c| c.is_ascii_digit() || "+- ".contains(c));
    let count: i32 = count
        .replacen("+ ", "+", 1)
        .replacen("- ", "-", 1)
        .trim()
        .parse()
        .ok()?;
    let unit = rest.strip_suffix('s').unwrap_or(rest);
    let (_, seconds) = UNITS.iter().find(|(name, _)| *name == unit)?;
    Some(sign * i64::from(count) * seconds).filter(|seconds| seconds.abs() < i32::MAX.into())
}
