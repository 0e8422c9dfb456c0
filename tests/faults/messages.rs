//! Faults of the network and of the controller.

use crate::{NEW, Story, story};

const ALL_COMPLETED: &str = "1|COMPLETED\n1.batch|COMPLETED\n1.extern|COMPLETED\n1.0|COMPLETED";

fn two_node_job(fault: &str) -> Story {
    story()
        .fault(0, fault)
        .job(0, "-N2 -w n[1-2]", "srun sleep 10")
}

#[test]
fn a_lost_termination_or_report_is_made_up_for_by_the_resend() {
    for message in ["terminate", "epilog_complete"] {
        two_node_job(&format!(
            "{{drop_messages: {{nodes: n2, message: {message}, times: 1}}}}"
        ))
        .prints(119, "squeue -h -o '%T %N'", "COMPLETING n2")
        .queue(121, "")
        .logged(
            121,
            "Resending TERMINATE_JOB request JobId=1 Nodelist=n2",
            1,
        )
        .rows(121, "State", ALL_COMPLETED)
        .holds();
    }
}

#[test]
fn other_lost_messages_are_sent_again_by_their_senders() {
    for (message, elapsed) in [
        ("prolog", "00:00:20"),
        ("prolog_complete", "00:00:20"),
        ("launch", "00:00:20"),
        ("batch_complete", "00:00:25"),
        ("step_complete", "00:01:10"),
    ] {
        two_node_job(&format!(
            "{{drop_messages: {{nodes: n1, message: {message}, times: 1}}}}"
        ))
        .prints(200, "sacct -n -P -X -o Elapsed", elapsed)
        .rows(200, "State", ALL_COMPLETED)
        .holds_on(&[NEW]);
    }
}

#[test]
fn a_launch_that_arrives_after_its_job_has_ended_starts_nothing() {
    two_node_job("{delay_messages: {message: launch, delay: 10m}}")
        .run(5, "scancel 1")
        .queue(6, "")
        .logged(700, "Launching batch", 0)
        .holds();
}

#[test]
fn delayed_messages_arrive_late() {
    two_node_job("{delay_messages: {nodes: n2, message: epilog_complete, delay: 25s}}")
        .queue(34, "1 COMPLETING")
        .queue(36, "")
        .holds();
}

#[test]
fn duplicates_change_nothing_but_a_signal() {
    two_node_job("duplicate_messages")
        .queue(11, "")
        .rows(11, "State", ALL_COMPLETED)
        .logged(11, "launch task", 2)
        .holds();
    story()
        .fault(0, "{duplicate_messages: {message: signal}}")
        .job(
            0,
            "-w n1",
            "trap \"echo got it\" USR1; for i in 1 2 3; do sleep 10 & wait; done",
        )
        .run(5, "scancel -b -s USR1 1")
        .prints(60, "cat slurm-1.out", "got it\ngot it")
        .holds_on(&[NEW]);
}

#[test]
fn nodes_cut_off_for_a_while_report_afterwards() {
    story()
        .job(0, "-N2 -w n[1-2]", "sleep 10")
        .fault(5, "{cut_off: {nodes: 'n[1-2]', for: 1m}}")
        .queue(69, "1 RUNNING")
        .prints(80, "sacct -n -P -X -o State,Elapsed", "COMPLETED|00:01:10")
        .holds();
}

#[test]
fn nodes_cut_off_for_long_go_down_and_later_kill_what_is_left() {
    story()
        .job(0, "-N2 -w n[1-2] --no-requeue", "sleep 5000")
        .fault(5, "{cut_off: {nodes: 'n[1-2]', for: 10m}}")
        .prints(
            401,
            "sinfo -h -n n[1-2] -o '%T %D %E'",
            "down* 2 Not responding",
        )
        .logged(600, "DUE TO NODE FAILURE", 0)
        .logged(701, "DUE TO NODE FAILURE", 1)
        .heal(800, "{all: {resume: true}}")
        .prints(801, "sinfo -h -o '%T %D'", "idle 3")
        .holds();
}

#[test]
fn a_paused_controller_times_commands_out_and_then_catches_up() {
    two_node_job("{pause_controller: {after: 5s, for: 1m}}")
        .prints(
            6,
            "squeue",
            "slurm_load_jobs error: Socket timed out on send/recv operation",
        )
        .contains(
            7,
            "sbatch --wrap 'sleep 100'",
            "submission failed: Socket timed out on send/recv operation",
        )
        .prints(30, "sacct -n -P -X -o State", "RUNNING")
        .queue(70, "2 RUNNING")
        .rows(70, "State", ALL_COMPLETED)
        .holds();
}
