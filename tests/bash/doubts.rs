//! What gives no verdict, and what must not stand in the way of one.

use crate::common::{Desk, Ran};

fn dry_run(lines: &str) -> Ran {
    Desk::with("job.sh", format!("#!/bin/bash\n{lines}\nsrun true\n")).dryrack("run job.sh")
}

#[test]
fn what_is_not_exact_gives_no_verdict() {
    for lines in [
        r"echo aXb | sed -E 's/(a)X(b)/\U\1\2/'",
        r"echo aa | grep -E '(a)\1'",
        r"printf '\x41\xff' | wc -c",
        "echo '2^200' | bc",
        "printf '%.20f' 0.1",
        "x=é; echo ${#x}",
        "export LANG=en_US.UTF-8; printf 'B\\na\\n' | sort",
        "x=a; echo ${x/a/&}",
        "shopt -s extglob\necho !(a)",
        "echo @(a|b)",
        "shopt -s expand_aliases; alias ll='ls -l'",
        "shopt -s nocasematch",
        "trap 'echo x' DEBUG",
        "exec {lock}> file",
        "declare -u shout=a",
        "ls -l | wc -l",
        "ulimit -a > limits; cat limits",
        "eval 'echo a; fi'",
        "echo true > tool; ./tool",
        "{ echo a; echo b >&2; } > log 2> log; cat log",
        "echo a > file; ln -s file link; rm file; cat link",
        "set -u; declare -a list; echo ${#list[@]}",
    ] {
        let ran = dry_run(lines);
        assert_eq!(ran.status, Some(3), "{lines}\n{}{}", ran.out, ran.err);
    }
}

#[test]
fn everyday_lines_leave_the_verdict_alone() {
    let lines = r#"
        set -euo pipefail
        trap 'echo "$BASH_COMMAND failed on line $LINENO"' ERR
        ulimit -s unlimited; ulimit -a; umask 022; ls -lh; env | sort > env.txt
        echo "started $(date) on $(hostname) as $(whoami) ✓"; date +%s.%N; date -Iseconds
        here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd); readlink -f "$here"
        work=$(mktemp -d); mkdir -pv "$work/out"; cp -v job.sh "$work"; pushd "$work"; popd
        address=$(hostname -I | awk '{print $1}'); echo "$address"
        printf '%.2f\n' "$(echo "scale=3; 7 / 3" | bc -l)"
        seq 3 > list; sed -n '2{p;q}' list; tail -f list & kill $!
        scontrol show job "$SLURM_JOB_ID" | grep -oP 'NumCPUs=\K\d+'
        echo true > tool; chmod +x tool; ./tool > log 2> log; printf '%(%F %T)T\n' -1
        command -v srun > /dev/null; type srun; rm -rf "$work""#;
    dry_run(lines).exits(0).says("PASSED");
}
