//! What `squeue` can say of a job.

use super::super::format::{Catalogue, Field};
use super::super::gres::RequestField;
use super::super::job::{command, exclusive, licenses, licenses_allocated};
use super::super::view::{clock_or, or, or_null, shown};
use super::rows::Row;
use crate::base::Exit;
use crate::base::units::short_clock;
use crate::records::JobState;
use crate::release::{rules, since};
use crate::views::NO_VALUE;

pub type Value = fn(&Row) -> String;

type JobField = Field<Value>;

// For what no job here can have, such as a burst buffer or a sibling in a federation.
const NULL: Value = |_| "(null)".into();
const NOT_AVAILABLE: Value = |_| "N/A".into();
const NO_FEDERATION: Value = |_| "NA".into();
const ZERO: Value = |_| "0".into();

/// Slurm has room for so many characters of a job's id, unless `SLURM_BITSTR_LEN` is set.
const ID_ROOM: usize = 31;

pub const CATALOGUE: Catalogue<Value> = Catalogue {
    command: "squeue",
    bad_letter: "squeue: error: Invalid job format specification: ",
    bad_name: "squeue: error: Invalid job format specification: ",
    fields: FIELDS,
};

#[rustfmt::skip]
const FIELDS: &[JobField] = &[
    JobField::new('a', "Account", "ACCOUNT", |r| or_null(r.job.account())),
    JobField::new(' ', "AccrueTime", "ACCRUE_TIME", |r| r.view.date_or(r.job.accrue_time(), "N/A")),
    JobField::new(' ', "admin_comment", "ADMIN_COMMENT", NULL),
    JobField::new(' ', "AllocNodes", "ALLOC_NODES", |r| r.job.alloc_node().into()),
    JobField::new(' ', "AllocSID", "ALLOC_SID", |r| r.job.alloc_sid().to_string()),
    JobField::new('F', "ArrayJobId", "ARRAY_JOB_ID", |r| r.job.array_or_job_id().to_string()),
    JobField::new('K', "ArrayTaskId", "ARRAY_TASK_ID", array_task_id),
    JobField::new(' ', "AssocId", "ASSOC_ID", |r| r.job.association_id().to_string()),
    JobField::new(' ', "BatchFlag", "BATCH_FLAG", |r| u8::from(r.job.is_batch()).to_string()),
    JobField::new('B', "BatchHost", "EXEC_HOST", batch_host),
    JobField::new(' ', "BoardsPerNode", "BOARDS_PER_NODE", ZERO),
    JobField::new(' ', "BurstBuffer", "BURST_BUFFER", NULL),
    JobField::new(' ', "BurstBufferState", "BURST_BUFFER_STATE", NULL),
    JobField::new(' ', "Cluster", "CLUSTER", |r| r.view.config.settings.cluster_name.clone()),
    JobField::new(' ', "ClusterFeature", "CLUSTER_FEATURES", NULL),
    JobField::new('o', "Command", "COMMAND", |r| command(r.job)),
    JobField::new('k', "Comment", "COMMENT", |r| shown(r.job.comment(), "(null)")),
    JobField::new(' ', "Container", "CONTAINER", NULL).under(since!("21.08.0", "squeue -O Container")),
    JobField::new(' ', "ContainerId", "CONTAINERID", NULL)
        .under(since!("23.02.0", "squeue -O ContainerId")),
    JobField::new(' ', "ContainerType", "CONTAINERTYPE", NULL)
        .under(since!("26.05.0", "squeue -O ContainerType")),
    JobField::new('O', "Contiguous", "CONTIGUOUS", |r| u8::from(r.job.shape().contiguous).to_string()),
    JobField::new('I', "Cores", "CORES_PER_SOCKET", |r| shown(r.job.shape().cores_per_socket, "*")),
    JobField::new('X', "CoreSpec", "CORE_SPEC", |r| shown(r.job.shape().core_spec, "N/A")),
    JobField::new(' ', "cpus-per-task CPUsPerTask", "CPUS_PER_TASK", |r| r.job.cpus_per_task().to_string()),
    JobField::new(' ', "cpus-per-tres", "CPUS_PER_TRES", |r| gres(r, RequestField::CpusPerTres)),
    JobField::new(' ', "CronJob", "CRON_JOB", |_| "No".into())
        .under(since!("25.05.0", "squeue -O CronJob")),
    JobField::new(' ', "Deadline", "DEADLINE", |r| r.view.date_or(r.job.deadline(), "N/A")),
    JobField::new(' ', "DelayBoot", "DELAY_BOOT", |_| "0:00".into()),
    JobField::new('E', "Dependency", "DEPENDENCY", |r| or_null(r.job.dependency().to_string())),
    JobField::new(' ', "DerivedEC", "DERIVED_EC", |r| exit_code(r, r.job.derived_exit_code())),
    JobField::new(' ', "EligibleTime", "ELIGIBLE_TIME", |r| r.view.date_or(r.job.eligible_time(), "N/A")),
    JobField::new('e', "EndTime", "END_TIME", end_time),
    JobField::new(' ', "Exclusive", "EXCLUSIVE", |r| exclusive(r.job).into())
        .under(since!("26.05.0", "squeue -O Exclusive")),
    JobField::new(' ', "ExcNodes", "EXC_NODES", |r| shown(r.job.shape().exclude.as_ref(), ""))
        .under(since!("23.02.0", "squeue -O ExcNodes")),
    JobField::new('x', "", "EXC_NODES", |r| shown(r.job.shape().exclude.as_ref(), "")),
    JobField::new(' ', "exit_code", "EXIT_CODE", |r| exit_code(r, r.job.exit_code())),
    JobField::new('f', "Feature", "FEATURES", |r| shown(r.job.features(), "(null)")),
    JobField::new('G', "GroupId", "GROUP", |r| r.job.user().gid.to_string()),
    JobField::new('g', "GroupName", "GROUP", |r| r.job.user().group.clone()),
    JobField::new(' ', "HetJobId PackJobId", "HET_JOB_ID", NOT_AVAILABLE),
    JobField::new(' ', "HetJobIdSet PackJobIdSet", "HET_JOB_ID_SET", NOT_AVAILABLE),
    JobField::new(' ', "HetJobOffset PackJobOffset", "HET_JOB_OFFSET", NOT_AVAILABLE),
    JobField::new('i', "JobArrayId", "JOBID", id),
    JobField::new('A', "JobId", "JOBID", |r| r.job.id().to_string()),
    JobField::new(' ', "LastSchedEval", "LAST_SCHED_EVAL", |r| r.view.date(r.job.last_sched_evaluation())),
    JobField::new('W', "Licenses", "LICENSES", |r| licenses(r.job)),
    JobField::new(' ', "LicensesAlloc", "LICENSES_ALLOC", |r| licenses_allocated(r.job))
        .under(since!("25.05.0", "squeue -O LicensesAlloc")),
    JobField::new(' ', "MaxCPUs", "MAX_CPUS", |r| r.job.cpus().to_string()),
    JobField::new(' ', "MaxNodes", "MAX_NODES", max_nodes),
    JobField::new(' ', "MCSLabel", "MCSLABEL", NULL),
    JobField::new(' ', "mem-per-tres", "MEM_PER_TRES", |r| gres(r, RequestField::MemPerTres)),
    JobField::new('c', "MinCPUs", "MIN_CPUS", |r| r.job.min_cpus_per_node().to_string()),
    JobField::new('m', "MinMemory", "MIN_MEMORY", |r| r.view.size(r.job.min_memory_mb())),
    JobField::new(' ', "MinTime", "TIME_MIN", |r| short_clock(r.job.time_min().unwrap_or_default().as_secs())),
    JobField::new('d', "MinTmpDisk", "MIN_TMP_DISK", |r| r.view.size(r.job.shape().tmp_disk_mb)),
    JobField::new('j', "Name", "NAME", |r| r.job.name().into()),
    JobField::new(' ', "Network", "NETWORK", NULL),
    JobField::new('y', "Nice", "NICE", |r| r.job.nice().to_string()),
    JobField::new('N', "NodeList", "NODELIST", |r| r.view.hosts(r.job.nodes())).node_list(),
    JobField::new(' ', "NTPerBoard", "NTASKS_PER_BOARD", ZERO),
    JobField::new(' ', "NTPerCore", "NTASKS_PER_CORE", |r| shown(r.job.shape().tasks_per_core, "N/A")),
    JobField::new(' ', "NTPerNode", "NTASKS_PER_NODE", |r| shown(r.job.shape().tasks_per_node, "0")),
    JobField::new(' ', "NTPerSocket", "NTASKS_PER_SOCKET", |r| shown(r.job.shape().tasks_per_socket, "N/A")),
    JobField::new('C', "NumCPUs", "CPUS", |r| r.job.cpus().to_string()),
    JobField::new('D', "NumNodes", "NODES", |r| r.job.node_count().to_string()),
    JobField::new(' ', "NumTasks", "TASKS", |r| r.job.tasks().unwrap_or(NO_VALUE).to_string()),
    JobField::new(' ', "Origin", "ORIGIN", NO_FEDERATION),
    JobField::new(' ', "OriginRaw", "ORIGIN_RAW", NO_FEDERATION),
    JobField::new('h', "OverSubscribe Shared", "OVER_SUBSCRIBE", |r| r.job.over_subscribe().to_string()),
    JobField::new('P', "Partition", "PARTITION", |r| r.partition.clone()),
    JobField::new(' ', "PendingTime", "PENDING_TIME", |r| r.job.pending_seconds().to_string()),
    JobField::new(' ', "PreemptTime", "PREEMPT_TIME", |r| r.view.date_or(r.job.preempt_time(), "N/A")),
    JobField::new(' ', "Prefer", "PREFER", |r| shown(r.job.prefer(), "(null)"))
        .under(since!("22.05.0", "squeue -O Prefer")),
    JobField::new('p', "Priority", "PRIORITY", priority_fraction),
    JobField::new('Q', "PriorityLong", "PRIORITY", |r| r.job.priority().to_string()),
    JobField::new(' ', "Profile", "PROFILE", |_| "NotSet".into()),
    JobField::new('q', "QOS", "QOS", |r| or_null(r.job.qos())),
    JobField::new('r', "Reason", "REASON", |r| r.reason()),
    JobField::new('R', "ReasonList", "NODELIST(REASON)", nodes_or_reason).node_list(),
    JobField::new(' ', "Reboot", "REBOOT", ZERO),
    JobField::new('n', "ReqNodes", "REQ_NODES", |r| shown(r.job.shape().nodelist.as_ref(), "")),
    JobField::new(' ', "ReqSwitch", "REQ_SWITCH", ZERO),
    JobField::new(' ', "Requeue", "REQUEUE", |r| u8::from(r.job.requeue()).to_string()),
    JobField::new('v', "Reservation", "RESERVATION", |r| shown(r.job.reservation(), "(null)")),
    JobField::new(' ', "ResizeTime", "RESIZE_TIME", NOT_AVAILABLE),
    JobField::new(' ', "RestartCnt", "RESTART_COUNT", |r| r.job.restart_count().to_string()),
    JobField::new('Y', "SchedNodes", "SCHEDNODES", |r| or_null(r.view.hosts(r.job.scheduled_nodes()))),
    JobField::new('z', "SCT", "S:C:T", sockets_cores_threads),
    JobField::new(' ', "SegmentSize", "SEGMENT_SIZE", NOT_AVAILABLE)
        .under(since!("25.05.0", "squeue -O SegmentSize")),
    JobField::new(' ', "SiblingsActive", "ACTIVE_SIBLINGS", NO_FEDERATION),
    JobField::new(' ', "SiblingsActiveRaw", "ACTIVE_SIBLINGS_RAW", NO_FEDERATION),
    JobField::new(' ', "SiblingsViable", "VIABLE_SIBLINGS", NO_FEDERATION),
    JobField::new(' ', "SiblingsViableRaw", "VIALBLE_SIBLINGS_RAW", NO_FEDERATION),
    JobField::new('s', "SLUID", "SLUID", |r| r.job.sluid()).under(since!("25.11.0", "squeue -O SLUID")),
    JobField::new('s', "", "", |_| String::new()).under(rules::POWER_FIELDS),
    JobField::new('H', "Sockets", "SOCKETS_PER_NODE", |r| shown(r.job.shape().sockets_per_node, "*")),
    JobField::new(' ', "SPerBoard", "SOCKETS_PER_BOARD", ZERO),
    JobField::new('S', "StartTime", "START_TIME", |r| r.view.date_or(r.job.start_time(), "N/A")),
    JobField::new('T', "State", "STATE", |r| r.job.state().name().into()),
    JobField::new('t', "StateCompact", "ST", |r| r.job.state().code().into()),
    JobField::new(' ', "StdErr", "STDERR", error_file),
    JobField::new(' ', "StdIn", "STDIN", |r| file(r, r.job.std_in())),
    JobField::new(' ', "StdOut", "STDOUT", output_file),
    JobField::new('V', "SubmitTime", "SUBMIT_TIME", |r| r.view.date(r.job.submit_time())),
    JobField::new(' ', "system_comment", "SYSTEM_COMMENT", NULL),
    JobField::new('J', "Threads", "THREADS_PER_CORE", |r| shown(r.job.shape().threads_per_core, "*")),
    JobField::new('L', "TimeLeft", "TIME_LEFT", time_left),
    JobField::new('l', "TimeLimit", "TIME_LIMIT", |r| clock_or(r.job.time_limit(), short_clock, "UNLIMITED")),
    JobField::new('M', "TimeUsed", "TIME", |r| short_clock(r.job.run_seconds())),
    JobField::new(' ', "tres-alloc Tres", "TRES_ALLOC", |r| r.view.tres(&r.job.tres())),
    JobField::new(' ', "tres-bind", "TRES_BIND", |r| gres(r, RequestField::TresBind)),
    JobField::new(' ', "tres-freq", "TRES_FREQ", NOT_AVAILABLE),
    JobField::new(' ', "tres-per-job", "TRES_PER_JOB", |r| gres(r, RequestField::TresPerJob)),
    JobField::new('b', "tres-per-node Gres", "TRES_PER_NODE", |r| gres(r, RequestField::TresPerNode)),
    JobField::new(' ', "tres-per-socket", "TRES_PER_SOCKET", |r| gres(r, RequestField::TresPerSocket)),
    JobField::new(' ', "tres-per-task", "TRES_PER_TASK", |r| gres(r, RequestField::TresPerTask)),
    JobField::new('U', "UserId", "UID", |r| r.job.user().uid.to_string()),
    JobField::new('u', "UserName", "USER", |r| r.job.user().name.clone()),
    JobField::new('w', "WCKey", "WCKEY", |r| shown(r.job.wckey(), "(null)")),
    JobField::new('Z', "WorkDir", "WORK_DIR", |r| r.job.work_dir().into()),
];

