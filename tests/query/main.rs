//! The query commands in virtual time: what a recording of real Slurm cannot hold, because it takes
//! minutes, depends on the clock, or is dryrack's own.

#[path = "../common/mod.rs"]
mod common;

mod access;
mod accounting;
mod formats;
mod policy;
mod releases;
mod verdicts;

use std::time::Duration;

use dryrack::Cluster;

const TOPOLOGY: &str = "pack:2 numa:1 core:2 pu:1";

const CONF: &str = "\
SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory
DefMemPerCPU=100
SchedulerParameters=batch_sched_delay=0
PriorityType=priority/multifactor
PriorityWeightQOS=1000
NodeName=n[1-2] RealMemory=4000
PartitionName=all Nodes=ALL Default=YES
";

/// A login shell on a small cluster.
struct Session(Cluster);

impl Session {
    fn on(release: &str) -> Self {
        Self::with_settings(release, "")
    }

    fn with_settings(release: &str, settings: &str) -> Self {
        let builder = Cluster::builder().slurm(release).topology(TOPOLOGY);
        Self(
            builder
                .conf(&format!("{settings}\n{CONF}"))
                .build()
                .unwrap(),
        )
    }

    fn wait(&mut self, seconds: u64) {
        self.0.advance(Duration::from_secs(seconds));
    }

    #[track_caller]
    fn succeeds(&mut self, line: &str) {
        let output = self.0.run(line).unwrap();
        assert_eq!(output.status, Some(0), "{line}: {}", output.text);
    }

    #[track_caller]
    fn prints(&mut self, line: &str, wanted: &str) {
        assert_eq!(self.0.run(line).unwrap().text.trim_end(), wanted, "{line}");
    }

    #[track_caller]
    fn says(&mut self, line: &str, words: &str) {
        let text = self.0.run(line).unwrap().text;
        assert!(text.contains(words), "no {words:?} from {line}:\n{text}");
    }
}
