//! `sbatch`, `srun` and `salloc` in virtual time, for what takes too long to keep as a transcript.

#[path = "../common/mod.rs"]
mod common;
mod options;
mod releases;
mod sites;
mod steps;

use common::{Desk, Ran};
use serde_json::{Value, json};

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
    flags: &'static str,
    timeline: Vec<Value>,
}

impl Story {
    fn on(release: &'static str) -> Self {
        Self {
            release,
            conf: CONF.into(),
            flags: "",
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

    fn play(self) -> Ran {
        let cluster = json!({"topology": "pack:2 core:2 pu:1", "conf": self.conf});
        let scenario = json!({"version": 1, "slurm": self.release, "cluster": cluster, "timeline": self.timeline});
        Desk::with("story.yaml", serde_yaml::to_string(&scenario).unwrap())
            .dryrack(&format!("run story.yaml {}", self.flags))
    }

    /// Every expectation must hold, and nothing may be in doubt.
    #[track_caller]
    fn check(self) -> Ran {
        self.play().exits(0)
    }
}
