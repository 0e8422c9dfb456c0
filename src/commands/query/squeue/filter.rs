//! Which jobs `squeue` shows.

use itertools::Itertools;

use super::super::args::{Args, Names, items};
use super::super::job::{JobView, array_id, array_index};
use super::super::view::View;
use super::super::{Context, Outcome};
use crate::base::units::Limit;
use crate::base::{Bits, JobId, NodeId, SlurmError, StepId, hostlist};
use crate::records::{Job, JobRef};
use crate::release::rules;

const STATES: &str = "PENDING:PD RUNNING:R SUSPENDED:S COMPLETED:CD CANCELLED:CA FAILED:F TIMEOUT:TO NODE_FAIL:NF \
                      PREEMPTED:PR BOOT_FAIL:BF DEADLINE:DL OUT_OF_MEMORY:OOM COMPLETING:CG CONFIGURING:CF \
                      RESIZING:RS RESV_DEL_HOLD:RD REQUEUED:RQ REQUEUE_FED:RF REQUEUE_HOLD:RH REVOKED:RV \
                      SIGNALING:SI SPECIAL_EXIT:SE STAGE_OUT:SO STOPPED:ST";

fn states() -> impl Iterator<Item = (&'static str, &'static str)> {
    STATES.split(' ').filter_map(|state| state.split_once(':'))
}

pub fn state_names() -> Vec<&'static str> {
    states().map(|(name, _)| name).collect()
}

/// The full name of a job state that is given by name or by code.
pub fn state_named(word: &str) -> Option<&'static str> {
    states()
        .find(|(name, code)| name.eq_ignore_ascii_case(word) || code.eq_ignore_ascii_case(word))
        .map(|state| state.0)
}

pub struct Filter<'a> {
    args: &'a Args<'a>,
    jobs: Option<Vec<JobRef>>,
    pub steps: Option<Vec<(JobRef, StepId)>>,
    /// `None` is those that have not ended.
    states: Option<Vec<&'static str>>,
    nodes: Option<Vec<NodeId>>,
    users: Names<'a>,
    accounts: Names<'a>,
    names: Names<'a>,
    partitions: Names<'a>,
    qos: Names<'a>,
    licenses: Names<'a>,
    reservations: Names<'a>,
    /// The least and the most seconds of running.
    run_time: (Option<u64>, Option<u64>),
}

fn read_job(args: &Args, word: &str) -> Outcome<JobRef> {
    let id = word.split(['.', '+']).next().filter(|id| !id.contains('['));
    let job = id.and_then(JobRef::parse).filter(|job| job.id.0 > 0);
    job.ok_or_else(|| args.error(format!("Invalid job id: {word}")))
}

fn read_step(args: &Args, word: &str) -> Outcome<(JobRef, StepId)> {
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

fn read_states(cx: &Context, args: &Args) -> Outcome<Option<Vec<&'static str>>> {
    let Some(list) = args.value("states").or(args.has("start").then_some("PD")) else {
        return Ok(None);
    };
    if list.eq_ignore_ascii_case("all") {
        return Ok(Some(state_names()));
    }
    let invalid = |word| {
        let mut valid = state_names().join(",");
        if cx.link.has(rules::FIELDS_OF_25_05) {
            valid = valid
                .replace("CONFIGURING", "CONFIGURING,EXPEDITING")
                .to_lowercase();
        }
        args.error(format!("Invalid job state specified: {word}\nsqueue: error: Valid job states include: {valid}\n"))
    };
    items(list)
        .map(|word| state_named(word).ok_or_else(|| invalid(word)))
        .collect::<Outcome<_>>()
        .map(Some)
}

fn read_nodes(cx: &Context, args: &Args, list: &str) -> Outcome<Vec<NodeId>> {
    let invalid = |name: &str| args.error(format!("Invalid node name {name}"));
    let node = |name: &String| {
        cx.config()
            .node_id(if name == "localhost" {
                &cx.hostname
            } else {
                name
            })
            .ok_or_else(|| invalid(name))
    };
    let nodes: Outcome<Vec<NodeId>> = hostlist::expand(list)
        .map_err(|_| invalid(list))?
        .iter()
        .map(node)
        .collect();
    Ok(nodes?.into_iter().sorted().collect())
}

