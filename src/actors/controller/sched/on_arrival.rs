//! What is decided while a command waits for the answer to its submission.

use super::super::parts::{Cx, Parts};
use super::attempt;
use super::backfill;
use super::reach::Closed;
use crate::base::{Errno, JobId};
use crate::protocol::{Answer, Reply};
use crate::records::{Class, Job, Reason, Scheduler};
use crate::schedule::Plan;
use crate::select::{Base, Scope};

/// `srun` and `salloc` start at once if nothing is ahead of them.
pub fn try_on_arrival(parts: &mut Parts, cx: &mut Cx, id: JobId) {
    for entry in parts.scheduler.queue().entries_of(id).to_vec() {
        let result = if parts.scheduler.queue().is_first_in_its_partition(&entry) {
            attempt::attempt(parts, cx, &entry, &Closed::default(), Scheduler::Submit)
        } else {
            Err(attempt::unavailable_nodes(parts, cx, &entry).unwrap_or(Reason::Priority))
        };
        match result {
            Ok(()) => return,
            Err(reason) => parts.jobs.set_reason(cx, id, reason),
        }
    }
    parts.scheduler.run_after_submission(cx);
}

/// `--test-only`: when and where a job would start if no other were pending.
pub fn predict(parts: &mut Parts, cx: &Cx, job: &Job) -> Answer {
    let pool = parts.nodes.pool_mut();
    let mut planner = backfill::new_planner(cx);
    let mut best: Option<(Plan, &Class)> = None;
    for class in &job.terms.classes {
        let candidate = backfill::candidate(job, class, &cx.records);
        let Some(mut plan) = planner.earliest(candidate, pool, parts.deadlines.ends(), &cx.records)
        else {
            continue;
        };
        plan.start = plan.start.max(job.begin.unwrap_or(plan.start));
        if best
            .as_ref()
            .is_none_or(|(best, _)| plan.start < best.start)
        {
            best = Some((plan, class));
        }
    }
    let (plan, class) = best.ok_or(Errno::RequestedNodeConfigUnavailable)?;
    let only = plan.nodes.iter().copied().collect();
    let cpus = match pool.place(
        class,
        &Scope {
            only: Some(&only),
            ..Scope::of(Base::Configured)
        },
    ) {
        Some(placement) => placement.shares.iter().map(|share| share.cpus).sum(),
        None => job.demand().min_cpus,
    };
    Ok(Reply::WouldStart {
        job: job.id,
        time: plan.start,
        cpus,
        nodes: plan.nodes,
        partition: cx.records.partitions[class.partition].name.clone(),
    })
}
