//! A run that meets a setting that is not emulated gets no verdict, and one that does not meet it does.

use serde_json::json;

use crate::common::Desk;
use crate::lab::{Cluster, SMALL, cluster, setting};

const JOB: &str = "sbatch --wrap 'sleep 60'";
const WHOLE: &str = "sbatch -N2 --exclusive --wrap 'sleep 60'";
const STEP: &str = "sbatch --wrap 'srun sleep 1'";

/// Whether the commands meet a gap that the lines add to a small cluster.
#[track_caller]
fn meets(lines: &str, commands: &str) -> bool {
    meets_on(&cluster(&format!("{SMALL}{lines}\n")), commands)
}

#[track_caller]
fn meets_on(lab: &Desk, commands: &str) -> bool {
    let timeline = json!([{"at": "0s", "run": format!("{commands}; true")}]);
    lab.write(
        "s.yaml",
        json!({"version": 1, "cluster": ".", "timeline": timeline}).to_string(),
    );
    let reply = lab.dryrack("run s.yaml --slurm 26.05");
    if reply.status == Some(0) {
        return false;
    }
    reply.exits(3).says("is not emulated, and this run met it");
    true
}

#[test]
fn each_gap_is_met_only_by_a_run_in_which_it_can_matter() {
    let queue = format!("{WHOLE}; {WHOLE}; {WHOLE}");
    let rivals = format!("{WHOLE}; {WHOLE}; sudo -u bob {WHOLE}");
    let long_script = format!("sbatch --wrap 'true {}'", "x".repeat(200));
    for (lines, spared, met) in [
        ("JobSubmitPlugins=lua", "sinfo", JOB),
        (
            "JobSubmitPlugins=require_timelimit",
            "sbatch -t5 --wrap true",
            JOB,
        ),
        ("PriorityWeightFairshare=1000", &queue, &rivals),
        (
            "SchedulerParameters=bf_busy_nodes",
            &format!("{JOB}; {JOB}"),
            &queue,
        ),
        ("SchedulerParameters=max_script_size=150", JOB, &long_script),
        (
            "SchedulerParameters=max_array_tasks=3",
            "sbatch -a1-3 --wrap true",
            "sbatch -a1-4 --wrap true",
        ),
        ("TopologyPlugin=topology/tree", JOB, WHOLE),
        ("MpiDefault=pmi2", "srun --mpi=none true", STEP),
        ("SrunProlog=/site/greet", JOB, STEP),
        ("RequeueExit=3", JOB, "sbatch --wrap 'exit 3'"),
        ("LaunchParameters=test_exec", STEP, "srun false"),
        (
            "PropagateResourceLimitsExcept=NOFILE",
            JOB,
            "sbatch --wrap 'ulimit -n 100'",
        ),
        (
            "PartitionName=q Nodes=n1 ReqResv=YES",
            JOB,
            "sbatch -p q --wrap true",
        ),
        (
            "PartitionName=DEFAULT ReqResv=YES\nPartitionName=q Nodes=n1\nPartitionName=r Nodes=n1",
            JOB,
            "sbatch -p p,r --wrap true",
        ),
        (
            "NodeName=c State=CLOUD Weight=9",
            JOB,
            "sbatch -w c --wrap true",
        ),
    ] {
        assert!(!meets(lines, spared), "{lines}: {spared}");
        assert!(meets(lines, met), "{lines}: {met}");
    }
}

#[test]
fn a_setting_that_does_nothing_on_its_cluster_is_no_gap() {
    let rivals = format!("{WHOLE}; {WHOLE}; sudo -u bob {WHOLE}");
    for lines in [
        "PriorityType=priority/basic PriorityWeightFairshare=1000",
        "SchedulerType=sched/builtin SchedulerParameters=bf_busy_nodes",
        "TopologyPlugin=topology/tree\nTopologyPlugin=topology/flat",
        "MpiDefault=none SuspendTime=INFINITE ResumeTimeout=600",
    ] {
        assert!(!meets(lines, &rivals), "{lines}");
    }
}

#[test]
fn a_hook_is_assumed_to_succeed_unless_it_is_in_the_folder() {
    for (hook, file) in [
        ("/etc/slurm/check", "check"),
        ("/etc/slurm/prolog.d/*", "prolog.d/10-check"),
    ] {
        let lab = cluster(&format!("Prolog={hook}\n{SMALL}"));
        assert_eq!(
            setting(&lab.info().json(), "Prolog")["treatment"],
            "assumed"
        );
        assert!(!meets_on(&lab, JOB));
        lab.write(file, "#!/bin/sh\nexit 1\n");
        assert_eq!(
            setting(&lab.info().json(), "Prolog")["met_by"],
            "a job that starts"
        );
        assert!(meets_on(&lab, JOB));
    }
}

#[test]
fn a_partition_s_qos_that_the_folder_does_not_define_is_a_gap() {
    let lab = cluster(&format!(
        "ClusterName=site\nAccountingStorageType=accounting_storage/slurmdbd\n{SMALL}PartitionName=q Nodes=n1 QOS=short\n"
    ));
    assert!(meets_on(&lab, "sbatch -p q --wrap true"));
    lab.write("sacctmgr.txt", "add qos short");
    assert!(!meets_on(&lab, "sbatch -p q --wrap true"));
}
