//! The folder of `--logs`. A list of what dryrack wrote there tells its logs from a real cluster's.

use std::collections::BTreeMap;
use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use crate::base::{InputError, NodeId};
use crate::config::Config;
use crate::report::file::{Guard, cannot_write};

/// Each line has the length of a log and its name. A later line for the same log replaces it.
const LIST: &str = ".dryrack-logs";

/// The length in bytes of each log, by name.
type Lengths = BTreeMap<String, u64>;

pub(super) struct Folder {
    path: PathBuf,
    /// It holds the new logs until they are first saved, so that a refused run keeps the old ones.
    staging: Option<TempDir>,
    /// The logs of an earlier run that this one replaces.
    replaced: Vec<String>,
    /// What the list does not have yet.
    unlisted: Lengths,
}

/// The log of a node, or else the controller's.
pub(super) fn file_name(config: &Config, node: Option<NodeId>) -> String {
    match node.map(|node| config.node(node).name.as_str()) {
        None => "slurmctld.log".into(),
        Some("slurmctld") => "slurmctld.node.log".into(),
        Some(name) => format!("{}.log", name.replace('/', "_")),
    }
}

impl Folder {
    /// Refuses a folder in which a log would replace anything but one that dryrack wrote.
    pub fn open(path: &Path, config: &Config, guard: &mut Guard) -> Result<Self, InputError> {
        fs::create_dir_all(path).map_err(|error| cannot_write(path, &error))?;
        guard.claim(&path.join(LIST))?;
        let mut listed = read_list(path);
        let mut replaced = Vec::new();
        for node in [None].into_iter().chain(config.node_ids().map(Some)) {
            let name = file_name(config, node);
            let log = path.join(&name);
            guard.claim(&log)?;
            let written = listed.remove(&name).unwrap_or(0);
            let Ok(found) = log.symlink_metadata() else {
                continue;
            };
            if !found.is_file() || ![0, written].contains(&found.len()) {
                return Err(InputError::new(
                    "--logs would replace this log, which dryrack did not write or which has changed since",
                )
                .in_file(log)
                .with_fix("name another folder, or move the old logs away"));
            }
            replaced.push(name);
        }
        let staging = tempfile::Builder::new().prefix(".dryrack").tempdir_in(path);
        let mut folder = Self {
            path: path.into(),
            staging: Some(staging.map_err(|error| cannot_write(path, &error))?),
            replaced,
            unlisted: listed,
        };
        // The controller's log is there even if it stays empty.
        folder.append(&file_name(config, None), "")?;
        Ok(folder)
    }

    pub fn append(&mut self, name: &str, text: &str) -> Result<(), InputError> {
        let folder = self.staging.as_ref().map_or(&*self.path, TempDir::path);
        let length = append(&folder.join(name), text)
            .map_err(|error| cannot_write(&self.path.join(name), &error))?;
        self.unlisted.insert(name.into(), length);
        Ok(())
    }

    /// Puts the logs in their place, where they grow from then on.
    pub fn save(&mut self) -> Result<(), InputError> {
        self.try_save()
            .map_err(|error| cannot_write(&self.path, &error))
    }

    fn try_save(&mut self) -> io::Result<()> {
        if self.unlisted.is_empty() {
            return Ok(());
        }
        let mut lines = String::new();
        for (name, length) in std::mem::take(&mut self.unlisted) {
            lines += &format!("{length} {name}\n");
        }
        let Some(staging) = self.staging.take() else {
            return append(&self.path.join(LIST), &lines).map(drop);
        };
        append(&staging.path().join(LIST), &lines)?;
        // A node with nothing to say writes no log, and must not keep its old one.
        for name in &self.replaced {
            match fs::remove_file(self.path.join(name)) {
                Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error),
                _ => {}
            }
        }
        for entry in fs::read_dir(staging.path())? {
            let entry = entry?;
            fs::rename(entry.path(), self.path.join(entry.file_name()))?;
        }
        Ok(())
    }
}

/// Returns the file's new length.
fn append(path: &Path, text: &str) -> io::Result<u64> {
    let mut file = OpenOptions::new().create(true).append(true).open(path)?;
    file.write_all(text.as_bytes())?;
    Ok(file.metadata()?.len())
}

fn read_list(folder: &Path) -> Lengths {
    let text = fs::read_to_string(folder.join(LIST)).unwrap_or_default();
    let entry = |line: &str| {
        let (length, name) = line.split_once(' ')?;
        Some((name.to_owned(), length.parse().ok()?))
    };
    text.lines().filter_map(entry).collect()
}
