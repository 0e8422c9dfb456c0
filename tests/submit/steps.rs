//! The timers of steps, and the faults that they meet.

use serde_json::json;

use crate::Story;

const RETRY: &str = "srun: Job 1 step creation temporarily disabled, retrying";
const STILL: &str = "srun: Job 1 step creation still disabled, retrying";
const BUSY: &str = "(Requested nodes are busy)";
const STEPS: &str = "sacct -n -P -j 1 -o JobID,State,Elapsed | tail -n +3";

#[test]
fn a_waiting_step_speaks_as_its_release_does() {
    for (release, said) in [
        ("18.08", format!("{RETRY}\nsrun: Step created for job 1")),
        (
            "22.05",
            format!("{RETRY} {BUSY}\n{STILL} {BUSY}\n{STILL} {BUSY}\nsrun: Step created for job 1"),
        ),
        (
            "26.05",
            format!("{RETRY} {BUSY}\n{STILL} {BUSY}\nsrun: Step created for StepId=1.1"),
        ),
    ] {
        Story::on(release)
            .run(
                0,
                "sbatch -n1 --wrap 'srun --exclusive sleep 300; sleep 60'",
            )
            .prints(5, "srun --jobid=1 -n1 --exclusive true", &said)
            .check();
    }
}

#[test]
fn immediate_gives_up_in_time_and_leaves_nothing_waiting() {
    let refused = "srun: error: Unable to create step for job 1: Requested nodes are busy";
    Story::on("26.05")
        .run(0, "sbatch -n1 --wrap 'srun sleep 100; sleep 60'")
        .prints(
            5,
            "srun --jobid=1 --immediate=30 true; squeue -h -o %M",
            &format!("{refused}\n0:35"),
        )
        .prints(40, "scontrol show step 1 | grep -c PENDING", "0")
        .prints(
            80,
            "srun -Q --jobid=1 --immediate=30 true; squeue -h -o %M",
            "1:40",
        )
        .check();
}

#[test]
fn a_farm_of_steps_keeps_every_cpu_busy() {
    Story::on("26.05")
        .run(0, "sbatch -N2 -n8 --wrap 'for i in $(seq 64); do srun -N1 -n1 --exact sleep 10 & done; wait'")
        .prints(200, "sacct -n -P -X -o State,Elapsed", "COMPLETED|00:01:20")
        .check();
}

#[test]
fn a_killed_srun_takes_its_step_and_its_own_job_with_it() {
    Story::on("26.05")
        .run(0, "srun sleep 100 & one=$!; sleep 10; kill -KILL $one")
        .run(1, "srun --hold true & two=$!; sleep 10; kill -KILL $two")
        .prints(20, "squeue -h; squeue -h -s; sinfo -h -o %T", "idle")
        .check();
}

#[test]
fn a_step_is_ended_at_the_first_tick_past_its_own_limit() {
    Story::on("22.05")
        .run(10, "sbatch --wrap 'srun -t 1 sleep 500; srun sleep 5'")
        .prints(200, STEPS, "1.0|TIMEOUT|00:01:20\n1.1|COMPLETED|00:00:05")
        .check();
}

#[test]
fn a_step_that_lingers_fails_the_next_only_on_early_20_11() {
    for (release, state) in [
        ("20.02.7", "COMPLETED"),
        ("20.11.7", "FAILED"),
        ("20.11.8", "COMPLETED"),
    ] {
        Story::on(release)
            .at(0, "fault", json!({"lingering_step": {"delay": "1s"}}))
            .run(0, "sbatch -N2 --mem-per-cpu=100 --wrap 'srun -w n1,n2 sleep 1; srun -w n1,n2 sleep 1'")
            .prints(30, "sacct -n -P -X -o State", state)
            .check();
    }
}

#[test]
fn no_step_starts_while_the_job_is_configuring() {
    Story::on("26.05")
        .with("PrologSlurmctld=/etc/slurm/prolog")
        .at(
            0,
            "fault",
            json!({"slow_controller_prolog": {"delay": "40s"}}),
        )
        .run(0, "sbatch --wrap 'sleep 100'")
        .prints(
            5,
            "squeue -h -o %T; srun --jobid=1 true; squeue -h -o %T",
            "CONFIGURING\nRUNNING",
        )
        .check();
}

#[test]
fn salloc_opens_its_shell_with_the_sites_default_command() {
    Story::on("20.02")
        .with("SallocDefaultCommand=\"srun -n1 --mem-per-cpu=0 sleep 30\"")
        .run(0, "salloc -n2")
        .prints(10, "squeue -h -s -o '%i %j'", "1.0 sleep")
        .prints(40, "sacct -n -P -X -o State,Elapsed", "COMPLETED|00:00:30")
        .check();
}

#[test]
fn with_no_kill_the_other_tasks_outlive_a_node() {
    let script = r#"srun -k -l sh -c "sleep 60; echo done"; echo "exit $?""#;
    let said = "srun: error: Node failure on n2\nsrun: error: n2: task 1: Killed\n0: done\nsrun: Force Terminated StepId=1.0\nexit 1";
    Story::on("26.05")
        .run(0, &format!("sbatch -N2 --no-kill -o out --wrap '{script}'"))
        .run(10, "scontrol update NodeName=n2 State=DOWN Reason=lost")
        .prints(100, "cat out", said)
        .check();
}
