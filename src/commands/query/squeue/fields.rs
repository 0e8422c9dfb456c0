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

const fn field(
    letter: char,
    names: &'static str,
    heading: &'static str,
    value: Value,
) -> Field<Value> {
    Field::new(letter, names, heading, value)
}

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
const FIELDS: &[Field<Value>] = &[
    field('a', "Account", "ACCOUNT", |r| or_null(r.job.account())),
    field(' ', "AccrueTime", "ACCRUE_TIME", |r| r.view.date_or(r.job.accrue_time(), "N/A")),
    field(' ', "admin_comment", "ADMIN_COMMENT", NULL),
    field(' ', "AllocNodes", "ALLOC_NODES", |r| r.job.alloc_node().into()),
    field(' ', "AllocSID", "ALLOC_SID", |r| r.job.alloc_sid().to_string()),
    field('F', "ArrayJobId", "ARRAY_JOB_ID", |r| r.job.array_or_job_id().to_string()),
    field('K', "ArrayTaskId", "ARRAY_TASK_ID", array_task_id),
    field(' ', "AssocId", "ASSOC_ID", |r| r.job.association_id().to_string()),
    field(' ', "BatchFlag", "BATCH_FLAG", |r| u8::from(r.job.is_batch()).to_string()),
    field('B', "BatchHost", "EXEC_HOST", batch_host),
    field(' ', "BoardsPerNode", "BOARDS_PER_NODE", ZERO),
    field(' ', "BurstBuffer", "BURST_BUFFER", NULL),
    field(' ', "BurstBufferState", "BURST_BUFFER_STATE", NULL),
    field(' ', "Cluster", "CLUSTER", |r| r.view.config.settings.cluster_name.clone()),
    field(' ', "ClusterFeature", "CLUSTER_FEATURES", NULL),
    field('o', "Command", "COMMAND", |r| command(r.job)),
    field('k', "Comment", "COMMENT", |r| shown(r.job.comment(), "(null)")),
    field(' ', "Container", "CONTAINER", NULL).under(since!("21.08.0", "squeue -O Container")),
    field(' ', "ContainerId", "CONTAINERID", NULL)
        .under(since!("23.02.0", "squeue -O ContainerId")),
    field(' ', "ContainerType", "CONTAINERTYPE", NULL)
        .under(since!("26.05.0", "squeue -O ContainerType")),
    field('O', "Contiguous", "CONTIGUOUS", |r| u8::from(r.job.shape().contiguous).to_string()),
    field('I', "Cores", "CORES_PER_SOCKET", |r| shown(r.job.shape().cores_per_socket, "*")),
    field('X', "CoreSpec", "CORE_SPEC", |r| shown(r.job.shape().core_spec, "N/A")),
    field(' ', "cpus-per-task CPUsPerTask", "CPUS_PER_TASK", |r| r.job.cpus_per_task().to_string()),
    field(' ', "cpus-per-tres", "CPUS_PER_TRES", |r| gres(r, RequestField::CpusPerTres)),
    field(' ', "CronJob", "CRON_JOB", |_| "No".into())
        .under(since!("25.05.0", "squeue -O CronJob")),
    field(' ', "Deadline", "DEADLINE", |r| r.view.date_or(r.job.deadline(), "N/A")),
    field(' ', "DelayBoot", "DELAY_BOOT", |_| "0:00".into()),
    field('E', "Dependency", "DEPENDENCY", |r| or_null(r.job.dependency().to_string())),
    field(' ', "DerivedEC", "DERIVED_EC", |r| exit_code(r, r.job.derived_exit_code())),
    field(' ', "EligibleTime", "ELIGIBLE_TIME", |r| r.view.date_or(r.job.eligible_time(), "N/A")),
    field('e', "EndTime", "END_TIME", end_time),
    field(' ', "Exclusive", "EXCLUSIVE", |r| exclusive(r.job).into())
        .under(since!("26.05.0", "squeue -O Exclusive")),
    field(' ', "ExcNodes", "EXC_NODES", |r| shown(r.job.shape().exclude.as_ref(), ""))
        .under(since!("23.02.0", "squeue -O ExcNodes")),
    field('x', "", "EXC_NODES", |r| shown(r.job.shape().exclude.as_ref(), "")),
    field(' ', "exit_code", "EXIT_CODE", |r| exit_code(r, r.job.exit_code())),
    field('f', "Feature", "FEATURES", |r| shown(r.job.features(), "(null)")),
    field('G', "GroupId", "GROUP", |r| r.job.user().gid.to_string()),
    field('g', "GroupName", "GROUP", |r| r.job.user().group.clone()),
    field(' ', "HetJobId PackJobId", "HET_JOB_ID", NOT_AVAILABLE),
    field(' ', "HetJobIdSet PackJobIdSet", "HET_JOB_ID_SET", NOT_AVAILABLE),
    field(' ', "HetJobOffset PackJobOffset", "HET_JOB_OFFSET", NOT_AVAILABLE),
    field('i', "JobArrayId", "JOBID", id),
    field('A', "JobId", "JOBID", |r| r.job.id().to_string()),
    field(' ', "LastSchedEval", "LAST_SCHED_EVAL", |r| r.view.date(r.job.last_sched_evaluation())),
    field('W', "Licenses", "LICENSES", |r| licenses(r.job)),
    field(' ', "LicensesAlloc", "LICENSES_ALLOC", |r| licenses_allocated(r.job))
        .under(since!("25.05.0", "squeue -O LicensesAlloc")),
    field(' ', "MaxCPUs", "MAX_CPUS", |r| r.job.cpus().to_string()),
    field(' ', "MaxNodes", "MAX_NODES", max_nodes),
    field(' ', "MCSLabel", "MCSLABEL", NULL),
    field(' ', "mem-per-tres", "MEM_PER_TRES", |r| gres(r, RequestField::MemPerTres)),
    field('c', "MinCPUs", "MIN_CPUS", |r| r.job.min_cpus_per_node().to_string()),
    field('m', "MinMemory", "MIN_MEMORY", |r| r.view.size(r.job.min_memory_mb())),
    field(' ', "MinTime", "TIME_MIN", |r| short_clock(r.job.time_min().unwrap_or_default().as_secs())),
    field('d', "MinTmpDisk", "MIN_TMP_DISK", |r| r.view.size(r.job.shape().tmp_disk_mb)),
    field('j', "Name", "NAME", |r| r.job.name().into()),
    field(' ', "Network", "NETWORK", NULL),
    field('y', "Nice", "NICE", |r| r.job.nice().to_string()),
    field('N', "NodeList", "NODELIST", |r| r.view.hosts(r.job.nodes())).node_list(),
    field(' ', "NTPerBoard", "NTASKS_PER_BOARD", ZERO),
    field(' ', "NTPerCore", "NTASKS_PER_CORE", |r| shown(r.job.shape().tasks_per_core, "N/A")),
    field(' ', "NTPerNode", "NTASKS_PER_NODE", |r| shown(r.job.shape().tasks_per_node, "0")),
    field(' ', "NTPerSocket", "NTASKS_PER_SOCKET", |r| shown(r.job.shape().tasks_per_socket, "N/A")),
    field('C', "NumCPUs", "CPUS", |r| r.job.cpus().to_string()),
    field('D', "NumNodes", "NODES", |r| r.job.node_count().to_string()),
    field(' ', "NumTasks", "TASKS", |r| r.job.tasks().unwrap_or(NO_VALUE).to_string()),
    field(' ', "Origin", "ORIGIN", NO_FEDERATION),
    field(' ', "OriginRaw", "ORIGIN_RAW", NO_FEDERATION),
    field('h', "OverSubscribe Shared", "OVER_SUBSCRIBE", |r| r.job.over_subscribe().to_string()),
    field('P', "Partition", "PARTITION", |r| r.partition.clone()),
    field(' ', "PendingTime", "PENDING_TIME", |r| r.job.pending_seconds().to_string()),
    field(' ', "PreemptTime", "PREEMPT_TIME", |r| r.view.date_or(r.job.preempt_time(), "N/A")),
    field(' ', "Prefer", "PREFER", |r| shown(r.job.prefer(), "(null)"))
        .under(since!("22.05.0", "squeue -O Prefer")),
    field('p', "Priority", "PRIORITY", priority_fraction),
    field('Q', "PriorityLong", "PRIORITY", |r| r.job.priority().to_string()),
    field(' ', "Profile", "PROFILE", |_| "NotSet".into()),
    field('q', "QOS", "QOS", |r| or_null(r.job.qos())),
    field('r', "Reason", "REASON", |r| r.reason()),
    field('R', "ReasonList", "NODELIST(REASON)", nodes_or_reason).node_list(),
    field(' ', "Reboot", "REBOOT", ZERO),
    field('n', "ReqNodes", "REQ_NODES", |r| shown(r.job.shape().nodelist.as_ref(), "")),
    field(' ', "ReqSwitch", "REQ_SWITCH", ZERO),
    field(' ', "Requeue", "REQUEUE", |r| u8::from(r.job.requeue()).to_string()),
    field('v', "Reservation", "RESERVATION", |r| shown(r.job.reservation(), "(null)")),
    field(' ', "ResizeTime", "RESIZE_TIME", NOT_AVAILABLE),
    field(' ', "RestartCnt", "RESTART_COUNT", |r| r.job.restart_count().to_string()),
    field('Y', "SchedNodes", "SCHEDNODES", |r| or_null(r.view.hosts(r.job.scheduled_nodes()))),
    field('z', "SCT", "S:C:T", sockets_cores_threads),
    field(' ', "SegmentSize", "SEGMENT_SIZE", NOT_AVAILABLE)
        .under(since!("25.05.0", "squeue -O SegmentSize")),
    field(' ', "SiblingsActive", "ACTIVE_SIBLINGS", NO_FEDERATION),
    field(' ', "SiblingsActiveRaw", "ACTIVE_SIBLINGS_RAW", NO_FEDERATION),
    field(' ', "SiblingsViable", "VIABLE_SIBLINGS", NO_FEDERATION),
    field(' ', "SiblingsViableRaw", "VIALBLE_SIBLINGS_RAW", NO_FEDERATION),
    field('s', "SLUID", "SLUID", |r| r.job.sluid()).under(since!("25.11.0", "squeue -O SLUID")),
    field('s', "", "", |_| String::new()).under(rules::POWER_FIELDS),
    field('H', "Sockets", "SOCKETS_PER_NODE", |r| shown(r.job.shape().sockets_per_node, "*")),
    field(' ', "SPerBoard", "SOCKETS_PER_BOARD", ZERO),
    field('S', "StartTime", "START_TIME", |r| r.view.date_or(r.job.start_time(), "N/A")),
    field('T', "State", "STATE", |r| r.job.state().name().into()),
    field('t', "StateCompact", "ST", |r| r.job.state().code().into()),
    field(' ', "StdErr", "STDERR", error_file),
    field(' ', "StdIn", "STDIN", |r| file(r, r.job.std_in())),
    field(' ', "StdOut", "STDOUT", output_file),
    field('V', "SubmitTime", "SUBMIT_TIME", |r| r.view.date(r.job.submit_time())),
    field(' ', "system_comment", "SYSTEM_COMMENT", NULL),
    field('J', "Threads", "THREADS_PER_CORE", |r| shown(r.job.shape().threads_per_core, "*")),
    field('L', "TimeLeft", "TIME_LEFT", time_left),
    field('l', "TimeLimit", "TIME_LIMIT", |r| clock_or(r.job.time_limit(), short_clock, "UNLIMITED")),
    field('M', "TimeUsed", "TIME", |r| short_clock(r.job.run_seconds())),
    field(' ', "tres-alloc Tres", "TRES_ALLOC", |r| r.view.tres(&r.job.tres())),
    field(' ', "tres-bind", "TRES_BIND", |r| gres(r, RequestField::TresBind)),
    field(' ', "tres-freq", "TRES_FREQ", NOT_AVAILABLE),
    field(' ', "tres-per-job", "TRES_PER_JOB", |r| gres(r, RequestField::TresPerJob)),
    field('b', "tres-per-node Gres", "TRES_PER_NODE", |r| gres(r, RequestField::TresPerNode)),
    field(' ', "tres-per-socket", "TRES_PER_SOCKET", |r| gres(r, RequestField::TresPerSocket)),
    field(' ', "tres-per-task", "TRES_PER_TASK", |r| gres(r, RequestField::TresPerTask)),
    field('U', "UserId", "UID", |r| r.job.user().uid.to_string()),
    field('u', "UserName", "USER", |r| r.job.user().name.clone()),
    field('w', "WCKey", "WCKEY", |r| shown(r.job.wckey(), "(null)")),
    field('Z', "WorkDir", "WORK_DIR", |r| r.job.work_dir().into()),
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
