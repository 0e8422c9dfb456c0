//! What `sacct` can say of a job or a step.

use itertools::Itertools;

use super::super::job::{clock_or, step_distribution, step_hosts, step_tasks};
use super::super::sacctmgr::{association_id, qos_id};
use super::super::table::Column;
use super::super::tres::{Tres, allocated_tres, step_tres};
use super::super::view::{View, or, shown};
use super::entry::Row;
use crate::base::Exit;
use crate::base::units::full_clock;
use crate::records::{JobState, Reason, Scheduler};
use crate::release::Rule;
use crate::release::rules::*;
use Value::{Blank, Both, Job, Step};

#[derive(Clone, Copy)]
enum Value {
    Both(fn(&Row) -> String),
    /// Blank for steps.
    Job(fn(&Row) -> String),
    /// Blank for jobs.
    Step(fn(&crate::records::Step) -> String),
    /// Usage, which Slurm without `JobAcctGatherType` does not measure either, and what no job here can have.
    Blank,
}

pub struct Field {
    pub name: &'static str,
    width: i32,
    is_number: bool,
    rule: Option<&'static Rule>,
    value: Value,
}

const fn text(name: &'static str, width: i32, value: Value) -> Field {
    Field {
        name,
        width,
        is_number: false,
        rule: None,
        value,
    }
}

const fn number(name: &'static str, width: i32, value: Value) -> Field {
    Field {
        is_number: true,
        ..text(name, width, value)
    }
}

impl Field {
    const fn under(self, rule: &'static Rule) -> Self {
        Self {
            rule: Some(rule),
            ..self
        }
    }

    pub fn column(&self, width: Option<i32>) -> Column {
        Column {
            heading: self.name,
            width: width.unwrap_or(self.width),
            is_number: self.is_number,
        }
    }

    pub fn of(&self, row: &Row) -> String {
        match (self.value, row.step) {
            (Both(value), _) | (Job(value), None) => value(row),
            (Step(value), Some(record)) => value(&record.step),
            _ => String::new(),
        }
    }
}

/// In the order in which an abbreviation is tried.
pub fn known(view: &View) -> impl Iterator<Item = &'static Field> {
    FIELDS
        .iter()
        .filter(|field| field.rule.is_none_or(|rule| view.has(rule)))
}

const STEP_ZERO: Value = Step(|_| "0".into());
const NO_TIME: Value = Both(|_| full_clock(0));

