//! Why a job does not move on, and why a node is not free.

use itertools::Itertools;

use super::view::{View, name, out_of_service};
use super::{Explanation, HOLDERS, Holder, RuleNote, between};
use crate::base::span::Span;
use crate::base::{NodeId, Time};
use crate::records::{Job, JobState, Records};
use crate::release::rules;

pub(super) fn of_job(records: &Records, now: Time, job: &Job) -> Explanation {
    let view = View { records, now };
    let explanation = if job.is_completing() {
        view.completing(job)
    } else {
        match job.state {
            JobState::Pending => view.pending(job),
            JobState::Suspended => view.suspended(job),
            JobState::Running => view.running(job),
            state => Explanation::found(format!(
                "has ended {}, with exit code {}",
                state.name(),
                job.exit
            )),
        }
    };
    Explanation {
        subject: name(job),
        ..explanation
    }
}

/// The node, and then the jobs that are completing on it.
pub(super) fn of_node(records: &Records, now: Time, node: NodeId) -> Vec<Explanation> {
    let view = View { records, now };
    let completing = records.jobs.select(|job| job.completing.contains(&node));
    let jobs = view.jobs_on(&[node]);
    let finding = if let Some(trouble) = out_of_service(records.node(node)) {
        format!("is {trouble}")
    } else if !completing.is_empty() {
        "is COMPLETING, and starts no job until it has reported the end of those below".into()
    } else if !jobs.is_empty() {
        "is in use".into()
    } else {
        "is idle".into()
    };
    let subject = format!("node {}", records.config.node(node).name);
    let holders = jobs
        .into_iter()
        .map(|job| view.holder(job, |held| held == node));
    let mut all = vec![Explanation::new(subject, finding).with_holders(holders)];
    for job in completing.into_iter().take(HOLDERS) {
        all.push(of_job(records, now, job));
    }
    all
}

impl View<'_> {
    fn running(&self, job: &Job) -> Explanation {
        if job.configuring {
            return Explanation::found("is CONFIGURING: it waits for PrologSlurmctld to end");
        }
        let open = job.steps.iter().filter(|record| record.end.is_none());
        let open = open
            .take(HOLDERS)
            .map(|record| format!("{}.{}", job.id, record.step.id))
            .join(", ");
        let steps = if !open.is_empty() {
            format!("it ends when its steps do: {open}")
        } else if job.is_batch() {
            "its script has not started: the prolog of its nodes has not ended".into()
        } else {
            "it has no steps".into()
        };
        let limit = match (job.end, job.time_limit.finite()) {
            (Some(end), Some(_)) => format!("its time is up at {}", self.in_future(end)),
            _ => "it has no time limit".into(),
        };
        let ran = Span::from_secs(job.elapsed(self.now));
        let nodes = self.records.config.hostlist(job.nodes());
        Explanation::found(format!(
            "has run for {ran} on {nodes}, and waits for nothing from Slurm"
        ))
        .with_notes([steps, limit])
        .with_notes(self.troubles(job.nodes()))
    }

    fn suspended(&self, job: &Job) -> Explanation {
        let since = between(job.suspend_time.unwrap_or(self.now), self.now);
        if job.suspended_by_hand {
            return Explanation::found(format!(
                "was suspended by hand {since} ago, and stays so until `scontrol resume`"
            ));
        }
        let mut others = self.jobs_on(job.nodes());
        others.retain(|other| other.state == JobState::Running && share_a_core(job, other));
        let tier = |job: &Job| self.records.partitions[job.partition()].priority_tier;
        let why = match others.iter().map(|other| tier(other)).max() {
            Some(higher) if higher > tier(job) => {
                format!(
                    "its cores went to a partition with PriorityTier={higher}, above its own {}",
                    tier(job)
                )
            }
            Some(_) if others.iter().any(|other| other.terms.qos != job.terms.qos) => {
                "it shares its cores with a job of another QOS".into()
            }
            _ => "it takes turns on its cores with other jobs, one SchedulerTimeSlice each".into(),
        };
        let is_shared = |node| job.share_on(node).is_some();
        Explanation::found(format!(
            "has been suspended by gang scheduling for {since}: {why}"
        ))
        .with_holders(others.iter().map(|other| self.holder(other, is_shared)))
    }

    fn completing(&self, job: &Job) -> Explanation {
        let since = match job.end {
            Some(end) => format!(" for {}", between(end, self.now)),
            None => String::new(),
        };
        let nodes = self.records.config.hostlist(&job.completing);
        let mut silent = Vec::new();
        for record in job.steps.iter().filter(|record| record.exit.is_none()) {
            let step = &record.step;
            let holds = self.nodes(step.nodes().filter(|node| job.completing.contains(node)));
            if !holds.is_empty() {
                let who = format!(
                    "step {}.{}, which has not reported its end",
                    job.id, step.id
                );
                silent.push(Holder { who, holds });
            }
        }
        let mut explanation = Explanation::found(format!(
            "has been COMPLETING{since}: {nodes} must first report that its steps and epilog \
             have ended"
        ))
        .with_holders(silent);
        let release = self.records.config.release;
        if explanation.holders.is_empty() {
            let note = "every step has ended, so the epilog is still running, or its report has \
                        not arrived";
            explanation.notes.push(note.into());
        } else if release.has(rules::CANCELLED_STEP_NEVER_GIVES_UP) {
            explanation
                .rules
                .push(RuleNote::new(rules::CANCELLED_STEP_NEVER_GIVES_UP, release));
        }
        let effect = format!("no job starts on {nodes} until then, or until the node is set DOWN");
        explanation
            .with_notes(self.troubles(&job.completing))
            .with_notes([effect])
    }
}

fn share_a_core(job: &Job, other: &Job) -> bool {
    job.holdings().any(|(node, ours)| {
        let theirs = other.share_on(node);
        theirs.is_some_and(|theirs| theirs.held.cores.intersects(&ours.held.cores))
    })
}
