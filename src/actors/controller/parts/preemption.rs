//! The order in which jobs are preempted, who waits for victims, and the gang scheduler's jobs.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::consistency::{self, Checked};
use super::{Change, ChangeKind, Cx};
use crate::base::{JobId, Time};
use crate::config::PreemptType;
use crate::protocol::ControllerTimer;
use crate::protocol::event::Event;
use crate::records::{Job, JobState, Records};
use crate::schedule::gang::{Gang, Turn};
use crate::schedule::victims::Rank;

/// A long run may meet the same bug of Slurm's very often.
const MOST_WARNINGS: u32 = 10;

/// It owns no record.
#[derive(Default)]
pub struct Preemption {
    /// Every active job, if the cluster preempts at all.
    ranks: BTreeSet<Rank>,
    /// When each pending preemptor last picked its victims.
    picked: FxHashMap<JobId, Time>,
    gang: Gang,
    warnings: u32,
}

fn ranks_of(records: &Records) -> BTreeSet<Rank> {
    if records.config.settings.preempt.by == PreemptType::None {
        return BTreeSet::new();
    }
    let active = records.jobs.select(|job| job.state.is_active());
    active.iter().map(|job| Rank::of(job, records)).collect()
}

/// The other jobs on a job's cores. One that shares cores on several nodes comes once for each.
fn neighbours<'a>(job: &Job, records: &'a Records) -> Vec<&'a Job> {
    let mut found = Vec::new();
    for (node, share) in job.holdings() {
        for &id in &records.node(node).jobs {
            let other = &records.jobs[id];
            let overlaps = other
                .share_on(node)
                .is_some_and(|its| its.held.cores.intersects(&share.held.cores));
            if id != job.id && overlaps {
                found.push(other);
            }
        }
    }
    found
}

impl Preemption {
    pub(super) fn rebuild(records: &Records) -> Self {
        let mut gang = Gang::default();
        if records.config.settings.preempt.gang {
            for job in records.jobs.select(|job| job.state.is_active()) {
                if job.state == JobState::Suspended || !neighbours(job, records).is_empty() {
                    gang.join(job.id);
                }
            }
        }
        Self {
            ranks: ranks_of(records),
            gang,
            ..Self::default()
        }
    }

    pub(super) fn check(&self, rebuilt: &Self, records: &Records) -> Checked {
        consistency::none(
            "order of preemption",
            self.ranks.symmetric_difference(&rebuilt.ranks),
        )?;
        let is = |id: JobId, test: fn(&Job) -> bool| records.jobs.get(id).is_some_and(test);
        let gone = self
            .picked
            .keys()
            .filter(|&&id| !is(id, |job| job.state == JobState::Pending));
        consistency::none("list of preemptors", gone)?;
        let has_nodes = |id| is(id, |job| job.state.is_active() || job.is_completing());
        consistency::none("gang", self.gang.members().filter(|&id| !has_nodes(id)))?;
        // The gang scheduler must know each job that waits for it to be resumed.
        let waits = |id| is(id, |job| job.state == JobState::Suspended);
        consistency::none(
            "gang",
            rebuilt
                .gang
                .members()
                .filter(|&id| waits(id) && !self.gang.has(id)),
        )
    }

    pub(super) fn on_change(&mut self, cx: &mut Cx, change: &Change) {
        let id = change.job;
        if matches!(change.kind, ChangeKind::Cleaned) && self.gang.has(id) {
            self.gang.leave(id);
            cx.timers.arm(ControllerTimer::Gang, cx.now);
        }
        if cx.settings.preempt.by == PreemptType::None {
            return;
        }
        let rank = || Rank::of(&cx.records.jobs[id], &cx.records);
        match change.kind {
            ChangeKind::Started => {
                self.ranks.insert(rank());
            }
            ChangeKind::Shrunk { .. } => self.rank_again(&cx.records),
            ChangeKind::Ended { .. } if change.old_state.is_active() => {
                self.ranks.remove(&rank());
            }
            ChangeKind::Ended { .. } => self.stop_waiting(id),
            _ => {}
        }
    }

    /// After a change to the tiers of partitions or the priorities of QOS.
    pub fn rank_again(&mut self, records: &Records) {
        self.ranks = ranks_of(records);
    }

    pub fn ranks(&self) -> &BTreeSet<Rank> {
        &self.ranks
    }

    pub fn last_picked(&self, preemptor: JobId) -> Option<Time> {
        self.picked.get(&preemptor).copied()
    }

    pub fn note_picked(&mut self, preemptor: JobId, now: Time) {
        self.picked.insert(preemptor, now);
    }

    pub fn stop_waiting(&mut self, preemptor: JobId) {
        self.picked.remove(&preemptor);
    }

    /// Hands a job, and those on its cores, to the gang scheduler. That acts once the job has been
    /// launched.
    pub fn join_gang(&mut self, cx: &mut Cx, id: JobId) {
        let records = &cx.records;
        let job = &records.jobs[id];
        for other in neighbours(job, records) {
            self.gang.join(other.id);
            let own = records.partition_of(job);
            let its = records.partition_of(other);
            if other.partition() != job.partition()
                && its.priority_tier == own.priority_tier
                && !other.suspended_by_hand
            {
                self.warn_of_bug(cx, format!(
                    "jobs {} and {id} run on the same cores at once, as in real Slurm: gang scheduling does not see \
                     overlaps between partitions {} and {}, which have the same PriorityTier. Give them different tiers",
                    other.id, its.name, own.name
                ));
            }
        }
        self.gang.join(id);
        cx.timers.arm(ControllerTimer::Gang, cx.now);
    }

    pub fn settle_gang(&mut self, records: &Records) -> Vec<(JobId, Turn)> {
        self.gang.settle(records)
    }

    pub fn next_slice(&mut self, records: &Records) -> Vec<(JobId, Turn)> {
        self.gang.next_slice(records)
    }

    pub fn warn_of_bug(&mut self, cx: &Cx, text: String) {
        if self.warnings < MOST_WARNINGS {
            self.warnings += 1;
            cx.outbox.emit(Event::Warning(text));
        }
    }
}
