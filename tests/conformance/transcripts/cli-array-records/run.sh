#!/bin/bash
# cluster: lab-sched
# Arrays in squeue, scontrol and sacct, while their tasks start, end and are cancelled.
. "$LIB"
. "${LIB%/*}/commands.sh"

fields() { local IFS="|"; tr " " "\n" | grep -E "^($*)=" | paste -sd' '; }
sbatch -Q -a 0-5%2 -o /dev/null --wrap 'touch up.$SLURM_ARRAY_TASK_ID; exec sleep 300'
until_true 20 test -e up.0 -a -e up.1
sleep 6
each <<'END'
squeue -h -o '%i %A %F %K %T %r'
squeue -h -j 2 -o %i
squeue -h -j 1_1,1_4 -o %i
squeue -h -s -o %i
scontrol show job | fields JobId ArrayTaskId
scontrol show job 1 | fields JobId ArrayTaskId
scontrol show job 2 | fields JobId ArrayTaskId
scontrol show job 1_1 | fields JobId ArrayTaskId
sacct -n -P -j 1 -o JobID,JobIDRaw,State
sacct -n -P -j 2 -o JobID,JobIDRaw,State
sacct -n -P -j 1_1.batch -o JobID,State
sacct -n -P -X -j 1_3 -o JobID,State
sacct -n -P -X -j '1_[0-1]' -o JobID,State
sacct -n -P -X -o JobID,State
scontrol update JobId=1 ArrayTaskThrottle=1
squeue -h -t PD -o %i
scancel 1_3; scancel 1_0; until_true 20 in_state 1_0 CANCELLED; sleep 6
squeue -h -t all -S i -o '%i %T'
sacct -n -P -X -j 1 -o JobID,JobIDRaw,State
scontrol hold 1; squeue -h -S i -o '%i %T %r'
scontrol suspend 1; squeue -h -S i -o '%i %T'; scontrol resume 1_1
scancel -t PD 1; sleep 6; squeue -h -S i -o '%i %T'
sacct -n -P -X -j 1 -o JobID,JobIDRaw,State
scontrol release 1_0
scontrol update JobId=1_1 Partition=short
END
