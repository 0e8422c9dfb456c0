//! What `squeue` can say of a job.

use super::super::format::{Catalogue, Field};
use super::super::job::{NO_VALUE, array_id, clock_or};
use super::super::tres::gres_requests;
use super::super::view::{or, or_null, shown};
use super::Row;
use crate::base::Exit;
use crate::base::units::short_clock;
use crate::records::JobState;
use crate::release::rules::*;
use crate::release::since;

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

pub const CATALOGUE: Catalogue<Value> = Catalogue {
    bad_letter: "squeue: error: Invalid job format specification: ",
    bad_name: "squeue: error: Invalid job format specification: ",
    fields: FIELDS,
};

#[rustfmt::skip]
const FIELDS: &[Field<Value>] = &[
    field('a', "Account", "ACCOUNT", |r| or_null(&r.job.terms.account)),
    field(' ', "AccrueTime", "ACCRUE_TIME", |r| r.view.date_or(r.it.accrue_time(), "N/A")),
    field(' ', "admin_comment", "ADMIN_COMMENT", NULL),
    field(' ', "AllocNodes", "ALLOC_NODES", |r| r.job.spec.submit_host.clone()),
    field(' ', "AllocSID", "ALLOC_SID", |r| r.job.spec.submit_pid.to_string()),
    field('F', "ArrayJobId", "ARRAY_JOB_ID", |r| array_id(r.job).to_string()),
    field('K', "ArrayTaskId", "ARRAY_TASK_ID", |r| r.task_list().unwrap_or_else(|| shown(r.index, "N/A"))),
    field(' ', "AssocId", "ASSOC_ID", |r| super::super::sacctmgr::association_id(r.view, r.job).to_string()),
    field(' ', "BatchFlag", "BATCH_FLAG", |r| u8::from(r.job.is_batch()).to_string()),
    field('B', "BatchHost", "EXEC_HOST", |r| if r.job.is_batch() { shown(r.it.batch_host(), "n/a") } else { r.job.spec.submit_host.clone() }),
    field(' ', "BoardsPerNode", "BOARDS_PER_NODE", ZERO),
    field(' ', "BurstBuffer", "BURST_BUFFER", NULL),
    field(' ', "BurstBufferState", "BURST_BUFFER_STATE", NULL),
    field(' ', "Cluster", "CLUSTER", |r| r.view.config.settings.cluster_name.clone()),
    field(' ', "ClusterFeature", "CLUSTER_FEATURES", NULL),
    field('o', "Command", "COMMAND", |r| r.it.command()),
    field('k', "Comment", "COMMENT", |r| shown(r.job.terms.comment.as_ref(), "(null)")),
    field(' ', "Container", "CONTAINER", NULL).under(since!("21.08.0", "squeue -O Container")),
    field(' ', "ContainerId", "CONTAINERID", NULL).under(since!("23.02.0", "squeue -O ContainerId")),
    field(' ', "ContainerType", "CONTAINERTYPE", NULL).under(since!("26.05.0", "squeue -O ContainerType")),
    field('O', "Contiguous", "CONTIGUOUS", |r| u8::from(r.it.shape().contiguous).to_string()),
    field('I', "Cores", "CORES_PER_SOCKET", |r| shown(r.it.shape().cores_per_socket, "*")),
    field('X', "CoreSpec", "CORE_SPEC", |r| shown(r.it.shape().core_spec, "N/A")),
    field(' ', "cpus-per-task CPUsPerTask", "CPUS_PER_TASK", |r| r.job.demand().cpus_per_task.to_string()),
    field(' ', "cpus-per-tres", "CPUS_PER_TRES", |r| gres(r, "CpusPerTres")),
    field(' ', "CronJob", "CRON_JOB", |_| "No".into()).under(since!("25.05.0", "squeue -O CronJob")),
    field(' ', "Deadline", "DEADLINE", |r| r.view.date_or(r.job.deadline, "N/A")),
    field(' ', "DelayBoot", "DELAY_BOOT", |_| "0:00".into()),
    field('E', "Dependency", "DEPENDENCY", |r| or_null(r.job.dependencies.to_string())),
    field(' ', "DerivedEC", "DERIVED_EC", |r| exit_code(r, r.job.derived_exit)),
    field(' ', "EligibleTime", "ELIGIBLE_TIME", |r| r.view.date_or(r.it.eligible(), "N/A")),
    field('e', "EndTime", "END_TIME", |r| r.view.date_or(r.it.end(), if r.it.is_endless() { "NONE" } else { "N/A" })),
    field(' ', "Exclusive", "EXCLUSIVE", |r| r.it.exclusive().into()).under(since!("26.05.0", "squeue -O Exclusive")),
    field(' ', "ExcNodes", "EXC_NODES", |r| shown(r.it.shape().exclude.as_ref(), "")).under(since!("23.02.0", "squeue -O ExcNodes")),
    field('x', "", "EXC_NODES", |r| shown(r.it.shape().exclude.as_ref(), "")),
    field(' ', "exit_code", "EXIT_CODE", |r| exit_code(r, r.job.exit)),
    field('f', "Feature", "FEATURES", |r| shown(r.job.terms.constraint.as_ref(), "(null)")),
    field('G', "GroupId", "GROUP", |r| r.job.spec.user.gid.to_string()),
    field('g', "GroupName", "GROUP", |r| r.job.spec.user.group.clone()),
    field(' ', "HetJobId PackJobId", "HET_JOB_ID", NOT_AVAILABLE),
    field(' ', "HetJobIdSet PackJobIdSet", "HET_JOB_ID_SET", NOT_AVAILABLE),
    field(' ', "HetJobOffset PackJobOffset", "HET_JOB_OFFSET", NOT_AVAILABLE),
    field('i', "JobArrayId", "JOBID", id),
    field('A', "JobId", "JOBID", |r| r.job.id.to_string()),
    field(' ', "LastSchedEval", "LAST_SCHED_EVAL", |r| r.view.date(r.job.last_considered)),
    field('W', "Licenses", "LICENSES", |r| or_null(r.it.licenses())),
    field(' ', "LicensesAlloc", "LICENSES_ALLOC", |r| or_null(r.it.held_licenses())).under(since!("25.05.0", "squeue -O LicensesAlloc")),
    field(' ', "MaxCPUs", "MAX_CPUS", |r| r.it.cpus().to_string()),
    field(' ', "MaxNodes", "MAX_NODES", |r| r.it.max_nodes().unwrap_or(r.it.node_count()).to_string()),
    field(' ', "MCSLabel", "MCSLABEL", NULL),
    field(' ', "mem-per-tres", "MEM_PER_TRES", |r| gres(r, "MemPerTres")),
    field('c', "MinCPUs", "MIN_CPUS", |r| r.job.demand().min_cpus_per_node.to_string()),
    field('m', "MinMemory", "MIN_MEMORY", |r| r.view.size(r.it.min_memory().0)),
    field(' ', "MinTime", "TIME_MIN", |r| short_clock(r.job.terms.time_min.unwrap_or_default().as_secs())),
    field('d', "MinTmpDisk", "MIN_TMP_DISK", |r| r.view.size(r.it.shape().tmp_disk_mb)),
    field('j', "Name", "NAME", |r| r.job.terms.name.clone()),
    field(' ', "Network", "NETWORK", NULL),
    field('y', "Nice", "NICE", |r| r.job.terms.nice.to_string()),
    field('N', "NodeList", "NODELIST", |r| r.view.hosts(r.it.nodes())),
    field(' ', "NTPerBoard", "NTASKS_PER_BOARD", ZERO),
    field(' ', "NTPerCore", "NTASKS_PER_CORE", |r| shown(r.it.shape().tasks_per_core, "N/A")),
    field(' ', "NTPerNode", "NTASKS_PER_NODE", |r| shown(r.it.shape().tasks_per_node, "0")),
    field(' ', "NTPerSocket", "NTASKS_PER_SOCKET", |r| shown(r.it.shape().tasks_per_socket, "N/A")),
    field('C', "NumCPUs", "CPUS", |r| r.it.cpus().to_string()),
    field('D', "NumNodes", "NODES", |r| r.it.node_count().to_string()),
    field(' ', "NumTasks", "TASKS", |r| r.it.tasks().unwrap_or(NO_VALUE).to_string()),
    field(' ', "Origin", "ORIGIN", NO_FEDERATION),
    field(' ', "OriginRaw", "ORIGIN_RAW", NO_FEDERATION),
    field('h', "OverSubscribe Shared", "OVER_SUBSCRIBE", |r| r.it.over_subscribe().into()),
    field('P', "Partition", "PARTITION", |r| r.partition.clone()),
    field(' ', "PendingTime", "PENDING_TIME", pending_time),
    field(' ', "PreemptTime", "PREEMPT_TIME", |r| r.view.date_or(r.job.preempt_time, "N/A")),
    field(' ', "Prefer", "PREFER", |r| shown(r.job.spec.options.prefer.as_ref(), "(null)")).under(since!("22.05.0", "squeue -O Prefer")),
    field('p', "Priority", "PRIORITY", priority_fraction),
    field('Q', "PriorityLong", "PRIORITY", |r| r.job.priority.to_string()),
    field(' ', "Profile", "PROFILE", |_| "NotSet".into()),
    field('q', "QOS", "QOS", |r| or_null(&r.job.terms.qos)),
    field('r', "Reason", "REASON", |r| r.reason()),
    field('R', "ReasonList", "NODELIST(REASON)", nodes_or_reason),
    field(' ', "Reboot", "REBOOT", ZERO),
    field('n', "ReqNodes", "REQ_NODES", |r| shown(r.it.shape().nodelist.as_ref(), "")),
    field(' ', "ReqSwitch", "REQ_SWITCH", ZERO),
    field(' ', "Requeue", "REQUEUE", |r| r.it.requeue_flag().to_string()),
    field('v', "Reservation", "RESERVATION", |r| shown(r.job.terms.reservation.as_ref(), "(null)")),
    field(' ', "ResizeTime", "RESIZE_TIME", NOT_AVAILABLE),
    field(' ', "RestartCnt", "RESTART_COUNT", |r| r.job.restarts.to_string()),
    field('Y', "SchedNodes", "SCHEDNODES", |r| or_null(r.view.hosts(&r.job.planned_nodes))),
    field('z', "SCT", "S:C:T", |r| r.it.sockets_cores_threads()),
    field(' ', "SegmentSize", "SEGMENT_SIZE", NOT_AVAILABLE).under(since!("25.05.0", "squeue -O SegmentSize")),
    field(' ', "SiblingsActive", "ACTIVE_SIBLINGS", NO_FEDERATION),
    field(' ', "SiblingsActiveRaw", "ACTIVE_SIBLINGS_RAW", NO_FEDERATION),
    field(' ', "SiblingsViable", "VIABLE_SIBLINGS", NO_FEDERATION),
    field(' ', "SiblingsViableRaw", "VIALBLE_SIBLINGS_RAW", NO_FEDERATION),
    field('s', "SLUID", "SLUID", |r| r.it.sluid()).under(since!("25.11.0", "squeue -O SLUID")),
    field('s', "", "", |_| String::new()).under(POWER_FIELDS),
    field('H', "Sockets", "SOCKETS_PER_NODE", |r| shown(r.it.shape().sockets_per_node, "*")),
    field(' ', "SPerBoard", "SOCKETS_PER_BOARD", ZERO),
    field('S', "StartTime", "START_TIME", |r| r.view.date_or(r.it.start(), "N/A")),
    field('T', "State", "STATE", |r| r.it.state().0.into()),
    field('t', "StateCompact", "ST", |r| r.it.state().1.into()),
    field(' ', "StdErr", "STDERR", error_file),
    field(' ', "StdIn", "STDIN", |r| file(r, r.it.input_pattern())),
    field(' ', "StdOut", "STDOUT", output_file),
    field('V', "SubmitTime", "SUBMIT_TIME", |r| r.view.date(r.job.submit)),
    field(' ', "system_comment", "SYSTEM_COMMENT", NULL),
    field('J', "Threads", "THREADS_PER_CORE", |r| shown(r.it.shape().threads_per_core, "*")),
    field('L', "TimeLeft", "TIME_LEFT", time_left),
    field('l', "TimeLimit", "TIME_LIMIT", |r| clock_or(r.job.time_limit, short_clock, "UNLIMITED")),
    field('M', "TimeUsed", "TIME", |r| short_clock(r.job.elapsed(r.view.now))),
    field(' ', "tres-alloc Tres", "TRES_ALLOC", |r| r.it.tres().show(r.view)),
    field(' ', "tres-bind", "TRES_BIND", |r| gres(r, "TresBind")),
    field(' ', "tres-freq", "TRES_FREQ", NOT_AVAILABLE),
    field(' ', "tres-per-job", "TRES_PER_JOB", |r| gres(r, "TresPerJob")),
    field('b', "tres-per-node Gres", "TRES_PER_NODE", |r| gres(r, "TresPerNode")),
    field(' ', "tres-per-socket", "TRES_PER_SOCKET", |r| gres(r, "TresPerSocket")),
    field(' ', "tres-per-task", "TRES_PER_TASK", |r| gres(r, "TresPerTask")),
    field('U', "UserId", "UID", |r| r.job.spec.user.uid.to_string()),
    field('u', "UserName", "USER", |r| r.job.spec.user.name.clone()),
    field('w', "WCKey", "WCKEY", |r| shown(r.job.spec.options.wckey.as_ref(), "(null)")),
    field('Z', "WorkDir", "WORK_DIR", |r| r.job.spec.cwd.clone()),
];

