//! What the actors of nodes and steps are told, and what nodes say of their health.

use std::sync::Arc;

use serde::Serialize;

use super::StepKey;
use super::payload::Reach;
use crate::base::{Bits, Exit, NodeId, RunId, Signal, StepId, Time};
use crate::records::{Run, Step};

/// Why a job stopped running.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    /// Its script, `srun` or `salloc` ended.
    Finished,
    /// What nodes are told instead of `Finished` if the job failed, with the signal if one ended
    /// it.
    Failed(Option<Signal>),
    Cancelled,
    TimeLimit,
    Preempted,
    Requeued,
    NodeFailure(NodeId),
    PrologFailure(NodeId),
}

/// Which steps of a job a signal is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    Step(StepId),
    /// One step's tasks, without its daemon's knowledge, so that it writes no notice.
    TasksOf(StepId),
    /// All but the batch and extern steps.
    Steps,
    /// The batch script, without its children.
    BatchShell,
    /// The steps, the script and its children.
    Full,
}

#[derive(Clone, Debug)]
pub enum NodeMessage {
    /// Runs the prolog and starts the extern step, which has this node at `place`. Answered with
    /// `PrologDone` to the job, or `PrologFailed` to the controller. A node that gets `Launch`
    /// without it runs the prolog first.
    Prolog {
        run: Arc<Run>,
        extern_step: Option<Arc<Step>>,
        place: u32,
    },
    Launch {
        step: Arc<Step>,
        place: u32,
    },
    /// SIGTERM and SIGKILL bring the `CANCELLED AT` notice, in the words for `cause`.
    Signal {
        run: RunId,
        target: Target,
        signal: Signal,
        cause: Option<Cause>,
    },
    /// Ends one step as `Terminate` ends all. Without a cause, it is for the failure of one of its
    /// tasks.
    EndStep {
        run: RunId,
        step: StepId,
        cause: Option<Cause>,
    },
    Suspend(RunId),
    Resume(RunId),
    /// Answered with `EpilogComplete`, even for a job that the node does not know.
    Terminate {
        run: RunId,
        cause: Cause,
    },
    /// From a step's actor, as it ends.
    StepGone {
        run: RunId,
        step: StepId,
        /// Its daemon was frozen, with the node waiting for its answer.
        thawed: bool,
    },
    /// Answered with `Health::Registration`.
    Ping,
    Timer(RunId, NodeTimer),
    Hardware(Hardware),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NodeTimer {
    PrologEnded,
    /// The look that finds the job's steps gone.
    Poll,
    EpilogEnded,
}

/// What happens to a node's hardware.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hardware {
    Crash,
    Boot,
    LoseGpu(u32),
    RegainGpu(u32),
}

#[derive(Clone, Debug)]
pub enum StepMessage {
    /// Brings the actor into being.
    Start {
        step: Arc<Step>,
        place: u32,
    },
    Signal {
        signal: Signal,
        reach: Reach,
        cause: Option<Cause>,
    },
    /// From the driver. `ranks` is `None` for all of this node's tasks that had not ended.
    TasksEnded {
        ranks: Option<Vec<u32>>,
        exit: Exit,
    },
    /// SIGCONT and SIGTERM now, and SIGKILL at `kill_at`.
    Terminate {
        cause: Option<Cause>,
        kill_at: Time,
    },
    Suspend,
    Resume,
    /// One task, or all, gets a fatal signal that Slurm did not send.
    KillTasks {
        rank: Option<u32>,
        signal: Signal,
    },
    /// The kernel kills a task for its memory.
    OutOfMemory {
        rank: u32,
    },
    NodeCrashed,
    Timer(StepTimer),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StepTimer {
    /// SIGSTOP follows SIGTSTP.
    Stop,
    /// `KillWait` is over.
    Kill,
    /// `UnkillableStepTimeout` is over.
    GiveUp,
    /// The fault that held the step may have ended.
    Healed,
    /// Time to tell the job, after a slow end or a lost report.
    Report,
}

#[derive(Clone, Debug)]
pub enum Health {
    /// A step has given up on a process, and asks for its node to be drained.
    KillTaskFailed(StepKey),
    Registration(Box<Registration>),
    /// A fault has touched this node, so that its answer to a ping can no longer be taken for
    /// granted.
    Watch(NodeId),
    /// The controller's timers: a round of pings, and the end of the wait for those sent at that
    /// time.
    PingRound,
    PingTimeout(Time),
}

/// What a node says of itself.
#[derive(Clone, Debug)]
pub struct Registration {
    pub node: NodeId,
    pub boot: Time,
    /// The jobs that it has not been told to end.
    pub runs: Vec<RunId>,
    pub lost_gpus: Bits,
}
