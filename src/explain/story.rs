//! What became of a script, and how that is shown.

use std::fmt;
use std::sync::Arc;

use itertools::Itertools;
use serde::Serialize;

use crate::base::{JobId, Time};
use crate::config::Config;
use crate::placement::step::Shortage;
use crate::records::{JobState, Run, Step, StepSpec, StepState};
use crate::release::Release;
use crate::script::Call;
use crate::why::{Explanation, amounts, between, megabytes, shortened, visible};

/// The readable form shows this many jobs, steps and lines of each file. The JSON has all.
const SHOWN: usize = 40;
const SHOWN_FILES: usize = 6;

#[derive(Clone, Debug, Default, Serialize)]
pub struct Story {
    /// The job, or every task of the array, ended COMPLETED.
    pub passed: bool,
    pub slurm: Release,
    /// What `sbatch` printed, if it refused the script.
    pub refusal: Option<String>,
    /// The script's job, and then those that it submitted.
    pub jobs: Vec<JobStory>,
    /// The batch step, and then each `srun`, in the order in which they asked.
    pub steps: Vec<StepStory>,
    pub output: Vec<Output>,
    pub explanations: Vec<Explanation>,
    #[serde(skip)]
    pub warnings: Vec<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Output {
    pub file: String,
    pub text: String,
}

/// What a job or step was given, summed over its nodes.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Given {
    pub nodes: String,
    pub cpus: u32,
    pub memory_mb: u64,
    pub gpus: u32,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct JobStory {
    pub id: JobId,
    /// Its array, and its index there.
    pub array: Option<(JobId, u32)>,
    pub name: String,
    pub state: JobState,
    pub exit: String,
    pub submit: Time,
    pub start: Option<Time>,
    pub end: Option<Time>,
    pub restarts: u32,
    #[serde(flatten)]
    pub given: Given,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct StepStory {
    pub job: JobId,
    /// Such as `7.0`. `None` if it never started.
    pub id: Option<String>,
    pub line: Option<usize>,
    pub command: String,
    pub asked: Time,
    pub waited_for: Option<Shortage>,
    pub refusal: Option<String>,
    pub start: Option<Time>,
    pub end: Option<Time>,
    pub state: Option<StepState>,
    pub exit: Option<String>,
    pub tasks: u32,
    #[serde(flatten)]
    pub given: Given,
    /// `None` if it never started.
    #[serde(skip)]
    pub step: Option<Arc<Step>>,
    #[serde(skip)]
    pub(super) spec: Option<Arc<StepSpec>>,
    #[serde(skip)]
    pub(super) call: Option<Call>,
    #[serde(skip)]
    pub(super) blocked: Option<Blocked>,
}

/// How things stood when a step was last told to wait.
#[derive(Clone, Debug)]
pub(super) struct Blocked {
    pub run: Arc<Run>,
    pub running: Arc<Vec<Arc<Step>>>,
}

impl fmt::Display for Given {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{} on {}",
            amounts(self.cpus, self.memory_mb, self.gpus),
            self.nodes
        )
    }
}

impl JobStory {
    pub(super) fn start_run(&mut self, run: &Run, config: &Config, now: Time) {
        let held = || run.shares.iter().map(|share| &share.held);
        let (memory_mb, gpus) = (
            held().map(|held| held.memory_mb).sum(),
            held().map(|held| held.gpus.len()).sum(),
        );
        self.given = Given {
            nodes: config.hostlist(&run.nodes),
            cpus: run.cpus(),
            memory_mb,
            gpus,
        };
        (self.state, self.start, self.end, self.restarts) =
            (JobState::Running, Some(now), None, run.id.restarts);
    }

    pub(super) fn title(&self) -> String {
        self.array.map_or_else(
            || format!("job {}", self.id),
            |(array, index)| format!("job {array}_{index}"),
        )
    }

    /// Such as `ends TIMEOUT`.
    pub(super) fn outcome(&self) -> String {
        let restarts = if self.restarts > 0 {
            format!(" in its run number {}", self.restarts + 1)
        } else {
            String::new()
        };
        match self.state {
            JobState::Failed => format!("ends FAILED ({}){restarts}", self.exit),
            state if state.has_ended() => format!("ends {}{restarts}", state.name()),
            state => format!("stays {}{restarts}", state.name()),
        }
    }
}

impl StepStory {
    pub(super) fn start_step(&mut self, step: &Arc<Step>, config: &Config, now: Time) {
        let layout = step.layout.clone().unwrap_or_default();
        let (memory_mb, gpus) = (
            layout.nodes.iter().map(|node| node.memory_mb).sum(),
            layout.nodes.iter().map(|node| node.gpus.len()).sum(),
        );
        self.given = Given {
            nodes: config.hostlist(&step.nodes().collect_vec()),
            cpus: layout.cpus,
            memory_mb,
            gpus,
        };
        (self.id, self.tasks) = (Some(format!("{}.{}", self.job, step.id)), layout.tasks);
        (self.start, self.step) = (Some(now), Some(step.clone()));
    }

