//! What became of each setting, and the warnings that follow from that.

use std::fmt::Display;
use std::path::PathBuf;

use indexmap::{IndexMap, IndexSet};
use serde::Serialize;

use super::FatalLine;
use super::entry::{Entries, Entry};
use super::keys::{Known, Others, Vocabulary};
use super::syntax::Place;
use crate::base::{InputError, nearest};
use crate::release::Release;

/// More warnings or settings than this would go unread.
const MAX_WARNINGS: usize = 100;
const MAX_SETTINGS: usize = 2000;
/// Of names that are in no vocabulary. A file with more is not Slurm's.
const MAX_UNKNOWN: usize = 200;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Treatment {
    Emulated,
    Irrelevant,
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
}

impl Setting {
    /// As it was written, more or less.
    pub fn spelled(&self) -> String {
        let list = if self.scope.starts_with(char::is_uppercase) {
            [self.scope, "="].concat()
        } else {
            String::new()
        };
        let shown = |value: &str| match value.char_indices().nth(60) {
            Some((end, _)) => format!("{}...", &value[..end]),
            None => value.to_owned(),
        };
        match self.value.as_str() {
            "" => format!("{list}{}", shown(&self.key)),
            value => format!("{list}{}={}", shown(&self.key), shown(value)),
        }
    }

    /// What every run says of it.
    pub fn warning(&self) -> Option<String> {
        let verdict = match self.treatment {
            Treatment::NotEmulated => "is not emulated",
            Treatment::Ignored => "is ignored",
            Treatment::Emulated | Treatment::Irrelevant => return None,
        };
        Some(format!(
            "{}: {} {verdict}: {}",
            self.place,
            self.spelled(),
            self.note.as_deref()?
        ))
    }
}

struct Seen {
    value: String,
    place: Place,
    note: Option<String>,
}

pub struct Survey {
    pub release: Release,
    settings: IndexMap<(&'static str, String, Treatment), Seen>,
    warnings: IndexSet<String>,
    unknown: usize,
    pub fatal_lines: Vec<FatalLine>,
    pub sources: Vec<PathBuf>,
}

impl Survey {
    pub fn new(release: Release) -> Self {
        Self {
            release,
            settings: IndexMap::new(),
            warnings: IndexSet::new(),
            unknown: 0,
            fatal_lines: Vec::new(),
            sources: Vec::new(),
        }
    }

    pub fn warn(&mut self, warning: impl Into<String>) {
        if self.warnings.len() < MAX_WARNINGS {
            self.warnings.insert(warning.into());
        }
    }

    pub fn warn_at(&mut self, entry: &Entry, warning: impl Display) {
        let place = entry
            .place
            .as_ref()
            .map(|place| format!("{place}: "))
            .unwrap_or_default();
        self.warn(format!("{place}{} {warning}", entry.quoted()));
    }

    /// Notes a value that is not emulated, of a key that is.
    pub fn gap(&mut self, scope: &'static str, entry: &Entry, effect: &str) {
        if let Some(place) = &entry.place {
            self.record(
                scope,
                (entry.key, &entry.value),
                place,
                Treatment::NotEmulated,
                Some(effect.into()),
            );
        }
    }

    fn record(
        &mut self,
        scope: &'static str,
        pair: (&str, &str),
        place: &Place,
        how: Treatment,
        note: Option<String>,
    ) {
        if self.settings.len() < MAX_SETTINGS {
            // The output of `info` ends up in bug reports, where hosts and passwords do not belong.
            let value = if how == Treatment::Irrelevant || pair.0.contains("Pass") {
                ""
            } else {
                pair.1
            };
            self.settings.insert(
                (scope, pair.0.into(), how),
                Seen {
                    value: value.into(),
                    place: place.clone(),
                    note,
                },
            );
        }
    }

