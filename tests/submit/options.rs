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
fn nothing_that_is_not_emulated_passes_in_silence() {
    let ignored = "sbatch: warning: --switches is not emulated by dryrack, and is ignored\n2";
    let warnings = Story::on("26.05")
        .prints(0, "sbatch --parsable --mail-type=END --wrap true", "1")
        .prints(1, "sbatch --parsable --switches=1 --wrap true", ignored)
        .prints(
            2,
            "sbatch --uid=0 --wrap true; echo $?",
            "sbatch: error: --uid is not emulated by dryrack\n1",
        )
        .prints(
            2,
            "srun -n1 true : -n1 true",
            "srun: error: heterogeneous jobs are not emulated by dryrack",
        )
        .check();
    assert!(
        warnings.contains("--mail-type is not emulated"),
        "{warnings}"
    );
}

#[test]
fn a_sites_option_can_be_declared_and_the_refusal_says_how() {
    let warnings = Story::on("26.05")
        .prints(0, "sbatch --uenv=x --wrap true 2>/dev/null; echo $?", "255")
        .check();
    assert!(warnings.contains("--plugin-option uenv"), "{warnings}");
    let declared = Story {
        flags: vec!["--plugin-option", "uenv", "--plugin-option", "view="],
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
