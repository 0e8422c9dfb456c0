//! Scripts that were recorded on real Slurm print the same under `dryrack exec`.
//!
//! One test runs each script on the newest release that it was recorded on, and another on all its older ones.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use crate::common::{PROGRAM, in_project, ran};
use crate::lab::Lab;

/// Transcripts mostly wait.
const AT_A_TIME: usize = 10;

fn entries(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).unwrap();
    itertools::sorted(entries.map(|entry| entry.unwrap().path())).collect()
}

/// The recordings of each transcript, from the oldest release to the newest.
fn recordings() -> Vec<Vec<PathBuf>> {
    let mut transcripts = Vec::new();
    for folder in entries(&in_project("tests/conformance/transcripts")) {
        if folder.is_dir() {
            let mut releases = entries(&folder);
            releases.retain(|path| path.extension().is_some_and(|ending| ending == "txt"));
            assert!(!releases.is_empty(), "{folder:?} has no recording");
            transcripts.push(releases);
        }
    }
    transcripts
}

fn mismatch(recording: &Path) -> Option<String> {
    let script = recording.with_file_name("run.sh");
    let text = fs::read_to_string(&script).unwrap();
    let second_line = text.lines().nth(1).unwrap();
    let cluster = second_line.strip_prefix("# cluster:").unwrap().trim();
    // A transcript starts in an empty folder, so neither its output nor its cluster's folder goes there.
    let lab = Lab::empty();
    let aside = Lab::empty();
    let errors = ran(lab
        .command(PROGRAM)
        .env("XDG_RUNTIME_DIR", aside.path(""))
        .stdout(File::create(aside.path("printed")).unwrap())
        .args(["exec", "--cluster"])
        .arg(in_project("tests/clusters").join(cluster))
        .arg("--slurm")
        .arg(recording.file_stem().unwrap())
        .args(["--", "timeout", "150", "bash"])
        .arg(script))
    .err;
    let diff = ran(aside
        .command("diff")
        .arg("-u")
        .arg(recording)
        .arg("printed"));
    (diff.status != Some(0)).then(|| diff.out + &diff.err + &errors)
}

fn check(recordings: Vec<PathBuf>) {
    assert!(!recordings.is_empty());
    let queue = Mutex::new(recordings);
    let next = || queue.lock().unwrap().pop();
    let mismatches = Mutex::new(Vec::new());
    std::thread::scope(|scope| {
        for _ in 0..AT_A_TIME {
            scope.spawn(|| {
                while let Some(recording) = next() {
                    if let Some(found) = mismatch(&recording) {
                        mismatches.lock().unwrap().push(found);
                    }
                }
            });
        }
    });
    let mismatches = mismatches.into_inner().unwrap();
    assert!(mismatches.is_empty(), "{}", mismatches.join("\n"));
}

#[test]
fn transcripts_print_what_real_slurm_did() {
    let newest = |mut releases: Vec<PathBuf>| releases.pop();
    check(recordings().into_iter().filter_map(newest).collect());
}

#[test]
#[ignore = "needs a few more minutes"]
fn transcripts_print_what_older_releases_did() {
    let older = |releases: Vec<PathBuf>| releases.into_iter().rev().skip(1);
    check(recordings().into_iter().flat_map(older).collect());
}
