//! Traces and dumps.

use std::io::Write;

use itertools::Itertools;
use rand::{RngExt, SeedableRng};
use serde_json::json;

use crate::common::in_shared;
use crate::{Desk, Row, number};

const CPUS: u64 = 16;

#[derive(Clone, Copy)]
struct Job {
    submit: u64,
    seconds: u64,
    cpus: u64,
    limit: u64,
}

fn swf(jobs: &[Job]) -> String {
    let record = |(
        number,
        Job {
            submit,
            seconds,
            cpus,
            limit,
        },
    ): (usize, &Job)| {
        format!(
            "{number} {submit} -1 {seconds} {cpus} -1 -1 {cpus} {limit} -1 1 {} 1 -1 -1 -1 -1 -1\n",
            number % 3
        )
    };
    format!(
        "; Version: 2.2\n; MaxNodes: 4\n; MaxProcs: {CPUS}\n{}",
        (1..).zip(jobs).map(record).join("")
    )
}

fn replayed(desk: &Desk, flags: &str) -> Vec<Row> {
    desk.dryrack(&format!("replay t --csv c {flags}")).exits(0);
    desk.table("c")
        .into_iter()
        .sorted_by_key(|row| number(row, "emulated_job") as u32)
        .collect()
}

/// EASY as the textbooks have it, counting only processors: the start of each job.
fn easy(jobs: &[Job]) -> Vec<u64> {
    let (mut starts, mut now) = (vec![None; jobs.len()], 0);
    loop {
        let running = |starts: &[Option<u64>]| {
            let started = jobs
                .iter()
                .zip(starts)
                .filter_map(|(job, start)| Some((*job, (*start)?)));
            started
                .filter(|(job, start)| start + job.seconds > now)
                .collect_vec()
        };
        let mut head = None;
        for (index, job) in jobs.iter().enumerate().filter(|(_, job)| job.submit <= now) {
            let held = running(&starts)
                .iter()
                .map(|(job, start)| (start + job.limit, job.cpus))
                .collect_vec();
            let free_at = |time| {
                CPUS - held
                    .iter()
                    .filter(|(end, _)| *end > time)
                    .map(|(_, cpus)| cpus)
                    .sum::<u64>()
            };
            let shadow = |cpus| {
                held.iter()
                    .map(|(end, _)| *end)
                    .filter(|end| free_at(*end) >= cpus)
                    .min()
                    .unwrap()
            };
            let spares =
                |cpus| now + job.limit <= shadow(cpus) || free_at(shadow(cpus)) >= cpus + job.cpus;
            match starts[index] {
                None if job.cpus <= free_at(now) && head.is_none_or(spares) => {
                    starts[index] = Some(now)
                }
                None => head = head.or(Some(job.cpus)),
                Some(_) => {}
            }
        }
        let ends = running(&starts)
            .into_iter()
            .map(|(job, start)| start + job.seconds);
        match ends
            .chain(jobs.iter().map(|job| job.submit))
            .filter(|time| *time > now)
            .min()
        {
            Some(next) => now = next,
            None => return starts.into_iter().flatten().collect(),
        }
    }
}

#[test]
fn easy_starts_every_job_when_the_textbook_does() {
    for seed in 0..3 {
        let (mut random, mut submit) = (rand_chacha::ChaCha8Rng::seed_from_u64(seed), 0);
        let job = |_| {
            let seconds = random.random_range(1..900_000);
            let slack = random.random_range(0..3) * 400_001;
            let job = Job {
                submit,
                seconds,
                cpus: random.random_range(1..=CPUS),
                limit: seconds + slack,
            };
            submit += random.random_range(1..500_000);
            job
        };
        let jobs = (0..120).map(job).collect_vec();
        let rows = replayed(
            &Desk::with("t", swf(&jobs)),
            &format!("--scheduler easy --steps {seed}"),
        );
        assert_eq!(
            rows.iter()
                .map(|row| number(row, "start_seconds") as u64)
                .collect_vec(),
            easy(&jobs)
        );
        assert!(rows.iter().all(|row| row["state"] == "COMPLETED"));
    }
}

