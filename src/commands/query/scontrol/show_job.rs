//! `scontrol show job` and `completing`.

use std::cmp::Reverse;

use indexmap::IndexMap;
use itertools::Itertools;
use strum::IntoEnumIterator;

use super::super::Outcome;
use super::super::gres::RequestField;
use super::super::job::{command, exclusive, licenses, licenses_allocated, task_list};
use super::super::node::gres_name;
use super::super::view::{View, clock_or, or_null, shown};
use super::page::{Page, Record};
use crate::base::Errno;
use crate::base::units::full_clock;
use crate::config::Memory;
use crate::records::{JobRef, Scheduler};
use crate::release::rules;
use crate::views::{GresUse, JobInfo, NodeAllocation};

/// What `--mail-type=ALL` stands for.
const ALL_MAIL_TYPES: &str = "INVALID_DEPEND,BEGIN,END,FAIL,REQUEUE,STAGE_OUT";

pub fn jobs(view: &View, name: Option<&str>, page: &mut Page) -> Outcome {
    let Some(text) = name else {
        let mut jobs = view.jobs(|_| true);
        view.sort_as_listed(&mut jobs);
        for job in jobs {
            page.add(record(view, job, None, page));
        }
        return page.finish("Job", None);
    };
    let bad_id = |failure| format!("{failure}: {}", Errno::InvalidJobId);
    let wanted = JobRef::parse(text).ok_or_else(|| bad_id("scontrol_print_job error"))?;
    let mut jobs = view.find_jobs(&wanted);
    if jobs.is_empty() && view.find_jobs(&wanted.id.into()).is_empty() {
        return Err(bad_id("slurm_load_jobs error").into());
    }
    // The record that has the array's own id comes first, and then the newest.
    jobs.sort_by_key(|job| (job.id() != wanted.id, Reverse(job.id())));
    let task = wanted.tasks.and_then(|tasks| tasks.first());
    for job in jobs {
        page.add(record(view, job, task, page));
    }
    page.finish("Job", name)
}

/// `task` is the one that was asked for, which may be among the job's pending tasks.
fn record(view: &View, job: JobInfo, task: Option<u32>, page: &Page) -> Record {
    let mut lines = identity(view, job, task, page);
    lines.extend(times(view, job));
    lines.extend(placement(view, job));
    if page.has_details
        && let Some(nodes) = job.job_resources()
    {
        lines.extend(details(view, &nodes));
    }
    lines.extend(request(view, job));
    lines.extend(files(view, job));
    lines.extend(extras(view, job));
    lines
}

fn identity(view: &View, job: JobInfo, task: Option<u32>, page: &Page) -> Record {
    let user = job.user();
    let mut lines = vec![format!(
        "JobId={} {}JobName={}",
        job.id(),
        array(view, job, task),
        job.name()
    )];
    if page.has_details && view.has(rules::JOB_SHOWS_SLUID) {
        lines.push(format!("SLUID={}", job.sluid()));
    }
    lines.extend([
        format!(
            "UserId={}({}) GroupId={}({}) MCS_label=N/A",
            user.name, user.uid, user.group, user.gid
        ),
        format!(
            "Priority={} Nice={} Account={} QOS={}",
            job.priority(),
            job.nice(),
            or_null(job.account()),
            job.qos()
        ),
        format!(
            "JobState={} Reason={} Dependency={}",
            job.state().name(),
            job.reason().to_string().replace(' ', "_"),
            or_null(job.dependency().to_string())
        ),
        format!(
            "Requeue={} Restarts={} BatchFlag={} Reboot=0 ExitCode={}",
            u8::from(job.requeue()),
            job.restart_count(),
            u8::from(job.is_batch()),
            job.exit_code()
        ),
    ]);
    if page.has_details {
        lines.push(format!("DerivedExitCode={}", job.derived_exit_code()));
    }
    lines
}

/// Empty for a job that is no part of an array.
fn array(view: &View, job: JobInfo, task: Option<u32>) -> String {
    let tasks = match (job.array_task_id().or(task), job.array_pending_tasks()) {
        (Some(index), _) => index.to_string(),
        (None, Some(tasks)) => task_list(view, tasks, job.array_throttle()),
        (None, None) => return String::new(),
    };
    let mut text = format!("ArrayJobId={} ArrayTaskId={tasks} ", job.array_or_job_id());
    if let Some(most) = job.array_throttle() {
        text += &format!("ArrayTaskThrottle={most} ");
    }
    text
}

