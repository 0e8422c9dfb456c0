//! What `dryrack bind` prints, and what no recording can show.

use std::fs;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::common::Desk;
use crate::{answers, bind, data, placement};

fn printed(cluster: &str, args: &[&str], status: i32) -> String {
    let output = bind(cluster)
        .args(args)
        .assert()
        .code(status)
        .get_output()
        .clone();
    String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
}

fn results(cluster: &str, args: &[&str]) -> Vec<Value> {
    let output = bind(cluster).args(args).arg("--json").output().unwrap();
    serde_json::from_slice::<Value>(&output.stdout).unwrap()["results"]
        .as_array()
        .unwrap()
        .clone()
}

/// The `xeon` cluster with more lines in its files.
fn xeon_with(conf: &str, cgroup: &str) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (file, more) in [("hwloc.xml", ""), ("gres.conf", ""), ("slurm.conf", conf)] {
        fs::write(
            folder.path().join(file),
            fs::read_to_string(data("clusters/xeon").join(file)).unwrap() + more,
        )
        .unwrap();
    }
    fs::write(folder.path().join("cgroup.conf"), cgroup).unwrap();
    folder
}

fn answer(cluster: impl AsRef<std::path::Path>, job: &str, step: &str) -> Value {
    answers(
        cluster,
        "26.05",
        &json!({ "job": job, "step": step }).to_string(),
    )
    .remove(0)
}

#[test]
fn the_table_has_a_row_for_each_rank() {
    let text = printed("xeon", &["--job", "-n2 -c2 --gpus-per-task=1"], 0);
    assert!(
        text.contains("RANK  NODE  CPUS  SOCKET  NUMA  GPUS  MASK\n0     n1    0,12  0       0     0     0x001001\n"),
        "{text}"
    );
}

#[test]
fn releases_are_compared_side_by_side() {
    let text = printed(
        "xeon",
        &[
            "--job",
            "-n2 -c4",
            "--slurm",
            "22.05.8",
            "--slurm",
            "26.05.3",
            "--explain",
        ],
        0,
    );
    for part in [
        "2 of 2 ranks differ",
        "add `-c4` to srun",
        "lacks the rule cpus_per_task_inherited",
    ] {
        assert!(text.contains(part), "{part}: {text}");
    }
}

#[test]
fn like_nodes_are_folded() {
    let text = Desk::new()
        .dryrack("bind --topology cray-xc --job '-N100 --ntasks-per-node=2 -c24'")
        .exits(0)
        .out;
    assert!(
        text.contains("n[2-100]: like n1, with 198 more ranks") && text.lines().count() < 40,
        "{text}"
    );
}

#[test]
fn every_cure_removes_its_problem() {
    let cases = [
        (
            "xeon",
            "22.05",
            "-n2 -c4",
            "",
            "cpus_per_task_not_inherited",
        ),
        ("xeon", "26.05", "-N1 --exclusive", "-n4", "shared_cpus"),
        (
            "xeon",
            "26.05",
            "-N1 --exclusive",
            "-n2 -c4 --cpu-bind=threads -m block:fcyclic",
            "across_numa_nodes",
        ),
        (
            "quad",
            "26.05",
            "-N1 --exclusive --gpus=4",
            "-n4 -c8 --gpu-bind=map_gpu:0,1,2,3",
            "far_gpu",
        ),
        ("xeon", "26.05", "-N1 --exclusive", "-n2 -c2", "idle_cores"),
    ];
    for (cluster, release, job, step, problem) in cases {
        let advice_for = |job: &str, step: &str| {
            let result =
                results(cluster, &["--slurm", release, "--job", job, "--step", step]).remove(0);
            assert!(result["tasks"].is_array(), "{result}");
            result["advice"]
                .as_array()
                .unwrap()
                .iter()
                .find(|advice| advice["problem"] == problem)
                .cloned()
        };
        let cure =
            &advice_for(job, step).unwrap_or_else(|| panic!("{problem} was not found"))["cure"];
        let with = |options: &str, key: &str| format!("{options} {}", cure[key].as_str().unwrap());
        assert_eq!(advice_for(&with(job, "sbatch"), &with(step, "srun")), None);
    }
}

