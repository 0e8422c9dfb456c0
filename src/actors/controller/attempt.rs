//! One try at starting one job, as every scheduler makes it.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::Slurmctld;
use super::reservations::Reserved;
use crate::base::units::Limit;
use crate::base::{Bits, NodeId, Tres};
use crate::config::PreemptType;
use crate::records::{Job, NodeRecord, Overlap, Reason, Scheduler, Unavailable};
use crate::release::rules;
use crate::schedule::limits::{self, Subject};
use crate::schedule::overlap::Newcomer;
use crate::schedule::{Base, Entry, NodeRanges, Placement, Scope};

/// What a pass keeps for jobs that are ahead in the queue.
#[derive(Default)]
pub(super) struct Closed {
    pub(super) partitions: Bits,
    pub(super) nodes: NodeRanges,
    pub(super) reservations: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Purpose {
    /// A failure may pick victims, and has its exact reason.
    Main,
    /// A failure may pick victims.
    Backfill,
    /// A failure changes nothing.
    Probe,
}

pub(super) struct Found {
    pub(super) placement: Placement,
    pub(super) overlap: Option<Overlap>,
}

impl Slurmctld<'_> {
    /// Starts the job, or one task of it, or says why not.
    pub(super) fn attempt(
        &mut self,
        entry: &Entry,
        closed: &Closed,
        scheduler: Scheduler,
    ) -> Result<(), Reason> {
        let limit = self.limit_of(entry);
        let found = self.search(entry, limit, closed, Purpose::Main)?;
        self.start(entry, found, limit, scheduler);
        Ok(())
    }

    pub(super) fn limit_of(&self, entry: &Entry) -> Limit {
        let job = &self.records.jobs[entry.job];
        self.time_limit_in(&job.terms, &job.spec.user.name, entry.slot())
    }

    /// What holds a queued job back, whatever nodes are free.
    pub(super) fn gate(&self, job: &Job, slot: usize) -> Result<(), Reason> {
        let licenses = &self.records.licenses;
        if self.is_throttled(job) {
            return Err(Reason::JobArrayTaskLimit);
        }
        self.check_usage(
            job,
            slot,
            || limits::asked_without_nodes(&job.terms.demands[slot]),
            &[],
        )?;
        let short =
            |&(index, count): &(usize, u32)| licenses[index].used + count > licenses[index].total;
        if job.terms.licenses.iter().any(short) {
            Err(Reason::Licenses)
        } else {
            Ok(())
        }
    }

    fn check_usage(
        &self,
        job: &Job,
        slot: usize,
        amounts: impl FnOnce() -> Tres,
        nodes: &[NodeId],
    ) -> Result<(), Reason> {
        if !self.settings.enforce.limits {
            return Ok(());
        }
        let subject = Subject {
            terms: &job.terms,
            user: &job.spec.user.name,
            partition: job.terms.partitions[slot],
        };
        let amounts = amounts();
        // Whole nodes or cores may make a job larger than it asked to be.
        let too_large = || {
            let time = self.time_limit_in(&job.terms, subject.user, slot);
            subject
                .too_large(self.records, &amounts, time)
                .map(|large| large.hit)
        };
        let over = (!nodes.is_empty()).then(too_large).flatten();
        let over = over.or_else(|| {
            self.state
                .usage
                .over_running(&subject, self.records, &amounts, nodes)
        });
        over.map_or(Ok(()), |limit| Err(limit.into()))
    }

