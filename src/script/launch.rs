//! Starts the tasks of a step on one node, as `slurmstepd` does, and fails where it would.

use std::collections::BTreeSet;
use std::path::Path;
use std::rc::Rc;

use super::assumptions::{Assumed, Assumption, OTHER_VALUE};
use super::files::{SPOOL, absolute};
use super::findings::{Findings, Mishap};
use super::place::Place;
use super::process::{Family, Process};
use super::programs::is_installed;
use super::shell::{Seat, Shell};
use super::stream::Fd;
use super::tools::{self, StandIn};
use super::world::World;
use crate::base::{Exit, Signal, StepId};
use crate::commands::submit::{Input, Program, Sink, TaskLaunch};
use crate::engine::Link;
use crate::protocol::Payload;
use crate::records::StepSpec;

/// Slurm's error number for a launch that failed, which `sacct` shows as signal 53.
const SCRIPT_NOT_STARTED: Exit = Exit::Signal(Signal(53));
const TASK_NOT_STARTED: Exit = Exit::Code(1);

/// Why a program cannot be executed. Its task exits with the error's number.
#[derive(Clone, Copy, strum::Display)]
enum ExecError {
    #[strum(to_string = "No such file or directory")]
    NotFound = 2,
    #[strum(to_string = "Permission denied")]
    NotExecutable = 13,
}

pub struct Launch<'a> {
    world: &'a Rc<World>,
    payload: &'a Payload,
    link: &'a Link,
    /// The `srun` or `sbatch` that asked for the step, and its line.
    caller: u32,
    place: Place,
    /// Only the first task to open a file may empty it.
    opened: BTreeSet<String>,
}

impl<'a> Launch<'a> {
    pub fn new(world: &'a Rc<World>, payload: &'a Payload, link: &'a Link) -> Self {
        let job = &payload.step.run.spec;
        let caller = match &payload.step.spec {
            Some(spec) => spec.submit_pid,
            None => job.submit_pid,
        };
        let place = match world.calls.borrow().get(&caller) {
            Some(call) => call.place.clone(),
            None => Place {
                file: Path::new(&job.name).into(),
                line: 1,
            },
        };
        Self {
            world,
            payload,
            link,
            caller,
            place,
            opened: BTreeSet::new(),
        }
    }

    pub fn start(mut self) {
        let Some(layout) = self.payload.layout() else {
            return;
        };
        if let Some(spec) = &self.payload.step.spec
            && let Some(stand_in) = self.stand_in(spec)
        {
            self.world.steps.insert(self.payload, 1);
            return self.start_stand_in(stand_in, spec);
        }
        self.world.steps.insert(self.payload, layout.tasks.len());
        for task in TaskLaunch::of(self.payload, self.link) {
            self.start_task(task);
        }
    }

    fn create(&self, rank: Option<u32>) -> Rc<Process> {
        let family = Family {
            step: Some(self.payload.key()),
            rank,
            has_time_limit: self.payload.step.run.time_limit.finite().is_some(),
            ..Family::default()
        };
        self.world.create(self.link, Rc::new(family), None)
    }

    /// What all the tasks do alike, if one timer can stand for them.
    fn stand_in(&self, spec: &StepSpec) -> Option<StandIn> {
        let has_files = spec.options.output.is_some() || spec.options.error.is_some();
        let program = spec.options.operands.first()?;
        let has_path = spec.env.contains_key("PATH");
        if !matches!(self.payload.step.id, StepId::Numbered(_))
            || has_files
            || self.exec_error(program, &spec.cwd, has_path).is_some()
        {
            return None;
        }
        StandIn::of_step(self.world, spec, &self.place)
    }

