//! Job arrays. One record stands for all pending tasks, and a task gets its own when it needs one.

use super::Slurmctld;
use crate::base::{Bits, Errno, JobId, SlurmError};
use crate::protocol::event::JobEvent;
use crate::records::{Array, ArrayPlace, Job, JobRef, RunArray};

impl Slurmctld<'_> {
    /// Reads `1,3,5-15:2%4`.
    pub(super) fn read_array(&self, text: &str) -> Result<Array, SlurmError> {
        let read = || {
            let (list, throttle) = text.split_once('%').unwrap_or((text, "0"));
            let list = list
                .strip_prefix('[')
                .and_then(|list| list.strip_suffix(']'))
                .unwrap_or(list);
            let mut indices = Bits::new();
            for part in list.split(',') {
                let (range, stride) = part.split_once(':').unwrap_or((part, "1"));
                let stride = stride.parse().ok().filter(|stride| *stride > 0)?;
                indices.extend(
                    Bits::parse_list(range, self.settings.max_array_size)?
                        .iter()
                        .step_by(stride),
                );
            }
            let gaps = indices
                .iter()
                .zip(indices.iter().skip(1))
                .map(|(index, next)| next - index);
            let step = itertools::Itertools::all_equal_value(&mut gaps.clone()).unwrap_or(1);
            let throttle = Some(throttle.parse().ok()?).filter(|throttle| *throttle > 0);
            let (pending, unfinished) = (indices.clone(), indices.len());
            Some(Array {
                step,
                throttle,
                pending,
                unfinished,
                records: 1,
                indices: indices.clone(),
                ..Array::default()
            })
        };
        read().ok_or(Errno::InvalidArray.into())
    }

    pub(super) fn array_of(&mut self, job: JobId) -> Option<&mut Array> {
        self.records
            .arrays
            .get_mut(&self.records.jobs[job].array?.id)
    }

    /// How many jobs a record stands for.
    pub(super) fn tasks_of(&self, job: &Job) -> u32 {
        self.records
            .arrays
            .get(&job.id)
            .filter(|_| job.is_pending_array())
            .map_or(1, |array| array.pending.len())
    }

    pub(super) fn is_throttled(&self, job: &Job) -> bool {
        let array = job
            .array
            .and_then(|place| self.records.arrays.get(&place.id));
        array.is_some_and(|array| array.throttle.is_some_and(|most| array.active >= most))
    }

    pub(super) fn run_array(&self, job: &Job) -> Option<RunArray> {
        let ArrayPlace { id, index } = job.array?;
        let Array { indices, step, .. } = self.records.arrays.get(&id)?;
        Some(RunArray {
            id,
            index: index?,
            count: indices.len(),
            min: indices.first()?,
            max: indices.last()?,
            step: *step,
        })
    }

    /// Gives a pending task a record of its own: the given one, or else the lowest. The last keeps the array's id.
    /// The caller sees to its place in the queue.
    pub(super) fn split_task(&mut self, id: JobId, index: Option<u32>) -> JobId {
        let unsplit = self.records.jobs[id].is_pending_array();
        let Some(array) = self.records.arrays.get_mut(&id).filter(|_| unsplit) else {
            return id;
        };
        let Some(index) = index.or(array.pending.first()) else {
            return id;
        };
        array.pending.remove(index);
        let task = if array.pending.is_empty() {
            id
        } else {
            array.records += 1;
            let task = Job {
                id: self.next_id(),
                ..self.records.jobs[id].clone()
            };
            let task_id = task.id;
            self.records.jobs.insert(Box::new(task));
            task_id
        };
        self.records.jobs[task].array = Some(ArrayPlace {
            id,
            index: Some(index),
        });
        self.array_of(task)
            .into_iter()
            .for_each(|array| _ = array.tasks.insert(index, task));
        self.emit(JobEvent::Split {
            job: task,
            array: id,
            index,
        });
        if self.records.jobs[task].reason.is_hold() {
            self.emit(JobEvent::Held {
                job: task,
                reason: self.records.jobs[task].reason.clone(),
            });
        }
        self.watch_dependencies(task);
        task
    }

    /// Gives each of these pending tasks a record, and a place in the queue.
    pub(super) fn split_tasks(&mut self, id: JobId, tasks: &Bits) {
        let unsplit = self
            .records
            .jobs
            .get(id)
            .is_some_and(|job| job.is_pending_array() && !job.state.has_ended());
        let pending = self
            .records
            .arrays
            .get(&id)
            .filter(|_| unsplit)
            .map(|array| array.pending.intersection(tasks));
        for index in pending.unwrap_or_default().iter() {
            let task = self.split_task(id, Some(index));
            self.consider(task);
        }
    }

    /// The records that a command means, after those of its tasks that had none have got one.
    pub(super) fn records_of(&mut self, wanted: &JobRef) -> Result<Vec<JobId>, SlurmError> {
        if let Some(tasks) = &wanted.tasks
            && self
                .records
                .arrays
                .get(&wanted.id)
                .is_some_and(|array| !array.pending.is_subset(tasks))
        {
            self.split_tasks(wanted.id, tasks);
        }
        let found: Vec<JobId> = self.records.find(wanted).iter().map(|job| job.id).collect();
        if found.is_empty() {
            Err(Errno::InvalidJobId.into())
        } else {
            Ok(found)
        }
    }

    /// Drops some of an array's pending tasks without a trace. False if those are all that it has.
    pub(super) fn drop_tasks(&mut self, id: JobId, tasks: &Bits) -> bool {
        let Some(array) = self
            .records
            .arrays
            .get_mut(&id)
            .filter(|array| !array.pending.is_subset(tasks))
        else {
            return false;
        };
        let dropped = array.pending.intersection(tasks).len();
        array.pending.remove_all(tasks);
        array.unfinished -= dropped;
        array.any_failed = true;
        self.count_submitted(id, -i64::from(dropped));
        self.emit(JobEvent::TasksCancelled {
            array: id,
            tasks: dropped,
        });
        self.wake_dependents(id);
        true
    }
}
