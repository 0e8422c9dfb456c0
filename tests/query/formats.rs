use crate::Session;

#[test]
fn dates_follow_slurm_time_format() {
    let mut session = Session::on("26.05");
    session.succeeds("sbatch --begin=tomorrow --wrap true");
    session.wait(5);
    session.prints("SLURM_TIME_FORMAT=%s squeue -ho %V", "1767225600");
    session.prints("SLURM_TIME_FORMAT=relative squeue -ho %S", "Tomorr 00:00");
}

#[test]
fn a_variable_stands_in_for_an_option_that_is_not_typed() {
    let mut session = Session::on("26.05");
    session.succeeds("sbatch -H -J one --wrap true; sbatch -H -J two --wrap true");
    session.prints("SQUEUE_NAMES=one squeue -ho %j", "one");
    session.prints("SQUEUE_NAMES=one squeue -ho %j -n two", "two");
}

#[test]
fn help_has_each_option_once_and_version_has_the_release() {
    let mut session = Session::on("26.05");
    session.says(
        "sinfo --help",
        "\n  -s --summarize               counts instead of states\n",
    );
    session.prints("sacct --help | grep -c -e --help' '", "1");
    session.prints("sacct --version", "slurm 26.05.3");
}

#[test]
fn odd_words_get_errors_and_no_panic() {
    let mut session = Session::on("26.05");
    for (line, words) in [
        (
            "squeue -o '%é%.99999999999999999999i'",
            "Invalid job format specification: é",
        ),
        ("sinfo -n 'n[1-'", "invalid entry for --nodes"),
        ("sacct -o 'é%-9'", "Invalid field requested"),
        ("scontrol show é", "invalid entity"),
        ("scontrol setdebugflags é", "invalid debug flag: é"),
        (
            "sacctmgr -i modify account root set parent=root",
            "cannot be the parent",
        ),
        ("scancel 1_[1-99999999999]", "Invalid job id"),
    ] {
        session.says(line, words);
    }
}

#[test]
fn scontrol_lists_future_nodes_on_request() {
    let mut session = Session::with_settings("26.05", "NodeName=f1 State=FUTURE");
    session.prints("scontrol show nodes | grep -c NodeName=", "2");
    session.prints("scontrol -F show nodes | grep -c NodeName=", "3");
}
