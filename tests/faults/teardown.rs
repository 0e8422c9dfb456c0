//! Faults in the start and the end of a job.

use crate::{MIDDLE, NEW, OLD, Story, assert_has, story};

#[test]
fn without_faults_a_job_leaves_at_once() {
    story()
        .job(0, "-w n1", "srun sleep 10")
        .queue(11, "")
        .node(11, "n1", "idle none")
        .holds();
}

#[test]
fn a_slow_extern_step_keeps_job_and_node_completing() {
    story()
        .fault(0, "{slow_extern: {nodes: n1, delay: 200s}}")
        .job(0, "-w n1", "sleep 10")
        .job(20, "-w n1", "sleep 10")
        .queue(100, "1 COMPLETING\n2 PENDING")
        .node(100, "n1", "completing none")
        .prints(100, "squeue -h -s -o %i", "1.extern")
        .rows(
            100,
            "State,Elapsed",
            "1|COMPLETED|00:00:10\n1.batch|COMPLETED|00:00:10\n1.extern|COMPLETED|00:00:10",
        )
        .rows(
            215,
            "State,Elapsed",
            "1|COMPLETED|00:00:10\n1.batch|COMPLETED|00:00:10\n1.extern|COMPLETED|00:03:30",
        )
        .logged(
            215,
            "Resending TERMINATE_JOB request JobId=1 Nodelist=n1",
            1,
        )
        .logged(
            215,
            "cleanup_completing: JobId=1 completion process took 200 seconds",
            1,
        )
        .queue(215, "2 RUNNING")
        .holds();
}

#[test]
fn a_hung_extern_step_ends_when_it_is_healed() {
    story()
        .fault(0, "{hung_extern: {nodes: 'n[1-2]'}}")
        .job(0, "-w n1", "sleep 10")
        .job(0, "-w n2", "sleep 10")
        .heal(406, "{hung_extern: {nodes: n1}}")
        .queue(405, "1 COMPLETING\n2 COMPLETING")
        .queue(408, "2 COMPLETING")
        .node(408, "n1", "idle none")
        .logged(408, "JobId=1 completion process took 397 seconds", 1)
        .rows(
            408,
            "State,Elapsed",
            "1|COMPLETED|00:00:10\n1.batch|COMPLETED|00:00:10\n1.extern|COMPLETED|00:06:46",
        )
        .holds();
}

fn cancelled_and_unkillable() -> Story {
    story()
        .fault(0, "{unkillable: {nodes: n1, for: 210s}}")
        .job(0, "-w n1", "sleep 1000")
        .run(10, "scancel 1")
}

#[test]
fn an_unkillable_script_drains_its_node() {
    let story = cancelled_and_unkillable()
        .queue(99, "1 COMPLETING")
        .queue(101, "")
        .node(101, "n1", "drained Kill task failed")
        .logged(101, "JobId=1 completion process took 90 seconds", 1)
        .rows(
            101,
            "State,ExitCode",
            "1|CANCELLED by 1000|0:0\n1.batch|FAILED|0:0\n1.extern|COMPLETED|0:0",
        );
    story.holds_on(&[OLD]);
    let [controller, node] = story.logs(MIDDLE);
    assert_has(
        &controller,
        &[
            "update_node: node n1 reason set to: Kill task failed",
            "update_node: node n1 state set to DRAINING",
            "error: slurmd error running JobId=1 on node(s)=n1: Kill task failed",
        ],
    );
    let end = "AT 2026-01-01T00:01:40 DUE TO JOB NOT ENDING WITH SIGNALS ***";
    assert_has(
        &node,
        &[&format!(
            "[1.batch] error: *** JOB 1 STEPD TERMINATED ON n1 {end}"
        )],
    );
}

#[test]
fn the_latest_release_waits_for_an_unkillable_script() {
    cancelled_and_unkillable()
        .queue(209, "1 COMPLETING")
        .queue(220, "")
        .node(220, "n1", "idle none")
        .rows(
            220,
            "State,ExitCode",
            "1|CANCELLED by 1000|0:0\n1.batch|CANCELLED|0:9\n1.extern|COMPLETED|0:0",
        )
        .holds_on(&[NEW]);
}

