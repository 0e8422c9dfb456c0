//! Why a job or step does not move, read from the controller's records.

mod job;
mod pending;
mod remedy;
mod step;
mod view;

use std::fmt;

use itertools::Itertools;
pub use remedy::Remedy;
use serde::Serialize;
pub use step::Wait;

use crate::base::size::Units;
use crate::base::span::Span;
use crate::base::{InputError, StepId, Time};
use crate::records::{Job, JobRef, Records};
use crate::release::{Release, Rule};

/// How many holders an explanation lists, and how many jobs the end of a run explains.
const HOLDERS: usize = 8;
const STUCK: usize = 100;

#[derive(Clone, Debug, Default, Serialize)]
pub struct Explanation {
    /// Such as `job 7`.
    pub subject: String,
    /// The rest of the sentence.
    pub finding: String,
    pub holders: Vec<Holder>,
    pub notes: Vec<String>,
    pub rules: Vec<RuleNote>,
    /// Each has been tried, and has worked.
    pub cures: Vec<Cure>,
}

/// Who has what is waited for.
#[derive(Clone, Debug, Serialize)]
pub struct Holder {
    pub who: String,
    pub holds: String,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct RuleNote {
    pub name: String,
    pub description: &'static str,
    pub releases: String,
    pub slurm: Release,
    /// False where it matters that this release lacks it.
    pub applies: bool,
}

#[derive(Clone, Debug, Serialize)]
pub struct Cure {
    pub change: String,
    /// What happened when it was tried.
    pub result: String,
}

impl Explanation {
    fn new(subject: impl Into<String>, finding: impl Into<String>) -> Self {
        Self {
            subject: subject.into(),
            finding: finding.into(),
            ..Self::default()
        }
    }

    /// One whose subject the caller fills in.
    fn found(finding: impl Into<String>) -> Self {
        Self::new("", finding)
    }

    fn with_holders(mut self, holders: impl IntoIterator<Item = Holder>) -> Self {
        let mut holders = holders.into_iter();
        self.holders.extend(holders.by_ref().take(HOLDERS));
        let more = holders.count();
        if more > 0 {
            self.notes.push(format!("{more} more are not listed"));
        }
        self
    }

    fn with_notes(mut self, notes: impl IntoIterator<Item = String>) -> Self {
        self.notes.extend(notes);
        self
    }
}

impl RuleNote {
    fn new(rule: &Rule, slurm: Release) -> Self {
        Self {
            name: rule.name(),
            description: rule.description(),
            releases: releases_of(rule),
            slurm,
            applies: slurm.has(rule),
        }
    }
}

/// Such as `before 22.05.0, from 23.11.0`.
pub fn releases_of(rule: &Rule) -> String {
    let span = |span: &crate::release::Span| match (span.from, span.until) {
        (Some(from), Some(until)) => format!("from {from} until {until}"),
        (Some(from), None) => format!("from {from}"),
        (None, Some(until)) => format!("before {until}"),
        (None, None) => "always".into(),
    };
    rule.spans.iter().map(span).join(", ")
}

impl fmt::Display for Explanation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{} {}.", visible(&self.subject), visible(&self.finding))?;
        let mut row = |label: &str, text: String| {
            writeln!(
                f,
                "  {label:<8}{}",
                visible(&text).replace('\n', "\n          ")
            )
        };
        for Holder { who, holds } in &self.holders {
            row("holder", format!("{who}\nholds {holds}"))?;
        }
        for note in &self.notes {
            row("note", note.clone())?;
        }
        for rule in &self.rules {
            let verb = if rule.applies { "has" } else { "lacks" };
            let heading = format!(
                "Slurm {} {verb} {} ({})",
                rule.slurm, rule.name, rule.releases
            );
            row("rule", format!("{heading}:\n{}", rule.description))?;
        }
        for Cure { change, result } in &self.cures {
            row("cure", format!("{change}\n({result})"))?;
        }
        Ok(())
    }
}

/// Users' text, with nothing in it that a terminal would act on.
pub fn visible(text: &str) -> String {
    text.replace(|c: char| c.is_control() && !"\n\t".contains(c), "\u{FFFD}")
}

/// A command on one short line.
pub fn shortened(command: &str) -> String {
    let line = command.split_whitespace().join(" ");
    line.char_indices()
        .nth(100)
        .map_or(line.clone(), |(end, _)| format!("{}...", &line[..end]))
}

/// Such as `4 CPUs, 400M of memory and 2 GPUs`.
pub fn amounts(cpus: u32, memory_mb: u64, gpus: u32) -> String {
    let counted = |count: u32, what| format!("{count} {what}{}", if count == 1 { "" } else { "s" });
    let parts = [
        (cpus > 0).then(|| counted(cpus, "CPU")),
        (memory_mb > 0).then(|| format!("{} of memory", megabytes(memory_mb))),
        (gpus > 0).then(|| counted(gpus, "GPU")),
    ];
    match &parts.into_iter().flatten().collect_vec()[..] {
        [] => "nothing".into(),
        [only] => only.clone(),
        [most @ .., last] => format!("{} and {last}", most.join(", ")),
    }
}

pub fn megabytes(amount: u64) -> String {
    Units::Exact.show(amount)
}

/// In whole seconds, as Slurm counts.
pub fn between(earlier: Time, later: Time) -> Span {
    Span::from_secs(later.secs_since(earlier))
}

/// Explains `JOB`, `JOB_TASK`, `JOB.STEP` or a node.
pub fn explain(
    records: &Records,
    now: Time,
    subject: &str,
) -> Result<Vec<Explanation>, InputError> {
    if let Some(node) = records.config.node_id(subject) {
        return Ok(job::of_node(records, now, node));
    }
    let (job, step) = subject
        .split_once('.')
        .map_or((subject, None), |(job, step)| (job, Some(step)));
    let unreadable = || {
        InputError::new(format!("`{subject}` is not a job, a step or a node"))
            .with_fix("write 7, 7_3, 7.0 or a node's name")
    };
    let wanted = JobRef::parse(job).ok_or_else(unreadable)?;
    let step = match step {
        // Slurm's two spellings for the id of a step that waits.
        Some("TBD" | "TDB") => Some(StepId::Numbered(u32::MAX)),
        Some(step) => Some(StepId::parse(step).ok_or_else(unreadable)?),
        None => None,
    };
    let mut jobs = records.find(&wanted);
    if jobs.is_empty() {
        let mut forgotten = records.history.iter().flat_map(|it| it.values().rev());
        match forgotten.find(|job| job.id == wanted.id) {
            Some(last_run) => jobs.push(last_run),
            None => return Err(InputError::new(format!("there is no job {job}"))),
        }
    }
    let of = |job| match step {
        Some(step) => step::of_step(records, now, job, step),
        None => of_job(records, now, job),
    };
    Ok(jobs.into_iter().take(STUCK).flat_map(of).collect())
}

/// Explains whatever has not ended, for the end of a run.
pub fn stuck(records: &Records, now: Time) -> Vec<Explanation> {
    let mut jobs = records
        .jobs
        .select(|job| !job.state.has_ended() || job.is_completing());
    // Pending jobs mostly wait for the others.
    jobs.sort_by_key(|job| job.run.is_none());
    jobs.into_iter()
        .take(STUCK)
        .flat_map(|job| of_job(records, now, job))
        .collect()
}

fn of_job(records: &Records, now: Time, job: &Job) -> Vec<Explanation> {
    let waits = step::waiting(records, now, job);
    if waits.is_empty() {
        vec![job::of_job(records, now, job)]
    } else {
        waits
    }
}
