//! What `sacct` can say of a job or a step.

use itertools::Itertools;

use super::super::job::exclusive;
use super::super::table::Column;
use super::super::view::{clock_or, minutes, or, shown, written};
use super::row::Row;
use crate::base::Exit;
use crate::base::units::full_clock;
use crate::base::{Resource, Tres};
use crate::config::{Config, Memory};
use crate::records::Scheduler;
use crate::release::{Release, Rule, rules, since};
use crate::views::StepInfo;
use Value::{Blank, Both, Job, Step};

#[derive(Clone, Copy)]
enum Value {
    Both(fn(&Row) -> String),
    /// Blank for steps.
    Job(fn(&Row) -> String),
    /// Blank for jobs.
    Step(fn(StepInfo) -> String),
    Blank,
}

/// When a field's text is what Slurm would print.
#[derive(Clone, Copy)]
enum Fidelity {
    Always,
    /// Nothing is measured here, as on a site that has no `JobAcctGatherType`.
    WithoutGathering,
    Never,
}

pub struct Field {
    pub name: &'static str,
    /// Negative for one that is left-aligned.
    width: i32,
    is_number: bool,
    rule: Option<&'static Rule>,
    value: Value,
    fidelity: Fidelity,
}

const fn text(name: &'static str, width: i32, value: Value) -> Field {
    Field {
        name,
        width,
        is_number: false,
        rule: None,
        fidelity: Fidelity::Always,
        value,
    }
}

const fn number(name: &'static str, width: i32, value: Value) -> Field {
    Field {
        is_number: true,
        ..text(name, width, value)
    }
}

const fn usage(name: &'static str, width: i32, value: Value) -> Field {
    Field {
        fidelity: Fidelity::WithoutGathering,
        ..text(name, width, value)
    }
}

impl Field {
    const fn not_emulated(self) -> Self {
        Self {
            fidelity: Fidelity::Never,
            ..self
        }
    }

    pub fn is_emulated(&self, config: &Config) -> bool {
        match self.fidelity {
            Fidelity::Always => true,
            Fidelity::WithoutGathering => written(config, "JobAcctGatherType")
                .is_none_or(|plugin| plugin.is_empty() || plugin.ends_with("none")),
            Fidelity::Never => false,
        }
    }

    /// Only releases that have `rule` know this field.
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
            (Step(value), Some(step)) => value(step),
            _ => String::new(),
        }
    }
}

/// In the order in which an abbreviation is tried.
pub fn known(release: Release) -> impl Iterator<Item = &'static Field> {
    FIELDS
        .iter()
        .filter(move |field| field.rule.is_none_or(|rule| release.has(rule)))
}

pub fn dated_fields() -> impl Iterator<Item = &'static Rule> {
    FIELDS.iter().filter_map(|field| field.rule)
}

const STEP_ZERO: Value = Step(|_| "0".into());
const NO_TIME: Value = Both(|_| full_clock(0));

