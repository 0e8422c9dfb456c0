//! Faults of nodes and of tasks.

use crate::{MIDDLE, NEW, OLD, Story, assert_has, story};

/// The first ping that goes unanswered is the one at 20 s.
fn silenced(options: &str) -> Story {
    story()
        .conf("SlurmdTimeout=60")
        .job(0, options, "sleep 1000")
        .fault(9, "{silent_node: {nodes: n1, for: 191s}}")
}

#[test]
fn a_silent_node_is_starred_and_then_down() {
    let story = silenced("-w n1 --no-requeue")
        .node(29, "n1", "mixed none")
        .node(41, "n1", "mixed* none")
        .queue(79, "1 RUNNING")
        .node(81, "n1", "down* Not responding")
        .rows(
            81,
            "State",
            "1|NODE_FAIL\n1.batch|CANCELLED\n1.extern|CANCELLED",
        )
        .logged(199, "DUE TO NODE FAILURE", 0)
        .logged(201, "DUE TO NODE FAILURE", 1)
        .node(300, "n1", "down Not responding");
    story.holds();
    story
        .clone()
        .node(31, "n1", "mixed* none")
        .holds_on(&[MIDDLE]);
    story.clone().node(31, "n1", "mixed none").holds_on(&[NEW]);
    let [controller, _] = story.logs(NEW);
    assert_has(
        &controller,
        &[
            "Killing JobId=1 on failed node n1",
            "error: Nodes n1 not responding, setting DOWN",
        ],
    );
}

#[test]
fn a_node_that_answers_again_may_return_to_service() {
    silenced("-w n1")
        .conf("ReturnToService=1")
        .queue(100, "1 PENDING")
        .queue(260, "1 RUNNING")
        .holds();
}

#[test]
fn a_short_silence_does_no_harm() {
    story()
        .job(0, "-w n1", "sleep 20")
        .fault(10, "{silent_node: {nodes: n1, for: 40s}}")
        .queue(49, "1 COMPLETING")
        .rows(
            52,
            "State",
            "1|COMPLETED\n1.batch|COMPLETED\n1.extern|COMPLETED",
        )
        .node(52, "n1", "idle none")
        .holds();
}

#[test]
fn a_node_set_down_requeues_its_job_and_is_resumed_when_healed() {
    let story = story()
        .job(0, "-w n1", "echo run ${SLURM_RESTART_COUNT:-0}; sleep 100")
        .fault(10, "{node_down: {job: 1, reason: broken, for: 1m}}")
        .node(11, "n1", "down broken")
        .prints(11, "squeue -h -o '%T %r'", "PENDING BeginTime")
        .node(71, "n1", "idle none")
        .prints(400, "sacct -n -P -X -D -o State", "NODE_FAIL\nCOMPLETED")
        .prints(400, "cat slurm-1.out", "run 1");
    story.holds();
    assert_has(
        &story.logs(MIDDLE)[0],
        &[
            "update_node: node n1 reason set to: broken",
            "requeue job JobId=1 due to failure of node n1",
            "Requeuing JobId=1",
            "update_node: node n1 state set to DOWN",
        ],
    );
}

#[test]
fn a_reboot_takes_the_node_down_unless_it_may_return() {
    let story = story()
        .job(0, "-w n1 --no-requeue", "sleep 1000")
        .fault(10, "{reboot: {nodes: n1, for: 1m}}");
    let story = story
        .queue(69, "1 RUNNING")
        .prints(71, "sacct -n -P -X -o State", "NODE_FAIL")
        .logged(71, "done with", 0);
    story
        .clone()
        .node(71, "n1", "down Node unexpectedly rebooted")
        .logged(71, "Node n1 unexpectedly rebooted", 1)
        .holds();
    story
        .conf("ReturnToService=2")
        .node(71, "n1", "idle none")
        .holds();
}