impl<'a> Filter<'a> {
    pub fn new(cx: &'a Context, args: &'a Args<'a>) -> Outcome<Self> {
        // `-j 7` and `-s 7.0` leave their value as the only operand.
        let taker = ["jobs", "steps"].into_iter().find(|name| args.has(name));
        if let Some(extra) = args.operands.get(usize::from(taker.is_some())) {
            return Err(args.error(format!(
                "Unrecognized option: {extra}\nUsage: squeue [OPTIONS]"
            )));
        }
        let list = |name| {
            args.operands
                .first()
                .copied()
                .filter(|_| taker == Some(name))
                .or(args.value(name))
        };
        let seconds = |name| {
            let read = |text| {
                Limit::parse(text)
                    .and_then(Limit::finite)
                    .map(|span| span.as_secs())
            };
            let invalid = || args.error(format!("Invalid time for --{name}"));
            args.value(name)
                .map(|text| read(text).ok_or_else(invalid))
                .transpose()
        };
        Ok(Self {
            args,
            jobs: list("jobs")
                .map(|list| items(list).map(|word| read_job(args, word)).collect())
                .transpose()?,
            steps: list("steps")
                .map(|list| items(list).map(|word| read_step(args, word)).collect())
                .transpose()?,
            states: read_states(cx, args)?,
            nodes: args
                .value("nodelist")
                .map(|list| read_nodes(cx, args, list))
                .transpose()?,
            users: if args.has("me") {
                Names(Some(vec![&cx.user.name]))
            } else {
                args.names("user")
            },
            accounts: args.names("account"),
            names: args.names("name"),
            partitions: args.names("partition"),
            qos: args.names("qos"),
            licenses: args.names("licenses"),
            reservations: args.names("reservation"),
            run_time: (seconds("running-over")?, seconds("running-under")?),
        })
    }

    /// The jobs that were named, or else all that may be shown. If `is_strict`, a lone id must be known.
    pub fn candidates<'v>(&self, view: &View<'v>, is_strict: bool) -> Outcome<Vec<&'v Job>> {
        let records = view.records;
        for user in self.users.iter().filter(|user| !view.knows_user(user)) {
            view.cx
                .error(&format!("squeue: error: Invalid user: {user}\n"));
        }
        let Some(wanted) = &self.jobs else {
            let shows_ended = self.states.is_some();
            return Ok(records
                .jobs
                .select(|job| shows_ended || !job.state.has_ended() || job.is_completing()));
        };
        if let [only] = wanted.as_slice()
            && is_strict
            && records.jobs.get(only.id).is_none()
            && records.find(&only.id.into()).is_empty()
        {
            return Err(format!("slurm_load_jobs error: {}", SlurmError::BAD_JOB_ID).into());
        }
        Ok(wanted
            .iter()
            .flat_map(|job| records.find(job))
            .unique_by(|job| job.id)
            .collect())
    }

    /// The tasks of an array that `-j` names, unless it names them all.
    pub fn wanted_tasks(&self, array: JobId) -> Option<Bits> {
        let mut named = self.jobs.as_ref()?.iter().filter(|job| job.id == array);
        named.try_fold(Bits::new(), |all, job| Some(all.union(job.tasks.as_ref()?)))
    }

    pub fn admits_partitions(&self, names: &str) -> bool {
        self.partitions
            .admit_if(|wanted| names.split(',').any(|name| name == wanted))
    }

    pub fn admits_step(&self, job: &Job, step: StepId, nodes: &[NodeId]) -> bool {
        let names_it = |(wanted, id): &(JobRef, StepId)| {
            let is_task =
                |tasks: &Bits| array_index(job).is_some_and(|index| tasks.contains(index));
            let is_job = wanted.tasks.as_ref().map_or(wanted.id == job.id, is_task);
            *id == step && is_job && [job.id, array_id(job)].contains(&wanted.id)
        };
        self.steps
            .as_ref()
            .is_none_or(|steps| steps.iter().any(names_it))
            && self.users.admit_user(&job.spec.user)
            && self.admits_nodes(nodes)
    }

    fn admits_nodes(&self, nodes: &[NodeId]) -> bool {
        self.nodes
            .as_ref()
            .is_none_or(|wanted| nodes.iter().any(|node| wanted.binary_search(node).is_ok()))
    }

    pub fn admits(&self, it: JobView) -> bool {
        let JobView { view, job } = it;
        let (terms, records, elapsed) = (&job.terms, view.records, job.elapsed(view.now));
        let is_in_state = match &self.states {
            Some(states) => states.contains(&it.state().0),
            None => !job.state.has_ended() || job.is_completing(),
        };
        let is_hidden = || {
            terms
                .partitions
                .iter()
                .all(|&place| records.partitions[place].hidden)
        };
        is_in_state
            && self.users.admit_user(&job.spec.user)
            && !(self.args.has("notme") && job.spec.user.uid == view.cx.user.uid)
            && !(self.args.has("hide") && is_hidden())
            && self.accounts.admit(&terms.account)
            && self.names.admit(&terms.name)
            && self.qos.admit(&terms.qos)
            && self
                .reservations
                .admit_if(|wanted| terms.reservation.as_deref() == Some(wanted))
            && self.licenses.admit_if(|wanted| {
                terms
                    .licenses
                    .iter()
                    .any(|own| records.licenses[own.0].name == wanted)
            })
            && self.admits_nodes(it.nodes())
            && self.run_time.0.is_none_or(|least| elapsed >= least)
            && self.run_time.1.is_none_or(|most| elapsed < most)
    }
}