fn id(row: &Row) -> String {
    let array = row.job.array_or_job_id();
    let mut id = match (row.task_list(), row.index) {
        (Some(tasks), _) => format!("{array}_[{tasks}]"),
        (None, Some(index)) => format!("{array}_{index}"),
        (None, None) => row.job.id().to_string(),
    };
    if id.len() > ID_ROOM && row.view.cx.var("SLURM_BITSTR_LEN").is_none() {
        id.truncate(ID_ROOM);
    }
    id
}

fn array_task_id(row: &Row) -> String {
    row.task_list().unwrap_or_else(|| shown(row.index, "N/A"))
}

fn batch_host(row: &Row) -> String {
    if row.job.is_batch() {
        shown(row.job.batch_host(), "n/a")
    } else {
        row.job.alloc_node().into()
    }
}

fn end_time(row: &Row) -> String {
    let otherwise = if row.job.is_endless() { "NONE" } else { "N/A" };
    row.view.date_or(row.job.end_time(), otherwise)
}

fn gres(row: &Row, field: RequestField) -> String {
    or(
        field.of(row.job.requested_shape(), row.view.config.release),
        "N/A",
    )
}

fn exit_code(row: &Row, exit: Exit) -> String {
    if row.view.has(rules::EXIT_CODE_AS_PAIR) {
        exit.to_string()
    } else {
        exit.wait_status().to_string()
    }
}

