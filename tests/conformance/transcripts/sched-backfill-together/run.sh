#!/bin/bash
# cluster: lab-sched
# Two jobs end a moment apart. Backfill books both their nodes for a wide job, and so leaves the last node to a long one.
. "$LIB"
. "${LIB%/*}/jobs.sh"
running_job -N1 -n4 -t5
sleep 1
running_job -N1 -n4 -t5
wide=$(idle_job -J wide -N3 -n6)
await_reason "$wide" Resources
await_state "$(idle_job -J long -n4 -t20)" RUNNING 10
squeue -h -n wide,long -S i -o '%j %T %N %Y'
echo "# with --immediate, a job that could not start even on an idle cluster"
try srun -I -H true
