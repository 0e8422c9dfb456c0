//! The state of one process, and the interpreter that acts on it.

mod arithmetic;
mod braces;
mod condition;
mod control;
mod expand;
mod loops;
mod parameter;
mod pattern;
mod redirect;
mod session;
mod simple;
mod variables;

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;

use brush_parser::ast;
pub use control::Running;
use futures_lite::FutureExt;
pub use session::Session;
pub use simple::quote;
pub use variables::{Value, Variables, is_name};

use super::files::{self, HOME};
use super::limits;
use super::process::Process;
use super::stream::{Fd, Guess};
use super::world::{Place, World};
use crate::base::{Bits, Env, Exit, InputError, Signal, Time, User};

/// A command's status, or the way out that it takes.
pub type Flow<T = u8> = Result<T, Jump>;

#[derive(Clone, Copy, Debug)]
pub enum Jump {
    Break(u32),
    Continue(u32),
    Return(u8),
    Exit(u8),
    /// An expansion has failed, which ends the commands of this line.
    Abandon,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Trap {
    Exit,
    Error,
    Signal(Signal),
}

/// `set` and `shopt`.
#[derive(Clone, Copy, Default)]
pub struct Options {
    pub allexport: bool,
    pub errexit: bool,
    pub errtrace: bool,
    pub noglob: bool,
    pub nounset: bool,
    pub nullglob: bool,
    pub pipefail: bool,
    pub xtrace: bool,
}

impl Options {
    /// By its name, or its letter for `set`.
    pub fn named(&mut self, name: &str) -> Option<&mut bool> {
        Some(match name {
            "a" | "allexport" => &mut self.allexport,
            "e" | "errexit" => &mut self.errexit,
            "E" | "errtrace" => &mut self.errtrace,
            "f" | "noglob" => &mut self.noglob,
            "u" | "nounset" => &mut self.nounset,
            "x" | "xtrace" => &mut self.xtrace,
            "nullglob" => &mut self.nullglob,
            "pipefail" => &mut self.pipefail,
            _ => return None,
        })
    }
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

pub struct Function {
    body: ast::FunctionBody,
    source: Source,
}

#[derive(Clone)]
pub struct Job {
    pub number: usize,
    pub process: Rc<Process>,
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
    pub last_job: Option<u32>,
    pub status: u8,
    /// The program that `status` is a guess about.
    pub guess: Guess,
    pub source: Source,
    pub under_srun: bool,
    /// The command line of the MPI launcher that this process is part of.
    pub launcher: Option<String>,
    /// `$$`, and when `$SECONDS` was zero.
    pid: u32,
    started: Time,
    depth: u32,
    pub loops: u32,
    /// In a condition, where a failure neither traps nor exits.
    is_testing: bool,
    in_trap: bool,
    /// The status of the last command substitution of the command that is being expanded.
    substituted: Option<u8>,
    /// `$PIPESTATUS`.
    piped: Vec<u8>,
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
            substituted: None,
            piped: Vec::new(),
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
        (self.seat, self.fds, self.cwd, self.name) = (old.seat, old.fds, old.cwd, old.name);
        (self.under_srun, self.launcher) = (old.under_srun, old.launcher);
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
            reaped: Rc::default(),
            ..self.clone()
        };
        child.jobs = Rc::default();
        child
            .traps
            .retain(|trap, _| *trap == Trap::Error && self.options.errtrace);
        Ok(child)
    }

    pub fn spawn(mut self, body: impl AsyncFnOnce(&mut Self) -> Flow + 'static) -> Rc<Process> {
        let (world, process) = (self.world.clone(), self.process.clone());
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
        process.lingers.set(false);
        if let Some(text) = self.traps.remove(&Trap::Exit) {
            (self.status, self.depth, self.in_trap, self.is_testing) =
                (exit.shell_status(), 0, true, false);
            if let (Err(Jump::Exit(status)), Exit::Code(_)) = (self.evaluate(&text).await, exit) {
                exit = Exit::Code(status);
            }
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

    pub fn fd(&self, number: i32) -> Fd {
        self.fds.get(&number).cloned().unwrap_or_default()
    }

    pub fn write_to(&self, fd: &Fd, text: &str) {
        self.world
            .written
            .set(self.world.written.get() + text.len());
        if self.world.written.get() > limits::WRITTEN {
            let _ = self.give_up::<()>(&format!(
                "more than the limit of {} MiB was written",
                limits::WRITTEN >> 20
            ));
        }
        if self.process.exit().is_none() && !text.is_empty() && !fd.write(text) {
            self.world.signal(&self.process, Signal::PIPE);
        }
    }

    pub fn write(&self, text: &str) {
        self.write_to(&self.fd(1), text);
    }

    pub fn print(&self, line: &str) {
        self.write(&format!("{line}\n"));
    }

    pub fn error(&self, line: &str) {
        self.write_to(&self.fd(2), &format!("{line}\n"));
    }

    /// An error in the shell's own name.
    pub fn complain(&self, message: &str) {
        self.error(&format!(
            "{}: line {}: {message}",
            self.name, self.source.place.line
        ));
    }

    /// Reads on behalf of a tool, whose own output then rests on whatever its input does.
    pub async fn read(&mut self, fd: &Fd, delimiter: Option<char>) -> String {
        let text = fd.read_until(delimiter).await;
        if let Some(program) = fd.guess() {
            self.fd(1).lacks_output_of(&program);
            self.guess = Some(program);
        }
        text
    }

    /// The next line without its newline, or `None` at the end.
    pub async fn read_line(&mut self, fd: &Fd) -> Option<String> {
        let line = self.read(fd, Some('\n')).await;
        (!line.is_empty()).then(|| line.trim_end_matches('\n').to_owned())
    }

    pub fn warn(&self, message: &str) {
        self.world
            .warn(&self.process.link, &self.source.place, message);
    }

    /// For what the shell cannot follow exactly. The run then has no verdict.
    pub fn doubt(&self, what: &str, remedy: &str) {
        self.world
            .doubt(&self.process.link, &self.source.place, what, remedy);
    }

    pub fn warn_of_output(&self, guess: Guess) {
        if let Some(program) = guess {
            self.warn(&format!(
                "the output of `{program}` is unknown, and is assumed to be empty"
            ));
        }
    }

    /// Called where the flow turns on the last status.
    fn warn_of_status(&mut self) {
        if let Some(program) = self.guess.take() {
            let status = self.status;
            self.warn(&format!(
                "this depends on `{program}`, which is not run: status {status} is assumed"
            ));
        }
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

    /// Ends the whole run as bad input.
    pub fn give_up<T>(&self, cause: &str) -> Flow<T> {
        self.world
            .give_up(&self.source.place, InputError::new(cause));
        Err(Jump::Exit(2))
    }

    pub fn bounded(&self, length: usize) -> Flow<()> {
        if length > limits::WORD {
            return self.give_up(&format!(
                "a value has grown past the limit of {} MiB",
                limits::WORD >> 20
            ));
        }
        Ok(())
    }
}

pub fn status_of(flow: Flow) -> u8 {
    match flow {
        Ok(status) | Err(Jump::Exit(status) | Jump::Return(status)) => status,
        Err(Jump::Abandon) => 1,
        Err(Jump::Break(_) | Jump::Continue(_)) => 0,
    }
}

/// The variable through which bash exports a function.
pub fn function_variable(name: &str) -> String {
    format!("BASH_FUNC_{name}%%")
}
