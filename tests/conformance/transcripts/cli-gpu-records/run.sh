#!/bin/bash
# cluster: lab-reports
# How the GPU options show in the records of jobs and steps, and in the variables of tasks.
. "$LIB"
. "${LIB%/*}/jobs.sh"
while read -r options; do
  echo "> $options"
  # shellcheck disable=SC2086
  job=$(sbatch --parsable -o /dev/null $options --wrap "srun sh -c 'env >env.\$SLURM_PROCID; exec sleep 30'")
  await_step "$job.0" && until_true 20 grep -q SLURM_PROCID env.0
  scontrol show job "$job" | fields NumTasks 'MinMemoryTRES' '.*Tres.*' NtasksPerTRES GresEnforceBind | xargs
  scontrol show step "$job.0" | fields '.*Tres.*' | xargs
  grep -E '^SLURM.*(TRES|GPU)' env.0 | LC_ALL=C sort | xargs
  scancel "$job" && await_end "$job" && rm env.*
done <<'END'
--gres=gpu
--gres=gpu:2 --gres-flags=enforce-binding
-n2 -c2 --gpus-per-task=1
--gpus=2 --ntasks-per-gpu=2
--gpus=2 -n2 --gpu-bind=closest
--gpus=2 --cpus-per-gpu=3 --mem-per-gpu=500
END
for options in --gres=fpga --mem-per-gpu=1G "-G1 -N2" "-G1 -c2 --cpus-per-gpu=2"; do
  # shellcheck disable=SC2086
  try srun $options true
done
