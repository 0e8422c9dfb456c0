//! How each task of a payload is to be started. Both drivers read this, so both start the same thing.

use std::sync::Arc;

use super::environment::{self, Variables};
use super::files::{absolute, expand};
use super::multi_prog;
use crate::base::{Bits, Env};
use crate::config::Memory;
use crate::protocol::{Outbox, Payload};
use crate::records::{StepSpec, StreamsId};
use crate::release::rules;
use crate::request::Options;

/// Stands for the process id of a node's first task where there is no real one.
pub(super) const FIRST_TASK_PID: u32 = 10_000;

#[derive(Clone, Debug)]
pub struct TaskLaunch {
    pub rank: u32,
    pub program: Program,
    pub env: Env,
    /// An absolute path.
    pub cwd: String,
    pub umask: Option<u32>,
    pub hostname: String,
    /// Its affinity, in OS numbers.
    pub cpus: Bits,
    pub stdin: Input,
    pub stdout: Sink,
    pub stderr: Sink,
    /// With `--label`, what goes before each line.
    pub label: Option<String>,
    pub unbuffered: bool,
    pub pty: bool,
    /// What `slurmstepd` puts before `error: ` in a line of its own, such as `slurmstepd-n1: `.
    pub notice_prefix: String,
}

/// A program that cannot be started ends its task with exit code 2, or 13 if it is not executable.
#[derive(Clone, Debug)]
pub enum Program {
    Script {
        text: Arc<[u8]>,
        arguments: Vec<String>,
    },
    Command(Vec<String>),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Input {
    Null,
    File(String),
    /// A copy of `srun`'s standard input.
    Client(StreamsId),
}

/// Tasks that name the same file share it. A batch script whose file cannot be opened ends by signal 53.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Sink {
    Null,
    /// `path` is absolute.
    File {
        path: String,
        append: bool,
        make_folders: bool,
    },
    /// The same stream of `srun`.
    Client(StreamsId),
}

impl TaskLaunch {
    /// One for each task of the payload, in order of rank.
    pub fn of(payload: &Payload, outbox: &Outbox) -> Vec<Self> {
        let (Some(layout), Some(node)) = (&payload.step.layout, payload.layout()) else {
            return Vec::new();
        };
        let run = &payload.step.run;
        let spec = payload.step.spec.as_deref();
        let config = outbox.config();
        let (options, cwd) = spec.map_or((&run.spec.options, &run.spec.cwd), |spec| {
            (&spec.options, &spec.cwd)
        });
        let id = payload.key().node;
        let mut shared = environment::of_node(payload, layout, node, outbox);
        let umask = shared
            .get("SLURM_UMASK")
            .and_then(|mask| u32::from_str_radix(mask, 8).ok());
        if spec.is_none() {
            shared.remove("SLURM_UMASK");
        }
        let launches = (0..).zip(&node.tasks).map(|(local, task)| {
            let rank = task.rank;
            let mut env = shared.clone();
            env.set("SLURM_PROCID", rank);
            env.set("SLURM_LOCALID", local);
            // A driver with real processes knows better.
            env.set("SLURM_TASK_PID", FIRST_TASK_PID + local);
            run.allocation(config)
                .export(spec.map(|_| &options.shape), node, task, &mut env);
            if local == 0 {
                env.set_default("TMPDIR", "/tmp");
            }
            let owns_job = spec.is_some() && options.srun.job.is_none();
            let names_memory = matches!(
                options.shape.memory,
                Some(Memory::PerNode(_) | Memory::PerCpu(_))
            );
            if owns_job && !names_memory && options.shape.distribution.nodes.is_none() {
                env.remove("SLURM_DISTRIBUTION");
            }
            let streams = Streams {
                payload,
                outbox,
                options,
                cwd,
                rank,
            };
            let (stdin, stdout, stderr) =
                spec.map_or_else(|| streams.of_batch(), |spec| streams.of_step(spec));
            Self {
                rank,
                program: program(payload, rank),
                env,
                cwd: cwd.clone(),
                umask,
                hostname: config.node(id).name.clone(),
                cpus: task.cpus.clone(),
                stdin,
                stdout,
                stderr,
                label: label(options, layout.tasks, rank),
                unbuffered: options.srun.unbuffered || options.srun.pty,
                pty: options.srun.pty && rank == 0,
                notice_prefix: outbox.notice_prefix(id),
            }
        });
        launches.collect()
    }
}

