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
use crate::live::{Folder, os, process};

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
        let under_nohup = process::set_ignored(libc::SIGHUP, true);
        if !under_nohup {
            process::set_ignored(libc::SIGHUP, false);
            signals.add(Signal::SIGHUP);
        }
        signals.thread_block()?;
        Ok(Self(SignalFd::with_flags(&signals, SfdFlags::SFD_CLOEXEC)?))
    }
}

impl Server {
    /// Has the cluster stop at the first signal.
    pub fn stop_on(&self, signals: Signals) -> io::Result<()> {
        let inputs = self.sender.clone();
        peer::spawn(move || {
            while !matches!(signals.0.read_signal(), Ok(Some(_))) {}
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
        process::set_ignored(libc::SIGCHLD, false);
        let mut child = command.spawn()?;
        let (pid, inputs, more_inputs) =
            (child.id() as i32, self.sender.clone(), self.sender.clone());
        peer::spawn(move || {
            let status = child.wait().map_or(1, |status| {
                Exit::from(WaitStatus(status.into_raw())).shell_status()
            });
            inputs.send(Input::Stop(status));
        })?;
        peer::spawn(move || {
            // The command gets the terminal's signals itself, and decides what Ctrl-C means.
            let is_for_dryrack = |info: &libc::signalfd_siginfo| {
                info.ssi_code != libc::SI_KERNEL || info.ssi_signo == 1
            };
            let signal = loop {
                if let Some(info) = signals
                    .0
                    .read_signal()
                    .ok()
                    .flatten()
                    .filter(is_for_dryrack)
                {
                    break info.ssi_signo as u8;
                }
            };
            process::kill(pid, signal.into());
            std::thread::sleep(GRACE);
            more_inputs.send(Input::Stop(128 + signal));
        })
    }
}
