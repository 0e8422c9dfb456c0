//! Changes to a job's record that leave its state as it is.

use std::sync::Arc;

use super::{Cx, Jobs, Key, job_mut};
use crate::base::{JobId, NodeId, Time};
use crate::protocol::event::JobEvent;
use crate::records::{Dependencies, Job, JobState, Reason};
use crate::schedule::{Plan, priority};

impl Jobs {
    /// Says why a job is pending. A job in any other state keeps its reason.
    pub fn set_reason(&mut self, cx: &mut Cx, id: JobId, reason: Reason) {
        let job = job_mut(cx, id);
        if job.reason == reason || job.state != JobState::Pending {
            return;
        }
        let old = std::mem::replace(&mut job.reason, reason.clone());
        if reason.is_hold() {
            cx.emit(JobEvent::Held { job: id, reason });
        } else if old.is_hold() {
            cx.emit(JobEvent::Released { job: id });
        }
    }

    /// A job that is requeued by hand shows why it ended until a scheduler has looked at it.
    pub fn show_old_reason(&mut self, cx: &mut Cx, id: JobId, reason: Reason) {
        job_mut(cx, id).reason = reason;
    }

    /// A job that is running goes on, and waits only if it is requeued.
    pub fn hold(&mut self, cx: &mut Cx, id: JobId, reason: Reason) {
        let job = job_mut(cx, id);
        job.priority = 0;
        job.hold = Some(reason.clone());
        if job.state != JobState::Pending {
            job.reason = reason;
            return;
        }
        job.start = None;
        job.eligible = None;
        job.planned_nodes = Vec::new();
        self.set_reason(cx, id, reason);
    }

    pub fn release(&mut self, cx: &mut Cx, id: JobId) {
        job_mut(cx, id).priority_is_fixed = false;
        let priority = self.fresh_priority(cx, &cx.records.jobs[id].clone());
        self.set_reason(cx, id, Reason::None);
        let job = job_mut(cx, id);
        job.priority = priority;
        job.hold = None;
        job.reason = Reason::None;
    }

    /// The priority of a job that is submitted or released now.
    pub fn fresh_priority(&mut self, cx: &mut Cx, job: &Job) -> u32 {
        if let Some(priority) =
            priority::multifactor(job, job.terms.first_class(), &cx.records, cx.now)
        {
            return priority;
        }
        let sequence = cx.records.sequence_mut(Key(()));
        sequence.priorities_given += 1;
        priority::basic(sequence.priorities_given, job.terms.nice)
    }

    /// Works out a multifactor priority again.
    pub fn refresh_priority(&mut self, cx: &mut Cx, id: JobId) {
        let job = &cx.records.jobs[id];
        if !job.is_held()
            && let Some(priority) =
                priority::multifactor(job, job.terms.first_class(), &cx.records, cx.now)
        {
            job_mut(cx, id).priority = priority;
        }
    }

    /// A priority that is set by hand also ends a hold.
    pub fn fix_priority(&mut self, cx: &mut Cx, id: JobId, priority: u32) {
        let job = job_mut(cx, id);
        job.priority = priority;
        job.priority_is_fixed = true;
        job.hold = None;
    }

    pub fn renice(&mut self, cx: &mut Cx, id: JobId, old_nice: i64) {
        let job = job_mut(cx, id);
        if !job.is_held() && !job.priority_is_fixed {
            job.priority = priority::reniced(job.priority, old_nice, job.terms.nice);
        }
    }

    pub fn set_begin(&mut self, cx: &mut Cx, id: JobId, begin: Time) {
        let job = job_mut(cx, id);
        job.begin = Some(begin);
        job.eligible = None;
    }

    pub fn set_dependencies(&mut self, cx: &mut Cx, id: JobId, dependencies: Dependencies) {
        job_mut(cx, id).dependencies = dependencies;
    }

    pub fn set_reservation(&mut self, cx: &mut Cx, id: JobId, name: Option<String>) {
        Arc::make_mut(&mut job_mut(cx, id).terms).reservation = name;
    }

    pub fn note_eligible(&mut self, cx: &mut Cx, id: JobId) {
        let now = cx.now;
        job_mut(cx, id).eligible.get_or_insert(now);
    }

    pub fn grant_accrual(&mut self, cx: &mut Cx, id: JobId) {
        job_mut(cx, id).accrual_granted = Some(cx.now);
    }

    pub fn note_considered(&mut self, cx: &mut Cx, id: JobId) {
        job_mut(cx, id).last_considered = cx.now;
    }

    /// What `squeue --start` shows.
    pub fn note_plan(&mut self, cx: &mut Cx, id: JobId, plan: Plan) {
        let job = job_mut(cx, id);
        job.start = Some(plan.start);
        job.planned_nodes = plan.nodes;
    }

    pub fn note_configured(&mut self, cx: &mut Cx, id: JobId) {
        job_mut(cx, id).configuring = false;
    }

    pub fn note_stopped(&mut self, cx: &mut Cx, id: JobId) {
        job_mut(cx, id).stopped = true;
    }

    pub fn note_continued(&mut self, cx: &mut Cx, id: JobId) {
        job_mut(cx, id).stopped = false;
    }

    pub fn note_warned(&mut self, cx: &mut Cx, id: JobId) {
        job_mut(cx, id).warned = true;
    }

    /// A node has finished with a job that is completing.
    pub fn note_reported(&mut self, cx: &mut Cx, id: JobId, node: NodeId) {
        let completing = &mut job_mut(cx, id).completing;
        if let Ok(at) = completing.binary_search(&node) {
            completing.remove(at);
        }
    }
}
