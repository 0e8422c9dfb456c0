//! Where log lines go: into counts, and into files.

use std::collections::BTreeMap;
use std::fmt::{self, Write as _};
use std::sync::Arc;

use super::folder::{Folder, file_name};
use crate::base::{Calendar, InputError, NodeId, Time};
use crate::config::Config;

/// The bytes that may wait to be written.
const MOST_PENDING: usize = 32 << 20;

pub(super) struct Sink {
    pub counts: BTreeMap<String, u64>,
    pub folder: Option<Folder>,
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
    failure: Option<InputError>,
}

impl Sink {
    pub fn new(config: Arc<Config>, calendar: Calendar) -> Self {
        Self {
            counts: BTreeMap::new(),
            folder: None,
            config,
            calendar,
            now: Time::ZERO,
            line: String::new(),
            date_len: 0,
            pending: BTreeMap::new(),
            pending_bytes: 0,
            trailing: 0,
            failure: None,
        }
    }

    pub fn calendar(&self) -> &Calendar {
        &self.calendar
    }

    pub fn set_time(&mut self, now: Time) {
        if self.now != now {
            self.now = now;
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
        for (text, count) in &mut self.counts {
            *count += u64::from(self.line.contains(text.as_str()));
        }
        if self.folder.is_none() {
            return;
        }
        let log = self.pending.entry(node).or_default();
        let trailing = if node.is_none() { self.trailing } else { 0 };
        let last = log.split_off(log.len().saturating_sub(trailing));
        log.extend([&self.line, "\n", &last]);
        self.pending_bytes += self.line.len();
        if self.pending_bytes > MOST_PENDING {
            self.flush();
        }
    }

    pub fn save(&mut self) -> Result<(), InputError> {
        self.flush();
        if let Some(error) = self.failure.take() {
            return Err(error);
        }
        self.folder.as_mut().map_or(Ok(()), Folder::save)
    }

    fn flush(&mut self) {
        let Some(folder) = &mut self.folder else {
            return;
        };
        self.pending_bytes = 0;
        self.trailing = 0;
        for (node, text) in std::mem::take(&mut self.pending) {
            if let Err(error) = folder.append(&file_name(&self.config, node), &text) {
                self.failure = Some(error);
                return;
            }
        }
    }
}