#[rustfmt::skip]
const FIELDS: &[Field] = &[
    text("Account", 10, Both(|r| r.job.account().into())),
    text("AdminComment", 15, Blank),
    number("AllocCPUS", 10, Both(|r| cpus(r).to_string())),
    text("AllocGRES", 12, Both(|r| gres(r, &allocated(r)))).under(rules::SACCT_GRES_FIELDS),
    text("AllocNodes", 10, Both(|r| allocated(r).amount(&Resource::Node).to_string())),
    text("AllocTRES", 10, Both(|r| r.view.tres_by_name(&allocated(r)))),
    number("AssocID", 7, Both(|r| r.job.association_id().to_string())),
    usage("AveCPU", 10, Blank),
    usage("AveCPUFreq", 10, STEP_ZERO),
    usage("AveDiskRead", 14, Blank),
    usage("AveDiskWrite", 14, Blank),
    usage("AvePages", 10, Blank),
    usage("AveRSS", 10, Blank),
    usage("AveVMSize", 10, Blank),
    text("BlockID", 16, Blank),
    text("Cluster", 10, Both(|r| r.view.config.settings.cluster_name.clone())),
    text("Comment", 14, Job(|r| shown(r.accounted.comment(), ""))),
    text("Constraints", 19, Job(|r| shown(r.job.features(), ""))),
    text("ConsumedEnergy", 14, Both(energy)),
    text("ConsumedEnergyRaw", 17, Both(energy)),
    text("Container", 19, Blank).under(since!("21.08.0", "sacct -o Container")),
    number("CPUTime", 10, Both(|r| full_clock(r.elapsed_seconds() * cpus(r)))),
    number("CPUTimeRAW", 10, Both(|r| (r.elapsed_seconds() * cpus(r)).to_string())),
    number("DBIndex", -21, Both(|r| r.accounted.db_index().to_string())),
    text("DerivedExitCode", 15, Job(|r| r.accounted.derived_exit_code().to_string())),
    number("Elapsed", 10, Both(|r| full_clock(r.elapsed_seconds()))),
    number("ElapsedRaw", 10, Both(|r| r.elapsed_seconds().to_string())),
    text("Eligible", 19, Both(eligible)),
    text("End", 19, Both(|r| r.view.date_or(r.end, "Unknown"))),
    text("Exclusive", 14, Job(|r| exclusive(r.job).into()))
        .under(since!("26.05.0", "sacct -o Exclusive")),
    text("ExitCode", 8, Both(exit_code)),
    text("Extra", 14, Blank).under(since!("23.02.0", "sacct -o Extra")),
    text("FailedNode", 8, Blank).not_emulated().under(since!("23.02.0", "sacct -o FailedNode")),
    text("Flags", 19, Job(flags)),
    number("GID", 6, Job(|r| r.job.user().gid.to_string())),
    text("Group", 9, Job(|r| r.job.user().group.clone())),
    text("JobID", -12, Both(|r| r.id.clone())),
    text("JobIDRaw", -12, Both(raw_id)),
    text("JobName", 10, Both(|r| r.step.map_or(r.job.name().into(), StepInfo::name))),
    text("Layout", 9, Step(|step| shown(step.distribution(), "Unknown"))),
    text("Licenses", 10, Job(|r| shown(r.job.licenses(), "")))
        .under(since!("23.02.0", "sacct -o Licenses")),
    usage("MaxDiskRead", 12, Blank),
    usage("MaxDiskReadNode", 15, Blank),
    usage("MaxDiskReadTask", 15, Blank),
    usage("MaxDiskWrite", 12, Blank),
    usage("MaxDiskWriteNode", 16, Blank),
    usage("MaxDiskWriteTask", 16, Blank),
    usage("MaxPages", 8, Blank),
    usage("MaxPagesNode", 12, Blank),
    usage("MaxPagesTask", 14, Blank),
    usage("MaxRSS", 10, Blank),
    usage("MaxRSSNode", 10, Blank),
    usage("MaxRSSTask", 10, Blank),
    usage("MaxVMSize", 10, Blank),
    usage("MaxVMSizeNode", 14, Blank),
    usage("MaxVMSizeTask", 14, Blank),
    text("McsLabel", 12, Blank),
    usage("MinCPU", 10, Blank),
    usage("MinCPUNode", 10, Blank),
    usage("MinCPUTask", 10, Blank),
    number("NCPUS", 10, Both(|r| cpus(r).to_string())),
    text("NNodes", 8, Both(node_count)),
    text("NodeList", 15, Both(nodes)),
    number("NTasks", 8, Step(|step| step.tasks().to_string())),
    text("OriginalSLUID", 14, Both(|r| r.job.sluid()))
        .under(since!("26.05.0", "sacct -o OriginalSLUID")),
    text("OverSubscribe", 14, Job(|r| r.job.over_subscribe().to_string()))
        .under(since!("26.05.0", "sacct -o OverSubscribe")),
    text("Partition", 10, Job(|r| r.job.partition_list())),
    number("Planned", 10, Job(|r| full_clock(r.accounted.planned_seconds())))
        .under(since!("23.02.0", "sacct -o Planned")),
    number("PlannedCPU", 10, Job(|r| full_clock(planned_cpu_seconds(r))))
        .under(since!("23.02.0", "sacct -o PlannedCPU")),
    number("PlannedCPURAW", 13, Job(|r| planned_cpu_seconds(r).to_string()))
        .under(since!("23.02.0", "sacct -o PlannedCPURAW")),
    number("Priority", 10, Job(|r| r.job.priority().to_string())),
    text("QOS", 10, Job(|r| or(r.job.qos(), "Unknown"))),
    number("QOSRAW", 6, Job(|r| r.job.qos_id().to_string())),
    text("QOSREQ", 10, Job(|r| shown(r.job.requested_qos(), "")))
        .under(since!("24.11.0", "sacct -o QOSREQ")),
    text("Reason", 22, Job(|r| r.accounted.reason().to_string())),
    text("ReqCPUFreq", 10, Both(frequency)),
    text("ReqCPUFreqGov", 13, Both(frequency)),
    text("ReqCPUFreqMax", 13, Both(frequency)),
    text("ReqCPUFreqMin", 13, Both(frequency)),
    number("ReqCPUS", 8, Both(|r| requested(r).amount(&Resource::Cpu).to_string())),
    text("ReqGRES", 12, Both(|r| gres(r, &requested(r)))).under(rules::SACCT_GRES_FIELDS),
    text("ReqMem", 10, Both(requested_memory)),
    text("ReqNodes", 8, Both(|r| requested(r).amount(&Resource::Node).to_string())),
    text("ReqTRES", 10, Job(|r| r.view.tres_by_name(&requested(r)))),
    text("Reservation", 20, Job(|r| shown(r.job.reservation(), ""))),
    text("ReservationId", 8, Blank).not_emulated(),
    number("Reserved", 10, Job(|r| full_clock(r.accounted.planned_seconds())))
        .under(rules::SACCT_RESERVED_FIELDS),
    number("ResvCPU", 10, Job(|r| full_clock(planned_cpu_seconds(r))))
        .under(rules::SACCT_RESERVED_FIELDS),
    number("ResvCPURAW", 10, Job(|r| planned_cpu_seconds(r).to_string()))
        .under(rules::SACCT_RESERVED_FIELDS),
    text("ReqReservation", 20, Job(|r| shown(r.job.requested_reservation(), "")))
        .under(since!("25.05.0", "sacct -o ReqReservation")),
    number("Restarts", 8, Job(|r| r.job.restart_count().to_string()))
        .under(since!("24.11.0", "sacct -o Restarts")),
    text("SegmentSize", 11, Blank).under(since!("25.05.0", "sacct -o SegmentSize")),
    text("SLUID", 14, Both(|r| r.job.sluid())).under(since!("24.11.0", "sacct -o SLUID")),
    text("Start", 19, Both(start)),
    text("State", 10, Both(state)),
    text("StdErr", 20, Job(|r| file(r, r.job.std_err())))
        .under(since!("24.05.0", "sacct -o StdErr")),
    text("StdIn", 20, Job(|r| file(r, Some(r.job.std_in()))))
        .under(since!("24.05.0", "sacct -o StdIn")),
    text("StdOut", 20, Job(|r| file(r, Some(r.job.std_out()))))
        .under(since!("24.05.0", "sacct -o StdOut")),
    text("Submit", 19, Both(submit)),
    text("SubmitLine", 20, Both(submit_line)).under(since!("21.08.0", "sacct -o SubmitLine")),
    number("Suspended", 10, Both(|r| full_clock(r.suspended_seconds))),
    text("SystemComment", 15, Blank),
    usage("SystemCPU", 10, NO_TIME),
    text("Timelimit", 10, Both(|r| time_limit(r, full_clock))),
    text("TimelimitRaw", 10, Both(|r| time_limit(r, minutes))),
    usage("TotalCPU", 10, NO_TIME),
    usage("TRESUsageInAve", 14, Blank),
    usage("TRESUsageInMax", 14, Blank),
    usage("TRESUsageInMaxNode", 18, Blank),
    usage("TRESUsageInMaxTask", 18, Blank),
    usage("TRESUsageInMin", 14, Blank),
    usage("TRESUsageInMinNode", 18, Blank),
    usage("TRESUsageInMinTask", 18, Blank),
    usage("TRESUsageInTot", 14, Blank),
    usage("TRESUsageOutAve", 15, Blank),
    usage("TRESUsageOutMax", 15, Blank),
    usage("TRESUsageOutMaxNode", 19, Blank),
    usage("TRESUsageOutMaxTask", 19, Blank),
    usage("TRESUsageOutMin", 15, Blank),
    usage("TRESUsageOutMinNode", 19, Blank),
    usage("TRESUsageOutMinTask", 19, Blank),
    usage("TRESUsageOutTot", 15, Blank),
    number("UID", 6, Job(|r| r.job.user().uid.to_string())),
    text("User", 9, Job(|r| r.job.user().name.clone())),
    usage("UserCPU", 10, NO_TIME),
    text("WCKey", 10, Job(|r| shown(r.job.wckey(), ""))),
    number("WCKeyID", 10, Job(|_| "0".into())),
    text("WorkDir", 20, Job(|r| r.job.work_dir().into())),
];

