//! What the controller is told.

use std::sync::Arc;
use std::time::Duration;

use super::{Admin, Health};
use crate::base::units::Limit;
use crate::base::{Exit, JobId, NodeId, RunId, Signal, SlurmError, StepId, Time, User};
use crate::records::{ClientId, JobRef, JobSpec, Step, StepState, WaitingStep, Work};

#[derive(Clone, Debug)]
pub enum ControllerMessage {
    /// Answered with `ClientMessage::Reply`, if there is a client.
    Request(Option<ClientId>, Request),
    StepStarted(Arc<Step>),
    /// The step has left the ledger. The end of the batch step is the end of its job.
    StepEnded {
        run: RunId,
        step: StepId,
        state: StepState,
        exit: Exit,
    },
    /// The steps that now wait in a job.
    StepsWaiting {
        run: RunId,
        waiting: Vec<WaitingStep>,
    },
    /// `PrologSlurmctld` has ended.
    Configured(RunId),
    PrologFailed {
        run: RunId,
        node: NodeId,
    },
    /// A node has finished with a job.
    EpilogComplete {
        run: RunId,
        node: NodeId,
        failed: bool,
    },
    Health(Health),
    Timer(ControllerTimer),
}

impl ControllerMessage {
    /// Its name in Slurm's protocol. Timers have none.
    pub fn kind(&self) -> Option<&'static str> {
        Some(match self {
            Self::Request(_, Request::Read) => "REQUEST_INFO",
            Self::Request(_, Request::Submit(job)) if job.spec.script.is_some() => {
                "REQUEST_SUBMIT_BATCH_JOB"
            }
            Self::Request(_, Request::Submit(_)) => "REQUEST_RESOURCE_ALLOCATION",
            Self::Request(_, Request::Complete { .. }) => "REQUEST_COMPLETE_JOB_ALLOCATION",
            Self::Request(_, Request::Kill(_)) => "REQUEST_KILL_JOB",
            Self::Request(_, Request::Admin(..)) => "REQUEST_UPDATE",
            Self::StepStarted(_) | Self::StepsWaiting { .. } => "REQUEST_JOB_STEP_CREATE",
            Self::StepEnded {
                step: StepId::Batch,
                ..
            } => "REQUEST_COMPLETE_BATCH_SCRIPT",
            Self::StepEnded { .. } => "REQUEST_STEP_COMPLETE",
            Self::PrologFailed { .. } => "REQUEST_COMPLETE_PROLOG",
            Self::EpilogComplete { .. } => "MESSAGE_EPILOG_COMPLETE",
            Self::Health(_) => "MESSAGE_NODE_REGISTRATION_STATUS",
            Self::Configured(_) | Self::Timer(_) => return None,
        })
    }
}

#[derive(Clone, Debug)]
pub enum Request {
    /// The reply says that the records may be read.
    Read,
    Submit(Box<Submission>),
    /// `srun` or `salloc` is done with its job, or has given up waiting for it.
    Complete {
        job: JobId,
        exit: Exit,
    },
    Kill(Box<Kill>),
    Admin(Arc<User>, Box<Admin>),
}

/// For a job without a script, the client later hears `Granted` or `JobEnded`.
#[derive(Clone, Debug)]
pub struct Submission {
    pub spec: Arc<JobSpec>,
    pub work: Option<Work>,
    /// A trace's limit, to the second, in place of the spec's.
    pub time_limit: Option<Limit>,
}

#[derive(Clone, Debug)]
pub struct Kill {
    pub job: JobRef,
    /// The id is that of one record, even if an array has it too.
    pub raw_id: bool,
    pub step: Option<StepId>,
    /// `None` cancels, as does SIGKILL for a whole job.
    pub signal: Option<Signal>,
    pub scope: KillScope,
    pub uid: u32,
    /// Who asks, if that must be checked. A job's own `srun` needs no leave.
    pub asker: Option<Arc<User>>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum KillScope {
    #[default]
    Steps,
    /// `--batch`: the script alone.
    Batch,
    /// `--full`: the steps, the script and its children.
    Full,
}

#[derive(Clone, Debug)]
pub enum Reply {
    Done,
    Submitted {
        job: JobId,
        /// It has not started on arrival.
        pending: bool,
    },
    /// The answer to `--test-only`.
    WouldStart {
        job: JobId,
        time: Time,
        cpus: u32,
        nodes: Vec<NodeId>,
        partition: String,
    },
}

pub type Answer = Result<Reply, SlurmError>;

/// How often the controller looks for jobs and steps that are over their time limits.
pub const LIMIT_TICK: Duration = Duration::from_secs(30);

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumCount)]
pub enum ControllerTimer {
    /// A pass of the main scheduler over the front of the queue.
    Schedule,
    /// The same over the whole queue, every `sched_interval`.
    FullSchedule,
    Backfill,
    /// Time limits, grace times and `--signal`, every 30 s.
    Limits,
    /// Resends to the nodes of completing jobs, every 60 s.
    Sweep,
    /// `SchedulerTimeSlice`.
    Slice,
    /// The gang scheduler looks at jobs that have just started or ended.
    Gang,
    /// `PriorityCalcPeriod`.
    Priorities,
    /// A pending job's begin time has come.
    Begin,
    /// Something that the last pass waited for has come: a reservation, the end of an exempt or grace time.
    Retry,
}
