//! `scancel`.

use std::time::Duration;

use itertools::Itertools;

use super::args::Args;
use super::job::{JobView, task_id};
use super::squeue::filter::state_named;
use super::view::{View, look};
use super::{Context, Outcome, Stop};
use crate::base::{NodeId, Signal, SlurmError, StepId, hostlist};
use crate::protocol::{Kill, KillScope, Request};
use crate::records::{Job, JobRef};
use crate::release::rules;

const OPTIONS: &str = "
-A --account=NAME            only jobs of this account
   --admin-comment=TEXT      not emulated
-b --batch                   signal the batch script alone
-M --clusters|cluster=LIST   this cluster's name, or `all`
-c --cron                    accepted: there are no cron jobs
   --ctld                    accepted
-f --full                    signal the batch script and its children too
-H --hurry                   accepted: there are no burst buffers
-i --interactive             not emulated
   --me                      only your jobs
-n --name|jobname=NAME       only jobs of this name
-w --nodelist=LIST           only jobs on these nodes
-p --partition=NAME          only jobs of this partition
-q --qos=NAME                only jobs of this QOS
-Q --quiet                   say nothing of jobs that have ended
-R --reservation=NAME        only jobs of this reservation
   --sibling=CLUSTER         not emulated
-s --signal=NAME             send a signal instead of cancelling
-t --state=STATE             only jobs that are PENDING, RUNNING or SUSPENDED
-u --user=NAME               only jobs of this user
-v --verbose                 say what is done
   --wckey=KEY               only jobs with this key";

const VARIABLES: [(&str, &str); 8] = [
    ("SCANCEL_ACCOUNT", "account"),
    ("SCANCEL_NAME", "name"),
    ("SCANCEL_PARTITION", "partition"),
    ("SCANCEL_QOS", "qos"),
    ("SCANCEL_STATE", "state"),
    ("SCANCEL_USER", "user"),
    ("SCANCEL_VERBOSE", "verbose"),
    ("SCANCEL_WCKEY", "wckey"),
];

/// Each option that selects jobs, with its name in messages.
const FILTERS: [(&str, &str); 9] = [
    ("account", "account"),
    ("name", "job_name"),
    ("nodelist", "nodelist"),
    ("partition", "partition"),
    ("qos", "qos"),
    ("reservation", "reservation"),
    ("state", "state"),
    ("user", "user_name"),
    ("wckey", "wckey"),
];

/// `scancel` exits with the low byte of Slurm's error number.
const STATUSES: [(SlurmError, u8); 4] = [
    (SlurmError::BAD_JOB_ID, 225),
    (IN_TRANSITION, 228),
    (SlurmError::ALREADY_DONE, 229),
    (SlurmError::JOB_PENDING, 232),
];
const IN_TRANSITION: SlurmError = SlurmError::of("Job can not be altered now, try again later");

#[derive(Clone)]
struct Target {
    /// The job as it was typed.
    name: String,
    job: JobRef,
    raw_id: bool,
    step: Option<StepId>,
}

struct Canceller<'a> {
    cx: &'a Context,
    args: Args<'a>,
    signal: Option<Signal>,
}

pub async fn run(cx: &Context, words: &[String]) -> Outcome {
    let mut args = Args::parse(cx, "scancel", OPTIONS, words)?;
    args.require("me", rules::SCANCEL_HAS_ME)?;
    args.inherit(&VARIABLES);
    if args.has("me") {
        args.options.push(("user", Some(&cx.user.name)));
    }
    args.cluster_line()?;
    let signal = args
        .value("signal")
        .map(|name| Signal::parse(name).ok_or(format!("Unknown job signal: {name}")));
    if let Some(state) = args
        .value("state")
        .filter(|state| state_named(state).is_none())
    {
        let valid = "Valid job states are PENDING, RUNNING, and SUSPENDED";
        return Err(format!("Invalid job state specified: {state}\n{valid}").into());
    }
    let ids = args
        .operands
        .iter()
        .flat_map(|operand| hostlist::items(operand));
    let mut targets: Vec<Target> = ids
        .map(|word| read_target(&args, word))
        .collect::<Outcome<_>>()?;
    let canceller = Canceller {
        cx,
        signal: signal.transpose()?,
        args,
    };
    let mut status = 0;
    if canceller.filters().is_empty() && targets.is_empty() {
        return Err(canceller.args.error("No job identification provided"));
    }
    let is_plain = canceller.filters().is_empty()
        && canceller.signal.is_none()
        && canceller.scope() == KillScope::Steps;
    if !is_plain || targets.iter().any(|target| target.step.is_some()) {
        (targets, status) = look(cx, "scancel: error: slurm_load_jobs error", |view| {
            canceller.select(&view, targets)
        })
        .await?;
    }
    for target in &targets {
        status = status.max(canceller.kill(target).await);
    }
    if status == 0 {
        Ok(())
    } else {
        Err(Stop::silently(status))
    }
}

