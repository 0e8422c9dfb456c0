#!/bin/bash
# cluster: lab-steps
# A step that overlaps another is still refused if its memory for a CPU, even an inherited default, is not free.
. "$LIB"
cat >job.sh <<'END'
#!/bin/bash
srun sh -c ': >up; until test -e go; do sleep 0.1; done' &
until [[ -e up ]]; do sleep 0.1; done
for options in "" --mem-per-cpu=50 --mem=0 --mem=100; do
  echo "> srun --overlap $options"
  srun -I1 -n1 --overlap $options printenv SLURM_STEP_ID 2>&1
done
: >go
wait
END
job=$(sbatch --parsable -n2 -o job.out job.sh)
await_end "$job"
sed "s/\b$job\b/JOB/" job.out
