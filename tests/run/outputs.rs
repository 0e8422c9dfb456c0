//! The files that a run writes.

use std::io::Read;
use std::process::Stdio;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use crate::{CLUSTER, Desk, Ran, run};

const SAMPLE: &str = include_str!("data/format-1.yaml");

#[test]
fn equal_runs_write_identical_files() {
    let desk = Desk::with("s.yaml", SAMPLE);
    let written = |seed: u32| {
        let flags = "--events e --csv c --junit j --report r --logs l";
        let printed = desk
            .dryrack(&format!("run s.yaml --json --seed {seed} {flags}"))
            .exits(0)
            .out;
        (
            ["e", "c", "j", "r", "l/slurmctld.log"].map(|name| desk.read(name)),
            printed,
        )
    };
    let first = written(1);
    assert!(first.0[0].lines().count() > 100);
    assert!(first == written(1));
    assert!(first.0[1] != written(2).0[1]);
}

#[test]
fn names_stay_text_in_a_spreadsheet_and_in_xml() {
    let entries = r#"timeline:
  - {at: 0, run: "sbatch -J '=1+1,\"x\"' --wrap 'exit 3'"}
  - {at: 1, expect: {run: "echo '<b>&\e'", prints: "]]>"}}"#;
    let desk = Desk::with("s.yaml", format!("{CLUSTER}{entries}"));
    desk.dryrack("run s.yaml --csv c --junit j").exits(1);
    let row = &desk.table("c")[0];
    assert_eq!(
        [&row["name"], &row["state"], &row["exit_code"]],
        ["'=1+1,\"x\"", "FAILED", "3"]
    );
    let xml = desk.read("j");
    let document = roxmltree::Document::parse(&xml).unwrap();
    let failures: Vec<_> = document
        .descendants()
        .filter(|node| node.has_tag_name("failure"))
        .collect();
    assert_eq!(
        (document.root_element().attribute("tests"), failures.len()),
        (Some("3"), 1)
    );
    assert!(
        failures[0]
            .text()
            .unwrap()
            .contains("wanted: ]]>\n  got:    <b>&"),
        "{xml}"
    );
}

#[test]
fn a_slip_replaces_nothing() {
    let desk = Desk::with("s.yaml", SAMPLE);
    desk.write("old", "kept");
    desk.dryrack("run s.yaml --events ./s.yaml")
        .exits(2)
        .says("would replace the input");
    desk.dryrack("run s.yaml --events new --csv ./new")
        .exits(2)
        .says("would replace another output");
    desk.dryrack("run s.yaml --events old --junit no/such/folder")
        .exits(2)
        .says("cannot write");
    desk.write(
        "loop.yaml",
        "timeline: [{at: 1, run: 'while true; do :; done'}]",
    );
    desk.dryrack("run loop.yaml --events old").exits(2);
    assert_eq!(
        (desk.read("s.yaml"), desk.read("old")),
        (SAMPLE.into(), "kept".into())
    );
    assert_eq!(desk.files(), ["loop.yaml", "old", "s.yaml"]);
}

#[test]
fn a_full_disk_is_an_error() {
    for flag in ["--events", "--csv", "--junit", "--report"] {
        run(SAMPLE, &format!("{flag} /dev/full"))
            .exits(2)
            .says("No space left");
    }
}

#[test]
fn a_closed_pipe_ends_quietly_and_keeps_the_verdict() {
    let desk = Desk::with("s.yaml", "timeline: [{at: 0, expect: {run: 'false'}}]");
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    assert_eq!(
        Ran::from(desk.command("run s.yaml").stdout(writer).output().unwrap())
            .exits(1)
            .err,
        ""
    );
}

#[test]
fn ctrl_c_leaves_a_summary_and_whole_files() {
    let endless = "workload: {jobs: 50000000, arrival: 1m, mix: [{runtime: 1m}]}";
    let desk = Desk::with("s.yaml", format!("{CLUSTER}{endless}"));
    let mut command = desk.command("run s.yaml --json --events e --csv /dev/stderr");
    let mut child = command
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    // Rows come only once the run is under way.
    child
        .stderr
        .as_mut()
        .unwrap()
        .read_exact(&mut [0; 2000])
        .unwrap();
    kill(
        Pid::from_raw(child.id().try_into().unwrap()),
        Signal::SIGINT,
    )
    .unwrap();
    let outcome = Ran::from(child.wait_with_output().unwrap())
        .exits(130)
        .json();
    assert_eq!([&outcome["interrupted"], &outcome["passed"]], [true, false]);
    assert_eq!(
        outcome["jobs"],
        desk.events("e")
            .iter()
            .filter(|event| event["event"] == "job_submitted")
            .count()
    );
    assert_eq!(desk.files(), ["e", "s.yaml"]);
}
