//! `dryrack run` and `dryrack replay`, as a user meets them.

mod bad_input;
#[path = "../common/mod.rs"]
mod common;
mod dumps;
mod files;
mod formats;
mod outputs;
mod replay;
mod saving;
mod slow_extern;
mod timeline;
mod verdicts;
mod workload;

use common::{Desk, Ran, Row, project_file};

/// Four nodes of four cores, on which jobs start at once.
const CLUSTER: &str = "\
cluster:
  conf: |
    SelectType=select/cons_tres
    SelectTypeParameters=CR_Core
    TaskPlugin=task/affinity
    PrologFlags=Contain
    SchedulerParameters=batch_sched_delay=0
    NodeName=n[1-4] Sockets=1 CoresPerSocket=4 ThreadsPerCore=1 RealMemory=8000
    PartitionName=all Nodes=ALL Default=YES
";

fn run(scenario: &str, flags: &str) -> Ran {
    Desk::with("s.yaml", scenario).dryrack(&format!("run s.yaml {flags}"))
}

fn number(row: &Row, column: &str) -> f64 {
    row[column].parse().unwrap()
}
