//! The built-in examples, and the table of rules.

use std::fs::read_to_string;

use super::*;

#[test]
fn every_example_is_listed_and_passes_on_each_release_that_it_names() {
    let listed = common::ran(dryrack().args(["examples", "--json"])).json();
    let listed = listed["examples"].as_array().unwrap();
    let files = [files_in("examples", "yaml"), files_in("examples", "sh")].concat();
    assert_eq!(listed.len(), files.len());
    for path in files {
        let (name, text) = (
            path.file_stem().unwrap().to_str().unwrap(),
            read_to_string(&path).unwrap(),
        );
        let entry = listed.iter().find(|entry| entry["name"] == name).unwrap();
        assert_ne!(entry["summary"], "", "{name} needs a first line of comment");
        assert_eq!(common::ran(dryrack().args(["examples", name])).out, text);
        let ran = common::ran(dryrack().args(["examples", name, "--run"]));
        assert_eq!(ran.status, Some(0), "{name}\n{}{}", ran.out, ran.err);
        for release in text
            .lines()
            .filter_map(|line| line.strip_prefix("# Passes on:"))
            .flat_map(str::split_whitespace)
        {
            let ran = common::ran(dryrack().arg("run").arg(&path).args(["--slurm", release]));
            assert_eq!(
                ran.status,
                Some(0),
                "{name} on {release}\n{}{}",
                ran.out,
                ran.err
            );
        }
    }
}

#[test]
fn an_unknown_example_suggests_the_nearest() {
    let ran = common::ran(dryrack().args(["examples", "steps-monitr"]));
    assert_eq!(ran.status, Some(2));
    assert_has(&ran.err, &["did you mean `steps-monitor`"]);
}

#[test]
fn two_releases_list_the_rules_in_which_they_differ() {
    let table = common::ran(dryrack().args([
        "releases", "--slurm", "21.08.4", "--slurm", "21.08.5", "gres",
    ]))
    .out;
    assert_has(
        &table,
        &["gres_none_rejected", "from 21.08.0 until 21.08.5"],
    );
    assert!(
        !table.contains("client_checks_gres") && !table.contains("cpus_per_task_implies_exact"),
        "{table}"
    );
}

#[test]
fn options_and_fields_that_come_with_a_release_are_listed() {
    ran(dryrack().args(["releases", "--", "--prefer"])).says("from 22.05.0");
}

#[test]
fn the_manual_has_the_current_table_of_rules() {
    const MARK: &str = "<!-- The rest is the output of `dryrack releases --markdown`. -->\n\n";
    let (path, table) = (
        in_project("docs/releases.md"),
        common::ran(dryrack().args(["releases", "--markdown"])).out,
    );
    let page = read_to_string(&path).unwrap();
    let current = format!("{}{MARK}{table}", page.split_once(MARK).unwrap().0);
    if std::env::var_os("DRYRACK_UPDATE").is_some() {
        std::fs::write(path, current).unwrap();
    } else {
        assert!(
            page == current,
            "docs/releases.md is out of date: run this test with DRYRACK_UPDATE=1"
        );
    }
}
