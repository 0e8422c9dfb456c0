#!/bin/bash
# cluster: lab-limits
# Which limits of a partition refuse a job, which leave it waiting for ever, and which change it?
. "$LIB"
. "${LIB%/*}/jobs.sh"
n=0
while read -r options; do
  n=$((n + 1))
  echo "> $options" >"said.$n"
  # shellcheck disable=SC2016,SC2086
  sbatch -Q -J "j$n" -o "out.$n" $options \
    --wrap 'echo "$SLURM_JOB_NUM_NODES nodes, QOS $SLURM_JOB_QOS"' >>"said.$n" 2>&1
done <<'END'
-p single -N2
-p single -N1-2
-p single -n2
-p single -n6
-p single -N2 --mem=9000
-p plain -t100 --mem=9000
-p plain -n20 --mem=9000
-p plain -N5
-p pairs
-p pairs -N1
-p half -n9
-p lean --mem=0
-p thin --mem=0
-p members
-p picky
-p plain -w n1 -x n1
-p plain -t5 --time-min=8
-q nosuch
END
settle
for i in $(seq $n); do
  cat "said.$i" "out.$i" 2>/dev/null
  squeue -h -n "j$i" -o '%T %r' | sed "s/ not $(id -un))/ not ME)/"
done
