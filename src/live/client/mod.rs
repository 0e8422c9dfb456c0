//! A command's own process. The command runs in the server, and this lends it streams, files, signals and a child.

mod tasks;

use std::fs::File;
use std::io::{self, Read, Write, stderr, stdin, stdout};
use std::os::fd::{AsFd, RawFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::Child;
use std::time::Duration;

use nix::errno::Errno;
use nix::sys::signal::{SigSet, Signal};
use nix::sys::signalfd::{SfdFlags, SignalFd};
use nix::sys::socket::{getsockopt, sockopt};
use nix::sys::stat::{Mode, umask};
use nix::unistd::Uid;

use super::message::{Call, Descriptor, Failure, FromClient, Hello, ToClient, WaitStatus};
use super::process::{self, Action};
use super::wire::{CHUNK, MAX_PART, PollSet, Wire};
use super::{Folder, family, limits, os, terminal};
use crate::base::{InputError, strerror};
use crate::commands;
use tasks::Tasks;

const CAUGHT: [Signal; 9] = {
    use Signal::*;
    [
        SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM, SIGPIPE, SIGCONT,
    ]
};
/// How often a background `srun` looks whether it has been given the terminal.
const FOREGROUND_POLL: Duration = Duration::from_millis(200);

/// How a call ended.
pub struct CallResult {
    pub status: u8,
    pub answer: serde_json::Value,
}

/// The whole life of one of Slurm's commands.
pub fn slurm_command(name: &str) -> u8 {
    process::set_action(libc::SIGPIPE, Action::Default);
    let args = std::env::args_os().skip(1).map(os::text).collect();
    let folder = process::executed_path()
        .and_then(Folder::of_command)
        .map_or_else(Folder::current, Ok);
    let request = Call::Slurm {
        name: name.into(),
        args,
    };
    match folder.and_then(|folder| call(&folder, request)) {
        Ok(ending) => ending.status,
        Err(error) => {
            let _ = writeln!(stderr(), "{name}: error: {error}");
            1
        }
    }
}

pub fn call(folder: &Folder, call: Call) -> Result<CallResult, InputError> {
    let server = Wire::with_files(connect(folder)?);
    let mask = umask(Mode::empty());
    umask(mask);
    let cwd = std::env::current_dir()
        .map_err(|error| InputError::new(format!("getcwd failed: {}", strerror(&error))))?;
    let hostname = os::text(nix::unistd::gethostname().unwrap_or_default());
    let hello = Hello {
        call,
        env: os::env(),
        cwd: os::text(cwd),
        hostname,
        umask: mask.bits(),
        limits: limits::Limits::current(),
        window: terminal::window(),
    };
    let held = hold_signals();
    server.send(&hello, &[]);
    let signals = SignalFd::with_flags(
        &SigSet::all(),
        SfdFlags::SFD_NONBLOCK | SfdFlags::SFD_CLOEXEC,
    )
    .map_err(|errno| InputError::new(format!("cannot watch for signals: {errno}")))?;
    Client {
        server,
        signals,
        held: Some(held),
        tasks: Tasks::default(),
        child: None,
        answer: serde_json::Value::Null,
    }
    .run()
}

fn connect(folder: &Folder) -> Result<UnixStream, InputError> {
    let refused = |why: &str| {
        InputError::new(format!(
            "the dryrack cluster in {} {why}",
            folder.path().display()
        ))
    };
    match UnixStream::connect(folder.socket()) {
        // The environment that follows is for nobody else's server.
        Ok(socket)
            if getsockopt(&socket, sockopt::PeerCredentials)
                .is_ok_and(|peer| peer.uid() == Uid::effective().as_raw()) =>
        {
            Ok(socket)
        }
        Err(error) if error.kind() != io::ErrorKind::PermissionDenied => Err(refused("is not up")
            .with_fix("start one with `dryrack up`, or run the command under `dryrack exec`")),
        _ => Err(refused("belongs to another user")),
    }
}

struct Client {
    server: Wire,
    /// It gets only the signals that are blocked.
    signals: SignalFd,
    /// Signals that the command may yet ask to catch. Its tasks can start before this process has read that request,
    /// so these wait while it sleeps, and take their usual effect only once it has read all that has come.
    held: Option<SigSet>,
    tasks: Tasks,
    child: Option<Child>,
    answer: serde_json::Value,
}

impl Client {
    fn run(mut self) -> Result<CallResult, InputError> {
        while !self.server.is_closed() {
            let ready = self.wait();
            let orders = self.orders();
            if orders
                .iter()
                .any(|(order, _)| matches!(order, ToClient::CatchSignals))
            {
                self.held = None;
            }
            if let Some(held) = &self.held {
                let _ = held.thread_unblock();
            }
            self.pass_on_signals();
            self.tasks.relay_input(&ready);
            for (message, bytes) in orders {
                // What tasks wrote before the server spoke is printed first.
                if !matches!(message, ToClient::Attach(_)) {
                    self.tasks.relay_output();
                }
                match message {
                    ToClient::Exit(status) => {
                        return Ok(CallResult {
                            status,
                            answer: self.answer,
                        });
                    }
                    ToClient::Refusal { cause, fix } => {
                        return Err(InputError {
                            fix,
                            ..InputError::new(cause)
                        });
                    }
                    message => self.obey(message, &bytes),
                }
            }
            self.tasks.relay_output();
            if let Some(held) = &self.held {
                let _ = held.thread_block();
            }
        }
        if self.child.is_some() {
            family::kill_descendants();
        }
        match self.answer {
            serde_json::Value::Null => Err(InputError::new("the dryrack cluster has gone down")),
            answer => Ok(CallResult { status: 0, answer }),
        }
    }

    fn wait(&self) -> Vec<RawFd> {
        let input = stdin();
        let mut files = PollSet::default();
        files.readable(self.server.socket());
        files.readable(&self.signals);
        self.tasks.watch(&mut files);
        let in_background = self.tasks.wants_input() && terminal::is_in_background();
        if self.tasks.wants_input() && !in_background {
            files.readable(&input);
        }
        files.wait(in_background.then_some(FOREGROUND_POLL))
    }

    /// What the server has sent, with the lines of one stream joined into one write.
    fn orders(&mut self) -> Vec<(ToClient, Vec<u8>)> {
        let mut orders = self.server.arrived(4 * CHUNK);
        orders.dedup_by(|(next, more), (last, bytes)| {
            let is_joined = match (last, next) {
                (ToClient::Write(one), ToClient::Write(other)) => one == other,
                _ => false,
            };
            if is_joined {
                bytes.append(more);
            }
            is_joined
        });
        orders
    }

    fn obey(&mut self, message: ToClient, bytes: &[u8]) {
        match message {
            ToClient::Write(descriptor) if self.tasks.is_raw() => {
                let lines: Vec<_> = bytes.split(|&byte| byte == b'\n').collect();
                write(descriptor, &lines.join(&b"\r\n"[..]));
            }
            ToClient::Write(descriptor) => write(descriptor, bytes),
            ToClient::Read(path) => match read(path.as_deref()) {
                Ok(bytes) => self.server.send(&FromClient::Read(Ok(())), &bytes),
                Err(error) => self
                    .server
                    .send(&FromClient::Read(Err(failure(&error))), &[]),
            },
            ToClient::WriteFile { path, text } => {
                let result = std::fs::write(path, text).map_err(|error| failure(&error));
                self.server.send(&FromClient::Written(result), &[])
            }
            ToClient::RunChild(child) => match start_child(&child) {
                Ok(child) => self.child = Some(child),
                Err(error) => self
                    .server
                    .send(&FromClient::ChildEnded(Err(failure(&error))), &[]),
            },
            ToClient::SignalChild(signal) if signal == libc::SIGKILL as u8 => {
                family::kill_descendants_once()
            }
            ToClient::SignalChild(signal) => {
                if let Some(child) = &self.child {
                    process::kill(child.id() as i32, signal.into());
                }
            }
            ToClient::Answer(answer) => self.answer = answer,
            ToClient::Attach(attachment) => {
                block([Signal::SIGWINCH]);
                if let Some(socket) = self.server.take_file() {
                    self.tasks.attach(socket, attachment);
                }
            }
            ToClient::CatchSignals | ToClient::Exit(_) | ToClient::Refusal { .. } => {}
        }
    }

    fn pass_on_signals(&mut self) {
        let mut pending = Vec::new();
        while let Ok(Some(info)) = self.signals.read_signal() {
            pending.push(info.ssi_signo as i32);
        }
        // The kernel gives them in the order of their numbers, but Slurm sends SIGCONT ahead of SIGTERM.
        pending.sort_by_key(|&signal| signal != libc::SIGCONT);
        for signal in pending {
            match signal {
                libc::SIGWINCH => self.tasks.resize(),
                libc::SIGCHLD => {
                    if let Some(Ok(Some(status))) = self.child.as_mut().map(Child::try_wait) {
                        self.child = None;
                        self.server.send(
                            &FromClient::ChildEnded(Ok(WaitStatus(status.into_raw()))),
                            &[],
                        );
                    }
                }
                signal => {
                    if signal == libc::SIGPIPE {
                        // Each later write would raise it again.
                        process::set_action(signal, Action::Ignore);
                        let _ = SigSet::from(Signal::SIGPIPE).thread_unblock();
                    }
                    self.server.send(&FromClient::Signal(signal as u8), &[]);
                }
            }
        }
    }
}

/// Blocks the signals that a command can catch, and returns those of them that were not blocked before.
fn hold_signals() -> SigSet {
    let before = SigSet::thread_get_mask().unwrap_or(SigSet::empty());
    block(CAUGHT);
    CAUGHT
        .into_iter()
        .filter(|&signal| !before.contains(signal))
        .collect()
}

fn block(signals: impl IntoIterator<Item = Signal>) {
    let _ = signals.into_iter().collect::<SigSet>().thread_block();
}

fn failure(error: &io::Error) -> Failure {
    error.raw_os_error().unwrap_or(libc::EINVAL)
}

/// Output that cannot be written is dropped, as Slurm's commands drop it.
fn write(descriptor: Descriptor, mut bytes: &[u8]) {
    let out = stdout();
    let err = stderr();
    let file = if descriptor == Descriptor::Out {
        out.as_fd()
    } else {
        err.as_fd()
    };
    while !bytes.is_empty() {
        match nix::unistd::write(file, bytes) {
            Ok(count) => bytes = &bytes[count..],
            Err(Errno::EAGAIN | Errno::EINTR) => {
                let mut files = PollSet::default();
                files.writable(&file);
                files.wait(None);
            }
            Err(_) => return,
        }
    }
}

fn read(path: Option<&str>) -> io::Result<Vec<u8>> {
    let file = match path {
        Some(path) => File::open(os::string(path))?,
        None => stdin().as_fd().try_clone_to_owned()?.into(),
    };
    let mut bytes = Vec::new();
    file.take(MAX_PART as u64 + 1).read_to_end(&mut bytes)?;
    if bytes.len() > MAX_PART {
        Err(Errno::EFBIG.into())
    } else {
        Ok(bytes)
    }
}

fn start_child(child: &commands::Child) -> io::Result<Child> {
    let (name, arguments) = child.argv.split_first().ok_or(Errno::ENOENT)?;
    block([Signal::SIGCHLD]);
    process::set_action(libc::SIGCHLD, Action::Default);
    nix::sys::prctl::set_child_subreaper(true)?;
    let variables = child
        .env
        .iter()
        .map(|(name, value)| (os::string(name), os::string(value)));
    let mut command = process::child(os::string(&child.program));
    command
        .arg0(os::string(name))
        .args(arguments.iter().map(|word| os::string(word)))
        .env_clear()
        .envs(variables);
    if let Some(cwd) = &child.cwd {
        command.current_dir(os::string(cwd));
    }
    command.spawn()
}
