//! Reading a scenario, checking what its types cannot, and building its cluster.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::format::{Cluster, Entry, Expect, InlineCluster, Scenario};
use super::yaml::{self, Document};
use crate::base::span::Span;
use crate::base::{InputError, text};
use crate::config::{Config, Inline, InlineLines};
use crate::release::Release;
use crate::script;

const MAX_REPEATS: u64 = 1_000_000;

impl Scenario {
    /// Whether a file is a scenario rather than a job script, by its name or else by its first line.
    pub fn is_at(path: &Path) -> bool {
        let starts_with_key = |text: String| {
            let first = text.lines().find(|line| {
                !line.trim().is_empty() && (!line.starts_with('#') || line.starts_with("#!"))
            });
            first.is_some_and(|line| {
                line == "---"
                    || line
                        .split_once(':')
                        .is_some_and(|(key, _)| key.chars().all(char::is_alphabetic))
            })
        };
        match path
            .extension()
            .and_then(|extension| extension.to_str())
            .map(str::to_ascii_lowercase)
            .as_deref()
        {
            Some("yaml" | "yml" | "json") => true,
            // What comes through a pipe can be read only once.
            _ if !path.is_file() => path.exists(),
            _ => text::read(path, yaml::MAX_BYTES).is_ok_and(starts_with_key),
        }
    }

    pub fn load(path: &Path) -> Result<Self, InputError> {
        Self::parse(&text::read(path, yaml::MAX_BYTES)?, path)
    }

    /// `path` names the text in errors, and the files that the text names are relative to it.
    pub fn parse(text: &str, path: &Path) -> Result<Self, InputError> {
        let document = Document::new(text, path)?;
        let scenario = document.read()?;
        let scenario = Self::checked(scenario, document, "timeline.")?;
        let Some(endless) = scenario
            .timeline
            .iter()
            .find(|entry| entry.occurrences(scenario.until).is_none())
        else {
            return Ok(scenario);
        };
        let error = InputError::new("this would repeat for ever");
        let error = error.with_fix("give the entry `times` or `until`, or the scenario an `until`");
        Err(scenario
            .document
            .at(&format!("{}.every", endless.key), error))
    }

    /// `list` is how the paths of its entries begin.
    pub(super) fn checked(mut self, document: Document, list: &str) -> Result<Self, InputError> {
        for (index, entry) in self.timeline.iter_mut().enumerate() {
            entry.key = format!("{list}{index}");
            entry.check(self.until, &document)?;
        }
        self.document = Arc::new(document);
        Ok(self)
    }

    pub fn path(&self) -> &Path {
        &self.document.file
    }

    pub(super) fn folder(&self) -> &Path {
        self.path()
            .parent()
            .filter(|folder| !folder.as_os_str().is_empty())
            .unwrap_or(Path::new("."))
    }

    /// Puts a folder, relative to the working directory, in the place of its cluster.
    pub fn set_cluster(&mut self, folder: &Path) {
        self.cluster = Some(Cluster::Folder(absolute(folder)));
    }

    /// Its cluster, under its release. Without one, a folder chooses its own.
    pub fn config(&self) -> Result<Config, InputError> {
        let release = self.slurm.unwrap_or_default();
        match &self.cluster {
            None => Config::built_in(release),
            Some(Cluster::Folder(folder)) => Config::open(&self.folder().join(folder), self.slurm)
                .map_err(|error| self.document.at("cluster", error)),
            Some(Cluster::Inline(inline)) => self.inline_config(inline.clone(), release),
        }
    }

    fn inline_config(&self, inline: InlineCluster, release: Release) -> Result<Config, InputError> {
        let InlineCluster {
            topology,
            conf,
            gres,
            cgroup,
            sacctmgr,
        } = inline;
        let inline = Inline {
            topology,
            conf,
            gres,
            cgroup,
            sacctmgr,
        };
        let [topology, conf, gres, cgroup, sacctmgr] =
            ["topology", "conf", "gres", "cgroup", "sacctmgr"].map(|key| {
                self.document
                    .text_line(&format!("cluster.{key}"))
                    .unwrap_or(1)
            });
        let lines = InlineLines {
            file: self.path().into(),
            topology,
            conf,
            gres,
            cgroup,
            sacctmgr,
        };
        Config::inline_at(&inline, Some(&lines), self.folder(), release)
            .map_err(|error| self.document.at("cluster", error))
    }

    /// Refuses what does not fit the cluster, before anything runs, and turns `chaos` into entries.
    pub(super) fn fitted_to(&self, config: &Config, seed: u64) -> Result<Self, InputError> {
        for Entry {
            fault, heal, key, ..
        } in &self.timeline
        {
            let at = |action: &str, error| self.document.at(&format!("{key}.{action}"), error);
            if let Some(fault) = fault {
                fault.check(config).map_err(|error| at("fault", error))?;
            }
            if let Some(heal) = heal {
                heal.check(config).map_err(|error| at("heal", error))?;
            }
        }
        if let Some(workload) = &self.workload {
            let at = |(key, error)| self.document.at(&format!("workload.{key}"), error);
            workload.check(config).map_err(at)?;
        }
        let mut fitted = self.clone();
        if let Some(chaos) = fitted.chaos.take() {
            let entries = chaos
                .entries(config, seed)
                .map_err(|error| self.document.at("chaos", error))?;
            fitted.timeline.extend(
                entries
                    .into_iter()
                    .filter(|entry| self.until.is_none_or(|end| entry.at <= end)),
            );
        }
        Ok(fitted)
    }