#[rustfmt::skip]
const FIELDS: &[Field] = &[
    text("Account", 10, Both(|r| r.job.terms.account.clone())),
    text("AdminComment", 15, Blank),
    number("AllocCPUS", 10, Both(|r| cpus(r).to_string())),
    text("AllocGRES", 12, Both(|r| gres(allocated(r)))).under(SACCT_GRES_FIELDS),
    text("AllocNodes", 10, Both(|r| allocated(r).amount("node").to_string())),
    text("AllocTRES", 10, Both(|r| allocated(r).by_name().show(r.view))),
    number("AssocID", 7, Both(|r| association_id(r.view, r.job).to_string())),
    text("AveCPU", 10, Blank),
    text("AveCPUFreq", 10, STEP_ZERO),
    text("AveDiskRead", 14, Blank),
    text("AveDiskWrite", 14, Blank),
    text("AvePages", 10, Blank),
    text("AveRSS", 10, Blank),
    text("AveVMSize", 10, Blank),
    text("BlockID", 16, Blank),
    text("Cluster", 10, Both(|r| r.view.config.settings.cluster_name.clone())),
    text("Comment", 14, Job(comment)),
    text("Constraints", 19, Job(|r| shown(r.job.terms.constraint.as_ref(), ""))),
    text("ConsumedEnergy", 14, Both(energy)),
    text("ConsumedEnergyRaw", 17, Both(energy)),
    text("Container", 19, Blank).under(FIELDS_OF_21_08),
    number("CPUTime", 10, Both(|r| full_clock(r.elapsed() * cpus(r)))),
    number("CPUTimeRAW", 10, Both(|r| (r.elapsed() * cpus(r)).to_string())),
    number("DBIndex", -21, Both(|r| (u64::from(r.job.restarts) << 32 | u64::from(r.job.id.0)).to_string())),
    text("DerivedExitCode", 15, Job(|r| r.entry.end.map_or(Exit::SUCCESS, |_| r.job.derived_exit).to_string())),
    number("Elapsed", 10, Both(|r| full_clock(r.elapsed()))),
    number("ElapsedRaw", 10, Both(|r| r.elapsed().to_string())),
    text("Eligible", 19, Both(|r| r.view.date_or(r.step.map(|own| own.start).or(r.entry.eligible()), "Unknown"))),
    text("End", 19, Both(|r| r.view.date_or(r.end, "Unknown"))),
    text("Exclusive", 14, Job(|r| r.entry.it.exclusive().into())).under(FIELDS_OF_26_05),
    text("ExitCode", 8, Both(exit_code)),
    text("Extra", 14, Blank).under(FIELDS_OF_23_02),
    text("FailedNode", 8, Blank).under(FIELDS_OF_23_02),
    text("Flags", 19, Job(flags)),
    number("GID", 6, Job(|r| r.job.spec.user.gid.to_string())),
    text("Group", 9, Job(|r| r.job.spec.user.group.clone())),
    text("JobID", -12, Both(|r| r.id.clone())),
    text("JobIDRaw", -12, Both(|r| r.step.map_or(r.job.id.to_string(), |own| format!("{}.{}", r.job.id, own.step.id)))),
    text("JobName", 10, Both(|r| r.step.map_or(r.job.terms.name.clone(), |own| own.step.name()))),
    text("Layout", 9, Step(|step| step_distribution(step).unwrap_or("Unknown").into())),
    text("Licenses", 10, Job(|r| r.entry.it.licenses())).under(FIELDS_OF_23_02),
    text("MaxDiskRead", 12, Blank),
    text("MaxDiskReadNode", 15, Blank),
    text("MaxDiskReadTask", 15, Blank),
    text("MaxDiskWrite", 12, Blank),
    text("MaxDiskWriteNode", 16, Blank),
    text("MaxDiskWriteTask", 16, Blank),
    text("MaxPages", 8, Blank),
    text("MaxPagesNode", 12, Blank),
    text("MaxPagesTask", 14, Blank),
    text("MaxRSS", 10, Blank),
    text("MaxRSSNode", 10, Blank),
    text("MaxRSSTask", 10, Blank),
    text("MaxVMSize", 10, Blank),
    text("MaxVMSizeNode", 14, Blank),
    text("MaxVMSizeTask", 14, Blank),
    text("McsLabel", 12, Blank),
    text("MinCPU", 10, Blank),
    text("MinCPUNode", 10, Blank),
    text("MinCPUTask", 10, Blank),
    number("NCPUS", 10, Both(|r| cpus(r).to_string())),
    text("NNodes", 8, Both(|r| node_count(r, allocated(r)))),
    text("NodeList", 15, Both(nodes)),
    number("NTasks", 8, Step(|step| step_tasks(step).to_string())),
    text("OriginalSLUID", 14, Both(|r| r.entry.it.sluid())).under(FIELDS_OF_26_05),
    text("OverSubscribe", 14, Job(|r| r.entry.it.over_subscribe().into())).under(FIELDS_OF_26_05),
    text("Partition", 10, Job(|r| r.view.records.partition_names(r.job))),
    number("Planned", 10, Job(|r| full_clock(waited(r)))).under(FIELDS_OF_23_02),
    number("PlannedCPU", 10, Job(|r| full_clock(waited_cpus(r)))).under(FIELDS_OF_23_02),
    number("PlannedCPURAW", 13, Job(|r| waited_cpus(r).to_string())).under(FIELDS_OF_23_02),
    number("Priority", 10, Job(|r| r.job.priority.to_string())),
    text("QOS", 10, Job(|r| or(r.job.terms.qos.clone(), "Unknown"))),
    number("QOSRAW", 6, Job(|r| qos_id(r.view, &r.job.terms.qos).to_string())),
    text("QOSREQ", 10, Job(|r| shown(r.job.spec.options.qos.as_ref(), ""))).under(FIELDS_OF_24_11),
    text("Reason", 22, Job(reason)),
    text("ReqCPUFreq", 10, Both(frequency)),
    text("ReqCPUFreqGov", 13, Both(frequency)),
    text("ReqCPUFreqMax", 13, Both(frequency)),
    text("ReqCPUFreqMin", 13, Both(frequency)),
    number("ReqCPUS", 8, Both(|r| requested(r).amount("cpu").to_string())),
    text("ReqGRES", 12, Both(|r| gres(requested(r)))).under(SACCT_GRES_FIELDS),
    text("ReqMem", 10, Both(requested_memory)),
    text("ReqNodes", 8, Both(|r| node_count(r, Tres::default()))),
    text("ReqTRES", 10, Job(|r| requested(r).by_name().show(r.view))),
    text("Reservation", 20, Job(|r| shown(r.job.terms.reservation.as_ref(), ""))),
    text("ReservationId", 8, Blank),
    number("Reserved", 10, Job(|r| full_clock(waited(r)))).under(SACCT_RESERVED_FIELDS),
    number("ResvCPU", 10, Job(|r| full_clock(waited_cpus(r)))).under(SACCT_RESERVED_FIELDS),
    number("ResvCPURAW", 10, Job(|r| waited_cpus(r).to_string())).under(SACCT_RESERVED_FIELDS),
    text("ReqReservation", 20, Job(|r| shown(r.job.spec.options.reservation.as_ref(), ""))).under(FIELDS_OF_25_05),
    number("Restarts", 8, Job(|r| r.job.restarts.to_string())).under(FIELDS_OF_24_11),
    text("SegmentSize", 11, Blank).under(FIELDS_OF_25_05),
    text("SLUID", 14, Both(|r| r.entry.it.sluid())).under(FIELDS_OF_24_11),
    text("Start", 19, Both(|r| r.view.date_or(r.start, if r.end.is_some() { "None" } else { "Unknown" }))),
    text("State", 10, Both(|r| r.state.clone())),
    text("StdErr", 20, Job(|r| file(r, r.entry.it.error_pattern()))).under(FIELDS_OF_24_05),
    text("StdIn", 20, Job(|r| file(r, Some(r.entry.it.input_pattern())))).under(FIELDS_OF_24_05),
    text("StdOut", 20, Job(|r| file(r, Some(r.entry.it.output_pattern())))).under(FIELDS_OF_24_05),
    text("Submit", 19, Both(|r| r.view.date(r.step.map_or(r.job.submit, |own| own.start)))),
    text("SubmitLine", 20, Both(submit_line)).under(FIELDS_OF_21_08),
    number("Suspended", 10, Both(|r| full_clock(r.suspended))),
    text("SystemComment", 15, Blank),
    text("SystemCPU", 10, NO_TIME),
    text("Timelimit", 10, Both(|r| time_limit(r, full_clock))),
    text("TimelimitRaw", 10, Both(|r| time_limit(r, |seconds| (seconds / 60).to_string()))),
    text("TotalCPU", 10, NO_TIME),
    text("TRESUsageInAve", 14, Blank),
    text("TRESUsageInMax", 14, Blank),
    text("TRESUsageInMaxNode", 18, Blank),
    text("TRESUsageInMaxTask", 18, Blank),
    text("TRESUsageInMin", 14, Blank),
    text("TRESUsageInMinNode", 18, Blank),
    text("TRESUsageInMinTask", 18, Blank),
    text("TRESUsageInTot", 14, Blank),
    text("TRESUsageOutAve", 15, Blank),
    text("TRESUsageOutMax", 15, Blank),
    text("TRESUsageOutMaxNode", 19, Blank),
    text("TRESUsageOutMaxTask", 19, Blank),
    text("TRESUsageOutMin", 15, Blank),
    text("TRESUsageOutMinNode", 19, Blank),
    text("TRESUsageOutMinTask", 19, Blank),
    text("TRESUsageOutTot", 15, Blank),
    number("UID", 6, Job(|r| r.job.spec.user.uid.to_string())),
    text("User", 9, Job(|r| r.job.spec.user.name.clone())),
    text("UserCPU", 10, NO_TIME),
    text("WCKey", 10, Job(|r| shown(r.job.spec.options.wckey.as_ref(), ""))),
    number("WCKeyID", 10, Job(|_| "0".into())),
    text("WorkDir", 20, Job(|r| r.job.spec.cwd.clone())),
];

