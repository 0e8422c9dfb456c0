//! What became of each setting, and the warnings, gaps and fatal lines that follow from that.

use std::fmt::Display;
use std::path::{Path, PathBuf};

use indexmap::{IndexMap, IndexSet};
use itertools::Itertools;

use super::accounts::Accounts;
use super::entry::{Entries, Entry, shortened};
use super::gap::{Fact, Gap, Reach, Trigger};
use super::keys::{self, Items, Needs, Others, Stance, Unemulated, Vocabulary};
use super::settings::{Policy, PreemptType, Settings};
use super::startup::{FatalLine, conflicts, names, values};
use super::syntax::{self, Place};
use super::treatment::{Finding, Seen, Setting, Treatment};
use crate::base::{InputError, nearest};
use crate::release::Release;

/// More warnings or settings than this would go unread.
const MAX_WARNINGS: usize = 100;
const MAX_SETTINGS: usize = 2000;
/// Of names that are in no vocabulary. A file with more is not Slurm's.
const MAX_UNKNOWN: usize = 200;

const HOOK_IN_FOLDER: Unemulated = keys::gap(
    "",
    "the program is in the folder, but is never run",
    &[Trigger::Seen(Fact::Start)],
);

/// All that is known once the files have been read.
pub struct Findings {
    pub settings: Vec<Setting>,
    pub warnings: Vec<String>,
    pub gaps: Vec<Gap>,
    pub fatal_lines: Vec<FatalLine>,
    pub included: Vec<PathBuf>,
}

pub struct Survey {
    pub release: Release,
    pub included: Vec<PathBuf>,
    folder: PathBuf,
    settings: IndexMap<(&'static str, String, Treatment), Seen>,
    /// By file, line and setting.
    gaps: IndexMap<String, (Gap, Needs)>,
    warnings: IndexSet<String>,
    /// With the cluster's key, if a later line for that key would make it harmless.
    fatal_lines: IndexMap<FatalLine, Option<&'static str>>,
    /// The words that stand in for settings that had to go.
    successors: Vec<Entry>,
    unknown: usize,
}

impl Survey {
    pub fn new(release: Release, folder: &Path) -> Self {
        Self {
            release,
            included: Vec::new(),
            folder: folder.into(),
            settings: IndexMap::new(),
            gaps: IndexMap::new(),
            warnings: IndexSet::new(),
            fatal_lines: IndexMap::new(),
            successors: Vec::new(),
            unknown: 0,
        }
    }

    pub fn warn(&mut self, warning: impl Into<String>) {
        if self.warnings.len() < MAX_WARNINGS {
            self.warnings.insert(warning.into());
        }
    }

    pub fn warn_at(&mut self, entry: &Entry, warning: impl Display) {
        self.warn(format!("{} {warning}", entry.located()));
    }

    pub fn fatal(&mut self, line: FatalLine) {
        if self.fatal_lines.len() < MAX_WARNINGS {
            self.fatal_lines.insert(line, None);
        }
    }

    /// Mends what is wrong with the cluster's entries as a whole, and notes the gaps among those that remain.
    pub fn settle(&mut self, cluster: &mut Entries, cgroup: Option<&Entries>) {
        for successor in std::mem::take(&mut self.successors) {
            cluster.add_word(successor);
        }
        for line in conflicts::mend(cluster, cgroup, self.release) {
            self.fatal(line);
        }
        for entry in cluster
            .iter()
            .chain(cgroup.into_iter().flat_map(Entries::iter))
        {
            self.note_gap(entry, Reach::Cluster);
        }
    }

    /// Notes where an entry holds, if it is a gap.
    pub fn note_gap(&mut self, entry: &Entry, reach: Reach) {
        self.note_gap_as(entry.located(), entry, reach);
    }

    fn note_gap_as(&mut self, setting: String, entry: &Entry, reach: Reach) {
        let Some(row) = entry.unemulated else { return };
        let Stance::Gap(met_by @ [_, ..]) = row.stance else {
            return;
        };
        if let Some((gap, _)) = self.gaps.get_mut(&setting) {
            gap.reach.widen(reach);
            return;
        }
        let gap = Gap {
            setting: setting.clone(),
            effect: row.effect,
            met_by,
            limit: entry.number(u64::MAX).unwrap_or(0),
            reach,
        };
        self.gaps.insert(setting, (gap, row.needs));
    }

    /// Notes a gap that only shows once several settings have been put together.
    pub fn add_gap(
        &mut self,
        vocabulary: &Vocabulary,
        entry: &Entry,
        row: &'static Unemulated,
        reach: Reach,
    ) {
        if let Some(place) = &entry.place {
            self.record(
                vocabulary,
                entry.key,
                &entry.value,
                place,
                Finding::Unemulated(row),
            );
        }
        let entry = Entry {
            unemulated: Some(row),
            ..entry.clone()
        };
        self.note_gap(&entry, reach);
    }

