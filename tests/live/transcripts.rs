//! Scripts that were recorded on real Slurm print the same under `dryrack exec`.
//!
//! Each runs on one of its releases, taken in turn so that all are covered. `DRYRACK_ALL_RELEASES=1` runs them on all.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use crate::lab::{DRYRACK, Lab, repository};

/// Transcripts mostly wait.
const AT_A_TIME: usize = 10;

fn entries(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> = fs::read_dir(folder)
        .into_iter()
        .flatten()
        .map(|entry| entry.unwrap().path())
        .collect();
    paths.sort();
    paths
}

fn recordings() -> Vec<PathBuf> {
    let all_releases = std::env::var_os("DRYRACK_ALL_RELEASES").is_some();
    let mut chosen = Vec::new();
    for (turn, transcript) in entries(&repository("tests/conformance/transcripts"))
        .iter()
        .enumerate()
    {
        let mut releases = entries(transcript);
        releases.retain(|path| path.extension().is_some_and(|extension| extension == "txt"));
        let count = releases.len();
        chosen.extend(
            (0..)
                .zip(releases)
                .filter(|(place, _)| all_releases || *place == turn % count)
                .map(|it| it.1),
        );
    }
    chosen
}

fn mismatch(recording: &Path) -> Option<String> {
    let script = recording.with_file_name("run.sh");
    let text = fs::read_to_string(&script).unwrap();
    let cluster = text
        .lines()
        .nth(1)
        .and_then(|line| line.strip_prefix("# cluster:"))
        .expect("a cluster's name");
    let (lab, log) = (Lab::new(), Lab::new());
    fs::remove_dir_all(lab.path("cluster")).unwrap();
    let mut command = lab.command(DRYRACK);
    command
        .env_remove("XDG_RUNTIME_DIR")
        .stdout(File::create(log.path("printed")).unwrap());
    command
        .args(["exec", "--cluster"])
        .arg(repository("tests/clusters").join(cluster.trim()));
    command.arg("--slurm").arg(recording.file_stem().unwrap());
    let errors = command
        .args(["--", "timeout", "150", "bash"])
        .arg(script)
        .output()
        .unwrap()
        .stderr;
    let diff = log
        .command("diff")
        .arg("-u")
        .arg(recording)
        .arg("printed")
        .output()
        .unwrap();
    (!diff.status.success()).then(|| crate::lab::text(&[diff.stdout, errors].concat()))
}

#[test]
fn transcripts_print_what_real_slurm_did() {
    let (queue, mismatches) = (Mutex::new(recordings()), Mutex::new(Vec::new()));
    assert!(!queue.lock().unwrap().is_empty());
    let next = || queue.lock().unwrap().pop();
    std::thread::scope(|scope| {
        for _ in 0..AT_A_TIME {
            scope.spawn(|| {
                for found in std::iter::from_fn(next).filter_map(|recording| mismatch(&recording)) {
                    mismatches.lock().unwrap().push(found);
                }
            });
        }
    });
    let mismatches = mismatches.into_inner().unwrap();
    assert!(mismatches.is_empty(), "{}", mismatches.join("\n"));
}
