//! The jobs that a fault's `job` names.

use rustc_hash::FxHashSet;

use crate::base::JobId;
use crate::protocol::fault::Name;
use crate::records::{Records, Run, RunArray};

/// By its name, its id, its array's id, or `ARRAY_INDEX`.
pub(super) fn is_called(run: &Run, Name(wanted): &Name) -> bool {
    let is = |text: &str, number: u32| text.parse() == Ok(number);
    let is_task = |array: RunArray| match wanted.split_once('_') {
        Some((id, index)) => is(id, array.id.0) && is(index, array.index),
        None => is(wanted, array.id.0),
    };
    *wanted == run.terms.name || is(wanted, run.id.job.0) || run.array.is_some_and(is_task)
}

/// Those of that id or name that have started.
pub(super) fn called(wanted: &Name, records: &Records) -> FxHashSet<JobId> {
    let jobs = records
        .jobs
        .select(|job| job.run.as_ref().is_some_and(|run| is_called(run, wanted)));
    jobs.into_iter().map(|job| job.id).collect()
}
