//! What `sacct -P` really prints. The files `data/real-*` come from Slurm 22.05.8 on `REAL_SITE`.

use itertools::Itertools;
use serde_json::{Value, json};

use crate::{Desk, Row, number};

const REAL: &str = include_str!("data/real-22.05.txt");
const REAL_SITE: &str = "SelectType=select/cons_tres\nSelectTypeParameters=CR_Core_Memory\nDefMemPerCPU=100\n\
    Licenses=x:2\nNodeName=g[1-3] Sockets=2 CoresPerSocket=4 ThreadsPerCore=2 RealMemory=8000 Gres=gpu:a100:4\n\
    PartitionName=batch Nodes=ALL Default=YES\nPartitionName=short Nodes=ALL MaxTime=30 DefaultTime=5\n";

/// The partition's line comes last, so that a test can add to it.
const SITE: &str = "SelectType=select/cons_tres\nSelectTypeParameters=CR_Core_Memory\nDefMemPerCPU=10\nLicenses=x:1\n\
    NodeName=n[1-2] CPUs=8 RealMemory=4000 Gres=gpu:a100:2\nPartitionName=batch Nodes=ALL Default=YES";
const NOON: &str = "2030-03-01T12:00:00";

fn desk(site: &str, dump: &str) -> Desk {
    let desk = Desk::with("t", dump.replace('@', NOON));
    desk.write("site/slurm.conf", site);
    desk
}

/// The outcome, and the rows in the order of submission.
#[track_caller]
fn replay(site: &str, dump: &str, status: i32) -> (Value, Vec<Row>) {
    let desk = desk(site, dump);
    let ran = desk.dryrack("replay t --cluster site --json --csv c");
    let outcome = ran.exits(status).json();
    let mut rows = desk.table("c");
    rows.sort_by_key(|row| number(row, "emulated_job") as u32);
    (outcome, rows)
}

fn column(rows: &[Row], name: &str) -> String {
    rows.iter().map(|row| &row[name]).join(" ")
}

/// How many hours it takes to run so many equal jobs of one hour.
#[track_caller]
fn hours(jobs: usize, columns: &str, cells: &str, status: i32) -> u64 {
    let mut dump = format!("JobID|Submit|Elapsed|{columns}\n");
    for id in 1..=jobs {
        dump += &format!("{id}|@|01:00:00|{cells}\n");
    }
    let (outcome, _) = replay(SITE, &dump, status);
    outcome["emulated_seconds"].as_f64().unwrap() as u64 / 3600
}

#[test]
fn every_job_of_a_real_dump_keeps_its_id_name_and_end() {
    let (outcome, rows) = replay(REAL_SITE, REAL, 0);
    let recorded = REAL.replace("a|b", "a/b").replace("two\n", "two ");
    let recorded = recorded.lines().skip(1).map(|line| {
        let cells = line.split('|').collect_vec();
        let state = cells[14].split(' ').next().unwrap();
        format!("{} {} {state} {}", cells[0], cells[1], cells[15])
    });
    let replayed = rows.iter().map(|row| {
        let name = row["name"].replace('|', "/").replace('\n', " ");
        let exit = format!("{}:{}", row["exit_code"], row["signal"]);
        format!("{} {name} {} {exit}", row["job"], row["state"])
    });
    assert_eq!(
        replayed.sorted().collect_vec(),
        recorded.sorted().collect_vec()
    );
    assert_eq!(outcome["warnings"], json!([]));
    assert_eq!(outcome["starts"], rows.len() - 4);
    assert_eq!(
        outcome["states"],
        json!({"COMPLETED": 23, "CANCELLED": 4, "FAILED": 3, "DEADLINE": 1, "REQUEUED": 1})
    );
    let task = rows.iter().find(|row| row["job"] == "23_2").unwrap();
    assert_eq!([&task["array_job"], &task["array_index"]], ["23", "2"]);
}

#[test]
fn bars_and_line_breaks_stay_in_their_cells() {
    let (outcome, rows) = replay(REAL_SITE, include_str!("data/real-22.05-text.txt"), 0);
    assert_eq!(outcome["unusable_records"], 0);
    let name = |id: &str| &rows.iter().find(|row| row["job"] == id).unwrap()["name"];
    assert_eq!([name("18"), name("19")], ["a|b", "two\nlines"]);

    for dump in [
        "JobName|JobID|Submit|Elapsed|NCPUS\nx\ny|z|1|@|01:00|1\n\"q|2|@|01:00|2",
        "JobID|Submit|Elapsed|NCPUS|JobName\n1|@|01:00|1|x\ny|z\n2|@|01:00|2|\"q",
        "JobID|JobName|Submit|Elapsed|Comment|NCPUS\n1|x\ny|z|@|01:00|a|b\nc|1\n2|\"q|@|01:00||2",
        "JobID,JobName,Submit,Elapsed,NCPUS\n1,\"x\ny|z\",@,01:00,1\n2,\"\"\"q\",@,01:00,2",
    ] {
        let (_, rows) = replay(SITE, dump, 0);
        assert_eq!(column(&rows, "name"), "x\ny|z \"q", "{dump}");
        assert_eq!(column(&rows, "cpus"), "1 2", "{dump}");
    }
}

