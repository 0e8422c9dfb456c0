use crate::Session;

#[test]
fn accounting_keeps_what_the_controller_forgets() {
    let mut session = Session::on("26.05");
    session.succeeds("sbatch -a 1-2 --wrap 'sleep 10'");
    session.wait(1000);
    session.prints(
        "squeue -j 1",
        "slurm_load_jobs error: Invalid job id specified",
    );
    session.prints(
        "sacct -nPX -j 1 -o JobID,JobIDRaw,Elapsed",
        "1_1|2|00:00:10\n1_2|1|00:00:10",
    );
    session.prints("sacct -nP -j 1_1.batch -o State", "COMPLETED");
}

#[test]
fn the_period_selects_jobs_and_cuts_their_times() {
    let mut session = Session::on("26.05");
    session.succeeds("sbatch --wrap 'sleep 600'");
    session.wait(90_000);
    session.prints("sacct -nPX -o JobID", "");
    session.prints("sacct -nPX -o JobID -S now-2days", "1");
    session.prints("sacct -nPX -o JobID -s R -S 2026-01-01T00:05", "1");
    session.prints("sacct -nPX -o JobID -s R -S 2026-01-01T00:15", "");
    session.prints(
        "sacct -nPXT -o Elapsed -S 2026-01-01T00:05 -E 2026-01-01T00:06",
        "00:01:00",
    );
}

#[test]
fn priorities_shares_and_counts() {
    let mut session = Session::on("26.05");
    session.succeeds("sacctmgr -i add qos high Priority=10");
    session.succeeds("sbatch -N2 --exclusive --wrap 'sleep 100'");
    session.wait(5);
    session.succeeds("sbatch -q high --nice=3 --wrap true");
    session.wait(4);
    session.prints("sprio -h -o '%i %Y %Q %N'", "2 997 1000 3");
    session.prints(
        "sshare -U -nP -o account,user,fairshare",
        "user|user|1.000000",
    );
    session.says("sdiag", "Jobs submitted: 2\nJobs started:   1");
}
