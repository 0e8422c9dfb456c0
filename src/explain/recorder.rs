//! Gathers what became of each job and each `srun` from the events of a run.

use std::collections::BTreeMap;
use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};

use super::story::{Blocked, JobStory, StepStory, Story};
use crate::base::{Doubt, JobId, RunId, StepId, Time};
use crate::engine::{Link, Observer};
use crate::protocol::event::{Event, JobEvent, NodeEvent, StepEvent};
use crate::records::{JobSpec, Run, Step, StepSpec};

type Ledger = Arc<Vec<Arc<Step>>>;

/// An `srun` is known by its process, and the batch step by its run.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Asker(RunId, Option<u32>);

/// Generated jobs are left out.
pub struct Recorder {
    link: Link,
    pub jobs: BTreeMap<JobId, JobStory>,
    pub most_restarts: u32,
    pub submissions: usize,
    steps: IndexMap<Asker, StepStory>,
    /// For each run that has started, its steps that are in the ledger.
    runs: BTreeMap<RunId, (Arc<Run>, Ledger)>,
    started: BTreeMap<(RunId, StepId), Asker>,
    refused: Vec<Arc<JobSpec>>,
    warnings: IndexSet<String>,
    doubts: IndexSet<Doubt>,
}

impl Recorder {
    pub fn new(link: &Link) -> Self {
        Self {
            link: link.clone(),
            jobs: BTreeMap::new(),
            most_restarts: 0,
            submissions: 0,
            steps: IndexMap::new(),
            runs: BTreeMap::new(),
            started: BTreeMap::new(),
            refused: Vec::new(),
            warnings: IndexSet::new(),
            doubts: IndexSet::new(),
        }
    }

    /// As much of the story as events tell.
    pub fn take_story(&mut self) -> Story {
        Story {
            slurm: self.link.config().release,
            jobs: std::mem::take(&mut self.jobs).into_values().collect(),
            steps: std::mem::take(&mut self.steps).into_values().collect(),
            refused: std::mem::take(&mut self.refused),
            warnings: self.warnings.drain(..).collect(),
            doubts: self.doubts.drain(..).collect(),
            ..Story::default()
        }
    }

    fn is_generated(&self, job: JobId) -> bool {
        let records = self.link.records();
        records.jobs.get(job).is_some_and(|job| job.work.is_some())
    }

    fn started_step(&mut self, run: RunId, step: StepId) -> Option<&mut StepStory> {
        self.steps.get_mut(self.started.get(&(run, step))?)
    }

    fn on_job(&mut self, now: Time, event: &JobEvent) {
        match event {
            JobEvent::Submitted { job, spec, .. } if !self.is_generated(*job) => {
                let story = JobStory {
                    id: *job,
                    name: spec.name.clone(),
                    submit: now,
                    spec: spec.clone(),
                    ..JobStory::default()
                };
                self.jobs.insert(*job, story);
                self.submissions += 1;
            }
            JobEvent::Refused { spec, .. } => self.refused.push(spec.clone()),
            JobEvent::Split { job, array, index } => {
                if let Some(array) = self.jobs.get(array) {
                    let task = JobStory {
                        id: *job,
                        array: Some((array.id, *index)),
                        ..array.clone()
                    };
                    self.jobs.insert(*job, task);
                }
            }
            JobEvent::Started { run, .. } => {
                if let Some(job) = self.jobs.get_mut(&run.id.job) {
                    job.start_run(run, self.link.config(), now);
                    self.most_restarts = self.most_restarts.max(run.id.restarts);
                    self.runs.insert(run.id, (run.clone(), Arc::default()));
                }
            }
            JobEvent::Ended(ending) => {
                if let Some(job) = self.jobs.get_mut(&ending.id.job) {
                    job.state = ending.state;
                    job.end = Some(now);
                    job.exit = ending.exit.to_string();
                }
            }
            JobEvent::StepRecorded {
                run,
                step,
                state,
                exit,
            } => {
                if let Some(story) = self.started_step(*run, *step) {
                    story.state = Some(*state);
                    story.end = Some(now);
                    story.exit = exit.map(|exit| exit.to_string());
                }
            }
            _ => {}
        }
    }

    /// The story of the step that this `srun` asks for, or with no `spec` of the batch step.
    fn asking(&mut self, now: Time, run: RunId, spec: Option<&Arc<StepSpec>>) -> &mut StepStory {
        let asker = Asker(run, spec.map(|spec| spec.submit_pid));
        self.steps.entry(asker).or_insert_with(|| StepStory {
            job: run.job,
            command: spec.map_or("(the script)".into(), |spec| spec.submit_line.clone()),
            asked: now,
            spec: spec.cloned(),
            ..StepStory::default()
        })
    }

    fn on_step(&mut self, now: Time, event: &StepEvent) {
        match event {
            StepEvent::Waiting {
                run,
                spec,
                shortage,
                ..
            } => {
                if let Some((allocation, running)) = self.runs.get(run).cloned() {
                    let story = self.asking(now, *run, Some(spec));
                    story.waited_for = Some(*shortage);
                    story.blocked = Some(Blocked {
                        run: allocation,
                        running,
                    });
                }
            }
            StepEvent::Refused { run, spec, error } if self.runs.contains_key(run) => {
                let is_over = self.jobs[&run.job].state.has_ended();
                let story = self.asking(now, *run, Some(spec));
                // One that waits is turned away when its job ends, which is not why it never ran.
                if story.blocked.is_none() || !is_over {
                    story.refusal = Some(error.to_string());
                }
            }
            StepEvent::Started(step) if step.id != StepId::Extern => self.on_started(now, step),
            StepEvent::Ended { run, step, .. } => {
                if let Some((_, ledger)) = self.runs.get_mut(run) {
                    Arc::make_mut(ledger).retain(|known| known.id != *step);
                }
            }
            _ => {}
        }
    }

    fn on_started(&mut self, now: Time, step: &Arc<Step>) {
        let run = step.run.id;
        let Some((_, ledger)) = self.runs.get_mut(&run) else {
            return;
        };
        Arc::make_mut(ledger).push(step.clone());
        let config = self.link.config().clone();
        let story = self.asking(now, run, step.spec.as_ref());
        story.start_step(step, &config, now);
        let asker = Asker(run, story.pid());
        self.started.insert((run, step.id), asker);
    }
}

impl Observer for Recorder {
    fn observe(&mut self, time: Time, event: &Event) {
        match event {
            Event::Job(event) => self.on_job(time, event),
            Event::Step(event) => self.on_step(time, event),
            Event::Node(NodeEvent::LaunchRefused { key, error, .. }) => {
                if let Some(story) = self.started_step(key.run, key.step) {
                    story.launch_error = Some(error.to_string());
                }
            }
            Event::Node(_) => {}
            Event::Warning(warning) => {
                self.warnings.insert(warning.clone());
            }
            Event::Doubt(doubt) => {
                self.doubts.insert(doubt.clone());
            }
        }
    }
}
