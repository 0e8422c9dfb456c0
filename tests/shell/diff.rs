//! `dryrack diff`.

use super::*;

const MONITOR: &str = include_str!("monitor.sh");

fn diff(files: &[(&str, &str)], input: &str, [first, second]: [&str; 2], more: &[&str]) -> Ran {
    on_cluster(
        &folder_with(files),
        &[&["diff", input, "--slurm", first, "--slurm", second], more].concat(),
    )
}

#[test]
fn the_monitor_hangs_from_20_11_by_one_rule() {
    let ran = diff(
        &[("job.sh", MONITOR)],
        "job.sh",
        ["20.02.7", "20.11.7"],
        &["--json"],
    );
    assert_eq!(ran.status, Some(1));
    let change = &ran.json()["comparisons"][0]["changes"][0];
    assert_eq!(
        change["values"],
        serde_json::json!(["ends COMPLETED", "ends TIMEOUT"])
    );
    let [cause] = &change["causes"].as_array().unwrap()[..] else {
        panic!("{change}")
    };
    assert_eq!(
        (&cause["rule"], &cause["release"]),
        (&"steps_wait_for_cpus".into(), &"20.11.0".into())
    );
}

#[test]
fn wording_counts_only_on_request() {
    let files = [("job.sh", "#!/bin/bash\n#SBATCH -t 1\nsleep 1h")];
    assert_eq!(
        diff(&files, "job.sh", ["24.11", "26.05"], &[]).status,
        Some(0)
    );
    assert_has(
        &diff(&files, "job.sh", ["24.11", "26.05"], &["--output"]).out,
        &["notices_are_dated, which arrives in 25.05.0"],
    );
}

#[test]
fn a_change_of_binding_is_traced_in_either_direction() {
    let files = [(
        "job.sh",
        "#!/bin/bash\n#SBATCH -n2 -c4\nsrun -n1 --exact ./solver",
    )];
    for releases in [["21.08.8", "23.02.8"], ["23.02.8", "21.08.8"]] {
        assert_has(
            &diff(&files, "job.sh", releases, &[]).out,
            &[
                "task 0 has CPUs",
                "cpus_per_task_inherited, which ends in 22.05.0",
            ],
        );
    }
}

#[test]
fn a_folder_is_compared_script_by_script() {
    let files = [
        ("a.sh", MONITOR),
        ("b.sbatch", "#!/bin/bash\ntrue"),
        ("helper.sh", "#!/bin/bash\nexit 1"),
        ("data.yaml", "size: 3"),
    ];
    let ran = diff(&files, ".", ["20.02.7", "20.11.7"], &[]);
    assert_eq!(ran.status, Some(1));
    assert_has(
        &ran.out,
        &["a.sh: 20.02.7 and 20.11.7 differ", "b.sbatch: nothing"],
    );
    assert!(
        !ran.out.contains("helper") && !ran.out.contains("data"),
        "{}",
        ran.out
    );
    let ran = diff(
        &[("a.sh", MONITOR), ("bad.sbatch", "#!/bin/bash\nfi")],
        ".",
        ["20.02.7", "20.11.7"],
        &[],
    );
    assert_eq!(
        (
            ran.status,
            ran.out.contains("a.sh"),
            ran.err.contains("bad.sbatch:2")
        ),
        (Some(2), true, true)
    );
}

#[test]
fn a_scenario_names_the_patch_that_mended_it() {
    let ran = common::ran(dryrack().args([
        "diff",
        "steps-debugger",
        "--slurm",
        "21.08.4",
        "--slurm",
        "22.05.8",
    ]));
    assert_eq!(ran.status, Some(1));
    assert_has(
        &ran.out,
        &[
            "is refused: Invalid Trackable",
            "gres_none_rejected, which ends in 21.08.5",
        ],
    );
}

#[test]
fn it_takes_two_releases() {
    let ran = common::ran(dryrack().args(["diff", "steps-debugger", "--slurm", "22.05"]));
    assert_eq!(ran.status, Some(2));
    assert_has(&ran.err, &["give --slurm twice"]);
}

#[test]
fn a_missing_output_folder_is_traced_to_its_rule() {
    let files = [("job.sh", "#!/bin/bash\n#SBATCH -o logs/%j.out\nsrun ./work")];
    diff(&files, "job.sh", ["22.05", "26.05"], &[])
        .exits(1)
        .says("output_folders_made, which arrives in 23.02.0");
}

#[test]
fn an_option_that_a_release_lacks_is_named_though_the_job_completes() {
    let files = [("job.sh", "#!/bin/bash\nsrun --exact true\ntrue")];
    diff(&files, "job.sh", ["20.02.7", "20.11.7"], &[])
        .exits(1)
        .says("is refused");
    let files = [(
        "job.sh",
        "#!/bin/bash\nsbatch --oom-kill-step=1 --wrap true\ntrue",
    )];
    diff(&files, "job.sh", ["24.05", "24.11"], &[])
        .exits(1)
        .says("--oom-kill-step, which arrives in 24.11.0");
}

#[test]
fn it_never_says_that_nothing_differs_when_nothing_was_compared() {
    let scripts = [
        "#!/bin/bash\n#SBATCH --ntasks-per-node=0.5\nsrun ./work",
        "#!/bin/bash\nsrun -n64 ./work\ntrue",
        "#!/bin/bash\n[ $# = 1 ] || exit 1\nsrun ./work",
        "#!/bin/bash\n[ -f /scratch/in ] || exit 0\nsrun ./work",
        "#!/bin/bash\nparallel srun ./work ::: 1",
        "#!/bin/tcsh\nsrun ./work",
    ];
    for script in scripts {
        let ran = diff(&[("job.sh", script)], "job.sh", ["25.11", "26.05"], &[]).exits(3);
        assert!(!ran.out.contains("nothing starts"), "{}", ran.out);
        assert_eq!(ran.out.lines().last(), Some("INCONCLUSIVE"));
    }
    let files = [("job.sh", "#!/bin/bash\nsrun ./work")];
    diff(&files, "job.sh", ["26.05", "26.05"], &[]).exits(3);
    let same = diff(&files, "job.sh", ["25.11", "26.05"], &["--json"])
        .exits(0)
        .json();
    assert_eq!(same["verdict"], "PASSED");
}

#[test]
fn a_release_that_would_not_start_fails_with_the_replacement() {
    let conf = "SelectType=select/cons_res\nNodeName=n[1-2] CPUs=8\nPartitionName=all Nodes=ALL Default=YES\n";
    let desk = folder_with(&[
        ("job.sh", "#!/bin/bash\nsrun ./work"),
        ("site/slurm.conf", conf),
    ]);
    let line = "diff job.sh --cluster site --slurm 22.05 --slurm 26.05";
    desk.dryrack(line)
        .exits(1)
        .says("slurmctld 26.05.3 would not start")
        .says("slurm.conf:1")
        .says("cons_tres");
    let result = desk.dryrack(&format!("{line} --json")).json();
    assert_eq!(result["verdict"], "FAILED");
    assert_eq!(
        result["comparisons"][0]["starts"],
        serde_json::json!([true, false])
    );
}
