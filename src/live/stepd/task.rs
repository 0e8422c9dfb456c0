//! One task, and the files that it starts with.

use std::collections::BTreeMap;
use std::fs::{self, File, OpenOptions};
use std::io::{self, Write};
use std::os::fd::OwnedFd;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use nix::fcntl::{FcntlArg, FdFlag, fcntl};
use nix::sys::stat::{Mode, umask};

use super::program;
use super::streams::{Destination, TaskInput, TaskOutput, nonblocking};
use crate::base::strerror;
use crate::live::message::{OutputPath, Source, Target, TaskPlan, Window};
use crate::live::wire::Wire;
use crate::live::{os, terminal};

#[derive(Default)]
pub struct Task {
    pub rank: u32,
    /// `None` once it has ended. It leads a process group.
    pub pid: Option<i32>,
    pub input: TaskInput,
    /// Standard error is the last.
    pub outputs: Vec<TaskOutput>,
    has_terminal: bool,
}

impl Task {
    pub fn new(plan: &TaskPlan) -> Self {
        Self {
            rank: plan.rank,
            has_terminal: plan.pty.is_some(),
            ..Self::default()
        }
    }

    pub fn drain(&mut self, srun: &mut Option<Wire>) {
        for output in &mut self.outputs {
            output.drain(srun);
        }
    }

    /// Adds a line to the task's standard error.
    pub fn say(&mut self, line: &str, srun: &mut Option<Wire>) {
        self.drain(srun);
        let end = if self.has_terminal { "\r\n" } else { "\n" };
        if let Some(stderr) = self.outputs.last() {
            stderr.deliver(&os::bytes(&format!("{line}{end}")), srun);
        }
    }

    fn connect_terminal(&mut self, window: Window) -> io::Result<[OwnedFd; 3]> {
        let pty = nix::pty::openpty(None, None)?;
        for end in [&pty.master, &pty.slave] {
            fcntl(end, FcntlArg::F_SETFD(FdFlag::FD_CLOEXEC))?;
        }
        terminal::resize(&pty.master, window);
        self.input = TaskInput::to(nonblocking(pty.master.try_clone()?));
        self.outputs
            .push(TaskOutput::of_terminal(nonblocking(pty.master)));
        Ok([pty.slave.try_clone()?, pty.slave.try_clone()?, pty.slave])
    }
}

#[derive(Default)]
pub struct Launcher {
    /// Tasks that name the same file share it.
    files: BTreeMap<String, Rc<File>>,
    spool: Option<PathBuf>,
    /// The stepd's own, which the next step is to find again.
    umask: Option<Mode>,
}

impl Launcher {
    pub fn spawn(
        &mut self,
        task: &mut Task,
        plan: &TaskPlan,
        script: &[u8],
        srun: &mut Option<Wire>,
    ) -> io::Result<()> {
        if plan.is_script {
            self.write_script(Path::new(&plan.argv[0]), script)?;
        }
        if let Some(mask) = plan.umask {
            self.umask
                .get_or_insert(umask(Mode::from_bits_truncate(mask)));
        }
        let streams = match plan.pty {
            Some(window) => task.connect_terminal(window)?,
            None => self.connect(task, plan)?,
        };
        let complain =
            |message: &str| task.say(&format!("{}error: {message}", plan.notice_prefix), srun);
        task.pid = Some(program::start(plan, &streams, complain)?);
        Ok(())
    }

    fn write_script(&mut self, path: &Path, script: &[u8]) -> io::Result<()> {
        if let Some(folder) = path.parent() {
            fs::create_dir_all(self.spool.insert(folder.into()))?;
        }
        OpenOptions::new()
            .write(true)
            .create(true)
            .truncate(true)
            .mode(0o700)
            .open(path)?
            .write_all(script)
    }

    fn connect(&mut self, task: &mut Task, plan: &TaskPlan) -> io::Result<[OwnedFd; 3]> {
        let not_opened = |stream: &str, path: &str, error: io::Error| {
            io::Error::other(format!(
                "Could not open {stream} file {path}: {}",
                strerror(&error)
            ))
        };
        let stdin = match &plan.stdin {
            Source::File(path) => {
                let whole = Path::new(&os::string(&plan.cwd)).join(os::string(path));
                File::open(whole)
                    .map_err(|error| not_opened("stdin", path, error))?
                    .into()
            }
            Source::Client => {
                let (reader, writer) = io::pipe()?;
                task.input = TaskInput::to(nonblocking(writer));
                reader.into()
            }
        };
        let mut connect = |stream, target: &Target| -> io::Result<OwnedFd> {
            let destination = match target {
                Target::Client(descriptor) => Destination::Srun(*descriptor),
                Target::File(file) => {
                    let opened = self.open(file);
                    Destination::File(
                        opened.map_err(|error| not_opened(stream, &file.path, error))?,
                    )
                }
            };
            let mut output = TaskOutput::new(destination, plan);
            let tasks_end = output.connect()?;
            task.outputs.push(output);
            Ok(tasks_end)
        };
        Ok([
            stdin,
            connect("stdout", &plan.stdout)?,
            connect("stderr", &plan.stderr)?,
        ])
    }

    fn open(&mut self, output: &OutputPath) -> io::Result<Rc<File>> {
        if let Some(file) = self.files.get(&output.path) {
            return Ok(file.clone());
        }
        let path = PathBuf::from(os::string(&output.path));
        if output.make_folders
            && let Some(folder) = path.parent()
        {
            fs::create_dir_all(folder)?;
        }
        let flags = if output.truncate { libc::O_TRUNC } else { 0 };
        let file = OpenOptions::new()
            .append(true)
            .create(true)
            .custom_flags(flags)
            .open(path)?;
        let file = Rc::new(file);
        self.files.insert(output.path.clone(), file.clone());
        Ok(file)
    }
}

impl Drop for Launcher {
    fn drop(&mut self) {
        if let Some(folder) = &self.spool {
            let _ = fs::remove_dir_all(folder);
        }
        if let Some(mask) = self.umask {
            umask(mask);
        }
    }
}
