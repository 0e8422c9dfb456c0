//! The cluster's own process. One thread owns the engine, and waits for the next timer or request.

mod clock;
mod control;
mod input;
mod lifetime;
mod listener;
mod login;
mod pace;
mod peer;
mod plan;
mod pool;
mod processes;
mod session;

use std::cell::RefCell;
use std::fs::File;
use std::io;
use std::os::unix::net::UnixListener;
use std::panic::AssertUnwindSafe;
use std::rc::Rc;
use std::sync::Arc;
use std::time::SystemTime;
use std::time::{Duration, Instant};

use crossbeam_channel::Receiver;
use futures_lite::FutureExt;
use indexmap::IndexSet;
use jiff::Timestamp;
use jiff::tz::TimeZone;
use nix::fcntl::Flock;
use nix::unistd::{Gid, Group, Uid};
use rustc_hash::FxHashMap;

use super::message::{Call, Hello, ToClient};
use super::stepd::keeper::Keeper;
use super::{Folder, limits};
use crate::base::{Calendar, InputError, User};
use crate::commands::{self, Context, Host, Stream};
use crate::config::Config;
use crate::engine::{Engine, Setup, TaskId};
use crate::records::StreamsId;
use crate::workload::WorkDriver;
use clock::Clock;
use input::{Input, Inputs};
pub use lifetime::Signals;
use login::Logins;
use peer::Peer;
use pool::StepdPool;
use processes::Processes;
use session::{Session, Sessions};

pub struct ServerOptions {
    pub speed: f64,
    pub max_tasks: usize,
    pub seed: u64,
}

pub struct Server {
    engine: Engine,
    clock: Clock,
    folder: Folder,
    user: Arc<User>,
    /// The names that `DRYRACK_USER` has had, which number the users that `passwd` lacks.
    other_users: IndexSet<String>,
    started: SystemTime,
    sender: Inputs,
    inputs: Receiver<(Instant, Input)>,
    processes: Rc<RefCell<Processes>>,
    sessions: Sessions,
    commands: FxHashMap<StreamsId, TaskId>,
    logins: Logins,
    stopping: Option<u8>,
    _lock: Flock<File>,
}

impl Server {
    /// Clients can connect once this returns, and are served by [`Server::run`].
    pub fn start(
        folder: Folder,
        config: Config,
        options: &ServerOptions,
    ) -> Result<Self, InputError> {
        let failed =
            |error: io::Error| InputError::new(format!("cannot start the cluster: {error}"));
        let keeper = Keeper::start(&folder).map_err(failed)?;
        let lock = folder.claim(&config)?;
        let (sender, inputs) = Inputs::channel();
        UnixListener::bind(folder.socket())
            .and_then(|listener| listener::open(listener, sender.clone()))
            .map_err(failed)?;
        let sessions = Sessions::default();
        let pool = StepdPool::new(keeper, sender.clone());
        let processes = Processes::new(folder.clone(), pool, sessions.clone(), options.max_tasks);
        let processes = Rc::new(RefCell::new(processes));
        let now = Timestamp::now();
        let clock = Clock::new(
            options.speed,
            Duration::from_micros(now.subsec_microsecond() as u64),
        );
        let calendar = Calendar::new(now, TimeZone::system());
        let setup = Setup {
            config: Arc::new(config),
            calendar,
            seed: options.seed,
            accounting: true,
        };
        Ok(Self {
            engine: Engine::new(setup, Box::new(WorkDriver::new(processes.clone()))),
            clock,
            folder,
            user: Arc::new(real_user()),
            other_users: IndexSet::new(),
            started: SystemTime::now(),
            sender,
            inputs,
            processes,
            sessions,
            commands: FxHashMap::default(),
            logins: Logins::default(),
            stopping: None,
            _lock: lock,
        })
    }

    pub fn engine(&mut self) -> &mut Engine {
        &mut self.engine
    }

