//! What changes between two releases, and the verdict on that.

use std::collections::BTreeSet;
use std::fmt;
use std::path::{Path, PathBuf};

use itertools::Itertools;
use serde::Serialize;

use super::causes::{Bisection, Cause};
use super::facts::{Aspect, Facts, Topic};
use super::subject::{Side, Subject};
use crate::base::{Doubt, InputError, Verdict};
use crate::config::FatalLine;
use crate::release::Release;
use crate::why::visible;

/// How many changes are shown and traced to their rules, and how many lines of each side.
const SHOWN: usize = 20;
const SHOWN_LINES: usize = 4;

#[derive(Serialize)]
pub struct Comparison {
    pub input: PathBuf,
    pub releases: [Release; 2],
    pub verdict: Verdict,
    /// For each release, whether its slurmctld would start, and the lines on which it would not.
    pub starts: [bool; 2],
    pub fatal_lines: [Vec<FatalLine>; 2],
    pub changes: Vec<Change>,
    /// What was not compared, and why.
    pub doubts: Vec<Doubt>,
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

impl Subject<'_> {
    /// The aspects in `ignored` are not compared.
    pub fn compare(
        &self,
        input: &Path,
        releases: [Release; 2],
        ignored: &[Aspect],
    ) -> Result<Comparison, InputError> {
        let sides = [self.side(releases[0])?, self.side(releases[1])?];
        let facts = [&sides[0].facts, &sides[1].facts];
        let mut bisection = Bisection::new(self, releases);
        let mut changes = Vec::new();
        for topic in changed_topics(facts, ignored) {
            let causes = if changes.len() < SHOWN {
                bisection.causes(topic)
            } else {
                Vec::new()
            };
            changes.push(Change {
                subject: topic.title(),
                aspect: topic.aspect,
                values: values(facts, topic).map(|value| value.cloned()),
                causes,
            });
        }
        let mut doubts = doubts(&sides);
        if releases[0] == releases[1] {
            let what = format!("both releases are {}, so nothing was compared", releases[0]);
            doubts.push(Doubt::new(what, "give --slurm two different releases"));
        }
        let starts = sides.each_ref().map(|side| side.fatal_lines.is_empty());
        let verdict = if starts.contains(&false) || !changes.is_empty() {
            Verdict::Failed
        } else if doubts.is_empty() {
            Verdict::Passed
        } else {
            Verdict::Inconclusive
        };
        Ok(Comparison {
            input: input.to_owned(),
            releases,
            verdict,
            starts,
            changes,
            doubts,
            warnings: sides
                .iter()
                .flat_map(|side| side.warnings.clone())
                .collect(),
            fatal_lines: sides.map(|side| side.fatal_lines),
        })
    }
}

fn values<'a>(facts: [&'a Facts; 2], topic: &Topic) -> [Option<&'a String>; 2] {
    facts.map(|facts| facts.0.get(topic))
}

fn changed_topics<'a>(facts: [&'a Facts; 2], ignored: &[Aspect]) -> Vec<&'a Topic> {
    let differs = |topic: &Topic| !values(facts, topic).iter().all_equal();
    let mut changed: Vec<&Topic> = Vec::new();
    for topic in facts.iter().flat_map(|facts| facts.0.keys()).unique() {
        if ignored.contains(&topic.aspect) || !differs(topic) {
            continue;
        }
        let own = values(facts, topic);
        let is_on_both = !own.contains(&None);
        // What ends differently, or runs on one side only, is told once: by its outcome.
        let is_news = match topic.aspect {
            Aspect::Outcome | Aspect::Output => true,
            Aspect::Resources | Aspect::Binding => is_on_both,
            Aspect::Timing => {
                let aspect = Aspect::Outcome;
                is_on_both
                    && !differs(&Topic {
                        aspect,
                        ..topic.clone()
                    })
            }
        };
        // Of the calls in a loop, one stands for those that fare alike or are never reached.
        let stands_for_it = |earlier: &&Topic| {
            earlier.name == topic.name
                && earlier.aspect == topic.aspect
                && (!is_on_both || values(facts, earlier) == own)
        };
        if is_news && (topic.turn == 1 || !changed.iter().any(stands_for_it)) {
            changed.push(topic);
        }
    }
    changed
}

