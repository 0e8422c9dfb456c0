//! `sbatch`, `srun` and `salloc` in virtual time, for what takes too long to keep as a transcript.

mod options;
mod sites;
mod steps;

use std::process::{Command, Output};

use serde_json::{Value, json};

const DRYRACK: &str = env!("CARGO_BIN_EXE_dryrack");

const CONF: &str = "\
SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory
TaskPlugin=task/affinity
SchedulerParameters=batch_sched_delay=0
DefMemPerCPU=100
NodeName=n[1-2] RealMemory=8000
PartitionName=batch Nodes=ALL Default=YES
";

/// A timeline on two small nodes.
struct Story {
    release: &'static str,
    conf: String,
    flags: Vec<&'static str>,
    timeline: Vec<Value>,
}

impl Story {
    fn on(release: &'static str) -> Self {
        Self {
            release,
            conf: CONF.into(),
            flags: Vec::new(),
            timeline: Vec::new(),
        }
    }

    fn with(mut self, setting: &str) -> Self {
        self.conf = format!("{setting}\n{}", self.conf);
        self
    }

    fn at(mut self, seconds: u32, key: &str, value: Value) -> Self {
        self.timeline
            .push(json!({"at": format!("{seconds}s"), key: value}));
        self
    }

    fn run(self, seconds: u32, line: &str) -> Self {
        self.at(seconds, "run", json!(line))
    }

    fn prints(self, seconds: u32, line: &str, text: &str) -> Self {
        self.at(seconds, "expect", json!({"run": line, "prints": text}))
    }

    /// Every expectation must hold. Gives dryrack's own warnings.
    #[track_caller]
    fn check(self) -> String {
        let cluster = json!({"topology": "pack:2 core:2 pu:1", "conf": self.conf});
        let scenario = json!({"version": 1, "slurm": self.release, "cluster": cluster, "timeline": self.timeline});
        let file = tempfile::Builder::new().suffix(".yaml").tempfile().unwrap();
        std::fs::write(&file, serde_yaml::to_string(&scenario).unwrap()).unwrap();
        let Output {
            status,
            stdout,
            stderr,
        } = Command::new(DRYRACK)
            .arg("run")
            .arg(file.path())
            .args(self.flags)
            .output()
            .unwrap();
        let warnings = String::from_utf8_lossy(&stderr).into_owned();
        assert!(
            status.success(),
            "{}\n{}{warnings}",
            self.release,
            String::from_utf8_lossy(&stdout)
        );
        warnings
    }
}
