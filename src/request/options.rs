//! Everything that `sbatch`, `srun` or `salloc` was told.

use std::fmt::Display;
use std::time::Duration;

use super::shape::Shape;
use crate::base::units::Limit;
use crate::base::{Bits, Doubt, Signal};

#[derive(Clone, Debug, Default)]
pub struct Options {
    pub shape: Shape,
    /// The script or program, and its arguments.
    pub operands: Vec<String>,
    pub name: Option<String>,
    /// As typed: several are separated by commas.
    pub partition: Option<String>,
    pub account: Option<String>,
    pub qos: Option<String>,
    pub reservation: Option<String>,
    /// In whole minutes.
    pub time_limit: Option<Limit>,
    pub time_min: Option<Duration>,
    /// The controller reads these five, so they stay as typed.
    pub array: Option<String>,
    pub dependency: Option<String>,
    pub constraint: Option<String>,
    pub licenses: Option<String>,
    pub begin: Option<String>,
    pub kill_on_invalid_dependency: Option<bool>,
    pub hold: bool,
    pub nice: i64,
    pub priority: Option<u32>,
    pub requeue: Option<bool>,
    pub no_kill: bool,
    pub signal: Option<Warning>,
    pub immediate: Option<Duration>,
    pub test_only: bool,
    pub comment: Option<String>,
    pub wckey: Option<String>,
    pub chdir: Option<String>,
    pub input: Option<String>,
    pub output: Option<String>,
    pub error: Option<String>,
    pub append: Option<bool>,
    pub deadline: Option<String>,
    pub prefer: Option<String>,
    /// `--exclusive=user`.
    pub exclusive_user: bool,
    pub clusters: Option<String>,
    pub mail_type: Option<String>,
    pub mail_user: Option<String>,
    pub export: Option<String>,
    pub export_file: Option<String>,
    pub quiet: bool,
    pub verbose: bool,
    pub parsable: bool,
    /// `name` comes from the environment, and so names a job but not a step.
    pub name_inherited: bool,
    pub oom_kill_step: bool,
    pub sbatch: SbatchOptions,
    pub srun: SrunOptions,
    pub salloc: SallocOptions,
    /// An option that ends the command at once.
    pub inquiry: Option<Inquiry>,
    /// Lines for standard error, without the command's name.
    pub notices: Vec<String>,
    /// Options that are not emulated, and that leave the course of the job as it is.
    pub without_effect: Vec<&'static str>,
    /// What is not emulated and might change that course, as it was written.
    pub ignored: Vec<String>,
}

impl Options {
    /// Notes something that dryrack does not emulate, and that might make the job run otherwise.
    pub(super) fn ignore(&mut self, what: impl Display) {
        let what = what.to_string();
        if !self.ignored.contains(&what) {
            self.ignored.push(what);
        }
    }

    /// What keeps a run with these options from passing.
    pub fn doubts(&self) -> impl Iterator<Item = Doubt> {
        self.ignored.iter().map(|what| {
            Doubt::new(
                format!("{what} is not emulated, and the job might run otherwise on Slurm"),
                "leave it out to get a verdict on the rest",
            )
        })
    }
}

#[derive(Clone, Debug, Default)]
pub struct SbatchOptions {
    pub wrap: Option<String>,
    pub wait: bool,
    pub ignore_pbs: bool,
    pub login_environment: bool,
}

#[derive(Clone, Debug, Default)]
pub struct SrunOptions {
    /// The job to run in, as typed or inherited.
    pub job: Option<String>,
    pub label: bool,
    pub unbuffered: bool,
    pub pty: bool,
    pub preserve_env: bool,
    pub kill_on_bad_exit: Option<bool>,
    /// `-W`: how long the other tasks may outlive the first.
    pub max_wait: Option<Duration>,
    pub multi_prog: bool,
    /// The lines of the `--multi-prog` file, once `srun` has read it.
    pub programs: Vec<RankedProgram>,
    pub quit_on_interrupt: bool,
    pub disable_status: bool,
    pub ignored_signals: Vec<Signal>,
    pub mpi: Option<String>,
}

#[derive(Clone, Debug, Default)]
pub struct SallocOptions {
    pub no_shell: bool,
    /// What the command is sent if the allocation is revoked.
    pub kill_command: Option<Signal>,
}

#[derive(Clone, Debug)]
pub struct RankedProgram {
    /// `None` for `*`: all ranks that no other line names.
    pub ranks: Option<Bits>,
    pub argv: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Inquiry {
    Help,
    Usage,
    Version,
}

/// `--signal`: a signal some time before the limit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Warning {
    pub signal: Signal,
    pub before: Duration,
    /// `B:`: to the batch shell alone, and not to the steps.
    pub batch_only: bool,
}
