//! The command line.

mod allocator;
mod bind;
mod common;
mod explain;
mod info;
mod live;
mod manual;
mod replay;
mod run;
mod sweep;
mod topology;

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

pub use allocator::Allocator;

/// An in-memory emulator of a Slurm cluster that answers as real Slurm does, release by release
///
/// Exit status: 0 success; 1 an expectation, invariant or request failed; 2 bad input; 3 inconclusive, because
/// the outcome rests on something that dryrack could not follow or know.
#[derive(Parser)]
#[command(name = "dryrack", version, max_term_width = 110)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Print the result as JSON
    #[arg(long, global = true)]
    json: bool,
}

#[derive(Subcommand)]
enum Command {
    /// Run a scenario or a job script in virtual time
    Run(run::Args),
    /// Show each task's CPUs and GPUs
    Bind(bind::Args),
    /// Replay an SWF trace or a `sacct -P` dump
    Replay(replay::Args),
    /// Run a scenario with many seeds, and shrink the first failure
    Sweep(sweep::Args),
    #[command(flatten)]
    Explain(explain::Command),
    #[command(flatten)]
    Live(live::Command),
    /// Show what was read from a cluster's folder, and which settings are not emulated
    Info(info::Args),
    /// List the hardware presets, or draw one and print its slurm.conf and gres.conf lines
    Topology(topology::Args),
    #[command(flatten)]
    Manual(manual::Command),
}

/// The `dryrack` program, which is also each of Slurm's commands when it is called by that name.
pub fn main() -> ExitCode {
    if let Some(status) = live::under_another_name() {
        return status;
    }
    let Cli { command, json } = Cli::parse();
    common::start_diagnostics();
    common::exit_with(match command {
        Command::Run(args) => run::run(args, json),
        Command::Bind(args) => bind::run(args, json),
        Command::Replay(args) => replay::run(args, json),
        Command::Sweep(args) => sweep::run(args, json),
        Command::Explain(command) => explain::run(command, json),
        Command::Live(command) => live::run(command, json),
        Command::Info(args) => info::run(args, json),
        Command::Topology(args) => topology::run(args, json),
        Command::Manual(command) => manual::run(command, json, Cli::command()),
    })
}
