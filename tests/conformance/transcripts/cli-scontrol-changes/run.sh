#!/bin/bash
# cluster: lab-sched
# What scontrol and scancel accept and refuse.
. "$LIB"
. "${LIB%/*}/commands.sh"
running_job() { local id; id=$(sbatch --parsable -o /dev/null "$@" --wrap "touch up.\$SLURM_JOB_ID; exec sleep 300"); until_true 20 test -e "up.$id"; }

running_job -J run -N2 -n4 -t 30
held_job -J array -a 1-9:2
held_job -J held
each <<'END'
scontrol foo
scontrol hold
scontrol hold abc
scontrol hold 2_3,3
squeue -h -S i -o '%i %r'
scontrol suspend abc
scontrol requeue 3
scontrol update
scontrol update foo=1
scontrol update job=3 foo=1
scontrol update job=3
scontrol update job 3 comment=x
scontrol update job=3 timelimit=x
scontrol update job=3 partition=x
scontrol update job=3 starttime=x
scontrol update job=1 timelimit+=5
scontrol update job=3 NumNodes=2 Dependency=afterany:1 Nice=7 MinMemoryNode=200
squeue -h -j 1,3 -S i -o '%i %l %k %D %E %y %m'
scontrol update job=2_2 comment=x
scontrol update node=n9 state=drain reason=x
scontrol update node=n1 state=foo
scontrol update node=n1 foo=1
scontrol update node=n1
scontrol update partition=foo state=up
scontrol update partition=batch state=foo
scontrol update partition=batch foo=1
scontrol create reservation users="$me" nodes=n3 duration=5
scontrol create reservation users="$me" nodes=n3 starttime=now
scontrol create reservation nodes=n3 starttime=now duration=5
scontrol create reservation users="$me" starttime=now duration=5
scontrol create reservation users="$me" nodes=n9 starttime=now duration=5
scontrol create reservation users="$me" nodes=n1 starttime=now duration=5
scontrol create reservation=one users="$me" nodecnt=1 starttime=now duration=5
scontrol create reservation=m users="$me" nodes=ALL starttime=now duration=10 flags=maint,ignore_jobs
scontrol create reservation=x users="$me" nodes=n4 starttime=now duration=5 flags=foo
scontrol update reservation=m duration=20
scontrol update reservation=x duration=20
scontrol show res
sinfo -h -N -p batch -o '%N %t %T'
scontrol delete reservation=x
scontrol create partition=p nodes=n1
scontrol create partition=p nodes=n1
scontrol delete partition=p
scontrol setdebug foo
scontrol setdebugflags +foo
scontrol show lic
scancel -s FOO 1
scancel -t foo
scancel -u nosuch
scancel 1_3
scancel 1.x
scancel -p short 1
scancel -p short 99
scancel -Q -p short 99
scancel -w n1 -t PD
scancel 2_9
scancel -u "$me" -n held
squeue -h -S i -o '%i %T'
END
