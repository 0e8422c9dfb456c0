//! Which jobs and steps `squeue` shows.

use itertools::Itertools;

use super::super::node_filter::NodeFilter;
use super::super::options::{Args, Names, items};
use super::super::view::View;
use super::super::{Outcome, Stop};
use super::options::Opt;
use crate::base::units::Limit;
use crate::base::{Bits, Errno, JobId, StepId, hostlist};
use crate::records::{JobRef, JobState};
use crate::release::rules;
use crate::views::{JobInfo, ShownState, StepInfo};

/// A filter that is `None` was not given.
pub struct Filter<'a> {
    jobs: Option<Vec<JobRef>>,
    steps: Option<Vec<(JobRef, StepId)>>,
    /// Without any, finished jobs are left out.
    states: Option<Vec<ShownState>>,
    nodes: NodeFilter,
    users: Names<'a>,
    /// `--notme`.
    excluded_uid: Option<u32>,
    hides_partitions: bool,
    shows_all_partitions: bool,
    accounts: Names<'a>,
    names: Names<'a>,
    partitions: Names<'a>,
    qos: Names<'a>,
    licenses: Names<'a>,
    reservations: Names<'a>,
    least_run_seconds: Option<u64>,
    most_run_seconds: Option<u64>,
}

/// Reads the list of `-j` or `-s`. Its value is optional, so `-j 7` leaves it as the only operand.
fn read_ids<T>(
    args: &Args<Opt>,
    option: Opt,
    read: fn(&Args<Opt>, &str) -> Outcome<T>,
) -> Outcome<Option<Vec<T>>> {
    let list = match args.operands.first() {
        Some(operand) if operand_taker(args) == Some(option) => Some(*operand),
        _ => args.value(option),
    };
    list.map(|list| items(list).map(|word| read(args, word)).collect())
        .transpose()
}

fn operand_taker(args: &Args<Opt>) -> Option<Opt> {
    [Opt::Jobs, Opt::Steps]
        .into_iter()
        .find(|&option| args.has(option))
}

fn read_job(args: &Args<Opt>, word: &str) -> Outcome<JobRef> {
    let id = word.split(['.', '+']).next().unwrap_or(word);
    match JobRef::parse(id) {
        Some(job) if job.id.0 > 0 && !id.contains('[') => Ok(job),
        _ => Err(args.error(format!("Invalid job id: {word}"))),
    }
}

fn read_step(args: &Args<Opt>, word: &str) -> Outcome<(JobRef, StepId)> {
    let step = word
        .split_once('.')
        .and_then(|(job, step)| JobRef::parse(job).zip(StepId::parse(step)));
    step.ok_or_else(|| {
        args.error(format!(
            "Invalid job_step id: {}.??",
            word.trim_end_matches('.')
        ))
    })
}

fn read_states(args: &Args<Opt>) -> Outcome<Option<Vec<ShownState>>> {
    Ok(match args.value(Opt::States) {
        Some(list) if list.eq_ignore_ascii_case("all") => Some(ShownState::ALL.to_vec()),
        Some(list) => {
            let read = |word| ShownState::parse(word).ok_or_else(|| invalid_state(args, word));
            Some(items(list).map(read).try_collect()?)
        }
        None if args.has(Opt::Start) => Some(vec![ShownState::Base(JobState::Pending)]),
        None => None,
    })
}

fn invalid_state(args: &Args<Opt>, word: &str) -> Stop {
    let mut valid = ShownState::ALL.iter().map(|state| state.name()).join(",");
    if args
        .cx
        .config()
        .release
        .has(rules::VALID_STATES_IN_LOWER_CASE)
    {
        valid = valid
            .replace("CONFIGURING", "CONFIGURING,EXPEDITING")
            .to_lowercase();
    }
    args.error(format!(
        "Invalid job state specified: {word}\nsqueue: error: Valid job states include: {valid}\n"
    ))
}

fn read_nodes(args: &Args<Opt>) -> Outcome<NodeFilter> {
    let Some(list) = args.value(Opt::NodeList) else {
        return Ok(NodeFilter::default());
    };
    let invalid = |name: &str| args.error(format!("Invalid node name {name}"));
    let mut nodes = Vec::new();
    for name in hostlist::expand(list).map_err(|_| invalid(list))? {
        let host = if name == "localhost" {
            &args.cx.hostname
        } else {
            &name
        };
        nodes.push(
            args.cx
                .config()
                .node_id(host)
                .ok_or_else(|| invalid(&name))?,
        );
    }
    Ok(nodes.into_iter().collect())
}

fn read_seconds(args: &Args<Opt>, option: Opt) -> Outcome<Option<u64>> {
    match args.value(option).map(Limit::parse) {
        None => Ok(None),
        Some(Some(Limit::Finite(span))) => Ok(Some(span.as_secs())),
        Some(_) => Err(args.error(format!("Invalid time for --{}", args.name_of(option)))),
    }
}

