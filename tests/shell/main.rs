//! The shell of virtual time, dry runs, `why`, `diff` and the gallery, through the binary.

#[path = "../common/mod.rs"]
mod common;
mod diff;
mod dry_run;
mod gallery;
mod limits;
mod mpi;
mod parity;
mod pitfalls;
mod verdicts;
mod why;

use std::path::PathBuf;

use common::{Desk, Ran, dryrack, in_project, ran};
use serde_json::Value;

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

fn folder_with(files: &[(&str, &str)]) -> Desk {
    let desk = Desk::new();
    for (name, text) in files {
        desk.write(name, text);
    }
    desk
}

/// Two nodes of 16 CPUs, whose first job is 7001.
fn cluster() -> PathBuf {
    in_project("tests/clusters/lab-steps")
}

fn on_cluster(folder: &Desk, args: &[&str]) -> Ran {
    let mut command = dryrack();
    command.current_dir(folder.path()).args(args);
    ran(command.arg("--cluster").arg(cluster()))
}

/// `lines` begin on line 2 of `job.sh`.
fn dry_run(lines: &str, args: &[&str]) -> Ran {
    on_cluster(
        &folder_with(&[("job.sh", &format!("#!/bin/bash\n{lines}\n"))]),
        &[&["run", "job.sh"], args].concat(),
    )
}

/// What each entry of a timeline prints.
fn timeline(folder: &Desk, entries: &[(&str, &str)], args: &[&str]) -> Vec<String> {
    let entries: Vec<_> = entries
        .iter()
        .map(|(at, run)| serde_json::json!({ "at": at, "run": run }))
        .collect();
    folder.write("s.yaml", format!("timeline: {}", Value::from(entries)));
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
    for part in parts {
        assert!(text.contains(part), "`{part}` is not in:\n{text}");
    }
}
