//! The kinds of fault, and the settings that each takes.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::base::StepId;

/// What a kind of fault acts on, which decides the selectors that it takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    /// Each job, step or message that meets it on the chosen nodes.
    WorkOnNodes,
    /// The chosen nodes themselves.
    Nodes,
    /// Tasks that are running as it begins.
    Tasks,
    /// Each job that meets it at the controller.
    Jobs,
    /// Each command that meets it.
    Commands,
    Cluster,
}

/// The key of one of a fault's settings.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Setting {
    Nodes,
    Count,
    Percent,
    Job,
    Step,
    Rank,
    Message,
    Command,
    Gpu,
    Delay,
    Exit,
    Signal,
    Reason,
    Error,
    When,
    After,
    Probability,
    Times,
    For,
}

macro_rules! kinds {
    ($(#[doc = $doc:literal] $kind:ident = $name:literal, $scope:ident, [$($setting:ident),*];)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
        #[serde(rename = "FaultKind")]
        pub enum Kind {
            $(#[doc = $doc] #[serde(rename = $name)] $kind,)*
        }

        impl Kind {
            pub const ALL: &[Self] = &[$(Self::$kind),*];

            fn entry(self) -> (&'static str, &'static str, Scope, &'static [Setting]) {
                match self {
                    $(Self::$kind => ($name, $doc, Scope::$scope, &[$(Setting::$setting),*]),)*
                }
            }
        }
    };
}

kinds! {
    /// The extern step takes `delay` to end.
    SlowExtern = "slow_extern", WorkOnNodes, [Delay];
    /// The extern step does not end until the fault does.
    HungExtern = "hung_extern", WorkOnNodes, [];
    /// A step that is told to end has a process that survives SIGKILL.
    Unkillable = "unkillable", WorkOnNodes, [Step];
    /// A step's processes ignore SIGTERM.
    IgnoreSigterm = "ignore_sigterm", WorkOnNodes, [Step];
    /// A step stays in its job's ledger for `delay` after its tasks have ended.
    LingeringStep = "lingering_step", WorkOnNodes, [Delay, Step];
    /// The prolog takes `delay`.
    SlowProlog = "slow_prolog", WorkOnNodes, [Delay];
    /// The prolog exits with status `exit`.
    FailingProlog = "failing_prolog", WorkOnNodes, [Exit];
    /// The epilog takes `delay`.
    SlowEpilog = "slow_epilog", WorkOnNodes, [Delay];
    /// The epilog exits with status `exit`.
    FailingEpilog = "failing_epilog", WorkOnNodes, [Exit];
    /// PrologSlurmctld takes `delay`, while the job is CONFIGURING.
    SlowControllerProlog = "slow_controller_prolog", Jobs, [Delay];
    /// A node's slurmd freezes. Its tasks run on.
    SilentNode = "silent_node", Nodes, [];
    /// A node is set DOWN with `reason`, and is resumed when the fault ends.
    NodeDown = "node_down", Nodes, [Reason];
    /// A node loses all its processes, and comes back when the fault ends.
    Reboot = "reboot", Nodes, [];
    /// A node loses the GPU with index `gpu`, and the tasks that use it abort.
    LostGpu = "lost_gpu", Nodes, [Gpu];
    /// A running task dies of `signal`.
    KillTask = "kill_task", Tasks, [Step, Rank, Signal];
    /// A running task is killed for exceeding its memory.
    OutOfMemory = "out_of_memory", Tasks, [Step, Rank];
    /// Messages to and from a node are lost.
    DropMessages = "drop_messages", WorkOnNodes, [Message];
    /// Messages to and from a node take `delay`.
    DelayMessages = "delay_messages", WorkOnNodes, [Delay, Message];
    /// Messages to and from a node arrive twice.
    DuplicateMessages = "duplicate_messages", WorkOnNodes, [Message];
    /// A group of nodes loses its network. Their daemons and tasks run on.
    CutOff = "cut_off", Nodes, [];
    /// slurmctld freezes.
    PauseController = "pause_controller", Cluster, [];
    /// sacct shows the cluster as it was `delay` ago.
    AccountingLag = "accounting_lag", Cluster, [Delay];
    /// A command's request takes `delay`.
    SlowCommands = "slow_commands", Commands, [Delay, Command];
    /// A command's request fails with `error`.
    FailingCommands = "failing_commands", Commands, [Command, Error];
    /// A job is accepted, but sbatch never hears so, and fails.
    LostReply = "lost_reply", Commands, [];
}

impl Kind {
    pub fn name(self) -> &'static str {
        self.entry().0
    }

    pub fn description(self) -> &'static str {
        self.entry().1.trim()
    }

    pub fn scope(self) -> Scope {
        self.entry().2
    }

    pub fn names() -> impl Iterator<Item = &'static str> + Clone {
        Self::ALL.iter().map(|kind| kind.name())
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|kind| kind.name() == name)
    }

    /// Every setting that it takes. One that takes `delay` needs it.
    pub fn settings(self) -> impl Iterator<Item = Setting> + Clone {
        use Setting::{After, Count, For, Job, Nodes, Percent, Probability, Times, When};
        let (_, _, scope, own) = self.entry();
        let selectors: &[Setting] = match scope {
            Scope::WorkOnNodes => &[Nodes, Count, Percent, Probability, Times, For],
            Scope::Nodes => &[Nodes, Count, Percent, Probability, For],
            Scope::Tasks => &[Nodes, Count, Percent, Probability, Times],
            Scope::Jobs | Scope::Commands => &[Probability, Times, For],
            Scope::Cluster => &[For],
        };
        own.iter()
            .chain(selectors)
            .chain(&[Job, When, After])
            .copied()
    }

    pub fn takes(self, setting: Setting) -> bool {
        self.settings().any(|known| known == setting)
    }
}

impl std::fmt::Display for Kind {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(self.name())
    }
}

/// A kind of message that crosses the network to or from a node.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Rpc {
    /// REQUEST_LAUNCH_PROLOG.
    Prolog,
    /// REQUEST_BATCH_JOB_LAUNCH and REQUEST_LAUNCH_TASKS.
    Launch,
    /// REQUEST_SIGNAL_TASKS.
    Signal,
    /// REQUEST_SUSPEND_INT, which also resumes.
    Suspend,
    /// REQUEST_TERMINATE_JOB, REQUEST_KILL_TIMELIMIT and REQUEST_KILL_PREEMPTED.
    Terminate,
    /// REQUEST_PING.
    Ping,
    /// REQUEST_COMPLETE_PROLOG.
    PrologComplete,
    /// REQUEST_STEP_COMPLETE.
    StepComplete,
    /// REQUEST_COMPLETE_BATCH_SCRIPT.
    BatchComplete,
    /// MESSAGE_EPILOG_COMPLETE.
    EpilogComplete,
    /// MESSAGE_NODE_REGISTRATION_STATUS, and whatever else a node says of its health.
    Registration,
}

impl Rpc {
    /// The message with which a step reports its end.
    pub fn completing(step: StepId) -> Self {
        if step == StepId::Batch {
            Self::BatchComplete
        } else {
            Self::StepComplete
        }
    }
}
