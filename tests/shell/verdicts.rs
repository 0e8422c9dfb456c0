//! PASSED, FAILED and INCONCLUSIVE, on scripts as people write them.

use super::*;

/// The lines of a script after its `#!`, and words that the output must have.
type Case<'a> = (&'a str, &'a str);

const PASSED: i32 = 0;
const FAILED: i32 = 1;
const INCONCLUSIVE: i32 = 3;

/// Runs every case beside these files, and reports all that are wrong.
#[track_caller]
fn check_with(files: &[(&str, &str)], flags: &str, status: i32, cases: &[Case<'_>]) {
    let last_line = ["PASSED", "FAILED", "", "INCONCLUSIVE"][status as usize];
    let mut wrong = String::new();
    for (lines, words) in cases {
        let desk = folder_with(files);
        let first = if lines.starts_with("#!") {
            ""
        } else {
            "#!/bin/bash\n"
        };
        desk.write("job.sh", format!("{first}{lines}\n"));
        let ran = desk.dryrack(&format!("run job.sh {flags}"));
        let is_right = ran.status == Some(status)
            && ran.out.lines().last() == Some(last_line)
            && ran.out.contains(words);
        if !is_right {
            wrong += &format!(
                "---- wanted {words:?} from\n{lines}\n--\n{}{}",
                ran.err, ran.out
            );
        }
    }
    assert!(wrong.is_empty(), "not {last_line}:\n{wrong}");
}

#[track_caller]
fn check(status: i32, cases: &[Case<'_>]) {
    check_with(&[], "", status, cases);
}

#[test]
fn ordinary_assumptions_pass() {
    check(
        PASSED,
        &[
            ("set -eo pipefail\nseq 100000 | ./consume", "COMPLETED"),
            (
                "set -eo pipefail\nfor i in 1 2; do sleep 1; echo $i; done | ./consume",
                "COMPLETED",
            ),
            (
                "set -eo pipefail\nsrun sh -c 'sleep 5; hostname' | python collect.py",
                "COMPLETED after 5s",
            ),
            ("yes | conda install numpy", "COMPLETED"),
            (
                "source /opt/g16/bsd/g16.profile\ng16 < in.com > out.log",
                "COMPLETED",
            ),
            (
                "eval \"$(conda shell.bash hook)\"\npython train.py",
                "COMPLETED",
            ),
            (
                "module load gcc\nsource ~/venv/bin/activate\npython train.py",
                "COMPLETED",
            ),
            (
                "set -eu\nsource /site/env.sh\ncd /scratch/run\nsrun ./solver $INPUT > log",
                "1.0",
            ),
            (
                "eval \"$(conda shell.bash hook)\"\nconda activate ml\nsrun python train.py",
                "1.0",
            ),
            (
                "echo \"on $(uname -a) at $(git rev-parse HEAD)\"\nsrun ./solver",
                "1.0",
            ),
            (
                "if [ -f restart ]; then srun ./solver -r; else srun ./solver; fi",
                "1.0",
            ),
            ("./prepare || exit 1\nsrun ./solver || exit 2", "1.0"),
            (
                "srun ./solver\nmail -s 'srun is done' me\npkill srun",
                "1.0",
            ),
            ("set -e\nrm -rf tree\ntar xf tree.tar\ncd tree", "COMPLETED"),
            (
                "export RUN='srun -n1'\npython prepare.py\n$RUN ./solver",
                "1.0",
            ),
            (
                "srun --container-image=x.sqsh --no-container-mount-home ./train",
                "1.0",
            ),
            ("srun false\necho only the step failed", "FAILED 1:0"),
            (
                "#SBATCH -n1\nsrun sleep 30 &\nsleep 1\nuntil srun -I ./next; do sleep 20; done",
                "1.1",
            ),
        ],
    );
}

#[test]
fn what_slurm_refuses_or_cannot_start_fails() {
    check(
        FAILED,
        &[
            (
                "#SBATCH -n1\nsrun -n64 hostname\necho finished",
                "`srun -n64 hostname` on line 3 is refused",
            ),
            (
                "srun --no-such-option ./solver\ntrue",
                "unrecognized option",
            ),
            (
                "srun -n64 ./solver 2> /dev/null || srun ./solver",
                "More processors requested",
            ),
            ("echo $(srun -n64 hostname)", "is refused"),
            ("srun bash -c 'srun -n64 hostname; true'", "is refused"),
            (
                "mpirun -hosts nowhere ./solver; true",
                "`mpirun -hosts nowhere ./solver` on line 2",
            ),
            ("sbatch -t never --wrap true\ntrue", "on line 2 is refused"),
            ("sbatch next.sh\ntrue", "Unable to open file next.sh"),
            ("#SBATCH --ntasks-per-node=0.5\ntrue", "refuses the script"),
            ("srun --export=X=1 hostname\ntrue", "execve(): hostname"),
            (
                "#SBATCH --export=NONE\nmodule load python\nsrun python train.py\ntrue",
                "has no PATH",
            ),
            ("mkdir solver\nsrun ./solver\ntrue", "Permission denied"),
            (
                "#SBATCH -n1\nsrun --cpu-bind=map_cpu:100 ./solver\ntrue",
                "cannot be started",
            ),
            (
                "#SBATCH -n1\nsrun sleep 1h &\nsleep 1\nsrun ./solver &\nsleep 5",
                "on line 5 never starts",
            ),
        ],
    );
}

#[test]
fn a_job_that_the_script_submitted_counts() {
    check(
        FAILED,
        &[
            (
                "#SBATCH --mem-per-cpu=200\nsbatch --mem=300 --wrap 'srun ./work'",
                "job 2 (wrap)",
            ),
            (
                "sbatch --wrap \"sbatch --wrap 'exit 4'\"",
                "job 3 (wrap) ends FAILED (4:0)",
            ),
            ("sbatch -t 1 --wrap 'sleep 1h'", "job 2 (wrap) ends TIMEOUT"),
            (
                "sbatch -a 1-3 --wrap '[ $SLURM_ARRAY_TASK_ID != 2 ]'",
                "failed job 2_2",
            ),
            (
                "sbatch -d afternotok:$SLURM_JOB_ID --wrap true",
                "job 2 (wrap) stays PENDING",
            ),
        ],
    );
}

#[test]
fn what_cannot_be_followed_has_no_verdict() {
    let files = [
        (
            "driver.py",
            "import subprocess\nsubprocess.run(['srun', './work'])\n",
        ),
        ("commands", "srun -n1 ./work 1\n"),
        ("step.sh", "#!/bin/bash\nsrun -n1 ./work $1\n"),
    ];
    check_with(
        &files,
        "",
        INCONCLUSIVE,
        &[
            ("#!/bin/tcsh\nsetenv A 1\nsrun hostname", "`tcsh`"),
            ("#!/usr/bin/env python3\nprint('(')", "`python3`"),
            ("#!/bin/zsh\nsrun hostname", "read as bash"),
            ("sbatch <<END\n#!/usr/bin/perl\nexit 1;\nEND", "`perl`"),
            (
                "parallel -j2 srun -n1 --exact ./work {} ::: 1 2",
                "is handed `srun`",
            ),
            (
                "python -c 'import os; os.system(\"sbatch next.sh\")'",
                "is handed `sbatch`",
            ),
            (
                "apptainer exec image /opt/mpi/bin/mpirun ./solver",
                "is handed `mpirun`",
            ),
            (
                "srun wrapper --launcher=mpiexec ./solver",
                "is handed `mpiexec`",
            ),
            (
                "python - <<END\nimport os\nos.system('srun ./work')\nEND",
                "on its input",
            ),
            (
                "for i in $(seq 3); do echo srun ./work $i; done | parallel",
                "on its input",
            ),
            ("parallel < commands", "on its input"),
            ("parallel -a commands", "`commands` mentions `srun`"),
            ("parallel ./step.sh ::: 1 2", "`step.sh` mentions `srun`"),
            ("python driver.py", "--program driver.py=DURATION"),
            (
                "work() { srun ./work $1; }\nexport -f work\nparallel work ::: 1 2",
                "function `work`",
            ),
            (
                "export VASP_COMMAND='srun vasp'\npython relax.py",
                "$VASP_COMMAND",
            ),
            ("snakemake --executor slurm", "would submit jobs"),
            ("ibrun ./solver", "would start steps"),
            (
                "python make_job.py > next.sh\nsbatch next.sh",
                "comes from `python`",
            ),
            ("python make_job.py\nsbatch next.sh", "needs `next.sh`"),
            ("python list.py | bash", "comes from `python`"),
            ("bash /project/run.sh", "may be what starts the steps"),
            ("source ./steps.sh", "nothing else"),
            (
                "source ./library.sh\nlaunch ./solver",
                "may be a function of `./library.sh`",
            ),
            (
                "source ./library.sh\nsrun ./first\nrun_second",
                "`run_second` may be a function",
            ),
            (
                "source ./settings.sh\nsrun $OPTIONS ./solver",
                "`OPTIONS` is assumed to be unset",
            ),
            ("mpirun --made-up 2 ./solver", "the option `made-up`"),
            ("ssh elsewhere hostname", "not a node"),
            ("srun -n1 ./left : -n1 ./right", "heterogeneous"),
            (
                "#SBATCH -n1\n#SBATCH hetjob\n#SBATCH -n1\ntrue",
                "heterogeneous",
            ),
            ("srun --task-prolog=./before ./solver", "--task-prolog"),
            ("srun ./solver\nseff $SLURM_JOB_ID", "seff"),
            ("sleep 5; sbatch $0", "only the first 100"),
            ("scontrol requeue $SLURM_JOB_ID; sleep 10", "requeued"),
        ],
    );
}

#[test]
fn a_failure_that_rests_on_an_assumption_has_no_verdict() {
    check(
        INCONCLUSIVE,
        &[
            (
                "out=$(mktemp)\n./solver --out=$out\n[ -s $out ] || exit 1",
                "`./solver`",
            ),
            (
                "[ -f /scratch/image ] || { echo none; exit 1; }\nsrun ./train",
                "--exists /scratch/image",
            ),
            (
                "die() { exit 1; }\n[ -d /data ] || die\n[ -s /data/in ] || die\nsrun ./a",
                "--exists /data/in",
            ),
            (
                "set -e\n./solver\ncat result.txt",
                "`result.txt` was not found",
            ),
            (
                "set -e\ntar xf tree.tar\nls tree/*.in | wc -l\n[ -d tree ]",
                "`tree` was not found",
            ),
            (
                "files=(*.in)\n[ -e \"${files[0]}\" ] || exit 1",
                "may have failed",
            ),
            (
                "srun -n $(python count.py) ./solver",
                "--prints python=TEXT",
            ),
            (
                "srun -n \"$(nvidia-smi -L | wc -l)\" ./train",
                "`nvidia-smi`",
            ),
            (
                "n=$(count)\nc=$(cores)\nsrun -n \"$n\" -c \"$c\" ./solver",
                "`count`",
            ),
            (
                "read n < /scratch/size\nsrun -n \"$n\" ./solver",
                "`/scratch/size`",
            ),
            ("mpirun -np $NP ./solver", "--export=ALL,NP=VALUE"),
            ("set -u\ncd $SCRATCH", "`SCRATCH` is assumed to be unset"),
            (": ${PROJECT:?}", "`PROJECT`"),
            (
                "state=$(./status)\n[ -n \"$state\" ] || exit 1\n[ \"$state\" = ready ] || exit 2",
                "`./status`",
            ),
            (
                "case $(./status) in\nready) ;;\n*) exit 1 ;;\nesac",
                "`./status`",
            ),
            (
                "n=$(./count)\nif ((n * 2 < 8)); then exit 1; fi",
                "`./count`",
            ),
            (
                "srun ./solver > log\ngrep -q converged log\nif [ $? != 0 ]; then exit 1; fi",
                "`./solver`",
            ),
            ("if pgrep solver; then exit 1; fi", "`pgrep`"),
            (
                "set -e\n./monitor &\nsleep 60\nkill $!",
                "`./monitor` is assumed to have ended",
            ),
            (
                "#SBATCH -t 2\nfor i in 1 2 3 4 5; do srun ./quick; done",
                "--program quick=DURATION",
            ),
            (
                "#SBATCH -t 2\nsrun ./a\nsrun ./b\nsrun ./c\nsrun ./d",
                "is assumed to take a minute",
            ),
            (
                "#SBATCH -t 15\nsrun ./solver &\nuntil [ -e done ]; do sleep 5; done",
                "--writes PROGRAM=done",
            ),
            (
                "sbatch --wrap 'test -f /scratch/in'",
                "may have failed job 2",
            ),
            ("#SBATCH -p gpu -A project\nsrun ./train", "--cluster"),
            ("#SBATCH --gres=nvme:100\ntrue", "--cluster"),
            (
                "#SBATCH --exclusive -N1\nsrun -n 4096 ./solver",
                "--cluster",
            ),
            ("#SBATCH -d afterok:123456\ntrue", "no other jobs"),
        ],
    );
}

#[test]
fn steps_that_an_assumption_hides_have_no_verdict() {
    check(
        INCONCLUSIVE,
        &[
            ("eval \"$(python commands.py)\"", "`python`"),
            ("source ./site.sh\n$LAUNCHER ./solver", "`LAUNCHER`"),
            (
                "for case in $(python list.py); do srun ./solver $case; done",
                "`python`",
            ),
            (
                "srun ./first\nwhile read case; do srun ./solver; done < /scratch/cases",
                "`/scratch/cases`",
            ),
            (
                "srun ./first\ncat /scratch/cases | xargs -r -n1 srun ./solver",
                "`/scratch/cases`",
            ),
            (
                "if [ -f /scratch/in ]; then srun ./solver; fi",
                "--exists /scratch/in",
            ),
            (
                "srun ./first\nif [ -f restart ]; then srun -n64 ./solver; fi",
                "`restart`",
            ),
            (
                "if [ \"$(./mode)\" = full ]; then srun ./solver; fi",
                "`./mode`",
            ),
        ],
    );
}

#[test]
fn a_failure_that_rests_on_no_doubt_stays() {
    check(
        FAILED,
        &[
            (
                "module load gcc\nsource /site/env.sh\nn=$(./count)\nsrun -n64 ./solver $n $X",
                "is refused",
            ),
            (
                "echo $(uname -a)\nif [ -f restart ]; then echo again; fi\nexit 3",
                "ends FAILED (3:0)",
            ),
            (
                "[ -f finished ] && exit 0\nsrun -n64 ./solver",
                "is refused",
            ),
            ("./prepare && srun -n64 ./solver\ntrue", "is refused"),
            (
                "set -e\nfor n in 1 64; do srun -n $n ./solver; done",
                "is refused",
            ),
            (
                "parallel srun ./work ::: 1\nsrun -n64 ./solver",
                "failed `srun -n64",
            ),
            (
                "srun -n64 ./solver\nseff $SLURM_JOB_ID",
                "failed `srun -n64",
            ),
            (
                "srun --task-prolog=./before ./solver\nexit 2",
                "ends FAILED (2:0)",
            ),
            (
                "#SBATCH -t 5\nsrun ./solver\nsleep 1h",
                "failed job 1 (job.sh) ends TIMEOUT",
            ),
            ("set -u\necho $mistyped", "unbound variable"),
            ("set -e\nmkdir work\nrm -r work\ncd work", "No such file"),
            ("set -e\nsource $(dirname $0)/library.sh", "No such file"),
        ],
    );
    let told = [("#SBATCH -t 10\nsrun ./solver", "ends TIMEOUT")];
    check_with(&[], "--program solver=1h", FAILED, &told);
    check_with(&[], "--program default=1h", FAILED, &told);
}

#[test]
fn what_the_user_tells_gives_a_verdict() {
    let cases = [
        (
            "[ -d /data ] && [ -s /data/in ] && [ -d out ] || exit 1\nsrun ./solver",
            "1.0",
        ),
        (
            "#SBATCH -t 15\nsrun ./solver &\nuntil [ -e done ]; do sleep 5; done",
            "COMPLETED after 1m",
        ),
        (
            "#SBATCH -n2\nsrun -n $(python count.py) ./solver",
            "srun -n 2 ./solver",
        ),
        (
            "for file in /data/*; do srun ./solver $file; done",
            "./solver /data/in",
        ),
        ("python driver.py", "after 1h"),
    ];
    let flags = "--exists /data/in --exists out --writes solver=done --prints count.py=2 --program driver.py=1h";
    check_with(
        &[("driver.py", "print('run it with srun')")],
        flags,
        PASSED,
        &cases,
    );
}

#[test]
fn the_default_program_is_the_work_and_not_the_set_up() {
    let lines = "#SBATCH -t 3:00:00\nmodule load python\nconda activate work\nnvidia-smi\n\
                 pip install -r needs.txt\npython train.py";
    check_with(
        &[],
        "--program default=2h",
        PASSED,
        &[(lines, "COMPLETED after 2h\n")],
    );
}

#[test]
fn the_script_can_read_and_submit_itself() {
    check(
        PASSED,
        &[
            ("set -e\ncat \"$0\" | wc -l", "\n  3\n"),
            (
                "echo \"round ${1:-1}\"\n[ \"${1:-1}\" = 3 ] || sbatch \"$0\" $((${1:-1} + 1))",
                "round 3",
            ),
            (
                "[ $# = 1 ] && exec echo as a task\nsrun -n1 $0 task",
                "as a task",
            ),
        ],
    );
}

/// The statuses and words are those of Slurm 22.05.8.
#[test]
fn a_missing_output_folder_fails_until_slurm_makes_it() {
    let missing = [
        ("#SBATCH -o logs/%j.out\nsrun ./work", "ends FAILED (0:53)"),
        (
            "#SBATCH -e logs/%j.err\nmkdir logs",
            "Could not open stderr file",
        ),
        (
            "srun -o logs/out ./work\ntrue",
            "Could not open stdout file",
        ),
        ("srun -o logs/%t ./work\ntrue", "cannot be started"),
    ];
    check_with(&[], "--slurm 22.05", FAILED, &missing);
    let passing = missing.map(|(lines, _)| (lines, "COMPLETED"));
    check_with(
        &[],
        "--slurm 23.02",
        PASSED,
        &[passing[0], passing[2], passing[3]],
    );
    check_with(&[("logs/old", "")], "--slurm 22.05", PASSED, &passing[2..]);
    check_with(&[], "--slurm 22.05 --exists logs", PASSED, &passing[..1]);
    check_with(
        &[],
        "--slurm 22.05",
        PASSED,
        &[
            ("#SBATCH -o /scratch/logs/%j.out\ntrue", "COMPLETED"),
            ("./prepare\nsrun -o logs/out ./work", "COMPLETED"),
        ],
    );
}

#[test]
fn the_json_has_the_verdict_and_the_doubts() {
    let result = dry_run("parallel srun ./work ::: 1", &["--json"])
        .exits(3)
        .json();
    assert_eq!(result["verdict"], "INCONCLUSIVE");
    assert_eq!(result["passed"], false);
    assert_eq!(result["script"]["passed"], false);
    assert_has(
        &result["doubts"][0]["what"].to_string(),
        &["job.sh:2: `parallel`"],
    );
}

#[test]
fn no_output_replaces_a_file_that_the_script_read() {
    let desk = folder_with(&[
        ("job.sh", "#!/bin/bash\n. ./settings\n"),
        ("settings", "A=1\n"),
    ]);
    desk.dryrack("run job.sh --csv settings").exits(2);
    assert_eq!(desk.read("settings"), "A=1\n");
}

#[test]
fn hints_are_checked() {
    dry_run("true", &["--writes", "solver"])
        .exits(2)
        .says("PROGRAM=PATH");
    dry_run("true", &["--prints", "=2"])
        .exits(2)
        .says("PROGRAM=TEXT");
}
