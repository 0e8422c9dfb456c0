//! The kinds of fault, and the settings that each takes.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// What a kind of fault acts on, which decides the selectors that it takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    /// Each job, step or message that meets it on the chosen nodes.
    Meetings,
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

macro_rules! kinds {
    ($(#[doc = $doc:literal] $kind:ident = $name:literal, $scope:ident, [$($setting:literal),*];)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
        #[serde(rename = "FaultKind")]
        pub enum Kind {
            $(#[doc = $doc] #[serde(rename = $name)] $kind,)*
        }

        impl Kind {
            pub const ALL: &[Self] = &[$(Self::$kind),*];

            fn entry(self) -> (&'static str, &'static str, Scope, &'static [&'static str]) {
                match self {
                    $(Self::$kind => ($name, $doc, Scope::$scope, &[$($setting),*]),)*
                }
            }
        }
    };
}

kinds! {
    /// The extern step takes `delay` to end.
    SlowExtern = "slow_extern", Meetings, ["delay"];
    /// The extern step does not end until the fault does.
    HungExtern = "hung_extern", Meetings, [];
    /// A step that is told to end has a process that survives SIGKILL.
    Unkillable = "unkillable", Meetings, ["step"];
    /// A step's processes ignore SIGTERM.
    IgnoreSigterm = "ignore_sigterm", Meetings, ["step"];
    /// A step stays in its job's ledger for `delay` after its tasks have ended.
    LingeringStep = "lingering_step", Meetings, ["delay", "step"];
    /// The prolog takes `delay`.
    SlowProlog = "slow_prolog", Meetings, ["delay"];
    /// The prolog exits with status `exit`.
    FailingProlog = "failing_prolog", Meetings, ["exit"];
    /// The epilog takes `delay`.
    SlowEpilog = "slow_epilog", Meetings, ["delay"];
    /// The epilog exits with status `exit`.
    FailingEpilog = "failing_epilog", Meetings, ["exit"];
    /// PrologSlurmctld takes `delay`, while the job is CONFIGURING.
    SlowControllerProlog = "slow_controller_prolog", Jobs, ["delay"];
    /// A node's slurmd freezes. Its tasks run on.
    SilentNode = "silent_node", Nodes, [];
    /// A node is set DOWN with `reason`, and is resumed when the fault ends.
    NodeDown = "node_down", Nodes, ["reason"];
    /// A node loses all its processes, and comes back when the fault ends.
    Reboot = "reboot", Nodes, [];
    /// A node loses the GPU with index `gpu`, and the tasks that use it abort.
    LostGpu = "lost_gpu", Nodes, ["gpu"];
    /// A running task dies of `signal`.
    KillTask = "kill_task", Tasks, ["step", "rank", "signal"];
    /// A running task is killed for exceeding its memory.
    OutOfMemory = "out_of_memory", Tasks, ["step", "rank"];
    /// Messages to and from a node are lost.
    DropMessages = "drop_messages", Meetings, ["message"];
    /// Messages to and from a node take `delay`.
    DelayMessages = "delay_messages", Meetings, ["delay", "message"];
    /// Messages to and from a node arrive twice.
    DuplicateMessages = "duplicate_messages", Meetings, ["message"];
    /// A group of nodes loses its network. Their daemons and tasks run on.
    CutOff = "cut_off", Nodes, [];
    /// slurmctld freezes.
    PauseController = "pause_controller", Cluster, [];
    /// sacct shows the cluster as it was `delay` ago.
    AccountingLag = "accounting_lag", Cluster, ["delay"];
    /// A command's request takes `delay`.
    SlowCommands = "slow_commands", Commands, ["delay", "command"];
    /// A command's request fails with `error`.
    FailingCommands = "failing_commands", Commands, ["command", "error"];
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
    pub fn settings(self) -> impl Iterator<Item = &'static str> + Clone {
        let selectors: &[&str] = match self.scope() {
            Scope::Meetings => &["nodes", "count", "percent", "probability", "times", "for"],
            Scope::Nodes => &["nodes", "count", "percent", "probability", "for"],
            Scope::Tasks => &["nodes", "count", "percent", "probability", "times"],
            Scope::Jobs | Scope::Commands => &["probability", "times", "for"],
            Scope::Cluster => &["for"],
        };
        self.entry()
            .3
            .iter()
            .chain(selectors)
            .chain(&["job", "when", "after"])
            .copied()
    }

    pub fn takes(self, setting: &str) -> bool {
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
    pub fn completing(step: crate::base::StepId) -> Self {
        if step == crate::base::StepId::Batch {
            Self::BatchComplete
        } else {
            Self::StepComplete
        }
    }
}
