//! Accounts with their usage and fair share, licences, the rows of past runs, and the counters of `sdiag`.

use super::consistency::{self, Checked};
use super::{Change, ChangeKind, Cx};
use crate::base::{JobId, RunId, SlurmError, User};
use crate::config::accounts::{AccountChange, Applied};
use crate::protocol::ControllerTimer;
use crate::records::{Job, JobState, Licenses, Records, Run, Scheduler};
use crate::schedule::limits::Usage;

pub struct Key(());

pub struct Accounting {
    /// Empty unless limits are enforced.
    usage: Usage,
    /// Jobs have been counted under accounts or partitions that have since changed. As in Slurm, their
    /// end is then taken from other counters than their start was added to.
    may_have_drifted: bool,
}

impl Accounting {
    pub(super) fn rebuild(records: &Records) -> Self {
        let is_enforced = records.config.settings.enforce.limits;
        Self {
            usage: if is_enforced {
                Usage::of(records)
            } else {
                Usage::default()
            },
            may_have_drifted: false,
        }
    }

    pub(super) fn check(&self, rebuilt: &Self, records: &Records) -> Checked {
        if !self.may_have_drifted {
            consistency::same("usage", &self.usage, &rebuilt.usage)?;
        }
        let mut licenses = Licenses::new(&records.config.settings.licenses);
        for job in records.jobs.select(|_| true) {
            for request in job.active_run().iter().flat_map(|run| &run.terms.licenses) {
                licenses[request.id].used += request.count;
            }
        }
        consistency::same("count of licences", &records.licenses, &licenses)
    }

    pub(super) fn on_change(&mut self, cx: &mut Cx, change: &Change) {
        let job = &cx.records.jobs[change.job];
        let tasks = cx.records.task_count(job);
        match &change.kind {
            ChangeKind::Submitted => {
                self.add_submitted(cx, job, tasks);
                cx.records.counters_mut(Key(())).submitted += u64::from(tasks);
            }
            ChangeKind::Started => {
                let Some(run) = job.run.clone() else { return };
                self.add_running(cx, &run);
                if self.watches_minutes(cx) {
                    self.arm_period(cx);
                }
                let counters = cx.records.counters_mut(Key(()));
                counters.started += 1;
                counters.backfilled += u64::from(run.scheduler == Scheduler::Backfill);
            }
            ChangeKind::Shrunk { old_run, .. } => {
                let Some(run) = job.run.clone() else { return };
                self.remove_running(cx, old_run);
                self.add_running(cx, &run);
            }
            ChangeKind::Updated { old_record } => {
                self.remove_submitted(cx, old_record, tasks);
                self.add_submitted(cx, job, tasks);
            }
            ChangeKind::Ended { requeue, .. } => {
                if change.old_state.is_active()
                    && let Some(run) = job.run.clone()
                {
                    self.remove_running(cx, &run);
                }
                if !requeue {
                    self.count_outcome(cx, change.job, tasks);
                }
            }
            ChangeKind::Requeued { old_record } => self.keep_row(cx, old_record.clone()),
            ChangeKind::Revived { old_record } => {
                self.add_submitted(cx, job, tasks);
                self.keep_row(cx, old_record.clone());
            }
            ChangeKind::Suspended
            | ChangeKind::Resumed
            | ChangeKind::GraceBegan
            | ChangeKind::Cleaned => {}
        }
    }

    /// Charges running jobs, decays usage and works out fair share, for the periods that have ended.
    pub fn catch_up(&mut self, cx: &mut Cx) {
        let now = cx.now;
        if now >= cx.records.ledger.next_period(&cx.settings.priority) {
            cx.records
                .with_ledger(Key(()), |ledger, records| ledger.catch_up(records, now));
        }
    }

    /// The same at once, and the next period is counted from now.
    pub fn recalculate(&mut self, cx: &mut Cx) {
        let now = cx.now;
        cx.records
            .with_ledger(Key(()), |ledger, records| ledger.settle_now(records, now));
    }

    /// Whether what is charged at the end of a period may let a job start, or end one.
    pub fn watches_minutes(&self, cx: &Cx) -> bool {
        cx.settings.enforce.limits
            && cx.settings.priority.multifactor
            && cx.records.accounts.limits_minutes()
    }

    /// Has the end of this period acted on, if it can change a priority or what a limit allows.
    pub fn arm_period(&self, cx: &mut Cx) {
        if cx.settings.priority.changes_with_time() || self.watches_minutes(cx) {
            let next = cx.records.ledger.next_period(&cx.settings.priority);
            cx.timers.arm_retry(ControllerTimer::Priorities, next);
        }
    }

