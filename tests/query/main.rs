//! The query commands in virtual time: what a recording of real Slurm cannot hold, because it takes minutes, depends on
//! the clock, or is dryrack's own.

use std::process::Command;

const CLUSTER: &str = r#"cluster:
  topology: "pack:2 numa:1 core:2 pu:1"
  sacctmgr: add qos high Priority=10
  conf: |
    SelectType=select/cons_tres
    SelectTypeParameters=CR_Core_Memory
    DefMemPerCPU=100
    SchedulerParameters=batch_sched_delay=0
    PriorityType=priority/multifactor
    PriorityWeightQOS=1000
    NodeName=n[1-2] RealMemory=4000
    PartitionName=all Nodes=ALL Default=YES
"#;

/// A second, what is typed then, and what that must print. `...` before a text asks only that it be in the output.
type Entry<'a> = (u32, &'a str, Option<&'a str>);

fn play(release: &str, entries: &[Entry]) {
    let quoted = |text: &str| serde_json::to_string(text).unwrap();
    let mut scenario = format!("slurm: \"{release}\"\n{CLUSTER}timeline:\n");
    for &(at, run, wanted) in entries {
        scenario += &match wanted.map(|text| {
            text.strip_prefix("...")
                .map_or(("prints", text), |part| ("contains", part))
        }) {
            Some((test, text)) => {
                format!(
                    "  - {{at: {at}s, expect: {{run: {}, {test}: {}}}}}\n",
                    quoted(run),
                    quoted(text)
                )
            }
            None => format!("  - {{at: {at}s, run: {}}}\n", quoted(run)),
        };
    }
    let file = tempfile::Builder::new().suffix(".yaml").tempfile().unwrap();
    std::fs::write(&file, scenario).unwrap();
    let output = Command::new(env!("CARGO_BIN_EXE_dryrack"))
        .arg("run")
        .arg(file.path())
        .output()
        .unwrap();
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&[output.stdout, output.stderr].concat())
    );
}

#[test]
fn accounting_keeps_what_the_controller_forgets() {
    play(
        "26.05",
        &[
            (0, "sbatch -a 1-2 --wrap 'sleep 10'", None),
            (
                1000,
                "squeue -j 1",
                Some("slurm_load_jobs error: Invalid job id specified"),
            ),
            (
                1000,
                "sacct -nPX -j 1 -o JobID,JobIDRaw,Elapsed",
                Some("1_1|2|00:00:10\n1_2|1|00:00:10"),
            ),
            (1000, "sacct -nP -j 1_1.batch -o State", Some("COMPLETED")),
        ],
    );
}

#[test]
fn the_period_selects_jobs_and_cuts_their_times() {
    play(
        "26.05",
        &[
            (0, "sbatch --wrap 'sleep 600'", None),
            (90_000, "sacct -nPX -o JobID", Some("")),
            (90_000, "sacct -nPX -o JobID -S now-2days", Some("1")),
            (
                90_000,
                "sacct -nPX -o JobID -s R -S 2026-01-01T00:05",
                Some("1"),
            ),
            (
                90_000,
                "sacct -nPX -o JobID -s R -S 2026-01-01T00:15",
                Some(""),
            ),
            (
                90_000,
                "sacct -nPXT -o Elapsed -S 2026-01-01T00:05 -E 2026-01-01T00:06",
                Some("00:01:00"),
            ),
        ],
    );
}

#[test]
fn dates_follow_slurm_time_format() {
    play(
        "26.05",
        &[
            (0, "sbatch --begin=tomorrow --wrap true", None),
            (5, "SLURM_TIME_FORMAT=%s squeue -ho %V", Some("1767225600")),
            (
                5,
                "SLURM_TIME_FORMAT=relative squeue -ho %S",
                Some("Tomorr 00:00"),
            ),
        ],
    );
}

#[test]
fn old_accounting_folds_exit_codes_and_writes_memory_per_cpu() {
    for (release, row) in [
        ("20.11", "11:0|100Mc"),
        ("22.05", "11:0|200M"),
        ("26.05", "139:0|200M"),
    ] {
        play(
            release,
            &[
                (0, "sbatch -n2 --wrap 'exit 139'", None),
                (9, "sacct -nPX -o ExitCode,ReqMem", Some(row)),
            ],
        );
    }
}

#[test]
fn what_is_not_emulated_is_named() {
    play(
        "26.05",
        &[
            (
                0,
                "squeue --json",
                Some("squeue: error: --json is not emulated by dryrack"),
            ),
            (
                0,
                "scontrol reboot n1",
                Some("scontrol: error: `reboot` is not emulated by dryrack"),
            ),
            (
                0,
                "scontrol update node=n1 state=power_down",
                Some("...`State=POWER_DOWN` is not emulated"),
            ),
            (
                0,
                "sacctmgr show event",
                Some("...`show events` is not emulated"),
            ),
            (
                0,
                "sacctmgr -iQ modify qos high set GrpWall=5",
                Some("...GrpWall is accepted but not enforced"),
            ),
            (0, "sinfo --help", Some("...--summarize")),
            (0, "sacct --version", Some("slurm 26.05.3")),
        ],
    );
}

#[test]
fn priorities_shares_and_counts() {
    play(
        "26.05",
        &[
            (0, "sbatch -N2 --exclusive --wrap 'sleep 100'", None),
            (5, "sbatch -q high --nice=3 --wrap true", None),
            (9, "sprio -h -o '%i %Y %Q %N'", Some("2 997 1000 3")),
            (
                9,
                "sshare -U -nP -o account,user,fairshare",
                Some("user|user|1.000000"),
            ),
            (9, "sdiag", Some("...Jobs submitted: 2\nJobs started:   1")),
        ],
    );
}

#[test]
fn odd_words_get_errors_and_no_panic() {
    play(
        "26.05",
        &[
            (
                0,
                "squeue -o '%é%.99999999999999999999i'",
                Some("...Invalid job format specification: é"),
            ),
            (0, "sinfo -n 'n[1-'", Some("...invalid entry for --nodes")),
            (0, "sacct -o 'é%-9'", Some("...Invalid field requested")),
            (0, "scontrol show é", Some("...invalid entity")),
            (0, "scontrol setdebugflags é", Some("invalid debug flag: é")),
            (
                0,
                "sacctmgr -i modify account root set parent=root",
                Some("...cannot be the parent"),
            ),
            (0, "scancel 1_[1-99999999999]", Some("...Invalid job id")),
        ],
    );
}
