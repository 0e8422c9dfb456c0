#!/bin/bash
# cluster: lab-reports
# What squeue, scontrol and sacct say of jobs that are interactive, suspended, requeued or completing.
. "$LIB"
. "${LIB%/*}/commands.sh"
running_job() { local id; id=$(sbatch --parsable -o /dev/null "$@" --wrap "touch up.\$SLURM_JOB_ID; exec sleep 300"); until_true 20 test -e "up.$id"; }

fields() { local IFS="|"; tr " " "\n" | grep -E "^($*)=" | paste -sd' '; }
job() { scontrol show job "$1" | fields JobName JobState Reason Requeue Restarts BatchFlag ExitCode TimeLimit EligibleTime StartTime EndTime SuspendTime PreemptTime PreemptEligibleTime NodeList BatchHost NumNodes NumCPUs NumTasks CPUs/Task TRES ReqTRES AllocTRES MinCPUsNode MinMemoryCPU MinMemoryNode OverSubscribe StdOut TresPerTask TresPerJob; }
line() { squeue -h -t all -j "$1" -o '%i|%T|%D|%C|%c|%m|%l|%e|%S|%N|%R|%r|%b|%h'; }
node() { scontrol show node "$1" | fields CPUAlloc AllocMem State AllocTRES; sinfo -h -p normal -n "$1" -o '%T %C %F'; }
rows() { sacct -D -n -P -j "$1" -o JobID,JobName,State,ExitCode,NNodes,NCPUS,ReqCPUS,NTasks,ReqMem,AllocTRES,Timelimit,NodeList,Start,End; }
srun -n3 true
salloc -Q -N2 --gpus-per-task=1 -n2 srun true
running_job -w n1 -n3 --threads-per-core=1
running_job -w n2 --exclusive --mem=0
held_job -n20 -c2 --gpus=2
held_job --ntasks-per-node=4 --mem=2G
sbatch -Q -o /dev/null -t 10 --begin=now+1day --wrap true
sleep 7
each <<'END'
for id in 1 2 3 4 5 6 7; do job $id; line $id; rows $id; done
node n1; node n2
scontrol -d show job 3 | grep CPU_IDs
scontrol suspend 3; job 3; line 3; node n1; squeue -h -s -j 3 -O StepId,StepState
scontrol resume 3; job 3
scontrol requeue 3; await_state 3 PENDING; sleep 7; job 3; line 3; rows 3 | grep -v batch
scancel 3 4 5 6 7; await_end 4; job 4; line 4; job 5; line 5; line 7
END
sbatch -Q -N2 -o /dev/null --wrap 'trap "" TERM; touch stubborn; sleep 300'
until_true 20 test -e stubborn
scancel 8
sleep 1
each <<'END'
job 8; line 8; node n1; node n2; scontrol completing | sed 's/=00:00:0./=SPAN/'
squeue -h -t CG -o %i; squeue -h -t CA -j 8 -o %i; sinfo -h -t comp -p normal -o %N
END
