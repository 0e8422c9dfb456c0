//! The harness of every test binary: a folder to work in, the program, and what it printed.

// Each binary uses a part of it.
#![allow(dead_code)]

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

pub const PROGRAM: &str = env!("CARGO_BIN_EXE_dryrack");

/// The program, started in the project's folder.
pub fn dryrack() -> Command {
    let mut command = Command::new(PROGRAM);
    command.current_dir(in_project("")).env("NO_COLOR", "1");
    command
}

/// Runs a command to its end.
pub fn ran(command: &mut Command) -> Ran {
    command.output().unwrap().into()
}

/// A path in the folder of outside data beside the checkout. A test that calls this is marked
/// `#[ignore]`, and CI runs it where the folder exists.
#[track_caller]
pub fn in_shared(path: &str) -> PathBuf {
    let path = in_project("../shared").join(path);
    assert!(path.exists(), "{} is missing", path.display());
    path
}

pub fn in_project(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

pub fn project_file(path: &str) -> String {
    fs::read_to_string(in_project(path)).unwrap()
}

/// A folder to work in.
pub struct Desk(pub TempDir);

#[derive(Debug)]
pub struct Ran {
    pub status: Option<i32>,
    pub out: String,
    pub err: String,
}

pub type Row = BTreeMap<String, String>;

impl Desk {
    pub fn new() -> Self {
        Self(
            tempfile::Builder::new()
                .prefix("dryrack café ")
                .tempdir()
                .unwrap(),
        )
    }

    pub fn with(name: &str, content: impl AsRef<[u8]>) -> Self {
        let desk = Self::new();
        desk.write(name, content);
        desk
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        let path = self.0.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.0.path().join(name)).unwrap()
    }

    pub fn files(&self) -> Vec<String> {
        let names = fs::read_dir(self.0.path())
            .unwrap()
            .map(|entry| entry.unwrap().file_name().into_string().unwrap());
        itertools::sorted(names).collect()
    }

    pub fn events(&self, name: &str) -> Vec<Value> {
        self.read(name)
            .lines()
            .map(|line| serde_json::from_str(line).unwrap())
            .collect()
    }

    pub fn table(&self, name: &str) -> Vec<Row> {
        csv::Reader::from_reader(self.read(name).as_bytes())
            .deserialize()
            .map(Result::unwrap)
            .collect()
    }

    pub fn command(&self, words: &str) -> Command {
        let mut command = dryrack();
        command
            .args(shlex::split(words).unwrap())
            .current_dir(self.path());
        command
    }

    pub fn dryrack(&self, words: &str) -> Ran {
        self.command(words).output().unwrap().into()
    }
}

impl From<std::process::Output> for Ran {
    fn from(output: std::process::Output) -> Self {
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Self {
            status: output.status.code(),
            out: text(&output.stdout),
            err: text(&output.stderr),
        }
    }
}

impl Ran {
    #[track_caller]
    pub fn exits(self, status: i32) -> Self {
        assert_eq!(self.status, Some(status), "{}{}", self.err, self.out);
        self
    }

    #[track_caller]
    pub fn says(self, words: &str) -> Self {
        assert!(
            self.out.contains(words) || self.err.contains(words),
            "no {words:?} in:\n{}{}",
            self.err,
            self.out
        );
        self
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.out).unwrap()
    }
}
