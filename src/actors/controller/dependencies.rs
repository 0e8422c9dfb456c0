//! Jobs that wait for other jobs.

use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};

use super::Slurmctld;
use crate::base::{Errno, JobId, SlurmError, Time};
use crate::records::{Condition, Dependencies, Dependency, Job, JobState, Progress};
use crate::release::rules;

#[derive(Default)]
pub(super) struct Dependents {
    /// By the job or array that they wait for.
    waiting: FxHashMap<JobId, BTreeSet<JobId>>,
    /// The unfinished jobs of each user and name that a `singleton` has asked about.
    namesakes: FxHashMap<(u32, String), BTreeSet<JobId>>,
    /// Arrays with `aftercorr`, whose tasks need records of their own.
    pub(super) to_split: Vec<JobId>,
}

fn namesake_key(job: &Job) -> (u32, String) {
    (job.spec.user.uid, job.terms.name.clone())
}

fn is_over(job: &Job) -> bool {
    job.state.has_ended() && !job.is_completing()
}

impl Slurmctld<'_> {
    /// `own` is the job that is to have them, if it exists already.
    pub(super) fn read_dependencies(
        &self,
        text: &str,
        own: Option<JobId>,
    ) -> Result<Dependencies, SlurmError> {
        if text
            .split([',', '?'])
            .any(|part| part.starts_with("expand:"))
        {
            return Err(Errno::NotSupported.into());
        }
        let mut dependencies = Dependencies::parse(text).ok_or(Errno::Dependency)?;
        for dependency in dependencies
            .open
            .iter_mut()
            .filter(|dependency| dependency.condition != Condition::Singleton)
        {
            let array = self
                .records
                .arrays
                .get(&dependency.job)
                .filter(|array| array.records > 0);
            dependency.whole_array = array.is_some() && dependency.task.is_none();
            let needs_outcome = matches!(
                dependency.condition,
                Condition::AfterOk | Condition::AfterNotOk
            );
            let unknown = match (array, dependency.task) {
                (Some(array), Some(task)) => !array.indices.contains(task),
                _ => array.is_none() && self.records.jobs.get(dependency.job).is_none(),
            };
            if dependency.job == JobId(0)
                || (unknown && needs_outcome && self.has(rules::UNKNOWN_DEPENDENCY_REFUSED))
            {
                return Err(Errno::Dependency.into());
            }
        }
        match own {
            Some(own) if self.leads_to(&dependencies, own) => Err(Errno::CircularDependency.into()),
            _ => Ok(dependencies),
        }
    }

    fn leads_to(&self, dependencies: &Dependencies, target: JobId) -> bool {
        let mut open: Vec<JobId> = dependencies
            .open
            .iter()
            .map(|dependency| dependency.job)
            .collect();
        let mut seen = FxHashSet::default();
        while let Some(id) = open.pop() {
            let next = self.records.jobs.get(id).filter(|_| seen.insert(id));
            open.extend(
                next.iter()
                    .flat_map(|job| &job.dependencies.open)
                    .map(|dependency| dependency.job),
            );
        }
        seen.contains(&target)
    }

    /// Notes a new record, or one whose name or dependencies have changed.
    pub(super) fn watch_dependencies(&mut self, id: JobId) {
        let (job, dependents) = (&self.records.jobs[id], &mut self.state.dependents);
        for dependency in &job.dependencies.open {
            if dependency.condition == Condition::Singleton {
                let is_namesake = |other: &Job| {
                    !other.state.has_ended() && namesake_key(other) == namesake_key(job)
                };
                let scan = || {
                    self.records
                        .jobs
                        .select(is_namesake)
                        .iter()
                        .map(|other| other.id)
                        .collect()
                };
                dependents
                    .namesakes
                    .entry(namesake_key(job))
                    .or_insert_with(scan);
            } else {
                dependents
                    .waiting
                    .entry(dependency.job)
                    .or_default()
                    .insert(id);
            }
            if dependency.condition == Condition::AfterCorresponding && job.is_pending_array() {
                dependents.to_split.push(id);
            }
        }
        if !dependents.namesakes.is_empty() {
            dependents
                .namesakes
                .entry(namesake_key(job))
                .and_modify(|namesakes| _ = namesakes.insert(id));
        }
    }

    /// Looks again at the jobs that wait for one that has started or ended.
    pub(super) fn wake_dependents(&mut self, id: JobId) {
        let dependents = &mut self.state.dependents;
        if dependents.waiting.is_empty() && dependents.namesakes.is_empty() {
            return;
        }
        let job = &self.records.jobs[id];
        let targets = job.array.map(|place| place.id).into_iter().chain([id]);
        let mut woken: BTreeSet<JobId> = targets
            .filter_map(|target| dependents.waiting.remove(&target))
            .flatten()
            .collect();
        if let Some(namesakes) = dependents
            .namesakes
            .get_mut(&namesake_key(job))
            .filter(|_| is_over(job))
        {
            namesakes.remove(&id);
            woken.extend(namesakes.first());
        }
        for waiter in woken {
            if self
                .records
                .jobs
                .get(waiter)
                .is_some_and(|job| job.state == JobState::Pending && !job.dependencies.is_empty())
            {
                self.consider(waiter);
                self.watch_dependencies(waiter);
                self.schedule_now();
            }
        }
    }

    /// How a job's dependencies stand, and when time alone will fulfil one.
    pub(super) fn review_dependencies(&mut self, id: JobId) -> (Progress, Option<Time>) {
        let mut dependencies = std::mem::take(&mut self.records.jobs[id].dependencies);
        let mut due = None;
        for dependency in dependencies
            .open
            .iter_mut()
            .filter(|dependency| dependency.progress == Progress::Unfulfilled)
        {
            dependency.progress = self.progress(&self.records.jobs[id], dependency, &mut due);
        }
        let progress = dependencies.settle();
        self.records.jobs[id].dependencies = dependencies;
        (progress, due)
    }

    fn progress(&self, job: &Job, dependency: &Dependency, due: &mut Option<Time>) -> Progress {
        let (records, done) = (&*self.records, |done| {
            if done {
                Progress::Fulfilled
            } else {
                Progress::Unfulfilled
            }
        });
        let outcome = |succeeded: bool| match (dependency.condition, succeeded) {
            (Condition::AfterOk | Condition::AfterCorresponding, false)
            | (Condition::AfterNotOk, true) => Progress::Failed,
            _ => Progress::Fulfilled,
        };
        if dependency.condition == Condition::Singleton {
            let namesakes = self
                .state
                .dependents
                .namesakes
                .get(&namesake_key(job))
                .into_iter()
                .flatten();
            let blocks = |other: &Job| {
                let is_ahead =
                    other.state.is_active() || (other.id < job.id && !other.state.has_ended());
                is_ahead && other.terms.name == job.terms.name
            };
            return done(
                !namesakes
                    .filter_map(|&other| records.jobs.get(other))
                    .any(blocks),
            );
        }
        let own_index = job
            .array
            .and_then(|place| place.index)
            .filter(|_| dependency.condition == Condition::AfterCorresponding);
        let target = match (
            records.arrays.get(&dependency.job),
            dependency.task.or(own_index),
        ) {
            (None, _) => records.jobs.get(dependency.job),
            (Some(array), Some(index)) if array.pending.contains(index) => {
                records.jobs.get(dependency.job)
            }
            (Some(array), Some(index)) => match array.tasks.get(&index) {
                Some(&task) => records.jobs.get(task),
                None => return outcome(!array.indices.contains(index)),
            },
            (Some(_), None) if dependency.condition == Condition::After => {
                return done(
                    records
                        .find(&dependency.job.into())
                        .iter()
                        .all(|task| task.state != JobState::Pending),
                );
            }
            (Some(array), None) if array.unfinished > 0 => return Progress::Unfulfilled,
            (Some(array), None) => return outcome(!array.any_failed),
        };
        match target {
            None => Progress::Fulfilled,
            Some(target)
                if dependency.condition == Condition::After
                    && target.state != JobState::Pending =>
            {
                let time = target.start.unwrap_or(target.submit) + dependency.delay;
                *due = [*due, (time > self.now).then_some(time)]
                    .into_iter()
                    .flatten()
                    .min();
                done(time <= self.now)
            }
            Some(target) if is_over(target) => outcome(target.state == JobState::Completed),
            Some(_) => Progress::Unfulfilled,
        }
    }
}
