//! What all processes share.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use indexmap::IndexSet;
use rand::Rng;
use regex_lite::Regex;
use rustc_hash::FxHashMap;

use super::driver::Running;
use super::files::Files;
use super::process::Process;
use super::programs::Programs;
use super::stream::Fd;
use super::syntax::{Memo, Parser};
use crate::base::{Doubt, Exit, InputError, Signal, User, random};
use crate::engine::Link;
use crate::protocol::StepKey;
use crate::protocol::event::Event;

/// A line of a script or scenario.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Place {
    pub file: Arc<Path>,
    pub line: usize,
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file.display(), self.line)
    }
}

/// Where `sbatch`, `srun` or `salloc` was called.
#[derive(Clone, Debug)]
pub struct Call {
    pub place: Place,
    /// The command line of the MPI launcher that made the call.
    pub launcher: Option<String>,
}

/// Options that `srun` is given on one line, as if the script had been edited.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Amendment {
    pub place: Place,
    pub options: &'static [&'static str],
}

pub struct World {
    pub programs: Programs,
    pub files: Files,
    pub parser: Parser,
    pub regexes: Memo<Option<Rc<Regex>>>,
    pub last_pid: Cell<u32>,
    pub processes: RefCell<BTreeMap<u32, Rc<Process>>>,
    pub steps: RefCell<FxHashMap<StepKey, Running>>,
    /// The standard streams of each Slurm command that is running, by its pid.
    pub clients: RefCell<FxHashMap<u32, [Fd; 3]>>,
    pub calls: RefCell<FxHashMap<u32, Call>>,
    pub amendments: RefCell<Vec<Amendment>>,
    /// The files that jobs and steps write to, in the order of their opening.
    pub outputs: RefCell<IndexSet<String>>,
    pub users: RefCell<IndexSet<String>>,
    pub written: Cell<usize>,
    pub failure: RefCell<Option<InputError>>,
    warnings: RefCell<BTreeSet<String>>,
    doubts: RefCell<BTreeSet<String>>,
    random: RefCell<Option<random::Stream>>,
}

impl World {
    const FIRST_PID: u32 = 1000;
    /// Past this many, warnings would bury the result.
    const WARNINGS: usize = 100;

    pub fn new(programs: Programs, folder: Option<PathBuf>) -> Self {
        Self {
            programs,
            files: Files::new(folder),
            parser: Parser::default(),
            regexes: Memo::default(),
            last_pid: Cell::new(Self::FIRST_PID),
            processes: RefCell::default(),
            steps: RefCell::default(),
            clients: RefCell::default(),
            calls: RefCell::default(),
            amendments: RefCell::default(),
            outputs: RefCell::default(),
            users: RefCell::new([User::default().name].into()),
            written: Cell::default(),
            failure: RefCell::default(),
            warnings: RefCell::default(),
            doubts: RefCell::default(),
            random: RefCell::default(),
        }
    }

    /// Says each thing once.
    pub fn warn(&self, link: &Link, place: &Place, message: &str) {
        let (mut said, warning) = (self.warnings.borrow_mut(), format!("{place}: {message}"));
        if said.len() < Self::WARNINGS && said.insert(warning.clone()) {
            link.emit(Event::Warning(warning));
            if said.len() == Self::WARNINGS {
                link.emit(Event::Warning(
                    "further assumptions about scripts are not shown".into(),
                ));
            }
        }
    }

    /// Keeps the run from passing. Each thing is said once.
    pub fn doubt(&self, link: &Link, place: &Place, what: &str, remedy: &str) {
        let what = format!("{place}: {what}");
        let mut said = self.doubts.borrow_mut();
        if said.len() < Self::WARNINGS && said.insert(what.clone()) {
            link.emit(Event::Doubt(Doubt::new(what, remedy)));
        }
    }

    /// Kills every process, so that the run comes to an end.
    pub fn give_up(self: &Rc<Self>, place: &Place, error: InputError) {
        self.failure
            .borrow_mut()
            .get_or_insert_with(|| error.at_line(place.line).in_file(&*place.file));
        self.processes
            .take()
            .values()
            .for_each(|process| self.end(process, Exit::Signal(Signal::KILL)));
    }

    pub fn random(&self, link: &Link) -> u32 {
        self.random
            .borrow_mut()
            .get_or_insert_with(|| random::stream(link.seed(), "shell", 0))
            .next_u32()
    }

    pub fn regex(&self, pattern: &str) -> Option<Rc<Regex>> {
        self.regexes
            .get(pattern, || Regex::new(pattern).ok().map(Rc::new))
    }
}
