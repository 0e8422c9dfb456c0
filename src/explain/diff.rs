//! What changes between two releases, and which rule of which release changes it.
//!
//! The releases at which any rule changes are bisected to find where a fact does. There, each rule that changes is
//! flipped by itself to see whether the fact follows it.

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use itertools::Itertools;
use serde::Serialize;

use super::DryRun;
use super::facts::{self, Aspect, Facts};
use super::recorder::Recorder;
use crate::base::{InputError, text};
use crate::config::Config;
use crate::release::{self, Release, Rule};
use crate::scenario::{Runner, Scenario};
use crate::why::visible;

/// How many changes are shown and traced to their rules, and how many lines of each side.
const SHOWN: usize = 20;
const SHOWN_LINES: usize = 4;

type Load<'a> = &'a dyn Fn(Release) -> Result<Config, InputError>;

/// What is run, with how to build its cluster for a release.
pub enum Subject<'a> {
    Script(DryRun, Load<'a>),
    Scenario(Box<Scenario>, Load<'a>),
}

#[derive(Serialize)]
pub struct Comparison {
    pub input: PathBuf,
    pub releases: [Release; 2],
    pub changes: Vec<Change>,
    #[serde(skip)]
    pub warnings: Vec<String>,
}

#[derive(Serialize)]
pub struct Change {
    subject: String,
    aspect: Aspect,
    /// One for each release. `None` where the run never gets that far.
    values: [Option<String>; 2],
    causes: Vec<Cause>,
}

#[derive(Clone, PartialEq, Eq, Hash, Serialize)]
struct Cause {
    rule: String,
    description: &'static str,
    release: Release,
    /// Whether that release gains the rule or loses it.
    arrives: bool,
}

type Key = (String, Aspect);

impl Subject<'_> {
    fn facts(&self, release: Release) -> Result<(Facts, Vec<String>), InputError> {
        let (Self::Script(_, load) | Self::Scenario(_, load)) = self;
        let (config, mut facts) = (Arc::new(load(release)?), Facts::default());
        let mut warnings = release
            .caveat()
            .into_iter()
            .chain(config.warnings.clone())
            .collect_vec();
        match self {
            Self::Script(script, _) => {
                let story = DryRun {
                    config,
                    ..script.clone()
                }
                .story()?;
                facts.add_story(&story);
                warnings.extend(story.warnings);
            }
            Self::Scenario(scenario, _) => {
                let mut runner = Runner::new(
                    &Scenario {
                        slurm: Some(release),
                        ..(**scenario).clone()
                    },
                    config,
                )?;
                let recorder = runner.engine.observe(Recorder::new(runner.engine.link()));
                let (outcome, mut recorder) = (runner.run()?, recorder.borrow_mut());
                facts.add_jobs(
                    &std::mem::take(&mut recorder.jobs)
                        .into_values()
                        .collect_vec(),
                    &recorder.take_steps(),
                );
                facts.add_outcome(&outcome);
                if scenario.workload.is_some() {
                    facts.add("the workload", Aspect::Outcome, outcome.summary.to_string());
                }
                warnings.extend(outcome.warnings);
            }
        }
        Ok((facts, warnings))
    }

    /// With `with_output`, what is printed counts as well.
    pub fn compare(
        &self,
        input: &Path,
        releases: [Release; 2],
        with_output: bool,
    ) -> Result<Comparison, InputError> {
        let ((first, mut warnings), (second, more)) =
            (self.facts(releases[0])?, self.facts(releases[1])?);
        warnings.extend(more);
        let values = |key: &Key| [&first, &second].map(|facts| facts.0.get(key).cloned());
        let differs = |key: &Key| values(key)[0] != values(key)[1];
        let matters = |key: &&Key| match key.1 {
            Aspect::Outcome => differs(key),
            Aspect::Output => with_output && differs(key),
            Aspect::Timing if differs(&(key.0.clone(), Aspect::Outcome)) => false,
            _ => differs(key) && values(key).iter().all(Option::is_some),
        };
        let keys = first
            .0
            .keys()
            .chain(second.0.keys())
            .unique()
            .filter(matters);
        // Of the calls in a loop, one stands for those that fare alike or are never reached.
        let mut seen = Vec::new();
        let keys = keys.filter(|key| {
            let (line, values) = (key.0.split(facts::CALL).next(), values(key));
            let is_alike = |(known, aspect, others): &(_, Aspect, _)| {
                *known == line && *aspect == key.1 && (*others == values || values.contains(&None))
            };
            let is_new = !key.0.contains(facts::CALL) || !seen.iter().any(is_alike);
            seen.extend(is_new.then_some((line, key.1, values)));
            is_new
        });
        let mut search = Search::new(self, releases);
        let change = |(index, key): (usize, &Key)| {
            let causes = if index < SHOWN {
                search.lasting_causes(key)
            } else {
                Vec::new()
            };
            Change {
                subject: key.0.clone(),
                aspect: key.1,
                values: values(key),
                causes,
            }
        };
        Ok(Comparison {
            input: input.to_owned(),
            releases,
            changes: keys.enumerate().map(change).collect(),
            warnings,
        })
    }
}