/// The doubts of either run, and whatever kept work from running in both.
fn doubts([first, second]: &[Side; 2]) -> Vec<Doubt> {
    let mut doubts = [&first.doubts[..], &second.doubts].concat();
    if !second.obstacles.is_empty() {
        for obstacle in &first.obstacles {
            doubts.push(Doubt::new(
                format!(
                    "not all of it runs on either release, so not all was compared: {obstacle}"
                ),
                "make it run on one of them first; `dryrack run` says more",
            ));
        }
    }
    doubts.into_iter().unique().collect()
}

impl Change {
    /// The lines of one side that the other lacks.
    fn side(&self, side: usize) -> String {
        let Some(own) = &self.values[side] else {
            return "is never reached".into();
        };
        let other = self.values[1 - side].as_deref().unwrap_or_default();
        let other: BTreeSet<&str> = other.lines().collect();
        let lines = own.lines().filter(|line| !other.contains(line));
        let mut lines = lines.map(str::to_owned).collect_vec();
        if lines.is_empty() {
            return "(no such lines)".into();
        }
        if lines.len() > SHOWN_LINES {
            let more = lines.split_off(SHOWN_LINES).len();
            lines.push(format!("({more} more)"));
        }
        lines.join("\n             ")
    }
}

impl Comparison {
    pub fn differs(&self) -> bool {
        !self.changes.is_empty() || self.starts[0] != self.starts[1]
    }

    fn write_changes(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for change in self.changes.iter().take(SHOWN) {
            writeln!(f, "\n  {}", visible(&change.subject))?;
            for (side, release) in self.releases.iter().enumerate() {
                writeln!(
                    f,
                    "    {:9}{}",
                    release.to_string(),
                    visible(&change.side(side))
                )?;
            }
            for cause in &change.causes {
                let verb = if cause.arrives { "arrives" } else { "ends" };
                writeln!(
                    f,
                    "    rule     {}, which {verb} in {}",
                    cause.rule, cause.release
                )?;
            }
        }
        if self.changes.len() > SHOWN {
            writeln!(f, "\n  ({} more: see --json)", self.changes.len() - SHOWN)?;
        }
        let causes = self.changes.iter().flat_map(|change| &change.causes);
        let causes = causes.unique_by(|cause| &cause.rule).collect_vec();
        if !causes.is_empty() {
            writeln!(f)?;
        }
        for cause in causes {
            writeln!(f, "  {}: {}", cause.rule, cause.description)?;
        }
        Ok(())
    }
}

impl fmt::Display for Comparison {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let input = visible(&self.input.to_string_lossy());
        let [first, second] = self.releases;
        for (release, lines) in self.releases.iter().zip(&self.fatal_lines) {
            if !lines.is_empty() {
                writeln!(
                    f,
                    "{input}: slurmctld {release} would not start on this cluster"
                )?;
            }
            for line in lines {
                writeln!(f, "  {}", visible(&line.to_string()))?;
            }
        }
        let prefix = if self.starts.contains(&false) {
            format!("{input}: with those lines mended,")
        } else {
            format!("{input}:")
        };
        if !self.changes.is_empty() {
            writeln!(f, "{prefix} {first} and {second} differ")?;
            self.write_changes(f)?;
        } else if !self.doubts.is_empty() {
            writeln!(
                f,
                "{prefix} dryrack cannot tell whether {first} and {second} differ"
            )?;
        } else if self.verdict == Verdict::Passed {
            writeln!(
                f,
                "{prefix} nothing starts, hangs, fails or binds differently on {first} and {second}"
            )?;
        } else {
            writeln!(f, "{prefix} it runs alike on {first} and {second}")?;
        }
        for doubt in &self.doubts {
            writeln!(f, "  in doubt {}", visible(&doubt.what))?;
            writeln!(f, "    help: {}", visible(&doubt.remedy))?;
        }
        Ok(())
    }
}