    fn record(
        &mut self,
        vocabulary: &Vocabulary,
        key: &str,
        value: &str,
        place: &Place,
        finding: Finding,
    ) {
        if self.settings.len() < MAX_SETTINGS {
            let seen = Seen {
                value: shown(key, value).into(),
                spelled: spelled(vocabulary, key, ""),
                place: place.clone(),
                finding,
            };
            let name = (vocabulary.scope, key.to_owned(), seen.finding.treatment());
            self.settings.insert(name, seen);
        }
    }

    /// Records a pair, and returns it, mended if need be, unless it is to be ignored.
    pub fn admit(
        &mut self,
        vocabulary: &Vocabulary,
        (key, value): (&str, &str),
        place: &Place,
    ) -> Result<Option<Entry>, InputError> {
        let Some(key) = vocabulary.find(key) else {
            return self.admit_unknown(vocabulary, key, value, place);
        };
        let mut entry = Entry::new(key, value, Some(place.clone()));
        let finding = self.judge(vocabulary, &mut entry);
        let is_ignored = finding.treatment() == Treatment::Ignored;
        let value = if is_ignored { value } else { &entry.value };
        self.record(vocabulary, key, value, place, finding);
        Ok((!is_ignored).then_some(entry))
    }

    fn judge(&mut self, vocabulary: &Vocabulary, entry: &mut Entry) -> Finding {
        let written = entry.clone();
        if let Some(why) = self.mend(vocabulary, entry) {
            if let Some(successor) = names::successor(&written) {
                self.successors
                    .push(written.with(successor.key, successor.word));
            }
            return Finding::Refused(why);
        }
        if let Some(why) = names::why_ignored(entry.key, self.release) {
            return Finding::Ignored(why);
        }
        entry.unemulated = vocabulary.unemulated(entry.key, &entry.value);
        match entry.unemulated {
            Some(row)
                if matches!(row.stance, Stance::Hook)
                    && syntax::is_in_folder(&entry.value, &self.folder) =>
            {
                entry.unemulated = Some(&HOOK_IN_FOLDER);
                Finding::Unemulated(&HOOK_IN_FOLDER)
            }
            Some(row) => Finding::Unemulated(row),
            None if vocabulary.emulates(entry.key) => Finding::Emulated,
            None => Finding::Irrelevant,
        }
    }

    /// Mends what slurmctld would refuse. If nothing is left of the entry, it says why.
    fn mend(&mut self, vocabulary: &Vocabulary, entry: &mut Entry) -> Option<String> {
        let scope = vocabulary.scope;
        if let Some(why) = names::why_refused(scope, entry.key, self.release) {
            let line = FatalLine::new(entry, format!("this key is {why}"), names::advice(entry));
            self.fatal(line);
            return Some(why);
        }
        // Slurm checks the words of only the last line with a key, but the form of each.
        let overridable = (scope == keys::CLUSTER.scope).then_some(entry.key);
        if overridable.is_some() {
            self.fatal_lines.retain(|_, key| *key != overridable);
        }
        let mut why = None;
        for line in values::mend_words(scope, entry, self.release)
            .into_iter()
            .take(MAX_WARNINGS)
        {
            why = Some(line.why.clone());
            self.fatal_lines.insert(line, overridable);
        }
        if names::why_ignored(entry.key, self.release).is_none()
            && let Some(line) = values::mend_form(vocabulary, entry)
        {
            why = Some(line.why.clone());
            self.fatal(line);
        }
        if entry.value.is_empty() { why } else { None }
    }

    pub fn admit_all(
        &mut self,
        vocabulary: &Vocabulary,
        pairs: &[(String, String)],
        place: &Place,
    ) -> Result<Vec<Entry>, InputError> {
        let mut entries = Vec::new();
        for (key, value) in pairs {
            entries.extend(self.admit(vocabulary, (key, value), place)?);
        }
        Ok(entries)
    }

    /// Records each word of a list in place of the list, and returns them as entries: `defer,bf_window=60`.
    pub fn admit_words(
        &mut self,
        vocabulary: &Vocabulary,
        list: &Entry,
    ) -> Result<Entries, InputError> {
        let whole = (
            keys::CLUSTER.scope,
            list.key.to_owned(),
            Treatment::Emulated,
        );
        self.settings.shift_remove(&whole);
        let mut words = Entries::default();
        let Some(place) = &list.place else {
            return Ok(words);
        };
        for word in list.words().take(MAX_SETTINGS) {
            let word = word
                .trim_start_matches("task/")
                .trim_start_matches("job_submit/");
            let (key, value) = word.split_once('=').unwrap_or((word, ""));
            if let Some(entry) = self.admit(vocabulary, (key, value), place)? {
                let setting = format!("{place}: {}", spelled(vocabulary, key, value));
                self.note_gap_as(setting, &entry, Reach::Cluster);
                words.push(entry);
            }
        }
        Ok(words)
    }