struct Search<'a> {
    subject: &'a Subject<'a>,
    /// The older release, and each later one at which a rule changes.
    stops: Vec<Release>,
    known: BTreeMap<Release, Rc<Facts>>,
}

impl<'a> Search<'a> {
    fn new(subject: &'a Subject<'a>, [first, second]: [Release; 2]) -> Self {
        let (older, newer) = (first.min(second), first.max(second));
        let bounds = release::table()
            .flat_map(|(_, rule)| rule.spans)
            .flat_map(|span| span.from.into_iter().chain(span.until));
        let stops = bounds
            .filter(|bound| older < *bound && *bound <= newer)
            .chain([older])
            .sorted()
            .dedup()
            .collect();
        Self {
            subject,
            stops,
            known: BTreeMap::new(),
        }
    }

    fn value(&mut self, key: &Key, release: Release) -> Option<String> {
        let facts = || {
            Rc::new(
                self.subject
                    .facts(release)
                    .map(|(facts, _)| facts)
                    .unwrap_or_default(),
            )
        };
        self.known
            .entry(release)
            .or_insert_with(facts)
            .0
            .get(key)
            .cloned()
    }

    /// A rule that comes and goes between the two releases is named only if no other is.
    fn lasting_causes(&mut self, key: &Key) -> Vec<Cause> {
        let (older, newer) = (self.stops[0], self.stops[self.stops.len() - 1]);
        let differs = |cause: &Cause| {
            release::table()
                .any(|(_, rule)| rule.name() == cause.rule && older.has(rule) != newer.has(rule))
        };
        let (lasting, passing): (Vec<_>, Vec<_>) = self
            .causes(key, 0, self.stops.len() - 1)
            .into_iter()
            .partition(differs);
        if lasting.is_empty() { passing } else { lasting }
    }

    fn causes(&mut self, key: &Key, low: usize, high: usize) -> Vec<Cause> {
        let (before, after) = (self.stops[low], self.stops[high]);
        let (old, new) = (self.value(key, before), self.value(key, after));
        if old == new {
            return Vec::new();
        }
        if high > low + 1 {
            let middle = low.midpoint(high);
            return [
                self.causes(key, low, middle),
                self.causes(key, middle, high),
            ]
            .concat();
        }
        let changed = release::table()
            .map(|(_, rule)| rule)
            .filter(|rule| before.has(rule) != after.has(rule))
            .collect_vec();
        let mut those = |holds: &mut dyn FnMut(&mut Self, &Rule) -> bool| {
            Some(
                changed
                    .iter()
                    .filter(|rule| holds(self, rule))
                    .collect_vec(),
            )
            .filter(|rules| !rules.is_empty())
        };
        // Best is a rule that undoes the change, or makes it, all by itself.
        let rules = those(&mut |search, rule| search.value(key, after.flipping(rule)) == old)
            .or_else(|| those(&mut |search, rule| search.value(key, before.flipping(rule)) == new))
            .or_else(|| those(&mut |search, rule| search.value(key, after.flipping(rule)) != new));
        let cause = |rule: &&Rule| Cause {
            rule: rule.name(),
            description: rule.description(),
            release: after,
            arrives: after.has(rule),
        };
        rules.into_iter().flatten().map(cause).collect()
    }
}

