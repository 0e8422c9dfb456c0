//! Taking nodes out of service, and what that does to their jobs.

use super::Slurmctld;
use super::ending::Outcome;
use crate::base::{Exit, JobId, NodeId, RunId, Signal, User};
use crate::protocol::event::{JobEvent, NodeChange};
use crate::protocol::{Cause, JobMessage, NodeMessage};
use crate::records::{JobState, NodeReason, Reason, Run};
use crate::release::rules;

impl Slurmctld<'_> {
    /// `by` is who did it by hand.
    pub(super) fn drain_node(&mut self, node: NodeId, reason: &str, by: Option<&User>) {
        let record = &mut self.records.nodes[node.index()];
        if std::mem::replace(&mut record.drain, true) && by.is_none() {
            return;
        }
        let change = if record.jobs.is_empty() && record.completing == 0 {
            NodeChange::Drained
        } else {
            NodeChange::Draining
        };
        self.node_changed(node, change, Some(reason), by);
    }

    /// Ends or requeues the node's jobs, and counts as its report for those that are completing.
    pub(super) fn set_node_down(&mut self, node: NodeId, reason: &str, by: Option<&User>) {
        self.records.nodes[node.index()].down = true;
        self.node_changed(node, NodeChange::Down, Some(reason), by);
        self.fail_jobs_on(node);
        let completing = self
            .state
            .completing
            .keys()
            .filter_map(|&id| self.records.jobs[id].last_run());
        completing
            .collect::<Vec<_>>()
            .into_iter()
            .for_each(|run| self.presume_reported(run, node));
    }

    pub(super) fn resume_node(&mut self, node: NodeId, by: Option<&User>) {
        let record = &mut self.records.nodes[node.index()];
        (record.down, record.drain, record.future, record.reason) = (false, false, false, None);
        self.node_changed(node, NodeChange::Resumed, None, by);
    }

    pub(super) fn set_responding(&mut self, node: NodeId, responding: bool) {
        if std::mem::replace(
            &mut self.records.nodes[node.index()].not_responding,
            !responding,
        ) == responding
        {
            self.node_changed(
                node,
                if responding {
                    NodeChange::Responding
                } else {
                    NodeChange::NotResponding
                },
                None,
                None,
            );
        }
    }

    fn node_changed(
        &mut self,
        node: NodeId,
        change: NodeChange,
        reason: Option<&str>,
        by: Option<&User>,
    ) {
        reason
            .into_iter()
            .for_each(|reason| self.set_node_reason(node, reason, by));
        self.reindex(node);
        self.emit(JobEvent::NodeChanged {
            node,
            change,
            reason: reason.map(String::from),
            by_hand: by.is_some(),
        });
        self.schedule_now();
    }

    pub(super) fn set_node_reason(&mut self, node: NodeId, text: &str, by: Option<&User>) {
        let user = by.map_or("root", |user| &user.name).into();
        self.records.nodes[node.index()].reason = Some(Box::new(NodeReason {
            text: text.into(),
            user,
            time: self.now,
        }));
    }

    /// The node has lost its jobs. Each is requeued, ended or, with `--no-kill`, shrunk.
    pub(super) fn fail_jobs_on(&mut self, node: NodeId) {
        for id in self.records.node(node).jobs.clone() {
            let job = &self.records.jobs[id];
            if job.spec.options.no_kill && job.nodes().first() != Some(&node) {
                self.shrink(id, node);
            } else {
                let outcome = Outcome::new(JobState::NodeFail, Cause::NodeFailure(node));
                self.end_job(
                    id,
                    Outcome {
                        reason: Reason::NodeDown,
                        requeue: job.terms.requeue,
                        ..outcome
                    },
                );
            }
        }
    }

    fn shrink(&mut self, id: JobId, node: NodeId) {
        let Some(whole) = self.records.jobs[id].run.clone() else {
            return;
        };
        let kept = self.records.jobs[id]
            .holdings()
            .filter(|(own, _)| *own != node);
        let (nodes, shares): (_, Vec<_>) = kept.map(|(own, share)| (own, share.clone())).unzip();
        let (run, rest) = (
            whole.id,
            Run {
                nodes,
                shares: shares.into(),
                ..Run::clone(&whole)
            },
        );
        self.count_running(&whole, -1);
        self.count_running(&rest, 1);
        self.records.jobs[id].run = Some(rest.into());
        self.records.nodes[node.index()]
            .jobs
            .retain(|job| *job != id);
        self.reindex(node);
        self.emit(JobEvent::Shrunk { run, node });
        self.outbox.to_job(run, JobMessage::NodeLost(node));
        self.outbox.to_node(
            node,
            NodeMessage::Terminate {
                run,
                cause: Cause::NodeFailure(node),
            },
        );
    }

    pub(super) fn on_prolog_failed(&mut self, run: RunId, node: NodeId) {
        let Some(id) = self.active_job(run) else {
            return;
        };
        self.emit(JobEvent::PrologFailed { run, node });
        self.drain_node(node, "Prolog error", None);
        let (job, cause) = (&self.records.jobs[id], Cause::PrologFailure(node));
        let exit = if self.has(rules::PROLOG_FAILURE_HAS_EXIT_CODE) {
            Exit::Signal(Signal(54))
        } else {
            Exit::SUCCESS
        };
        let outcome = if job.terms.requeue {
            let reason = if self.settings.scheduler.nohold_on_prolog_fail {
                Reason::JobLaunchFailure
            } else {
                Reason::LaunchFailedHeld
            };
            Outcome {
                exit,
                reason,
                requeue: true,
                ..Outcome::new(JobState::Requeued, cause)
            }
        } else {
            Outcome::new(JobState::Cancelled, cause)
        };
        self.end_job(id, outcome);
    }
}
