#!/bin/bash
# cluster: lab-steps
# Signals that are asked for by name, and a script that fails while its step runs.
. "$LIB"
start() {
  rm -f up
  echo "> $1"
  job=$(sbatch --parsable -o job.out --wrap "srun sh -c ': >up; exec sleep 30' $2")
  until_true 20 test -e up
}
tidy() { sed -E "s/\b$job\b/JOB/; s/^\[[^]]*\] //; s/^slurmstepd[^:]*: //" | hide_times | LC_ALL=C sort; }
finish() {
  await_end "$job" && await_accounting "$job"
  tidy <job.out
  sacct -n -P -j "$job.0" -o JobID,State,ExitCode | grep '\.0' | tidy
}

start "scancel -s KILL JOB.0"
scancel "$job.batch" 2>&1 | tidy
scancel -s KILL "$job.0"
finish

start "scancel -s STOP, CONT and TERM"
for signal in STOP CONT; do
  scancel -s $signal "$job"
  squeue -h -j "$job" -o '%T %t'
done
scancel -s TERM "$job"
finish

start "the script fails" "& until test -e up; do sleep 0.1; done; exit 3"
await_end "$job"
until_true 10 grep -q Terminated job.out
grep -v aborted job.out | tidy
