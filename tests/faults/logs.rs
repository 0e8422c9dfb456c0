//! The logs of jobs that meet no fault.

use crate::{MIDDLE, NEW, OLD, Story, assert_has, story};

fn failing_job() -> Story {
    story().job(0, "-w n1 -n2", "srun true; exit 1")
}

#[test]
fn a_jobs_life_is_logged_as_22_05_does() {
    let [controller, node] = failing_job().logs(MIDDLE);
    assert_has(
        &controller,
        &[
            "_slurm_rpc_submit_batch_job: JobId=1 InitPrio=4294901759 usec=0",
            "sched: Allocate JobId=1 NodeList=n1 #CPUs=2 Partition=all",
            "_job_complete: JobId=1 WEXITSTATUS 1",
            "_job_complete: JobId=1 done",
        ],
    );
    assert_has(
        &node,
        &[
            "task/affinity: batch_bind: job 1 CPU input mask for node: 0x0003",
            "task/affinity: batch_bind: job 1 CPU final HW mask for node: 0x0003",
            "Launching batch job 1 for UID 1000",
            "launch task StepId=1.0 request from UID:1000 GID:1000 HOST:127.0.0.1 PORT:0",
            "task/affinity: _lllp_generate_cpu_bind: _lllp_generate_cpu_bind jobid [1]: mask_cpu, 0x0001,0x0002",
            "[1.0] done with job",
            "[1.batch] done with job",
            "[1.extern] done with job",
        ],
    );
}

#[test]
fn the_wording_follows_the_release() {
    let [_, old] = failing_job()
        .conf("SelectType=select/cons_res")
        .logs("18.08.6");
    assert_has(
        &old,
        &["_run_prolog: prolog with lock for job 1 ran for 0 seconds"],
    );
    assert_has(
        &old,
        &[
            "task/affinity: job 1 CPU final HW mask for node: 0x0003",
            "Launching batch job 1 for UID 1000",
        ],
    );
    assert_has(
        &old,
        &[
            "[1.batch] sending REQUEST_COMPLETE_BATCH_SCRIPT, error:0 status 256",
            "[1.batch] done with job",
        ],
    );
    let done = "[1.batch] stepd_cleanup: done with step (rc[0x100]:Unknown error 256, cleanup_rc[0x0]:No error)";
    assert_has(&failing_job().logs("24.11.7")[1], &[done]);
    let [controller, node] = failing_job().logs(NEW);
    assert!(
        controller.contains("_slurm_rpc_submit_batch_job: JobId=1 SLUID=s"),
        "{controller}"
    );
    assert_has(
        &node,
        &[
            "[1.0] done with step",
            "[1.batch] stepd_cleanup: done with step (step_rc: 256, slurm_rc: 0 - No error)",
            "[1.extern] done with step",
        ],
    );
}

#[test]
fn limits_cancellations_and_array_tasks_are_logged() {
    story()
        .job(0, "-t 1", "sleep 1000")
        .job(0, "--array=5-6", "sleep 1000")
        .run(10, "scancel 2")
        .logged(200, "sched: Allocate JobId=2_5(3) NodeList=n1", 1)
        .logged(200, "_slurm_rpc_kill_job: REQUEST_KILL_JOB JobId=2 uid 1000", 1)
        .logged(200, "Time limit exhausted for JobId=1", 1)
        .logged(200, "[1.batch] error: *** JOB 1 ON n1 CANCELLED AT 2026-01-01T00:01:00 DUE TO TIME LIMIT ***", 1)
        .logged(200, "_job_complete", 0)
        .holds();
}

#[test]
fn the_steps_flag_logs_each_wait_and_start() {
    let steps = |story: Story| story.job(1, "-w n1", "srun sleep 5 & srun true; wait");
    assert!(!steps(story()).logs(MIDDLE)[0].contains("STEPS"));
    let story = steps(story().run(
        0,
        "scontrol setdebugflags +steps; scontrol setdebug verbose",
    ));
    let [controller, _] = story.logs(MIDDLE);
    assert_has(
        &controller,
        &["Set DebugFlags to Steps", "Set debug level to 'verbose'"],
    );
    assert_has(
        &controller,
        &[
            "STEPS: _slurm_rpc_job_step_create: JobId=1 StepId=0 n1 usec=0",
            "STEPS: _slurm_rpc_job_step_create for JobId=1: Requested nodes are busy",
        ],
    );
    assert_has(
        &story.logs(NEW)[0],
        &["STEPS: step_create_from_msg: JobId=1 StepId=1 n1 usec=0"],
    );
}

#[test]
fn each_step_logs_its_memory_limit() {
    let mut story =
        story()
            .conf("TaskPlugin=task/affinity,task/cgroup")
            .job(0, "-w n1 --mem=28000", "true");
    story.cgroup = "ConstrainRAMSpace=yes\nAllowedRAMSpace=95\n".into();
    let limits = "alloc=28000MB mem.limit=26600MB memsw.limit=unlimited";
    let path = "/slurm/uid_1000/job_1/step_batch";
    assert_has(
        &story.logs(OLD)[1],
        &[&format!(
            "[1.batch] task/cgroup: _memcg_initialize: {path}: {limits}"
        )],
    );
    assert_has(
        &story.logs(NEW)[1],
        &[&format!(
            "[1.extern] task/cgroup: _memcg_initialize: job: {limits}"
        )],
    );
}

#[test]
fn old_releases_complain_of_a_completing_jobs_memory() {
    let story = story()
        .conf("SelectType=select/cons_res")
        .fault(0, "{slow_epilog: {delay: 5m, times: 1}}")
        .job(0, "-w n1 --mem=500 -t 5", "true")
        .job(5, "-w n1 -t 5", "true");
    let line = "error: select/cons_res: node n1 memory is under-allocated (0-500) for JobId=1";
    assert_has(&story.logs("18.08.6")[0], &[line]);
    assert!(!story.logs(OLD)[0].contains("under-allocated"));
}
