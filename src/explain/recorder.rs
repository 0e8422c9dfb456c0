//! Gathers what became of each job and each `srun` from the events of a run.

use std::collections::BTreeMap;
use std::sync::Arc;

use indexmap::IndexMap;

use super::story::{Blocked, JobStory, StepStory};
use crate::base::{JobId, RunId, StepId, Time};
use crate::engine::{Link, Observer};
use crate::protocol::event::{Event, JobEvent, StepEvent};
use crate::records::{Run, Step, StepSpec, StepState};

type Ledger = Arc<Vec<Arc<Step>>>;

/// An `srun` is known by its process, and the batch step by its run.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Asker(RunId, Option<u32>);

/// Generated jobs are left out.
pub struct Recorder {
    link: Link,
    pub jobs: BTreeMap<JobId, JobStory>,
    steps: IndexMap<Asker, StepStory>,
    /// For each run that has started, its steps that are in the ledger.
    runs: BTreeMap<RunId, (Arc<Run>, Ledger)>,
    started: BTreeMap<(RunId, StepId), Asker>,
    pub warnings: Vec<String>,
    pub most_restarts: u32,
}

impl Recorder {
    pub fn new(link: &Link) -> Self {
        let (jobs, steps, runs, started, warnings) = Default::default();
        Self {
            link: link.clone(),
            jobs,
            steps,
            runs,
            started,
            warnings,
            most_restarts: 0,
        }
    }

    pub fn take_steps(&mut self) -> Vec<StepStory> {
        std::mem::take(&mut self.steps).into_values().collect()
    }

    fn on_job(&mut self, now: Time, event: &JobEvent) {
        match event {
            JobEvent::Submitted { job, spec, .. }
                if self
                    .link
                    .records()
                    .jobs
                    .get(*job)
                    .is_none_or(|job| job.work.is_none()) =>
            {
                self.jobs.insert(
                    *job,
                    JobStory {
                        id: *job,
                        name: spec.name.clone(),
                        submit: now,
                        ..JobStory::default()
                    },
                );
            }
            JobEvent::Split { job, array, index } => {
                let task = self.jobs.get(array).map(|array| JobStory {
                    id: *job,
                    array: Some((array.id, *index)),
                    ..array.clone()
                });
                self.jobs.extend(task.map(|task| (*job, task)));
            }
            JobEvent::Started { run, .. } => {
                let Some(job) = self.jobs.get_mut(&run.id.job) else {
                    return;
                };
                job.start_run(run, self.link.config(), now);
                self.most_restarts = self.most_restarts.max(run.id.restarts);
                self.runs.insert(run.id, (run.clone(), Arc::default()));
            }
            JobEvent::Ended(ending) => {
                let Some(job) = self.jobs.get_mut(&ending.id.job) else {
                    return;
                };
                (job.state, job.end, job.exit) = (ending.state, Some(now), ending.exit.to_string());
            }
            JobEvent::StepRecorded {
                run,
                step,
                state,
                exit,
            } => {
                let Some(story) = self
                    .started
                    .get(&(*run, *step))
                    .and_then(|asker| self.steps.get_mut(asker))
                else {
                    return;
                };
                (story.state, story.end, story.exit) =
                    (Some(*state), Some(now), exit.map(|exit| exit.to_string()));
            }
            _ => {}
        }
    }

    fn asking(
        &mut self,
        now: Time,
        run: RunId,
        spec: Option<&Arc<StepSpec>>,
    ) -> Option<(Asker, &mut StepStory)> {
        self.runs.get(&run)?;
        let asker = Asker(run, spec.map(|spec| spec.submit_pid));
        let command = spec.map_or("(the script)".into(), |spec| spec.submit_line.clone());
        let story = || StepStory {
            job: run.job,
            command,
            asked: now,
            spec: spec.cloned(),
            ..StepStory::default()
        };
        Some((asker, self.steps.entry(asker).or_insert_with(story)))
    }

    fn on_step(&mut self, now: Time, event: &StepEvent) -> Option<()> {
        match event {
            StepEvent::Waiting {
                run,
                spec,
                shortage,
                ..
            } => {
                let (allocation, running) = self.runs.get(run)?.clone();
                let story = self.asking(now, *run, Some(spec))?.1;
                story.waited_for = Some(*shortage);
                story.blocked = Some(Blocked {
                    run: allocation,
                    running,
                });
            }
            StepEvent::Refused { run, spec, error } => {
                // One that waits is turned away when its job ends, which is not why it never ran.
                let is_over = self.jobs.get(&run.job)?.state.has_ended();
                let story = self.asking(now, *run, Some(spec))?.1;
                story.refusal = (story.blocked.is_none() || !is_over).then(|| error.to_string());
            }
            StepEvent::Started(step) if step.id != StepId::Extern => {
                let config = self.link.config().clone();
                let (asker, story) = self.asking(now, step.run.id, step.spec.as_ref())?;
                story.start_step(step, &config, now);
                story.state = Some(StepState::Running);
                self.started.insert((step.run.id, step.id), asker);
                Arc::make_mut(&mut self.runs.get_mut(&step.run.id)?.1).push(step.clone());
            }
            StepEvent::Ended { run, step, .. } => {
                Arc::make_mut(&mut self.runs.get_mut(run)?.1).retain(|known| known.id != *step)
            }
            _ => {}
        }
        Some(())
    }
}

impl Observer for Recorder {
    fn observe(&mut self, time: Time, event: &Event) {
        match event {
            Event::Job(event) => self.on_job(time, event),
            Event::Step(event) => drop(self.on_step(time, event)),
            Event::Warning(warning) if !self.warnings.contains(warning) => {
                self.warnings.push(warning.clone())
            }
            _ => {}
        }
    }
}