#[test]
fn a_sound_placement_gets_no_advice() {
    assert_eq!(
        results("xeon", &["--job", "-N1 -n2 -c12"])[0]["advice"],
        json!([])
    );
}

#[test]
fn a_script_shows_each_of_its_steps() {
    let folder = tempfile::tempdir().unwrap();
    let script = folder.path().join("job.sh");
    fs::write(
        &script,
        "#!/bin/bash\n#SBATCH -n2 -c4\nsrun ./solve\nsrun -n64 ./solve\n",
    )
    .unwrap();
    let results = results("xeon", &[script.to_str().unwrap(), "--slurm", "22.05"]);
    assert_eq!(
        (
            &results[0]["line"],
            &results[0]["advice"][0]["cure"]["srun"]
        ),
        (&json!(3), &json!("-c4"))
    );
    assert_eq!(
        placement(&results[0]),
        placement(&self::results("xeon", &["--job", "-n2 -c4", "--slurm", "22.05"])[0])
    );
    assert!(placement(&results[1]).contains("More processors requested than permitted"));
}

#[test]
fn the_picture_keeps_options_as_text() {
    let folder = tempfile::tempdir().unwrap();
    let svg = folder.path().join("ranks.svg");
    printed(
        "quad",
        &[
            "--job",
            "-n4 --comment='<b>&'",
            "--svg",
            svg.to_str().unwrap(),
        ],
        0,
    );
    let text = fs::read_to_string(svg).unwrap();
    let document = roxmltree::Document::parse(&text).unwrap();
    assert!(
        document
            .descendants()
            .any(|node| node.text().is_some_and(|text| text.contains("<b>&")))
    );
}

#[test]
fn refusals_exit_1_and_bad_input_2() {
    assert!(
        printed("xeon", &["--job", "-n2", "--step", "-N2"], 1)
            .contains("Only allocated 1 nodes asked for 2")
    );
    assert!(
        printed(
            "xeon",
            &["--job", "-n2", "--running", "-n1", "--step", "-n1"],
            1
        )
        .contains("The step waits")
    );
    assert!(printed("xeon", &["--job", "-n2 'x"], 2).contains("unbalanced quotes"));
    assert!(
        printed("xeon", &["--busy", "-c99", "--job", "-n2"], 2)
            .contains("--busy `-c99` did not start")
    );
    let output = bind("xeon")
        .arg("--batch")
        .write_stdin("{oops\n{\"job\": \"-n1\"}\n")
        .assert()
        .code(2)
        .get_output()
        .clone();
    assert_eq!(String::from_utf8(output.stdout).unwrap().lines().count(), 2);
    assert!(
        String::from_utf8(output.stderr)
            .unwrap()
            .contains("standard input:1: not JSON")
    );
}

#[test]
fn constrained_devices_are_numbered_from_zero() {
    let cluster = xeon_with(
        "TaskPlugin=task/cgroup,task/affinity\n",
        "ConstrainDevices=yes\n",
    );
    let tasks = &answer(cluster.path(), "-n2 -c2 --gpus-per-task=1", "")["tasks"];
    assert_eq!(
        (&tasks[1]["gpus"], &tasks[1]["physical_gpus"]),
        (&json!("0"), &json!("1"))
    );
}

/// The one way out of a job's CPUs: a NUMA node is given whole, unless a cgroup withholds it.
#[test]
fn ldoms_leave_the_job_unless_cores_are_constrained() {
    let mask = |cluster| placement(&answer(cluster, "-n1 -c2", "--cpu-bind=ldoms"));
    assert_eq!(
        mask(data("clusters/xeon")),
        "n1:0,2,4,6,8,10,12,14,16,18,20,22"
    );
    let cluster = xeon_with(
        "TaskPlugin=task/cgroup,task/affinity\n",
        "ConstrainCores=yes\n",
    );
    assert_eq!(mask(cluster.path().into()), "n1:0,12");
}

