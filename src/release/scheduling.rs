//! Rules for the controller: admission, scheduling, preemption and how jobs end.

use super::rule::rules;

rules! {
    SCHEDULING;

    /// An `afterok` or `afternotok` dependency on an id that the controller does not know refuses the job.
    /// Before, it counts as satisfied.
    UNKNOWN_DEPENDENCY_REFUSED: ["23.02.0" ..];

    /// An empty `--partition` means the default one. Before, it refuses the job.
    EMPTY_PARTITION_IS_DEFAULT: ["25.05.0" ..];

    /// A job that a signal killed has the reason `RaisedSignal`, and not `JobLaunchFailure`.
    SIGNAL_IS_A_REASON: ["23.02.0" ..];

    /// A job that loses a node ends with exit code 1, and not 0.
    NODE_FAILURE_EXITS_ONE: ["24.11.0" ..];

    /// A step that ends after its job counts in the job's `DerivedExitCode`.
    LATE_STEPS_IN_DERIVED_EXIT: ["23.02.0" ..];

    /// The batch step of a job that has lost its node is still recorded as the node reports it.
    FAILED_NODE_REPORTS_BATCH_STEP: [.. "20.11.0"];

    /// The run of a job whose prolog failed is recorded with exit code 0:54.
    PROLOG_FAILURE_HAS_EXIT_CODE: ["25.05.0" ..];

    /// The reason `ReqNodeNotAvail, UnavailableNodes:` also lists nodes that are drained, or kept for a job ahead in the
    /// queue. Later it lists only those that are down.
    HEALTHY_NODES_CALLED_UNAVAILABLE: [.. "24.11.2"];

    /// A job that could not meet its `--deadline` even by starting now is refused. Before, it is accepted and dropped.
    HOPELESS_DEADLINE_REFUSED: ["23.02.0" ..];

    /// A job that is longer than its partition allows is refused if no nodes could hold it. Before, it is left to wait.
    LONG_JOB_SHAPE_CHECKED: ["23.02.0" ..];

    /// A job that breaks its partition's limits on nodes is refused if no nodes could hold it.
    WIDE_JOB_SHAPE_CHECKED: ["23.02.0" .. "25.11.2"];

    /// A job without `-N` asks for up to a node for each task, and so waits for ever if `MaxNodes` is less than that.
    TASKS_SET_MOST_NODES: ["26.05.0" ..];

    /// `EnforcePartLimits` holds a job without `-N` against `MinNodes`, as one of a single node.
    DEFAULT_NODE_COUNT_CHECKED: ["23.02.0" ..];

    /// `AllowAccounts` and `DenyAccounts` take in sub-accounts, and count only where associations are enforced.
    PARTITION_ACCOUNTS_ARE_ASSOCIATIONS: ["23.02.0" ..];

    /// When an ended job is requeued, accounting changes the state of its last run to REQUEUED.
    REQUEUE_RELABELS_ENDED_RUN: [.. "23.02.0"];

    /// A coordinator of a job's account may suspend and resume it.
    COORDINATORS_SUSPEND: ["24.05.0" ..];

    /// A job's own user may suspend and resume it.
    OWNERS_SUSPEND: ["26.05.0" ..];

    /// A coordinator cannot give an association a higher limit than an account above it has.
    COORDINATORS_KEEP_WITHIN_PARENT: ["24.05.0" ..];

    /// `scontrol reconfigure` starts the controller anew, which works out fair share and priorities at once.
    RECONFIGURE_RECALCULATES: ["23.11.0" ..];

    /// A job whose user is in none of a partition's `AllowGroups` is accepted, and waits.
    GROUP_OUTSIDERS_WAIT: ["23.11.0" ..];

    /// A job whose account a partition does not allow waits with the reason `PartitionConfig`.
    ACCOUNT_OUTSIDERS_SHOW_PARTITION_CONFIG: ["23.11.0" ..];

    /// A reservation of some of a node's cores takes them from each socket in turn.
    RESERVED_CORES_SPREAD: ["23.11.0" ..];

    /// A magnetic reservation draws in only a job whose time limit fits in it.
    MAGNETS_NEED_THE_WHOLE_LIMIT: ["25.11.0" ..];

    /// A new reservation is compared with all turns of a recurring one, and not only with those of the next week.
    ALL_RESERVATION_TURNS_COMPARED: ["23.11.0" ..];

    /// A reservation may have only one of the flags that make it recur.
    ONE_RECURRING_FLAG: ["23.11.0" ..];

    /// Resuming a healthy node fails with `Invalid node state transition`, and not `Invalid node state specified`.
    NODE_TRANSITION_ERROR: ["25.11.0" ..];

    /// `--dependency` may not have both `,` and `?`. Where it may, one `?` makes any one dependency enough.
    MIXED_DEPENDENCY_SEPARATORS_REFUSED: ["25.11.0" ..];

    /// Under `SUSPEND,GANG`, `PreemptExemptTime` also keeps the jobs of other partitions off a job's cores.
    SUSPENSION_HONOURS_EXEMPT_TIME: ["26.05.0" ..];

    /// A QOS may suspend a job of its own partition even where that has `OverSubscribe=NO`.
    QOS_SUSPENDS_WITHOUT_OVERSUBSCRIBE: ["23.02.0" ..];

    /// A job that ends by itself in its grace time counts as preempted.
    GRACE_EXIT_IS_PREEMPTION: ["24.05.0" ..];

    /// Backfill logs `memory is under-allocated` for each completing job that it plans around.
    MEMORY_UNDER_ALLOCATED_LOGGED: [.. "19.05.3"];
}
