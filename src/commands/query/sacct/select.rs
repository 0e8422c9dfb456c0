//! Which jobs and steps `sacct` shows.

use std::ops::RangeInclusive;

use itertools::Itertools;

use super::super::Outcome;
use super::super::args::{Args, Names, items};
use super::super::job::{NO_VALUE, array_id, array_index};
use super::super::squeue::filter::state_named;
use super::super::view::View;
use super::entry::Entry;
use crate::base::units::Limit;
use crate::base::{JobId, NodeId, RunId, StepId, Time, hostlist};
use crate::records::{Job, JobRef, JobState, StepRecord};
use crate::release::rules;

type NameTest = fn(&Entry, &str) -> bool;

pub struct Selection<'a> {
    args: &'a Args<'a>,
    jobs: Option<Vec<(JobRef, Option<StepId>)>>,
    states: Vec<&'static str>,
    from: Time,
    until: Time,
    nodes: Option<Vec<NodeId>>,
    users: Names<'a>,
    /// Each with what it is compared to.
    names: Vec<(Names<'a>, NameTest)>,
    cpus: RangeInclusive<u64>,
    node_count: RangeInclusive<u64>,
    time_limit: RangeInclusive<Limit>,
}

const EPOCH: Time = Time::from_micros(i64::MIN);

fn read_job(view: &View, word: &str) -> Outcome<(JobRef, Option<StepId>)> {
    if let Some((array, _)) = word.split_once("_[") {
        return Err(match view.has(rules::FIELDS_OF_23_11) {
            true => format!(
                "sacct: fatal: Bad job/step specified: {word}: JobID includes unexpected non-numeric characters"
            ),
            false => format!("sacct: fatal: Bad job array element specified: {array}"),
        }
        .into());
    }
    let job = match word.split_once('.') {
        Some((job, step)) => JobRef::parse(job).zip(StepId::parse(step).map(Some)),
        None => JobRef::parse(word).map(|job| (job, None)),
    };
    job.ok_or_else(|| format!("sacct: fatal: Bad job/step specified: {word}").into())
}

fn read_range(args: &Args, name: &'static str) -> Outcome<RangeInclusive<u64>> {
    let Some(text) = args.value(name) else {
        return Ok(0..=u64::MAX);
    };
    let (least, most) = text.split_once('-').unwrap_or((text, text));
    let range = least
        .parse()
        .ok()
        .zip(most.parse().ok())
        .map(|(least, most)| least..=most);
    range.ok_or_else(|| args.error(format!("invalid range for --{name}: '{text}'")))
}

fn read_limits(args: &Args) -> Outcome<RangeInclusive<Limit>> {
    let read = |text| {
        Limit::parse(text)
            .map(Limit::whole_minutes)
            .ok_or_else(|| args.error("Invalid time limit specification"))
    };
    let least = args.value("timelimit-min").map(read).transpose()?;
    let most = args.value("timelimit-max").map(read).transpose()?;
    Ok(least.unwrap_or(Limit::Finite(std::time::Duration::ZERO))
        ..=most.or(least).unwrap_or(Limit::Unlimited))
}

/// The defaults depend on whether jobs or states are named.
fn read_period(view: &View, args: &Args) -> Outcome<(Time, Time)> {
    let calendar = &view.records.calendar;
    let read = |text| {
        calendar
            .parse(text, view.now, true)
            .ok_or(format!("Invalid time specification (pos=0): {text}"))
    };
    let (start, end) = (
        args.value("starttime").map(read).transpose()?,
        args.value("endtime").map(read).transpose()?,
    );
    let start = match (args.has("jobs"), args.has("state")) {
        (true, _) => start,
        (false, true) => start.or(Some(view.now)),
        (false, false) => start.or(Some(calendar.midnight(view.now))),
    };
    let (from, until) = (
        start.unwrap_or(EPOCH),
        end.or(start.filter(|_| args.has("state")))
            .unwrap_or(view.now),
    );
    if from.secs() > until.secs() {
        let (from, until) = (view.date(from), view.date(until));
        return Err(args.error(format!(
            "Start time ({from}) requested is after end time ({until})."
        )));
    }
    Ok((from, until))
}

