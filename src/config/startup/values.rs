//! The values that slurmctld refuses.

use super::words::{Choice, OPEN_PLUGINS, PLUGINS, REPLACEMENTS, WORDS};
use super::{FatalLine, names};
use crate::config::entry::Entry;
use crate::config::keys::{Vocabulary, is_among};
use crate::release::{Release, Span};

/// The most that a key of 16 bits takes: the two values above it mean "none" and "unlimited".
const MOST_SHORT: u64 = 65_533;

/// With a word that no release has, the reader of these keys stops and suggests one. Going on would be a guess.
const READ_STRICTLY: &str = "PreemptMode PreemptType PriorityType SchedulerType SelectType State";

#[derive(Clone, Copy, PartialEq, Eq)]
enum Form {
    Short,
    Count,
    Decimal,
    YesOrNo,
    Time,
    Ports,
    Weights,
    Paths,
    Tres,
}

/// By scope: the keys whose values have a form. The readers of emulated keys check most of their own.
#[rustfmt::skip]
const FORMS: &[(&str, Form, &str)] = &[
    ("cluster", Form::Short, "AccountingStoragePort AcctGatherNodeFreq BatchStartTimeout CacheGroups CompleteWait \
        EioTimeout EpilogTimeout ExtSensorsFreq FairShareDampeningFactor GetEnvTimeout GroupUpdateForce \
        GroupUpdateTime HealthCheckInterval HealthCheckTimeout InactiveLimit KillWait MaxTasksPerNode MessageTimeout \
        PrologEpilogTimeout PrologTimeout ResumeRate ResumeTimeout ResvOverRun SchedulerPort SchedulerRootFilter \
        SchedulerTimeSlice SlurmctldTimeout SlurmdTimeout SlurmSchedLogLevel SuspendRate SuspendTimeout TCPTimeout \
        TreeWidth UnkillableStepTimeout VSizeFactor WaitTime"),
    ("cluster", Form::Count, "DefaultStoragePort EpilogMsgTime JobCompPort KeepAliveTime MaxBatchRequeue MaxDBDMsgs \
        MaxJobId MaxNodeCount MaxStepCount PriorityWeightAssoc SlurmdPort"),
    ("cluster", Form::YesOrNo, "AccountingStoreJobComment DisableRootJobs TrackWCKey UsePAM"),
    ("cluster", Form::Time, "PriorityDecayHalfLife"),
    ("cluster", Form::Ports, "SlurmctldPort"),
    ("cluster", Form::Paths, "BcastExclude"),
    ("cluster", Form::Weights, "PriorityWeightTRES"),
    ("cluster", Form::Tres, "AccountingStorageTRES"),
    ("node", Form::Short, "RestrictedCoresPerGPU"),
    ("node", Form::Ports, "Port"),
    ("node", Form::Weights, "TRESWeights"),
    ("partition", Form::Short, "ResumeTimeout SuspendTimeout"),
    ("partition", Form::Count, "MaxCPUsPerSocket"),
    ("partition", Form::YesOrNo, "DisableRootJobs ExclusiveTopo ExclusiveUser PowerDownOnIdle ReqResv RootOnly"),
    ("partition", Form::Weights, "TRESBillingWeights"),
    ("cgroup.conf", Form::Count, "MemorySwappiness MinKmemSpace MinRAMSpace SystemdTimeout"),
    ("cgroup.conf", Form::Decimal, "AllowedKmemSpace AllowedSwapSpace MaxKmemPercent MaxRAMPercent MaxSwapPercent \
        MemoryLimitThreshold"),
    ("cgroup.conf", Form::YesOrNo, "CgroupAutomount CgroupJobIdPaths ConstrainKmemSpace ConstrainSwapSpace \
        EnableControllers IgnoreSystemd IgnoreSystemdOnFailure MemoryLimitEnforcement RootOwnedCgroups \
        SignalChildrenProcesses"),
];

/// Mends the value in place, and says what was wrong with it. A value of which nothing is left is empty.
pub fn mend_words(scope: &str, entry: &mut Entry, release: Release) -> Vec<FatalLine> {
    let is_for_key = |choice: &&Choice| choice.scope == scope && is_among(entry.key, choice.keys);
    let closed = PLUGINS.iter().chain(WORDS).find(is_for_key);
    let Some(choice) = closed.or(OPEN_PLUGINS.iter().find(is_for_key)) else {
        return Vec::new();
    };
    if !release.is_within(choice.checked) {
        return Vec::new();
    }
    let mut kept = Vec::new();
    let mut fatal = Vec::new();
    for written in entry.words() {
        let word = written
            .strip_prefix(choice.optional_prefix)
            .unwrap_or(written);
        let (why, replacement) = match choice.span_of(word) {
            Some(span) => (release.why_outside(span), choice.replacement(word, release)),
            None if closed.is_none() => (None, None),
            None if choice.takes_numbers && word.parse::<u32>().is_ok() => (None, None),
            None => choice.judge_unknown(entry.key, word, release),
        };
        let Some(why) = why else {
            kept.push(written.to_owned());
            continue;
        };
        let prefix = &written[..written.len() - word.len()];
        let replacement = replacement.map(|word| format!("{prefix}{word}"));
        let advice = match &replacement {
            Some(word) if entry.value == written => format!("write {}={word}", entry.key),
            Some(word) => format!("write {word} in its place"),
            None if entry.value == written => names::advice(entry),
            None => format!("take it out of {}", entry.key),
        };
        let shown: String = written.chars().take(60).collect();
        fatal.push(FatalLine::new(entry, format!("`{shown}` is {why}"), advice));
        kept.extend(replacement);
    }
    if !fatal.is_empty() {
        entry.value = kept.join(",");
    }
    fatal
}

