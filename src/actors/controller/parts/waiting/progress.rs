//! How a job's dependencies stand. The transcript `sched-dependencies` shows each kind.

use super::{Name, Waiting};
use crate::base::Time;
use crate::records::{Condition, Dependencies, Dependency, Job, JobState, Progress, Records};

pub struct Review {
    /// Those that are still not fulfilled.
    pub left: Dependencies,
    pub progress: Progress,
    /// When time alone will fulfil one of them.
    pub due: Option<Time>,
}

/// What one dependency comes to.
enum Standing {
    Is(Progress),
    /// It is fulfilled from that time on.
    From(Time),
}

impl Waiting {
    pub fn review(&self, job: &Job, records: &Records, now: Time) -> Review {
        let mut left = job.dependencies.clone();
        let mut due: Option<Time> = None;
        for dependency in &mut left.open {
            if dependency.progress != Progress::Unfulfilled {
                continue;
            }
            let standing = match dependency.condition {
                Condition::Singleton => fulfilled_if(!self.has_namesake_ahead(job, records)),
                _ => standing(job, dependency, records),
            };
            match standing {
                Standing::Is(progress) => dependency.progress = progress,
                Standing::From(time) if time <= now => dependency.progress = Progress::Fulfilled,
                Standing::From(time) => due = Some(due.map_or(time, |due| due.min(time))),
            }
        }
        let progress = left.settle();
        if progress != Progress::Unfulfilled {
            due = None;
        }
        Review {
            left,
            progress,
            due,
        }
    }

    fn has_namesake_ahead(&self, job: &Job, records: &Records) -> bool {
        let namesakes = self.namesakes.get(&Name::of(job)).into_iter().flatten();
        namesakes
            .filter_map(|&id| records.jobs.get(id))
            .any(|other| {
                let is_ahead =
                    other.state.is_active() || (other.id < job.id && !other.state.has_ended());
                // It may have been renamed since it was listed.
                is_ahead && other.terms.name == job.terms.name
            })
    }
}

fn standing(job: &Job, dependency: &Dependency, records: &Records) -> Standing {
    let condition = dependency.condition;
    let Some(array) = records.arrays.get(&dependency.job) else {
        return standing_with(records.jobs.get(dependency.job), dependency);
    };
    let mut index = dependency.task;
    if condition == Condition::AfterCorresponding {
        index = index.or(job.array.and_then(|own| own.index));
    }
    let Some(index) = index else {
        if condition == Condition::After {
            let tasks = records.find(&dependency.job.into());
            return fulfilled_if(tasks.iter().all(|task| task.state != JobState::Pending));
        }
        return match (array.unfinished, array.any_failed) {
            (0, false) => after_success(condition),
            (0, true) => after_failure(condition),
            _ => Standing::Is(Progress::Unfulfilled),
        };
    };
    if array.pending.contains(index) {
        standing_with(records.jobs.get(dependency.job), dependency)
    } else if let Some(&task) = array.tasks.get(&index) {
        standing_with(records.jobs.get(task), dependency)
    } else if array.indices.contains(index) {
        // The task was cancelled before it had a record.
        after_failure(condition)
    } else {
        after_success(condition)
    }
}

/// A job that the controller has forgotten fulfils every dependency on it.
fn standing_with(target: Option<&Job>, dependency: &Dependency) -> Standing {
    let Some(target) = target else {
        return Standing::Is(Progress::Fulfilled);
    };
    if dependency.condition == Condition::After && target.state != JobState::Pending {
        Standing::From(target.start.unwrap_or(target.submit) + dependency.delay)
    } else if !target.is_over() {
        Standing::Is(Progress::Unfulfilled)
    } else if target.state == JobState::Completed {
        after_success(dependency.condition)
    } else {
        after_failure(dependency.condition)
    }
}

fn fulfilled_if(is_met: bool) -> Standing {
    Standing::Is(if is_met {
        Progress::Fulfilled
    } else {
        Progress::Unfulfilled
    })
}

fn after_success(condition: Condition) -> Standing {
    Standing::Is(match condition {
        Condition::AfterNotOk => Progress::Failed,
        _ => Progress::Fulfilled,
    })
}

fn after_failure(condition: Condition) -> Standing {
    Standing::Is(match condition {
        Condition::AfterOk | Condition::AfterCorresponding => Progress::Failed,
        _ => Progress::Fulfilled,
    })
}
