//! How a run went: what was typed, what was expected, and what failed.

use std::fmt;

use anstyle::{AnsiColor, Style};
use serde::Serialize;

use super::Summary;
use super::summary::counted;
use crate::base::Time;
use crate::base::span::Span;

/// How many entries, and lines of each, the readable form shows.
const SHOWN_ENTRIES: usize = 60;
const SHOWN_LINES: usize = 40;

const GOOD: Style = AnsiColor::Green.on_default().bold();
const BAD: Style = AnsiColor::Red.on_default().bold();

#[derive(Clone, Debug, Default, Serialize)]
pub struct Outcome {
    pub passed: bool,
    /// It was stopped before its end, and so has not passed.
    pub interrupted: bool,
    #[serde(flatten)]
    pub summary: Summary,
    pub transcript: Vec<Typed>,
    pub expectations: Vec<Verdict>,
    pub failures: Vec<Failure>,
    pub warnings: Vec<String>,
}

/// One `run` entry. Of one that repeats, only turns that differ from the turn before are kept.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Typed {
    pub at: Time,
    pub line: Option<usize>,
    pub run: String,
    pub output: String,
    /// `None` if it was still waiting when the run ended.
    pub status: Option<u8>,
}

/// One `expect` entry, however often it repeats.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Verdict {
    /// When it first failed, or else when it was first checked.
    pub at: Time,
    pub line: Option<usize>,
    pub what: String,
    pub passed: bool,
    #[serde(flatten)]
    pub mismatch: Option<Mismatch>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Mismatch {
    pub wanted: String,
    pub got: String,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Failure {
    Expectation(Verdict),
    Invariant {
        at: Time,
        name: String,
        detail: String,
    },
    /// What the run was to submit was refused, or did not complete.
    Request {
        detail: String,
    },
}

impl Failure {
    /// Equal for the same failure in two variants of a scenario.
    pub fn name(&self) -> String {
        match self {
            Self::Expectation(verdict) => verdict.title(),
            Self::Invariant { name, .. } => name.clone(),
            Self::Request { .. } => "request".into(),
        }
    }
}

fn since_start(time: Time) -> Span {
    Span(time - Time::ZERO)
}

/// Each line after a margin, with control characters made visible.
fn indented(text: &str, first_margin: &str, most: usize) -> String {
    let mut lines: Vec<String> = text.lines().take(most).map(visible).collect();
    if let more @ 1.. = text.lines().count() - lines.len() {
        lines.push(format!("({} more)", counted(more as u64, "line")));
    }
    format!(
        "{first_margin}{}",
        lines.join(&format!("\n{:1$}", "", first_margin.len()))
    )
}

fn visible(line: &str) -> String {
    line.chars()
        .map(|c| {
            if c.is_control() && c != '\t' {
                char::REPLACEMENT_CHARACTER
            } else {
                c
            }
        })
        .collect()
}

impl Verdict {
    pub fn title(&self) -> String {
        self.line.map_or_else(
            || self.what.clone(),
            |line| format!("line {line}: {}", self.what),
        )
    }
}

impl fmt::Display for Mismatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let side = |margin, text: &str| {
            indented(
                if text.is_empty() { "(nothing)" } else { text },
                margin,
                1000,
            )
        };
        write!(
            f,
            "{}\n{}",
            side("  wanted: ", &self.wanted),
            side("  got:    ", &self.got)
        )
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Expectation(verdict) => {
                write!(
                    f,
                    "at {}, {}",
                    since_start(verdict.at),
                    visible(&verdict.title())
                )?;
                verdict
                    .mismatch
                    .iter()
                    .try_for_each(|mismatch| write!(f, "\n{mismatch}"))
            }
            Self::Invariant { at, name, detail } => {
                write!(f, "at {}, invariant {name}: {detail}", since_start(*at))
            }
            Self::Request { detail } => f.write_str(detail),
        }
    }
}

impl Outcome {
    /// What was typed and checked, in order of time.
    pub fn timeline(&self) -> String {
        let margin = |at| format!("{:>10}  ", since_start(at));
        let blank = format!("{:12}  ", "");
        let typed = self.transcript.iter().map(|typed| {
            let mut text = indented(
                typed.run.trim_end(),
                &format!("{}$ ", margin(typed.at)),
                SHOWN_LINES,
            ) + "\n";
            let ending = match typed.status {
                Some(0) => String::new(),
                Some(status) => format!("(exit status {status})"),
                None => "(still waiting when the run ended)".into(),
            };
            for part in [typed.output.trim_end(), &ending]
                .into_iter()
                .filter(|part| !part.is_empty())
            {
                text += &(indented(part, &blank[2..], SHOWN_LINES) + "\n");
            }
            ((typed.at, typed.line), text)
        });
        let checked = self.expectations.iter().map(|verdict| {
            let (style, word) = if verdict.passed {
                (GOOD, "ok")
            } else {
                (BAD, "FAILED")
            };
            (
                (verdict.at, verdict.line),
                format!(
                    "{}{style}{word}{style:#} {}\n",
                    margin(verdict.at),
                    visible(&verdict.what)
                ),
            )
        });
        let mut entries: Vec<_> = typed.chain(checked).collect();
        entries.sort_by_key(|(place, _)| *place);
        let more = entries.len().saturating_sub(SHOWN_ENTRIES);
        let note = (more > 0).then(|| format!("{blank}({more} more: see --json)\n"));
        entries
            .into_iter()
            .take(SHOWN_ENTRIES)
            .map(|(_, text)| text)
            .chain(note)
            .collect()
    }

    /// Each failure, and a last line that says how it went.
    pub fn conclusion(&self) -> String {
        let failures: String = self
            .failures
            .iter()
            .map(|failure| format!("{BAD}failed{BAD:#} {failure}\n"))
            .collect();
        let held = self
            .expectations
            .iter()
            .filter(|verdict| verdict.passed)
            .count();
        let score = match self.expectations.len() as u64 {
            0 => String::new(),
            all => format!(": {held} of {} held", counted(all, "expectation")),
        };
        let (style, word) = match (self.interrupted, self.passed) {
            (true, _) => (BAD, "INTERRUPTED"),
            (_, true) => (GOOD, "PASSED"),
            (_, false) => (BAD, "FAILED"),
        };
        format!("{failures}{style}{word}{style:#}{score}\n")
    }
}
