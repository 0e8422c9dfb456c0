//! Generated load.

use itertools::Itertools;
use serde_json::{Value, json};

use crate::{CLUSTER, Desk, Row, number, run};

/// The outcome, and the table of jobs in order of id.
fn generate(rest: &str) -> (Value, Vec<Row>) {
    let desk = Desk::with("s.yaml", format!("{CLUSTER}{rest}"));
    let outcome = desk.dryrack("run s.yaml --json --csv c").exits(0).json();
    (
        outcome,
        desk.table("c")
            .into_iter()
            .sorted_by_key(|row| number(row, "job") as u32)
            .collect(),
    )
}

#[test]
fn the_statistics_are_those_worked_out_by_hand() {
    // Three jobs of 100 s that each take half of the cluster: the third waits for one of the others.
    let (outcome, jobs) =
        generate("workload: {jobs: 3, mix: [{sbatch: -N2 -n8, steps: 4, runtime: 100s}]}");
    let wait = number(&jobs[2], "wait_seconds");
    assert!((100.0..103.0).contains(&wait), "{wait}");
    let figure = |key: &str| outcome.pointer(key).unwrap().as_f64().unwrap();
    for (key, wanted) in [
        ("/steps", 12.0),
        ("/mean_wait_seconds", wait / 3.0),
        ("/wait_seconds/p50", 0.0),
        ("/wait_seconds/max", wait),
        ("/mean_bounded_slowdown", (3.0 + wait / 100.0) / 3.0),
        ("/utilisation", 150.0 / (wait + 100.0)),
        ("/jobs_per_hour", 3.0 * 3600.0 / (wait + 100.0)),
        ("/controller_messages/REQUEST_SUBMIT_BATCH_JOB", 3.0),
        ("/controller_messages/MESSAGE_EPILOG_COMPLETE", 6.0),
    ] {
        assert!(
            (figure(key) - wanted).abs() <= wanted * 0.01,
            "{key} is {}, not {wanted}",
            figure(key)
        );
    }
}

#[test]
fn every_task_gets_its_mask() {
    let workload = "workload: {jobs: 1, mix: [{sbatch: -N1 -n2 -c2, steps: 1, runtime: 1}]}";
    let desk = Desk::with("s.yaml", format!("{CLUSTER}{workload}"));
    desk.dryrack("run s.yaml --events e").exits(0);
    let launch = desk
        .events("e")
        .into_iter()
        .find(|it| it["event"] == "tasks_started" && it["step"] == "0")
        .unwrap();
    assert_eq!(
        launch["tasks"],
        json!([{"rank": 0, "cpus": "0-1"}, {"rank": 1, "cpus": "2-3"}])
    );
}

#[test]
fn jobs_fail_time_out_and_are_cancelled() {
    for steps in [0, 2] {
        for (kind, state, seconds) in [
            ("fails: 1", "FAILED", 600.0),
            ("cancels: 1, sbatch: -N2", "CANCELLED", 600.0),
            ("sbatch: -t 2", "TIMEOUT", 120.0),
            ("sbatch: --array=1-3", "COMPLETED", 600.0),
        ] {
            let (outcome, jobs) = generate(&format!(
                "workload: {{jobs: 2, mix: [{{steps: {steps}, runtime: 10m, {kind}}}]}}"
            ));
            assert_eq!(outcome["states"], json!({ state: outcome["jobs"] }));
            assert!(
                jobs.iter()
                    .all(|job| (seconds..=seconds + 30.0).contains(&number(job, "run_seconds"))),
                "{jobs:?}"
            );
        }
    }
}

#[test]
fn suspension_pauses_the_work() {
    for steps in [0, 3] {
        let (_, jobs) = generate(&format!(
            "workload: {{jobs: 1, mix: [{{steps: {steps}, runtime: 10m}}]}}
timeline: [{{at: 1m, run: scontrol suspend 1}}, {{at: 61m, run: scontrol resume 1}}]"
        ));
        assert!(
            (4195.0..4205.0).contains(&number(&jobs[0], "run_seconds")),
            "{jobs:?}"
        );
    }
}

#[test]
fn weights_users_bursts_and_the_daily_cycle_shape_the_load() {
    let (_, jobs) = generate(
        "start: 2030-01-01T06:00:00
workload:
  jobs: 1500
  arrival: {exponential: 5m}
  daily: {peak: 14h, ratio: 9}
  users: 5
  mix: [{weight: 3, sbatch: -J a, runtime: 1}, {sbatch: -J b, runtime: 1, user: ops}]",
    );
    let share = |is_meant: &dyn Fn(&Row) -> bool| {
        jobs.iter().filter(|job| is_meant(job)).count() as f64 / 1500.0
    };
    assert!((share(&|job| job["name"] == "a") - 0.75).abs() < 0.04);
    // The half of the day around the peak has 1/2 + amplitude/π of the jobs.
    let by_day = share(&|job| {
        (8.0..20.0).contains(&((number(job, "submit_seconds") / 3600.0 + 6.0) % 24.0))
    });
    assert!((by_day - 0.755).abs() < 0.04, "{by_day}");
    assert_eq!(
        jobs.iter()
            .map(|job| &job["user"])
            .sorted()
            .dedup()
            .join(" "),
        "ops user1 user2 user3 user4 user5"
    );

    let (_, jobs) = generate(
        "workload: {jobs: 6, arrival: 40s, bursts: {every: 1m, size: 3}, mix: [{runtime: 1}]}",
    );
    assert_eq!(
        jobs.iter()
            .map(|job| number(job, "submit_seconds"))
            .collect_vec(),
        [40.0, 60.0, 60.0, 60.0, 80.0, 120.0]
    );
}

#[test]
fn a_fault_does_not_reshuffle_the_workload() {
    let workload = "workload: {jobs: 40, arrival: {exponential: 1m}, users: 9, mix: [{runtime: {uniform: [1m, 9m]}}]}\n";
    let fault =
        "timeline: [{at: 0, fault: {slow_extern: {count: 2, delay: 5m, probability: 0.5}}}]";
    let draws = |text: &str| {
        let draw = |job: &Row| {
            (
                job["user"].clone(),
                job["submit_seconds"].clone(),
                number(job, "run_seconds").round(),
            )
        };
        generate(text).1.iter().map(draw).collect_vec()
    };
    assert_eq!(draws(workload), draws(&format!("{workload}{fault}")));
}

#[test]
fn refusals_are_reported_and_a_full_queue_is_waited_for() {
    let too_wide = format!("{CLUSTER}workload: {{jobs: 20, mix: [{{sbatch: -c9, runtime: 1}}]}}");
    run(&too_wide, "")
        .exits(1)
        .says("`sbatch -c9` failed")
        .says("refused every job");
    let (outcome, _) = generate("    MaxJobCount=5\nworkload: {jobs: 12, mix: [{runtime: 1m}]}");
    assert_eq!(outcome["states"], json!({"COMPLETED": 12}));
}