/// Slurm has room for 31 characters here, unless `SLURM_BITSTR_LEN` is set.
fn id(row: &Row) -> String {
    let mut id = match (row.task_list(), row.index) {
        (Some(tasks), _) => format!("{}_[{tasks}]", array_id(row.job)),
        (None, Some(index)) => format!("{}_{index}", array_id(row.job)),
        (None, None) => row.job.id.to_string(),
    };
    if row.view.cx.var("SLURM_BITSTR_LEN").is_none() {
        id.truncate(31);
    }
    id
}

fn gres(row: &Row, name: &str) -> String {
    or(
        gres_requests(row.view, &row.job.terms.shape)
            .into_iter()
            .find(|(own, _)| *own == name)
            .unwrap_or_default()
            .1,
        "N/A",
    )
}

fn exit_code(row: &Row, exit: Exit) -> String {
    if row.view.has(EXIT_CODE_AS_PAIR) {
        exit.to_string()
    } else {
        exit.wait_status().to_string()
    }
}

fn pending_time(row: &Row) -> String {
    let until = row
        .it
        .start()
        .filter(|_| row.job.state != JobState::Pending)
        .unwrap_or(row.view.now);
    until.secs_since(row.job.submit).to_string()
}

fn priority_fraction(row: &Row) -> String {
    format!("{:.14}", f64::from(row.job.priority) / f64::from(u32::MAX))
}

