//! Where log lines go: into counts, and into files.

use std::collections::BTreeMap;
use std::fmt::{self, Write as _};
use std::fs::{self, OpenOptions};
use std::io::Write as _;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::base::{Calendar, InputError, NodeId, Time};
use crate::config::Config;
use crate::report::file::OutputFile;

/// The bytes that may wait to be written, once it is known where.
const MOST_PENDING: usize = 32 << 20;

pub(super) struct Sink {
    pub counts: BTreeMap<String, u64>,
    pub keeps: bool,
    config: Arc<Config>,
    calendar: Calendar,
    now: Time,
    /// The last line, which begins with the date of `now` unless it is empty.
    line: String,
    date_len: usize,
    /// By node. The controller's is under `None`.
    pending: BTreeMap<Option<NodeId>, String>,
    pending_bytes: usize,
    /// The length of the line that stays at the end of the controller's log for now.
    trailing: usize,
    folder: Option<PathBuf>,
    failure: Option<InputError>,
}

impl Sink {
    pub fn new(config: Arc<Config>, calendar: Calendar) -> Self {
        let (counts, line, pending) = Default::default();
        let (now, folder, failure) = (Time::ZERO, None, None);
        Self {
            counts,
            keeps: false,
            config,
            calendar,
            now,
            line,
            date_len: 0,
            pending,
            pending_bytes: 0,
            trailing: 0,
            folder,
            failure,
        }
    }

    pub fn calendar(&self) -> &Calendar {
        &self.calendar
    }

    pub fn set_time(&mut self, now: Time) {
        if std::mem::replace(&mut self.now, now) != now {
            self.line.clear();
            self.end_trail();
        }
    }

    /// Has the controller's next lines go before its last one. Slurm logs some causes after their effects.
    pub fn trail(&mut self) {
        self.trailing = self.line.len() + 1;
    }

    pub fn end_trail(&mut self) {
        self.trailing = 0;
    }

    pub fn write(&mut self, node: Option<NodeId>, text: fmt::Arguments<'_>) {
        if self.line.is_empty() {
            self.line = format!("[{}] ", self.calendar.log_date(self.now));
            self.date_len = self.line.len();
        }
        self.line.truncate(self.date_len);
        // Writing to a string cannot fail.
        let _ = self.line.write_fmt(text);
        if self.line.contains(['\n', '\r']) {
            self.line = self.line.replace(['\n', '\r'], " ");
        }
        self.counts
            .iter_mut()
            .for_each(|(text, count)| *count += u64::from(self.line.contains(text.as_str())));
        if self.keeps {
            let log = self.pending.entry(node).or_default();
            let last = log.split_off(log.len().saturating_sub(if node.is_none() {
                self.trailing
            } else {
                0
            }));
            log.extend([&self.line, "\n", &last]);
            self.pending_bytes += self.line.len();
        }
        if self.pending_bytes > MOST_PENDING
            && let Some(folder) = self.folder.clone()
        {
            self.failure = self.write_to(&folder).err();
        }
    }

    pub fn write_to(&mut self, folder: &Path) -> Result<(), InputError> {
        let pending = std::mem::take(&mut self.pending);
        (self.pending_bytes, self.trailing) = (0, 0);
        if self.folder.as_deref() != Some(folder) {
            self.clear(folder)?;
            self.folder = Some(folder.into());
        }
        for (node, text) in pending {
            let path = self.path(folder, node);
            let file = OpenOptions::new().create(true).append(true).open(&path);
            file.and_then(|mut file| file.write_all(text.as_bytes()))
                .map_err(|error| cannot_write(&path, &error))?;
        }
        self.failure.take().map_or(Ok(()), Err)
    }

    /// Empties the logs that an earlier run left, since a node with nothing to say writes none.
    fn clear(&self, folder: &Path) -> Result<(), InputError> {
        fs::create_dir_all(folder).map_err(|error| cannot_write(folder, &error))?;
        let old = self
            .config
            .node_ids()
            .map(|node| self.path(folder, Some(node)))
            .filter(|path| path.exists());
        old.chain([self.path(folder, None)])
            .try_for_each(|path| OutputFile::create(&path)?.finish())
    }

    fn path(&self, folder: &Path, node: Option<NodeId>) -> PathBuf {
        folder.join(
            match node.map(|node| self.config.node(node).name.as_str()) {
                None => "slurmctld.log".into(),
                Some("slurmctld") => "slurmctld.node.log".into(),
                Some(name) => format!("{}.log", name.replace('/', "_")),
            },
        )
    }
}

fn cannot_write(path: &Path, error: &std::io::Error) -> InputError {
    InputError::new(format!("cannot write logs here: {error}")).in_file(path)
}
