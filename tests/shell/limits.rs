//! Scripts that would exhaust time, memory or the stack.

use std::process::Command;

use super::*;

#[track_caller]
fn assert_refused(lines: &str, parts: &[&str]) {
    let folder = folder_with(&[("job.sh", &format!("#!/bin/bash\n{lines}\n"))]);
    let capped = [
        "-c",
        "ulimit -d 1048576; exec \"$0\" run job.sh",
        common::PROGRAM,
    ];
    let ran = common::ran(Command::new("bash").args(capped).current_dir(folder.path()));
    assert_eq!(ran.status, Some(2), "{lines:.60}\n{}{}", ran.out, ran.err);
    assert_has(&ran.err, parts);
}

#[test]
fn deep_nesting_is_refused() {
    let forms = [
        ("", "(", "true", ")"),
        ("", "( ", "true", " )"),
        ("echo ", "$(", "true", ")"),
        ("echo ", "${a:-", "x", "}"),
        ("echo ", "${a[", "0", "]}"),
        ("", "{ ", "true;", " };"),
        ("", "if true; then ", "true;", " fi;"),
        ("", "case a in a) ", "true\n", "esac\n"),
        ("[[ ", "! ", "a ]]", ""),
    ];
    for (start, open, middle, close) in forms {
        let lines = format!(
            "{start}{}{middle}{}",
            open.repeat(50_000),
            close.repeat(50_000)
        );
        assert_refused(&lines, &["job.sh:2:", "nested deeper than the limit"]);
    }
}

#[test]
fn endless_recursion_is_stopped() {
    for lines in [
        "f() { f; }; f",
        "f() { echo $(f); }; f",
        "x='eval $x'; eval $x",
        "x=x; echo $((x))",
        "echo '. ./me' > me; . ./me",
    ] {
        assert_refused(lines, &["nested deeper than the limit"]);
    }
}

#[test]
fn an_endless_loop_is_stopped() {
    assert_refused(
        "true\nwhile true; do\n:\ndone",
        &["job.sh:3: endless loop", "no time passed"],
    );
}

#[test]
fn an_endless_loop_with_sleeps_is_stopped() {
    assert_refused(
        "while sleep 0.01; do :; done",
        &["job.sh:2: endless loop", "time limit"],
    );
}

#[test]
fn a_time_limit_ends_a_loop_as_it_would_on_a_cluster() {
    assert_has(
        &dry_run("#SBATCH -t 10\nwhile true; do srun ./solver; done", &[]).out,
        &["ends TIMEOUT after 10m"],
    );
}

#[test]
fn growth_is_bounded() {
    assert_refused("x=a; while :; do x=$x$x; done", &["limit of 16 MiB"]);
    assert_refused("yes > file", &["limit of 256 MiB"]);
    assert_refused("echo {1..99999999999}", &["more than 1000000 words"]);
    assert_refused("seq 99999999999", &["limit of 1000000 numbers"]);
}

#[test]
fn bad_syntax_is_refused_with_its_line() {
    assert_refused(
        "true\nif true; then\nfi",
        &["job.sh:4: syntax error near `fi`"],
    );
    assert_refused("true\necho 'open\ntrue", &["job.sh:3: syntax error"]);
    assert_refused(
        "echo 99999999999999>x",
        &["job.sh:2:", "bad file descriptor"],
    );
}