    /// The text of a file that runs the same wherever it is saved.
    pub fn to_yaml(&self) -> String {
        let mut moved = self.clone();
        match &mut moved.cluster {
            Some(Cluster::Folder(folder)) => *folder = absolute(&self.folder().join(&folder)),
            Some(Cluster::Inline(InlineCluster {
                topology: Some(name),
                ..
            })) if self.folder().join(&name).is_file() => {
                *name = absolute(&self.folder().join(&name))
                    .to_string_lossy()
                    .into_owned();
            }
            _ => {}
        }
        yaml::write(&moved)
    }
}

fn absolute(path: &Path) -> PathBuf {
    std::path::absolute(path).unwrap_or_else(|_| path.into())
}

impl Entry {
    /// How often it happens, or `None` if it never stops, which only a live cluster allows.
    pub(super) fn occurrences(&self, end: Option<Span>) -> Option<u64> {
        let Some(every) = self.every else {
            return Some(1);
        };
        let by = |last: Span| {
            (last.0.saturating_sub(self.at.0).as_micros() / every.0.as_micros().max(1)) as u64 + 1
        };
        [self.times, self.until.map(by), end.map(by)]
            .into_iter()
            .flatten()
            .min()
    }

    fn check(&self, end: Option<Span>, document: &Document) -> Result<(), InputError> {
        let path = |key: &str| format!("{}.{key}", self.key);
        if let Some((key, cause)) = self.flaw(end).or_else(|| self.expect.as_ref()?.flaw()) {
            return Err(document.at(&path(key), InputError::new(cause)));
        }
        let Some((key, text)) = self.shell_lines() else {
            return Ok(());
        };
        script::check(text).map_err(|error| document.within(&key, error))
    }

    /// Their path in the document, and their text.
    pub(super) fn shell_lines(&self) -> Option<(String, &str)> {
        let typed = self
            .run
            .as_deref()
            .map(|text| (format!("{}.run", self.key), text));
        typed.or_else(|| {
            Some((
                format!("{}.expect.run", self.key),
                self.expect.as_ref()?.run.as_deref()?,
            ))
        })
    }

    /// The key that is wrong, and why.
    fn flaw(&self, end: Option<Span>) -> Option<(&'static str, String)> {
        let actions = [
            self.run.is_some(),
            self.fault.is_some(),
            self.heal.is_some(),
            self.expect.is_some(),
        ];
        let flaw = |key, cause: &str| Some((key, cause.to_owned()));
        if actions.into_iter().filter(|is_there| *is_there).count() != 1 {
            let cause = "an entry must have exactly one of `run`, `fault`, `heal` and `expect`";
            return flaw("at", cause);
        }
        if let Some(end) = end
            && self.at > end
        {
            let cause = format!("this would never happen: the scenario runs `until` {end}");
            return flaw("at", &cause);
        }
        if self.every == Some(Span::ZERO) {
            return flaw("every", "`every` must be longer than zero");
        }
        if self.every.is_none() && self.times.is_some() {
            return flaw("times", "`times` needs `every`");
        }
        if self.every.is_none() && self.until.is_some() {
            return flaw("until", "an entry's `until` needs `every`");
        }
        if self.times == Some(0) {
            return flaw("times", "`times` must be at least 1");
        }
        if self.until.is_some_and(|until| until < self.at) {
            return flaw("until", "`until` is before `at`");
        }
        if self.occurrences(end).is_some_and(|it| it > MAX_REPEATS) {
            let cause = format!("an entry may repeat at most {MAX_REPEATS} times");
            return flaw("every", &cause);
        }
        None
    }
}

impl Expect {
    fn flaw(&self) -> Option<(&'static str, String)> {
        let checks_output =
            self.prints.is_some() || self.contains.is_some() || self.status.is_some();
        let cause = match (&self.run, &self.log) {
            (Some(_), Some(_)) | (None, None) => {
                "`expect` must have exactly one of `run` and `log`"
            }
            (Some(_), _) if self.count.is_some() => "`count` goes with `log`, not with `run`",
            (_, Some(_)) if checks_output => {
                "`prints`, `contains` and `status` go with `run`, not with `log`"
            }
            _ if [&self.contains, &self.log]
                .into_iter()
                .flatten()
                .any(|text| text.trim().is_empty()) =>
            {
                "there is no text to look for"
            }
            _ => return None,
        };
        Some(("expect", cause.into()))
    }
}