#[test]
fn an_unkillable_extern_step_completes_and_drains_its_node() {
    story()
        .fault(0, "{unkillable: {step: extern}}")
        .job(0, "-w n1", "sleep 10")
        .node(
            102,
            "n1",
            "drained Kill task failed (JobId=1 StepId=extern)",
        )
        .logged(102, "*** EXTERN STEP FOR 1 STEPD TERMINATED ON n1", 1)
        .rows(
            102,
            "State,ExitCode",
            "1|COMPLETED|0:0\n1.batch|COMPLETED|0:0\n1.extern|COMPLETED|0:0",
        )
        .holds_on(&[NEW]);
}

#[test]
fn ignoring_sigterm_costs_kill_wait() {
    let story = story()
        .fault(0, "ignore_sigterm")
        .job(0, "-w n1", "sleep 1000")
        .run(10, "scancel 1");
    let story = story.queue(39, "1 COMPLETING").queue(41, "");
    let rows = |last| format!("1|0:0|00:00:10\n1.batch|0:9|00:00:40\n1.extern|0:0|{last}");
    story
        .clone()
        .rows(41, "ExitCode,Elapsed", &rows("00:00:10"))
        .holds_on(&[OLD, MIDDLE]);
    story
        .rows(41, "ExitCode,Elapsed", &rows("00:00:40"))
        .holds_on(&[NEW]);
}

#[test]
fn a_suspended_job_is_killed_at_once() {
    story()
        .job(0, "-w n1", "sleep 1000")
        .run(5, "scontrol suspend 1")
        .run(10, "scancel 1")
        .rows(11, "ExitCode", "1|0:0\n1.batch|0:9\n1.extern|0:0")
        .logged(11, "CANCELLED AT", 0)
        .holds();
}

#[test]
fn a_lingering_step_fails_the_next_on_one_release_and_delays_it_on_others() {
    let story = story()
        .fault(0, "{lingering_step: {step: 0, delay: 3s}}")
        .job(
            0,
            "-N2 --ntasks-per-node=2 --mem-per-cpu=100 -w n[1-2]",
            "srun -N1 -n2 -w n1 true; srun -N1 -n2 -w n1 true",
        );
    story
        .clone()
        .contains(
            9,
            "cat slurm-1.out",
            "Memory required by task is not available",
        )
        .holds_on(&[OLD]);
    story
        .prints(9, "sacct -n -P -X -o State,Elapsed", "COMPLETED|00:00:03")
        .holds_on(&[MIDDLE, NEW]);
}

#[test]
fn a_slow_prolog_delays_the_script() {
    story()
        .fault(0, "{slow_prolog: {delay: 40s}}")
        .job(0, "-w n1", "sleep 10")
        .logged(39, "Launching batch", 0)
        .logged(41, "Launching batch", 1)
        .logged(41, "ran for 40 seconds", 1)
        .prints(60, "sacct -n -P -X -o State,Elapsed", "COMPLETED|00:00:50")
        .holds();
}

#[test]
fn a_job_cancelled_in_its_prolog_waits_for_it() {
    story()
        .fault(0, "{slow_prolog: {delay: 40s}}")
        .job(0, "-w n1", "sleep 10")
        .run(5, "scancel 1")
        .queue(39, "1 COMPLETING")
        .queue(41, "")
        .logged(41, "Launching batch", 0)
        .holds();
}

#[test]
fn a_slow_controller_prolog_keeps_a_job_configuring() {
    story()
        .conf("PrologSlurmctld=/etc/slurm/prolog")
        .fault(0, "{slow_controller_prolog: {delay: 40s, job: slow}}")
        .job(0, "-J slow", "sleep 100")
        .job(0, "-J quick", "sleep 100")
        .queue(39, "1 CONFIGURING\n2 RUNNING")
        .queue(41, "1 RUNNING\n2 RUNNING")
        .logged(
            41,
            "prolog_running_decr: Configuration for JobId=1 is complete",
            1,
        )
        .holds();
}

