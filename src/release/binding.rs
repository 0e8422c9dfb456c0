//! Rules for which cores and GPUs a job or step gets, which steps may run side by side, and the masks of tasks.

use super::rule::rules;

rules! {
    BINDING;

    // Which options exist.

    /// `--gpus`, `--gpus-per-node`, `--gpu-bind` and the other GPU options exist.
    GPU_OPTIONS: ["19.05.0" ..];

    /// `--ntasks-per-gpu` and `--gpu-bind=single` exist.
    TASKS_PER_GPU_OPTION: ["20.11.0" ..];

    /// `--gpu-bind=per_task` and `none` exist, and `--gpus-per-task` binds each task to its own GPUs.
    GPUS_PER_TASK_BINDS: ["21.08.0" ..];

    /// `--tres-bind` exists, and `SLURM_TRES_PER_TASK` and `SLURM_TRES_BIND` carry `-c`, `--gpus-per-task` and `--gpu-bind` to steps.
    TRES_OPTIONS: ["23.11.0" ..];

    /// `srun --overlap` exists.
    OVERLAP_OPTION: ["20.11.0" ..];

    /// `--exact` exists.
    EXACT_OPTION: ["20.11.3" ..];

    /// `--exclusive=allocation` exists: it gives a job whole nodes, and leaves a step as it is.
    EXCLUSIVE_ALLOCATION_OPTION: ["26.05.0" ..];

    /// `-N` takes a list of sizes, such as `1,2,4` or `1-15:4`.
    NODE_COUNT_LISTS: ["23.02.0" ..];

    // What a job hands down, and what `srun` inherits.

    /// `srun` inherits `-c` from the job.
    CPUS_PER_TASK_INHERITED: [.. "22.05.0"], ["23.11.0" ..];

    /// `srun` takes a default for `-c` from `SRUN_CPUS_PER_TASK`.
    SRUN_CPUS_PER_TASK_READ: ["22.05.0" .. "23.11.0"];

    /// `--ntasks-per-core` is inherited by steps and shapes their cores, and may not exceed `--threads-per-core`.
    STEP_CORE_LIMIT: ["23.02.0" ..];

    /// `--threads-per-core` is inherited by steps and limits their threads.
    STEP_THREAD_LIMIT: ["20.11.0" ..];

    /// `SLURM_TRES_PER_TASK` is written `cpu=2`, rather than `cpu:2`.
    TRES_PER_TASK_HAS_EQUALS: ["24.05.0" ..];

    /// `--ntasks-per-node` beats a smaller `-n` in a job's `SLURM_TASKS_PER_NODE`.
    TASKS_PER_NODE_BEATS_TASKS: ["18.08.4" .. "23.02.0"];

    /// In `salloc`, `--ntasks-per-node` beats a smaller `-n` in `SLURM_NTASKS` and `SLURM_TASKS_PER_NODE`.
    SALLOC_COUNTS_TASKS_BY_NODE: ["18.08.4" .. "24.05.0"];

    /// A job with `--ntasks-per-node` and no `-n` gets no `SLURM_NTASKS`.
    IMPLIED_TASKS_NOT_EXPORTED: ["23.02.0" .. "23.02.2"], ["23.02.3" .. "23.02.5"];

    /// A step's `--gpus` cancels an inherited `--gpus-per-node`.
    STEP_GPUS_REPLACE_INHERITED: ["24.11.0" ..];

    /// A step's `--gres=none` cancels an inherited `--gpus-per-node`, rather than being refused.
    GRES_NONE_REPLACES_INHERITED: ["23.11.0" ..];

    /// A step's `-N` with `--ntasks-per-node` beats an inherited task count.
    TYPED_NODES_BEAT_INHERITED_TASKS: ["23.02.0" ..];

    // Which options go together.

    /// `srun --ntasks-per-gpu` fails in any job that has `-c`.
    TASKS_PER_GPU_REFUSED_WITH_CPUS_PER_TASK: ["23.11.0" .. "25.05.1"];

    /// `--gpus-per-node`, even if inherited, cannot be combined with `--gres=gpu`.
    GPUS_PER_NODE_EXCLUDES_GRES: ["26.05.0" ..];

    /// A job's `-N` may be smaller than the list given to `-w`. `srun` leaves the list as it is, so such a step is refused.
    NODELIST_MAY_EXCEED_NODES: ["23.02.0" ..];

    /// A bad `--cpu-bind` ends with `Failed to parse --cpu-bind= values.`
    BAD_CPU_BIND_IS_FATAL: ["22.05.0" ..];

    /// `sbatch` and `salloc` check GRES requests themselves, before they submit.
    CLIENT_CHECKS_GRES: ["21.08.0" ..];

    /// `--cpus-per-gpu` is refused in a request without GPUs.
    CPUS_PER_GPU_NEEDS_GPUS: ["23.02.0" ..];

    /// `--exclusive` cannot be combined with `--oversubscribe`.
    EXCLUSIVE_EXCLUDES_OVERSUBSCRIBE: ["23.02.0" ..];

    /// `srun` checks a step's GRES itself, and counts the tasks of `--ntasks-per-gpu` before it picks a distribution.
    SRUN_CHECKS_GRES: ["22.05.0" ..];

    /// A job may ask for `--gres=none`.
    JOB_GRES_NONE_ACCEPTED: ["21.08.5" ..];

    /// A step with `--gres=none` is refused.
    GRES_NONE_REJECTED: ["21.08.0" .. "21.08.5"];

    /// Warnings about options begin with `warning:` rather than `Warning:`.
    LOWERCASE_OPTION_WARNINGS: ["23.02.0" ..];

    /// `--exclusive` cannot be combined with `--overlap`.
    EXCLUSIVE_EXCLUDES_OVERLAP: ["21.08.0" ..];

    // What a job asks for, once limits are worked in.

    /// `--ntasks-per-gpu` raises a job's CPU count if that is below its new task count.
    TASKS_PER_GPU_RAISES_SHORT_GOAL: ["21.08.0" ..];

    /// `--ntasks-per-gpu` always gives a job `-c` CPUs for each of its tasks.
    TASKS_PER_GPU_RAISES_GOAL: ["23.11.0" ..];

    /// A `--mem` above `MaxMemPerCPU` raises the CPUs for each task, and not only with `--ntasks-per-node`.
    MEMORY_WIDENS_ALL_TASKS: ["24.11.4" ..];

    /// A `--mem-per-cpu` above `MaxMemPerCPU` leaves a typed `-c` as it is, rather than raising it.
    MEMORY_LEAVES_TYPED_CPUS_PER_TASK: ["24.05.2" .. "24.11.1"];

    /// Where `--mem` has raised a job's `-c`, its variables disagree, and every `srun` that inherits them fails.
    WIDENED_TASKS_BREAK_SRUN: ["25.05.0" ..];

    // What a node offers to a job.

    /// A node offers a job without GPUs only the CPUs of the tasks that it could hold, on its first cores.
    OFFER_ENDS_AT_TASKS: [.. "22.05.0"], ["23.02.0" ..];

    /// A node offers a job with GPUs only the CPUs of the tasks that it could hold.
    GPU_OFFER_ENDS_AT_TASKS: [.. "22.05.0"];

    /// The offer to a job with GPUs starts on the sockets that hold them.
    OFFER_STARTS_NEAR_GPUS: ["21.08.0" .. "22.05.0"];

    // How an offer is narrowed towards GPUs.

    /// A node is sized for the job's own task count and GPU total, not for all that it can hold.
    NARROWING_FOLLOWS_REQUEST: ["22.05.0" ..];

    /// With one task to a core, a node near GPUs keeps whole cores for each task.
    NARROWING_COUNTS_WHOLE_CORES: ["20.11.0" ..];

    /// A node whose cores near GPUs are too few for all the tasks that it could hold keeps only a CPU for each task.
    NARROWING_FORGETS_CPUS_PER_TASK: [.. "20.11.0"];

    /// A job's GPUs are weighed against its CPUs: sockets without GPUs are never preferred, and each node and socket
    /// supplies GPUs in proportion to the job's cores there.
    GPUS_FOLLOW_CPUS: ["23.11.0" ..];

    /// A node is never sized for more tasks than the job has, or for more GPUs than those can use.
    NARROWING_STOPS_AT_TASKS: ["26.05.0" ..];

    // Which nodes a job gets, and how its tasks are shared among them.

    /// A job that can have only one node takes the first that fits, lowest weight first, whatever `LLN` says.
    ONE_NODE_JOBS_TAKE_FIRST_FIT: ["26.05.0" ..];

    /// A job's tasks fill its first nodes, rather than being shared evenly among all.
    TASKS_DEALT_WITHIN_GRANT: ["21.08.0" ..];

    /// A job whose tasks do not fit its nodes waits, rather than being given fewer CPUs than it asked for.
    TASKS_MUST_FIT: ["23.11.0" ..];

    // Whether a step takes only the CPUs that it asks for.

    /// A plain step takes only the CPUs that it asks for.
    PLAIN_STEP_IS_EXACT: ["20.11.0" .. "20.11.3"];

    /// A step with `-c` takes only the CPUs that it asks for.
    CPUS_PER_TASK_IMPLIES_EXACT: ["21.08.5" .. "21.08.6"], ["22.05.0" ..];

    /// A step with `--threads-per-core` takes only the CPUs that it asks for.
    THREADS_PER_CORE_IMPLIES_EXACT: ["21.08.5" .. "21.08.6"];

    /// A step with `--cpus-per-gpu` takes just those CPUs.
    STEP_CPUS_PER_GPU: ["23.11.0" ..];

    // What a step holds, and whether another waits or is refused.

    /// Steps wait for each other's CPUs unless they overlap. `--overlap`, `--whole` and `--interactive` exist.
    STEPS_WAIT_FOR_CPUS: ["20.11.0" ..];

    /// A step with `--overlap` waits for nothing and holds nothing, though its memory per CPU must be free.
    OVERLAP_SHARES_MEMORY: ["22.05.0" ..];

    /// A step that asks for no memory, or for zero, holds all of the job's.
    ZERO_MEMORY_HOLDS_ALL: ["21.08.1" .. "21.08.6"];

    /// A step holds every CPU of the cores that it uses.
    STEP_HOLDS_WHOLE_CORES: ["26.05.0" ..];

    /// A step that names a node whose CPUs are held is refused for lack of memory, rather than made to wait.
    BUSY_NAMED_NODE_REFUSED: ["20.11.0" .. "20.11.8"];

    /// A step that finds too few nodes with free CPUs is refused, rather than made to wait.
    BUSY_NODES_REFUSED: ["20.11.7" .. "20.11.8"];

    /// A step whose `--mem-per-cpu` exceeds the job's memory waits, rather than being refused.
    EXCESS_MEMORY_WAITS: ["26.05.0" ..];

    /// A step's GRES are checked against the job's request, as well as against what the job holds.
    STEP_GRES_CHECKED_AGAINST_REQUEST: [.. "23.11.0"];

    /// A step that is refused its GRES is told why.
    STEP_GRES_REFUSAL_EXPLAINED: ["21.08.0" .. "23.11.0"];

    /// A step whose tasks outnumber the GPUs that `--gpus-per-task` needs on a node is refused.
    TASKS_NEED_THEIR_GPUS: ["22.05.0" ..];

    /// A step may not ask for more threads per core than its job.
    THREAD_LIMIT_CHECKED: ["22.05.0" ..];

    /// A step whose `-C` names no feature of the cluster is refused, rather than made to wait.
    UNKNOWN_STEP_FEATURE_REFUSED: ["24.11.5" ..];

    // Which nodes a step gets, and how many tasks.

    /// Without `-n`, a step with `-c` has as many tasks as fit in its own nodes, rather than in all of the job's.
    STEP_TASKS_FIT_OWN_NODES: ["23.02.0" ..];

    /// A step's `--ntasks-per-gpu` counts the GPUs of all its nodes, rather than of one.
    STEP_TASKS_COUNT_GPUS_OF_ALL_NODES: ["23.11.0" ..];

    /// A step's thread limit counts in the CPUs that it needs and in the room of its nodes.
    THREAD_LIMIT_SHAPES_LAYOUT: ["21.08.0" ..];

    /// A step's thread limit cuts the CPUs that each node can supply.
    THREAD_LIMIT_CAPS_SUPPLY: ["26.05.0" ..];

    /// With `Pack`, a step leaves out the nodes that it does not need.
    PACK_DROPS_NODES: ["21.08.0" ..];

    /// Each step looks for nodes starting after the last node of the step before.
    STEPS_ROTATE_NODES: ["23.11.0" ..];

    // Which cores a step gets.

    /// A step's cores follow its GPUs and the second level of `-m`, rather than being the lowest that are free.
    STEP_CORES_FOLLOW_GPUS: ["22.05.0" ..];

    /// An exact step rounds each task up to whole cores.
    STEP_CORES_ROUNDED_PER_TASK: ["22.05.5" .. "23.02.3"];

    /// A step's cores are counted from its own `-c` and the job's threads per core, even if its tasks do not fit.
    STEP_CORES_FROM_CPUS: ["23.02.0" ..];

    /// A step that meets a core again while it looks near its GPUs counts it twice, and so may get too few.
    STEP_CORES_COUNTED_TWICE: ["22.05.0" .. "26.05.0"];

    /// A step with `--overcommit` makes do with the cores that are free, rather than sharing those of other steps.
    OVERCOMMIT_KEEPS_TO_FREE_CORES: ["26.05.0" ..];

    // The masks of tasks.

    /// A hint is ignored beside `--sockets-per-node` or `--cores-per-socket`.
    HINT_YIELDS_TO_SOCKET_OPTIONS: ["25.11.0" ..];

    /// `--cpu-bind=verbose` alone leaves an inherited hint in force.
    VERBOSE_KEEPS_HINT: ["23.11.1" ..];

    /// `--cpu-bind=verbose` alone turns off the level set by `TaskPluginParam`.
    VERBOSE_HIDES_DEFAULT_BINDING: [.. "23.02.4"];

    /// `map_cpu` and `mask_cpu` apply to a step that has only part of a node.
    EXPLICIT_BINDING_ON_PART_OF_NODE: ["21.08.0" ..];

    /// A binding that cannot be met fails the launch, rather than leaving tasks on all of the step's CPUs.
    BAD_BINDING_REFUSED: ["22.05.0" ..];

    /// `--cpu-bind=rank` is accepted and ignored.
    RANK_BINDING_IGNORED: ["24.11.0" ..];

    // The GPUs of tasks.

    /// A step without GPUs loses the job's GPU variables.
    STEP_WITHOUT_GPUS_SEES_NONE: ["22.05.0" ..];

    /// `--gpu-bind=none` leaves the GPU variables unset.
    GPU_BIND_NONE_UNSETS: ["22.05.0" .. "23.02.0"];

    /// `--gpu-bind=single` and `per_task` give each task the nearest GPUs that are still free.
    GPUS_BOUND_BY_NEARNESS: ["23.02.0" ..];

    /// `--gpu-bind=single` counts through all GPUs near a task, even those that its step does not have.
    SINGLE_COUNTS_FOREIGN_GPUS: [.. "21.08.0"];

    /// `--gpu-bind` also applies to a task that is alone on its node.
    LONE_TASK_BOUND_TO_GPUS: ["25.11.0" ..];

    /// `ConstrainDevices` hides from each task all GPUs but its own, rather than all but its step's.
    DEVICES_CONSTRAINED_PER_TASK: ["21.08.0" ..];

    /// Tasks get `SLURM_GPUS_ON_NODE`.
    GPUS_ON_NODE_EXPORTED: ["21.08.0" ..];
}
