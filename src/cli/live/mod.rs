//! The subcommands of a live cluster.

mod cluster;
mod control;
mod fault;

use std::path::Path;
use std::process::ExitCode;

use super::common::Outcome;
use crate::live::stepd::keeper;
use crate::live::{client, programs};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Run a command under a new cluster, and exit with its status
    ///
    /// Slurm's commands are on its PATH. Job scripts run for real, as you, with no sandbox.
    Exec(cluster::ExecArgs),
    /// Start a cluster that stays up
    ///
    /// Job scripts run for real, as you, with no sandbox.
    Up(cluster::UpArgs),
    /// Print the variables that put a shell under a running cluster: eval "$(dryrack env)"
    Env(Which),
    /// Stop a running cluster, and every process of its jobs
    Down {
        #[command(flatten)]
        which: Which,
        /// Remove its folder too. It otherwise stays, to tell shells that still use the cluster that it is down
        #[arg(long)]
        remove: bool,
    },
    /// Break something in a running cluster, heal it, or list the faults in force
    Fault(fault::Args),
    /// Say what a job, a step or a node of a running cluster waits for
    Why {
        #[command(flatten)]
        which: Which,
        /// Such as 7, 7_3, 7.0 or n1 [default: all that has not ended]
        #[arg(value_name = "JOB[.STEP]|NODE")]
        subjects: Vec<String>,
    },
    /// Show a running cluster's time, or make it pass faster
    Clock {
        #[command(flatten)]
        which: Which,
        #[command(subcommand)]
        action: Option<control::ClockAction>,
    },
    /// Log in to a node of a running cluster, inside your job there
    Ssh {
        #[command(flatten)]
        which: Which,
        /// The node's name
        node: String,
        /// What to run there [default: a shell]
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        command: Vec<String>,
    },
}

#[derive(clap::Args)]
pub struct Which {
    /// The name given to `dryrack up` [default: the cluster that this runs under, or else `default`]
    #[arg(long, global = true)]
    name: Option<String>,
}

fn speed(text: &str) -> Result<f64, &'static str> {
    text.parse()
        .ok()
        .filter(|speed| (0.001..=1e6).contains(speed))
        .ok_or("give a number from 0.001 to 1000000")
}

/// Runs the program as one of Slurm's commands, or as a helper of live mode, if that is how it was called.
pub fn under_another_name() -> Option<ExitCode> {
    let called = std::env::args_os().next()?;
    let name = Path::new(&called).file_name()?.to_str()?;
    if name == keeper::NAME {
        return Some(keeper::keep().map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS));
    }
    // A caller may pass any first argument, so the path that it executed counts too.
    let executed =
        crate::live::process::executed_path().and_then(|path| path.file_name()?.to_str());
    executed
        .into_iter()
        .chain([name])
        .find_map(|name| programs::named_by(name.as_bytes()))
        .map(|name| client::slurm_command(name).into())
}

pub fn run(command: Command, json: bool) -> Outcome {
    match command {
        Command::Exec(args) => cluster::exec(args),
        Command::Up(args) => cluster::up(args, json),
        Command::Env(which) => control::env(&which, json),
        Command::Down { which, remove } => control::down(&which, remove, json),
        Command::Fault(args) => fault::run(args, json),
        Command::Why { which, subjects } => control::why(&which, subjects, json),
        Command::Clock { which, action } => control::clock(&which, action, json),
        Command::Ssh {
            which,
            node,
            command,
        } => control::ssh(&which, node, command),
    }
}
