//! Suspending and resuming jobs, by hand and by the gang scheduler.

use super::Slurmctld;
use crate::base::{Errno, JobId, SlurmError};
use crate::config::PreemptMode;
use crate::protocol::event::{Event, JobEvent};
use crate::protocol::{ControllerTimer, JobMessage, NodeMessage};
use crate::records::{Job, JobState};
use crate::schedule::gang::Verdict;
use crate::schedule::preempt;

impl Slurmctld<'_> {
    /// `scontrol suspend` and `resume`. By hand, a suspended job's cores are free for others.
    pub(super) fn set_suspended_by_hand(
        &mut self,
        id: JobId,
        suspended: bool,
    ) -> Result<(), SlurmError> {
        let job = &mut self.records.jobs[id];
        match job.state {
            JobState::Pending => return Err(Errno::JobPending.into()),
            JobState::Running if !suspended => return Err(Errno::JobNotSuspended.into()),
            state if state.has_ended() => return Err(Errno::JobFinished.into()),
            _ => job.suspended_by_hand = suspended,
        }
        if suspended {
            self.suspend(id, false)
        } else {
            self.resume(id, false)
        }
        self.state.pool.note_job(&self.records.jobs[id]);
        self.records.jobs[id]
            .nodes()
            .to_vec()
            .into_iter()
            .for_each(|node| self.reindex(node));
        if self.settings.preempt.gang {
            self.join_gang(id);
        }
        self.schedule_now();
        Ok(())
    }

    fn suspend(&mut self, id: JobId, by_gang: bool) {
        let run = self.records.jobs[id].run_id();
        if self.records.jobs[id].state == JobState::Running {
            self.stop_clock(id);
            let job = &mut self.records.jobs[id];
            (job.state, job.suspend_time) = (JobState::Suspended, Some(self.now));
            job.nodes()
                .iter()
                .for_each(|&node| self.outbox.to_node(node, NodeMessage::Suspend(run)));
            self.state.pool.note_job(job);
            self.outbox.to_job(run, JobMessage::Suspended);
            self.emit(JobEvent::Suspended { run, by_gang });
        }
    }

    fn resume(&mut self, id: JobId, by_gang: bool) {
        let job = &mut self.records.jobs[id];
        let run = job.run_id();
        if job.state == JobState::Suspended {
            job.suspended += self.now - job.suspend_time.replace(self.now).unwrap_or(self.now);
            job.state = JobState::Running;
            job.nodes()
                .iter()
                .for_each(|&node| self.outbox.to_node(node, NodeMessage::Resume(run)));
            self.outbox.to_job(run, JobMessage::Resumed);
            self.start_clock(id);
            self.emit(JobEvent::Resumed { run, by_gang });
        }
    }

    /// Hands a job, and those on its cores, to the gang scheduler. That acts once the job has been launched.
    pub(super) fn join_gang(&mut self, id: JobId) {
        let job = &self.records.jobs[id];
        for (node, share) in job.holdings() {
            let others = self
                .records
                .node(node)
                .jobs
                .iter()
                .filter(|other| **other != id)
                .map(|&other| &self.records.jobs[other]);
            for other in others.filter(|other| {
                other
                    .share_on(node)
                    .is_some_and(|its| its.held.cores.intersects(&share.held.cores))
            }) {
                self.state.gang.join(other.id);
                if other.partition() != job.partition()
                    && self.tier(other) == self.tier(job)
                    && !other.suspended_by_hand
                {
                    let names = [other, job].map(|job| self.records.partition_names(job));
                    self.warn_of_bug(format!(
                        "jobs {} and {id} run on the same cores at once, as in real Slurm: gang scheduling does not see \
                         overlaps between partitions {} and {}, which have the same PriorityTier. Give them different tiers",
                        other.id, names[0], names[1]
                    ));
                }
            }
        }
        self.state.gang.join(id);
        self.arm(ControllerTimer::Gang, self.now);
    }

    pub(super) fn leave_gang(&mut self, id: JobId) {
        if self.state.gang.leave(id) {
            self.arm(ControllerTimer::Gang, self.now);
        }
    }

    pub(super) fn settle_gang(&mut self) {
        let verdicts = self.state.gang.settle(self.records);
        self.carry_out(&verdicts);
    }

    pub(super) fn next_slice(&mut self) {
        let verdicts = self.state.gang.next_slice(self.records);
        self.carry_out(&verdicts);
    }

    /// Stops jobs before it resumes any, so that no two ever run on one core.
    fn carry_out(&mut self, verdicts: &[(JobId, Verdict)]) {
        for &(id, verdict) in verdicts {
            match verdict {
                Verdict::Overshadowed(by) if self.records.jobs[id].state == JobState::Running => {
                    self.overshadow(id, by)
                }
                Verdict::WaitForTurn => self.suspend(id, true),
                _ => {}
            }
        }
        verdicts
            .iter()
            .filter(|(_, verdict)| *verdict == Verdict::Run)
            .for_each(|&(id, _)| self.resume(id, true));
        if verdicts
            .iter()
            .any(|(_, verdict)| *verdict == Verdict::WaitForTurn)
        {
            self.arm_retry(
                ControllerTimer::Slice,
                self.now.tick_after(self.settings.scheduler.time_slice),
            );
        } else {
            self.disarm(ControllerTimer::Slice);
        }
    }

    /// A job under one of a higher tier gets its mode at once, with no exempt time and no grace time.
    fn overshadow(&mut self, id: JobId, by: JobId) {
        let job = &self.records.jobs[id];
        let mode = Some(preempt::mode(job, self.records))
            .filter(|mode| *mode != PreemptMode::Off)
            .unwrap_or(PreemptMode::Suspend);
        self.emit(JobEvent::Preempted {
            run: job.run_id(),
            by,
            mode,
        });
        if job.start == Some(self.now) && self.records.jobs[by].start < job.start {
            self.warn_of_bug(format!(
                "job {id} was started only to be preempted by job {by}, as in real Slurm: under gang scheduling the cores \
                 of a higher tier count as free. A job with --mem=0 waits instead"
            ));
        }
        if mode == PreemptMode::Suspend {
            self.suspend(id, true)
        } else {
            self.remove_victim(id)
        }
    }

    fn tier(&self, job: &Job) -> u32 {
        self.records.partitions[job.partition()].priority_tier
    }

    /// A long run may meet the same bug very often.
    fn warn_of_bug(&self, text: String) {
        const MOST: u32 = 10;
        if self
            .state
            .bugs_met
            .replace(self.state.bugs_met.get().saturating_add(1))
            < MOST
        {
            self.outbox.emit(Event::Warning(text));
        }
    }
}
