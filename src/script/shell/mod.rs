//! The state of one process, and the interpreter that acts on it.

mod arithmetic;
mod assign;
mod braces;
mod compound;
mod condition;
mod control;
mod expand;
mod fields;
mod functions;
mod io;
mod locale;
mod loops;
mod open;
mod options;
mod parameter;
mod pattern;
mod redirect;
mod session;
mod simple;
mod special;
mod value;
mod variables;

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;

pub use condition::numeric_comparison;
pub use fields::is_blank;
use functions::Frame;
pub use functions::{Function, function_variable};
use futures_lite::FutureExt;
use options::Options;
pub use session::Session;
pub use simple::Then;
pub use value::Value;
pub use variables::{ScopeKind, Variable, Variables};

use super::files::{self, HOME};
use super::limits;
use super::place::Place;
use super::process::Process;
use super::stream::{Fd, Guess};
pub use super::syntax::escapes::quote;
pub use super::syntax::is_name;
use super::world::World;
use crate::base::{Bits, Env, Exit, Signal, Time, User};

/// A command under way.
pub type Running<'a, T = u8> = std::pin::Pin<Box<dyn Future<Output = Flow<T>> + 'a>>;

/// A command's status, or the way out that it takes.
pub type Flow<T = u8> = Result<T, Jump>;

#[derive(Clone, Copy, Debug)]
pub enum Jump {
    Break(u32),
    Continue(u32),
    Return(u8),
    Exit(u8),
    /// An expansion or assignment has failed, which ends the commands of this line.
    Abandon,
    /// The same for an error in arithmetic, after which even `set -e` goes on with the next line.
    Miscalculated,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Trap {
    Exit,
    Signal(Signal),
    Error,
}

/// Where a process runs, and as whom.
#[derive(Clone)]
pub struct Seat {
    pub hostname: String,
    pub user: Arc<User>,
    /// `None` outside any step.
    pub cpus: Option<Bits>,
}

/// Where the text that is being run stands.
#[derive(Clone)]
pub struct Source {
    pub place: Place,
    /// The line before its first, or `None` if all of it counts as `place`.
    pub offset: Option<usize>,
}

impl Source {
    /// The start of a file, under its real name if it has one.
    pub fn file(shell: &Shell, path: &str) -> Self {
        let path = shell.path(path);
        let file = shell.world.files.real(&path).unwrap_or_else(|| {
            let path = Path::new(&path);
            path.strip_prefix(HOME).unwrap_or(path).to_owned()
        });
        Self {
            place: Place {
                file: file.into(),
                line: 1,
            },
            offset: Some(0),
        }
    }
}

#[derive(Clone)]
pub struct Job {
    pub number: usize,
    pub process: Rc<Process>,
    pub command: Rc<brush_parser::ast::AndOrList>,
}

/// The jobs of another process, which `jobs` shows in a pipeline or a command substitution.
#[derive(Clone)]
pub struct ParentJobs {
    pub jobs: Rc<RefCell<Vec<Job>>>,
    /// A command substitution forgets the jobs that have ended, except the one that `$!` names.
    pub is_substitution: bool,
}

#[derive(Clone)]
pub struct Shell {
    pub world: Rc<World>,
    pub process: Rc<Process>,
    pub seat: Rc<Seat>,
    pub fds: BTreeMap<i32, Fd>,
    pub cwd: Rc<str>,
    pub vars: Variables,
    pub functions: Rc<BTreeMap<String, Rc<Function>>>,
    /// `$0`, and `$1` and on.
    pub name: Rc<str>,
    pub args: Rc<[String]>,
    pub options: Options,
    pub traps: BTreeMap<Trap, Rc<str>>,
    /// Those that nobody has waited for, and then the statuses of those that somebody has.
    pub jobs: Rc<RefCell<Vec<Job>>>,
    pub reaped: Rc<RefCell<BTreeMap<u32, u8>>>,
    pub parent_jobs: Option<ParentJobs>,
    pub last_job: Option<u32>,
    pub status: u8,
    /// The program that `status` is a guess about.
    pub guess: Guess,
    pub source: Source,
    pub under_srun: bool,
    /// The command line of the MPI launcher that this process is part of.
    pub launcher: Option<String>,
    /// `$$`, and when `$SECONDS` was zero.
    pub pid: u32,
    started: Time,
    depth: u32,
    pub loops: u32,
    /// In a condition, where a failure neither traps nor exits.
    is_testing: bool,
    in_trap: bool,
    /// While the trap on EXIT runs, the status that it began with.
    pub exiting_with: Option<u8>,
    /// The status of the last command substitution of the command that is being expanded.
    substituted: Option<u8>,
    /// `$PIPESTATUS`.
    piped: Vec<u8>,
    /// The functions and sourced files that are running, from the outermost.
    frames: Vec<Frame>,
    /// `$_`.
    last_argument: String,
    /// `$BASH_COMMAND`, which is kept once a trap has named it.
    command: Rc<str>,
    pub keeps_command: bool,
    pub has_aliases: bool,
    /// Inside a pipeline or a compound command whose input is redirected, a background command keeps that input.
    has_own_input: bool,
    /// The last compound command did not run, as one of its redirections failed.
    has_failed_redirect: bool,
    /// How many command substitutions this process is inside.
    trace_level: usize,
    /// What `pushd` has left, from the oldest.
    pub folders: Vec<Rc<str>>,
    /// How far `getopts` has come in a cluster such as `-abc`.
    pub option_letters_read: usize,
}

impl Shell {
    /// A shell on the login node, with no variables and no open files.
    pub fn new(world: Rc<World>, process: Rc<Process>, place: Place) -> Self {
        Self {
            world,
            seat: Rc::new(Seat {
                hostname: "login".into(),
                user: Arc::default(),
                cpus: None,
            }),
            fds: BTreeMap::new(),
            cwd: HOME.into(),
            vars: Variables::default(),
            functions: Rc::default(),
            name: "bash".into(),
            args: Rc::default(),
            options: Options::default(),
            traps: BTreeMap::new(),
            jobs: Rc::default(),
            reaped: Rc::default(),
            parent_jobs: None,
            last_job: None,
            status: 0,
            guess: None,
            source: Source {
                place,
                offset: None,
            },
            under_srun: false,
            launcher: None,
            pid: process.pid,
            started: process.link.now(),
            depth: 0,
            loops: 0,
            is_testing: false,
            in_trap: false,
            exiting_with: None,
            substituted: None,
            piped: Vec::new(),
            frames: Vec::new(),
            last_argument: String::new(),
            command: Rc::default(),
            keeps_command: false,
            has_aliases: false,
            has_own_input: false,
            has_failed_redirect: false,
            trace_level: 0,
            folders: Vec::new(),
            option_letters_read: 0,
            process,
        }
    }

