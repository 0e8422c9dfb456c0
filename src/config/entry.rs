//! One `Key=value`, and the ways in which Slurm reads a value.

use std::time::Duration;

use super::keys::Unemulated;
use super::settings::PreemptMode;
use super::syntax::Place;
use super::tres_weights::TresWeights;
use crate::base::InputError;
use crate::base::units::Limit;

#[derive(Clone, Debug)]
pub struct Entry {
    /// In Slurm's spelling.
    pub key: &'static str,
    pub value: String,
    /// `None` for what a command sets.
    pub place: Option<Place>,
    /// Why dryrack does not do what it asks.
    pub unemulated: Option<&'static Unemulated>,
}

/// The start of a text that may be too long for a message.
pub fn shortened(text: &str) -> String {
    match text.char_indices().nth(60) {
        Some((end, _)) => format!("{}...", &text[..end]),
        None => text.into(),
    }
}

impl Entry {
    pub fn new(key: &'static str, value: &str, place: Option<Place>) -> Self {
        Self {
            key,
            value: value.into(),
            place,
            unemulated: None,
        }
    }

    /// Another setting, on the same line.
    pub fn with(&self, key: &'static str, value: &str) -> Self {
        Self::new(key, value, self.place.clone())
    }

    pub fn locate(&self, error: InputError) -> InputError {
        match &self.place {
            Some(place) => place.locate(error),
            None => error,
        }
    }

    /// The setting as messages quote it. They end up in bug reports, where passwords do not belong.
    pub fn quoted(&self) -> String {
        if self.value.is_empty() || self.key.ends_with("Pass") {
            return self.key.into();
        }
        format!("{}={}", self.key, shortened(&self.value))
    }

    /// The same, after its file and line.
    pub fn located(&self) -> String {
        match &self.place {
            Some(place) => format!("{place}: {}", self.quoted()),
            None => self.quoted(),
        }
    }

    pub fn invalid(&self, cause: impl std::fmt::Display) -> InputError {
        self.locate(InputError::new(format!("`{}`: {cause}", self.quoted())))
    }

    pub fn is_unlimited(&self) -> bool {
        ["unlimited", "infinite", "-1"]
            .iter()
            .any(|word| self.value.eq_ignore_ascii_case(word))
    }

    /// As in C, `0x` starts a hexadecimal number and `0` an octal one. A `k` multiplies by 1024.
    pub fn number(&self, most: u64) -> Result<u64, InputError> {
        if self.is_unlimited() {
            return Ok(most);
        }
        let lower = self.value.to_ascii_lowercase();
        let (digits, unit) = lower
            .strip_suffix('k')
            .map_or((lower.as_str(), 1), |digits| (digits, 1024));
        let radix = if digits.starts_with("0x") {
            16
        } else if digits.starts_with('0') {
            8
        } else {
            10
        };
        u64::from_str_radix(digits.trim_start_matches("0x"), radix)
            .ok()
            .and_then(|number| number.checked_mul(unit))
            .filter(|&number| number <= most)
            .ok_or_else(|| self.invalid(format_args!("not a whole number from 0 to {most}")))
    }

    pub fn short(&self) -> Result<u32, InputError> {
        Ok(self.number(u16::MAX.into())? as u32)
    }

    pub fn count(&self) -> Result<u32, InputError> {
        Ok(self.number(u32::MAX.into())? as u32)
    }

    /// `None` for no limit.
    pub fn ceiling(&self) -> Result<Option<u32>, InputError> {
        if self.is_unlimited() {
            return Ok(None);
        }
        self.count().map(Some)
    }

    pub fn megabytes(&self) -> Result<u64, InputError> {
        self.number(1 << 40)
            .map_err(|error| error.with_fix("write megabytes, without a unit"))
    }

    /// `None` for zero and for no limit.
    pub fn memory(&self) -> Result<Option<u64>, InputError> {
        Ok(Some(self.megabytes()?).filter(|&megabytes| megabytes > 0 && !self.is_unlimited()))
    }

    pub fn seconds(&self) -> Result<Duration, InputError> {
        Ok(Duration::from_secs(
            self.count()
                .map_err(|error| error.with_fix("write seconds, without a unit"))?
                .into(),
        ))
    }

    pub fn limit(&self) -> Result<Limit, InputError> {
        Limit::parse(&self.value).ok_or_else(|| {
            self.invalid("not a time")
                .with_fix("write minutes, h:m:s, days-h:m:s or UNLIMITED, such as 90 or 01:30:00")
        })
    }

