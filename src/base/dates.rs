//! Slurm's ways of naming a date: `now+1hour`, `tomorrow`, `16:00`, `2030-01-01T09:00`.

use jiff::civil::{Date, Time as Clock};

use super::{Calendar, Time};

const DAY: i64 = 86_400;
const UNITS: [(&str, i64); 5] = [
    ("second", 1),
    ("minute", 60),
    ("hour", 3600),
    ("day", DAY),
    ("week", 7 * DAY),
];
const NAMED_HOURS: [(&str, i8); 5] = [
    ("midnight", 0),
    ("elevenses", 11),
    ("noon", 12),
    ("fika", 15),
    ("teatime", 16),
];

/// Where a time without a day, or a day without a year, is looked for.
#[derive(Clone, Copy)]
enum Direction {
    Past,
    Future,
}

impl Calendar {
    /// A time of day alone is the next such time, and a day without a year the next such day.
    pub fn parse_next(&self, text: &str, now: Time) -> Option<Time> {
        self.parse_towards(text, now, Direction::Future)
    }

    /// A time of day alone is the last such time, and a day without a year the last such day.
    pub fn parse_last(&self, text: &str, now: Time) -> Option<Time> {
        self.parse_towards(text, now, Direction::Past)
    }

    fn parse_towards(&self, text: &str, now: Time, direction: Direction) -> Option<Time> {
        let text = text.trim().to_ascii_lowercase();
        if let Some(seconds) = text.strip_prefix("uts") {
            return Some(self.at_unix(seconds.parse().ok()?));
        }
        if let Some(offset) = text.strip_prefix("now") {
            return Some(Time::from_secs(now.secs() + parse_offset(offset.trim())?));
        }
        let today = self.date_of(now)?;
        let mut date = None;
        let mut clock = None;
        let mut rest = text.as_str();
        while !rest.is_empty() {
            if let Some(after) = rest.strip_prefix("today") {
                date = Some(today);
                rest = after;
            } else if let Some(after) = rest.strip_prefix("tomorrow") {
                date = Some(today.tomorrow().ok()?);
                rest = after;
            } else if let Some((name, hour)) =
                NAMED_HOURS.iter().find(|(name, _)| rest.starts_with(name))
            {
                clock = Clock::new(*hour, 0, 0, 0).ok();
                rest = &rest[name.len()..];
            } else if let Some(after) = rest.strip_prefix([' ', '-', 't']) {
                rest = after;
            } else if rest
                .trim_start_matches(|c: char| c.is_ascii_digit())
                .starts_with(':')
            {
                clock = Some(take_clock(&mut rest)?);
            } else {
                date = Some(take_date(&mut rest, today, direction)?);
            }
        }
        let at = |date: Date| self.at_date(date.to_datetime(clock.unwrap_or(Clock::midnight())));
        if let Some(date) = date {
            return at(date);
        }
        let time = clock.and(at(today))?;
        match direction {
            Direction::Past if time > now => at(today.yesterday().ok()?),
            Direction::Future if time <= now => at(today.tomorrow().ok()?),
            _ => Some(time),
        }
    }

    fn date_of(&self, time: Time) -> Option<Date> {
        self.date(time).split('T').next()?.parse().ok()
    }

    /// The start of the day that `time` is in.
    pub fn midnight(&self, time: Time) -> Time {
        self.parse_last("today", time).unwrap_or(time)
    }
}

/// What follows `now`: nothing, `+90` or `-2hours`.
fn parse_offset(text: &str) -> Option<i64> {
    if text.is_empty() {
        return Some(0);
    }
    let sign = if text.starts_with('-') { -1 } else { 1 };
    let mut rest = text.strip_prefix(['+', '-'])?;
    let count = take_number(&mut rest, 9)?;
    let unit = match rest.trim() {
        "" => 1,
        word => {
            UNITS
                .iter()
                .find(|(name, _)| *name == word.strip_suffix('s').unwrap_or(word))?
                .1
        }
    };
    Some(sign * i64::from(count) * unit)
}

