#!/bin/bash
# cluster: lab-steps-gpu
# What a job hands down to a script, a step, a nested job and an srun from outside.
. "$LIB"
. "${LIB%/*}/jobs.sh"
cat >show <<'END'
#!/bin/bash
[[ $SLURM_PROCID == "${2:-0}" ]] || exit 0
env | grep -E '^(SLURM|SRUN|CUDA|ENVIRONMENT|HYDRA|TMPDIR)' | LC_ALL=C sort |
  grep -vE '^[A-Z_]*(_CONF|_PID|_PORT|_UID|_GID|_USER|_GROUP|_DIR|_TIME|_IPADDR|_HOST|_CLUSTER|CLUSTER_NAME|_ACCOUNT|_UMASK|_PROCESS|SLUID)=' >"$1"
END
chmod +x show
changes() { echo "# $2, beside $1"; diff "$1" "$2" | grep '^[<>]'; }
: >nothing
cat >job.sh <<'END'
#!/bin/bash
./show batch
srun ./show plain
srun -N1 -n1 -J other -l -u --mem=10 --gres=gpu:1 ./show small
srun -E -N1 -n1 ./show preserved
srun -n4 -m cyclic --cpu-bind=none ./show cyclic 3
: >up
until [[ -e go ]]; do sleep 0.1; done
END
job=$(sbatch --parsable -p gpu -N2 --ntasks-per-node=2 --mem=200 --gres=gpu:2 --open-mode=append -o job.out job.sh)
until_true 30 test -e up
srun --jobid="$job" ./show joined
SLURM_JOB_ID=$job srun -N1 -n1 -w g2 ./show identity
: >go
until_true 30 queue_empty
srun -Q -w c1 -n2 -c2 ./show alone 1
cat job.out
changes nothing batch
changes batch plain
for name in small preserved cyclic joined; do changes plain $name; done
changes joined identity
changes nothing alone
