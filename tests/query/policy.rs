//! Usage, fair share and limits over more time than a transcript can take.

use crate::Session;

const FAIR: &str = "PriorityWeightFairshare=10000 AccountingStorageEnforce=limits";
const USAGE: &str = "sshare -nPUa -A lab -o User,RawUsage,FairShare";

/// user1 to user3 are in the account `lab`, and have been for a whole period of five minutes.
fn lab(settings: &str) -> Session {
    let mut session = Session::with_settings("26.05", settings);
    session.succeeds(
        "sacctmgr -iQ add account lab
         sacctmgr -iQ add user user1,user2,user3 account=lab",
    );
    session.wait(300);
    session
}

/// The figures are those that Slurm 26.05.3 gave for the same jobs.
#[test]
fn usage_decays_to_the_recorded_figures() {
    let mut session = lab(&format!(
        "{FAIR} PriorityCalcPeriod=1 PriorityDecayHalfLife=2
         PartitionName=dear Nodes=ALL TRESBillingWeights=CPU=1000"
    ));
    session.succeeds("sacctmgr -iQ add qos double UsageFactor=2");
    session.wait(2);
    session.succeeds(
        "sudo -u user1 sbatch -p dear -n1 --wrap 'sleep 20'
         sudo -u user2 sbatch -p dear -n2 --wrap 'sleep 600'
         sudo -u user3 sbatch -p dear -n1 -q double --wrap 'sleep 20'",
    );
    session.wait(30);
    let usage = "sshare -nPUa -A lab -o RawUsage";
    for figures in [
        "17812\n0\n35624",
        "12583\n82902\n25167",
        "8889\n143340\n17779",
        "6280\n186036\n12560",
        "4436\n216199\n8873",
    ] {
        session.prints(usage, figures);
        session.wait(60);
    }
}

#[test]
fn usage_decays_alike_whether_or_not_anything_happens_meanwhile() {
    let after_a_day = |looks: u64| {
        let mut session = lab(&format!("{FAIR} PriorityDecayHalfLife=600"));
        session.succeeds(
            "sudo -u user1 sbatch -n2 --wrap 'sleep 1000'; sudo -u user2 sbatch --wrap 'sleep 2d'",
        );
        for _ in 0..looks {
            session.wait(86400 / looks);
            session.succeeds("sbatch --wrap true");
        }
        session
            .0
            .run("sshare -nPUa -A lab -o RawUsage")
            .unwrap()
            .text
    };
    assert_eq!(after_a_day(1), after_a_day(96));
    assert_ne!(after_a_day(1), "0\n0\n0\n");
}

#[test]
fn a_user_who_has_used_less_goes_first_from_the_next_period() {
    let mut session = lab(&format!("{FAIR} PriorityDecayHalfLife=0"));
    let job = "sbatch -N2 --exclusive --wrap 'sleep 400'";
    session.succeeds(&format!(
        "for user in user1 user1 user2; do sudo -u $user {job}; done"
    ));
    session.wait(100);
    session.prints(
        "squeue -h -t PD -S i -o '%u %Q'",
        "user1 10000\nuser2 10000",
    );
    session.wait(310);
    session.prints("squeue -h -t R -o %u", "user2");
    session.says(USAGE, "user1|3200|0.250000");
}

#[test]
fn without_safe_a_job_times_out_when_its_accounts_minutes_are_spent() {
    let mut session = lab("AccountingStorageEnforce=limits PriorityDecayHalfLife=0");
    session.succeeds(
        "sacctmgr -iQ modify account lab set GrpTRESMins=cpu=18
         sudo -u user1 sbatch -n2 -t 60 --wrap 'sleep 1h'",
    );
    session.wait(660);
    session.prints("sacct -nXPa -o State,ElapsedRaw", "TIMEOUT|600");
    session.succeeds("sudo -u user2 sbatch --wrap true");
    session.wait(5);
    session.prints("squeue -h -o %r", "AssocGrpCPUMinutesLimit");
}

#[test]
fn run_minutes_are_freed_as_a_job_runs() {
    let mut session = lab("AccountingStorageEnforce=limits");
    session.succeeds(
        "sacctmgr -iQ modify account lab set GrpTRESRunMins=cpu=100
         for user in user1 user2; do sudo -u $user sbatch -t 60 --wrap 'sleep 59m'; done",
    );
    session.wait(19 * 60);
    session.prints("squeue -h -j 2 -o %r", "AssocGrpCPURunMinutesLimit");
    session.says("why 2", "a limit of account lab");
    session.wait(7 * 60);
    session.prints("squeue -h -j 2 -o %T", "RUNNING");
}

#[test]
fn a_coordinator_changes_only_what_is_below_their_account() {
    let mut session = lab("");
    session.succeeds(
        "sacctmgr -iQ add coordinator account=lab names=user1
         sacctmgr -iQ add account other
         sudo -u user1 sacctmgr -iQ add account team parent=lab",
    );
    for change in [
        "modify account lab set GrpJobs=9",
        "modify account team set parent=other",
        "add user user1 account=other",
        "add coordinator account=other names=user1",
        "delete account other",
        "add qos free",
    ] {
        session.says(
            &format!("sudo -u user1 sacctmgr -i {change}"),
            "Access/permission denied",
        );
    }
}

#[test]
fn letter_case_hides_no_account_and_no_qos_from_the_ledger() {
    let mut session = lab(
        "AccountingStorageEnforce=limits PriorityDecayHalfLife=0\nPartitionName=own Nodes=ALL QOS=Budget",
    );
    session.succeeds(
        "sacctmgr -iQ add qos budget GrpTRESMins=cpu=1
         sudo -u Lab sbatch -p own --wrap 'sleep 90'",
    );
    session.wait(100);
    session.prints("sshare -nPUa -u Lab -o Account,RawUsage", "lab|90");
    session.succeeds("sbatch -p own --wrap true");
    session.wait(5);
    session.prints("squeue -h -o %r", "QOSGrpCPUMinutesLimit");
}
