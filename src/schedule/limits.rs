//! The limits of QOS and associations, and the usage that counts against them.

use std::collections::hash_map::Entry;
use std::sync::LazyLock;
use std::time::Duration;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::base::units::Limit;
use crate::base::{Doubt, NodeId, PartitionId, Resource, Tres};
use crate::config::Memory;
use crate::config::accounts::LimitScope::{Group, Minimum, PerAccount, PerJob, PerNode, PerUser};
use crate::config::accounts::{LimitScope, Limits, Qos, QosFlag};
use crate::placement::job::{Demand, Share};
use crate::records::{Job, LimitHit, LimitOwner, Limited, Records, Run, Terms};

/// The scopes in which several jobs count together, in the order in which Slurm tests them.
const SHARED_SCOPES: [LimitScope; 3] = [Group, PerAccount, PerUser];

fn amounts(cpus: u64, memory_mb: u64, nodes: u64, gpus: u64) -> Tres {
    Tres::from_iter([
        (Resource::Cpu, cpus),
        (Resource::Memory, memory_mb),
        (Resource::Node, nodes),
        (Resource::Gpu, gpus),
    ])
}

/// The least that a job can get.
pub fn asked(demand: &Demand) -> Tres {
    let cpus = u64::from(demand.min_cpus);
    let nodes = u64::from(demand.min_nodes);
    let gpus = u64::from(demand.min_gpus);
    let memory = match demand.memory {
        Some(Memory::PerNode(each)) => each.saturating_mul(nodes),
        Some(Memory::PerCpu(each)) => each.saturating_mul(cpus),
        Some(Memory::PerGpu(each)) => each.saturating_mul(gpus),
        None => 0,
    };
    amounts(cpus, memory, nodes, gpus)
}

/// Jobs may share nodes, so how many a job adds is known only once it is placed.
pub fn asked_without_nodes(demand: &Demand) -> Tres {
    let mut tres = asked(demand);
    tres.set(Resource::Node, 0);
    tres
}

pub fn held(shares: &[Share]) -> Tres {
    let sum = |of: fn(&Share) -> u64| shares.iter().map(of).sum();
    amounts(
        sum(|share| share.cpus.into()),
        sum(|share| share.held.memory_mb),
        shares.len() as u64,
        sum(|share| share.held.gpus.len().into()),
    )
}

/// The settings of a job's QOS and association that Slurm would enforce, and dryrack does not.
pub fn doubts(job: &Job, records: &Records) -> Vec<Doubt> {
    let terms = &job.terms;
    let classes = terms.classes.iter();
    let of_partitions =
        classes.filter_map(|class| records.partitions[class.partition].qos.as_deref());
    let qos = of_partitions.chain([terms.qos.as_str()]);
    let settings = &records.config.settings;
    records
        .accounts
        .doubts(&job.spec.user.name, &terms.account, qos, settings)
}

/// A job, as its limits see it.
#[derive(Clone, Copy)]
pub struct Subject<'a> {
    pub terms: &'a Terms,
    pub user: &'a str,
    pub partition: PartitionId,
}

/// A limit that a job breaks all by itself.
pub struct TooLarge {
    pub hit: LimitHit,
    /// Whether a submission is refused for it. Otherwise the job is accepted, and waits.
    pub is_refused: bool,
}

impl TooLarge {
    /// A job on whole nodes may yet get as many CPUs as a minimum asks for.
    pub fn may_grow_to_fit(&self, demand: &Demand) -> bool {
        demand.whole_nodes
            && self.hit.scope == Minimum
            && self.hit.resource == Limited::Tres(Resource::Cpu)
    }
}

/// Where a job's limits come from.
#[derive(Clone, Copy)]
enum Source<'a> {
    Qos(&'a Qos),
    Association,
}

/// A job's sources of limits. For each limit, the first source that sets it decides.
struct Sources<'a> {
    subject: Subject<'a>,
    in_order: SmallVec<[(Source<'a>, &'a Limits); 3]>,
}

impl<'a> Subject<'a> {
    /// A job counts as submitted in the first partition that it names.
    pub fn submitted(job: &'a Job) -> Self {
        Self {
            terms: &job.terms,
            user: &job.spec.user.name,
            partition: job.terms.first_class().partition,
        }
    }

    pub fn running(run: &'a Run) -> Self {
        Self {
            terms: &run.terms,
            user: &run.spec.user.name,
            partition: run.partition,
        }
    }

