#!/bin/bash
# cluster: lab-sched
# sinfo's fields, filters and orders, with nodes that are busy, drained, down and reserved.
. "$LIB"
. "${LIB%/*}/commands.sh"
running_job() { local id; id=$(sbatch --parsable -o /dev/null "$@" --wrap "touch up.\$SLURM_JOB_ID; exec sleep 300"); until_true 20 test -e "up.$id"; }

running_job -w n1 -n4
running_job -w n4 --gres=gpu:1
scontrol update NodeName=n2 State=DOWN Reason=broken
scontrol update NodeName=n4 State=DRAIN Reason='fan noise'
scontrol create reservation ReservationName=kept StartTime=now Duration=30 Nodes=n3 Users="$me"
is_reserved() { [[ $(sinfo -h -n n3 -o %t) == resv ]]; }
until_true 40 is_reserved
for letter in a b c d f g h l m p r s t w z A B C D E F G I L M N P R S T V X Y Z; do
  sinfo -p batch -o "%$letter" | paste -sd'|'
done
each <<'END'
sinfo
sinfo -s
sinfo -n n1
sinfo -h -t down,resv
sinfo -h -t alloc -o %N
sinfo -h -t drain -o %N
sinfo -h -t drained -o %N
sinfo -h -t 'idle&reserved' -o %N
sinfo -h -d -s
sinfo -h -R -S E -o '%E|%t|%N'
sinfo -h -S -P,N
sinfo -h -S -m,N -o '%n %m'
sinfo -h -o '%D %T'
sinfo -h -o %C
sinfo -h -o '%R,%C'
sinfo -h -o '%n %G' -S N
sinfo -h -o '%l %D' -S l
sinfo -h -N -p batch -O NodeList,AllocMem,Memory,CPUsState,StateLong
sinfo -hNO nodehost:6,gres:10,gresused:10,statelong -p batch
sinfo -a -p batch
sinfo -T
sinfo -o '%j|%D'
sinfo -O foo,nodes
scontrol update PartitionName=short State=INACTIVE
sinfo -h -o '%P %a'
END
