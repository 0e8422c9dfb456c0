use std::path::{Path, PathBuf};
use std::process::Command;

use regex_lite::Regex;

use crate::{dryrack, files, read, top};

fn pages() -> Vec<PathBuf> {
    [files("README.md"), files("docs/*.md")].concat()
}

/// A command after `$ `, and the lines that follow it in its block.
fn commands(page: &str) -> Vec<(String, Vec<String>)> {
    let mut commands: Vec<(String, Vec<String>)> = Vec::new();
    for block in Regex::new(r"(?s)```console\n(.*?)```")
        .unwrap()
        .captures_iter(page)
    {
        for line in block[1].replace("\\\n", "").lines() {
            match line.strip_prefix("$ ") {
                Some(command) => commands.push((command.into(), Vec::new())),
                None => commands.last_mut().unwrap().1.push(line.trim_end().into()),
            }
        }
    }
    commands
}

/// Each page runs in a folder of its own, which has the repository's examples and the page's script as job.sh.
#[test]
fn the_commands_of_the_manual_print_what_it_shows() {
    let bin = Path::new(crate::common::PROGRAM).parent().unwrap();
    let path = format!("{}:{}", bin.display(), std::env::var("PATH").unwrap());
    let mut ran = 0;
    for page in pages() {
        let folder = tempfile::tempdir().unwrap();
        for name in ["examples", "tests", "topologies"] {
            std::os::unix::fs::symlink(top().join(name), folder.path().join(name)).unwrap();
        }
        if let Some(script) = Regex::new(r"(?s)```bash\n(#!.*?)```")
            .unwrap()
            .captures(&read(&page))
        {
            std::fs::write(folder.path().join("job.sh"), &script[1]).unwrap();
        }
        for (command, shown) in commands(&read(&page)) {
            let mut bash = Command::new("bash");
            let done = bash
                .args(["-c", &format!("exec 2>&1; {command}")])
                .env("PATH", &path)
                .current_dir(&folder)
                .output()
                .unwrap();
            let printed = String::from_utf8_lossy(&done.stdout);
            let context = format!("{}: {command}\n{printed}", page.display());
            assert!(
                done.status.success()
                    || (matches!(done.status.code(), Some(1 | 3)) && !shown.is_empty()),
                "{context}"
            );
            let mut lines = printed.lines().map(str::trim_end);
            for wanted in shown.iter().filter(|line| line.trim() != "...") {
                assert!(
                    lines.any(|line| line == wanted),
                    "missing `{wanted}` in {context}"
                );
            }
            ran += 1;
        }
    }
    assert!(ran >= 10, "only {ran} commands were found");
}

#[test]
fn links_lead_somewhere_and_the_readme_lists_every_page() {
    let link = Regex::new(r"\]\(([^)#:]+)[)#]").unwrap();
    let readme = read(&top().join("README.md"));
    for page in pages() {
        for found in link.captures_iter(&read(&page)) {
            assert!(
                page.parent().unwrap().join(&found[1]).exists(),
                "{}: {}",
                page.display(),
                &found[1]
            );
        }
        let name = page.strip_prefix(top()).unwrap().to_str().unwrap();
        assert!(
            name == "README.md" || readme.contains(name),
            "the README does not list {name}"
        );
    }
}

#[test]
fn completions_and_man_pages_know_the_subcommands() {
    let completions = dryrack().args(["completions", "bash"]).output().unwrap();
    assert!(String::from_utf8_lossy(&completions.stdout).contains("--seeds"));
    let folder = tempfile::tempdir().unwrap();
    assert!(
        dryrack()
            .arg("man")
            .arg(folder.path())
            .status()
            .unwrap()
            .success()
    );
    assert!(read(&folder.path().join("dryrack-bind.1")).contains("topology"));
    assert!(read(&folder.path().join("dryrack.1")).contains("replay"));
}