    /// The partition's QOS comes first, unless the job's has the flag `OverPartQOS`.
    fn qos_in_order(&self, records: &'a Records) -> SmallVec<[&'a Qos; 2]> {
        let own = records.accounts.qos(&self.terms.qos);
        let of_partition = records.partitions[self.partition]
            .qos
            .as_ref()
            .and_then(|name| records.accounts.qos(name));
        let order = if own.is_some_and(|qos| qos.has(QosFlag::OverPartitionQos)) {
            [own, of_partition]
        } else {
            [of_partition, own]
        };
        let mut all: SmallVec<[&Qos; 2]> = order.into_iter().flatten().collect();
        all.dedup_by(|a, b| a.name == b.name);
        all
    }

    fn sources(&self, records: &'a Records) -> Sources<'a> {
        let mut in_order = SmallVec::new();
        for qos in self.qos_in_order(records) {
            in_order.push((Source::Qos(qos), &qos.limits));
        }
        let account = Some(self.terms.account.as_str());
        if let Some(association) = records.accounts.association(self.user, account) {
            in_order.push((Source::Association, &association.effective().limits));
        }
        Sources {
            subject: *self,
            in_order,
        }
    }

    fn holder(&self, source: Source<'_>, scope: LimitScope) -> Holder {
        let user = || self.user.to_owned();
        let account = || self.terms.account.clone();
        match (source, scope) {
            (Source::Association, _) => Holder::Association(user(), account()),
            (Source::Qos(qos), PerUser) => Holder::UserInQos(user(), qos.name.clone()),
            (Source::Qos(qos), PerAccount) => Holder::AccountInQos(account(), qos.name.clone()),
            (Source::Qos(qos), Group | PerJob | PerNode | Minimum) => Holder::Qos(qos.name.clone()),
        }
    }

    fn holders(&self, records: &'a Records) -> Vec<Holder> {
        let mut holders = vec![self.holder(Source::Association, Group)];
        for qos in self.qos_in_order(records) {
            holders.extend(SHARED_SCOPES.map(|scope| self.holder(Source::Qos(qos), scope)));
        }
        holders
    }

    /// Whether this job counts against a limit that `waiting` has hit.
    pub fn counts_against(&self, records: &'a Records, hit: &LimitHit, waiting: &Self) -> bool {
        let source = match &hit.owner {
            LimitOwner::Qos(name) => records.accounts.qos(name).map(Source::Qos),
            LimitOwner::Association(_) => Some(Source::Association),
        };
        SHARED_SCOPES.contains(&hit.scope)
            && source.is_some_and(|source| {
                self.holders(records)
                    .contains(&waiting.holder(source, hit.scope))
            })
    }

    /// The longest time limit that the job may have, which one that names none is given.
    pub fn longest_time(&self, records: &'a Records, amounts: &Tres) -> Option<Duration> {
        let sources = self.sources(records);
        let wall = sources.first(|limits| limits.of(PerJob).wall);
        let by_minutes = amounts.iter().filter_map(|(resource, amount)| {
            let (minutes, _) =
                sources.first(|limits| limits.of(PerJob).tres_minutes.get(resource))?;
            let minutes = minutes.checked_div(amount)?.max(1);
            Some(Duration::from_secs(minutes.saturating_mul(60)))
        });
        by_minutes.chain(wall.map(|(wall, _)| wall)).min()
    }

    /// A limit that a job of that size would break even if no other job ran.
    pub fn too_large(&self, records: &'a Records, amounts: &Tres, time: Limit) -> Option<TooLarge> {
        let sources = self.sources(records);
        let hit = sources.over_wall(time).or_else(|| {
            amounts.iter().find_map(|(resource, amount)| {
                sources
                    .over_per_job(resource, amount, time)
                    .or_else(|| Usage::default().over_amount(&sources, resource, amount, &[]))
            })
        })?;
        // Even a limit of the association refuses a job only under a QOS with this flag.
        let qos = self.qos_in_order(records);
        let is_refused = qos.iter().any(|qos| qos.has(QosFlag::DenyOnLimit));
        Some(TooLarge { hit, is_refused })
    }
}

impl<'a> Sources<'a> {
    fn first<T>(&self, of: impl Fn(&Limits) -> Option<T>) -> Option<(T, Source<'a>)> {
        self.in_order
            .iter()
            .find_map(|&(source, limits)| Some((of(limits)?, source)))
    }

    fn hit(&self, source: Source<'_>, scope: LimitScope, resource: Limited) -> LimitHit {
        let owner = match source {
            Source::Qos(qos) => LimitOwner::Qos(qos.name.clone()),
            Source::Association => LimitOwner::Association(self.subject.terms.account.clone()),
        };
        LimitHit {
            owner,
            scope,
            resource,
        }
    }

    fn over_wall(&self, time: Limit) -> Option<LimitHit> {
        let (wall, source) = self.first(|limits| limits.of(PerJob).wall)?;
        (time > Limit::Finite(wall)).then(|| self.hit(source, PerJob, Limited::WallTime))
    }

