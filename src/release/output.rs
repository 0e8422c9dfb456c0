//! Rules for what the commands that query and change the cluster print.

use super::rule::rules;

rules! {
    OUTPUT;

    /// `squeue -s` writes `J.Batch` and `J.Extern`.
    STEP_NAMES_CAPITALISED: [.. "20.11.0"];
    /// `scontrol completing` says when a job ended.
    COMPLETING_HAS_TIMES: ["19.05.0" ..];
    /// `sacct` has the fields `AllocGRES` and `ReqGRES`.
    SACCT_GRES_FIELDS: [.. "20.11.0"];
    /// `sacct` calls the time that a job waited `Reserved`, and not `Planned`.
    SACCT_RESERVED_FIELDS: [.. "23.02.0"];
    /// `sacct` writes `ReqMem` for a CPU or a node, as `100Mc` or `2Gn`, and repeats it for each step.
    REQUESTED_MEMORY_PER_UNIT: [.. "21.08.0"];
    /// The headings of left-aligned columns are left-aligned too in `sacct`, `sacctmgr` and `sshare`.
    HEADINGS_FOLLOW_COLUMNS: ["21.08.0" ..];
    /// The commands show `Scheduler`, `LastBusyTime`, `SubmitLine` (in `sacct`), `Container` and `StateComplete`,
    /// and write requests for GRES as `gres:gpu:1`.
    FIELDS_OF_21_08: ["21.08.0" ..];
    /// `sinfo` calls a node that backfill has booked `planned`, if it is idle.
    PLANNED_NODE_STATE: ["21.08.0" ..];
    /// A node that backfill has booked is `mixed-` if part of it is in use.
    MIXED_NODE_PLANNED: ["24.11.0" ..];
    /// The commands show `CPUEfctv`, a partition's `TRES` and `Prefer`, and an empty `NodeList` for `(null)`.
    FIELDS_OF_22_05: ["22.05.0" ..];
    /// `scancel --me` exists.
    SCANCEL_HAS_ME: ["22.05.0" ..];
    /// `sacct` has the flag `StartRecieved`, so spelled.
    START_RECEIVED_MISSPELT: ["22.05.0" .. "23.11.0"];
    /// The commands show `ReqTRES` and `AllocTRES` for `TRES`, `Planned` for `Reserved`, `MaxCPUsPerSocket`,
    /// `ResumeAfterTime`, a node's reservation, and `sacct --array`.
    FIELDS_OF_23_02: ["23.02.0" ..];
    /// `sacct` shows a job that has not started with no CPUs, and with no start if it was cancelled.
    UNSTARTED_JOB_HAS_NO_CPUS: ["23.02.0" ..];
    /// `scontrol` and `squeue` show a script's arguments as part of its `Command`.
    COMMAND_HAS_ARGUMENTS: [.. "23.02.0"];
    /// A held job whose tasks of several CPUs do not fill its last node shows one node too many.
    NODE_ESTIMATE_ADDS_ONE: [.. "23.02.0"];
    /// A job with `--mem-per-gpu` shows the default memory as its least.
    MEMORY_PER_GPU_SHOWS_DEFAULT: [.. "23.02.0"];
    /// `scontrol` calls a job's memory for each GPU `MinMemoryTRES`.
    MEMORY_PER_GPU_NAMED: ["24.11.1" ..];
    /// `squeue -O exit_code` is `code:signal`, rather than the wait status.
    EXIT_CODE_AS_PAIR: ["23.02.0" ..];
    /// The commands write requests for GRES as `gres/gpu:1`, and show `TresPerTask=cpu=N`, the `RESERVATION` column of
    /// `sinfo -l` and `squeue --only-job-state`.
    FIELDS_OF_23_11: ["23.11.0" ..];
    /// `sacctmgr add` leaves its checks to the database, and words its answers as that does.
    DATABASE_ADDS_ASSOCIATIONS: ["23.11.0" ..];
    /// `scontrol` shows `Power`, `CapWatts`, `Watts` and the external sensors.
    POWER_FIELDS: [.. "24.05.0"];
    /// A node whose memory is held, but none of its CPUs, is `mixed` and not `idle`.
    HELD_MEMORY_MIXES_NODE: ["23.11.0" ..];
    /// `sacct` takes 128 off an exit code of 128 or more.
    SACCT_FOLDS_EXIT_CODE: [.. "25.11.0"];
    /// The commands show `ExclusiveTopo`, and a job's standard streams in `sacct`; `squeue` leaves their patterns alone.
    FIELDS_OF_24_05: ["24.05.0" ..];
    /// A command that is given an unknown cluster ends with a fatal error.
    UNKNOWN_CLUSTER_IS_FATAL: ["24.05.0" ..];
    /// `sacctmgr show qos` has the columns `MaxTRESRunMinsPA` and `MaxTRESRunMinsPU`.
    QOS_SHOWS_RUN_MINUTES: ["24.05.0" ..];
    /// `sacct` shows `Restarts`, `QOSREQ` and `SLUID`.
    FIELDS_OF_24_11: ["24.11.0" ..];
    /// The commands show `LicensesAlloc`, `SegmentSize` and `ReqReservation`, `StdErr` only if it was given, and state
    /// names in lower case in their errors; `sinfo -t` takes `~STATE`.
    FIELDS_OF_25_05: ["25.05.0" ..];
    /// `scontrol` shows `SubmitLine`, `SLUID` and `AllowedPartitions`.
    FIELDS_OF_25_11: ["25.11.0" ..];
    /// The commands show `Exclusive` beside `OverSubscribe`, and a node's `SuspendTime`.
    FIELDS_OF_26_05: ["26.05.0" ..];
    /// Errors of `scontrol` are reworded: `slurm_suspend error:` loses its space, and some second lines are gone.
    SCONTROL_ERRORS_REWORDED: ["26.05.0" ..];
}
