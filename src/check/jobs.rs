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
    pub stage: Stage,
    /// The steps that have yet to leave the ledger or to be recorded.
    pub steps: SmallVec<[Row; 3]>,
}

#[derive(PartialEq, Eq)]
pub(super) enum Stage {
    Active {
        suspended: bool,
    },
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
                drop(self.dequeue(array, tasks, "had tasks cancelled"))
            }
            JobEvent::Started {
                ref run, overlap, ..
            } => self.start(run, overlap),
            JobEvent::Suspended { run, .. } => self.set_suspended(run, true),
            JobEvent::Resumed { run, .. } => self.set_suspended(run, false),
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
            stage: Stage::Active { suspended: false },
            steps: SmallVec::new(),
        };
        self.runs.insert(run.id, running);
    }

    fn set_suspended(&mut self, id: RunId, suspended: bool) {
        let running = self.runs.get_mut(&id).filter(|it| {
            it.stage
                == Stage::Active {
                    suspended: !suspended,
                }
        });
        let change = if suspended {
            "suspended while not running"
        } else {
            "resumed while not suspended"
        };
        require!(
            self,
            LegalStates,
            running.is_some(),
            "job {} was {change}",
            id.job
        );
        if let Some(running) = running {
            running.stage = Stage::Active { suspended };
            let run = running.run.clone();
            self.mark_suspended(id.job, &run.nodes, suspended);
        }
    }

    fn end(&mut self, ending: &Ending) {
        let (RunId { job, restarts }, state) = (ending.id, ending.state);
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
            .filter(|it| matches!(it.stage, Stage::Active { .. }))
        {
            let mut nodes = running.run.nodes.clone();
            nodes.retain(|node| self.nodes[node.index()].vacate(job));
            nodes
                .iter()
                .for_each(|node| self.nodes[node.index()].completing += 1);
            running.stage = Stage::Completing {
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
            stage: Stage::Completing { nodes, .. },
            ..
        }) = self.runs.get_mut(&id)
            && let Ok(place) = nodes.binary_search(&node)
        {
            nodes.remove(place);
            self.nodes[node.index()].completing -= 1;
        } else {
            let (job, node) = (id.job, name(&self.config, node));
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
            stage: Stage::Completing { since, nodes },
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
