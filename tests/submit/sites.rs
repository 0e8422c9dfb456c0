//! Published job scripts get the verdict that real Slurm gave them. They are other people's, and are kept outside.

use std::path::Path;

use serde_json::Value;

use crate::common::{dryrack, in_shared, ran};

fn mismatches(folder: &Path, script: &str, release: &str, wanted: &Value) -> Vec<String> {
    let mut command = dryrack();
    command
        .arg("exec")
        .arg("--cluster")
        .arg(folder.join("cluster.conf"))
        .args(["--slurm", release, "--"]);
    command
        .args([
            "sh",
            "-c",
            "exec 2>&1; sbatch --hold \"$0\" && scontrol show job",
        ])
        .arg(folder.join(script));
    let printed = ran(&mut command).out;
    let fields = wanted
        .as_object()
        .unwrap()
        .iter()
        .map(|(key, value)| (key, value.as_str().unwrap()));
    let holds = |&(key, value): &(&String, &str)| match key.as_str() {
        "error" => printed.contains(value),
        _ => printed
            .split_whitespace()
            .any(|word| word.split_once('=') == Some((key, value))),
    };
    let shown = |key: &str| {
        printed
            .split_whitespace()
            .find(|word| word.starts_with(&format!("{key}=")))
    };
    let describe = |(key, value): (&String, &str)| {
        format!("{script} on {release}: {key}={value}, not {:?}", shown(key))
    };
    fields.filter(|field| !holds(field)).map(describe).collect()
}

#[test]
#[ignore = "needs ../shared/sites"]
fn shared_published_scripts_are_read_as_on_slurm() {
    let sites = in_shared("sites");
    let mut found = Vec::new();
    for folder in ["scripts", "scripts-smt"].map(|name| sites.join(name)) {
        let accepted: Value =
            serde_json::from_slice(&std::fs::read(folder.join("accepted.json")).unwrap()).unwrap();
        for (script, releases) in accepted.as_object().unwrap() {
            for (release, wanted) in releases.as_object().unwrap() {
                found.extend(mismatches(&folder, script, release, wanted));
            }
        }
    }
    assert!(found.is_empty(), "{}", found.join("\n"));
}
