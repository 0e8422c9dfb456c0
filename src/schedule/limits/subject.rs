//! Which limits hold for a job, and whose counters it counts in.

use smallvec::SmallVec;

use crate::base::{NodeId, PartitionId, Resource, Tres};
use crate::config::accounts::LimitScope::{Group, Minimum, PerAccount, PerJob, PerNode, PerUser};
use crate::config::accounts::{
    Account, AssocId, Association, Bounds, LimitScope, Limits, Qos, QosFlag,
};
use crate::placement::job::{Demand, Share};
use crate::records::{Job, LimitHit, LimitOwner, Limited, Records, Run, Spender, Terms};

/// The scopes in which several jobs count together, in the order in which Slurm tests them.
pub(super) const SHARED_SCOPES: [LimitScope; 3] = [Group, PerAccount, PerUser];

/// A job, as its limits see it.
#[derive(Clone, Copy)]
pub struct Subject<'a> {
    pub terms: &'a Terms,
    pub user: &'a str,
    pub partition: PartitionId,
}

/// Where a limit comes from.
#[derive(Clone, Copy)]
pub(super) enum Source<'a> {
    Qos(&'a Qos),
    Association(&'a Association),
    Account(&'a Account),
}

/// Whose jobs a counter counts.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Holder {
    /// A user's association, or an account.
    Association(AssocId),
    Qos(String),
    UserInQos(String, String),
    AccountInQos(String, String),
}

/// A job's sources of limits: its QOS, its association, and then the accounts above that.
pub(super) struct Sources<'a> {
    subject: Subject<'a>,
    in_order: SmallVec<[Source<'a>; 6]>,
}

impl<'a> Subject<'a> {
    /// A job counts as submitted in the first partition that it names.
    pub fn submitted(job: &'a Job) -> Self {
        Self::of(job, job.terms.first_class().partition)
    }

    pub fn of(job: &'a Job, partition: PartitionId) -> Self {
        Self {
            terms: &job.terms,
            user: &job.spec.user.name,
            partition,
        }
    }

    pub fn running(run: &'a Run) -> Self {
        Self {
            terms: &run.terms,
            user: &run.spec.user.name,
            partition: run.partition,
        }
    }

    /// The least that it can get.
    pub fn asked(&self, records: &Records, demand: &Demand) -> Tres {
        let mut tres = records.tres_asked(self.terms, self.partition, demand);
        if demand.memory.is_none() {
            tres.set(Resource::Memory, 0);
        }
        tres
    }

    /// What it is held to once it has been placed. A job that names no type of GPU escapes a limit on
    /// the type that it is given (the recording `policy-limits-tres`).
    pub fn placed(
        &self,
        records: &Records,
        demand: &Demand,
        nodes: &[NodeId],
        shares: &[Share],
    ) -> Tres {
        let asked = self.asked(records, demand);
        let held = records.tres_held(self.terms, self.partition, nodes, shares);
        let counts = |(resource, _): &(&Resource, u64)| {
            !matches!(resource, Resource::Gres(_)) || asked.get(resource).is_some()
        };
        held.iter()
            .filter(counts)
            .map(|(resource, amount)| (resource.clone(), amount))
            .collect()
    }

    /// The partition's QOS comes first, unless the job's has the flag `OverPartQOS`.
    pub(super) fn qos_in_order(&self, records: &'a Records) -> SmallVec<[&'a Qos; 2]> {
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

    pub fn association(&self, records: &'a Records) -> Option<&'a Association> {
        let partition = &records.partitions[self.partition].name;
        records
            .accounts
            .association_in(self.user, &self.terms.account, partition)
    }

    pub(super) fn sources(&self, records: &'a Records) -> Sources<'a> {
        let mut in_order: SmallVec<_> = self
            .qos_in_order(records)
            .into_iter()
            .map(Source::Qos)
            .collect();
        if let Some(own) = self.association(records) {
            in_order.push(Source::Association(own));
            in_order.extend(records.accounts.above(own).map(Source::Account));
        }
        Sources {
            subject: *self,
            in_order,
        }
    }

    /// Whether this job counts against a limit that `waiting` has hit.
    pub fn counts_against(&self, records: &'a Records, hit: &LimitHit, waiting: &Self) -> bool {
        let theirs = waiting.sources(records);
        let source = theirs
            .in_order
            .iter()
            .find(|source| source.owner() == hit.owner);
        SHARED_SCOPES.contains(&hit.scope)
            && source.is_some_and(|&source| {
                self.sources(records)
                    .holders()
                    .contains(&theirs.holder(source, hit.scope))
            })
    }
}

impl<'a> Source<'a> {
    fn limits(self) -> &'a Limits {
        match self {
            Self::Qos(qos) => &qos.limits,
            Self::Association(own) => &own.effective().limits,
            Self::Account(account) => &account.own.limits,
        }
    }

    fn owner(self) -> LimitOwner {
        match self {
            Self::Qos(qos) => LimitOwner::Qos(qos.name.clone()),
            Self::Association(own) => LimitOwner::Association(own.account.clone()),
            Self::Account(account) => LimitOwner::Account(account.name.clone()),
        }
    }

    pub(super) fn spender(self) -> Spender {
        match self {
            Self::Qos(qos) => Spender::Qos(qos.name.clone()),
            Self::Association(own) => Spender::Association(own.id),
            Self::Account(account) => Spender::Association(account.id),
        }
    }

    pub(super) fn hit(self, scope: LimitScope, resource: Limited) -> LimitHit {
        LimitHit {
            owner: self.owner(),
            scope,
            resource,
        }
    }
}

impl<'a> Sources<'a> {
    /// The values of one limit that hold for the job. The first QOS that sets it overrides all else.
    /// Otherwise the association's holds, and so does the `Grp` limit of each account above.
    pub(super) fn limit<T>(
        &self,
        scope: LimitScope,
        of: impl Fn(&Bounds) -> Option<T>,
    ) -> SmallVec<[(T, Source<'a>); 2]> {
        let mut found = SmallVec::new();
        for &source in &self.in_order {
            if scope != Group && matches!(source, Source::Account(_)) {
                break;
            }
            if let Some(value) = of(source.limits().of(scope)) {
                found.push((value, source));
                if matches!(source, Source::Qos(_)) {
                    break;
                }
            }
        }
        found
    }

    /// Each resource that a limit of this kind names, with each of its values that holds.
    pub(super) fn tres_limit(
        &self,
        scope: LimitScope,
        of: fn(&Bounds) -> &Tres,
    ) -> Vec<(&'a Resource, u64, Source<'a>)> {
        let mut resources: Vec<&Resource> = Vec::new();
        for source in &self.in_order {
            resources.extend(
                of(source.limits().of(scope))
                    .iter()
                    .map(|(resource, _)| resource),
            );
        }
        resources.sort();
        resources.dedup();
        let mut found = Vec::new();
        for resource in resources {
            for (most, source) in self.limit(scope, |bounds| of(bounds).get(resource)) {
                found.push((resource, most, source));
            }
        }
        found
    }

    pub(super) fn holder(&self, source: Source<'_>, scope: LimitScope) -> Holder {
        let Subject { terms, user, .. } = self.subject;
        match (source, scope) {
            (Source::Association(own), _) => Holder::Association(own.id),
            (Source::Account(account), _) => Holder::Association(account.id),
            (Source::Qos(qos), PerUser) => Holder::UserInQos(user.into(), qos.name.clone()),
            (Source::Qos(qos), PerAccount) => {
                Holder::AccountInQos(terms.account.clone(), qos.name.clone())
            }
            (Source::Qos(qos), Group | PerJob | PerNode | Minimum) => Holder::Qos(qos.name.clone()),
        }
    }

    /// All the counters that the job counts in.
    pub(super) fn holders(&self) -> Vec<Holder> {
        let mut holders = Vec::new();
        for &source in &self.in_order {
            match source {
                Source::Qos(_) => {
                    holders.extend(SHARED_SCOPES.map(|scope| self.holder(source, scope)))
                }
                Source::Association(_) | Source::Account(_) => {
                    holders.push(self.holder(source, Group))
                }
            }
        }
        holders
    }
}
