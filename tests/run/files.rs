//! No output costs the user a file.

use std::fs::{self, OpenOptions};
use std::os::unix::fs::symlink;
use std::process::Command;

use crate::common::{PROGRAM, ran};
use crate::{CLUSTER, Desk, project_file};

const FILE_FLAGS: [&str; 4] = ["--events", "--csv", "--junit", "--report"];
const ONE_JOB: &str = "timeline: [{at: 0, run: 'sbatch --wrap true'}]\n";

/// A scenario and a script that read `data`, and a dump, with a cluster that has an include.
fn site() -> Desk {
    let conf = "Include nodes.conf\nPartitionName=all Nodes=ALL Default=YES\n";
    let desk = Desk::with("site/slurm.conf", conf);
    desk.write("site/nodes.conf", "NodeName=n1 CPUs=4 Gres=gpu:1\n");
    desk.write("site/gres.conf", "Name=gpu File=/dev/nvidia0\n");
    desk.write("data", "kept\n");
    desk.write("s.yaml", "timeline: [{at: 0, run: cat data}]\n");
    desk.write("job.sh", "#!/bin/bash\ncat data\n");
    desk.write("t", "Submit|Elapsed|NCPUS\n2030-03-01T09:00:00|01:00|1\n");
    desk
}

#[track_caller]
fn assert_refused(desk: &Desk, words: &str, output: &str) {
    let before = desk.read(output);
    desk.dryrack(&format!("{words} {output}"))
        .exits(2)
        .says("would replace the input");
    assert_eq!(desk.read(output), before);
}

#[test]
fn no_output_replaces_a_file_that_the_run_read() {
    let desk = site();
    let files = desk.files();
    let of_cluster = ["site/slurm.conf", "site/nodes.conf", "site/gres.conf"];
    for (command, flags, inputs) in [
        ("run s.yaml", &FILE_FLAGS[..], &["s.yaml", "data"][..]),
        ("run job.sh", &FILE_FLAGS[..1], &["job.sh", "data"]),
        ("replay t", &FILE_FLAGS[1..2], &["t"]),
        ("sweep s.yaml --seeds 1", &["--shrunk"], &["s.yaml", "data"]),
    ] {
        for flag in flags {
            for input in inputs.iter().chain(&of_cluster) {
                assert_refused(&desk, &format!("{command} --cluster site {flag}"), input);
            }
        }
    }
    assert_eq!(desk.files(), files);
}

#[test]
fn an_input_is_known_under_any_name() {
    let desk = site();
    let at = |name: &str| desk.path().join(name);
    symlink("site/slurm.conf", at("soft")).unwrap();
    symlink("site", at("alias")).unwrap();
    fs::hard_link(at("site/slurm.conf"), at("hard")).unwrap();
    for name in [
        "soft",
        "hard",
        "alias/slurm.conf",
        "site/../site/slurm.conf",
    ] {
        assert_refused(&desk, "run s.yaml --cluster site --csv", name);
    }
    symlink("new", at("dangling")).unwrap();
    desk.dryrack("run s.yaml --events new --csv dangling")
        .exits(2)
        .says("would replace another output");
}

#[test]
fn no_output_replaces_a_topology() {
    let desk = Desk::with("node.xml", project_file("tests/run/data/node.xml"));
    let conf = "NodeName=n1\\nPartitionName=all Nodes=ALL Default=YES";
    desk.write(
        "s.yaml",
        format!("cluster: {{topology: node.xml, conf: \"{conf}\"}}"),
    );
    assert_refused(&desk, "run s.yaml --report", "node.xml");
}

#[test]
fn logs_replace_only_those_that_dryrack_wrote() {
    let desk = Desk::with("s.yaml", format!("{CLUSTER}{ONE_JOB}"));
    desk.write("idle.yaml", CLUSTER);
    desk.dryrack("run s.yaml --logs l").exits(0);
    let first = desk.read("l/slurmctld.log");
    desk.dryrack("run s.yaml --logs l").exits(0);
    assert_eq!(desk.read("l/slurmctld.log"), first);
    assert!(desk.path().join("l/n1.log").exists());
    desk.dryrack("run idle.yaml --logs l").exits(0);
    assert!(!desk.path().join("l/n1.log").exists());

    for real in ["l/slurmctld.log", "m/slurmctld.log", "n/n4.log"] {
        desk.write(real, "from a real cluster\n");
        desk.dryrack(&format!("run s.yaml --logs {}", &real[..1]))
            .exits(2)
            .says("dryrack did not write");
        assert_eq!(desk.read(real), "from a real cluster\n");
    }
    desk.dryrack("run s.yaml --logs . --csv n2.log")
        .exits(2)
        .says("would replace another output");
}

#[test]
fn a_refused_run_keeps_the_outputs_of_the_run_before() {
    let desk = Desk::with("s.yaml", format!("{CLUSTER}{ONE_JOB}"));
    let flags = "--logs l --events e --csv c";
    desk.dryrack(&format!("run s.yaml {flags}")).exits(0);
    let outputs = || {
        let logs = fs::read_dir(desk.path().join("l")).unwrap().count();
        (logs, ["l/slurmctld.log", "e", "c"].map(|it| desk.read(it)))
    };
    let before = outputs();
    for (lines, more) in [
        ("while true; do :; done", ""),
        ("cat l/slurmctld.log", ""),
        ("true", "--junit /dev/full"),
    ] {
        desk.write("s.yaml", format!("{CLUSTER}timeline: [{{run: '{lines}'}}]"));
        desk.dryrack(&format!("run s.yaml {flags} {more}")).exits(2);
        assert!(outputs() == before, "{lines}");
    }
}

#[test]
fn an_output_that_is_an_open_stream_is_appended_to() {
    let desk = Desk::with("s.yaml", format!("{CLUSTER}{ONE_JOB}"));
    for (words, start) in [
        ("/dev/stdout >> ci.log", "before\njob,"),
        ("/dev/stderr 2>> ci.log >&2", "before\njob,"),
        ("/dev/fd/3 3>> ci.log >&3", "before\njob,"),
        ("ci.log >> ci.log", "before\njob,"),
        ("/dev/stdout > ci.log", "job,"),
    ] {
        desk.write("ci.log", "before\n");
        let line = format!("\"$0\" run s.yaml --csv {words}");
        let mut shell = Command::new("sh");
        ran(shell.args(["-c", &line, PROGRAM]).current_dir(desk.path())).exits(0);
        let log = desk.read("ci.log");
        assert!(log.starts_with(start) && log.ends_with("PASSED\n"), "{log}");
    }

    let scenario = OpenOptions::new()
        .append(true)
        .open(desk.path().join("s.yaml"));
    let mut command = desk.command("run s.yaml --csv /dev/stdout");
    ran(command.stdout(scenario.unwrap())).exits(2);
    assert!(desk.read("s.yaml").ends_with(ONE_JOB));
}
