//! Entries, expectations and the keys of a scenario.

use serde_json::json;

use crate::{CLUSTER, Desk, run};

fn on_cluster(rest: &str) -> String {
    format!("{CLUSTER}{rest}")
}

#[test]
fn entries_go_in_file_order_and_before_timers() {
    let scenario = on_cluster(
        "timeline:
  - {at: 61s, expect: {run: squeue -h, prints: ''}}
  - {at: 0, run: sbatch -J first --wrap 'sleep 60'}
  - {at: 0, run: sbatch -J second --wrap 'sleep 60'}
  - {at: 1m, expect: {run: squeue -h -j 1 -o '%j %T', prints: first RUNNING}}",
    );
    run(&scenario, "").exits(0).says("2 of 2");
}

#[test]
fn a_failure_shows_wanted_against_got() {
    let scenario = "timeline:\n- at: 90\n  expect:\n    run: echo a; echo b >&2\n    prints: |\n      a\n      c\n";
    run(scenario, "")
        .exits(1)
        .says("at 1m30s, line 3: echo a; echo b >&2\n  wanted: a\n          c\n  got:    a\n          b\n");
    let failure = &run(scenario, "--json").exits(1).json()["failures"][0];
    assert_eq!(
        [&failure["kind"], &failure["wanted"], &failure["got"]],
        ["expectation", "a\nc", "a\nb"]
    );
}

#[test]
fn each_kind_of_expectation_can_hold_and_fail() {
    for (holds, fails) in [
        (
            "{run: echo 20.10, prints: 20.10}",
            "{run: echo 20.1, prints: 20.10}",
        ),
        ("{run: 'true', prints: }", "{run: echo x, prints: }"),
        (
            "{run: echo abc, contains: b}",
            "{run: echo abc, contains: d}",
        ),
        ("{run: 'true'}", "{run: 'false'}"),
        ("{run: exit 3, status: 3}", "{run: exit 4, status: 3}"),
        (
            "{run: sleep 5; echo x, prints: x}",
            "{run: sleep 5h, prints: ''}",
        ),
        ("{log: 'no such line', count: 0}", "{log: 'no such line'}"),
    ] {
        for (expect, status) in [(holds, 0), (fails, 1)] {
            run(
                &format!("until: 1h\ntimeline: [{{at: 0, expect: {expect}}}]"),
                "",
            )
            .exits(status);
        }
    }
}

#[test]
fn entries_repeat() {
    let jobs = |repeat: &str| {
        let entries = format!("timeline:\n- {{at: 1m, {repeat}, run: sbatch --wrap true}}");
        run(&on_cluster(&entries), "--json").exits(0).json()["jobs"]
            .as_u64()
            .unwrap()
    };
    assert_eq!(jobs("every: 1m, times: 3"), 3);
    assert_eq!(jobs("every: 1m, until: 10m"), 10);
    let polls = run(
        "until: 3m\ntimeline: [{at: 30s, every: 30s, run: date +%M}]",
        "--json",
    )
    .exits(0)
    .json();
    let changes: Vec<_> = polls["transcript"]
        .as_array()
        .unwrap()
        .iter()
        .map(|typed| &typed["output"])
        .collect();
    assert_eq!(changes, ["00\n", "01\n", "02\n", "03\n"]);
}

#[test]
fn a_repeated_expectation_keeps_its_first_failure() {
    let entries = "timeline:
  - {at: 150s, run: sbatch --wrap 'sleep 1h'}
  - {at: 0, every: 1m, times: 9, expect: {run: squeue -h -o %T, prints: ''}}";
    let outcome = run(&on_cluster(entries), "--json").exits(1).json();
    assert_eq!(outcome["failures"].as_array().unwrap().len(), 1);
    assert_eq!(outcome["failures"][0]["at"], 180.0);
}

#[test]
fn until_leaves_jobs_as_they_are() {
    let scenario = on_cluster(
        "until: 10m\ntimeline: [{at: 0, run: sbatch -N4 -n16 --array=1-5 --wrap 'sleep 7m'}]",
    );
    let outcome = run(&scenario, "--json").exits(0).json();
    assert_eq!(
        outcome["states"],
        json!({"PENDING": 3, "RUNNING": 1, "COMPLETED": 1})
    );
    assert_eq!(
        [
            &outcome["emulated_seconds"],
            &outcome["jobs"],
            &outcome["nodes"]
        ],
        [&json!(600.0), &json!(5), &json!(4)]
    );
}