fn take_number(text: &mut &str, max_digits: usize) -> Option<i32> {
    let (digits, rest) = text.split_at(
        text.bytes()
            .take(max_digits)
            .take_while(u8::is_ascii_digit)
            .count(),
    );
    *text = rest;
    digits.parse().ok()
}

fn take_pair(text: &mut &str) -> Option<i8> {
    take_number(text, 2).map(|number| number as i8)
}

fn take_pair_after(text: &mut &str, mark: char) -> Option<i8> {
    *text = text.strip_prefix(mark)?;
    take_pair(text)
}

/// False if `text` starts with none of the marks.
fn skip(text: &mut &str, marks: &[char]) -> bool {
    let Some(rest) = text.strip_prefix(marks) else {
        return false;
    };
    *text = rest;
    true
}

/// `HH:MM[:SS] [AM|PM]`.
fn take_clock(text: &mut &str) -> Option<Clock> {
    let mut hour = take_pair(text)?;
    let minute = take_pair_after(text, ':')?;
    let second = if skip(text, &[':']) {
        take_pair(text)?
    } else {
        0
    };
    for (suffix, offset) in [("am", 0), ("pm", 12)] {
        if let Some(rest) = text.trim_start().strip_prefix(suffix) {
            if hour > 12 {
                return None;
            }
            hour = hour % 12 + offset;
            *text = rest;
        }
    }
    Clock::new(hour, minute, second, 0).ok()
}

/// `YYYY-MM-DD`, `MMDD[YY]`, `MM/DD[/YY]` or `MM.DD[.YY]`.
fn take_date(text: &mut &str, today: Date, direction: Direction) -> Option<Date> {
    if text.as_bytes().get(4) == Some(&b'-') && text.as_bytes().get(7) == Some(&b'-') {
        let year = take_number(text, 4)? as i16;
        let month = take_pair_after(text, '-')?;
        let day = take_pair_after(text, '-')?;
        return Date::new(year, month, day).ok();
    }
    let month = take_pair(text)?;
    skip(text, &['/', '.']);
    let day = take_pair(text)?;
    skip(text, &['/', '.']);
    let this_day = (today.month(), today.day());
    let year = match (take_pair(text), direction) {
        (Some(year), _) => 2000 + i16::from(year),
        (None, Direction::Past) if (month, day) > this_day => today.year() - 1,
        (None, Direction::Future) if (month, day) < this_day => today.year() + 1,
        (None, _) => today.year(),
    };
    Date::new(year, month, day).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str, direction: Direction) -> Option<String> {
        let calendar = Calendar::default();
        calendar
            .parse_towards(text, Time::from_secs(10 * 3600), direction)
            .map(|time| calendar.date(time))
    }

    #[test]
    fn every_form_names_its_date() {
        for (text, date) in [
            ("now", "2026-01-01T10:00:00"),
            ("now+1hour", "2026-01-01T11:00:00"),
            ("NOW-2days", "2025-12-30T10:00:00"),
            ("now+90", "2026-01-01T10:01:30"),
            ("tomorrow", "2026-01-02T00:00:00"),
            ("teatime", "2026-01-01T16:00:00"),
            ("9:30", "2026-01-02T09:30:00"),
            ("4:05:06 PM", "2026-01-01T16:05:06"),
            ("2030-01-02T09:00", "2030-01-02T09:00:00"),
            ("03/04/27-01:02", "2027-03-04T01:02:00"),
            ("0304", "2026-03-04T00:00:00"),
        ] {
            assert_eq!(
                read(text, Direction::Future).as_deref(),
                Some(date),
                "{text}"
            );
        }
        assert_eq!(
            read("16:00", Direction::Past).as_deref(),
            Some("2025-12-31T16:00:00")
        );
    }

    #[test]
    fn nonsense_is_refused() {
        for text in [
            "",
            "soon",
            "now+",
            "now+1h",
            "25:00",
            "2030-13-01",
            "é",
            "t",
        ] {
            assert_eq!(read(text, Direction::Future), None, "{text}");
        }
    }
}
