//! Job arrays. One record stands for all pending tasks, and a task gets its own when it needs one.

use std::collections::BTreeMap;

use super::super::consistency::{self, Checked};
use super::{Cx, Jobs, Key, job_mut};
use crate::base::{Bits, JobId};
use crate::protocol::event::JobEvent;
use crate::records::{Array, ArrayPlace, Job, Records};

impl Jobs {
    /// Changes the array of a job, if it is in one.
    pub(super) fn update_array(&mut self, cx: &mut Cx, id: JobId, change: impl FnOnce(&mut Array)) {
        if let Some(place) = cx.records.jobs[id].array
            && let Some(array) = cx.records.arrays_mut(Key(())).get_mut(&place.id)
        {
            change(array);
        }
    }

    pub fn set_throttle(&mut self, cx: &mut Cx, id: JobId, throttle: Option<u32>) {
        self.update_array(cx, id, |array| array.throttle = throttle);
    }

    /// Gives a pending task a record of its own, and returns its id. The last keeps the array's.
    pub fn split_task(&mut self, cx: &mut Cx, id: JobId, index: u32) -> JobId {
        let is_last = cx.records.task_count(&cx.records.jobs[id]) == 1;
        let task = if is_last { id } else { self.next_id(cx) };
        if !is_last {
            let record = Job {
                id: task,
                ..cx.records.jobs[id].clone()
            };
            cx.records.jobs_mut(Key(())).insert(Box::new(record));
        }
        job_mut(cx, task).array = Some(ArrayPlace {
            id,
            index: Some(index),
        });
        self.update_array(cx, task, |array| {
            array.pending.remove(index);
            array.tasks.insert(index, task);
            array.records += u32::from(!is_last);
        });
        cx.emit(JobEvent::Split {
            job: task,
            array: id,
            index,
        });
        let reason = &cx.records.jobs[task].reason;
        if reason.is_hold() {
            cx.emit(JobEvent::Held {
                job: task,
                reason: reason.clone(),
            });
        }
        task
    }

    /// Cancels pending tasks that have no record, which leaves no trace of them.
    pub fn drop_tasks(&mut self, cx: &mut Cx, id: JobId, tasks: &Bits) {
        self.update_array(cx, id, |array| {
            array.pending.remove_all(tasks);
            array.unfinished -= tasks.len();
            array.any_failed = true;
        });
        cx.emit(JobEvent::TasksCancelled {
            array: id,
            tasks: tasks.len(),
        });
    }
}

#[derive(Debug, Default, PartialEq)]
struct Counts {
    active: u32,
    unfinished: u32,
    records: u32,
}

pub fn check(records: &Records) -> Checked {
    let mut counted: BTreeMap<JobId, Counts> = BTreeMap::new();
    for job in records.jobs.select(|_| true) {
        let Some(place) = job.array else { continue };
        let counts = counted.entry(place.id).or_default();
        counts.records += 1;
        counts.active += u32::from(job.state.is_active() || job.is_completing());
        if !job.is_over() {
            counts.unfinished += records.task_count(job);
        }
    }
    for (id, array) in &records.arrays {
        let kept = Counts {
            active: array.active,
            unfinished: array.unfinished,
            records: array.records,
        };
        consistency::same(
            "array",
            (id, kept),
            (id, counted.remove(id).unwrap_or_default()),
        )?;
    }
    Ok(())
}