    /// It waited, and was never let in.
    pub(super) fn has_hung(&self) -> bool {
        self.start.is_none() && self.refusal.is_none()
    }

    /// Such as `FAILED 1:0`.
    pub(super) fn ending(&self) -> String {
        let state = self
            .state
            .and_then(|state| serde_json::to_value(state).ok());
        let state = state
            .as_ref()
            .and_then(|state| state.as_str())
            .unwrap_or(if self.has_hung() {
                "never starts"
            } else {
                "refused"
            });
        [state]
            .into_iter()
            .chain(self.exit.as_deref().filter(|exit| *exit != "0:0"))
            .join(" ")
    }
}

impl Story {
    /// When a step stopped waiting, if that is known.
    pub(super) fn end_of_wait(&self, step: &StepStory) -> Option<Time> {
        let job = self
            .jobs
            .binary_search_by_key(&step.job, |job| job.id)
            .ok()
            .map(|index| &self.jobs[index]);
        step.start.or(job?.end)
    }

    fn row(&self, step: &StepStory) -> [String; 10] {
        let at = |time: Option<Time>| {
            time.map_or("-".into(), |time| between(Time::ZERO, time).to_string())
        };
        let or_dash = |is_there: bool, text: String| if is_there { text } else { "-".into() };
        let waited = self.end_of_wait(step).map_or("for ever".into(), |end| {
            between(step.asked, end).to_string()
        });
        let Given {
            cpus,
            memory_mb,
            gpus,
            ..
        } = step.given;
        [
            step.id.clone().unwrap_or("-".into()),
            step.line.map_or("-".into(), |line| line.to_string()),
            or_dash(step.waited_for.is_some(), waited),
            at(step.start),
            at(step.end),
            step.ending(),
            or_dash(cpus > 0, cpus.to_string()),
            or_dash(memory_mb > 0, megabytes(memory_mb)),
            or_dash(gpus > 0, gpus.to_string()),
            shortened(&step.command),
        ]
    }

    fn table(&self) -> Vec<String> {
        let heading = [
            "STEP", "LINE", "WAIT", "START", "END", "STATE", "CPUS", "MEMORY", "GPUS", "COMMAND",
        ]
        .map(String::from);
        let rows = [heading]
            .into_iter()
            .chain(self.steps.iter().map(|step| self.row(step)))
            .collect_vec();
        let widths: [usize; 10] = std::array::from_fn(|column| {
            rows.iter().map(|row| row[column].len()).max().unwrap_or(0)
        });
        rows.iter()
            .map(|row| {
                row.iter()
                    .zip(widths)
                    .map(|(cell, width)| format!("{cell:width$}"))
                    .join("  ")
                    .trim_end()
                    .into()
            })
            .collect()
    }
}

/// The first and last of some lines.
pub(super) fn abridged(mut lines: Vec<String>) -> String {
    if lines.len() > SHOWN + 1 {
        let gap = format!("... ({} more: see --json)", lines.len() - SHOWN);
        lines.splice(SHOWN * 3 / 4..lines.len() - SHOWN / 4, [gap]);
    }
    visible(&lines.join("\n"))
}

impl fmt::Display for Story {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(refusal) = &self.refusal {
            return writeln!(
                f,
                "Slurm {} refuses the script:\n{}",
                self.slurm,
                visible(refusal)
            );
        }
        let job = |job: &JobStory| {
            let ran = job
                .start
                .zip(job.end)
                .map(|(start, end)| format!(" after {}", between(start, end)))
                .unwrap_or_default();
            let given = job
                .start
                .map(|_| format!(" gets {}, and", job.given))
                .unwrap_or_default();
            format!(
                "{} ({}){given} {}{ran}",
                job.title(),
                job.name,
                job.outcome()
            )
        };
        writeln!(
            f,
            "Slurm {}\n{}",
            self.slurm,
            abridged(
                self.jobs
                    .iter()
                    .sorted_by_key(|job| job.array.unwrap_or((job.id, 0)))
                    .map(job)
                    .collect()
            )
        )?;
        if !self.steps.is_empty() {
            writeln!(f, "\n{}", abridged(self.table()))?;
        }
        let written = self
            .output
            .iter()
            .filter(|output| !output.text.is_empty())
            .collect_vec();
        for Output { file, text } in written.iter().take(SHOWN_FILES) {
            let line = |(count, line): (usize, &str)| {
                if count > 2 {
                    format!("  {line}  [{count} times]")
                } else {
                    vec![format!("  {line}"); count].join("\n")
                }
            };
            writeln!(
                f,
                "\n{}:\n{}",
                visible(file),
                abridged(text.lines().dedup_with_count().map(line).collect())
            )?;
        }
        if written.len() > SHOWN_FILES {
            writeln!(
                f,
                "\n({} more files: see --json)",
                written.len() - SHOWN_FILES
            )?;
        }
        self.explanations
            .iter()
            .try_for_each(|explanation| write!(f, "\n{explanation}"))
    }
}