#[test]
fn a_bar_in_a_name_shifts_no_column_of_a_dump_with_all_of_them() {
    let (_, rows) = replay(SITE, include_str!("data/all-columns.txt"), 0);
    let cells = ["name", "user", "cpus", "limit_seconds"].map(|key| &rows[0][key]);
    assert_eq!(cells, ["a|b", "root", "1", "300"]);
}

#[test]
fn a_record_that_is_cut_short_costs_no_other() {
    let dump = "JobID|JobName|Submit|Elapsed|NCPUS\n1|cut\n2|whole|@|01:00|1\n3|cut|@\n";
    let (outcome, rows) = replay(SITE, dump, 3);
    assert_eq!(outcome["unusable_records"], 2);
    assert_eq!(column(&rows, "name"), "whole");
}

#[test]
fn memory_is_read_in_each_of_its_forms() {
    for (columns, cells, wanted) in [
        ("NNodes|NCPUS|ReqMem", "2|2|3000Mn", 2),
        ("NNodes|NCPUS|ReqMem", "2|4|1.50Gc", 2),
        ("NNodes|NCPUS|ReqMem", "2|2|0n", 2),
        ("NNodes|NCPUS|ReqMem", "2|2|0?", 1),
        ("NNodes|NCPUS|ReqMem", "2|2|3000M", 1),
        ("NNodes|NCPUS|ReqMem", "2|2|6000M", 2),
        ("NNodes|NCPUS|ReqNodes|ReqCPUS|ReqMem", "2|2|1|1|3000M", 2),
        ("NNodes|NCPUS|ReqTRES", "2|2|cpu=1,mem=3000M,node=1", 2),
        // No node has that much, so it was asked for per CPU.
        ("NNodes|NCPUS|ReqTRES", "2|4|cpu=4,mem=6000M,node=1", 2),
        ("ReqMem|AllocTRES", "3000M|cpu=2,mem=6000M,node=2", 2),
        ("ReqMem|AllocTRES", "3000M|cpu=2,mem=3000M,node=2", 1),
    ] {
        assert_eq!(hours(2, columns, cells, 0), wanted, "{cells}");
    }
}

#[test]
fn memory_that_could_be_per_node_or_per_cpu_gives_no_verdict() {
    let dump = "Submit|Elapsed|NNodes|NCPUS|ReqTRES\n@|01:00|2|10|cpu=10,mem=3000M,node=1";
    let (outcome, _) = replay(SITE, dump, 3);
    assert_eq!(
        outcome["doubts"][0]["remedy"],
        "add the column AllocTRES to the dump"
    );
}

#[test]
fn gpus_and_licences_are_held_as_recorded() {
    let columns = "NNodes|NCPUS|ReqTRES";
    for (jobs, cells, wanted) in [
        (3, "1|1|gres/gpu:a100=2", 2),
        (2, "1|1|gres/gpu:a100=2,gres/gpu=2", 1),
        (3, "2|2|gres/gpu=1,node=1", 2),
        (2, "1|1|license/x=1", 2),
    ] {
        assert_eq!(hours(jobs, columns, cells, 0), wanted, "{cells}");
    }
    assert_eq!(hours(3, columns, "1|1|gres/gpu:v100=2", 3), 2);

    // Three GPUs on two nodes leave one for the other job.
    let dump = "Submit|Elapsed|AllocTRES\n@|01:00:00|cpu=2,gres/gpu=3,node=2\n@|01:00:00|cpu=1,gres/gpu=1,node=1";
    let (_, rows) = replay(SITE, dump, 0);
    assert!(number(&rows[1], "wait_seconds") < 60.0, "{rows:?}");
}

#[test]
fn dates_keep_their_offsets() {
    for (start, end) in [
        ("2026-03-29T01:50:00+01:00", "2026-03-29T03:10:00+02:00"),
        ("2026-03-29T01:50:00+0100", "2026-03-29T01:10:00Z"),
        ("1774745400", "2026-03-29 01:10:00"),
    ] {
        let dump = format!("Submit|Start|End|NCPUS\n{start}|{start}|{end}|1");
        let (_, rows) = replay(SITE, &dump, 0);
        assert_eq!(number(&rows[0], "run_seconds").round(), 1200.0, "{dump}");
    }
}

