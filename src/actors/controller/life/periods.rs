//! What follows from the end of a `PriorityCalcPeriod`, once its usage has been charged.

use super::super::parts::{Cx, Parts};
use super::pending::pending_jobs;
use super::time_limits;
use crate::records::JobState;
use crate::schedule::limits::Subject;

pub fn on_period(parts: &mut Parts, cx: &mut Cx) {
    let front = parts.scheduler.queue().front();
    for id in pending_jobs(cx) {
        parts.jobs.refresh_priority(cx, id);
        parts.scheduler.reorder(cx, id);
    }
    let watches_minutes = parts.accounting.watches_minutes(cx);
    if watches_minutes || parts.scheduler.queue().front() != front {
        parts.scheduler.run_now(cx);
    }
    if watches_minutes && !cx.settings.enforce.safe {
        end_jobs_over_budget(parts, cx);
    }
    parts.accounting.arm_period(cx);
}

/// Without `safe`, a job starts while any of a `GrpTRESMins` is left, and times out when none is.
fn end_jobs_over_budget(parts: &mut Parts, cx: &mut Cx) {
    let over = cx.records.jobs.select_ids(|job| {
        job.state == JobState::Running
            && job
                .run
                .as_ref()
                .is_some_and(|run| Subject::running(run).has_spent_budget(&cx.records))
    });
    for id in over {
        time_limits::time_out(parts, cx, id);
    }
}
