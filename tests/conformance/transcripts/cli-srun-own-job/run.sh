#!/bin/bash
# cluster: lab-sched
# srun outside a job: its wait in the queue, its failures, and how its job is recorded.
. "$LIB"
. "${LIB%/*}/jobs.sh"
try() { echo "\$ $*"; "$@" 2>&1 | sed "s|$PWD|TOP|" | hide_times | LC_ALL=C sort; echo "exit ${PIPESTATUS[0]}"; }
pending() { [[ $(squeue -h -t PD) ]]; }
alone() { until_true 20 queue_empty; try "$@"; }

alone srun -l -N2 -n3 printenv SLURMD_NODENAME
alone srun sh -c 'exit 3'
alone srun nosuch
: >plain
alone srun ./plain
alone srun -D nosuch true
alone srun --export=NONE printenv
alone srun --export=A=1 /usr/bin/printenv A
alone srun --cpu-bind=map_cpu:3 true
alone srun -N2 -n1 true
until_true 20 queue_empty
blocker=$(sbatch --parsable -w n1 --exclusive -o /dev/null --wrap 'sleep 60')
await_state "$blocker" RUNNING
echo "# it waits"
srun -w n1 echo ran 2>&1 & until_true 20 pending; scancel "$blocker"; wait $!
echo "# it is cancelled while held"
srun -H -J held true 2>err & until_true 20 pending; scancel -n held; wait $!; echo "exit $?"; grep -v Force err
await_accounting 11
sacct -n -P -j 1,2,3,4,8,11 -o JobID,State,ExitCode