    pub fn sit(&mut self, seat: Seat, env: &Env) {
        self.seat = Rc::new(seat);
        self.vars = Variables::from(env);
    }

    pub fn change_folder(&mut self, path: &str) {
        self.cwd = self.path(path).into();
        self.vars.set("PWD", self.cwd.to_string());
    }

    pub fn path(&self, path: &str) -> String {
        files::absolute(&self.cwd, path)
    }

    pub fn now(&self) -> Time {
        self.process.link.now()
    }

    /// Forgets all that a new program does not inherit.
    pub fn become_program(&mut self) {
        let fresh = Self::new(
            self.world.clone(),
            self.process.clone(),
            self.source.place.clone(),
        );
        let old = std::mem::replace(self, fresh);
        self.process.caught.take();
        self.process.lingers.set(false);
        self.vars = old.vars.exported();
        let exported = old
            .functions
            .iter()
            .filter(|(name, _)| self.vars.get(&function_variable(name)).is_some());
        self.functions = Rc::new(
            exported
                .map(|(name, function)| (name.clone(), function.clone()))
                .collect(),
        );
        self.seat = old.seat;
        self.fds = old.fds;
        self.cwd = old.cwd;
        self.name = old.name;
        self.under_srun = old.under_srun;
        self.launcher = old.launcher;
    }

    /// A copy of this shell in a child process, which does nothing until it is spawned.
    pub fn fork(&self) -> Flow<Self> {
        if self.process.generation >= limits::GENERATIONS {
            return self.give_up(&format!(
                "processes are nested deeper than the limit of {}",
                limits::GENERATIONS
            ));
        }
        if self.process.family.alive.get() >= limits::PROCESSES {
            return self.give_up(&format!(
                "more than the limit of {} processes are running",
                limits::PROCESSES
            ));
        }
        let process = self.world.create(
            &self.process.link,
            self.process.family.clone(),
            Some(&self.process),
        );
        let mut child = Self {
            process,
            depth: 0,
            in_trap: false,
            exiting_with: None,
            jobs: Rc::default(),
            reaped: Rc::default(),
            parent_jobs: None,
            ..self.clone()
        };
        child
            .traps
            .retain(|trap, _| *trap == Trap::Error && self.options.errtrace);
        Ok(child)
    }

    /// The jobs that `jobs` lists here.
    pub fn visible_jobs(&self) -> ParentJobs {
        match &self.parent_jobs {
            Some(parent) if self.jobs.borrow().is_empty() => parent.clone(),
            _ => ParentJobs {
                jobs: self.jobs.clone(),
                is_substitution: false,
            },
        }
    }

    pub fn spawn(mut self, body: impl AsyncFnOnce(&mut Self) -> Flow + 'static) -> Rc<Process> {
        let world = self.world.clone();
        let process = self.process.clone();
        world.start(&process, async move { self.live(body).await }.boxed_local());
        process
    }

    /// Runs the whole life of a process, its trap on EXIT included.
    pub async fn live(&mut self, body: impl AsyncFnOnce(&mut Self) -> Flow) -> Exit {
        if self.world.failure.borrow().is_some() {
            return Exit::Signal(Signal::KILL);
        }
        let process = self.process.clone();
        let doom = async { Exit::Signal(process.doomed().await) };
        let mut exit = doom
            .or(async { Exit::Code(status_of(body(self).await)) })
            .await;
        let status = self.run_exit_trap(exit.shell_status()).await;
        if matches!(exit, Exit::Code(_)) {
            exit = Exit::Code(status);
        }
        if self.guess.is_some() {
            process.guess.replace(self.guess.take());
        }
        exit
    }

    /// Waits for a child in the foreground.
    pub async fn wait_for(&mut self, child: &Process) -> u8 {
        let exit = child.wait().await;
        self.guess = child.guess.borrow().clone();
        exit.shell_status()
    }

    /// A timeline knows all its files, but a job's may exist on the real cluster.
    pub fn is_in_job(&self) -> bool {
        self.process.family.step.is_some()
    }

    /// Notes a look at something that time may change.
    pub fn look(&self) {
        let looks = &self.process.family.looks;
        looks.set(looks.get() + 1);
    }
}

pub fn status_of(flow: Flow) -> u8 {
    match flow {
        Ok(status) | Err(Jump::Exit(status) | Jump::Return(status)) => status,
        Err(Jump::Abandon | Jump::Miscalculated) => 1,
        Err(Jump::Break(_) | Jump::Continue(_)) => 0,
    }
}
