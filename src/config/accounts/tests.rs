use super::*;
use crate::base::Tres;
use crate::config::Settings;

fn accounts(commands: &str) -> Accounts {
    Accounts::from_commands(commands).unwrap()
}

fn change(command: &str) -> AccountChange {
    AccountChange::parse(&shlex::split(command).unwrap()).unwrap()
}

fn tres(list: &str) -> Tres {
    list.parse().unwrap()
}

#[test]
fn users_inherit_qos_and_max_limits_but_not_group_limits() {
    let all = accounts(
        "add qos a,b Priority=5 MaxTRESPU=cpu=4,mem=2G
         # A comment.
         add account lab qos=a,b MaxJobs=3 MaxTRES=cpu=8,node=1 GrpJobs=9
         add account team parent=lab MaxJobs=2
         add user ann account=team MaxTRES=cpu=4
         modify user ann set qos-=b",
    );
    let ann = all.association("ann", None).unwrap().effective();
    assert_eq!(ann.qos, ["a"]);
    assert_eq!(ann.limits.of(LimitScope::PerUser).running, Some(2));
    assert_eq!(ann.limits.of(LimitScope::PerJob).tres, tres("cpu=4,node=1"));
    assert_eq!(ann.limits.of(LimitScope::Group).running, None);
    let per_user = all.qos("B").unwrap().limits.of(LimitScope::PerUser);
    assert_eq!(per_user.tres, tres("cpu=4,mem=2048"));
}

#[test]
fn a_move_in_the_tree_changes_what_is_inherited() {
    let mut all = accounts("add account a MaxJobs=1\nadd account b\nadd user ann account=b");
    all.apply(&change("modify account b set parent=a")).unwrap();
    let limits = &all.association("ann", None).unwrap().effective().limits;
    assert_eq!(limits.of(LimitScope::PerUser).running, Some(1));
    let depths: Vec<_> = all.tree().iter().map(|branch| branch.depth).collect();
    assert_eq!(depths, [0, 1, 1, 2, 3]);
}

#[test]
fn a_refused_change_changes_nothing() {
    let mut all = accounts("add account a\nadd account b parent=a");
    let refusal = all.apply(&change("modify account a,b set MaxJobs=1 parent=b"));
    assert!(matches!(refusal, Err(AccountError::BadParent { .. })));
    assert_eq!(all.account("a").unwrap().parent.as_deref(), Some(ROOT));
    let refusal = all.apply(&change("add user ann account=a DefaultAccount=b"));
    assert!(matches!(
        refusal,
        Err(AccountError::NotInDefaultAccount { .. })
    ));
    assert!(all.association("ann", Some("a")).is_none());
}

#[test]
fn a_deleted_qos_leaves_every_list() {
    let mut all = accounts(
        "add qos low\nadd qos high preempt=low\nadd account lab qos=low,high DefaultQOS=low",
    );
    all.apply(&change("delete qos low")).unwrap();
    assert!(all.qos("high").unwrap().preempt.is_empty());
    let lab = &all.account("lab").unwrap().own;
    assert_eq!(lab.qos, ["high"]);
    assert_eq!(lab.default_qos, None);
}

#[test]
fn what_is_not_enforced_is_a_doubt_only_for_jobs_under_it() {
    let all = accounts(
        "add qos gpu MaxTRESPU=cpu=4,energy=1 Flags=DenyOnLimit
         add account lab GrpWall=2 Fairshare=10
         add account team parent=lab
         add account other",
    );
    assert_eq!(
        all.warnings,
        ["MaxTRESPerUser=energy", "GrpWall"]
            .map(|name| format!("sacctmgr: {name} is accepted but not enforced by dryrack"))
    );
    let doubts = |account, qos, settings: &Settings| -> Vec<String> {
        let doubts = all.doubts("ann", account, [qos].into_iter(), settings);
        doubts.into_iter().map(|doubt| doubt.what).collect()
    };
    let mut settings = Settings::default();
    assert!(doubts("team", "gpu", &settings).is_empty());
    settings.enforce.limits = true;
    assert!(doubts("other", "normal", &settings).is_empty());
    assert_eq!(
        doubts("team", "gpu", &settings),
        ["MaxTRESPerUser=energy of QOS gpu", "GrpWall of account lab"]
            .map(|what| format!("{what} is not enforced, and a job came under it"))
    );
}

#[test]
fn a_bad_line_is_named_and_a_repeated_one_is_not() {
    let error = Accounts::from_commands("add qos a\nadd qos a\nadd qos b MaxWall=x").unwrap_err();
    let error = error.to_string();
    assert!(
        error.starts_with("line 3: sacctmgr: Bad MaxWall time format: MaxWall=x"),
        "{error}"
    );
}

#[test]
fn a_dump_loads_as_the_accounts_that_it_was_made_of() {
    let wording = Wording {
        cluster: "lab",
        release: crate::release::Release::default(),
    };
    let all = accounts(
"modify qos normal set Description=usual
         add qos high Priority=9 MaxTRESPU=gres/gpu:a100=1,cpu=4 MaxWall=90 PreemptExemptTime=5 GraceTime=7
         add qos low Flags=NoDecay UsageFactor=0.5
         modify qos high set Preempt=low PreemptMode=cancel
         add account zoo 'Description=cats: big' GrpTRES=mem=2G
         add account team parent=zoo Fairshare=parent
         add account art
         add user ann account=team AdminLevel=Operator QOS=high,low
         add user ann account=art MaxJobs=1
         add user ann account=art partition=a,b MaxJobs=2
         add coordinator account=zoo names=ann",
);
    let dump = all.dump(wording);
    assert!(dump.contains(
        &"Account - 'team':Description='team':Organization='zoo':Fairshare=2147483647".into()
    ));
    assert_eq!(accounts(&dump.join("\r\n")).dump(wording), dump);
    let mut again = all.clone();
    for change in all.changes_to_load(&dump.join("\n")).unwrap() {
        again.apply(&change).unwrap();
    }
    assert_eq!(again.dump(wording), dump);
}
