//! A job as it was submitted.

use std::sync::Arc;
use std::time::Duration;

use crate::base::{Env, Exit, User};
use crate::request::Options;

/// Where a command receives its messages.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ClientId(pub u64);

/// The number of a [`JobSpec`] that many generated jobs share. No two of a run have the same.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TemplateId(pub usize);

#[derive(Clone, Debug, Default)]
pub struct JobSpec {
    /// With one, whatever follows from the spec alone is worked out only once.
    pub template: Option<TemplateId>,
    pub options: Options,
    /// `-J`, or the default that the command worked out.
    pub name: String,
    pub user: Arc<User>,
    /// The batch script's text. `srun` and `salloc` have none.
    pub script: Option<Arc<[u8]>>,
    /// The script's absolute path, for `Command=`.
    pub command: Option<String>,
    pub arguments: Vec<String>,
    /// What the job starts with, before the variables of its allocation are added.
    pub env: Env,
    /// The job's working directory, as an absolute path.
    pub cwd: String,
    pub submit_host: String,
    pub submit_pid: u32,
    pub submit_line: String,
}

/// What a generated job or step does in place of running a program.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Work {
    pub duration: Duration,
    /// The steps that a job shares its duration among. With none, the batch step does the work.
    pub steps: u32,
    pub exit: Exit,
}
