#!/bin/bash
# cluster: lab-sched
# Requeueing a job that has ended, and one that a dependent waits for.
. "$LIB"
. "${LIB%/*}/jobs.sh"

sbatch -Q -J flaky -o out --open-mode=append --wrap 'echo "run ${SLURM_RESTART_COUNT:-0}"; test -e fixed'
await_state 1 FAILED
try scontrol requeue 1
await_reason 1 BeginTime # it keeps the reason of its failure until the scheduler's next pass
squeue -h -o '%i %T %r'
sbatch -Q -J after -d afterok:1 -o /dev/null --wrap true
try scontrol requeue 1
touch fixed
scontrol update JobId=1 StartTime=now
await_state 2 COMPLETED
cat out
both() { [[ $(sacct -n -P -X -D -j 1 -o State) == *COMPLETED ]]; }
until_true 20 both
sacct -n -P -X -D -j 1 -o JobID,State,ExitCode
sbatch -Q -o /dev/null --wrap 'kill -TERM $$'
await_state 3 FAILED
squeue -h -t all -j 3 -o '%T %r'
try sbatch -d afterany:99 -o /dev/null --wrap true
try sbatch -d after:99 -o /dev/null --wrap true
try sbatch -d afternotok:99 -o /dev/null --wrap true
