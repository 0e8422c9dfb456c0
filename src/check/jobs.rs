//! The states through which a job may pass.

use std::sync::Arc;

use smallvec::SmallVec;

use super::steps::Row;
use super::{Checker, name, require};
use crate::base::{Exit, JobId, NodeId, RunId, Time};
use crate::protocol::Cause;
use crate::protocol::event::{Ending, JobEvent, NodeChange};
use crate::records::{JobState, Overlap, Run};

/// A pending job, or the pending tasks of an array.
pub(super) struct Queued {
    tasks: u32,
    restarts: u32,
}

pub(super) struct Running {
    pub run: Arc<Run>,
    pub phase: Phase,
    /// The steps that have yet to leave the ledger or to be recorded.
    pub steps: SmallVec<[Row; 3]>,
}

#[derive(PartialEq, Eq)]
pub(super) enum Phase {
    Running,
    Suspended,
    /// `nodes` have yet to report, in ascending order.
    Completing {
        since: Time,
        nodes: SmallVec<[NodeId; 4]>,
    },
}

impl Checker {
    pub(super) fn on_job_event(&mut self, event: &JobEvent) {
        match *event {
            JobEvent::Submitted { job, tasks, .. } => {
                self.enqueue(job, Queued { tasks, restarts: 0 })
            }
            JobEvent::Revived { run, tasks, .. } => self.enqueue(
                run.job,
                Queued {
                    tasks,
                    restarts: run.restarts,
                },
            ),
            JobEvent::Split { job, array, .. } => {
                self.dequeue(array, 1, "had a task split off");
                self.enqueue(
                    job,
                    Queued {
                        tasks: 1,
                        restarts: 0,
                    },
                );
            }
            JobEvent::TasksCancelled { array, tasks } => {
                self.dequeue(array, tasks, "had tasks cancelled");
            }
            JobEvent::Started {
                ref run, overlap, ..
            } => self.start(run, overlap),
            JobEvent::Suspended { run, .. } => self.switch(run, Phase::Running, Phase::Suspended),
            JobEvent::Resumed { run, .. } => self.switch(run, Phase::Suspended, Phase::Running),
            JobEvent::Ended(ref ending) => self.end(ending),
            JobEvent::Shrunk {
                run: RunId { job, .. },
                node,
            } => {
                let was_there = self.nodes[node.index()].vacate(job);
                require!(
                    self,
                    LegalStates,
                    was_there,
                    "job {job} lost {}, not one of its",
                    name(&self.config, node)
                );
            }
            JobEvent::NodeFreed { run, node } => self.free(run, node),
            JobEvent::Cleaned { run, seconds } => self.clean(run, seconds),
            JobEvent::StepRecorded {
                run,
                step,
                state,
                exit,
            } => self.record_step(run, step, state, exit),
            JobEvent::Inconsistent { ref detail } => {
                require!(self, ControllerConsistent, false, "{detail}")
            }
            JobEvent::NodeChanged { node, change, .. } => match change {
                NodeChange::Draining | NodeChange::Drained | NodeChange::Down => {
                    self.nodes[node.index()].in_service = false;
                }
                NodeChange::Resumed => self.nodes[node.index()].in_service = true,
                _ => {}
            },
            _ => {}
        }
    }

    fn enqueue(&mut self, job: JobId, queued: Queued) {
        let is_new = self.queued.insert(job, queued).is_none();
        require!(self, LegalStates, is_new, "job {job} is in the queue twice");
    }

    /// Gives how often the job has been restarted.
    fn dequeue(&mut self, job: JobId, tasks: u32, what: &str) -> Option<u32> {
        let queued = self
            .queued
            .get_mut(&job)
            .filter(|queued| queued.tasks >= tasks);
        require!(
            self,
            LegalStates,
            queued.is_some(),
            "job {job} {what} while it was not pending"
        );
        let queued = queued?;
        queued.tasks -= tasks;
        let restarts = queued.restarts;
        if queued.tasks == 0 {
            self.queued.remove(&job);
        }
        Some(restarts)
    }

