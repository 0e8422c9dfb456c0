#!/bin/bash
# cluster: lab-sched-priority
# Limits count a node once however many jobs share it, and count the CPUs that a job gets, not those that it asks for.
. "$LIB"
. "${LIB%/*}/jobs.sh"
{
  sacctmgr -i add qos onenode GrpTRES=node=1
  sacctmgr -i add qos onecpu MaxTRESPerJob=cpu=1
  sacctmgr -i add user "$(id -un)" account=lab
  sacctmgr -i modify user "$(id -un)" set qos+=onenode,onecpu
} >/dev/null
export SBATCH_ACCOUNT=lab
until_true 10 sbatch --test-only -q onecpu --wrap true
idle_job -J whole -q onecpu --exclusive >/dev/null
idle_job -J one -q onenode >/dev/null
idle_job -J two -q onenode >/dev/null
settle
squeue -h -S i -o '%j %T %r'
