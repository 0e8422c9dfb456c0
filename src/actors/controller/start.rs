//! A job's start.

use std::sync::Arc;

use super::Slurmctld;
use super::attempt::Found;
use crate::base::units::Limit;
use crate::base::{JobId, RunId};
use crate::config::PreemptType;
use crate::protocol::JobMessage;
use crate::protocol::event::JobEvent;
use crate::records::{JobState, Reason, Run, Scheduler};
use crate::schedule::{Entry, preempt};

impl Slurmctld<'_> {
    pub(super) fn start(
        &mut self,
        entry: &Entry,
        found: Found,
        time_limit: Limit,
        scheduler: Scheduler,
    ) -> Arc<Run> {
        let id = self.split_task(entry.job, None);
        self.state.queue.remove(id);
        self.forget_begin(id);
        self.prune_unseen(entry.partition());
        self.state.preempting.remove(&entry.job);
        let job = &self.records.jobs[id];
        let run = Arc::new(Run {
            id: job.run_id(),
            spec: job.spec.clone(),
            terms: job.terms.clone(),
            client: job.client,
            work: job.work,
            array: self.run_array(job),
            partition: entry.partition(),
            partition_name: self.records.partitions[entry.partition()]
                .name
                .as_str()
                .into(),
            demand: job.terms.demands[entry.slot()].clone(),
            nodes: found.placement.nodes.into(),
            shares: found.placement.shares,
            start: self.now,
            time_limit,
            scheduler,
        });
        let job = &mut self.records.jobs[id];
        (job.state, job.reason, job.start, job.time_limit) =
            (JobState::Running, Reason::None, Some(self.now), time_limit);
        (job.run, job.planned_nodes, job.configuring) = (
            Some(run.clone()),
            Vec::new(),
            self.settings.prolog_slurmctld.is_some(),
        );
        let submit = job.submit;
        if self.settings.preempt.by != PreemptType::None {
            let exempt = preempt::exempt_time(&self.records.jobs[id], self.records);
            self.records.jobs[id].preempt_eligible = Some(self.now + exempt.unwrap_or_default());
            self.state
                .victims
                .insert(preempt::rank(&self.records.jobs[id], self.records));
        }
        self.start_clock(id);
        for &node in &run.nodes {
            let record = &mut self.records.nodes[node.index()];
            record.jobs.push(id);
            record.planned = false;
            self.reindex(node);
        }
        self.count_running(&run, 1);
        self.array_of(id)
            .into_iter()
            .for_each(|array| array.active += 1);
        self.records.counters.started += 1;
        self.records.counters.backfilled += u64::from(scheduler == Scheduler::Backfill);
        self.emit(JobEvent::Started {
            run: run.clone(),
            submit,
            overlap: found.overlap,
        });
        self.outbox.to_job(run.id, JobMessage::Start(run.clone()));
        if found.overlap.is_some() && self.settings.preempt.gang {
            self.join_gang(id);
        }
        self.wake_dependents(id);
        run
    }

    /// Counts a run against licences and limits with `sign` 1, and stops to with -1.
    pub(super) fn count_running(&mut self, run: &Run, sign: i32) {
        self.state.active = self.state.active.saturating_add_signed(sign as isize);
        for &(index, count) in &run.terms.licenses {
            let used = &mut self.records.licenses[index].used;
            *used = if sign > 0 {
                *used + count
            } else {
                *used - count
            };
        }
        if self.settings.enforce.limits {
            if sign > 0 {
                self.state.usage.add_running(self.records, run);
            } else {
                self.state.usage.remove_running(self.records, run);
            }
        }
    }

    pub(super) fn on_configured(&mut self, run: RunId) {
        if let Some(id) = self.active_job(run) {
            self.records.jobs[id].configuring = false;
            self.emit(JobEvent::Configured { run });
        }
    }

    /// The job of a run that is still going.
    pub(super) fn active_job(&self, run: RunId) -> Option<JobId> {
        self.records
            .jobs
            .get(run.job)
            .filter(|job| job.state.is_active() && job.run_id() == run)
            .map(|job| job.id)
    }
}
