//! Scenarios that are built one entry at a time.

use crate::common::{Desk, Ran};
use crate::{MIDDLE, NEW, OLD};

pub const CLUSTER: &str = r#"cluster:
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

/// A scenario on three small nodes, built one entry at a time.
#[derive(Clone, Default)]
pub struct Story {
    conf: Vec<String>,
    pub cgroup: String,
    pub entries: Vec<String>,
}

pub fn story() -> Story {
    Story::default()
        .conf("SelectType=select/cons_tres")
        .conf("TaskPlugin=task/affinity")
}

fn quoted(text: &str) -> String {
    serde_json::to_string(text).unwrap()
}

impl Story {
    pub fn conf(mut self, line: &str) -> Self {
        let key = line.split('=').next().unwrap();
        self.conf.retain(|old| !old.starts_with(&format!("{key}=")));
        self.conf.push(line.into());
        self
    }

    pub fn entry(mut self, at: u32, action: String) -> Self {
        self.entries.push(format!("  - {{at: {at}, {action}}}\n"));
        self
    }

    pub fn fault(self, at: u32, fault: &str) -> Self {
        self.entry(at, format!("fault: {fault}"))
    }

    pub fn heal(self, at: u32, what: &str) -> Self {
        self.entry(at, format!("heal: {what}"))
    }

    pub fn run(self, at: u32, lines: &str) -> Self {
        self.entry(at, format!("run: {}", quoted(lines)))
    }

    /// Submits a script of one line.
    pub fn job(self, at: u32, options: &str, script: &str) -> Self {
        self.run(at, &format!("sbatch {options} --wrap '{script}'"))
    }

    pub fn prints(self, at: u32, lines: &str, output: &str) -> Self {
        self.entry(
            at,
            format!(
                "expect: {{run: {}, prints: {}}}",
                quoted(lines),
                quoted(output)
            ),
        )
    }

    pub fn contains(self, at: u32, lines: &str, part: &str) -> Self {
        self.entry(
            at,
            format!(
                "expect: {{run: {}, contains: {}}}",
                quoted(lines),
                quoted(part)
            ),
        )
    }

    pub fn logged(self, at: u32, line: &str, count: u32) -> Self {
        self.entry(
            at,
            format!("expect: {{log: {}, count: {count}}}", quoted(line)),
        )
    }

    /// Each job in the queue, by id and state.
    pub fn queue(self, at: u32, jobs: &str) -> Self {
        self.prints(at, "squeue -h -S i -o '%i %T'", jobs)
    }

    /// A node's state and reason.
    pub fn node(self, at: u32, node: &str, shown: &str) -> Self {
        self.prints(at, &format!("sinfo -h -n {node} -o '%T %E'"), shown)
    }

    /// Accounting's rows for all runs of job 1.
    pub fn rows(self, at: u32, fields: &str, rows: &str) -> Self {
        self.prints(at, &format!("sacct -n -P -D -j 1 -o JobID,{fields}"), rows)
    }

    /// A desk with the scenario in `story.yaml`.
    fn on_desk(&self) -> Desk {
        let conf: String = self
            .conf
            .iter()
            .map(|line| format!("    {line}\n"))
            .collect();
        let cgroup = quoted(&self.cgroup);
        let timeline = self.entries.concat();
        Desk::with(
            "story.yaml",
            format!("{CLUSTER}{conf}  cgroup: {cgroup}\ntimeline:\n{timeline}"),
        )
    }

    pub fn ran_on(&self, release: &str, options: &str) -> Ran {
        self.on_desk()
            .dryrack(&format!("run story.yaml --slurm {release} {options}"))
    }

    #[track_caller]
    pub fn holds_on(&self, releases: &[&str]) {
        for release in releases {
            self.ran_on(release, "").exits(0);
        }
    }

    #[track_caller]
    pub fn holds(&self) {
        self.holds_on(&[OLD, MIDDLE, NEW]);
    }

    /// The controller's log and n1's, without their dates.
    #[track_caller]
    pub fn logs(&self, release: &str) -> [String; 2] {
        let desk = self.on_desk();
        desk.dryrack(&format!("run story.yaml --slurm {release} --logs logs"))
            .exits(0);
        ["logs/slurmctld.log", "logs/n1.log"].map(|name| {
            // A node with nothing to say has no log.
            let log = std::fs::read_to_string(desk.path().join(name)).unwrap_or_default();
            log.lines()
                .map(|line| format!("{}\n", &line["[2026-01-01T00:00:00.000] ".len()..]))
                .collect()
        })
    }
}

#[track_caller]
pub fn assert_has(log: &str, lines: &[&str]) {
    assert!(
        log.contains(&format!("{}\n", lines.join("\n"))),
        "wanted, in a row:\n{}\n\ngot:\n{log}",
        lines.join("\n")
    );
}
