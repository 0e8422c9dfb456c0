//! How a run went: what was typed, what was expected, and what failed.

use std::fmt;

use anstyle::{AnsiColor, Style};
use serde::Serialize;

use super::Summary;
use super::summary::counted;
use crate::base::span::Span;
use crate::base::{Doubt, Time, Verdict};

/// How many entries, and lines of each, the readable form shows.
const SHOWN_ENTRIES: usize = 60;
const SHOWN_LINES: usize = 40;
const SHOWN_LINES_OF_MISMATCH: usize = 1000;
const BLANK_MARGIN: &str = "            ";

const GOOD: Style = AnsiColor::Green.on_default().bold();
const BAD: Style = AnsiColor::Red.on_default().bold();
const UNSURE: Style = AnsiColor::Yellow.on_default().bold();

#[derive(Clone, Debug, Default, Serialize)]
pub struct Outcome {
    /// [`Outcome::judge`] sets this and `passed`.
    pub verdict: Verdict,
    pub passed: bool,
    /// It was stopped before its end, and so has not passed.
    pub interrupted: bool,
    #[serde(flatten)]
    pub summary: Summary,
    pub transcript: Vec<Typed>,
    pub expectations: Vec<Expectation>,
    /// Those that stand whatever is in doubt.
    pub failures: Vec<Failure>,
    /// Failures that may rest on one of the doubts, and so prove nothing.
    pub possible_failures: Vec<Failure>,
    /// What the run met and dryrack could not follow or know.
    pub doubts: Vec<Doubt>,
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
pub struct Expectation {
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
    Expectation(Expectation),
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
            Self::Expectation(expectation) => expectation.title(),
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

impl Expectation {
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
                SHOWN_LINES_OF_MISMATCH,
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
            Self::Expectation(expectation) => {
                write!(
                    f,
                    "at {}, {}",
                    since_start(expectation.at),
                    visible(&expectation.title())
                )?;
                if let Some(mismatch) = &expectation.mismatch {
                    write!(f, "\n{mismatch}")?;
                }
                Ok(())
            }
            Self::Invariant { at, name, detail } => {
                write!(f, "at {}, invariant {name}: {detail}", since_start(*at))
            }
            Self::Request { detail } => f.write_str(detail),
        }
    }
}

impl Outcome {
    /// Works out the verdict. Call it again after adding failures or doubts.
    pub fn judge(&mut self) {
        if self.doubts.is_empty() {
            self.failures.append(&mut self.possible_failures);
        }
        self.verdict = if !self.failures.is_empty() {
            Verdict::Failed
        } else if self.interrupted || !self.doubts.is_empty() {
            Verdict::Inconclusive
        } else {
            Verdict::Passed
        };
        self.passed = self.verdict == Verdict::Passed;
    }

    /// Whether an expectation that did not hold may have failed only because of a doubt.
    pub(super) fn is_in_doubt(&self, expectation: &Expectation) -> bool {
        self.possible_failures
            .iter()
            .any(|failure| matches!(failure, Failure::Expectation(failed) if failed == expectation))
    }

    /// Each doubt with its remedy, and each failure that may rest on one.
    pub fn open_questions(&self) -> Vec<String> {
        let doubts = self.doubts.iter().map(Doubt::to_string);
        let failures = self.possible_failures.iter();
        doubts
            .chain(failures.map(|failure| format!("may have failed {failure}")))
            .collect()
    }

    /// What was typed and checked, in order of time.
    pub fn timeline(&self) -> String {
        let mut entries = Vec::new();
        for typed in &self.transcript {
            entries.push(((typed.at, typed.line), typed.in_timeline()));
        }
        for expectation in &self.expectations {
            let (style, word) = if expectation.passed {
                (GOOD, "ok")
            } else if self.is_in_doubt(expectation) {
                (UNSURE, "in doubt")
            } else {
                (BAD, "FAILED")
            };
            let text = format!(
                "{}{style}{word}{style:#} {}\n",
                margin(expectation.at),
                visible(&expectation.what)
            );
            entries.push(((expectation.at, expectation.line), text));
        }
        entries.sort_by_key(|(order, _)| *order);
        let mut text = String::new();
        for (_, entry) in entries.iter().take(SHOWN_ENTRIES) {
            text += entry;
        }
        if entries.len() > SHOWN_ENTRIES {
            let more = entries.len() - SHOWN_ENTRIES;
            text += &format!("{BLANK_MARGIN}  ({more} more: see --json)\n");
        }
        text
    }

    /// Each failure and doubt, and a last line with the verdict.
    pub fn conclusion(&self) -> String {
        let mut text = String::new();
        for failure in &self.failures {
            text += &format!("{BAD}failed{BAD:#} {failure}\n");
        }
        for failure in &self.possible_failures {
            text += &format!("{UNSURE}may have failed{UNSURE:#} {failure}\n");
        }
        for doubt in &self.doubts {
            text += &format!(
                "{UNSURE}in doubt{UNSURE:#} {}\n  help: {}\n",
                visible(&doubt.what),
                visible(&doubt.remedy)
            );
        }
        text += &match self.verdict {
            _ if self.interrupted => format!("{BAD}INTERRUPTED{BAD:#}"),
            Verdict::Passed => format!("{GOOD}{}{GOOD:#}", self.verdict),
            Verdict::Failed => format!("{BAD}{}{BAD:#}", self.verdict),
            Verdict::Inconclusive => format!("{UNSURE}{}{UNSURE:#}", self.verdict),
        };
        if !self.expectations.is_empty() {
            let held = self.expectations.iter().filter(|it| it.passed).count();
            let all = counted(self.expectations.len() as u64, "expectation");
            text += &format!(": {held} of {all} held");
        }
        text + "\n"
    }
}

/// The time of an entry of the timeline, as wide as [`BLANK_MARGIN`].
fn margin(at: Time) -> String {
    format!("{:>10}  ", since_start(at))
}

impl Typed {
    fn in_timeline(&self) -> String {
        let prompt = format!("{}$ ", margin(self.at));
        let mut text = indented(self.run.trim_end(), &prompt, SHOWN_LINES) + "\n";
        let ending = match self.status {
            Some(0) => String::new(),
            Some(status) => format!("(exit status {status})"),
            None => "(still waiting when the run ended)".into(),
        };
        for part in [self.output.trim_end(), &ending] {
            if !part.is_empty() {
                text += &(indented(part, BLANK_MARGIN, SHOWN_LINES) + "\n");
            }
        }
        text
    }
}