    pub fn yes(&self) -> Result<bool, InputError> {
        match self.value.to_ascii_lowercase().as_str() {
            "yes" | "up" | "true" | "1" => Ok(true),
            "no" | "down" | "false" | "0" => Ok(false),
            _ => Err(self.invalid("neither YES nor NO")),
        }
    }

    /// What `word` stands for, in any letter case.
    pub fn choose<T: Copy>(&self, word: &str, choices: &[(&str, T)]) -> Result<T, InputError> {
        let found = choices
            .iter()
            .find(|(name, _)| name.eq_ignore_ascii_case(word))
            .map(|(_, meaning)| *meaning);
        found.ok_or_else(|| {
            self.locate(InputError::unknown(
                self.key,
                word,
                choices.iter().map(|(name, _)| *name),
            ))
        })
    }

    /// `None` if the value holds only flags, such as `GANG`, or defers to the cluster.
    pub fn preempt_mode(&self) -> Result<Option<PreemptMode>, InputError> {
        let meanings = [
            ("OFF", Some(PreemptMode::Off)),
            ("CANCEL", Some(PreemptMode::Cancel)),
            ("REQUEUE", Some(PreemptMode::Requeue)),
            ("SUSPEND", Some(PreemptMode::Suspend)),
            ("ON", Some(PreemptMode::Suspend)),
            ("CHECKPOINT", Some(PreemptMode::Cancel)),
            ("GANG", None),
            ("CLUSTER", None),
            ("WITHIN", None),
            ("PRIORITY", None),
        ];
        let mut mode = None;
        for word in self.words() {
            mode = self.choose(word, &meanings)?.or(mode);
        }
        Ok(mode)
    }

    pub fn tres_weights(&self) -> Result<TresWeights, InputError> {
        TresWeights::parse(&self.value).map_err(|item| {
            self.invalid(format!("`{item}` is not a resource and its weight"))
                .with_fix("write a list such as CPU=1,Mem=0.25G,GRES/gpu=8")
        })
    }

    /// The items of a list with commas.
    pub fn words(&self) -> impl Iterator<Item = &str> {
        self.value
            .split(',')
            .map(str::trim)
            .filter(|word| !word.is_empty())
    }

    pub fn list(&self) -> Vec<String> {
        self.words().map(str::to_owned).collect()
    }
}

/// Entries of which the last with a key counts.
#[derive(Clone, Debug, Default)]
pub struct Entries(Vec<Entry>);

impl Entries {
    pub fn push(&mut self, entry: Entry) {
        self.0.retain(|earlier| earlier.key != entry.key);
        self.0.push(entry);
    }

    /// Adds a value to the list of its key, which need not be there yet.
    pub fn add_word(&mut self, word: Entry) {
        match self.0.iter_mut().find(|list| list.key == word.key) {
            Some(list) => list.value = format!("{},{}", list.value, word.value),
            None => self.0.push(word),
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = &Entry> {
        self.0.iter()
    }

    pub fn has(&self, key: &str) -> bool {
        self.0.iter().any(|entry| entry.key == key)
    }

    /// An empty value is as good as none.
    pub fn get(&self, key: &str) -> Option<&Entry> {
        self.0
            .iter()
            .find(|entry| entry.key == key && !entry.value.is_empty())
    }

    pub fn text(&self, key: &str) -> Option<String> {
        self.get(key).map(|entry| entry.value.clone())
    }

    pub fn list(&self, key: &str) -> Vec<String> {
        self.get(key).map(Entry::list).unwrap_or_default()
    }

    pub fn read<T>(
        &self,
        key: &str,
        how: impl Fn(&Entry) -> Result<T, InputError>,
    ) -> Result<Option<T>, InputError> {
        self.get(key).map(how).transpose()
    }

    pub fn count_or(&self, key: &str, default: u32) -> Result<u32, InputError> {
        Ok(self.read(key, Entry::count)?.unwrap_or(default))
    }

    pub fn seconds_or(&self, key: &str, default: u64) -> Result<Duration, InputError> {
        Ok(self
            .read(key, Entry::seconds)?
            .unwrap_or(Duration::from_secs(default)))
    }

    pub fn yes_or(&self, key: &str, default: bool) -> Result<bool, InputError> {
        Ok(self.read(key, Entry::yes)?.unwrap_or(default))
    }
}

impl Extend<Entry> for Entries {
    fn extend<I: IntoIterator<Item = Entry>>(&mut self, entries: I) {
        for entry in entries {
            self.push(entry);
        }
    }
}
