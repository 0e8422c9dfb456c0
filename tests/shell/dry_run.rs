//! `dryrack run job.sh`.

use super::*;

const MONITOR: &str = include_str!("monitor.sh");

fn monitor(release: &str) -> (i32, Value) {
    let ran = on_cluster(
        &folder_with(&[("monitor.sh", MONITOR)]),
        &["run", "monitor.sh", "--slurm", release, "--json"],
    );
    (ran.status.unwrap(), ran.json()["script"].take())
}

fn cures(story: &Value) -> Vec<&str> {
    story["explanations"][0]["cures"]
        .as_array()
        .unwrap()
        .iter()
        .map(|cure| cure["change"].as_str().unwrap())
        .collect()
}

#[test]
fn the_monitor_is_harmless_on_20_02() {
    let (status, story) = monitor("20.02.7");
    assert_eq!(
        (status, &story["jobs"][0]["state"]),
        (0, &"COMPLETED".into())
    );
    assert_has(
        story["output"][0]["text"].as_str().unwrap(),
        &["finished 3 rounds"],
    );
}

#[test]
fn later_releases_hang_and_name_the_monitor() {
    for release in ["20.11.7", "21.08.4", "22.05.8", "26.05.3"] {
        let (status, story) = monitor(release);
        assert_eq!(
            (status, &story["jobs"][0]["state"]),
            (1, &"TIMEOUT".into()),
            "{release}"
        );
        let explanation = &story["explanations"][0];
        assert_has(
            &explanation["holders"][0].to_string(),
            &["step 7001.0", "sleep 365d", "line 6", "4 CPUs"],
        );
        assert_eq!(explanation["rules"][0]["name"], "steps_wait_for_cpus");
    }
}

#[test]
fn the_cures_follow_the_release() {
    for release in ["22.05.8", "26.05.3"] {
        assert_eq!(
            cures(&monitor(release).1)[0],
            "add --overlap to the srun on line 6"
        );
    }
    let both = "add --overlap to both the srun on line 6 and the srun on line 9";
    assert_eq!(
        cures(&monitor("20.11.7").1),
        [
            "export SLURM_OVERLAP=1 before the first srun, so that every step overlaps",
            both
        ]
    );
    assert_eq!(
        cures(&monitor("21.08.4").1),
        ["add --overlap to the srun on line 6, and --overlap --mem=0 to the srun on line 9"]
    );
}

#[test]
fn a_cure_works_when_it_is_typed_into_the_script() {
    let edited = MONITOR.replace("srun -n1", "srun --overlap -n1");
    let status = |release| {
        on_cluster(
            &folder_with(&[("job.sh", &edited)]),
            &["run", "job.sh", "--slurm", release],
        )
        .status
    };
    assert_eq!(["22.05.8", "20.11.7"].map(status), [Some(0), Some(1)]);
}

#[test]
fn a_step_that_is_lost_in_a_completed_job_is_explained() {
    let ran = dry_run(
        "#SBATCH -c2 --mem=20M\nfor _ in 1 2 3; do srun --overlap --mem=10M ./work & done\nsleep 2",
        &["--slurm", "21.08.8"],
    );
    assert_has(
        &ran.out,
        &[
            "ends COMPLETED",
            "never starts: it still waits for memory",
            "lacks overlap_shares_memory",
            "add --mem=0 to the srun on line 3",
        ],
    );
}

#[test]
fn steps_that_take_turns_are_explained() {
    let ran = dry_run(
        "#SBATCH -n2 -c2\nsrun -n1 ./left &\nsrun -n1 ./right &\nwait",
        &["--slurm", "21.08.8"],
    );
    assert_has(
        &ran.out,
        &[
            "COMPLETED after 2m",
            "waits 1m for CPUs",
            "add --exact to both the srun on line 3 and the srun on line 4",
        ],
    );
}

#[test]
fn mpirun_makes_the_call_of_its_release() {
    let lines = "#SBATCH -N2 --ntasks-per-node=2 -t 5\nsrun -N1 -n1 sleep 1d &\nsleep 1\nmpirun -np 3 --bind-to core bash -c 'echo rank $PMI_RANK on $(hostname)'";
    assert_has(
        &dry_run(lines, &["--slurm", "22.05.8"]).out,
        &[
            "TIMEOUT",
            "`mpirun -np 3",
            "add --overlap to the srun on line 3",
        ],
    );
    assert_has(
        &dry_run(lines, &["--slurm", "24.11.7"]).out,
        &["ends COMPLETED", "rank 1 on n1", "rank 2 on n2"],
    );
}

#[test]
fn programs_take_the_time_that_they_are_given() {
    let lines = "module load gcc\n./prepare\nsrun ./solver\necho $SECONDS\nsrun ./check";
    assert_has(
        &dry_run(lines, &[]).out,
        &["\n  60\n", "COMPLETED after 2m"],
    );
    let given = [
        "--program",
        "module=5s",
        "--program",
        "solver=1h",
        "--program",
        "check=1s:3",
    ];
    assert_has(
        &dry_run(lines, &given).out,
        &["\n  3605\n", "ends FAILED (3:0) after 1h6s"],
    );
}

