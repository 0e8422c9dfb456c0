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
use super::streams::{Destination, Input, Output, nonblocking};
use crate::base::strerror;
use crate::live::message::{Descriptor, Source, Target, TaskPlan, Window};
use crate::live::wire::Wire;
use crate::live::{os, terminal};

#[derive(Default)]
pub struct Task {
    pub rank: u32,
    /// `None` once it has ended. It leads a process group.
    pub pid: Option<i32>,
    pub input: Input,
    /// Standard error is the last.
    pub outputs: Vec<Output>,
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
        self.outputs
            .iter_mut()
            .for_each(|output| output.drain(srun));
    }

    /// Adds a line to the task's standard error.
    pub fn say(&mut self, line: &str, srun: &mut Option<Wire>) {
        self.drain(srun);
        let line = os::bytes(&format!(
            "{line}{}",
            if self.has_terminal { "\r\n" } else { "\n" }
        ));
        self.outputs
            .last()
            .into_iter()
            .for_each(|output| output.deliver(&line, srun));
    }

    fn connect_terminal(&mut self, window: Window) -> io::Result<[OwnedFd; 3]> {
        let pty = nix::pty::openpty(None, None)?;
        [&pty.master, &pty.slave]
            .into_iter()
            .try_for_each(|end| fcntl(end, FcntlArg::F_SETFD(FdFlag::FD_CLOEXEC)).map(drop))?;
        terminal::resize(&pty.master, window);
        let mut output = Output::new(Destination::Srun(Descriptor::Out), None, true);
        self.input = Input::to(nonblocking(pty.master.try_clone()?));
        output.pipe = Some(nonblocking(pty.master));
        self.outputs.push(output);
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
        self.spool = path.parent().map(Path::to_owned);
        self.spool.iter().try_for_each(fs::create_dir_all)?;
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
                task.input = Input::to(nonblocking(writer));
                reader.into()
            }
        };
        let mut connect = |stream, target: &Target| {
            let destination = match target {
                Target::Client(descriptor) => Destination::Srun(*descriptor),
                Target::File {
                    path,
                    truncate,
                    make_folders,
                } => Destination::File(
                    self.open(path, *truncate, *make_folders)
                        .map_err(|error| not_opened(stream, path, error))?,
                ),
            };
            let mut output = Output::new(destination, plan.label.clone(), plan.unbuffered);
            output.connect().inspect(|_| task.outputs.push(output))
        };
        let (stdout, stderr) = (
            connect("stdout", &plan.stdout)?,
            connect("stderr", &plan.stderr)?,
        );
        Ok([stdin, stdout, stderr])
    }

    fn open(&mut self, name: &str, truncate: bool, make_folders: bool) -> io::Result<Rc<File>> {
        if let Some(file) = self.files.get(name) {
            return Ok(file.clone());
        }
        let path = PathBuf::from(os::string(name));
        path.parent()
            .filter(|_| make_folders)
            .into_iter()
            .try_for_each(fs::create_dir_all)?;
        let flags = if truncate { libc::O_TRUNC } else { 0 };
        let file = Rc::new(
            OpenOptions::new()
                .append(true)
                .create(true)
                .custom_flags(flags)
                .open(path)?,
        );
        self.files.insert(name.into(), file.clone());
        Ok(file)
    }
}

impl Drop for Launcher {
    fn drop(&mut self) {
        self.spool
            .iter()
            .for_each(|folder| _ = fs::remove_dir_all(folder));
        self.umask.into_iter().for_each(|mask| _ = umask(mask));
    }
}
