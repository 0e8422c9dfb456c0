//! What became of a script: its jobs, its steps and its output.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use itertools::Itertools;
use serde::Serialize;

use crate::base::{Doubt, InputError, JobId, Time};
use crate::config::Config;
use crate::placement::step::Shortage;
use crate::records::{JobSpec, JobState, Run, Step, StepSpec, StepState};
use crate::release::Release;
use crate::script::{Call, Evidence, Place};
use crate::why::{Explanation, between};

#[derive(Clone, Debug, Default, Serialize)]
pub struct Story {
    /// The verdict is PASSED. Only [`super::DryRun::run`] gives one.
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
    /// What the run met and could not follow.
    #[serde(skip)]
    pub doubts: Vec<Doubt>,
    /// The real files that the script read.
    #[serde(skip)]
    pub files_read: Vec<PathBuf>,
    #[serde(skip)]
    pub(super) script: PathBuf,
    #[serde(skip)]
    pub(super) end: End,
    /// The submissions that the controller turned down.
    #[serde(skip)]
    pub(super) refused: Vec<Arc<JobSpec>>,
    #[serde(skip)]
    pub(super) evidence: Evidence,
}

/// Why a dry run is over.
#[derive(Clone, Debug, Default)]
pub(super) enum End {
    /// Nothing was left to happen.
    #[default]
    Finished,
    /// Jobs went on submitting or requeueing jobs.
    CutShort,
    /// The shell met one of its limits, as in an endless loop.
    GaveUp(InputError),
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
    #[serde(skip)]
    pub(super) spec: Arc<JobSpec>,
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
    /// `None` for the batch step.
    #[serde(skip)]
    pub(super) spec: Option<Arc<StepSpec>>,
    #[serde(skip)]
    pub(super) call: Option<Call>,
    #[serde(skip)]
    pub(super) blocked: Option<Blocked>,
    /// Why a node would not launch its tasks.
    #[serde(skip)]
    pub(super) launch_error: Option<String>,
}

/// How things stood when a step was last told to wait.
#[derive(Clone, Debug)]
pub(super) struct Blocked {
    pub run: Arc<Run>,
    pub running: Arc<Vec<Arc<Step>>>,
}

impl JobStory {
    pub(super) fn start_run(&mut self, run: &Run, config: &Config, now: Time) {
        let held = || run.shares.iter().map(|share| &share.held);
        self.given = Given {
            nodes: config.hostlist(&run.nodes),
            cpus: run.cpus(),
            memory_mb: held().map(|held| held.memory_mb).sum(),
            gpus: held().map(|held| held.gpus.len()).sum(),
        };
        self.state = JobState::Running;
        self.start = Some(now);
        self.end = None;
        self.restarts = run.id.restarts;
    }

    /// Such as `job 7_2 (name)`.
    pub(super) fn title(&self) -> String {
        match self.array {
            Some((array, index)) => format!("job {array}_{index} ({})", self.name),
            None => format!("job {} ({})", self.id, self.name),
        }
    }

    /// Such as `ends TIMEOUT`.
    pub(super) fn outcome(&self) -> String {
        let mut text = match self.state {
            JobState::Failed => format!("ends FAILED ({})", self.exit),
            state if state.has_ended() => format!("ends {}", state.name()),
            state => format!("stays {}", state.name()),
        };
        if self.restarts > 0 {
            text += &format!(" in its run number {}", self.restarts + 1);
        }
        text
    }

    /// Such as `ends TIMEOUT after 10m`.
    pub(super) fn timed_outcome(&self) -> String {
        match (self.start, self.end) {
            (Some(start), Some(end)) => format!("{} after {}", self.outcome(), between(start, end)),
            _ => self.outcome(),
        }
    }
}

impl StepStory {
    pub(super) fn start_step(&mut self, step: &Arc<Step>, config: &Config, now: Time) {
        let layout = step.layout.clone().unwrap_or_default();
        self.given = Given {
            nodes: config.hostlist(&step.nodes().collect_vec()),
            cpus: layout.cpus,
            memory_mb: layout.nodes.iter().map(|node| node.memory_mb).sum(),
            gpus: layout.nodes.iter().map(|node| node.gpus.len()).sum(),
        };
        self.id = Some(format!("{}.{}", self.job, step.id));
        self.tasks = layout.tasks;
        self.start = Some(now);
        self.state = Some(StepState::Running);
        self.step = Some(step.clone());
    }

    /// The process of its `srun`.
    pub(super) fn pid(&self) -> Option<u32> {
        self.spec.as_ref().map(|spec| spec.submit_pid)
    }

    pub(super) fn place(&self) -> Option<&Place> {
        self.call.as_ref().map(|call| &call.place)
    }

    /// It waited, and was never let in.
    pub(super) fn has_hung(&self) -> bool {
        self.start.is_none() && self.refusal.is_none()
    }

    /// Such as `FAILED 1:0`.
    pub(super) fn ending(&self) -> String {
        let Some(state) = self.state else {
            let ending = if self.has_hung() {
                "never starts"
            } else {
                "refused"
            };
            return ending.into();
        };
        let name = serde_json::to_value(state).unwrap_or_default();
        let name = name.as_str().unwrap_or_default();
        match self.exit.as_deref() {
            None | Some("0:0") => name.into(),
            Some(exit) => format!("{name} {exit}"),
        }
    }
}

impl Story {
    pub(super) fn job(&self, id: JobId) -> Option<&JobStory> {
        let index = self.jobs.binary_search_by_key(&id, |job| job.id).ok()?;
        Some(&self.jobs[index])
    }

    /// When a step stopped waiting, if that is known.
    pub(super) fn end_of_wait(&self, step: &StepStory) -> Option<Time> {
        step.start.or_else(|| self.job(step.job)?.end)
    }

    /// The `srun`, `sbatch` and `salloc` calls of the script and its jobs, with their process ids. The
    /// `sbatch` that submits the script itself is in no job, and is left out.
    pub(super) fn calls(&self) -> impl Iterator<Item = (u32, &Call)> {
        let calls = self.evidence.calls.iter();
        calls
            .filter(|(_, call)| call.run.is_some())
            .map(|(pid, call)| (*pid, call))
    }

    /// `line 3`, with the file if that is not the script.
    pub(super) fn line(&self, place: &Place) -> String {
        if Path::file_name(&place.file) == self.script.file_name() {
            format!("line {}", place.line)
        } else {
            place.to_string()
        }
    }
}
