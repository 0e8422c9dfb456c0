//! What the controller does.

use std::sync::Arc;

use serde::Serialize;

use crate::base::{Exit, JobId, NodeId, RunId, Signal, SlurmError, StepId, Time};
use crate::config::PreemptMode;
use crate::protocol::Cause;
use crate::records::{ArrayPlace, JobSpec, JobState, Overlap, Reason, Run, StepState};

#[derive(Clone, Debug)]
pub enum JobEvent {
    /// `tasks` is the size of an array, or else 1.
    Submitted {
        job: JobId,
        spec: Arc<JobSpec>,
        priority: u32,
        array: bool,
        tasks: u32,
    },
    Refused {
        spec: Arc<JobSpec>,
        error: SlurmError,
    },
    /// A task of an array has got a record of its own. The last one keeps the array's id.
    Split {
        job: JobId,
        array: JobId,
        index: u32,
    },
    /// Pending tasks of an array were cancelled before they had records.
    TasksCancelled {
        array: JobId,
        tasks: u32,
    },
    /// It cannot start until someone acts: it is held, or waits for something that time will not bring.
    Held {
        job: JobId,
        reason: Reason,
    },
    Released {
        job: JobId,
    },
    /// `overlap` is the rule under which it shares cores with another job.
    Started {
        run: Arc<Run>,
        submit: Time,
        overlap: Option<Overlap>,
    },
    /// `PrologSlurmctld` has ended.
    Configured {
        run: RunId,
    },
    Suspended {
        run: RunId,
        by_gang: bool,
    },
    Resumed {
        run: RunId,
        by_gang: bool,
    },
    /// A job was picked to make room. Its grace time, end or suspension follows.
    Preempted {
        run: RunId,
        by: JobId,
        mode: PreemptMode,
    },
    /// `scancel`, for a whole job.
    KillRequested {
        job: JobId,
        signal: Option<Signal>,
        uid: u32,
    },
    /// A job has stopped running, or was ended while pending. Its cores, memory and GPUs are free from here on, but
    /// its nodes start nothing until they have reported.
    Ended(Box<Ending>),
    /// A job that had ended was requeued by hand. `run` is the one that ended.
    Revived {
        state: JobState,
        run: RunId,
        tasks: u32,
    },
    /// A job with `--no-kill` has lost a node, and its share there.
    Shrunk {
        run: RunId,
        node: NodeId,
    },
    /// A node has reported the end of a job, or has been set down.
    NodeFreed {
        run: RunId,
        node: NodeId,
    },
    /// A job is no longer COMPLETING: its last node has reported, `seconds` after the job's end.
    Cleaned {
        run: RunId,
        seconds: u64,
    },
    /// `logged` is false where Slurm stays silent because its last resend was for the same job.
    Resent {
        run: RunId,
        nodes: Vec<NodeId>,
        logged: bool,
    },
    /// Accounting has closed a step's row. Without an exit, the controller did so with no word from the node.
    StepRecorded {
        run: RunId,
        step: StepId,
        state: StepState,
        exit: Option<Exit>,
    },
    /// A step reported its end after the controller had closed it.
    LateStep {
        run: RunId,
        step: StepId,
    },
    PrologFailed {
        run: RunId,
        node: NodeId,
    },
    EpilogFailed {
        run: RunId,
        node: NodeId,
    },

    NodeChanged {
        node: NodeId,
        change: NodeChange,
        reason: Option<String>,
        by: ChangedBy,
    },
    /// Old releases' harmless complaint, as backfill plans around a completing job.
    MemoryUnderAllocated {
        run: RunId,
        node: NodeId,
        memory_mb: u64,
    },
    /// A part of the controller disagrees with the records, which is a bug in dryrack.
    Inconsistent {
        detail: String,
    },
    /// `scontrol setdebug` or `setdebugflags`.
    DebugChanged {
        level: String,
        flags: Vec<String>,
    },
}

#[derive(Clone, Debug)]
pub struct Ending {
    pub id: RunId,
    pub array: Option<ArrayPlace>,
    pub spec: Arc<JobSpec>,
    /// `None` if it never started.
    pub run: Option<Arc<Run>>,
    pub submit: Time,
    /// The outcome of this run, as accounting has it.
    pub state: JobState,
    pub cause: Cause,
    /// How its script, `srun` or `salloc` ended, if that is the cause.
    pub exit: Exit,
    /// It goes back to the queue.
    pub requeued: bool,
    /// The jobs that this record stood for: 1, or an array's pending tasks.
    pub tasks: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum NodeChange {
    /// It is to drain, and has jobs left, or has none.
    Draining,
    Drained,
    Down,
    /// It is back in service.
    Resumed,
    NotResponding,
    Responding,
}

/// What changed a node's state.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ChangedBy {
    Controller,
    /// The node has been silent for `SlurmdTimeout`.
    Timeout,
    /// `scontrol update`.
    Hand,
}
