//! The formats of `date` and of `printf`'s `%(...)T`, in the C locale.

use super::cursor::{next_char, take_while};
use crate::base::{Calendar, Time};

/// The conversions that jiff prints as GNU's `date` does, and those of them that take a flag for their padding.
const CONVERSIONS: &str = "%aAbBCdDeFGhHIjklmMnpPRsStTuUVwWyYzZ";
const NUMBERS: &str = "deHIjklmMS";

/// `None` for a conversion that is not emulated.
pub fn strftime(calendar: &Calendar, format: &str, time: Time) -> Option<String> {
    let zoned = calendar.zoned(time);
    let mut text = String::new();
    let mut rest = format;
    while let Some((before, after)) = rest.split_once('%') {
        text += before;
        rest = after;
        let flags = take_while(&mut rest, |c| c.is_ascii_digit() || "-_:".contains(c));
        let conversion = match (flags, next_char(&mut rest)?) {
            ("" | "3" | "6" | "9", 'N') => {
                let nanoseconds = format!("{:09}", zoned.subsec_nanosecond());
                text += &nanoseconds[..flags.parse().unwrap_or(nanoseconds.len())];
                continue;
            }
            ("", 'c') => "%a %b %e %T %Y".into(),
            ("", 'r') => "%I:%M:%S %p".into(),
            ("", 'x') => "%m/%d/%y".into(),
            ("", 'X') => "%T".into(),
            (":", 'z') => "%:z".into(),
            ("", letter) if CONVERSIONS.contains(letter) => format!("%{letter}"),
            ("-" | "_" | "0", letter) if NUMBERS.contains(letter) => format!("%{flags}{letter}"),
            _ => return None,
        };
        text += &jiff::fmt::strtime::format(conversion, &zoned).ok()?;
    }
    Some(text + rest)
}
