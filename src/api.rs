//! The library's interface. All else is private, so that it can change.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use crate::base::{Calendar, InputError, JobId, Time};
use crate::config::{Config, Inline};
use crate::engine::{Engine, Setup};
use crate::release::Release;
use crate::scenario::{Document, Watch};
use crate::script::{self, Behaviour, Machine, Programs};
use crate::views::Snapshot;
use crate::workload::WorkDriver;

/// Describes a [`Cluster`]. With nothing set, it is the small built-in one on the default release.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Builder {
    release: Option<String>,
    folder: Option<std::path::PathBuf>,
    inline: Inline,
    programs: Programs,
    seed: u64,
}

impl Builder {
    /// The Slurm release, such as `22.05` or `22.05.8`.
    pub fn slurm(mut self, release: &str) -> Self {
        self.release = Some(release.into());
        self
    }

    /// A site's Slurm folder, or its `slurm.conf`. Unless a release is named, it is the newest that
    /// would start on the folder.
    pub fn folder(mut self, path: impl AsRef<Path>) -> Self {
        self.folder = Some(path.as_ref().into());
        self
    }

    /// The text of `slurm.conf`, in place of a folder.
    pub fn conf(mut self, text: &str) -> Self {
        self.inline.conf = text.into();
        self
    }

    /// The text of `gres.conf`, to go with [`Builder::conf`].
    pub fn gres(mut self, text: &str) -> Self {
        self.inline.gres = text.into();
        self
    }

    /// The nodes' hardware: a preset, an hwloc XML file or a synthetic description such as `pack:2 core:8 pu:2`.
    pub fn topology(mut self, topology: &str) -> Self {
        self.inline.topology = Some(topology.into());
        self
    }

    /// How long a program that scripts call runs, and its exit code.
    pub fn program(mut self, name: &str, duration: Duration, exit: u8) -> Self {
        self.programs.named.insert(
            name.into(),
            Behaviour {
                duration,
                exit,
                ..Behaviour::default()
            },
        );
        self
    }

    /// Where the random draws of faults start from.
    pub fn seed(mut self, seed: u64) -> Self {
        self.seed = seed;
        self
    }

    /// Starts the cluster at time zero.
    pub fn build(self) -> Result<Cluster, InputError> {
        let named: Option<Release> = self.release.as_deref().map(str::parse).transpose()?;
        let release = named.unwrap_or_default();
        let is_inline = self.inline.topology.is_some()
            || !self.inline.conf.is_empty()
            || !self.inline.gres.is_empty();
        let config = Arc::new(match (&self.folder, is_inline) {
            (Some(_), true) => {
                return Err(InputError::new(
                    "a cluster is either a folder or written out, not both",
                ));
            }
            (Some(folder), false) => Config::open(folder, named)?,
            (None, true) => Config::inline(&self.inline, Path::new("."), release)?,
            (None, false) => Config::built_in(release)?,
        });
        let machine = Machine::new(self.programs, Some(".".into()));
        let setup = Setup {
            config,
            calendar: Calendar::default(),
            seed: self.seed,
            accounting: true,
        };
        let mut engine = Engine::new(setup, Box::new(WorkDriver::new(machine.clone())));
        Ok(Cluster {
            watch: Watch::new(&mut engine),
            engine,
            machine,
        })
    }
}

/// An emulated cluster in virtual time. Nothing is executed, and the clock moves only when it is told to.
pub struct Cluster {
    engine: Engine,
    machine: Machine,
    watch: Watch,
}

/// What shell lines printed, and how they ended.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Output {
    /// Standard output and standard error together.
    pub text: String,
    /// The exit status, or `None` if they still wait for something that will never come.
    pub status: Option<u8>,
}

impl Cluster {
    /// Begins the description of a cluster.
    pub fn builder() -> Builder {
        Builder::default()
    }

    /// Interprets shell lines on the login node. If they block, as `srun` does, the clock moves until they end.
    pub fn run(&mut self, lines: &str) -> Result<Output, InputError> {
        script::check(lines)?;
        let entry = self
            .machine
            .enter(self.engine.link(), lines, Path::new("run"), 1);
        self.engine.settle();
        while entry.status().is_none()
            && self.machine.failure().is_none()
            && !self.engine.is_finished()
        {
            self.engine.step();
        }
        self.machine.failure().map_or(
            Ok(Output {
                text: entry.output(),
                status: entry.status(),
            }),
            Err,
        )
    }

    /// Runs `sbatch` with these arguments, quoted as for a shell, and gives the job's id. A refusal is an error.
    pub fn submit(&mut self, arguments: &str) -> Result<u32, InputError> {
        let Output { text, .. } = self.run(&format!("sbatch --parsable {arguments}"))?;
        text.lines()
            .last()
            .and_then(|id| id.parse().ok())
            .ok_or_else(|| InputError::new(text.trim()))
    }

    /// Injects a fault, written as after `fault:` in a scenario: `slow_extern: {nodes: n1, delay: 5m}`.
    pub fn inject(&mut self, fault: &str) -> Result<(), InputError> {
        self.engine
            .link()
            .inject(&Document::new(fault, Path::new("fault"))?.read()?)?;
        self.engine.settle();
        Ok(())
    }

    /// Ends faults, named as after `heal:` in a scenario: `all`, or `slow_extern`.
    pub fn heal(&mut self, faults: &str) -> Result<(), InputError> {
        self.engine
            .link()
            .heal(&Document::new(faults, Path::new("heal"))?.read()?)?;
        self.engine.settle();
        Ok(())
    }

    /// Moves the clock on by `span`.
    pub fn advance(&mut self, span: Duration) {
        self.engine.run_through(self.engine.now() + span);
    }

    /// Moves the clock until nothing is left to do.
    pub fn finish(&mut self) {
        while self.machine.failure().is_none() && !self.engine.is_finished() && self.engine.step() {
        }
    }

    /// The emulated time since the start.
    pub fn now(&self) -> Duration {
        self.engine.now() - Time::ZERO
    }

    /// A job's state as `squeue` prints it, such as `COMPLETING`, also after the controller has forgotten the job.
    pub fn state(&self, job: u32) -> Option<&'static str> {
        self.inspect(|cluster| Some(cluster.job_or_last_run(JobId(job))?.state().name()))
    }

    pub(crate) fn inspect<T>(&self, look: impl FnOnce(&Snapshot) -> T) -> T {
        look(&Snapshot::new(&self.engine.records(), self.engine.now()))
    }

    /// What is not emulated though it matters here, what had to be assumed, and any invariant that has broken.
    pub fn warnings(&self) -> Vec<String> {
        let config = self.engine.link().config();
        let outcome = self.watch.conclude(&self.engine, false, Default::default());
        let broken = outcome.failures.iter().map(ToString::to_string);
        let doubts = outcome.doubts.iter().map(ToString::to_string);
        let notices = config.notices().into_iter();
        notices
            .chain(outcome.warnings)
            .chain(doubts)
            .chain(broken)
            .collect()
    }
}