fn allocated(row: &Row) -> Tres {
    match (row.step, row.entry.run) {
        (Some(record), _) => step_tres(row.view, &record.step),
        (None, run) => run
            .map(|run| allocated_tres(row.view, run))
            .unwrap_or_default(),
    }
}

fn requested(row: &Row) -> Tres {
    row.step
        .map_or_else(|| row.entry.it.requested_tres(), |_| allocated(row))
}

fn cpus(row: &Row) -> u64 {
    let counts_request = row.entry.run.is_none() && !row.view.has(UNSTARTED_JOB_HAS_NO_CPUS);
    if counts_request {
        requested(row)
    } else {
        allocated(row)
    }
    .amount("cpu")
}

/// The nodes of `tres`, or else those that were asked for.
fn node_count(row: &Row, tres: Tres) -> String {
    Some(tres.amount("node"))
        .filter(|count| *count > 0)
        .unwrap_or_else(|| requested(row).amount("node"))
        .to_string()
}

fn nodes(row: &Row) -> String {
    match row.step {
        Some(record) => step_hosts(row.view, &record.step),
        None => shown(
            row.entry.run.map(|run| row.view.hosts(&run.nodes)),
            "None assigned",
        ),
    }
}

fn gres(tres: Tres) -> String {
    tres.0
        .iter()
        .filter_map(|(name, count)| Some(format!("{}:{count}", name.strip_prefix("gres/")?)))
        .join(",")
}