impl<'a> Filter<'a> {
    pub fn new(args: &Args<'a, Opt>) -> Outcome<Self> {
        let taken = usize::from(operand_taker(args).is_some());
        if let Some(extra) = args.operands.get(taken) {
            return Err(args.error(format!(
                "Unrecognized option: {extra}\nUsage: squeue [OPTIONS]"
            )));
        }
        let caller = &args.cx.user;
        Ok(Self {
            jobs: read_ids(args, Opt::Jobs, read_job)?,
            steps: read_ids(args, Opt::Steps, read_step)?,
            states: read_states(args)?,
            nodes: read_nodes(args)?,
            users: if args.has(Opt::Me) {
                Names(Some(vec![&caller.name]))
            } else {
                args.names(Opt::User)
            },
            excluded_uid: args.has(Opt::NotMe).then_some(caller.uid),
            hides_partitions: args.has(Opt::Hide),
            shows_all_partitions: args.has(Opt::All)
                || args.has(Opt::Jobs)
                || args.has(Opt::Partition),
            accounts: args.names(Opt::Account),
            names: args.names(Opt::Name),
            partitions: args.names(Opt::Partition),
            qos: args.names(Opt::Qos),
            licenses: args.names(Opt::Licenses),
            reservations: args.names(Opt::Reservation),
            least_run_seconds: read_seconds(args, Opt::RunningOver)?,
            most_run_seconds: read_seconds(args, Opt::RunningUnder)?,
        })
    }

    /// The jobs that were named, or else all that may be shown. Complains of unknown users.
    pub fn candidates<'v>(&self, view: &'v View) -> Vec<JobInfo<'v>> {
        for user in self.users.iter().filter(|user| !view.knows_user(user)) {
            view.cx
                .error(&format!("squeue: error: Invalid user: {user}\n"));
        }
        match &self.jobs {
            Some(named) => named
                .iter()
                .flat_map(|job| view.find_jobs(job))
                .unique_by(|job| job.id())
                .collect(),
            None => view.jobs(|job| self.states.is_some() || !job.is_finished()),
        }
    }

    /// An unknown id is an error if it is the only one, since Slurm then asks for that job alone.
    pub fn check_lone_job(&self, view: &View) -> Outcome {
        if let Some([only]) = self.jobs.as_deref()
            && view.job(only.id).is_none()
            && view.find_jobs(&only.id.into()).is_empty()
        {
            return Err(format!("slurm_load_jobs error: {}", Errno::InvalidJobId).into());
        }
        Ok(())
    }

    /// The tasks of an array that `-j` names, unless it names them all.
    pub fn wanted_tasks(&self, array: JobId) -> Option<Bits> {
        let mut wanted = Bits::new();
        for job in self.jobs.as_ref()?.iter().filter(|job| job.id == array) {
            wanted.insert_all(job.tasks.as_ref()?);
        }
        Some(wanted)
    }

    /// `names` has commas between them.
    pub fn admits_partitions(&self, names: &str) -> bool {
        self.partitions
            .admit_if(|wanted| names.split(',').any(|name| name == wanted))
    }

    pub fn admits_step(&self, step: StepInfo) -> bool {
        let job = step.job;
        let names_job = |wanted: &JobRef| match (&wanted.tasks, job.array_task_id()) {
            (None, _) => wanted.id == job.id(),
            (Some(tasks), Some(index)) => {
                tasks.contains(index) && [job.id(), job.array_or_job_id()].contains(&wanted.id)
            }
            (Some(_), None) => false,
        };
        let names_step = |(wanted, id): &(JobRef, StepId)| *id == step.id() && names_job(wanted);
        self.steps
            .as_ref()
            .is_none_or(|steps| steps.iter().any(names_step))
            && self.admits_partitions(step.partition())
            && self.users.admit_user(job.user())
            && self.nodes.admits(&step.nodes())
    }

    /// Partitions are left to [`Filter::admits_partitions`], since a job may have a line for each.
    pub fn admits(&self, job: JobInfo) -> bool {
        let is_in_state = match &self.states {
            Some(states) => states.contains(&job.state()),
            None => !job.is_finished(),
        };
        let is_hidden = job.requested_partitions().all(|own| {
            (self.hides_partitions && own.hidden) || !(self.shows_all_partitions || own.is_listed())
        });
        is_in_state
            && !is_hidden
            && self.users.admit_user(job.user())
            && self.excluded_uid != Some(job.user().uid)
            && self.accounts.admit(job.account())
            && self.names.admit(job.name())
            && self.qos.admit(job.qos())
            && self
                .reservations
                .admit_if(|wanted| job.reservation() == Some(wanted))
            && self
                .licenses
                .admit_if(|wanted| job.licenses_requested().any(|(name, _)| name == wanted))
            && self.nodes.admits(job.nodes())
            && self
                .least_run_seconds
                .is_none_or(|least| job.run_seconds() >= least)
            && self
                .most_run_seconds
                .is_none_or(|most| job.run_seconds() < most)
    }
}
