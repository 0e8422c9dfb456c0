//! What all processes share.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::pin::pin;
use std::rc::Rc;

use indexmap::IndexSet;
use rand::Rng;
use rustc_hash::FxHashMap;

use super::assumptions::{Assumption, Assumptions};
use super::files::Files;
use super::findings::{Astray, Findings};
use super::place::{Amendment, Call, Place};
use super::process::{Family, Process};
use super::programs::{Hints, Programs};
use super::steps::Steps;
use super::stream::Fd;
use super::syntax::Parser;
use crate::base::{Doubt, Exit, InputError, Signal, User, random};
use crate::engine::Link;
use crate::protocol::event::Event;

pub struct World {
    pub programs: Programs,
    pub hints: RefCell<Hints>,
    pub files: Files,
    pub parser: Parser,
    pub last_pid: Cell<u32>,
    pub processes: RefCell<BTreeMap<u32, Rc<Process>>>,
    pub steps: Steps,
    /// The standard streams of each Slurm command that is running, by its pid.
    pub clients: RefCell<FxHashMap<u32, [Fd; 3]>>,
    pub calls: RefCell<BTreeMap<u32, Call>>,
    pub amendments: RefCell<Vec<Amendment>>,
    /// The files that jobs and steps write to, in the order of their opening.
    pub outputs: RefCell<IndexSet<String>>,
    /// For each spooled script, the file of which it is a copy.
    pub originals: RefCell<BTreeMap<String, String>>,
    pub users: RefCell<IndexSet<String>>,
    pub written: Cell<usize>,
    /// The processes that have ended, and the commands of each task that has.
    pub effort: Cell<u64>,
    pub failure: RefCell<Option<InputError>>,
    pub findings: Findings,
    /// Only a dry run keeps them.
    pub assumptions: RefCell<Option<Assumptions>>,
    warnings: RefCell<BTreeSet<String>>,
    pub doubts: RefCell<BTreeSet<String>>,
    random: RefCell<Option<random::Stream>>,
}

impl World {
    const FIRST_PID: u32 = 1000;
    /// Past this many, warnings or doubts would bury the result.
    const MOST_SAID: usize = 100;

    pub fn new(programs: Programs, folder: Option<PathBuf>) -> Self {
        Self {
            programs,
            hints: RefCell::default(),
            files: Files::new(folder),
            parser: Parser::default(),
            last_pid: Cell::new(Self::FIRST_PID),
            processes: RefCell::default(),
            steps: Steps::default(),
            clients: RefCell::default(),
            calls: RefCell::default(),
            amendments: RefCell::default(),
            outputs: RefCell::default(),
            originals: RefCell::default(),
            users: RefCell::new([User::default().name].into()),
            written: Cell::default(),
            effort: Cell::default(),
            failure: RefCell::default(),
            findings: Findings::default(),
            assumptions: RefCell::default(),
            warnings: RefCell::default(),
            doubts: RefCell::default(),
            random: RefCell::default(),
        }
    }

    /// Says each thing once.
    pub fn warn(&self, link: &Link, place: &Place, message: &str) {
        let warning = format!("{place}: {message}");
        let mut said = self.warnings.borrow_mut();
        if said.len() < Self::MOST_SAID && said.insert(warning.clone()) {
            link.emit(Event::Warning(warning));
            if said.len() == Self::MOST_SAID {
                link.emit(Event::Warning(
                    "further assumptions about scripts are not shown".into(),
                ));
            }
        }
    }

    /// For something after which the script may go wrong. The run cannot pass, and no later failure
    /// is certain.
    pub fn doubt(&self, link: &Link, place: &Place, what: &str, remedy: &str) {
        self.findings.go_astray(Astray {
            time: link.now(),
            pid: self.last_pid.get(),
        });
        self.doubt_alone(link, place, what, remedy);
    }

    /// For something that stands as an unknown program. The run cannot pass, but a failure that does
    /// not rest on that program is certain.
    pub fn doubt_alone(&self, link: &Link, place: &Place, what: &str, remedy: &str) {
        let what = format!("{place}: {what}");
        let mut said = self.doubts.borrow_mut();
        if said.len() < Self::MOST_SAID && said.insert(what.clone()) {
            link.emit(Event::Doubt(Doubt::new(what, remedy)));
        }
    }

    /// Outside a dry run this does nothing, and gives the default.
    pub fn with_assumptions<T: Default>(&self, act: impl FnOnce(&mut Assumptions) -> T) -> T {
        let mut assumptions = self.assumptions.borrow_mut();
        assumptions.as_mut().map(act).unwrap_or_default()
    }

    /// Notes an assumption, and says whether this run overturns it.
    pub fn assume(&self, assumption: Assumption) -> bool {
        if self.with_assumptions(|all| all.is_out_of_patience()) {
            self.give_up(&assumption.place, InputError::new("endless loop"));
        }
        self.with_assumptions(|all| all.make(assumption))
    }

    /// Kills every process, so that the run comes to an end.
    pub fn give_up(&self, place: &Place, error: InputError) {
        self.failure
            .borrow_mut()
            .get_or_insert_with(|| error.at_line(place.line).in_file(&*place.file));
        for process in self.processes.take().values() {
            self.end(process, Exit::Signal(Signal::KILL));
        }
    }

    pub fn random(&self, link: &Link) -> u32 {
        self.random
            .borrow_mut()
            .get_or_insert_with(|| random::stream(link.seed(), "shell", 0))
            .next_u32()
    }
}

/// The table of processes.
impl World {
    /// A process and all below it. A child's id is higher than its parent's.
    pub fn descendants(&self, top: &Process) -> Vec<Rc<Process>> {
        let mut pids = BTreeSet::from([top.pid]);
        let mut found = Vec::new();
        for (pid, process) in self.processes.borrow().range(top.pid..) {
            if *pid == top.pid || pids.contains(&process.parent) {
                pids.insert(*pid);
                found.push(process.clone());
            }
        }
        found
    }

    /// A process that does nothing until it is started.
    pub fn create(&self, link: &Link, family: Rc<Family>, parent: Option<&Process>) -> Rc<Process> {
        let pid = self.last_pid.get() + 1;
        self.last_pid.set(pid);
        let process = Rc::new(Process::new(pid, link, family, parent));
        self.processes.borrow_mut().insert(pid, process.clone());
        self.steps.join(&process);
        process
    }

    pub fn start(
        self: &Rc<Self>,
        process: &Rc<Process>,
        body: impl Future<Output = Exit> + 'static,
    ) {
        let world = self.clone();
        let this = process.clone();
        process.begin(async move {
            let mut body = pin!(body);
            let exit = std::future::poll_fn(|context| {
                world.findings.just_failed.set(None);
                this.poll(body.as_mut(), context)
            });
            world.end(&this, exit.await);
        });
    }

    pub fn signal(&self, process: &Process, signal: Signal) {
        if let Some(exit) = process.receive(signal) {
            self.end(process, exit);
        }
    }

    pub fn end(&self, process: &Process, exit: Exit) {
        if process.exit().is_some() {
            return;
        }
        self.processes.borrow_mut().remove(&process.pid);
        self.clients.borrow_mut().remove(&process.pid);
        let commands = match process.generation {
            0 => process.family.commands.get(),
            _ => 0,
        };
        self.effort.set(self.effort.get() + 1 + commands);
        process.finish(exit);
        self.steps.leave(process, exit);
    }
}
