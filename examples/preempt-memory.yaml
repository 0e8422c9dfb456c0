# Suspension frees cores and not memory. With 12G of 16G held, a preemptor of 4G gets in and one of 4097M waits.
# Requeueing frees both, and the victim loses its work.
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
    PartitionName=normal Nodes=n1 Default=YES PriorityTier=1
    PartitionName=urgent Nodes=n1 PriorityTier=2 PreemptMode=OFF
    PartitionName=scavenge Nodes=n1 PriorityTier=1 PreemptMode=REQUEUE
programs: {long-work: 90d, urgent-work: 24h}
timeline:
  - at: 0s
    run: sbatch -J low -n2 --mem=12G --wrap long-work
  - at: 1h
    run: sbatch -J big -p urgent -n2 --mem=4097M --wrap urgent-work
  - at: 2h
    expect:
      run: squeue -h -S i -o "%j %T %r"
      prints: |
        low RUNNING None
        big PENDING Resources
  - at: 2h
    run: |
      scancel -n big
      sbatch -J fits -p urgent -n2 --mem=4G --wrap urgent-work
  - at: 3h
    expect:
      run: squeue -h -S i -o "%j %T"
      prints: |
        low SUSPENDED
        fits RUNNING
  - at: 3h
    run: |
      scancel -u "$USER"
      sbatch -J low -p scavenge -n2 --mem=12G --wrap long-work
  - at: 4h
    run: sbatch -J all -p urgent -n2 --mem=16G --wrap urgent-work
  - at: 4h1m
    expect:
      run: squeue -h -S i -o "%j %T %r"
      prints: |
        low PENDING BeginTime
        all RUNNING None
  - at: 120d
    expect:
      run: sacct -n -P -X -D -j 4 -o State,Elapsed
      prints: |
        PREEMPTED|01:00:00
        COMPLETED|90-00:00:00
