# Helpers for transcripts about the steps of the job in $job. They build on lib.sh.

# ./hold NAME says that it has started, and runs until NAME.go exists.
cat >hold <<'END'
#!/bin/bash
: >"$1.up"
until [[ -e $1.go ]]; do sleep 0.1; done
END
chmod +x hold
up() { until_true 20 test -e "$1.up"; }
tidy() { sed -E "s/\b$job\b/JOB/g; s/CANCELLED by [0-9]+/CANCELLED by UID/" | hide_times; }
# Steps can reach accounting before their job does, which is called "allocation" until then.
named() { ! sacct -n -P -X -D -j "$job" -o JobName | grep -qx allocation; }
# sacct shows a step that is still open with the state of its finished job, so wait until the rows stay the same.
rows() {
  local old new
  await_end "$job" && await_accounting "$job" && until_true 20 named
  until new=$(sacct -n -P -D -j "$job" -o "$1") && [[ $new == "$old" ]]; do old=$new; sleep 0.7; done
  tidy <<<"$new"
}
# srun may return before the controller has freed its step.
freed() { ! squeue -h -s -o '%i %j' | grep -qE "\.[0-9]+ $1\$"; }
drained() { until_true 20 freed "$1"; }
# probe OPTIONS COMMAND: starts a step in the job if it can start now.
probe() {
  echo "> srun $*"
  srun --jobid="$job" -J probe -I "$@" 2>&1 | LC_ALL=C sort | tidy
  echo "exit ${PIPESTATUS[0]}"
  drained probe
}
# start OPTIONS: a batch job that only waits.
start() { rm -f job.up job.go; echo "# sbatch $*"; job=$(sbatch --parsable -o /dev/null "$@" --wrap 'exec ./hold job'); up job; }
# keep NAME OPTIONS: a step in the job that runs until it is released.
keep() { local name=$1; shift; echo "> srun${*:+ $*} $name &"; srun --jobid="$job" -J "$name" "$@" ./hold "$name" >"$name.out" 2>&1 & up "$name"; }
release() { echo "# $1 ends"; : >"$1.go"; drained "$1"; }