    fn over_per_job(&self, resource: &Resource, amount: u64, time: Limit) -> Option<LimitHit> {
        if let Some((most, source)) = self.first(|limits| limits.of(PerJob).tres.get(resource))
            && amount > most
        {
            return Some(self.hit(source, PerJob, Limited::Tres(resource.clone())));
        }
        let minutes = time.finite().map_or(u64::MAX, |span| span.as_secs() / 60);
        if let Some((most, source)) =
            self.first(|limits| limits.of(PerJob).tres_minutes.get(resource))
            && amount.saturating_mul(minutes) > most
        {
            return Some(self.hit(source, PerJob, Limited::TresMinutes(resource.clone())));
        }
        let (least, source) = self.first(|limits| limits.of(Minimum).tres.get(resource))?;
        (amount < least).then(|| self.hit(source, Minimum, Limited::Tres(resource.clone())))
    }
}

/// Whose jobs a counter counts.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Holder {
    /// A user and an account.
    Association(String, String),
    Qos(String),
    UserInQos(String, String),
    AccountInQos(String, String),
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
struct Counter {
    submitted: u64,
    running: u64,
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
}

/// What counts against limits now. It keeps no empty counter, so it equals [`Usage::of`] the
/// records.
///
/// The exception is a change of a partition's QOS while it has jobs. Those are then taken from
/// other counters than they were added to, as in Slurm, and no counter goes below zero.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Usage(FxHashMap<Holder, Counter>);

impl Usage {
    /// Counts from nothing.
    pub fn of(records: &Records) -> Self {
        let mut usage = Self::default();
        for job in records.jobs.select(|job| !job.state.has_ended()) {
            let tasks = records.task_count(job);
            usage.add_submitted(records, job, tasks);
            if let Some(run) = &job.run
                && job.state.is_active()
            {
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
        let held = held(&run.shares);
        self.change(records, Subject::running(run), |counter| {
            counter.running += 1;
            counter.held.add(&held);
            for &node in &run.nodes {
                *counter.nodes.entry(node).or_default() += 1;
            }
        });
    }

    pub fn remove_running(&mut self, records: &Records, run: &Run) {
        let held = held(&run.shares);
        self.change(records, Subject::running(run), |counter| {
            counter.running = counter.running.saturating_sub(1);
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
        for holder in subject.holders(records) {
            let mut counter = self.0.remove(&holder).unwrap_or_default();
            change(&mut counter);
            if counter != *UNUSED {
                self.0.insert(holder, counter);
            }
        }
    }

    fn counter(&self, sources: &Sources<'_>, source: Source<'_>, scope: LimitScope) -> &Counter {
        let holder = sources.subject.holder(source, scope);
        self.0.get(&holder).unwrap_or(&UNUSED)
    }

    /// The limit that `jobs` more submitted jobs would break.
    pub fn over_submitted(
        &self,
        subject: &Subject<'_>,
        records: &Records,
        jobs: u32,
    ) -> Option<LimitHit> {
        let sources = subject.sources(records);
        SHARED_SCOPES.into_iter().find_map(|scope| {
            let (most, source) = sources.first(|limits| limits.of(scope).submitted)?;
            let submitted = self.counter(&sources, source, scope).submitted + u64::from(jobs);
            (submitted > most.into()).then(|| sources.hit(source, scope, Limited::SubmittedJobs))
        })
    }

    /// The limit that one more running job of that size would break, on `nodes` if they are known.
    pub fn over_running(
        &self,
        subject: &Subject<'_>,
        records: &Records,
        amounts: &Tres,
        nodes: &[NodeId],
    ) -> Option<LimitHit> {
        let sources = subject.sources(records);
        let by_count = SHARED_SCOPES.into_iter().find_map(|scope| {
            let (most, source) = sources.first(|limits| limits.of(scope).running)?;
            let running = self.counter(&sources, source, scope).running;
            (running >= most.into()).then(|| sources.hit(source, scope, Limited::RunningJobs))
        });
        by_count.or_else(|| {
            amounts
                .iter()
                .find_map(|(resource, more)| self.over_amount(&sources, resource, more, nodes))
        })
    }

    fn over_amount(
        &self,
        sources: &Sources<'_>,
        resource: &Resource,
        more: u64,
        nodes: &[NodeId],
    ) -> Option<LimitHit> {
        SHARED_SCOPES.into_iter().find_map(|scope| {
            let (most, source) = sources.first(|limits| limits.of(scope).tres.get(resource))?;
            let used = self.counter(sources, source, scope).used(resource, nodes);
            (used.saturating_add(more) > most)
                .then(|| sources.hit(source, scope, Limited::Tres(resource.clone())))
        })
    }
}
