//! What jobs hold together, and the limits that one more job would break.

use std::collections::BTreeMap;
use std::collections::hash_map::Entry;
use std::sync::{Arc, LazyLock};

use rustc_hash::FxHashMap;

use super::size::whole_minutes;
use super::subject::{Holder, SHARED_SCOPES, Source, Sources, Subject};
use crate::base::units::Limit;
use crate::base::{JobId, NodeId, Resource, Tres};
use crate::config::accounts::LimitScope::{self, Group};
use crate::records::{Job, LimitHit, Limited, Records, Run};

/// What a job would hold if it started now.
pub struct Request<'a> {
    pub amounts: &'a Tres,
    /// Empty until it has been placed.
    pub nodes: &'a [NodeId],
    /// Its `--time-min`, or else its time limit.
    pub time: Limit,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
struct Counter {
    submitted: u64,
    /// What each running job holds.
    running: BTreeMap<JobId, Arc<Tres>>,
    held: Tres,
    /// How many of the jobs are on each node. A node counts once against a limit.
    nodes: FxHashMap<NodeId, u32>,
}

static UNUSED: LazyLock<Counter> = LazyLock::new(Counter::default);

impl Counter {
    /// How much of a resource is in use, apart from the nodes that a new job would share.
    fn used(&self, resource: &Resource, new_nodes: &[NodeId]) -> u64 {
        if *resource != Resource::Node {
            return self.held.amount(resource);
        }
        let shared = new_nodes
            .iter()
            .filter(|node| self.nodes.contains_key(node));
        (self.nodes.len() - shared.count()) as u64
    }

    /// What the running jobs may yet use of a resource, by their time limits.
    fn minutes_left(&self, resource: &Resource, records: &Records) -> u64 {
        let mut seconds = 0.0;
        for (&id, held) in &self.running {
            if let Some(job) = records.jobs.get(id)
                && let Some(run) = job.active_run()
            {
                seconds +=
                    held.amount(resource) as f64 * records.ledger.seconds_left(job, run, records);
            }
        }
        (seconds / 60.0) as u64
    }
}

/// What counts against limits now. It keeps no empty counter, so it equals [`Usage::of`] the records.
///
/// The exception is a change of a partition's QOS while it has jobs. Those are then taken from other
/// counters than they were added to, as in Slurm, and no counter goes below zero.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Usage(FxHashMap<Holder, Counter>);

impl Usage {
    /// Counts from nothing.
    pub fn of(records: &Records) -> Self {
        let mut usage = Self::default();
        for job in records.jobs.select(|job| !job.state.has_ended()) {
            usage.add_submitted(records, job, records.task_count(job));
            if let Some(run) = job.active_run() {
                usage.add_running(records, run);
            }
        }
        usage
    }

    /// Counts a job, or that many tasks of an array, against the limits on submitted jobs.
    pub fn add_submitted(&mut self, records: &Records, job: &Job, tasks: u32) {
        self.change(records, Subject::submitted(job), |counter| {
            counter.submitted += u64::from(tasks);
        });
    }

    pub fn remove_submitted(&mut self, records: &Records, job: &Job, tasks: u32) {
        self.change(records, Subject::submitted(job), |counter| {
            counter.submitted = counter.submitted.saturating_sub(tasks.into());
        });
    }

    pub fn add_running(&mut self, records: &Records, run: &Run) {
        let held = Arc::new(records.tres_of_run(run));
        self.change(records, Subject::running(run), |counter| {
            counter.running.insert(run.id.job, held.clone());
            counter.held.add(&held);
            for &node in &run.nodes {
                *counter.nodes.entry(node).or_default() += 1;
            }
        });
    }

    pub fn remove_running(&mut self, records: &Records, run: &Run) {
        self.change(records, Subject::running(run), |counter| {
            let Some(held) = counter.running.remove(&run.id.job) else {
                return;
            };
            counter.held.subtract(&held);
            for &node in &run.nodes {
                if let Entry::Occupied(mut jobs) = counter.nodes.entry(node) {
                    *jobs.get_mut() -= 1;
                    if *jobs.get() == 0 {
                        jobs.remove();
                    }
                }
            }
        });
    }

    fn change(&mut self, records: &Records, subject: Subject<'_>, change: impl Fn(&mut Counter)) {
        for holder in subject.sources(records).holders() {
            let mut counter = self.0.remove(&holder).unwrap_or_default();
            change(&mut counter);
            if counter != *UNUSED {
                self.0.insert(holder, counter);
            }
        }
    }

