//! `dryrack bind`, and the placement behind it.

mod command;
#[path = "../common/mod.rs"]
mod common;
mod properties;
mod recordings;

use std::path::{Path, PathBuf};

use assert_cmd::Command;
use serde_json::Value;

fn data(path: &str) -> PathBuf {
    common::in_project("tests/binding").join(path)
}

/// `dryrack bind` on one of the clusters beside this file, or on a folder.
fn bind(cluster: impl AsRef<Path>) -> Command {
    let mut command = Command::from_std(common::dryrack());
    command
        .arg("bind")
        .arg("--cluster")
        .arg(data("clusters").join(cluster));
    command
}

/// The answers of `--batch` to lines of JSON.
fn answers(cluster: impl AsRef<Path>, release: &str, lines: &str) -> Vec<Value> {
    let output = bind(cluster)
        .args(["--slurm", release, "--batch"])
        .write_stdin(lines)
        .output()
        .unwrap();
    let answers: Vec<Value> = String::from_utf8(output.stdout)
        .unwrap()
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect();
    let unanswered = lines.lines().nth(answers.len());
    assert_eq!(
        unanswered,
        None,
        "{release}: {}",
        String::from_utf8_lossy(&output.stderr)
    );
    answers
}

/// `node:cpus/gpus` for each rank.
fn placement(answer: &Value) -> String {
    let describe = |task: &Value| {
        let gpus = task["gpus"]
            .as_str()
            .map(|gpus| format!("/{gpus}"))
            .unwrap_or_default();
        format!(
            "{}:{}{gpus}",
            task["node"].as_str().unwrap(),
            task["cpus"].as_str().unwrap()
        )
    };
    match answer["tasks"].as_array() {
        Some(tasks) => tasks.iter().map(describe).collect::<Vec<_>>().join(" "),
        None => answer["error"].as_str().unwrap().into(),
    }
}
