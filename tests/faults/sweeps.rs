//! Sweeps of chaos, and shrinking.

use serde_json::Value;
use tempfile::TempDir;

use crate::{NEW, OLD, dryrack, in_project, text};

const EXAMPLE: &str = "examples/fault-chaos.yaml";

fn sweep(scenario: &str, more: &[&str]) -> Value {
    let output = dryrack([&["sweep", scenario, "--json"], more].concat());
    let report: Value =
        serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{}", text(&output)));
    assert_eq!(report["passed"], output.status.success());
    report
}

#[test]
fn chaos_breaks_no_invariant_and_every_kind_strikes() {
    for release in [OLD, NEW] {
        let report = sweep(
            &in_project(EXAMPLE),
            &["--seeds", "1..8", "--slurm", release],
        );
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
fn small_chaos(folder: &TempDir, more: &str) -> String {
    let path = folder.path().join("chaos.yaml");
    let chaos = "workload: {jobs: 60, arrival: {exponential: 20s}, mix: [{sbatch: -n2, steps: 2, runtime: 2m}]}\n\
                 chaos: {every: {exponential: 30s}, until: 20m, kinds: all}\n";
    std::fs::write(
        &path,
        format!(
            "{}    SelectType=select/cons_tres\n{chaos}{more}",
            crate::CLUSTER
        ),
    )
    .unwrap();
    path.display().to_string()
}

#[test]
fn shards_share_out_the_seeds_and_threads_change_nothing() {
    let folder = TempDir::new().unwrap();
    let scenario = small_chaos(&folder, "");
    let whole = sweep(&scenario, &["--seeds", "1..7", "--threads", "1"]);
    assert_eq!(
        whole,
        sweep(&scenario, &["--seeds", "1..7", "--threads", "3"])
    );
    let shards =
        ["1/2", "2/2"].map(|shard| sweep(&scenario, &["--seeds", "1..7", "--shard", shard]));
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
    let folder = TempDir::new().unwrap();
    let scenario = small_chaos(
        &folder,
        "timeline: [{at: 2h, expect: {log: completion process took, count: 0}}]",
    );
    let shrunk = folder.path().join("shrunk.yaml").display().to_string();
    let report = sweep(&scenario, &["--seeds", "1..2", "--shrunk", &shrunk]);
    let replay = report["failures"][0]["replay"].as_str().unwrap();
    assert_eq!(dryrack(replay.split(' ').skip(1)).status.code(), Some(1));
    let small = std::fs::read_to_string(&shrunk).unwrap();
    assert!(
        (1..=2).contains(&small.matches("fault:").count()) && !small.contains("chaos:"),
        "{small}"
    );
    assert!(report["shrunk"]["jobs"].as_u64() <= Some(3), "{small}");
    let output = dryrack(["run", &shrunk]);
    assert!(
        output.status.code() == Some(1) && text(&output).contains("completion process took"),
        "{}",
        text(&output)
    );
}

#[test]
fn bad_sweeps_are_refused_and_overwrite_nothing() {
    let folder = TempDir::new().unwrap();
    let scenario = small_chaos(&folder, "");
    let before = std::fs::read(&scenario).unwrap();
    for (more, complaint) in [
        (&["--seeds", "5..1"][..], "the lower seed must come first"),
        (
            &["--seeds", "0..18446744073709551615"],
            "more than 4 billion",
        ),
        (&["--seeds", "1..2", "--shard", "0/2"], "from 1 to N"),
        (
            &["--seeds", "1", "--shrunk", &scenario],
            "would overwrite the scenario",
        ),
    ] {
        let output = dryrack([&["sweep", &scenario], more].concat());
        assert!(
            output.status.code() == Some(2) && text(&output).contains(complaint),
            "{}",
            text(&output)
        );
    }
    assert_eq!(std::fs::read(&scenario).unwrap(), before);
}
