//! What a command runs against.

use std::io;
use std::rc::Rc;
use std::sync::Arc;

use futures_lite::future::BoxedLocal;

use crate::base::{Doubt, Env, Exit, Signal, SlurmError, User};
use crate::config::Config;
use crate::engine::{Link, Port};
use crate::protocol::event::Event;
use crate::protocol::{Answer, ClientMessage, ControllerMessage, Request};
use crate::records::{Records, StreamsId};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stream {
    Out,
    Err,
}

/// A process that a command starts, with its own streams.
#[derive(serde::Serialize, serde::Deserialize)]
pub struct Child {
    pub program: String,
    pub argv: Vec<String>,
    pub env: Env,
    /// If it is not the command's own.
    pub cwd: Option<String>,
}

/// The process that a command stands in: a real one at the end of a socket, or one of the virtual shell's.
///
/// When that process is killed, the command's future is dropped.
pub trait Host {
    fn write(&self, stream: Stream, text: &str);

    /// `path` may be relative to the command's directory.
    fn read_file(&self, path: &str) -> BoxedLocal<io::Result<Vec<u8>>>;

    fn read_stdin(&self) -> BoxedLocal<io::Result<Vec<u8>>>;

    fn write_file(&self, path: &str, text: String) -> BoxedLocal<io::Result<()>>;

    /// Where `salloc` finds its command from the absolute `folder`. A virtual shell looks when it runs it.
    fn find_program(&self, name: &str, _path: &str, _folder: &str) -> Option<String> {
        Some(name.into())
    }

    fn run_child(&self, child: Child) -> BoxedLocal<io::Result<Exit>>;

    fn signal_child(&self, signal: Signal);

    /// From now on, signals that can be caught go to [`Host::next_signal`] instead of killing the process.
    fn catch_signals(&self);

    /// No signal is lost if this future is dropped.
    fn next_signal(&self) -> BoxedLocal<Signal>;

    /// Whether standard input is a terminal, for `--pty`.
    fn has_terminal(&self) -> bool {
        true
    }

    /// Whether a file of the cluster's folder has changed since the cluster started. Nothing in
    /// virtual time can change one.
    fn has_changed(&self, _file: &std::path::Path) -> bool {
        false
    }

    /// Whether an absolute path exists. Only a real process can know that it does not.
    fn exists(&self, _path: &str) -> bool {
        true
    }

    /// The name under which the driver finds this process's standard streams, for the tasks of an `srun`.
    fn streams(&self) -> StreamsId;
}

#[derive(Clone)]
pub struct Context {
    pub link: Link,
    pub host: Rc<dyn Host>,
    pub env: Env,
    /// An absolute path.
    pub cwd: String,
    pub user: Arc<User>,
    pub hostname: String,
    pub pid: u32,
    pub umask: u32,
}

impl Context {
    pub fn config(&self) -> &Config {
        self.link.config()
    }

    pub fn var(&self, name: &str) -> Option<&str> {
        self.env.get(name).map(String::as_str)
    }

    /// Writes a line to standard output.
    pub fn print(&self, line: &str) {
        self.host.write(Stream::Out, &format!("{line}\n"));
    }

    /// Writes a line to standard error.
    pub fn error(&self, line: &str) {
        self.host.write(Stream::Err, &format!("{line}\n"));
    }

    /// Keeps the run from passing, because it met something of Slurm's that dryrack refuses or
    /// ignores. `what` names it after its command, as in `squeue: --json`. Nothing is printed.
    pub fn not_emulated(&self, what: &str) {
        self.doubt(
            what,
            "do without it here, or try that part on a real cluster",
        );
    }

    pub(super) fn doubt(&self, what: &str, remedy: &str) {
        let doubt = Doubt::new(format!("{what} is not emulated"), remedy);
        self.link.emit(Event::Doubt(doubt));
    }

    /// Sends a request to the controller, and waits for its reply.
    pub async fn ask(&self, request: Request) -> Answer {
        self.ask_from(&self.link.port(), request).await
    }

    /// The same from a port that stays open for what follows the reply.
    pub async fn ask_from(&self, port: &Port, request: Request) -> Answer {
        self.link
            .to_controller(ControllerMessage::Request(Some(port.id()), request));
        loop {
            if let ClientMessage::Reply(answer) = port.receive().await {
                return *answer;
            }
        }
    }

    /// Looks at the controller's records, after the round trip that a real query would make.
    pub async fn inspect<T>(&self, look: impl FnOnce(&Records) -> T) -> Result<T, SlurmError> {
        self.ask(Request::Read).await?;
        Ok(look(&self.link.records()))
    }

    /// Looks at accounting. Its commands ask the database, which answers even while the controller
    /// does not, so no message is sent.
    pub fn read_database<T>(&self, look: impl FnOnce(&Records) -> T) -> T {
        look(&self.link.records())
    }
}