    fn admit_unknown(
        &mut self,
        vocabulary: &Vocabulary,
        key: &str,
        value: &str,
        place: &Place,
    ) -> Result<Option<Entry>, InputError> {
        let mut entry = None;
        let finding = match vocabulary.others {
            Others::Irrelevant => Finding::Irrelevant,
            Others::Unemulated(row) => {
                entry = Some(Entry {
                    unemulated: Some(row),
                    ..Entry::new("", value, Some(place.clone()))
                });
                Finding::Unemulated(row)
            }
            Others::Refused | Others::RefusedBySlurmd | Others::Ignored => self
                .judge_unknown(vocabulary, &shortened(key), place)
                .map_err(|error| place.locate(error))?,
        };
        self.record(vocabulary, key, value, place, finding);
        Ok(entry)
    }

    fn judge_unknown(
        &mut self,
        vocabulary: &Vocabulary,
        key: &str,
        place: &Place,
    ) -> Result<Finding, InputError> {
        const WHY: &str = "no Slurm from 17.11 to 26.05 knows it";
        self.unknown += 1;
        if self.unknown > MAX_UNKNOWN {
            let cause = format!("more than {MAX_UNKNOWN} unknown keys, such as `{key}`");
            return Err(InputError::new(cause));
        }
        let distance =
            |name: &str| strsim::damerau_levenshtein(&name.to_lowercase(), &key.to_lowercase());
        let typo = vocabulary
            .names()
            .min_by_key(|name| distance(name))
            .filter(|name| distance(name) <= (key.len() / 4).min(2));
        // To go on without what was meant would change results.
        if let Some(name) = typo
            && !matches!(vocabulary.others, Others::Ignored)
            && !keys::is_among(name, vocabulary.irrelevant)
        {
            let error = InputError::new(format!("unknown key `{key}`"));
            return Err(error.with_fix(format!("did you mean `{name}`?")));
        }
        let hint = typo
            .or_else(|| nearest(key, vocabulary.names()))
            .map(|name| format!(" (did you mean {name}?)"))
            .unwrap_or_default();
        if !matches!(vocabulary.others, Others::Refused) {
            return Ok(Finding::Ignored(format!("{WHY}{hint}")));
        }
        self.fatal(FatalLine {
            place: place.to_string(),
            setting: spelled(vocabulary, key, ""),
            why: WHY.into(),
            replacement: format!("remove it{hint}"),
        });
        Ok(Finding::Refused(format!("{WHY}{hint}")))
    }

    pub fn finish(self, cluster: &Entries, settings: &Settings, accounts: &Accounts) -> Findings {
        let is_met = |needs: Needs| has(needs, cluster, settings, accounts);
        let mut listed = Vec::new();
        for ((scope, key, _), mut seen) in self.settings {
            if let Finding::Unemulated(row) = seen.finding
                && !is_met(row.needs)
            {
                seen.finding = match row.needs {
                    Needs::FairShareWithoutAccounts if is_met(Needs::FairShare) => {
                        Finding::Emulated
                    }
                    _ => Finding::Irrelevant,
                };
            }
            listed.push(seen.into_setting(scope, key));
        }
        let of_settings = listed.iter().filter_map(|setting| setting.warning.clone());
        Findings {
            warnings: of_settings
                .take(MAX_WARNINGS)
                .chain(self.warnings)
                .collect(),
            settings: listed,
            gaps: self
                .gaps
                .into_values()
                .filter(|(_, needs)| is_met(*needs))
                .map(|(gap, _)| gap)
                .collect(),
            fatal_lines: self.fatal_lines.into_keys().take(MAX_WARNINGS).collect(),
            included: self.included,
        }
    }
}

fn has(needs: Needs, cluster: &Entries, settings: &Settings, accounts: &Accounts) -> bool {
    match needs {
        Needs::Nothing => true,
        Needs::Multifactor => settings.priority.multifactor,
        Needs::FairShare => settings.priority.multifactor && settings.priority.weight_fairshare > 0,
        Needs::FairShareWithoutAccounts => {
            accounts.accounts.len() == 1 && has(Needs::FairShare, cluster, settings, accounts)
        }
        Needs::Backfill => settings.scheduler.policy == Policy::Backfill,
        Needs::Preemption => settings.preempt.by != PreemptType::None,
        Needs::Key(names) => names
            .split(' ')
            .filter_map(|name| cluster.get(name))
            .any(|entry| !keys::is_off(&entry.value)),
    }
}

/// The output of `info` ends up in bug reports, where passwords do not belong.
fn shown<'a>(key: &str, value: &'a str) -> &'a str {
    if key.contains("Pass") { "" } else { value }
}

fn spelled(vocabulary: &Vocabulary, key: &str, value: &str) -> String {
    let list = (vocabulary.items == Items::Words).then_some(vocabulary.scope);
    let parts = list.into_iter().chain([key, value]);
    parts
        .filter(|part| !part.is_empty())
        .map(shortened)
        .join("=")
}
