#!/bin/bash
# cluster: lab-steps-gpu
# scontrol's records of jobs, steps and nodes with GPUs, in full but for what varies.
. "$LIB"
. "${LIB%/*}/commands.sh"

mask() { sed -E "s/(UserId|GroupId|Priority|RunTime|AllocNode:Sid|Scheduler|SLUID|SrunHost:Pid|CPULoad|FreeMem|Version)=[^ ]*/\1=*/g; s/ Port=[0-9]+//; /^   OS=/d"; }
sbatch -Q -J gpus -p gpu -N2 --gpus-per-node=2 -n4 --mem=1G --mail-type=END --comment=hi -o out.%4j --wrap 'srun -J work sleep 300'
await_step 7001.0
held_job -J array -a 1-4%2 -N1-2 --mem-per-cpu=1G -t 1-0
each <<'END'
scontrol -d show job 7001 | mask
scontrol show job 7002 | mask
scontrol -o show job 7002_3 | mask
scontrol show step 7001 | mask
scontrol -d show node g1 | mask
scontrol -o show node c1 | mask | sed 's/ OS=.* RealMemory/ RealMemory/'
scontrol show partition gpu
scontrol show job 7002_9
scontrol show job abc
scontrol show job 1 2
scontrol show step 7001.9
scontrol show res
scontrol show res foo
scontrol show lic
scontrol show foo
scontrol show config | grep -E '^(MinJobAge|MaxArraySize|KillWait|DefMem.*|SelectType.*|PrologFlags|PreemptMode|GresTypes|FirstJobId|MaxJobCount) '
scontrol write batch_script 7001 -
END
