#!/bin/bash
# cluster: lab-reports
# A job that is submitted from inside another inherits its variables, and its own srun trips over them.
. "$LIB"
. "${LIB%/*}/jobs.sh"
cat >inner <<'END'
#!/bin/bash
env | grep -E '^SLURM_(MEM|NTASKS|CPUS_PER|TRES|ARRAY_TASK_ID|JOB_NAME|EXPORT|HINT|DISTRIBUTION)' | LC_ALL=C sort
srun printenv SLURM_PROCID | sort
echo "exit ${PIPESTATUS[0]}"
END
nest() { echo "== outer $1; inner $2"; sbatch -Q $1 -o /dev/null --wrap "sbatch -Q $2 -o out inner"; until_true 30 queue_empty; cat out; }
nest --mem=100 --mem-per-cpu=50
nest --mem-per-cpu=50 --mem=100
nest --mem=500 ""
nest -n4 -N1
nest "-c4" "-n2"
nest "-c2" "-c1"
nest "--ntasks-per-node=3" "-n2"
nest "-a 5" ""
