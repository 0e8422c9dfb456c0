# GraceTime is no warning before a suspension: that comes at once, with no SIGTERM. It belongs to cancel and requeue,
# and under gang scheduling even they skip it unless the preemptor needs the victim's memory.
version: 1
cluster:
  conf: |
    SelectType=select/cons_tres
    SelectTypeParameters=CR_Core_Memory
    DefMemPerCPU=100
    SchedulerParameters=batch_sched_delay=0,preempt_strict_order
    PreemptMode=SUSPEND,GANG
    NodeName=n1 CPUs=2 RealMemory=16384
    PreemptType=preempt/partition_prio
    PartitionName=normal Nodes=n1 Default=YES PriorityTier=1 GraceTime=600
    PartitionName=urgent Nodes=n1 PriorityTier=2 PreemptMode=OFF
    PartitionName=scavenge Nodes=n1 PriorityTier=1 PreemptMode=CANCEL GraceTime=600
programs: {long-work: 90d}
timeline:
  - at: 0s
    run: sbatch -J suspended -n2 --wrap "srun long-work"
  - at: 1h
    run: sbatch -J high -p urgent -n2 --wrap "sleep 1800"
  - at: 1h1s
    expect:
      run: squeue -h -S i -o "%j %T"
      prints: |
        suspended SUSPENDED
        high RUNNING
  - at: 2h
    expect:
      run: squeue -h -s -o %i | grep -c 1.0
      prints: "1"
  - at: 2h
    run: |
      scancel -u "$USER"
      sbatch -J no-grace -p scavenge -n2 --mem=12G --wrap long-work
  - at: 3h
    run: sbatch -J high -p urgent -n2 --mem=1G --wrap "sleep 1800"
  - at: 3h1s
    expect:
      run: squeue -h -S i -o "%j %T"
      prints: "high RUNNING"
  - at: 4h
    run: sbatch -J grace -p scavenge -n2 --mem=12G --wrap long-work
  - at: 5h
    run: sbatch -J high -p urgent -n2 --mem=8G --wrap "sleep 1800"
  - at: 5h9m
    expect:
      run: squeue -h -S i -o "%j %T"
      prints: |
        grace RUNNING
        high PENDING
  - at: 5h11m
    expect:
      run: sacct -n -P -X --name=no-grace,grace -o JobName,State,Elapsed
      prints: |
        no-grace|PREEMPTED|01:00:00
        grace|PREEMPTED|01:10:00
