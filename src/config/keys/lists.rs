//! The cluster's keys whose values are lists of words, each a setting of its own. The scope is the key.

use super::{
    ANY_JOB, ANY_START, Items, NO_SUCH_LIMIT, NO_TOPOLOGY, NOT_BY_ITSELF, Needs, Others,
    POWER_SAVING, READS_ACCOUNTING, READS_FAIR_SHARE, Unemulated, Values, Vocabulary,
    WITHIN_MEMORY, assumed, gap,
};
use crate::config::gap::Trigger::{Above, Mentions, Seen};
use crate::config::gap::{Fact, Measure};

const SAME_QUEUE: &str = "the queue is scheduled as without it";
const SAME_PLACES: &str = "jobs are placed as without it";
const SAME_VICTIMS: &str = "victims fare as without it";

const fn words(key: &'static str, others: Others) -> Vocabulary {
    Vocabulary::new(key, Items::Words, others)
}

const SCHEDULER_GAPS: &[Unemulated] = &[
    gap(
        "bf_busy_nodes bf_ignore_newly_avail_nodes bf_job_part_count_reserve bf_max_job_array_resv bf_max_job_assoc \
         bf_max_job_user_part bf_min_age_reserve bf_min_prio_reserve bf_node_space_size bf_one_resv_per_job \
         bf_running_job_reserve bf_window_linear time_min_as_soft_limit",
        SAME_QUEUE,
        &[Seen(Fact::Competition)],
    )
    .needing(Needs::Backfill),
    gap("bf_licenses", "backfill does not plan for licences", &[Seen(Fact::Licenses)]).needing(Needs::Backfill),
    gap("bf_allow_magnetic_slot", SAME_QUEUE, &[Seen(Fact::Reservation)]).needing(Needs::Backfill),
    gap("assoc_limit_continue assoc_limit_stop", SAME_QUEUE, &[Seen(Fact::Wait)])
        .needing(Needs::Key("AccountingStorageEnforce")),
    gap("reduce_completing_frag", SAME_QUEUE, &[Seen(Fact::Wait)]).needing(Needs::Key("CompleteWait")),
    gap("partition_job_depth sched_max_job_start", SAME_QUEUE, &[Seen(Fact::TwoPending)]),
    // Below a second, it is lost in Slurm's own look at the queue.
    gap("sched_min_interval", "the main scheduler is not throttled", &[Seen(Fact::TwoPending), Seen(Fact::Wait)])
        .with(Values::Above(1_000_000)),
    gap("sched_interval", "submissions and ends still start the main scheduler", ANY_JOB).with(Values::Containing("-1")),
    gap("defer", "jobs are still tried as they arrive", &[Seen(Fact::InteractiveJob), Seen(Fact::Refusal)]),
    gap(
        "allow_zero_lic defer_batch ignore_constraint_validation ignore_prefer_validation",
        "jobs are refused as without it",
        &[Seen(Fact::Refusal)],
    ),
    gap("correspond_after_task_cnt", SAME_QUEUE, &[Mentions(&["aftercorr"])]).unless("10"),
    gap("pack_serial_at_end", SAME_PLACES, ANY_START),
    gap("extra_constraints", SAME_PLACES, &[Mentions(&["extra"])]),
    gap("default_gbytes", "sizes without a unit are megabytes", &[Mentions(&["mem", "tmp"])]),
    gap("max_array_tasks", NO_SUCH_LIMIT, &[Above(Measure::ArrayTasks)]),
    gap("max_script_size", NO_SUCH_LIMIT, &[Above(Measure::ScriptBytes)]),
    gap("max_submit_line_size", NO_SUCH_LIMIT, &[Above(Measure::SubmitLineBytes)]),
    gap("preempt_reorder_count", SAME_VICTIMS, &[Seen(Fact::Preemption)]).unless("1"),
    gap("requeue_setup_env_fail requeue_on_resume_failure", "jobs are requeued as without it", &[Seen(Fact::Fault)]),
    gap("bf_topopt_enable bf_topopt_iterations max_switch_wait", NO_TOPOLOGY, NOT_BY_ITSELF)
        .needing(Needs::Key("TopologyPlugin")),
    gap("salloc_wait_nodes sbatch_wait_nodes", POWER_SAVING, NOT_BY_ITSELF).needing(Needs::Key("ResumeProgram")),
    assumed(
        "bf_max_time build_queue_timeout max_rpc_cnt max_sched_time",
        "the controller keeps up, so no pass of a scheduler is put off or cut short",
    ),
];

