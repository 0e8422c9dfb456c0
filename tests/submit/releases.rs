//! Changes between releases that no transcript shows.

use crate::Story;

/// A job with these options finds `expected` in `variables`.
#[track_caller]
fn script_finds(story: Story, options: &str, variables: &str, expected: &str) {
    story
        .run(
            0,
            &format!("sbatch -o out {options} --wrap 'echo {variables}'"),
        )
        .prints(10, "cat out", expected)
        .check();
}

/// The values are those of real clusters.
#[test]
fn tasks_per_node_beats_the_task_count_in_older_releases() {
    let options = "-N2 -n3 --ntasks-per-node=4";
    let variables = "$SLURM_TASKS_PER_NODE $SLURM_NTASKS";
    for (release, in_script, in_salloc) in [
        ("22.05.8", "4(x2) 3", "4(x2) 8"),
        ("23.11.11", "2,1 3", "4(x2) 8"),
        ("26.05.3", "2,1 3", "2,1 3"),
    ] {
        let salloc = format!("salloc -Q {options} sh -c 'echo \"{variables}\"'");
        Story::on(release).prints(0, &salloc, in_salloc).check();
        script_finds(Story::on(release), options, variables, in_script);
    }
}

#[test]
fn early_23_02_does_not_export_an_implied_task_count() {
    for (release, expected) in [("23.02.4", "unset"), ("23.02.5", "4")] {
        let options = "-N2 --ntasks-per-node=2";
        script_finds(
            Story::on(release),
            options,
            "${SLURM_NTASKS-unset}",
            expected,
        );
    }
}

#[test]
fn tres_per_task_has_a_colon_in_23_11() {
    for (release, expected) in [("23.11", "cpu:2"), ("24.05", "cpu=2")] {
        script_finds(Story::on(release), "-c2", "$SLURM_TRES_PER_TASK", expected);
    }
}

#[test]
fn memory_above_the_limit_raises_a_typed_c_except_in_24_05() {
    for (release, expected) in [("24.05.1", "4"), ("24.05.8", "2"), ("24.11.7", "4")] {
        script_finds(
            Story::on(release).with("MaxMemPerCPU=100"),
            "-n1 -c2 --mem-per-cpu=200",
            "$SLURM_CPUS_PER_TASK",
            expected,
        );
    }
}

#[test]
fn exclusive_allocation_gives_a_job_whole_nodes_and_leaves_a_step_as_it_is() {
    let count = "-n1 printenv SLURM_CPUS_ON_NODE";
    Story::on("26.05")
        .prints(0, &format!("srun --exclusive=allocation {count}"), "4")
        .prints(
            5,
            &format!("salloc -Q -N1 -n4 srun --exclusive=allocation {count}"),
            "4",
        )
        .prints(
            10,
            &format!("salloc -Q -N1 -n4 srun --exclusive {count}"),
            "1",
        )
        .check();
    let refused = "srun: error: Invalid --exclusive specification";
    Story::on("25.11")
        .prints(0, "srun --exclusive=allocation true", refused)
        .check();
}

/// As on real clusters of these releases. A job of `srun`'s own picks among the named nodes.
#[test]
fn a_step_that_names_more_nodes_than_it_may_have_is_refused() {
    let refused = "srun: error: Unable to create step for job 1: Requested node configuration is not available";
    for release in ["23.11.11", "25.05.8", "26.05.3"] {
        for options in ["-N1", "-N1 -n1", "-n1"] {
            let line = format!("salloc -Q -N2 srun {options} -w n1,n2 true 2>&1 | tail -n 1");
            Story::on(release)
                .prints(0, &line, refused)
                .prints(10, "srun -Q -N1 -w n1,n2 printenv SLURMD_NODENAME", "n1")
                .check();
        }
    }
}
