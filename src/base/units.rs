//! Slurm's ways of writing time spans and sizes.

use std::time::Duration;

/// What Slurm takes a job or a reservation without a limit to last.
pub const YEAR: Duration = Duration::from_secs(365 * 86_400);
/// Below this, a size can be multiplied by a count of CPUs without overflow.
const TOO_MANY_MEGABYTES: u64 = 1 << 48;

/// A time limit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Limit {
    Finite(Duration),
    #[default]
    Unlimited,
}

impl Limit {
    /// Reads `m`, `m:s`, `h:m:s`, `d-h`, `d-h:m`, `d-h:m:s` or a word for "unlimited", to the second.
    pub fn parse(text: &str) -> Option<Self> {
        if ["-1", "unlimited", "infinite"]
            .iter()
            .any(|word| text.eq_ignore_ascii_case(word))
        {
            return Some(Self::Unlimited);
        }
        let number = |field: &str| {
            // `parse` would also take a sign.
            if !field.bytes().all(|byte| byte.is_ascii_digit()) {
                return None;
            }
            field.parse::<u32>().ok().map(u64::from)
        };
        let (days, clock) = match text.split_once('-') {
            Some((days, "")) => (Some(number(days)?), "0"),
            Some((days, clock)) => (Some(number(days)?), clock),
            None => (None, text),
        };
        let fields = clock.split(':').map(number).collect::<Option<Vec<_>>>()?;
        let (hours, minutes, seconds) = match (days, fields.as_slice()) {
            (_, &[hours, minutes, seconds]) => (hours, minutes, seconds),
            (Some(_), &[hours, minutes]) => (hours, minutes, 0),
            (Some(_), &[hours]) => (hours, 0, 0),
            (None, &[minutes, seconds]) => (0, minutes, seconds),
            (None, &[minutes]) => (0, minutes, 0),
            _ => return None,
        };
        Some(Self::Finite(Duration::from_secs(
            ((days.unwrap_or(0) * 24 + hours) * 60 + minutes) * 60 + seconds,
        )))
    }

    /// Rounds up, as Slurm does with the limits of jobs and partitions.
    pub fn whole_minutes(self) -> Self {
        self.finite().map_or(self, |span| {
            Self::Finite(Duration::from_secs(span.as_secs().div_ceil(60) * 60))
        })
    }

    pub fn finite(self) -> Option<Duration> {
        match self {
            Self::Finite(span) => Some(span),
            Self::Unlimited => None,
        }
    }
}

/// Days, hours, minutes and seconds.
fn split(seconds: u64) -> (u64, u64, u64, u64) {
    (
        seconds / 86_400,
        seconds / 3600 % 24,
        seconds / 60 % 60,
        seconds % 60,
    )
}

/// `00:05:00` or `1-02:00:00`, as `sacct` and `scontrol` write a span.
pub fn full_clock(seconds: u64) -> String {
    match split(seconds) {
        (0, hours, minutes, seconds) => format!("{hours:02}:{minutes:02}:{seconds:02}"),
        (days, hours, minutes, seconds) => format!("{days}-{hours:02}:{minutes:02}:{seconds:02}"),
    }
}

/// `5:00`, `1:00:00` or `1-02:00:00`, as `squeue` and `sinfo` write a span.
pub fn short_clock(seconds: u64) -> String {
    match split(seconds) {
        (0, 0, minutes, seconds) => format!("{minutes}:{seconds:02}"),
        (0, hours, minutes, seconds) => format!("{hours}:{minutes:02}:{seconds:02}"),
        _ => full_clock(seconds),
    }
}

/// Reads `400`, `954M`, `512MB`, `1g` or `524288K` as megabytes.
pub fn parse_megabytes(text: &str) -> Option<u64> {
    let (digits, unit) = text.split_at(
        text.find(|c: char| !c.is_ascii_digit())
            .unwrap_or(text.len()),
    );
    let number: u64 = digits.parse().ok()?;
    let megabytes = match unit.to_ascii_uppercase().as_str() {
        "K" | "KB" => Some(number.div_ceil(1024)),
        "" | "M" | "MB" => Some(number),
        "G" | "GB" => number.checked_mul(1 << 10),
        "T" | "TB" => number.checked_mul(1 << 20),
        _ => None,
    }?;
    (megabytes < TOO_MANY_MEGABYTES).then_some(megabytes)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn limits_round_up_to_minutes() {
        for (text, shown) in [
            ("1:30", "2:00"),
            ("1:02:03", "1:03:00"),
            ("1-2", "1-02:00:00"),
            ("1-2:3", "1-02:03:00"),
        ] {
            let span = Limit::parse(text)
                .unwrap()
                .whole_minutes()
                .finite()
                .unwrap();
            assert_eq!(short_clock(span.as_secs()), shown);
        }
        assert_eq!(["soon", "", "1:2:3:4", "+5"].map(Limit::parse), [None; 4]);
    }

    #[test]
    fn sizes_are_megabytes() {
        let sizes = ["400", "512MB", "1g", "524288K", "1x"].map(parse_megabytes);
        assert_eq!(sizes, [Some(400), Some(512), Some(1024), Some(512), None]);
    }
}
