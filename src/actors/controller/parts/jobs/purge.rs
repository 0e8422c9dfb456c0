//! Forgetting jobs that are over, after `MinJobAge`.

use std::collections::VecDeque;

use super::{Cx, Jobs, Key};
use crate::base::{JobId, Time};
use crate::config::Settings;
use crate::records::{Job, JobState, Records};

/// When a job that is over at `time` is forgotten. With `MinJobAge=0` it never is.
fn due_time(time: Time, settings: &Settings) -> Option<Time> {
    let age = settings.timers.min_job_age;
    if age.is_zero() {
        return None;
    }
    Some((time + age).tick_from(settings.timers.purge_interval()))
}

pub fn due_times(records: &Records) -> VecDeque<(Time, JobId)> {
    let due = |job: &Job| Some((due_time(job.end?, &records.config.settings)?, job.id));
    let over = records.jobs.select(Job::is_over).into_iter();
    itertools::sorted(over.filter_map(due)).collect()
}

impl Jobs {
    /// Counts a job that is over in the totals of its array.
    pub fn count_in_array(&mut self, cx: &mut Cx, id: JobId) {
        let job = &cx.records.jobs[id];
        let Job { state, exit, .. } = *job;
        let tasks = cx.records.task_count(job);
        self.update_array(cx, id, |array| {
            array.unfinished -= tasks;
            array.any_failed |= state != JobState::Completed;
            array.highest_exit = array.highest_exit.worst(exit);
        });
    }

    pub fn purge_later(&mut self, cx: &mut Cx, id: JobId) {
        // Nothing can ask about a generated job in a run without commands. Its record goes at once,
        // which is most of the memory of a large load.
        let job = &cx.records.jobs[id];
        let is_unwanted = !cx.records.can_be_queried()
            && job.work.is_some()
            && job.array.is_none()
            && job.spec.options.dependency.is_none();
        if is_unwanted {
            cx.records.jobs_mut(Key(())).remove(id);
            self.unlisted += 1;
        }
        if let Some(due) = due_time(cx.now, cx.settings) {
            self.to_purge.push_back((due, id));
        }
    }

    /// Takes out the next record whose time is up.
    pub fn purge_next(&mut self, cx: &mut Cx) -> Option<Box<Job>> {
        loop {
            let (due, id) = self.to_purge.pop_front_if(|(due, _)| *due <= cx.now)?;
            let Some(job) = cx.records.jobs.get(id) else {
                self.unlisted = self.unlisted.saturating_sub(1);
                continue;
            };
            // It may have been requeued by hand since, and then has a later time or none.
            let age = cx.settings.timers.min_job_age;
            if job.is_over() && job.end.is_some_and(|end| end + age <= due) {
                self.leave_array(cx, id);
                return cx.records.jobs_mut(Key(())).remove(id);
            }
        }
    }

    fn leave_array(&mut self, cx: &mut Cx, id: JobId) {
        self.update_array(cx, id, |array| array.records -= 1);
        // `sacct` needs the array for as long as it has rows.
        if let Some(place) = cx.records.jobs[id].array
            && !cx.records.can_be_queried()
            && cx
                .records
                .arrays
                .get(&place.id)
                .is_some_and(|array| array.records == 0)
        {
            cx.records.arrays_mut(Key(())).remove(&place.id);
        }
    }
}