/// The third can run beside the first, and end before the second could start.
const THREE: [Job; 3] = [
    Job {
        submit: 0,
        seconds: 3000,
        cpus: 12,
        limit: 3600,
    },
    Job {
        submit: 10,
        seconds: 100,
        cpus: 16,
        limit: 200,
    },
    Job {
        submit: 20,
        seconds: 100,
        cpus: 4,
        limit: 200,
    },
];

#[test]
fn the_schedulers_differ() {
    let desk = Desk::with("t", swf(&THREE));
    let start = |scheduler: &str| {
        number(
            &replayed(&desk, &format!("--scheduler {scheduler}"))[2],
            "start_seconds",
        )
    };
    assert_eq!(start("easy"), 20.0);
    assert!((21.0..=90.0).contains(&start("backfill")));
    assert!(start("fifo") >= 3100.0);
}

#[test]
fn a_trace_is_the_same_however_it_was_saved() {
    let text = swf(&THREE);
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    gzip.write_all(text.as_bytes()).unwrap();
    let gzip = gzip.finish().unwrap();
    let outcome = |bytes: &[u8]| Desk::with("t", bytes).dryrack("replay t --json");
    let wanted = outcome(text.as_bytes()).exits(0).out;
    let others = [
        format!("\u{FEFF}{}", text.replace('\n', " \r\n\r\n")),
        text.replace('\n', "\r"),
        text.replace(' ', "\t"),
        format!("My trace\n{}", text.trim_end()),
    ];
    for bytes in others.iter().map(String::as_bytes).chain([gzip.as_slice()]) {
        assert_eq!(outcome(bytes).exits(0).out, wanted);
    }
    outcome(&gzip[..gzip.len() - 12])
        .exits(2)
        .says("cannot read");
}

#[test]
fn unusable_records_are_counted() {
    let text = swf(&THREE).replace("-1 3000 12", "-1 -1 12") + "4 30 -1 5\n";
    let ran = Desk::with("t", text)
        .dryrack("replay t --json")
        .exits(3)
        .says("no run time: 1, the first on line 4");
    assert_eq!(
        [&ran.json()["jobs"], &ran.json()["unusable_records"]],
        [2, 2]
    );
    Desk::with("t", "hello\n")
        .dryrack("replay t")
        .exits(2)
        .says("neither an SWF trace");
    Desk::with("t", "JobID|User\n1|a\n")
        .dryrack("replay t")
        .exits(2)
        .says("t:1: the dump has no column Submit");
}

const DUMP: &str = include_str!("data/dump.txt");
const SITE: &str = "SelectType=select/cons_tres\nSelectTypeParameters=CR_Core_Memory\nDefMemPerCPU=100\nGresTypes=gpu\n\
    NodeName=n[1-2] CPUs=8 RealMemory=16000 Gres=gpu:2\nPartitionName=main Nodes=ALL Default=YES\nPartitionName=gpu Nodes=n2\n\
    PartitionName=old Nodes=n1\n";

fn site_with(dump: &str) -> Desk {
    let desk = Desk::with("t", dump);
    desk.write("site/slurm.conf", SITE);
    desk.write("site/gres.conf", "Name=gpu File=/dev/nvidia[0-1]\n");
    desk
}

#[test]
fn a_dump_replays_with_its_requests_and_outcomes() {
    let desk = site_with(DUMP);
    let facts = |row: &Row| {
        ["user", "partition", "nodes", "cpus", "state", "exit_code"]
            .map(|key| &row[key])
            .iter()
            .join(" ")
    };
    let rows = replayed(&desk, "--cluster site --scheduler easy");
    assert_eq!(
        rows.iter().map(facts).collect_vec(),
        [
            "u1 main 2 8 COMPLETED 0",
            "u2 gpu 1 2 FAILED 2",
            "u2 gpu 1 2 TIMEOUT 0",
            "u1 old 1 1 CANCELLED 0",
            "u3 main   CANCELLED 0",
            "u3 main 1 1 COMPLETED 0",
        ]
    );
    // The third waits for the second's GPUs, and the last for the first's memory.
    let starts = rows.iter().map(|row| &row["start_seconds"]);
    assert_eq!(
        starts.collect_vec(),
        ["0.0", "60.0", "660.0", "180.0", "", "3600.0"]
    );
    site_with(&DUMP.replace("|old|", "|gone|"))
        .dryrack("replay t --cluster site")
        .exits(3)
        .says("has no partition gone");
}

