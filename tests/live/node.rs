//! A task sees its emulated node.

use crate::lab::{Lab, printed, run};

#[test]
fn the_usual_tools_report_the_emulated_name_and_mask() {
    let output = run(
        r#"srun -w n2 --exclusive --cpu-bind=map_cpu:200 -n1 bash -c 'hostname; uname -n; echo $HOSTNAME; nproc; nproc --all
           getconf _NPROCESSORS_ONLN; taskset -cp $$ | cut -d: -f2; env -i grep Cpus_allowed_list /proc/self/status'"#,
    );
    assert_eq!(
        output,
        "n2\nn2\nn2\n1\n256\n256\n 200\nCpus_allowed_list:\t200\n"
    );
}

#[test]
fn a_task_can_change_its_mask_within_the_node() {
    let output = run(
        r#"srun --exclusive -n1 bash -c 'taskset -c 100-102,300 sh -c nproc; taskset -c 300 true 2>/dev/null || echo refused
           taskset -cp 7,255 $$ >/dev/null; taskset -cp $$ | cut -d: -f2; nproc'"#,
    );
    assert_eq!(output, "3\nrefused\n 7,255\n2\n");
}

#[test]
fn openmp_binds_its_threads_to_emulated_cpus() {
    let lab = Lab::new();
    lab.compile("openmp", &["-fopenmp"]);
    let output =
        lab.run("OMP_PROC_BIND=true srun --exclusive -n1 taskset -c 130-132 ./openmp | sort");
    assert_eq!(output, "0 1 130\n1 1 131\n2 1 132\n");
    for places in ["sockets", "numa_domains"] {
        let output = lab.run(&format!(
            "OMP_PLACES={places} OMP_NUM_THREADS=2 srun --exclusive -n1 -c256 ./openmp | sort"
        ));
        assert_eq!(output, "0 128 0\n1 128 128\n", "{places}");
    }
}

#[test]
fn masks_are_inherited_and_reported_as_linux_does() {
    let lab = Lab::new();
    lab.compile("masks", &[]);
    let output = lab.run("srun --exclusive -n1 taskset -c 200-215 ./masks");
    let expected = "\
a thread of a pinned thread: 1
the same, as its maker sees it at once: 1
a C11 thread of a pinned thread: 1
a fork of a pinned thread: 1
the same, as its parent sees it at once: 1
a spawned child of a pinned thread: 1
/proc/self, which is the main thread: 200-215
/proc/thread-self: 201
the main thread, beside a pinned one: 16
a thread that is bound by its attributes: 1
a thread whose attributes name no CPU of the node: Invalid argument
a parent whose child of vfork pins itself: 16
children that kept a mask which they were given at once: 40
an older thread, after the main thread pins itself: 16
system: 1
popen: 1
wordexp: 1
system with no environment: 1
pthread_getattr_np: 1
getcpu: 203 on NUMA node 1
the system call: 203 on NUMA node 1
a size that is no multiple of a long: Invalid argument
closed on exec: 1 0 1 0
a program that another thread executes: 1 of 204
";
    assert_eq!(output, expected);
}

#[test]
fn a_subshell_passes_on_the_mask_that_it_was_given() {
    let script = "( taskset -cp 0 $BASHPID >/dev/null; nproc; (nproc; :); true ); nproc";
    let output = run(&format!(
        "srun --exclusive -n1 taskset -c 0-15 bash -c '{script}'"
    ));
    assert_eq!(output, "1\n1\n16\n");
}

#[test]
fn a_task_stays_on_its_node_with_an_environment_from_another() {
    let script = r#"srun -w n1 sh -c 'export -p >saved'; srun -w n2 sh -c '. ./saved; hostname'"#;
    assert_eq!(run(script), "n2\n");
}

#[test]
fn node_names_resolve_to_loopback() {
    assert_eq!(
        run("getent ahosts n2 | awk 'NR == 1 {print $1, $3}'; srun hostname -i"),
        "127.0.0.1 n2\n127.0.0.1\n"
    );
}

#[test]
fn the_login_node_is_the_real_machine() {
    let script = "hostname; nproc";
    assert_eq!(
        run(script),
        printed(Lab::new().command("sh").args(["-c", script]))
    );
}

#[test]
fn a_suspended_job_really_stops() {
    let output = run(
        r#"job=$(sbatch --parsable --wrap 'setsid sh -c "echo \$\$ >pid; exec sleep 1000"'); until_true 30 test -s pid
           is() { grep -q "^State:.$1" /proc/$(<pid)/status; }
           scontrol suspend $job; until_true 30 is T && echo stopped
           scontrol resume $job; until_true 30 is S && echo going"#,
    );
    assert_eq!(output, "stopped\ngoing\n");
}

#[test]
fn a_login_lands_in_the_job_and_ends_with_it() {
    let output = run(
        r#"job=$(sbatch --parsable -w n2 -c3 --wrap 'sleep 1000'); await_step $job.extern
           [[ $(dryrack ssh n2 'echo $SLURM_JOB_ID') == $job ]] && srun -w n1 dryrack ssh n2 hostname
           dryrack ssh n2 ': >in; exec sleep 1000' 2>/dev/null & until_true 30 test -e in
           scancel $job; wait $!; echo $?"#,
    );
    assert_eq!(output, "n2\n255\n");
}
