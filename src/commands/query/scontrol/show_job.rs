//! `scontrol show job` and `completing`.

use itertools::Itertools;

use super::super::job::*;
use super::super::node::gres_name;
use super::super::tres::{allocated_tres, gres_held, gres_requests};
use super::super::view::{View, or_null, shown};
use super::super::{Outcome, Stop};
use super::show::{Page, text};
use crate::base::units::full_clock;
use crate::base::{Bits, NodeId, SlurmError};
use crate::config::Memory;
use crate::placement::job::Share;
use crate::records::{Job, JobRef, Run, Scheduler};
use crate::release::rules::*;

pub type Lines = Vec<Option<String>>;

/// What Slurm prints on standard output when it finds nothing.
pub fn not_found(page: &mut Page, what: &str) -> Outcome {
    page.text += &format!("{what} not found\n");
    Err(Stop::silently(1))
}

pub fn jobs(view: &View, name: Option<&str>, page: &mut Page) -> Outcome {
    let wanted = name.map(|name| {
        JobRef::parse(name).ok_or(format!(
            "scontrol_print_job error: {}",
            SlurmError::BAD_JOB_ID
        ))
    });
    let (wanted, records) = (wanted.transpose()?, view.records);
    let mut jobs = wanted.as_ref().map_or_else(
        || records.jobs.select(|_| true),
        |wanted| records.find(wanted),
    );
    in_list_order(view, &mut jobs);
    match &wanted {
        None if jobs.is_empty() => page.text += "No jobs in the system\n",
        Some(wanted) if jobs.is_empty() && records.find(&wanted.id.into()).is_empty() => {
            return Err(format!("slurm_load_jobs error: {}", SlurmError::BAD_JOB_ID).into());
        }
        Some(_) if jobs.is_empty() => {
            return not_found(page, &format!("Job {}", name.unwrap_or_default()));
        }
        // The record that has the array's own id comes first, and then the newest.
        Some(wanted) => jobs.sort_by_key(|job| (job.id != wanted.id, std::cmp::Reverse(job.id))),
        None => {}
    }
    for job in jobs {
        let it = JobView { view, job };
        let task = wanted
            .as_ref()
            .and_then(|wanted| wanted.tasks.as_ref()?.first())
            .filter(|_| job.is_pending_array());
        let parts = [
            identity(it, task, page),
            times(it),
            placement(it, page),
            request(it),
            files(it),
            extras(it),
        ];
        page.record(parts.into_iter().flatten());
    }
    Ok(())
}

fn identity(it: JobView, task: Option<u32>, page: &Page) -> Lines {
    let JobView { view, job } = it;
    let (user, terms) = (&job.spec.user, &job.terms);
    let all_pending = || {
        it.pending_tasks()
            .map(|tasks| task_list(view, tasks, it.throttle()))
    };
    let array = task
        .or(array_index(job))
        .map(|index| index.to_string())
        .or_else(all_pending)
        .map(|tasks| {
            let throttle = shown(
                it.throttle()
                    .map(|most| format!("ArrayTaskThrottle={most} ")),
                "",
            );
            format!(
                "ArrayJobId={} ArrayTaskId={tasks} {throttle}",
                array_id(job)
            )
        });
    let (reason, dependencies) = (
        job.reason.to_string().replace(' ', "_"),
        or_null(job.dependencies.to_string()),
    );
    let (requeue, batch) = (it.requeue_flag(), u8::from(job.is_batch()));
    vec![
        text!(
            "JobId={} {}JobName={}",
            job.id,
            array.unwrap_or_default(),
            terms.name
        ),
        text!(if page.has_details && view.has(FIELDS_OF_25_11) => "SLUID={}", it.sluid()),
        text!(
            "UserId={}({}) GroupId={}({}) MCS_label=N/A",
            user.name,
            user.uid,
            user.group,
            user.gid
        ),
        text!(
            "Priority={} Nice={} Account={} QOS={}",
            job.priority,
            terms.nice,
            or_null(&terms.account),
            terms.qos
        ),
        text!(
            "JobState={} Reason={reason} Dependency={dependencies}",
            it.state().0
        ),
        text!(
            "Requeue={requeue} Restarts={} BatchFlag={batch} Reboot=0 ExitCode={}",
            job.restarts,
            job.exit
        ),
        text!(if page.has_details => "DerivedExitCode={}", job.derived_exit),
    ]
}