    /// Records a pair, and returns it unless it is to be ignored.
    pub fn admit(
        &mut self,
        vocabulary: &Vocabulary,
        (key, value): (&str, &str),
        place: &Place,
    ) -> Result<Option<Entry>, InputError> {
        let Some((key, known)) = vocabulary.find(key) else {
            let (treatment, note) = self
                .judge_unknown(vocabulary, key)
                .map_err(|error| place.locate(error))?;
            self.record(vocabulary.scope, (key, value), place, treatment, note);
            return Ok(None);
        };
        let is_word = vocabulary.scope.starts_with(char::is_uppercase);
        let (treatment, note) = match (self.release.lacks_setting(key), known) {
            (Some(why), _) => (Treatment::Ignored, Some(why)),
            (None, Known::Emulated) => (Treatment::Emulated, None),
            (None, Known::Gap(gap)) if gap.matters(value) && (is_word || !value.is_empty()) => {
                (Treatment::NotEmulated, Some(gap.effect.into()))
            }
            (None, _) => (Treatment::Irrelevant, None),
        };
        self.record(vocabulary.scope, (key, value), place, treatment, note);
        Ok((treatment != Treatment::Ignored).then(|| Entry {
            key,
            value: value.into(),
            place: Some(place.clone()),
        }))
    }

    pub fn admit_all(
        &mut self,
        vocabulary: &Vocabulary,
        pairs: &[(String, String)],
        place: &Place,
    ) -> Result<Vec<Entry>, InputError> {
        pairs
            .iter()
            .filter_map(|(key, value)| self.admit(vocabulary, (key, value), place).transpose())
            .collect()
    }

    /// Records each word of a list in place of the list, and returns them as entries: `defer,bf_window=60`.
    pub fn admit_words(
        &mut self,
        vocabulary: &Vocabulary,
        list: &Entry,
    ) -> Result<Entries, InputError> {
        self.settings
            .shift_remove(&("cluster", list.key.to_owned(), Treatment::Emulated));
        let mut words = Entries::default();
        let Some(place) = &list.place else {
            return Ok(words);
        };
        for word in list.words().take(MAX_SETTINGS) {
            let word = word
                .trim_start_matches("task/")
                .trim_start_matches("job_submit/");
            words.extend(self.admit(
                vocabulary,
                word.split_once('=').unwrap_or((word, "")),
                place,
            )?);
        }
        Ok(words)
    }

    fn judge_unknown(
        &mut self,
        vocabulary: &Vocabulary,
        key: &str,
    ) -> Result<(Treatment, Option<String>), InputError> {
        match vocabulary.others {
            Others::Irrelevant => return Ok((Treatment::Irrelevant, None)),
            Others::NotEmulated(effect) => {
                return Ok((Treatment::NotEmulated, Some(effect.into())));
            }
            Others::Refused | Others::Ignored => self.unknown += 1,
        }
        let key: String = key.chars().take(80).collect();
        if self.unknown > MAX_UNKNOWN {
            return Err(InputError::new(format!(
                "more than {MAX_UNKNOWN} unknown keys, such as `{key}`"
            )));
        }
        let distance =
            |name: &str| strsim::damerau_levenshtein(&name.to_lowercase(), &key.to_lowercase());
        let typo = vocabulary.names().min_by_key(|(name, _)| distance(name));
        let typo = typo.filter(|(name, _)| distance(name) <= (key.len() / 4).min(2));
        if let (Others::Refused, Some((name, Known::Emulated))) = (vocabulary.others, &typo) {
            return Err(InputError::new(format!("unknown key `{key}`"))
                .with_fix(format!("did you mean `{name}`?")));
        }
        let near = typo
            .map(|(name, _)| name)
            .or_else(|| nearest(&key, vocabulary.names().map(|(name, _)| name)));
        let hint = near
            .map(|name| format!(" (did you mean {name}?)"))
            .unwrap_or_default();
        Ok((
            Treatment::Ignored,
            Some(format!("no Slurm from 17.11 to 26.05 knows it{hint}")),
        ))
    }

    /// The settings, and what every run must tell the user.
    pub fn finish(self) -> (Vec<Setting>, Vec<String>) {
        let setting = |((scope, key, treatment), Seen { value, place, note })| Setting {
            scope,
            key,
            value,
            place: place.to_string(),
            treatment,
            note,
        };
        let settings: Vec<Setting> = self.settings.into_iter().map(setting).collect();
        let warnings = settings
            .iter()
            .filter_map(Setting::warning)
            .take(MAX_WARNINGS)
            .chain(self.warnings)
            .collect();
        (settings, warnings)
    }
}