fn raw_id(row: &Row) -> String {
    match row.step {
        Some(step) => format!("{}.{}", row.job.id(), step.id()),
        None => row.job.id().to_string(),
    }
}

fn state(row: &Row) -> String {
    match row.cancelled_by {
        Some(uid) => format!("{} by {uid}", row.state.name()),
        None => row.state.name().into(),
    }
}

fn submit(row: &Row) -> String {
    row.view
        .date(row.step.map_or(row.job.submit_time(), StepInfo::start_time))
}

fn eligible(row: &Row) -> String {
    let time = row
        .step
        .map(StepInfo::start_time)
        .or(row.job.eligible_time());
    row.view.date_or(time, "Unknown")
}

fn start(row: &Row) -> String {
    let otherwise = if row.end.is_some() { "None" } else { "Unknown" };
    row.view.date_or(row.start, otherwise)
}

fn allocated(row: &Row) -> Tres {
    match row.step {
        Some(step) => step.tres(),
        None => row.accounted.tres_allocated(),
    }
}

/// The database has no request of a step but what it got.
fn requested(row: &Row) -> Tres {
    match row.step {
        Some(step) => step.tres(),
        None => row.job.tres_requested(),
    }
}

fn cpus(row: &Row) -> u64 {
    if row.accounted.has_run() || row.view.has(rules::UNSTARTED_JOB_HAS_NO_CPUS) {
        allocated(row).amount(&Resource::Cpu)
    } else {
        requested(row).amount(&Resource::Cpu)
    }
}

