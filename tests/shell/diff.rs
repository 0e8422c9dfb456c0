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
    assert_eq!(ran.status, 1);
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
    assert_eq!(diff(&files, "job.sh", ["24.11", "26.05"], &[]).status, 0);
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
    assert_eq!(ran.status, 1);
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
        (2, true, true)
    );
}

#[test]
fn a_scenario_names_the_patch_that_mended_it() {
    let ran = Ran::of(dryrack().args([
        "diff",
        "steps-debugger",
        "--slurm",
        "21.08.4",
        "--slurm",
        "22.05.8",
    ]));
    assert_eq!(ran.status, 1);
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
    let ran = Ran::of(dryrack().args(["diff", "steps-debugger", "--slurm", "22.05"]));
    assert_eq!(ran.status, 2);
    assert_has(&ran.err, &["give --slurm twice"]);
}
