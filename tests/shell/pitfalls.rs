//! Common mistakes are explained, and the cure works when it is typed into the script.

use super::*;

#[test]
fn a_program_that_runs_twice() {
    dry_run("#SBATCH -c1\nsrun ./task", &[])
        .says("runs its program 2 times")
        .says("add --ntasks=1");
    assert!(
        !dry_run("#SBATCH -c1\nsrun --ntasks=1 ./task", &[])
            .out
            .contains("cure")
    );
    assert!(
        !dry_run("#SBATCH -n2\nsrun ./task", &[])
            .out
            .contains("cure")
    );
}

#[test]
fn a_variable_that_a_child_job_inherits() {
    let lines = "#SBATCH --mem-per-cpu=200\nsbatch --mem=300 --wrap 'srun ./work'";
    dry_run(lines, &[])
        .exits(1)
        .says("unset SLURM_MEM_PER_CPU before the sbatch on line 3");
    dry_run(
        &lines.replace("sbatch", "unset SLURM_MEM_PER_CPU\nsbatch"),
        &[],
    )
    .exits(0);
}

#[test]
fn a_step_without_path() {
    dry_run("#SBATCH --export=NONE\nsrun hostname", &[])
        .exits(1)
        .says("give the srun --export=ALL");
    dry_run("#SBATCH --export=NONE\nsrun --export=ALL hostname", &[]).exits(0);
}

#[test]
fn a_dead_task_that_holds_the_job() {
    let lines = "#SBATCH -t 10 -n2\nsrun bash -c '[ $SLURM_PROCID = 0 ] && exit 3; sleep 1d'";
    dry_run(lines, &[]).exits(1).says("add --kill-on-bad-exit");
    dry_run(&lines.replace("srun", "srun -K"), &[]).says("ends FAILED");
    assert!(
        !dry_run("#SBATCH -t 10 -n2\nsrun sleep 1d", &[])
            .out
            .contains("cure")
    );
}

#[test]
fn a_warning_that_reaches_nobody() {
    let lines = "#SBATCH -t 10 --signal=USR1@120\ntrap 'exit 0' USR1\nsleep 1h &\nwait";
    dry_run(lines, &[])
        .exits(1)
        .says("put B: before the signal");
    dry_run(&lines.replace("=USR1", "=B:USR1"), &[]).exits(0);
}
