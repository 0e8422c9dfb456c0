//! What ends a cluster: its command's end, or a signal.

use std::ffi::OsString;
use std::io;
use std::os::unix::process::ExitStatusExt;
use std::time::Duration;

use nix::sys::signal::{SigSet, Signal};
use nix::sys::signalfd::{SfdFlags, SignalFd};

use super::input::Input;
use super::{Server, peer};
use crate::base::Exit;
use crate::live::message::WaitStatus;
use crate::live::process::{self, Action};
use crate::live::{Folder, os};

/// How long a command may take to end after a signal that was sent to dryrack.
const GRACE: Duration = Duration::from_secs(2);

/// The signals that stop a cluster.
pub struct Signals(SignalFd);

impl Signals {
    /// Call it before any thread starts, so that all of them leave these signals to it.
    pub fn hold() -> io::Result<Self> {
        let mut signals: SigSet = [Signal::SIGINT, Signal::SIGQUIT, Signal::SIGTERM]
            .into_iter()
            .collect();
        let under_nohup = process::set_action(libc::SIGHUP, Action::Ignore) == Action::Ignore;
        if !under_nohup {
            process::set_action(libc::SIGHUP, Action::Default);
            signals.add(Signal::SIGHUP);
        }
        signals.thread_block()?;
        Ok(Self(SignalFd::with_flags(&signals, SfdFlags::SFD_CLOEXEC)?))
    }

    fn next(&self) -> libc::signalfd_siginfo {
        loop {
            if let Ok(Some(info)) = self.0.read_signal() {
                return info;
            }
        }
    }

    /// The command gets the terminal's keys itself, and decides what Ctrl-C means.
    fn next_for_dryrack(&self) -> i32 {
        loop {
            let info = self.next();
            let signal = info.ssi_signo as i32;
            if info.ssi_code != libc::SI_KERNEL || signal == libc::SIGHUP {
                return signal;
            }
        }
    }
}

impl Server {
    /// Has the cluster stop at the first signal.
    pub fn stop_on(&self, signals: Signals) -> io::Result<()> {
        let inputs = self.sender.clone();
        peer::spawn(move || {
            signals.next();
            inputs.send(Input::Stop(0));
        })
    }

    /// Starts a command under the cluster, which stops with the command's status when that ends.
    pub fn stop_after(
        &self,
        program: &OsString,
        arguments: &[OsString],
        signals: Signals,
    ) -> io::Result<()> {
        let stand_in = self.folder.stand_in(&os::text(program));
        let mut command =
            process::child(stand_in.map_or(program.clone(), |path| os::string(&path)));
        let env = os::env();
        if env.contains_key("SLURM_JOB_ID") {
            for name in env.keys().filter(|name| Folder::is_of_a_job(name)) {
                command.env_remove(name);
            }
        }
        let variables = self.folder.variables(&env);
        command.args(arguments).envs(
            variables
                .iter()
                .map(|(name, value)| (name, os::string(value))),
        );
        process::set_action(libc::SIGCHLD, Action::Default);
        let mut child = command.spawn()?;
        let pid = child.id() as i32;
        let inputs = self.sender.clone();
        peer::spawn(move || {
            let status = child.wait().map_or(1, |status| {
                Exit::from(WaitStatus(status.into_raw())).shell_status()
            });
            inputs.send(Input::Stop(status));
        })?;
        let inputs = self.sender.clone();
        peer::spawn(move || {
            let signal = signals.next_for_dryrack();
            process::kill(pid, signal);
            std::thread::sleep(GRACE);
            inputs.send(Input::Stop(
                Exit::Signal(crate::base::Signal(signal as u8)).shell_status(),
            ));
        })
    }
}