impl Choice {
    fn span_of(&self, word: &str) -> Option<Span> {
        let (span, _) = self.words.iter().find(|(_, words)| is_among(word, words))?;
        Some(*span)
    }

    fn taken(&self, release: Release) -> impl Iterator<Item = &'static str> {
        self.words
            .iter()
            .filter(move |(span, _)| release.is_within(*span))
            .flat_map(|(_, words)| words.split_ascii_whitespace())
    }

    fn replacement(&self, word: &str, release: Release) -> Option<&'static str> {
        let (_, candidates) = REPLACEMENTS.iter().find(|(old, _)| is_among(word, old))?;
        candidates
            .split_ascii_whitespace()
            .find(|candidate| self.taken(release).any(|taken| taken == *candidate))
    }

    /// Why a word that no release has is fatal, and what was meant. With no reason, it is left to the key's reader.
    fn judge_unknown(
        &self,
        key: &str,
        word: &str,
        release: Release,
    ) -> (Option<String>, Option<&'static str>) {
        let mut all = self
            .words
            .iter()
            .flat_map(|(_, words)| words.split_ascii_whitespace());
        let is_end_of = |whole: &&str| whole.split_once('/').is_some_and(|(_, end)| end == word);
        if let Some(whole) = all.find(is_end_of) {
            let meant = match self.taken(release).find(|taken| *taken == whole) {
                Some(taken) => Some(taken),
                None => self.replacement(whole, release),
            };
            return (Some("not a plugin's whole name".into()), meant);
        }
        if is_among(key, READ_STRICTLY) {
            return (None, None);
        }
        let lower = word.to_ascii_lowercase();
        let is_near = |taken: &&str| {
            strsim::damerau_levenshtein(&taken.to_ascii_lowercase(), &lower)
                <= (word.len() / 5).min(2)
        };
        let meant = self
            .replacement(word, release)
            .or(self.taken(release).find(is_near));
        (Some("no value of this key".into()), meant)
    }
}

/// Mends a value that does not have its key's form. One that dryrack needs and cannot read is left to its reader.
pub fn mend_form(vocabulary: &Vocabulary, entry: &mut Entry) -> Option<FatalLine> {
    let (_, form, _) = FORMS
        .iter()
        .find(|(owner, _, keys)| *owner == vocabulary.scope && is_among(entry.key, keys))?;
    if entry.value.is_empty() || form.fits(entry) {
        return None;
    }
    if *form == Form::Short && entry.count().is_ok() {
        let advice = format!("write {}={MOST_SHORT}, or less", entry.key);
        let fatal = FatalLine::new(entry, "the number is too large", advice);
        entry.value = MOST_SHORT.to_string();
        return Some(fatal);
    }
    if vocabulary.emulates(entry.key) && *form == Form::Short {
        return None;
    }
    let fatal = FatalLine::new(
        entry,
        format!("this is not {}", form.name()),
        "correct it, or remove it",
    );
    entry.value.clear();
    Some(fatal)
}

impl Form {
    fn name(self) -> &'static str {
        match self {
            Self::Short | Self::Count => "a whole number",
            Self::Decimal => "a number",
            Self::YesOrNo => "YES or NO",
            Self::Time => "a time",
            Self::Ports => "a port or a range of ports",
            Self::Weights => "a list such as CPU=1,Mem=0.25G",
            Self::Paths => "a list of absolute paths",
            Self::Tres => "a list of TRES, such as gres/gpu",
        }
    }

    fn fits(self, entry: &Entry) -> bool {
        const PLAIN_TRES: &str = "billing cpu energy mem node pages vmem";
        match self {
            Self::Short => entry.short().is_ok(),
            Self::Count => entry.count().is_ok(),
            Self::Decimal => entry.value.parse::<f64>().is_ok() || entry.is_unlimited(),
            Self::YesOrNo => entry.yes().is_ok(),
            Self::Time => entry.limit().is_ok(),
            Self::Ports => entry
                .value
                .chars()
                .all(|c| c.is_ascii_digit() || "[],-".contains(c)),
            Self::Weights => entry.words().all(|word| word.contains('=')),
            Self::Paths => entry
                .words()
                .all(|word| word.starts_with('/') || word == "none"),
            Self::Tres => entry
                .words()
                .all(|word| word.contains('/') || is_among(word, PLAIN_TRES)),
        }
    }
}