impl<'a> Selection<'a> {
    pub fn new(view: &View<'a>, args: &'a Args<'a>) -> Outcome<Self> {
        let ids = args
            .values("jobs")
            .flat_map(hostlist::items)
            .map(str::trim)
            .filter(|word| !word.is_empty());
        let state = |word| {
            state_named(word).ok_or(format!(
                "sacct: fatal: unrecognized job state value '{word}'"
            ))
        };
        let (from, until) = read_period(view, args)?;
        let caller = &view.cx.user;
        let users = match args.all_names("user") {
            _ if args.has("allusers") || args.value("user") == Some("-1") => Names::default(),
            Names(None) if caller.uid != 0 && !args.has("jobs") => Names(Some(vec![&caller.name])),
            users => users,
        };
        if let Some(unknown) = users.iter().find(|user| !view.knows_user(user)) {
            return Err(args.error(format!("Invalid user id: {unknown}")));
        }
        let nodes = |list| {
            hostlist::expand(list)
                .unwrap_or_default()
                .into_iter()
                .filter_map(|name| view.config.node_id(&name))
        };
        Ok(Self {
            args,
            jobs: args
                .has("jobs")
                .then(|| ids.map(|word| read_job(view, word)).collect())
                .transpose()?,
            states: args
                .values("state")
                .flat_map(items)
                .map(state)
                .collect::<Result<_, _>>()?,
            from,
            until,
            nodes: args
                .value("nodelist")
                .map(|list| nodes(list).sorted().collect()),
            users,
            names: NAMED
                .iter()
                .filter(|(name, _)| args.has(name))
                .map(|(name, test)| (args.all_names(name), *test))
                .collect(),
            cpus: read_range(args, "ncpus")?,
            node_count: read_range(args, "nnodes")?,
            time_limit: read_limits(args)?,
        })
    }

    /// In `sacct`'s order.
    pub fn entries<'v>(&self, view: &'v View<'v>) -> Vec<Entry<'v>> {
        let known_until = view.now.earlier_by(view.cx.link.faults().accounting_lag());
        let mut jobs = self.candidates(view);
        jobs.sort_by_key(|job| std::cmp::Reverse(job.run_id()));
        jobs.dedup_by_key(|job| job.run_id());
        let all = jobs
            .into_iter()
            .filter_map(|job| Entry::new(view, job, known_until));
        let mut entries = all.filter(|entry| self.admits(entry)).collect_vec();
        if !self.args.has("duplicates") {
            entries.dedup_by_key(|entry| entry.job.id);
        }
        entries.sort_by_key(|Entry { job, .. }| {
            let array = job
                .array
                .map(|place| (place.id, place.index.unwrap_or(NO_VALUE)));
            (job.submit.secs(), array, job.run_id())
        });
        let period = self
            .args
            .has("truncate")
            .then_some((self.from, self.until.max(self.from)));
        entries.iter_mut().for_each(|entry| entry.cut_to = period);
        entries
    }

