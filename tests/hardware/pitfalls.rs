//! What `info` says of preemption.

use crate::lab::{Cluster, cluster};

const BY_TIER: &str = "PreemptType=preempt/partition_prio";
const BY_QOS: &str = "PreemptType=preempt/qos";

/// The pitfalls of two partitions on one node. `low` and `high` are added to their lines.
fn pitfalls(release: &str, policy: [&str; 2], low: &str, high: &str) -> String {
    let conf = format!(
        "{}\nNodeName=n\nPartitionName=low Nodes=n {low}\nPartitionName=high Nodes=n {high}",
        policy.join(" ")
    );
    let reply = cluster(&conf).info_under(release);
    let cures = reply.err.matches("\n  cure: ").count();
    let info = reply.json();
    let names: Vec<&str> = info["pitfalls"]
        .as_array()
        .unwrap()
        .iter()
        .map(|found| found["name"].as_str().unwrap())
        .collect();
    assert_eq!(cures, names.len());
    names.join(" ")
}

#[test]
fn gang_scheduling_across_partitions_is_warned_of() {
    let gang = "PreemptMode=SUSPEND,GANG";
    assert_eq!(
        pitfalls("26.05", [BY_QOS, gang], "", ""),
        "equal_tiers_share_cores"
    );
    assert_eq!(
        pitfalls("26.05", [BY_QOS, gang], "", "PriorityTier=2"),
        "low_job_started_and_preempted"
    );
    assert_eq!(pitfalls("26.05", [BY_QOS, gang], "", "Nodes=\"\""), "");
    assert_eq!(pitfalls("26.05", [BY_TIER, gang], "", "PriorityTier=2"), "");
    assert_eq!(
        pitfalls("26.05", [BY_QOS, "PreemptMode=REQUEUE"], "", ""),
        ""
    );
}

#[test]
fn an_exempt_time_that_the_release_ignores_is_warned_of() {
    let exempt = |release, mode: &str| {
        pitfalls(
            release,
            [BY_TIER, &format!("PreemptMode={mode} PreemptExemptTime=10")],
            "",
            "PriorityTier=2",
        )
    };
    assert_eq!(
        exempt("22.05", "SUSPEND,GANG"),
        "suspension_ignores_exempt_time"
    );
    assert_eq!(exempt("26.05", "SUSPEND,GANG"), "");
    assert_eq!(exempt("26.05", "CANCEL,GANG"), "gang_ignores_exempt_time");
    assert_eq!(exempt("22.05", "CANCEL"), "");
}

#[test]
fn a_grace_time_that_slurm_ignores_is_warned_of() {
    let grace = |by, mode| pitfalls("26.05", [by, mode], "GraceTime=30", "PriorityTier=2");
    assert_eq!(
        grace(BY_TIER, "PreemptMode=SUSPEND,GANG"),
        "suspension_ignores_grace_time"
    );
    assert_eq!(
        grace(BY_TIER, "PreemptMode=REQUEUE,GANG"),
        "gang_ignores_grace_time"
    );
    assert_eq!(grace(BY_QOS, "PreemptMode=REQUEUE"), "grace_time_misplaced");
    assert_eq!(grace(BY_TIER, "PreemptMode=REQUEUE"), "");
}