fn nodes_or_reason(row: &Row) -> String {
    use JobState::{Deadline, Failed, OutOfMemory, Pending, Timeout};
    match row.job.state {
        Pending | Failed | Timeout | OutOfMemory | Deadline if !row.job.is_completing() => {
            format!("({})", row.reason())
        }
        _ => row.view.hosts(row.it.nodes()),
    }
}

fn time_left(row: &Row) -> String {
    let left = |limit: u64| {
        shown(
            limit
                .checked_sub(row.job.elapsed(row.view.now))
                .map(short_clock),
            "INVALID",
        )
    };
    shown(
        row.job
            .time_limit
            .finite()
            .map(|limit| left(limit.as_secs())),
        "UNLIMITED",
    )
}

fn file(row: &Row, pattern: String) -> String {
    match () {
        () if !row.job.is_batch() => "N/A".into(),
        () if row.expands_patterns => row.it.expand(&pattern),
        () => pattern,
    }
}

fn output_file(row: &Row) -> String {
    if row.job.spec.options.output.is_none() && !row.view.has(FIELDS_OF_24_05) {
        return file(row, row.it.expand("slurm-%j.out"));
    }
    file(row, row.it.output_pattern())
}

fn error_file(row: &Row) -> String {
    match row.it.error_pattern() {
        Some(pattern) => file(row, pattern),
        None if row.view.has(FIELDS_OF_24_05) => "(null)".into(),
        None => output_file(row),
    }
}
