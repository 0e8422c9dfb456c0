//! `why` in a timeline, and at the end of a stuck run.

use super::*;

fn why(setup: &str, question: &str) -> String {
    timeline(
        &folder_with(&[]),
        &[("0s", setup), ("1m", question), ("2m", "scancel --me")],
        &[],
    )
    .remove(1)
}

#[test]
fn a_waiting_step_names_its_holder_and_a_cure() {
    let answer = why(
        "sbatch -n2 --wrap 'srun -n1 sleep 1h & sleep 1; srun hostname'",
        "why 7001.1; why 7001.0",
    );
    let parts = [
        "`srun hostname` has waited 59s for CPUs",
        "holder  step 7001.0 (sleep)",
        "add --overlap to the srun of 7001.0",
        "step 7001.0 has run for 1m",
    ];
    assert_has(&answer, &parts);
}

#[test]
fn a_pending_job_names_who_is_in_its_way() {
    let setup = "scontrol update node=n2 state=drain reason=fan
        sbatch -J big --exclusive -t 10 --wrap 'sleep 1h'
        sbatch -J next -n4 --wrap true
        sbatch -J last --wrap true
        sbatch -J after -d afterok:7001 --wrap true
        sbatch -J held -H --wrap true";
    assert_has(
        &why(setup, "why 7002"),
        &[
            "job 7002 (next) has been PENDING",
            "holder  job 7001 (big)",
            "holds 16 CPUs",
            "n2: drained (fan)",
        ],
    );
    assert_has(
        &why(setup, "why 7004; why 7005"),
        &[
            "depends on afterok:7001",
            "job 7001 (big) is RUNNING",
            "held until `scontrol release`",
        ],
    );
    assert_has(
        &why(setup, "why n2; why 9; why x"),
        &[
            "node n2 is drained (fan)",
            "there is no job 9",
            "`x` is not a job",
        ],
    );
}

#[test]
fn a_suspended_job_names_the_one_that_has_its_cores() {
    let scenario = "
cluster:
  conf: |
    SelectType=select/cons_tres
    SelectTypeParameters=CR_Core
    PreemptType=preempt/partition_prio
    PreemptMode=SUSPEND,GANG
    NodeName=n1 CPUs=2
    PartitionName=low Nodes=n1 Default=YES OverSubscribe=FORCE:1 PriorityTier=1
    PartitionName=high Nodes=n1 OverSubscribe=FORCE:1 PriorityTier=2
timeline:
  - {at: 0s, run: sbatch -n2 --wrap 'sleep 600'}
  - {at: 10s, run: sbatch -J urgent -p high -n2 --wrap 'sleep 100'}
  - {at: 1m, run: why 1}";
    let ran = common::ran(
        dryrack()
            .current_dir(folder_with(&[("s.yaml", scenario)]).path())
            .args(["run", "s.yaml"]),
    );
    assert_has(
        &ran.out,
        &[
            "suspended by gang scheduling",
            "PriorityTier=2",
            "job 2 (urgent) in partition high",
        ],
    );
}

#[test]
fn a_stuck_run_explains_its_completing_node() {
    let scenario = "
timeline:
  - {at: 0s, fault: {hung_extern: {nodes: n1}}}
  - {at: 0s, run: sbatch -w n1 --wrap 'sleep 5'}
  - {at: 1m, run: sbatch -w n1 --wrap true}";
    let ran = on_cluster(&folder_with(&[("s.yaml", scenario)]), &["run", "s.yaml"]);
    assert_has(
        &ran.out,
        &[
            "job 7001 (wrap) has been COMPLETING",
            "step 7001.extern, which has not reported",
            "job 7002 (wrap) has been PENDING",
            "n1: COMPLETING",
        ],
    );
}

#[test]
fn a_script_that_never_ends_is_explained() {
    let ran = dry_run("srun sleep infinity", &[]);
    assert_eq!(ran.status, Some(1));
    assert_has(
        &ran.out,
        &["stays RUNNING", "7001.0", "it has no time limit"],
    );
}