#[test]
fn an_interpreter_takes_the_time_of_its_script() {
    assert_has(
        &dry_run(
            "srun python -u src/train.py\nrsync train.py back",
            &["--program", "train.py=2h"],
        )
        .out,
        &["COMPLETED after 2h\n"],
    );
}

#[test]
fn output_goes_to_its_file_and_an_unknown_folder_is_named() {
    let ran = dry_run(
        "#SBATCH -o /logs/out\necho fed > in\nsrun -i ./in -o ../user/step cat\ncat step",
        &["--slurm", "22.05"],
    );
    assert_has(&ran.out, &["logs/out:\n  fed"]);
    assert_has(&ran.err, &["the folder `/logs` was not found"]);
}

#[test]
fn a_module_may_have_set_what_set_u_misses() {
    let loaded = dry_run("set -u\nmodule load cuda\necho $CUDA_HOME", &[]);
    assert_has(
        &loaded.err,
        &["job.sh:4: `${CUDA_HOME}` is assumed to be set by a module"],
    );
    loaded.exits(0);
    dry_run("set -u\necho $CUDA_HOME", &[]).exits(3);
}

#[test]
fn assumptions_name_their_line() {
    let lines = "source /site/env.sh\nn=$(python count.py | tail -1)\nif ./converged; then :; fi\n[ -f restart.dat ]\n./solver | tee log";
    let ran = dry_run(lines, &[]);
    let expected = [
        "job.sh:2: `/site/env.sh` was not found here, and is assumed to be empty",
        "job.sh:3: the output of `python` is unknown",
        "job.sh:4: this depends on `./converged`",
        "job.sh:5: `restart.dat` was not found here, and is assumed not to exist",
    ];
    assert_has(&ran.err, &expected);
    assert!(!ran.err.contains("job.sh:6"), "{}", ran.err);
}

#[test]
fn real_files_are_read_and_never_changed() {
    let files = [
        (
            "job.sh",
            "#!/bin/bash\n. ./settings\nrm settings\necho $SIZE > result\ncat result\nsrun ./wrap\n",
        ),
        ("settings", "SIZE=12"),
        ("wrap", "#!/bin/sh\necho wrapped"),
    ];
    let folder = folder_with(&files);
    assert_has(
        &on_cluster(&folder, &["run", "job.sh"]).out,
        &["\n  12\n  wrapped\n"],
    );
    assert_eq!(folder.path().read_dir().unwrap().count(), files.len());
}

#[test]
fn a_refusal_is_in_slurms_words() {
    let ran = on_cluster(
        &folder_with(&[("job.sh", "#!/bin/bash\r\nsrun true\r\n")]),
        &["run", "job.sh"],
    );
    assert_eq!(ran.status, Some(1));
    assert_has(&ran.out, &["Batch script contains DOS line breaks"]);
}

#[test]
fn a_trap_hears_the_warning_and_an_ignored_term_waits_for_kill() {
    let warned =
        "#SBATCH -t 5 --signal=B:USR1@60\ntrap 'echo saving; exit 0' USR1\nsrun sleep 1h &\nwait";
    assert_has(&dry_run(warned, &[]).out, &["ends COMPLETED", "saving"]);
    let stubborn = dry_run("#SBATCH -t 1\ntrap '' TERM\nsleep 1h", &["--json"]).json();
    assert_eq!(
        (
            &stubborn["script"]["steps"][0]["exit"],
            stubborn["script"]["steps"][0]["end"].as_f64()
        ),
        (&"0:9".into(), Some(65.0))
    );
}

#[test]
fn a_suspended_sleep_runs_on_and_suspended_work_does_not() {
    let entries = [
        (
            "0s",
            "sbatch -o a --wrap 'sleep 60; echo $SECONDS'; sbatch -o b --wrap 'solver; echo $SECONDS'",
        ),
        ("10s", "scontrol suspend 7001,7002"),
        ("40s", "scontrol resume 7001,7002"),
        ("5m", "cat a b"),
    ];
    let printed = timeline(&folder_with(&[]), &entries, &["--program", "solver=1m"]).remove(3);
    assert_eq!(printed, "60\n90\n");
}

#[test]
fn entries_share_their_state_even_while_one_blocks() {
    let entries = [
        ("0s", "a=1; f() { echo $a $b $c; }; sleep 20; c=3"),
        ("10s", "b=2; cd /tmp; sleep 1 &"),
        ("30s", "f; pwd; wait $!"),
    ];
    assert_eq!(
        timeline(&folder_with(&[]), &entries, &[])[2],
        "1 2 3\n/tmp\n"
    );
}

#[test]
fn tasks_and_logins_see_their_cpus() {
    let job = "srun -Q -n2 -c2 -l bash -c 'nproc; taskset -cp $$ | cut -d: -f2' | sort";
    let entries = [
        ("0s", job),
        (
            "1m",
            "sbatch -Q -w n2 -c4 --wrap 'sleep 100'; sleep 5; ssh n2 'hostname; nproc'",
        ),
    ];
    let printed = timeline(&folder_with(&[]), &entries, &[]);
    assert_has(&printed[0], &["0: 2\n", "1: 2\n", "0:  0,"]);
    assert_has(&printed[1], &["n2\n4\n"]);
}
