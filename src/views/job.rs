//! A job as `squeue` and `scontrol` see it: who it is, and what it was submitted with.
//!
//! The other `job_*` files add its state, times, resources and files.

use super::Snapshot;
use crate::base::{Bits, Exit, JobId, User};
use crate::records::{Dependencies, Job, JobState, Reason, Run, Scheduler};
use crate::release::rules;

/// Slurm's number for "not set", which some fields print as it is.
pub const NO_VALUE: u32 = 4_294_967_294;

#[derive(Clone, Copy)]
pub struct JobInfo<'a> {
    pub(super) snapshot: &'a Snapshot<'a>,
    pub(super) record: &'a Job,
}

impl<'a> JobInfo<'a> {
    pub(super) fn new(snapshot: &'a Snapshot<'a>, record: &'a Job) -> Self {
        Self { snapshot, record }
    }

    /// Its allocation, unless it waits for a new one and has left the old.
    pub(super) fn run(self) -> Option<&'a Run> {
        if self.record.state == JobState::Pending && !self.record.is_completing() {
            return None;
        }
        self.record.run.as_deref()
    }

    /// Its raw id, which each task of an array has for itself.
    pub fn id(self) -> JobId {
        self.record.id
    }

    /// An identifier in the form of Slurm's. It is made of the job's id and run, since Slurm's own
    /// is random.
    pub fn sluid(self) -> String {
        format!("s{:05X}{:08X}", self.record.restarts, self.record.id.0)
    }

    pub fn array_job_id(self) -> Option<JobId> {
        self.record.array.map(|array| array.id)
    }

    /// The id by which users know it: its array's, or else its own.
    pub fn array_or_job_id(self) -> JobId {
        self.array_job_id().unwrap_or(self.id())
    }

    pub fn array_task_id(self) -> Option<u32> {
        self.record.array?.index
    }

    /// The tasks that this record stands for, if it is that of an array's pending ones.
    pub fn array_pending_tasks(self) -> Option<&'a Bits> {
        if !self.record.is_pending_array() {
            return None;
        }
        Some(&self.snapshot.records.arrays.get(&self.id())?.pending)
    }

    /// The `%N` of its array.
    pub fn array_throttle(self) -> Option<u32> {
        self.snapshot
            .records
            .arrays
            .get(&self.array_job_id()?)?
            .throttle
    }

    pub fn name(self) -> &'a str {
        &self.record.terms.name
    }

    pub fn user(self) -> &'a User {
        &self.record.spec.user
    }

    /// Empty where it has none.
    pub fn account(self) -> &'a str {
        &self.record.terms.account
    }

    pub fn association_id(self) -> usize {
        let accounts = &self.snapshot.records.accounts;
        accounts.association_id(&self.user().name, self.account())
    }

    /// Empty where it has none.
    pub fn qos(self) -> &'a str {
        &self.record.terms.qos
    }

    pub fn qos_id(self) -> usize {
        self.snapshot.records.accounts.qos_id(self.qos())
    }

    pub fn requested_qos(self) -> Option<&'a str> {
        self.record.spec.options.qos.as_deref()
    }

    pub fn reservation(self) -> Option<&'a str> {
        self.record.terms.reservation.as_deref()
    }

    pub fn requested_reservation(self) -> Option<&'a str> {
        self.record.spec.options.reservation.as_deref()
    }

    pub fn comment(self) -> Option<&'a str> {
        self.record.terms.comment.as_deref()
    }

    pub fn wckey(self) -> Option<&'a str> {
        self.record.spec.options.wckey.as_deref()
    }

    /// `--constraint`, or `--prefer` if that is what it got.
    pub fn features(self) -> Option<&'a str> {
        match &self.record.run {
            Some(run) if run.is_preferred => self.prefer(),
            _ => self.record.terms.constraint.as_deref(),
        }
    }

    pub fn prefer(self) -> Option<&'a str> {
        self.record.terms.prefer.as_deref()
    }

    pub fn dependency(self) -> &'a Dependencies {
        &self.record.dependencies
    }

    /// `--kill-on-invalid-dep`, if that was given.
    pub fn kill_on_invalid_dependency(self) -> Option<bool> {
        self.record.spec.options.kill_on_invalid_dependency
    }

    /// Zero means held.
    pub fn priority(self) -> u32 {
        self.record.priority
    }

    pub fn nice(self) -> i64 {
        self.record.terms.nice
    }

    pub fn reason(self) -> &'a Reason {
        &self.record.reason
    }

    /// What started it.
    pub fn scheduler(self) -> Option<Scheduler> {
        self.run().map(|run| run.scheduler)
    }

    /// Slurm sets the flag of a job without a script too, though that cannot be requeued.
    pub fn requeue(self) -> bool {
        self.record.terms.requeue || (!self.is_batch() && self.snapshot.config.settings.job_requeue)
    }

    pub fn restart_count(self) -> u32 {
        self.record.restarts
    }

    pub fn exit_code(self) -> Exit {
        self.record.exit
    }

    /// The worst exit of its steps.
    pub fn derived_exit_code(self) -> Exit {
        self.record.derived_exit
    }

    pub fn is_batch(self) -> bool {
        self.record.is_batch()
    }

    /// The host that it was submitted from.
    pub fn alloc_node(self) -> &'a str {
        &self.record.spec.submit_host
    }

    /// The process that submitted it, in place of that one's session.
    pub fn alloc_sid(self) -> u32 {
        self.record.spec.submit_pid
    }

    pub fn submit_line(self) -> &'a str {
        &self.record.spec.submit_line
    }

    /// Its script's path, with the arguments in the releases that show them. Empty if it has none.
    pub fn command(self) -> Vec<&'a str> {
        let spec = &self.record.spec;
        let Some(script) = &spec.command else {
            return Vec::new();
        };
        let mut words = vec![script.as_str()];
        if self.snapshot.has(rules::COMMAND_HAS_ARGUMENTS) {
            words.extend(spec.arguments.iter().map(String::as_str));
        }
        words
    }

    /// `--mail-type`, as it was typed.
    pub fn mail_type(self) -> Option<&'a str> {
        self.record.spec.options.mail_type.as_deref()
    }

    pub fn mail_user(self) -> &'a str {
        self.record
            .spec
            .options
            .mail_user
            .as_ref()
            .unwrap_or(&self.user().name)
    }
}
