//! `dryrack run` and `dryrack replay`, as a user meets them.

mod bad_input;
mod formats;
mod outputs;
mod replay;
mod slow_extern;
mod timeline;
mod workload;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

/// Four nodes of four cores, on which jobs start at once.
const CLUSTER: &str = "\
cluster:
  conf: |
    SelectType=select/cons_tres
    SelectTypeParameters=CR_Core
    TaskPlugin=task/affinity
    PrologFlags=Contain
    SchedulerParameters=batch_sched_delay=0
    NodeName=n[1-4] Sockets=1 CoresPerSocket=4 ThreadsPerCore=1 RealMemory=8000
    PartitionName=all Nodes=ALL Default=YES
";

fn in_project(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

fn project_file(path: &str) -> String {
    fs::read_to_string(in_project(path)).unwrap()
}

/// A folder to work in.
struct Desk(TempDir);

#[derive(Debug)]
struct Ran {
    status: Option<i32>,
    out: String,
    err: String,
}

type Row = BTreeMap<String, String>;

impl Desk {
    fn new() -> Self {
        Self(
            tempfile::Builder::new()
                .prefix("dryrack café ")
                .tempdir()
                .unwrap(),
        )
    }

    fn with(name: &str, content: impl AsRef<[u8]>) -> Self {
        let desk = Self::new();
        desk.write(name, content);
        desk
    }

    fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        let path = self.0.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.0.path().join(name)).unwrap()
    }

    fn files(&self) -> Vec<String> {
        let names = fs::read_dir(self.0.path())
            .unwrap()
            .map(|entry| entry.unwrap().file_name().into_string().unwrap());
        itertools::sorted(names).collect()
    }

    fn events(&self, name: &str) -> Vec<Value> {
        self.read(name)
            .lines()
            .map(|line| serde_json::from_str(line).unwrap())
            .collect()
    }

    fn table(&self, name: &str) -> Vec<Row> {
        csv::Reader::from_reader(self.read(name).as_bytes())
            .deserialize()
            .map(Result::unwrap)
            .collect()
    }

    fn command(&self, words: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_dryrack"));
        command
            .args(shlex::split(words).unwrap())
            .current_dir(self.0.path())
            .env("NO_COLOR", "1");
        command
    }

    fn dryrack(&self, words: &str) -> Ran {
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
    fn exits(self, status: i32) -> Self {
        assert_eq!(self.status, Some(status), "{}{}", self.err, self.out);
        self
    }

    #[track_caller]
    fn says(self, words: &str) -> Self {
        assert!(
            self.out.contains(words) || self.err.contains(words),
            "no {words:?} in:\n{}{}",
            self.err,
            self.out
        );
        self
    }

    fn json(&self) -> Value {
        serde_json::from_str(&self.out).unwrap()
    }
}

fn run(scenario: &str, flags: &str) -> Ran {
    Desk::with("s.yaml", scenario).dryrack(&format!("run s.yaml {flags}"))
}

fn number(row: &Row, column: &str) -> f64 {
    row[column].parse().unwrap()
}
