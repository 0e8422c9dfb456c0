//! What `slurmctld` logs of jobs and nodes.

use std::fmt;

use super::{Lazy, Logs, log};
use crate::base::{Exit, JobId, NodeId, RunId, StepId};
use crate::protocol::Cause;
use crate::protocol::event::{ChangedBy, Ending, Event, JobEvent, NodeChange};
use crate::records::{Run, Scheduler};
use crate::release::rules;

/// A completion that takes longer than this many seconds is logged.
const SLOW_COMPLETION: u64 = 60;

impl Logs {
    /// `JobId=J`, or `JobId=A_I(J)` for a task of an array.
    pub(super) fn job(&self, run: RunId) -> impl fmt::Display + use<> {
        let array = match self.runs.get(&run) {
            Some(run) if !self.has(rules::LOGS_BARE_JOB_IDS) => run.array,
            _ => None,
        };
        Lazy(move |f: &mut fmt::Formatter<'_>| match array {
            Some(array) => write!(f, "JobId={}_{}({})", array.id, array.index, run.job),
            None => write!(f, "JobId={}", run.job),
        })
    }

    /// The same in the lines that the oldest releases word as `job J`.
    pub(super) fn job_or_bare(&self, run: RunId) -> String {
        if self.has(rules::LOGS_BARE_JOB_IDS) {
            format!("job {}", run.job)
        } else {
            self.job(run).to_string()
        }
    }

    pub(super) fn on_job_event(&mut self, event: &JobEvent) {
        match *event {
            JobEvent::Submitted {
                job,
                ref spec,
                priority,
                ..
            } if spec.script.is_some() => {
                let job = self.with_sluid("JobId=", RunId { job, restarts: 0 });
                log!(
                    self,
                    "_slurm_rpc_submit_batch_job: {job} InitPrio={priority} usec=0"
                );
            }
            JobEvent::Refused {
                ref spec,
                ref error,
            } => {
                let call = if spec.script.is_some() {
                    "submit_batch_job"
                } else {
                    "allocate_resources"
                };
                log!(self, "_slurm_rpc_{call}: {error}");
            }
            JobEvent::Started { ref run, .. } => {
                self.runs.insert(run.id, run.clone());
                self.on_start(run);
            }
            JobEvent::Configured { run } => {
                let job = self.job(run);
                log!(
                    self,
                    "prolog_running_decr: Configuration for {job} is complete"
                );
            }
            JobEvent::Suspended {
                run,
                by_gang: false,
            } => {
                log!(self, "_slurm_rpc_suspend(suspend) for {} usec=0", run.job)
            }
            JobEvent::Resumed {
                run,
                by_gang: false,
            } => {
                log!(self, "_slurm_rpc_suspend(resume) for {} usec=0", run.job)
            }
            JobEvent::KillRequested { job, uid, .. } => self.on_kill(job, uid),
            JobEvent::Ended(ref ending) => self.on_end(ending),
            JobEvent::Cleaned { run, seconds } => {
                if seconds > SLOW_COMPLETION {
                    let job = self.job_or_bare(run);
                    log!(
                        self,
                        "cleanup_completing: {job} completion process took {seconds} seconds"
                    );
                }
                self.runs.remove(&run);
            }
            JobEvent::Resent {
                run,
                ref nodes,
                logged: true,
            } => {
                let job = self.job(run);
                let nodes = self.config.hostlist(nodes);
                log!(
                    self,
                    "Resending TERMINATE_JOB request {job} Nodelist={nodes}"
                );
            }
            JobEvent::LateStep { run, step } => self.on_late_step(run, step),
            JobEvent::PrologFailed { run, node } => {
                let job = self.job(run);
                let node = &self.config.node(node).name;
                log!(self, "error: Prolog launch failure, {job}");
                log!(
                    self,
                    "error: validate_node_specs: Prolog or job env setup failure on node {node}, draining the node"
                );
            }
            JobEvent::EpilogFailed { run, node } => {
                let job = self.job(run);
                let node = &self.config.node(node).name;
                log!(
                    self,
                    "error: job_epilog_complete: {job} epilog error on {node}, draining the node"
                );
                log!(
                    self,
                    "error: _slurm_rpc_epilog_complete: epilog error {job} Node={node} Err=Job epilog failed"
                );
                self.sink.trail();
            }
            JobEvent::NodeChanged {
                node,
                change,
                ref reason,
                by,
            } => {
                self.on_node_change(node, change, reason.as_deref(), by);
            }
            JobEvent::MemoryUnderAllocated {
                run,
                node,
                memory_mb,
            } => {
                let job = self.job_or_bare(run);
                let node = &self.config.node(node).name;
                log!(
                    self,
                    "error: select/cons_res: node {node} memory is under-allocated (0-{memory_mb}) for {job}"
                );
            }
            JobEvent::DebugChanged {
                ref level,
                ref flags,
            } => self.on_debug_change(level, flags),
            _ => {}
        }
    }

    fn on_start(&mut self, run: &Run) {
        let job = self.job(run.id);
        let nodes = self.config.hostlist(&run.nodes);
        let partition = &run.partition_name;
        if run.spec.script.is_none() {
            let granted = if run.scheduler == Scheduler::Submit {
                nodes.as_str()
            } else {
                "(null)"
            };
            log!(
                self,
                "sched: _slurm_rpc_allocate_resources {job} NodeList={granted} usec=0"
            );
        }
        match run.scheduler {
            Scheduler::Backfill => {
                let who = if self.has(rules::LOGS_NAME_PLUGINS) {
                    "sched/backfill: _start_job"
                } else {
                    "backfill"
                };
                log!(self, "{who}: Started {job} in {partition} on {nodes}");
            }
            Scheduler::Submit if run.spec.script.is_none() => {}
            _ => log!(
                self,
                "sched: Allocate {job} NodeList={nodes} #CPUs={} Partition={partition}",
                run.cpus()
            ),
        }
    }

    fn on_kill(&mut self, job: JobId, uid: u32) {
        let label = if self.has(rules::LOGS_BARE_JOB_IDS) {
            "job "
        } else {
            "JobId="
        };
        log!(
            self,
            "_slurm_rpc_kill_job: REQUEST_KILL_JOB {label}{job} uid {uid}"
        );
    }

    fn on_end(&mut self, ending: &Ending) {
        let job = self.job(ending.id);
        match ending.cause {
            _ if ending.run.is_none() => return,
            Cause::Finished => {
                match ending.exit {
                    Exit::Code(code) => log!(self, "_job_complete: {job} WEXITSTATUS {code}"),
                    Exit::Signal(signal) => {
                        log!(self, "_job_complete: {job} WTERMSIG {}", signal.0)
                    }
                }
                log!(self, "_job_complete: {job} done");
            }
            Cause::TimeLimit => log!(self, "Time limit exhausted for {job}"),
            Cause::Preempted if ending.requeued => log!(self, "preempted {job} has been requeued"),
            Cause::Preempted => log!(self, "preempted {job} has been killed"),
            Cause::NodeFailure(node) if ending.requeued => {
                log!(
                    self,
                    "requeue job {job} due to failure of node {}",
                    self.config.node(node).name
                );
            }
            Cause::NodeFailure(node) => log!(
                self,
                "Killing {job} on failed node {}",
                self.config.node(node).name
            ),
            _ => {}
        }
        if ending.requeued {
            log!(self, "Requeuing {job}");
        }
    }

    fn on_late_step(&mut self, run: RunId, step: StepId) {
        let number = match step {
            StepId::Batch => return,
            StepId::Extern if self.has(rules::LOGS_STEP_IDS) => u32::MAX - 3,
            StepId::Extern => u32::MAX,
            StepId::Interactive => u32::MAX - 5,
            StepId::Numbered(number) => number,
        };
        let hint = if self.has(rules::LOGS_DONE_WITH_STEP) {
            "; this step may have already completed"
        } else {
            ""
        };
        let job = self.job(run);
        log!(
            self,
            "step_partial_comp: {job} StepID={number} invalid{hint}"
        );
    }

    fn on_node_change(
        &mut self,
        node: NodeId,
        change: NodeChange,
        reason: Option<&str>,
        by: ChangedBy,
    ) {
        let node = &self.config.node(node).name;
        let state = match change {
            NodeChange::NotResponding => return log!(self, "error: Nodes {node} not responding"),
            NodeChange::Responding => return log!(self, "Node {node} now responding"),
            NodeChange::Draining => "DRAINING",
            NodeChange::Drained => "DRAINED",
            NodeChange::Down => "DOWN",
            NodeChange::Resumed => "IDLE",
        };
        if change == NodeChange::Down {
            self.sink.end_trail();
        }
        match change {
            _ if by == ChangedBy::Hand => {
                if let Some(reason) = reason {
                    log!(self, "update_node: node {node} reason set to: {reason}");
                }
                log!(self, "update_node: node {node} state set to {state}");
            }
            NodeChange::Down if by == ChangedBy::Timeout => {
                log!(self, "error: Nodes {node} not responding, setting DOWN");
            }
            NodeChange::Down => return,
            NodeChange::Resumed => log!(self, "node {node} returned to service"),
            _ => log!(self, "drain_nodes: node {node} state set to DRAIN"),
        }
        if change == NodeChange::Down {
            self.sink.trail()
        } else {
            self.sink.end_trail()
        }
    }
}

/// Whether an event may be part of what taking a node out of service brings about.
pub(super) fn is_consequence(event: &Event) -> bool {
    use JobEvent::{Cleaned, Ended, Held, NodeChanged, NodeFreed, Shrunk, StepRecorded};
    match event {
        Event::Job(Ended(ending)) => matches!(ending.cause, Cause::NodeFailure(_)),
        Event::Job(
            NodeChanged { .. } | NodeFreed { .. } | Cleaned { .. } | StepRecorded { .. },
        ) => true,
        Event::Job(Shrunk { .. } | Held { .. }) => true,
        _ => false,
    }
}