fn max_nodes(row: &Row) -> String {
    row.job
        .max_nodes()
        .unwrap_or(row.job.node_count())
        .to_string()
}

fn priority_fraction(row: &Row) -> String {
    format!(
        "{:.14}",
        f64::from(row.job.priority()) / f64::from(u32::MAX)
    )
}

fn nodes_or_reason(row: &Row) -> String {
    use JobState::{Deadline, Failed, OutOfMemory, Pending, Timeout};
    match row.job.base_state() {
        Pending | Failed | Timeout | OutOfMemory | Deadline if !row.job.is_completing() => {
            format!("({})", row.reason())
        }
        _ => row.view.hosts(row.job.nodes()),
    }
}

/// `2:*:*`, as they were asked for.
fn sockets_cores_threads(row: &Row) -> String {
    let shape = row.job.shape();
    [
        shape.sockets_per_node,
        shape.cores_per_socket,
        shape.threads_per_core,
    ]
    .map(|count| shown(count, "*"))
    .join(":")
}

fn time_left(row: &Row) -> String {
    let Some(limit) = row.job.time_limit().finite() else {
        return "UNLIMITED".into();
    };
    let left = limit.as_secs().checked_sub(row.job.run_seconds());
    shown(left.map(short_clock), "INVALID")
}

fn file(row: &Row, pattern: String) -> String {
    if row.job.is_batch() {
        row.view.file(row.job, pattern)
    } else {
        "N/A".into()
    }
}

fn output_file(row: &Row) -> String {
    if row.job.requested_std_out().is_none() && row.view.has(rules::SQUEUE_NAMES_DEFAULT_FILES) {
        return file(row, row.job.expand("slurm-%j.out"));
    }
    file(row, row.job.std_out())
}

fn error_file(row: &Row) -> String {
    match row.job.std_err() {
        Some(pattern) => file(row, pattern),
        None if row.view.has(rules::SQUEUE_NAMES_DEFAULT_FILES) => output_file(row),
        None => "(null)".into(),
    }
}