    fn candidates<'v>(&self, view: &View<'v>) -> Vec<&'v Job> {
        let records = view.records;
        let history = |first: JobId, last: JobId| {
            let runs = RunId {
                job: first,
                restarts: 0,
            }..=RunId {
                job: last,
                restarts: u32::MAX,
            };
            records
                .history
                .iter()
                .flat_map(move |history| history.range(runs.clone()))
                .map(|(_, job)| &**job)
        };
        let Some(wanted) = &self.jobs else {
            return records
                .jobs
                .select(|_| true)
                .into_iter()
                .chain(history(JobId(0), JobId(u32::MAX)))
                .collect();
        };
        let named = wanted.iter().map(|(job, _)| job.id).unique();
        let tasks = named
            .clone()
            .filter_map(|id| records.arrays.get(&id))
            .flat_map(|array| array.tasks.values().copied());
        named
            .chain(tasks)
            .flat_map(|id| records.jobs.get(id).into_iter().chain(history(id, id)))
            .collect()
    }

    /// The steps that `-j` names of a job. `None` among them is the whole job.
    fn wanted(&self, job: &Job) -> impl Iterator<Item = Option<StepId>> {
        let names_it = |wanted: &JobRef| match (&wanted.tasks, array_index(job)) {
            (None, _) => wanted.id == job.id || wanted.id == array_id(job),
            (Some(tasks), index) => {
                wanted.id == array_id(job) && index.is_some_and(|index| tasks.contains(index))
            }
        };
        let named = self
            .jobs
            .iter()
            .flatten()
            .filter(move |(wanted, _)| names_it(wanted))
            .map(|(_, step)| *step);
        self.jobs.is_none().then_some(None).into_iter().chain(named)
    }

    pub fn shows_job(&self, entry: &Entry) -> bool {
        self.wanted(entry.job).any(|step| step.is_none())
    }

    pub fn shows_step(&self, entry: &Entry, record: &StepRecord) -> bool {
        !self.args.has("allocations")
            && self
                .wanted(entry.job)
                .any(|step| step.is_none_or(|step| step == record.step.id))
            && self.admits_nodes(record.step.nodes())
    }

    fn admits_nodes(&self, mut nodes: impl Iterator<Item = NodeId>) -> bool {
        self.nodes
            .as_ref()
            .is_none_or(|wanted| nodes.any(|node| wanted.binary_search(&node).is_ok()))
    }

    fn admits(&self, entry: &Entry) -> bool {
        let (cpus, nodes) = entry
            .run
            .map_or((0, &[][..]), |run| (run.cpus(), &run.nodes));
        let cluster = &entry.it.view.config.settings.cluster_name;
        self.is_in_period(entry)
            && self.wanted(entry.job).next().is_some()
            && self.users.admit_user(&entry.job.spec.user)
            && self
                .names
                .iter()
                .all(|(names, test)| names.admit_if(|name| test(entry, name)))
            && self
                .args
                .values("clusters")
                .flat_map(items)
                .all(|name| [cluster, "all", "-1"].contains(&name))
            && self.admits_nodes(nodes.iter().copied())
            && self.cpus.contains(&cpus.into())
            && self.node_count.contains(&(nodes.len() as u64))
            && self.time_limit.contains(&entry.job.time_limit)
    }

    fn is_in_period(&self, entry: &Entry) -> bool {
        let (from, until) = (self.from.secs(), self.until.secs());
        let begun = |time: Option<Time>| time.is_some_and(|time| time.secs() <= until);
        let lasts = |end: Option<Time>| end.is_none_or(|end| end.secs() >= from);
        if self.states.is_empty() {
            return lasts(entry.end)
                && begun(if self.jobs.is_some() {
                    Some(entry.job.submit)
                } else {
                    entry.eligible()
                });
        }
        let outlasts =
            |end: Option<Time>, state| end.map_or(entry.state == state, |end| end.secs() > from);
        self.states.iter().any(|&state| match state {
            "PENDING" => {
                begun(entry.eligible()) && outlasts(entry.start.or(entry.end), JobState::Pending)
            }
            "RUNNING" => {
                begun(entry.run.map(|run| run.start)) && outlasts(entry.end, JobState::Running)
            }
            "SUSPENDED" => {
                entry.state == JobState::Suspended
                    || entry
                        .job
                        .suspend_time
                        .is_some_and(|time| time.secs() >= from)
            }
            _ => state == entry.state.name() && begun(entry.end) && lasts(entry.end),
        })
    }
}

/// The options that list names, and how a job is tested against one.
const NAMED: [(&str, NameTest); 7] = [
    ("accounts", |entry, name| {
        entry.job.terms.account.eq_ignore_ascii_case(name)
    }),
    ("constraints", |entry, name| {
        entry
            .job
            .terms
            .constraint
            .as_ref()
            .is_some_and(|own| own.contains(name))
    }),
    ("group", |entry, name| {
        entry.job.spec.user.group == name || name.parse() == Ok(entry.job.spec.user.gid)
    }),
    ("name", |entry, name| {
        entry.job.terms.name.eq_ignore_ascii_case(name)
    }),
    ("partition", |entry, name| {
        entry.it.view.records.partition_names(entry.job) == name
    }),
    ("qos", |entry, name| {
        entry.job.terms.qos.eq_ignore_ascii_case(name)
    }),
    ("wckeys", |entry, name| {
        entry.job.spec.options.wckey.as_deref() == Some(name)
    }),
];
