#!/bin/bash
# cluster: lab-sched
# A step picks among its job's nodes by feature, by place and by exclusion, and a job among a list longer than it is.
. "$LIB"
cat >job.sh <<'END'
#!/bin/bash
while read -r options; do
  echo "> srun $options"
  srun -I1 $options printenv SLURMD_NODENAME 2>&1 </dev/null | LC_ALL=C sort
done <<'OPTIONS'
-N1 -n1 -C amd
-N1 -n1 -C nosuch
-C amd
-N1 -n1 -r1
-N1 -n1 -r2
-r1
-x n2
-N1 -n1 -c2 --whole
-N1 -n1 -c1 -b now+60
OPTIONS
END
job=$(sbatch --parsable -w 'n[2-3]' -c1 --exclusive -o job.out job.sh)
await_end "$job"
sed "s/job $job\b/job JOB/" job.out
echo "> one of two nodes"
srun -N1 -w 'n[3-4]' printenv SLURM_JOB_NUM_NODES 2>&1