#[test]
fn a_failing_prolog_requeues_and_holds_a_batch_job() {
    let story = story()
        .fault(0, "{failing_prolog: {nodes: n1, exit: 3}}")
        .job(0, "-w n1", "sleep 10")
        .prints(
            5,
            "squeue -h -o '%T %Q %r'",
            "PENDING 0 launch failed requeued held",
        )
        .contains(5, "scontrol show job 1", "Restarts=1")
        .contains(5, "sacct -n -P -X -D -o State", "REQUEUED")
        .node(5, "n1", "drained Prolog error")
        .logged(5, "Launching batch", 0);
    story.holds();
    let [controller, node] = story.logs(MIDDLE);
    assert_has(
        &controller,
        &[
            "error: Prolog launch failure, JobId=1",
            "error: validate_node_specs: Prolog or job env setup failure on node n1, draining the node",
            "drain_nodes: node n1 state set to DRAIN",
            "Requeuing JobId=1",
        ],
    );
    assert_has(
        &node,
        &[
            "error: prolog failed: rc:3 output:",
            "error: [job 1] prolog failed status=3:0",
        ],
    );
}

#[test]
fn a_failing_prolog_cancels_an_srun() {
    story()
        .fault(0, "failing_prolog")
        .contains(
            1,
            "srun -w n1 true; echo exit $?",
            "srun: Prolog failure on node n1",
        )
        .prints(5, "sacct -n -P -X -o State", "CANCELLED")
        .holds();
}

#[test]
fn a_slow_epilog_holds_the_node_but_no_step() {
    story()
        .fault(0, "{slow_epilog: {delay: 200s}}")
        .job(0, "-w n1", "sleep 10")
        .queue(209, "1 COMPLETING")
        .prints(209, "squeue -h -s", "")
        .node(211, "n1", "idle none")
        .logged(211, "JobId=1 completion process took 200 seconds", 1)
        .holds();
}

#[test]
fn a_failing_epilog_drains_the_node_and_spares_the_job() {
    let story = story()
        .conf("Epilog=/etc/slurm/epilog")
        .fault(0, "{failing_epilog: {exit: 3}}")
        .job(0, "-w n1", "sleep 10")
        .node(11, "n1", "drained Epilog error")
        .prints(11, "sacct -n -P -X -o State", "COMPLETED");
    let [controller, node] = story.logs(OLD);
    assert_has(
        &controller,
        &[
            "error: job_epilog_complete: JobId=1 epilog error on n1, draining the node",
            "drain_nodes: node n1 state set to DRAIN",
            "error: _slurm_rpc_epilog_complete: epilog error JobId=1 Node=n1 Err=Job epilog failed",
        ],
    );
    assert_has(
        &node,
        &[
            "error: /etc/slurm/epilog: exited with status 0x0300",
            "error: [job 1] epilog failed status=3:0",
        ],
    );
}

#[test]
fn a_fault_strikes_as_often_and_for_as_long_as_it_is_told() {
    let three_jobs = |fault| {
        (0..3).fold(story().fault(0, fault), |story, turn| {
            story.job(turn * 200, "-w n1", "true")
        })
    };
    three_jobs("{slow_epilog: {delay: 70s}}")
        .logged(700, "process took", 3)
        .holds_on(&[NEW]);
    three_jobs("{slow_epilog: {delay: 70s, times: 1}}")
        .logged(700, "process took", 1)
        .holds_on(&[NEW]);
    three_jobs("{slow_epilog: {delay: 70s, for: 5m}}")
        .logged(700, "process took", 2)
        .holds_on(&[NEW]);
    three_jobs("{slow_epilog: {delay: 70s, after: 5m}}")
        .logged(700, "JobId=3 completion", 1)
        .holds_on(&[NEW]);
    three_jobs("{slow_epilog: {delay: 70s, job: 2}}")
        .logged(700, "process took", 1)
        .holds_on(&[NEW]);
    three_jobs("{slow_epilog: {delay: 70s, probability: 0}}")
        .logged(700, "process took", 0)
        .holds_on(&[NEW]);
    three_jobs("{slow_epilog: {delay: 70s, after: 5m}}")
        .heal(1, "all")
        .logged(700, "process took", 0)
        .holds_on(&[NEW]);
}