#[test]
fn jobs_run_as_long_and_end_as_they_did() {
    for (partition, limit, seconds, state, exit) in [
        ("DefaultTime=1", "UNLIMITED", 300, "COMPLETED", "0:0"),
        (
            "DefaultTime=1 MaxTime=60",
            "UNLIMITED",
            300,
            "COMPLETED",
            "0:0",
        ),
        ("DefaultTime=1", "Partition_Limit", 300, "COMPLETED", "0:0"),
        ("", "01:00:00", 3645, "COMPLETED", "0:0"),
        ("", "01:00:00", 3600, "COMPLETED", "0:0"),
        ("MaxTime=60", "01:00:00", 3610, "COMPLETED", "0:0"),
        ("", "01:00:00", 0, "COMPLETED", "0:0"),
        ("", "01:00:00", 600, "TIMEOUT", "0:0"),
        ("", "01:00:00", 3612, "TIMEOUT", "0:0"),
        ("OverTimeLimit=10", "01:00:00", 3612, "TIMEOUT", "0:0"),
        ("", "01:00:00", 600, "FAILED", "0:11"),
        ("", "01:00:00", 600, "FAILED", "0:15"),
        ("", "01:00:00", 600, "OUT_OF_MEMORY", "0:125"),
        ("", "01:00:00", 600, "NODE_FAIL", "1:0"),
        ("", "01:00:00", 600, "PREEMPTED", "0:0"),
    ] {
        let dump = format!(
            "Submit|NCPUS|ElapsedRaw|Timelimit|State|ExitCode\n@|1|{seconds}|{limit}|{state}|{exit}"
        );
        for steps in [0, 2] {
            let desk = desk(&format!("{SITE} {partition}"), &dump);
            let words = format!("replay t --cluster site --json --csv c --steps {steps}");
            let outcome = desk.dryrack(&words).exits(0).json();
            let row = &desk.table("c")[0];
            assert_eq!(outcome["states"], json!({ state: 1 }), "{dump}");
            assert_eq!(
                format!("{} {}:{}", row["state"], row["exit_code"], row["signal"]),
                format!("{state} {exit}")
            );
            let error = number(row, "run_seconds") - f64::from(seconds);
            assert!(error.abs() <= 30.0, "{partition} {row:?}");
        }
    }
}

#[test]
fn a_job_that_was_cancelled_while_it_waited_holds_its_place_and_never_starts() {
    let dump = "JobID|Submit|Start|End|NCPUS|State\n\
        1|@|@|2030-03-01T13:00:00|8|COMPLETED\n\
        2|@|None|2030-03-01T12:30:00|16|CANCELLED by 5\n\
        3|@|2030-03-01T12:30:00|2030-03-01T12:31:00|1|COMPLETED\n\
        4|@|2030-03-01T12:45:00|2030-03-01T12:45:00|1|CANCELLED by 5\n\
        5|@|None|@|1000|CANCELLED by 5";
    let site = format!("SchedulerType=sched/builtin\n{SITE}");
    let (outcome, rows) = replay(&site, dump, 0);
    assert_eq!(outcome["starts"], 2);
    assert!((1800.0..1805.0).contains(&number(&rows[2], "start_seconds")));
    for row in [&rows[1], &rows[3]] {
        assert_eq!([&row["state"], &row["start_seconds"]], ["CANCELLED", ""]);
    }
}

#[test]
fn a_job_that_is_in_two_dumps_runs_once() {
    let dump = "JobID|Submit|Elapsed|NCPUS\n7|@|01:00|1\n8|@|01:00|1\n";
    assert_eq!(replay(SITE, &dump.repeat(2), 0).0["jobs"], 2);
}

#[test]
fn leaving_out_over_one_job_in_a_hundred_gives_no_verdict() {
    let site = format!("{SITE} MaxTime=60");
    for (lost, cause) in [
        ("1|10:00|RUNNING|", "still running"),
        ("1|10:00|COMPLETED|9G", "refused"),
        ("1|02:00:00|COMPLETED|", "could never start"),
    ] {
        for (kept, status) in [(99, 0), (98, 3)] {
            let dump = format!(
                "Submit|Elapsed|NCPUS|Timelimit|State|ReqMem\n{}@|00:01|{lost}",
                "@|00:01|1|10:00|COMPLETED|\n".repeat(kept)
            );
            let (outcome, _) = replay(&site, &dump, status);
            assert_eq!(outcome["passed"], status == 0);
            assert!(outcome["warnings"].to_string().contains(cause), "{outcome}");
        }
    }
    for only_job in ["9G|COMPLETED", "|RUNNING"] {
        let dump = format!("Submit|Elapsed|NCPUS|ReqMem|State\n@|00:01|1|{only_job}");
        assert_eq!(replay(SITE, &dump, 3).0["verdict"], "INCONCLUSIVE");
    }
}
