//! Rules for what the commands that query and change the cluster print.
//!
//! An option or a field of a format that merely appears in some release has no rule here: its row
//! in the command's own table is dated with `since!`.

use super::rule::rules;

rules! {
    OUTPUT;

    // Several commands.

    /// The headings of left-aligned columns are left-aligned too in `sacct`, `sacctmgr` and `sshare`.
    HEADINGS_FOLLOW_COLUMNS: ["21.08.0" ..];
    /// `squeue` and `sinfo` refuse `--format` together with `--long`.
    FORMAT_EXCLUDES_LONG: ["22.05.0" ..];
    /// A command that is given an unknown cluster ends with a fatal error.
    UNKNOWN_CLUSTER_IS_FATAL: ["24.05.0" ..];
    /// Jobs and partitions show `Exclusive`, and their `OverSubscribe` no longer stands for it.
    EXCLUSIVE_SHOWN_APART: ["26.05.0" ..];
    /// `scontrol` shows `Power`, `CapWatts`, `Watts` and the external sensors.
    POWER_FIELDS: [.. "24.05.0"];
    /// `scontrol` writes a line of blanks into a job's record, and into a node's once the power fields are gone.
    RECORDS_HAVE_BLANK_LINE: [.. "25.05.0"];

    // Jobs and steps in `squeue` and `scontrol`.

    /// `squeue -s` writes `J.Batch` and `J.Extern`.
    STEP_NAMES_CAPITALISED: [.. "20.11.0"];
    /// `scontrol completing` says when a job ended.
    COMPLETING_HAS_TIMES: ["19.05.0" ..];
    /// `scontrol` shows which `Scheduler` started a job.
    JOB_SHOWS_SCHEDULER: ["21.08.0" ..];
    /// A pending job that backfill has planned shows `Scheduler=Backfill:*`.
    PLANNED_JOB_SHOWS_BACKFILL: ["23.02.0" ..];
    /// `scontrol` writes `NodeList=(null)` for a job without nodes.
    EMPTY_NODE_LIST_IS_NULL: [.. "22.05.0"];
    /// `scontrol` shows a job's `ReqTRES` and `AllocTRES` in place of its `TRES`.
    JOB_SHOWS_REQUESTED_TRES: ["23.02.0" ..];
    /// `scontrol` shows a job's `LicensesAlloc`.
    JOB_SHOWS_ALLOCATED_LICENSES: ["25.05.0" ..];
    /// `scontrol` shows a job's `SubmitLine`.
    JOB_SHOWS_SUBMIT_LINE: ["25.11.0" ..];
    /// `scontrol -d` shows a job's `SLUID`.
    JOB_SHOWS_SLUID: ["25.11.0" ..];
    /// `scontrol` spells a job's `KillOnInvalidDependent` as `KillOInInvalidDependent`.
    KILL_ON_INVALID_MISSPELT: [.. "25.11.0"];
    /// `scontrol` writes commas between a job's flags, such as `GresEnforceBind`. They ran together before.
    JOB_FLAGS_HAVE_COMMAS: ["23.11.2" .. "25.11.0"];
    /// `scontrol` writes spaces between a job's flags.
    JOB_FLAGS_HAVE_SPACES: ["25.11.0" ..];
    /// `scontrol` writes a space after a job's `Comment`.
    COMMENT_ENDS_IN_SPACE: [.. "25.05.0"];
    /// `scontrol` and `squeue` show a script's arguments as part of its `Command`.
    COMMAND_HAS_ARGUMENTS: [.. "23.02.0"];
    /// A held job whose tasks of several CPUs do not fill its last node shows one node too many.
    NODE_ESTIMATE_ADDS_ONE: [.. "23.02.0"];
    /// A held job that names no count of nodes shows their estimate as its most, as in `NumNodes=1-1`.
    HELD_JOB_SHOWS_MOST_NODES: ["23.11.0" ..];
    /// A job with `--mem-per-gpu` shows the default memory as its least.
    MEMORY_PER_GPU_SHOWS_DEFAULT: [.. "23.02.0"];
    /// `scontrol` calls a job's memory for each GPU `MinMemoryTRES`.
    MEMORY_PER_GPU_NAMED: ["24.11.1" ..];
    /// `squeue -O exit_code` is `code:signal`, rather than the wait status.
    EXIT_CODE_AS_PAIR: ["23.02.0" ..];
    /// A request for a GRES is shown with a prefix, as `gres:gpu:1`.
    GRES_REQUESTS_PREFIXED: ["21.08.0" ..];
    /// A request for a GRES is shown as `gres/gpu:1`.
    GRES_REQUESTS_USE_SLASH: ["23.11.0" ..];
    /// `TresPerTask` has the CPUs of a task too.
    TRES_PER_TASK_LISTS_CPUS: ["23.11.0" ..];
    /// `TresPerTask` is shown as `cpu=2,gres/gpu=1`, and not as `cpu:2,gres/gpu:1`.
    TRES_PER_TASK_SHOWN_WITH_EQUALS: ["24.05.0" ..];
    /// The `TresPerStep` of a step that asks for GPUs has its CPUs too.
    TRES_PER_STEP_LISTS_CPUS: ["21.08.0" ..];

    // A job's files.

    /// `squeue` shows the name of a job's default output file, not its pattern, also as `StdErr`.
    SQUEUE_NAMES_DEFAULT_FILES: [.. "24.05.0"];
    /// The file names that commands show have numbers padded as in `%4j`.
    SHOWN_FILE_NAMES_ARE_PADDED: ["24.05.0" ..];
    /// The pattern of the default output file is shown without the job's directory.
    DEFAULT_OUTPUT_IS_RELATIVE: ["25.05.0" ..];
    /// `scontrol` shows a job's output file as its `StdErr` too, if it has no `--error`.
    STDERR_SHOWN_AS_STDOUT: [.. "25.05.0"];

    // Nodes.

    /// `sinfo` calls a node that backfill has booked `planned`, if it is idle.
    PLANNED_NODE_STATE: ["21.08.0" ..];
    /// A node that backfill has booked is `mixed-` if part of it is in use.
    MIXED_NODE_PLANNED: ["24.11.0" ..];
    /// A node whose memory is held, but none of its CPUs, is `mixed` and not `idle`.
    HELD_MEMORY_MIXES_NODE: ["23.11.0" ..];
    /// `scontrol` shows a node's `LastBusyTime`.
    NODE_SHOWS_LAST_BUSY_TIME: ["21.08.0" ..];
    /// `scontrol` shows a node's `CPUEfctv`.
    NODE_SHOWS_EFFECTIVE_CPUS: ["22.05.0" ..];
    /// `scontrol` shows a node's `ResumeAfterTime`.
    NODE_SHOWS_RESUME_AFTER_TIME: ["23.02.0" ..];
    /// `scontrol` shows the reservation that a node is in.
    NODE_SHOWS_RESERVATION: ["23.02.0" ..];
    /// When a plain user tries to modify a user, `sacctmgr` reports an error with the request.
    IDLE_MODIFY_IS_AN_ERROR: ["24.11.0" .. "25.05.0"];
    /// It then only says that nothing was modified.
    IDLE_MODIFY_IS_QUIET: ["25.05.0" ..];
    /// `sacctmgr dump` writes the QOS too.
    DUMP_HAS_QOS: ["25.05.0" ..];
    /// `sacctmgr` lists a user's associations for several partitions by name. Before, the newest comes first.
    PARTITION_ASSOCIATIONS_BY_NAME: ["23.11.0" ..];
    /// `sprio -l` has the columns `ACCOUNT` and `QOSNAME`.
    SPRIO_LONG_NAMES_ACCOUNT: ["23.02.0" ..];
    /// Under `NO_FAIR_TREE`, `sshare` shows a `FairShare` for accounts too.
    SSHARE_RATES_ACCOUNTS: [.. "25.11.0"];
    /// `scontrol` shows a node's `SuspendTime`.
    NODE_SHOWS_SUSPEND_TIME: ["26.05.0" ..];
    /// A node's `GresUsed` lists the types of GRES that it lacks too, as `gpu:0`.
    ABSENT_GRES_SHOWN_AS_UNUSED: [.. "23.11.0"];
    /// A node's `GresUsed` writes GPUs that have an affinity but no type as `gpu:(null)`.
    USED_GPUS_HAVE_NULL_TYPE: [.. "25.05.0"];
    /// `sinfo -l` has the column `RESERVATION`.
    SINFO_LONG_SHOWS_RESERVATION: ["23.11.0" ..];
    /// `sinfo -t` takes `~STATE` for the nodes that are not in it.
    SINFO_NEGATES_STATES: ["25.05.0" ..];

    // Partitions, reservations and settings.

    /// `scontrol` shows a partition's `TRES`.
    PARTITION_SHOWS_TRES: ["22.05.0" ..];
    /// `scontrol` shows a partition's `MaxCPUsPerSocket`.
    PARTITION_SHOWS_CPUS_PER_SOCKET: ["23.02.0" ..];
    /// `scontrol` shows a partition's `ExclusiveTopo`.
    PARTITION_SHOWS_EXCLUSIVE_TOPO: ["24.05.0" ..];
    /// A partition of `Nodes=ALL` shows `NodeSets=ALL`.
    NODE_SETS_INCLUDE_ALL: ["23.02.0" ..];
    /// A reservation can admit jobs by `QOS` and `AllowedPartitions`, which `scontrol` shows and names in its errors.
    RESERVATIONS_ADMIT_BY_QOS: ["25.11.0" ..];
    /// `scontrol show config` writes `(null)` for `preempt/none`.
    NO_PREEMPT_TYPE_IS_NULL: ["23.11.0" ..];

    // Accounting.

    /// `sacct` has the fields `AllocGRES` and `ReqGRES`.
    SACCT_GRES_FIELDS: [.. "20.11.0"];
    /// `sacct` has `Reserved` and its kin for the time that a job waited.
    SACCT_RESERVED_FIELDS: [.. "23.02.0"];
    /// `sacct` writes `ReqMem` for a CPU or a node, as `100Mc` or `2Gn`, and repeats it for each step.
    REQUESTED_MEMORY_PER_UNIT: [.. "21.08.0"];
    /// `sacct` has a job's comment only under `AccountingStoreFlags=job_comment`.
    COMMENTS_STORED_ON_REQUEST: ["21.08.0" ..];
    /// `sacct` has the flag `StartReceived`.
    START_RECEIVED_FLAG: ["22.05.0" ..];
    /// `sacct` has the flag `StartRecieved`, so spelled.
    START_RECEIVED_MISSPELT: ["22.05.0" .. "23.11.0"];
    /// `sacct` shows a job that has not started with no CPUs, and with no start if it was cancelled.
    UNSTARTED_JOB_HAS_NO_CPUS: ["23.02.0" ..];
    /// `sacct` shows no reason for a job that its user holds.
    SACCT_HIDES_USER_HOLD: ["23.02.0" ..];
    /// `sacct` shows a step's own time limit.
    SACCT_SHOWS_STEP_TIME_LIMIT: ["25.05.0" ..];
    /// `sacct` takes 128 off an exit code of 128 or more.
    SACCT_FOLDS_EXIT_CODE: [.. "25.11.0"];
    /// `sacctmgr add` leaves its checks to the database, and words its answers as that does.
    DATABASE_ADDS_ASSOCIATIONS: ["23.11.0" ..];
    /// `sacctmgr show qos` has the columns `MaxTRESRunMinsPA` and `MaxTRESRunMinsPU`.
    QOS_SHOWS_RUN_MINUTES: ["24.05.0" ..];


    // Errors.

    /// `scontrol` writes a space after its complaint of an invalid entity.
    INVALID_ENTITY_ENDS_IN_SPACE: [.. "23.02.0"];
    /// `scontrol show licenses` fails for a name that no licence has.
    UNKNOWN_LICENSE_IS_ERROR: ["23.11.0" ..];
    /// The error of `scontrol show step` for an unknown job has that job's id.
    STEP_ERROR_NAMES_JOB: ["23.11.0" ..];
    /// The errors of `scontrol` for tasks of an array have them in brackets, as `7_[1-3]`.
    ARRAY_ERRORS_HAVE_BRACKETS: ["23.11.0" ..];
    /// `sacct` says what is wrong with `-j 7_[1-3]`.
    SACCT_BAD_JOB_ID_EXPLAINED: ["23.11.0" ..];
    /// `squeue` lists the valid states in lower case, and with `expediting`.
    VALID_STATES_IN_LOWER_CASE: ["25.05.0" ..];
    /// Errors of `scontrol` are reworded: `slurm_suspend error:` loses its space, and some second lines are gone.
    SCONTROL_ERRORS_REWORDED: ["26.05.0" ..];
}
