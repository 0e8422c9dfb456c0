//! The lines that jobs make in `squeue`: an array's pending tasks share one, and a job in several
//! partitions may have several.

use std::borrow::Cow;

use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use super::super::job::task_list;
use super::super::options::Args;
use super::super::view::View;
use super::filter::Filter;
use super::options::Opt;
use crate::base::{Bits, JobId};
use crate::records::Reason;
use crate::views::JobInfo;

/// One line: a job, some pending tasks of an array, or one of those.
#[derive(Clone)]
pub struct Row<'a> {
    pub view: &'a View<'a>,
    pub job: JobInfo<'a>,
    /// Where it stands for one task of an array.
    pub index: Option<u32>,
    /// Where it stands for several.
    pub tasks: Option<Tasks<'a>>,
    pub partition: String,
    /// Tasks that share a line may wait for different reasons.
    reasons: SmallVec<[&'a Reason; 1]>,
}

#[derive(Clone)]
pub struct Tasks<'a> {
    pub indices: Cow<'a, Bits>,
    /// Slurm shows it only for the tasks of one whole record.
    throttle: Option<u32>,
}

impl<'a> Row<'a> {
    fn new(view: &'a View<'a>, job: JobInfo<'a>, filter: &Filter) -> Self {
        let mut row = Self {
            view,
            job,
            index: job.array_task_id(),
            tasks: None,
            partition: job.partition_list(),
            reasons: smallvec![job.reason()],
        };
        let Some(pending) = job.array_pending_tasks() else {
            return row;
        };
        match filter
            .wanted_tasks(job.id())
            .map(|wanted| pending.intersection(&wanted))
        {
            None => {
                row.tasks = Some(Tasks {
                    indices: Cow::Borrowed(pending),
                    throttle: job.array_throttle(),
                });
            }
            Some(named) if named.len() == 1 => row.index = named.first(),
            Some(named) => {
                row.tasks = Some(Tasks {
                    indices: Cow::Owned(named),
                    throttle: None,
                })
            }
        }
        row
    }

    pub fn reason(&self) -> String {
        itertools::join(&self.reasons, ",")
    }

    pub fn task_list(&self) -> Option<String> {
        let tasks = self.tasks.as_ref()?;
        Some(task_list(self.view, &tasks.indices, tasks.throttle))
    }

    /// What pending tasks must have in common to share a line.
    fn folding_key(&self) -> (JobId, &'a str, String) {
        (
            self.job.array_or_job_id(),
            self.job.name(),
            self.partition.clone(),
        )
    }
}

pub fn of_jobs<'a>(
    view: &'a View<'a>,
    jobs: Vec<JobInfo<'a>>,
    args: &Args<Opt>,
    filter: &Filter,
) -> Vec<Row<'a>> {
    let splits_partitions = args.has(Opt::Priority);
    let mut rows = Vec::with_capacity(jobs.len());
    for job in jobs {
        let row = Row::new(view, job, filter);
        if splits_partitions {
            rows.extend(row.partition.split(',').map(|name| Row {
                partition: name.into(),
                ..row.clone()
            }));
        } else {
            rows.push(row);
        }
    }
    rows.retain(|row| filter.admits_partitions(&row.partition));
    if !args.has(Opt::Array) {
        fold_pending_tasks(&mut rows);
    }
    rows
}

/// Pending tasks that have records of their own are shown in one line with the rest of their array.
fn fold_pending_tasks(rows: &mut Vec<Row>) {
    let arrays = rows.iter().filter(|row| row.tasks.is_some());
    let mut joining: FxHashMap<_, Vec<(u32, &Reason)>> =
        arrays.map(|row| (row.folding_key(), Vec::new())).collect();
    rows.retain(|row| {
        if let Some(index) = row.index
            && row.job.is_pending()
            && let Some(tasks) = joining.get_mut(&row.folding_key())
        {
            tasks.push((index, row.job.reason()));
            return false;
        }
        true
    });
    for row in rows.iter_mut().filter(|row| row.tasks.is_some()) {
        for &(index, reason) in &joining[&row.folding_key()] {
            if let Some(tasks) = &mut row.tasks {
                tasks.indices.to_mut().insert(index);
                tasks.throttle = None;
            }
            if !row.reasons.contains(&reason) {
                row.reasons.push(reason);
            }
        }
    }
}