    fn start(&mut self, run: &Arc<Run>, overlap: Option<Overlap>) {
        let RunId { job, restarts } = run.id;
        let counts_up = self
            .dequeue(job, 1, "started")
            .is_none_or(|least| restarts >= least);
        require!(
            self,
            LegalStates,
            counts_up,
            "job {job} started again without counting a restart"
        );
        let overtakes = restarts > 0
            && self.runs.contains_key(&RunId {
                job,
                restarts: restarts - 1,
            });
        require!(
            self,
            LegalStates,
            !overtakes,
            "job {job} started again before its last run had left its nodes"
        );
        self.book(run, overlap);
        let running = Running {
            run: run.clone(),
            phase: Phase::Running,
            steps: SmallVec::new(),
        };
        self.runs.insert(run.id, running);
    }

    /// Suspends or resumes a job.
    fn switch(&mut self, id: RunId, from: Phase, to: Phase) {
        let job = id.job;
        let Some(running) = self.runs.get_mut(&id).filter(|it| it.phase == from) else {
            let change = match to {
                Phase::Suspended => "suspended while not running",
                _ => "resumed while not suspended",
            };
            return require!(self, LegalStates, false, "job {job} was {change}");
        };
        for node in &running.run.nodes {
            let mut tenants = self.nodes[node.index()].tenants.iter_mut();
            if let Some(tenant) = tenants.find(|tenant| tenant.job == job) {
                tenant.suspended = to == Phase::Suspended;
            }
        }
        running.phase = to;
    }

    fn end(&mut self, ending: &Ending) {
        let RunId { job, restarts } = ending.id;
        let state = ending.state;
        require!(
            self,
            LegalStates,
            state.has_ended(),
            "job {job} ended as {}",
            state.name()
        );
        if ending.run.is_none() {
            self.dequeue(job, ending.tasks, "ended without a run");
        } else if let Some(running) = self
            .runs
            .get_mut(&ending.id)
            .filter(|it| matches!(it.phase, Phase::Running | Phase::Suspended))
        {
            let mut nodes = SmallVec::new();
            for &id in &running.run.nodes {
                let node = &mut self.nodes[id.index()];
                // A job with `--no-kill` may have lost the node before.
                if node.vacate(job) {
                    node.completing += 1;
                    nodes.push(id);
                }
            }
            running.phase = Phase::Completing {
                since: self.findings.now,
                nodes,
            };
            let agrees = state != JobState::Completed
                || (ending.cause, ending.exit) == (Cause::Finished, Exit::SUCCESS);
            require!(
                self,
                AccountingAgrees,
                agrees,
                "job {job} is COMPLETED, but did not end with exit code 0"
            );
        } else {
            require!(
                self,
                LegalStates,
                false,
                "job {job} ended while it was not running"
            );
        }
        if ending.requeued {
            self.enqueue(
                job,
                Queued {
                    tasks: 1,
                    restarts: restarts + 1,
                },
            );
        }
    }

    fn free(&mut self, id: RunId, node: NodeId) {
        if let Some(Running {
            phase: Phase::Completing { nodes, .. },
            ..
        }) = self.runs.get_mut(&id)
            && let Ok(index) = nodes.binary_search(&node)
        {
            nodes.remove(index);
            self.nodes[node.index()].completing -= 1;
        } else {
            let job = id.job;
            let node = name(&self.config, node);
            require!(
                self,
                LegalStates,
                false,
                "{node} was freed of job {job}, which was not completing there"
            );
        }
    }

    fn clean(&mut self, id: RunId, seconds: u64) {
        let job = id.job;
        let Some(Running {
            phase: Phase::Completing { since, nodes },
            steps,
            ..
        }) = self.runs.remove(&id)
        else {
            return require!(
                self,
                LegalStates,
                false,
                "job {job} stopped completing without having begun to"
            );
        };
        require!(
            self,
            LegalStates,
            nodes.is_empty(),
            "job {job} stopped completing before all its nodes had reported"
        );
        let took = self.findings.now.secs_since(since);
        require!(
            self,
            AccountingAgrees,
            seconds == took,
            "job {job} was completing for {took} s, not {seconds} s"
        );
        // The controller may have yet to hear of a step that began at this very instant.
        let now = self.findings.now;
        for Row { id: step, .. } in steps
            .into_iter()
            .filter(|row| !row.recorded && row.start < now)
        {
            require!(
                self,
                AccountingAgrees,
                false,
                "job {job} has left its nodes with step {step} still open"
            );
        }
    }
}