    fn counter(&self, sources: &Sources<'_>, source: Source<'_>, scope: LimitScope) -> &Counter {
        self.0
            .get(&sources.holder(source, scope))
            .unwrap_or(&UNUSED)
    }

    /// The limit that `jobs` more submitted jobs would break.
    pub fn over_submitted(
        &self,
        subject: &Subject<'_>,
        records: &Records,
        jobs: u32,
    ) -> Option<LimitHit> {
        let sources = subject.sources(records);
        for scope in SHARED_SCOPES {
            for (most, source) in sources.limit(scope, |bounds| bounds.submitted) {
                if self.counter(&sources, source, scope).submitted + u64::from(jobs) > most.into() {
                    return Some(source.hit(scope, Limited::SubmittedJobs));
                }
            }
        }
        None
    }

    /// The limit that one more running job would break.
    pub fn over_running(
        &self,
        subject: &Subject<'_>,
        records: &Records,
        request: &Request,
    ) -> Option<LimitHit> {
        let sources = subject.sources(records);
        self.over_jobs(&sources)
            .or_else(|| self.over_budget(&sources, records, request))
            .or_else(|| self.over_amounts(&sources, request))
            .or_else(|| self.over_run_minutes(&sources, records, request))
    }

    fn over_jobs(&self, sources: &Sources<'_>) -> Option<LimitHit> {
        for scope in SHARED_SCOPES {
            for (most, source) in sources.limit(scope, |bounds| bounds.running) {
                if self.counter(sources, source, scope).running.len() >= most as usize {
                    return Some(source.hit(scope, Limited::RunningJobs));
                }
            }
        }
        None
    }

    fn over_amounts(&self, sources: &Sources<'_>, request: &Request) -> Option<LimitHit> {
        for (resource, more) in request.amounts.iter().filter(|(_, more)| *more > 0) {
            for scope in SHARED_SCOPES {
                for (most, source) in sources.limit(scope, |bounds| bounds.tres.get(resource)) {
                    let used = self
                        .counter(sources, source, scope)
                        .used(resource, request.nodes);
                    if used.saturating_add(more) > most {
                        return Some(source.hit(scope, Limited::Tres(resource.clone())));
                    }
                }
            }
        }
        None
    }

    /// `GrpTRESMins`. With `safe`, the job must also be able to finish beside those that are running.
    fn over_budget(
        &self,
        sources: &Sources<'_>,
        records: &Records,
        request: &Request,
    ) -> Option<LimitHit> {
        for (resource, most, source) in sources.tres_limit(Group, |bounds| &bounds.tres_minutes) {
            let spent = spent_minutes(source, resource, records);
            let is_unsafe = records.config.settings.enforce.safe
                && self.would_pass(
                    sources,
                    source,
                    resource,
                    records,
                    request,
                    most.saturating_sub(spent),
                );
            if spent >= most || is_unsafe {
                return Some(source.hit(Group, Limited::TresMinutes(resource.clone())));
            }
        }
        None
    }

    /// `GrpTRESRunMins`.
    fn over_run_minutes(
        &self,
        sources: &Sources<'_>,
        records: &Records,
        request: &Request,
    ) -> Option<LimitHit> {
        for (resource, most, source) in sources.tres_limit(Group, |bounds| &bounds.tres_run_minutes)
        {
            if self.would_pass(sources, source, resource, records, request, most) {
                return Some(source.hit(Group, Limited::TresRunMinutes(resource.clone())));
            }
        }
        None
    }

    /// Whether the new job and the running ones may together use more than `most` minutes of a resource.
    fn would_pass(
        &self,
        sources: &Sources<'_>,
        source: Source<'_>,
        resource: &Resource,
        records: &Records,
        request: &Request,
        most: u64,
    ) -> bool {
        let asked = request
            .amounts
            .amount(resource)
            .saturating_mul(whole_minutes(request.time));
        let left = || {
            self.counter(sources, source, Group)
                .minutes_left(resource, records)
        };
        asked > 0 && asked.saturating_add(left()) > most
    }
}

fn spent_minutes(source: Source<'_>, resource: &Resource, records: &Records) -> u64 {
    let spent = records.ledger.spent(&source.spender());
    spent.map_or(0, |spent| spent.minutes(resource))
}

impl Subject<'_> {
    /// Whether a `GrpTRESMins` that holds for it has been used up.
    pub fn has_spent_budget(&self, records: &Records) -> bool {
        let budgets = self
            .sources(records)
            .tres_limit(Group, |bounds| &bounds.tres_minutes);
        budgets
            .into_iter()
            .any(|(resource, most, source)| spent_minutes(source, resource, records) >= most)
    }
}
