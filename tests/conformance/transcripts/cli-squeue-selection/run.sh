#!/bin/bash
# cluster: lab-sched
# squeue's filters and orders, and what it refuses.
. "$LIB"
. "${LIB%/*}/commands.sh"
running_job() { local id; id=$(sbatch --parsable -o /dev/null "$@" --wrap "touch up.\$SLURM_JOB_ID; exec sleep 300"); until_true 20 test -e "up.$id"; }

running_job -J b -w n3 -t 20
running_job -J a -w n1 -n2 -L solver
held_job -J c -a 1-9:2
held_job -J d -p batch,short -t 5
held_job -J e
held_job -J long -a 1,3,4,8,13,17,18,22,27,31,36,40,44,49,53,57,61,66,70,74,79,83,88,92,97
each <<'END'
squeue -h -o %i
squeue -h -o '%i %P' -P -p short
squeue -h -o %i -S -j
squeue -h -o %i -S t,-C
squeue -h -o %i -S -l,i
squeue -h -o %i -S N,i
squeue -h -o %i -S o
squeue -h -o %K -j 6
squeue --start -h -o %i
squeue -h -o '%i %A %F %K' -r -j 3_3,3_5
squeue -h -o '%i %A %F %K' -j 3_3,3_5
squeue -h -o %i -j 3_2
squeue -h -o %i -j 1.0
squeue -h -o %i -j 0
squeue -h -o %i --jobs=1,,4
squeue -h -o %i --job 2
squeue -h -o %i -L solver
squeue -h -o %i -w 'n[2-3]'
squeue -h -o %i -w nosuch
squeue -h -o %i -u nosuch
squeue -h -o %i -u "$me" -t r -q normal -A "$me" -n A
squeue -h -o %i -t foo
squeue -h -o %i -M all -j 1
squeue -h -M nosuch
squeue -j 1 -o %i -O jobid
squeue -j 1 -l -o %i
squeue --foo
squeue -i 0
scontrol update JobId=3_5 Comment=apart
squeue -h -o '%i %k' -j 3
scontrol update JobId=3_7 JobName=other
squeue -h -o '%i %j' -j 3 -S i
END