pub const LISTS: &[Vocabulary] = &[
    // The commands and jobs that some of the irrelevant words allow are not emulated, and say so themselves.
    Vocabulary {
        emulated: "batch_sched_delay bf_interval bf_max_job_part bf_max_job_start bf_max_job_test bf_max_job_user \
            bf_resolution bf_window default_queue_depth enable_user_top kill_invalid_depend max_job_bf nohold_on_prolog_fail \
            preempt_strict_order preempt_youngest_first requeue_delay sched_interval spec_cores_first \
            step_retry_count step_retry_time",
        irrelevant: "bb_array_stage_cnt bf_continue bf_hetjob_immediate bf_hetjob_prio bf_yield_interval \
            bf_yield_rpc_cnt bf_yield_sleep delay_boot disable_hetero_steps disable_hetjob_steps disable_job_shrink \
            disable_user_top enable_hetero_steps enable_hetjob_steps enable_job_state_cache \
            Ignore_NUMA inventory_interval max_depend_depth no_backup_scheduling no_env_cache permit_job_expansion \
            whole_hetjob whole_pack",
        unemulated: SCHEDULER_GAPS,
        ..words("SchedulerParameters", Others::Ignored)
    },
    Vocabulary {
        emulated: "CR_CPU CR_CPU_Memory CR_Core CR_Core_Memory CR_Socket CR_Socket_Memory CR_Memory \
            CR_ONE_TASK_PER_CORE CR_CORE_DEFAULT_DIST_BLOCK CR_LLN CR_Pack_Nodes other_cons_res other_cons_tres",
        irrelevant: "CR_NO_DIST_TOPO_BLOCK NHC_ABSOLUTELY_NO NHC_NO NHC_NO_STEPS",
        unemulated: &[
            gap("CR_ALLOCATE_FULL_SOCKET", SAME_PLACES, ANY_START),
            gap("ENFORCE_BINDING_GRES", SAME_PLACES, &[Seen(Fact::Gpus), Seen(Fact::OtherGres)]),
            gap("LL_SHARED_GRES MULTIPLE_SHARING_GRES_PJ ONE_TASK_PER_SHARING_GRES", SAME_PLACES, &[Seen(Fact::OtherGres)]),
        ],
        ..words("SelectTypeParameters", Others::Ignored)
    },
    Vocabulary {
        emulated: "None Threads Cores Sockets Verbose Autobind",
        irrelevant: "Cpusets Sched SlurmdOffSpec",
        unemulated: &[
            gap("Boards", "tasks are bound as without it", &[Seen(Fact::Srun)]),
            gap("OOMKillStep", "a task that runs out of memory does not end its step", &[Seen(Fact::Fault)]),
            gap("SlurmdSpecOverride", "only slurm.conf keeps cores and memory from jobs", ANY_START),
        ],
        ..words("TaskPluginParam", Others::Ignored)
    },
    Vocabulary {
        emulated: "Alloc Contain RunInJob X11",
        unemulated: &[gap(
            "DeferBatch ForceRequeueOnFail NoHold Serial",
            "slow and failing prologs act as without it",
            &[Seen(Fact::HookFault)],
        )],
        ..words("PrologFlags", Others::Ignored)
    },
    Vocabulary {
        emulated: "associations limits qos safe all 1 2",
        irrelevant: "0 none no",
        unemulated: &[
            gap("nojobs nosteps", "accounting records every job and step", READS_ACCOUNTING),
            gap("wckeys", "jobs need no wckey", ANY_JOB),
        ],
        ..words("AccountingStorageEnforce", Others::Ignored)
    },
    Vocabulary {
        emulated: "job_comment",
        unemulated: &[gap("no_stdio", "accounting records a job's files", READS_ACCOUNTING)],
        ..words("AccountingStoreFlags", Others::Irrelevant)
    },
    Vocabulary {
        emulated: "strict_order youngest_first",
        unemulated: &[
            gap("reclaim_licenses", "no job is preempted for a licence", &[Seen(Fact::Licenses)]).needing(Needs::Preemption),
            gap("reorder_count", SAME_VICTIMS, &[Seen(Fact::Preemption)]).unless("1"),
            gap("suspend_grace_time", SAME_VICTIMS, &[Seen(Fact::Preemption)]).with(Values::AllExcept("2")),
            gap("min_exempt_priority send_user_signal", SAME_VICTIMS, &[Seen(Fact::Preemption)]),
        ],
        ..words("PreemptParameters", Others::Ignored)
    },
    Vocabulary {
        unemulated: &[
            gap(
                "ACCRUE_ALWAYS INCR_ONLY NO_NORMAL_ALL NO_NORMAL_PART NO_NORMAL_QOS SMALL_RELATIVE_TO_TIME",
                "priorities are computed as without it",
                &[Seen(Fact::TwoPending), Mentions(&["sprio"])],
            )
            .needing(Needs::Multifactor),
            gap("CALCULATE_RUNNING", "a running job keeps its priority", &[Seen(Fact::Preemption)]).needing(Needs::Multifactor),
            gap("DEPTH_OBLIVIOUS", "fair share follows the classic formula", READS_FAIR_SHARE).needing(Needs::FairShare),
            gap("MAX_TRES_GRES", "a bill is the sum of its parts", ANY_START).needing(Needs::Multifactor),
            gap("NO_NORMAL_ASSOC NO_NORMAL_TRES", "priorities are computed as without it", &[Seen(Fact::TwoPending), Mentions(&["sprio"])])
                .needing(Needs::Key("PriorityWeightAssoc PriorityWeightTRES")),
        ],
        emulated: "FAIR_TREE MAX_TRES NO_FAIR_TREE",
        ..words("PriorityFlags", Others::Ignored)
    },
    Vocabulary {
        emulated: "all_partitions",
        irrelevant: "logging",
        unemulated: &[gap("require_timelimit", "jobs need no time limit", &[Seen(Fact::JobWithoutTime)])],
        ..words("JobSubmitPlugins", Others::Unemulated(&gap("", "jobs arrive as they were submitted", ANY_JOB)))
    },
    Vocabulary {
        emulated: "kill_invalid_depend",
        ..words("DependencyParameters", Others::Irrelevant)
    },
    Vocabulary {
        emulated: "use_interactive_step",
        unemulated: &[
            gap("test_exec", "srun does not look for its program before it makes a job or step", &[Seen(Fact::Failure)]),
            gap("srun_exclusive_allocation", "srun --exclusive implies --exact", &[Mentions(&["exclusive"])]),
        ],
        ..words("LaunchParameters", Others::Irrelevant)
    },
    Vocabulary {
        emulated: "allow_ecores l3cache_as_socket numa_node_as_socket",
        ..words("SlurmdParameters", Others::Irrelevant)
    },
    Vocabulary {
        unemulated: &[
            gap("enable_stepmgr", "the controller manages steps", &[Seen(Fact::Fault), Mentions(&["squeue", "scontrol"])]),
            gap("rl_enable", "no user's commands are slowed down", &[Seen(Fact::Burst)]),
            gap("preempt_send_user_signal", SAME_VICTIMS, &[Seen(Fact::Preemption)]),
            gap("enable_expedited_requeue", "jobs are requeued as without it", &[Mentions(&["expedite"])]),
            gap("idle_on_node_suspend max_powered_nodes power_save_interval power_save_min_interval", POWER_SAVING, NOT_BY_ITSELF)
                .needing(Needs::Key("SuspendProgram ResumeProgram")),
        ],
        ..words("SlurmctldParameters", Others::Irrelevant)
    },
    Vocabulary {
        unemulated: &[assumed("OverMemoryKill", WITHIN_MEMORY)],
        ..words("JobAcctGatherParams", Others::Irrelevant)
    },
    Vocabulary {
        unemulated: &[gap(
            "disable_slurm_hydra_bootstrap",
            "jobs still get the variables that make mpirun use srun",
            &[Mentions(&["mpirun", "mpiexec", "HYDRA_", "I_MPI_"])],
        )],
        ..words("MpiParams", Others::Irrelevant)
    },
    Vocabulary {
        emulated: "affinity cgroup none",
        ..words("TaskPlugin", Others::Irrelevant)
    },
    Vocabulary {
        emulated: "cred_expire",
        ..words("AuthInfo", Others::Irrelevant)
    },
];
