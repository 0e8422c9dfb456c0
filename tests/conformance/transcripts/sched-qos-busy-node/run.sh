#!/bin/bash
# cluster: lab-sched-priority
# A job that whole nodes make too large for a limit waits for that limit, and blocks nobody, even while the node is busy.
. "$LIB"
. "${LIB%/*}/jobs.sh"
{
  sacctmgr -i add qos onecpu MaxTRESPerJob=cpu=1
  sacctmgr -i add user "$(id -un)" account=lab
  sacctmgr -i modify user "$(id -un)" set qos+=onecpu
} >/dev/null
export SBATCH_ACCOUNT=lab
until_true 10 sbatch --test-only -q onecpu --wrap true
show() { settle; echo "-- $1"; squeue -h -S i -o '%j %T %r'; }
running_job -J one
idle_job -J whole -q onecpu --exclusive >/dev/null
show "the node is busy"
running_job -J two
show "a later job passes it"
