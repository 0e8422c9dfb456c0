//! What the processes of live mode say to each other.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::limits::Limits;
use crate::base::{Env, Exit, Signal};
use crate::commands::Child;
use crate::protocol::fault::{Fault, Heal};

/// A client's first frame.
#[derive(Serialize, Deserialize)]
pub struct Hello {
    pub call: Call,
    pub env: Env,
    pub cwd: String,
    pub hostname: String,
    pub umask: u32,
    pub limits: Limits,
    /// The size of the terminal on its standard input, if there is one.
    pub window: Option<Window>,
}

#[derive(Serialize, Deserialize)]
pub enum Call {
    Slurm { name: String, args: Vec<String> },
    Ssh { node: String, command: Vec<String> },
    Control(Control),
}

/// What `dryrack` itself asks of a cluster. Each is answered with [`ToClient::Answer`].
#[derive(Serialize, Deserialize)]
pub enum Control {
    Status,
    Down,
    Clock {
        advance: Duration,
        speed: Option<f64>,
    },
    Faults,
    Inject(Fault),
    Heal(Heal),
    /// Jobs, steps or nodes. With none, all that has not ended.
    Why(Vec<String>),
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Window {
    pub rows: u16,
    pub columns: u16,
}

/// An `errno`.
pub type Failure = i32;

#[derive(Serialize, Deserialize)]
pub enum FromClient {
    /// With the bytes that were read.
    Read(Result<(), Failure>),
    Written(Result<(), Failure>),
    ChildEnded(Result<WaitStatus, Failure>),
    Signal(u8),
}

#[derive(Serialize, Deserialize)]
pub enum ToClient {
    /// With the bytes to write.
    Write(Descriptor),
    /// A file, or else standard input.
    Read(Option<String>),
    WriteFile {
        path: String,
        text: String,
    },
    RunChild(Child),
    SignalChild(u8),
    CatchSignals,
    /// With a socket to one of the step's stepds.
    Attach(Attachment),
    Answer(serde_json::Value),
    /// The request was bad input.
    Refusal {
        cause: String,
        fix: Option<String>,
    },
    Exit(u8),
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Attachment {
    /// How many stepds the step has.
    pub nodes: usize,
    /// Whether some task of this stepd reads `srun`'s standard input, and whether one has a terminal.
    pub reads_input: bool,
    pub pty: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Descriptor {
    Out,
    Err,
}

/// From `srun` to a stepd. The other way go frames of [`Descriptor`].
#[derive(Serialize, Deserialize)]
pub enum FromSrun {
    /// With the bytes of standard input, or none at its end.
    Input,
    Resize(Window),
}

#[derive(Serialize, Deserialize)]
pub enum ToKeeper {
    /// A folder to remove at the end.
    Remove(String),
    /// With the new stepd's socket.
    Fork,
}

#[derive(Serialize, Deserialize)]
pub enum ToStepd {
    /// With a socket to `srun`, whose input waits for so many tasks to start.
    Attach {
        tasks: usize,
    },
    /// With the script, if the task is one.
    Start(Box<TaskPlan>),
    Signal(u8, Recipients),
    /// Asks for [`FromStepd::Reacted`], after a signal.
    AwaitReaction,
    Notice(String),
    /// The step is over.
    Clear(Leftovers),
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Recipients {
    /// The tasks and all that they started.
    All,
    /// The tasks alone.
    Tasks,
    /// The task of that rank, and all that it started.
    Rank(u32),
}

/// What becomes of the processes that a step has left.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Leftovers {
    Kill,
    /// Its `srun`s get a moment for their last lines.
    SpareSruns,
}

#[derive(Serialize, Deserialize)]
pub enum FromStepd {
    TasksEnded {
        ranks: Vec<u32>,
        status: WaitStatus,
    },
    /// Why a batch script could not start, which its job's output has no word of.
    NotStarted(String),
    /// The step's processes have had their chance to act on so many signals, and those that died have been reported.
    Reacted {
        signals: u32,
    },
    /// Nothing is left of the step, and the stepd can take another.
    Cleared,
}

#[derive(Serialize, Deserialize)]
pub struct TaskPlan {
    pub rank: u32,
    pub argv: Vec<String>,
    /// The first word of `argv` is where the script is to be written.
    pub is_script: bool,
    /// What runs in its place, if the program is named like one of Slurm's.
    pub stand_in: Option<String>,
    pub env: Env,
    pub cwd: String,
    pub umask: Option<u32>,
    pub limits: Limits,
    pub stdin: Source,
    pub stdout: Target,
    pub stderr: Target,
    pub label: Option<String>,
    pub unbuffered: bool,
    pub pty: Option<Window>,
    pub notice_prefix: String,
}

#[derive(PartialEq, Eq, Serialize, Deserialize)]
pub enum Source {
    File(String),
    Client,
}

#[derive(PartialEq, Eq, Serialize, Deserialize)]
pub enum Target {
    File(OutputPath),
    Client(Descriptor),
}

#[derive(PartialEq, Eq, Serialize, Deserialize)]
pub struct OutputPath {
    pub path: String,
    pub truncate: bool,
    pub make_folders: bool,
}

/// How a process ended, as `wait` reports it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct WaitStatus(pub i32);

impl From<WaitStatus> for Exit {
    fn from(WaitStatus(status): WaitStatus) -> Self {
        match libc::WTERMSIG(status) {
            0 => Self::Code(libc::WEXITSTATUS(status) as u8),
            signal => Self::Signal(Signal(signal as u8)),
        }
    }
}
