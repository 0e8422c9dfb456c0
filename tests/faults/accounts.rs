//! Limits of QOS and associations: their reasons, and the verdict where one is not enforced.

use crate::{NEW, Story, story};

fn with_accounts(commands: &str) -> Story {
    story()
        .conf("AccountingStorageEnforce=limits,qos")
        .run(0, commands)
}

#[test]
fn a_job_that_is_too_large_for_its_association_is_refused_only_under_deny_on_limit() {
    with_accounts(
        "sacctmgr -iQ add qos deny Flags=DenyOnLimit
         sacctmgr -iQ add account lab MaxTRES=mem=1000 qos=normal,deny
         sacctmgr -iQ add user user account=lab MaxTRES=cpu=2",
    )
    .job(1, "-A lab --mem=2000", "true")
    .prints(5, "squeue -h -o '%T %r'", "PENDING AssocMaxMemPerJob")
    .contains(
        6,
        "sbatch -A lab -q deny -n4 --wrap true 2>&1 || true",
        "error: AssocMaxCpuPerJobLimit",
    )
    .run(7, "scancel 1")
    .holds();
}

#[test]
fn why_names_the_qos_of_the_partition() {
    with_accounts(
        "sacctmgr -iQ add qos one MaxJobsPU=1; scontrol update PartitionName=all QOS=one",
    )
    .job(1, "", "sleep 600")
    .job(1, "", "sleep 600")
    .contains(120, "why 2", "a limit of QOS one")
    .contains(120, "why 2", "holder  job 1")
    .holds();
}

#[test]
fn a_limit_that_is_not_enforced_takes_the_verdict_only_from_runs_that_meet_it() {
    let site = with_accounts(
        "sacctmgr -iQ add account lab GrpWall=1
         sacctmgr -iQ add account other
         sacctmgr -iQ add user user account=lab,other",
    );
    site.clone().job(1, "-A other", "true").holds_on(&[NEW]);
    let ran = site.job(1, "-A lab", "true").ran_on(NEW, "");
    ran.exits(3).says("GrpWall of account lab is not enforced");
}
