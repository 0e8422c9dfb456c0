use crate::Session;

#[test]
fn old_accounting_folds_exit_codes_and_writes_memory_per_cpu() {
    for (release, row) in [
        ("20.11", "11:0|100Mc"),
        ("22.05", "11:0|200M"),
        ("26.05", "139:0|200M"),
    ] {
        let mut session = Session::on(release);
        session.succeeds("sbatch -n2 --wrap 'exit 139'");
        session.wait(9);
        session.prints("sacct -nPX -o ExitCode,ReqMem", row);
    }
}

#[test]
fn a_release_knows_only_the_options_and_fields_of_its_time() {
    let mut old = Session::on("22.05");
    old.prints("sacct --array", "sacct: unrecognized option '--array'");
    old.says("sacct -o Planned", "Invalid field requested");
    old.prints("sacct --help | grep -c -e --array", "0");
    Session::on("23.02").succeeds("sacct --array -o Planned");
}

#[test]
fn only_job_state_comes_within_a_series() {
    Session::on("23.11.4").says("squeue --only-job-state", "unrecognized option");
    Session::on("23.11.5").succeeds("squeue --only-job-state");
}

#[test]
fn a_jobs_flags_are_spelt_and_joined_as_in_its_release() {
    for (release, flags) in [
        ("22.05", "GresEnforceBind=YesKillOInInvalidDependent=No"),
        ("25.05", "GresEnforceBind=Yes,KillOInInvalidDependent=No"),
        ("26.05", "GresEnforceBind=Yes KillOnInvalidDependent=No"),
    ] {
        let mut session = Session::on(release);
        session
            .succeeds("sbatch -H --kill-on-invalid-dep=no --gres-flags=enforce-binding --wrap :");
        session.says("scontrol show job 1", &format!("\n   {flags}\n"));
    }
}