fn node_count(row: &Row) -> String {
    let tres = if row.accounted.has_run() {
        allocated(row)
    } else {
        requested(row)
    };
    tres.amount(&Resource::Node).to_string()
}

fn nodes(row: &Row) -> String {
    match row.step {
        Some(step) => row.view.hosts(&step.nodes()),
        None => or(row.view.hosts(row.accounted.nodes()), "None assigned"),
    }
}

/// Every GRES that is accounted, even at 0, unless the job has had no allocation.
fn gres(row: &Row, tres: &Tres) -> String {
    if tres.is_empty() {
        return String::new();
    }
    let accounted = row.view.config.settings.accounted_tres.iter();
    let mut items = accounted.filter_map(|name| {
        let gres = name.strip_prefix("gres/")?;
        Some(format!(
            "{gres}:{}",
            tres.amount(&Resource::gres(gres, None))
        ))
    });
    items.join(",")
}

fn requested_memory(row: &Row) -> String {
    if row.view.has(rules::REQUESTED_MEMORY_PER_UNIT) {
        let unit = if matches!(row.job.min_memory(), Memory::PerCpu(_)) {
            "c"
        } else {
            "n"
        };
        row.view.size(row.job.min_memory_mb()) + unit
    } else if row.step.is_none() {
        row.view.size(requested(row).amount(&Resource::Memory))
    } else {
        String::new()
    }
}

fn exit_code(row: &Row) -> String {
    match row.exit {
        Some(Exit::Code(code @ 128..)) if row.view.has(rules::SACCT_FOLDS_EXIT_CODE) => {
            Exit::Code(code - 128).to_string()
        }
        exit => shown(exit, ""),
    }
}

fn energy(row: &Row) -> String {
    if row.step.is_some() || !row.accounted.has_run() {
        "0".into()
    } else {
        String::new()
    }
}

fn frequency(row: &Row) -> String {
    match row.step {
        Some(step) if !step.is_from_srun() => "0".into(),
        _ => "Unknown".into(),
    }
}

fn flags(row: &Row) -> String {
    let mut flags = Vec::new();
    match row.accounted.scheduler() {
        Some(Scheduler::Submit) => flags.push("SchedSubmit"),
        Some(Scheduler::Main) => flags.push("SchedMain"),
        Some(Scheduler::Backfill) => flags.push("SchedBackfill"),
        None => {}
    }
    if row.view.has(rules::START_RECEIVED_MISSPELT) {
        flags.push("StartRecieved");
    } else if row.view.has(rules::START_RECEIVED_FLAG) {
        flags.push("StartReceived");
    }
    flags.join(",")
}

fn planned_cpu_seconds(row: &Row) -> u64 {
    row.accounted.planned_seconds() * u64::from(row.job.requested_cpus())
}

fn time_limit(row: &Row, clock: fn(u64) -> String) -> String {
    if let Some(step) = row.step {
        return row.view.under(
            rules::SACCT_SHOWS_STEP_TIME_LIMIT,
            clock_or(step.time_limit(), clock, ""),
        );
    }
    match row.accounted.time_limit() {
        Some(limit) => clock_or(limit, clock, "UNLIMITED"),
        None => "Partition_Limit".into(),
    }
}

fn file(row: &Row, pattern: Option<String>) -> String {
    match pattern {
        Some(pattern) if row.job.is_batch() => row.view.file(row.job, pattern),
        _ => String::new(),
    }
}

fn submit_line(row: &Row) -> String {
    match row.step {
        Some(step) => shown(step.submit_line(), ""),
        None => row.job.submit_line().into(),
    }
}
