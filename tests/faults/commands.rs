//! Faults that only tools see.

use crate::story;

#[test]
fn accounting_lags_behind_the_queue() {
    let state = "sacct -n -P -X -o State";
    story()
        .fault(0, "{accounting_lag: {delay: 30s}}")
        .job(0, "", "sleep 60")
        .prints(20, state, "")
        .queue(70, "")
        .prints(70, state, "RUNNING")
        .prints(91, state, "COMPLETED")
        .holds();
}

#[test]
fn a_slow_command_takes_its_time_and_others_do_not() {
    let timed =
        |command: &str| format!("began=$SECONDS; {command} >/dev/null; echo $((SECONDS - began))");
    story()
        .fault(0, "{slow_commands: {command: squeue, delay: 8s}}")
        .prints(1, &timed("squeue"), "8")
        .prints(1, &timed("sinfo"), "0")
        .holds();
}

#[test]
fn failing_commands_print_slurms_errors_and_change_nothing() {
    story()
        .fault(0, "{failing_commands: {command: sbatch, times: 1}}")
        .prints(
            1,
            "sbatch --wrap true; echo $?",
            "sbatch: error: Batch job submission failed: Socket timed out on send/recv operation\n1",
        )
        .prints(2, "sbatch --parsable --wrap true", "1")
        .fault(3, "{failing_commands: {error: Unable to contact slurm controller (connect failure)}}")
        .prints(4, "squeue; echo $?", "slurm_load_jobs error: Unable to contact slurm controller (connect failure)\n1")
        .holds();
}

#[test]
fn a_submission_whose_reply_is_lost_still_runs() {
    story()
        .fault(0, "{lost_reply: {times: 1}}")
        .contains(
            1,
            "until sbatch --wrap 'sleep 100'; do :; done",
            "Socket timed out on send/recv operation",
        )
        .queue(20, "1 RUNNING\n2 RUNNING")
        .holds();
}
