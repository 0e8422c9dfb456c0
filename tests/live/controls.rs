//! `up`, `env`, `down`, `clock`, `fault` and `why`.

use crate::common::{PROGRAM, ran};
use crate::lab::{Lab, printed, run};

/// A script in a shell that is under no cluster. Whatever it brings up goes down with it.
fn shell(lab: &Lab, script: &str) -> String {
    let script = format!(
        ". \"$LIB\"; trap 'for n in default other; do dryrack down --name $n; done' EXIT\n{script}"
    );
    ran(lab.command("bash").args(["-c", &script])).out
}

#[test]
fn clusters_stay_up_side_by_side_until_they_are_brought_down() {
    let output = shell(
        &Lab::new(),
        r#"dryrack up --cluster cluster 2>&1 5>&1 | grep -c 'dryrack env'
           dryrack up --cluster cluster --name other >/dev/null
           dryrack up --cluster cluster 2>&1 | grep -c 'is up already'
           eval "$(dryrack env)"
           sbatch -Q --wrap 'echo $$ >pid; exec sleep 1000'; until_true 30 test -s pid
           (eval "$(dryrack env --name other)"; squeue -h | wc -l); squeue -h | wc -l
           dryrack down; kill -0 $(<pid) || echo gone
           squeue 2>&1 | grep -c 'is not up'; dryrack down; echo $?
           dryrack up --cluster cluster >/dev/null; srun hostname"#,
    );
    assert_eq!(output, "1\n1\n0\n1\ngone\n1\n2\nn1\n");
}

#[test]
fn bad_input_to_up_is_reported_by_the_caller() {
    let lab = Lab::new();
    for (options, cause) in [
        (["--cluster", "nowhere"], "nowhere"),
        (["--name", "../x"], "cannot name"),
        (["--speed", "0"], "0.001"),
    ] {
        ran(lab.command(PROGRAM).arg("up").args(options))
            .exits(2)
            .says(cause);
    }
}

#[test]
fn a_jump_of_the_clock_waits_for_real_processes_to_die() {
    let output = run(
        r#"job=$(sbatch --parsable -t 60 -o /dev/null --wrap 'trap "" TERM; : >up; sleep 1000'); until_true 30 test -e up
           dryrack clock advance 2h >/dev/null; sacct -nP -j $job.batch -o ExitCode | tail -n1; sacct -nPX -o State; sinfo -h -o %T"#,
    );
    assert_eq!(output, "0:9\nTIMEOUT\nidle\n");
}

#[test]
fn speed_makes_a_time_limit_pass_quickly() {
    let script = "job=$(sbatch --parsable -t 10 --wrap 'sleep 1000'); await_end $job 60; sacct -nPX -o State";
    assert_eq!(
        printed(&mut Lab::new().exec(&["--speed", "1000"], script)),
        "TIMEOUT\n"
    );
}

#[test]
fn a_job_whose_node_goes_down_is_requeued_and_runs_again() {
    let output = run(
        r#"job=$(sbatch --parsable --wrap 'echo ${SLURM_RESTART_COUNT:-0} $(hostname) >>runs; [ $(hostname) = n2 ] || sleep 1000')
           until_true 30 test -s runs; dryrack fault node_down nodes=n1 >/dev/null; await_state $job PENDING
           dryrack clock advance 3m >/dev/null; await_end $job; cat runs; sacct -nPXD -o State"#,
    );
    assert_eq!(output, "0 n1\n1 n2\nNODE_FAIL\nCOMPLETED\n");
}

/// Slurm 22.05.8 and 26.05.3 both print this, if `squeue` is quick enough.
#[test]
fn a_slow_clock_shows_the_reason_that_a_requeued_job_keeps_until_the_next_pass() {
    let output = run(
        "job=$(sbatch --parsable --wrap false); await_state $job FAILED
         dryrack clock speed 0.001 >/dev/null; scontrol requeue $job; squeue -h -o '%T %r'",
    );
    assert_eq!(output, "PENDING NonZeroExitCode\n");
}

#[test]
fn a_background_workload_shares_the_cluster_with_real_jobs() {
    let lab = Lab::new();
    lab.write(
        "load.yaml",
        "version: 1\nworkload: {jobs: 5, mix: [{sbatch: -n1, runtime: 1h}]}\n",
    );
    let script = "five() { (($(squeue -h -t R | wc -l) == 5)); }; until_true 30 five; srun echo real
                  dryrack clock advance 2h >/dev/null; sacct -a -S now-1day -nPX -o State | uniq -c | xargs
                  grep -c 'sched: Allocate' logs/slurmctld.log";
    let options = [
        "--workload",
        "load.yaml",
        "--logs",
        "logs",
        "--events",
        "events.jsonl",
    ];
    assert_eq!(
        printed(&mut lab.exec(&options, script)),
        "real\n6 COMPLETED\n5\n"
    );
    assert!(lab.read("events.jsonl").lines().count() > 12);
}

#[test]
fn no_output_replaces_an_input_or_a_real_log() {
    let lab = Lab::new();
    lab.write("faults.yaml", "- node_down: {nodes: n1}\n");
    lab.write("job.sh", "#!/bin/sh\n");
    lab.write("logs/slurmctld.log", "a real one\n");
    for (option, output, kept) in [
        ("--events", "cluster/slurm.conf", "cluster/slurm.conf"),
        ("--events", "faults.yaml", "faults.yaml"),
        ("--events", "job.sh", "job.sh"),
        ("--logs", "logs", "logs/slurmctld.log"),
    ] {
        let before = lab.read(kept);
        let mut command = lab.command(PROGRAM);
        command.args(["exec", "--cluster", "cluster", "--faults", "faults.yaml"]);
        ran(command.args([option, output, "--", "sh", "job.sh"]))
            .exits(2)
            .says(output);
        assert_eq!(lab.read(kept), before);
    }
}

#[test]
fn a_file_of_faults_applies_from_the_start() {
    let lab = Lab::new();
    lab.write("faults.yaml", "- node_down: {nodes: n1}\n");
    assert_eq!(
        printed(&mut lab.exec(&["--faults", "faults.yaml"], "srun hostname")),
        "n2\n"
    );
}

#[test]
fn a_fault_holds_until_it_is_healed() {
    let output = run(
        r#"dryrack fault '{hung_extern: {nodes: n1}}' >/dev/null; dryrack fault | grep -c hung_extern
           job=$(sbatch --parsable --wrap true); await_state $job COMPLETING; dryrack why $job | grep -qi extern && echo explained
           dryrack fault heal hung_extern >/dev/null; await_end $job; dryrack fault --json
           dryrack fault hung_extrn 2>&1 | grep -c 'did you mean'; dryrack fault node_down nodes=n9 2>/dev/null; echo $?"#,
    );
    assert_eq!(output, "1\nexplained\n{\"active\":[],\"armed\":[]}\n1\n2\n");
}
