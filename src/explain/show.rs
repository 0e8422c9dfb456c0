//! A dry run as it is printed.

use std::fmt;

use comfy_table::{Table, presets};
use itertools::Itertools;

use super::story::{Given, JobStory, Output, StepStory, Story};
use crate::base::Time;
use crate::why::{amounts, between, megabytes, shortened, visible};

/// The readable form shows this many jobs, steps and lines of each file. The JSON has all.
const SHOWN: usize = 40;
const SHOWN_FILES: usize = 6;

const HEADING: [&str; 11] = [
    "STEP", "LINE", "WAIT", "START", "END", "STATE", "TASKS", "CPUS", "MEMORY", "GPUS", "COMMAND",
];

/// The lines of a table whose columns stand two spaces apart.
pub fn columns(rows: impl IntoIterator<Item = Vec<String>>) -> Vec<String> {
    let mut table = Table::new();
    table.load_style(presets::NOTHING).add_rows(rows);
    for column in table.column_iter_mut() {
        column.set_padding((0, 2));
    }
    table.trim_fmt().lines().map(str::to_owned).collect()
}

/// The first and last of some lines.
fn abridged(mut lines: Vec<String>) -> String {
    if lines.len() > SHOWN + 1 {
        let gap = format!("... ({} more: see --json)", lines.len() - SHOWN);
        lines.splice(SHOWN * 3 / 4..lines.len() - SHOWN / 4, [gap]);
    }
    visible(&lines.join("\n"))
}

impl fmt::Display for Given {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let amounts = amounts(self.cpus, self.memory_mb, self.gpus);
        write!(f, "{amounts} on {}", self.nodes)
    }
}

fn job_line(job: &JobStory) -> String {
    match job.start {
        Some(_) => format!(
            "{} gets {}, and {}",
            job.title(),
            job.given,
            job.timed_outcome()
        ),
        None => format!("{} {}", job.title(), job.outcome()),
    }
}

/// The lines of a file, with a count in place of many that are alike.
fn output_lines(text: &str) -> Vec<String> {
    let mut lines = Vec::new();
    for (count, line) in text.lines().dedup_with_count() {
        if count > 2 {
            lines.push(format!("  {line}  [{count} times]"));
        } else {
            lines.extend(vec![format!("  {line}"); count]);
        }
    }
    lines
}

impl Story {
    fn row(&self, step: &StepStory) -> Vec<String> {
        let at = |time: Option<Time>| time.map(|time| between(Time::ZERO, time).to_string());
        let count = |count: u32| (count > 0).then(|| count.to_string());
        let waited = step.waited_for.map(|_| match self.end_of_wait(step) {
            Some(end) => between(step.asked, end).to_string(),
            None => "for ever".into(),
        });
        let memory_mb = step.given.memory_mb;
        let cells = [
            step.id.clone(),
            step.line.map(|line| line.to_string()),
            waited,
            at(step.start),
            at(step.end),
            Some(step.ending()),
            count(step.tasks),
            count(step.given.cpus),
            (memory_mb > 0).then(|| megabytes(memory_mb)),
            count(step.given.gpus),
            Some(shortened(&step.command)),
        ];
        cells.map(|cell| cell.unwrap_or("-".into())).into()
    }

    fn table(&self) -> Vec<String> {
        let rows = self.steps.iter().map(|step| self.row(step));
        columns([HEADING.map(String::from).into()].into_iter().chain(rows))
    }

    fn write_output(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let outputs = self.output.iter();
        let written = outputs.filter(|file| !file.text.is_empty()).collect_vec();
        for Output { file, text } in written.iter().take(SHOWN_FILES) {
            writeln!(f, "\n{}:\n{}", visible(file), abridged(output_lines(text)))?;
        }
        if written.len() > SHOWN_FILES {
            let more = written.len() - SHOWN_FILES;
            writeln!(f, "\n({more} more files: see --json)")?;
        }
        Ok(())
    }
}

impl fmt::Display for Story {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(refusal) = &self.refusal {
            match self.evidence.astray {
                Some(_) => writeln!(f, "dryrack cannot submit the script:")?,
                None => writeln!(f, "Slurm {} refuses the script:", self.slurm)?,
            }
            return writeln!(f, "{}", visible(refusal));
        }
        let jobs = self.jobs.iter();
        let jobs = jobs.sorted_by_key(|job| job.array.unwrap_or((job.id, 0)));
        writeln!(f, "Slurm {}", self.slurm)?;
        writeln!(f, "{}", abridged(jobs.map(job_line).collect()))?;
        if !self.steps.is_empty() {
            writeln!(f, "\n{}", abridged(self.table()))?;
        }
        self.write_output(f)?;
        for explanation in &self.explanations {
            write!(f, "\n{explanation}")?;
        }
        Ok(())
    }
}
