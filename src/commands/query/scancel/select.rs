//! Which jobs and steps `scancel` acts on.

use itertools::Itertools;

use super::super::Outcome;
use super::super::job::task_id;
use super::super::node_filter::NodeFilter;
use super::super::options::Args;
use super::super::view::View;
use super::options::Opt;
use crate::base::{Errno, StepId};
use crate::records::JobRef;
use crate::views::{JobInfo, ShownState};

/// Each option that selects jobs, with its name in messages.
const FILTERS: [(Opt, &str); 9] = [
    (Opt::Account, "account"),
    (Opt::Name, "job_name"),
    (Opt::NodeList, "nodelist"),
    (Opt::Partition, "partition"),
    (Opt::Qos, "qos"),
    (Opt::Reservation, "reservation"),
    (Opt::State, "state"),
    (Opt::User, "user_name"),
    (Opt::Wckey, "wckey"),
];

pub struct Target {
    /// The job's name in messages.
    pub name: String,
    pub job: JobRef,
    /// The id means one record, even if it is also an array's.
    pub is_raw_id: bool,
    pub step: Option<StepId>,
}

pub struct Selection {
    pub targets: Vec<Target>,
    /// A job that was named does not exist, or has ended.
    pub has_unknown: bool,
}

impl Target {
    pub fn read(args: &Args<Opt>, word: &str) -> Outcome<Self> {
        let invalid = || args.error(format!("Invalid job id {word}"));
        let (name, step) = match word.split_once('.') {
            Some((name, step)) => (name, Some(step.parse().map_err(|_| invalid())?)),
            None => (word, None),
        };
        Ok(Self {
            name: name.into(),
            job: JobRef::parse(name)
                .filter(|job| job.id.0 > 0)
                .ok_or_else(invalid)?,
            is_raw_id: false,
            step: step.map(StepId::Numbered),
        })
    }

    fn of_job(job: JobInfo) -> Self {
        Self {
            name: task_id(job),
            job: job.id().into(),
            is_raw_id: true,
            step: None,
        }
    }

    /// The part of it that lies in one of the records that it names.
    fn within(&self, job: JobInfo) -> Self {
        let mut part = Self::of_job(job);
        part.step = self.step;
        if job.array_pending_tasks().is_some() {
            part.job.tasks = self.job.tasks.clone();
        }
        part
    }

    fn describe(&self) -> String {
        match self.step {
            Some(step) => format!("step id {}.{step}", self.name),
            None => format!("id {}", self.name),
        }
    }
}

pub fn has_filters(args: &Args<Opt>) -> bool {
    FILTERS.iter().any(|(option, _)| args.has(*option))
}

pub fn check_state(args: &Args<Opt>) -> Outcome {
    match args.value(Opt::State) {
        Some(state) if ShownState::parse(state).is_none() => Err(format!(
            "Invalid job state specified: {state}\nValid job states are PENDING, RUNNING, and SUSPENDED"
        )
        .into()),
        _ => Ok(()),
    }
}

/// The records of the `named` jobs, or of all, that pass the filters.
pub fn narrow(view: &View, args: &Args<Opt>, named: Vec<Target>) -> Outcome<Selection> {
    if let Some(user) = args.value(Opt::User)
        && !view.knows_user(user)
    {
        return Err(args.error(format!("Invalid user name: {user}")));
    }
    let nodes = NodeFilter::of_list(view.config, args.value(Opt::NodeList));
    let is_alive = |job: JobInfo| !job.base_state().has_ended();
    let passes = |job: JobInfo| passes_filters(args, job) && nodes.admits(job.nodes());
    let mut chosen = Vec::new();
    let mut has_unknown = false;
    if named.is_empty() {
        for job in view.jobs(|job| is_alive(job) && passes(job)) {
            chosen.push((job, Target::of_job(job)));
        }
    }
    for target in named {
        let mut jobs = view.find_jobs(&target.job);
        jobs.retain(|&job| is_alive(job));
        if jobs.is_empty() {
            has_unknown = true;
            complain(
                args,
                &format!(
                    "Kill job error on job {}: {}",
                    target.describe(),
                    Errno::InvalidJobId
                ),
            );
        }
        for job in jobs.into_iter().filter(|&job| passes(job)) {
            chosen.push((job, target.within(job)));
        }
    }
    if chosen.is_empty() && args.has(Opt::Verbose) && has_filters(args) {
        let filters: String = FILTERS
            .iter()
            .filter_map(|(option, name)| Some(format!("{name}={} ", args.value(*option)?)))
            .collect();
        complain(
            args,
            &format!("No active jobs match ALL job filters, including: {filters}"),
        );
    }
    // Pending jobs go first, so that none of them starts in the place of a running one.
    chosen.sort_by_key(|(job, _)| !job.is_pending());
    Ok(Selection {
        targets: chosen.into_iter().map(|(_, target)| target).collect(),
        has_unknown,
    })
}

fn passes_filters(args: &Args<Opt>, job: JobInfo) -> bool {
    let is =
        |option, own: Option<&str>| args.value(option).is_none_or(|wanted| own == Some(wanted));
    let is_in_partition = |wanted| job.partition_list().split(',').contains(&wanted);
    let is_in_state =
        |wanted| ShownState::parse(wanted) == Some(ShownState::Base(job.base_state()));
    args.names(Opt::Account).admit(job.account())
        && args.names(Opt::Qos).admit(job.qos())
        && args.names(Opt::User).admit_user(job.user())
        && args.value(Opt::Partition).is_none_or(is_in_partition)
        && args.value(Opt::State).is_none_or(is_in_state)
        && is(Opt::Name, Some(job.name()))
        && is(Opt::Reservation, job.reservation())
        && is(Opt::Wckey, job.wckey())
}

fn complain(args: &Args<Opt>, message: &str) {
    if !args.has(Opt::Quiet) {
        args.cx.error(&format!("scancel: error: {message}"));
    }
}