#[test]
fn programs_last_and_exit_as_described() {
    let scenario = on_cluster(
        "start: 2030-03-01 09:00
programs: {solver: 01:30:00, check: {runtime: 5, exit: 3}, default: 7s}
timeline:
  - at: 0
    run: for program in ./solver check other; do sbatch --wrap $program; done
  - at: 2h
    expect: {run: 'sacct -nPX -o End,ExitCode', prints: WANTED}",
    );
    let ends = |first: &str| {
        format!("\"2030-03-01T{first}|0:0\\n2030-03-01T09:00:05|3:0\\n2030-03-01T09:00:07|0:0\"")
    };
    run(&scenario.replace("WANTED", &ends("10:30:00")), "").exits(0);
    run(
        &scenario.replace("WANTED", &ends("09:02:00")),
        "--program solver=2m",
    )
    .exits(0);
}

#[test]
fn flags_override_the_file_and_folders_are_relative_to_it() {
    let desk = Desk::with("tests/s.yaml", "slurm: 20.11\nseed: 4\ncluster: ../two");
    desk.write(
        "two/slurm.conf",
        "NodeName=a[1-2]\nPartitionName=p Nodes=ALL Default=YES\n",
    );
    desk.write(
        "three/slurm.conf",
        "NodeName=a[1-3]\nPartitionName=p Nodes=ALL Default=YES\n",
    );
    let facts = |flags: &str| {
        let outcome = desk
            .dryrack(&format!("run tests/s.yaml --json {flags}"))
            .exits(0)
            .json();
        json!([outcome["slurm"], outcome["seed"], outcome["nodes"]])
    };
    assert_eq!(facts(""), json!(["20.11.9", 4, 2]));
    assert_eq!(
        facts("--slurm 22.05.8 --seed 9 --cluster three"),
        json!(["22.05.8", 9, 3])
    );
}

#[test]
fn a_stuck_run_ends_and_says_why() {
    let entries = "timeline:\n- {at: 0, fault: {hung_extern: {nodes: n1}}}\n- {at: 0, run: sbatch -w n1 --wrap true}";
    let outcome = run(&on_cluster(entries), "--json").exits(0).json();
    assert!(
        !outcome["stuck"].as_array().unwrap().is_empty(),
        "{outcome}"
    );
    run(&on_cluster(entries), "").says("Nothing is left that could change these");
}

#[test]
fn a_scenario_is_the_same_however_it_was_saved() {
    let text = include_str!("data/slow-extern.yaml");
    let wanted = run(text, "").exits(0).out;
    let utf16 = format!("\u{FEFF}{text}")
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    let others = [
        format!("\u{FEFF}{}", text.replace('\n', "\r\n")),
        text.replace('\n', "  \n"),
        text.replace("\n        ", "\n\t\t")
            .replace("\n    ", "\n\t"),
        text.replace("\"18.08.6\"", "18.08.6")
            .replace("1553s", "00:25:53")
            .replace("at: 29m", "at: 1740"),
    ];
    for bytes in others.map(String::into_bytes).into_iter().chain([utf16]) {
        assert_eq!(
            Desk::with("s.yaml", bytes)
                .dryrack("run s.yaml")
                .exits(0)
                .out
                .replace("  \n", "\n"),
            wanted
        );
    }
}

#[test]
fn an_example_runs_by_name_anywhere() {
    Desk::new()
        .dryrack("run slow-extern")
        .exits(0)
        .says("PASSED");
    Desk::new()
        .dryrack("run slow-extrn")
        .exits(2)
        .says("did you mean `slow-extern`?");
}

#[test]
fn a_script_passes_if_its_job_completes() {
    let desk = Desk::with(
        "job.sh",
        "#!/bin/bash\n#SBATCH -t 10\nsrun ./solver \"$1\"\n",
    );
    let states = |flags: &str, status| {
        desk.dryrack(&format!("run job.sh --json {flags}"))
            .exits(status)
            .json()["states"]
            .take()
    };
    assert_eq!(states("-- input", 0), json!({"COMPLETED": 1}));
    assert_eq!(states("--program solver=5s:2", 1), json!({"FAILED": 1}));
    assert_eq!(
        states("--program solver=00:20:00", 1),
        json!({"TIMEOUT": 1})
    );
    assert_eq!(
        states("--program solver=20m --sbatch '-t 30'", 0),
        json!({"COMPLETED": 1})
    );
}
