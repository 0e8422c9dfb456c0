//! Users other than the cluster's owner, and reservations over days. The transcripts `policy-*` hold
//! the rest to real Slurm.

use crate::Session;

const JOB: &str = "--wrap 'sleep 600'";

#[test]
fn only_the_owner_of_a_job_or_of_the_cluster_cancels_it() {
    let mut session = Session::on("26.05");
    session.succeeds(&format!(
        "for i in 1 2; do sudo -u user1 sbatch {JOB}; done"
    ));
    session.says("sudo -u user2 scancel 1", "Access/permission denied");
    session.succeeds("sudo -u user1 scancel 1 && scancel 2");
    session.prints("squeue -h -t PD,R", "");
}

#[test]
fn a_user_cannot_turn_an_administrators_hold_into_their_own() {
    let mut session = Session::on("26.05");
    session.succeeds(&format!(
        "sudo -u user1 sbatch -b now+60 {JOB}; scontrol hold 1"
    ));
    session.succeeds("sudo -u user1 scontrol uhold 1");
    session.says(
        "sudo -u user1 scontrol release 1",
        "Access/permission denied",
    );
    session.prints("squeue -h -o %r", "JobHeldAdmin");
}

#[test]
fn private_jobs_are_shown_to_their_user_alone() {
    let mut session = Session::with_settings("26.05", "PrivateData=jobs");
    session.succeeds(&format!(
        "for user in user1 user2; do sudo -u $user sbatch {JOB}; done"
    ));
    session.prints("sudo -u user2 squeue -h -o %u", "user2");
    session.prints("squeue -h -S i -o %u", "user1\nuser2");
}

#[test]
fn a_job_waits_for_the_next_turn_of_its_daily_reservation() {
    let mut session = Session::on("26.05");
    session.succeeds(
        "scontrol create reservation=nightly start=now duration=60 nodes=n1 users=user flags=daily",
    );
    session.wait(2 * 3600);
    session.succeeds(&format!("sbatch --reservation=nightly -t 20 {JOB}"));
    session.wait(21 * 3600);
    session.prints("squeue -h -o '%T %r'", "PENDING Reservation");
    session.wait(3600 + 60);
    session.prints("squeue -h -o '%T %N'", "RUNNING n1");
}

#[test]
fn a_run_ends_although_a_daily_reservation_keeps_a_job_waiting_for_ever() {
    let mut session = Session::on("26.05");
    session.succeeds("scontrol create reservation=nightly start=now duration=60 nodes=ALL users=root flags=daily");
    session.succeeds(&format!("sbatch -t 2-0 {JOB}"));
    session.0.finish();
    session.prints("squeue -h -o %T", "PENDING");
}

#[test]
fn reserved_cores_go_to_the_reservation_alone() {
    let mut session = Session::on("26.05");
    session.succeeds(
        "scontrol create reservation=r start=now duration=60 nodes=n1 corecnt=2 users=user",
    );
    for options in ["-n2 -w n1", "-n1 -w n1", "-n2 --reservation=r"] {
        session.succeeds(&format!("sbatch -t 20 {options} {JOB}"));
    }
    session.wait(60);
    session.prints("squeue -h -S i -o %t", "R\nPD\nR");
    session.says("scontrol -d show job 1", "CPU_IDs=1,3");
    session.says("scontrol -d show job 3", "CPU_IDs=0,2");
}

#[test]
fn reconfiguring_is_refused_where_it_would_undo_changes() {
    let mut session = Session::on("26.05");
    session.succeeds("scontrol reconfigure");
    session.succeeds("scontrol update partition=all MaxTime=5");
    session.says("scontrol reconfigure", "is not emulated");
}