#[test]
fn a_dump_is_the_same_in_any_order_and_with_any_delimiter() {
    let wanted = replayed(&site_with(&DUMP.replace("a|b", "ab")), "--cluster site");
    let each_line = |change: &dyn Fn(&str) -> String| {
        DUMP.replace("a|b", "ab").lines().map(change).join("\r\n")
    };
    for dump in [
        each_line(&|line| line.rsplit('|').join("|")),
        each_line(&|line| format!("{line}|")),
        each_line(&|line| {
            line.replace("JobID", "Job ID")
                .replace("|2|8|", "|2.0|8.0|")
        }),
        each_line(&|line| line.split('|').map(|cell| format!("\"{cell}\"")).join(",")),
        format!(
            "Jobs in March\n\n{}",
            each_line(&|line| line.replace('|', "\t").replace("01T", "01 "))
        ),
    ] {
        assert_eq!(replayed(&site_with(&dump), "--cluster site"), wanted);
    }
    site_with(&DUMP.replace("2030-03-01T", "03/01/2030 "))
        .dryrack("replay t")
        .exits(2)
        .says("t:2: `03/01/2030 09:00:00`");
}

#[test]
fn swf_jobs_that_took_no_time_never_started_or_followed_another_are_replayed() {
    let trace = "; MaxProcs: 4
        11 0 0 100 1 -1 -1 1 200 -1 1 1 1 -1 -1 -1 -1 -1
        12 0 0 0 1 -1 -1 1 -1 -1 1 1 1 -1 -1 -1 -1 -1
        13 0 50 0 -1 -1 -1 -1 -1 -1 5 1 1 -1 -1 -1 -1 -1
        14 5 0 10 1 -1 -1 1 200 -1 1 1 1 -1 -1 -1 11 30\n";
    let rows = replayed(&Desk::with("t", trace), "--scheduler easy");
    let facts = |row: &Row| {
        let facts = ["job", "state", "start_seconds", "end_seconds"].map(|key| &row[key]);
        facts.iter().join(" ")
    };
    assert_eq!(
        rows.iter().map(facts).collect_vec(),
        [
            "11 COMPLETED 0.0 100.0",
            "12 COMPLETED 0.0 0.0",
            "13 CANCELLED  50.0",
            "14 COMPLETED 130.0 140.0"
        ]
    );

    let part = |id: u32| format!("{trace}{id} 0 0 40 1 -1 -1 1 200 -1 2 1 1 -1 -1 -1 -1 -1\n");
    Desk::with("t", part(11)).dryrack("replay t").exits(0);
    Desk::with("t", part(15))
        .dryrack("replay t")
        .exits(3)
        .says("no line for the whole job: 1");
}

#[test]
#[ignore = "needs ../shared/traces"]
fn shared_kth_gives_the_published_figures() {
    let text = std::fs::read(in_shared("traces/KTH-SP2-filtered.swf")).unwrap();
    let outcome = Desk::with("t", text)
        .dryrack("replay t --scheduler easy --json")
        .exits(0)
        .json();
    assert_eq!(outcome["states"], json!({"COMPLETED": 28_481}));
    assert!(
        (outcome["mean_wait_seconds"].as_f64().unwrap() / 6837.0 - 1.0).abs() < 0.01,
        "{outcome}"
    );
    assert!(
        (outcome["mean_bounded_slowdown"].as_f64().unwrap() / 92.58 - 1.0).abs() < 0.015,
        "{outcome}"
    );
}