impl Change {
    /// The lines of each side that the other lacks.
    fn sides(&self) -> [String; 2] {
        [0, 1].map(|side| {
            let Some(own) = &self.values[side] else {
                return "is never reached".into();
            };
            let other: std::collections::BTreeSet<&str> = self.values[1 - side]
                .iter()
                .flat_map(|other| other.lines())
                .collect();
            let mut lines = own.lines().filter(|line| !other.contains(line));
            let shown = lines
                .by_ref()
                .take(SHOWN_LINES)
                .map(str::to_owned)
                .collect_vec();
            let more = Some(lines.count())
                .filter(|more| *more > 0)
                .map(|more| format!("({more} more)"));
            if shown.is_empty() {
                "(no such lines)".into()
            } else {
                shown.into_iter().chain(more).join("\n             ")
            }
        })
    }
}

impl fmt::Display for Comparison {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (input, [first, second]) = (visible(&self.input.to_string_lossy()), self.releases);
        if self.changes.is_empty() {
            return writeln!(
                f,
                "{input}: nothing starts, hangs, fails or binds differently on {first} and {second}"
            );
        }
        writeln!(f, "{input}: {first} and {second} differ")?;
        for change in self.changes.iter().take(SHOWN) {
            writeln!(f, "\n  {}", visible(&change.subject))?;
            for (release, side) in self.releases.iter().zip(change.sides()) {
                writeln!(f, "    {:9}{}", release.to_string(), visible(&side))?;
            }
            for Cause {
                rule,
                release,
                arrives,
                ..
            } in &change.causes
            {
                writeln!(
                    f,
                    "    {:9}{rule}, which {} in {release}",
                    "rule",
                    if *arrives { "arrives" } else { "ends" }
                )?;
            }
        }
        if self.changes.len() > SHOWN {
            writeln!(f, "\n  ({} more: see --json)", self.changes.len() - SHOWN)?;
        }
        writeln!(f)?;
        let causes = self
            .changes
            .iter()
            .flat_map(|change| &change.causes)
            .unique_by(|cause| &cause.rule);
        causes
            .into_iter()
            .try_for_each(|cause| writeln!(f, "  {}: {}", cause.rule, cause.description))
    }
}

/// A file itself, or the scenarios and job scripts in and below a folder.
pub fn inputs_at(path: &Path) -> Result<Vec<PathBuf>, InputError> {
    if !path.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let (mut folders, mut inputs) = (vec![path.to_owned()], Vec::new());
    while let Some(folder) = folders.pop() {
        let entries = folder
            .read_dir()
            .map_err(|error| InputError::new(format!("cannot read: {error}")).in_file(&folder))?;
        for entry in entries
            .flatten()
            .filter(|entry| !entry.file_name().to_string_lossy().starts_with('.'))
        {
            match entry.path() {
                path if entry.file_type().is_ok_and(|kind| kind.is_dir()) => folders.push(path),
                path => inputs.extend((path.is_file() && is_input(&path)).then_some(path)),
            }
        }
    }
    inputs.sort();
    let none = || InputError::new("this folder has no job scripts or scenarios").in_file(path);
    Some(inputs)
        .filter(|inputs| !inputs.is_empty())
        .ok_or_else(none)
}

/// A folder also holds helper scripts, and YAML that is meant for other programs.
fn is_input(path: &Path) -> bool {
    let text = text::read(path, 1 << 20).unwrap_or_default();
    let has_line = |starts: &[&str]| {
        text.lines()
            .any(|line| starts.iter().any(|start| line.starts_with(start)))
    };
    match path.extension().and_then(|extension| extension.to_str()) {
        Some("yaml" | "yml") => has_line(&["timeline:", "workload:"]),
        Some("sbatch" | "slurm") => true,
        _ => {
            text.starts_with("#!")
                && (has_line(&["#SBATCH"]) || text.contains("srun ") || text.contains("mpirun "))
        }
    }
}
