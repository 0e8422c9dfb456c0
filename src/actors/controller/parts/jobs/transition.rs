//! The state machine of a job. Nothing else assigns `Job::state`.

use std::sync::Arc;
use std::time::Duration;

use super::{Cx, Jobs, Key, job_mut};
use crate::base::Time;
use crate::base::units::{Limit, YEAR};
use crate::base::{Exit, JobId, NodeId, Signal};
use crate::config::PreemptType;
use crate::protocol::Cause;
use crate::records::{Array, Job, JobState, Reason, Run, Terms};
use crate::release::rules;
use crate::schedule::preempt;

/// What is to happen to a job.
pub enum Transition<'a> {
    Start(Arc<Run>),
    /// A job that the gang scheduler has suspended can be suspended by hand as well.
    Suspend(SuspendedBy),
    Resume,
    /// It has been preempted, and may run for this long yet.
    BeginGrace(Duration),
    /// It has lost a node, and goes on without it.
    Shrink(NodeId),
    /// `scontrol update`.
    Update {
        terms: Arc<Terms>,
        time_limit: Limit,
    },
    /// An active job is COMPLETING from here on.
    End(&'a Outcome),
    /// Follows an end at once, if the outcome says so.
    Requeue,
    /// `scontrol requeue` of a job that had ended for good.
    Revive,
    /// The last node has reported the end of its run.
    Clean,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SuspendedBy {
    /// `scontrol suspend`, which frees the job's cores for others.
    Hand,
    Gang,
}

pub struct Outcome {
    pub state: JobState,
    pub cause: Cause,
    pub exit: Exit,
    pub reason: Reason,
    pub cancelled_by: Option<u32>,
    /// The job goes back to the queue. With a reason that holds, it is held.
    pub requeue: bool,
}

impl Outcome {
    pub fn new(state: JobState, cause: Cause) -> Self {
        Self {
            state,
            cause,
            exit: Exit::SUCCESS,
            reason: Reason::None,
            cancelled_by: None,
            requeue: false,
        }
    }

    pub fn cancelled(by: Option<u32>) -> Self {
        Self {
            cancelled_by: by,
            ..Self::new(JobState::Cancelled, Cause::Cancelled)
        }
    }
}

/// What has happened to a job, with whatever a part needs that its record no longer says.
pub struct Change {
    pub job: JobId,
    pub kind: ChangeKind,
    pub old_state: JobState,
    pub old_end: Option<Time>,
}

pub enum ChangeKind {
    Submitted,
    Started,
    Suspended,
    Resumed,
    GraceBegan,
    Shrunk { old_run: Arc<Run>, lost: NodeId },
    Updated { old_record: Box<Job> },
    Ended { cause: Cause, requeue: bool },
    Requeued { old_record: Box<Job> },
    Revived { old_record: Box<Job> },
    Cleaned,
}

impl Jobs {
    pub(in super::super) fn add(&mut self, cx: &mut Cx, job: Job, array: Option<Array>) -> Change {
        let change = Change {
            job: job.id,
            kind: ChangeKind::Submitted,
            old_state: job.state,
            old_end: None,
        };
        if let Some(array) = array {
            cx.records.arrays_mut(Key(())).insert(job.id, array);
        }
        cx.records.jobs_mut(Key(())).insert(Box::new(job));
        change
    }

    pub(in super::super) fn apply(
        &mut self,
        cx: &mut Cx,
        id: JobId,
        transition: Transition<'_>,
    ) -> Change {
        let Job {
            state: old_state,
            end: old_end,
            ..
        } = cx.records.jobs[id];
        let kind = match transition {
            Transition::Start(run) => {
                self.active += 1;
                self.update_array(cx, id, |array| array.active += 1);
                start(cx, id, run)
            }
            Transition::Suspend(by) => suspend(cx, id, by),
            Transition::Resume => resume(cx, id),
            Transition::BeginGrace(grace) => begin_grace(cx, id, grace),
            Transition::Shrink(node) => shrink(job_mut(cx, id), node),
            Transition::Update { terms, time_limit } => update(cx, id, terms, time_limit),
            Transition::End(outcome) => {
                self.active -= usize::from(old_state.is_active());
                end(cx, id, outcome)
            }
            Transition::Requeue => ChangeKind::Requeued {
                old_record: begin_next_run(cx, id),
            },
            Transition::Revive => self.revive(cx, id),
            Transition::Clean => {
                self.update_array(cx, id, |array| array.active -= 1);
                drop_earlier_run(job_mut(cx, id));
                ChangeKind::Cleaned
            }
        };
        Change {
            job: id,
            kind,
            old_state,
            old_end,
        }
    }

    fn revive(&mut self, cx: &mut Cx, id: JobId) -> ChangeKind {
        let tasks = cx.records.task_count(&cx.records.jobs[id]);
        let mut old_record = begin_next_run(cx, id);
        if cx.has(rules::REQUEUE_RELABELS_ENDED_RUN) {
            old_record.state = JobState::Requeued;
        }
        if !cx.records.jobs[id].is_completing() {
            self.update_array(cx, id, |array| array.unfinished += tasks);
            drop_earlier_run(job_mut(cx, id));
        }
        ChangeKind::Revived { old_record }
    }
}

fn start(cx: &mut Cx, id: JobId, run: Arc<Run>) -> ChangeKind {
    let Cx { now, settings, .. } = *cx;
    let job = job_mut(cx, id);
    job.state = JobState::Running;
    job.reason = Reason::None;
    job.start = Some(now);
    job.time_limit = run.time_limit;
    job.planned_nodes = Vec::new();
    job.configuring = settings.prolog_slurmctld.is_some();
    job.run = Some(run);
    if settings.preempt.by != PreemptType::None {
        let exempt = preempt::exempt_time(&cx.records.jobs[id], &cx.records);
        job_mut(cx, id).preempt_eligible = Some(now + exempt.unwrap_or_default());
    }
    set_expected_end(cx, id);
    ChangeKind::Started
}

/// A running job ends at its limit, with its reservation, or after its grace time, whichever is first.
fn set_expected_end(cx: &mut Cx, id: JobId) {
    let job = &cx.records.jobs[id];
    let limit = job.time_limit.finite().unwrap_or(YEAR);
    let mut end = job.start.unwrap_or(cx.now) + job.suspended + limit;
    if let Some(reservation) = cx.records.reservation_of(job) {
        end = end.min(reservation.end);
    }
    if let (Some(_), Some(end_of_grace)) = (job.preempt_time, job.end) {
        end = end.min(end_of_grace);
    }
    job_mut(cx, id).end = Some(end);
}

fn suspend(cx: &mut Cx, id: JobId, by: SuspendedBy) -> ChangeKind {
    let now = cx.now;
    let job = job_mut(cx, id);
    job.suspended_by_hand |= by == SuspendedBy::Hand;
    if job.state == JobState::Running {
        job.state = JobState::Suspended;
        job.suspend_time = Some(now);
    }
    ChangeKind::Suspended
}

fn resume(cx: &mut Cx, id: JobId) -> ChangeKind {
    let now = cx.now;
    let job = job_mut(cx, id);
    job.state = JobState::Running;
    job.suspended += now - job.suspend_time.unwrap_or(now);
    job.suspend_time = Some(now);
    job.suspended_by_hand = false;
    set_expected_end(cx, id);
    ChangeKind::Resumed
}

fn begin_grace(cx: &mut Cx, id: JobId, grace: Duration) -> ChangeKind {
    let now = cx.now;
    let job = job_mut(cx, id);
    job.preempt_time = Some(now);
    job.end = Some(now + grace);
    set_expected_end(cx, id);
    ChangeKind::GraceBegan
}

fn shrink(job: &mut Job, lost: NodeId) -> ChangeKind {
    let old_run = job.run.take().expect("a job on a node has a run");
    job.run = Some(Arc::new(old_run.without(lost)));
    ChangeKind::Shrunk { old_run, lost }
}

fn update(cx: &mut Cx, id: JobId, terms: Arc<Terms>, time_limit: Limit) -> ChangeKind {
    let job = job_mut(cx, id);
    let old_record = Box::new(job.clone());
    job.terms = terms;
    job.time_limit = time_limit;
    if job.state == JobState::Running {
        set_expected_end(cx, id);
    }
    ChangeKind::Updated { old_record }
}

fn end(cx: &mut Cx, id: JobId, outcome: &Outcome) -> ChangeKind {
    let now = cx.now;
    let is_failure_of_node =
        outcome.state == JobState::NodeFail && cx.has(rules::NODE_FAILURE_EXITS_ONE);
    let job = job_mut(cx, id);
    if job.state.is_active() {
        job.completing = job.nodes().into();
    } else {
        job.start = Some(now);
    }
    if job.state == JobState::Suspended {
        job.suspended += now - job.suspend_time.unwrap_or(now);
    }
    job.state = outcome.state;
    job.end = Some(now);
    job.configuring = false;
    job.cancelled_by = outcome.cancelled_by;
    job.waiting_steps.clear();
    if outcome.reason != Reason::None {
        job.reason = outcome.reason.clone();
    }
    if outcome.state == JobState::Preempted && !outcome.requeue {
        job.preempt_time.get_or_insert(now);
    }
    if is_failure_of_node {
        // The controller stores a 1, which `scontrol` reads as a wait status and `sacct` as a code.
        job.exit = Exit::Signal(Signal(1));
        job.accounted_exit = Exit::Code(1);
    } else {
        job.exit = outcome.exit;
        job.accounted_exit = outcome.exit;
    }
    ChangeKind::Ended {
        cause: outcome.cause,
        requeue: outcome.requeue,
    }
}

/// Makes the job pending again, and gives back the record of the run that has ended.
fn begin_next_run(cx: &mut Cx, id: JobId) -> Box<Job> {
    let Cx { now, settings, .. } = *cx;
    let job = job_mut(cx, id);
    let mut terms = job.terms.clone();
    if job.run.as_ref().is_some_and(|run| run.is_drawn_in) {
        Arc::make_mut(&mut terms).reservation = None;
    }
    let next = Job {
        restarts: job.restarts + 1,
        work: job.work,
        deadline: job.deadline,
        array: job.array,
        priority: job.priority,
        priority_is_fixed: job.priority_is_fixed,
        hold: job.hold.clone(),
        time_limit: job.terms.time_limit.unwrap_or(job.time_limit),
        begin: Some(now + settings.timers.requeue_delay),
        // The last run stays with the job until its nodes have reported.
        completing: std::mem::take(&mut job.completing),
        run: job.run.clone(),
        steps: job.steps.clone(),
        ..Job::new(id, job.spec.clone(), terms, now)
    };
    Box::new(std::mem::replace(job, next))
}

/// A requeued job has no more use for the run before.
fn drop_earlier_run(job: &mut Job) {
    if job.last_run() != Some(job.run_id()) {
        job.run = None;
        job.steps = Vec::new();
    }
}
