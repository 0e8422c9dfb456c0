//! A connected client, as the [`Host`] of its command.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::io;
use std::path::Path;
use std::rc::Rc;
use std::task::{Poll, Waker};
use std::time::SystemTime;

use futures_lite::FutureExt;
use futures_lite::future::BoxedLocal;
use rustc_hash::FxHashMap;

use super::peer::Peer;
use crate::base::{Exit, Signal};
use crate::commands::{Child, Host, Stream};
use crate::live::limits::Limits;
use crate::live::message::{Descriptor, FromClient, ToClient, Window};
use crate::live::wire::CHUNK;
use crate::live::{Folder, os};
use crate::records::StreamsId;

/// More than this many unread answers of one kind come only from a client that has gone wrong.
const MAX_WAITING: usize = 64;

pub type Sessions = Rc<RefCell<FxHashMap<StreamsId, Rc<Session>>>>;

/// What a client has sent, until its command takes it.
struct Mailbox<T>(Rc<RefCell<(VecDeque<T>, Option<Waker>)>>);

impl<T: 'static> Mailbox<T> {
    fn new() -> Self {
        Self(Rc::default())
    }

    fn put(&self, item: T) {
        let (items, waker) = &mut *self.0.borrow_mut();
        if items.len() < MAX_WAITING {
            items.push_back(item);
        }
        if let Some(waker) = waker.take() {
            waker.wake();
        }
    }

    fn take(&self) -> BoxedLocal<T> {
        let shared = self.0.clone();
        let take = std::future::poll_fn(move |context| {
            let (items, waker) = &mut *shared.borrow_mut();
            *waker = Some(context.waker().clone());
            items.pop_front().map_or(Poll::Pending, Poll::Ready)
        });
        take.boxed_local()
    }
}

pub struct Session {
    id: StreamsId,
    folder: Folder,
    pub peer: Peer,
    pub window: Option<Window>,
    pub limits: Limits,
    cluster_started: SystemTime,
    reads: Mailbox<io::Result<Vec<u8>>>,
    writes: Mailbox<io::Result<()>>,
    child_ends: Mailbox<io::Result<Exit>>,
    signals: Mailbox<Signal>,
}

impl Session {
    pub fn new(
        id: StreamsId,
        folder: Folder,
        peer: Peer,
        window: Option<Window>,
        limits: Limits,
        cluster_started: SystemTime,
    ) -> Self {
        Self {
            id,
            folder,
            peer,
            window,
            limits,
            cluster_started,
            reads: Mailbox::new(),
            writes: Mailbox::new(),
            child_ends: Mailbox::new(),
            signals: Mailbox::new(),
        }
    }

    pub fn hear(&self, message: FromClient, bytes: Vec<u8>) {
        match message {
            FromClient::Read(result) => self
                .reads
                .put(result.map(|()| bytes).map_err(io::Error::from_raw_os_error)),
            FromClient::Written(result) => self
                .writes
                .put(result.map_err(io::Error::from_raw_os_error)),
            FromClient::ChildEnded(end) => self
                .child_ends
                .put(end.map(Exit::from).map_err(io::Error::from_raw_os_error)),
            FromClient::Signal(number) => self.signals.put(Signal(number)),
        }
    }

    pub fn tell(&self, message: ToClient) {
        self.peer.send(&message, &[]);
    }
}

impl Host for Session {
    fn has_changed(&self, file: &Path) -> bool {
        let modified = file.metadata().and_then(|it| it.modified());
        !modified.is_ok_and(|time| time <= self.cluster_started)
    }

    fn write(&self, stream: Stream, text: &str) {
        let descriptor = if stream == Stream::Out {
            Descriptor::Out
        } else {
            Descriptor::Err
        };
        for part in os::bytes(text).chunks(CHUNK) {
            self.peer.send(&ToClient::Write(descriptor), part);
        }
    }

    fn read_file(&self, path: &str) -> BoxedLocal<io::Result<Vec<u8>>> {
        self.tell(ToClient::Read(Some(path.into())));
        self.reads.take()
    }

    fn read_stdin(&self) -> BoxedLocal<io::Result<Vec<u8>>> {
        self.tell(ToClient::Read(None));
        self.reads.take()
    }

    fn write_file(&self, path: &str, text: String) -> BoxedLocal<io::Result<()>> {
        self.tell(ToClient::WriteFile {
            path: path.into(),
            text,
        });
        self.writes.take()
    }

    fn find_program(&self, name: &str, path: &str, folder: &str) -> Option<String> {
        // Slurm's own programs are found with any PATH.
        self.folder
            .stand_in(name)
            .or_else(|| search(name, path, folder))
    }

    fn run_child(&self, mut child: Child) -> BoxedLocal<io::Result<Exit>> {
        // A command that was called by its path may be outside the cluster, but its child is not.
        if !self.folder.is_preloaded_in(&child.env) {
            child.env.extend(self.folder.variables(&child.env));
        }
        self.tell(ToClient::RunChild(child));
        self.child_ends.take()
    }

    fn signal_child(&self, signal: Signal) {
        self.tell(ToClient::SignalChild(signal.0));
    }

    fn catch_signals(&self) {
        self.tell(ToClient::CatchSignals);
    }

    fn next_signal(&self) -> BoxedLocal<Signal> {
        self.signals.take()
    }

    fn has_terminal(&self) -> bool {
        self.window.is_some()
    }

    fn exists(&self, path: &str) -> bool {
        Path::new(&os::string(path)).exists()
    }

    fn streams(&self) -> StreamsId {
        self.id
    }
}

/// Only a name that says where it is must be executable to be found. Any other is sought along `path`, then in `folder`.
fn search(name: &str, path: &str, folder: &str) -> Option<String> {
    let absolute = |file: String| {
        if file.starts_with('/') {
            file
        } else {
            format!("{folder}/{file}")
        }
    };
    let is_file = |file: &String| Path::new(&os::string(file)).is_file();
    if name.starts_with(['/', '.']) {
        return Some(absolute(name.into())).filter(|file| os::is_program(file));
    }
    let folders = path
        .split(':')
        .filter(|entry| !entry.is_empty())
        .chain([folder]);
    folders
        .map(|entry| absolute(format!("{entry}/{name}")))
        .find(is_file)
}
