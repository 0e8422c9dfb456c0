//! The process that each of `bind`'s commands stands in.

use std::cell::{Cell, RefCell};
use std::future::{pending, ready};
use std::io;
use std::path::Path;

use futures_lite::FutureExt;
use futures_lite::future::BoxedLocal;

use crate::base::{Exit, Signal, text};
use crate::commands::{Child, Host, Stream};
use crate::records::StreamsId;
use crate::script::MAX_SCRIPT;

/// What `sbatch` finds on its standard input. It is never run.
const EMPTY_SCRIPT: &[u8] = b"#!/bin/sh\n";

/// A process that keeps what it prints, gets no signal and starts no child.
#[derive(Default)]
pub struct Process {
    printed: RefCell<String>,
    pub status: Cell<Option<u8>>,
}

impl Process {
    pub fn printed(&self) -> Vec<String> {
        self.printed.borrow().lines().map(String::from).collect()
    }
}

impl Host for Process {
    fn write(&self, _: Stream, text: &str) {
        self.printed.borrow_mut().push_str(text);
    }

    /// Options may name a file that bears on the placement, as `--multi-prog` does.
    fn read_file(&self, path: &str) -> BoxedLocal<io::Result<Vec<u8>>> {
        let text = text::read(Path::new(path), MAX_SCRIPT);
        let unreadable = |error| io::Error::other(format!("{error}"));
        ready(text.map(String::into_bytes).map_err(unreadable)).boxed_local()
    }

    fn read_stdin(&self) -> BoxedLocal<io::Result<Vec<u8>>> {
        ready(Ok(EMPTY_SCRIPT.to_vec())).boxed_local()
    }

    fn write_file(&self, _: &str, _: String) -> BoxedLocal<io::Result<()>> {
        ready(Err(io::ErrorKind::Unsupported.into())).boxed_local()
    }

    fn run_child(&self, _: Child) -> BoxedLocal<io::Result<Exit>> {
        ready(Err(io::ErrorKind::Unsupported.into())).boxed_local()
    }

    fn signal_child(&self, _: Signal) {}

    fn catch_signals(&self) {}

    fn next_signal(&self) -> BoxedLocal<Signal> {
        pending().boxed_local()
    }

    fn streams(&self) -> StreamsId {
        StreamsId(0)
    }
}