    fn start_stand_in(&self, stand_in: StandIn, spec: &StepSpec) {
        let process = self.create(None);
        // What rests on an `srun` rests on its program.
        let client = spec.streams.0 as u32;
        if let Some(program) = &stand_in.unknown
            && let Some(streams) = self.world.clients.borrow().get(&client)
            && let Some(srun) = self.world.processes.borrow().get(&client)
        {
            streams[1].lacks_output_of(program);
            srun.guess.replace(stand_in.guess());
        }
        stand_in.prepare(&process);
        let world = self.world.clone();
        let this = process.clone();
        self.world.start(&process, async move {
            Exit::Code(stand_in.run(&world, &this).await)
        });
    }

    fn start_task(&mut self, task: TaskLaunch) {
        let process = self.create(Some(task.rank));
        let mut shell = self.shell_for(&task, &process);
        if let Err(exit) = self
            .open_streams(&mut shell, &task)
            .and_then(|()| self.check_program(&shell, &task))
        {
            return self.world.start(&process, std::future::ready(exit));
        }
        let mut original = None;
        if let Program::Script { text, .. } = &task.program {
            original = self.spool(&mut shell, &String::from_utf8_lossy(text));
        }
        self.world.start(&process, async move {
            let exit = shell
                .live(async |shell| match &task.program {
                    Program::Command(argv) => shell.exec(argv).await,
                    Program::Script { text, arguments } => {
                        let text = String::from_utf8_lossy(text);
                        tools::run_script(shell, original.as_deref(), &text, arguments).await
                    }
                })
                .await;
            // The likes of `exec > >(tee log)` get to finish before the step is taken away.
            drop(shell);
            futures_lite::future::yield_now().await;
            exit
        });
    }

    fn shell_for(&self, task: &TaskLaunch, process: &Rc<Process>) -> Shell {
        let step = &self.payload.step;
        let mut shell = Shell::new(self.world.clone(), process.clone(), self.place.clone());
        let seat = Seat {
            hostname: task.hostname.clone(),
            user: step.run.spec.user.clone(),
            cpus: Some(task.cpus.clone()),
        };
        shell.sit(seat, &task.env);
        shell.change_folder(&task.cwd);
        shell.under_srun = step.id != StepId::Batch;
        self.world.with_assumptions(|all| {
            for name in all.variables() {
                if shell.vars.text(name).is_none() {
                    shell.vars.export(name, OTHER_VALUE.into());
                }
            }
        });
        shell
    }

    /// Makes `$0` a copy of the script, and gives the path of the file that its lines belong to.
    fn spool(&self, shell: &mut Shell, text: &str) -> Option<String> {
        let run = &self.payload.step.run;
        let copy = format!("{SPOOL}/job{:05}/slurm_script", run.id.job.0);
        self.world.files.write(&copy, text);
        shell.name = copy.as_str().into();
        let submitted = run.spec.command.as_ref()?;
        let mut originals = self.world.originals.borrow_mut();
        let original = originals.get(submitted).unwrap_or(submitted).clone();
        originals.insert(copy, original.clone());
        Some(original)
    }

    fn open_streams(&mut self, shell: &mut Shell, task: &TaskLaunch) -> Result<(), Exit> {
        for (stream, sink) in [("stdout", &task.stdout), ("stderr", &task.stderr)] {
            if let Some(path) = missing_folder(self.world, sink) {
                let said = format!(
                    "Could not open {stream} file {path}: {}",
                    ExecError::NotFound
                );
                return Err(self.fail_to_open(&said));
            }
            if let Some(folder) = needed_folder(sink)
                && !self.world.files.is_folder(&folder)
            {
                shell.assume(Assumed::Folder, &folder);
            }
        }
        let stdin = match &task.stdin {
            Input::Null => Fd::Null,
            Input::File(path) => shell.open_or_assume(path).unwrap_or_default(),
            Input::Client(id) => client_stream(self.world, id.0, 0, None),
        };
        shell.fds.insert(0, stdin);
        for (number, sink) in [(1, &task.stdout), (2, &task.stderr)] {
            if let Sink::File { path, append, .. } = sink
                && !append
                && self.opened.insert(path.clone())
            {
                self.world.files.create(&absolute("/", path), false);
            }
            let fd = open_sink(self.world, sink, number, task.label.clone());
            shell.fds.insert(number as i32, fd);
        }
        Ok(())
    }

