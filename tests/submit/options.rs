//! Options that depend on the release or the site, and those that are not emulated.

use crate::Story;

#[test]
fn an_option_exists_only_in_its_releases() {
    let refused = |option| {
        format!(
            "sbatch: unrecognized option '{option}'\nTry \"sbatch --help\" for more information"
        )
    };
    Story::on("22.05.8")
        .prints(0, "sbatch --version", "slurm 22.05.8")
        .prints(0, "sbatch --stepmgr --wrap true", &refused("--stepmgr"))
        .prints(
            0,
            "sbatch --workdir=/tmp --wrap true",
            &refused("--workdir=/tmp"),
        )
        .check();
    Story::on("24.05")
        .prints(0, "sbatch --stepmgr --wrap true", "Submitted batch job 1")
        .check();
    Story::on("18.08")
        .prints(0, "sbatch -Q --workdir=/tmp --wrap true; echo $?", "0")
        .check();
}

#[test]
fn an_option_that_cannot_matter_is_only_warned_of() {
    Story::on("26.05")
        .prints(0, "sbatch --parsable --mail-type=END --wrap true", "1")
        .check()
        .says("--mail-type is not emulated");
}

#[test]
fn an_option_that_can_matter_leaves_the_run_without_a_verdict() {
    for (line, what) in [
        ("sbatch --switches=1 --wrap true", "--switches"),
        ("SBATCH_SPREAD_JOB=1 sbatch --wrap true", "--spread-job"),
        ("sbatch --exclusive=mcs --wrap true", "--exclusive=mcs"),
        (
            "sbatch --requeue=expedite --wrap true",
            "--requeue=expedite",
        ),
        ("srun --task-prolog=/p true", "--task-prolog"),
        ("SLURM_TASK_EPILOG=/e srun true", "--task-epilog"),
        ("salloc --reboot true", "--reboot"),
        (r"printf '#!/bin/sh\n#PBS -X y\n' | sbatch", "#PBS -X y"),
    ] {
        Story::on("26.05")
            .prints(0, &format!("{line} >/dev/null 2>&1; echo $?"), "0")
            .play()
            .exits(3)
            .says(&format!("{what} is not emulated"));
    }
}

#[test]
fn the_command_says_what_it_ignores() {
    let said = "sbatch: warning: --switches is not emulated by dryrack, and is ignored\n1";
    Story::on("26.05")
        .prints(0, "sbatch --parsable --switches=1 --wrap true", said)
        .play()
        .exits(3);
}

#[test]
fn a_refusal_of_dryracks_own_leaves_the_run_without_a_verdict() {
    for (line, what) in [
        ("sbatch --uid=0 --wrap true", "--uid"),
        ("sbatch -N 1,2 --wrap true", "a list of sizes in --nodes"),
        ("srun -n1 true : -n1 true", "a heterogeneous job"),
        (
            "srun --tres-per-task=license/x=1 true",
            "--tres-per-task=license/x=1",
        ),
    ] {
        Story::on("26.05")
            .prints(0, &format!("{line} 2>/dev/null; echo $?"), "1")
            .play()
            .exits(3)
            .says(&format!("{what} is not emulated"));
    }
}

#[test]
fn a_sites_option_can_be_declared_and_the_refusal_says_how() {
    Story::on("26.05")
        .prints(0, "sbatch --uenv=x --wrap true 2>/dev/null; echo $?", "255")
        .check()
        .says("--plugin-option uenv");
    let declared = Story {
        flags: "--plugin-option uenv --plugin-option view=",
        ..Story::on("26.05")
    };
    declared
        .prints(
            0,
            "sbatch --uenv=x --view y --wrap true",
            "Submitted batch job 1",
        )
        .check();
}
