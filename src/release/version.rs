//! Release numbers.

use std::fmt;
use std::str::FromStr;

use serde::{Serialize, Serializer};

use crate::base::InputError;

/// A Slurm release, down to its patch level.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Release {
    pub(super) number: u32,
    /// A rule that is the other way round, to find out whether it explains a difference.
    pub(super) flipped: Option<&'static str>,
}

/// The last patch of each series.
const LATEST: [Release; 13] = [
    Release::exactly("17.11.13"),
    Release::exactly("18.08.9"),
    Release::exactly("19.05.8"),
    Release::exactly("20.02.7"),
    Release::exactly("20.11.9"),
    Release::exactly("21.08.8"),
    Release::exactly("22.05.11"),
    Release::exactly("23.02.8"),
    Release::exactly("23.11.11"),
    Release::exactly("24.05.8"),
    Release::exactly("24.11.7"),
    Release::exactly("25.05.8"),
    Release::exactly("25.11.7"),
];

const NEWEST: Release = Release::exactly("26.05.3");

/// The releases that dryrack is compared with.
const RECORDED: [Release; 6] = [
    Release::exactly("20.02.7"),
    Release::exactly("20.11.7"),
    Release::exactly("21.08.4"),
    Release::exactly("22.05.8"),
    Release::exactly("24.11.7"),
    NEWEST,
];

impl Release {
    /// Reads a three-part number at compile time.
    pub const fn exactly(text: &str) -> Self {
        let bytes = text.as_bytes();
        let mut at = 0;
        let mut packed = 0;
        let mut field = 0;
        while at < bytes.len() {
            match bytes[at] {
                b'.' => {
                    packed = packed << 8 | field;
                    field = 0;
                }
                digit => field = field * 10 + (digit - b'0') as u32,
            }
            at += 1;
        }
        assert!(packed >> 8 != 0, "a release has three parts");
        Self {
            number: packed << 8 | field,
            flipped: None,
        }
    }

    /// The last patch of every series, oldest first.
    pub fn series() -> impl Iterator<Item = Self> + Clone {
        LATEST.into_iter().chain([NEWEST])
    }

    pub fn recorded() -> &'static [Self] {
        &RECORDED
    }

    /// `22.05` for 22.05.8.
    pub fn series_name(self) -> String {
        format!("{}.{:02}", self.number >> 16, self.number >> 8 & 0xFF)
    }

    /// The release as Slurm's `SLURM_VERSION_NUMBER` packs it.
    pub fn number(self) -> u32 {
        self.number
    }

    /// What to tell the user of a series that has no recordings.
    pub fn caveat(self) -> Option<String> {
        if RECORDED
            .iter()
            .any(|recorded| recorded.number >> 8 == self.number >> 8)
        {
            return None;
        }
        let differences = |other: &&Self| {
            super::table()
                .filter(|(_, rule)| self.has(rule) != other.has(rule))
                .count()
        };
        let neighbour = RECORDED.iter().min_by_key(differences)?;
        Some(format!(
            "Slurm {self} has no recordings: it borrows the rules of {neighbour}, \
             except where the release notes date a change (see `dryrack releases`)"
        ))
    }
}

impl Default for Release {
    fn default() -> Self {
        NEWEST
    }
}

/// Reads `22.05.8`, or `22.05` for the last patch of that series.
impl FromStr for Release {
    type Err = InputError;

    fn from_str(text: &str) -> Result<Self, InputError> {
        let numbers: Option<Vec<u8>> = text
            .trim()
            .split('.')
            .map(|field| field.parse().ok())
            .collect();
        let latest = |year: u8, month: u8| {
            Self::series()
                .find(|latest| latest.number >> 8 == u32::from(year) << 8 | u32::from(month))
        };
        let unknown = || {
            let names: Vec<String> = Self::series().map(Self::series_name).collect();
            InputError::unknown("Slurm release", text, names.iter().map(String::as_str))
        };
        match numbers.as_deref() {
            Some(&[year, month]) => latest(year, month).ok_or_else(unknown),
            Some(&[year, month, patch]) => latest(year, month)
                .map(|latest| Self {
                    number: latest.number & !0xFF | u32::from(patch),
                    flipped: None,
                })
                .ok_or_else(unknown),
            _ => Err(unknown()),
        }
    }
}

impl fmt::Display for Release {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.series_name(), self.number & 0xFF)
    }
}

impl Serialize for Release {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_series_means_its_last_patch() {
        assert_eq!("22.05".parse::<Release>().unwrap().to_string(), "22.05.11");
        assert_eq!("18.08.6".parse::<Release>().unwrap().to_string(), "18.08.6");
    }

    #[test]
    fn an_unknown_series_suggests_the_nearest() {
        assert!(
            "22.06"
                .parse::<Release>()
                .unwrap_err()
                .to_string()
                .contains("did you mean `22.05`")
        );
    }

    #[test]
    fn only_unrecorded_series_carry_a_caveat() {
        assert_eq!("22.05".parse::<Release>().unwrap().caveat(), None);
        assert!(
            "18.08"
                .parse::<Release>()
                .unwrap()
                .caveat()
                .unwrap()
                .contains("borrows the rules of 20.02.7")
        );
    }
}