fn times(view: &View, job: JobInfo) -> Record {
    let date = |time| view.date_or(time, "Unknown");
    let mut lines = vec![
        format!(
            "RunTime={} TimeLimit={} TimeMin={}",
            full_clock(job.run_seconds()),
            clock_or(job.time_limit(), full_clock, "UNLIMITED"),
            shown(job.time_min().map(|span| full_clock(span.as_secs())), "N/A")
        ),
        format!(
            "SubmitTime={} EligibleTime={}",
            view.date(job.submit_time()),
            date(job.eligible_time())
        ),
        format!("AccrueTime={}", date(job.accrue_time())),
        format!(
            "StartTime={} EndTime={} Deadline={}",
            date(job.start_time()),
            date(job.end_time()),
            view.date_or(job.deadline(), "N/A")
        ),
    ];
    if let Some(time) = job.preemptable_time() {
        lines.push(format!(
            "PreemptEligibleTime={} PreemptTime={}",
            view.date(time),
            view.date_or(job.preempt_time(), "None")
        ));
    }
    lines.push(format!(
        "SuspendTime={} SecsPreSuspend={} LastSchedEval={}{}",
        view.date_or(job.suspend_time(), "None"),
        job.pre_suspend_seconds(),
        view.date(job.last_sched_evaluation()),
        view.under(rules::JOB_SHOWS_SCHEDULER, scheduler(view, job))
    ));
    lines
}

fn scheduler(view: &View, job: JobInfo) -> &'static str {
    let is_planned = !job.scheduled_nodes().is_empty();
    match job.scheduler() {
        Some(Scheduler::Backfill) => " Scheduler=Backfill",
        None if is_planned && view.has(rules::PLANNED_JOB_SHOWS_BACKFILL) => {
            " Scheduler=Backfill:*"
        }
        _ => " Scheduler=Main",
    }
}

fn placement(view: &View, job: JobInfo) -> Record {
    let shape = job.shape();
    let count = |count: Option<u32>| shown(count, "*");
    let mut lines = vec![
        format!(
            "Partition={} AllocNode:Sid={}:{}",
            job.partition_list(),
            job.alloc_node(),
            job.alloc_sid()
        ),
        format!(
            "ReqNodeList={} ExcNodeList={}",
            shown(shape.nodelist.as_ref(), "(null)"),
            shown(shape.exclude.as_ref(), "(null)")
        ),
        node_lists(view, job),
    ];
    if let Some(host) = job.batch_host() {
        lines.push(format!("BatchHost={host}"));
    }
    let most_nodes = job.max_nodes().map(|most| format!("-{most}"));
    lines.push(format!(
        "NumNodes={}{} NumCPUs={} NumTasks={} CPUs/Task={} ReqB:S:C:T=0:0:{}:{}",
        job.node_count(),
        most_nodes.unwrap_or_default(),
        job.cpus(),
        shown(job.tasks(), "N/A"),
        job.cpus_per_task(),
        count(shape.cores_per_socket),
        count(shape.threads_per_core)
    ));
    if view.has(rules::JOB_SHOWS_REQUESTED_TRES) {
        let allocated = job.tres_allocated().map(|tres| view.tres(&tres));
        lines.push(format!("ReqTRES={}", view.tres(&job.tres_requested())));
        lines.push(format!("AllocTRES={}", shown(allocated, "(null)")));
    } else {
        lines.push(format!("TRES={}", view.tres(&job.tres())));
    }
    lines.push(format!(
        "Socks/Node={} NtasksPerN:B:S:C={}:0:{}:{} CoreSpec={}",
        count(shape.sockets_per_node),
        shape.tasks_per_node.unwrap_or(0),
        count(shape.tasks_per_socket),
        count(shape.tasks_per_core),
        count(shape.core_spec)
    ));
    lines
}

fn node_lists(view: &View, job: JobInfo) -> String {
    let mut line = format!("NodeList={}", view.hosts(job.nodes()));
    if job.nodes().is_empty() && view.has(rules::EMPTY_NODE_LIST_IS_NULL) {
        line += "(null)";
    }
    if !job.scheduled_nodes().is_empty() {
        line += &format!(" SchedNodeList={}", view.hosts(job.scheduled_nodes()));
    }
    line
}

/// What a job has on each node. Neighbours that have the same share one line.
fn details(view: &View, nodes: &[NodeAllocation]) -> Record {
    let mut totals = IndexMap::<String, u64>::new();
    for used in nodes.iter().flat_map(|node| &node.gres) {
        *totals.entry(gres_name(used.gres)).or_default() += used.count;
    }
    totals.retain(|_, count| *count > 0);
    let gres = totals
        .iter()
        .map(|(name, count)| format!("{name}:{count}"))
        .join(",");
    let mut lines = vec![format!("JOB_GRES={}", or_null(gres))];
    for (held, alike) in &nodes.iter().chunk_by(|node| held_on(node)) {
        let hosts = view.hosts(&alike.map(|own| own.node).collect_vec());
        lines.push(format!("  Nodes={hosts} {held}"));
    }
    lines
}

fn held_on(node: &NodeAllocation) -> String {
    let write = |GresUse {
                     gres,
                     count,
                     indices,
                 }: &GresUse| match indices {
        Some(indices) => format!("{}:{count}(IDX:{indices})", gres_name(gres)),
        None => format!("{}(CNT:{count})", gres_name(gres)),
    };
    let gres = node
        .gres
        .iter()
        .filter(|used| used.count > 0)
        .map(write)
        .join(",");
    format!(
        "CPU_IDs={} Mem={} GRES={gres}",
        node.cpu_ids, node.memory_mb
    )
}

