//! The records of jobs, of their arrays and of their steps.

mod arrays;
mod fields;
mod purge;
mod steps;
mod transition;

use std::collections::VecDeque;

pub use steps::StepEnd;
pub use transition::{Change, ChangeKind, Outcome, SuspendedBy, Transition};

use super::Cx;
use super::consistency::{self, Checked};
use crate::base::{JobId, Time};
use crate::records::{Job, Records};

pub struct Key(());

pub struct Jobs {
    /// How many are running or suspended.
    active: usize,
    /// Jobs that are over, by the time at which `MinJobAge` lets them be forgotten.
    to_purge: VecDeque<(Time, JobId)>,
    /// How many of those have lost their record early. They still count against `MaxJobCount`.
    unlisted: usize,
}

fn job_mut<'a>(cx: &'a mut Cx, id: JobId) -> &'a mut Job {
    &mut cx.records.jobs_mut(Key(()))[id]
}

impl Jobs {
    pub(super) fn rebuild(records: &Records) -> Self {
        Self {
            active: records.jobs.select(|job| job.state.is_active()).len(),
            to_purge: purge::due_times(records),
            unlisted: 0,
        }
    }

    pub(super) fn check(&self, rebuilt: &Self, records: &Records) -> Checked {
        consistency::same("count of active jobs", self.active, rebuilt.active)?;
        let listed: rustc_hash::FxHashSet<JobId> =
            self.to_purge.iter().map(|(_, id)| *id).collect();
        let forgotten = rebuilt
            .to_purge
            .iter()
            .filter(|(_, id)| !listed.contains(id));
        consistency::none("list of jobs to purge", forgotten)?;
        let unexplained = records
            .jobs
            .select_ids(|job| job.is_held() != (job.priority == 0));
        consistency::none("note of holds", unexplained)?;
        arrays::check(records)
    }

    pub fn any_is_active(&self) -> bool {
        self.active > 0
    }

    /// What counts against `MaxJobCount`.
    pub fn count(&self, records: &Records) -> usize {
        records.jobs.len() + self.unlisted
    }

    pub fn next_id(&mut self, cx: &mut Cx) -> JobId {
        let sequence = cx.records.sequence_mut(Key(()));
        sequence.next_job_id += 1;
        JobId(sequence.next_job_id - 1)
    }
}
