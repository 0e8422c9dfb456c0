//! The job that took 26 minutes to finish.

use crate::{Desk, project_file, run};

const THREE_JOBS: &str = include_str!("data/slow-extern.yaml");

#[test]
fn the_story_holds_with_three_jobs() {
    run(THREE_JOBS, "")
        .exits(0)
        .says("PASSED: 7 of 7 expectations held");
}

#[test]
fn a_shorter_hang_fails_with_five_resends() {
    run(&THREE_JOBS.replace("1553s", "400s"), "").exits(1).says(
        "line 36: log lines with \"Resending TERMINATE_JOB request\"\n  wanted: 16\n  got:    5\n",
    );
}

#[test]
fn the_example_resends_every_three_minutes() {
    let desk = Desk::with("s.yaml", project_file("examples/slow-extern.yaml"));
    assert_eq!(
        desk.dryrack("run s.yaml --json --events e --logs logs")
            .exits(0)
            .json()["states"]["COMPLETED"],
        26
    );
    let resends = desk.events("e").into_iter().filter(|it| {
        it["event"] == "terminate_resent" && it["nodes"][0] == "nid00170" && it["job"] == 3
    });
    let since_end: Vec<f64> = resends
        .map(|event| event["time"].as_f64().unwrap().round() - 78.0)
        .collect();
    assert_eq!(
        since_end,
        [162.0, 342.0, 522.0, 702.0, 882.0, 1062.0, 1242.0, 1422.0]
    );
    let done = desk.read("logs/nid00170.log");
    assert!(
        done.lines()
            .any(|line| line.contains("T00:27:11") && line.ends_with(".extern] done with job")),
        "{done}"
    );
}

#[test]
fn under_another_select_type_the_extern_step_completes() {
    let plain = project_file("examples/slow-extern.yaml")
        .replace("=select/cray", "=select/cons_res")
        .replace(",other_cons_res", "");
    run(&plain, "")
        .exits(1)
        .says("got:    2_1.extern|COMPLETED|00:26:43")
        .says("\"StepID=4294967295 invalid\"\n  wanted: 2\n  got:    0\n");
}
