//! What several commands write of a job or a step in the same words.

use itertools::Itertools;

use super::view::{View, or_null};
use crate::base::{Bits, StepId};
use crate::release::rules;
use crate::views::{JobInfo, StepInfo};

/// The default of `SLURM_BITSTR_LEN`.
const TASK_LIST_ROOM: usize = 64;

/// An array's indices, and then its `%N`.
pub fn task_list(view: &View, tasks: &Bits, throttle: Option<u32>) -> String {
    let room = view
        .cx
        .var("SLURM_BITSTR_LEN")
        .and_then(|room| room.parse().ok());
    let list = index_list(tasks, room.unwrap_or(TASK_LIST_ROOM));
    match throttle {
        Some(most) => format!("{list}%{most}"),
        None => list,
    }
}

/// `1-3,7`, or `1-99:2` where there are many at equal distances. One that overflows ends in `...`.
fn index_list(tasks: &Bits, room: usize) -> String {
    let first = tasks.first().unwrap_or(0);
    let last = tasks.last().unwrap_or(0);
    let stride = tasks.iter().nth(1).map_or(1, |second| second - first);
    let is_strided = || tasks.iter().tuple_windows().all(|(a, b)| b - a == stride);
    let mut list = if stride > 1 && last - first > 10 && tasks.len() > 5 && is_strided() {
        format!("{first}-{last}:{stride}")
    } else {
        tasks.to_string()
    };
    if room > 4 && list.len() > room - 3 {
        list.truncate(room - 4);
        list += "...";
    }
    list
}

/// `7`, or `7_3` for a task of an array.
pub fn task_id(job: JobInfo) -> String {
    match job.array_task_id() {
        Some(index) => format!("{}_{index}", job.array_or_job_id()),
        None => job.id().to_string(),
    }
}

pub fn step_id(view: &View, step: StepInfo) -> String {
    let job = task_id(step.job);
    match step.id() {
        StepId::Batch if view.has(rules::STEP_NAMES_CAPITALISED) => format!("{job}.Batch"),
        StepId::Extern if view.has(rules::STEP_NAMES_CAPITALISED) => format!("{job}.Extern"),
        id => format!("{job}.{id}"),
    }
}

pub fn command(job: JobInfo) -> String {
    or_null(job.command().join(" "))
}

pub fn exclusive(job: JobInfo) -> &'static str {
    if job.is_exclusive() {
        "NODE"
    } else if job.is_exclusive_to_user() {
        "USER"
    } else {
        "NO"
    }
}

pub fn licenses(job: JobInfo) -> String {
    or_null(job.licenses().unwrap_or_default())
}

pub fn licenses_allocated(job: JobInfo) -> String {
    let licenses = job.licenses_allocated().into_iter();
    or_null(
        licenses
            .map(|(name, count)| format!("{name}:{count}"))
            .join(","),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_many_indices_are_written_with_a_stride() {
        let list = |last, stride| index_list(&(1..=last).step_by(stride).collect(), TASK_LIST_ROOM);
        assert_eq!(list(9, 1), "1-9");
        assert_eq!(list(9, 2), "1,3,5,7,9");
        assert_eq!(list(99, 2), "1-99:2");
    }

    #[test]
    fn a_list_that_overflows_is_cut() {
        let tasks = Bits::from_iter([1, 3, 6, 10, 15, 21]);
        assert_eq!(index_list(&tasks, 12), "1,3,6,10...");
        assert_eq!(index_list(&tasks, 0), "1,3,6,10,15,21");
    }
}
