//! `--dependency`: what a job still waits for.

use std::fmt;
use std::time::Duration;

use crate::base::JobId;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Dependencies {
    /// Those that are not yet fulfilled.
    pub open: Vec<Dependency>,
    /// Joined by `?`: one is enough.
    pub any: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dependency {
    pub condition: Condition,
    pub job: JobId,
    pub task: Option<u32>,
    /// It names every task of an array.
    pub whole_array: bool,
    /// `after:J+MINUTES`.
    pub delay: Duration,
    pub progress: Progress,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Condition {
    After,
    AfterAny,
    AfterOk,
    AfterNotOk,
    AfterCorresponding,
    Singleton,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Progress {
    Unfulfilled,
    Fulfilled,
    Failed,
}

const CONDITIONS: [(&str, Condition); 7] = [
    ("after", Condition::After),
    ("afterany", Condition::AfterAny),
    ("afterok", Condition::AfterOk),
    ("afternotok", Condition::AfterNotOk),
    ("aftercorr", Condition::AfterCorresponding),
    ("singleton", Condition::Singleton),
    ("afterburstbuffer", Condition::AfterAny),
];

impl Dependencies {
    pub fn parse(text: &str) -> Option<Self> {
        let any = text.contains('?');
        let mut open = Vec::new();
        for part in text
            .split([',', '?'])
            .filter(|part| !matches!(*part, "" | "0"))
        {
            // A bare id is the oldest spelling of `afterany`.
            let bare = part.starts_with(|c: char| c.is_ascii_digit());
            let (word, ids) = if bare {
                ("afterany", part)
            } else {
                part.split_once(':').unwrap_or((part, ""))
            };
            let (_, condition) = CONDITIONS
                .iter()
                .find(|(name, _)| name.eq_ignore_ascii_case(word))?;
            if *condition == Condition::Singleton {
                open.push(Dependency::parse(*condition, "0")?);
            } else {
                open.extend(
                    ids.split(':')
                        .map(|id| Dependency::parse(*condition, id))
                        .collect::<Option<Vec<_>>>()?,
                );
            }
        }
        Some(Self { open, any })
    }

    pub fn is_empty(&self) -> bool {
        self.open.is_empty()
    }

    /// Whether each task of an array waits for something of its own.
    pub fn differ_by_task(&self) -> bool {
        self.open
            .iter()
            .any(|it| it.condition == Condition::AfterCorresponding)
    }

    /// Drops what is fulfilled, and says how the whole stands.
    pub fn settle(&mut self) -> Progress {
        let is_any_fulfilled = self
            .open
            .iter()
            .any(|it| it.progress == Progress::Fulfilled);
        if self.any && is_any_fulfilled {
            self.open.clear();
        }
        self.open.retain(|it| it.progress != Progress::Fulfilled);
        let failed = self
            .open
            .iter()
            .filter(|it| it.progress == Progress::Failed)
            .count();
        match self.open.len() {
            0 => Progress::Fulfilled,
            open if failed == open || (failed > 0 && !self.any) => Progress::Failed,
            _ => Progress::Unfulfilled,
        }
    }
}

impl Dependency {
    fn parse(condition: Condition, text: &str) -> Option<Self> {
        let (text, minutes) = text.split_once('+').unwrap_or((text, "0"));
        let (job, task) = text.split_once('_').unwrap_or((text, "*"));
        Some(Self {
            condition,
            job: JobId(job.parse().ok()?),
            task: if task == "*" {
                None
            } else {
                Some(task.parse().ok()?)
            },
            whole_array: false,
            delay: Duration::from_secs(u64::from(minutes.parse::<u32>().ok()?) * 60),
            progress: Progress::Unfulfilled,
        })
    }
}

/// As `squeue` prints `%E`, but empty where that says `(null)`.
impl fmt::Display for Dependencies {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&itertools::join(
            &self.open,
            if self.any { "?" } else { "," },
        ))
    }
}

impl fmt::Display for Dependency {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(
            CONDITIONS
                .iter()
                .find(|(_, condition)| *condition == self.condition)
                .map_or("", |entry| entry.0),
        )?;
        if self.condition != Condition::Singleton {
            write!(f, ":{}", self.job)?;
        }
        match self.task {
            Some(task) => write!(f, "_{task}")?,
            None if self.whole_array => f.write_str("_*")?,
            None => {}
        }
        if !self.delay.is_zero() {
            write!(f, "+{}", self.delay.as_secs() / 60)?;
        }
        f.write_str(if self.progress == Progress::Failed {
            "(failed)"
        } else {
            "(unfulfilled)"
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_id_is_a_dependency_of_its_own() {
        let shown = Dependencies::parse("afterany:1:2_3,singleton,after:4+5")
            .unwrap()
            .to_string();
        let wanted = "afterany:1(unfulfilled),afterany:2_3(unfulfilled),singleton(unfulfilled),after:4+5(unfulfilled)";
        assert_eq!(shown, wanted);
        assert_eq!(
            ["sometime:1", "afterok:"].map(Dependencies::parse),
            [None, None]
        );
    }

    #[test]
    fn one_failure_is_fatal_only_where_all_are_needed() {
        for (text, wanted) in [
            ("afterok:1,afterok:2", Progress::Failed),
            ("afterok:1?afterok:2", Progress::Unfulfilled),
        ] {
            let mut dependencies = Dependencies::parse(text).unwrap();
            dependencies.open[0].progress = Progress::Failed;
            assert_eq!(dependencies.settle(), wanted);
        }
    }
}