fn requested_memory(row: &Row) -> String {
    match (row.entry.it.min_memory(), row.step) {
        ((size, per_cpu), _) if row.view.has(REQUESTED_MEMORY_PER_UNIT) => {
            row.view.size(size) + if per_cpu { "c" } else { "n" }
        }
        (_, None) => row.view.size(requested(row).amount("mem")),
        _ => String::new(),
    }
}

/// From 21.08, comments are stored only on request.
fn comment(row: &Row) -> String {
    let asks = |(key, value): &(String, String)| {
        key == "AccountingStoreFlags" && value.to_lowercase().contains("job_comment")
    };
    let is_stored =
        !row.view.has(FIELDS_OF_21_08) || row.view.config.settings.written.iter().any(asks);
    shown(row.job.terms.comment.as_ref().filter(|_| is_stored), "")
}

fn exit_code(row: &Row) -> String {
    match row.exit {
        Some(Exit::Code(code @ 128..)) if row.view.has(SACCT_FOLDS_EXIT_CODE) => {
            Exit::Code(code - 128).to_string()
        }
        exit => shown(exit, ""),
    }
}

fn energy(row: &Row) -> String {
    if row.step.is_some() || row.entry.run.is_none() {
        "0".into()
    } else {
        String::new()
    }
}

fn frequency(row: &Row) -> String {
    if row.step.is_some_and(|record| record.step.spec.is_none()) {
        "0"
    } else {
        "Unknown"
    }
    .into()
}

fn flags(row: &Row) -> String {
    let scheduler = row.entry.run.map(|run| match run.scheduler {
        Scheduler::Submit => "SchedSubmit",
        Scheduler::Main => "SchedMain",
        Scheduler::Backfill => "SchedBackfill",
    });
    let received = if row.view.has(START_RECEIVED_MISSPELT) {
        "StartRecieved"
    } else {
        "StartReceived"
    };
    scheduler
        .into_iter()
        .chain(row.view.has(FIELDS_OF_22_05).then_some(received))
        .join(",")
}

/// The database hears only of reasons other than waiting for one's turn.
fn reason(row: &Row) -> String {
    match &row.job.reason {
        Reason::JobHeldUser if row.view.has(FIELDS_OF_23_02) => Reason::None.to_string(),
        Reason::Resources | Reason::Priority => Reason::None.to_string(),
        reason if row.entry.state == JobState::Pending => reason.to_string(),
        _ => Reason::None.to_string(),
    }
}

fn waited(row: &Row) -> u64 {
    let until = row.entry.start.or(row.entry.end).unwrap_or(row.view.now);
    row.entry
        .eligible()
        .map_or(0, |eligible| until.secs_since(eligible))
}

fn waited_cpus(row: &Row) -> u64 {
    waited(row) * u64::from(row.job.demand().min_cpus)
}

/// A job that named no limit, where its partition has no default, gets one only as it starts.
fn time_limit(row: &Row, clock: fn(u64) -> String) -> String {
    if let Some(record) = row.step {
        let own = record
            .step
            .spec
            .as_ref()
            .and_then(|spec| spec.options.time_limit?.finite());
        return shown(
            own.filter(|_| row.view.has(FIELDS_OF_25_05))
                .map(|span| clock(span.as_secs())),
            "",
        );
    }
    if row.entry.run.is_none()
        && row.job.terms.time_limit.is_none()
        && row.entry.it.partition().default_time.is_none()
    {
        return "Partition_Limit".into();
    }
    clock_or(row.job.time_limit, clock, "UNLIMITED")
}

fn file(row: &Row, pattern: Option<String>) -> String {
    let pattern = pattern.filter(|_| row.job.is_batch());
    shown(
        pattern.map(|pattern| {
            if row.expands_patterns {
                row.entry.it.expand(&pattern)
            } else {
                pattern
            }
        }),
        "",
    )
}

fn submit_line(row: &Row) -> String {
    match row.step {
        Some(record) => shown(record.step.spec.as_ref().map(|spec| &spec.submit_line), ""),
        None => row.job.spec.submit_line.clone(),
    }
}