    fn fail_to_open(&self, said: &str) -> Exit {
        self.note_failure(said);
        match &self.payload.step.spec {
            Some(spec) => {
                client_stream(self.world, spec.streams.0, 2, None)
                    .write(&format!("srun: error: {said}\n"));
                TASK_NOT_STARTED
            }
            None => SCRIPT_NOT_STARTED,
        }
    }

    fn check_program(&self, shell: &Shell, task: &TaskLaunch) -> Result<(), Exit> {
        let Program::Command(argv) = &task.program else {
            return Ok(());
        };
        let program = argv.first().map_or("", String::as_str);
        let Some(error) = self.exec_error(program, &task.cwd, task.env.contains_key("PATH")) else {
            return Ok(());
        };
        let said = format!("execve(): {program}: {error}");
        shell.error(&format!("{}error: {said}", task.notice_prefix));
        if program.contains('/') || program.is_empty() {
            self.note_failure(&said);
        } else {
            self.note_failure(&format!("{said} (the step has no PATH: see --export)"));
        }
        Err(Exit::Code(error as u8))
    }

    /// Slurm looks for a bare name along `PATH`, for which it has no default, and then in the step's
    /// folder. A program that is not here is assumed to be wherever it can be.
    fn exec_error(&self, program: &str, cwd: &str, has_path: bool) -> Option<ExecError> {
        if program.is_empty() {
            return Some(ExecError::NotFound);
        }
        let is_bare = !program.contains('/');
        if is_bare && has_path {
            return None;
        }
        let files = &self.world.files;
        let path = absolute(cwd, program);
        if files.is_folder(&path) {
            return Some(ExecError::NotExecutable);
        }
        if files.is_removed(&path) {
            return Some(ExecError::NotFound);
        }
        if !is_bare || files.look_up(&path).is_some() || files.is_promised(&path) {
            return None;
        }
        let may_be_there = !tools::is_emulated(program)
            && !is_installed(program)
            && !files.is_surely_missing(&path);
        let absence = Assumption {
            kind: Assumed::NoFile,
            place: self.place.clone(),
            subject: program.to_owned(),
        };
        if may_be_there && self.world.assume(absence) {
            return None;
        }
        Some(ExecError::NotFound)
    }

    fn note_failure(&self, said: &str) {
        let mishap = Mishap {
            pid: self.caller,
            said: said.to_owned(),
        };
        Findings::note(&self.world.findings.failed_launches, mishap);
    }
}

/// The folder that must exist for a stream's file to be opened, in releases that do not make it.
fn needed_folder(sink: &Sink) -> Option<String> {
    match sink {
        Sink::File {
            path,
            make_folders: false,
            ..
        } if !path.starts_with("/dev/") => Some(absolute(path, "..")),
        _ => None,
    }
}

/// The path of a stream's file, if it cannot be opened for want of its folder.
pub fn missing_folder<'a>(world: &World, sink: &'a Sink) -> Option<&'a str> {
    match sink {
        Sink::File { path, .. } if world.files.is_surely_missing(&needed_folder(sink)?) => {
            Some(path)
        }
        _ => None,
    }
}

fn client_stream(world: &World, id: u64, fd: usize, label: Option<String>) -> Fd {
    match world.clients.borrow().get(&(id as u32)) {
        Some(streams) => streams[fd].copy(label),
        None => Fd::Null,
    }
}

/// Opens a task's stream `fd`, and keeps what its file already holds.
pub fn open_sink(world: &World, sink: &Sink, fd: usize, label: Option<String>) -> Fd {
    match sink {
        Sink::File { path, .. } if path != "/dev/null" => {
            let path = absolute("/", path);
            let buffer = world.files.create(&path, true);
            world.outputs.borrow_mut().insert(path);
            Fd::writing(buffer, label)
        }
        Sink::Client(id) => client_stream(world, id.0, fd, label),
        _ => Fd::Null,
    }
}