    /// Finds room for a job that is to run for `limit`. Failing that, it may pick victims for a later try.
    pub(super) fn search(
        &mut self,
        entry: &Entry,
        limit: Limit,
        closed: &Closed,
        purpose: Purpose,
    ) -> Result<Found, Reason> {
        self.records.jobs[entry.job].last_considered = self.now;
        let (job, slot) = (&self.records.jobs[entry.job], entry.slot());
        let class = job.terms.classes[slot];
        self.gate(job, slot)?;
        if job
            .terms
            .reservation
            .as_ref()
            .is_some_and(|name| closed.reservations.contains(name))
        {
            return Err(Reason::Priority);
        }
        let reserved = self.reserved_for(job, limit)?;
        let mut barred = reserved.barred.clone();
        if !closed.nodes.is_empty() {
            barred.add(&closed.nodes);
        }
        let closed_partitions =
            Some(&closed.partitions).filter(|partitions| !partitions.is_empty());
        let scope = Scope {
            barred: &barred,
            closed: closed_partitions,
            only: reserved.only.as_ref(),
            ..Scope::of(Base::Free)
        };
        let newcomer = Newcomer {
            job,
            partition: entry.partition(),
            class,
            now: self.now,
        };
        let pool = &mut self.state.pool;
        let idle = pool.place(class, &scope).map(|placement| (placement, None));
        if let Some((placement, overlap)) = idle
            .or_else(|| newcomer.place_without(&FxHashSet::default(), pool, &scope, self.records))
        {
            self.check_usage(
                job,
                slot,
                || limits::held(&placement.shares),
                &placement.nodes,
            )?;
            return Ok(Found { placement, overlap });
        }
        self.check_usage(job, slot, || limits::asked(&job.terms.demands[slot]), &[])?;
        let pool = &mut self.state.pool;
        let everything_in_reach = pool.all_in_service()
            && barred.is_empty()
            && scope.only.is_none()
            && scope.closed.is_none();
        if purpose == Purpose::Main
            && !everything_in_reach
            && pool
                .place(
                    class,
                    &Scope {
                        base: Base::InService,
                        ..scope
                    },
                )
                .is_none()
        {
            return Err(self.out_of_reach(entry, class, closed, &reserved));
        }
        if purpose != Purpose::Probe && self.settings.preempt.by != PreemptType::None {
            self.preempt_for(entry, &scope);
        }
        Err(Reason::Resources)
    }

    /// What Slurm finds on submission, and keeps for as long as no scheduler gets to the job.
    pub(super) fn unavailable_nodes(&mut self, entry: &Entry) -> Option<Reason> {
        let (class, pool) = (
            self.records.jobs[entry.job].terms.classes[entry.slot()],
            &mut self.state.pool,
        );
        if pool.all_in_service() || pool.place(class, &Scope::of(Base::InService)).is_some() {
            return None;
        }
        let open = pool.nodes_in(entry.partition(), Base::InService, &Bits::new());
        Some(self.missing_nodes(entry, class, &open))
    }

    /// The reason of a job that would not fit even if every node within its reach were idle.
    fn out_of_reach(
        &mut self,
        entry: &Entry,
        class: usize,
        closed: &Closed,
        reserved: &Reserved,
    ) -> Reason {
        let pool = &mut self.state.pool;
        let open = pool
            .nodes_in(entry.partition(), Base::InService, &closed.partitions)
            .without(&closed.nodes);
        if open.len() < pool.class(class).demand.min_nodes {
            return Reason::NodesOutOfReach;
        }
        let unreserved = Scope {
            barred: &reserved.barred,
            ..Scope::of(Base::Configured)
        };
        if reserved.for_maintenance && pool.place(class, &unreserved).is_none() {
            return Reason::NodeNotAvailable(Unavailable::Maintenance);
        }
        self.missing_nodes(entry, class, &open)
    }

    fn missing_nodes(&self, entry: &Entry, class: usize, open: &NodeRanges) -> Reason {
        let pool = &self.state.pool;
        let wanted = match &pool.class(class).required {
            required if required.is_empty() => {
                pool.nodes_in(entry.partition(), Base::Configured, &Bits::new())
            }
            required => required.clone(),
        };
        let is_named = |node: &NodeRecord| {
            !node.future && (node.down || self.outbox.has(rules::HEALTHY_NODES_CALLED_UNAVAILABLE))
        };
        let named: Vec<NodeId> = wanted
            .without(open)
            .iter()
            .filter(|&node| is_named(self.records.node(node)))
            .collect();
        if named.is_empty() {
            return Reason::NodeNotAvailable(Unavailable::MayBeReserved);
        }
        let hostlist = self.records.config.hostlist(&named);
        Reason::NodeNotAvailable(Unavailable::Nodes(Arc::new(hostlist)))
    }
}
