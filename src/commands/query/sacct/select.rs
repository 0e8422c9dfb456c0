//! Which jobs and steps `sacct` shows.

use std::ops::RangeInclusive;
use std::time::Duration;

use itertools::Itertools;

use super::super::Outcome;
use super::super::node_filter::NodeFilter;
use super::super::options::{Args, Names, items};
use super::super::view::View;
use super::options::Opt;
use super::period::Period;
use crate::base::units::Limit;
use crate::base::{StepId, hostlist};
use crate::records::JobRef;
use crate::release::rules;
use crate::views::{AccountedJob, JobInfo, NO_VALUE, ShownState, StepInfo};

type NameTest = fn(JobInfo, &str) -> bool;

/// The options that list names, and how a job is tested against one.
#[rustfmt::skip]
const NAME_TESTS: [(Opt, NameTest); 7] = [
    (Opt::Accounts, |job, name| job.account().eq_ignore_ascii_case(name)),
    (Opt::Constraints, |job, name| job.features().is_some_and(|own| own.contains(name))),
    (Opt::Group, |job, name| job.user().group == name || name.parse() == Ok(job.user().gid)),
    (Opt::Name, |job, name| job.name().eq_ignore_ascii_case(name)),
    (Opt::Partition, |job, name| job.partition_list() == name),
    (Opt::Qos, |job, name| job.qos().eq_ignore_ascii_case(name)),
    (Opt::Wckeys, |job, name| job.wckey() == Some(name)),
];

/// One item of `--jobs`.
struct Wanted {
    job: JobRef,
    /// `None` is the job with all its steps.
    step: Option<StepId>,
}

pub struct Selection<'a> {
    pub period: Period,
    wanted: Option<Vec<Wanted>>,
    states: Vec<ShownState>,
    nodes: NodeFilter,
    users: Names<'a>,
    names: Vec<(Names<'a>, NameTest)>,
    cpus: RangeInclusive<u64>,
    node_count: RangeInclusive<u64>,
    time_limit: RangeInclusive<Limit>,
    is_own_cluster: bool,
    shows_every_run: bool,
}

fn read_wanted(view: &View, args: &Args<Opt>) -> Outcome<Option<Vec<Wanted>>> {
    if !args.has(Opt::Jobs) {
        return Ok(None);
    }
    let words = args
        .values(Opt::Jobs)
        .flat_map(hostlist::items)
        .map(str::trim);
    let mut wanted = Vec::new();
    for word in words.filter(|word| !word.is_empty()) {
        wanted.push(read_job(view, word).map_err(|message| args.fatal(message))?);
    }
    Ok(Some(wanted))
}

fn read_job(view: &View, word: &str) -> Result<Wanted, String> {
    let bad = || format!("Bad job/step specified: {word}");
    if let Some((array, _)) = word.split_once("_[") {
        return Err(if view.has(rules::SACCT_BAD_JOB_ID_EXPLAINED) {
            bad() + ": JobID includes unexpected non-numeric characters"
        } else {
            format!("Bad job array element specified: {array}")
        });
    }
    let (job, step) = match word.split_once('.') {
        Some((job, step)) => (job, Some(StepId::parse(step).ok_or_else(bad)?)),
        None => (word, None),
    };
    Ok(Wanted {
        job: JobRef::parse(job).ok_or_else(bad)?,
        step,
    })
}

fn read_states(args: &Args<Opt>) -> Outcome<Vec<ShownState>> {
    let unknown = |word| args.fatal(format!("unrecognized job state value '{word}'"));
    let words = args.values(Opt::State).flat_map(items);
    words
        .map(|word| ShownState::parse(word).ok_or_else(|| unknown(word)))
        .collect()
}

/// By default, the caller's jobs, unless that is root or names jobs.
fn read_users<'a>(view: &View, args: &Args<'a, Opt>) -> Outcome<Names<'a>> {
    if args.has(Opt::AllUsers) || args.value(Opt::User) == Some("-1") {
        return Ok(Names(None));
    }
    let caller = &args.cx.user;
    if !args.has(Opt::User) && !args.has(Opt::Jobs) && caller.uid != 0 {
        return Ok(Names(Some(vec![&caller.name])));
    }
    let users = args.all_names(Opt::User);
    if let Some(unknown) = users.iter().find(|user| !view.knows_user(user)) {
        return Err(args.error(format!("Invalid user id: {unknown}")));
    }
    Ok(users)
}

fn read_range(args: &Args<Opt>, option: Opt) -> Outcome<RangeInclusive<u64>> {
    let Some(text) = args.value(option) else {
        return Ok(0..=u64::MAX);
    };
    let (least, most) = text.split_once('-').unwrap_or((text, text));
    match (least.parse(), most.parse()) {
        (Ok(least), Ok(most)) => Ok(least..=most),
        _ => Err(args.error(format!(
            "invalid range for --{}: '{text}'",
            args.name_of(option)
        ))),
    }
}