/// With `--label`, what goes before each line of a task's output.
pub(super) fn label(options: &Options, tasks: u32, rank: u32) -> Option<String> {
    let width = tasks.saturating_sub(1).checked_ilog10().unwrap_or(0) as usize + 1;
    options.srun.label.then(|| format!("{rank:width$}: "))
}

fn program(payload: &Payload, rank: u32) -> Program {
    let Some(spec) = &payload.step.spec else {
        let job = &payload.step.run.spec;
        return Program::Script {
            text: job.script.clone().unwrap_or_default(),
            arguments: job.arguments.clone(),
        };
    };
    let mut argv = multi_prog::command(&spec.options, rank);
    if let Some(program) = argv.first_mut().filter(|program| program.starts_with('.')) {
        *program = absolute(&spec.cwd, program);
    }
    Program::Command(argv)
}

/// Where a standard stream of a step's task leads.
enum Route<'a> {
    Srun,
    Nowhere,
    File(&'a str),
}

/// Works out where one task's standard streams go.
struct Streams<'a> {
    payload: &'a Payload,
    outbox: &'a Outbox,
    options: &'a Options,
    cwd: &'a str,
    rank: u32,
}

impl Streams<'_> {
    fn path(&self, pattern: &str) -> Option<String> {
        Some(absolute(
            self.cwd,
            &expand(pattern, self.payload, self.rank, self.outbox),
        ))
        .filter(|path| path != "/dev/null")
    }

    fn input(&self, pattern: &str) -> Input {
        self.path(pattern).map_or(Input::Null, Input::File)
    }

    fn sink(&self, pattern: &str) -> Sink {
        let append = self
            .options
            .append
            .unwrap_or(self.outbox.config().settings.job_file_append);
        let make_folders = self.outbox.has(rules::OUTPUT_FOLDERS_MADE);
        self.path(pattern).map_or(Sink::Null, |path| Sink::File {
            path,
            append,
            make_folders,
        })
    }

    fn of_batch(&self) -> (Input, Sink, Sink) {
        let default = if self.payload.step.run.array.is_some() {
            "slurm-%A_%a.out"
        } else {
            "slurm-%j.out"
        };
        let stdout = self.sink(self.options.output.as_deref().unwrap_or(default));
        let stderr = self
            .options
            .error
            .as_deref()
            .map_or_else(|| stdout.clone(), |pattern| self.sink(pattern));
        (
            self.options
                .input
                .as_deref()
                .map_or(Input::Null, |pattern| self.input(pattern)),
            stdout,
            stderr,
        )
    }

    fn of_step(&self, spec: &StepSpec) -> (Input, Sink, Sink) {
        let options = self.options;
        let stdin = match self.route(options.input.as_deref()) {
            Route::Srun => Input::Client(spec.streams),
            Route::Nowhere => Input::Null,
            Route::File(pattern) => self.input(pattern),
        };
        let sink = |mode: Option<&String>| match self.route(mode.map(String::as_str)) {
            Route::Srun => Sink::Client(spec.streams),
            Route::Nowhere => Sink::Null,
            Route::File(pattern) => self.sink(pattern),
        };
        (
            stdin,
            sink(options.output.as_ref()),
            sink(options.error.as_ref().or(options.output.as_ref())),
        )
    }

    /// `all` or a rank attaches a stream to `srun`'s own. Anything else is the pattern of a file.
    fn route<'m>(&self, mode: Option<&'m str>) -> Route<'m> {
        let only_for = |rank: u32| {
            if rank == self.rank {
                Route::Srun
            } else {
                Route::Nowhere
            }
        };
        if self.options.srun.pty {
            return only_for(0);
        }
        let mode = mode.unwrap_or("all");
        if mode == "-" || mode.eq_ignore_ascii_case("all") {
            return Route::Srun;
        }
        let layout = self.payload.step.layout.as_ref();
        match mode.parse() {
            Ok(rank) if layout.is_some_and(|layout| rank < layout.tasks) => only_for(rank),
            _ => Route::File(mode),
        }
    }
}
