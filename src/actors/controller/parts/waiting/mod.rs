//! Pending jobs that wait for a time, or for other jobs.

mod progress;
mod reading;

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

pub use reading::read_dependencies;

use super::consistency::{self, Checked};
use super::{Change, ChangeKind, Cx};
use crate::base::{JobId, Time};
use crate::protocol::ControllerTimer;
use crate::records::{Condition, Job, JobState, Records};

/// It owns no record. An entry may outlive its reason, since looking at a job once more does no harm.
#[derive(Default)]
pub struct Waiting {
    /// When to look at a job again.
    begins: BTreeSet<(Time, JobId)>,
    /// By the job or array that they wait for.
    dependents: FxHashMap<JobId, BTreeSet<JobId>>,
    /// The unfinished jobs of each name that a `singleton` has asked about.
    namesakes: FxHashMap<Name, BTreeSet<JobId>>,
}

/// What `singleton` goes by.
#[derive(Debug, PartialEq, Eq, Hash)]
struct Name {
    uid: u32,
    name: String,
}

impl Name {
    fn of(job: &Job) -> Self {
        Self {
            uid: job.spec.user.uid,
            name: job.terms.name.clone(),
        }
    }

    fn is_of(&self, job: &Job) -> bool {
        self.uid == job.spec.user.uid && self.name == job.terms.name
    }
}

/// The first second at which a job with a deadline can no longer meet it.
pub fn last_chance(job: &Job) -> Option<Time> {
    let latest_start = job.terms.latest_start(job.deadline?);
    Some(Time::from_secs(latest_start.secs() + 1))
}

impl Waiting {
    pub(super) fn rebuild(records: &Records, now: Time) -> Self {
        let mut waiting = Self::default();
        for job in records.jobs.select(|job| job.state == JobState::Pending) {
            waiting.watch(job, records);
            // A hold or a dependency comes first, and its end brings another look anyway.
            let next_look = match (job.is_held(), job.dependencies.is_empty()) {
                (true, _) => None,
                (false, true) => job.begin,
                (false, false) => waiting.review(job, records, now).due,
            };
            for time in [next_look, last_chance(job)].into_iter().flatten() {
                if time > now {
                    waiting.begins.insert((time, job.id));
                }
            }
        }
        waiting
    }

    pub(super) fn check(&self, rebuilt: &Self) -> Checked {
        // One look at a job leads to the next, so only each job's first one must be there.
        let first_look = |waiting: &Self| -> FxHashMap<JobId, Time> {
            waiting
                .begins
                .iter()
                .rev()
                .map(|&(time, id)| (id, time))
                .collect()
        };
        let kept = first_look(self);
        let missed = rebuilt
            .begins
            .iter()
            .filter(|(time, id)| kept.get(id).is_none_or(|first| first > time));
        consistency::none("list of begin times", missed)?;
        let lacks =
            |kept: Option<&BTreeSet<JobId>>, jobs| !kept.is_some_and(|kept| kept.is_superset(jobs));
        let dependents = rebuilt.dependents.iter();
        consistency::none(
            "list of dependents",
            dependents.filter(|(id, jobs)| lacks(self.dependents.get(id), jobs)),
        )?;
        let namesakes = rebuilt.namesakes.iter();
        consistency::none(
            "list of namesakes",
            namesakes.filter(|(name, jobs)| lacks(self.namesakes.get(name), jobs)),
        )
    }

    pub(super) fn on_change(&mut self, cx: &mut Cx, change: &Change) {
        match change.kind {
            ChangeKind::Started | ChangeKind::Ended { .. }
                if change.old_state == JobState::Pending =>
            {
                self.forget_begin(cx, change.job);
            }
            ChangeKind::Revived { .. } => self.watch(&cx.records.jobs[change.job], &cx.records),
            _ => {}
        }
    }

    pub fn look_again_at(&mut self, cx: &mut Cx, due: Time, id: JobId) {
        self.begins.insert((due, id));
        cx.timers.arm(ControllerTimer::Begin, due);
    }

    /// Drops the looks at a job's begin time and deadline, so that they do not stretch the run.
    pub fn forget_begin(&mut self, cx: &mut Cx, id: JobId) {
        let job = &cx.records.jobs[id];
        let before = self.begins.len();
        for time in [job.begin, last_chance(job)].into_iter().flatten() {
            self.begins.remove(&(time, id));
        }
        if self.begins.len() < before {
            cx.timers.disarm(ControllerTimer::Begin);
            self.arm_timer(cx);
        }
    }

    pub fn arm_timer(&self, cx: &mut Cx) {
        if let Some(&(due, _)) = self.begins.first() {
            cx.timers.arm(ControllerTimer::Begin, due);
        }
    }

    pub fn has_begin_times(&self) -> bool {
        !self.begins.is_empty()
    }

    /// Takes out the next job whose time has come.
    pub fn take_due(&mut self, now: Time) -> Option<JobId> {
        let &(due, id) = self.begins.first()?;
        if due > now {
            return None;
        }
        self.begins.pop_first();
        Some(id)
    }

    /// The jobs whose time has come, though the timer for it has yet to be handled.
    pub(super) fn overdue(&self, now: Time) -> BTreeSet<JobId> {
        let due = self.begins.iter().take_while(|(due, _)| *due <= now);
        due.map(|(_, id)| *id).collect()
    }

    /// Notes a new record, or one whose name or dependencies have changed.
    pub fn watch(&mut self, job: &Job, records: &Records) {
        for dependency in &job.dependencies.open {
            if dependency.condition == Condition::Singleton {
                self.namesakes
                    .entry(Name::of(job))
                    .or_insert_with_key(|name| {
                        let is_unfinished =
                            |other: &Job| !other.state.has_ended() && name.is_of(other);
                        records.jobs.select_ids(is_unfinished).into_iter().collect()
                    });
            } else {
                self.dependents
                    .entry(dependency.job)
                    .or_default()
                    .insert(job.id);
            }
        }
        if !self.namesakes.is_empty()
            && let Some(namesakes) = self.namesakes.get_mut(&Name::of(job))
        {
            namesakes.insert(job.id);
        }
    }

    /// Takes out the jobs that wait for one that has started or ended.
    pub fn take_dependents(&mut self, job: &Job) -> BTreeSet<JobId> {
        let mut woken = self.dependents.remove(&job.id).unwrap_or_default();
        if let Some(array) = job.array {
            woken.extend(self.dependents.remove(&array.id).unwrap_or_default());
        }
        if !self.namesakes.is_empty()
            && job.is_over()
            && let Some(namesakes) = self.namesakes.get_mut(&Name::of(job))
        {
            namesakes.remove(&job.id);
            woken.extend(namesakes.first());
        }
        woken
    }
}
