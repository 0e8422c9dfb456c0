//! Rules for the options, messages and environment of `sbatch`, `srun` and `salloc`.

use super::rule::rules;

rules! {
    STEPS;

    /// A folder that an output file names is made if it is missing.
    OUTPUT_FOLDERS_MADE: ["23.02.0" ..];

    /// `srun` reports an option that it cannot read twice.
    SRUN_REPEATS_OPTION_ERRORS: [.. "21.08.0"];

    /// A waiting `srun` says why it retries, and repeats that it does.
    STEP_RETRIES_EXPLAINED: ["20.02.0" ..];

    /// A waiting `srun` says nothing when it is woken, only when its timer runs out.
    STEP_WAKES_SILENTLY: ["23.11.0" ..];

    /// An `srun` that has waited names its step, and not its job, when it starts.
    STEP_CREATED_NAMES_STEP: ["23.02.0" ..];

    /// `srun` remarks on a `-c` that is larger than the one that it inherits.
    LARGER_CPUS_PER_TASK_REMARKED: ["19.05.0" ..];

    /// `srun` says that `-c` makes it ignore `--whole`.
    IGNORED_WHOLE_REMARKED: ["23.02.0" ..];

    /// The commands say that they ignore `-S` where the cluster does not allow it.
    IGNORED_CORE_SPEC_REMARKED: ["21.08.0" ..];

    /// `srun` writes `StepId=7.0` for a step, where it wrote `step:7.0`.
    SRUN_WRITES_STEP_ID: ["20.11.0" ..];

    /// `srun` puts the name of its launch plugin before `Terminating`.
    SRUN_NAMES_LAUNCH_PLUGIN: ["20.11.0" .. "23.02.0"];

    /// `srun` returns only after its step has given back what it held.
    SRUN_AWAITS_LEDGER: ["26.05.0" ..];

    /// `srun` replaces the job's `SLURM_SUBMIT_HOST` with its own host.
    SRUN_REPLACES_SUBMIT_HOST: [.. "21.08.0"];

    /// `srun` and `salloc` say so when their job is longer than its partition allows.
    LONG_JOB_ANNOUNCED: [.. "23.02.0"];

    /// Outside an array, `%a` in the name of a step's file is 0, and not 4294967294.
    STEP_FILE_INDEX_ZERO: ["24.11.0" ..];

    /// `salloc` calls its job `interactive`, and not after its command.
    SALLOC_JOB_CALLED_INTERACTIVE: ["20.11.0" ..];

    /// `salloc -D` looks for its command in that directory, and not in its own.
    SALLOC_SEARCHES_CHDIR: [.. "21.08.0"];

    /// `salloc` says that its nodes are ready even if it did not wait for them.
    SALLOC_ALWAYS_REPORTS_READY: ["23.02.0" ..];

    /// `sbatch --wait` follows only the task that keeps an array's id, and not the whole array.
    WAIT_FOLLOWS_ONE_TASK: ["25.11.0" ..];

    /// `--test-only` prints a stray `a` after the start time.
    TEST_ONLY_STRAY_WORD: ["25.05.0" ..];

    /// Jobs get `SLURM_NODE_ALIASES` and `SLURM_WORKING_CLUSTER`.
    NODE_ALIASES_EXPORTED: [.. "23.11.0"];

    /// Tasks get `SLURM_JOB_CPUS_PER_NODE_PACK_GROUP_0`, even outside a heterogeneous job.
    PACK_GROUP_EXPORTED: [.. "23.02.3"];

    /// `srun --jobid` gives its tasks the job's CPU counts and memory, and the cluster's name.
    JOINED_JOB_DESCRIBED: ["23.02.0" ..];

    /// `srun` passes its own GPU and memory options on to its tasks in variables.
    SRUN_EXPORTS_OPTIONS: ["23.02.0" ..];

    /// A job that has all the memory of its nodes finds the amount in `SLURM_MEM_PER_NODE`, and its steps inherit that.
    WHOLE_MEMORY_EXPORTED: [.. "22.05.0"];

    /// Jobs get `SLURM_JOB_START_TIME`, `SLURM_JOB_END_TIME` and `SLURM_JOB_LICENSES`.
    JOB_TIMES_EXPORTED: ["23.02.0" ..];

    /// Jobs get the variables that make MPI launchers call `srun --external-launcher`.
    MPI_LAUNCHERS_CONFIGURED: ["23.11.0" ..];

    /// Jobs get `HYDRA_BOOTSTRAP` and `I_MPI_HYDRA_BOOTSTRAP`.
    HYDRA_BOOTSTRAP_EXPORTED: ["23.11.2" ..];

    /// A task's `SLURM_JOB_PARTITION` lists every partition that the job named, its own first.
    TASKS_GET_PARTITION_LIST: [.. "24.11.3"];

    /// Tasks get `SLURMD_DEBUG`.
    SLURMD_DEBUG_EXPORTED: ["23.02.0" ..];

    /// All tasks get `SLURM_JOB_GROUP`, and not only those of an `srun` with a job of its own.
    JOB_GROUP_EXPORTED: ["25.11.3" ..];

    /// Jobs get `SLURM_JOB_SLUID`, `SLURM_JOB_EXCLUSIVE` and `SLURM_JOB_OVERSUBSCRIBE`.
    JOB_SLUID_EXPORTED: ["26.05.0" ..];

    /// `SLURM_STEP_ID` is -5 in a batch script and -6 in the interactive step.
    STEP_ID_SIGNED: ["26.05.0" ..];

    /// `sbatch --export-file` exists.
    EXPORT_FILE_OPTION: [.. "23.11.0"], ["24.05.0" ..];

    /// Tasks get `SLURM_OOM_KILL_STEP`.
    OOM_KILL_STEP_EXPORTED: ["24.11.0" ..];

    /// In the name of a file, `%b` is the last digit of the array index.
    FILE_PATTERN_HAS_INDEX_DIGIT: ["24.11.0" ..];

    /// In the name of a file, `%r` is the job's restart count.
    FILE_PATTERN_HAS_RESTARTS: ["25.11.0" ..];
}
