use std::time::Duration;

use dryrack::Cluster;

const MINUTE: Duration = Duration::from_secs(60);

#[test]
fn a_blocking_command_moves_the_clock() {
    let mut cluster = Cluster::builder()
        .program("solver", 10 * MINUTE, 3)
        .build()
        .unwrap();
    let output = cluster.run("srun -Q solver 2>/dev/null").unwrap();
    assert_eq!((output.status, cluster.now()), (Some(3), 10 * MINUTE));
    assert_eq!(cluster.state(1), Some("FAILED"));
}

#[test]
fn a_job_is_completing_until_its_fault_is_healed() {
    let mut cluster = Cluster::builder()
        .topology("pack:1 core:2 pu:1")
        .conf("PrologFlags=Contain\nNodeName=n1\nPartitionName=p Nodes=n1 Default=YES")
        .build()
        .unwrap();
    cluster.inject("hung_extern: {nodes: n1}").unwrap();
    let job = cluster.submit("--wrap 'sleep 5'").unwrap();
    cluster.advance(60 * MINUTE);
    assert_eq!(cluster.state(job), Some("COMPLETING"));
    cluster.heal("all").unwrap();
    cluster.advance(60 * MINUTE);
    assert_eq!(cluster.run("squeue -h -t all").unwrap().text, "");
    assert_eq!(cluster.state(job), Some("COMPLETED"));
}

#[test]
fn mistakes_are_errors_that_name_the_cause() {
    assert!(
        Cluster::builder()
            .slurm("22.06")
            .build()
            .err()
            .unwrap()
            .to_string()
            .contains("22.05")
    );
    let mut cluster = Cluster::builder().build().unwrap();
    assert!(
        cluster
            .submit("-p nosuch --wrap true")
            .unwrap_err()
            .to_string()
            .contains("Invalid partition name")
    );
    assert!(
        cluster
            .inject("slow_extrn: {delay: 1m}")
            .unwrap_err()
            .to_string()
            .contains("slow_extern")
    );
    assert_eq!(cluster.state(1), None);
}
