//! The views of a small cluster, whose records a real controller has written.

use std::time::Duration;

use super::*;
use crate::Cluster;
use crate::base::units::Limit;
use crate::base::{Exit, JobId, NodeId, StepId, Tres};
use crate::config::Memory;
use crate::records::JobState;

const CONF: &str = "
SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory
DefMemPerCPU=100
SchedulerParameters=batch_sched_delay=0
GresTypes=gpu
AccountingStorageTRES=gres/gpu
NodeName=n[1-2] RealMemory=4000 Gres=gpu:a100:2
PartitionName=all Nodes=ALL Default=YES
";

/// The cluster ten seconds after `lines` were typed.
fn cluster(release: &str, lines: &str) -> Cluster {
    let mut cluster = Cluster::builder()
        .slurm(release)
        .topology("pack:2 core:2 pu:1")
        .conf(CONF)
        .gres("Name=gpu Type=a100 File=/dev/nvidia[0-1] Cores=2-3")
        .build()
        .unwrap();
    let output = cluster.run(lines).unwrap();
    assert_eq!(output.status, Some(0), "{}", output.text);
    cluster.advance(Duration::from_secs(10));
    cluster
}

fn tres(list: &str) -> Tres {
    list.parse().unwrap()
}

#[test]
fn a_running_job_has_typed_times_and_resources() {
    let cluster = cluster(
        "26.05",
        "sbatch -n2 -t 5 --gres=gpu:1 --wrap 'srun -n1 sleep 99'",
    );
    cluster.inspect(|cluster| {
        let job = cluster.job(JobId(1)).unwrap();
        let limit = Duration::from_secs(300);
        assert_eq!(job.time_limit(), Limit::Finite(limit));
        assert_eq!(job.end_time(), Some(job.start_time().unwrap() + limit));
        assert_eq!(job.nodes(), [NodeId(0)]);
        assert_eq!(job.min_memory(), Memory::PerCpu(100));
        assert_eq!(
            job.tres(),
            tres("cpu=2,mem=200,node=1,billing=2,gres/gpu=1")
        );
        let steps: Vec<StepId> = job.running_steps().map(StepInfo::id).collect();
        assert_eq!(steps, [StepId::Batch, StepId::Numbered(0)]);
    });
}

#[test]
fn a_node_and_its_partition_count_what_they_have() {
    let lines = "sbatch -n2 --gres=gpu:1 --wrap 'sleep 99'; sleep 5
                 scontrol update node=n1 state=drain reason=disk";
    cluster("26.05", lines).inspect(|cluster| {
        let node = cluster.node(NodeId(0));
        assert_eq!(
            (node.state.base, node.state.flags),
            (BaseState::Mixed, NodeFlags::DRAIN)
        );
        assert_eq!(node.tres_used(), tres("cpu=2,mem=200,gres/gpu=1"));
        assert_eq!(node.gres_sockets(&node.kind.gres[0]).to_string(), "1");
        assert_eq!(
            node.gres_used()[0].indices.as_ref().unwrap().to_string(),
            "0"
        );
        let partition = node.partitions().next().unwrap();
        assert_eq!(
            partition.tres(),
            tres("cpu=8,mem=8000,node=2,billing=8,gres/gpu=4")
        );
    });
}

#[test]
fn a_flag_hides_the_base_state_in_squeue_and_in_the_library() {
    let mut cluster = cluster(
        "26.05",
        "sbatch --wrap 'sleep 99'; sleep 5; scancel -f -s STOP 1",
    );
    let base = cluster.inspect(|cluster| cluster.job(JobId(1)).unwrap().base_state());
    assert_eq!(base, JobState::Running);
    assert_eq!(cluster.state(1), Some("STOPPED"));
    assert_eq!(cluster.run("squeue -ho %T").unwrap().text, "STOPPED\n");
}

#[test]
fn every_state_is_read_by_its_name_and_its_code() {
    for &state in ShownState::ALL {
        assert_eq!(ShownState::parse(state.name()), Some(state));
        assert_eq!(ShownState::parse(&state.code().to_lowercase()), Some(state));
    }
    assert_eq!(ShownState::parse("RUN"), None);
}

#[test]
fn a_held_job_has_an_estimate_and_no_allocation() {
    for (release, nodes) in [("22.05", 2), ("26.05", 1)] {
        cluster(release, "sbatch -H -n3 -c2 --wrap true").inspect(|cluster| {
            let job = cluster.job(JobId(1)).unwrap();
            assert_eq!(job.node_count(), nodes, "on {release}");
            assert_eq!((job.tres_allocated(), job.start_time()), (None, None));
        });
    }
}

#[test]
fn a_file_name_gets_what_the_controller_knows() {
    for (release, name) in [("22.05", "/%3j-1-x-%-%N"), ("26.05", "/001-1-x-%-%N")] {
        cluster(release, "sbatch -H -J x -o /%3j-%j-%x-%%-%N --wrap true").inspect(|cluster| {
            let job = cluster.job(JobId(1)).unwrap();
            assert_eq!(job.expand(&job.std_out()), name);
        });
    }
}

#[test]
fn accounting_knows_nothing_after_its_instant() {
    cluster("26.05", "sbatch --wrap 'sleep 5; exit 3'").inspect(|cluster| {
        let at = |second| cluster.accounted_jobs(None, Time::from_secs(second))[0];
        assert_eq!(
            (at(3).state, at(3).exit_code()),
            (JobState::Running, Exit::SUCCESS)
        );
        assert_eq!(at(3).steps().next().unwrap().end, None);
        assert_eq!(
            (at(10).state, at(10).exit_code()),
            (JobState::Failed, Exit::Code(3))
        );
        assert!(cluster.accounted_jobs(None, Time::from_secs(-1)).is_empty());
    });
}