/// A least limit with no most asks for exactly that limit.
fn read_limits(args: &Args<Opt>) -> Outcome<RangeInclusive<Limit>> {
    let read = |text| {
        Limit::parse(text)
            .map(Limit::whole_minutes)
            .ok_or_else(|| args.error("Invalid time limit specification"))
    };
    let least = args.value(Opt::TimelimitMin).map(read).transpose()?;
    let most = args.value(Opt::TimelimitMax).map(read).transpose()?;
    let most = most.or(least).unwrap_or(Limit::Unlimited);
    Ok(least.unwrap_or(Limit::Finite(Duration::ZERO))..=most)
}

impl Wanted {
    fn names(&self, job: JobInfo) -> bool {
        let is_its_array = self.job.id == job.array_or_job_id();
        match &self.job.tasks {
            Some(tasks) => {
                is_its_array
                    && job
                        .array_task_id()
                        .is_some_and(|index| tasks.contains(index))
            }
            None => is_its_array || self.job.id == job.id(),
        }
    }
}

impl<'a> Selection<'a> {
    pub fn new(view: &View, args: &Args<'a, Opt>) -> Outcome<Self> {
        let period = Period::read(view, args)?;
        let users = read_users(view, args)?;
        let cluster = view.config.settings.cluster_name.as_str();
        let mut clusters = args.values(Opt::Clusters).flat_map(items);
        Ok(Self {
            period,
            wanted: read_wanted(view, args)?,
            states: read_states(args)?,
            nodes: NodeFilter::of_list(view.config, args.value(Opt::NodeList)),
            users,
            names: NAME_TESTS
                .map(|(option, test)| (args.all_names(option), test))
                .into(),
            cpus: read_range(args, Opt::NumCpus)?,
            node_count: read_range(args, Opt::NumNodes)?,
            time_limit: read_limits(args)?,
            is_own_cluster: clusters.all(|name| [cluster, "all", "-1"].contains(&name)),
            shows_every_run: args.has(Opt::Duplicates),
        })
    }

    /// In `sacct`'s order.
    pub fn jobs<'v>(&self, view: &'v View) -> Vec<AccountedJob<'v>> {
        let known_until = view.now.earlier_by(view.cx.link.faults().accounting_lag());
        let ids = self
            .wanted
            .as_ref()
            .map(|all| all.iter().map(|wanted| wanted.job.id).collect_vec());
        let mut jobs = view.accounted_jobs(ids.as_deref(), known_until);
        jobs.retain(|&accounted| self.admits(accounted));
        if !self.shows_every_run {
            jobs.dedup_by_key(|accounted| accounted.job.id());
        }
        jobs.sort_by_key(|AccountedJob { job, .. }| {
            let task = job
                .array_job_id()
                .map(|id| (id, job.array_task_id().unwrap_or(NO_VALUE)));
            (
                job.submit_time().secs(),
                task,
                job.id(),
                job.restart_count(),
            )
        });
        jobs
    }

    /// Whether `--jobs` is absent, or has an item for the job whose step passes `test`.
    fn wants(&self, job: JobInfo, test: impl Fn(Option<StepId>) -> bool) -> bool {
        let fits = |wanted: &Wanted| wanted.names(job) && test(wanted.step);
        self.wanted.as_ref().is_none_or(|all| all.iter().any(fits))
    }

    /// A job of which only steps are named has no line of its own.
    pub fn shows_job(&self, accounted: AccountedJob) -> bool {
        self.wants(accounted.job, |step| step.is_none())
    }

    pub fn shows_step(&self, step: StepInfo) -> bool {
        self.wants(step.job, |named| named.is_none_or(|id| id == step.id()))
            && self.nodes.admits(&step.nodes())
    }

    fn admits(&self, accounted: AccountedJob) -> bool {
        let job = accounted.job;
        self.is_own_cluster
            && self.is_in_period(accounted)
            && self.wants(job, |_| true)
            && self.users.admit_user(job.user())
            && self
                .names
                .iter()
                .all(|(names, test)| names.admit_if(|name| test(job, name)))
            && self.nodes.admits(accounted.nodes())
            && self.cpus.contains(&accounted.allocated_cpus().into())
            && self.node_count.contains(&(accounted.nodes().len() as u64))
            && self.time_limit.contains(&job.time_limit())
    }

    /// A job that is not named shows only once it is eligible.
    fn is_in_period(&self, accounted: AccountedJob) -> bool {
        if !self.states.is_empty() {
            return self
                .states
                .iter()
                .any(|&state| self.period.has_state(accounted, state));
        }
        let since = match self.wanted {
            Some(_) => Some(accounted.job.submit_time()),
            None => accounted.job.eligible_time(),
        };
        self.period.meets(since, accounted.end)
    }
}
