//! What cannot be used exits 2, and names the file, the line and the cause.

use std::process::Command;

use crate::{CLUSTER, Desk, Ran, run};

#[test]
fn each_mistake_is_named_with_its_line() {
    let mix = |kind: &str| {
        format!("workload:\n  jobs: 1\n  mix:\n  - runtime: 1\n  - runtime: 1\n    {kind}")
    };
    let entry = |keys: &str| format!("timeline:\n- {{at: 0, run: 'true'}}\n- {keys}");
    for (text, line, cause) in [
        ("seed: 1\ntimline: []".into(), 2, "did you mean `timeline`?"),
        (
            "seed: 1\nseed: 2".into(),
            2,
            "the key `seed` is given twice",
        ),
        (
            "programs:\n  a: 1\n  a: 2".into(),
            3,
            "the key `a` is given twice",
        ),
        ("\nversion: 2".into(), 2, "reads format 1, not `2`"),
        ("\nslurm: 22.06".into(), 2, "did you mean `22.05`?"),
        ("\nstart: 01/02/2030".into(), 2, "is not a date"),
        ("\nuntil: 1:30".into(), 2, "could be minutes or hours"),
        ("\nuntil: -5".into(), 2, "is negative"),
        ("\nuntil: 1e30".into(), 2, "limit of 100 years"),
        ("cluster:\n  confg: x".into(), 2, "did you mean `conf`?"),
        (
            "cluster:\n  conf: |\n    NodeName=n1\n    NodeName=m[1-99999999999]".into(),
            4,
            "m[1-99999999999]",
        ),
        (entry("at: 5x\n  run: a"), 3, "`5x` is not a duration"),
        (entry("at: 1"), 3, "exactly one of"),
        (entry("at: 1\n  run: a\n  heal: all"), 3, "exactly one of"),
        (entry("at: 1\n  run: echo a: b"), 4, "in quotes"),
        (
            entry("at: 1\n  run: |\n    true\n    fi\n    true"),
            6,
            "syntax",
        ),
        (entry("at: 1\n  run: a\n  every: 0s"), 5, "longer than zero"),
        (
            entry("at: 1\n  run: a\n  every: 1ms\n  until: 1d"),
            5,
            "at most 1000000 times",
        ),
        (
            entry("at: 1\n  run: a\n  every: 1m"),
            5,
            "would repeat for ever",
        ),
        (
            entry("at: 1h\n  run: a\nuntil: 1m"),
            3,
            "would never happen",
        ),
        (
            entry("at: 1\n  fault: {slow_extrn: {delay: 1}}"),
            4,
            "did you mean `slow_extern`?",
        ),
        (
            entry("at: 1\n  fault: {silent_node: {nodes: x9}}"),
            4,
            "`x9`",
        ),
        (
            entry("at: 1\n  expect: {log: a, prints: b}"),
            4,
            "go with `run`",
        ),
        (
            entry("at: 1\n  expect: {run: a, print: b}"),
            4,
            "did you mean `prints`?",
        ),
        (mix("sbatch: --no-such-option"), 6, "no-such-option"),
        (mix("sbatch: -n1 job.sh"), 6, "has no script"),
        (mix("fails: 2"), 6, "from 0 to 1"),
        (mix("weight: .nan"), 6, "`weight` must be"),
        (
            "workload:\n  arrival: {exponentiel: 1}".into(),
            2,
            "did you mean `exponential`?",
        ),
        (
            "workload:\n  arrival: {uniform: [2m, 1m]}".into(),
            2,
            "must come first",
        ),
        (
            "workload:\n  jobs: 1\n  mix: []".into(),
            3,
            "needs a kind of job",
        ),
    ] {
        run(&text, "")
            .exits(2)
            .says(&format!("s.yaml:{line}: "))
            .says(cause);
    }
}

#[test]
fn what_is_not_a_scenario_is_refused() {
    run("# nothing\n", "").exits(2).says("empty");
    run("- a\n- b", "").exits(2).says("expected a scenario");
    Desk::new()
        .dryrack("run missing.yaml")
        .exits(2)
        .says("missing.yaml: cannot read");
    run("cluster: nowhere", "").exits(2).says("nowhere");
}

/// With at most 1 GiB of address space, and ten seconds of CPU time for a debug build.
fn capped(desk: &Desk, words: &str) -> Ran {
    let line = format!("ulimit -v 1048576; ulimit -t 10; exec \"$0\" {words}");
    let mut shell = Command::new("sh");
    shell
        .args(["-c", &line, crate::common::PROGRAM])
        .current_dir(desk.0.path())
        .output()
        .unwrap()
        .into()
}

#[test]
fn inputs_past_the_limits_are_refused_in_little_memory() {
    let tier = |level: u32| {
        format!(
            "a{level}: &a{level} [{}]\n",
            format!("*a{},", level - 1).repeat(9)
        )
    };
    for (text, cause) in [
        (
            format!("timeline: {}{}", "[".repeat(100_000), "]".repeat(100_000)),
            "nested deeper",
        ),
        (
            format!("timeline: {}", "[\"]\", ".repeat(100_000)),
            "nested deeper",
        ),
        (
            format!("timeline:\n{}x", "- ".repeat(100_000)),
            "nested deeper",
        ),
        (
            format!(
                "a0: &a0 {}\n{}",
                "x".repeat(9000),
                (1..12).map(tier).collect::<String>()
            ),
            "aliases",
        ),
        ("#".repeat(5 << 20), "larger than the limit"),
        (
            format!("{CLUSTER}timeline: [{{at: 0, run: 'while true; do :; done'}}]"),
            "s.yaml:10",
        ),
    ] {
        capped(&Desk::with("s.yaml", text), "run s.yaml")
            .exits(2)
            .says(cause);
    }
    capped(&Desk::new(), "replay /dev/zero")
        .exits(2)
        .says("longer than the limit");
}
