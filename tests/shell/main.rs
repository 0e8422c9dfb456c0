//! The shell of virtual time, dry runs, `why`, `diff` and the gallery, through the binary.

mod diff;
mod dry_run;
mod gallery;
mod limits;
mod parity;
mod why;

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

struct Ran {
    status: i32,
    out: String,
    err: String,
}

impl Ran {
    fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self {
            status: output.status.code().expect("it died of a signal"),
            out: text(output.stdout),
            err: text(output.stderr),
        }
    }

    fn json(&self) -> Value {
        serde_json::from_str(&self.out)
            .unwrap_or_else(|_| panic!("not JSON:\n{}{}", self.out, self.err))
    }
}

fn dryrack() -> Command {
    Command::new(env!("CARGO_BIN_EXE_dryrack"))
}

fn in_project(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

fn files_in(folder: &str, extension: &str) -> Vec<PathBuf> {
    let paths = in_project(folder)
        .read_dir()
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let mut paths: Vec<_> = paths
        .filter(|path| path.extension().is_some_and(|own| own == extension))
        .collect();
    paths.sort();
    paths
}

fn folder_with(files: &[(&str, &str)]) -> TempDir {
    let folder = TempDir::new().unwrap();
    files
        .iter()
        .for_each(|(name, text)| std::fs::write(folder.path().join(name), text).unwrap());
    folder
}

/// Two nodes of 16 CPUs, whose first job is 7001.
fn cluster() -> PathBuf {
    in_project("tests/clusters/lab-steps")
}

fn on_cluster(folder: &TempDir, args: &[&str]) -> Ran {
    Ran::of(
        dryrack()
            .current_dir(folder)
            .args(args)
            .arg("--cluster")
            .arg(cluster()),
    )
}

/// `lines` begin on line 2 of `job.sh`.
fn dry_run(lines: &str, args: &[&str]) -> Ran {
    on_cluster(
        &folder_with(&[("job.sh", &format!("#!/bin/bash\n{lines}\n"))]),
        &[&["run", "job.sh"], args].concat(),
    )
}

/// What each entry of a timeline prints.
fn timeline(folder: &TempDir, entries: &[(&str, &str)], args: &[&str]) -> Vec<String> {
    let entries: Vec<_> = entries
        .iter()
        .map(|(at, run)| serde_json::json!({ "at": at, "run": run }))
        .collect();
    std::fs::write(
        folder.path().join("s.yaml"),
        format!("timeline: {}", Value::from(entries)),
    )
    .unwrap();
    let result = on_cluster(folder, &[&["run", "s.yaml", "--json"], args].concat()).json();
    result["transcript"]
        .as_array()
        .unwrap()
        .iter()
        .map(|typed| typed["output"].as_str().unwrap().to_owned())
        .collect()
}

#[track_caller]
fn assert_has(text: &str, parts: &[&str]) {
    parts
        .iter()
        .for_each(|part| assert!(text.contains(part), "`{part}` is not in:\n{text}"));
}
