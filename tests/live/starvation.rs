//! Results do not depend on how soon each of dryrack's processes gets a CPU.
//!
//! These tests stop a process with SIGSTOP, which is what a busy machine does to it now and then.

use crate::lab::{Lab, run};

#[test]
fn the_scheduler_waits_for_the_end_of_a_cancelled_job() {
    let lab = Lab::new();
    lab.write(
        "cluster/slurm.conf",
        "SchedulerParameters=batch_sched_delay=0,bf_interval=1
         NodeName=n[1-2] CPUs=1
         PartitionName=debug Nodes=ALL Default=YES",
    );
    // The second node is free at once. Backfill would give it to the small job, were the first still completing.
    let output = lab.run(
        r#"first=$(sbatch --parsable -N2 -t 10 --wrap 'echo $PPID >stepd; exec sleep 1000'); until_true 30 test -s stepd
           wide=$(sbatch --parsable -J wide -N2 -t 10 --wrap 'sleep 1000'); sbatch -Q -J small -t 5 --wrap 'sleep 1000'
           kill -STOP $(<stepd); scancel $first; sleep 1.5; kill -CONT $(<stepd)
           await_end $first; any() { [[ $(squeue -h -t R) ]]; }; until_true 30 any; squeue -h -t R -o %j"#,
    );
    assert_eq!(output, "wide\n");
}

#[test]
fn srun_reports_the_signals_that_it_gets_together_in_slurms_order() {
    let output = run(
        r#"job=$(sbatch --parsable -o out --wrap 'srun sh -c ": >up; exec sleep 1000" & echo $! >srun; wait')
           until_true 30 test -e up -a -s srun; kill -STOP $(<srun); kill -TERM $(<srun); kill -CONT $(<srun)
           await_end $job; grep -e SIGCONT -e forcing out"#,
    );
    assert_eq!(output, "srun: got SIGCONT\nsrun: forcing job termination\n");
}

#[test]
fn srun_catches_a_signal_that_comes_before_it_has_heard_of_its_step() {
    // The server is held until srun has asked and sleeps, and srun from then until its task runs.
    let output = run(
        r#"job=$(sbatch --parsable --wrap 'sleep 1000'); await_state $job RUNNING
           server=$(cut -d' ' -f4 /proc/$PPID/stat); kill -STOP $server
           srun --jobid=$job sh -c 'trap "echo caught; exit 0" USR1; : >up; while :; do sleep 0.1; done' 2>/dev/null &
           asleep() { grep -q '(srun) S' /proc/$1/stat; }; until_true 30 asleep $!
           kill -STOP $!; kill -CONT $server; until_true 30 test -e up; kill -USR1 $!; kill -CONT $!; wait $!"#,
    );
    assert_eq!(output, "caught\n");
}

#[test]
fn srun_ends_after_its_cancelled_job_has_been_told() {
    let output = run(
        r#"job=$(sbatch --parsable -o out --wrap 'echo $PPID >stepd; exec sleep 1000'); until_true 30 test -s stepd
           srun --jobid=$job sh -c ': >up; exec sleep 1000' 2>/dev/null & step=$!; until_true 30 test -e up
           kill -STOP $(<stepd); scancel $job; (sleep 0.5; kill -CONT $(<stepd)) &
           wait $step; grep -c CANCELLED out"#,
    );
    assert_eq!(output, "1\n");
}

#[test]
fn a_command_that_catches_no_signal_dies_of_one_while_it_waits() {
    let output = run(
        r#"sbatch -Q --wait --wrap ': >up; exec sleep 1000' & until_true 30 test -e up; kill -TERM $!; wait $!; echo $?"#,
    );
    assert_eq!(output, "143\n");
}
