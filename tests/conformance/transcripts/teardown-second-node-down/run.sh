#!/bin/bash
# cluster: lab-steps
# A job's second node is set DOWN. Its first node still reports how the steps ended.
. "$LIB"
job=$(sbatch --parsable -N2 --no-requeue -o /dev/null --wrap "srun sh -c ': >up.\$SLURM_PROCID; exec sleep 30'")
until_true 20 test -e up.0 -a -e up.1
scontrol update NodeName=n2 State=DOWN Reason=test
await_end "$job" && await_accounting "$job"
sleep 1
sacct -n -P -j "$job" -o JobID,State,ExitCode,DerivedExitCode | sed "s/^$job/JOB/"
