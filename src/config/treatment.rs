//! What dryrack makes of one setting, as `info` reports it.

use itertools::Itertools;
use serde::Serialize;

use super::entry::shortened;
use super::keys::{Stance, Unemulated};
use super::syntax::Place;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Treatment {
    Emulated,
    Irrelevant,
    /// It matters only if a program does not do what every run assumes of it.
    Assumed,
    /// It would change results.
    NotEmulated,
    /// The release does not know it.
    Ignored,
}

/// A key that the files use. Of a key on many lines, the last of each treatment is kept.
#[derive(Clone, Debug, Serialize)]
pub struct Setting {
    /// `cluster`, `node`, `partition`, a file, or the key whose list holds it.
    pub scope: &'static str,
    pub key: String,
    pub value: String,
    /// File and line.
    pub place: String,
    pub treatment: Treatment,
    pub note: Option<String>,
    /// What a run must have for a setting that is not emulated to matter.
    pub met_by: Option<String>,
    /// As it was written, more or less.
    #[serde(skip)]
    pub spelled: String,
    /// What every run says of it.
    #[serde(skip)]
    pub warning: Option<String>,
}

/// What dryrack makes of one `Key=value`.
#[derive(Clone)]
pub enum Finding {
    Emulated,
    Irrelevant,
    Unemulated(&'static Unemulated),
    Ignored(String),
    /// It is ignored, and a fatal line says why.
    Refused(String),
}

pub struct Seen {
    pub value: String,
    pub spelled: String,
    pub place: Place,
    pub finding: Finding,
}

impl Finding {
    pub fn treatment(&self) -> Treatment {
        match self {
            Self::Emulated => Treatment::Emulated,
            Self::Irrelevant => Treatment::Irrelevant,
            Self::Unemulated(row) if matches!(row.stance, Stance::Gap(_)) => Treatment::NotEmulated,
            Self::Unemulated(_) => Treatment::Assumed,
            Self::Ignored(_) | Self::Refused(_) => Treatment::Ignored,
        }
    }
}

impl Seen {
    pub fn into_setting(mut self, scope: &'static str, key: String) -> Setting {
        let treatment = self.finding.treatment();
        // Hosts and paths do not belong in bug reports either.
        if treatment == Treatment::Irrelevant {
            self.value.clear();
        }
        if !self.value.is_empty() {
            self.spelled = format!("{}={}", self.spelled, shortened(&self.value));
        }
        let mut met_by = None;
        let (note, verdict) = match self.finding {
            Finding::Emulated | Finding::Irrelevant => (None, None),
            Finding::Refused(why) => (Some(why), None),
            Finding::Ignored(why) => (Some(why), Some("is ignored")),
            Finding::Unemulated(row) => {
                if let Stance::Gap(triggers @ [_, ..]) = row.stance {
                    met_by = Some(triggers.iter().join(", or "));
                }
                (
                    Some(row.effect.to_owned()),
                    met_by.is_some().then_some("is not emulated"),
                )
            }
        };
        let warning = verdict
            .zip(note.as_ref())
            .map(|(verdict, note)| format!("{}: {} {verdict}: {note}", self.place, self.spelled));
        Setting {
            scope,
            key,
            value: self.value,
            place: self.place.to_string(),
            treatment,
            note,
            met_by,
            spelled: self.spelled,
            warning,
        }
    }
}