    pub fn usage(&self) -> &Usage {
        &self.usage
    }

    fn add_submitted(&mut self, cx: &Cx, job: &Job, tasks: u32) {
        if cx.settings.enforce.limits {
            self.usage.add_submitted(&cx.records, job, tasks);
        }
    }

    pub fn remove_submitted(&mut self, cx: &Cx, job: &Job, tasks: u32) {
        if cx.settings.enforce.limits {
            self.usage.remove_submitted(&cx.records, job, tasks);
        }
    }

    fn add_running(&mut self, cx: &mut Cx, run: &Run) {
        for request in &run.terms.licenses {
            cx.records.licenses_mut(Key(()))[request.id].used += request.count;
        }
        if cx.settings.enforce.limits {
            self.usage.add_running(&cx.records, run);
        }
    }

    fn remove_running(&mut self, cx: &mut Cx, run: &Run) {
        if cx.records.tracks_usage() {
            let now = cx.now;
            cx.records.with_ledger(Key(()), |ledger, records| {
                ledger.charge_until(run, records, now)
            });
        }
        for request in &run.terms.licenses {
            cx.records.licenses_mut(Key(()))[request.id].used -= request.count;
        }
        if cx.settings.enforce.limits {
            self.usage.remove_running(&cx.records, run);
        }
    }

    fn count_outcome(&mut self, cx: &mut Cx, id: JobId, tasks: u32) {
        let job = &cx.records.jobs[id];
        let state = job.state;
        self.remove_submitted(cx, job, tasks);
        let counters = cx.records.counters_mut(Key(()));
        // `sdiag` counts as failed only what the cluster itself has failed.
        let counter = match state {
            JobState::Cancelled => &mut counters.cancelled,
            JobState::NodeFail => &mut counters.failed,
            _ => &mut counters.completed,
        };
        *counter += u64::from(tasks);
    }

    pub fn count_main_pass(&mut self, cx: &mut Cx) {
        cx.records.counters_mut(Key(())).main_passes += 1;
    }

    pub fn count_backfill_pass(&mut self, cx: &mut Cx) {
        cx.records.counters_mut(Key(())).backfill_passes += 1;
    }

    /// Keeps the record of a run that the table of jobs no longer has.
    pub fn keep_row(&mut self, cx: &mut Cx, record: Box<Job>) {
        if let Some(history) = cx.records.history_mut(Key(())) {
            history.insert(record.run_id(), record);
        }
    }

    /// A requeued job's steps go on ending after its row was kept.
    pub fn update_steps_of_row(&mut self, cx: &mut Cx, run: RunId) {
        if !cx
            .records
            .history
            .as_ref()
            .is_some_and(|history| history.contains_key(&run))
        {
            return;
        }
        let steps = cx.records.jobs[run.job].steps.clone();
        if let Some(row) = cx
            .records
            .history_mut(Key(()))
            .and_then(|it| it.get_mut(&run))
        {
            row.steps = steps;
        }
    }

    /// Anybody who submits a job has an association, if nobody made one for them.
    pub fn add_user_if_new(&mut self, cx: &mut Cx, user: &str) {
        if cx.records.accounts.association(user, None).is_some() {
            return;
        }
        cx.records.accounts_mut(Key(())).enrol(user);
        if cx.records.tracks_usage() {
            cx.records.with_ledger(Key(()), |ledger, records| {
                ledger.welcome(user, &records.accounts, &records.config.settings.priority);
            });
        }
    }

    pub fn change_accounts(
        &mut self,
        cx: &mut Cx,
        user: &User,
        change: &AccountChange,
    ) -> Result<(), SlurmError> {
        let (after, applied) = cx
            .records
            .accounts_after(user, change)
            .map_err(|error| error.refusal(cx.outbox.config()))?;
        *cx.records.accounts_mut(Key(())) = after;
        if let Applied::ResetUsage(associations, qos) = applied {
            cx.records.with_ledger(Key(()), |ledger, records| {
                for id in associations {
                    ledger.reset(id, &records.accounts);
                }
                for name in qos {
                    ledger.reset_qos(&name);
                }
            });
        }
        // A job now counts under the accounts that are above its association now.
        if cx.settings.enforce.limits {
            self.usage = Usage::of(&cx.records);
        }
        Ok(())
    }

    /// After a change to accounts or partitions.
    pub fn note_new_rules(&mut self, records: &Records) {
        self.may_have_drifted |= self.usage != Self::rebuild(records).usage;
    }
}
