#!/bin/bash
# cluster: lab-sched
# Each field of sacct that does not vary, and the choice of jobs.
. "$LIB"
. "${LIB%/*}/commands.sh"

sbatch -Q -W -J failed -n2 --comment=hi --wrap 'srun true; exit 3'
sbatch -Q -J run -N2 -n4 -t 30 --mem=1500 -C ib -o /dev/null --wrap 'srun -n1 --mem=10 -J work sleep 300'
await_step 2.0
held_job -J held -p accelerated -n3
held_job -J gone
scancel 4
sleep 1
held_job -J array -a 1-3
all_known() { (($(sacct -n -P -j 1,2,3,4,5 -o JobName | grep -vc allocation) == 9)); }
until_true 30 all_known
for field in JobID JobIDRaw JobName Account AllocCPUS AllocNodes AllocTRES AveRSS Comment Constraints DerivedExitCode End \
  ExitCode Layout MaxRSS NNodes NodeList NTasks Partition QOS ReqCPUS ReqMem ReqNodes ReqTRES Reservation Start State \
  Suspended Timelimit TimelimitRaw TotalCPU User WorkDir; do
  sacct -P -j 1,2,3,4,5 -o "$field" | paste -sd'|' | tidy
done
each <<'END'
sacct -X -n -P -o jobid
sacct -X -n -P -o jobid -s R
sacct -X -n -P -o jobid -s F
sacct -X -n -P -o jobid -s F,CA -S 2020-01-01 -E now
sacct -X -n -P -o jobid -S 2020-01-01 -j 3
sacct -X -n -P -o jobid -j 1 -j 3 --clusters all
sacct -X -n -P -o jobid -j 5_2
sacct -X -n -P -o jobid -r batch -u "$me" --name=run,held
sacct -n -P -o jobid -N n2
sacct -X -n -P -o jobid -i 2
sacct -X -n -P -o jobid -k 30
sacct -j 2.3 --format=Reason --noheader
sacct -j 2 -X -o nodel,stat,exit,time,part,n,j
sacct -j 2 -X -P --units=G -o reqmem,alloctres
sacct -j 2 -X -P -b -o jobname
sacct -j 2 -X -o state%1,ncpus%-5,nodelist%-20
sacct -j abc
sacct -s foo
sacct -S foo
sacct -u nosuch
sacct -o AllocGRES
sacct -nu "$me" -o Account%256 '|' tail -1
END
