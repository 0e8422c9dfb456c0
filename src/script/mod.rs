//! The shell of virtual time. It parses and interprets; it executes and writes nothing.
//!
//! Every process is a task of the engine that owns a [`Shell`]. `builtins` run in the process that calls them, and
//! `tools` in a child, as in bash. Any other program only takes the time that [`Programs`] gives it.

mod assuming;
mod assumptions;
mod builtins;
mod driver;
mod files;
mod findings;
mod launch;
mod limits;
mod place;
mod process;
mod programs;
mod shell;
mod steps;
mod stream;
mod syntax;
mod tools;
mod world;

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use assumptions::Assumptions;
pub use assumptions::{Alternative, Assumed, Assumption, Tests};
pub use files::HOME;
pub use findings::{Astray, Mishap};
pub use place::{Amendment, Call, Place};
use process::Process;
pub use programs::{Behaviour, Hints, Programs};
pub use shell::quote;
use shell::{Session, Shell};
use stream::{Buffer, Fd};
pub use syntax::check;
use tools::Language;
use world::World;

// The interpreter calls commands, and commands call the interpreter. They meet here.
use builtins::find as find_builtin;
use tools::{is_known, run as run_program};

use crate::base::{Doubt, InputError, Time};
use crate::engine::{Link, Observer};
use crate::protocol::event::Event;

/// The largest script, in bytes.
pub const MAX_SCRIPT: u64 = limits::FILE;

/// [`check`] for a whole script, which passes if it is meant for another interpreter.
pub fn check_script(text: &str) -> Result<(), InputError> {
    match tools::language(text) {
        Language::Bash(_) => check(text),
        Language::Kindred(..) | Language::Other(_) => Ok(()),
    }
}

/// What the shell saw in a dry run that bears on its verdict.
#[derive(Clone, Debug, Default)]
pub struct Evidence {
    /// In the order in which they were first made.
    pub assumptions: Vec<Assumption>,
    /// How many were made, repeats included.
    pub times_assumed: u64,
    /// Those that this run took the other way.
    pub overturned: Vec<Assumption>,
    pub tests: Rc<Tests>,
    /// Every `srun`, `sbatch` and `salloc`, by its process id.
    pub calls: BTreeMap<u32, Call>,
    /// Those that ended with a status other than 0.
    pub failed_calls: Vec<Mishap>,
    /// Steps whose program or output file could not be opened.
    pub failed_launches: Vec<Mishap>,
    pub astray: Option<Astray>,
    /// How many of the run's doubts are the shell's own.
    pub own_doubts: usize,
    /// What may be starting steps out of sight. It counts only in a run that shows none.
    pub suspicions: Vec<Doubt>,
    /// The first missing file that was sourced, other than those that only set up an environment.
    pub sourced: Option<Assumption>,
    /// The value that stands for something overturned was run as a command, outside any step.
    pub has_run_other_value: bool,
    /// How much the run cost, as the number of processes and commands.
    pub effort: u64,
}

/// The processes and files of the whole cluster. Clones share them.
#[derive(Clone)]
pub struct Machine {
    world: Rc<World>,
    session: Rc<RefCell<Session>>,
}

impl Machine {
    /// Files that nothing has written are looked for in `folder`.
    pub fn new(programs: Programs, folder: Option<PathBuf>) -> Self {
        Self {
            world: Rc::new(World::new(programs, folder)),
            session: Rc::default(),
        }
    }

    /// Starts shell lines on the login node. They run as the engine settles. `file` and `line` say where they begin.
    pub fn enter(&self, link: &Link, text: &str, file: &Path, line: usize) -> Entry {
        let process = self.world.create(link, Rc::default(), None);
        let mut shell = Shell::new(
            self.world.clone(),
            process.clone(),
            Place {
                file: file.into(),
                line,
            },
        );
        let output = Rc::<Buffer>::default();
        shell
            .fds
            .extend([1, 2].map(|fd| (fd, Fd::writing(output.clone(), None))));
        let text = text.to_owned();
        let session = self.session.clone();
        self.world.start(&process, async move {
            shell
                .live(async |shell| shell.run_typed(&text, &session).await)
                .await
        });
        Entry { process, output }
    }

    /// Why the shell has given up, as on an endless loop. The run is then bad input.
    pub fn failure(&self) -> Option<InputError> {
        self.world.failure.borrow().clone()
    }

    /// Puts a file in the home folder.
    pub fn add_file(&self, name: &str, text: &str) {
        self.world.files.write(&files::absolute(HOME, name), text);
    }

    /// The real files that have been read.
    pub fn files_read(&self) -> Vec<PathBuf> {
        self.world.files.loaded()
    }

    pub fn tell(&self, hints: &Hints) {
        for path in &hints.exists {
            self.world.files.promise(&files::absolute(HOME, path));
        }
        self.world.hints.replace(hints.clone());
    }

    /// Keeps track of assumptions from now on, and overturns those of `alternative`.
    pub fn keep_assumptions(&self, alternative: Alternative) {
        let assumptions = Assumptions::new(alternative);
        self.world.assumptions.replace(Some(assumptions));
    }

    /// To be called once, when the run is over.
    pub fn take_evidence(&self) -> Evidence {
        let findings = &self.world.findings;
        let assumptions = self.world.assumptions.take().unwrap_or_default();
        let sourced = findings.sourced.take();
        let mut suspicions = Vec::from_iter(findings.suspicions.take());
        if let Some(sourced) = &sourced
            && !findings.has_worked.get()
        {
            suspicions.push(sourced.doubt("nothing else in the script does any work"));
        }
        Evidence {
            assumptions: Vec::from_iter(assumptions.made),
            times_assumed: assumptions.count,
            overturned: assumptions.alternative.overturned,
            tests: Rc::new(assumptions.tests),
            calls: self.world.calls.take(),
            failed_calls: findings.failed_calls.take(),
            failed_launches: findings.failed_launches.take(),
            astray: findings.astray.get(),
            own_doubts: self.world.doubts.borrow().len(),
            suspicions,
            sourced,
            has_run_other_value: findings.has_run_other_value.get(),
            effort: self.world.effort.get(),
        }
    }

    /// The path and text of each file that a job or step has had as its output.
    pub fn outputs(&self) -> Vec<(String, String)> {
        let read = |path: &String| Some((path.clone(), self.world.files.read(path)?));
        self.world
            .outputs
            .borrow()
            .iter()
            .filter_map(read)
            .collect()
    }

    pub fn amend(&self, amendment: Amendment) {
        self.world.amendments.borrow_mut().push(amendment);
    }
}

/// A Slurm command that fails with a doubt was refused by dryrack, and Slurm might have taken it. Its
/// events are published before the next process is polled.
impl Observer for Machine {
    fn observe(&mut self, time: Time, event: &Event) {
        let findings = &self.world.findings;
        if let Event::Doubt(_) = event
            && let Some(pid) = findings.just_failed.get()
        {
            findings.go_astray(Astray { time, pid });
        }
    }
}

/// Shell lines that were started on the login node.
#[derive(Clone)]
pub struct Entry {
    process: Rc<Process>,
    output: Rc<Buffer>,
}

impl Entry {
    /// `None` while they block.
    pub fn status(&self) -> Option<u8> {
        self.process.exit().map(|exit| exit.shell_status())
    }

    /// Both streams so far, with what background jobs have added.
    pub fn output(&self) -> String {
        self.output.text.borrow().clone()
    }
}
