#!/bin/bash
# cluster: lab-sched
# Each field of squeue that does not vary, for jobs that run, wait, failed and were cancelled.
. "$LIB"
. "${LIB%/*}/commands.sh"
running_job() { local id; id=$(sbatch --parsable -o /dev/null "$@" --wrap "touch up.\$SLURM_JOB_ID; exec sleep 300"); until_true 20 test -e "up.$id"; }

printf '#!/bin/bash\nsrun -n1 --mem=10 -J work sleep 300 &\nexec sleep 300\n' >job.sh
sbatch -Q -W -J failed -n2 --wrap 'exit 3'
sbatch -Q -J run -N2 -n4 -t 30 --mem=1536 -C ib -L solver:1 --comment=hi -x n3 -e err.%j job.sh a b
await_step 2.0
running_job -J gpu -p accelerated --gres=gpu:1 -c2
held_job -J held -n9 -d afterok:2 --nice=5
held_job -J array -a 1-21:2%2 -N2 --ntasks-per-node=2 --exclusive --time-min=3
held_job -J gone -w n3 --oversubscribe --contiguous
scancel 6
for field in Account ArrayJobID ArrayTaskID BatchFlag BatchHost Command Comment Contiguous Cores CoreSpec cpus-per-task \
  Dependency DerivedEC exit_code Feature JobArrayID JobID Licenses MaxCPUs MaxNodes MinCpus MinMemory MinTime MinTmpDisk \
  Name Nice NodeList NTPerNode NumCPUs NumNodes NumTasks OverSubscribe Partition QOS Reason ReasonList ReqNodes Requeue \
  Reservation RestartCnt SchedNodes SCT Sockets State StateCompact StdErr StdIn StdOut Threads TimeLimit tres-alloc \
  tres-per-job tres-per-node tres-per-task UserName WCKey WorkDir; do
  squeue -t all -S i -O "$field:" 2>&1 | paste -sd'|' | tidy
done
each <<'END'
squeue -s -o '%i|%j|%P|%l|%A|%N'
squeue -s -h -j 2 -O StepId:10,NumCPUs:4,JobId:4,StepState
squeue -h -s 2.0 -o %i
squeue -h -o '%i %m' --noconvert -j 2
squeue -j 2 -O foo,jobid
squeue -j 2 -o '%i %- x%%y %'
squeue -j 2 -o '%%i|%%T'
squeue -j 2 '-o %A|%T'
squeue -j 2 -o '"%i","%j","%t","%D","%C","%m","%b","%R"'
squeue -j 2 -o '%.3N|%3N|%3R|'
END
