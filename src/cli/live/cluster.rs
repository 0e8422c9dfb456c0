//! Starting a live cluster: `exec` and `up`.

use std::cell::RefCell;
use std::collections::HashSet;
use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::{control, speed};
use crate::base::InputError;
use crate::cli::common::{self, ClusterArgs, Outcome, PluginArgs};
use crate::config::Config;
use crate::engine::Engine;
use crate::live::Folder;
use crate::live::daemon::{Daemon, Side};
use crate::live::server::{Server, ServerOptions, Signals};
use crate::protocol::event::Event;
use crate::report::file::Guard;
use crate::report::logs::Logs;
use crate::report::run::Writer;
use crate::scenario::{FaultFile, Scenario};

#[derive(clap::Args)]
struct LiveArgs {
    #[command(flatten)]
    cluster: ClusterArgs,
    #[command(flatten)]
    plugins: PluginArgs,
    /// How many times faster than the wall clock Slurm's timers run
    #[arg(long, value_name = "X", default_value = "1", value_parser = speed)]
    speed: f64,
    /// The most tasks that may run as real processes at a time
    #[arg(long, value_name = "N", default_value_t = 1024)]
    max_tasks: usize,
    /// Faults to apply, and when: a scenario's timeline of `fault` and `heal` entries, or a list of faults
    #[arg(long, value_name = "FILE")]
    faults: Option<PathBuf>,
    /// A scenario whose workload runs in the background, as jobs with no processes
    #[arg(long, value_name = "FILE")]
    workload: Option<PathBuf>,
    /// Where random draws start from [default: the workload's, or 0]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// Write every event, as JSON Lines, when the cluster stops
    #[arg(long, value_name = "FILE")]
    events: Option<PathBuf>,
    /// Write slurmctld.log and a log for each node into this folder, as the cluster runs
    #[arg(long, value_name = "DIR")]
    logs: Option<PathBuf>,
}

#[derive(clap::Args)]
pub struct ExecArgs {
    #[command(flatten)]
    live: LiveArgs,
    /// The command, and its arguments
    #[arg(required = true, trailing_var_arg = true)]
    command: Vec<OsString>,
}

#[derive(clap::Args)]
pub struct UpArgs {
    #[command(flatten)]
    live: LiveArgs,
    /// A name for the cluster, so that several can be up
    #[arg(long, default_value = Folder::DEFAULT_NAME)]
    name: String,
    /// Stay in the foreground, until `dryrack down` or a signal
    #[arg(long)]
    foreground: bool,
}

fn failed(error: io::Error) -> InputError {
    InputError::new(format!("cannot start the cluster: {error}"))
}

/// A cluster that clients can connect to, and the files that it writes.
struct Started {
    server: Server,
    events: Option<Rc<RefCell<Writer>>>,
    logs: Option<Rc<RefCell<Logs>>>,
}

impl LiveArgs {
    /// The flags override the workload's file.
    fn scenario(&self) -> Result<Scenario, InputError> {
        let mut scenario = Scenario::default();
        if let Some(file) = &self.workload {
            scenario = Scenario::load(file)?;
            if scenario.workload.is_none() {
                return Err(InputError::new("this scenario has no `workload`").in_file(file));
            }
        }
        if !scenario.timeline.is_empty() || scenario.chaos.is_some() {
            common::warn(
                "--workload leaves out the scenario's timeline and chaos; give its faults with --faults",
            );
        }
        scenario.slurm = self.cluster.slurm.or(scenario.slurm);
        scenario.seed = self.seed.unwrap_or(scenario.seed);
        Ok(scenario)
    }

    /// Any word of `command` may name a file that it reads.
    fn guard(&self, config: &Config, command: &[OsString]) -> Guard {
        let files = self
            .workload
            .iter()
            .chain(&self.faults)
            .chain(&config.sources);
        let words = command.iter().map(Path::new);
        Guard::of_inputs(files.map(PathBuf::as_path).chain(words))
    }

    fn start(
        &self,
        command: &[OsString],
        folder: impl FnOnce() -> Result<Folder, InputError>,
    ) -> Result<(Started, Signals), InputError> {
        let scenario = self.scenario()?;
        let faults = self.faults.as_deref().map(FaultFile::load).transpose()?;
        let mut config = match &self.cluster.cluster {
            Some(folder) => Config::open(folder, scenario.slurm)?,
            None => scenario.config()?,
        };
        self.plugins.declare_in(&mut config);
        common::warn_of(&config);
        let mut guard = self.guard(&config, command);
        let events = self
            .events
            .as_deref()
            .map(|path| guard.create(path))
            .transpose()?;

        let signals = Signals::hold().map_err(failed)?;
        let options = ServerOptions {
            speed: self.speed,
            max_tasks: self.max_tasks,
            seed: scenario.seed,
        };
        let mut server = Server::start(folder()?, config, &options)?;
        let engine = server.engine();
        let link = engine.link().clone();
        warn_once_of_each(engine);
        let events = events.map(|file| engine.observe(Writer::of_events(file, &link)));
        let mut logs = None;
        if let Some(folder) = &self.logs {
            let new = Logs::new(link.config().clone(), link.calendar().clone());
            logs = Some(engine.observe(new.kept_in(folder, &mut guard)?));
        }
        if let Some(faults) = &faults {
            faults.start(&link)?;
        }
        if let Some(workload) = &scenario.workload {
            workload.start(&link)?;
        }
        // This replaces the logs of an earlier run, so it waits until no input can be refused any more.
        if let Some(logs) = &logs {
            logs.borrow_mut().save()?;
        }
        Ok((
            Started {
                server,
                events,
                logs,
            },
            signals,
        ))
    }
}

fn warn_once_of_each(engine: &mut Engine) {
    let mut given = HashSet::new();
    engine.observe(move |_, event: &Event| {
        let text = match event {
            Event::Warning(warning) => warning.clone(),
            Event::Doubt(doubt) => doubt.to_string(),
            _ => return,
        };
        if given.insert(text.clone()) {
            common::warn(text);
        }
    });
}

impl Started {
    fn run(mut self) -> Outcome {
        let status = self.server.run(|| {
            let saved = self.logs.as_ref().map(|logs| logs.borrow_mut().save());
            if let Some(Err(error)) = saved {
                common::warn(format_args!("the logs end here: {error}"));
                self.logs = None;
            }
        });
        if let Some(events) = &self.events {
            events.borrow_mut().finish()?;
        }
        // Freeing a large cluster's records one by one would only keep `dryrack down` waiting.
        std::mem::forget(self.server);
        Ok(status)
    }
}

pub fn exec(args: ExecArgs) -> Outcome {
    let (started, signals) = args.live.start(&args.command, Folder::temporary)?;
    let (program, arguments) = args.command.split_first().expect("clap requires a command");
    started
        .server
        .stop_after(program, arguments, signals)
        .map_err(|error| InputError::new(format!("cannot run `{}`: {error}", program.display())))?;
    started.run()
}

pub fn up(args: UpArgs, json: bool) -> Outcome {
    let folder = Folder::named(&args.name)?;
    let daemon = if args.foreground {
        None
    } else {
        match Daemon::start().map_err(failed)? {
            Side::Caller(status) => return Ok(status),
            Side::Daemon(daemon) => Some(daemon),
        }
    };
    let (started, signals) = args.live.start(&[], || Ok(folder.clone()))?;
    started.server.stop_on(signals).map_err(failed)?;
    control::announce(&started.server.status(), &args.name, json)?;
    if let Some(daemon) = daemon {
        daemon.detach(&folder.log()).map_err(failed)?;
    }
    started.run()
}