fn times(it: JobView) -> Lines {
    let JobView { view, job } = it;
    let date = |time| view.date_or(time, "Unknown");
    let limit = clock_or(job.time_limit, full_clock, "UNLIMITED");
    let least = shown(
        job.terms.time_min.map(|span| full_clock(span.as_secs())),
        "N/A",
    );
    let scheduler = match it.run().map(|run| run.scheduler) {
        Some(Scheduler::Backfill) => " Scheduler=Backfill",
        None if !job.planned_nodes.is_empty() && view.has(FIELDS_OF_23_02) => {
            " Scheduler=Backfill:*"
        }
        _ => " Scheduler=Main",
    };
    let preemptable = it.preemptable_from();
    vec![
        text!(
            "RunTime={} TimeLimit={limit} TimeMin={least}",
            full_clock(job.elapsed(view.now))
        ),
        text!(
            "SubmitTime={} EligibleTime={}",
            view.date(job.submit),
            date(it.eligible())
        ),
        text!("AccrueTime={}", date(it.accrue_time())),
        text!(
            "StartTime={} EndTime={} Deadline={}",
            date(it.start()),
            date(it.end()),
            view.date_or(job.deadline, "N/A")
        ),
        text!(if preemptable.is_some() => "PreemptEligibleTime={} PreemptTime={}",
            date(preemptable), view.date_or(job.preempt_time, "None")),
        text!(
            "SuspendTime={} SecsPreSuspend={} LastSchedEval={}{}",
            view.date_or(job.suspend_time, "None"),
            job.suspend_time.map_or(0, |time| job.elapsed(time)),
            view.date(job.last_considered),
            view.under(FIELDS_OF_21_08, scheduler)
        ),
    ]
}

fn placement(it: JobView, page: &Page) -> Lines {
    let JobView { view, job } = it;
    let shape = it.shape();
    let list = |names: &Option<String>| shown(names.as_ref(), "(null)");
    let nodes = view.hosts(it.nodes());
    let planned = if job.planned_nodes.is_empty() {
        String::new()
    } else {
        format!(" SchedNodeList={}", view.hosts(&job.planned_nodes))
    };
    let most = shown(it.max_nodes().map(|most| format!("-{most}")), "");
    let (split, count) = (view.has(FIELDS_OF_23_02), |count: Option<u32>| {
        shown(count, "*")
    });
    let mut lines = vec![
        text!(
            "Partition={} AllocNode:Sid={}:{}",
            view.records.partition_names(job),
            job.spec.submit_host,
            job.spec.submit_pid
        ),
        text!(
            "ReqNodeList={} ExcNodeList={}",
            list(&shape.nodelist),
            list(&shape.exclude)
        ),
        text!(
            "NodeList={}{planned}",
            if view.has(FIELDS_OF_22_05) {
                nodes
            } else {
                or_null(nodes)
            }
        ),
        it.batch_host().map(|host| format!("BatchHost={host}")),
        text!(
            "NumNodes={}{most} NumCPUs={} NumTasks={} CPUs/Task={} ReqB:S:C:T=0:0:{}:{}",
            it.node_count(),
            it.cpus(),
            shown(it.tasks(), "N/A"),
            job.demand().cpus_per_task,
            count(shape.cores_per_socket),
            count(shape.threads_per_core)
        ),
        text!(if split => "ReqTRES={}", it.requested_tres().show(view)),
        text!(if split => "AllocTRES={}", shown(it.run().map(|run| allocated_tres(view, run).show(view)), "(null)")),
        text!(if !split => "TRES={}", it.tres().show(view)),
        text!(
            "Socks/Node={} NtasksPerN:B:S:C={}:0:{}:{} CoreSpec={}",
            count(shape.sockets_per_node),
            shape.tasks_per_node.unwrap_or(0),
            count(shape.tasks_per_socket),
            count(shape.tasks_per_core),
            count(shape.core_spec)
        ),
    ];
    lines.extend(
        it.run()
            .filter(|_| page.has_details)
            .into_iter()
            .flat_map(|run| details(view, run)),
    );
    lines
}

/// What a run has on each node. Neighbours that have the same share one line.
fn details(view: &View, run: &Run) -> Lines {
    let shares = || run.nodes.iter().copied().zip(run.shares.iter());
    let kinds = run
        .nodes
        .iter()
        .flat_map(|&node| &view.config.kind(node).gres)
        .unique_by(|gres| gres_name(gres));
    let totals = kinds.filter_map(|gres| {
        let count: u64 = shares()
            .map(|(node, share)| gres_held(view, node, share, &gres.name, gres.model.as_deref()))
            .sum();
        (count > 0).then(|| format!("{}:{count}", gres_name(gres)))
    });
    let mut lines = vec![text!(
        "JOB_GRES={}",
        or_null(totals.collect_vec().join(","))
    )];
    for (held, like) in &shares().chunk_by(|(node, share)| share_text(view, *node, share)) {
        lines.push(text!(
            "  Nodes={} {held}",
            view.hosts(&like.map(|(node, _)| node).collect_vec())
        ));
    }
    lines
}

