//! Whether slurmctld would start on a folder, and which release a folder gets.

use dryrack::internals::{Config, Release};
use serde_json::json;

use crate::common::{Desk, in_shared, project_file};
use crate::lab::{Cluster, SMALL, cluster, files_in, folder};

fn folder_of(case: &str) -> Desk {
    let mut slurm_conf = project_file("tests/hardware/startup/base.conf");
    let desk = Desk::new();
    for line in case.split(" ; ") {
        match line.split_once(": ") {
            Some((file, text)) => desk.write(file, text),
            None => slurm_conf += &format!("{line}\n"),
        }
    }
    // The recorder's database has no QOS but `normal`.
    if case.contains("accounting_storage/slurmdbd") {
        desk.write("sacctmgr.txt", "add account lab");
    }
    desk.write("slurm.conf", slurm_conf);
    desk
}

/// Why dryrack's answer does not fit a mark of the recording, if it does not.
fn misfit(case: &str, mark: char, desk: &Desk, release: Release) -> Option<String> {
    let says_nonsense = case.to_lowercase().contains("nonsense");
    match (mark, Config::load(desk.path(), release)) {
        // A site may have built a plugin of any name for these keys.
        ('-', Ok(_)) if says_nonsense && OPEN_KEYS.iter().any(|key| case.starts_with(key)) => None,
        ('-', Ok(config)) if config.fatal_lines.is_empty() => {
            Some("dryrack says that it starts".into())
        }
        // Of a case that could not be tried, all that is known is that the plugin which it names exists.
        ('?', _) if !case.split(' ').next()?.contains('/') => None,
        ('+' | '?', Ok(config)) => config.fatal_lines.first().map(ToString::to_string),
        // dryrack gives no answer on a value that it cannot read, even where Slurm passes it over.
        ('+' | '?', Err(error)) if !says_nonsense => Some(error.to_string()),
        _ => None,
    }
}

const OPEN_KEYS: [&str; 4] = [
    "PrioritySiteFactorPlugin=",
    "JobSubmitPlugins=",
    "NodeFeaturesPlugins=",
    "PrEpPlugins=",
];

#[test]
fn every_recorded_case_starts_or_fails_as_on_real_slurm() {
    let recording = project_file("tests/hardware/startup/outcomes.txt");
    let mut lines = recording.lines().filter(|line| !line.starts_with('#'));
    let releases: Vec<Release> = lines
        .next()
        .unwrap()
        .split(' ')
        .map(|name| name.parse().unwrap())
        .collect();
    let mut misfits = Vec::new();
    let mut tried = 0;
    for line in lines {
        let (marks, case) = line.split_once(' ').unwrap();
        assert!(
            marks.len() == releases.len() && !marks.contains('.'),
            "not tried on every release: {line}"
        );
        let desk = folder_of(case);
        for (mark, &release) in marks.chars().zip(&releases) {
            tried += 1;
            if let Some(why) = misfit(case, mark, &desk, release) {
                misfits.push(format!("{release} {line}: {why}"));
            }
        }
    }
    assert!(tried > 1000);
    assert!(
        misfits.is_empty(),
        "{} of {tried}:\n{}",
        misfits.len(),
        misfits.join("\n")
    );
}

fn old_site() -> Desk {
    cluster(&format!(
        "ClusterName=old\nSelectType=select/cons_res\nSelectTypeParameters=CR_Core\nDebugFlags=Backfil,Steps\n{SMALL}"
    ))
}

#[test]
fn info_names_each_fatal_line_with_its_replacement() {
    let info = old_site().info().exits(1).json();
    assert_eq!(info["starts"], false);
    assert_eq!(
        info["fatal_lines"][0],
        json!({
            "place": "slurm.conf:2",
            "setting": "SelectType=select/cons_res",
            "why": "`select/cons_res` is obsolete since Slurm 23.11",
            "replacement": "write SelectType=select/cons_tres",
        })
    );
    let text = old_site()
        .dryrack("info --cluster . --slurm 26.05")
        .exits(1);
    text.says("slurmctld 26.05.3 would not start")
        .says("write Backfill in its place");
    assert_eq!(cluster(SMALL).info().exits(0).json()["starts"], true);
}

#[test]
fn a_run_goes_on_as_the_mended_folder_would_and_says_so() {
    let lab = cluster(&format!(
        "AccountingStoreJobComment=YES\nSelectType=select/cons_res\n{SMALL}"
    ));
    let typed = "sbatch -Q --wait --comment=kept --wrap true; sacct -nXP -o Comment,AllocCPUS";
    assert_eq!(lab.types("26.05", typed), "kept|1");
    lab.dryrack("run typed.yaml --slurm 26.05")
        .says("would not start, and dryrack goes on as if this were mended: slurm.conf:1")
        .says("add job_comment to AccountingStoreFlags");
}

#[test]
fn only_the_last_line_with_a_key_can_name_a_wrong_plugin() {
    cluster(&format!(
        "SelectType=select/cons_res\nSelectType=select/cons_tres\n{SMALL}"
    ))
    .info()
    .exits(0);
}

#[test]
fn a_fatal_line_shows_no_password() {
    let reply = cluster(&format!("DefaultStoragePass=secret\n{SMALL}"))
        .info()
        .exits(1);
    assert!(!reply.out.contains("secret") && !reply.err.contains("secret"));
}

#[test]
fn without_a_release_a_folder_gets_its_own_or_the_newest_that_starts() {
    let chosen = |lab: Desk| {
        let info = lab.dryrack("info --json --cluster .").json();
        json!([info["slurm"], info["starts"]])
    };
    assert_eq!(chosen(cluster(SMALL)), json!(["26.05.3", true]));
    let old = format!("SelectType=select/cons_res\n{SMALL}");
    assert_eq!(chosen(cluster(&old)), json!(["23.02.8", true]));
    cluster(&old)
        .dryrack("info --cluster .")
        .says("23.02.8, the newest that would start");
    assert_eq!(chosen(old_site()), json!(["23.02.8", false]));
    let shown = (
        "scontrol-show-config.txt",
        "SlurmUser = root(0)\r\nSLURM_VERSION    = 24.05.2\r\n",
    );
    assert_eq!(
        chosen(folder(&[("slurm.conf", &old), shown])),
        json!(["24.05.2", false])
    );
    let unknown = ("scontrol-show-config.txt", "\nSLURM_VERSION = 2.6.5\n");
    let lab = folder(&[("slurm.conf", SMALL), unknown]);
    lab.dryrack("info --cluster .")
        .refused("scontrol-show-config.txt:2: unknown Slurm release");
}

#[test]
#[ignore = "needs ../shared"]
fn shared_every_surveyed_site_gets_a_release() {
    let sites: Vec<_> = files_in(&in_shared("survey"))
        .into_iter()
        .filter(|site| site.is_dir())
        .collect();
    assert!(!sites.is_empty());
    for site in sites {
        let config = Config::open(&site, None).unwrap();
        assert_eq!(config.fatal_lines, [], "{}", site.display());
    }
}