fn read_target(args: &Args, word: &str) -> Outcome<Target> {
    let numbered = |step: &str| {
        step.parse()
            .ok()
            .map(|number| Some(StepId::Numbered(number)))
    };
    let (name, step) = word
        .split_once('.')
        .map_or((word, Some(None)), |(job, step)| (job, numbered(step)));
    let read = JobRef::parse(name).filter(|job| job.id.0 > 0).zip(step);
    let (job, step) = read.ok_or_else(|| args.error(format!("Invalid job id {word}")))?;
    Ok(Target {
        name: name.into(),
        job,
        raw_id: false,
        step,
    })
}

impl Canceller<'_> {
    fn filters(&self) -> String {
        FILTERS
            .iter()
            .filter_map(|(option, name)| Some(format!("{name}={} ", self.args.value(option)?)))
            .collect()
    }

    fn scope(&self) -> KillScope {
        let is_set = |option, variable| {
            self.args.has(option)
                || self
                    .cx
                    .var(variable)
                    .is_some_and(|value| value.starts_with(['t', 'T']))
        };
        match (
            is_set("full", "SCANCEL_FULL"),
            is_set("batch", "SCANCEL_BATCH"),
        ) {
            (true, _) => KillScope::Full,
            (_, true) => KillScope::Batch,
            _ => KillScope::Steps,
        }
    }

    fn complain(&self, message: &str) {
        if !self.args.has("quiet") {
            self.cx.error(&format!("scancel: error: {message}"));
        }
    }

    /// Narrows the targets to the jobs that pass the filters. The status is 1 if one of them is unknown.
    fn select(&self, view: &View, named: Vec<Target>) -> Outcome<(Vec<Target>, u8)> {
        if let Some(user) = self
            .args
            .value("user")
            .filter(|user| !view.knows_user(user))
        {
            return Err(self.args.error(format!("Invalid user name: {user}")));
        }
        let names = self
            .args
            .value("nodelist")
            .map(|list| hostlist::expand(list).unwrap_or_default());
        let nodes = names.map(|names| {
            names
                .iter()
                .filter_map(|name| view.config.node_id(name))
                .sorted()
                .collect_vec()
        });
        let admits = |job: &Job| {
            !job.state.has_ended() && self.admits(JobView { view, job }, nodes.as_deref())
        };
        let own = |job: &Job| Target {
            name: task_id(job),
            job: job.id.into(),
            raw_id: true,
            step: None,
        };
        let mut chosen = Vec::new();
        let mut status = 0;
        if named.is_empty() {
            chosen.extend(
                view.records
                    .jobs
                    .select(admits)
                    .into_iter()
                    .map(|job| (job, own(job))),
            );
        }
        for target in named {
            let jobs = view
                .records
                .find(&target.job)
                .into_iter()
                .filter(|job| !job.state.has_ended())
                .collect_vec();
            if jobs.is_empty() {
                status = 1;
                let step = target
                    .step
                    .map(|step| format!("step id {}.{step}", target.name));
                let what = step.unwrap_or(format!("id {}", target.name));
                self.complain(&format!(
                    "Kill job error on job {what}: {}",
                    SlurmError::BAD_JOB_ID
                ));
            }
            chosen.extend(jobs.into_iter().filter(|job| admits(job)).map(|job| {
                let tasks = target.job.tasks.clone().filter(|_| job.is_pending_array());
                (
                    job,
                    Target {
                        step: target.step,
                        job: JobRef { id: job.id, tasks },
                        ..own(job)
                    },
                )
            }));
        }
        if chosen.is_empty() && self.args.has("verbose") && !self.filters().is_empty() {
            self.complain(&format!(
                "No active jobs match ALL job filters, including: {}",
                self.filters()
            ));
        }
        // Pending jobs go first, so that none of them starts in the place of a running one.
        chosen.sort_by_key(|(job, _)| job.state.is_active());
        Ok((
            chosen.into_iter().map(|(_, target)| target).collect(),
            status,
        ))
    }

    fn admits(&self, it: JobView, nodes: Option<&[NodeId]>) -> bool {
        let JobView { view, job } = it;
        let is = |option, own: Option<&str>| {
            self.args
                .value(option)
                .is_none_or(|wanted| own == Some(wanted))
        };
        let partitions = || view.records.partition_names(job);
        self.args.names("account").admit(&job.terms.account)
            && self.args.names("qos").admit(&job.terms.qos)
            && self.args.names("user").admit_user(&job.spec.user)
            && self
                .args
                .value("partition")
                .is_none_or(|wanted| partitions().split(',').contains(&wanted))
            && self
                .args
                .value("state")
                .is_none_or(|wanted| state_named(wanted) == Some(job.state.name()))
            && is("name", Some(&job.terms.name))
            && is("reservation", job.terms.reservation.as_deref())
            && is("wckey", job.spec.options.wckey.as_deref())
            && nodes.is_none_or(|wanted| {
                it.nodes()
                    .iter()
                    .any(|node| wanted.binary_search(node).is_ok())
            })
    }

    fn announce(&self, target: &Target) {
        let what = match (target.step, self.scope()) {
            (Some(step), _) => format!("step {}.{step}", target.name),
            (None, KillScope::Batch) => format!("batch job {}", target.name),
            (None, KillScope::Full) => format!("full job {}", target.name),
            (None, KillScope::Steps) => format!("job {}", target.name),
        };
        self.cx.error(
            &match self.signal.filter(|signal| *signal != Signal::KILL) {
                Some(signal) => format!("scancel: Signal {} to {what}", signal.0),
                None => format!("scancel: Terminating {what}"),
            },
        );
    }

    /// A signal for a pending job is tried ten times, in case it starts.
    async fn send(&self, target: &Target) -> Result<(), SlurmError> {
        let Target {
            job, raw_id, step, ..
        } = target.clone();
        let kill = Kill {
            job,
            raw_id,
            step,
            signal: self.signal,
            scope: self.scope(),
            uid: self.cx.user.uid,
        };
        for pause in 5..15 {
            match self.cx.ask(Request::Kill(Box::new(kill.clone()))).await {
                Err(error) if error.is(&SlurmError::JOB_PENDING) => {
                    self.cx.link.sleep(Duration::from_secs(pause)).await
                }
                answer => return answer.map(drop),
            }
        }
        Err(if step.is_some() {
            SlurmError::JOB_PENDING
        } else {
            IN_TRANSITION
        })
    }

    /// Gives the exit status.
    async fn kill(&self, target: &Target) -> u8 {
        let is_verbose = self.args.has("verbose");
        if is_verbose {
            self.announce(target);
        }
        let Err(error) = self.send(target).await else {
            return 0;
        };
        let is_gone = error.is(&SlurmError::ALREADY_DONE)
            || (error.is(&SlurmError::BAD_JOB_ID) && target.step.is_none());
        if is_verbose || !is_gone {
            let what = if target.step.is_some() {
                "step id"
            } else {
                "id"
            };
            self.cx.error(&format!(
                "scancel: error: Kill job error on job {what} {}: {error}",
                target.name
            ));
        }
        if is_gone && self.signal.is_none_or(|signal| signal == Signal::KILL) {
            return 0;
        }
        STATUSES
            .iter()
            .find(|(known, _)| error.is(known))
            .map_or(1, |(_, status)| *status)
    }
}
