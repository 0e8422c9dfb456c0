//! The standard streams, files and signals of real tasks.

use std::fs::File;
use std::io::Write;

use crate::lab::{Lab, run, until};

#[test]
fn every_task_gets_all_of_standard_input() {
    let output = run("seq 500000 | cksum; seq 500000 | srun -N2 -n4 cksum");
    let sums: Vec<_> = output.lines().collect();
    assert_eq!(sums, [sums[0]; 5]);
}

#[test]
fn output_is_whole_and_comes_before_the_verdict() {
    assert_eq!(
        run("srun -N2 -n4 seq 100000 | sort -n | uniq -c | awk '{print $1}' | uniq -c").trim(),
        "100000 4"
    );
    let output = run("srun sh -c 'seq 100000; exit 3' 2>&1 | tail -n2");
    assert_eq!(
        output,
        "100000\nsrun: error: n1: task 0: Exited with exit code 3\n"
    );
}

#[test]
fn labels_go_before_each_line_of_both_streams() {
    let output = run(r#"srun -l -N2 sh -c 'echo e >&2; printf "a\nb"' 2>&1 | sort"#);
    assert_eq!(output, "0: a\n0: b\n0: e\n1: a\n1: b\n1: e\n");
}

#[test]
fn nodes_share_one_output_file() {
    assert_eq!(
        run("echo old >out; srun -N2 --ntasks-per-node=2 -o out hostname; sort out"),
        "n1\nn1\nn2\nn2\n"
    );
}

#[test]
fn bytes_that_are_not_utf8_reach_the_task() {
    assert_eq!(
        run(r#"V=$'\xff' srun sh -c 'printf %s%s "$V" "$0"' $'\xe9' | od -An -tx1"#).trim(),
        "ff e9"
    );
}

#[test]
fn a_reader_that_leaves_ends_the_step() {
    assert_eq!(run("srun yes 2>/dev/null | head -n1"), "y\n");
}

#[test]
fn a_signal_to_srun_reaches_its_tasks() {
    let output = run(
        r#"srun sh -c 'trap "echo caught; exit 0" USR1; : >up; while :; do sleep 0.1; done' 2>/dev/null &
           until_true 30 test -e up; kill -USR1 $!; wait $!"#,
    );
    assert_eq!(output, "caught\n");
}

#[test]
fn the_srun_of_a_cancelled_script_has_its_say_before_the_job_ends() {
    let output = run(
        r#"job=$(sbatch --parsable -o out --wrap 'srun sh -c ": >up; exec sleep 1000"; :'); until_true 30 test -e up
           scancel $job; await_end $job; grep -c -e 'STEP.*CANCELLED' -e 'task 0: Terminated' out"#,
    );
    assert_eq!(output, "2\n");
}

#[test]
fn a_batch_job_holds_none_of_its_submitters_pipes() {
    assert_eq!(
        run("sbatch -Q --wrap 'sleep 1000' 2>&1 7>&1 | cat; squeue -h | wc -l"),
        "1\n"
    );
}

#[test]
fn a_task_has_its_own_pid_and_the_submitters_umask() {
    let output = run(
        r#"umask 027; sbatch -Q -o out --wrap 'srun sh -c "echo \$((SLURM_TASK_PID - \$\$)) \$(umask)"'
                        until_true 30 test -s out; cat out; stat -c %a out"#,
    );
    assert_eq!(output, "0 0027\n640\n");
}

#[test]
fn a_step_finds_nothing_of_the_one_before_it() {
    let output = run(r#"usual=$(umask); mkdir there
                        (umask 077; srun -D there sh -c 'setsid sleep 1000 >/dev/null 2>&1 & echo $! >../left')
                        until_true 30 test ! -e /proc/"$(cat left)"; rmdir there
                        srun bash -c 'umask; ls /proc/$$/fd; :' | sed "s/$usual/usual/" | xargs"#);
    assert_eq!(output, "usual 0 1 2\n");
}

#[test]
fn limits_go_from_a_command_to_its_tasks() {
    let output =
        run("ulimit -Sn 500; sbatch -Q -o out --wrap 'ulimit -n; ulimit -Sn 600; srun sh -c \"ulimit -n\"; : >done'
                      until_true 30 test -e done; cat out");
    assert_eq!(output, "500\n600\n");
}

#[test]
fn a_program_that_cannot_start_fails_with_its_errno() {
    let output = run(
        r#"printf '#!/bin/nosuch\n' >bad; echo true >bare; : >plain; chmod +x bad bare
                        for name in nosuch bad bare plain; do srun $name 2>&1 | grep -o 'execve.*'; echo ${PIPESTATUS[0]}; done"#,
    );
    let expected = "execve(): nosuch: No such file or directory\n2\n\
                    execve(): bad interpreter(/bin/nosuch): No such file or directory\n2\n\
                    execve(): bare: Exec format error\n8\n\
                    execve(): plain: Permission denied\n13\n";
    assert_eq!(output, expected);
}

#[test]
fn pty_gives_the_task_a_terminal_of_the_same_size() {
    let size = nix::pty::Winsize {
        ws_row: 33,
        ws_col: 111,
        ws_xpixel: 0,
        ws_ypixel: 0,
    };
    let pty = nix::pty::openpty(&size, None).unwrap();
    let lab = Lab::new();
    let script = "srun --pty sh -c 'stty size </dev/tty; read line; echo got $line; exit 4' >out 2>/dev/null";
    let mut dryrack = lab.exec(&[], script).stdin(pty.slave).spawn().unwrap();
    until("the size", || lab.read("out").contains("33 111"));
    let mut keyboard = File::from(pty.master);
    keyboard.write_all(b"keys\r").unwrap();
    assert_eq!(dryrack.wait().unwrap().code(), Some(4));
    assert_eq!(lab.read("out"), "33 111\r\nkeys\r\ngot keys\r\n");
}
