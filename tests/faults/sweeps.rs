//! Sweeps of chaos, and shrinking.

use serde_json::Value;

use crate::common::{Desk, project_file};
use crate::story::CLUSTER;
use crate::{NEW, OLD};

/// Sweeps the desk's `chaos.yaml`.
fn sweep(desk: &Desk, options: &str) -> Value {
    let ran = desk.dryrack(&format!("sweep chaos.yaml --json {options}"));
    let report: Value = serde_json::from_str(&ran.out).unwrap_or_else(|_| panic!("{ran:?}"));
    assert_eq!(report["passed"], ran.status == Some(0));
    report
}

#[test]
fn chaos_breaks_no_invariant_and_every_kind_strikes() {
    let desk = Desk::with("chaos.yaml", project_file("examples/fault-chaos.yaml"));
    for release in [OLD, NEW] {
        let report = sweep(&desk, &format!("--seeds 1..8 --slurm {release}"));
        assert_eq!(report["failures"], serde_json::json!([]), "on {release}");
        let faults = report["faults"].as_object().unwrap();
        assert_eq!(faults.len(), 25);
        assert!(
            faults
                .values()
                .all(|tally| tally["struck"].as_u64() > Some(0)),
            "{report}"
        );
    }
}

#[test]
fn gpu_variables_inherited_from_another_node_break_no_invariant() {
    let story = crate::story()
        .conf("NodeName=z1 RealMemory=32000")
        .conf("PartitionName=mixed Nodes=n3,z1");
    story
        .job(0, "-p mixed -N2 --exclusive", "srun true")
        .prints(5, "sacct -n -P -X -o State", "COMPLETED")
        .holds();
}

/// A small cluster under chaos, with more lines.
fn small_chaos(more: &str) -> Desk {
    let chaos = "workload: {jobs: 60, arrival: {exponential: 20s}, mix: [{sbatch: -n2, steps: 2, runtime: 2m}]}\n\
                 chaos: {every: {exponential: 30s}, until: 20m, kinds: all}\n";
    Desk::with(
        "chaos.yaml",
        format!("{CLUSTER}    SelectType=select/cons_tres\n{chaos}{more}"),
    )
}

#[test]
fn shards_share_out_the_seeds_and_threads_change_nothing() {
    let desk = small_chaos("");
    let whole = sweep(&desk, "--seeds 1..7 --threads 1");
    assert_eq!(whole, sweep(&desk, "--seeds 1..7 --threads 3"));
    let shards = ["1/2", "2/2"].map(|shard| sweep(&desk, &format!("--seeds 1..7 --shard {shard}")));
    assert_eq!(
        shards.each_ref().map(|shard| shard["seeds"].as_u64()),
        [Some(4), Some(3)]
    );
    let injected = |report: &Value| -> u64 {
        report["faults"]
            .as_object()
            .unwrap()
            .values()
            .map(|tally| tally["injected"].as_u64().unwrap())
            .sum()
    };
    assert_eq!(shards.iter().map(injected).sum::<u64>(), injected(&whole));
}

#[test]
fn a_failure_shrinks_to_a_plain_scenario_that_still_fails() {
    let desk =
        small_chaos("timeline: [{at: 2h, expect: {log: completion process took, count: 0}}]");
    let report = sweep(&desk, "--seeds 1..2 --shrunk shrunk.yaml");
    let replay = report["failures"][0]["replay"].as_str().unwrap();
    let (_program, words) = replay.split_once(' ').unwrap();
    desk.dryrack(words).exits(1);
    let small = desk.read("shrunk.yaml");
    assert!(
        (1..=2).contains(&small.matches("fault:").count()) && !small.contains("chaos:"),
        "{small}"
    );
    assert!(report["shrunk"]["jobs"].as_u64() <= Some(3), "{small}");
    desk.dryrack("run shrunk.yaml")
        .exits(1)
        .says("completion process took");
}

#[test]
fn bad_sweeps_are_refused_and_overwrite_nothing() {
    let desk = small_chaos("");
    let before = desk.read("chaos.yaml");
    for (options, complaint) in [
        ("--seeds 5..1", "the lower seed must come first"),
        ("--seeds 0..18446744073709551615", "more than 4 billion"),
        ("--seeds 1..2 --shard 0/2", "from 1 to N"),
        ("--seeds 1 --shrunk chaos.yaml", "would replace the input"),
    ] {
        desk.dryrack(&format!("sweep chaos.yaml {options}"))
            .exits(2)
            .says(complaint);
    }
    assert_eq!(desk.read("chaos.yaml"), before);
}
