#!/bin/bash
# cluster: lab-limits
# MaxMemPerCPU gives a job more CPUs. Do its variables, its record and its steps agree on how many?
. "$LIB"
cat >job.sh <<'END'
#!/bin/bash
echo "CPUs $SLURM_JOB_CPUS_PER_NODE, tasks $SLURM_TASKS_PER_NODE of $SLURM_CPUS_PER_TASK, memory $SLURM_MEM_PER_CPU"
scontrol show job "$SLURM_JOB_ID" | grep -oE '(CPUs/Task|MinCPUsNode)=[0-9]+' | xargs
srun nproc 2>&1 | xargs
END
while read -r options; do
  echo "> $options"
  # shellcheck disable=SC2086
  await_end "$(sbatch --parsable -p thin -o job.out $options job.sh)"
  cat job.out
done <<'END'
--mem-per-cpu=600
--mem-per-cpu=600 -n2
--mem-per-cpu=600 -c2
--mem=2000
--mem=2000 -n2
--mem=2000 -c2
--mem=2000 --ntasks-per-node=2
END