    /// Serves until the cluster is stopped, and returns the status to exit with. No process of a job is left by then.
    pub fn run(&mut self, mut when_settled: impl FnMut()) -> u8 {
        limits::allow_many_files();
        let processes = self.processes.clone();
        let pace = || processes.borrow_mut().pace();
        loop {
            processes.borrow_mut().pass_on_ends(self.engine.link());
            self.engine.settle();
            self.logins.end_with_their_jobs(&self.engine.records());
            when_settled();
            if let Some(status) = self.stopping {
                let _ = std::fs::remove_file(self.folder.socket());
                processes.borrow_mut().end_all();
                return status;
            }
            let deadline = self.clock.deadline(&self.engine, pace());
            match self.inputs.recv_deadline(deadline) {
                Ok((arrival, input)) => {
                    self.clock.catch_up(&mut self.engine, arrival, pace);
                    self.handle(input);
                }
                Err(_) => self.clock.catch_up(&mut self.engine, Instant::now(), pace),
            }
        }
    }

    fn handle(&mut self, input: Input) {
        let link = self.engine.link();
        match input {
            Input::Arrived {
                id,
                hello,
                pid,
                peer,
            } => self.serve(id, *hello, pid, peer),
            Input::Said(id, message, bytes) => {
                if let Some(session) = self.sessions.borrow().get(&id) {
                    session.hear(message, bytes);
                }
            }
            Input::Left(id) => {
                self.sessions.borrow_mut().remove(&id);
                if let Some(command) = self.commands.remove(&id) {
                    link.abort(command);
                }
            }
            Input::Reported(id, report) => self.processes.borrow_mut().hear(id, report, link),
            Input::StepdGone(id) => self.processes.borrow_mut().note_gone(id),
            Input::Stop(status) => self.stopping = Some(status),
        }
    }

    fn serve(&mut self, id: StreamsId, hello: Hello, pid: u32, peer: Peer) {
        let Hello {
            call,
            env,
            cwd,
            hostname,
            umask,
            limits,
            window,
        } = hello;
        let session = Rc::new(Session::new(
            id,
            self.folder.clone(),
            peer,
            window,
            limits,
            self.started,
        ));
        self.sessions.borrow_mut().insert(id, session.clone());
        let cx = Context {
            link: self.engine.link().clone(),
            host: session.clone(),
            user: self.user_named(env.get("DRYRACK_USER")),
            env,
            cwd,
            hostname,
            pid,
            umask,
        };
        let command = match call {
            Call::Slurm { name, args } => {
                if name == "sbatch" {
                    self.processes.borrow_mut().planner.note_limits(pid, limits);
                }
                commands::run(&name, args, cx)
            }
            Call::Ssh { node, command } => self
                .logins
                .clone()
                .ssh(cx, self.folder.clone(), node, command)
                .boxed_local(),
            Call::Control(control) => return self.control(control, session),
        };
        let task = self.engine.link().spawn(async move {
            // A bug in one command must not take everyone's jobs with it.
            let status = AssertUnwindSafe(command).catch_unwind().await.unwrap_or_else(|_| {
                session.write(
                    Stream::Err,
                    "dryrack: internal error; the cluster's standard error or log has the details\n",
                );
                1
            });
            session.tell(ToClient::Exit(status));
        });
        self.commands.insert(id, task);
    }

    /// Whom a command acts as. Its processes are the owner's all the same.
    fn user_named(&mut self, name: Option<&String>) -> Arc<User> {
        let Some(name) = name.filter(|name| !name.is_empty() && **name != self.user.name) else {
            return self.user.clone();
        };
        let (index, _) = self.other_users.insert_full(name.clone());
        let uid = self
            .user
            .uid
            .max(User::default().uid)
            .wrapping_add(1 + index as u32);
        Arc::new(self.engine.link().config().users.named(name, uid))
    }
}

/// A container's user may have no name.
fn real_user() -> User {
    let (uid, gid) = (Uid::effective(), Gid::effective());
    let name = nix::unistd::User::from_uid(uid)
        .ok()
        .flatten()
        .map_or_else(|| uid.to_string(), |user| user.name);
    let group = Group::from_gid(gid)
        .ok()
        .flatten()
        .map_or_else(|| gid.to_string(), |group| group.name);
    User {
        name,
        uid: uid.as_raw(),
        group,
        gid: gid.as_raw(),
        owns_cluster: true,
    }
}