#[test]
fn memory_is_bound_to_the_listed_numa_nodes() {
    let tasks = &answer("xeon", "-N1 --exclusive", "-n2 -c12 --mem-bind=map_mem:1,0")["tasks"];
    assert_eq!(
        (&tasks[0]["numa_nodes"], &tasks[0]["memory_nodes"]),
        (&json!("0"), &json!("1"))
    );
}

/// The `xeon` cluster with a partition `short` that enforces its limits, and one of a higher tier.
fn xeon_with_partitions() -> TempDir {
    xeon_with(
        "EnforcePartLimits=ALL\n\
         PartitionName=short Nodes=n1 MaxTime=10\n\
         PartitionName=urgent Nodes=n2 PriorityTier=5\n\
         PartitionName=closed Nodes=n1 State=DOWN\n",
        "",
    )
}

#[test]
fn a_job_meets_the_limits_and_tiers_of_its_partitions() {
    let cluster = xeon_with_partitions();
    for (job, expected) in [
        ("-p short -t 60", "Requested time limit is invalid"),
        ("-p short -L nosuch", "Invalid license specification"),
        ("-p short,urgent -t 5", "n2:"),
    ] {
        let found = placement(&answer(cluster.path(), job, "-n1"));
        assert!(found.contains(expected), "{job}: {found}");
    }
}

#[test]
fn a_job_that_does_not_start_is_told_why() {
    let cluster = xeon_with_partitions();
    for (case, expected) in [
        (json!({ "job": "--hold" }), "JobHeldUser"),
        (json!({ "job": "-p closed" }), "PartitionDown"),
        (json!({ "step": "-p closed" }), "PartitionDown"),
        (
            json!({ "busy": ["-p short -t 1 --exclusive"], "job": "-p short" }),
            "holder  job 1",
        ),
    ] {
        let answer = answers(cluster.path(), "26.05", &case.to_string()).remove(0);
        assert_eq!(answer["waits"], true, "{answer}");
        assert!(placement(&answer).contains(expected), "{answer}");
    }
}

#[test]
fn a_job_that_starts_later_or_is_an_array_is_placed() {
    let plain = placement(&answer("xeon", "-n2", ""));
    for job in ["-n2 --begin=now+2days", "-n2 --array=1-3"] {
        assert_eq!(placement(&answer("xeon", job, "")), plain, "{job}");
    }
}

#[test]
fn the_picture_replaces_nothing_that_was_read() {
    let desk = Desk::with("site/slurm.conf", "Include nodes.conf\n");
    let nodes = "NodeName=n[1-2] CPUs=2\nPartitionName=all Nodes=ALL Default=YES\n";
    desk.write("site/nodes.conf", nodes);
    desk.write("hosts", "n2\n");
    desk.write("job.sh", "#!/bin/bash\nsource settings.sh\nsrun true\n");
    desk.write("settings.sh", "size=1\n");
    for (options, file) in [
        ("--job -n1", "site/slurm.conf"),
        ("--job -n1", "site/nodes.conf"),
        ("--job --nodefile=hosts", "hosts"),
        ("job.sh", "settings.sh"),
    ] {
        let before = desk.read(file);
        desk.dryrack(&format!("bind --cluster site {options}"))
            .exits(0);
        desk.dryrack(&format!("bind --cluster site {options} --svg {file}"))
            .exits(2);
        assert_eq!(desk.read(file), before);
    }
}

#[test]
fn a_script_whose_job_does_not_start_is_told_why() {
    Desk::with("job.sh", "#!/bin/bash\n#SBATCH --hold\nsrun true\n")
        .dryrack("bind job.sh")
        .exits(1)
        .says("PENDING (JobHeldUser)");
}