#[test]
fn a_lost_gpu_aborts_its_user_and_drains_the_node() {
    story()
        .job(0, "--gres=gpu:1", "sleep 100")
        .job(0, "--gres=gpu:1", "srun sleep 100")
        .fault(10, "{lost_gpu: {nodes: n3, gpu: 1}}")
        .node(
            11,
            "n3",
            "draining gres/gpu count reported lower than configured (1 < 2)",
        )
        .queue(11, "1 RUNNING")
        .contains(11, "cat slurm-2.out", "srun: error: n3: task 0: Aborted")
        .holds();
}

#[test]
fn a_killed_task_fails_its_step() {
    story()
        .fault(
            0,
            "{kill_task: {when: step_start, after: 5s, rank: 1, signal: SEGV}}",
        )
        .job(0, "-w n1 -n2", "srun sleep 20")
        .contains(
            30,
            "cat slurm-1.out",
            "srun: error: n1: task 1: Segmentation fault",
        )
        .rows(
            30,
            "State",
            "1|FAILED\n1.batch|FAILED\n1.extern|COMPLETED\n1.0|CANCELLED",
        )
        .prints(30, "sacct -n -P -j 1.0 -o ExitCode", "0:11")
        .holds();
}

#[test]
fn on_one_node_a_signal_outranks_an_exit_code() {
    story()
        .job(0, "-w n1 -n2", "srun bash -c \"sleep 20; exit 4\"")
        .fault(5, "{kill_task: {rank: 0, signal: USR1}}")
        .prints(30, "sacct -n -P -j 1.0 -o State,ExitCode", "CANCELLED|0:10")
        .holds();
}

#[test]
fn a_script_out_of_memory_ends_its_job_so() {
    let story = story()
        .job(0, "-w n1", "sleep 20")
        .fault(5, "out_of_memory");
    let story = story.rows(
        6,
        "State,ExitCode",
        "1|OUT_OF_MEMORY|0:125\n1.batch|OUT_OF_MEMORY|0:125\n1.extern|COMPLETED|0:0",
    );
    let output = |notice| story.clone().contains(6, "cat slurm-1.out", notice);
    output("error: Detected 1 oom-kill event(s) in StepId=1.batch cgroup. Some").holds_on(&[OLD]);
    output("error: Detected 1 oom_kill event in StepId=1.batch. Some of the step tasks")
        .holds_on(&[NEW]);
}

#[test]
fn generated_tasks_can_be_killed_too() {
    let workload = "workload: {jobs: 3, mix: [{sbatch: -n2, steps: 1, runtime: 100s}]}\n";
    let mut story = story()
        .fault(10, "{kill_task: {job: 1}}")
        .fault(10, "{out_of_memory: {job: 2}}")
        .prints(
            200,
            "sacct -n -P -j 1.0,2.0,3.0 -o State,ExitCode",
            "CANCELLED|0:9\nOUT_OF_MEMORY|0:125\nCOMPLETED|0:0",
        );
    story.entries.push(workload.into());
    story.holds_on(&[NEW]);
}

#[test]
fn a_count_or_share_of_the_nodes_is_drawn_from_the_seed() {
    let down = |selector: &str, count| {
        story()
            .fault(0, &format!("{{node_down: {{{selector}}}}}"))
            .prints(1, "sinfo -h -t down -o %D", count)
    };
    down("count: 2", "2").holds_on(&[NEW]);
    down("percent: 30", "1").holds_on(&[NEW]);
    let chosen = |seed: u32| {
        let story = story()
            .fault(0, "{node_down: {count: 1}}")
            .run(1, "sinfo -h -t down -o %N");
        let json = story.ran_on(NEW, &format!("--json --seed {seed}")).json();
        json["transcript"][0]["output"].as_str().unwrap().to_owned()
    };
    assert_eq!(chosen(1), chosen(1));
    assert!((2..12).any(|seed| chosen(seed) != chosen(1)));
}

#[test]
fn the_end_of_a_job_can_set_off_a_fault_on_its_nodes() {
    story()
        .fault(0, "{silent_node: {when: job_end, job: second, for: 30s}}")
        .job(0, "-J first -w n1", "sleep 5")
        .job(0, "-J second -w n2", "sleep 10")
        .job(0, "-J third -w n1", "sleep 15")
        .queue(20, "2 COMPLETING")
        .queue(42, "")
        .holds();
}