fn share_text(view: &View, node: NodeId, share: &Share) -> String {
    let kind = view.config.kind(node);
    let cpus: Bits = share
        .held
        .cores
        .iter()
        .flat_map(|core| core * kind.threads..(core + 1) * kind.threads)
        .collect();
    let gres = kind.gres.iter().filter_map(|gres| {
        let count = gres_held(view, node, share, &gres.name, gres.model.as_deref());
        let fits = |&gpu: &u32| gres.model.is_none() || kind.gpus[gpu as usize].model == gres.model;
        (count > 0).then(|| match gres.name.as_str() {
            "gpu" => {
                format!(
                    "{}:{count}(IDX:{})",
                    gres_name(gres),
                    share.held.gpus.iter().filter(fits).collect::<Bits>()
                )
            }
            _ => format!("{}(CNT:{count})", gres_name(gres)),
        })
    });
    format!(
        "CPU_IDs={cpus} Mem={} GRES={}",
        share.held.memory_mb,
        gres.collect_vec().join(",")
    )
}

fn request(it: JobView) -> Lines {
    let JobView { view, job } = it;
    let (memory, per_cpu) = it.min_memory();
    let per_gpu =
        matches!(job.demand().memory, Some(Memory::PerGpu(_))) && view.has(MEMORY_PER_GPU_NAMED);
    vec![
        text!(
            "MinCPUsNode={} MinMemory{}={} MinTmpDiskNode={}",
            job.demand().min_cpus_per_node,
            if per_cpu {
                "CPU"
            } else if per_gpu {
                "TRES"
            } else {
                "Node"
            },
            view.size(memory),
            view.size(it.shape().tmp_disk_mb)
        ),
        text!(
            "Features={} DelayBoot=00:00:00",
            shown(job.terms.constraint.as_ref(), "(null)")
        ),
        job.spec
            .options
            .prefer
            .as_ref()
            .map(|features| format!("Prefer={features}")),
        job.terms
            .reservation
            .as_ref()
            .map(|name| format!("Reservation={name}")),
        text!(
            "OverSubscribe={}{} Contiguous={} Licenses={}{} Network=(null)",
            it.over_subscribe(),
            view.under(FIELDS_OF_26_05, format!(" Exclusive={}", it.exclusive())),
            u8::from(it.shape().contiguous),
            or_null(it.licenses()),
            view.under(
                FIELDS_OF_25_05,
                format!(" LicensesAlloc={}", or_null(it.held_licenses()))
            )
        ),
    ]
}

fn files(it: JobView) -> Lines {
    let JobView { view, job } = it;
    let is_new = view.has(FIELDS_OF_25_05);
    let error = || {
        it.error_pattern()
            .or((!is_new).then(|| it.output_pattern()))
            .map(|pattern| it.expand(&pattern))
    };
    vec![
        text!("Command={}", it.command()),
        text!(if view.has(FIELDS_OF_25_11) => "SubmitLine={}", job.spec.submit_line),
        text!("WorkDir={}", job.spec.cwd),
        job.terms
            .comment
            .as_ref()
            .map(|comment| format!("Comment={comment}{}", if is_new { "" } else { " " })),
        text!(if job.is_batch() => "StdErr={}", error().unwrap_or_default()),
        text!(if job.is_batch() => "StdIn={}", it.expand(&it.input_pattern())),
        text!(if job.is_batch() => "StdOut={}", it.expand(&it.output_pattern())),
    ]
}

fn extras(it: JobView) -> Lines {
    let JobView { view, job } = it;
    let options = &job.spec.options;
    let shape = &job.terms.shape;
    let gres = gres_requests(view, shape)
        .map(|(name, request)| text!(if !request.is_empty() => "{name}={request}"));
    let mail = |kinds: &String| {
        let kinds = kinds
            .to_uppercase()
            .replace("ALL", "INVALID_DEPEND,BEGIN,END,FAIL,REQUEUE,STAGE_OUT");
        format!(
            "MailUser={} MailType={kinds}",
            options.mail_user.as_ref().unwrap_or(&job.spec.user.name)
        )
    };
    let first = [
        text!(if view.has(POWER_FIELDS) => "Power="),
        text!(if shape.enforce_binding => "GresEnforceBind=Yes"),
    ];
    let last = [
        options.mail_type.as_ref().map(mail),
        shape
            .tasks_per_gpu
            .map(|tasks| format!("NtasksPerTRES={tasks}")),
        (!view.has(FIELDS_OF_25_05)).then(String::new),
    ];
    first.into_iter().chain(gres).chain(last).collect()
}

pub fn completing(view: &View) -> String {
    let line = |job: &Job| {
        let end = job.end.unwrap_or(job.submit);
        let (date, span) = (view.date(end), full_clock(view.now.secs_since(end)));
        let times = view.under(
            COMPLETING_HAS_TIMES,
            format!("EndTime={date} CompletingTime={span} "),
        );
        format!(
            "JobId={} {times}Nodes(COMPLETING)={} \n",
            job.id,
            view.hosts(&job.completing)
        )
    };
    view.records
        .jobs
        .select(Job::is_completing)
        .into_iter()
        .map(line)
        .collect()
}
