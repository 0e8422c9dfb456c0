//! A setting that is not emulated, and what a run must do to meet it.

use std::fmt;

use itertools::Itertools;

#[derive(Clone, Debug)]
pub struct Gap {
    /// File, line and setting.
    pub setting: String,
    /// What happens instead.
    pub effect: &'static str,
    /// Any one of these meets it.
    pub met_by: &'static [Trigger],
    /// The setting's value, for [`Trigger::Above`].
    pub limit: u64,
    pub reach: Reach,
}

/// Where a setting holds. A run meets it only if a job comes there.
#[derive(Clone, Debug)]
pub enum Reach {
    Cluster,
    Partitions(Vec<String>),
    /// Host lists.
    Nodes(Vec<String>),
}

impl Reach {
    /// A `DEFAULT` line hands one setting to many partitions or nodes.
    pub(super) fn widen(&mut self, more: Self) {
        if let (Self::Partitions(names), Self::Partitions(more))
        | (Self::Nodes(names), Self::Nodes(more)) = (self, more)
        {
            names.extend(more);
        }
    }
}

/// Something in a run that lets a setting matter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trigger {
    Seen(Fact),
    /// A script, or the command line of a job or step, has one of these words. One that ends in `_` is a prefix.
    Mentions(&'static [&'static str]),
    /// The run goes past the setting's value.
    Above(Measure),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumCount)]
pub enum Fact {
    #[strum(to_string = "any job")]
    Job,
    #[strum(to_string = "a job that is refused")]
    Refusal,
    #[strum(to_string = "a job of srun or salloc")]
    InteractiveJob,
    #[strum(to_string = "a job without --time")]
    JobWithoutTime,
    #[strum(to_string = "a job that asks for features")]
    Constraint,
    #[strum(to_string = "a job that asks for licences")]
    Licenses,
    #[strum(to_string = "a job in a reservation")]
    Reservation,
    #[strum(to_string = "a job that asks for a GRES other than gpu")]
    OtherGres,
    #[strum(to_string = "a job that starts")]
    Start,
    #[strum(to_string = "a job on several nodes")]
    SeveralNodes,
    #[strum(to_string = "a job with GPUs")]
    Gpus,
    #[strum(to_string = "a job with several of a node's GPUs")]
    SeveralGpus,
    /// Generated jobs run no program.
    #[strum(to_string = "a job that runs a program")]
    Program,
    #[strum(to_string = "an srun")]
    Srun,
    #[strum(to_string = "an srun without --mpi")]
    SrunWithoutMpi,
    #[strum(to_string = "a step of several tasks")]
    SeveralTasks,
    #[strum(to_string = "jobs of different users")]
    SeveralUsers,
    /// Users who type commands may also look at each other's jobs.
    #[strum(to_string = "commands of different users")]
    CommandsOfSeveralUsers,
    #[strum(to_string = "more than 30 jobs and steps")]
    Burst,
    #[strum(to_string = "two jobs that are pending at once")]
    TwoPending,
    #[strum(to_string = "a job that has to wait")]
    Wait,
    #[strum(to_string = "jobs that compete in the queue")]
    Competition,
    #[strum(to_string = "jobs of different users or accounts that compete in the queue")]
    CompetitionOfOwners,
    #[strum(to_string = "a job that is preempted or suspended")]
    Preemption,
    #[strum(to_string = "a job that is requeued")]
    Requeue,
    #[strum(to_string = "a job or step that fails")]
    Failure,
    #[strum(to_string = "a fault")]
    Fault,
    #[strum(to_string = "a fault of a prolog or epilog")]
    HookFault,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumCount)]
pub enum Measure {
    #[strum(to_string = "a longer script")]
    ScriptBytes,
    #[strum(to_string = "a longer command line")]
    SubmitLineBytes,
    #[strum(to_string = "a larger array")]
    ArrayTasks,
    #[strum(to_string = "a job with more steps")]
    Steps,
    #[strum(to_string = "a higher job id")]
    JobId,
}

impl fmt::Display for Trigger {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Seen(fact) => fact.fmt(f),
            Self::Mentions(words) => write!(f, "a job that mentions {}", words.iter().join(", ")),
            Self::Above(measure) => measure.fmt(f),
        }
    }
}
