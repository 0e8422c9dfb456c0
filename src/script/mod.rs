//! The shell of virtual time. It parses and interprets; it executes and writes nothing.
//!
//! Every process is a task of the engine that owns a [`Shell`]. `builtins` run in the process that calls them, and
//! `tools` in a child, as in bash. Any other program only takes the time that [`Programs`] gives it.

mod builtins;
mod driver;
mod files;
mod limits;
mod process;
mod programs;
mod shell;
mod stream;
mod syntax;
mod tools;
mod world;

use std::cell::RefCell;
use std::path::{Path, PathBuf};
use std::rc::Rc;

pub use files::HOME;
use process::Process;
pub use programs::{Behaviour, Programs};
pub use shell::quote;
use shell::{Session, Shell};
use stream::{Buffer, Fd};
pub use syntax::check;
use world::World;
pub use world::{Amendment, Call, Place};

use crate::base::InputError;
use crate::engine::Link;

/// The largest script, in bytes.
pub const MAX_SCRIPT: u64 = limits::FILE;

/// [`check`] for a whole script, which passes if it is meant for another interpreter.
pub fn check_script(text: &str) -> Result<(), InputError> {
    tools::interpreter(text).map_or(Ok(()), |_| check(text))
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
        let (text, session) = (text.to_owned(), self.session.clone());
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
        self.world
            .files
            .create(&files::absolute(HOME, name), false)
            .text
            .replace(text.to_owned());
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

    /// Where the Slurm command with that process id was called.
    pub fn call(&self, pid: u32) -> Option<Call> {
        self.world.calls.borrow().get(&pid).cloned()
    }

    pub fn amend(&self, amendment: Amendment) {
        self.world.amendments.borrow_mut().push(amendment);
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
