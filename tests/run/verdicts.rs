//! A run that did not do what was asked does not pass, in any of its reports.

use serde_json::json;

use crate::{CLUSTER, Desk, run};

/// After a minute, the controller refuses some of its jobs.
const PARTLY_REFUSED: &str =
    "workload: {jobs: 20, start: 1m, mix: [{runtime: 1}, {sbatch: -c9, runtime: 1}]}\n";

fn with_expectation(at: &str, lines: &str) -> Desk {
    let entry = format!("timeline: [{{at: {at}, expect: {{run: '{lines}'}}}}]");
    Desk::with("s.yaml", format!("{CLUSTER}{PARTLY_REFUSED}{entry}"))
}

#[test]
fn a_doubt_shows_in_every_report() {
    let desk = with_expectation("2m", "true");
    let ran = desk.dryrack("run s.yaml --junit j --report r").exits(3);
    assert!(ran.out.ends_with("INCONCLUSIVE: 1 of 1 expectation held\n"));
    ran.says("`sbatch -c9` failed")
        .says("help: change the workload");
    let xml = desk.read("j");
    let document = roxmltree::Document::parse(&xml).unwrap();
    assert_eq!(document.root_element().attribute("errors"), Some("1"));
    assert!(desk.read("r").contains(">inconclusive</span>"));

    for words in ["run s.yaml", "sweep s.yaml --seeds 1..2"] {
        let outcome = desk.dryrack(&format!("{words} --json")).exits(3).json();
        assert_eq!(outcome["verdict"], "INCONCLUSIVE");
        assert_eq!(outcome["passed"], false);
        assert_eq!(outcome["doubts"].as_array().unwrap().len(), 1);
    }
}

#[test]
fn only_a_failure_before_the_first_doubt_is_certain() {
    let early = with_expectation("0", "false");
    early.dryrack("sweep s.yaml --seeds 1").exits(1);
    let outcome = early.dryrack("run s.yaml --json").exits(1).json();
    assert_eq!(outcome["verdict"], "FAILED");

    let late = with_expectation("2m", "false");
    let outcome = late.dryrack("run s.yaml --json").exits(3).json();
    assert_eq!(outcome["failures"], json!([]));
    assert_eq!(outcome["possible_failures"][0]["kind"], "expectation");
}

#[test]
fn generated_steps_that_are_refused_give_no_verdict() {
    let workload = "workload: {jobs: 1, mix: [{steps: 1, srun: -n99, runtime: 1h}]}";
    run(&format!("{CLUSTER}{workload}"), "")
        .exits(3)
        .says("the srun of a generated job was refused");
}

#[test]
fn generated_jobs_with_options_that_are_not_emulated_give_no_verdict() {
    for options in ["sbatch: --spread-job", "steps: 1, srun: --spread-job"] {
        let workload = format!("workload: {{jobs: 2, mix: [{{runtime: 1, {options}}}]}}");
        run(&format!("{CLUSTER}{workload}"), "")
            .exits(3)
            .says("--spread-job is not emulated");
    }
}

#[test]
fn a_scenario_without_expectations_says_so() {
    let desk = Desk::with("s.yaml", "timeline: [{at: 0, run: 'false'}]");
    for words in ["run s.yaml", "sweep s.yaml --seeds 1"] {
        desk.dryrack(words).exits(0).says("has no expectations");
    }
    let checked = run("timeline: [{at: 0, expect: {run: 'true'}}]", "").exits(0);
    assert!(!checked.out.contains("no expectations"));
}