fn request(view: &View, job: JobInfo) -> Record {
    let memory_unit = match job.min_memory() {
        Memory::PerCpu(_) => "CPU",
        Memory::PerGpu(_) if view.has(rules::MEMORY_PER_GPU_NAMED) => "TRES",
        Memory::PerGpu(_) | Memory::PerNode(_) => "Node",
    };
    let mut lines = vec![
        format!(
            "MinCPUsNode={} MinMemory{memory_unit}={} MinTmpDiskNode={}",
            job.min_cpus_per_node(),
            view.size(job.min_memory_mb()),
            view.size(job.shape().tmp_disk_mb)
        ),
        format!(
            "Features={} DelayBoot=00:00:00",
            shown(job.features(), "(null)")
        ),
    ];
    if let Some(features) = job.prefer() {
        lines.push(format!("Prefer={features}"));
    }
    if let Some(name) = job.reservation() {
        lines.push(format!("Reservation={name}"));
    }
    lines.push(format!(
        "OverSubscribe={}{} Contiguous={} Licenses={}{} Network=(null)",
        job.over_subscribe(),
        view.under(
            rules::EXCLUSIVE_SHOWN_APART,
            format!(" Exclusive={}", exclusive(job))
        ),
        u8::from(job.shape().contiguous),
        licenses(job),
        view.under(
            rules::JOB_SHOWS_ALLOCATED_LICENSES,
            format!(" LicensesAlloc={}", licenses_allocated(job))
        )
    ));
    lines
}

fn files(view: &View, job: JobInfo) -> Record {
    let mut lines = vec![format!("Command={}", command(job))];
    if view.has(rules::JOB_SHOWS_SUBMIT_LINE) {
        lines.push(format!("SubmitLine={}", job.submit_line()));
    }
    lines.push(format!("WorkDir={}", job.work_dir()));
    if let Some(comment) = job.comment() {
        let space = view.under(rules::COMMENT_ENDS_IN_SPACE, " ");
        lines.push(format!("Comment={comment}{space}"));
    }
    if job.is_batch() {
        let error = match job.std_err() {
            Some(pattern) => job.expand(&pattern),
            None => view.under(rules::STDERR_SHOWN_AS_STDOUT, job.expand(&job.std_out())),
        };
        lines.push(format!("StdErr={error}"));
        lines.push(format!("StdIn={}", job.expand(&job.std_in())));
        lines.push(format!("StdOut={}", job.expand(&job.std_out())));
    }
    lines
}

fn extras(view: &View, job: JobInfo) -> Record {
    let shape = job.requested_shape();
    let mut lines = Vec::new();
    if view.has(rules::POWER_FIELDS) {
        lines.push("Power=".into());
    }
    let flags = flags(view, job);
    if !flags.is_empty() {
        lines.push(flags);
    }
    for field in RequestField::iter() {
        let request = field.of(shape, view.config.release);
        if !request.is_empty() {
            lines.push(format!("{field}={request}"));
        }
    }
    if let Some(types) = job.mail_type() {
        let types = types.to_uppercase().replace("ALL", ALL_MAIL_TYPES);
        lines.push(format!("MailUser={} MailType={types}", job.mail_user()));
    }
    if let Some(tasks) = shape.tasks_per_gpu {
        lines.push(format!("NtasksPerTRES={tasks}"));
    }
    if view.has(rules::RECORDS_HAVE_BLANK_LINE) {
        lines.push(String::new());
    }
    lines
}

fn flags(view: &View, job: JobInfo) -> String {
    let mut flags = Vec::new();
    if job.requested_shape().enforce_binding {
        flags.push("GresEnforceBind=Yes".to_owned());
    }
    if let Some(kills) = job.kill_on_invalid_dependency() {
        let name = if view.has(rules::KILL_ON_INVALID_MISSPELT) {
            "KillOInInvalidDependent"
        } else {
            "KillOnInvalidDependent"
        };
        flags.push(format!("{name}={}", if kills { "Yes" } else { "No" }));
    }
    if view.has(rules::JOB_FLAGS_HAVE_SPACES) {
        flags.join(" ")
    } else if view.has(rules::JOB_FLAGS_HAVE_COMMAS) {
        flags.join(",")
    } else {
        flags.concat()
    }
}

pub fn completing(view: &View) -> String {
    let mut out = String::new();
    for job in view.jobs(|job| job.is_completing()) {
        out += &format!("JobId={} ", job.id());
        if view.has(rules::COMPLETING_HAS_TIMES) {
            let end = job.completing_since();
            let span = full_clock(view.now.secs_since(end));
            out += &format!("EndTime={} CompletingTime={span} ", view.date(end));
        }
        out += &format!("Nodes(COMPLETING)={} \n", view.hosts(job.nodes()));
    }
    out
}
