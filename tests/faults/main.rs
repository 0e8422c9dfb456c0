//! Faults, logs and sweeps, through the binary.

mod commands;
mod input;
mod logs;
mod messages;
mod nodes;
mod sweeps;
mod teardown;

use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use tempfile::TempDir;

const OLD: &str = "20.11.7";
const MIDDLE: &str = "22.05.8";
const NEW: &str = "26.05.3";

const CLUSTER: &str = r#"cluster:
  topology: "pack:2 numa:1 core:4 pu:2"
  gres: NodeName=n3 Name=gpu File=/dev/nvidia[0-1]
  conf: |
    SelectTypeParameters=CR_Core_Memory
    DefMemPerCPU=100
    PrologFlags=Contain
    SchedulerParameters=batch_sched_delay=0
    GresTypes=gpu
    NodeName=n[1-2] RealMemory=32000
    NodeName=n3 RealMemory=32000 Gres=gpu:2
    PartitionName=all Nodes=ALL Default=YES
"#;

fn dryrack<'a>(args: impl IntoIterator<Item = &'a str>) -> Output {
    Command::new(env!("CARGO_BIN_EXE_dryrack"))
        .args(args)
        .output()
        .unwrap()
}

fn text(output: &Output) -> String {
    String::from_utf8_lossy(&[&output.stdout[..], &output.stderr[..]].concat()).into_owned()
}

fn in_project(path: &str) -> String {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join(path)
        .display()
        .to_string()
}

/// A scenario on three small nodes, built one entry at a time.
#[derive(Clone, Default)]
struct Story {
    conf: Vec<String>,
    cgroup: String,
    entries: Vec<String>,
}

fn story() -> Story {
    Story::default()
        .conf("SelectType=select/cons_tres")
        .conf("TaskPlugin=task/affinity")
}

fn quoted(text: &str) -> String {
    serde_json::to_string(text).unwrap()
}

impl Story {
    fn conf(mut self, line: &str) -> Self {
        let key = line.split('=').next().unwrap();
        self.conf.retain(|old| !old.starts_with(&format!("{key}=")));
        self.conf.push(line.into());
        self
    }

    fn entry(mut self, at: u32, action: String) -> Self {
        self.entries.push(format!("  - {{at: {at}, {action}}}\n"));
        self
    }

    fn fault(self, at: u32, fault: &str) -> Self {
        self.entry(at, format!("fault: {fault}"))
    }

    fn heal(self, at: u32, what: &str) -> Self {
        self.entry(at, format!("heal: {what}"))
    }

    fn run(self, at: u32, lines: &str) -> Self {
        self.entry(at, format!("run: {}", quoted(lines)))
    }

    /// Submits a script of one line.
    fn job(self, at: u32, options: &str, script: &str) -> Self {
        self.run(at, &format!("sbatch {options} --wrap '{script}'"))
    }

    fn prints(self, at: u32, lines: &str, output: &str) -> Self {
        self.entry(
            at,
            format!(
                "expect: {{run: {}, prints: {}}}",
                quoted(lines),
                quoted(output)
            ),
        )
    }

    fn contains(self, at: u32, lines: &str, part: &str) -> Self {
        self.entry(
            at,
            format!(
                "expect: {{run: {}, contains: {}}}",
                quoted(lines),
                quoted(part)
            ),
        )
    }

    fn logged(self, at: u32, line: &str, count: u32) -> Self {
        self.entry(
            at,
            format!("expect: {{log: {}, count: {count}}}", quoted(line)),
        )
    }

    /// Each job in the queue, by id and state.
    fn queue(self, at: u32, jobs: &str) -> Self {
        self.prints(at, "squeue -h -S i -o '%i %T'", jobs)
    }

    /// A node's state and reason.
    fn node(self, at: u32, node: &str, shown: &str) -> Self {
        self.prints(at, &format!("sinfo -h -n {node} -o '%T %E'"), shown)
    }

    /// Accounting's rows for all runs of job 1.
    fn rows(self, at: u32, fields: &str, rows: &str) -> Self {
        self.prints(at, &format!("sacct -n -P -D -j 1 -o JobID,{fields}"), rows)
    }

    fn save(&self, folder: &TempDir) -> PathBuf {
        let conf: String = self
            .conf
            .iter()
            .map(|line| format!("    {line}\n"))
            .collect();
        let (path, cgroup) = (folder.path().join("story.yaml"), quoted(&self.cgroup));
        std::fs::write(
            &path,
            format!(
                "{CLUSTER}{conf}  cgroup: {cgroup}\ntimeline:\n{}",
                self.entries.concat()
            ),
        )
        .unwrap();
        path
    }

    fn output(&self, release: &str, more: &[&str]) -> Output {
        let folder = TempDir::new().unwrap();
        dryrack(
            [
                &[
                    "run",
                    self.save(&folder).to_str().unwrap(),
                    "--slurm",
                    release,
                ],
                more,
            ]
            .concat(),
        )
    }

    #[track_caller]
    fn holds_on(&self, releases: &[&str]) {
        for release in releases {
            let output = self.output(release, &[]);
            assert!(output.status.success(), "on {release}:\n{}", text(&output));
        }
    }

    #[track_caller]
    fn holds(&self) {
        self.holds_on(&[OLD, MIDDLE, NEW]);
    }

    /// The controller's log and n1's, without their dates.
    #[track_caller]
    fn logs(&self, release: &str) -> [String; 2] {
        let folder = TempDir::new().unwrap();
        let output = self.output(release, &["--logs", folder.path().to_str().unwrap()]);
        assert!(output.status.success(), "{}", text(&output));
        ["slurmctld.log", "n1.log"].map(|name| {
            let log = std::fs::read_to_string(folder.path().join(name)).unwrap_or_default();
            log.lines()
                .map(|line| format!("{}\n", &line["[2026-01-01T00:00:00.000] ".len()..]))
                .collect()
        })
    }
}

#[track_caller]
fn assert_has(log: &str, lines: &[&str]) {
    assert!(
        log.contains(&format!("{}\n", lines.join("\n"))),
        "wanted, in a row:\n{}\n\ngot:\n{log}",
        lines.join("\n")
    );
}

#[test]
fn the_examples_pass() {
    let examples = glob::glob(&in_project("examples/fault-*.yaml"))
        .unwrap()
        .map(Result::unwrap)
        .collect::<Vec<_>>();
    assert!(examples.len() >= 4);
    for example in examples {
        let output = dryrack(["run", example.to_str().unwrap()]);
        assert!(
            output.status.success(),
            "{}:\n{}",
            example.display(),
            text(&output)
        );
    }
}
